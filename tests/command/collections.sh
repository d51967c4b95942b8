#!/bin/bash
# Sequences, maps and optionals as inputs and outputs. Usage: collections.sh TENON
set -euo pipefail

# shellcheck source=tests/command/common.sh
source "$(dirname "$0")/common.sh"

# model FILE GRAPH
model() {
    echo "ir_version: 8 opset_import { version: 18 } opset_import { domain: 'ai.onnx.ml' version: 3 }
          graph { $2 }" >"$1"
}
floats='tensor_type { elem_type: 1 shape { dim { dim_param: "n" } } }'

# A classifier's maps are shown, saved as a table with sorted keys, and compared.
zip() {
    echo "x = input f32[N,2]; p = $1(x); y = ai.onnx.ml.ZipMap(p, classlabels_strings=[$2])"
}
zip Neg '"b","a"' >neg.tn
zip Abs '"b","a"' >abs.tn
zip Neg '"c","a"' >keys.tn
echo 'x = Identity(f32[[1,2],[3,4],[5,6]])' >x.tn
run 0 run x.tn --save x.npz
run 0 run neg.tn --feed x.npz --save y.npz
says 'sequence of 3  { "a": -2 "b": -1 } { "a": -4 "b": -3 } ...'
echo 'y = input f32[3,2]; "y.keys" = input string[2]; a = Neg(y); b = Identity("y.keys")' >read.tn
run 0 run read.tn --feed y.npz
says '2 1 4 3 6 5' '"a" "b"'
run 0 verify neg.tn neg.tn
run 1 verify neg.tn abs.tn --feed x.npz
says "in its values, 2 of 2 elements differ"
run 1 verify neg.tn keys.tn
says "in item 0, in its keys"

# What is saved of a sequence feeds one, and one is drawn if there is no feed.
mapping() {
    model "$1.onnx" "input { name: 's' type { sequence_type { elem_type { $floats } } } }
        node { op_type: 'SequenceMap' input: 's' output: 'y' attribute { name: 'body' type: GRAPH
          g { input { name: 'item' } node { op_type: '$1' input: 'item' output: 'made' }
              output { name: 'made' } } } } output { name: 'y' }"
}
mapping Neg
mapping Abs
echo 's = SequenceConstruct(f64[1,2], f64[3])' >two.tn
echo 's = SequenceEmpty()' >none.tn
run 0 run two.tn --save two.npz
run 0 run none.tn --save none.npz
run 0 run Neg.onnx --feed two.npz
says "sequence of 2  float32[2]  -1 -2 float32[1]  -3"
run 0 run Neg.onnx --feed none.npz
says "sequence of 0"
run 2 run Neg.onnx --feed s=x.npz
says "is a sequence of float32[n], but was fed a sequence of 1, from float32[3,2] on"
run 2 opt Neg.onnx --shape s=3
says "has no shape to set"
run 0 opt Neg.onnx --require-verified
run 1 verify Neg.onnx Abs.onnx
run 3 verify Neg.onnx Abs.onnx --feed none.npz
says "is empty"
echo 's = SequenceConstruct(f64[1,2])' >one.tn
run 1 verify two.tn one.tn
says "a sequence of 1, from float64[2] on in place of a sequence of 2"

# One that is fed empty, or drawn, takes more items.
model longer.onnx "input { name: 's' type { sequence_type { elem_type { $floats } } } }
    initializer { name: 'c' data_type: 1 dims: 1 float_data: 7 }
    node { op_type: 'SequenceInsert' input: ['s', 'c'] output: 'more' }
    node { op_type: 'ConcatFromSequence' input: 'more' output: 'y'
           attribute { name: 'axis' type: INT i: 0 } } output { name: 'y' }"
run 0 run longer.onnx --feed none.npz
says "float32[1]  7"
run 0 run longer.onnx --feed two.npz --repeat 2
says "float32[4]  1 2 3 7"
run 0 opt longer.onnx --require-verified

# A SequenceProto, byte by byte: the kind of its items, and one TensorProto.
printf '%b' '\x10\x01\x1a\x0a\x08\x01\x10\x01\x4a\x04\x00\x00\x00\x40' >input_0.pb
run 0 run Neg.onnx --feed input_0.pb
says "sequence of 1  float32[1]  -2"

# Maps.
reading() {
    model "$1" "input { name: 'm' type { map_type { key_type: 7 value_type { tensor_type { elem_type: 1 } } } } }
        node { domain: 'ai.onnx.ml' input: 'm' output: 'y' $2 } output { name: 'y' }"
}
reading columns.onnx "op_type: 'DictVectorizer' attribute { name: 'int64_vocabulary' type: INTS ints: [3, 4, 1] }"
reading dense.onnx "op_type: 'CastMap'"
reading sparse.onnx "op_type: 'CastMap' attribute { name: 'map_form' type: STRING s: 'SPARSE' }
    attribute { name: 'max_map' type: INT i: 3 } attribute { name: 'cast_to' type: STRING s: 'TO_STRING' }"
echo 'm = Identity(f32[30,10,90]); "m.keys" = Identity(i32[3,1,9])' >map.tn
run 0 run map.tn --save map.npz
run 0 run columns.onnx --feed map.npz
says "float32[1,3]  30 0 10"
run 0 run dense.onnx --feed map.npz
says "float32[1,3]  10 30 90"
run 0 run sparse.onnx --feed map.npz
says '"0.f" "10.000000" "0.f"'
run 1 verify columns.onnx dense.onnx
run 2 run columns.onnx --feed m=x.npz
says "a map takes two arrays"

# An optional is drawn both full and empty.
optional="input { name: 'o' type { optional_type { elem_type { $floats } } } } output { name: 'y' }"
model same.onnx "$optional node { op_type: 'Identity' input: 'o' output: 'y' }"
model full.onnx "$optional node { op_type: 'OptionalGetElement' input: 'o' output: 'v' }
    node { op_type: 'Optional' input: 'v' output: 'y' }"
model empty.onnx "$optional node { op_type: 'Optional' output: 'y'
    attribute { name: 'type' type: TYPE_PROTO tp { $floats } } }"
run 0 shapes full.onnx
says "float32[n]"
run 0 opt full.onnx --require-verified
run 1 verify same.onnx full.onnx
says "the optional is empty"
run 1 verify same.onnx empty.onnx
says "nothing in place of float32["
echo 'o = Optional()' >nothing.tn
run 0 run nothing.tn --save nothing.npz
run 0 verify same.onnx empty.onnx --feed nothing.npz
