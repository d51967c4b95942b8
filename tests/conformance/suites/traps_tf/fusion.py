"""Fusion."""

import tensorflow as tf

from suites.traps_tf.common import (
    Trap,
    batch_norm,
    conv,
    finish,
    named_outputs,
    noise,
    placeholder,
    raw,
)


def conv_batchnorm_shared_weights() -> Trap:
    """Folding a batch norm into shared weights must leave their other readers alone."""
    with tf.Graph().as_default() as g:
        x = placeholder("x", [None, 5, 5, 2])
        weights = tf.constant(noise(1, 3, 3, 2, 3), name="weights")
        outputs = named_outputs(
            first=batch_norm(conv(x, weights), 2, 3),
            second=batch_norm(conv(x, weights, "VALID"), 3, 3),
            plain=conv(x, weights, stride=2),
        )
    return finish(g), [{"x": noise(4, 1, 5, 5, 2)}, {"x": noise(5, 3, 5, 5, 2)}], outputs


def depthwise_multiplier_batchnorm() -> Trap:
    """Output channel c * multiplier + m of a depthwise convolution comes from filter[:, :, c, m]."""
    with tf.Graph().as_default() as g:
        x = placeholder("x", [None, 4, 4, 3])
        y = raw.DepthwiseConv2dNative(
            input=x, filter=noise(1, 3, 3, 3, 2), strides=[1, 1, 1, 1], padding="SAME"
        )
        y = raw.BiasAdd(value=y, bias=noise(2, 6))
        outputs = named_outputs(y=batch_norm(y, 3, 6))
    return finish(g), [{"x": noise(4, 1, 4, 4, 3)}, {"x": noise(5, 2, 4, 4, 3)}], outputs


def batchnorm_in_training_mode() -> Trap:
    """With is_training=true a batch norm uses the batch's statistics, whatever constants it is
    given.
    """
    with tf.Graph().as_default() as g:
        x = placeholder("x", [None, 3, 3, 2])
        outputs = named_outputs(y=batch_norm(conv(x, noise(1, 2, 2, 2, 3)), 2, 3, is_training=True))
        batch_norm(x, 3, 2, is_training=True, name="statistics")
    feeds = [{"x": noise(4, 1, 3, 3, 2) + 2}, {"x": noise(5, 4, 3, 3, 2) * 3}]
    return finish(g), feeds, outputs + ["statistics:1", "statistics:2"]


def fused_intermediate_is_observed() -> Trap:
    """A convolution that is also fetched, or read twice, keeps its unscaled value."""
    with tf.Graph().as_default() as g:
        x = placeholder("x", [None, 4, 4, 2])
        fetched = conv(x, noise(1, 3, 3, 2, 3), name="fetched")
        reread = raw.BiasAdd(value=conv(x, noise(2, 1, 1, 2, 3)), bias=noise(3, 3), name="reread")
        outputs = named_outputs(
            normalised=tf.nn.relu(batch_norm(fetched, 4, 3)),
            residual=batch_norm(reread, 5, 3) + reread,
        )
    feeds = [{"x": noise(6, 1, 4, 4, 2)}, {"x": noise(7, 2, 4, 4, 2)}]
    return finish(g), feeds, outputs + ["fetched"]


def matmul_transposed_scale_and_bias() -> Trap:
    """A scale folds into the rows of transposed weights, and an addend that is no vector is no
    BiasAdd.
    """
    with tf.Graph().as_default() as g:
        x = placeholder("x", [3, 3])
        outputs = named_outputs(
            scaled=raw.MatMul(a=x, b=noise(1, 3, 3), transpose_b=True) * noise(2, 3) + noise(3, 3),
            row_bias=raw.MatMul(a=x, b=noise(4, 3, 3), transpose_a=True) + noise(5, 1, 3),
            column_bias=raw.MatMul(a=x, b=noise(6, 3, 3)) + noise(7, 3, 1),
        )
    return finish(g), [{"x": noise(8, 3, 3)}, {"x": noise(9, 3, 3)}], outputs


def pad_before_same_conv() -> Trap:
    """A Pad merges into a convolution only with zeros, and on top of the padding that SAME adds."""
    with tf.Graph().as_default() as g:
        x = placeholder("x", [1, None, None, 2])
        ring = [[0, 0], [1, 1], [1, 1], [0, 0]]
        outputs = named_outputs(
            same=conv(
                raw.Pad(input=x, paddings=[[0, 0], [1, 0], [2, 1], [0, 0]]),
                noise(1, 3, 3, 2, 2),
                stride=2,
            ),
            strided=conv(raw.Pad(input=x, paddings=ring), noise(2, 3, 3, 2, 2), "VALID", stride=2),
            non_zero=conv(
                raw.PadV2(input=x, paddings=ring, constant_values=1.5),
                noise(3, 3, 3, 2, 2),
                "VALID",
            ),
        )
    return finish(g), [{"x": noise(4, 1, 6, 6, 2)}, {"x": noise(5, 1, 5, 7, 2)}], outputs


def space_to_batch_conv() -> Trap:
    """SpaceToBatchND, Conv2D, BatchToSpaceND is a dilated convolution with its own rates, paddings
    and crops.
    """
    with tf.Graph().as_default() as g:
        x = placeholder("x", [None, 7, 8, 2])
        y = raw.SpaceToBatchND(input=x, block_shape=[2, 3], paddings=[[3, 2], [1, 3]])
        y = conv(y, noise(1, 3, 2, 2, 3), "VALID")
        y = raw.BatchToSpaceND(input=y, block_shape=[2, 3], crops=[[0, 1], [0, 1]])
        outputs = named_outputs(y=batch_norm(y, 2, 3))
    return finish(g), [{"x": noise(3, 1, 7, 8, 2)}, {"x": noise(4, 2, 7, 8, 2)}], outputs
