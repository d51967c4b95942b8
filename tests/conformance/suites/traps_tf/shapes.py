"""Shapes, and reading a file."""

import numpy as np
import tensorflow as tf

from suites.traps_tf.common import (
    Trap,
    batch_norm,
    conv,
    f32,
    finish,
    i32,
    named_outputs,
    node_named,
    noise,
    placeholder,
    raw,
)


def strided_slice_masks() -> Trap:
    """Masks override begin and end, and a slice that keeps every element may still reverse or add
    an axis.
    """
    with tf.Graph().as_default() as g:
        x = placeholder("x", [None, 4, 5])
        results = dict(
            flipped=x[:, ::-1],
            new_axis=x[..., None, :],
            mixed=x[-1, None, ..., ::-2],
            clamped=x[:, 9:-9:-3, -9:2],
            nothing=x[:, 3:1],
            overridden=raw.StridedSlice(
                input=x,
                begin=[1, 2, -2],
                end=[1, 3, 0],
                strides=[1, 1, 1],
                begin_mask=0b011,
                end_mask=0b001,
                shrink_axis_mask=0b100,
            ),
        )
        outputs = named_outputs(
            **results, shapes=tf.concat([raw.Shape(input=t) for t in results.values()], 0)
        )
    return finish(g), [{"x": noise(1, 1, 4, 5)}, {"x": noise(2, 3, 4, 5)}], outputs


def reshape_minus_one_and_empty() -> Trap:
    """In a Reshape -1 is solved at run time and 0 is a size; equal-looking partial shapes may
    differ.
    """
    with tf.Graph().as_default() as g:
        x = placeholder("x", [None, None])
        rows, columns = tf.unstack(raw.Shape(input=x), 2)
        pairs = raw.Reshape(tensor=x, shape=[-1, 2])
        outputs = named_outputs(
            pairs=pairs,
            swapped=raw.Reshape(tensor=x, shape=tf.stack([columns, rows])),
            no_rows=raw.Reshape(tensor=x[:, :0], shape=[0, 7]),
            joined=tf.concat([np.zeros((0, 2), np.float32), pairs, f32([[8, 9]])], 0),
            column_sums=tf.reduce_sum(pairs, axis=0),
        )
    return (
        finish(g),
        [{"x": noise(1, 3, 4)}, {"x": noise(2, 1, 6)}, {"x": noise(3, 0, 4)}],
        outputs,
    )


def reduce_with_empty_axes() -> Trap:
    """An empty list of axes reduces nothing; it means neither every axis nor axis 0."""
    with tf.Graph().as_default() as g:
        x, axes = placeholder("x", [None, 3]), placeholder("axes", [None], tf.int32)
        none = tf.constant(i32([]), name="none")
        outputs = named_outputs(
            sum_none=raw.Sum(input=x, axis=none),
            mean_none=raw.Mean(input=x, axis=none, keep_dims=True),
            any_none=raw.Any(input=x > 0.0, axis=none),
            max_first=raw.Max(input=x, axis=0),
            sum_fed=raw.Sum(input=x, axis=axes),
        )
    feeds = [{"x": noise(1, 2, 3), "axes": i32([])}, {"x": noise(2, 4, 3), "axes": i32([-1, 0])}]
    return finish(g), feeds, outputs


def transpose_pairs() -> Trap:
    """Transposes cancel only if their permutations are inverse and nothing between them depends on
    an axis.
    """

    def permute(tensor: tf.Tensor, *perm: int) -> tf.Tensor:
        return raw.Transpose(x=tensor, perm=list(perm))

    with tf.Graph().as_default() as g:
        x = placeholder("x", [3, 3, 3])
        outputs = named_outputs(
            twice=permute(permute(x, 1, 2, 0), 1, 2, 0),
            composed=permute(permute(x, 0, 2, 1), 1, 0, 2),
            around_bias=permute(permute(x, 2, 0, 1) + noise(1, 3), 1, 2, 0),
            around_softmax=permute(raw.Softmax(logits=permute(x, 2, 1, 0)), 2, 1, 0),
            into_matmul=raw.BatchMatMulV2(x=permute(x, 1, 0, 2), y=noise(2, 3, 3, 3)),
        )
    return finish(g), [{"x": noise(3, 3, 3, 3)}], outputs


def stale_output_shapes() -> Trap:
    """_output_shapes left from another batch size must not be baked in."""
    with tf.Graph().as_default() as g:
        x = placeholder("x", [None, 2, 3])
        hidden = raw.Tanh(x=x, name="hidden")
        batch = raw.Shape(input=hidden)[0]
        flat = raw.Reshape(tensor=hidden, shape=tf.stack([batch, -1]), name="flat")
        outputs = named_outputs(
            rows=flat, mean=tf.reduce_sum(flat, axis=0) / tf.cast(batch, tf.float32)
        )
    graph_def = finish(g)
    for name, shape in (("hidden", [1, 2, 3]), ("flat", [1, 6])):
        node_named(graph_def.node, name).attr["_output_shapes"].list.shape.append(
            tf.TensorShape(shape).as_proto()
        )
    return graph_def, [{"x": noise(1, 4, 2, 3)}, {"x": noise(2, 1, 2, 3)}], outputs


def stripped_default_attrs() -> Trap:
    """An absent attribute has its op's default, which need not be zero, false or empty."""
    with tf.Graph().as_default() as g:
        x = placeholder("x", [None, 3, 3, 2])
        y = batch_norm(conv(x, noise(1, 2, 2, 2, 3) / 200), 2, 3, is_training=True, epsilon=1e-4)
        y = raw.LeakyRelu(features=y)
        y = raw.MatMul(
            a=raw.Max(input=y, axis=[1, 2]) + raw.Min(input=y, axis=[1, 2]), b=noise(3, 3, 4)
        )
        outputs = named_outputs(y=y, best=raw.ArgMax(input=y, dimension=1), size=raw.Shape(input=y))
    graph_def = finish(g)
    for node in graph_def.node:
        for attr in g.get_operation_by_name(node.name).op_def.attr:
            if attr.HasField("default_value") and node.attr.get(attr.name) == attr.default_value:
                del node.attr[attr.name]
    return graph_def, [{"x": noise(4, 2, 3, 3, 2)}, {"x": noise(5, 3, 3, 3, 2)}], outputs


def nodes_out_of_order() -> Trap:
    """Nodes may precede their inputs, and an edge names a whole node and a whole port number."""
    with tf.Graph().as_default() as g:
        x = placeholder("x", [None, 12])
        parts = raw.Split(axis=1, value=x, num_split=12, name="part")
        scale = raw.Exp(x=tf.constant(0.5), name="part_1")
        with tf.control_dependencies([scale.op]):
            gap = raw.Sub(x=parts[10], y=parts[1], name="part/1")
        outputs = named_outputs(y=raw.Mul(x=gap, y=scale, name="part_10") + parts[0])
    ordered = finish(g)
    node_named(ordered.node, "part").input[1] = "x:0"
    graph_def = tf.compat.v1.GraphDef(versions=ordered.versions, node=ordered.node[::-1])
    return graph_def, [{"x": noise(1, 1, 12)}, {"x": noise(2, 3, 12)}], outputs + ["part:11"]
