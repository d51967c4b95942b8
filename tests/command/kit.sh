#!/bin/bash
# The parts of the command that authors of passes use. Usage: kit.sh TENON PLUGIN_FOLDER
set -euo pipefail

plugins=$2
# shellcheck source=tests/command/common.sh
source "$(dirname "$0")/common.sh"

cat >model.tn <<'END'
x = input f32[N,2]
first = Identity(x)
second = Identity(first)
clipped = Max(second, f32(0))
result = Identity(x)
w = const f32[0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16]
output clipped, result, w
END

run 0 opt model.tn -p identity --print-changed
says "patch 1: identity/bypass-identity at 'first'" "  - first = Identity(x)" "patch 2: "
never_says declined
run 0 opt model.tn -p identity --explain
says "identity/bypass-identity declined at 'result': it gives a graph output its name"
never_says "patch 1"
run 0 opt model.tn -p identity --time-passes
grep -qE '^identity +[0-9.]+ +2 +1$' said || fail "it does not count 2 patches and 1 decline"

run 0 opt model.tn -p identity --stop-after 1 -o step.tn
run 0 print step.tn
says "second = Identity(x)"
run 0 opt model.tn --stop-after 0 -o step.tn
run 0 print step.tn
says "first = Identity(x)"

run 2 opt model.tn -p idnetity
says "did you mean 'identity'"
run 2 opt model.tn --outputs cliped
says "did you mean 'clipped'"

run 0 print model.tn --types
says "tenon 1" "clipped = Max(second, f32(0))  # f32[N,2]" ",15,16}"
run 0 print model.tn --abbreviate
says "w = const f32[17]{...}"
cp said elided.tn
run 2 print elided.tn
says "elided.tn: line 9, column 11: the elements were left out"
run 0 print model.tn -o model.onnx
run 0 verify model.tn model.onnx
run 2 print model.tn -o model.pb

run 0 ops
says "tensorflow Conv2D" "onnx       Conv ("
never_says tenon.structure
run 0 ops leaky --json
says '"name": "LeakyRelu"' "alpha: float"
run 2 ops Mystery

# A bare file name is in this folder, and a plugin that is named twice loads once.
cp "$plugins/max_to_relu.so" .
run 0 opt model.onnx --plugin max_to_relu.so --plugin ./max_to_relu.so -p max-to-relu --print-changed
says "  + clipped = Relu(second)" passed
run 0 passes max-to-relu --plugin max_to_relu.so
says "Max(x, 0) is Relu(x)"
run 0 ops RowNorm --plugin "$plugins/row_norm.so"
says com.example.RowNorm
run 2 passes --plugin missing.so
says "cannot load the plugin" missing.so
run 2 passes --plugin "$plugins/stale.so"
says "stale.so: the plugin was built for ABI version"
run 2 passes --plugin "$plugins/nameless.so"
says "it lacks TN_PLUGIN"
run 2 passes --plugin "$plugins/refusing.so"
says "refusing.so: no licence was found"

printf 'passes identity\ntest bypass\n x = input f32[2]; i = Identity(x); y = Neg(i)\nunchanged\n' >t.tn
run 1 test t.tn
says "t.tn:2: failed: bypass" "- y = Neg(i)" "+ y = Neg(x)" "0 passed, 1 failed"
run 1 test t.tn --json
says '"failed": 1' '"message": "the graph was changed"'
run 0 test t.tn --update
run 0 test t.tn t.tn
says "2 passed, 0 failed"
run 2 test model.tn
says "model.tn: it holds no test"

# Options that move the boundary.
cat >split.tn <<'END'
tensorflow
x = input f32[?,6]
s = Split(i32(1), x, num_split=2)
y = Mul(s, s:1)
END

run 0 opt split.tn --inputs s
run 0 opt split.tn --inputs s --outputs y,s:1 -o both.pb --require-verified
run 0 info both.pb
says s/output_0:0
run 3 opt split.tn --inputs s:1 --outputs y,s:1
says "an output needs that name"

for shape in 1,6 '[1, 6]' -1,6 None,6 batch,6; do
    run 0 shapes split.tn --shape "x=$shape"
done
for shape in '[1,6' '[1,6]7' '1,6]' '1,6,' '1 6'; do
    run 2 shapes split.tn --shape "x=$shape"
    says "the shape of 'x'"
done

cat >scale.tn <<'END'
x = input f32[N,2]
k = input f32[2] default f32[1,2]
r = Relu(x)
y = Mul(r, k)
END

run 0 shapes scale.tn --shape k=2
run 2 shapes scale.tn --shape k=1
says "its default does not have the shape"

# Every output of an ONNX file has a type, whichever command wrote it.
cp scale.tn SCALE
run 0 print SCALE -o scale.onnx
run 0 print scale.onnx
says "y = Mul(r, k) -> f32[N,2]"
run 0 print scale.onnx -o again.onnx
cmp scale.onnx again.onnx
for command in print 'opt --no-verify --stop-after 0'; do
    read -ra words <<<"$command"
    run 0 "${words[@]}" scale.onnx --outputs r --shape x=5,2 -o cut.onnx
    run 0 print cut.onnx
    says "r = Relu(x) -> f32[5,2]"
done
