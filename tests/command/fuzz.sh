#!/bin/bash
# The graph fuzzer. Usage: fuzz.sh TENON PLUGIN_FOLDER
set -euo pipefail

plugin=(--plugin "$2/fatal_rules.so")
# shellcheck source=tests/command/common.sh
source "$(dirname "$0")/common.sh"

# A rule that ends the process is named and left out, and the others are still tried.
run 1 fuzz -p crashing --rounds 100 -o found.tn "${plugin[@]}"
says "crashing/crash  FAILS: it crashes: Aborted" "crashing/leave  FAILS: it ends the process" \
    "crashing/drop-neg  FAILS: the " "3 rules failed"
[[ $(grep -c '^test crashing/' found.tn) == 3 ]] || fail "a rule has no test"
[[ $(head -1 found.tn) == *drop-neg* ]] || fail "a test that crashes comes first"
sed -n '/^test crashing\/crash/,/^$/p' found.tn | grep -qF 'Abs(' || fail "the graph is not given"

run 1 fuzz -p hanging --rounds 40 --timeout 2 -o found.tn "${plugin[@]}"
says "hanging/hang  FAILS: it does not end in time"
grep -qF 'Abs(' found.tn || fail "the graph is not given"

# has FOLDER TEXT...: each occurs in some graph.
has() {
    for part in "${@:2}"; do
        grep -qF -- "$part" "$1"/*.tn || fail "no graph has: $part"
    done
}

mkdir onnx tensorflow again
for format in onnx tensorflow; do
    run 0 fuzz --format $format --rounds 100 --save $format
    says "wrote 100 graphs"
done
has onnx 'If(' 'Loop(' 'capture ' 'function ' 'com.microsoft.' 'onnx 9' 'onnx 25' '"None"' 'e+09'
has tensorflow 'If(' 'While(' 'Merge(' 'Enter(' 'function ' 'DeepCopy(' 'producer 27' '[?'
[[ -e onnx/99.onnx && -e tensorflow/99.pb && ! -e onnx/0.pb ]] || fail "the models are not there"

for model in onnx/?0.onnx tensorflow/?0.pb; do
    run 0 check "$model"
done

run 0 fuzz --format onnx --rounds 100 --save again
diff -r onnx again >said || fail "one seed gave two sets of graphs"

run 2 fuzz --format caffe
says "--format takes onnx or tensorflow"
run 2 fuzz --format onnx --target tensorflow
says "does not read"
run 2 fuzz --save missing
says missing/0.tn
