"""Recipes for the ops that compute: elementwise, reductions, products, layers, images."""

from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.core.framework.attr_value_pb2 import AttrValue
from tensorflow.core.framework.graph_pb2 import GraphDef

from suites.ops_tf.draw import FLOAT, INT, Batch, Draw, Recipe, Shape

ACTIVATIONS: tuple[list[str], ...] = ([], ["Relu"], ["Relu6"], ["Elu"], ["LeakyRelu"])


def unary(span: tuple[float, float] | None = None, **values: Any) -> Recipe:
    return lambda c: c(c.x(c.shape(), span, special=True, **values))


def binary(
    left: tuple[float, float] | None = None,
    right: tuple[float, float] | None = None,
    *,
    nonzero: bool = False,
    **values: Any,
) -> Recipe:
    def recipe(c: Draw) -> Any:
        a, b = c.pair(c.shape(0, 5))
        return c(c.x(a, left, **values), c.x(b, right or left, nonzero=nonzero, **values))

    return recipe


def select(c: Draw) -> Any:
    shape = c.shape()
    if c.op == "Select":
        mask, a, b = [shape, shape[:1], []][c.deal(0, 1, 2)], shape, shape
    else:
        mask, (a, b) = c.shrunk(shape), c.pair(shape)
    return c(c.x(mask, dtype="bool"), c.x(a, special=True), c.x(b, special=True))


def reduction(c: Draw) -> Any:
    shape = c.shape(1, empty=c.op != "Mean" or c.dtype in FLOAT)
    if c.op in ("All", "Any"):
        x = c.put((c.data.random_sample(shape) < 0.15) ^ (c.op == "All"), shape)
    elif c.op in ("Max", "Min"):
        x = c.x(shape, special=c.index == 5)
    else:
        x = c.factor(shape) if c.op == "Prod" else c.term(shape)
    return c(
        x,
        c.ints(c.pick(c.axis(len(shape)), c.axes(len(shape)), c.axes(len(shape)))),
        **c.flags("keep_dims"),
    )


def top_k(c: Draw) -> Any:
    shape = [*c.shape(1 - c.edge, 2), c.width() + 2]
    return c(
        c.x(shape, (-4, 4), step=0.5),
        c.deal(1, shape[-1], c.between(2, shape[-1]) * (not c.edge), 2),
    )


def softmax(c: Draw) -> Any:
    shape = [*c.shape(0, 3), c.width() + 1]
    logits = c.data.uniform(-4, 4, shape) + c.deal(0, 0, 100, -100)
    if c.wide:
        logits[..., c.between(0, shape[-1] - 1)] = -np.inf
    return c(c.put(logits, shape))


def matmul(c: Draw) -> Any:
    names = ("adj_x", "adj_y") if "Batch" in c.op else ("transpose_a", "transpose_b")
    flags = c.flags(*names)
    batch = [c.n, *c.dims(c.between(0, 2), 1, 3)] if "Batch" in c.op else []
    left, right = c.pair(batch) if c.op.endswith(("V2", "V3")) else (batch, batch)
    m, k, n = c.width() if batch or flags[names[0]] else c.n, c.width(), c.width()
    if c.index == 3 and c.op != "_FusedMatMul":
        m, k, n = c.pick((0, k, n), (m, 0, n), (m, k, 0))
    a = c.term(left + ([k, m] if flags[names[0]] else [m, k]))
    b = c.term(right + ([n, k] if flags[names[1]] else [k, n]))
    if c.op == "_FusedMatMul":
        return fused(
            c,
            [a, b],
            n,
            [["BiasAdd", *last] for last in (*ACTIVATIONS, ["Tanh"], ["Sigmoid"])],
            **flags,
        )
    return c(a, b, **flags, **({"Tout": c.dtype} if c.op == "BatchMatMulV3" else {}))


def einsum(c: Draw) -> Any:
    equation = c.deal(
        *"""bi,ij->bj bij,bjk->bik bqhd,bkhd->bhqk bhqk,bkhd->bqhd bid,dhk->bihk bij->jb bd,bd->b
            i,j->ij ...ij,...jk->...ik ...d,dk->...k iij->ji ii-> ijk,kj-> ij,k->ki""".split()
    )
    size = {letter: c.between(2, 4) for letter in "ijkhq"} | {"b": c.n, "d": c.width()}
    terms = zip(equation.split("->")[0].split(","), c.pair([c.n, 2]))
    return c(
        [
            c.term(batch * ("..." in term) + [size[a] for a in term.strip(".")])
            for term, batch in terms
        ],
        equation,
    )


def window(
    c: Draw, rank: int, explicit: bool, dilate: bool = False
) -> tuple[Shape, Shape, dict[str, Any]]:
    """Spatial input sizes, kernel sizes and attrs of a channels-last convolution or pool."""
    padding = c.deal("SAME", "VALID", *["EXPLICIT"] * explicit)
    kernel, strides = c.dims(rank, 1, 6 - rank), c.dims(rank, 1, c.deal(1, 2, 3, 3))
    if c.op == "DepthwiseConv2dNative":  # Its CPU kernel wants equal strides.
        strides = strides[:1] * rank
    rates = c.dims(rank, 1, c.deal(1, 3)) if dilate else [1] * rank
    reach = [(k - 1) * rate + 1 for k, rate in zip(kernel, rates)]
    sizes = [c.between(2 if padding == "SAME" else r, r + 12 - 3 * rank) for r in reach]
    attrs: dict[str, Any] = {"strides": [1, *strides, 1], "padding": padding}
    if padding == "EXPLICIT":
        attrs["explicit_paddings"] = [
            0,
            0,
            *(c.between(0, r - 1) for r in reach for _ in "<>"),
            0,
            0,
        ]
    return sizes, kernel, attrs | ({"dilations": [1, *rates, 1]} if dilate else {})


def conv(c: Draw) -> Any:
    rank = 3 if c.op == "Conv3D" else 2
    dense = c.op.endswith("Conv2D")  # Only these dilate on a CPU.
    sizes, kernel, attrs = window(c, rank, explicit=rank == 2, dilate=dense)
    groups = c.deal(1, 1, 1, 2, 3) if c.op == "Conv2D" else 1
    depth, filters = c.pick(
        (c.width(), c.between(1, 3)), (c.between(1, 4), c.width() if dense else 2)
    )
    inputs = [c.term([c.n, *sizes, depth * groups]), c.term([*kernel, depth, filters * groups])]
    if c.op == "_FusedConv2D":
        lists = [[first, *last] for first in ("BiasAdd", "FusedBatchNorm") for last in ACTIVATIONS]
        return fused(c, inputs, filters, lists, **attrs)
    return c(*inputs, **attrs)


def conv_transpose(c: Draw) -> Any:
    sizes, kernel, attrs = window(c, 2, explicit=True)
    depth, filters = c.rng.sample([c.width(), c.between(1, 4)], 2)
    pads = attrs.get("explicit_paddings", [0] * 8)
    slack = [
        k - 1 if attrs["padding"] == "SAME" else sum(pads[2 * i + 2 : 2 * i + 4])
        for i, k in enumerate(kernel)
    ]
    out = [
        (size + pad - k) // s + 1
        for size, pad, k, s in zip(sizes, slack, kernel, attrs["strides"][1:])
    ]
    # The spatial sizes alone also do.
    input_sizes = sizes if isinstance(c.n, Batch) else [c.n, *sizes, depth]
    return c(input_sizes, c.term([*kernel, depth, filters]), c.term([c.n, *out, filters]), **attrs)


def fused(
    c: Draw, inputs: list[tf.Tensor], depth: int, lists: list[list[str]], **attrs: Any
) -> GraphDef:
    """Adds a _Fused* op, which has no Python wrapper, as a raw NodeDef."""

    def encode(value: Any) -> AttrValue:
        if isinstance(value, list):
            fields = [encode(item).ListFields()[0] for item in value]
            return AttrValue(
                list={field.name: [item for _, item in fields] for field, _ in fields[:1]}
            )
        if isinstance(value, tf.DType):
            return AttrValue(type=value.as_datatype_enum)
        field = {bool: "b", int: "i", float: "f", str: "s"}[type(value)]
        return AttrValue(**{field: value.encode() if field == "s" else value})

    fused_ops = c.deal(*lists)
    spans: list[tuple[float, float]]
    spans = [(-6, 6)] if fused_ops[0] == "BiasAdd" else [(-2, 2), (-6, 6), (-1, 1), (0.5, 2)]
    args = [c.x([depth], span) for span in spans]
    attrs |= {
        "T": tf.float32,
        "num_args": len(args),
        "fused_ops": fused_ops,
        "epsilon": c.pick(1e-3, 0.1),
        "leakyrelu_alpha": c.pick(0.1, 0.3),
    }
    if c.op == "_FusedConv2D":
        attrs = {
            "TArgs": [tf.float32] * len(args),
            "num_host_args": 0,
            "data_format": "NHWC",
            "filter_format": "HWIO",
            "use_cudnn_on_gpu": True,
            "explicit_paddings": [],
        } | attrs
    graph_def = inputs[0].graph.as_graph_def()
    graph_def.node.add(
        name=c.op.lstrip("_"),
        op=c.op,
        input=[tensor.op.name for tensor in inputs + args],
        attr={name: encode(value) for name, value in attrs.items()},
    )
    return graph_def


def pool(c: Draw) -> Any:
    sizes, kernel, attrs = window(c, 3 if "3D" in c.op else 2, explicit=c.op == "MaxPool")
    return c(c.x([c.n, *sizes, c.width()], (-3, 1)), ksize=[1, *kernel, 1], **attrs)


def bias_add(c: Draw) -> Any:
    layout = c.deal("NHWC", "NHWC", "NCHW")
    shape = c.shape(2 if layout == "NHWC" else 3, 5)
    return c(c.x(shape), c.x([shape[-1 if layout == "NHWC" else 1]]), data_format=layout)


def batch_norm(c: Draw) -> Any:
    layout, depth, training = c.deal("NHWC", "NHWC", "NCHW"), c.width(), c.deal(False, True)
    sizes, blend = c.dims(2, 3, 4), c.pick(1.0, 0.25) if training else 1.0
    x = c.x([c.n, *sizes, depth] if layout == "NHWC" else [c.n, depth, *sizes])
    moments = [0 if training and blend == 1 else depth]
    outputs = c(
        x,
        c.x([depth]),
        c.x([depth]),
        c.x(moments),
        c.x(moments, (0.25, 2)),
        epsilon=c.pick(1e-4, 1e-3, 0.1),
        exponential_avg_factor=blend,
        data_format=layout,
        is_training=training,
    )
    return outputs[: 3 if training else 1]  # The rest is scratch space for the gradient.


def resize(c: Draw) -> Any:
    mode = c.deal("", "align_corners", "half_pixel_centers")
    images = c.x(
        [c.n, *c.dims(2, 1 if c.edge else 2, 8), c.width() if c.wide else c.pick(1, 3, 4)],
        (0, 9) if c.dtype in INT else None,
    )
    return c(
        images, c.dims(2, 1 if c.edge else 2, 3 if c.edge else 12), **({mode: True} if mode else {})
    )


def crop_and_resize(c: Draw) -> Any:
    count = 0 if c.edge else c.n  # Dyadic boxes and crop steps keep the sampled coordinates exact.
    return c(
        c.x([2, *c.dims(2, 2, 9), c.width()], (0, 9)),
        c.x([count, 4], (-0.2, 1.2), "float32", step=1 / 16),
        c.x([count], (0, 1), "int32"),
        [c.pick(1, 2, 3, 5, 9) for _ in "hw"],
        method=c.deal("bilinear", "bilinear", "nearest"),
        extrapolation_value=c.pick(0.0, -1.5),
    )


def suppression(c: Draw) -> Any:
    count = 0 if c.edge else c.batch(c.n * 6 + 3)
    corners = c.data.randint(0, 5, (count, 2))
    boxes = np.hstack([corners, corners + c.data.randint(2, 7, (count, 2))])
    boxes[::5] = boxes[::5, [2, 3, 0, 1]]  # Either diagonal describes a box.
    sigma = [c.deal(0.0, 0.5)] if c.op.endswith("5") else []
    return c(
        c.put(boxes, [count, 4]),
        c.x([count], (0, 1), step=0 if any(sigma) else 1 / 16),
        c.pick(3, 10, 40),
        c.pick(0.25, 0.5, 0.625),
        c.pick(-np.inf, 0.25),
        *sigma,
        **({} if c.op.endswith("3") else c.flags("pad_to_max_output_size")),
    )


def fake_quant(c: Draw) -> Any:
    bits, narrow, shape = c.pick(8, 8, 4), c.deal(False, True), c.shape()
    steps, scale = 2**bits - 1 - narrow, c.rng.uniform(0.01, 0.1)
    # Nothing lies near a rounding boundary.
    low = -(c.between(-2, steps + 2) + c.rng.uniform(-0.4, 0.4)) * scale
    levels = (
        round(low / scale) + c.data.randint(-4, steps + 5, shape) + c.data.uniform(-0.4, 0.4, shape)
    )
    return c(
        c.put(levels * scale, shape), low, low + steps * scale, num_bits=bits, narrow_range=narrow
    )


def cast(c: Draw) -> Any:
    source, *targets = c.deal(
        "float32 int32",
        "float32 uint8",
        "float32 bool",
        "float32 float16",
        "float32 bfloat16 float32",
        "int8 int64",
        "float64 float32",
        "float64 int64",
        "float16 float32",
        "int32 float32",
        "int64 float32",
        "int64 int32",
        "int32 int8",
        "int32 bool",
        "uint8 float32",
        "bool float32",
    ).split()
    integral = source in FLOAT and targets[0] in INT
    by_target = {"uint8": ((0, 255), 0.25), "bool": ((-2, 2), 1), "bfloat16": ((-99, 99), 1 / 8)}
    span, step = by_target.get(targets[0], ((-99, 99) if source in FLOAT else None, 0))
    x = c.x(c.shape(1, empty=False), span, source, step=step, special=not integral)
    for target in targets:
        x = c(x, target)
    return x


def bitcast(c: Draw) -> Any:
    source, target = c.deal(
        "float32 int32", "float32 uint8", "uint8 int32", "int64 int32", "int8 uint8"
    ).split()
    ratio = np.dtype(target).itemsize // np.dtype(source).itemsize
    return c(c.x(c.shape(0, 3) + [ratio] * (ratio > 1), dtype=source), target)
