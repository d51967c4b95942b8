"""Control flow and functions."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from suites.traps_tf.common import (
    Trap,
    finish,
    function_def,
    i32,
    loop,
    named_outputs,
    noise,
    placeholder,
    raw,
)


def identity_after_switch() -> Trap:
    """An Identity on a Switch port carries that port's liveness; a control edge from the Switch
    does not.
    """
    with tf.Graph().as_default() as g:
        table, index = placeholder("table", [None]), placeholder("index", [], tf.int32)
        switch = raw.Switch(data=index, pred=index < raw.Size(input=table), name="switch")
        outside = raw.Identity(input=switch.output_false, name="outside")
        inside = raw.Identity(input=switch.output_true, name="inside")
        with tf.control_dependencies([outside.op]):
            fallback = tf.constant(-50.0)
        with tf.control_dependencies([inside.op]):
            found = raw.GatherV2(params=table, indices=index, axis=0)
        outputs = named_outputs(y=raw.Merge(inputs=[fallback, found], name="join").output)
    feeds = [{"table": noise(1, 4), "index": i32(2)}, {"table": noise(2, 3), "index": i32(9)}]
    return finish(g), feeds, outputs + ["join:1"]


def loop_variable_grows() -> Trap:
    """A loop variable has neither the shape nor the value it entered with, unless the loop never
    runs.
    """

    def body(
        i: tf.Tensor, rows: tf.Tensor, size_sum: tf.Tensor, _count: tf.Tensor, x: tf.Tensor
    ) -> Sequence[tf.Tensor]:
        return (
            i + 1,
            tf.concat([rows, x * tf.cast(i + 2, tf.float32)], 0),
            size_sum + raw.Size(input=rows),
        )

    with tf.Graph().as_default() as g:
        x, count = placeholder("x", [1, 2]), placeholder("count", [], tf.int32)
        _, rows, size_sum = loop(
            "grow",
            [tf.constant(0), x, tf.constant(0)],
            [count, x],
            lambda i, _rows, _size_sum, count, _x: i < count,
            body,
        )
        outputs = named_outputs(rows=rows, rows_shape=raw.Shape(input=rows), size_sum=size_sum)
    return finish(g), [{"x": noise(1, 1, 2), "count": i32(count)} for count in (3, 0, 1)], outputs


def if_branches_disagree() -> Trap:
    """If takes any non-zero scalar as true, and its results have only the shape both branches
    share.
    """
    arguments = dict(a=tf.float32, b=tf.float32)
    then_branch = function_def("stacked", lambda a, b: [tf.concat([a, b], 0), b], **arguments)
    else_branch = function_def("mixed", lambda a, b: [a - b, tf.reduce_sum(a, axis=0)], **arguments)
    with tf.Graph().as_default() as g:
        x, y, selector = (
            placeholder("x", [2, 3]),
            placeholder("y", [2, 3]),
            placeholder("selector", [], tf.int32),
        )
        branches = dict(Tout=[tf.float32] * 2, then_branch="stacked", else_branch="mixed")
        first, second = raw.If(cond=selector, input=[x, y], name="fed", **branches)
        known, _ = raw.StatelessIf(cond=False, input=[y, x], name="known", **branches)
        outputs = named_outputs(
            first=first,
            first_shape=raw.Shape(input=first),
            second_rank=raw.Rank(input=second),
            y_first=known,
        )
    feeds = [
        {"x": noise(1, 2, 3), "y": noise(2, 2, 3), "selector": i32(value)}
        for value in (1, 0, -2, 256)
    ]
    return finish(g, then_branch, else_branch), feeds, outputs + ["fed:1"]


def while_body_only_swaps() -> Trap:
    """A loop body without nodes can still permute its arguments, all at once and with their shapes."""
    arguments = dict(p=tf.bool, q=tf.bool, r=tf.bool, a=tf.float32, b=tf.float32)
    condition = function_def("first_flag", lambda p, q, r, a, b: [p], **arguments)
    body = function_def("rotate", lambda p, q, r, a, b: [q, r, p, b, a], **arguments)
    with tf.Graph().as_default() as g:
        x, y = placeholder("x", [2]), placeholder("y", [3])
        p, q = placeholder("p", [], tf.bool), placeholder("q", [], tf.bool)
        *_, a, b = raw.While(
            input=[p, q, tf.constant(False), x, y],
            cond="first_flag",
            body="rotate",
            output_shapes=[[], [], [], [None], [None]],
            name="loop",
        )
        outputs = named_outputs(a=a, b=b, a_shape=raw.Shape(input=a))
    feeds = [
        {"x": noise(1, 2), "y": noise(2, 3), "p": np.array(p), "q": np.array(q)}
        for p, q in ((True, False), (True, True), (False, True))
    ]
    return finish(g, condition, body), feeds, outputs


def nested_calls() -> Trap:
    """Inlining keeps each call's nodes apart and maps every argument, result and list entry to its
    own tensor.
    """

    def inner(value: tf.Tensor, weight: tf.Tensor) -> Sequence[tf.Tensor]:
        parts = raw.Split(axis=0, value=value, num_split=3, name="parts")
        top = raw.TopKV2(input=value, k=2, name="top")
        return [raw.AddN(inputs=parts, name="x") * weight, top.indices, parts[2], weight]

    def outer(x: tf.Tensor, y: tf.Tensor) -> Sequence[tf.Tensor]:
        types = [tf.float32, tf.int32, tf.float32, tf.float32]
        first = raw.PartitionedCall(args=[x, tf.constant(2.0)], Tout=types, f="inner", name="call")
        second = raw.PartitionedCall(args=[y, first[2]], Tout=types, f="inner", name="call_1")
        return [second[0] - first[0], second[1], second[3], second[3]]

    functions = [
        function_def("outer", outer, x=tf.float32, y=tf.float32),
        function_def("inner", inner, value=tf.float32, weight=tf.float32),
    ]
    with tf.Graph().as_default() as g:
        x, y = placeholder("x", [None]), placeholder("y", [None])
        results = raw.StatefulPartitionedCall(
            args=[y, x], Tout=[tf.float32, tf.int32, tf.float32, tf.float32], f="outer", name="call"
        )
        raw.Mul(x=results[0], y=results[3], name="call/call/x")
    feeds = [{"x": noise(1, 3), "y": noise(2, 3)}, {"x": noise(3, 6), "y": noise(4, 6)}]
    return finish(g, *functions), feeds, ["call/call/x", "call:1", "call:2"]
