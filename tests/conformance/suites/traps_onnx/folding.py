"""Constant folding, no-ops and common subexpressions."""

import numpy as np

from suites.traps_onnx.common import (
    Trap,
    f32,
    feeds,
    i64,
    noise,
    parse,
)


def integer_division_signs() -> Trap:
    """Integer Div truncates toward zero; Mod has the divisor's sign, or the dividend's with fmod."""
    return parse(
        """
        g (int64[6] x) => (int64[6] quotient, int64[6] modulo, int64[6] remainder) {
            q = Div(a, b)
            m = Mod(a, b)
            r = Mod<fmod = 1>(a, b)
            quotient = Add(x, q)
            modulo = Add(x, m)
            remainder = Add(x, r)
        }""",
        a=i64([-13, 13, -13, 13, -1, -12]),
        b=i64([5, -5, -5, 5, 9, 4]),
    ), [{"x": np.arange(6, dtype=np.int64)}]


def lossy_cast_chains() -> Trap:
    """A Cast may be skipped only if its type holds every value of its input."""
    return parse("""
        g (float[5] x, int32[4] k) => (float[5] whole, int32[4] low_byte) {
            a = Cast<to = 6>(x)
            whole = Cast<to = 1>(a)
            b = Cast<to = 2>(k)
            low_byte = Cast<to = 6>(b)
        }"""), [
        {"x": f32([-3.75, -0.5, 0, 0.625, 41.5]), "k": np.array([7, 256, 1000, -3], np.int32)}
    ]


def random_draws_stay_distinct() -> Trap:
    """Two unseeded random nodes are not a common subexpression."""
    return parse(
        """
        g (float[64] x) => (bool differ) {
            a = RandomUniformLike(x)
            b = RandomUniformLike(x)
            d = Sub(a, b)
            gap = Abs(d)
            widest = ReduceMax<keepdims = 0>(gap)
            differ = Greater(widest, margin)
        }""",
        margin=f32(0.01),
    ), feeds((64,))


def overridable_initializer() -> Trap:
    """An initializer that is also a graph input is a default the caller may replace."""
    x = noise(1, 2, 3)
    return parse(
        """
        g (float[2,3] x, float[3] gain, float offset) => (float[2,3] y) {
            squared = Mul(gain, gain)
            scaled = Mul(x, squared)
            y = Add(scaled, offset)
        }""",
        gain=f32([1, 2, 3]),
        offset=f32(0),
    ), [{"x": x}, {"x": x, "gain": f32([4, 0.5, -2])}, {"x": x, "offset": f32(7)}]


def size_of_generated_constants() -> Trap:
    """ConstantOfShape, Expand and Tile must not be folded into megabytes of stored data."""
    return parse(
        """
        g (float[1024] x) => (float[1024] y) {
            filled = ConstantOfShape<value = float[1] {0.5}>(square)
            spread = Expand(row, square)
            tiled = Tile(patch, repeats)
            a = Add(x, filled)
            b = Mul(a, spread)
            c = Add(b, tiled)
            y = ReduceMax<axes = [0], keepdims = 0>(c)
        }""",
        square=i64([1024, 1024]),
        row=noise(1, 1024),
        patch=noise(2, 4, 4),
        repeats=i64([256, 256]),
    ), feeds((1024,))


def size_of_quantized_weights() -> Trap:
    """Weights behind DequantizeLinear stay 8-bit, and their scales run along the stated axis."""
    rng = np.random.default_rng(1)
    return parse(
        """
        g (float[2,128] x) => (float[2,128] y) {
            w = DequantizeLinear<axis = 0>(stored, step, origin)
            y = Gemm<transB = 1>(x, w)
        }""",
        opset=19,
        stored=rng.integers(-100, 100, (128, 128)).astype(np.int8),
        step=f32(rng.uniform(0.001, 0.01, 128)),
        origin=rng.integers(-20, 20, 128).astype(np.int8),
    ), feeds((2, 128))


def neutral_operand_broadcasts() -> Trap:
    """Adding zeros, multiplying by ones and Expand are no-ops only if the shape stays the same."""
    return parse(
        """
        g (float[N,3] x) => (float[?,?] a, float[?,?,?] b, float[?,?] c) {
            p = Add(x, zeros)
            a = Neg(p)
            q = Mul(x, one)
            b = Abs(q)
            r = Expand(x, target)
            c = Relu(r)
        }""",
        zeros=np.zeros((4, 3), np.float32),
        one=f32([[[1]]]),
        target=i64([4, 1]),
    ), feeds((1, 3), (4, 3))


def clip_ranges_do_not_overlap() -> Trap:
    """Chained Relu and Clip nodes give the intersection of their ranges only if it is not empty."""
    return parse(
        """
        g (float[7] x) => (float[7] raised, float[7] floored) {
            a = Clip(x, minus_four, minus_one)
            raised = Clip(a, two, five)
            b = Clip(x, minus_four, minus_two)
            floored = Relu(b)
        }""",
        minus_four=f32(-4),
        minus_two=f32(-2),
        minus_one=f32(-1),
        two=f32(2),
        five=f32(5),
    ), [{"x": f32([-9, -3, -1.5, 0, 1, 3, 9])}]


def twins_differ_in_detail() -> Trap:
    """Nodes are equal only if their attributes, operand order and number of outputs all agree."""
    return parse("""
        g (float[6,6] x, float[6,6] z) => (float[12,6] leaky, float[12,6] minus, float[5,6] heads) {
            a = LeakyRelu(x)
            b = LeakyRelu<alpha = 0.5>(x)
            leaky = Concat<axis = 0>(a, b)
            c = Sub(x, z)
            d = Sub(z, x)
            minus = Concat<axis = 0>(c, d)
            h1, h2 = Split(x)
            t1, t2, t3 = Split(x)
            heads = Concat<axis = 0>(h1, t1)
        }"""), [{"x": noise(1, 6, 6), "z": noise(2, 6, 6)}]


def signed_zero_constants() -> Trap:
    """The constants 0.0 and -0.0 compare equal but are not interchangeable."""
    return parse(
        """
        g (float[3] x) => (float[3] y) {
            a = Div(x, plus)
            b = Div(x, minus)
            sa = Sign(a)
            sb = Sign(b)
            y = Sub(sa, sb)
        }""",
        plus=f32([0.0]),
        minus=f32([-0.0]),
    ), [{"x": f32([1.5, -2, 3])}]


def outputs_keep_their_names() -> Trap:
    """Every output keeps its name and place, even if it equals an input, a constant or another
    output.
    """
    return parse(
        """
        g (float[3] x) => (float[3] twin, float[3] echo, float[3] y, float[3] fixed, float[3] alias) {
            echo = Identity(x)
            y = Tanh(x)
            twin = Tanh(x)
            alias = Identity(y)
            fixed = Neg(k)
        }""",
        k=f32([1, 2, 3]),
    ), feeds((3,))
