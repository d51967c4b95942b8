"""Assertions for pytest, or for any framework that takes an AssertionError as a failure."""

from __future__ import annotations

from typing import Any

import numpy as np

from ._commands import Feeds, check, invoke, verify
from ._errors import warn
from ._models import ModelLike, Path
from ._results import Result, Verification
from ._runners import Function

__all__ = ["assert_equivalent", "assert_rules", "assert_valid"]
__tracebackhide__ = True  # pytest then shows the caller's line.


def _inputs_text(inputs: dict[str, Any]) -> str:
    with np.printoptions(threshold=64, floatmode="unique"):
        return "".join(f"\n  {name!r}: {array!r}" for name, array in inputs.items())


def assert_equivalent(
    a: ModelLike | Function,
    b: ModelLike | Function | None = None,
    feeds: Feeds | None = None,
    *,
    proved: bool = False,
    **options: Any,
) -> Verification:
    """Fails unless `tenon.verify` ends with "passed", so also if the check cannot be made.

    With `proved`, agreeing on the inputs that were tried is not enough. The error shows the
    counterexample, and has the whole result as `verification`.
    """
    result = verify(a, b, feeds, **options)
    if result and (result.proved or not proved):
        if result.warning:
            warn(result.warning)
        return result
    message = f"no difference was found, but there is no proof\n{result}" if result else str(result)
    if result.counterexample:
        message += f"\nthe inputs that show it:{_inputs_text(result.counterexample)}"
    error = AssertionError(message)
    vars(error)["verification"] = result
    raise error


def _demand(result: Result) -> Result:
    if not result:
        raise AssertionError(str(result))
    return result


def assert_valid(model: ModelLike, **options: object) -> Result:
    """Fails, with every fault, unless the model meets its format's schemas."""
    return _demand(check(model, **options))


def assert_rules(*rules: Path, **options: object) -> Result:
    """Tests each rule on instances of its own pattern. Takes text, or the paths of files."""
    return _demand(invoke("test", *rules, **options))
