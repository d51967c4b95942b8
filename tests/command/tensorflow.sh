#!/bin/bash
# The real TensorFlow, if TENON_TENSORFLOW_LIBRARY names it. Usage: tensorflow.sh TENON PLUGINS
set -euo pipefail
[[ ${TENON_TENSORFLOW_LIBRARY:-} ]] || exit 77
examples=$(realpath "$(dirname "$0")/../../examples")

# shellcheck source=tests/command/common.sh
source "$(dirname "$0")/common.sh"

model() {
    printf '%s\n' tensorflow "${@:2}" >"$1"
}

run 0 opt "$examples/models/classifier.tn" --target tensorflow --runtime tenon,tensorflow=optimised
says passed

model m.tn 'x = Placeholder(dtype=f32, shape=[?]); s = Placeholder(dtype=string, shape=[?])' \
    'a = Exp(x); b = Neg(a); y = Mul(b, x); t = Identity(s); idle = Placeholder(dtype=i32, shape=[])'
run 0 verify m.tn --runtime tenon,tensorflow
sed 's/Neg/Abs/' m.tn >wrong.tn
run 1 verify m.tn wrong.tn --runtime tensorflow
says "the first tensor to differ is 'b:0'"

# Variables start from their saved values in each run.
model state.tn 'x = Placeholder(dtype=f32, shape=[?,2])' \
    'v = VarHandleOp(dtype=f32, shape=[2], shared_name="v", _initial_value=f32[1,2])' \
    'add = AssignAddVariableOp(v, f32[10,10]); r = ReadVariableOp(v, ^add, dtype=f32)' \
    'old = VariableV2(dtype=f32, shape=[2], _initial_value=f32[100,200]); s = AddV2(r, old)' \
    'y = Mul(x, s); output y; output s'
run 0 run state.tn --runtime tensorflow --repeat 2
says 'float32[2]  111 212'
run 0 verify state.tn --runtime tenon,tensorflow=optimised

# A tensor of a branch that is not taken has no value, and the others are still compared.
model branch.tn 'x = Placeholder(dtype=f32, shape=[4]); p = Placeholder(dtype=bool, shape=[])' \
    'e = Exp(x); s = Switch(e, p); f = Neg(s:0); t = Abs(s:1); m = Merge(f, t); y = Sin(m); output y'
sed 's/Exp/Cos/' branch.tn >wrong.tn
run 1 verify branch.tn wrong.tn --runtime tenon,tensorflow
says "the first tensor to differ is 'e:0'"

model noise.tn 'x = Placeholder(dtype=f32, shape=[?,3]); s = Shape(x)' \
    'n = TruncatedNormal(s, dtype=f32); y = AddV2(x, n)'
run 0 verify noise.tn --runtime tenon,tensorflow

model unknown.tn 'x = Placeholder(dtype=f32, shape=[2]); y = Unheard(x)'
run 1 verify unknown.tn --runtime tenon,tensorflow
says 'TensorFlow refuses it' Unheard

# Grappler spells the batch norm n out with an epsilon called n/Const, and finds ours under that name.
model clash.tn 'x = Placeholder(dtype=f32, shape=[1,4,4,2]); "n/Const" = const f32[3,5]; a = Sin(x)' \
    'n = FusedBatchNormV3(a, "n/Const", f32[1,2], f32[0,1], f32[1,2], U=f32, is_training=false)' \
    'y = Tanh(n); output y'
run 0 verify clash.tn --runtime tenon,tensorflow
run 1 verify clash.tn --runtime tensorflow,tensorflow=optimised
says "the first tensor to differ is 'n:0'" 'tensorflow is nearer'
