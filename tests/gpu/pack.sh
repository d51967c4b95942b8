#!/usr/bin/env bash
# The packed folder is small enough, and starts from another path. Argument: the build folder.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

BUILD=$1 TENON_PREBUILT=1 "$(dirname "$0")/../../scripts/pack-gpu" "$work/packed"
mv "$work/packed" "$work/moved folder"
cd "$work"
(($(du -sb "moved folder" | cut -f1) < 55000000))

# Whether or not this machine has one.
status=0
CUDA_VISIBLE_DEVICES=-1 "moved folder/check" >said || status=$?
cat said
((status == 3))
grep -q '^no GPU found' said

echo 'x = input f64[9,9]; y = MatMul(x, x)' >product.tn
LD_DEBUG=libs "moved folder/tenon" run product.tn 2>loaded
grep -q 'calling init: .*moved folder/lib/libopenblas' loaded

echo 'x = input f32[4]; y = Neg(x)' >model.tn
TENON_GPU_BACK_END=$1/tests/gpu/stand_in.so "moved folder/tenon" verify model.tn --device cpu,gpu
