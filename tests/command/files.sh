#!/usr/bin/env bash
# What is written: as its name promises, alone on its stream, and with nothing of tenon's own in it.
set -euo pipefail
# shellcheck source=tests/command/common.sh
source "$(dirname "$0")/common.sh"

echo 'x = input f32[2]; a = Neg(x); b = Relu(a); y = Identity(b)' >onnx.tn
echo 'tensorflow; x = input f32[2]; a = Neg(x); b = Relu(a); y = Identity(b)' >tf.tn
mkdir out

for name in out/saved_model.pb out/saved_model.pbtxt new/; do
    run 2 opt tf.tn -o "$name"
    says "tf.tn: it is no SavedModel"
    run 2 print tf.tn -o "$name"
    says "$name: the name promises"
    [[ ! -e $name ]] || fail "it wrote $name"
done
for name in x.json x.JSON x.onnxtxt x.tflite x.meta x.npz x.pb.gz; do
    for command in opt print; do
        run 2 "$command" tf.tn -o "$name"
        says "$name: the name promises"
        [[ ! -e $name ]] || fail "it wrote $name"
    done
done
run 2 opt tf.tn -o x.onnx
for name in x.pb x.jsonl x.ort; do
    run 2 opt onnx.tn -o "$name"
    says "the name promises"
done
run 2 run onnx.tn --save x.csv
run 2 draw onnx.tn -o x.json
run 0 print tf.tn -o x.textproto
grep -q 'op: "Relu"' x.textproto || fail "it is no text"
run 0 print onnx.tn -o x.onnx
mv x.onnx old_style.pb
run 0 opt old_style.pb -o old_style.pb

# same_on_stdout FILE ARGUMENT...: the last argument is the option that names the output.
same_on_stdout() {
    run 0 "${@:2}" "$1"
    "$tenon" "${@:2}" /dev/stdout 2>said | cmp - "$1" || fail "a pipe gets other bytes"
    echo first >appended
    "$tenon" "${@:2}" /dev/stdout >>appended 2>said
    cat <(echo first) "$1" | cmp - appended || fail "a file gets other bytes"
    "$tenon" "${@:2}" /dev/fd/3 3>third >said
    cmp third "$1" || fail "a descriptor gets other bytes"
    run 2 "${@:2}" /dev/stdout --json
    says "which --json takes"
    "$tenon" "${@:2}" /dev/null --json >/dev/null
}
same_on_stdout x.onnx opt onnx.tn -o
same_on_stdout x.pb print tf.tn -o
same_on_stdout x.dot draw tf.tn -o
same_on_stdout x.npz run tf.tn --save

for command in opt print; do
    run 0 "$command" onnx.tn --inputs a -o cut.onnx
    run 0 print cut.onnx
    says "a = input"
    never_says "x = input"
done
run 0 print onnx.tn --inputs a --shape x=3
never_says "x = input"
cat >checked.tn <<'END'
tensorflow
x = input f32[]
z = input f32[]
positive = Greater(x, f32(0))
check = Assert(positive, x)
a = Neg(x)
b = Relu(a, ^check, ^x)
y = Mul(b, z)
END
run 0 opt checked.tn --inputs a -o cut.tn
run 0 print cut.tn
says "a = input" "z = input"
never_says "x = input"

cat >recursive.pbtxt <<'END'
node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_INT32 } } }
node { name: "y" op: "Forever" input: "x" }
library { function {
  signature { name: "Forever" input_arg { name: "n" type: DT_INT32 } output_arg { name: "r" type: DT_INT32 } }
  node_def { name: "rest" op: "Forever" input: "n" }
  ret { key: "r" value: "rest:r:0" }
} }
END
run 0 opt recursive.pbtxt --no-verify -o out.pbtxt
! grep -q recursion out.pbtxt || fail "the stand-in for a recursive call was written"
