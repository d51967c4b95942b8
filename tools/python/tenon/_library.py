"""What the package calls of include/tenon/ and of binding.c."""

import ctypes
import os
import weakref
from ctypes import POINTER, Structure, byref, c_char_p, c_int, c_int64, c_size_t, c_uint, c_void_p
from typing import Any, NoReturn

from ._errors import error_for


class Shape(Structure):
    _fields_ = (("rank", c_int), ("dims", POINTER(c_int64)))


class String(Structure):
    _fields_ = (("data", c_void_p), ("size", c_size_t))


class NamedTensor(Structure):
    _fields_ = (("name", c_char_p), ("tensor", c_void_p))


RunFunction = ctypes.CFUNCTYPE(
    c_int, c_void_p, POINTER(NamedTensor), c_int, POINTER(c_char_p), c_int, POINTER(c_void_p)
)
Allocator = ctypes.CFUNCTYPE(c_void_p, c_void_p, c_size_t)


class HeldFile(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("bytes", c_void_p),
        ("size", c_size_t),
        ("arrays", POINTER(NamedTensor)),
        ("array_count", c_int),
        ("function", RunFunction),
    )


class Outcome(Structure):
    _fields_ = (
        ("exit_status", c_int),
        ("cause", c_int),
        ("error", c_char_p),
        ("answer", c_char_p),
        ("report", c_char_p),
        ("diagnostics", c_char_p),
        ("model", c_void_p),
        ("arrays", POINTER(NamedTensor)),
        ("array_count", c_int),
        ("allocations", c_void_p),
    )


OptionObserver = ctypes.CFUNCTYPE(None, c_char_p, c_int)

_STATUS = object()  # A tn_status, which becomes an exception.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "tn_version": (c_char_p,),
    "tn_error": (c_char_p,),
    "tn_set_error": (None, c_char_p, c_char_p),
    "tn_context_create": (_STATUS, c_void_p),
    "tn_context_free": (None, c_void_p),
    "tn_context_interrupt": (None, c_void_p),
    "tn_model_load_bytes": (_STATUS, c_void_p, c_char_p, c_size_t, c_void_p, c_void_p),
    "tn_model_save": (_STATUS, c_void_p, c_char_p),
    "tn_model_save_parts": (_STATUS, c_void_p, c_size_t, Allocator, c_void_p),
    "tn_model_print": (_STATUS, c_void_p, c_uint, c_void_p),
    "tn_dtype_name": (c_char_p, c_int),
    "tn_tensor_borrow": (_STATUS, c_void_p, c_int, Shape, c_void_p, c_void_p),
    "tn_tensor_free": (None, c_void_p),
    "tn_collection_create": (_STATUS, c_void_p, c_int, c_void_p, c_int64, c_void_p),
    "tn_tensor_dtype": (c_int, c_void_p),
    "tn_tensor_shape": (Shape, c_void_p),
    "tn_tensor_read": (None, c_void_p, c_int64, c_int64, c_void_p),
    "tn_tensor_structure": (c_int, c_void_p),
    "tn_collection_count": (c_int64, c_void_p),
    "tn_collection_item": (c_void_p, c_void_p, c_int64),
    "tn_python_invoke": (None, c_void_p, c_char_p, c_void_p, c_void_p, c_void_p, c_void_p),
    "tn_python_release": (None, c_void_p),
    "tn_python_list_options": (None, c_char_p, OptionObserver),
    "tn_python_use_c_locale": (None,),
}

_PATH = os.path.join(os.path.dirname(os.path.abspath(__file__)), "libtenon-python.so")
lib = ctypes.CDLL(_PATH)  # Its calls release the GIL.


def _raise_for(status: int, *_: object) -> None:
    if status:
        raise error_for(lib.tn_error().decode(errors="backslashreplace"), status)


for _name, (_result, *_arguments) in _SIGNATURES.items():
    _function = getattr(lib, _name)
    _function.argtypes, _function.restype = _arguments, c_int if _result is _STATUS else _result
    if _result is _STATUS:
        _function.errcheck = _raise_for


def export_symbols() -> None:
    """Lets plugins find the library, which is otherwise hidden from the rest of the process."""
    ctypes.CDLL(_PATH, ctypes.RTLD_GLOBAL)


def encode(text: "str | os.PathLike[str] | os.PathLike[bytes]") -> bytes:
    """For a C string."""
    data = os.fsencode(text)
    if b"\0" in data:
        raise ValueError(f"embedded null byte in {text!r}")
    return data


class Context:
    """A tn_context, and the Python objects whose memory it borrows."""

    def __init__(self) -> None:
        self._as_parameter_ = c_void_p()
        self.borrowed: list[object] = []
        lib.tn_context_create(byref(self._as_parameter_))
        # Not at exit, when a daemon thread may still be working in it.
        weakref.finalize(self, lib.tn_context_free, self._as_parameter_).atexit = False  # type: ignore[misc]

    def __reduce__(self) -> NoReturn:
        raise TypeError("a context cannot be copied")
