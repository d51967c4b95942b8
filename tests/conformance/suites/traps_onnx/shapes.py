"""Moving elements, look-alike patterns, and shapes."""

from suites.traps_onnx.common import INT64_MAX, INT64_MIN, Trap, f32, feeds, i64, noise, parse


def reshape_zero_reads_own_input() -> Trap:
    """A 0 in a Reshape target copies a dim of that node's input, not of an earlier tensor."""
    return parse(
        """
        g (float[N,6,4] x) => (float[?,?] y) {
            a = Reshape(x, first)
            y = Reshape(a, second)
        }""",
        first=i64([-1, 2, 4]),
        second=i64([0, -1]),
    ), feeds((2, 6, 4), (5, 6, 4))


def reshape_allowzero_empty() -> Trap:
    """With allowzero a 0 in the target is a real zero, and merged Reshapes must keep that."""
    return parse(
        """
        g (float[2,0,6] x) => (float[?,?,?] y) {
            a = Reshape<allowzero = 1>(x, first)
            y = Reshape<allowzero = 1>(a, second)
        }""",
        first=i64([4, 3, 0]),
        second=i64([0, 0, 5]),
    ), feeds((2, 0, 6))


def slice_extreme_bounds() -> Trap:
    """A Slice over a whole axis is a no-op only with step 1; extreme bounds clamp without overflow."""
    return parse(
        """
        g (float[N,5] x) => (float[?,?] flipped, float[?,?] strided, int64[2] dims) {
            flipped = Slice(x, last, lowest, one, last)
            strided = Slice(x, zero, highest, zero, two)
            back = Slice(x, highest, lowest, one, minus_two)
            dims = Shape(back)
        }""",
        zero=i64([0]),
        one=i64([1]),
        two=i64([2]),
        last=i64([-1]),
        minus_two=i64([-2]),
        lowest=i64([INT64_MIN]),
        highest=i64([INT64_MAX]),
    ), feeds((1, 5), (4, 5), (7, 5))


def transpose_around_softmax_11() -> Trap:
    """Before opset 13 Softmax spans all axes from its axis on, so a Transpose cannot just renumber
    it.
    """
    return parse(
        """
        g (float[2,3,4] x) => (float[2,3,4] y) {
            t = Transpose<perm = [0, 2, 1]>(x)
            s = Softmax<axis = 2>(t)
            y = Transpose<perm = [0, 2, 1]>(s)
        }""",
        opset=11,
    ), feeds((2, 3, 4))


def reduce_with_empty_axes() -> Trap:
    """Empty axes mean every axis, or no axis at all under noop_with_empty_axes."""
    return parse(
        """
        g (float[2,3] x) => (float[?,?] total, float[?,?] same, int64[?] dims) {
            total = ReduceSum(x, none)
            same = ReduceSum<noop_with_empty_axes = 1>(x, none)
            a = Shape(total)
            b = Shape(same)
            dims = Concat<axis = 0>(a, b)
        }""",
        opset=18,
        none=i64([]),
    ), feeds((2, 3))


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

    return parse(
        "g (float[2,4,4] x) => (float[2,4,4] middle, float[2,4,4] quartic) {"
        + chain("middle", 1, "two")
        + chain("quartic", -1, "four")
        + "}",
        two=f32(2),
        four=f32(4),
        epsilon=f32(1e-5),
        gain=f32([1, 2, 3, 4]),
        bias=noise(1, 4),
    ), feeds((2, 4, 4))


def stale_value_info() -> Trap:
    """A value_info left from a fixed batch size must not override a dynamic graph input."""
    return parse(
        """
        g (float[N,4] x) => (float[4] mean) <float[1,4] h> {
            h = Relu(x)
            dims = Shape(h)
            rows = Gather(dims, zero)
            count = Cast<to = 1>(rows)
            total = ReduceSum<keepdims = 0>(h, first_axis)
            mean = Div(total, count)
        }""",
        zero=i64(0),
        first_axis=i64([0]),
    ), feeds((1, 4), (5, 4))


def dynamic_dims_stay_dynamic() -> Trap:
    """Unknown dims are neither constants nor equal to one another, and Shape obeys start and end."""
    return parse("""
        g (float[?,?,6] x) => (float[?,?,?] swapped, int64[?] inner) {
            rows = Shape<end = 1>(x)
            cols = Shape<start = 1, end = 2>(x)
            depth = Shape<start = -1>(x)
            target = Concat<axis = 0>(cols, rows, depth)
            r = Reshape(x, target)
            swapped = Neg(r)
            inner = Shape<start = 1>(r)
        }"""), feeds((1, 1, 6), (2, 3, 6), (5, 2, 6))


def ceil_mode_last_window() -> Trap:
    """With ceil_mode a partial last window counts, unless it would start in the end padding."""
    return parse("""
        g (float[1,1,5,5] x) => (float[?,?,?,?] y, int64[4] dims) {
            y = MaxPool<kernel_shape = [2, 2], strides = [2, 2], pads = [1, 0, 1, 0], ceil_mode = 1>(x)
            dims = Shape(y)
        }"""), feeds((1, 1, 5, 5))
