/* Functions for tests of calls and control flow, in the text form. */
#include <tenon/test.h>

#define NUMBERS "T: {float, double, int32, int64}"
#define SWAPPABLE "T: {float, double, resource}"
#define CONSTANT(name, value) \
#name "_i64 = const i64(" #value "); " #name " = Cast(" #name "_i64, DstT=$T)\n"
#define BOUND "n = Const(dtype=i64, value=$N); bound = Cast(n, DstT=$T)\n"
#define ON_CPU " on /device:CPU:0\n"
#define ON_GPU " on /device:GPU:0\n"

/* clang-format off */
static const char library[] =
    "function XTimesTwo(x: T) -> (y: T) with (" NUMBERS ") {\n"
        CONSTANT(two, 2) "y = Mul(x, two) }\n"
    "function XTimesTwoInt32(x: int32) -> (y: int32) { y = Mul(x, i32(2)) }\n"
    "function XTimesFour(x: T) -> (y: T) with (" NUMBERS ") {\n"
        "x2 = XTimesTwo(x); y = XTimesTwo(x2) }\n"
    "function XTimes16(x: T) -> (y: T) with (" NUMBERS ") {\n"
        "x4 = XTimesFour(x); y = XTimesFour(x4) }\n"
    "function XAddX(x: T) -> (y: T) with (" NUMBERS ") { y = Add(x, x) }\n"
    "function XAddY(x: T, y: T) -> (z: T) with (" NUMBERS ") { z = Add(x, y) }\n"
    "function WXPlusB(w: T, x: T, b: T) -> (y: T) with (T: {float, double}) {\n"
        "mm = MatMul(w, x); y = Add(mm, b) }\n"

    "function TwoDeviceMult(x: T) -> (y_cpu: T, y_gpu: T) with (" NUMBERS ") {\n"
        CONSTANT(two, 2) CONSTANT(three, 3)
        "y_cpu = Mul(x, two)" ON_CPU "y_gpu = Mul(x, three)" ON_GPU "output y_cpu, y_gpu }\n"
    "function TwoDeviceTimesFive(x: T) -> (y: T) with (" NUMBERS ") {\n"
        "parts = TwoDeviceMult(x); y = Add(parts, parts:1) }\n"
    "function TwoDeviceInputOutput(x1: T, x2: T) -> (y_cpu: T, y_gpu: T) with (T: {float}) {\n"
        "y_cpu = Mul(x1, f32(2))" ON_CPU "y_gpu = Mul(x2, f32(3))" ON_GPU "output y_cpu, y_gpu }\n"

    "function FuncWithListInput(x1: N * T) -> () with (T: {float}; N: int >= 1) {\n"
        "two = const f32(2); output }\n"
    "function FuncWithListOutput() -> (y: N * T) with (T: {float}; N: int >= 1) {\n"
        "two = const f32(2) }\n"
    "function SumOfList(x: N * T) -> (y: T) with (" NUMBERS "; N: int >= 1) { y = AddN(x) }\n"
    "function Swap(i0: T, i1: T) -> (o0: T, o1: T) with (" SWAPPABLE ") {\n"
        "o0 = Identity(i1); o1 = Identity(i0) }\n"
    "function EmptyBodySwap(i0: T, i1: T) -> (o0: T, o1: T) with (" SWAPPABLE ") { output i1, i0 }\n"

    "function ResourceOutput(x: float, y: resource) -> (y_out: resource, two_x: float) {\n"
        "two_x = Mul(x, f32(2)); output y, two_x }\n"
    "function ResourceIdentity(x: resource) -> (y: resource) { output x }\n"
    "function ReadResourceVariable(x: resource) -> (y: float) {\n"
        "y = ReadVariableOp(x, dtype=f32) }\n"

    "function NonZero(x: T) -> (y: T) with (T: {float, double, int32, int64, string}) {\n"
        "y = Identity(x) }\n"
    "function IsZero(x: T) -> (equal: bool) with (" NUMBERS ") {\n"
        CONSTANT(zero, 0) "equal = Equal(x, zero) }\n"
    "function LessThanOrEqualToN(x: T) -> (z: bool) with (" NUMBERS "; N: tensor) {\n"
        BOUND "z = LessEqual(x, bound) }\n"
    "function XYXLessThanOrEqualToN(x: T, y: T) -> (z: bool) with (" NUMBERS "; N: tensor) {\n"
        BOUND "z = LessEqual(x, bound); output z }\n"
    "function XPlusOneXTimesY(x: T, y: T) -> (s: T, t: T) with (" NUMBERS ") {\n"
        CONSTANT(one, 1) "s = Add(x, one); t = Mul(x, y); output s, t }\n"
    "function InvalidControlFlow(i: int32) -> (o: int32) {\n"
        "enter = Enter(i, frame_name=\"while\"); o = Add(enter, i) }\n"

    "function RandomInteger(x: T) -> (y: int64) {\n"
        "y = RandomUniformInt(i32[0]{}, i64(0), i64(1000000), seed=87654321, seed2=42); output y }\n"
    "function RandomUniformLess(x: int64) -> (y: bool) {\n"
        "drawn = RandomUniform(i32[1], dtype=f32); less = Less(drawn, f32(0.05))\n"
        "y = StridedSlice(less, i32[0], i32[1], i32[1], shrink_axis_mask=1); output y }\n"
    "function GetUnique(x: T) -> (y: T, idx: out_idx) with (out_idx: {int32, int64} = DT_INT32) {\n"
        "result = Unique(x, out_idx=$out_idx); output result, result:1 }\n"
    "function MakeTensorSliceDataset(x: Toutput_types) -> (y: variant)\n"
    "with (Toutput_types: list(type) >= 1; output_shapes: list(shape) >= 1) {\n"
        "y = TensorSliceDataset(x, output_shapes=$output_shapes) }\n";
/* clang-format on */

const char *tn_test_library(void)
{
    return library;
}
