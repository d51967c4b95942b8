"""The cases of arithmetic_onnx.tn and arithmetic_tensorflow.tn. Run it after changing one."""

from collections.abc import Iterator

import numpy as np
import tensorflow as tf
from fixtures import (
    Case,
    bf16,
    boolean,
    c64,
    each,
    f16,
    f32,
    f64,
    i8,
    i32,
    i64,
    qint8,
    qint32,
    quint8,
    scattered,
    u8,
    u64,
    write,
)

INF, NAN = float("inf"), float("nan")
REALS = f32([-30, -2.5, -0.5, -0.001, 0, 0.25, 1.5, 2.5, 30])
FRACTIONS = f32([-0.9, -0.1, 0, 0.5])
POSITIVES = f32([1, 1.5, 7, 1000])
SPECIALS = f32([-INF, -1, 0, INF, NAN])
PAIRS = c64([1 + 2j, -0.5 - 1j, 3])
CUBE = f32(scattered(2, 3, 2) / 4)
TIES = f32([[1, 3, 3, -1], [0, -2, 0, -2]])
EMPTY = f32(np.zeros((2, 0)))
FLAGS = boolean([[True, True], [True, False], [False, False]])
DIVIDENDS, DIVISORS = [7, -7, 7, -7, 0], [2, 2, -2, -2, 3]
BITS, SHIFTS = u8([1, 129, 255, 6]), u8([1, 1, 4, 0])
SQUARES = f32([[[0, 2, 1], [1, 1, 0], [3, 0, 4]], [[2, 0, 0], [0, -1, 1], [0, 1, 5]]])


def common_cases() -> Iterator[Case]:
    yield from each("Abs Asinh Atan Ceil Cos Cosh Elu Erf Exp Floor LeakyRelu Neg Relu", REALS)
    yield from each("Round Selu Sigmoid Sign Sin Sinh Softplus Softsign Tan Tanh", REALS)
    yield from each("Acos Asin Atanh", FRACTIONS)
    yield from each("Acosh Log Reciprocal Sqrt", POSITIVES)
    yield from each("Abs Neg Sign", i64([-(2**60) - 1, 0, 2**60 + 1]))
    yield from each("Sigmoid Round", f16([-2.5, 0.3, 3.5]))
    yield Case("IsInf", SPECIALS)
    yield from each("Add Sub Mul Div Equal Less Greater", i32(DIVIDENDS), i32(DIVISORS))
    yield from each("Add Div Pow", f32([[1], [2.5]]), f32([0.5, -2, 3]))
    yield from each("BitwiseAnd BitwiseOr BitwiseXor", BITS, u8([3]))


def onnx_cases() -> Iterator[Case]:
    yield from common_cases()
    yield from each("Celu Gelu HardSigmoid HardSwish Mish Shrink ThresholdedRelu", REALS)
    yield from each("Celu Elu HardSigmoid LeakyRelu Selu ThresholdedRelu", REALS, alpha=0.75)
    yield Case("Swish", REALS, alpha=0.75, opset=24)
    yield Case("Gelu", REALS, approximate="tanh")
    yield Case("Shrink", REALS, bias=0.5, lambd=2.0)
    yield Case("IsInf", SPECIALS, detect_negative=0)
    yield Case("IsNaN", SPECIALS)
    yield Case("BitwiseNot", BITS)
    yield Case("Sign", u64(np.array([0, 2**63 + 5], "uint64")))
    yield Case("Clip", REALS, min=-1.0, max=2.0, opset=10)
    yield Case("Clip", REALS, None, f32(2))
    yield Case("Clip", REALS, f32(2), f32(1))
    yield Case("Clip", f64([0, 1]), f64(0.1), f64(0.7))
    yield Case("Clip", i64([-5, 2**60 + 1, 2**61]), i64(0), i64(2**60 + 3))
    yield Case("CastLike", REALS, i32([0]))
    yield Case("PRelu", CUBE, f32([[0.5], [-1], [2]]))
    yield from each("Max Mean Min Sum", f32([[1], [4]]), f32([2, 3, 9]), f32(3))
    yield Case("Mod", i32(DIVIDENDS), i32(DIVISORS))
    yield Case("Mod", f32(DIVIDENDS), f32(DIVISORS), fmod=1)
    yield Case("Pow", i32([2, 3]), f32([0.5, 2]))
    yield Case("BitShift", BITS, SHIFTS, direction="LEFT")
    yield Case("BitShift", BITS, SHIFTS, direction="RIGHT")
    yield from each("And Or Xor", FLAGS, boolean([True, False]))

    reductions = "ReduceL1 ReduceL2 ReduceLogSumExp ReduceMax ReduceMin ReduceProd ReduceSumSquare"
    yield from each(f"{reductions} ReduceMean ReduceSum", CUBE, i64([0, -1]), keepdims=0)
    yield from each(f"{reductions} ReduceSum", EMPTY, i64([1]))
    yield from each("ReduceMax ReduceMean ReduceMin", CUBE, axes=[1], opset=11)
    yield from each("ReduceMax ReduceMin", f32(scattered(2, 301, high=99)), i64([1]))
    yield from each("ReduceL1 ReduceMax ReduceMean", i32(scattered(2, 3)))
    yield Case("ReduceLogSum", POSITIVES)
    yield Case("ReduceLogSumExp", f32([1000, 999]))
    yield Case("CumSum", CUBE, i32(-2))
    yield Case("CumSum", i64([1, 2, 3]), i32(0), exclusive=1, reverse=1)
    yield from each("ArgMax ArgMin", TIES, axis=-1)
    yield from each("ArgMax ArgMin", TIES, axis=1, keepdims=0, select_last_index=1)
    yield Case("TopK", TIES, k=3, opset=9, outputs=2)
    yield Case("TopK", CUBE, i64([2]), axis=1, largest=0, outputs=2)
    yield Case("TopK", i64(scattered(23)), i64([3]), outputs=2)
    yield Case("Det", SQUARES)
    yield Case("Dropout", FRACTIONS, f32(0.5), boolean(False), outputs=2)
    yield from onnx_quantised_cases()


def onnx_quantised_cases() -> Iterator[Case]:
    yield Case("QuantizeLinear", f32([-900, -1, 1, 3, 900]), f32(2), i8(1))
    yield Case("QuantizeLinear", CUBE, f32([0.1, 0.5, 0.01]), u8([9, 99, 200]))
    yield Case("QuantizeLinear", REALS, f32(0.1))
    yield Case("DequantizeLinear", i8(scattered(2, 3)), f32([0.5, 2]), i8([1, -3]), axis=0)
    yield Case("DequantizeLinear", i8(scattered(2, 3)), f32([[0.5, 2], [1, 3]]), block_size=2)
    yield Case("DynamicQuantizeLinear", CUBE, outputs=3)
    yield Case("DynamicQuantizeLinear", f32([0, 0]), outputs=3)

    a, b = u8(scattered(2, 3, low=0, high=256)), u8(scattered(3, 4, low=0, high=256))
    image, filters = (u8(scattered(n, 2, s, s, low=0, high=256)) for n, s in [(1, 3), (2, 2)])
    yield Case("MatMulInteger", a, b, u8(100), u8([1, 20, 30, 200]))
    yield Case("MatMulInteger", u8(np.full((1, 301), 255)), u8(np.full((301, 1), 253)))
    yield Case("QLinearMatMul", a, f32(0.1), u8(99), b, f32(0.2), u8(120), f32(0.7), u8(128))
    yield Case("ConvInteger", image, filters, u8(7), u8(130), pads=[1, 0, 0, 1])
    scaled = f32(0.1), u8(99), filters, f32([0.2, 0.05]), u8([120, 120]), f32(3), u8(128)
    yield Case("QLinearConv", image, *scaled, i32([900, -4000]), pads=[1, 0, 0, 1])


def tensorflow_cases() -> Iterator[Case]:
    yield from common_cases()
    yield from each("Erfc Expm1 Relu6 Rint Square", REALS)
    yield from each("Lgamma Log1p Rsqrt Inv", POSITIVES)
    yield from each("IsFinite IsNan Sign Softplus", SPECIALS)
    yield from each("Invert PopulationCount", i8([-1, 0, 5, -128]))
    yield from each("Exp Square", bf16([-2.5, 0.25, 3]))
    yield from each("Angle ComplexAbs Conj Exp Expm1 Imag Log Neg Real Reciprocal", PAIRS)
    yield from each("Rsqrt Sigmoid Sign Sin Sqrt Square Tanh", PAIRS)
    yield from each("AddV2 Mul NotEqual Pow RealDiv SquaredDifference Sub", PAIRS, c64(1 + 2j))
    yield Case("Complex", FRACTIONS, f32(2))
    yield Case("ClipByValue", REALS, f32(2), f32(1))
    yield Case("ClipByValue", i32([1, 5, 9]), i32([2, 0, 0]), i32([3, 6, 7]))
    yield Case("Bitcast", f32([1, -2]), type=tf.uint8)
    yield Case("Bitcast", u8([[1, 2, 3, 4]]), type=tf.int32)
    for make in i32, f32:
        yield from each("FloorDiv FloorMod Mod TruncateDiv", make(DIVIDENDS), make(DIVISORS))
    zeros = f32([0, 0, 3, -2]), f32([0, 2, 0, 5])
    yield from each("Atan2 DivNoNan Xdivy Xlog1py Xlogy", *zeros)
    yield Case("MulNoNan", SPECIALS, f32([0, 2, 2, 2, 0]))
    yield from each("LeftShift RightShift", i8([-128, -3, 65]), i8([2, 1, 1]))

    yield from each("All Any", FLAGS, i32(1))
    yield from each("EuclideanNorm Max Mean Min Prod Sum", CUBE, i32([1]), keep_dims=True)
    yield from each("Max Mean Min", EMPTY, i32(1))
    yield from each("Max Min", f32([1, NAN, 2]), i32(0))
    yield from each("Mean Prod Sum", PAIRS, i32(0))
    yield from each("Cumprod Cumsum CumulativeLogsumexp", CUBE, i32(1), reverse=True)
    yield Case("Cumprod", i32([2, 3, 4]), i32(0), exclusive=True)
    rows, ids = f32(scattered(4, 2)), i32([0, 0, 2, 2])
    yield from each("SegmentMax SegmentMean SegmentMin SegmentProd SegmentSum", rows, ids)
    for name in "Max", "Min", "Prod", "Sum":
        yield Case(f"UnsortedSegment{name}", rows, i32([2, -1, 0, 2]), i32(3))
    for name in "Mean", "SqrtN", "Sum":
        yield Case(f"SparseSegment{name}", rows, i32([3, 1, 0, 0]), ids)
    yield Case("SparseSegmentSumWithNumSegments", rows, i32([3, 1, 0, 0]), ids, i32(4))
    yield from each("ArgMax ArgMin", TIES, i32(-1), output_type=tf.int32)
    yield Case("TopKV2", TIES, i32(3))
    yield Case("InTopKV2", TIES, i32([0, 2]), i32(2))
    yield from each("LowerBound UpperBound", f32([[-1, 2, 2, 5]]), f32([[2, -3, 9, 0]]))
    yield Case("Bucketize", REALS, boundaries=[-0.5, 0.0, 2.0])
    yield from each("MatrixDeterminant MatrixInverse", SQUARES)
    yield from tensorflow_quantised_cases()


def tensorflow_quantised_cases() -> Iterator[Case]:
    ends, other_ends = (f32(-2), f32(7)), (f32(-1.5), f32(1))
    for mode in "MIN_COMBINED", "MIN_FIRST", "SCALED":
        for codes in quint8([0, 77, 255]), qint8([-128, 5, 127]):
            yield Case("QuantizeV2", REALS, *ends, T=tf.as_dtype(codes.dtype), mode=mode)
            yield Case("Dequantize", codes, *ends, mode=mode)
    yield Case("QuantizeV2", f32([0.001]), f32(0), f32(0.002), T=tf.quint8)
    yield Case("FakeQuantWithMinMaxArgs", REALS, min=-1.0, max=2.2, num_bits=3)
    yield Case("FakeQuantWithMinMaxVars", REALS, *ends, narrow_range=True)
    yield Case("FakeQuantWithMinMaxVarsPerChannel", CUBE, f32([-1, -2]), f32([1.1, 0.5]))
    yield Case("QuantizeAndDequantizeV2", REALS, *ends, range_given=True, round_mode="HALF_UP")
    yield Case("QuantizeAndDequantizeV3", REALS, *ends, i32(4), signed_input=False)
    yield Case("QuantizeAndDequantizeV4", CUBE, f32([0] * 3), f32([0] * 3), axis=1, num_bits=3)

    sums, wide = qint32([-90000, 12, 4567, 250000]), (f32(-21474), f32(21474))
    yield Case("RequantizationRange", sums, *wide)
    yield Case("Requantize", sums, *wide, *other_ends, out_type=tf.quint8)
    a, b = (quint8(scattered(n, 3, low=0, high=256)) for n in (2, 4))
    image, filters = (quint8(scattered(*s, 2, low=0, high=256)) for s in [(1, 3, 3), (2, 2, 2)])
    yield from each("QuantizedRelu QuantizedRelu6", b, *ends)
    yield Case("QuantizedReshape", a, i32([-1, 2]), *ends)
    yield Case("QuantizedMatMul", a, b, *ends, *other_ends, transpose_b=True)
    window = {"strides": [1, 2, 2, 1], "padding": "SAME"}
    yield Case("QuantizedConv2D", image, filters, *ends, *other_ends, **window)


if __name__ == "__main__":
    write("arithmetic", onnx_cases(), tensorflow_cases())
