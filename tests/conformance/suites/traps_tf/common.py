"""What the traps are built with."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike
from tensorflow.core.framework.function_pb2 import FunctionDef

from case import Array, Feed

Trap = tuple[tf.compat.v1.GraphDef, list[Feed], list[str]]
Body = Callable[..., Sequence[tf.Tensor]]

raw = tf.raw_ops


def noise(seed: int, *shape: int) -> Array:
    return np.asarray(np.random.RandomState(seed).standard_normal(shape), np.float32)


def f32(values: ArrayLike | Sequence[object]) -> Array:
    return np.array(values, np.float32)


def i32(values: ArrayLike) -> Array:
    return np.array(values, np.int32)


def i64(values: ArrayLike) -> Array:
    return np.array(values, np.int64)


def placeholder(
    name: str, shape: Sequence[int | None] | None, dtype: tf.DType = tf.float32
) -> tf.Tensor:
    return raw.Placeholder(dtype=dtype, shape=shape, name=name)


def named_outputs(**tensors: tf.Tensor) -> list[str]:
    """Puts each tensor behind a named Identity, so that its producer is free to be rewritten."""
    return [raw.Identity(input=tensor, name=name).op.name for name, tensor in tensors.items()]


def conv(
    x: tf.Tensor, weights: tf.Tensor | Array, padding: str = "SAME", stride: int = 1, **attrs: Any
) -> tf.Tensor:
    return raw.Conv2D(
        input=x, filter=weights, strides=[1, stride, stride, 1], padding=padding, **attrs
    )


def batch_norm(
    x: tf.Tensor,
    seed: int,
    channels: int,
    is_training: bool = False,
    epsilon: float = 0.05,
    **attrs: Any,
) -> tf.Tensor:
    scale, offset, mean, spread = noise(seed, 4, channels)
    return raw.FusedBatchNormV3(
        x=x,
        scale=scale,
        offset=offset,
        mean=mean,
        variance=spread**2 + 0.1,
        epsilon=epsilon,
        is_training=is_training,
        **attrs,
    ).y


def loop(
    frame: str,
    variables: Sequence[tf.Tensor],
    invariants: Sequence[tf.Tensor],
    condition: Callable[..., tf.Tensor],
    body: Body,
) -> list[tf.Tensor]:
    """Builds an Enter/Merge/Switch/Exit loop; finish adds the back edges."""
    entered = [raw.Enter(data=v, frame_name=frame) for v in variables]
    fixed = [raw.Enter(data=v, frame_name=frame, is_constant=True) for v in invariants]
    with tf.control_dependencies(None):
        merged = [
            raw.Merge(inputs=[v, v], name=f"{frame}/merge_{i}").output
            for i, v in enumerate(entered)
        ]
        with tf.control_dependencies([merged[0].op]):
            again = raw.LoopCond(input=condition(*merged, *fixed))
        switches = [raw.Switch(data=v, pred=again) for v in merged]
        current = [raw.Identity(input=s.output_true) for s in switches]
        with tf.control_dependencies([current[0].op]):
            for i, v in enumerate(body(*current, *fixed)):
                raw.NextIteration(data=v, name=f"{frame}/next_{i}")
        return [raw.Exit(data=s.output_false) for s in switches]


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


def function_def(name: str, body: Body, **arguments: tf.DType) -> FunctionDef:
    """Returns the FunctionDef of body; arguments maps each argument's name to its dtype."""
    function = tf.compat.v1.GraphDef().library.function.add()
    function.signature.name = name
    with tf.Graph().as_default() as g:
        results = body(*[placeholder(arg, None, dtype) for arg, dtype in arguments.items()])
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


def node_named(nodes: Iterable[tf.compat.v1.NodeDef], name: str) -> tf.compat.v1.NodeDef:
    return next(node for node in nodes if node.name == name)


def finish(graph: tf.Graph, *functions: FunctionDef) -> tf.compat.v1.GraphDef:
    graph_def = graph.as_graph_def()
    for node in graph_def.node:
        if node.op == "Merge" and "/merge_" in node.name:
            node.input[1] = node.name.replace("/merge_", "/next_")
    graph_def.library.function.extend(functions)
    return graph_def
