#!/bin/bash
# Shrinking a model under a command. Usage: reduce.sh TENON
set -euo pipefail

# shellcheck source=tests/command/common.sh
source "$(dirname "$0")/common.sh"
mkdir temporary
export TMPDIR=$PWD/temporary tenon

# has FILE OP...: fails if the model has each op. One that is not valid is noted in `invalid`.
cat >has <<'END'
#!/bin/bash
"$tenon" check "$1" >>checks || "$tenon" print "$1" >>invalid
if [[ $1 == *.tn ]]; then text=$(<"$1"); else text=$("$tenon" print "$1"); fi
for op in "${@:2}"; do
    [[ $text == *" $op("* ]] || exit 0
done
echo "error: it cannot be converted" >&2
exit 1
END
chmod +x has

# chain FROM COUNT OP: lines that lead from vFROM to v(FROM + COUNT).
chain() {
    for ((i = $1; i < $1 + $2; i++)); do
        echo "v$((i + 1)) = $3(v$i)"
    done
}

# reduces MODEL NODES MOST_TESTS ARGUMENT...: the result is in `said`, as text.
reduces() {
    local out=out.${1#*.}
    run 0 reduce "$1" -o "$out" "${@:4}"
    [[ $(cat said) =~ nodes?\ to\ $2\ in\ ([0-9]+)\ tests ]] || fail "it does not reach $2 nodes"
    ((BASH_REMATCH[1] <= $3)) || fail "it takes more than $3 tests"
    [[ ! -e invalid ]] || fail "a candidate was not valid: $(cat invalid)"
    [[ -z $(ls temporary) ]] || fail "it leaves files behind"
    run 0 print "$out"
}

# One op of three takes three tests, and seven more repeat, pin, cut and resize.
for format in 'onnx 17:onnx' tensorflow:pb; do
    { echo "${format%:*}"$'\nv0 = input f32[N,100]'; chain 0 90 Neg; chain 90 1 Erf; chain 91 37 Abs; } >text.tn
    run 0 print text.tn -o "chain.${format#*:}"
    reduces "chain.${format#*:}" 1 10 -- ./has {} Erf
    says "v90 = input f32[1,2]" "v91 = Erf(v90"
    run 0 run "out.${format#*:}" --feed "out.${format#*:}.npz"
done

# One node of 128, among others of its op, takes seven.
# shellcheck disable=SC2016
middle='"$tenon" print "$0" | grep -q "v50 = Neg" || exit 0; exit 1'
reduces chain.onnx 1 15 -- sh -c "$middle" {}

# Two that lie far apart; and one that the message names.
{ echo 'v0 = input f32[3]'; chain 0 9 Neg; chain 9 1 Erf; chain 10 40 Abs; chain 50 1 Sin; chain 51 9 Neg; } >two.tn
reduces two.tn 2 27 -- ./has {} Erf Sin
# shellcheck disable=SC2016
reduces two.tn 1 5 -- sh -c '! grep -q Sin "$0" || { echo "failed at node v51"; exit 1; }' {}

# Nodes that only join the two are passed over.
{ echo 'v0 = input f32[3]'; chain 0 1 Erf; chain 1 4 Abs; chain 5 1 Sin; } >joined.tn
# shellcheck disable=SC2016
reduces joined.tn 2 31 -- sh -c '[ $(grep -c input "$0") != 1 ] || ./has "$0" Erf Sin' {}
says "Sin(v1)"

# A new input has the values that the tensor had, in the file beside it or else as its default.
{ echo 'v0 = input f32[64]; s = Sigmoid(v0); v1 = Add(s, f32(100))'; chain 1 1 Exp; chain 2 5 Abs; } >large.tn
# shellcheck disable=SC2016
overflows='"$tenon" run "$@" | grep -q " inf" || exit 0; echo overflow; exit 1'
reduces large.tn 1 13 -- sh -c "$overflows" sh {} --feed {}.npz
says "v1 = input f32[2]" "Exp(v1)"
never_says default
run 0 run out.tn --feed out.tn.npz
says "inf inf"
for format in 'onnx 17:onnx' tensorflow:pb; do
    { echo "${format%:*}"; cat large.tn; } >text.tn
    run 0 print text.tn -o "large.${format#*:}"
    reduces "large.${format#*:}" 1 13 -- sh -c "$overflows" sh {}
    says "default" "Exp(v1"
done

# One element of many is to blame, and it lies near the end.
echo "x = input f32[40]; a = Add(x, f32[40]{$(printf '0, %.0s' {1..38})99, 0}); y = Exp(a)" >one.tn
# shellcheck disable=SC2016
reduces one.tn 1 26 -- sh -c '"$tenon" print "$0" | grep -q "y = Exp" && "$tenon" run "$0" --feed "$1" --save "$0.npy" >/dev/null &&
    od -An -tf4 -j128 "$0.npy" | grep -q inf && exit 1; exit 0' {} {}.npz
says "input f32[2]"

# What is left may have no inputs.
echo 'x = input f32[2]; e = Erf(f32[1,2]); y = Add(x, e)' >constant.tn
# shellcheck disable=SC2016
reduces constant.tn 1 7 -- sh -c '"$tenon" run "$0" --feed "$1" >/dev/null && ./has "$0" Erf' {} {}.npz
never_says input

# Weights, a Reshape's sizes and indices shrink along.
echo 'ids = input i64[9]; e = Gather(random f32[500,96], ids); y = Reshape(e, i64[9,6,16])' >sizes.tn
# shellcheck disable=SC2016
reduces sizes.tn 2 15 -- sh -c '"$tenon" run "$0" --feed "$1" >/dev/null || exit 2
    [ $(grep -c input "$0") != 1 ] || ./has "$0" Gather Reshape' {} {}.npz
says "input i64[2]" "i64[2,2,2]"

# A failure that needs a dynamic dim keeps it.
echo 'x = input f32[N,3]; a = Neg(x); y = Erf(a); z = Abs(y)' >dynamic.tn
# shellcheck disable=SC2016
reduces dynamic.tn 1 11 -- sh -c '! grep -qF "[N," "$0" || ./has "$0" Erf' {}
says "a = input f32[N,3]"

# Out of a body, within one, and out of a loop of TensorFlow 1. A list stays with its ends.
echo 'x = input f32[3]; c = input bool[]; n = Neg(x)
    y = If(c, then_branch={ a = Abs(n); b = Erf(a); t = Relu(b); output t }, else_branch={ e = Exp(n); output e })' >if.tn
run 0 print if.tn -o if.onnx
reduces if.onnx 1 13 -- ./has {} Erf
reduces if.onnx 2 23 -- ./has {} Erf If
cat >loop.tn <<'END'
tensorflow
x = input f32[]; a = Abs(x); e = Enter(a, frame_name="f"); m = Merge(e, next)
limit = Enter(f32(9), frame_name="f", is_constant=true); less = Less(m, limit); go = LoopCond(less)
s = Switch(m, go); i = Identity(s:1); grown = Exp(i); next = NextIteration(grown); done = Exit(s); y = Erf(done)
END
run 0 print loop.tn -o loop.pb
reduces loop.pb 1 11 -- ./has {} Exp
reduces loop.pb 9 48 -- ./has {} Exp LoopCond Less
never_says Erf
echo 'x = input f32[3,3]; n = Neg(x); l = SplitToSequence(n); a = SequenceAt(l, i64(0)); b = SequenceAt(l, i64(1))
    y = Add(a, b)' >list.tn
reduces list.tn 2 13 -- ./has {} SequenceAt

# Another failure is not followed: neither another status, nor other words.
for other in 'echo "error: it cannot be converted" >&2; exit 2' 'echo "error: it is too small" >&2; exit 1'; do
    run 0 reduce two.tn -o out.tn -- sh -c "grep -q Sin \$0 || { $other; }; ./has \$0 Erf" {}
    says "to 2 in" "failed in another way"
done
# shellcheck disable=SC2016
varying='grep -q Erf "$0" || exit 0; grep -q Sin "$0" && echo "error: bad graph" || echo "error: bad node"; exit 1'
reduces two.tn 1 13 --match 'bad (graph|node)' -- sh -c "$varying" {}
# shellcheck disable=SC2016
reduces two.tn 1 13 -- sh -c 'echo "$0: $(wc -c <"$0") bytes at $(tail -1 "$0")"; ! grep -q Erf "$0" || kill -TERM $$' {}

# A model that is not valid keeps its one fault.
echo 'x = input f32[4]; a = Neg(x); b = Add(a, f32[3]{1}); y = Abs(b)' >bad.tn
run 0 print bad.tn -o bad.onnx
reduces bad.onnx 1 9 -- "$tenon" check {}

# It keeps the best so far when it is interrupted, and ends what it started.
# shellcheck disable=SC2016
run 143 reduce chain.onnx -o early.onnx -- sh -c 'echo >>calls; if [ $(wc -l <calls) = 7 ]; then
    echo $$ >pid; kill -TERM $PPID; sleep 100; fi; '"$middle" {}
says interrupted
[[ -z $(ls temporary) && ! -e /proc/$(cat pid) ]] || fail "it leaves something behind"
run 0 info early.onnx --json
says '"nodes": 64'

# A hang is the failure if there is a limit.
echo 'x = input f32[3]; y = Erf(x)' >erf.tn
run 0 reduce erf.tn -o out.tn --timeout 1 --json -- sh -c 'sleep 100' {}
says '"failure": "does not end within 1 s"' '"feeds": "out.tn.npz"' '"tests": 4'

run 0 reduce two.tn -o out.tn -- false {}
says "failed on every model" "to see it again: false out.tn"
run 2 reduce two.tn -o none.tn -- true {}
says "does not fail on two.tn"
run 2 reduce two.tn -o none.tn -- sh -c 'mkdir once 2>/dev/null || exit 0; exit 1' {}
says "is flaky" "it now ends with status 0"
run 2 reduce two.tn -o none.tn --match missing -- ./has {} Erf
says "nothing that matches 'missing'" "it cannot be converted"
run 2 reduce two.tn -o none.tn --match '(' -- false {}
says "regular expression"
run 2 reduce two.tn -o none.tn -- ./missing {}
says "cannot run './missing'"
run 2 reduce two.tn -o none.tn -- false
says "needs {}"
run 2 reduce two.tn -o none.tn
says "takes a command"
run 2 reduce two.tn -o none.tn --device cpu,cpu
says "the two agree"
run 2 reduce two.tn -- false {}
says "-o"
run 2 reduce two.tn -o two.tn -- false {}
says "would be lost"
run 2 reduce large.tn -o out.tn --feed out.tn.npz -- false {}
says "would be lost"
run 2 reduce chain.onnx -o none.pb -- false {}
[[ ! -e none.tn && ! -e none.pb ]] || fail "it wrote a result"
