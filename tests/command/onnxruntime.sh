#!/bin/bash
# The real ONNX Runtime, if TENON_ONNXRUNTIME_LIBRARY names it. Usage: onnxruntime.sh TENON PLUGINS
set -euo pipefail
[[ ${TENON_ONNXRUNTIME_LIBRARY:-} ]] || exit 77

# shellcheck source=tests/command/common.sh
source "$(dirname "$0")/common.sh"

# model FILE OPSET LINE...
model() {
    printf '%s\n' "onnx $2" "${@:3}" >"$1"
}
agrees() {
    run 0 verify "$@" --runtime tenon,onnxruntime
    run 0 verify "$@" --runtime onnxruntime=optimised,tenon
}

model m.tn 17 'x = input f32[N,2]; a = MatMul(x, f32[[1,2],[3,4]]); b = Add(a, f32[10,-20])' \
    'i = Identity(b); y = Relu(i); output y'
model x.tn 17 'x = Identity(f32[[1,1]]); output x'
run 0 run x.tn --save x.npz --runtime onnxruntime
run 0 run m.tn --feed x.npz --runtime onnxruntime --repeat 2 --save all.npz --inner
says 'float32[1,2]  14 0'
agrees m.tn
run 0 opt m.tn -o out.onnx --runtime onnxruntime=optimised --target onnxruntime
says passed

sed 's/Add/Sub/' m.tn >wrong.tn
run 1 verify wrong.tn --against all.npz
says "the first tensor to differ is 'b'"
for runtime in onnxruntime onnxruntime=optimised; do
    run 1 verify m.tn wrong.tn --runtime $runtime
    says "the first tensor to differ is 'b'"
done

# Its optimiser makes (1 / x) * x into x / x, which does not overflow, unless 1 / x is fetched.
model fused.tn 17 'x = input f32[8]; t = Mul(x, f32(1e-39)); r = Div(f32(1), t); q = Mul(r, t)' \
    'c = Min(q, f32(5)); y = Add(c, x); output y'
run 0 verify fused.tn --runtime tenon,onnxruntime --range x=1:2
run 1 verify fused.tn --runtime onnxruntime,onnxruntime=optimised --range x=1:2
says "the first tensor to differ is 'q'" 'onnxruntime=optimised is nearer'

# It computes in float32 where it has no kernel for float16, and so escapes an overflow.
model half.tn 17 'x = input f16[64]; s = Mul(x, x); y = Sqrt(s); output y'
run 3 verify half.tn --runtime tenon,onnxruntime --range x=300:400
run 1 verify half.tn --runtime onnxruntime,tenon --range x=300:400
says 'onnxruntime is nearer the result in float64'

# What it refuses is a finding, even in a dead node, unless that was cut off.
model dead.tn 17 'x = input f32[2]; y = Neg(x); d = Cast(x, to=11); e = Unheard(d); output y'
run 1 verify dead.tn --runtime tenon,onnxruntime
says 'ONNX Runtime refuses it' Unheard
model tail.tn 17 'x = input f32[2]; z = input f32[2]; y = Neg(x); e = Unheard(y); f = Add(e, z)' \
    'g = Unheard(y); output f; output g'
run 0 print tail.tn -o tail.onnx
agrees tail.onnx --outputs y

# An op that tenon cannot run is no obstacle.
model foreign.tn 17 'x = input f32[3,3]; i = Identity(x); y = com.microsoft.Inverse(i); output y'
run 0 opt foreign.tn --runtime onnxruntime
says passed

model endless.tn 17 'x = input f32[]' \
    'y = Loop(_, bool(true), x, body={ i = input i64[]; c = input bool[]; v = input f32[]' \
    '  d = Identity(c); w = Neg(v); output d; output w })' 'output y'
run 2 run endless.tn --runtime onnxruntime --runtime-timeout 0.5
says 'no answer within the time limit'

# Strings, narrow types, empty tensors, defaults and collections cross both ways.
model strings.tn 20 'x = input string[N]; y = StringConcat(x, string["é"]); output y'
agrees strings.tn
for type in 17 21 22 24 25 26; do
    model narrow.tn 25 "x = Cast(f32[1,1,2,1,1], to=$type); output x"
    run 0 run narrow.tn --save narrow.pb
    agrees narrow.tn
    dtype=$("$tenon" print narrow.tn --types | sed -n 's/^x = .*# *\([a-z0-9_]*\)\[.*/\1/p')
    model back.tn 25 "x = input ${dtype}[5]; y = Cast(x, to=1); output y"
    agrees back.tn --feed narrow.pb
done
model edges.tn 17 'x = input f32[N]; w = input f32[1] default f32[3]; y = Mul(x, w); b = Less(x, w)' \
    'e = Slice(x, i64[0], i64[0]); output y; output b; output e; output x'
agrees edges.tn
echo 'x = input f32[N,2]; y = ai.onnx.ml.ZipMap(x, classlabels_strings=["b","a"])' >zip.tn
agrees zip.tn
cat >sequence.textproto <<'END'
ir_version: 8 opset_import { version: 18 }
graph { name: 'g'
  input { name: 's' type { sequence_type { elem_type { tensor_type { elem_type: 1 shape { dim { dim_value: 2 } } } } } } }
  input { name: 'o' type { optional_type { elem_type { tensor_type { elem_type: 1 shape { dim { dim_value: 2 } } } } } } }
  node { op_type: 'SequenceErase' input: 's' output: 'y' }
  node { op_type: 'OptionalHasElement' input: 'o' output: 'has' }
  output { name: 'y' } output { name: 'has' } }
END
agrees sequence.textproto

# Random ops get the same numbers on both sides, or else the verdict is open.
model noise.tn 17 'x = input f32[N,3]; n = RandomNormalLike(x); u = RandomUniform(shape=[3])' \
    'a = Add(x, n); y = Mul(a, u); output y'
agrees noise.tn
says 'random ops gave fixed numbers'
sed 's/Like(x/Like(x, scale=2.0/' noise.tn >louder.tn
run 1 verify noise.tn louder.tn --runtime onnxruntime
model coin.tn 17 'x = input f32[64]; y = Bernoulli(x); output y'
run 3 verify coin.tn --runtime tenon,onnxruntime --range x=0:1
says 'each runtime draws its own numbers'

# What the runtime refuses is reduced to its node.
model wide.tn 17 'x = input f32[N,9]; a = Neg(x); w = Cast(a, to=11); s = Softsign(w)' \
    'n = Cast(s, to=1); y = Abs(n); output y'
run 0 reduce wide.tn -o small.onnx --runtime tenon,onnxruntime
says 'from 5 nodes to 1' 's = Softsign(w)' 'tenon verify small.onnx --runtime tenon,onnxruntime'
