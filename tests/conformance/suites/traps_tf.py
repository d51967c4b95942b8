"""Small TensorFlow graphs that a careless pass, shape function, reader or executor gets wrong.

Each public function returns (graph_def, feeds, outputs), and its docstring states the rule it
protects. feeds is a list of {placeholder name: array}; outputs are "node" or "node:index". The
right answer is that of a tf.compat.v1.Session with opt_level L0, the meta optimiser disabled and
TF_ENABLE_ONEDNN_OPTS=0. Every output is finite and deterministic; its shape and dtype are part of
the answer.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike
from tensorflow.core.framework.function_pb2 import FunctionDef

from case import Array, Feed

Trap = tuple[tf.compat.v1.GraphDef, list[Feed], list[str]]
Body = Callable[..., Sequence[tf.Tensor]]

_raw = tf.raw_ops


def _rand(seed: int, *shape: int) -> Array:
    return np.asarray(np.random.RandomState(seed).standard_normal(shape), np.float32)


def _f32(values: ArrayLike | Sequence[object]) -> Array:
    return np.array(values, np.float32)


def _i32(values: ArrayLike) -> Array:
    return np.array(values, np.int32)


def _input(
    name: str, shape: Sequence[int | None] | None, dtype: tf.DType = tf.float32
) -> tf.Tensor:
    return _raw.Placeholder(dtype=dtype, shape=shape, name=name)


def _outputs(**tensors: tf.Tensor) -> list[str]:
    """Puts each tensor behind a named Identity, so that its producer is free to be rewritten."""
    return [_raw.Identity(input=tensor, name=name).op.name for name, tensor in tensors.items()]


def _conv(
    x: tf.Tensor, weights: tf.Tensor | Array, padding: str = "SAME", stride: int = 1, **attrs: Any
) -> tf.Tensor:
    return _raw.Conv2D(
        input=x, filter=weights, strides=[1, stride, stride, 1], padding=padding, **attrs
    )


def _batch_norm(
    x: tf.Tensor,
    seed: int,
    channels: int,
    is_training: bool = False,
    epsilon: float = 0.05,
    **attrs: Any,
) -> tf.Tensor:
    scale, offset, mean, spread = _rand(seed, 4, channels)
    return _raw.FusedBatchNormV3(
        x=x,
        scale=scale,
        offset=offset,
        mean=mean,
        variance=spread**2 + 0.1,
        epsilon=epsilon,
        is_training=is_training,
        **attrs,
    ).y


def _loop(
    frame: str,
    variables: Sequence[tf.Tensor],
    invariants: Sequence[tf.Tensor],
    condition: Callable[..., tf.Tensor],
    body: Body,
) -> list[tf.Tensor]:
    """Builds an Enter/Merge/Switch/Exit loop; _finish adds the back edges."""
    entered = [_raw.Enter(data=v, frame_name=frame) for v in variables]
    fixed = [_raw.Enter(data=v, frame_name=frame, is_constant=True) for v in invariants]
    with tf.control_dependencies(None):
        merged = [
            _raw.Merge(inputs=[v, v], name=f"{frame}/merge_{i}").output
            for i, v in enumerate(entered)
        ]
        with tf.control_dependencies([merged[0].op]):
            again = _raw.LoopCond(input=condition(*merged, *fixed))
        switches = [_raw.Switch(data=v, pred=again) for v in merged]
        current = [_raw.Identity(input=s.output_true) for s in switches]
        with tf.control_dependencies([current[0].op]):
            for i, v in enumerate(body(*current, *fixed)):
                _raw.NextIteration(data=v, name=f"{frame}/next_{i}")
        return [_raw.Exit(data=s.output_false) for s in switches]


def _reference(tensor: tf.Tensor) -> str:
    """Spells a tensor the way a function body does: an argument's name, or node:output_arg:index."""
    op, index = tensor.op, tensor.value_index
    if op.type == "Placeholder":
        return str(op.name)
    for arg in op.op_def.output_arg:
        count = 1
        if arg.number_attr:
            count = op.get_attr(arg.number_attr)
        elif arg.type_list_attr:
            count = len(op.get_attr(arg.type_list_attr))
        if index < count:
            return f"{op.name}:{arg.name}:{index}"
        index -= count
    raise ValueError(f"no output argument holds {tensor.name}")


def _function(name: str, body: Body, **arguments: tf.DType) -> FunctionDef:
    """Returns the FunctionDef of body; arguments maps each argument's name to its dtype."""
    function = tf.compat.v1.GraphDef().library.function.add()
    function.signature.name = name
    with tf.Graph().as_default() as g:
        results = body(*[_input(arg, None, dtype) for arg, dtype in arguments.items()])
    for arg, dtype in arguments.items():
        function.signature.input_arg.add(name=arg, type=dtype.as_datatype_enum)
    for op in g.get_operations():
        if op.type != "Placeholder":
            node = function.node_def.add()
            node.CopyFrom(op.node_def)
            node.input[:] = [_reference(tensor) for tensor in op.inputs]
    for i, tensor in enumerate(results):
        function.signature.output_arg.add(name=f"result_{i}", type=tensor.dtype.as_datatype_enum)
        function.ret[f"result_{i}"] = _reference(tensor)
    return function


def _named(nodes: Iterable[tf.compat.v1.NodeDef], name: str) -> tf.compat.v1.NodeDef:
    return next(node for node in nodes if node.name == name)


def _finish(graph: tf.Graph, *functions: FunctionDef) -> tf.compat.v1.GraphDef:
    graph_def = graph.as_graph_def()
    for node in graph_def.node:
        if node.op == "Merge" and "/merge_" in node.name:
            node.input[1] = node.name.replace("/merge_", "/next_")
    graph_def.library.function.extend(functions)
    return graph_def


# Constant folding


def floor_div_mod_signs() -> Trap:
    """FloorDiv rounds down and FloorMod takes the divisor's sign, folded or run."""
    with tf.Graph().as_default() as g:
        x = _input("x", [4], tf.int32)
        top, bottom = _i32([11, -11, 11, -11]), _i32([4, 4, -4, -4])
        outputs = _outputs(
            folded_div=x + _raw.FloorDiv(x=top, y=bottom),
            folded_mod=x + _raw.FloorMod(x=top, y=bottom),
            folded_truncated=x + _raw.TruncateMod(x=top, y=bottom),
            folded_float=tf.cast(x, tf.float32) + _raw.FloorMod(x=_f32(top) / 2, y=_f32(bottom)),
            run_div=_raw.FloorDiv(x=x, y=bottom),
            run_mod=_raw.FloorMod(x=x, y=bottom),
        )
    return _finish(g), [{"x": _i32([-9, 9, -9, 9])}, {"x": _i32([0, -1, 1, -8])}], outputs


def lossy_cast_chain() -> Trap:
    """A Cast through a narrower type and back is not the identity."""

    def through(tensor: tf.Tensor, dtype: tf.DType) -> tf.Tensor:
        return tf.cast(tf.cast(tensor, dtype), tensor.dtype)

    with tf.Graph().as_default() as g:
        x, n = _input("x", [None]), _input("n", [None], tf.int32)
        outputs = _outputs(
            via_int=through(x, tf.int32),
            via_bool=through(x, tf.bool),
            via_half=through(x + 3000.0, tf.float16) - 3000.0,
            via_byte=through(n, tf.uint8),
            folded=x + through(tf.constant(-2.75), tf.int32),
        )
    feeds = [
        {"x": _f32([-1.6, 0.0, 0.4, 2.7]), "n": _i32([300, -1, 256])},
        {"x": _f32([5.5, -0.3]), "n": _i32([-200])},
    ]
    return _finish(g), feeds, outputs


def random_draws_stay_apart() -> Trap:
    """Two stateful random ops with equal inputs and attributes draw different numbers."""
    with tf.Graph().as_default() as g:
        x = _input("x", [64])
        size = tf.constant([64])
        first = _raw.RandomUniform(shape=size, dtype=tf.float32, name="first")
        second = _raw.RandomUniform(shape=size, dtype=tf.float32, name="second")
        outputs = _outputs(
            differ=tf.reduce_any(tf.not_equal(x + first, x + second), axis=0),
            in_range=tf.reduce_all(tf.logical_and(first >= 0.0, first < 1.0), axis=0),
        )
    return _finish(g), [{"x": _rand(1, 64)}, {"x": _rand(2, 64)}], outputs


def placeholder_default_is_fed() -> Trap:
    """A PlaceholderWithDefault is an input: neither its default's value nor its default's shape is
    constant.
    """
    with tf.Graph().as_default() as g:
        x = _input("x", [3])
        gain = _raw.PlaceholderWithDefault(input=_f32([[1, 1, 1]]), shape=[None, 3], name="gain")
        outputs = _outputs(y=x * (gain * 2.0), gain_shape=_raw.Shape(input=gain))
    feeds = [
        {"x": _rand(1, 3), "gain": _rand(2, 4, 3)},
        {"x": _rand(3, 3), "gain": _rand(4, 1, 3)},
        {"x": _rand(5, 3)},
    ]
    return _finish(g), feeds, outputs


def huge_fill_and_tile() -> Trap:
    """Folding must not turn a few bytes of Fill and Tile into megabytes of constants."""
    with tf.Graph().as_default() as g:
        x = _input("x", [1024])
        tiled = _raw.Tile(input=_rand(1, 4, 8), multiples=[512, 128], name="tiled")
        filled = _raw.Fill(dims=[2048, 1024], value=0.25, name="filled")
        outputs = _outputs(
            high=tf.reduce_max(tiled * x, axis=0), low=tf.reduce_min(filled - x, axis=0)
        )
    return _finish(g), [{"x": _rand(2, 1024)}], outputs


def short_repeated_values() -> Trap:
    """A short *_val list repeats its last entry, and an absent one means zeros."""
    stored = {
        "starts_with_one": ("float_val", [1.0, 3.0]),
        "starts_with_zero": ("float_val", [0.0, 0.0, -2.0]),
        "no_values": ("float_val", []),
        "counts": ("int64_val", [5, -6, 7]),
        "mask": ("bool_val", [False, True]),
    }
    with tf.Graph().as_default() as g:
        x = _input("x", [2, 3])

        def blank(name: str, dtype: tf.DType) -> tf.Tensor:
            return tf.constant(np.zeros((2, 3), dtype), name=name)

        outputs = _outputs(
            product=x * blank("starts_with_one", np.float32),
            total=x + blank("starts_with_zero", np.float32),
            clipped=tf.maximum(x, blank("no_values", np.float32)),
            counted=x + tf.cast(blank("counts", np.int64), tf.float32),
            chosen=_raw.SelectV2(condition=blank("mask", np.bool_), t=x, e=-x),
        )
    graph_def = _finish(g)
    for name, (field, values) in stored.items():
        tensor = _named(graph_def.node, name).attr["value"].tensor
        tensor.ClearField("tensor_content")
        getattr(tensor, field)[:] = values
    return graph_def, [{"x": _rand(1, 2, 3)}, {"x": _rand(2, 2, 3)}], outputs


def cond_branch_constants() -> Trap:
    """A constant folded or shared inside a branch keeps the control input that ties it to that
    branch.
    """
    with tf.Graph().as_default() as g:
        x, flag = _input("x", [2]), _input("flag", [], tf.bool)
        switch = _raw.Switch(data=flag, pred=flag, name="switch")
        no = _raw.Identity(input=switch.output_false, name="no")
        yes = _raw.Identity(input=switch.output_true, name="yes")
        with tf.control_dependencies([no.op]):
            if_no = tf.constant(2.0, name="two_if_no") - tf.constant(7.0, name="seven_if_no")
        with tf.control_dependencies([yes.op]):
            if_yes = tf.constant(2.0, name="two_if_yes") * tf.constant(7.0, name="seven_if_yes")
        outputs = _outputs(y=x + _raw.Merge(inputs=[if_no, if_yes], name="join").output)
    feeds = [{"x": _rand(1, 2), "flag": np.array(flag)} for flag in (True, False)]
    return _finish(g), feeds, outputs


# Fusion


def conv_batchnorm_shared_weights() -> Trap:
    """Folding a batch norm into shared weights must leave their other readers alone."""
    with tf.Graph().as_default() as g:
        x = _input("x", [None, 5, 5, 2])
        weights = tf.constant(_rand(1, 3, 3, 2, 3), name="weights")
        outputs = _outputs(
            first=_batch_norm(_conv(x, weights), 2, 3),
            second=_batch_norm(_conv(x, weights, "VALID"), 3, 3),
            plain=_conv(x, weights, stride=2),
        )
    return _finish(g), [{"x": _rand(4, 1, 5, 5, 2)}, {"x": _rand(5, 3, 5, 5, 2)}], outputs


def depthwise_multiplier_batchnorm() -> Trap:
    """Output channel c * multiplier + m of a depthwise convolution comes from filter[:, :, c, m]."""
    with tf.Graph().as_default() as g:
        x = _input("x", [None, 4, 4, 3])
        y = _raw.DepthwiseConv2dNative(
            input=x, filter=_rand(1, 3, 3, 3, 2), strides=[1, 1, 1, 1], padding="SAME"
        )
        y = _raw.BiasAdd(value=y, bias=_rand(2, 6))
        outputs = _outputs(y=_batch_norm(y, 3, 6))
    return _finish(g), [{"x": _rand(4, 1, 4, 4, 3)}, {"x": _rand(5, 2, 4, 4, 3)}], outputs


def batchnorm_in_training_mode() -> Trap:
    """With is_training=true a batch norm uses the batch's statistics, whatever constants it is
    given.
    """
    with tf.Graph().as_default() as g:
        x = _input("x", [None, 3, 3, 2])
        outputs = _outputs(y=_batch_norm(_conv(x, _rand(1, 2, 2, 2, 3)), 2, 3, is_training=True))
        _batch_norm(x, 3, 2, is_training=True, name="statistics")
    feeds = [{"x": _rand(4, 1, 3, 3, 2) + 2}, {"x": _rand(5, 4, 3, 3, 2) * 3}]
    return _finish(g), feeds, outputs + ["statistics:1", "statistics:2"]


def fused_intermediate_is_observed() -> Trap:
    """A convolution that is also fetched, or read twice, keeps its unscaled value."""
    with tf.Graph().as_default() as g:
        x = _input("x", [None, 4, 4, 2])
        fetched = _conv(x, _rand(1, 3, 3, 2, 3), name="fetched")
        reread = _raw.BiasAdd(value=_conv(x, _rand(2, 1, 1, 2, 3)), bias=_rand(3, 3), name="reread")
        outputs = _outputs(
            normalised=tf.nn.relu(_batch_norm(fetched, 4, 3)),
            residual=_batch_norm(reread, 5, 3) + reread,
        )
    feeds = [{"x": _rand(6, 1, 4, 4, 2)}, {"x": _rand(7, 2, 4, 4, 2)}]
    return _finish(g), feeds, outputs + ["fetched"]


def matmul_transposed_scale_and_bias() -> Trap:
    """A scale folds into the rows of transposed weights, and an addend that is no vector is no
    BiasAdd.
    """
    with tf.Graph().as_default() as g:
        x = _input("x", [3, 3])
        outputs = _outputs(
            scaled=_raw.MatMul(a=x, b=_rand(1, 3, 3), transpose_b=True) * _rand(2, 3) + _rand(3, 3),
            row_bias=_raw.MatMul(a=x, b=_rand(4, 3, 3), transpose_a=True) + _rand(5, 1, 3),
            column_bias=_raw.MatMul(a=x, b=_rand(6, 3, 3)) + _rand(7, 3, 1),
        )
    return _finish(g), [{"x": _rand(8, 3, 3)}, {"x": _rand(9, 3, 3)}], outputs


def pad_before_same_conv() -> Trap:
    """A Pad merges into a convolution only with zeros, and on top of the padding that SAME adds."""
    with tf.Graph().as_default() as g:
        x = _input("x", [1, None, None, 2])
        ring = [[0, 0], [1, 1], [1, 1], [0, 0]]
        outputs = _outputs(
            same=_conv(
                _raw.Pad(input=x, paddings=[[0, 0], [1, 0], [2, 1], [0, 0]]),
                _rand(1, 3, 3, 2, 2),
                stride=2,
            ),
            strided=_conv(
                _raw.Pad(input=x, paddings=ring), _rand(2, 3, 3, 2, 2), "VALID", stride=2
            ),
            non_zero=_conv(
                _raw.PadV2(input=x, paddings=ring, constant_values=1.5),
                _rand(3, 3, 3, 2, 2),
                "VALID",
            ),
        )
    return _finish(g), [{"x": _rand(4, 1, 6, 6, 2)}, {"x": _rand(5, 1, 5, 7, 2)}], outputs


def space_to_batch_conv() -> Trap:
    """SpaceToBatchND, Conv2D, BatchToSpaceND is a dilated convolution with its own rates, paddings
    and crops.
    """
    with tf.Graph().as_default() as g:
        x = _input("x", [None, 7, 8, 2])
        y = _raw.SpaceToBatchND(input=x, block_shape=[2, 3], paddings=[[3, 2], [1, 3]])
        y = _conv(y, _rand(1, 3, 2, 2, 3), "VALID")
        y = _raw.BatchToSpaceND(input=y, block_shape=[2, 3], crops=[[0, 1], [0, 1]])
        outputs = _outputs(y=_batch_norm(y, 2, 3))
    return _finish(g), [{"x": _rand(3, 1, 7, 8, 2)}, {"x": _rand(4, 2, 7, 8, 2)}], outputs


# Arithmetic rewrites


def neutral_operand_broadcasts() -> Trap:
    """x * 1 and x + 0 are x only when the constant cannot enlarge x, and 0 - x is never x."""
    with tf.Graph().as_default() as g:
        x = _input("x", [None, 3])
        outputs = _outputs(
            times_one=x * np.ones((4, 3), np.float32),
            plus_zero=x + np.zeros((1, 1, 1), np.float32),
            summed=tf.reduce_sum(x / np.ones((4, 1), np.float32), axis=0),
            from_zero=_raw.Sub(x=0.0, y=x),
        )
    return _finish(g), [{"x": _rand(1, 1, 3)}, {"x": _rand(2, 4, 3)}], outputs


def zero_times_non_finite() -> Trap:
    """x * 0, x - x and 0 / x are not zero for every float x."""
    with tf.Graph().as_default() as g:
        x = _input("x", [5])
        outputs = _outputs(
            product=_raw.IsNan(x=x * 0.0),
            difference=_raw.IsNan(x=x - x),
            quotient=_raw.IsNan(x=_raw.RealDiv(x=0.0, y=x)),
        )
    return _finish(g), [{"x": _f32([2, np.inf, np.nan, 0, -np.inf])}, {"x": _rand(1, 5)}], outputs


def max_of_non_monotonic() -> Trap:
    """Max moves inside a function only if that function never decreases and nothing else reads it."""
    with tf.Graph().as_default() as g:
        x = _input("x", [None, 4])
        outputs = _outputs(
            of_reciprocal=tf.reduce_max(_raw.Reciprocal(x=x), axis=1),
            of_negation=tf.reduce_max(-x, axis=1),
            of_square=tf.reduce_max(tf.square(x), axis=1),
            of_rsqrt=tf.reduce_max(_raw.Rsqrt(x=tf.abs(x)), axis=1),
            of_fetched=tf.reduce_max(_raw.Tanh(x=x, name="squashed"), axis=1),
        )
    feeds = [
        {"x": _f32([[-4, 0.25, 3, -0.5]])},
        {"x": _f32([[1, -6, 0.5, 2], [-0.2, -3, 0.8, 2.5]])},
    ]
    return _finish(g), feeds, outputs + ["squashed"]


def argmax_after_relu() -> Trap:
    """Relu, Relu6 and Floor create ties, so ArgMax and ArgMin cannot look through them."""
    with tf.Graph().as_default() as g:
        x = _input("x", [None, 4])
        outputs = _outputs(
            after_relu=_raw.ArgMax(input=tf.nn.relu(x), dimension=1),
            after_relu6=_raw.ArgMax(input=tf.nn.relu6(x), dimension=1),
            after_floor=_raw.ArgMin(input=tf.floor(x), dimension=1),
        )
    feeds = [
        {"x": _f32([[-3, -2, -0.5, -4], [1, 7, 9, 8], [2.9, 2.5, 2.1, 5]])},
        {"x": _f32([[-8.2, -8.9, -1, -2]])},
    ]
    return _finish(g), feeds, outputs


def rounding_division() -> Trap:
    """A division that rounds is no product with a reciprocal, does not cancel, and rounds even by
    one.
    """
    with tf.Graph().as_default() as g:
        n, x = _input("n", [None], tf.int32), _input("x", [None])
        outputs = _outputs(
            truncated=_raw.Div(x=n, y=4),
            restored=_raw.Div(x=n, y=3) * 3,
            scaled_first=_raw.Div(x=n * 6, y=4),
            by_one=_raw.FloorDiv(x=x, y=1.0),
        )
    feeds = [
        {"n": _i32([7, -7, 13, 100]), "x": _f32([2.5, -2.5, 0.75])},
        {"n": _i32([-5, 50]), "x": _f32([-0.25])},
    ]
    return _finish(g), feeds, outputs


def lookalike_nodes() -> Trap:
    """Nodes are the same only if attributes, operand order and the shape and bits of constants
    agree.
    """
    with tf.Graph().as_default() as g:
        x, y = _input("x", [2, 2]), _input("y", [2, 2])
        outputs = _outputs(
            slopes=_raw.LeakyRelu(features=x, alpha=0.1) - _raw.LeakyRelu(features=x, alpha=0.7),
            products=_raw.MatMul(a=x, b=y) - _raw.MatMul(a=x, b=y, transpose_b=True),
            order=(x - y) * (y - x),
            layout=(x + _f32([[1, 5]])) - (x + _f32([[1], [5]])),
            zeros=tf.tanh(x / tf.constant(0.0, name="zero"))
            - tf.tanh(x / tf.constant(-0.0, name="minus_zero")),
        )
    return _finish(g), [{"x": _f32([[1, -2], [-3, 4]]), "y": _rand(1, 2, 2)}], outputs


# Shapes and reading


def strided_slice_masks() -> Trap:
    """Masks override begin and end, and a slice that keeps every element may still reverse or add
    an axis.
    """
    with tf.Graph().as_default() as g:
        x = _input("x", [None, 4, 5])
        results = dict(
            flipped=x[:, ::-1],
            new_axis=x[..., None, :],
            mixed=x[-1, None, ..., ::-2],
            clamped=x[:, 9:-9:-3, -9:2],
            nothing=x[:, 3:1],
            overridden=_raw.StridedSlice(
                input=x,
                begin=[1, 2, -2],
                end=[1, 3, 0],
                strides=[1, 1, 1],
                begin_mask=0b011,
                end_mask=0b001,
                shrink_axis_mask=0b100,
            ),
        )
        outputs = _outputs(
            **results, shapes=tf.concat([_raw.Shape(input=t) for t in results.values()], 0)
        )
    return _finish(g), [{"x": _rand(1, 1, 4, 5)}, {"x": _rand(2, 3, 4, 5)}], outputs


def reshape_minus_one_and_empty() -> Trap:
    """In a Reshape -1 is solved at run time and 0 is a size; equal-looking partial shapes may
    differ.
    """
    with tf.Graph().as_default() as g:
        x = _input("x", [None, None])
        rows, columns = tf.unstack(_raw.Shape(input=x), 2)
        pairs = _raw.Reshape(tensor=x, shape=[-1, 2])
        outputs = _outputs(
            pairs=pairs,
            swapped=_raw.Reshape(tensor=x, shape=tf.stack([columns, rows])),
            no_rows=_raw.Reshape(tensor=x[:, :0], shape=[0, 7]),
            joined=tf.concat([np.zeros((0, 2), np.float32), pairs, _f32([[8, 9]])], 0),
            column_sums=tf.reduce_sum(pairs, axis=0),
        )
    return (
        _finish(g),
        [{"x": _rand(1, 3, 4)}, {"x": _rand(2, 1, 6)}, {"x": _rand(3, 0, 4)}],
        outputs,
    )


def reduce_with_empty_axes() -> Trap:
    """An empty list of axes reduces nothing; it means neither every axis nor axis 0."""
    with tf.Graph().as_default() as g:
        x, axes = _input("x", [None, 3]), _input("axes", [None], tf.int32)
        none = tf.constant(_i32([]), name="none")
        outputs = _outputs(
            sum_none=_raw.Sum(input=x, axis=none),
            mean_none=_raw.Mean(input=x, axis=none, keep_dims=True),
            any_none=_raw.Any(input=x > 0.0, axis=none),
            max_first=_raw.Max(input=x, axis=0),
            sum_fed=_raw.Sum(input=x, axis=axes),
        )
    feeds = [{"x": _rand(1, 2, 3), "axes": _i32([])}, {"x": _rand(2, 4, 3), "axes": _i32([-1, 0])}]
    return _finish(g), feeds, outputs


def transpose_pairs() -> Trap:
    """Transposes cancel only if their permutations are inverse and nothing between them depends on
    an axis.
    """

    def permute(tensor: tf.Tensor, *perm: int) -> tf.Tensor:
        return _raw.Transpose(x=tensor, perm=list(perm))

    with tf.Graph().as_default() as g:
        x = _input("x", [3, 3, 3])
        outputs = _outputs(
            twice=permute(permute(x, 1, 2, 0), 1, 2, 0),
            composed=permute(permute(x, 0, 2, 1), 1, 0, 2),
            around_bias=permute(permute(x, 2, 0, 1) + _rand(1, 3), 1, 2, 0),
            around_softmax=permute(_raw.Softmax(logits=permute(x, 2, 1, 0)), 2, 1, 0),
            into_matmul=_raw.BatchMatMulV2(x=permute(x, 1, 0, 2), y=_rand(2, 3, 3, 3)),
        )
    return _finish(g), [{"x": _rand(3, 3, 3, 3)}], outputs


def stale_output_shapes() -> Trap:
    """_output_shapes left from another batch size must not be baked in."""
    with tf.Graph().as_default() as g:
        x = _input("x", [None, 2, 3])
        hidden = _raw.Tanh(x=x, name="hidden")
        batch = _raw.Shape(input=hidden)[0]
        flat = _raw.Reshape(tensor=hidden, shape=tf.stack([batch, -1]), name="flat")
        outputs = _outputs(rows=flat, mean=tf.reduce_sum(flat, axis=0) / tf.cast(batch, tf.float32))
    graph_def = _finish(g)
    for name, shape in (("hidden", [1, 2, 3]), ("flat", [1, 6])):
        _named(graph_def.node, name).attr["_output_shapes"].list.shape.append(
            tf.TensorShape(shape).as_proto()
        )
    return graph_def, [{"x": _rand(1, 4, 2, 3)}, {"x": _rand(2, 1, 2, 3)}], outputs


def stripped_default_attrs() -> Trap:
    """An absent attribute has its op's default, which need not be zero, false or empty."""
    with tf.Graph().as_default() as g:
        x = _input("x", [None, 3, 3, 2])
        y = _batch_norm(_conv(x, _rand(1, 2, 2, 2, 3) / 200), 2, 3, is_training=True, epsilon=1e-4)
        y = _raw.LeakyRelu(features=y)
        y = _raw.MatMul(
            a=_raw.Max(input=y, axis=[1, 2]) + _raw.Min(input=y, axis=[1, 2]), b=_rand(3, 3, 4)
        )
        outputs = _outputs(y=y, best=_raw.ArgMax(input=y, dimension=1), size=_raw.Shape(input=y))
    graph_def = _finish(g)
    for node in graph_def.node:
        for attr in g.get_operation_by_name(node.name).op_def.attr:
            if attr.HasField("default_value") and node.attr.get(attr.name) == attr.default_value:
                del node.attr[attr.name]
    return graph_def, [{"x": _rand(4, 2, 3, 3, 2)}, {"x": _rand(5, 3, 3, 3, 2)}], outputs


def nodes_out_of_order() -> Trap:
    """Nodes may precede their inputs, and an edge names a whole node and a whole port number."""
    with tf.Graph().as_default() as g:
        x = _input("x", [None, 12])
        parts = _raw.Split(axis=1, value=x, num_split=12, name="part")
        scale = _raw.Exp(x=tf.constant(0.5), name="part_1")
        with tf.control_dependencies([scale.op]):
            gap = _raw.Sub(x=parts[10], y=parts[1], name="part/1")
        outputs = _outputs(y=_raw.Mul(x=gap, y=scale, name="part_10") + parts[0])
    ordered = _finish(g)
    _named(ordered.node, "part").input[1] = "x:0"
    graph_def = tf.compat.v1.GraphDef(versions=ordered.versions, node=ordered.node[::-1])
    return graph_def, [{"x": _rand(1, 1, 12)}, {"x": _rand(2, 3, 12)}], outputs + ["part:11"]


# Control flow and functions


def identity_after_switch() -> Trap:
    """An Identity on a Switch port carries that port's liveness; a control edge from the Switch
    does not.
    """
    with tf.Graph().as_default() as g:
        table, index = _input("table", [None]), _input("index", [], tf.int32)
        switch = _raw.Switch(data=index, pred=index < _raw.Size(input=table), name="switch")
        outside = _raw.Identity(input=switch.output_false, name="outside")
        inside = _raw.Identity(input=switch.output_true, name="inside")
        with tf.control_dependencies([outside.op]):
            fallback = tf.constant(-50.0)
        with tf.control_dependencies([inside.op]):
            found = _raw.GatherV2(params=table, indices=index, axis=0)
        outputs = _outputs(y=_raw.Merge(inputs=[fallback, found], name="join").output)
    feeds = [{"table": _rand(1, 4), "index": _i32(2)}, {"table": _rand(2, 3), "index": _i32(9)}]
    return _finish(g), feeds, outputs + ["join:1"]


def loop_variable_grows() -> Trap:
    """A loop variable has neither the shape nor the value it entered with, unless the loop never
    runs.
    """

    def body(
        i: tf.Tensor, rows: tf.Tensor, size_sum: tf.Tensor, _count: tf.Tensor, x: tf.Tensor
    ) -> Sequence[tf.Tensor]:
        return (
            i + 1,
            tf.concat([rows, x * tf.cast(i + 2, tf.float32)], 0),
            size_sum + _raw.Size(input=rows),
        )

    with tf.Graph().as_default() as g:
        x, count = _input("x", [1, 2]), _input("count", [], tf.int32)
        _, rows, size_sum = _loop(
            "grow",
            [tf.constant(0), x, tf.constant(0)],
            [count, x],
            lambda i, _rows, _size_sum, count, _x: i < count,
            body,
        )
        outputs = _outputs(rows=rows, rows_shape=_raw.Shape(input=rows), size_sum=size_sum)
    return _finish(g), [{"x": _rand(1, 1, 2), "count": _i32(count)} for count in (3, 0, 1)], outputs


def if_branches_disagree() -> Trap:
    """If takes any non-zero scalar as true, and its results have only the shape both branches
    share.
    """
    arguments = dict(a=tf.float32, b=tf.float32)
    then_branch = _function("stacked", lambda a, b: [tf.concat([a, b], 0), b], **arguments)
    else_branch = _function("mixed", lambda a, b: [a - b, tf.reduce_sum(a, axis=0)], **arguments)
    with tf.Graph().as_default() as g:
        x, y, selector = _input("x", [2, 3]), _input("y", [2, 3]), _input("selector", [], tf.int32)
        branches = dict(Tout=[tf.float32] * 2, then_branch="stacked", else_branch="mixed")
        first, second = _raw.If(cond=selector, input=[x, y], name="fed", **branches)
        known, _ = _raw.StatelessIf(cond=False, input=[y, x], name="known", **branches)
        outputs = _outputs(
            first=first,
            first_shape=_raw.Shape(input=first),
            second_rank=_raw.Rank(input=second),
            y_first=known,
        )
    feeds = [
        {"x": _rand(1, 2, 3), "y": _rand(2, 2, 3), "selector": _i32(value)}
        for value in (1, 0, -2, 256)
    ]
    return _finish(g, then_branch, else_branch), feeds, outputs + ["fed:1"]


def while_body_only_swaps() -> Trap:
    """A loop body without nodes can still permute its arguments, all at once and with their shapes."""
    arguments = dict(p=tf.bool, q=tf.bool, r=tf.bool, a=tf.float32, b=tf.float32)
    condition = _function("first_flag", lambda p, q, r, a, b: [p], **arguments)
    body = _function("rotate", lambda p, q, r, a, b: [q, r, p, b, a], **arguments)
    with tf.Graph().as_default() as g:
        x, y = _input("x", [2]), _input("y", [3])
        p, q = _input("p", [], tf.bool), _input("q", [], tf.bool)
        *_, a, b = _raw.While(
            input=[p, q, tf.constant(False), x, y],
            cond="first_flag",
            body="rotate",
            output_shapes=[[], [], [], [None], [None]],
            name="loop",
        )
        outputs = _outputs(a=a, b=b, a_shape=_raw.Shape(input=a))
    feeds = [
        {"x": _rand(1, 2), "y": _rand(2, 3), "p": np.array(p), "q": np.array(q)}
        for p, q in ((True, False), (True, True), (False, True))
    ]
    return _finish(g, condition, body), feeds, outputs


def nested_calls() -> Trap:
    """Inlining keeps each call's nodes apart and maps every argument, result and list entry to its
    own tensor.
    """

    def inner(value: tf.Tensor, weight: tf.Tensor) -> Sequence[tf.Tensor]:
        parts = _raw.Split(axis=0, value=value, num_split=3, name="parts")
        top = _raw.TopKV2(input=value, k=2, name="top")
        return [_raw.AddN(inputs=parts, name="x") * weight, top.indices, parts[2], weight]

    def outer(x: tf.Tensor, y: tf.Tensor) -> Sequence[tf.Tensor]:
        types = [tf.float32, tf.int32, tf.float32, tf.float32]
        first = _raw.PartitionedCall(args=[x, tf.constant(2.0)], Tout=types, f="inner", name="call")
        second = _raw.PartitionedCall(args=[y, first[2]], Tout=types, f="inner", name="call_1")
        return [second[0] - first[0], second[1], second[3], second[3]]

    functions = [
        _function("outer", outer, x=tf.float32, y=tf.float32),
        _function("inner", inner, value=tf.float32, weight=tf.float32),
    ]
    with tf.Graph().as_default() as g:
        x, y = _input("x", [None]), _input("y", [None])
        results = _raw.StatefulPartitionedCall(
            args=[y, x], Tout=[tf.float32, tf.int32, tf.float32, tf.float32], f="outer", name="call"
        )
        _raw.Mul(x=results[0], y=results[3], name="call/call/x")
    feeds = [{"x": _rand(1, 3), "y": _rand(2, 3)}, {"x": _rand(3, 6), "y": _rand(4, 6)}]
    return _finish(g, *functions), feeds, ["call/call/x", "call:1", "call:2"]
