#!/bin/bash
# The pass `rename`. Usage: rename.sh TENON
set -euo pipefail

# shellcheck source=tests/command/common.sh
source "$(dirname "$0")/common.sh"

# renames MODEL PASSES OUTPUT: leaves the result's text in `said`.
renames() {
    run 0 opt "$1" -p "$2" -o "$3" --require-verified
    run 0 check "$3"
    run 0 print "$3"
}

echo 'a = input f32[2]; b = input f32[2]; d = Sub(a, b); y = Relu(d); z = Neg(d)' >m.tn
renames m.tn rename=a=left:y=out n.onnx
says "Sub(left, b)" "out = Relu(d)"
run 0 verify m.tn n.onnx --map a=left --map y=out
renames m.tn rename=a=b:b=a:y=z:z=y n.onnx
says "Sub(b, a)" "z = Relu(d)" "y = Neg(d)"
renames m.tn rename=a=c,rename=c=e n.onnx
says "Sub(e, b)"
# An inner tensor gives way.
renames m.tn rename=y=d n.onnx
says "d_1 = Sub(a, b)" "d = Relu(d_1)"
# Feeds and ranges go by the old names, wherever the pass stands.
run 0 opt m.tn -p rename=a=left,default,float16 --range a=1:2 --require-verified

run 2 opt m.tn -p rename=a=b
says "'a' cannot be called 'b'"
run 2 opt m.tn -p rename=a=c:b=c
says "cannot both be called 'c'"
run 2 opt m.tn -p rename=a=c:a=e
says "'a' is renamed twice"
run 2 opt m.tn -p rename=d=e
says "'d' is neither an input nor an output"
run 2 opt m.tn -p rename=yy=e
says "'yy'"
for malformed in rename rename=a rename=a= rename==a rename=a=b=c; do
    run 2 opt m.tn -p $malformed
    says "as in rename=old=new"
done

# Colons within names; and a name that a body has.
echo '"x:0" = input f32[2]; "onnx::c" = input bool[]
    "y:0" = If("onnx::c", then_branch={ t = Neg("x:0"); output t }, else_branch={ e = Abs("x:0"); output e })' >m.tn
renames m.tn rename=x:0=t:onnx::c=c:0:y:0=y n.onnx
says "t = input" "c:0 = input" "y = If("
never_says "t = Neg(t)"
run 0 verify m.tn n.onnx --map x:0=t --map onnx::c=c:0 --map y:0=y

# A GraphDef names its nodes, so one of several results needs an Identity.
echo 'tensorflow; x = input f32[4]; s = Split(i32(0), x, num_split=2); r = Relu(s); output r, s:1' >m.tn
renames m.tn rename=x:0=in:0:s:1=tail:r=x n.pb
says "in = input" "tail = Identity(s:1" "x = Relu(s"
run 2 opt m.tn -p rename=x=_x
says "cannot be called '_x'"
