#!/bin/bash
# opt, shapes, run, verify, info and draw, as users type them. Usage: main_job.sh TENON
set -euo pipefail

example=$(realpath "$(dirname "$0")/../../examples/models/classifier.tn")
# shellcheck source=tests/command/common.sh
source "$(dirname "$0")/common.sh"

run 0 print "$example" -o model.pb
run 0 opt model.pb -o out.pb --target tensorflow --require-verified
says "passed: " "wrote out.pb"
run 0 info out.pb --json
says '"_FusedConv2D": 4' '"_FusedMatMul": 1' '"cannot_run": []'
never_says '"Mul"'
run 0 opt model.pb -o again.pb --target tensorflow --no-verify --json
says '"verdict": "unverified"'
cmp out.pb again.pb

run 0 opt model.pb -p prune -p identity --no-verify --json
says '"prune": {' '"identity": {'

run 0 shapes model.pb --shape image=batch,h,64,3 --json
says '"stem/conv:0": {"dtype": "float32", "shape": ["batch", "(h + 1) // 2", 32, 16]}'
run 0 run model.pb --outputs stem/relu --save stem.npz --repeat 2 --json
says '"run_ms": ['
run 0 verify model.pb out.pb --inputs stem/relu --feed stem.npz --per-tensor
says "passed: " "residual:0"

echo 'x = input f32[50]; y = Identity(x)' >a.tn
echo 'x = input f32[50]; y = Relu(x)' >b.tn
run 1 verify a.tn b.tn --json
says '"verdict": "failed"' '"first_divergence": "y"'
run 0 verify a.tn b.tn --range x=0:5
run 2 verify a.tn b.tn --range x=5
TENON_GPU_BACK_END=missing.so run 3 run a.tn --device gpu

# Both sides of a flag are run.
echo 'f = input bool[]; x = input f32[9]; n = Neg(x); y = Where(f, x, n)' >a.tn
echo 'f = input bool[]; x = input f32[9]; y = Identity(x)' >b.tn
run 1 verify a.tn b.tn

# Bad input names the file, the node and the cause, and leaves the output as it was.
echo 'a = input f32[2]; b = input f32[3]; sum = Add(a, b)' >bad.tn
run 2 opt bad.tn -o out.pb
says "bad.tn" "node 'sum' (Add)" "float32[2], float32[3]"
cmp out.pb again.pb
head -c 1000 model.pb >cut.pb
run 2 info cut.pb
says "cut.pb"
run 2 opt missing.onnx
says "missing.onnx"

run 0 draw model.pb out.pb --around residual --radius 1
says 'digraph {' '_FusedConv2D\n' 'float32[image_0,32,32,16]'
never_says Softmax
printf '%s\n' 'x = input f32[2]; "a\"];b&lt;\\N" = Neg(x)' >odd.tn
run 0 draw odd.tn
says 'a\"];b&amp;lt;\\N\n'

# The README's table is real.
run 0 opt model.pb --target tensorflow
diff <(sed -n '/before  *after/,/^$/p' "${example%/examples/*}/README.md") <(sed '/^$/q' said)
