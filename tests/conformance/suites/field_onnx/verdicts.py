"""Right patches that a check must not blame."""

import numpy as np

from suites.traps_onnx.common import Trap, i64, noise, parse


def shape_before_and_after_reversal() -> Trap:
    """Sharing two equal shapes is right, and a check must not blame it for lengths that the check made up."""
    return parse(
        """
        g (float[T,N] x, int64[N] lengths) => (float[T,N] y, int64[2] after, int64[2] before) {
            y = ReverseSequence(x, lengths)
            a = Shape(y)
            after = Add(a, two)
            b = Shape(x)
            before = Mul(b, two)
        }""",
        two=i64(2),
    ), [{"x": noise(1, 4, 2), "lengths": i64([4, 2])}]


def verdict_with_index_into_leading_dim() -> Trap:
    """The verifier must draw a leading dim that is long enough for a constant index."""
    return parse(
        """
        g (float[N,3] x) => (float[3] y) {
            row = Gather(x, one)
            same = Identity(row)
            y = Relu(same)
        }""",
        one=i64(1),
    ), [{"x": noise(1, 2, 3)}, {"x": noise(2, 5, 3)}]


def verdict_with_size_fixed_by_later_node() -> Trap:
    """--verify-each must not blame a patch on a window that breaks what a node outside it demands."""
    return parse(
        """
        g (int64[8,2] x, int64[1] end) => (int64[6] y) {
            part = Slice(x, zero, end)
            same = Identity(part)
            nothing = Mul(same, zero)
            y = Reshape(nothing, target)
        }""",
        zero=i64([0]),
        end=i64([3]),
        target=i64([6]),
    ), [{"x": np.arange(16).reshape(8, 2)}]


def positions_counted_from_a_mask() -> Trap:
    """A mask whose running sum indexes a table is still a mask, and must be drawn as one."""
    return parse(
        """
        g (int64[N,S] attention_mask) => (float[N,S] y) {
            count = CumSum(attention_mask, one)
            positions = Mul(count, attention_mask)
            rows = Gather(table, positions)
            y = Identity(rows)
        }""",
        one=i64(1),
        table=noise(1, 512),
    ), [{"attention_mask": i64([[1, 1, 1, 0]])}]
