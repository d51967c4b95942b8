"""Types, ops and opsets that must be carried through."""

import numpy as np
import onnx
import onnx.helper
import onnx.numpy_helper
from numpy.typing import ArrayLike, DTypeLike

from case import Array
from suites.traps_onnx.common import Trap, f32, feeds, i64, noise, parse


def _whole(seed: int, low: int, high: int, dtype: DTypeLike, *shape: int) -> Array:
    return np.random.default_rng(seed).integers(low, high, shape).astype(dtype)


def _packed(kind: int, shape: list[int], data: ArrayLike) -> onnx.TensorProto:
    """A tensor of a type that NumPy lacks, from its bytes."""
    return onnx.TensorProto(
        data_type=kind, dims=shape, raw_data=np.asarray(data, np.uint8).tobytes()
    )


def empty_optional_picks_a_branch() -> Trap:
    """An Optional with only a type holds nothing."""
    return parse(
        """
        g (float[3] x) => (float[3] y) {
            nothing = Optional<type = seq(int64)>()
            filled = OptionalHasElement(nothing)
            negated = Neg(x)
            y = Where(filled, x, negated)
        }""",
        opset=18,
    ), feeds((3,))


def opset_after_25() -> Trap:
    """An op that has not changed is still known in a later opset."""
    return parse(
        """
        g (float[3] x) => (float[3] y) {
            same = Identity(x)
            y = Relu(same)
        }""",
        opset=26,
    ), [{"x": noise(1, 3)}]


def optional_input_left_out() -> Trap:
    """An input of optional type may be fed as a tensor, or not at all."""
    x = noise(1, 3)
    return parse(
        """
        g (float[3] x, optional(float[3]) extra) => (float[3] y) {
            given = OptionalHasElement(extra)
            y = If(given) <
                then_branch = t () => (float[3] sum) { got = OptionalGetElement(extra) sum = Add(x, got) },
                else_branch = e () => (float[3] alone) { alone = Neg(x) }>
        }""",
        opset=18,
    ), [{"x": x, "extra": noise(2, 3)}, {"x": x}]


def sparse_initializer_is_read() -> Trap:
    """A sparse initializer stays in the file, and stands for the dense tensor."""
    model = parse("""
        g (float[N,3] x) => (float[N,4] y) {
            m = MatMul(x, w)
            y = Identity(m)
        }""")
    values = onnx.numpy_helper.from_array(f32([1.5, -2, 3]), "w")
    places = onnx.numpy_helper.from_array(i64([0, 6, 11]))
    model.graph.sparse_initializer.append(onnx.helper.make_sparse_tensor(values, places, [3, 4]))
    return model, feeds((2, 3))


def float8_quantizers() -> Trap:
    """Zero points and weights of float8 are carried through, and computed with."""
    kind = onnx.TensorProto.FLOAT8E4M3FN
    return parse(
        """
        g (float[2,4] x) => (float[2,3] y) {
            q = QuantizeLinear(x, step, zero)
            d = DequantizeLinear(q, step, zero)
            w = DequantizeLinear(stored, step, same_zero)
            m = MatMul(d, w)
            y = Identity(m)
        }""",
        opset=21,
        ir=10,
        step=f32(0.05),
        zero=_packed(kind, [], [0]),
        same_zero=_packed(kind, [], [0]),
        stored=_packed(kind, [4, 3], _whole(1, 40, 90, np.uint8, 12)),
    ), feeds((2, 4))


def four_bit_weights_in_blocks() -> Trap:
    """Weights of four bits with a scale for each block are carried through, and computed with."""
    return parse(
        """
        g (float[N,32] x) => (float[N,3] y) {
            w = DequantizeLinear<axis = 0, block_size = 16>(stored, steps)
            m = MatMul(x, w)
            y = Mul(m, gain)
        }""",
        opset=21,
        ir=10,
        stored=_packed(onnx.TensorProto.INT4, [32, 3], _whole(1, 0, 256, np.uint8, 48)),
        steps=f32([[0.1, 0.2, 0.3], [0.4, 0.5, 0.6]]),
        gain=f32(2),
    ), feeds((2, 32))


def contrib_four_bit_product() -> Trap:
    """A product with packed weights has a shape, so that the Reshape after it has one too."""
    return parse(
        """
        g (float[B,L,32] x) => (float[B,L,2,2] y) {
            m = com.microsoft.MatMulNBits<K = 32, N = 4, bits = 4, block_size = 32>(x, stored, steps)
            lead = Shape<end = 2>(m)
            target = Concat<axis = 0>(lead, heads)
            y = Reshape(m, target)
        }""",
        domain="com.microsoft",
        stored=_whole(1, 0, 256, np.uint8, 4, 1, 16),
        steps=f32([0.1, 0.2, 0.3, 0.4]),
        heads=i64([2, 2]),
    ), feeds((2, 3, 32))


def contrib_op_skips_outputs() -> Trap:
    """An op of ONNX Runtime's domain may leave middle outputs unnamed, and two such ops stay apart."""
    return parse(
        """
        g (float[1,L,4] x) => (float[1,L,4] y, float[1,L,4] sum) {
            n, "", "", s = com.microsoft.SkipLayerNormalization<epsilon = 0.001>(x, x, gain, shift)
            m = com.microsoft.SkipLayerNormalization<epsilon = 0.001>(x, x, gain, shift)
            y = Add(n, m)
            sum = Identity(s)
        }""",
        domain="com.microsoft",
        gain=noise(1, 4),
        shift=noise(2, 4),
    ), feeds((1, 3, 4))


def categories_before_linear_model() -> Trap:
    """A pipeline that fills gaps and encodes categories has known shapes, and runs."""
    return parse(
        """
        g (float[N,2] x, int64[N,1] kind) => (float[N,1] y) {
            filled = ai.onnx.ml.Imputer<imputed_value_floats = [0.5, -1.5], replaced_value_float = 0.0>(x)
            hot = ai.onnx.ml.OneHotEncoder<cats_int64s = [2, 5, 9], zeros = 1>(kind)
            flat = Reshape(hot, target)
            all = Concat<axis = 1>(filled, flat)
            y = ai.onnx.ml.LinearRegressor<coefficients = [1.0, 2.0, 3.0, 4.0, 5.0], intercepts = [0.5]>(all)
        }""",
        domain="ai.onnx.ml",
        target=i64([-1, 3]),
    ), [{"x": f32([[0, 1], [2, 0], [3, 4]]), "kind": i64([[5], [7], [2]])}]


def string_constants_compared() -> Trap:
    """String constants are shared only if their items are equal one by one, not when they join alike."""
    return parse(
        """
        g (string[N,1] x) => (bool[N,2] first, bool[N,2] second, bool[N,2] third) {
            a = Constant<value_strings = ["ab", "c"]>()
            b = Constant<value_strings = ["a", "bc"]>()
            c = Constant<value = string[2] {"ab", "c"}>()
            d = Identity(c)
            first = Equal(x, a)
            second = Equal(x, b)
            third = Equal(x, d)
        }""",
        opset=19,
    ), [{"x": np.array([["ab"], ["bc"], [""], ["c"]])}]
