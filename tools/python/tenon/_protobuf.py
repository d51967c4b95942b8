"""A protobuf's bytes. A large ONNX model is serialised a tensor at a time, which is several times
as fast as in one piece, where protobuf doubles its buffer again and again."""

from __future__ import annotations

import contextlib
import math
import mmap
from typing import Any

from ._errors import InvalidError

_LIMIT = 2**31 - 1
_GRAPH_TAG, _INITIALIZER_TAG, _RAW_DATA_TAG = 7 << 3 | 2, 5 << 3 | 2, 9 << 3 | 2
_MANY_ELEMENTS = 1 << 15


def _prefix(tag: int, size: int) -> bytes:
    """The length is a varint of five bytes whatever it is, so that it can be filled in later."""
    return bytes([tag, *(size >> shift & 0x7F | 0x80 for shift in (0, 7, 14, 21)), size >> 28])


def _split(message: Any, name: str) -> tuple[bytes, Any]:
    """The bytes of the other fields, and that one's value or None."""
    fields = {field.name: value for field, value in message.ListFields()}
    value = fields.pop(name, None)
    return type(message)(**fields).SerializeToString(), value


def _has_only_known_fields(message: Any) -> bool:
    try:
        from google.protobuf.unknown_fields import UnknownFieldSet
    except ImportError:  # Before protobuf 4.21
        return False
    return not len(UnknownFieldSet(message))


def _pieces_of(tensor: Any) -> tuple[bytes, bytes]:
    """Raw data that is read is copied once, and twice if it is serialised."""
    is_large = math.prod(tensor.dims) >= _MANY_ELEMENTS and tensor.HasField("raw_data")
    if not (is_large and _has_only_known_fields(tensor)):
        return b"", tensor.SerializeToString()
    rest, raw_data = _split(tensor, "raw_data")
    return rest + _prefix(_RAW_DATA_TAG, len(raw_data)), raw_data


def _by_tensor(model: Any) -> mmap.mmap:
    buffer = mmap.mmap(-1, 1 << 28, mmap.MAP_PRIVATE)  # Only what is written takes memory.
    with contextlib.suppress(OSError):  # A kernel may lack them.
        buffer.madvise(mmap.MADV_HUGEPAGE)

    def write(data: bytes) -> None:
        end = buffer.tell() + len(data)
        if end > _LIMIT:
            raise ValueError("it is too large for a protobuf")
        if end > len(buffer):
            buffer.resize(2 * end)
        buffer.write(data)

    write(_split(model, "graph")[0] + _prefix(_GRAPH_TAG, 0))
    start = buffer.tell()
    write(_split(model.graph, "initializer")[0])
    for tensor in model.graph.initializer:
        head, data = _pieces_of(tensor)
        write(_prefix(_INITIALIZER_TAG, len(head) + len(data)) + head)
        write(data)
    prefix = _prefix(_GRAPH_TAG, buffer.tell() - start)
    buffer[start - len(prefix) : start] = prefix
    buffer.resize(buffer.tell())
    return buffer


def serialised(message: Any) -> bytes | mmap.mmap:
    has_tensors = message.DESCRIPTOR.name == "ModelProto" and message.graph.initializer
    try:
        if has_tensors and all(map(_has_only_known_fields, (message, message.graph))):
            return _by_tensor(message)
        return bytes(message.SerializeToString())
    except (MemoryError, OSError):
        raise
    except Exception as error:  # Each of protobuf's back ends has its own.
        raise InvalidError(f"{error}; pass a model of over 2 GB by its path") from error
