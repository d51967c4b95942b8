#!/usr/bin/env bash
# Products under limits on memory that leave OpenBLAS no room. Usage: small_memory.sh TENON
set -euo pipefail
# shellcheck source=tests/command/common.sh
source "$(dirname "$0")/common.sh"

cat >products.tn <<'END'
tensorflow
passes none

test float64
    x = input f64[200,200]
    ones = OnesLike(x)
    product = MatMul(ones, ones)
    y = Sum(product, i32[0, 1])
result y f64(8e6)

test complex
    x = Complex(f32[[1, 2]], f32[[3, 4]])
    product = MatMul(x, x, transpose_b=true)
    real = Real(product)
    imaginary = Imag(product)
result real f32[[-20]]
result imaginary f32[[22]]
END
for limit in -v -d; do
    (
        ulimit -t 20 "$limit" 100000
        run 0 test products.tn
    )
done
