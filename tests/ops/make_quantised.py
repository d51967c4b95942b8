"""The cases of quantised_onnx.tn: ONNX Runtime's own quantised ops. Run it after changing one."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from fixtures import Case, Tensor, boolean, f16, f32, i8, i32, i64, scattered, u8, write


def own(op: str, *operands: Tensor | None, **attrs: Any) -> Case:
    return Case(f"com.microsoft.{op}", *operands, **attrs)


def codes(*shape: int) -> Tensor:
    return u8(scattered(*shape, low=0, high=256))


def signed(*shape: int) -> Tensor:
    return i8(scattered(*shape, low=-128, high=128))


def reals(*shape: int) -> Tensor:
    return f32(scattered(*shape) / 8)


def scales(*shape: int) -> Tensor:
    return f32(scattered(*shape, low=1) / 1024)


def linear_cases() -> Iterator[Case]:
    x, y = (f32(0.1), u8(120)), (f32(0.2), u8(101))  # Half of the results are ties.
    yield own("QLinearAdd", codes(2, 6), *x, codes(6), *x, *y)
    yield own(
        "QLinearAdd", signed(2, 1), f32(0.3), i8(-5), signed(3), f32(0.7), i8(9), f32(0.4), i8(3)
    )
    yield own("QLinearMul", codes(2, 6), *x, u8(125), *x, f32(0.1), u8(101))
    yield own("QLinearSigmoid", codes(9), f32(0.03), None, f32(1 / 256), None)
    yield own("QLinearLeakyRelu", signed(9), f32(0.1), i8(4), f32(0.07), i8(-60), alpha=0.25)
    for opset in (11, 13):
        attrs = {"axis": 1, "attrs": {"opset": opset}}
        yield own("QLinearSoftmax", codes(2, 3, 2), f32(0.02), u8(7), f32(0.0041), u8(0), **attrs)
    window = {"kernel_shape": [2, 2], "strides": [2, 2], "ceil_mode": 1}
    yield own("QLinearAveragePool", codes(1, 2, 3, 4), *x, *y, **window)
    yield own(
        "QLinearAveragePool",
        codes(1, 3, 3, 2),
        *x,
        *y,
        channels_last=1,
        count_include_pad=1,
        **window,
    )
    yield own("NhwcMaxPool", signed(1, 3, 4, 2), **window)
    for last in (0, 1):
        yield own("QLinearGlobalAveragePool", codes(2, 3, 2, 3), *x, *x, channels_last=last)
    yield own("QLinearConcat", *y, codes(2, 1), *y, codes(2, 3), *x, axis=-1)
    yield own(
        "QLinearWhere", boolean([[True], [False]]), codes(3), *x, codes(2, 3), *y, f32(0.15), u8(9)
    )
    yield own("QuantizeLinear", reals(2, 3), scales(2), u8([100, 7]), axis=0)
    yield own("DequantizeLinear", signed(2, 3), f16([0.5, 2, 3]), i8([1, 2, 3]))


def product_cases() -> Iterator[Case]:
    x, y, bias = (f32(0.1), u8(120)), (f32(0.3), u8(101)), i32([900, -4000, 77])
    w = scales(3), i8([0, 0, 0])
    yield own(
        "QLinearConv", codes(1, 3, 3, 2), *x, signed(3, 2, 2, 2), *w, *y, bias, channels_last=1
    )
    yield own("QGemm", codes(2, 4), *x, signed(3, 4), scales(3), i8([1, -2, 3]), bias, *y, transB=1)
    yield own("QGemm", codes(4, 2), *x, signed(4, 3), *w, i32([[5], [-700]]), transA=1, alpha=0.5)
    zero_points = u8(120), i8([1, -2, 3])
    yield own(
        "MatMulIntegerToFloat",
        codes(2, 1, 4),
        signed(4, 3),
        f32(0.1),
        scales(3),
        *zero_points,
        reals(3),
    )
    yield own("MatMulIntegerToFloat", codes(2, 4), signed(4, 3), scales(2, 1), f32(0.1))
    yield own(
        "DynamicQuantizeMatMul", reals(2, 4), signed(4, 3), scales(3), zero_points[1], reals(3)
    )
    yield own("DynamicQuantizeMatMul", f32([0, 0]), codes(2, 2), f32(0.1))


def layer_cases() -> Iterator[Case]:
    projection = signed(4, 12), reals(12), f32(0.01), scales(12)
    yield own("QAttention", codes(2, 3, 4), *projection, i32([3, 2]), u8(128), num_heads=2)
    past = None, u8(128), None, reals(2, 1, 2, 1, 2)
    yield own(
        "QAttention", codes(1, 2, 4), *projection, *past, num_heads=2, unidirectional=1, outputs=2
    )

    tables = codes(4, 3), codes(3, 3), codes(2, 3), codes(3), u8([9, 130, 200])
    coding = *(f32(scale / 100) for scale in range(1, 6)), *(u8(zero) for zero in range(126, 131))
    yield own(
        "QEmbedLayerNormalization",
        i32([[3, 0]]),
        i32([[0, 1]]),
        *tables,
        i32([[1, 0]]),
        *coding,
        outputs=2,
    )

    matrices = signed(2, 3, 8), signed(2, 2, 8), reals(2, 16)
    by_column, by_direction = (scales(2, 8), i8(np.zeros((2, 8)))), (scales(2), i8([0, 0]))
    for lengths in (None, i32([3, 1])):
        rest = lengths, reals(2, 2, 2), None, None, *by_column, *by_direction
        yield own(
            "DynamicQuantizeLSTM",
            reals(4, 2, 3),
            *matrices,
            *rest,
            hidden_size=2,
            direction="bidirectional",
            outputs=3,
        )


def packed_cases() -> Iterator[Case]:
    x, size = reals(2, 35), {"K": 35, "N": 2, "block_size": 16}  # The last block is not full.
    for bits in (2, 4, 8):
        yield own("MatMulNBits", x, codes(2, 3, 2 * bits), scales(2, 3), bits=bits, **size)
        packed = codes(2, -(-3 * bits // 8))
        yield own(
            "MatMulNBits",
            x,
            codes(2, 3, 2 * bits),
            scales(6),
            packed,
            None,
            reals(2),
            bits=bits,
            **size,
        )
    groups = i32(scattered(35, low=0, high=3))
    yield own("MatMulNBits", x, codes(2, 3, 8), scales(2, 3), reals(2, 3), groups, **size)
    yield own("MatMulNBits", f16(x.values[0]), codes(2, 3, 8), f16(scales(2, 3).values), **size)
    yield own("MatMulNBits", x, codes(2, 0, 8), scales(0), None, None, reals(2), **size)
    for book in (0, 1):
        yield own("MatMulBnb4", x, codes(35), scales(5), quant_type=book, **size)

    for bits in (2, 4, 8):
        table = codes(3, 20 * bits // 8), i64([-1, 7, 0]), scales(3, 2)
        yield own("GatherBlockQuantized", *table, bits=bits, block_size=16)
        yield own(
            "GatherBlockQuantized", *table, codes(3, -(-2 * bits // 8)), bits=bits, block_size=16
        )
    table = Tensor("i4", scattered(17, 3, low=-8, high=8)), i32([[2], [0]]), scales(2, 3)
    yield own("GatherBlockQuantized", *table, gather_axis=1, quantize_axis=0, block_size=16)
    table = Tensor("u4", scattered(2, 17, low=0, high=16)), i32(1), scales(2, 2)
    yield own("GatherBlockQuantized", *table, Tensor("u4", [[1, 2], [3, 15]]), block_size=16)


def onnx_cases() -> Iterator[Case]:
    for cases in (linear_cases, product_cases, layer_cases, packed_cases):
        yield from cases()


if __name__ == "__main__":
    write("quantised", onnx_cases())
