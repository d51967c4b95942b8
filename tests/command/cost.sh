#!/bin/bash
# `info --cost`, against figures that are worked out from each op's definition. Usage: cost.sh TENON
set -euo pipefail

# shellcheck source=tests/command/common.sh
source "$(dirname "$0")/common.sh"

# costs KEY VALUE MODEL [OPTION...]: the total, which comes before the tables.
costs() {
    echo "$3" >model.tn
    run 0 info model.tn --cost --json "${@:4}"
    sed -i 's/"cost_by_op".*//' said
    says "\"$1\": $2,"
}

products() {
    costs multiply_adds "$@"
}

# Pixels of the result x filter; for a transposed one, pixels of the input.
products $((2 * 4 * 4 * 6 * 2 * 3 * 3)) 'x = input f32[2,4,9,9]; y = Conv(x, f32[6,2,3,3]{1}, group=2, strides=[2,2])'
products $((5 * 5 * 4 * 3 * 2 * 2)) 'x = input f32[1,4,5,5]; y = ConvTranspose(x, f32[4,3,2,2]{1}, strides=[2,2])'
products $((8 * 8 * 3 * 3 * 4 * 2)) 'tensorflow; x = input f32[1,8,8,4]
y = DepthwiseConv2dNative(x, f32[3,3,4,2]{1}, strides=[1,1,1,1], padding="SAME")'
products $((3 * 5 * 7)) 'a = input f32[5,3]; y = Gemm(a, f32[7,5]{1}, f32[7]{1}, transA=1, transB=1)'
products $((2 * 4 * 3 * 5 * 7)) 'a = input f32[2,1,3,5]; b = input f32[4,5,7]; y = MatMul(a, b)'
products 5 'a = input f32[5]; y = MatMul(a, a)'
products $((3 * 5 * 7)) 'a = input u8[3,5]; y = MatMulInteger(a, u8[5,7]{1})'
products $((2 * 3 * 5 * 3)) 'a = input f32[2,3,5]; y = Einsum(a, a, equation="bij,bkj->bik")'
products 0 'a = input f32[3,5]; y = Einsum(a, equation="ij->ji"); z = Relu(y)'
# Steps x batch x directions x gates x hidden x (input + hidden).
products $((7 * 2 * 2 * 4 * 3 * (5 + 3))) 'x = input f32[7,2,5]
y = LSTM(x, f32[2,12,5]{1}, f32[2,12,3]{1}, hidden_size=3, direction="bidirectional")'
# Heads x queries x keys x (key + value).
products $((4 * 3 * 5 * (8 + 6))) 'onnx 23; q = input f32[1,4,3,8]; k = input f32[1,2,5,8]; v = input f32[1,2,5,6]
y = Attention(q, k, v)'

dense='x = input f32[n,4]; w = const f32[8,4]{1}; t = Transpose(w); h = MatMul(x, t); y = Relu(h)'
products '"32 * n"' "$dense"
products 96 "$dense" --shape n=3
costs parameters 32 "$dense"
costs peak_activation_bytes '"64 * n"' "$dense" # h and y; the transposed weights are no activation.
run 0 info model.tn --cost --json
says '{"node": "h", "op": "MatMul", "counted": true, "multiply_adds": "32 * n", "parameters": 32, "peak_activation_bytes": "48 * n"}'
run 0 info model.tn --cost --shape n=1000
says "multiply-adds: 32.00 k" "peak activations: 62.5 KiB" "MatMul (1 node)" "h (MatMul)"
run 0 opt model.tn --shape n=1000
grep -qE '^multiply-adds +32.00 k +32.00 k$' said || fail "the table lacks the totals"

# A tensor lives until its last reader: x, a and b at once.
costs peak_activation_bytes 120 'x = input f32[10]; a = Neg(x); b = Abs(a); y = Add(x, b)'
# Which step needs most depends on the size.
costs peak_activation_bytes '"max(404 * n, 8 * n + 4 * n * n)"' 'x = input f32[n,1]
wide = Expand(x, i64[1,100]); column = ReduceMax(wide, axes=[1]); row = Transpose(column)
square = MatMul(column, row); y = ReduceMax(square)'

# Shared weights count once, and sizes and single numbers not at all.
costs parameters 16 'x = input f32[4,4]; w = const f32[4,4]{1}; a = MatMul(x, w); b = MatMul(a, w)
c = Mul(b, f32(2)); y = Reshape(c, i64[2,8])'

branch() {
    echo "{ r = MatMul(x, f32[4,$1]{1}); s = ReduceSum(r); output s }"
}
products $((4 * 9)) "x = input f32[1,4]; c = input bool[]; y = If(c, then_branch=$(branch 2), else_branch=$(branch 9))"
body='{ i = input i64[]; go = input bool[]; h = input f32[1,4]; n = MatMul(h, f32[4,4]{1}); output go, n }'
products $((5 * 16)) "x = input f32[1,4]; y = Loop(i64(5), bool(true), x, body=$body)"
products '"16 * iterations_1"' "x = input f32[1,4]; m = input i64[]; y = Loop(m, bool(true), x, body=$body)"

# Weights are no activations in a body either: this holds x, c, y and one product.
costs peak_activation_bytes 49 'x = input f32[1,4]; c = input bool[]; w = Transpose(f32[4,4]{1})
y = If(c, then_branch={ t = Neg(w); r = MatMul(x, t); output r }, else_branch={ s = Neg(x); output s })'

# What is unknown is said, not taken for nothing.
costs uncounted_nodes 2 'x = input f32[2,2]; a = MatMul(x, x); b = org.example.Mystery(a); y = MatMul(b, x)'
run 0 info model.tn --cost
says "multiply-adds: at least 8" "unknown at 2 nodes, first at 'b' (Mystery)"
costs uncounted_nodes 1 'x = input f32[4000000000,4000000000]; y = MatMul(x, x)'
products 0 'a = input f32[2]; b = input f32[3]; y = Add(a, b)'
