"""The exceptions, and the statuses that they stand for."""

import errno
import os
import sys
import warnings


class Error(Exception):
    """The base of tenon's exceptions."""

    __module__ = "tenon"


class InvalidError(Error, ValueError):
    """A malformed model, or a bad value of an option."""

    __module__ = "tenon"


class UnsupportedError(Error, NotImplementedError):
    """Valid, but beyond tenon: an op without a kernel, a missing device, a limit."""

    __module__ = "tenon"


class FileError(Error, OSError):
    """A file could not be read or written. One that was to be replaced is still there."""

    __module__ = "tenon"


class MissingFileError(FileError, FileNotFoundError):
    """A file is not there."""


class OutOfMemoryError(Error, MemoryError):
    """The machine's memory, or `max_memory`, does not suffice."""

    __module__ = "tenon"


class CheckError(Error):
    """An optimised model was asked for, but its check did not allow it."""

    __module__ = "tenon"


class TenonWarning(UserWarning):
    """What the command would print as a warning."""

    __module__ = "tenon"


OK, INVALID, UNSUPPORTED, IO_ERROR, NO_MEMORY, INTERRUPTED = 0, 1, 3, 7, 8, 9  # tn_status
_BY_STATUS: dict[int, type[Error]] = {
    UNSUPPORTED: UnsupportedError,
    IO_ERROR: FileError,
    NO_MEMORY: OutOfMemoryError,
}
_EXIT_BEYOND_TENON = 3


def error_for(message: str, status: int, exit_status: int = 0) -> Error:
    """`status` is a tn_status. It is 0 if the command itself found the fault."""
    kind = _BY_STATUS.get(
        status, UnsupportedError if exit_status == _EXIT_BEYOND_TENON else InvalidError
    )
    is_missing = kind is FileError and message.endswith(os.strerror(errno.ENOENT))
    return MissingFileError(message) if is_missing else kind(message)


def warn(message: str) -> None:
    """Warns at the line that called into the package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, TenonWarning, stacklevel=level)
