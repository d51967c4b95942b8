"""The cases of layers_onnx.tn and layers_tensorflow.tn. Run it after changing one."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf
from fixtures import Case, Tensor, boolean, c64, each, f16, f32, f64, i32, i64, scattered, u8, write


def reals(*shape: int) -> Tensor:
    return f32(scattered(*shape) / 8)


def positives(*shape: int) -> Tensor:
    return f32(scattered(*shape, low=1) / 4)


def complexes(*shape: int) -> Tensor:
    return c64(scattered(*shape) / 8 + 1j * scattered(*shape, low=-5, high=5) / 4)


def other(tensor: Tensor) -> Tensor:
    """The same type with other elements, since the shape alone decides what is drawn."""
    return Tensor(tensor.dtype, np.flip(tensor.values) / 2)


PLANES, PIXELS = reals(1, 2, 3, 4), reals(1, 3, 4, 2)
BOXES = [[0, 0, 1, 1], [0, 0.1, 1, 1.1], [1, 0.9, 0, -0.1], [0, 10, 1, 11], [0, 10.5, 1, 11.5]]
SCORES = [0.9, 0.75, 0.6, 0.95, 0.6]


def onnx_products() -> Iterator[Case]:
    yield Case("Conv", PLANES, reals(2, 1, 2, 2), reals(2), group=2, auto_pad="SAME_LOWER")
    yield Case("Conv", reals(1, 2, 7), reals(1, 2, 2), dilations=[2], strides=[2], pads=[2, 0])
    yield Case("ConvTranspose", reals(1, 2, 3), reals(2, 2, 3), reals(4), group=2, strides=[2])
    yield Case("ConvTranspose", reals(1, 1, 4), reals(1, 1, 3), strides=[2], output_shape=[8])
    yield Case("ConvTranspose", reals(1, 1, 2, 1, 2), reals(1, 1, 2, 2, 1), pads=[1, 0, 0, 0, 0, 0])
    yield Case("Gemm", reals(3, 2), reals(3, 4), reals(2, 1), transA=1, alpha=0.5, beta=2.0)
    yield Case("MatMul", reals(2, 1, 2, 3), reals(3))
    yield Case("Einsum", reals(2, 3, 3), reals(3, 2), equation="...ii,ij->j...")
    deform = reals(2, 2, 2, 2), reals(1, 16, 2, 3), reals(2), positives(1, 8, 2, 3)
    yield Case("DeformConv", PLANES, *deform, offset_group=2, reference=True)


def onnx_pools() -> Iterator[Case]:
    window: dict[str, Any] = {"kernel_shape": [2, 3], "strides": [2, 2], "pads": [1, 1, 0, 0]}
    yield from each("AveragePool LpPool MaxPool", PLANES, **window, ceil_mode=1)
    yield Case("AveragePool", PLANES, **window, count_include_pad=1)
    yield Case("LpPool", PLANES, **window, p=3)
    yield Case("GlobalLpPool", PLANES, p=1)
    for order in 0, 1:
        yield Case("MaxPool", reals(2, 2, 3, 4), **window, storage_order=order, outputs=2)
    yield Case("MaxUnpool", reals(1, 2, 2), i64([[[1, 2], [4, 7]]]), kernel_shape=[2], strides=[2])
    blocks = reals(1, 8, 6), i64([3, 4]), i64([2, 2])
    yield Case("Col2Im", *blocks, strides=[1, 2], pads=[1, 0, 0, 0])


def onnx_norms() -> Iterator[Case]:
    statistics = reals(2), other(reals(2)), f32([0.5, -1]), positives(2)
    yield Case("BatchNormalization", PLANES, *statistics)
    yield Case("BatchNormalization", reals(3, 2, 2), *statistics, training_mode=1, outputs=3)
    by_element = reals(2, 2), other(reals(2, 2)), reals(2, 2), positives(2, 2)
    yield Case("BatchNormalization", reals(2, 2, 2), *by_element, spatial=0, opset=7)
    yield Case("InstanceNormalization", reals(2, 2, 3), *statistics[:2], epsilon=0.1)
    yield Case("GroupNormalization", reals(2, 4, 2), reals(4), positives(4), num_groups=2)
    yield Case("GroupNormalization", reals(2, 4, 2), *statistics[:2], num_groups=2, opset=18)
    yield Case("LayerNormalization", reals(2, 19), reals(19), positives(19), outputs=3)
    yield Case("LayerNormalization", reals(2, 2, 3), reals(2, 1, 3), reals(3))
    yield Case("LayerNormalization", f64(PLANES.values), f64(reals(3, 4).values), axis=2)
    yield Case("LayerNormalization", f32([[7.25] * 3]), reals(3), reals(3), epsilon=1e-12)
    yield Case("RMSNormalization", reals(2, 3), reals(3), opset=23)
    for order in 1, 2:
        yield Case("LpNormalization", f32([[1, 0, -3], [-2, 0, 4]]), axis=0, p=order)
    yield Case("MeanVarianceNormalization", PLANES)
    yield Case("LRN", reals(1, 5, 1, 2), size=3, alpha=0.5)
    yield from each("Hardmax LogSoftmax Softmax", reals(2, 3, 2), axis=1)
    yield from each("Hardmax Softmax", reals(2, 3, 2), opset=11)
    yield Case("LogSoftmax", f32([[1000, 999, -5], [0, 1, 2]]))
    scores, labels = reals(2, 3, 2), i64([[0, 2], [1, 2]])
    for reduction in "none", "sum", "mean":
        loss: dict[str, Any] = {"reduction": reduction, "ignore_index": 1}
        yield Case("NegativeLogLikelihoodLoss", scores, labels, positives(3), **loss)
    yield Case("SoftmaxCrossEntropyLoss", scores, labels, outputs=2)


def onnx_resizes() -> Iterator[Case]:
    row, image = reals(1, 1, 1, 5), reals(1, 1, 2, 3)

    def resize(width: int, **attrs: Any) -> Case:
        return Case("Resize", row, None, None, i64([1, 1, 1, width]), **attrs)

    yield Case("Upsample", image, scales=[1.0, 1.0, 1.5, 2.0], opset=7)
    yield Case("Upsample", image, f32([1, 1, 2, 1.5]), mode="linear", opset=9)
    yield Case("Resize", row, f32([1, 1, 1, 0.7]), opset=10)
    for alignment in "align_corners", "asymmetric", "half_pixel", "pytorch_half_pixel":
        for mode, width in ("linear", 8), ("cubic", 3), ("linear", 1):
            yield resize(width, mode=mode, coordinate_transformation_mode=alignment)
    for nearest in "ceil", "floor", "round_prefer_ceil", "round_prefer_floor":
        yield resize(10, nearest_mode=nearest, coordinate_transformation_mode="asymmetric")
    yield resize(7, mode="cubic", cubic_coeff_a=-0.5, exclude_outside=1)
    yield resize(2, mode="linear", antialias=1, exclude_outside=1)
    shifted: dict[str, Any] = {"coordinate_transformation_mode": "tf_half_pixel_for_nn"}
    yield Case("Resize", row, f32([]), f32([]), i64([1, 1, 1, 3]), **shifted, opset=11)
    for alignment, opset in ("half_pixel_symmetric", 19), ("align_corners", 18):
        scaled: dict[str, Any] = {"coordinate_transformation_mode": alignment, "opset": opset}
        yield Case("Resize", row, None, f32([1, 1, 1, 1.5]), mode="linear", **scaled)
    for aspect in "not_larger", "not_smaller":
        kept: dict[str, Any] = {"axes": [3, 2], "keep_aspect_ratio_policy": aspect}
        yield Case("Resize", image, None, None, i64([5, 1]), **kept)
    crop: dict[str, Any] = {"coordinate_transformation_mode": "tf_crop_and_resize"}
    region = f32([0, 0, 0.25, 0.5, 1, 1, 1, 1.25]), None, i64([1, 1, 3, 4])
    yield Case("Resize", image, *region, mode="linear", extrapolation_value=9.0, **crop)
    yield Case("Resize", u8([[1, 200], [7, 9]]), None, f32([1, 2]))


def onnx_sampling() -> Iterator[Case]:
    grid = f32(scattered(1, 2, 3, 2) / 5.5)
    for mode in "nearest", "linear", "cubic":
        for corners, border in (0, "zeros"), (1, "border"), (0, "reflection"), (1, "reflection"):
            attrs: dict[str, Any] = {"padding_mode": border, "align_corners": corners}
            yield Case("GridSample", reals(1, 1, 3, 4), grid, mode=mode, **attrs)
    yield Case("GridSample", reals(1, 2, 2, 2, 3), reals(1, 1, 2, 2, 3))
    yield Case("AffineGrid", reals(2, 2, 3), i64([2, 1, 2, 3]))
    yield Case("AffineGrid", reals(1, 3, 4), i64([1, 1, 2, 2, 3]), align_corners=1)
    regions = reals(2, 2, 3, 4), f32([[0, 0, 7, 5], [1, -4, 1.5, 3]]), i64([1, 0])
    yield Case("RoiAlign", *regions, output_width=2, spatial_scale=0.5)
    yield Case("RoiAlign", *regions, output_height=2, sampling_ratio=2, mode="max", opset=10)
    numbered = f32([[1, 0, 0, 7, 5], [0, 1, -4, 3, 0]])
    yield Case("MaxRoiPool", regions[0], numbered, pooled_shape=[2, 2], spatial_scale=0.5)
    boxes, scores = f32([BOXES, BOXES[::-1]]), f32([[SCORES, SCORES[::-1]]] * 2)
    yield Case("NonMaxSuppression", boxes, scores, i64([3]), f32([0.5]), f32([0.6]))
    centred = f32([[[0, 0, 1, 1], [0.1, 0, 1, 1], [5, 5, 1, 2]]]), f32([[[1, 3, 2]]])
    yield Case("NonMaxSuppression", *centred, i64([9]), f32([0.5]), center_point_box=1)
    yield Case("NonMaxSuppression", boxes, scores)


def onnx_sequences() -> Iterator[Case]:
    x, lengths, state = reals(3, 2, 3), i32([3, 2]), reals(2, 2, 2)
    for op, gates, outputs in ("RNN", 1, 2), ("GRU", 3, 2), ("LSTM", 4, 3):
        one, two = ((reals(n, 2 * gates, 3), reals(n, 2 * gates, 2)) for n in (1, 2))
        attrs: dict[str, Any] = {"hidden_size": 2, "outputs": outputs}
        yield Case(op, x, *one, **attrs)
        yield Case(op, x, *one, reals(1, 4 * gates), direction="reverse", clip=0.5, **attrs)
        both = *two, reals(2, 4 * gates), lengths, state
        yield Case(op, x, *both, direction="bidirectional", **attrs)
    gru = x, reals(1, 6, 3), reals(1, 6, 2), reals(1, 12)
    lstm = x, reals(1, 8, 3), reals(1, 8, 2), reals(1, 16), None, None, reals(1, 2, 2)
    yield Case("GRU", *gru, hidden_size=2, linear_before_reset=1)
    yield Case("LSTM", *lstm, reals(1, 6), hidden_size=2, outputs=3)
    yield Case("LSTM", *lstm, hidden_size=2, input_forget=1)
    named: dict[str, Any] = {"activations": ["HardSigmoid", "ScaledTanh", "Affine"]}
    named |= {"activation_alpha": [0.25, 2.0, 0.5], "activation_beta": [0.5, 0.75, 0.125]}
    yield Case("LSTM", *lstm, hidden_size=2, **named)
    yield Case("LSTM", reals(2, 2, 3), *lstm[1:4], hidden_size=2, layout=1, reference=True)

    q, k, v, past = reals(1, 2, 2, 4), reals(1, 1, 3, 4), reals(1, 1, 3, 2), reals(1, 1, 1, 4)
    yield Case("Attention", q, k, v, boolean([[True, False, True]] * 2), scale=0.75, opset=23)
    yield Case("Attention", q, k, v, softcap=0.5, opset=23)
    cache = reals(2, 4), past, reals(1, 1, 1, 2)
    shown: dict[str, Any] = {"qk_matmul_output_mode": 3, "outputs": 4, "reference": True}
    yield Case("Attention", q, k, v, *cache, is_causal=1, opset=23, **shown)
    yield Case("Attention", q, k, v, None, None, None, i64([2]), opset=24, reference=True)
    merged = reals(2, 2, 4), reals(2, 3, 4), other(reals(2, 3, 4))
    yield Case("Attention", *merged, q_num_heads=2, kv_num_heads=2, opset=23)
    yield Case("RotaryEmbedding", q, reals(3, 2), positives(3, 2), i64([[2, 0]]), opset=23)
    part: dict[str, Any] = {"num_heads": 2, "interleaved": 1, "rotary_embedding_dim": 4}
    tables = reals(1, 2, 2), positives(1, 2, 2)
    yield Case("RotaryEmbedding", reals(1, 2, 12), *tables, **part, opset=23)


def onnx_signals() -> Iterator[Case]:
    yield Case("DFT", reals(1, 8, 1), onesided=1)
    yield Case("DFT", reals(1, 3, 2, 2), opset=17)
    yield Case("DFT", reals(1, 2, 3, 2), i64(5), i64(2), inverse=1)
    yield Case("STFT", reals(2, 9, 1), i64(2), positives(4))
    yield Case("STFT", reals(1, 6, 1), i64(3), None, i64(3), onesided=0)
    yield from each("BlackmanWindow HammingWindow HannWindow", i32(5))
    yield Case("HannWindow", i64(4), periodic=0, output_datatype=11)
    yield Case("MelWeightMatrix", i32(3), i32(16), i32(8000), f32(100), f32(4000))


def onnx_cases() -> Iterator[Case]:
    for cases in onnx_products, onnx_pools, onnx_norms, onnx_resizes:
        yield from cases()
    for cases in onnx_sampling, onnx_sequences, onnx_signals:
        yield from cases()


def tensorflow_windows() -> Iterator[Case]:
    flat: dict[str, Any] = {"strides": [1, 2, 2, 1], "padding": "SAME"}
    deep: dict[str, Any] = {"strides": [1, 1, 2, 1, 1], "padding": "SAME"}
    volume, sizes = reals(1, 2, 3, 2, 1), [1, 3, 4, 2]
    yield from each("Conv2D DepthwiseConv2dNative", PIXELS, reals(2, 3, 2, 2), **flat)
    yield Case("Conv3D", volume, reals(2, 2, 1, 1, 2), **deep)
    yield Case("Conv2DBackpropInput", i32(sizes), reals(2, 3, 2, 1), reals(1, 2, 2, 1), **flat)
    gradient = i32(sizes), reals(2, 3, 2, 2), reals(1, 2, 2, 4)
    yield Case("DepthwiseConv2dNativeBackpropInput", *gradient, **flat)
    gradient = i32([1, 2, 3, 2, 1]), reals(2, 2, 1, 1, 2), reals(1, 2, 2, 2, 2)
    yield Case("Conv3DBackpropInputV2", *gradient, **deep)
    yield from each("AvgPool MaxPool", PIXELS, ksize=[1, 2, 3, 1], **flat)
    yield from each("AvgPool3D MaxPool3D", volume, ksize=[1, 2, 2, 1, 1], **deep)
    yield Case("MaxPoolV2", PIXELS, i32([1, 2, 2, 1]), i32([1, 1, 2, 1]), padding="VALID")
    for batch in False, True:
        found: dict[str, Any] = {"ksize": [1, 2, 2, 1], "include_batch_in_index": batch}
        yield Case("MaxPoolWithArgmax", reals(2, 3, 2, 2), **found, **flat)
    yield Case("ExtractImagePatches", PIXELS, ksizes=[1, 2, 2, 1], rates=[1, 1, 2, 1], **flat)
    yield Case("ExtractVolumePatches", volume, ksizes=[1, 1, 2, 1, 1], **deep)
    yield Case("BatchMatMulV2", complexes(2, 3, 2), complexes(1, 3), adj_x=True, adj_y=True)
    yield Case("BatchMatMulV3", u8([[200, 100]]), u8([[3], [250]]), Tout=tf.int32)


def tensorflow_norms() -> Iterator[Case]:
    scale, offset, none = reals(2), other(reals(2)), f32([])
    given = scale, offset, f32([0.5, -1]), positives(2)
    yield Case("FusedBatchNorm", PIXELS, *given, is_training=False, defined=3)
    yield Case("FusedBatchNorm", PIXELS, scale, offset, none, none)
    yield Case("FusedBatchNormV2", f16(PIXELS.values), *given, exponential_avg_factor=0.25)
    yield Case("LRN", reals(1, 1, 2, 5), depth_radius=1, bias=2.0, alpha=0.5)
    yield from each("LogSoftmax Softmax", reals(2, 3))


def tensorflow_images() -> Iterator[Case]:
    image, size = reals(1, 2, 5, 1), i32([3, 3])
    resizes = "ResizeBicubic ResizeBilinear ResizeNearestNeighbor"
    yield from each(f"{resizes} ResizeArea", image, size)
    yield from each(f"{resizes} ResizeArea", image, size, align_corners=True)
    yield from each(resizes, image, size, half_pixel_centers=True)
    crops = reals(2, 3, 4, 1), f32([[0, 0.1, 1, 1.2], [0.9, 0.8, 0.2, 0.1]]), i32([1, 0])
    yield Case("CropAndResize", *crops, i32([2, 3]), extrapolation_value=9.0)
    yield Case("CropAndResize", *crops, i32([1, 2]), method="nearest")
    boxes = f32(BOXES), f32(SCORES), i32(4)
    yield Case("NonMaxSuppression", *boxes, iou_threshold=0.25)
    yield Case("NonMaxSuppressionV2", *boxes, f32(0.5))
    yield Case("NonMaxSuppressionV3", *boxes, f32(0.9), f32(0.6))
    yield Case("NonMaxSuppressionV4", *boxes, f32(0.5), f32(0), pad_to_max_output_size=True)
    yield Case("NonMaxSuppressionV5", *boxes, f32(0.5), f32(0.15), f32(0.5))
    shared, by_class = f32(np.reshape([BOXES, BOXES[::-1]], (2, 5, 1, 4))), reals(1, 5, 2, 4)
    scores = np.random.RandomState(0).permutation(20).reshape(2, 5, 2) / 20
    limits = i32(2), i32(5), f32(0.5), f32(0.2)
    yield Case("CombinedNonMaxSuppression", shared, f32(scores), *limits)
    fitted: dict[str, Any] = {"pad_per_class": True, "clip_boxes": False}
    yield Case("CombinedNonMaxSuppression", by_class, f32(scores[:1]), *limits, **fitted)


def tensorflow_signals() -> Iterator[Case]:
    yield from each("FFT IFFT FFT2D", complexes(3, 4))
    yield Case("IFFT3D", complexes(2, 1, 3))
    yield Case("RFFT", reals(2, 7), i32([6]))
    yield Case("RFFT2D", reals(3, 4), i32([3, 4]))
    yield Case("IRFFT", complexes(2, 4), i32([5]))
    yield Case("IRFFT2D", complexes(3, 3), i32([3, 4]))
    for squared in False, True:
        frames: dict[str, Any] = {"window_size": 5, "stride": 3, "magnitude_squared": squared}
        yield Case("AudioSpectrogram", reals(9, 2), **frames)
    bands: dict[str, Any] = {"filterbank_channel_count": 4, "dct_coefficient_count": 3}
    yield Case("Mfcc", positives(1, 2, 17), i32(16000), **bands)


def tensorflow_cases() -> Iterator[Case]:
    for cases in tensorflow_windows, tensorflow_norms, tensorflow_images, tensorflow_signals:
        yield from cases()


if __name__ == "__main__":
    write("layers", onnx_cases(), tensorflow_cases())
