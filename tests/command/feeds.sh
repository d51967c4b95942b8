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

# TensorProtos, byte by byte: dims, the dtype, perhaps a name, and raw data.
one='\x00\x00\x80\x3f' two='\x00\x00\x00\x40'
echo 'onnx 18; x = input f32[2]; k = input f32[2] default f32[0,0]; b = input f32[2]
    d = Sub(x, b); y = Add(d, k); output y' >minus.tn
mkdir by_position by_name
printf '%b' "\x08\x02\x10\x01\x4a\x08$two$two" >by_position/input_0.pb
printf '%b' "\x08\x02\x10\x01\x4a\x08$one$two" >by_position/input_1.pb
printf '%b' "\x08\x02\x10\x01\x42\x01b\x4a\x08$two$two" >by_name/input_0.pb
printf '%b' "\x08\x02\x10\x01\x42\x01x\x4a\x08$one$two" >by_name/input_1.pb
cp by_name/input_0.pb by_name/output_0.pb
run 0 run minus.tn --feed by_position
says " 1 0"
run 0 run minus.tn --feed by_name/
says " -1 0"
run 0 run minus.tn --feed by_position/input_1.pb --feed by_position/input_0.pb
says " 1 0"
run 0 run minus.tn --feed x=by_name/input_0.pb --feed b=by_name/input_1.pb
says " 1 0"
run 0 verify minus.tn minus.tn --feed by_name --feed by_position
says "agree on 2 sets"
cp by_position/input_0.pb by_position/input_2.pb
run 2 run minus.tn --feed by_position
says "by_position: input_2.pb" "the model takes 2"
run 2 run minus.tn --feed .
says "without input_0.pb"
printf '%b' "\x08\x01\x12\x04\x12\x02\x08\x02\x22\x08$one$two" >tensorflow.pb
run 0 run plain.tn --feed x=tensorflow.pb --feed b.npz
says "11 22"
run 2 opt plain.tn --feed x=tensorflow.pb -o tensorflow.pb
says "would be lost"

# feed STATUS DTYPE CONSTANT: an unnamed array, for the one input of that dtype.
feed() {
    save unnamed.npz "arr_0=$3"
    echo "x = input $2[2]; y = Identity(x)" >one.tn
    run "$1" run one.tn --feed unnamed.npz
}

feed 0 f32 'f64[0.1,-inf]'
says "0.1 -inf"
feed 0 bf16 'f32[1.001,3]'
says " 1 3"
feed 0 i64 'i32[-7,8]'
says "-7 8"
feed 0 bool 'i64[0,1]'
feed 0 f32 'u8[0,255]'
feed 2 f16 'f32[1,70000]'
says "element 1, 70000, does not fit in float16"
feed 2 i32 'i64[3000000000,0]'
says "3000000000"
feed 2 u64 'i64[0,-1]'
feed 2 bool 'i64[0,2]'
feed 2 f64 'i64[9007199254740993,0]'
feed 2 i64 'f32[1,2]'
says "another kind of value"
run 2 run plain.tn --feed unnamed.npz
says "the model has 2 inputs"

# A narrow type is saved wider in NumPy's files, and as it is in a TensorProto.
feed 0 f8e4m3fn 'f8e4m3fn[0.5,-448]'
says "0.5 -448"
feed 2 f8e4m3fn 'f32[0.3,1]'
feed 0 i4 'i4[-8,7]'
run 0 run constants.tn --save int4.pb
printf '%b' '\x08\x02\x10\x16\x42\x05arr_0\x4a\x01\x78' | cmp - int4.pb || fail "other bytes"
echo 'a = Identity(u2[3]); b = Identity(f32[1,2])' >two.tn
run 2 run two.tn --save both.pb
says "one tensor, not 2"
run 0 run two.tn --save results/
run 0 run plain.tn --feed x=results/output_1.pb --feed b=results/output_1.pb
says " 2 4"
echo 'tensorflow; x = input f32[2]; y = Neg(x)' >graph.tn
run 0 print graph.tn -o graph.pb
run 2 run constants.tn --save graph.pb
says "no TensorProto, and would be lost"

# The inputs that part two models are saved, and part them again.
echo 'x = input f32[N,4]; y = Clip(x, f32(0), f32(6))' >relu6.tn
echo 'x = input f32[N,4]; y = Relu(x)' >relu.tn
run 1 verify relu6.tn relu.tn --counterexample found.npz
says "the inputs that show it are in found.npz"
run 1 verify relu6.tn relu.tn --feed found.npz
says "in place of 6"
run 1 verify capped.tn plain.tn --feed low.npz --feed high.npz --counterexample found.npz --json
says '"found.npz"'
run 0 run plain.tn --feed found.npz
says 700
run 0 verify relu.tn relu.tn --counterexample none.npz
[[ ! -e none.npz ]] || fail "it saved inputs on which the models agree"
run 2 verify relu6.tn relu.tn --counterexample found.onnx

# Drawn images keep more than a pixel after their strides.
strided='x = input f32[N,3,H,W]; p = MaxPool(x, kernel_shape=[1,1], strides=[64,64])'
echo "$strided; y = GlobalAveragePool(p)" >mean.tn
echo "$strided; y = GlobalMaxPool(p)" >max.tn
run 1 verify mean.tn max.tn
says "H=65, W=65"

# No runtime would load the second, though tenon can run it.
echo 'x = input i32[N]; y = Identity(x)' >whole.tn
echo 'x = input i32[N]; y = Floor(x)' >floor.tn
run 1 verify whole.tn floor.tn --counterexample none.npz
says "the second model is not valid" "no inputs of the whole model"
run 0 verify floor.tn floor.tn
