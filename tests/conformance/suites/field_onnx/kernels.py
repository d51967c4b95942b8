"""What the executor and folding must compute."""

import numpy as np

from case import Feed
from suites.traps_onnx.common import Trap, f32, feeds, i64, noise, parse


def _attention_feed(queries: int, keys: int) -> Feed:
    return {
        "q": noise(1, 1, 1, queries, 4),
        "k": noise(2, 1, 1, keys, 4),
        "v": noise(3, 1, 1, keys, 4),
    }


def loop_reads_its_own_start_silently() -> Trap:
    """The same, where the tensor's memory would go to one of the same type, so that only the values are wrong."""
    return parse(
        """
        g (float[2] x) => (float[2] y) {
            start = Relu(x)
            y = Loop(trips, yes, start) <body = step (int64 i, bool go, float[2] sum) => (bool again, float[2] next) {
                again = Identity(go)
                minus = Neg(start)
                next = Sub(sum, minus)
            }>
        }""",
        trips=i64(4),
        yes=np.array(True),
    ), [{"x": f32([1, 2])}]


def resize_align_corners_with_scales() -> Trap:
    """In every opset align_corners maps the last pixel to the last, even if scale * length is no whole number."""
    return parse(
        """
        g (float[1,1,1,3] x) => (float[1,1,1,4] y) {
            y = Resize<mode = "linear", coordinate_transformation_mode = "align_corners">(x, , scales)
        }""",
        opset=19,
        scales=f32([1, 1, 1, 1.5]),
    ), [{"x": f32([[[[0, 3, 6]]]])}]


def unpool_to_odd_size() -> Trap:
    """MaxUnpool's indices count within output_shape, so that it undoes a MaxPool of an image of odd size."""
    return parse("""
        g (float[1,1,3,3] x) => (float[1,1,3,3] y) {
            top, where = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(x)
            size = Shape(x)
            y = MaxUnpool<kernel_shape = [2, 2], strides = [2, 2]>(top, where, size)
        }"""), [
        {"x": f32([[[[1, 2, 0], [9, 3, 0], [0, 0, 0]]]])},
        {"x": f32([[[[1, 2, 0], [3, 9, 0], [0, 0, 0]]]])},
    ]


def lp_normalization_of_zeros() -> Trap:
    """A row whose norm is 0 gives zeros, not NaN, in every opset."""
    return parse(
        """
        g (float[2,2] x) => (float[2,2] y) {
            y = LpNormalization(x)
        }""",
        opset=22,
    ), [{"x": f32([[0, 0], [3, 4]])}]


def batch_norm_of_vector() -> Trap:
    """BatchNormalization takes an input of rank 1, as a batch with one channel."""
    return parse(
        """
        g (float[3] x) => (float[3] y) {
            y = BatchNormalization(x, scale, shift, mean, var)
        }""",
        scale=f32([2]),
        shift=f32([1]),
        mean=f32([0.5]),
        var=f32([4]),
    ), [{"x": noise(1, 3)}]


def attention_caps_before_masking() -> Trap:
    """softcap applies before the mask is added; after it, it would turn -Inf into a score that counts."""
    return parse(
        """
        g (float[1,1,2,4] q, float[1,1,2,4] k, float[1,1,2,4] v) => (float[1,1,2,4] y) {
            y = Attention<softcap = 2.0, is_causal = 1>(q, k, v)
        }""",
        opset=23,
    ), [_attention_feed(2, 2)]


def attention_row_without_keys() -> Trap:
    """A query whose keys are all masked gives zeros, not NaN."""
    return parse(
        """
        g (float[1,1,2,4] q, float[1,1,2,4] k, float[1,1,2,4] v) => (float[1,1,2,4] y) {
            y = Attention(q, k, v, mask)
        }""",
        opset=23,
        mask=np.array([[False, False], [True, False]]),
    ), [_attention_feed(2, 2)]


def attention_decodes_from_outer_cache() -> Trap:
    """With nonpad_kv_seqlen, the causal mask ends at the last valid key: one new query sees them all."""
    return parse(
        """
        g (float[1,1,1,4] q, float[1,1,4,4] k, float[1,1,4,4] v) => (float[1,1,1,4] y) {
            y = Attention<is_causal = 1>(q, k, v, , , , valid)
        }""",
        opset=24,
        valid=i64([3]),
    ), [_attention_feed(1, 4)]


def inverse_real_dft() -> Trap:
    """A DFT that is inverse and onesided turns half a spectrum into a real signal."""
    return parse(
        """
        g (float[1,3,2] x) => (float[1,4,1] y) {
            y = DFT<inverse = 1, onesided = 1>(x, length, axis)
        }""",
        opset=20,
        length=i64(4),
        axis=i64(1),
    ), [{"x": f32([[[10, 0], [-2, 2], [-2, 0]]])}]


def labels_picked_by_index() -> Trap:
    """A classifier's last step picks from a vector of labels, by a column of indices."""
    return parse(
        """
        g (float[N,3] x) => (int64[N] label) {
            best = ArgMax<axis = 1>(x)
            picked = ai.onnx.ml.ArrayFeatureExtractor(labels, best)
            label = Reshape(picked, flat)
        }""",
        domain="ai.onnx.ml",
        labels=i64([10, 20, 30]),
        flat=i64([-1]),
    ), feeds((4, 3))
