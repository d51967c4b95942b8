#!/bin/bash
# Freeing a batch whose size is baked into the graph. Usage: free_batch.sh TENON
set -euo pipefail

# shellcheck source=tests/command/common.sh
source "$(dirname "$0")/common.sh"

# frees OLD_SIZE FIXED DYNAMIC SHAPE...: once freed, the first graph equals the second. In both, @ is the batch.
frees() {
    local shapes=()
    for shape in "${@:4}"; do shapes+=(--shape "$shape"); done
    echo "${2//@/$1}" >fixed.tn
    echo "${3//@/3}" >wanted.tn
    run 0 opt fixed.tn -o freed.tn "${shapes[@]}" --require-verified
    run 0 check freed.tn
    run 0 verify wanted.tn freed.tn
}

# refuses GRAPH SHAPE MESSAGE
refuses() {
    echo "$1" >fixed.tn
    run 2 opt fixed.tn --shape "$2"
    says "$3"
}

# nn.MultiheadAttention: batch * heads, and then seq * batch for the Gemm.
attention() {
    echo "x = input f32[5,@,8]; r = Reshape(x, i64[5,$1,4]); t = Transpose(r, perm=[1,0,2])
        k = Transpose(r, perm=[1,2,0]); s = MatMul(t, k); p = Softmax(s); a = MatMul(p, t)
        u = Transpose(a, perm=[1,0,2]); f = Reshape(u, i64[$2,8]); w = random f32[8,8]
        g = Gemm(f, w); y = Reshape(g, i64[5,@,8])"
}
frees 1 "$(attention 2 5)" "$(attention 6 15)" x=5,batch,8
frees 2 "$(attention 4 10)" "$(attention 6 15)" x=5,batch,8

for size in 1 2; do
    # A class token, and a mask that is the same for each entry.
    graph='x = input f32[@,2,4]; c = random f32[1,1,4]; e = Expand(c, i64[@,1,4]); j = Concat(e, x, axis=1)
        r = random f32[3,4]; m = Expand(r, i64[@,3,4]); y = Add(j, m)'
    frees $size "$graph" "$graph" x=batch,2,4
    graph='x = input f32[@,seq,4]; r = Reshape(x, i64[@,-1,2,2]); u = Unsqueeze(r, i64[1])
        y = Expand(u, i64[@,3,1,2,2])'
    frees $size "$graph" "$graph" x=batch,seq,4
    graph='x = input f32[@,1,2,2]; y = Resize(x, _, _, i64[@,1,4,4])'
    frees $size "$graph" "$graph" x=batch,1,2,2
    graph='tensorflow; x = input f32[@,1,6]; b = BroadcastTo(x, i32[@,2,6]); y = Reshape(b, i32[@,3,4])'
    frees $size "$graph" "$graph" x=batch,1,6
done

# Inference accepts these as they are, but each entry would get the first one's elements.
wanted='x = input f32[@,3]; y = Gather(x, i64[2,0], axis=1)'
frees 1 'x = input f32[@,3]; y = GatherND(x, i64[1,2,2]{0,2,0,0})' "$wanted" x=batch,3
frees 2 'x = input f32[@,3]; y = GatherND(x, i64[2,2,2]{0,2,0,0,1,2,1,0})' "$wanted" x=batch,3
frees 2 'x = input f32[@,3]; f = Reshape(x, i64[-1]); y = Gather(f, i64[[2,0],[5,3]])' "$wanted" x=batch,3
# So does this, whose -1 would take the batch in.
frees 1 'x = input f32[@,2,3]; f = Reshape(x, i64[-1,3]); y = Reshape(f, i64[1,-1,3])' \
    'x = input f32[@,2,3]; y = Identity(x)' x=batch,2,3

refuses 'x = input f32[2,3]; offsets = const f32[[1],[2]]; y = Add(x, offsets)' x=batch,3 \
    "node 'y' (Add): batch cannot be dynamic: 'offsets' is not the same for each entry"
refuses 'x = input f32[2,3]; y = Reshape(x, i64[3,2])' x=batch,3 "node 'y' (Reshape): batch cannot be dynamic"
refuses 'x = input f32[2,4]; r = Reshape(x, i64[2,2,2]); y = Softmax(r, axis=0)' x=batch,4 \
    "node 'y' (Softmax): batch cannot be dynamic: it works across the entries"
# Only the run shows that this one reverses the entries.
refuses 'x = input f32[2,4]; r = Reshape(x, i64[2,2,2]); y = Slice(r, i64[-1], i64[-9223372036854775807], i64[0], i64[-1])' \
    x=batch,4 "node 'y' (Slice): batch cannot be dynamic"

# A graph that needs no rewrite may mix its entries.
graph='x = input f32[@,3]; y = Softmax(x, axis=0)'
frees 2 "$graph" "$graph" x=batch,3
