#!/usr/bin/env bash
# `tenon check`, and that no invalid model is written. Usage: check.sh TENON
set -euo pipefail
# shellcheck source=tests/command/common.sh
source "$(dirname "$0")/common.sh"

printf 'onnx 17\nx = input f32[N]\ny = Floor(x)\n' >valid.tn
run 0 check valid.tn
says "no faults"
run 0 check valid.tn --json
says '"faults": []'

printf 'onnx 99\nx = input f32[N]\ny = Floor(x)\n' >newer.tn
run 3 check newer.tn
says "cannot judge it" "opset is 99"
never_says "no faults"

cat >faulty.tn <<'END'
onnx 12
x = input i32[2,3]
f = input f32[1,1,4]
a = Floor(x)
b = Reshape(f, i64[4], allowzero=1)
c = HardSwish(f)
d = MatMul(f, f)
e = Mystery(f)
END
run 1 check faulty.tn
says "node 'a' (Floor): its type T is int32, but must be one of float16, float32, float64" \
    "node 'b' (Reshape): it has no attribute 'allowzero' in opset 12" \
    "node 'c' (HardSwish): it needs opset 14" "node 'd' (MatMul)" \
    "node 'e' (Mystery): the default domain has no such op" "5 faults"
run 1 check faulty.tn --json
says '"node": "a"' '"message": "it needs opset 14'

cat >untyped.pbtxt <<'END'
node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
node { name: "y" op: "Relu" input: "x" }
node { name: "z" op: "DeepCopy" input: "x" attr { key: "T" value { type: DT_INT32 } } }
END
run 1 check untyped.pbtxt
says "node 'y' (Relu): the attribute 'T' is missing" "node 'z' (DeepCopy): input 0 (x) is float32, not int32"

for format in onnx:onnx tensorflow:pb; do
    printf '%s\nx = input i32[N]\ny = Floor(x)\n' "${format%:*}" >floor.tn
    out=out.${format#*:}
    run 2 opt floor.tn -o "$out"
    says "node 'y' (Floor): its type T is int32"
    [[ ! -e $out ]] || fail "it wrote the model"
    run 0 print floor.tn -o "$out"
    says "warning: $out will not load: node 'y' (Floor)"
    run 1 check "$out"
done

# Grappler writes NAME/Const over whatever has that name, beside a batch norm NAME.
cat >affine.tn <<'END'
tensorflow
x = input f32[N,2,2,3]
m = Mul(x, f32[2,3,4])
y = AddV2(m, f32[5,6,7])
END
run 0 opt affine.tn -o norm.pbtxt
cp norm.pbtxt said
says FusedBatchNorm 'name: "y/tenon_Const"'
never_says '"y/Const"'
