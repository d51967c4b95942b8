"""Arithmetic rewrites."""

import numpy as np
import tensorflow as tf

from suites.traps_tf.common import Trap, f32, finish, i32, named_outputs, noise, placeholder, raw


def neutral_operand_broadcasts() -> Trap:
    """x * 1 and x + 0 are x only when the constant cannot enlarge x, and 0 - x is never x."""
    with tf.Graph().as_default() as g:
        x = placeholder("x", [None, 3])
        outputs = named_outputs(
            times_one=x * np.ones((4, 3), np.float32),
            plus_zero=x + np.zeros((1, 1, 1), np.float32),
            summed=tf.reduce_sum(x / np.ones((4, 1), np.float32), axis=0),
            from_zero=raw.Sub(x=0.0, y=x),
        )
    return finish(g), [{"x": noise(1, 1, 3)}, {"x": noise(2, 4, 3)}], outputs


def zero_times_non_finite() -> Trap:
    """x * 0, x - x and 0 / x are not zero for every float x."""
    with tf.Graph().as_default() as g:
        x = placeholder("x", [5])
        outputs = named_outputs(
            product=raw.IsNan(x=x * 0.0),
            difference=raw.IsNan(x=x - x),
            quotient=raw.IsNan(x=raw.RealDiv(x=0.0, y=x)),
        )
    return finish(g), [{"x": f32([2, np.inf, np.nan, 0, -np.inf])}, {"x": noise(1, 5)}], outputs


def max_of_non_monotonic() -> Trap:
    """Max moves inside a function only if that function never decreases and nothing else reads it."""
    with tf.Graph().as_default() as g:
        x = placeholder("x", [None, 4])
        outputs = named_outputs(
            of_reciprocal=tf.reduce_max(raw.Reciprocal(x=x), axis=1),
            of_negation=tf.reduce_max(-x, axis=1),
            of_square=tf.reduce_max(tf.square(x), axis=1),
            of_rsqrt=tf.reduce_max(raw.Rsqrt(x=tf.abs(x)), axis=1),
            of_fetched=tf.reduce_max(raw.Tanh(x=x, name="squashed"), axis=1),
        )
    feeds = [
        {"x": f32([[-4, 0.25, 3, -0.5]])},
        {"x": f32([[1, -6, 0.5, 2], [-0.2, -3, 0.8, 2.5]])},
    ]
    return finish(g), feeds, outputs + ["squashed"]


def argmax_after_relu() -> Trap:
    """Relu, Relu6 and Floor create ties, so ArgMax and ArgMin cannot look through them."""
    with tf.Graph().as_default() as g:
        x = placeholder("x", [None, 4])
        outputs = named_outputs(
            after_relu=raw.ArgMax(input=tf.nn.relu(x), dimension=1),
            after_relu6=raw.ArgMax(input=tf.nn.relu6(x), dimension=1),
            after_floor=raw.ArgMin(input=tf.floor(x), dimension=1),
        )
    feeds = [
        {"x": f32([[-3, -2, -0.5, -4], [1, 7, 9, 8], [2.9, 2.5, 2.1, 5]])},
        {"x": f32([[-8.2, -8.9, -1, -2]])},
    ]
    return finish(g), feeds, outputs


def rounding_division() -> Trap:
    """A division that rounds is no product with a reciprocal, does not cancel, and rounds even by
    one.
    """
    with tf.Graph().as_default() as g:
        n, x = placeholder("n", [None], tf.int32), placeholder("x", [None])
        outputs = named_outputs(
            truncated=raw.Div(x=n, y=4),
            restored=raw.Div(x=n, y=3) * 3,
            scaled_first=raw.Div(x=n * 6, y=4),
            by_one=raw.FloorDiv(x=x, y=1.0),
        )
    feeds = [
        {"n": i32([7, -7, 13, 100]), "x": f32([2.5, -2.5, 0.75])},
        {"n": i32([-5, 50]), "x": f32([-0.25])},
    ]
    return finish(g), feeds, outputs


def lookalike_nodes() -> Trap:
    """Nodes are the same only if attributes, operand order and the shape and bits of constants
    agree.
    """
    with tf.Graph().as_default() as g:
        x, y = placeholder("x", [2, 2]), placeholder("y", [2, 2])
        outputs = named_outputs(
            slopes=raw.LeakyRelu(features=x, alpha=0.1) - raw.LeakyRelu(features=x, alpha=0.7),
            products=raw.MatMul(a=x, b=y) - raw.MatMul(a=x, b=y, transpose_b=True),
            order=(x - y) * (y - x),
            layout=(x + f32([[1, 5]])) - (x + f32([[1], [5]])),
            zeros=tf.tanh(x / tf.constant(0.0, name="zero"))
            - tf.tanh(x / tf.constant(-0.0, name="minus_zero")),
        )
    return finish(g), [{"x": f32([[1, -2], [-3, 4]]), "y": noise(1, 2, 2)}], outputs
