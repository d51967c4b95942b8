#!/bin/bash
# What `opt` writes depends on neither the instruction set nor the threads. Usage: same_bytes.sh TENON
set -euo pipefail

# shellcheck source=tests/command/common.sh
source "$(dirname "$0")/common.sh"

# The first ones are large enough to be shared among threads.
nodes=(
    'MatMul(random f32[301,700], random f32[700,203])'
    'MatMul(random f64[301,500], random f64[500,203])'
    'Conv(random f32[1,32,70,70], random f32[40,32,3,3], random f32[40], pads=[1,1,1,1])'
    'Conv(random f32[1,40,7,7], random f32[40,40,3,3], pads=[1,1,1,1])'
    'Gemm(random f32[1,300], random f32[70,300], random f32[70], transB=1)'
    'MatMul(random f32[2,300], random f32[300,70])'
    'MatMul(random f16[9,300], random f16[300,70])'
    'Einsum(m, m, equation="ij,kj->ik")'
    'Conv(image, random f32[20,1,3,3], group=20)'
    'Conv(image, random f32[9,20,1,2], strides=[2,1])'
    'ConvTranspose(image, random f32[20,5,3,3], strides=[2,2])'
    'AveragePool(image, kernel_shape=[3,3])'
    'GlobalAveragePool(image)'
    'Resize(image, _, f32[1,1,1.7,2.3], mode="linear")'
    'BatchNormalization(image, v, v, v, v)'
    'InstanceNormalization(image, v, v)'
    'LayerNormalization(m, random f32[333], random f32[333])'
    'RMSNormalization(m, random f32[333])'
    'Attention(image, image, image)'
    'LSTM(random f32[5,2,30], random f32[1,160,30], random f32[1,160,40])'
    'Pow(m, f32(3))'
)
for op in Cos Elu Erf Exp Gelu HardSigmoid HardSwish Log LogSoftmax Mish ReduceL2 ReduceMean ReduceSum \
    Selu Sigmoid Sin Softmax Softplus Tanh; do
    nodes+=("$op(m)")
done

{
    echo 'onnx 23; m = random(0.1, 3) f32[7,333]; image = random f32[2,20,13,19]; v = random(0.5, 2) f32[20]'
    for i in "${!nodes[@]}"; do
        echo "y$i = ${nodes[i]}"
    done
} >model.tn

# same_bytes MODEL: leaves the result in first.onnx.
same_bytes() {
    local set threads=1
    TENON_SIMD=portable run 0 opt "$1" -o first.onnx --no-verify --max-growth=100M --threads=1
    for set in avx2 avx2-vnni avx512 avx512-vnni; do
        TENON_SIMD=$set run 0 opt "$1" -o other.onnx --no-verify --max-growth=100M --threads=$((threads += 1))
        cmp first.onnx other.onnx || fail "the bytes differ under $set"
    done
    run 0 print first.onnx
}

same_bytes model.tn
if grep -q ' = [A-Z]' said; then
    fail 'a node is left'
fi

# Weights that are rewritten, and not folded.
cat >layers.tn <<'END'
x = input f32[1,20,5,5]; v = random(0.5, 2) f32[20]
c = Conv(x, random f32[20,20,1,1], random f32[20]); y = BatchNormalization(c, v, v, v, v)
a = input f32[3,300]; m = Mul(a, random(0.5, 2) f32[300]); s = Add(m, random f32[300])
z = Gemm(s, random f32[300,70], random f32[70])
END
same_bytes layers.tn
never_says 'BatchNormalization('
never_says 'Add('
