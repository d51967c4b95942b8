"""Constant folding."""

import numpy as np
import tensorflow as tf

from suites.traps_tf.common import (
    Trap,
    f32,
    finish,
    i32,
    named_outputs,
    node_named,
    noise,
    placeholder,
    raw,
)


def floor_div_mod_signs() -> Trap:
    """FloorDiv rounds down and FloorMod takes the divisor's sign, folded or run."""
    with tf.Graph().as_default() as g:
        x = placeholder("x", [4], tf.int32)
        top, bottom = i32([11, -11, 11, -11]), i32([4, 4, -4, -4])
        outputs = named_outputs(
            folded_div=x + raw.FloorDiv(x=top, y=bottom),
            folded_mod=x + raw.FloorMod(x=top, y=bottom),
            folded_truncated=x + raw.TruncateMod(x=top, y=bottom),
            folded_float=tf.cast(x, tf.float32) + raw.FloorMod(x=f32(top) / 2, y=f32(bottom)),
            run_div=raw.FloorDiv(x=x, y=bottom),
            run_mod=raw.FloorMod(x=x, y=bottom),
        )
    return finish(g), [{"x": i32([-9, 9, -9, 9])}, {"x": i32([0, -1, 1, -8])}], outputs


def lossy_cast_chain() -> Trap:
    """A Cast through a narrower type and back is not the identity."""

    def through(tensor: tf.Tensor, dtype: tf.DType) -> tf.Tensor:
        return tf.cast(tf.cast(tensor, dtype), tensor.dtype)

    with tf.Graph().as_default() as g:
        x, n = placeholder("x", [None]), placeholder("n", [None], tf.int32)
        outputs = named_outputs(
            via_int=through(x, tf.int32),
            via_bool=through(x, tf.bool),
            via_half=through(x + 3000.0, tf.float16) - 3000.0,
            via_byte=through(n, tf.uint8),
            folded=x + through(tf.constant(-2.75), tf.int32),
        )
    feeds = [
        {"x": f32([-1.6, 0.0, 0.4, 2.7]), "n": i32([300, -1, 256])},
        {"x": f32([5.5, -0.3]), "n": i32([-200])},
    ]
    return finish(g), feeds, outputs


def random_draws_stay_apart() -> Trap:
    """Two stateful random ops with equal inputs and attributes draw different numbers."""
    with tf.Graph().as_default() as g:
        x = placeholder("x", [64])
        size = tf.constant([64])
        first = raw.RandomUniform(shape=size, dtype=tf.float32, name="first")
        second = raw.RandomUniform(shape=size, dtype=tf.float32, name="second")
        outputs = named_outputs(
            differ=tf.reduce_any(tf.not_equal(x + first, x + second), axis=0),
            in_range=tf.reduce_all(tf.logical_and(first >= 0.0, first < 1.0), axis=0),
        )
    return finish(g), [{"x": noise(1, 64)}, {"x": noise(2, 64)}], outputs


def placeholder_default_is_fed() -> Trap:
    """A PlaceholderWithDefault is an input: neither its default's value nor its default's shape is
    constant.
    """
    with tf.Graph().as_default() as g:
        x = placeholder("x", [3])
        gain = raw.PlaceholderWithDefault(input=f32([[1, 1, 1]]), shape=[None, 3], name="gain")
        outputs = named_outputs(y=x * (gain * 2.0), gain_shape=raw.Shape(input=gain))
    feeds = [
        {"x": noise(1, 3), "gain": noise(2, 4, 3)},
        {"x": noise(3, 3), "gain": noise(4, 1, 3)},
        {"x": noise(5, 3)},
    ]
    return finish(g), feeds, outputs


def huge_fill_and_tile() -> Trap:
    """Folding must not turn a few bytes of Fill and Tile into megabytes of constants."""
    with tf.Graph().as_default() as g:
        x = placeholder("x", [1024])
        tiled = raw.Tile(input=noise(1, 4, 8), multiples=[512, 128], name="tiled")
        filled = raw.Fill(dims=[2048, 1024], value=0.25, name="filled")
        outputs = named_outputs(
            high=tf.reduce_max(tiled * x, axis=0), low=tf.reduce_min(filled - x, axis=0)
        )
    return finish(g), [{"x": noise(2, 1024)}], outputs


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
        x = placeholder("x", [2, 3])

        def blank(name: str, dtype: tf.DType) -> tf.Tensor:
            return tf.constant(np.zeros((2, 3), dtype), name=name)

        outputs = named_outputs(
            product=x * blank("starts_with_one", np.float32),
            total=x + blank("starts_with_zero", np.float32),
            clipped=tf.maximum(x, blank("no_values", np.float32)),
            counted=x + tf.cast(blank("counts", np.int64), tf.float32),
            chosen=raw.SelectV2(condition=blank("mask", np.bool_), t=x, e=-x),
        )
    graph_def = finish(g)
    for name, (field, values) in stored.items():
        tensor = node_named(graph_def.node, name).attr["value"].tensor
        tensor.ClearField("tensor_content")
        getattr(tensor, field)[:] = values
    return graph_def, [{"x": noise(1, 2, 3)}, {"x": noise(2, 2, 3)}], outputs


def cond_branch_constants() -> Trap:
    """A constant folded or shared inside a branch keeps the control input that ties it to that
    branch.
    """
    with tf.Graph().as_default() as g:
        x, flag = placeholder("x", [2]), placeholder("flag", [], tf.bool)
        switch = raw.Switch(data=flag, pred=flag, name="switch")
        no = raw.Identity(input=switch.output_false, name="no")
        yes = raw.Identity(input=switch.output_true, name="yes")
        with tf.control_dependencies([no.op]):
            if_no = tf.constant(2.0, name="two_if_no") - tf.constant(7.0, name="seven_if_no")
        with tf.control_dependencies([yes.op]):
            if_yes = tf.constant(2.0, name="two_if_yes") * tf.constant(7.0, name="seven_if_yes")
        outputs = named_outputs(y=x + raw.Merge(inputs=[if_no, if_yes], name="join").output)
    feeds = [{"x": noise(1, 2), "flag": np.array(flag)} for flag in (True, False)]
    return finish(g), feeds, outputs
