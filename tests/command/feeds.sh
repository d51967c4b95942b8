#!/bin/bash
# Sets of feeds, and inputs that they leave out. Usage: feeds.sh TENON PLUGIN_FOLDER
set -euo pipefail

plugins=(--plugin "$2/wrong_rules.so")
# shellcheck source=tests/command/common.sh
source "$(dirname "$0")/common.sh"

# save FILE.npz NAME=CONSTANT...
save() {
    for array in "${@:2}"; do
        echo "${array%%=*} = Identity(${array#*=})"
    done >constants.tn
    run 0 run constants.tn --save "$1"
}

save low.npz 'x=f32[1,2]' 'b=f32[0,0]'
save high.npz 'x=f32[1,700]' 'b=f32[0,0]'
save x.npz 'x=f32[1,2]'
save b.npz 'b=f32[10,20]'
inputs='x = input f32[2]; b = input f32[2]; s = Add(x, b)'
echo "$inputs; y = Min(s, f32(500))" >capped.tn
echo "$inputs; y = Identity(s)" >plain.tn

# Each set is checked, wherever it stands.
run 0 verify capped.tn plain.tn --feed low.npz --feed low.npz
says "agree on 2 sets"
run 1 verify capped.tn plain.tn --feed high.npz --feed low.npz
says "with the feeds of high.npz" "700 in place of 500"
run 1 verify capped.tn plain.tn --feed low.npz --feed high.npz --per-tensor
says "with the feeds of high.npz"
echo "$inputs; m = Min(s, f32(500)); y = Min(m, f32(600))" >twice.tn
run 0 opt twice.tn -p wrong --feed low.npz "${plugins[@]}"
run 1 opt twice.tn -p wrong --feed high.npz --feed low.npz "${plugins[@]}"
says "with the feeds of high.npz" "is at fault: wrong/keep-outer-bound"

# A named feed joins every set, and replaces nothing.
run 0 verify capped.tn plain.tn --feed x.npz --feed x.npz --feed b=b.npz
says "agree on 2 sets"
run 2 verify capped.tn plain.tn --feed low.npz --feed b=b.npz
says "low.npz" "'b' is fed twice"
run 2 run plain.tn --feed x=x.npz --feed x=b.npz
says "'x' is fed twice"

# A run has one set, from however many files.
run 0 run plain.tn --feed x.npz --feed b.npz
says "11 22"
run 2 run plain.tn --feed low.npz --feed high.npz
says "one run" "'x' is fed twice"

# It draws beside feeds only what it is asked to.
run 2 run plain.tn --feed x.npz --save y.npz
says "the input 'b' has no feed" --draw-missing
[[ ! -e y.npz ]] || fail "it saved outputs"
run 0 run plain.tn --feed x.npz --draw-missing
run 0 run plain.tn --feed x.npz --range b=3:3
says "4 5"
echo 'x = input f32[2]; b = input f32[2] default f32[5,5]; unread = input f32[2]
    y = Add(x, b); output y' >default.tn
run 0 run default.tn --feed x.npz
says "6 7"
cat >optional.onnx <<'END'
ir_version: 8 opset_import { version: 18 } graph {
  input { name: 'x' type { tensor_type { elem_type: 1 } } }
  input { name: 'b' type { optional_type { elem_type { tensor_type { elem_type: 1 } } } } }
  node { op_type: 'OptionalHasElement' input: 'b' output: 'has' }
  node { op_type: 'Neg' input: 'x' output: 'minus' }
  node { op_type: 'Where' input: ['has', 'x', 'minus'] output: 'y' } output { name: 'y' } }
END
run 0 run optional.onnx --feed x.npz
says " -1 -2"
run 0 run optional.onnx --feed low.npz
says " 1 2"
run 0 opt optional.onnx --feed low.npz --feed x.npz
says "agree on 2 sets"
