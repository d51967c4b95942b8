#!/usr/bin/env bash
# A SavedModel comes out as one: whole, with every signature, and in the place of nothing else.
set -euo pipefail
# shellcheck source=tests/command/common.sh
source "$(dirname "$0")/common.sh"

attr() { echo "attr { key: '$1' value { $2 } }"; }
node() { echo "node { name: '$1' op: '$2' input: [$3] ${*:4} }"; }
port() { echo "$1 { key: '$2' value { name: '$3' dtype: ${4:-DT_FLOAT} } }"; }
signature() { echo "signature_def { key: '$1' value { method_name: 'a/method' ${*:2} } }"; }
constant() {
    node "$1" Const "" "$(attr dtype "type: $2")" "$(attr value "tensor { dtype: $2 $3 }")"
}
T=$(attr T 'type: DT_FLOAT')
scalar="$(attr dtype 'type: DT_FLOAT') $(attr shape 'shape {}')"

mkdir -p model/assets/more model/assets.extra
printf 'zero\none\n' >model/assets/words
echo kept >model/assets/more/notes
echo kept >model/assets.extra/requests
cat >model/saved_model.pbtxt <<END
meta_graphs { meta_info_def { tags: 'serve' } graph_def { versions { producer: 1087 }
$(node in Placeholder "" "$scalar") $(node spare Placeholder "" "$scalar")
$(node count VariableV2 "" "$scalar") $(node weight VariableV2 "" "$scalar")
$(constant two DT_FLOAT 'float_val: 2') $(constant large DT_FLOAT 'float_val: 12345')
$(node set_count Assign "'count', 'two'" "$T") $(node set_weight Assign "'weight', 'large'" "$T")
$(node scaled Mul "'in', 'weight'" "$T") $(node sum AddV2 "'scaled', 'count'" "$T")
$(node step AssignAdd "'count', 'scaled'" "$T") $(node stepped Identity "'step'" "$T")
$(constant path DT_STRING "string_val: 'words'")
$(node table HashTableV2 "" "$(attr key_dtype 'type: DT_STRING') $(attr value_dtype 'type: DT_INT64')")
$(node fill InitializeTableFromTextFileV2 "'table', 'path'" "$(attr key_index 'i: -2') $(attr value_index 'i: -1')")
$(node size LookupTableSizeV2 "'table'") $(node init NoOp "'^fill', '^set_count', '^set_weight'")
$(constant places DT_INT64 'tensor_shape { dim { size: 1 } dim { size: 1 } }')
$(constant extent DT_INT64 'tensor_shape { dim { size: 1 } } int64_val: 4')
$(constant entries DT_FLOAT 'tensor_shape { dim { size: 1 } } float_val: 5') }
$(signature serving_default "$(port inputs x in:0) $(port inputs unused spare:0) $(port outputs y sum:0)")
$(signature add "$(port inputs x in:0) $(port outputs total stepped:0)")
$(signature echo "$(port inputs 'a b' in:0) $(port outputs 'a b' in:0)")
$(signature words "$(port outputs size size:0 DT_INT64)")
$(signature sparse "outputs { key: 's' value { dtype: DT_FLOAT coo_sparse { values_tensor_name:
    'entries:0' indices_tensor_name: 'places:0' dense_shape_tensor_name: 'extent:0' } } }")
collection_def { key: 'saved_model_main_op' value { node_list { value: 'init' } } }
asset_file_def { tensor_info { name: 'path:0' } filename: 'words' } }
meta_graphs { meta_info_def { tags: 'train' } graph_def {} }
END

run 0 info model
says "signatures under the tags 'serve':" "  serving_default  (shown)" "  add" "tags 'train': none"

# One page stands for all signatures.
run 0 opt model/ -o reported/ --no-verify --report report.html --json
never_says '"page"'
grep -qE '"signature":"[a-z_]+"' report.html || fail "the page names no signature"

run 0 opt model -o frozen.pb
says "leaves out 'add', 'echo', 'sparse', 'words', the graph with the tags 'train'"

run 0 opt model -o new/ --require-verified
says "signature 'serving_default'" "signature 'words'" "wrote new/" "leaves out the graph with"
diff -r model/assets new/assets && diff -r model/assets.extra new/assets.extra
[[ -f new/variables/variables.index ]] || fail "what a signature writes is in no checkpoint"
run 0 run new --const x=2
says 24692
run 0 run new --signature add --const x=3
says 37037
run 0 run new --signature words --save size.npy
od -An -j128 -td8 size.npy | grep -qx " *2"
run 0 info new
says "unused:0"
run 0 run new --signature sparse
says s/indices s/values s/dense_shape
run 0 run new --signature echo --json
says '"a_b:0"'

run 0 verify model new
says "only the signature 'serving_default' is compared"
run 0 verify model new --signature add
never_says "only the signature"

cp -r new first
run 0 opt model -o new --json
says '"signatures"' '"output": "new"'
diff -r first new

run 0 opt model -o text/saved_model.pbtxt
cp text/saved_model.pbtxt said
says '"in:0"' '"sum:0"' a/method coo_sparse InitializeTableFromTextFileV2 saved_model_main_op
never_says "$PWD"
never_says '"^fill" input'
[[ $(grep -c 12345 said) == 1 ]] || fail "a weight is stored more than once"

# Once no signature writes it, a variable is a constant.
run 0 opt model -o new/ --signature serving_default,words --const x=1
says "leaves out 'add', 'echo', 'sparse'"
[[ ! -e new/variables/variables.index ]] || fail "the old checkpoint is still there"
run 0 run new
says 12347
run 2 opt model -o new/ --signature none
says "it has no signature 'none'"
run 2 opt model -o new/ --shape nothing=1

mkdir valueless
sed "s/, '^set_weight'//" model/saved_model.pbtxt >valueless/saved_model.pbtxt
for output in none.pb none/; do
    run 3 opt valueless -o "$output" --signature serving_default --no-verify
    says "'weight'" "no checkpoint to give it a value"
done

mkdir empty papers
echo precious >papers/thesis
(cd empty && "$tenon" opt ../model -o saved_model.pb >/dev/null 2>&1 && [[ -f saved_model.pb ]])
run 2 opt model -o papers
says "holds no SavedModel"
run 2 opt model -o papers/thesis/
says "is no folder"
run 2 opt model -o model/
says "holds the input"
run 2 opt model -o model/assets/copy/
says "among the input's assets"
run 2 opt model -o no/where/
says "there is no folder 'no'"
cp papers/thesis first/
run 2 opt model -o first/
says "'thesis' in it is no part of a SavedModel"
grep -q precious papers/thesis first/thesis

# A failure halfway leaves the old folder, and nothing else.
cp -r new before
ln -s ../../papers/thesis model/assets/stolen
run 2 opt model -o new/
says "assets/stolen: it lies outside the model's folder"
diff -r before new
[[ -z $(find . -name 'tenon-*') ]] || fail "a temporary folder is left"

# With no feed, a verification reaches each entry of a table: as a word, in a text, and in a record.
lookup() {
    echo "tensorflow; x = input string[N]; $2
        table = HashTableV2(key_dtype=string, value_dtype=i64)
        fill = LookupTableImportV2(table, string[\"rare\", \"rarer\", \"rarest\"], i64[1, 2, $1])
        y = LookupTableFindV2(table, $3, i64(0)); output y"
}
for case in ';x' 'lower = StringLower(x); pieces = StringSplitV2(lower, string(""));pieces:1' \
    'parts = ParseExample(x, string[0]{}, string("word"), Nsparse=1, Ndense=0, sparse_types=[string], Tdense=[], dense_shapes=[]);parts:1'; do
    lookup 3 "${case%;*}" "${case##*;}" >right.tn
    lookup 4 "${case%;*}" "${case##*;}" >wrong.tn
    run 0 opt right.tn --require-verified
    run 1 verify right.tn wrong.tn
done

# A cut at any output of a node, whose name goes on working in what is written.
echo 'tensorflow; x = input f32[2]; parts = Unpack(x, num=2); y = Sub(parts:0, parts:1)' >parts.tn
run 0 run parts.tn --inputs parts,parts:1 --const parts=5 --const parts:1=3
says 2
run 0 opt parts.tn --inputs parts:1 -o cut.pb --require-verified
run 0 run cut.pb --const x=50,1 --const parts:1=3
says 47
run 0 verify parts.tn cut.pb --inputs parts:1

cat >calls.pbtxt <<END
$(node x Placeholder "" "$(attr dtype 'type: DT_FLOAT') $(attr shape 'shape { dim { size: 7 } }')")
$(node call PartitionedCall "'x'" "$(attr f "func { name: 'F' }")" \
    "$(attr Tin 'list { type: DT_FLOAT }') $(attr Tout 'list { type: DT_FLOAT }')")
library { function { ret { key: 'b' value: 'layer:activations:0' }
    signature { name: 'F' input_arg { name: 'a' type: DT_FLOAT } output_arg { name: 'b' type: DT_FLOAT } }
    node_def { name: 'layer' op: 'Relu' input: 'a' $T } } }
END
run 0 shapes calls.pbtxt
says "call/layer:0  float32[7]"
run 0 shapes calls.pbtxt --why call/layer
says "call/layer:0" "every dim follows"
run 2 shapes calls.pbtxt --why call/none

# TensorFlow 2.22 may give an item's shape in int64.
echo 'tensorflow producer 2600; x = input f32[2,3]; list = TensorListFromTensor(x, i64[3])
    y = TensorListGetItem(list, i32(1), i64[3], element_dtype=f32)' >newest.tn
run 0 print newest.tn -o newest.pb
run 0 opt newest.pb -o newer.pb --require-verified
run 0 check newest.pb
