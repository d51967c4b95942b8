#!/bin/bash
# A model against float64, saved tensors and another format. Usage: counterparts.sh TENON
set -euo pipefail

# shellcheck source=tests/command/common.sh
source "$(dirname "$0")/common.sh"

onnx() {
    printf '%s\n' 'onnx 17' "${@:2}" >"$1"
}
graphdef() {
    printf '%s\n' tensorflow "${@:2}" >"$1"
}

# 2^24 + 1 is no float32.
onnx lossy.tn 'a = Add(f32[16777216], f32[1]); y = Sub(a, f32[16777216]); output y'
run 0 run lossy.tn
says 'float32[1]  0'
run 0 run lossy.tn --runtime float64
says 'float32[1]  1'
onnx plain.tn 'x = input f16[N,4]; a = Cast(x, to=1); y = Softmax(a); output y'
run 0 verify plain.tn --runtime float64,tenon

# Saved tensors
chain() {
    onnx "$1" "x = input f32[N,3]; k = input i64[M]; a = Exp(x); b = $2(a); c = $3(b)" \
        'n = Neg(k); y = Sqrt(c); output y; output n'
}
chain m.tn Neg Abs
chain healed.tn Identity Abs
chain wrong.tn Tanh Abs
run 0 run m.tn --save all.npz --inner --seed 5
run 0 run m.tn --save outputs.npz
run 0 verify m.tn --against all.npz
run 0 verify m.tn --against all.npz --runtime float64
run 0 verify healed.tn --against outputs.npz
run 1 verify healed.tn --against all.npz
says "the tensor 'b' differs" "the first tensor to differ is 'b'"
run 1 verify wrong.tn --against all.npz --per-tensor --json
says '"first_divergence": "b"' '"a": {' '"nearer": "tenon"'
run 1 verify m.tn --against outputs.npz --seed 1
says "the input 'x' was neither saved nor fed"
run 0 run m.tn --save folder/ --inner --seed 5
run 0 verify m.tn --against folder
run 1 verify wrong.tn --against folder/
says "the first tensor to differ is 'b'"
mkdir unnamed
run 2 verify lossy.tn --against unnamed
run 0 run lossy.tn --save unnamed/output_0.npy
run 0 verify lossy.tn --against unnamed

# Results as NumPy makes them: float64, without names, or under others.
onnx feed.tn 'x = Identity(f32[[0,2,4]]); k = Identity(i64[7]); output x; output k'
run 0 run feed.tn --save feed.npz
results() {
    onnx results.tn "$1 = Identity(f64[[1,2.718281828,7.389056099]]); $2 = Identity(i32[$3])" \
        "output $1; output $2"
    run 0 run results.tn --save results.npz
}
results arr_0 arr_1 -7
run 0 verify m.tn --against results.npz --feed feed.npz
results y n 7
run 1 verify m.tn --against results.npz --feed feed.npz
says "'n' differs"
results logits count -7
run 2 verify m.tn --against results.npz --feed feed.npz
says 'computes none of the saved tensors' '--map y=logits'
run 0 verify m.tn --against results.npz --feed feed.npz --map y=logits
says "nothing was saved for the output 'n'" "the model has no tensor 'count'"
run 2 verify m.tn --against results.npz --map y=logit
says "no saved tensor is called 'logit'"
run 2 verify m.tn --against feed.npz
run 2 verify m.tn m.tn --against all.npz
run 2 verify m.tn --against m.tn
run 2 verify m.tn --against all.npz --feed feed.npz --feed feed.npz
run 2 run m.tn --inner

echo 'x = input f32[N,2]; p = Neg(x); y = ai.onnx.ml.ZipMap(p, classlabels_strings=["b","a"])' >zip.tn
run 0 run zip.tn --save zip.npz --inner --shape x=3,2
run 0 verify zip.tn --against zip.npz
run 0 run zip.tn --save zip.npz
run 1 verify zip.tn --against zip.npz --seed 1

# Other names in one format
onnx renamed.tn 'k = input f32[N,3]; x = input i64[M]; y = Neg(x); e = Exp(k); n = Sqrt(e)' \
    'output y; output n'
run 1 verify m.tn renamed.tn
run 0 verify m.tn renamed.tn --map x=k --map k=x --map y=n,n=y
run 1 verify m.tn renamed.tn --map x=k,k=x,y=e,n=y
run 2 verify m.tn renamed.tn --map x=k,x=x
says "'x' is paired twice"
run 2 verify m.tn renamed.tn --map x=e
run 2 verify m.tn renamed.tn --map a=e
run 2 verify m.tn renamed.tn --map x=kk
says "the second model: no tensor is called 'kk'"
run 2 verify m.tn renamed.tn --map x

# Two formats. A filter of [1,1,in,out] is one of [out,in,1,1] transposed.
nhwc() {
    graphdef nhwc.tn "x = Placeholder(dtype=f32, shape=[$1])" \
        'c = Conv2D(x, f32[[[[1,2],[3,4]]]], strides=[1,1,1,1], padding="VALID")' \
        'r = Relu(c); t = Tanh(r); y = Neg(t)'
}
nchw() {
    onnx nchw.tn "image = input f32[$1]; c = Conv(image, f32[[[[1]],[[3]]],[[[2]],[[4]]]])" \
        "\"r:0\" = Relu(c); \"t:0\" = $2(\"r:0\"); out = Neg(\"t:0\"); output out"
}
nhwc '?,?,?,2'
nchw N,2,H,W Tanh
run 0 verify nhwc.tn nchw.tn
says "the second model has 'x' with its channels first"
run 0 verify nchw.tn nhwc.tn
says "the second model has 'out' with its channels last"
run 0 verify nhwc.tn nchw.tn --shape x=1,5,6,2
nchw N,2,H,W Sigmoid
run 1 verify nhwc.tn nchw.tn
says "the first tensor to differ is 't:0'"
nhwc 1,2,2,2
nchw 1,2,2,2 Tanh
run 1 verify nhwc.tn nchw.tn
says '--transposed x:0'
run 0 verify nhwc.tn nchw.tn --transposed x,y

graphdef two.tn 'a = Placeholder(dtype=i32, shape=[3]); b = Placeholder(dtype=i32, shape=[3])' \
    'unused = Placeholder(dtype=f32, shape=[1]); y = Sub(a, b)'
onnx two_onnx.tn 'p = input i64[3]; q = input i64[3]; "y:0" = Sub(p, q); output "y:0"'
run 2 verify two.tn two_onnx.tn
says 'say which inputs go together' "the second 'p', 'q'"
run 0 verify two.tn two_onnx.tn --map a=p
run 1 verify two.tn two_onnx.tn --map a=q
run 2 verify two.tn two_onnx.tn --map a=p --transposed a
