"""Starts the `tenon` program. It stands outside the package, whose import would slow that."""

import os
import signal
import sys


def installed_runtime(name: str) -> "str | None":
    """The folder of that runtime's Python package, unless the environment names its library."""
    from importlib.util import find_spec

    if name not in ("onnxruntime", "tensorflow") or os.environ.get(_variable_for(name)):
        return None
    spec = find_spec(name)
    return os.path.dirname(spec.origin) if spec and spec.origin else None


def _variable_for(runtime: str) -> str:
    return f"TENON_{runtime.upper()}_LIBRARY"


def main() -> None:
    for name in "onnxruntime", "tensorflow":
        if any(name in argument for argument in sys.argv[1:]) and (
            folder := installed_runtime(name)
        ):
            os.environ[_variable_for(name)] = folder
    for number in signal.SIGPIPE, signal.SIGXFSZ:  # Python ignores these, and exec would keep that.
        signal.signal(number, signal.SIG_DFL)
    os.execv(os.path.join(os.path.dirname(__file__), "tenon", "tenon"), ["tenon", *sys.argv[1:]])
