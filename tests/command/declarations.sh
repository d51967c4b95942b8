#!/bin/bash
# How far a file's names and recorded shapes are trusted. Usage: declarations.sh TENON
set -euo pipefail

# shellcheck source=tests/command/common.sh
source "$(dirname "$0")/common.sh"

# optimised MODEL OPTION...: leaves the result in out.onnx, and its text in `said`.
optimised() {
    run 0 opt "$@" -o out.onnx
    run 0 print out.onnx
}

records_77() {
    grep -qaP '\x02\x08\x4d' "$1" # A Dimension whose dim_value is that.
}

holds() {
    grep -qaF -- "$1" out.onnx || fail "the result lacks: $1"
}

# One name for two sizes guides printing, but no rewrite, unless the user states it.
cat >names.tn <<'END'
a = input f32[sixty]
b = input f32[sixty]
r = Relu(b)
n = Neg(r)
first = Shape(a)
second = Shape(b)
y = Sub(first, second)
output y, n
END
run 0 print names.tn -o names.onnx
run 0 shapes names.onnx
says "r  float32[sixty]"
for model in names.tn names.onnx; do
    optimised $model --verify-each
    says "Sub(" "b = input f32[sixty]"
    holds sixty_of_b
done
optimised names.onnx --shape a=n --shape b=n
never_says "Sub("
optimised names.onnx --shape a=sixty
says "Sub("

# A dim is pinned in all inputs by its name, to a number or to an expression.
cat >cache.tn <<'END'
tenon 1
onnx 17
ids = input f32[batch,seq]
mask = input f32[batch,total]
cache = input f32[batch,past]
all = Concat(cache, ids, axis=1)
y = Mul(all, mask)
output y
END
run 0 shapes cache.tn --shape batch=1 --shape total=past+seq
says "mask  float32[1,seq + past]" "y  float32[1,seq + past]"
run 0 shapes cache.tn --shape past=3 --shape 'mask=(batch, past + seq)' --shape seq=2
says "y  float32[batch,5]"
run 0 shapes cache.tn --shape 'ids=(n + 1) // 2, max(n, 4)'
says "ids  float32[(n + 1) // 2,max(4, n)]"
run 0 opt cache.tn --shape total=past+seq --shape batch=2 -o pinned.onnx --require-verified
run 0 verify cache.tn pinned.onnx --shape batch=2
while read -r shape message; do
    run 2 shapes cache.tn --shape past=1 --shape "$shape"
    says "$message"
done <<'END'
btch=1 'batch'
seq=1,2 is a dim
seq=seq+1 in terms of itself
seq=past-2 negative
past=2 is 1 already
END

# A size that is read from data has a name. One that tenon merely cannot write down has none.
cat >sized.tn <<'END'
tenon 1
onnx 17
x = input f32[n]
most = ReduceMax(x, keepdims=0); count = Cast(most, to=7)
steps = Range(i64(0), count, i64(1))
y = Tile(steps, i64[256])
size = Size(x); real = Cast(size, to=1); tenth = Mul(real, f32(0.1)); few = Cast(tenth, to=7)
z = Range(i64(0), few, i64(1))
END
run 0 shapes sized.tn
says "y  int64[256 * Range]" "z  int64[?]"

# A placeholder is no name.
for placeholder in None -1 '?' UNK; do
    sed "s/sixty/'$placeholder'/" names.tn >placeholders.tn
    run 0 shapes placeholders.tn
    says "a  float32[a_0]" "r  float32[b_0]"
done
sed s/sixty/four/ names.tn >four.tn
run 0 print four.tn -o four.onnx
LC_ALL=C sed s/four/None/g four.onnx >none.onnx
run 0 shapes none.onnx
says "a  float32[a_0]" "r  float32[b_0]"
optimised none.onnx
says "Sub("
holds b_0

# A Concat demands that its other dims are equal. A sum lets either be 1.
cat >joined.tn <<'END'
a = input f32[batch,2]
b = input f32[batch,2]
both = Concat(a, b, axis=1)
rows = Shape(b, end=1)
y = Slice(both, i64[0], rows, i64[0])
END
optimised joined.tn
never_says "Slice("
sed 's/Concat(a, b, axis=1)/Add(a, b)/' joined.tn >added.tn
optimised added.tn
says "Slice("

# A graph is valid even if its names cannot be right.
for longer in "b, f32[1]" "b, b"; do
    cat >odd.tn <<END
a = input f32[seq]
b = input f32[seq]
c = Concat($longer, axis=0)
y = MatMul(a, c)
END
    run 0 opt odd.tn
    says passed
    run 0 shapes odd.tn
    says "b  float32[seq_of_b]"
done

# A size that is recorded for an unknown op is never folded in, and shown only if it is plausible.
cat >recorded.tn <<'END'
x = input f32[N,4]
fixed = input f32[1,4]
stale = org.example.Mystery(x) -> f32[1,4]
fresh = org.example.Mystery(x) -> f32[N,4]
plain = org.example.Mystery(fixed) -> f32[1,4]
a = Shape(stale)
b = Shape(fresh, start=1)
c = Shape(plain)
output a, b, c
END
run 0 shapes recorded.tn
says "stale  float32[?,?]" "fresh  float32[N,4]" "plain  float32[1,4]"
optimised recorded.tn
says "Shape(stale" "Shape(fresh" "Shape(plain"

# An output's stale size must not reach the nodes that come to read it.
cat >stale.tn <<'END'
x = input f32[77,4]
t = Relu(x)
y = Identity(t)
z = NonZero(t)
output y, z
END
run 0 print stale.tn -o fixed.onnx
LC_ALL=C sed '0,/\x02\x08\x4d/s//\x02\x12\x00/' fixed.onnx >stale.onnx # Frees the input's dim.
records_77 stale.onnx || fail "the output is not declared with its old size"
optimised stale.onnx
says "x = input f32[?,4]" "NonZero(y)"
! records_77 out.onnx || fail "the output keeps its old size"

# No size is recorded that ONNX's own inference would contradict. 77 is what runtimes give.
while read -r length node; do
    printf 'x = input f32[1,1,%s]\nt = %s\nu = Neg(t)\ny = ReduceSum(u)\n' "$length" "$node" >sized.tn
    run 0 shapes sized.tn
    says "u  float32[1,1,77]"
    run 0 opt sized.tn -p infershape -o out.onnx
    if records_77 out.onnx; then echo recorded; else echo blank; fi
done >found <<'END'
154 MaxPool(x, kernel_shape=[2], strides=[2], ceil_mode=1)
153 MaxPool(x, kernel_shape=[2], strides=[2], pads=[1,1], ceil_mode=1)
110 Resize(x, _, f32[1,1,0.7])
END
[[ $(xargs <found) == "recorded blank blank" ]] || fail "the sizes are: $(xargs <found)"
