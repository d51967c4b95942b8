#!/bin/bash
# Finding wrong rules. Usage: faults.sh TENON PLUGIN_FOLDER
set -euo pipefail

plugins=(--plugin "$2/wrong_rules.so" --plugin "$2/careless_rules.so")
data=$(realpath "$(dirname "$0")/data")
# shellcheck source=tests/command/common.sh
source "$(dirname "$0")/common.sh"

# reproduces PASS/RULE: the reproducer is small, and fails through that rule.
reproduces() {
    says "is at fault: $1" "tenon test out.tn.fault.tn"
    [[ ! -e out.tn ]] || fail "it wrote the model"
    (($(grep -c ' = ' out.tn.fault.tn) <= 10)) || fail "the reproducer has over ten nodes"
    (($(wc -c <out.tn.fault.tn) <= 2000)) || fail "the reproducer is long"
    run 1 test out.tn.fault.tn "${plugins[@]}"
    says "$1 keeps the results" "the results: "
}

# is_named PASS/RULE GRAPH: the graph computes y. Ten more nodes follow it.
is_named() {
    printf '%s\nv0 = Identity(y)\n' "$2" >model.tn
    for i in {1..10}; do
        echo "v$i = Identity(v$((i - 1)))" >>model.tn
    done
    echo "output v10${3:-}" >>model.tn
    run 1 opt model.tn -o out.tn -p "${1%/*}" --verify-each "${plugins[@]}"
    says "patch 1 is"
    reproduces "$1"
}

# is_fuzzed PASS: at least ten of its twelve rules are found out from their passing tests.
is_fuzzed() {
    run 0 test "$data/$1_rules.tn" "${plugins[@]}"
    run 1 fuzz -p "$1" "$data/$1_rules.tn" --rounds 4000 -o found.tn "${plugins[@]}"
    local found
    found=$(grep -c FAILS said)
    ((found >= 10)) || fail "it found fewer than ten rules"
    run 1 test found.tn "${plugins[@]}"
    says "0 passed, $found failed"
}

is_named wrong/drop-epsilon 'x = input f32[N,2]
    y = BatchNormalization(x, f32[1,2], f32[1,0], f32[0,1], f32[1,2], epsilon=0.001)'
is_named wrong/pad-into-max-pool 'x = input f32[2,4,9]; p = Pad(x, i64[0,0,1,0,0,1])
    y = MaxPool(p, kernel_shape=[2])'
is_named wrong/bake-in-dims 'x = input f32[N,3]; y = Shape(x)'
is_named wrong/ignore-broadcast 'x = input f32[N,3]; y = Sub(x, f32[2,3]{0})'
is_named wrong/skip-any-cast 'x = input f32[8]; half = Cast(x, to=6); y = Cast(half, to=1)'
is_named wrong/invert-any-divisor 'x = input i32[30]; a = Mul(x, i32(9)); y = Div(a, i32(4))'
is_named wrong/cancel-by-shape 'x = input f32[3,3,3]; t = Transpose(x, perm=[1,2,0])
    y = Transpose(t, perm=[1,2,0])'
is_named wrong/subtract-in-order 'a = input f32[4]; b = input f32[4]; n = Neg(a); y = Add(n, b)'
is_named wrong/assume-small-slope 'x = input f32[8]; y = LeakyRelu(x, alpha=1.5)'
is_named wrong/keep-outer-bound 'x = input f32[40]; a = Min(x, f32(2)); y = Min(a, f32(3))'
is_named wrong/forget-beta 'x = input f32[2,3]; p = Gemm(x, random f32[3,4], random f32[4], beta=0.5)
    y = Add(p, random f32[4])'
is_named wrong/scale-in-place 'x = input f32[2,3]; w = random f32[3,4]; p = MatMul(x, w)
    y = Mul(p, f32(3)); other = MatMul(x, w)' ', other'

is_named careless/times-zero 'x = input f32[N,3]; y = Mul(x, f32(0))'
is_named careless/negate-comparison 'a = input f32[]; b = input f32[]; g = Greater(a, b); y = Not(g)'
is_named careless/compare-strictly 'x = input f32[N]; y = GreaterOrEqual(x, f32(0.3))'
is_named careless/drop-far-bound 'x = input f32[N,64,90,90]; c = Conv(x, random(-0.01, 0.01) f32[64,64,3,3])
    y = Clip(c, f32(0), f32(255))'
is_named careless/skip-cast-in-family 'x = input f32[8]; h = Cast(x, to=10); y = Cast(h, to=1)'
is_named careless/skip-cast-in-family 'x = input i64[8]; n = Cast(x, to=6); y = Cast(n, to=7)'
is_named careless/squeeze-all 'x = input f32[2,1,T]; y = Squeeze(x, i64[1])'
is_named careless/drop-small-epsilon 'x = input f32[N,768]
    y = LayerNormalization(x, random f32[768], epsilon=1e-6)'
is_named careless/spell-out-softmax 'x = input f32[10]; y = Softmax(x)'
is_named careless/skip-rising-function 'x = input f32[3]; r = Relu(x); y = ArgMax(r)'
is_named careless/swap-pool-and-relu 'tensorflow
    x = input f32[N,112,112,32]; r = Relu(x)
    y = AvgPool(r, ksize=[1,3,3,1], strides=[1,2,2,1], padding="SAME")'
is_named careless/trust-default 'x = input f32[2]; b = input f32[2] default f32[1,2]; y = Add(x, b)'
is_named careless/share-like-operands 'x = input f32[6]; a = RandomUniformLike(x)
    b = RandomUniformLike(x); y = Sub(a, b)'

# In a branch, and with weights that the reproducer does without.
is_named wrong/forget-beta 'x = input f32[N,300]; c = input bool[]
    y = If(c, then_branch={ p = Gemm(x, random f32[300,400], random f32[400], beta=0.5)
        t = Add(p, random f32[400]); output t }, else_branch={ e = Neg(x); output e })'

# Stored weights that cannot shrink are drawn instead, which takes one line.
echo 'x = input f32[4,4,4]; w = random f32[4,4,4]; p = MatMul(x, w)
    y = Mul(p, f32(3)); other = MatMul(x, w)' >model.tn
run 0 print model.tn -o model.onnx
run 1 opt model.onnx -o out.tn -p wrong --verify-each "${plugins[@]}"
reproduces wrong/scale-in-place
grep -qF 'random(' out.tn.fault.tn || fail "the reproducer spells its weights out"

# The plain check finds the patch by itself.
echo 'x = input f32[8]; i = Identity(x); l = LeakyRelu(i, alpha=1.5); y = Exp(l)' >model.tn
run 1 opt model.tn -p identity,wrong --json --reproducer found.tn "${plugins[@]}"
says '"verdict": "failed"' '"first_divergence": "l"' '"patch": 2' '"rule": "assume-small-slope"'
run 1 test found.tn "${plugins[@]}"

# Bisection finds one that has no window, since its list comes from afar and cannot be drawn.
echo 'x = input f32[3,3]; i = Identity(x); l0 = SplitToSequence(i, keepdims=0)
    l1 = Identity(l0); l2 = Identity(l1); l3 = Identity(l2); l4 = Identity(l3); s = Identity(l4)
    a = ConcatFromSequence(s, axis=0, new_axis=1); b = ConcatFromSequence(s, axis=1, new_axis=1)
    d = Sub(a, b); y = Exp(d)' >model.tn
run 1 opt model.tn -o out.tn -p careless --verify-each "${plugins[@]}"
says "1 could not be checked so: their windows pass lists"
reproduces careless/share-like-operands

# Each patch is checked by default. A wrong one comes with inputs of the whole model, and can be skipped.
echo 'x = input f32[8]; i = Identity(x); m = Min(i, f32(500)); y = Min(m, f32(600))' >model.tn
run 1 opt model.tn -p identity,wrong --counterexample found.npz "${plugins[@]}"
says "is at fault: wrong/keep-outer-bound" "--skip wrong/keep-outer-bound" "are in found.npz"
run 0 run model.tn --feed found.npz
says 500
run 0 opt model.tn -p identity,wrong --skip wrong/keep-outer-bound "${plugins[@]}"
says "1 patch passed on its own: 1 proved" "proved equal"
run 0 opt model.tn -p identity,wrong --skip wrong,identity "${plugins[@]}"
says "0 patches;"
run 2 opt model.tn --skip identity/bypass-idenity
says "did you mean 'bypass-identity'"
run 2 opt model.tn --skip idenity
says "did you mean 'identity'"
# Within a range that hides the fault, it is a warning.
run 0 opt model.tn -p wrong --range x=0:1 "${plugins[@]}"
says "warning: the models differ around 'y'"
run 1 opt model.tn -p wrong --range x=0:1 --verify-each "${plugins[@]}"

# An op that cannot run is the same in both models, and the patches around it are checked.
echo 'x = input f32[4]; a = Identity(x); b = org.example.Mystery(a) -> f32[4]
    c = Identity(b); y = Exp(c)' >model.tn
run 0 opt model.tn -p identity --print-changed --require-verified
says "2 patches passed on their own: 2 proved" "passed: proved equal" "no run of the whole" Mystery
(($(grep -c '^patch ' said) == 2)) || fail "it shows the patches twice"
run 0 opt model.tn -p identity --json
says '"checked": 2' '"proved_patches": 2' '"unchecked": {}' '"verdict": "passed"' '"proved": true'
run 0 opt model.tn -p identity --no-verify
never_says "on their own"
echo 'x = input f32[8]; m = org.example.Mystery(x) -> f32[8]; y = LeakyRelu(m, alpha=1.5)' >model.tn
run 1 opt model.tn -o out.tn -p wrong "${plugins[@]}"
reproduces wrong/assume-small-slope

# A patch is not blamed for inputs that the rest of the graph would refuse.
is_not_blamed() {
    echo "$1" >model.tn
    run 0 opt model.tn --verify-each
    says "passed: "
    never_says "0 patches;"
}
is_not_blamed 'x = input f32[T,N]; n = input i64[N]; y = ReverseSequence(x, n)
    a = Shape(y); after = Add(a, i64(2)); b = Shape(x); before = Mul(b, i64(2)); output y, after, before'
is_not_blamed 'x = input f32[T,N]; m = input i64[N]; n = Add(m, i64(0)); k = Mul(n, n)
    y = ReverseSequence(x, k); a = Shape(y); after = Neg(a); b = Shape(x); before = Abs(b)
    output y, after, before'
is_not_blamed 'x = input i64[8,2]; end = input i64[1]; part = Slice(x, i64[0], end)
    same = Identity(part); none = Mul(same, i64[0]); y = Reshape(none, i64[6])'
is_not_blamed 'x = input i64[8]; w = input i64[5]; end = input i64[1]; part = Slice(x, i64[0], end)
    y = MatMul(part, w); same = Identity(part); n = Shape(same); none = Mul(same, i64[0])
    output y, n, none'

# So does a lack of memory.
echo 'x = input f32[4000,4000]; i = Identity(x); y = Exp(i)' >model.tn
run 0 opt model.tn -o out.tn --max-memory 32M
says "unverified: there is not enough memory" "wrote out.tn"
run 0 opt model.tn -o out.tn --max-memory 32M --verify-each
says "unverified: there is not enough memory" "wrote out.tn"

# And too much work, be it in one node or in loops that each keep to their own limit.
echo 'x = input f32[300,300]; i = Identity(x); y = MatMul(i, i)' >model.tn
run 0 run model.tn --max-steps 28000000
run 0 opt model.tn -o out.tn --max-steps 27000000
says "no run of the whole" "limit of 27000000 steps" "wrote out.tn"
echo 'x = input f32[1,1,200,200]; y = MaxPool(x, kernel_shape=[9000,9000], pads=[8999,8999,8999,8999])' >model.tn
run 3 run model.tn
says MaxPool "limit of 70368744177664 steps"
cat >model.tn <<'END'
x = input f32[]
y = Loop(i64(900000), bool(true), x, body={
    i = input i64[]; go = input bool[]; v = input f32[]
    w = Loop(i64(900000), bool(true), v, body={
        j = input i64[]; on = input bool[]; a = input f32[]; b = Neg(a); output on, b })
    output go, w })
END
run 3 run model.tn --max-steps 1000000
says "limit of 1000000 steps"

# Options that would otherwise do nothing.
echo 'x = input f32[4]; y = Exp(x)' >model.tn
for option in --stop-after=-3 --rtol=nan --atol=inf --rtol=1e-3x --outputs= '--inputs=,'; do
    run 2 opt model.tn "$option"
    says "${option%=*} "
done

# A picture shows what changed in a body, and names stay text.
echo 'x = input f32[4]; c = input bool[]; "<a\"&>" = Exp(x)
    y = If(c, then_branch={ i = Identity("<a\"&>"); t = Relu(i); output t },
        else_branch={ e = Neg(x); output e })' >model.tn
run 0 opt model.tn -o out.tn
run 0 draw model.tn out.tn
says 'label="then_branch' '<a\"&amp;>' 'label="Identity\ni\n", fillcolor="#f8d0cc"'

is_fuzzed wrong
is_fuzzed careless

# Six dynamic dims get small sizes.
echo 'x = input f32[?,?,?,?,?,?]; i = Identity(x); y = Exp(i)' >model.tn
run 0 opt model.tn --max-memory 16M --require-verified

# Weights that are transposed or rescaled stay in their file, in the check too.
for dtype in f16 f32; do
    {
        echo "x0 = input ${dtype}[N,512]"
        for i in {1..24}; do
            echo "t$i = Transpose(random(-0.07, 0.07) ${dtype}[512,512]); p$i = MatMul(x$((i - 1)), t$i)"
            [[ $dtype == f16 ]] || echo "q$i = Mul(p$i, random(1, 2) f32[512]); x$i = Tanh(q$i)"
            [[ $dtype == f32 ]] || echo "x$i = Tanh(p$i)"
        done
    } >model.tn
    run 0 print model.tn -o model.onnx
    run 0 opt model.onnx -o out.onnx --max-memory 10M --require-verified --threads 1
    says "proved equal, and the outputs agree"
    run 0 verify model.onnx out.onnx --max-memory 20M --threads 1
    says "proved equal, and the outputs agree"
done
