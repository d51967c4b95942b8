"""Recipes for the ops that move elements, index them, or keep them in lists."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from suites.ops_tf.draw import FLOAT, Batch, Draw, raw


def reshape(c: Draw) -> Any:
    shape = c.shape()
    batched = any(isinstance(dim, Batch) for dim in shape)
    target = [1] * c.between(int(bool(shape)), 4)
    for dim in shape[batched:]:
        for part in (2, dim // 2) if dim % 2 == 0 else (dim,):
            target[c.rng.randrange(len(target))] *= part
    if target and 0 not in target and (batched or c.pick(False, True)):
        target[c.rng.randrange(len(target))] = -1
    return c(c.x(shape), c.ints(target))


def squeeze(c: Draw) -> Any:
    shape = c.shape(0, 3)
    for _ in range(c.between(1, 2)):
        shape.insert(c.between(min(1, len(shape)), len(shape)), 1)
    ones = [
        i - c.pick(0, len(shape))
        for i, dim in enumerate(shape)
        if not isinstance(dim, Batch) and dim == 1
    ]
    return c(
        c.x(shape),
        axis=c.rng.sample(ones, c.between(1, len(ones))) if c.deal(True, True, False) else [],
    )


def along(c: Draw) -> Any:
    """Concat, Split and Unpack: the size along one axis is made of parts."""
    shape = c.shape(1)
    axis, parts = c.axis(len(shape)), c.dims(count := c.between(2, 4), 0 if c.index > 1 else 1)

    def sized(size: int) -> tf.Tensor:
        return c.x([size if i == axis % len(shape) else dim for i, dim in enumerate(shape)])

    if c.op.startswith("Concat"):
        values = [sized(part) for part in parts]
        return c(axis, values) if c.op == "Concat" else c(values, c.ints(axis))
    if c.op == "SplitV":
        unknown = c.between(0, count)
        return c(
            sized(sum(parts)),
            c.ints([-1 if i == unknown else p for i, p in enumerate(parts)]),
            axis,
            count,
        )
    return (
        c(axis, sized(count * parts[0]), count) if c.op == "Split" else c(sized(count), count, axis)
    )


def plain_slice(c: Draw) -> Any:
    shape = c.shape(1)
    begin = [c.between(0, c.least(dim) // 2) for dim in shape]
    size = [
        c.pick(-1, c.between(min(dim, 1), c.least(dim) - start)) for dim, start in zip(shape, begin)
    ]
    return c(c.x(shape), c.ints(begin), c.ints(size))


def strided_slice(c: Draw) -> Any:
    """Each case has the `feature` mask for certain, at or around axis `spot`, and the others by
    chance.
    """
    names = ("begin", "end", "shrink_axis", "ellipsis", "new_axis")
    shape = [c.n, *c.dims(c.between(1, 2), 3, 6), c.width() + 1]
    feature, spot = c.deal(*names), c.rng.randrange(len(shape))
    # Begin, end, stride and the masks that have this row's bit.
    rows: list[tuple[int, int, int, set[str]]] = []
    for i, size in enumerate(map(c.least, shape)):
        masks = {
            name for name in names[:3] if (name == feature if i == spot else c.rng.random() < 0.25)
        }
        low = c.between(0, (size - 1) // 2)
        high, stride = c.between(max(low, size - 3), size + 2), c.pick(1, 1, 2, 3, -1, -1, -2)
        # One case runs against its stride.
        backwards = (stride < 0) != (c.index == 3 and i == spot)
        bounds = (high, low - 1) if backwards else (low, high + 1)
        begin, end = (
            v - size if v < 0 or (v < size and c.pick(False, True)) else v for v in bounds
        )
        one = c.between(-size, size - 1)
        rows.append(
            (one, one + 1, 1, {"shrink_axis"})
            if "shrink_axis" in masks
            else (begin, end, stride, masks)
        )
    if feature == "ellipsis":
        rows[spot : spot + c.between(0, 2)] = [(0, 0, 1, {"ellipsis"})]
    elif c.rng.random() < 0.3:
        rows[: c.between(0, spot)] = [(0, 0, 1, {"ellipsis"})]
    else:
        del rows[c.between(spot + 1, len(rows)) :]
    for _ in range(c.between(1, 2) if feature == "new_axis" else c.pick(0, 0, 1)):
        rows.insert(c.between(0, len(rows)), (0, 0, 1, {"new_axis"}))
    attrs = {
        f"{name}_mask": sum(1 << i for i, row in enumerate(rows) if name in row[3])
        for name in names
    }
    return c(c.x(shape), *(c.ints(column) for column in list(zip(*rows))[:3]), **attrs)


def gather(c: Draw) -> Any:
    batch_dims = c.deal(0, 0, 0, 1, 2) if c.op == "GatherV2" else 0
    shape = c.shape(batch_dims + 1, empty=False)
    axis = c.between(batch_dims, len(shape) - 1) if c.op == "GatherV2" else 0
    picks = shape[:batch_dims] + (c.pick([], [0]) if c.edge else c.dims(c.between(1, 2)))
    inputs = c.x(shape), c.x(picks, (0, shape[axis] - 1), c.itype)
    return (
        c(*inputs)
        if c.op == "Gather"
        else c(*inputs, c.ints(axis - c.pick(0, len(shape))), batch_dims)
    )


def indexed_nd(c: Draw) -> Any:
    shape = [5, *c.dims(c.between(0, 2)), c.width()]
    distinct = c.op == "TensorScatterUpdate"  # Its order is undefined.
    depth = c.between(1, len(shape))
    rows = [0 if c.edge else c.n, *c.dims(c.between(0, 0 if distinct else 1))]
    cells = c.data.choice(math.prod(shape[:depth]), math.prod(rows), replace=not distinct)
    target = None if c.op == "ScatterNd" else c.term(shape)
    indices = c.put(np.stack(np.unravel_index(cells, shape[:depth]), -1), [*rows, depth], c.itype)
    if c.op == "GatherNd":
        return c(target, indices)
    updates = c.term(rows + shape[depth:])
    return c(indices, updates, c.ints(shape)) if target is None else c(target, indices, updates)


def arange(c: Draw) -> Any:
    unit = 0.25 if c.dtype in FLOAT else 1
    stride, start = c.between(1, 4) * c.deal(1, -1), c.between(-9, 9)
    limit = start + (0 if c.edge else c.between(3, 40)) * (1 if stride > 0 else -1)
    return c(*(c.put(value * unit, []) for value in (start, limit, stride)))


def pad(c: Draw) -> Any:
    shape = c.shape(1, empty=c.op != "MirrorPad")
    if c.op == "MirrorPad":
        mode = c.deal("REFLECT", "SYMMETRIC")
        return c(
            c.x(shape),
            c.ints([c.dims(2, 0, min(c.least(dim) - (mode == "REFLECT"), 3)) for dim in shape]),
            mode,
        )
    return c(
        c.x(shape),
        c.ints([c.dims(2, 0, 2) for _ in shape]),
        *([c.x([])] if c.op == "PadV2" else []),
    )


def reverse_sequence(c: Draw) -> Any:
    shape = c.shape(2, empty=False)
    batch, seq = (0, c.between(1, len(shape) - 1))[:: c.deal(1, 1, -1)]
    return c(
        c.x(shape), c.x([shape[batch]], (0, shape[seq]), c.itype), seq_dim=seq, batch_dim=batch
    )


def space_batch(c: Draw) -> Any:
    block = c.dims(c.between(1, 3), 1 if c.index else 2, 3)
    tiles = c.dims(len(block), 3, 4)
    edges = [c.dims(2, 0, b - 1) for b in block]
    rest = c.pick([], [c.width()])
    if c.op == "SpaceToBatchND":
        shape = [c.n, *(t * b - sum(e) for t, b, e in zip(tiles, block, edges))]
    else:
        shape = [c.batch(c.n * math.prod(block)), *tiles]
    return c(c.x(shape + rest), c.ints(block), c.ints(edges))


def space_depth(c: Draw) -> Any:
    side, (h, w, d) = c.between(2, 3), c.dims(3, 1, 3)
    return c(
        c.x([c.n, h * side, w * side, d] if c.op == "SpaceToDepth" else [c.n, h, w, d * side**2]),
        side,
    )


def segments(c: Draw) -> Any:
    shape = c.shape(1, 3, empty=False)
    shape[0] = rows = c.batch(c.n + 4)
    data, ids = c.term(shape), np.sort(c.data.randint(0, 5, rows))
    if c.op.startswith("Unsorted"):  # Negative ids are dropped.
        return c(data, c.x(shape[: c.pick(1, 1, 2)], (-1, 4), c.itype), c.ints(c.between(5, 7)))
    picks = [c.x([rows], (0, rows - 1), c.itype)] if c.op.startswith("Sparse") else []
    return c(data, *picks, c.put(ids, [rows], c.itype))


def tensor_list(c: Draw) -> Any:
    item, size, kind = c.shape(0, 2, empty=False), c.between(2, 4), {"element_dtype": c.dtype}
    spec = np.array([-1 if isinstance(d, Batch) else d for d in item], np.int32)
    order = c.rng.sample(range(size), size)
    if c.op in ("EmptyTensorList", "TensorListPushBack"):
        handle = raw.EmptyTensorList(element_shape=spec, max_num_elements=c.pick(-1, size), **kind)
        for _ in range(size):
            handle = raw.TensorListPushBack(input_handle=handle, tensor=c.x(item))
    elif c.op in ("TensorListReserve", "TensorListSetItem"):  # Items never set read as zeros.
        handle = raw.TensorListReserve(element_shape=spec, num_elements=size, **kind)
        for index in order[c.between(0, 1) :]:
            handle = raw.TensorListSetItem(input_handle=handle, index=index, item=c.x(item))
    else:
        item = [c.width(), *c.dims(c.between(0, 1))]
        spec, scatter = np.array(item, np.int32), c.op == "TensorListScatterV2"
        x = c.x([size if scatter else c.batch(c.n + 3), *item])
        handle = (
            c(x, order, spec, size + 1)
            if scatter
            else raw.TensorListFromTensor(tensor=x, element_shape=spec)
        )
    readers: dict[str, Callable[[], Any]] = {
        "TensorListGetItem": lambda: c(handle, c.x([], (0, size - 1), "int32"), spec, **kind),
        "TensorListGather": lambda: c(handle, c.x([3], (0, size - 1), "int32"), spec, **kind),
        "TensorListConcatV2": lambda: c(handle, spec, np.array([], np.int64), **kind),
        "TensorListPopBack": lambda: c(handle, spec, **kind)[1],
        "TensorListLength": lambda: c(handle),
    }
    return readers.get(
        c.op, lambda: raw.TensorListStack(input_handle=handle, element_shape=spec, **kind)
    )()


def tensor_array(c: Draw) -> Any:
    item = c.shape(int("Concat" in c.op), 2, empty=False)
    size, grows = c.between(2, 4), c.deal(False, True)
    handle, flow = raw.TensorArrayV3(size=0 if grows else size, dtype=c.dtype, dynamic_size=grows)
    order = c.rng.sample(range(size), size)
    if c.op == "TensorArrayScatterV3":
        flow = c(handle, order, c.x([size, *map(c.least, item)]), flow)
    else:
        for index in order:
            flow = raw.TensorArrayWriteV3(handle=handle, index=index, value=c.x(item), flow_in=flow)
    if c.op == "TensorArrayReadV3":
        return c(handle, c.x([], (0, size - 1), "int32"), flow, c.dtype)
    if c.op in ("TensorArraySizeV3", "TensorArrayConcatV3"):
        return c(handle, flow, *[c.dtype] * ("Concat" in c.op))
    return raw.TensorArrayGatherV3(
        handle=handle, indices=c.rng.sample(order, size), flow_in=flow, dtype=c.dtype
    )
