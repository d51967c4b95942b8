"""GraphDefs: made names, unknown ops, and the limits of kernels."""

from typing import Any

import numpy as np
import tensorflow as tf

from case import Feed
from suites.traps_tf.common import Trap, f32, i32, i64, named_outputs, noise, placeholder, raw

_UNKNOWN_OP = dict.fromkeys(
    ("run", "fast", "verify", "auto", "blind"), "it stands for any op that tenon does not know"
)
EXEMPT = {
    "new_nodes_on_unknown_op": _UNKNOWN_OP,
    "decoded_bytes_are_reshaped": _UNKNOWN_OP,
    "stale_batch_after_colour_conversion": _UNKNOWN_OP,
}


def _finish(graph: tf.Graph, feeds: list[Feed], producer: int | None = None) -> Trap:
    graph_def = graph.as_graph_def()
    if producer is not None:
        graph_def.versions.producer = producer
    return graph_def, feeds, ["y"]


def default_session_scale_and_shift() -> Trap:
    """No node may be called NAME/Const beside a batch norm NAME: Grappler overwrites it with the epsilon."""
    with tf.Graph().as_default() as g:
        scaled = raw.Mul(x=placeholder("x", [None, 2, 2, 3]), y=noise(1, 3))
        raw.Add(x=scaled, y=noise(2, 3), name="y")
    return _finish(g, [{"x": noise(0, 1, 2, 2, 3)}])


def new_nodes_on_unknown_op() -> Trap:
    """A node that a rule builds on the result of an unknown op still needs its attribute T.

    _output_shapes tells that result's shape but not its dtype. DeepCopy stands for any op that the
    optimiser does not know, so only `opt` can be checked here.
    """
    with tf.Graph().as_default() as g:
        copy = raw.DeepCopy(x=placeholder("x", [2, 3, 4]))
        turned = tf.transpose(tf.transpose(copy, [1, 0, 2]), [0, 2, 1])
        padded = tf.pad(tf.pad(copy, [[0, 0], [1, 0], [0, 0]]), [[0, 0], [0, 0], [0, 2]])
        outputs = named_outputs(turned=turned, padded=padded)
    return g.as_graph_def(add_shapes=True), [{"x": noise(1, 2, 3, 4)}], outputs


def parsed_numbers_are_clamped() -> Trap:
    """Clamps that merge into one op state their dtype, also after an op that parses text."""
    with tf.Graph().as_default() as g:
        numbers = raw.StringToNumber(
            string_tensor=placeholder("x", [None], tf.string), out_type=tf.float32
        )
        outputs = named_outputs(y=tf.minimum(tf.maximum(numbers, 0.0), 6.0))
    return g.as_graph_def(), [{"x": np.array([b"-1.5", b"2.25", b"40"])}], outputs


def decoded_bytes_are_reshaped() -> Trap:
    """A view that replaces two others states its dtype, also after an op that decodes its input."""
    with tf.Graph().as_default() as g:
        pixels = raw.DecodeRaw(bytes=placeholder("x", [], tf.string), out_type=tf.uint8)
        outputs = named_outputs(
            y=tf.cast(tf.expand_dims(tf.reshape(pixels, [2, 2, 3]), 0), tf.float32)
        )
    return g.as_graph_def(), [{"x": np.array(b"twelve bytes")}], outputs


def stale_batch_after_colour_conversion() -> Trap:
    """A shape recorded for one batch does not bind an op's result once the input's batch is free."""
    with tf.Graph().as_default() as g:
        colours = raw.RGBToHSV(images=placeholder("x", [1, 2, 3]))
        outputs = named_outputs(y=raw.Shape(input=colours) * 2)
    graph_def = g.as_graph_def(add_shapes=True)
    source = graph_def.node[0]
    source.attr["shape"].shape.dim[0].size = source.attr["_output_shapes"].list.shape[0].dim[
        0
    ].size = -1
    return graph_def, [{"x": np.abs(noise(n, n, 2, 3))} for n in (1, 4)], outputs


def recursive_function() -> Trap:
    """What stands for a recursive call inside tenon is no op, and must not reach the file."""
    graph_def = tf.compat.v1.GraphDef()
    graph_def.versions.producer = 1087
    int32 = tf.int32.as_datatype_enum

    def node(nodes: Any, name: str, op: str, *inputs: str, **types: int) -> Any:
        made = nodes.add(name=name, op=op, input=inputs)
        for key, value in types.items():
            made.attr[key].type = value
        return made

    def one(nodes: Any) -> None:
        node(nodes, "one", "Const", dtype=int32).attr["value"].tensor.CopyFrom(
            tf.make_tensor_proto(1)
        )

    def function(name: str, result: str) -> Any:
        made = graph_def.library.function.add()
        made.signature.name = name
        made.signature.input_arg.add(name="n", type=int32)
        made.signature.output_arg.add(name="r", type=int32)
        made.ret["r"] = result
        return made.node_def

    branch = node(function("Factorial", "pick:output:0"), "pick", "If", "n", "n", Tcond=int32)
    branch.attr["Tin"].list.type.append(int32)
    branch.attr["Tout"].list.type.append(int32)
    branch.attr["then_branch"].func.name, branch.attr["else_branch"].func.name = "Step", "Base"
    one(function("Base", "one:output:0"))
    step = function("Step", "product:z:0")
    one(step)
    node(step, "less", "Sub", "n", "one:output:0", T=int32)
    node(step, "rest", "Factorial", "less:z:0")
    node(step, "product", "Mul", "n", "rest:r:0", T=int32)
    node(graph_def.node, "x", "Placeholder", dtype=int32).attr["shape"].shape.SetInParent()
    node(graph_def.node, "y", "Factorial", "x")
    return graph_def, [{"x": np.array(5, np.int32)}], ["y"]


def broadcast_over_six_axes() -> Trap:
    """TensorFlow broadcasts over at most five runs of axes, and sinking a Transpose can make six of two."""
    with tf.Graph().as_default() as g:
        turned = raw.Transpose(x=placeholder("x", [2, 3, 2, 3, 2, 3]), perm=[0, 2, 4, 1, 3, 5])
        raw.Transpose(x=raw.Mul(x=turned, y=noise(1, 3, 3, 3)), perm=[0, 3, 1, 4, 2, 5], name="y")
    return _finish(g, [{"x": noise(0, 2, 3, 2, 3, 2, 3)}])


def depthwise_strides_are_equal() -> Trap:
    """A depthwise convolution takes no unequal strides, even on one channel."""
    with tf.Graph().as_default() as g:
        rows = raw.MaxPool(
            input=placeholder("x", [1, 4, 4, 1]),
            ksize=[1] * 4,
            strides=[1, 2, 1, 1],
            padding="VALID",
        )
        raw.DepthwiseConv2dNative(
            input=rows, filter=noise(1, 1, 1, 1, 3), strides=[1] * 4, padding="VALID", name="y"
        )
    return _finish(g, [{"x": noise(0, 1, 4, 4, 1)}])


def unsigned_sum_without_a_producer() -> Trap:
    """Add, unlike AddV2, takes no uint16, uint32 or uint64, whatever the producer version says."""
    with tf.Graph().as_default() as g:
        more = raw.AddV2(x=placeholder("x", [2], tf.uint32), y=np.uint32(3))
        raw.AddV2(x=more, y=np.uint32(4), name="y")
    return _finish(g, [{"x": np.array([1, 2], np.uint32)}], producer=0)


def shape_before_and_after_reversal() -> Trap:
    """Sharing two equal shapes is right, and a check must not blame it for lengths that the check made up."""
    with tf.Graph().as_default() as g:
        x, lengths = placeholder("x", [None, None]), placeholder("lengths", [None], tf.int32)
        turned = tf.reverse_sequence(x, lengths, seq_axis=1, batch_axis=0)
        outputs = named_outputs(y=turned, after=tf.shape(turned) + 1, before=tf.shape(x) * 2)
    return g.as_graph_def(), [{"x": noise(1, 2, 4), "lengths": i32([4, 2])}], outputs


def tables_that_look_alike() -> Trap:
    """Two tables with equal attributes are two tables, and each keeps the node that fills it."""

    def look_up(keys: tf.Tensor, name: str, values: list[float]) -> tf.Tensor:
        table = raw.HashTableV2(
            key_dtype=tf.int64, value_dtype=tf.float32, use_node_name_sharing=True, name=name
        )
        fill = raw.LookupTableImportV2(table_handle=table, keys=i64([3, 5, 8]), values=f32(values))
        with tf.control_dependencies([fill]):
            return raw.LookupTableFindV2(table_handle=table, keys=keys, default_value=-1.0)

    with tf.Graph().as_default() as g:
        x = placeholder("x", [None], tf.int64)
        outputs = named_outputs(y=look_up(x, "a", [1, 2, 3]) * 1.0 + look_up(x, "b", [10, 20, 30]))
    return g.as_graph_def(), [{"x": i64([5, 4, 8, 3])}], outputs
