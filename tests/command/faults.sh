#!/bin/bash
# Finding wrong rules. Usage: faults.sh TENON PLUGIN_FOLDER
set -euo pipefail

wrong=(--plugin "$2/wrong_rules.so")
tests=$(realpath "$(dirname "$0")/data/wrong_rules.tn")
# shellcheck source=tests/command/common.sh
source "$(dirname "$0")/common.sh"

# is_named RULE GRAPH: the graph computes y. Ten more nodes follow it, which the reproducer lacks.
is_named() {
    printf '%s\nv0 = Identity(y)\n' "$2" >model.tn
    for i in {1..10}; do
        echo "v$i = Identity(v$((i - 1)))" >>model.tn
    done
    echo "output v10${3:-}" >>model.tn
    run 1 opt model.tn -o out.tn -p wrong --verify-each "${wrong[@]}"
    says "patch 1 is at fault: wrong/$1" "tenon test out.tn.fault.tn"
    [[ ! -e out.tn ]] || fail "it wrote the model"
    (($(grep -c ' = ' out.tn.fault.tn) <= 10)) || fail "the reproducer has over ten nodes"
    run 1 test out.tn.fault.tn "${wrong[@]}"
    says "(wrong/$1) changes the results"
}

run 0 test "$tests" "${wrong[@]}"

is_named drop-epsilon 'x = input f32[N,2]
    y = BatchNormalization(x, f32[1,2], f32[1,0], f32[0,1], f32[1,2], epsilon=0.001)'
is_named pad-into-max-pool 'x = input f32[2,4,9]; p = Pad(x, i64[0,0,1,0,0,1])
    y = MaxPool(p, kernel_shape=[2])'
is_named bake-in-dims 'x = input f32[N,3]; y = Shape(x)'
is_named ignore-broadcast 'x = input f32[N,3]; y = Sub(x, f32[2,3]{0})'
is_named skip-any-cast 'x = input f32[8]; half = Cast(x, to=6); y = Cast(half, to=1)'
is_named invert-any-divisor 'x = input i32[30]; a = Mul(x, i32(9)); y = Div(a, i32(4))'
is_named cancel-by-shape 'x = input f32[3,3,3]; t = Transpose(x, perm=[1,2,0])
    y = Transpose(t, perm=[1,2,0])'
is_named subtract-in-order 'a = input f32[4]; b = input f32[4]; n = Neg(a); y = Add(n, b)'
is_named assume-small-slope 'x = input f32[8]; y = LeakyRelu(x, alpha=1.5)'
is_named keep-outer-bound 'x = input f32[40]; a = Min(x, f32(2)); y = Min(a, f32(3))'
is_named forget-beta 'x = input f32[2,3]; p = Gemm(x, random f32[3,4], random f32[4], beta=0.5)
    y = Add(p, random f32[4])'
is_named scale-in-place 'x = input f32[2,3]; w = random f32[3,4]; p = MatMul(x, w)
    y = Mul(p, f32(3)); other = MatMul(x, w)' ', other'

# The plain check finds the patch by itself.
echo 'x = input f32[8]; i = Identity(x); l = LeakyRelu(i, alpha=1.5); y = Exp(l)' >model.tn
run 1 opt model.tn -p identity,wrong --json --reproducer found.tn "${wrong[@]}"
says '"verdict": "failed"' '"first_divergence": "l"' '"patch": 2' '"rule": "assume-small-slope"'
run 1 test found.tn "${wrong[@]}"

# Bisection finds one whose window cannot run: a drawn divisor is sometimes 0.
echo 'x = input f32[60]; b = input f32[60]; e = Exp(b); k = Ceil(e); d = Cast(k, to=6)
    c = Cast(x, to=6); i = Identity(c); q = Div(i, d); n = Neg(d); y = Add(n, q)' >model.tn
run 1 opt model.tn -p identity,wrong "${wrong[@]}"
says "patch 2 is at fault: wrong/subtract-in-order"

# An op that cannot run leaves the model unverified, and its other patches checked.
echo 'x = input f32[4]; a = Identity(x); b = org.example.Mystery(a) -> f32[4]
    c = Identity(b); y = Exp(c)' >model.tn
run 0 opt model.tn -p identity --verify-each
says "2 patches passed on their own" "unverified: "

run 1 fuzz -p wrong "$tests" --rounds 4000 -o found.tn "${wrong[@]}"
(($(grep -c FAILS said) >= 10)) || fail "it found fewer than ten rules"
found=$(grep -c FAILS said)
run 1 test found.tn "${wrong[@]}"
says "0 passed, $found failed"
