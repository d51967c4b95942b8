"""NumPy's arrays as tensors, and back."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import UnsupportedError
from ._library import Context, NamedTensor, Shape, String, encode, lib

_MAP, _SEQUENCE, _OPTIONAL = 1, 2, 3  # tn_structure
_NAMES = [name.decode() for name in iter(map(lib.tn_dtype_name, range(1, 64)).__next__, None)]
_CODES = {name: code for code, name in enumerate(_NAMES, 1)}
# tenon gives each of these a whole integer, and ml_dtypes only the low bits.
_SMALL_INTEGERS = {"int4": "int8", "int2": "int8", "uint4": "uint8", "uint2": "uint8"}


def _encoded(element: object) -> bytes:
    if isinstance(element, str):
        return element.encode(errors="surrogateescape")
    if isinstance(element, bytes):
        return bytes(element)
    raise TypeError(f"an array of objects must hold strings, not {type(element).__name__}")


def _plain(value: Any) -> NDArray[Any]:
    return np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)


def _to_tensor(context: Context, value: object, borrowed: list[object]) -> int | None:
    """The tensor borrows the array's memory, if that is contiguous."""
    array = _plain(value)
    elements: Any
    if array.dtype.kind in "OSUT":
        name, strings = "string", [_encoded(element) for element in array.flat]
        addresses = (ctypes.cast(ctypes.c_char_p(s), ctypes.c_void_p) for s in strings)
        elements = (String * len(strings))(*map(String, addresses, map(len, strings)))
        borrowed += strings, elements
    else:
        name = array.dtype.names[0] if array.dtype.names else array.dtype.name
        if name not in _CODES:
            raise TypeError(f"tenon has no dtype {array.dtype}")
        array = np.require(
            array, _SMALL_INTEGERS.get(name, array.dtype.newbyteorder("=")), ["C", "A"]
        )
        elements = array.ctypes.data
        borrowed.append(array)
    tensor = ctypes.c_void_p()
    shape = Shape(array.ndim, (ctypes.c_int64 * array.ndim)(*array.shape))
    lib.tn_tensor_borrow(context, _CODES[name], shape, elements, ctypes.byref(tensor))
    return tensor.value


def _is_sequence(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(v, (np.ndarray, Mapping)) for v in value)


def to_value(context: Context, value: Any, borrowed: list[object]) -> int | None:
    """A tensor or a collection, which lasts as long as what is added to `borrowed`."""
    if isinstance(value, Mapping):
        structure, parts = _MAP, [list(value), list(value.values())]
    elif value is None or _is_sequence(value):
        structure, parts = (_OPTIONAL, []) if value is None else (_SEQUENCE, value)
    else:
        return _to_tensor(context, value, borrowed)
    items = (ctypes.c_void_p * len(parts))(*(to_value(context, p, borrowed) for p in parts))
    collection = ctypes.c_void_p()
    lib.tn_collection_create(context, structure, items, len(items), ctypes.byref(collection))
    for item in items:
        lib.tn_tensor_free(item)
    return collection.value


def _parts(name: str, value: Any) -> Iterator[tuple[str, object]]:
    """A collection is fed as several arrays, named as in an .npz, whose dtypes tenon converts."""
    if value is None:
        yield f"{name}.none", ()
    elif isinstance(value, Mapping):
        yield from ((name, list(value.values())), (f"{name}.keys", list(value)))
    elif isinstance(value, list) and not value:
        yield f"{name}.empty", ()
    elif _is_sequence(value):
        yield from ((f"{name}.{i}", item) for i, item in enumerate(value))
    else:
        yield name, value


def to_archive(context: Context, arrays: Mapping[str, object]) -> ctypes.Array[NamedTensor]:
    parts = [part for name, value in arrays.items() for part in _parts(name, value)]
    return (NamedTensor * len(parts))(
        *(NamedTensor(encode(n), _to_tensor(context, v, context.borrowed)) for n, v in parts)
    )


def _numpy_dtype(name: str) -> Any:
    if name in ("resource", "variant"):
        raise UnsupportedError(f"a tensor of {name} cannot be made an array")
    if name.startswith("q"):  # TensorFlow's qint8 and its kin
        return np.dtype(name[1:])
    if hasattr(np, f"{name}_" if name == "bool" else name):
        return np.dtype(name)
    try:
        import ml_dtypes
    except ImportError:
        raise UnsupportedError(f"NumPy has no {name}; the package ml_dtypes adds it") from None
    return np.dtype(getattr(ml_dtypes, name))


def _read_strings(tensor: int, count: int) -> NDArray[Any]:
    """Of str, or of bytes if any is not UTF-8."""
    strings = (String * count)()
    lib.tn_tensor_read(tensor, 0, count, strings)
    data = [ctypes.string_at(s.data, s.size) if s.size else b"" for s in strings]
    try:
        return np.array([string.decode() for string in data], object)
    except UnicodeDecodeError:
        return np.array(data, object)


def from_tensor(tensor: int | None) -> Any:
    """A copy, so that the context can go. Collections are lists, dicts, or None."""
    if not tensor:
        return None
    if structure := lib.tn_tensor_structure(tensor):
        count = lib.tn_collection_count(tensor)
        items = [from_tensor(lib.tn_collection_item(tensor, i)) for i in range(count)]
        if structure == _MAP:
            return dict(zip(items[0].tolist(), items[1].tolist()))
        return items if structure == _SEQUENCE else items[0] if items else None
    name, shape = _NAMES[lib.tn_tensor_dtype(tensor) - 1], lib.tn_tensor_shape(tensor)
    dims = shape.dims[: shape.rank]
    if name == "string":
        return _read_strings(tensor, int(np.prod(dims))).reshape(dims)
    dtype = _numpy_dtype(name)
    array = np.empty(dims, _SMALL_INTEGERS.get(name, dtype))
    lib.tn_tensor_read(tensor, 0, array.size, array.ctypes.data)
    return array.astype(dtype, copy=False)


def from_archive(arrays: Any, count: int) -> dict[str, Any]:
    """`arrays` points to NamedTensors."""
    return {a.name.decode(errors="surrogateescape"): from_tensor(a.tensor) for a in arrays[:count]}
