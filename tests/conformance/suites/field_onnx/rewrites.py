"""Cancellation, names of dims, and results that must still load."""

import numpy as np
import onnx
import onnx.helper
import onnx.numpy_helper

from suites.traps_onnx.common import Trap, f32, feeds, i64, noise, parse

EXEMPT = {"one_name_for_two_sizes": {"shapes": "the names say what is not so"}}


def _name_dims(model: onnx.ModelProto, **names: list[str | None]) -> onnx.ModelProto:
    """Gives inputs dim names that the text syntax cannot spell; None leaves a dim alone."""
    for value in model.graph.input:
        for dim, name in zip(value.type.tensor_type.shape.dim, names.get(value.name, ())):
            if name is not None:
                dim.dim_param = name
    return model


def epsilon_after_a_shift() -> Trap:
    """An epsilon that is added after another constant must not be rounded away by merging the two."""
    return parse(
        """
        g (float[N] x) => (float[N] y) {
            shifted = Add(x, one)
            safe = Add(shifted, epsilon)
            y = Log(safe)
        }""",
        one=f32(1),
        epsilon=f32(1e-8),
    ), [{"x": f32([-1, 0.5])}]


def large_offset_before_a_scale() -> Trap:
    """Taking a large offset away first keeps the digits that scaling first would lose."""
    return parse(
        """
        g (float[N] x) => (float[N] y) {
            since = Sub(x, start)
            hours = Div(since, hour)
            y = Add(hours, half)
        }""",
        start=f32(1.7e9),
        hour=f32(3600),
        half=f32(0.5),
    ), [{"x": f32([1.7e9 + 128, 1.7e9 + 1280])}]


def dims_named_none() -> Trap:
    """Older converters call every dynamic dim "None"; that does not make the dims equal."""
    model = parse("""
        g (float[A,B,3] x) => (float[?,?,3] y, int64[3] dims) {
            t = Transpose<perm = [1,0,2]>(x)
            dims = Shape(t)
            y = Reshape(x, dims)
        }""")
    return _name_dims(model, x=["None", "None"]), feeds((2, 2, 3), (2, 5, 3))


def lengths_of_two_inputs_named_none() -> Trap:
    """Two inputs whose lengths are both called "None" may differ in length."""
    model = parse(
        """
        g (float[A,2] x, float[B,2] memory) => (float[?,2] y) {
            count = Shape<end = 1>(x)
            y = Slice(memory, zero, count, zero)
        }""",
        zero=i64([0]),
    )
    sets = [{"x": noise(1, 3, 2), "memory": noise(2, n, 2)} for n in (3, 7)]
    return _name_dims(model, x=["None"], memory=["None"]), sets


def one_name_for_two_sizes() -> Trap:
    """Exporters reuse a dim's name for sizes that differ, and runtimes accept that, so no rewrite may rely on a name."""
    return parse("""
        g (float[seq] a, float[seq] b) => (int64[1] first, int64[1] second) {
            first = Shape(a)
            second = Shape(b)
        }"""), [{"a": noise(1, 2), "b": noise(2, 5)}]


def contrib_op_with_stale_batch() -> Trap:
    """A shape recorded for one batch does not bind an op's result once the input's batch is free."""
    return parse(
        """
        g (float[N,4] x) => (float[?,2,2] y) <float[1,4] active> {
            active = com.microsoft.BiasGelu(x, bias)
            rows = Shape<end = 1>(active)
            target = Concat<axis = 0>(rows, rest)
            y = Reshape(active, target)
        }""",
        domain="com.microsoft",
        bias=noise(1, 4),
        rest=i64([-1, 2]),
    ), feeds((1, 4), (3, 4))


def float_range_length() -> Trap:
    """The length of a float32 Range is worked out in double: 0 to 0.3 by 0.1 has 4 elements, not 3."""
    return parse(
        """
        g (float[1] x) => (float[?] y) {
            steps = Range(start, limit, delta)
            y = Add(x, steps)
        }""",
        start=f32(0),
        limit=f32(0.3),
        delta=f32(0.1),
    ), [{"x": f32([1])}]


def silu_at_opset_25() -> Trap:
    """x * Sigmoid(x) must still load after opt. ONNX Runtime runs Swish at opset 24, but not at 25."""
    return parse(
        """
        g (float[N,4] x) => (float[N,4] y) {
            gate = Sigmoid(x)
            y = Mul(x, gate)
        }""",
        opset=25,
    ), [{"x": noise(0, 2, 4)}]


def integer_constant_in_an_old_branch() -> Trap:
    """Before opset 9 a Constant holds only floats, so a size folded inside a body cannot become one."""
    return parse(
        """
        g (float[4] x, bool c) => (float[2,2] y) {
            y = If<then_branch = yes () => (float[2,2] a) {
                like = Constant<value = float[2,2] {1, 2, 3, 4}>()
                size = Shape(like)
                a = Reshape(x, size)
            }, else_branch = no () => (float[2,2] b) {
                b = Constant<value = float[2,2] {1, 2, 3, 4}>()
            }>(c)
        }""",
        opset=8,
        ir=3,
    ), [{"x": noise(0, 4), "c": np.array(flag)} for flag in (True, False)]


def recorded_shape_of_rounded_up_pool() -> Trap:
    """Before opset 22 ONNX's inference keeps a last window that runtimes drop; what `opt` records must not contradict it.

    The original passes onnx.checker with full_check, and so must the result.
    """
    return parse("""
        g (float[1,1,3] x) => (float[1,1,?] y) {
            top = MaxPool<kernel_shape = [2], strides = [2], pads = [1, 1], ceil_mode = 1>(x)
            y = Neg(top)
        }"""), [{"x": noise(1, 1, 1, 3)}]
