"""Writes movement_onnx.tn and movement_tensorflow.tn beside this script.

The results in them are ONNX Runtime's and TensorFlow's. Run it after changing a case; it needs
numpy, onnx, onnxruntime and tensorflow, which the tests themselves do not.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from fixtures import Case, Tensor, boolean, c64, each, f16, f32, i32, i64, u8, write

LAST = 2**63 - 1
NAN = float("nan")


def counting(*shape: int) -> Tensor:
    return f32(np.arange(1, np.prod(shape) + 1).reshape(shape))


ROW, GRID, CUBE = counting(5), counting(3, 4), counting(2, 3, 2)
SPARSE = f32([[0, 1.5, NAN], [-0.0, 0, -2]])


def onnx_core() -> Iterator[Case]:
    yield Case("Shape", CUBE, start=-2, end=9)
    yield Case("Size", CUBE)
    yield Case("ConstantOfShape", i64([2, 0, 1]))
    yield Case("Range", i32(7), i32(-2), i32(-3))
    yield Case("Range", f32(0.5), f32(2), f32(0.5))
    yield Case("Reshape", CUBE, i64([0, -1]))
    yield Case("Reshape", counting(0, 3), i64([3, 0]), allowzero=1)
    yield Case("Flatten", CUBE, axis=-1)
    yield Case("Squeeze", counting(1, 2, 1))
    yield Case("Unsqueeze", ROW, i64([-1, 0]))
    yield Case("Transpose", CUBE, perm=[1, 2, 0])
    yield Case("Expand", counting(2, 1), i64([2, 1, 3]))
    yield Case("Tile", counting(2, 2), i64([2, 3]))
    yield Case("Concat", counting(2, 1), counting(2, 0), counting(2, 2), axis=-1)
    yield Case("Split", ROW, num_outputs=3, outputs=3)
    yield Case("Split", GRID, i64([1, 0, 3]), axis=1, outputs=3)
    yield Case("Slice", GRID, starts=[1, -3], ends=[9, -1], opset=9)
    for begin, end, step in (-1, -LAST, -2), (9, 1, -1), (-9, -9, -1), (3, 2, 1), (-9, LAST, 3):
        yield Case("Slice", ROW, i64([begin]), i64([end]), i64([-1]), i64([step]))
    for mode in "constant", "edge", "reflect", "wrap":
        yield Case("Pad", GRID, i64([1, 2, 0, 1]), f32(-1), mode=mode)
    yield Case("Pad", GRID, i64([-1, 2]), None, i64([-1]))
    yield Case("CenterCropPad", GRID, i64([6, 1]))
    yield Case("CenterCropPad", GRID, i64([2]), axes=[-2])


def onnx_cases() -> Iterator[Case]:
    yield from onnx_core()
    for mode in "DCR", "CRD":
        yield Case("DepthToSpace", counting(1, 8, 1, 2), blocksize=2, mode=mode)
    yield Case("SpaceToDepth", counting(1, 2, 2, 4), blocksize=2)
    yield Case("ReverseSequence", CUBE, i64([2, 1, 2]))
    yield Case("Gather", GRID, i32([[-1], [0]]), axis=1)
    yield Case("GatherElements", GRID, i64([[2, -3], [0, 1]]))
    yield Case("GatherND", CUBE, i64([[1, -1], [0, 0]]))
    yield Case("GatherND", CUBE, i64([[2], [-3]]), batch_dims=1)
    yield Case("Scatter", GRID, i64([[2, 0]]), f32([[-1, -2]]), opset=9)
    yield Case("ScatterND", GRID, i64([[-1]]), f32([[0, 0, 9, 9]]))
    for reduction in "add", "max", "min", "mul":
        updates = f32([[3, -2, 7]])
        yield Case("ScatterElements", GRID, i64([[1, 1, -1]]), updates, axis=1, reduction=reduction)
        yield Case("ScatterND", i32([4, 5]), i64([[1], [1]]), i32([2, 9]), reduction=reduction)
    for mode, starts in ("linear", [1, 0]), ("circular", [2, 1]):
        update = counting(2, 2, 2), i64(starts)
        yield Case("TensorScatter", CUBE, *update, mode=mode, opset=24, reference=True)
    yield Case("OneHot", i64([[0, -1], [3, 1]]), i64(3), f32([-1, 5]), axis=1)
    yield Case("EyeLike", GRID, k=1, dtype=7)
    yield Case("Trilu", GRID, i64(-1))
    yield Case("Trilu", CUBE, upper=0)
    yield Case("NonZero", SPARSE)
    yield Case("NonZero", boolean(True))
    yield Case("Compress", GRID, boolean([False, True, True]), axis=1)
    yield Case("Compress", GRID, boolean([True, False, False, False, True]))
    yield Case("Unique", f32([[2, 1], [1, 3]]), outputs=4)
    yield Case("Unique", i64([[2, 0, 2], [1, 5, 1]]), axis=1, sorted=0, outputs=4)


def tensorflow_core() -> Iterator[Case]:
    yield from each("OnesLike Rank Shape Size ZerosLike", f16([[1, 2]]))
    yield Case("BroadcastArgs", i32([2, 1, 0]), i32([3, 1]))
    yield Case("Fill", i32([2, 1]), u8(7))
    yield Case("LinSpace", f32(1), f32(-2), i32(5))
    yield Case("LinSpace", f32(1), f32(-2), i32(1))
    yield Case("EnsureShape", GRID, shape=[3, 4])
    yield Case("ExpandDims", ROW, i32(-1))
    yield Case("BroadcastTo", counting(2, 1), i32([2, 2, 2]))
    yield Case("ReverseV2", CUBE, i32([0, -1]))
    yield Case("Slice", GRID, i32([1, 1]), i32([-1, 2]))
    yield Case("SplitV", ROW, i32([1, -1, 2]), i32(0), num_split=3)
    yield Case("Unpack", GRID, num=4, axis=-1)
    bounds = i32([0, 0, -1, 1]), i32([0, 0, 0, 2]), i32([1, 1, -2, 1])
    masks: dict[str, Any] = {"ellipsis_mask": 1, "new_axis_mask": 2}
    masks |= {"end_mask": 4, "shrink_axis_mask": 8}
    yield Case("StridedSlice", CUBE, *bounds, **masks)
    yield Case("TensorStridedSliceUpdate", CUBE, *bounds, f32([[[-1, -2]], [[-3, -4]]]), **masks)
    yield Case("MirrorPad", GRID, i32([[1, 0], [2, 3]]), mode="SYMMETRIC")
    yield Case("SpaceToBatchND", CUBE, i32([2]), i32([[1, 0]]))
    yield Case("BatchToSpaceND", CUBE, i32([2]), i32([[1, 2]]))
    yield Case("SpaceToBatch", counting(1, 2, 3, 1), i32([[0, 0], [1, 0]]), block_size=2)
    yield Case("BatchToSpace", counting(4, 1, 2, 1), i32([[0, 0], [1, 0]]), block_size=2)
    yield from each("DepthToSpace SpaceToDepth", counting(1, 2, 2, 8), block_size=2)
    yield Case("ConjugateTranspose", c64([[1 + 2j, 3 - 1j]]), i32([1, 0]))
    yield Case("ReverseSequence", CUBE, i64([3, 0]), seq_dim=1, batch_dim=2)
    yield Case("Roll", CUBE, i32([1, -4, 7]), i32([0, 1, -1]))


def tensorflow_diagonals() -> Iterator[Case]:
    yield from each("Diag MatrixDiag DiagPart MatrixDiagPart", counting(2, 2))
    yield Case("MatrixSetDiag", GRID, f32([-1, -2, -3]))
    yield Case("MatrixBandPart", GRID, i64(1), i64(0))
    yield Case("MatrixBandPart", GRID, i64(-1), i64(1))
    yield Case("MatrixDiagV2", counting(2), i32(-1), i32(-1), i32(-1), f32(9))
    yield Case("MatrixDiagPartV2", GRID, i32([-1, 2]), f32(-1))
    yield Case("MatrixSetDiagV2", GRID, f32([-1, -2]), i32(2))
    band, rows = i32([-1, 2]), counting(4, 3)
    for align in "LEFT_RIGHT", "RIGHT_LEFT":
        yield Case("MatrixDiagV3", rows, band, i32(3), i32(4), f32(-1), align=align)
        yield Case("MatrixDiagPartV3", GRID, band, f32(-1), align=align)
        yield Case("MatrixSetDiagV3", GRID, rows, band, align=align)


def tensorflow_cases() -> Iterator[Case]:
    yield from tensorflow_core()
    yield from tensorflow_diagonals()
    yield Case("GatherV2", CUBE, i32([[2], [0]]), i32(1), batch_dims=1)
    yield Case("GatherNd", CUBE, i32([[1, 2], [0, 0]]))
    yield Case("GatherNd", GRID, i32([[1], [3]]), bad_indices_policy="IGNORE")
    yield Case("ScatterNd", i32([[2], [0], [2]]), c64([1j, 2, 3]), i32([4]))
    scatters = " ".join(f"TensorScatter{name}" for name in ("Add", "Max", "Min", "Sub", "Update"))
    yield from each(scatters, GRID, i32([[2, 1], [0, 3]]), f32([20, -1]))
    yield Case("SparseToDense", i32([[0, 1], [1, 0]]), i32([2, 2]), f32([5, 6]), f32(-1))
    yield Case("SparseToDense", i32([0, 2]), i32([4]), boolean(True), boolean(False))
    yield Case("OneHot", i32([2, -1, 0]), i32(3), f32(5), f32(1), axis=0)
    yield Case("InvertPermutation", i32([2, 0, 3, 1]))
    yield Case("UnravelIndex", i32([5, 1]), i32([2, 3]))
    yield Case("Where", SPARSE)
    yield Case("ListDiff", i32([4, 1, 4, 3, 0]), i32([3, 9, 1]))
    yield from each("Unique UniqueWithCounts", f32([2, NAN, 0, 2, -0.0, NAN]))
    yield Case("UniqueWithCountsV2", i32([[2, 1], [0, 5], [2, 1]]), i32([0]))
    yield Case("DynamicPartition", GRID, i32([2, 0, 2]), num_partitions=3)


if __name__ == "__main__":
    write("movement", onnx_cases(), tensorflow_cases())
