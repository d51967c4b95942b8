#!/bin/bash
# `tenon test` on .rules files. Usage: rules.sh TENON PLUGIN_FOLDER
set -euo pipefail

source_dir=$(realpath "$(dirname "$0")/../..")
data=$source_dir/tests/rules/data
# shellcheck source=tests/command/common.sh
source "$(dirname "$0")/common.sh"

# Wrong rules fail with no test written for them, and their mended forms pass.
run 1 test "$data/wrong.rules"
says "0 passed, 10 failed" "wrong.rules:4: failed: algebra/axis" \
    "'y' is float32[2,2], but its replacement is float32[]"

# Each counterexample is a small test, which fails until the rule is mended.
awk '/^rules /{ file = "case" ++n ".tn" } /^$/{ file = "" } file { print >file }' said
[[ -f case10.tn ]] || fail "it does not give ten tests"
(($(cat case*.tn | wc -l) < 150)) || fail "the tests are not small"
(($(grep -l '^feed ' case*.tn | wc -l) >= 5)) || fail "too few tests have their inputs"
run 1 test case*.tn
says "0 passed, 10 failed" "(algebra/sign) changes the results" "(algebra/nan) changes the results"
sed -i 's/wrong\.rules/mended.rules/' case*.tn
run 0 test case*.tn

run 0 test "$data/mended.rules" --verbose
says "10 passed, 0 failed" "passed: algebra/axis" "checked on " " instances, and proved on "

run 1 test "$data/subtle.rules"
says "0 passed, $(grep -c '^rule ' "$data/subtle.rules") failed"
cp said first
run 1 test "$data/subtle.rules"
cmp -s first said || fail "a second run says something else"

# What was not checked has not passed.
cat >open.rules <<'END'
pass open
rule never   Relu(x)  where rank(x) > 20  becomes x
rule unmade  Relu(x, y, z)  becomes x
rule foreign Relu(x)  becomes com.example.Rectify(x)
END
run 3 test open.rules
says "open.rules:2: unverified: open/never" "it needs rank(x) > 20" "no valid instance" \
    "none could be checked" "0 passed, 0 failed, 3 unverified"

echo 'pass loop rule commute Sub(a, b) where exact(a) becomes Neg(Sub(b, a))' >loop.rules
run 1 test loop.rules --json
says '"failed": 1' '"unverified": 0' "do not converge" '"reproducer": "rules '

# A test file gets its rules from a line of its own, from --rules, or from the same call.
mkdir sub
echo 'pass mine rule neg-neg Neg(Neg(x)) becomes x' >sub/mine.rules
printf '%s\n' 'passes mine' 'test it fires' ' x = input f32[2]; a = Neg(x); b = Neg(a); y = Abs(b)' \
    expect ' x = input f32[2]; y = Abs(x)' >plain.tn
{ echo 'rules mine.rules' && cat plain.tn; } >sub/named.tn
run 0 test sub/named.tn
run 0 test sub/named.tn --rules sub/mine.rules
run 0 test plain.tn --rules sub/mine.rules
run 0 test plain.tn sub/mine.rules
says "2 passed"
run 1 test sub/named.tn plain.tn
says "plain.tn:2: failed" "1 passed"

run 0 --complete opt --rules sub/mine.rules -p mi
says mine

cp sub/named.tn lost.tn
run 2 test lost.tn
says "lost.tn: mine.rules: "
{ cat plain.tn && echo 'rules sub/mine.rules'; } >late.tn
run 2 test late.tn
says "line 6" "'rules' belongs before the first test"
iconv -t utf-16 sub/mine.rules >wide.rules
run 2 test wide.rules
says "wide.rules: the text is UTF-16"
echo 'pass broken rule r Relu(x) becomes z' >broken.rules
run 2 test broken.rules
says "broken.rules: line 1, column 36: the pattern has no 'z'"
