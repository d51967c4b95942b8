#!/bin/bash
# Files as people have them, broken ones, and writes that fail. Usage: bad_input.sh TENON
set -euo pipefail

example=$(realpath "$(dirname "$0")/../../examples/models/classifier.tn")
# shellcheck source=tests/command/common.sh
source "$(dirname "$0")/common.sh"

run 0 print "$example" -o model.pb
run 0 print model.pb -o model.pbtxt
run 0 print model.pb -o model.tn
run 0 opt model.pb -o clean.pb --no-verify

# Neither a file's name nor how an editor saved it matters.
mkdir "my módels"
for ending in pb pbtxt tn; do
    for name in "a b.${ending^^}" 模型 wrong.onnx wrong.tn; do
        if [[ $ending == pb ]]; then
            cat model.pb
        else
            printf '\xef\xbb\xbf# é\r\n\r\n' && sed 's/$/\r/' "model.$ending"
        fi >"my módels/$name"
        run 0 print "my módels/$name" -o "my módels/OUT.TN"
        cmp model.tn "my módels/OUT.TN"
    done
done
{ echo '# The ends of lines of old Macs.' && cat model.tn; } | tr '\n' '\r' >mac.tn
run 0 print mac.tn -o again.tn
cmp model.tn again.tn
run 0 print model.pb -o "$(printf '%0250d' 0).pb"

# refused STATUS GRAPH PART...: running the graph ends with a message that has these parts.
refused() {
    printf '%b\n' "$2" >bad.tn
    run "$1" run bad.tn --max-memory 50M
    says "${@:3}"
}
refused 2 'a = Neg(b); b = Neg(a); output a' cycle
refused 2 'y = Neg(nowhere)' nowhere
refused 2 'x = input f32[1]; x = Neg(x)' "'x'"
refused 2 'version https://git-lfs.github.com/spec/v1' "git lfs pull"
refused 2 '{"format": "graph-model"}' JSON
refused 2 "x = input f32[$(printf '1,%.0s' {1..32})1]" 32
refused 2 'x = input f32[1]; y = Expand(x, i64[4294967296,4294967296])' "node 'y'" "limit of 64 GiB"
refused 2 "onnx 17\n$(printf 'import d%d 1\n' {1..1024})" "opsets than the limit of 1024"
refused 2 'x = input f32[1]; y =\xc2\xa0Neg(x)' "column 22" "not ASCII"
refused 2 'onnx 0; x = input f32[1]' "needs an opset"
refused 3 'x = input f32[1]; y = Expand(x, i64[100000000])' "node 'y'" "limit of 50 MiB"
refused 3 'x = input f32[1]; y = Cast(x, to=99)' "node 'y'" 'no dtype'
refused 3 'x = input c64[1]; y = Cast(x, to=8)' "no cast from complex64 to string"
echo "tensorflow; x = input f32[?]; $(printf 'y%d = Unpack(x, num=65536); ' {1..99})" >wide.tn
run 2 info wide.tn
says "limit of 2000000"

# A feed that does not fit says what was expected.
echo 'x = input f32[N,3]; y = Neg(x)' >neg.tn
echo 'x = const f64[2,3]{1,2,3,4,5,6e60}; output x' >doubles.tn
run 0 run doubles.tn --save doubles.npy
run 2 run neg.tn --feed doubles.npy
says "'x'" "float32[N,3]" "float64[2,3]"
mkdir lr=0.1
echo 'xs = const f32[1,2]; output xs' >misnamed.tn
run 0 run misnamed.tn --save lr=0.1/x.npz
run 2 run neg.tn --feed lr=0.1/x.npz
says "no input is called 'xs'" "'x'"

# No output takes the place of an input of another kind, under any of its names.
cp model.pb kept.pb
ln -s model.pb link.dot
run 2 run model.pb --save model.pb
says "would be lost"
run 2 draw model.pb -o link.dot
run 2 draw neg.tn -o neg.tn
cmp model.pb kept.pb
run 0 run neg.tn --save state.npy
run 0 run neg.tn --feed state.npy --save state.npy
run 2 opt neg.tn --feed state.npy -o state.npy
says "would be lost"
printf 'test t\n x = input f32[2]; y = Neg(x)\ntype y f32[2]\n' >tests.tn
run 2 fuzz tests.tn -o ./tests.tn
says "would be lost"
run 0 opt model.pb -o model.pb --no-verify
cmp model.pb clean.pb

# A write that fails leaves the old file, and nothing else.
mkdir full
for name in out.pb out.pbtxt out.tn out.npy out.npz; do
    echo old >"full/$name"
    (
        ulimit -f 1
        if [[ $name == *.np? ]]; then
            run 2 run kept.pb --outputs stem/relu --save "full/$name"
        else
            run 2 opt kept.pb --no-verify -o "full/$name"
        fi
        says "cannot write"
    )
    [[ $(cat full/*) == old ]]
    rm "full/$name"
done
run 2 print kept.pb -o /dev/full
says "No space left"

# So does one on the thread that writes a large file. A pipe gets the same bytes without that.
echo 'x = input f32[N,1200]; t = Transpose(random f32[1100,1200]); y = MatMul(x, t)' >large.tn
run 0 opt large.tn --no-verify -o large.onnx
"$tenon" print large.onnx -o /dev/stdout | cmp - large.onnx
echo old >full/out.onnx
(
    ulimit -f 3000
    run 2 print large.onnx -o full/out.onnx
    says "cannot write it: File too large"
)
[[ $(cat full/*) == old ]]
rm full/out.onnx
