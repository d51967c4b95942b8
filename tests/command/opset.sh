#!/bin/bash
# What the passes `opset` and `lower` write. Usage: opset.sh TENON
set -euo pipefail

# shellcheck source=tests/command/common.sh
source "$(dirname "$0")/common.sh"

cat >m.onnxtxt <<'END'
<ir_version: 10, opset_import: ["" : 21, "local" : 1]>
main (float[N,4] x) => (float[N,1] y) {
    a = local.Same(x)
    y = local.Changed(a)
}
<domain: "local", opset_import: ["" : 21]>
Same (a) => (b) { b = Relu(a) }
<domain: "local", opset_import: ["" : 21]>
Changed (a) => (b) {
    axes = Constant<value_ints = [1]>()
    g = Gelu(a)
    b = ReduceMean(g, axes)
}
<domain: "local", opset_import: ["" : 21]>
Unused (a) => (b) { b = Gelu(a) }
END

# Every function imports the new opset, and the IR version is the first that has functions.
run 0 opt m.onnxtxt -p opset=13 -o n.onnxtxt
says "proved equal"
run 0 check n.onnxtxt
run 0 verify m.onnxtxt n.onnxtxt
says "proved equal"
cp n.onnxtxt said
says "ir_version: 8" "local.Same" '"": 13'
never_says '"": 21'
never_says Gelu
run 0 opt n.onnxtxt -p opset=23 -o up.onnx
run 0 print up.onnx
says "onnx 23 ir 11"

echo 'onnx 20 ir 9; x = input f32[N]; y = Gelu(x)' | tr ';' '\n' >gelu.tn
run 0 opt gelu.tn -p opset=11 --stop-after 1 -o n.tn
run 0 print n.tn
says "onnx 11 ir 6" Erf
run 0 opt gelu.tn -p default,lower=Gelu -o n.tn
run 0 print n.tn
never_says "Gelu("

run 3 opt gelu.tn -p opset=8 -o old.onnx
says "cannot reach 8" "(Erf): it needs opset 9"
[[ ! -e old.onnx ]] || fail "it wrote a model"
for passes in opset opset=x opset=13:14 opset=13=1 opset=99 lower lower=Nothing; do
    run 2 opt gelu.tn -p $passes
done

echo 'x = input f32[2]; y = RandomNormalLike(x)' >noise.tn
run 0 opt noise.tn -p opset=22
says "in opset 22, node 'y' (RandomNormalLike): onnxruntime has no kernel"
