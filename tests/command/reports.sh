#!/bin/bash
# What the command prints for people, and what it says to a slip. Usage: reports.sh TENON
set -euo pipefail

# shellcheck source=tests/command/common.sh
source "$(dirname "$0")/common.sh"

cat >model.tn <<'END'
x = input f32[N,2]
k = input f32[2] default f32[1,2]
scaled = Mul(x, k)
found = NonZero(scaled)
odd = org.example.Mystery(x)
END
run 0 info model.tn
says "ONNX, opset 17" "  x  float32[N,2]" "  k  float32[2], with a default" "ops: 3" "weights: 8 B"
grep -qE '^  Mystery +1  tenon cannot run it$' said || fail "it does not single out Mystery"
run 0 info model.tn --json
says '"cannot_run": ["Mystery"]'
run 0 shapes model.tn --why found
says "dim 1 arises at 'found' (NonZero)"
run 0 shapes model.tn --why odd --json
says '"axis": null, "node": "odd", "op": "Mystery"'
run 0 shapes model.tn --why scaled
says "every dim follows from those of the inputs"
echo 'a = input f32[2]; b = input f32[3]; y = Add(a, b)' >broken.tn
run 0 info broken.tn
says "warning: broken.tn: node 'y'" "ops: 1"

# A variable's value counts among the weights.
echo 'tensorflow; v = VariableV2(dtype=f32, shape=[256], _initial_value=f32[256]{1})' >variable.tn
run 0 info variable.tn
says "weights: 1.0 KiB"

echo 'y = const i64[9007199254740993, -1]' >large.tn
run 0 run large.tn
says "9007199254740993 -1"

# Names stay text: é as it is, but not an escape or half a character.
printf '%s\n' 'x = input f32[1]; "é\033[2J\377" = Neg(x)' >names.tn
run 0 shapes names.tn
says 'é\x1b[2J\xff  float32[1]'
run 0 shapes names.tn --json
says '"é\\x1b[2J\\xff": {'

# A picture is what Graphviz, or here a stand-in, makes of the DOT.
mkdir bin
printf '#!/bin/sh\necho "<svg %s>" && cat\n' "\$1" >bin/dot
chmod +x bin/dot
PATH=$PWD/bin:$PATH run 0 draw model.tn -o picture.SVG
[[ $(head -n 2 picture.SVG) == $'<svg -Tsvg>\ndigraph {' ]] || fail "that is not what dot wrote"
printf '#!/bin/sh\nexit 1\n' >bin/dot
PATH=$PWD/bin:$PATH run 3 draw model.tn -o failed.svg
says "Graphviz failed"
[[ ! -e failed.svg ]] || fail "it wrote a picture"

# Lists and sizes as people type them.
run 0 shapes model.tn --outputs ' scaled , found ' --shape 'x=(5, 2)' --const 'k=(3, 4,)'
says "scaled  float32[5,2]"
run 0 opt model.tn --max-memory 1T --max-growth '1.5 MiB' --stop-after 010 --no-verify

# slip PART ARGUMENT...
slip() {
    run 2 "${@:2}"
    says "$1"
}
slip "a command comes first" --json info model.tn
slip "opt takes MODEL, as in" opt
slip "'out.onnx' is an argument too many" opt model.tn out.onnx
slip "argument 1 of info is empty" info ''
slip "--thread: unknown option" run model.tn --thread 2
slip "--threads takes a whole number" run model.tn --threads two
slip "--stop-after takes a whole number" opt model.tn --stop-after ''
slip "--repeat takes a whole number from 1" run model.tn --repeat 0
slip "--max-growth takes a size" opt model.tn --max-growth lots
slip "--target is portable" opt model.tn --target phone
slip "'tensorflow' does not read models of this format; 'onnxruntime' does" \
    opt model.tn --target tensorflow
slip "--shape takes NAME=VALUE" shapes model.tn --shape 1,2
slip "it has 2 elements, not 3" shapes model.tn --const k=1,2,3
slip "--feed takes NAME=FILE.npy" run model.tn --feed x=
slip "--output takes a file's name" print model.tn -o -
slip "there is no folder 'missing'" opt model.tn -o missing/out.onnx
slip "only those are drawn" draw model.tn -o picture.png
slip "cannot be combined" print model.tn --types -o out.tn
run 0 run large.tn --save large.npy
slip "the input 'x' is float32[N,2]" run model.tn --feed large.npy
