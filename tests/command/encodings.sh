#!/bin/bash
# ONNX in text and JSON, models on standard input, and absent weights. Usage: encodings.sh TENON
set -euo pipefail

# shellcheck source=tests/command/common.sh
source "$(dirname "$0")/common.sh"

# y = 2 * -x + (1, 0.5), as each encoding's specification has it.
cat >typed.onnxtxt <<'END'
# A comment
<ir_version: 10, opset_import: ["" : 21, "my.own" : 1], metadata_props: ["a" : "say \"b\""]>
main (float[2] x = {1, 3}) => (float[N] "y:0") <float[2] bias = {1, 5e-1}, bool yes = {1}> {
  [first] t = my.own.Scale <by = 2.0> (x)
  c = Clip(t, , )
  "y:0" = If(yes) <then_branch = a () => (p) { p = Add(c, bias) },
                   else_branch: graph = "b c" () => (float[] q) { q = Identity(c) }>
}
<domain: "my.own", opset_import: ["" : 21]>
Scale <by> (v) => (w) {
  k = Constant <value_float: float = @by> ()
  n = Neg(v)
  w = Mul(n, k)
}
END
cat >typed.json <<'END'
{"irVersion": "10", "opsetImport": [{"version": 21}], "docString": null, "graph": {
  "initializer": [{"name": "bias", "dims": ["2"], "dataType": 1, "rawData": "AACAPwAAAD8"},
                  {"name": "x", "dims": [2], "data_type": 1, "float_data": [1, "3"]}],
  "node": [{"opType": "Constant", "output": ["k"],
            "attribute": [{"name": "value_float", "type": "FLOAT", "f": -2}]},
           {"opType": "Mul", "input": ["x", "k"], "output": ["t"]},
           {"opType": "Add", "input": ["t", "bias"], "output": ["y"]}],
  "output": [{"name": "y"}]}}
END
for model in typed.onnxtxt typed.json; do
    for copy in copy.{onnx,onnxtxt,onnxtext,json,onnxjson,textproto,pbtxt,txtpb,prototxt}; do
        run 0 opt "$model" -p cse -o "$copy"
        run 0 run "$copy"
        says " -1 -5.5"
    done
done
grep -q '"raw_data": "AACAPwAAAD8="' copy.json || fail "the bytes are not in base64"
grep -q '"ir_version": "10"' copy.json || fail "an int64 is no string"
grep -qF 'float[2] bias = {1, 0.5}' copy.onnxtxt || fail "the elements are not listed"

# Each encoding keeps doc strings, metadata, odd names and every kind of type.
cat >rich.textproto <<'END'
producer_name: "caf\303\251" ir_version: 10 opset_import { domain: "" version: 21 }
graph { name: "float" doc_string: "two\nlines"
  node { name: "a \"b\" \\" op_type: "Odd" domain: "x-y" input: ["map", ""] output: "inf"
    doc_string: "# tenon: no" metadata_props { key: "k" value: "v\n" }
    attribute { name: "f" type: FLOATS floats: [-inf, -0.0, 1e-45] doc_string: "d" }
    attribute { name: "none" type: STRINGS }
    attribute { name: "t" type: TENSOR t { name: "a.b" data_type: 22 dims: 3 int32_data: [33, 7] } }
    attribute { name: "g" type: GRAPH g { name: "a b" doc_string: "body" } }
    attribute { name: "tp" type: TYPE_PROTO tp { opaque_type { domain: "a.b" name: "c" } } } }
  initializer { name: "s" data_type: 8 dims: 2 string_data: ["\n# tenon: x", ""] doc_string: "d" }
  input { name: "map" doc_string: "d" type { map_type { key_type: 7 value_type { sequence_type {
    elem_type { tensor_type { elem_type: 1 shape { dim {} dim { dim_param: "a+b" } } } } } } } } }
  output { name: "inf" type { optional_type { elem_type { sparse_tensor_type { elem_type: 2 } } } } }
}
END
run 0 print rich.textproto -o rich.onnx
for copy in rich.{onnxtxt,json,pbtxt}; do
    run 0 print rich.onnx -o "$copy"
    run 0 print "$copy" -o again.onnx
    cmp rich.onnx again.onnx || fail "$copy loses something"
done

# What an encoding cannot hold is refused.
sed 's/dim {}/dim { denotation: "DATA_BATCH" }/' rich.textproto >denoted.textproto
run 2 print denoted.textproto -o lost.onnxtxt
says "cannot hold a denotation"
cat rich.onnx <(printf '\xf8\x07\x01') >newer.onnx
run 2 print newer.onnx -o lost.json
says "field number 127"
sed 's/\\303\\251/\\351/' rich.textproto >latin.textproto
run 2 print latin.textproto -o lost.textproto
says "'producer_name'" "not UTF-8"
! compgen -G 'lost.*' || fail "it wrote one all the same"

# broken FILE SED_SCRIPT MESSAGE...
broken() {
    sed "$2" "$1" >broken
    run 2 info broken
    says "${@:3}"
}
broken typed.onnxtxt '/ir_version/d' "needs a header"
broken typed.onnxtxt 's/{1, 5e-1}/.../' "line 3" "left these elements out"
broken typed.onnxtxt 's/5e-1/5e50/' "out of range"
broken typed.onnxtxt 's/by = 2.0/by = []/' "needs a type"
broken typed.onnxtxt 's/float\[N\]/flaot[N]/' "expected a type"
broken typed.json 's/"dataType"/"dataTipe"/' "graph: initializer[0]" data_type
broken typed.json 's/AACAPw/A*CAPw/' "rawData" "base64"
broken typed.json 's/"version": 21/"version": 2.5/' "version" "not a number"
broken typed.json 's/"output": \[{/"output": [[/' "line 8"
cat <(echo '// exported') typed.json >commented.json
run 2 info commented.json
says "not a valid ONNX model: line 1"

# Standard input, be it a pipe or a file.
for command in info shapes check print draw run opt; do
    run 0 "$command" - < <(cat copy.onnx)
    run 0 "$command" - <typed.onnxtxt
done
run 0 verify - <(cat typed.json) < <(cat copy.onnx)
run 2 verify - - <copy.onnx
says "only one argument"
run 2 info - </dev/null
says "standard input: it is empty"
run 0 test - < <(printf 'passes cse\ntest t\n  x = input f32[2]\n  y = Neg(x)\nunchanged\n')
says "1 passed"

# Absent weights.
mkdir model
cat >model/m.onnxtxt <<'END'
<ir_version: 10, opset_import: ["" : 21]>
main (float[N,2] x) => (y, z) <float[2,3] w = ["location": "w.bin"],
                               int64[2] sizes = ["location": "w.bin", "offset": "24"]> {
  y = MatMul(x, w)
  z = Reshape(y, sizes)
}
END
run 0 info model/m.onnxtxt --shape x=5,2
says "warning" "w.bin" "float32[5,3]" "constants: 2" "weights: 40 B"
never_says "float32[0,0]"
run 0 shapes model/m.onnxtxt
says "float32[N,3]"
run 0 draw model/m.onnxtxt
for command in run opt print check "verify copy.onnx" "print -o lost.onnx" "opt -o lost.tn"; do
    read -ra words <<<"$command"
    run 2 "${words[@]}" model/m.onnxtxt
    says "external data 'w.bin'" "No such file"
done
! compgen -G 'lost.*' || fail "it wrote a model without weights"
echo 'version https://git-lfs.github.com/spec/v1' >model/w.bin
run 0 info model/m.onnxtxt
says "git lfs pull"

# A redirected file has its folder, and a pipe has none. Text takes the weights in.
head -c 40 /dev/zero >model/w.bin
run 0 print - -o whole.json <model/m.onnxtxt
run 0 run whole.json
cp model/w.bin .
run 2 run - < <(cat model/m.onnxtxt)
says "'w.bin'" "no folder"
