#!/usr/bin/env bash
# --device, with the stand-in for a GPU. Arguments: the command, and the stand-in's folder.
set -euo pipefail
# shellcheck source=tests/command/common.sh
source "$(dirname "$0")/common.sh"

cat >net.tn <<'END'
x = input f32[N,3,16,16]
c = Conv(x, random f32[8,3,3,3], random f32[8], pads=[1,1,1,1])
n = BatchNormalization(c, random f32[8], random f32[8], random f32[8], random(1, 2) f32[8])
r = Relu(n)
p = MaxPool(r, kernel_shape=[2,2], strides=[2,2])
size = Shape(p, end=1)
rows = Concat(size, i64[-1], axis=0)
flat = Reshape(p, rows)
scores = MatMul(flat, random f32[512,10])
y, places = TopK(scores, i64[3])
END
cat >fused.tn <<'END'
tensorflow
y = _FusedConv2D(f32[1,1,3,1]{-1, 1, nan}, f32[1,1,1,2]{1, 2}, f32[2]{0, 1}, strides=[1,1,1,1],
                 padding="SAME", num_args=1, fused_ops=["BiasAdd", "Relu"])
END

# What is missing.
TENON_GPU_BACK_END=missing.so run 3 run net.tn --device gpu
says 'no GPU back end'
TENON_GPU_BACK_END=missing.so run 0 run net.tn --device cpu
never_says GPU
TENON_GPU_BACK_END=net.tn run 3 run net.tn --device gpu
says 'no GPU back end: it cannot be loaded'
TENON_GPU_BACK_END=$2/../plugins/row_norm.so run 3 run net.tn --device gpu
says 'was not built with this tenon'
export TENON_GPU_BACK_END=$2/stand_in.so
TENON_STAND_IN=no-driver run 3 run net.tn --device gpu
says 'no GPU found: there is no NVIDIA driver'
TENON_STAND_IN=old-driver run 3 verify net.tn --device cpu,gpu
says 'the NVIDIA driver is for CUDA 12'
TENON_STAND_IN=no-gpu run 3 opt net.tn -o out.tn --device gpu
says 'the NVIDIA driver reports none'
[[ ! -e out.tn ]] || fail 'it wrote a model'
TENON_STAND_IN=old-gpu run 3 run net.tn --device gpu
says 'compute capability is 7.0'

# Usage.
run 2 run net.tn --device cpu,gpu
run 2 verify net.tn --device gpu
run 2 verify net.tn --device cpu,tpu
says "not 'cpu,tpu'"

# The summaries.
run 0 run net.tn --device gpu --profile
says '5 nodes ran on the GPU and 1 on the CPU (TopK), beside 2 of shape arithmetic'
run 0 run net.tn --device GPU --json --repeat 3
says '"on_gpu": 5' '"cpu_ops": "TopK"' '"downloads": 3'
run 0 verify net.tn --device cpu,gpu --per-tensor
says passed '5 nodes ran on the GPU' ' scores'
run 0 opt net.tn -o out.tn --device gpu --target tenon --verify-each
says passed 'ran on the GPU'
sed 's/Relu/Abs/' net.tn >wrong.tn
run 1 verify net.tn wrong.tn --device gpu
says "the first tensor to differ is 'r'"

# Neither library may use TF32 unless it is asked for.
echo 'x = input f32[8,8]; y = MatMul(x, x)' >product.tn
for model in fused.tn product.tn; do
    TENON_STAND_IN=no-tf32 run 0 run $model --device gpu
    TENON_STAND_IN=no-tf32 run 2 run $model --device gpu --tf32
done

# A fused call that treats NaN otherwise than the CPU does is not used.
for flaw in none drops-nan reads-residual; do
    TENON_STAND_IN=$flaw run 0 verify fused.tn --device cpu,gpu
    says '1 node ran on the GPU'
done

# A form that cuDNN lacks goes to a routine or to the CPU. Other failures end the run.
TENON_STAND_IN=few-forms run 0 verify net.tn --device cpu,gpu
says '4 nodes ran on the GPU and 2 on the CPU (Conv, TopK)'
TENON_STAND_IN=broken-cudnn run 2 run net.tn --device gpu
says "node 'c' (Conv): cudnnCreate: CUDNN_STATUS_NOT_SUPPORTED_SUBLIBRARY_UNAVAILABLE"
TENON_STAND_IN=late-failure run 2 run product.tn --device gpu
says cudaStreamSynchronize
TENON_STAND_IN=little-memory run 3 run net.tn --device gpu --shape x=64,3,16,16
says 'the GPU is out of memory'
