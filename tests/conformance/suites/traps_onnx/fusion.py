"""Convolutions, matrix products and their neighbours."""

import numpy as np

from suites.traps_onnx.common import (
    Trap,
    batch_norm,
    f32,
    feeds,
    i64,
    noise,
    parse,
)


def conv_batch_norm_shared_weights() -> Trap:
    """Folding a BatchNormalization must not alter weights that another Conv reads."""
    return parse(
        """
        g (float[1,2,5,5] x, float[1,2,5,5] z) => (float[1,3,3,3] y1, float[1,3,3,3] y2) {
            c1 = Conv(x, w, b)
            y1 = BatchNormalization(c1, scale1, shift1, mean1, var1)
            c2 = Conv(z, w, b)
            y2 = BatchNormalization<epsilon = 0.25>(c2, scale2, shift2, mean2, var2)
        }""",
        w=noise(1, 3, 2, 3, 3),
        b=noise(2, 3),
        **batch_norm(3, 3, "1"),
        **batch_norm(4, 3, "2"),
    ), [{"x": noise(5, 1, 2, 5, 5), "z": noise(6, 1, 2, 5, 5)}]


def conv_result_is_also_output() -> Trap:
    """A value that is a graph output survives the fusion of its only consumer."""
    return parse(
        """
        g (float[1,4,4,4] x) => (float[1,4,4,4] raw, float[1,4,4,4] y) {
            raw = Conv<group = 2, pads = [1, 1, 1, 1]>(x, w)
            normed = BatchNormalization(raw, scale, shift, mean, var)
            y = Relu(normed)
        }""",
        w=noise(1, 4, 2, 3, 3),
        **batch_norm(2, 4),
    ), feeds((1, 4, 4, 4))


def conv_transpose_batch_norm() -> Trap:
    """The output channels of ConvTranspose weights lie on axis 1, group by group."""
    return parse(
        """
        g (float[1,4,3,3] x) => (float[1,4,6,6] plain, float[1,4,6,6] grouped) {
            a = ConvTranspose<strides = [2, 2]>(x, w1)
            plain = BatchNormalization(a, scale1, shift1, mean1, var1)
            b = ConvTranspose<strides = [2, 2], group = 2>(x, w2)
            grouped = BatchNormalization(b, scale2, shift2, mean2, var2)
        }""",
        w1=noise(1, 4, 4, 2, 2),
        w2=noise(2, 4, 2, 2, 2),
        **batch_norm(3, 4, "1"),
        **batch_norm(4, 4, "2"),
    ), feeds((1, 4, 3, 3))


def conv_operand_along_width() -> Trap:
    """A vector added to or multiplied with a Conv result runs along the last axis, not the
    channels.
    """
    return parse(
        """
        g (float[1,2,4,4] x) => (float[1,3,3,3] added, float[1,3,3,3] scaled) {
            a = Conv(x, w1)
            added = Add(a, v)
            b = Conv(x, w2, bias)
            scaled = Mul(b, v)
        }""",
        w1=noise(1, 3, 2, 2, 2),
        w2=noise(2, 3, 2, 2, 2),
        bias=noise(3, 3),
        v=f32([2, -3, 5]),
    ), feeds((1, 2, 4, 4))


def cropping_pad_before_conv() -> Trap:
    """A Pad with negative amounts crops, and does not cancel against the pads of a Conv."""
    return parse(
        """
        g (float[1,2,6,6] x) => (float[1,2,5,6] y) {
            p = Pad(x, amounts)
            y = Conv<pads = [1, 1, 1, 1]>(p, w)
        }""",
        amounts=i64([0, 0, -1, 1, 0, 0, 0, -1]),
        w=noise(1, 2, 2, 3, 3),
    ), feeds((1, 2, 6, 6))


def zero_pad_before_max_pool() -> Trap:
    """Zeros from a Pad take part in a maximum; the pads of MaxPool do not."""
    return parse(
        """
        g (float[1,2,4,4] x) => (float[1,2,4,4] y) {
            p = Pad(x, amounts)
            y = MaxPool<kernel_shape = [3, 3]>(p)
        }""",
        amounts=i64([0, 0, 1, 1, 0, 0, 1, 1]),
    ), [{"x": -1 - np.abs(noise(1, 1, 2, 4, 4))}]


def matmul_addend_widens_result() -> Trap:
    """MatMul and Add form a Gemm only if the addend broadcasts to the product's own shape."""
    return parse(
        """
        g (float[1,4] x, float[2,3,4] z) => (float[3,5] taller, float[2,2,3,5] deeper) {
            a = MatMul(x, w1)
            taller = Add(a, rows)
            b = MatMul(z, w2)
            deeper = Add(b, planes)
        }""",
        w1=noise(1, 4, 5),
        w2=noise(2, 4, 5),
        rows=noise(3, 3, 5),
        planes=noise(4, 2, 1, 1, 5),
    ), [{"x": noise(5, 1, 4), "z": noise(6, 2, 3, 4)}]


def gemm_alpha_beta() -> Trap:
    """Whatever is folded into the bias of a Gemm gets multiplied by beta."""
    return parse(
        """
        g (float[3,4] x) => (float[3,4] added, float[3,4] normed) {
            a = Gemm<alpha = 2.0, beta = 0.25, transB = 1>(x, w1, c1)
            added = Add(a, extra)
            b = Gemm<alpha = 0.5, beta = 3.0>(x, w2, c2)
            normed = BatchNormalization(b, scale, shift, mean, var)
        }""",
        w1=noise(1, 4, 4),
        w2=noise(2, 4, 4),
        c1=noise(3, 4),
        c2=noise(4, 4),
        extra=f32([4, -8, 2, 6]),
        **batch_norm(5, 4),
    ), feeds((3, 4))
