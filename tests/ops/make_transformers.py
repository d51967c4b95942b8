"""The cases of transformers_onnx.tn. Run it after changing one."""

from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np
from fixtures import Case, Tensor, f16, f32, i8, i32, i64, u8, write
from onnx.reference.ops import op_dequantize_packed

SEEDS = count()
NEWEST: dict[str, Any] = {"opset": 29, "reference": True}


def reals(*shape: int) -> Tensor:
    return f32(np.random.RandomState(next(SEEDS)).randint(-8, 9, shape) / 8)


def contrib(op: str, *operands: Tensor | None, **attrs: Any) -> Case:
    return Case(f"com.microsoft.{op}", *operands, **attrs)


def self_attention() -> Iterator[Case]:
    projected = reals(2, 3, 2), reals(2, 12), reals(12)
    lengths, left_padded = i32([3, 1]), i32([3, 2, 1, 0])
    for mask in None, lengths, left_padded, i32([[1, 0, 1], [0, 1, 1]]), i32([[0], [1]]):
        yield contrib("Attention", *projected, mask, num_heads=2, mask_filter_value=-2.0)
    yield contrib(
        "Attention", *projected, i32([np.eye(3)] * 2), None, reals(1, 2, 3, 3), num_heads=2
    )
    widths: dict[str, Any] = {"qkv_hidden_sizes": [2, 2, 8], "scale": 0.5}
    yield contrib("Attention", *projected[:2], num_heads=2, **widths)
    past = reals(2, 2, 2, 1, 2)
    yield contrib("Attention", *projected, None, past, num_heads=2, unidirectional=1, outputs=2)
    lowest: dict[str, Any] = {"mask_filter_value": -3.4028234663852886e38, "unidirectional": 1}
    yield contrib("Attention", *projected, i32([[0, 0, 1], [0, 1, 1]]), num_heads=2, **lowest)


def multi_head_attention() -> Iterator[Case]:
    op, queries = "MultiHeadAttention", reals(1, 2, 4)
    yield contrib(op, queries, reals(1, 3, 4), reals(1, 3, 2), reals(10), i32([2]), num_heads=2)
    yield contrib(op, queries, reals(1, 4, 4), reals(1, 4, 4), num_heads=1, unidirectional=1)
    yield contrib(op, queries, reals(1, 2, 3, 2), reals(1, 2, 3, 2), reals(12), num_heads=2)
    masks, past = (i32([[0, 1, 1]]), reals(1, 1, 2, 3)), (reals(1, 2, 1, 2), reals(1, 2, 1, 2))
    step = queries, reals(1, 2, 4), reals(1, 2, 4), None, *masks, *past
    yield contrib(op, *step, num_heads=2, unidirectional=1, outputs=3)


def grouped(
    steps: int, past: int | None, last: list[int], *rest: Tensor | None, size: int = 8, **attrs: Any
) -> Case:
    """Two heads of queries share one of keys, and all lie in one input."""
    batch = len(last)
    cache = [None if past is None else reals(batch, 1, past, size) for _ in range(2)]
    operands = reals(batch, steps, 4 * size), None, None, *cache, i32(last), i32(max(last) + 1)
    heads: dict[str, Any] = {"num_heads": 2, "kv_num_heads": 1, "outputs": 3}
    return contrib("GroupQueryAttention", *operands, *rest, **heads, **attrs)


def group_query_attention() -> Iterator[Case]:
    yield grouped(2, None, [1, 0])
    yield grouped(1, 2, [2, 1], softcap=0.5, smooth_softmax=1)
    yield grouped(2, 4, [2], local_window_size=2, scale=0.25)
    yield grouped(2, 1, [2], None, None, None, reals(1, 2, 2, 3), reals(2), causal=0)
    tables = reals(4, 8), reals(4, 8)
    yield grouped(1, 1, [1], *tables, size=32, do_rotary=1)
    yield grouped(2, 0, [1], *tables, i64([[2, 0]]), size=16, do_rotary=1, rotary_interleaved=1)
    yield grouped(2, 1, [2], *tables, i64([[3, 1]]), size=16, do_rotary=1)
    for added in 1, 0:
        apart = reals(1, 1, 8), reals(1, added, 8), reals(1, added, 8)
        cache = reals(1, 1, 2, 8), reals(1, 1, 2, 8), i32([1 + added]), i32([2 + added])
        yield contrib("GroupQueryAttention", *apart, *cache, num_heads=1, kv_num_heads=1, outputs=3)


def rotary_embeddings() -> Iterator[Case]:
    op, tables = "RotaryEmbedding", (reals(4, 2), reals(4, 2))
    yield contrib(op, reals(2, 2, 8), i64([1]), *tables)
    yield contrib(op, reals(2, 1, 2, 4), i64([[3, 0], [1, 1]]), *tables, interleaved=1)
    yield contrib(op, reals(1, 2, 6), i64([[3, 0]]), *tables, num_heads=1, rotary_embedding_dim=4)
    yield contrib(op, reals(1, 2, 4), i64([[3, 1]]), *tables, num_heads=1, rotary_embedding_dim=2)


def norms() -> Iterator[Case]:
    x, scale, offset, bias = reals(2, 2, 3), reals(3), reals(3), reals(3)
    yield contrib("SkipLayerNormalization", x, reals(2, 3), scale, offset, bias, outputs=4)
    yield contrib("SkipLayerNormalization", reals(2, 3), reals(2, 3), scale, epsilon=0.5)
    yield contrib("SkipSimplifiedLayerNormalization", x, reals(2, 2, 3), scale, bias, outputs=4)
    op, ids, tables = "EmbedLayerNormalization", i32([[3, 0], [1, 1]]), (reals(4, 3), reals(3, 3))
    segments, mask = i32([[0, 1], [1, 1]]), i32([[1, 0], [1, 1]])
    yield contrib(op, ids, segments, *tables, reals(2, 3), scale, offset, mask, outputs=3)
    yield contrib(op, ids, None, *tables, None, scale, offset, None, i32([[2, 0]]), outputs=2)
    yield Case("LayerNormalization", x, reals(2, 3), axis=1, opset=11, outputs=3)
    yield Case("LayerNormalization", f16(x.values), scale, offset, opset=14)
    yield Case("SimplifiedLayerNormalization", x, scale, outputs=2)


def activations() -> Iterator[Case]:
    x = reals(2, 3)
    yield contrib("BiasGelu", x, reals(3))
    yield contrib("FastGelu", x, reals(3))
    yield Case("GeGLU", x, reals(2, 3), **NEWEST)
    yield Case("GeGLU", x, reals(2, 3), approximate="tanh", **NEWEST)
    yield Case("SwiGLU", x, reals(2, 3), alpha=1.5, **NEWEST)


def recurrences() -> Iterator[Case]:
    op, state = "LinearAttention", reals(1, 2, 2, 1)
    narrow, wide = (
        (reals(1, 3, 2), reals(1, 3, 2), reals(1, 3, 2)),
        (reals(1, 3, 4), reals(1, 3, 2)),
    )
    one: dict[str, Any] = {"q_num_heads": 1, "kv_num_heads": 1, **NEWEST}
    yield Case(op, *narrow, state, reals(1, 3, 4), reals(1, 3, 1), v_num_heads=2, outputs=3, **one)
    yield Case(op, *narrow, None, reals(1, 3, 1), update_rule="gated", scale=2.0, outputs=2, **one)
    shared: dict[str, Any] = {"q_num_heads": 2, "kv_num_heads": 1, "outputs": 2}
    yield contrib(op, *wide, reals(1, 3, 3), update_rule="linear", **shared)
    op, conv = "CausalConvWithState", (reals(1, 2, 3), reals(2, 1, 3))
    yield Case(op, *conv, reals(2), reals(1, 2, 4), dilation=2, outputs=2, **NEWEST)
    yield contrib(op, *conv, activation="silu", outputs=2)


def withdrawn_and_moved() -> Iterator[Case]:
    image = reals(2, 2, 2, 3)
    for op in "Affine", "ScaledTanh", "ParametricSoftplus":
        yield Case(op, reals(4), alpha=1.5, beta=-0.5, opset=8)
    yield Case("Scale", reals(4), scale=-2.0, opset=8)
    yield Case("ThresholdedRelu", reals(4), alpha=0.25, opset=8)
    yield Case("ImageScaler", image, scale=0.5, bias=[1.0, -2.0], opset=8)
    yield Case("Crop", image, border=[1, 0, 0, 1], opset=8)
    yield Case("Crop", image, border=[0, 1, 0, 0], scale=[1, 2], opset=8)
    yield Case("DynamicSlice", image, i64([-2]), i64([9]), i64([3]), opset=8)
    yield Case("MeanVarianceNormalization", image, across_channels=1, opset=8)
    yield Case("MeanVarianceNormalization", image, normalize_variance=0, opset=8)
    yield contrib("GatherND", image, i32([[1, -1]]))
    yield contrib("GridSample", image, reals(2, 1, 2, 2), mode="bilinear")
    yield contrib("Inverse", f32([[2, 1], [0.5, 4]]))
    yield contrib("TransposeMatMul", reals(2, 3, 2), reals(3, 2), transA=1, alpha=2.0)
    yield contrib("Trilu", reals(3, 3), i64(-1), upper=0)


def newest_opsets() -> Iterator[Case]:
    x = reals(2, 3)
    yield Case("Expm1", x, **NEWEST)
    yield Case("Log1p", f32([-0.5, 1e-10, 3]), **NEWEST)
    yield Case("BitCast", x, to=6, **NEWEST)
    yield Case("CumProd", x, i64(1), exclusive=1, reverse=1, **NEWEST)
    yield Case("LogCumSumExp", f32([[-np.inf, 1, 200], [3, 2, 1]]), axis=-1, **NEWEST)
    yield Case(
        "Gemm", reals(2, 3, 2), reals(4, 3), reals(4), transA=1, transB=1, beta=2.0, **NEWEST
    )
    yield Case("Gemm", reals(3), reals(3, 2), transA=1, alpha=0.5, **NEWEST)
    groups = i64([[2, 0], [2, 2]])
    yield Case("GroupedMatMul", x, reals(3, 3, 2), groups, reals(3, 2), **NEWEST)
    yield Case("GroupedMatMul", x, reals(3, 2, 3), groups, transB=1, **NEWEST)
    mean: dict[str, Any] = {"reduction": "mean", **NEWEST}
    yield Case("ScatterND", i8([100, -3, 7]), i64([[0], [1], [0]]), i8([120, -2, 127]), **mean)
    yield Case("ScatterElements", x, i64([[1, 1], [0, 2]]), reals(2, 2), axis=1, **mean)


def packed() -> Iterator[Case]:
    digits = u8(np.arange(14).reshape(7, 2) % 3)
    yield Case("Pack", digits, bits=3, axis=0, **NEWEST)
    yield Case("Pack", digits, radix=3, group_size=3, axis=0, output_type=12, **NEWEST)
    yield Case("Unpack", u8([[201, 7], [35, 242]]), i64(8), radix=3, group_size=5, **NEWEST)
    yield Case("Unpack", u8([201, 77]), i64(5), bits=3, **NEWEST)
    for name, code in op_dequantize_packed.GGUF_FORMATS.items():
        if name.startswith(("gguf:iq1", "gguf:iq2", "gguf:iq3")):
            continue
        elements, size = op_dequantize_packed.GGUF_BLOCK_SIZES[code]
        block = np.random.RandomState(code).randint(0, 256, size) & ~4  # Keeps the scales finite.
        yield Case("DequantizePacked", u8(block), format=name, shape=[elements], **NEWEST)


def onnx_cases() -> Iterator[Case]:
    for cases in self_attention, multi_head_attention, group_query_attention, rotary_embeddings:
        yield from cases()
    for cases in norms, activations, recurrences, withdrawn_and_moved, newest_opsets, packed:
        yield from cases()


if __name__ == "__main__":
    write("transformers", onnx_cases())
