"""Subgraphs and functions."""

import numpy as np

from suites.traps_onnx.common import (
    Trap,
    f32,
    feeds,
    i64,
    noise,
    parse,
)


def branches_capture_outer_values() -> Trap:
    """A value read only inside a nested subgraph is live, and renaming it must reach that far."""
    x = noise(1, 4)
    return parse(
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
        k=f32([2, 3, 4, 5]),
    ), [
        {"x": x, "p": np.array(p), "q": np.array(q)}
        for p, q in [(True, True), (True, False), (False, True)]
    ]


def loop_input_name_reused_outside() -> Trap:
    """A body input is not the later outer value of the same name, even once that becomes a
    constant.
    """
    return parse(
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
        trips=i64(3),
        yes=np.array(True),
        k=f32([10, 20]),
    ), feeds((2,))


def loop_carried_shape_grows() -> Trap:
    """A loop-carried value need not keep the shape it enters with."""
    return parse(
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
    ), [{"x": noise(n, 2), "trips": i64(n)} for n in (0, 1, 4)]


def function_calls_bind_their_own_attributes() -> Trap:
    """Each call of a local function has its own attributes and its own private value names."""
    return parse(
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
    ), [{"x": f32([[-2, -1, 0], [1, 2, -3]])}]
