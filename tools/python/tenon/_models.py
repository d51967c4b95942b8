"""Models on their way in, and on their way out as the kind of object that went in."""

from __future__ import annotations

import ctypes
import io
import mmap
import os
import sys
import textwrap
import threading
from collections.abc import Callable
from functools import partial
from typing import Any, Protocol, Union

import numpy as np

from ._library import Allocator, Context, encode, lib
from ._protobuf import serialised
from ._threads import Worker


class Message(Protocol):
    """An onnx.ModelProto, or a GraphDef or MetaGraphDef of TensorFlow's."""

    def SerializeToString(self) -> bytes: ...


Path = Union[str, "os.PathLike[str]"]
ModelLike = Union[Path, bytes, bytearray, memoryview, io.BytesIO, Message, "Model"]

_PART_SIZE = 1 << 20  # Parts reuse memory that is in the cache, where the whole would touch new.
_new_bytes = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_ssize_t)(
    ("PyBytes_FromStringAndSize", ctypes.pythonapi)
)


def address_of(buffer: Any) -> int:
    return np.frombuffer(buffer, np.uint8).ctypes.data


class Model:
    """A model in tenon's own memory. Its weights stay in the file that they came from.

    Every function takes one, and `bytes(model)` is its protobuf.
    """

    __module__ = "tenon"

    def __init__(self, context: Context, handle: int | None) -> None:
        self._context, self._handle, self._lock = context, handle, threading.Lock()

    def _call(self, function: Any, *arguments: object, worker: Worker | None = None) -> None:
        def job() -> None:
            with self._lock:
                function(self._handle, *arguments)

        (worker or Worker()).run(job)

    def _encode(self, part_size: int, take: Callable[[bytes], object]) -> None:
        """This thread takes each part while the next one is made."""
        worker = Worker()
        parts: list[bytes] = []

        def give_buffer(_: object, size: int) -> int | None:
            if parts:
                worker.tell(partial(take, parts.pop()))
            try:
                parts.append(_new_bytes(None, size))
            except MemoryError:
                return None
            return address_of(parts[0])

        self._call(lib.tn_model_save_parts, part_size, Allocator(give_buffer), None, worker=worker)
        take(parts.pop())

    def save(self, path: Path) -> None:
        """Writes it as the path's ending says, with external data if it had or needs any."""
        self._call(lib.tn_model_save, encode(path))

    def __bytes__(self) -> bytes:
        whole: list[bytes] = []
        self._encode(sys.maxsize, whole.append)
        return whole[0]

    def to_proto(self, message_type: Any) -> Any:
        """As an `onnx.ModelProto` or a `tf.compat.v1.GraphDef`, whichever class is given."""
        message = message_type()
        self._encode(_PART_SIZE, message.MergeFromString)
        return message

    def _text(self, flags: int) -> str:
        text = ctypes.c_char_p()
        self._call(lib.tn_model_print, flags, ctypes.byref(text))
        return (text.value or b"").decode()

    def __str__(self) -> str:
        """The text form, without the elements of large constants."""
        return self._text(1)

    def __reduce__(self) -> tuple[Any, ...]:
        return _decode, (bytes(self),)


def _decode(data: bytes) -> Model:
    context, handle = Context(), ctypes.c_void_p()
    context.borrowed.append(data)
    lib.tn_model_load_bytes(context, data, len(data), None, ctypes.byref(handle))
    return Model(context, handle.value)


def is_text(source: object) -> bool:
    """A string of several lines is no path, but what the file would hold."""
    return isinstance(source, str) and "\n" in source


def is_path(source: object) -> bool:
    return isinstance(source, (str, os.PathLike)) and not is_text(source)


def _graph_type(message: Any) -> Any:
    name = getattr(getattr(message, "DESCRIPTOR", None), "name", None)
    if name == "MetaGraphDef":
        return type(message.graph_def)
    if name in ("ModelProto", "GraphDef"):
        return type(message)
    raise TypeError(
        f"a model is a path, bytes, an onnx.ModelProto or a GraphDef, not {type(message).__name__}"
    )


def contents_of(source: Any) -> bytes | mmap.mmap:
    """What is not `bytes` already may change while tenon reads it, and so is copied."""
    if isinstance(source, str):
        return textwrap.dedent(source).encode()
    if isinstance(source, io.BytesIO):
        return source.getvalue()
    if isinstance(source, (bytes, bytearray, memoryview, Model)):
        return bytes(source)
    _graph_type(source)
    return serialised(source)


def converter_for(source: Any) -> Callable[[Model], Any] | None:
    """What makes an object like `source`, without keeping that alive. None if it stays a Model."""
    if is_path(source) or isinstance(source, Model):
        return None
    if isinstance(source, str):
        return _full_text
    if isinstance(source, (bytes, bytearray, memoryview, io.BytesIO)):
        return partial(_as_buffer, type(source))
    return partial(Model.to_proto, message_type=_graph_type(source))


def _full_text(model: Model) -> str:
    return model._text(0)


def _as_buffer(kind: Any, model: Model) -> Any:
    return kind(bytes(model))
