"""Small ONNX models that a careless graph rewrite or shape function gets wrong.

Each public function returns (model, feeds), and its docstring is the rule it
protects. The right answer is the model run exactly as written. An optimised
model must be valid, accept every feed, and give outputs of the same names,
order, types, shapes and values. In the cases named size_of_*, it must also be
not much larger than the original.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
import onnx.numpy_helper
import onnx.parser
from numpy.typing import ArrayLike

from case import Array, Feed

Trap = tuple[onnx.ModelProto, list[Feed]]

_INT64_MAX = 2**63 - 1
_INT64_MIN = -(2**63)


def _model(
    text: str, opset: int = 17, domain: str | None = None, **initializers: Any
) -> onnx.ModelProto:
    imports = f'"" : {opset}' + (f', "{domain}" : 1' if domain else "")
    model = onnx.parser.parse_model(f"<ir_version: 9, opset_import: [{imports}]>\n{text}")
    for name, value in initializers.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(value, name))
    return model


def _noise(seed: int, *shape: int) -> Array:
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def _feeds(*shapes: Sequence[int]) -> list[Feed]:
    return [{"x": _noise(100 + i, *shape)} for i, shape in enumerate(shapes)]


def _f32(value: ArrayLike) -> Array:
    return np.array(value, np.float32)


def _i64(value: ArrayLike) -> Array:
    return np.array(value, np.int64)


def _batch_norm(seed: int, channels: int, suffix: str = "") -> dict[str, Any]:
    rng = np.random.default_rng(seed)
    return {
        "scale" + suffix: _f32(rng.permutation(channels) + 1.5),
        "shift" + suffix: _f32(rng.uniform(1, 2, channels)),
        "mean" + suffix: _f32(rng.uniform(-1, 0, channels)),
        "var" + suffix: _f32(rng.uniform(0.5, 1.5, channels)),
    }


# Constant folding


def integer_division_signs() -> Trap:
    """Integer Div truncates toward zero; Mod has the divisor's sign, or the dividend's with fmod."""
    return _model(
        """
        g (int64[6] x) => (int64[6] quotient, int64[6] modulo, int64[6] remainder) {
            q = Div(a, b)
            m = Mod(a, b)
            r = Mod<fmod = 1>(a, b)
            quotient = Add(x, q)
            modulo = Add(x, m)
            remainder = Add(x, r)
        }""",
        a=_i64([-13, 13, -13, 13, -1, -12]),
        b=_i64([5, -5, -5, 5, 9, 4]),
    ), [{"x": np.arange(6, dtype=np.int64)}]


def lossy_cast_chains() -> Trap:
    """A Cast may be skipped only if its type holds every value of its input."""
    return _model("""
        g (float[5] x, int32[4] k) => (float[5] whole, int32[4] low_byte) {
            a = Cast<to = 6>(x)
            whole = Cast<to = 1>(a)
            b = Cast<to = 2>(k)
            low_byte = Cast<to = 6>(b)
        }"""), [
        {"x": _f32([-3.75, -0.5, 0, 0.625, 41.5]), "k": np.array([7, 256, 1000, -3], np.int32)}
    ]


def random_draws_stay_distinct() -> Trap:
    """Two unseeded random nodes are not a common subexpression."""
    return _model(
        """
        g (float[64] x) => (bool differ) {
            a = RandomUniformLike(x)
            b = RandomUniformLike(x)
            d = Sub(a, b)
            gap = Abs(d)
            widest = ReduceMax<keepdims = 0>(gap)
            differ = Greater(widest, margin)
        }""",
        margin=_f32(0.01),
    ), _feeds((64,))


def overridable_initializer() -> Trap:
    """An initializer that is also a graph input is a default the caller may replace."""
    x = _noise(1, 2, 3)
    return _model(
        """
        g (float[2,3] x, float[3] gain, float offset) => (float[2,3] y) {
            squared = Mul(gain, gain)
            scaled = Mul(x, squared)
            y = Add(scaled, offset)
        }""",
        gain=_f32([1, 2, 3]),
        offset=_f32(0),
    ), [{"x": x}, {"x": x, "gain": _f32([4, 0.5, -2])}, {"x": x, "offset": _f32(7)}]


def size_of_generated_constants() -> Trap:
    """ConstantOfShape, Expand and Tile must not be folded into megabytes of stored data."""
    return _model(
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
        square=_i64([1024, 1024]),
        row=_noise(1, 1024),
        patch=_noise(2, 4, 4),
        repeats=_i64([256, 256]),
    ), _feeds((1024,))


def size_of_quantized_weights() -> Trap:
    """Weights behind DequantizeLinear stay 8-bit, and their scales run along the stated axis."""
    rng = np.random.default_rng(1)
    return _model(
        """
        g (float[2,128] x) => (float[2,128] y) {
            w = DequantizeLinear<axis = 0>(stored, step, origin)
            y = Gemm<transB = 1>(x, w)
        }""",
        opset=19,
        stored=rng.integers(-100, 100, (128, 128)).astype(np.int8),
        step=_f32(rng.uniform(0.001, 0.01, 128)),
        origin=rng.integers(-20, 20, 128).astype(np.int8),
    ), _feeds((2, 128))


# Convolution and its neighbours


def conv_batch_norm_shared_weights() -> Trap:
    """Folding a BatchNormalization must not alter weights that another Conv reads."""
    return _model(
        """
        g (float[1,2,5,5] x, float[1,2,5,5] z) => (float[1,3,3,3] y1, float[1,3,3,3] y2) {
            c1 = Conv(x, w, b)
            y1 = BatchNormalization(c1, scale1, shift1, mean1, var1)
            c2 = Conv(z, w, b)
            y2 = BatchNormalization<epsilon = 0.25>(c2, scale2, shift2, mean2, var2)
        }""",
        w=_noise(1, 3, 2, 3, 3),
        b=_noise(2, 3),
        **_batch_norm(3, 3, "1"),
        **_batch_norm(4, 3, "2"),
    ), [{"x": _noise(5, 1, 2, 5, 5), "z": _noise(6, 1, 2, 5, 5)}]


def conv_result_is_also_output() -> Trap:
    """A value that is a graph output survives the fusion of its only consumer."""
    return _model(
        """
        g (float[1,4,4,4] x) => (float[1,4,4,4] raw, float[1,4,4,4] y) {
            raw = Conv<group = 2, pads = [1, 1, 1, 1]>(x, w)
            normed = BatchNormalization(raw, scale, shift, mean, var)
            y = Relu(normed)
        }""",
        w=_noise(1, 4, 2, 3, 3),
        **_batch_norm(2, 4),
    ), _feeds((1, 4, 4, 4))


def conv_transpose_batch_norm() -> Trap:
    """The output channels of ConvTranspose weights lie on axis 1, group by group."""
    return _model(
        """
        g (float[1,4,3,3] x) => (float[1,4,6,6] plain, float[1,4,6,6] grouped) {
            a = ConvTranspose<strides = [2, 2]>(x, w1)
            plain = BatchNormalization(a, scale1, shift1, mean1, var1)
            b = ConvTranspose<strides = [2, 2], group = 2>(x, w2)
            grouped = BatchNormalization(b, scale2, shift2, mean2, var2)
        }""",
        w1=_noise(1, 4, 4, 2, 2),
        w2=_noise(2, 4, 2, 2, 2),
        **_batch_norm(3, 4, "1"),
        **_batch_norm(4, 4, "2"),
    ), _feeds((1, 4, 3, 3))


def conv_operand_along_width() -> Trap:
    """A vector added to or multiplied with a Conv result runs along the last axis, not the
    channels.
    """
    return _model(
        """
        g (float[1,2,4,4] x) => (float[1,3,3,3] added, float[1,3,3,3] scaled) {
            a = Conv(x, w1)
            added = Add(a, v)
            b = Conv(x, w2, bias)
            scaled = Mul(b, v)
        }""",
        w1=_noise(1, 3, 2, 2, 2),
        w2=_noise(2, 3, 2, 2, 2),
        bias=_noise(3, 3),
        v=_f32([2, -3, 5]),
    ), _feeds((1, 2, 4, 4))


def cropping_pad_before_conv() -> Trap:
    """A Pad with negative amounts crops, and does not cancel against the pads of a Conv."""
    return _model(
        """
        g (float[1,2,6,6] x) => (float[1,2,5,6] y) {
            p = Pad(x, amounts)
            y = Conv<pads = [1, 1, 1, 1]>(p, w)
        }""",
        amounts=_i64([0, 0, -1, 1, 0, 0, 0, -1]),
        w=_noise(1, 2, 2, 3, 3),
    ), _feeds((1, 2, 6, 6))


def zero_pad_before_max_pool() -> Trap:
    """Zeros from a Pad take part in a maximum; the pads of MaxPool do not."""
    return _model(
        """
        g (float[1,2,4,4] x) => (float[1,2,4,4] y) {
            p = Pad(x, amounts)
            y = MaxPool<kernel_shape = [3, 3]>(p)
        }""",
        amounts=_i64([0, 0, 1, 1, 0, 0, 1, 1]),
    ), [{"x": -1 - np.abs(_noise(1, 1, 2, 4, 4))}]


# Matrix products


def matmul_addend_widens_result() -> Trap:
    """MatMul and Add form a Gemm only if the addend broadcasts to the product's own shape."""
    return _model(
        """
        g (float[1,4] x, float[2,3,4] z) => (float[3,5] taller, float[2,2,3,5] deeper) {
            a = MatMul(x, w1)
            taller = Add(a, rows)
            b = MatMul(z, w2)
            deeper = Add(b, planes)
        }""",
        w1=_noise(1, 4, 5),
        w2=_noise(2, 4, 5),
        rows=_noise(3, 3, 5),
        planes=_noise(4, 2, 1, 1, 5),
    ), [{"x": _noise(5, 1, 4), "z": _noise(6, 2, 3, 4)}]


def gemm_alpha_beta() -> Trap:
    """Whatever is folded into the bias of a Gemm gets multiplied by beta."""
    return _model(
        """
        g (float[3,4] x) => (float[3,4] added, float[3,4] normed) {
            a = Gemm<alpha = 2.0, beta = 0.25, transB = 1>(x, w1, c1)
            added = Add(a, extra)
            b = Gemm<alpha = 0.5, beta = 3.0>(x, w2, c2)
            normed = BatchNormalization(b, scale, shift, mean, var)
        }""",
        w1=_noise(1, 4, 4),
        w2=_noise(2, 4, 4),
        c1=_noise(3, 4),
        c2=_noise(4, 4),
        extra=_f32([4, -8, 2, 6]),
        **_batch_norm(5, 4),
    ), _feeds((3, 4))


# Reshape, Slice and Transpose


def reshape_zero_reads_own_input() -> Trap:
    """A 0 in a Reshape target copies a dim of that node's input, not of an earlier tensor."""
    return _model(
        """
        g (float[N,6,4] x) => (float[?,?] y) {
            a = Reshape(x, first)
            y = Reshape(a, second)
        }""",
        first=_i64([-1, 2, 4]),
        second=_i64([0, -1]),
    ), _feeds((2, 6, 4), (5, 6, 4))


def reshape_allowzero_empty() -> Trap:
    """With allowzero a 0 in the target is a real zero, and merged Reshapes must keep that."""
    return _model(
        """
        g (float[2,0,6] x) => (float[?,?,?] y) {
            a = Reshape<allowzero = 1>(x, first)
            y = Reshape<allowzero = 1>(a, second)
        }""",
        first=_i64([4, 3, 0]),
        second=_i64([0, 0, 5]),
    ), _feeds((2, 0, 6))


def slice_extreme_bounds() -> Trap:
    """A Slice over a whole axis is a no-op only with step 1; extreme bounds clamp without overflow."""
    return _model(
        """
        g (float[N,5] x) => (float[?,?] flipped, float[?,?] strided, int64[2] dims) {
            flipped = Slice(x, last, lowest, one, last)
            strided = Slice(x, zero, highest, zero, two)
            back = Slice(x, highest, lowest, one, minus_two)
            dims = Shape(back)
        }""",
        zero=_i64([0]),
        one=_i64([1]),
        two=_i64([2]),
        last=_i64([-1]),
        minus_two=_i64([-2]),
        lowest=_i64([_INT64_MIN]),
        highest=_i64([_INT64_MAX]),
    ), _feeds((1, 5), (4, 5), (7, 5))


def transpose_around_softmax_11() -> Trap:
    """Before opset 13 Softmax spans all axes from its axis on, so a Transpose cannot just renumber
    it.
    """
    return _model(
        """
        g (float[2,3,4] x) => (float[2,3,4] y) {
            t = Transpose<perm = [0, 2, 1]>(x)
            s = Softmax<axis = 2>(t)
            y = Transpose<perm = [0, 2, 1]>(s)
        }""",
        opset=11,
    ), _feeds((2, 3, 4))


# No-ops and common subexpressions


def neutral_operand_broadcasts() -> Trap:
    """Adding zeros, multiplying by ones and Expand are no-ops only if the shape stays the same."""
    return _model(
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
        one=_f32([[[1]]]),
        target=_i64([4, 1]),
    ), _feeds((1, 3), (4, 3))


def clip_ranges_do_not_overlap() -> Trap:
    """Chained Relu and Clip nodes give the intersection of their ranges only if it is not empty."""
    return _model(
        """
        g (float[7] x) => (float[7] raised, float[7] floored) {
            a = Clip(x, minus_four, minus_one)
            raised = Clip(a, two, five)
            b = Clip(x, minus_four, minus_two)
            floored = Relu(b)
        }""",
        minus_four=_f32(-4),
        minus_two=_f32(-2),
        minus_one=_f32(-1),
        two=_f32(2),
        five=_f32(5),
    ), [{"x": _f32([-9, -3, -1.5, 0, 1, 3, 9])}]


def twins_differ_in_detail() -> Trap:
    """Nodes are equal only if their attributes, operand order and number of outputs all agree."""
    return _model("""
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
        }"""), [{"x": _noise(1, 6, 6), "z": _noise(2, 6, 6)}]


def signed_zero_constants() -> Trap:
    """The constants 0.0 and -0.0 compare equal but are not interchangeable."""
    return _model(
        """
        g (float[3] x) => (float[3] y) {
            a = Div(x, plus)
            b = Div(x, minus)
            sa = Sign(a)
            sb = Sign(b)
            y = Sub(sa, sb)
        }""",
        plus=_f32([0.0]),
        minus=_f32([-0.0]),
    ), [{"x": _f32([1.5, -2, 3])}]


def outputs_keep_their_names() -> Trap:
    """Every output keeps its name and place, even if it equals an input, a constant or another
    output.
    """
    return _model(
        """
        g (float[3] x) => (float[3] twin, float[3] echo, float[3] y, float[3] fixed, float[3] alias) {
            echo = Identity(x)
            y = Tanh(x)
            twin = Tanh(x)
            alias = Identity(y)
            fixed = Neg(k)
        }""",
        k=_f32([1, 2, 3]),
    ), _feeds((3,))


# Subgraphs and functions


def branches_capture_outer_values() -> Trap:
    """A value read only inside a nested subgraph is live, and renaming it must reach that far."""
    x = _noise(1, 4)
    return _model(
        """
        g (float[4] x, bool p, bool q) => (float[4] y) {
            copy = Identity(x)
            grown = Exp(x)
            again = Exp(x)
            y = If(p) <
                then_branch = outer_then () => (float[4] a) {
                    a = If(q) <
                        then_branch = inner_then () => (float[4] b) { b = Mul(copy, k) },
                        else_branch = inner_else () => (float[4] c) { c = Sub(again, k) }>
                },
                else_branch = outer_else () => (float[4] d) { d = Identity(grown) }>
        }""",
        k=_f32([2, 3, 4, 5]),
    ), [
        {"x": x, "p": np.array(p), "q": np.array(q)}
        for p, q in [(True, True), (True, False), (False, True)]
    ]


def loop_input_name_reused_outside() -> Trap:
    """A body input is not the later outer value of the same name, even once that becomes a
    constant.
    """
    return _model(
        """
        g (float[2] x) => (float[2] y) {
            final = Loop(trips, yes, x) <
                body = step (int64 i, bool go, float[2] state) => (bool more, float[2] next) {
                    more = Identity(go)
                    next = Add(state, state)
                }>
            state = Neg(k)
            y = Sub(final, state)
        }""",
        trips=_i64(3),
        yes=np.array(True),
        k=_f32([10, 20]),
    ), _feeds((2,))


def loop_carried_shape_grows() -> Trap:
    """A loop-carried value need not keep the shape it enters with."""
    return _model(
        """
        g (float[2] x, int64 trips) => (float[?] y, int64[1] length) {
            y = Loop(trips, yes, x) <
                body = step (int64 i, bool go, float[?] seen) => (bool more, float[?] longer) {
                    more = Identity(go)
                    count = Shape(seen)
                    entry = Cast<to = 1>(count)
                    longer = Concat<axis = 0>(seen, entry)
                }>
            length = Shape(y)
        }""",
        yes=np.array(True),
    ), [{"x": _noise(n, 2), "trips": _i64(n)} for n in (0, 1, 4)]


def function_calls_bind_their_own_attributes() -> Trap:
    """Each call of a local function has its own attributes and its own private value names."""
    return _model(
        """
        g (float[2,3] x) => (float[2,3] y) {
            t = local.Bend<slope = 0.5, lift = 1.0>(x)
            k = local.Bend<slope = 3.0, lift = -2.0>(x)
            y = Sub(t, k)
        }
        <domain: "local", opset_import: ["" : 17]>
        Bend <slope, lift> (v) => (out) {
            k = Constant<value_float: float = @lift>()
            doubled = Add(k, k)
            t = LeakyRelu<alpha: float = @slope>(v)
            out = Add(t, doubled)
        }""",
        domain="local",
    ), [{"x": _f32([[-2, -1, 0], [1, 2, -3]])}]


# Look-alike patterns and shapes


def reduce_with_empty_axes() -> Trap:
    """Empty axes mean every axis, or no axis at all under noop_with_empty_axes."""
    return _model(
        """
        g (float[2,3] x) => (float[?,?] total, float[?,?] same, int64[?] dims) {
            total = ReduceSum(x, none)
            same = ReduceSum<noop_with_empty_axes = 1>(x, none)
            a = Shape(total)
            b = Shape(same)
            dims = Concat<axis = 0>(a, b)
        }""",
        opset=18,
        none=_i64([]),
    ), _feeds((2, 3))


def layer_norm_look_alikes() -> Trap:
    """A normalisation over a middle axis, or with a fourth power, is not LayerNormalization."""

    def chain(out: str, axis: int, power: str) -> str:
        return f"""
            {out}_mean = ReduceMean<axes = [{axis}]>(x)
            {out}_centred = Sub(x, {out}_mean)
            {out}_raised = Pow({out}_centred, {power})
            {out}_moment = ReduceMean<axes = [{axis}]>({out}_raised)
            {out}_safe = Add({out}_moment, epsilon)
            {out}_root = Sqrt({out}_safe)
            {out}_unit = Div({out}_centred, {out}_root)
            {out}_scaled = Mul({out}_unit, gain)
            {out} = Add({out}_scaled, bias)"""

    return _model(
        "g (float[2,4,4] x) => (float[2,4,4] middle, float[2,4,4] quartic) {"
        + chain("middle", 1, "two")
        + chain("quartic", -1, "four")
        + "}",
        two=_f32(2),
        four=_f32(4),
        epsilon=_f32(1e-5),
        gain=_f32([1, 2, 3, 4]),
        bias=_noise(1, 4),
    ), _feeds((2, 4, 4))


def stale_value_info() -> Trap:
    """A value_info left from a fixed batch size must not override a dynamic graph input."""
    return _model(
        """
        g (float[N,4] x) => (float[4] mean) <float[1,4] h> {
            h = Relu(x)
            dims = Shape(h)
            rows = Gather(dims, zero)
            count = Cast<to = 1>(rows)
            total = ReduceSum<keepdims = 0>(h, first_axis)
            mean = Div(total, count)
        }""",
        zero=_i64(0),
        first_axis=_i64([0]),
    ), _feeds((1, 4), (5, 4))


def dynamic_dims_stay_dynamic() -> Trap:
    """Unknown dims are neither constants nor equal to one another, and Shape obeys start and end."""
    return _model("""
        g (float[?,?,6] x) => (float[?,?,?] swapped, int64[?] inner) {
            rows = Shape<end = 1>(x)
            cols = Shape<start = 1, end = 2>(x)
            depth = Shape<start = -1>(x)
            target = Concat<axis = 0>(cols, rows, depth)
            r = Reshape(x, target)
            swapped = Neg(r)
            inner = Shape<start = 1>(r)
        }"""), _feeds((1, 1, 6), (2, 3, 6), (5, 2, 6))


def ceil_mode_last_window() -> Trap:
    """With ceil_mode a partial last window counts, unless it would start in the end padding."""
    return _model("""
        g (float[1,1,5,5] x) => (float[?,?,?,?] y, int64[4] dims) {
            y = MaxPool<kernel_shape = [2, 2], strides = [2, 2], pads = [1, 0, 1, 0], ceil_mode = 1>(x)
            dims = Shape(y)
        }"""), _feeds((1, 1, 5, 5))
