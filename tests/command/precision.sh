#!/bin/bash
# Comparing a model with a coarser one. Usage: precision.sh TENON
set -euo pipefail

# shellcheck source=tests/command/common.sh
source "$(dirname "$0")/common.sh"

# ranks_first TENSOR
ranks_first() {
    grep -A1 -m1 SNR/dB said | grep -qF -- "  $1 (" || fail "$1 does not rank first"
}

# The figures, by hand. In steps of 1, [3.25, 4] is [3, 4]: |a|^2 = 26.5625, and the noise 1/16.
# The cosine is 25.75 / (5 |a|). Doubled, it keeps those; on exact operands it has no error.
echo 'x = input f32[2] default f32[3.25,4]; a = Abs(x); y = Add(a, a)' >a.tn
echo 'x = input f32[2] default f32[3.25,4]; a = Abs(x); q = QuantizeLinear(a, f32(1), i8(0))
    d = DequantizeLinear(q, f32(1), i8(0)); y = Add(d, d)' >b.tn
run 0 verify a.tn b.tn --per-tensor
says "   26.3  0.999247       0.25     26.3  0.999247       0.25  a (Abs)" \
    "    inf  1.000000          0     26.3  0.999247        0.5  y (Add)" "the second model is quantised"
run 0 verify a.tn b.tn --json
says '"kind": "quantised", "first_non_finite": null, "layers": [{"tensor": "a", "op": "Abs"' \
    '"own": {"largest_error": 0.25, "cosine": 0.9992' '"snr": 26.28'
run 1 verify a.tn b.tn --rtol 0.01
says "1 of 2 elements differ"
run 0 verify a.tn b.tn --atol 0.6
run 1 verify a.tn b.tn --precision same
never_says SNR
run 2 verify a.tn b.tn --precision half
says "same or lower"

# net DTYPE FIRST LAST: two layers, with a mask and a norm.
net() {
    echo "$2
    m = MatMul(start, random(-1, 1, seed=1) $1[32,32]); r = Relu(m); p = Mul(r, r)
    masked = Add(p, $1[$4$(printf ',0%.0s' {1..31})]); s = Softmax(masked)
    h = MatMul(s, random(-1, 1, seed=2) $1[32,32]); t = Tanh(h)
    $3"
}
net f32 'onnx 22; x = input f32[N,32]; start = Mul(x, f32(0.5))' 'y = Neg(t)' -3e38 >exact.tn
for half in f16:10:float16 bf16:16:bfloat16; do
    IFS=: read -r dtype code name <<<"$half"
    net "$dtype" "onnx 22"$'\n'"x = input ${dtype}[N,32]; start = Mul(x, $dtype(0.5))" 'y = Neg(t)' -1e4 >bare.tn
    net "$dtype" "onnx 22"$'\n'"x = input f32[N,32]; c = Cast(x, to=$code); start = Mul(c, $dtype(0.5))" \
        'n = Neg(t); y = Cast(n, to=1)' -1e4 >kept.tn
    for model in bare.tn kept.tn; do
        run 0 verify exact.tn $model
        says "the second model is $name"
        never_says warning
        sed 's/Relu/Abs/' $model >broken.tn
        run 1 verify exact.tn broken.tn --counterexample shows.npz
        says "operands, 'r' (" "first tensor to differ is 'r'"
        ranks_first r
        run 1 verify exact.tn broken.tn --feed shows.npz
    done
done

# Tensors are found under other names.
sed -E 's/\b(m|r|p|s|h|t|masked|start)\b/other_\1/g' kept.tn >renamed.tn
run 0 verify exact.tn renamed.tn
says "of 10 matched tensors"

# A stray cast is a fault, and so are a few nodes between two.
echo 'x = input f32[64]; a = Add(x, f32(10)); b = Sub(a, f32(10)); c = Neg(b); y = Mul(c, f32(3))' >a.tn
sed 's/b = Sub(a,/h = Cast(a, to=10); w = Cast(h, to=1); b = Sub(w,/' a.tn >cast.tn
sed 's/b = Sub(a, f32(10))/h = Cast(a, to=10); w = Sub(h, f16(10)); b = Cast(w, to=1)/' a.tn >island.tn
for model in cast.tn island.tn; do
    run 1 verify a.tn $model
    never_says SNR
    run 0 verify a.tn $model --precision lower
    ranks_first "$([[ $model == cast.tn ]] && echo a || echo b)"
done

# An overflow is named, though the output is finite; and warned of, if it does no harm.
norm() {
    echo "x = input $1[4,16]; big = Mul(x, $1(900)); square = Pow(big, $1(2))
        mean = ReduceMean(square, axes=[-1]); root = Sqrt(mean); y = $2"
}
norm f32 'Div(big, root)' >a.tn
norm f16 'Div(big, root)' >b.tn
run 1 verify a.tn b.tn
says "the first Inf or NaN is in 'square' (Pow)" "first tensor to differ is 'square'"
ranks_first square
norm f32 'Tanh(root)' >a.tn
norm f16 'Tanh(root)' >b.tn
run 0 verify a.tn b.tn --json
says '"first_non_finite": "square"' "the outputs do not show it"

# A sum that cancels by chance is no fault, but a wrong one is.
echo 'x = Identity(f32[1.0003,2.0004,-3])' >feed.tn
run 0 run feed.tn --save x.npz
echo 'x = input f32[3]; y = ReduceSum(x)' >a.tn
echo 'x = input f32[3]; h = Cast(x, to=10); s = ReduceSum(h); y = Cast(s, to=1)' >b.tn
run 0 verify a.tn b.tn --feed x.npz
sed 's/ReduceSum/ReduceMax/' b.tn >broken.tn
run 1 verify a.tn broken.tn --feed x.npz

# quantised SCALE...: a quantiser behind the input and each of three layers. The first does a Relu.
quantised() {
    echo 'x = input f32[16,32]; v0 = Identity(x)'
    for i in 1 2 3 4; do
        local zero=0
        ((i != 2)) || zero=-128
        echo "q$i = QuantizeLinear(v$((i - 1)), f32(${!i}), i8($zero)); d$i = DequantizeLinear(q$i, f32(${!i}), i8($zero))"
        ((i == 4)) || echo "v$i = MatMul(d$i, random(-0.3, 0.3, seed=$i) f32[32,32])"
    done
    echo 'y = Identity(d4)'
}
echo 'x = input f32[16,32]; v0 = Identity(x); v1 = MatMul(v0, random(-0.3, 0.3, seed=1) f32[32,32]); r = Relu(v1)
    v2 = MatMul(r, random(-0.3, 0.3, seed=2) f32[32,32]); v3 = MatMul(v2, random(-0.3, 0.3, seed=3) f32[32,32])
    y = Identity(v3)' >exact.tn
quantised 0.008 0.01 0.015 0.015 >int8.tn
quantised 0.009 0.011 0.016 0.017 >calibrated.tn
quantised 0.008 0.01 0.3 0.015 >coarse.tn
quantised 0.008 0.01 0.0005 0.015 >fine.tn
run 0 verify exact.tn int8.tn
says "  r (MatMul)"
never_says warning
run 0 verify exact.tn coarse.tn
ranks_first v2
run 1 verify exact.tn fine.tn
says "first tensor to differ is 'v2'"

# A new calibration is a conversion. One scale that differs is judged strictly, and reported too.
run 0 verify int8.tn calibrated.tn
says "quantised otherwise"
run 1 verify int8.tn coarse.tn
ranks_first v2
run 0 verify int8.tn int8.tn
never_says SNR

# Codes are compared by what they stand for.
echo 'x = input f32[16,8]; m = MatMul(x, f32[8,4]{0.5}); t = Transpose(m); y = Neg(t)' >a.tn
echo 'x = input f32[16,8]; q = QuantizeLinear(x, f32(0.008), u8(128))
    m_quantized = QLinearMatMul(q, f32(0.008), u8(128), i8[8,4]{50}, f32(0.01), i8(0), f32(0.02), u8(128))
    moved = Transpose(m_quantized); d = DequantizeLinear(moved, f32(0.02), u8(128)); y = Neg(d)' >b.tn
run 0 verify a.tn b.tn
says "  m (MatMul)" "  t (Transpose)"
sed 's/f32(0.01), i8/f32(0.03), i8/' b.tn >broken.tn
run 1 verify a.tn broken.tn
says "first tensor to differ is 'm'"

# A GraphDef.
printf 'tensorflow\nx = input f32[8,16]; m = MatMul(x, random(-1, 1, seed=1) f32[16,16]); y = Tanh(m)' >a.tn
sed 's/f32/f16/g' a.tn >b.tn
run 0 verify a.tn b.tn
says "  m:0 (MatMul)"

# `opt` converts for its feeds, and says what it kept. 300^2 is past 65504.
echo 'x = input f32[1,2]; h = MatMul(x, f32[[1,0],[0,1]]); s = Mul(h, h); y = Sqrt(s)' >m.tn
echo 'x = const f32[[300,1]]' >x.tn
run 0 run x.tn --save x.npz
run 0 opt m.tn -p float16 --require-verified
says "in float16: 3 nodes" "with 2 casts" "that is for drawn inputs" "the second model is float16"
run 0 opt m.tn -p float16 --feed x.npz -o half.onnx --require-verified
says "'s' (Mul): 's' reaches 9e+04" "'y' (Sqrt): 's' reaches 9e+04"
never_says "drawn inputs"
run 0 check half.onnx
run 0 opt m.tn -p default,float16 --feed x.npz --json
says '"verdict": "passed"' '"mixed_precision": {"dtype": "float16", "converted": 1, "casts": 2' \
    '{"node": "y", "op": "Sqrt", "cause": "overflow"'
run 1 opt m.tn -p float16 --rtol 1e-6 --atol 0

# Where each node adds a little to the error, the last ones are converted.
{
    echo 'x0 = input f32[4]'
    for i in $(seq 1000); do echo "x$i = Sin(x$((i - 1)))"; done
} >m.tn
run 0 opt m.tn -p float16 --require-verified
says "'x1' (Sin): the errors of many nodes would add up to" "with 2 casts"

# A function's result keeps its name when a cast comes before it.
echo 'function F(a) -> (out) { p = MatMul(a, f32[[1,2],[3,4]]); out = Relu(p); output out }
    x = input f32[1,2]; y = F(x)' >m.tn
run 0 print m.tn -o m.onnx
run 0 opt m.onnx -p float16 -o half.onnx --require-verified
run 0 check half.onnx

# Drawn tokens include the first ids.
echo 'ids = input i64[1,32]; e = Gather(f32[50000]{1,1,1,300,1,...}, ids); s = Mul(e, e); y = Sqrt(s)' >m.tn
run 0 opt m.tn -p float16
says "'s' reaches 9e+04"
