"""Optimises TensorFlow and ONNX graphs, and checks that they still compute the same.

    result = tenon.optimize("model.onnx")
    print(result)
    result.save("small.onnx")

A model is a path, bytes, or an ONNX or TensorFlow protobuf. Each flag of the `tenon` command is a
keyword, and each key of its JSON an attribute of the result.
"""

from . import testing
from ._commands import check, infer_shapes, info, invoke, optimize, reduce, run, verify
from ._errors import (
    CheckError,
    Error,
    FileError,
    InvalidError,
    OutOfMemoryError,
    TenonWarning,
    UnsupportedError,
)
from ._library import lib as _lib
from ._models import Model
from ._results import Optimization, Result, Type, Verification
from ._simplify import simplify

__version__: str = _lib.tn_version().decode()
__all__ = [
    "CheckError",
    "Error",
    "FileError",
    "InvalidError",
    "Model",
    "Optimization",
    "OutOfMemoryError",
    "Result",
    "TenonWarning",
    "Type",
    "UnsupportedError",
    "Verification",
    "check",
    "infer_shapes",
    "info",
    "invoke",
    "optimize",
    "reduce",
    "run",
    "simplify",
    "testing",
    "verify",
]
