"""The subcommands as functions."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeVar, Union

from ._invocation import Answer, Invocation
from ._models import ModelLike, Path, converter_for, is_path
from ._results import Optimization, Result, Type, Verification
from ._runners import Function

Feeds = Union[Mapping[str, Any], Path, Sequence[Union[Mapping[str, Any], Path]]]
Shapes = Mapping[str, Union[int, str, Sequence[Union[int, str, None]]]]
Runtime = Union[str, Function, Sequence[Union[str, Function]]]
R = TypeVar("R", bound=Result)


def _answer(command: str, arguments: Sequence[object], options: Mapping[str, object]) -> Answer:
    invocation = Invocation(command)
    for argument in arguments:
        invocation.add_argument(argument)
    return invocation.run(options)


def _page_option(report: Path | bool | None) -> Path | bool | None:
    """A notebook shows the page, so there it is made unless it is declined."""
    return ("ipykernel" in sys.modules if report is None else report) or None


def _result(kind: type[R], answer: Answer) -> R:
    result = kind(answer.json, answer.report, answer.exit_status)
    if isinstance(result, Verification):
        result.counterexample = answer.arrays
        result.html = result.json.pop("html", None)
        if "report" in result.json and os.path.isfile(result.json["report"]):
            with open(result.json["report"], encoding="utf-8") as file:
                result.html = file.read()
    return result


def optimize(
    model: ModelLike,
    *,
    output: Path | None = None,
    passes: str | Sequence[str] | None = None,
    skip: str | Sequence[str] | None = None,
    rules: Path | Sequence[Path] | None = None,
    target: Literal["portable", "tensorflow", "onnxruntime", "tenon"] | None = None,
    shape: Shapes | None = None,
    feeds: Feeds | None = None,
    verify: bool = True,
    report: Path | bool | None = None,
    **options: object,
) -> Optimization:
    """Optimises a model and checks the result, as `tenon opt` does. `model` is not changed.

    Args:
        output: Where to write the result, if the check allows it.
        passes: In the place of the default pipeline.
        skip: Passes, or rules as in "pass/rule", that do not run.
        rules: Passes as text, or the paths of `.rules` files.
        target: Whose ops the result may use.
        shape: Pins or frees dims, as in `{"x": [1, "seq", 3]}` or `{"batch": 1}`.
        feeds: Inputs for the check: a dict of arrays, a file, or a list of such sets.
        verify: False skips the check.
        report: Where to write the page, or whether to make it for `html`. In a notebook it is made.
        options: Any other flag of `tenon opt --help`, as in `max_growth="10M"`.
    """
    options.update(output=output, passes=passes, skip=skip, rules=rules, target=target, shape=shape)
    options.update(feeds=feeds, verify=verify, report=_page_option(report))
    answer = _answer("opt", [model], options)
    result = _result(Optimization, answer)
    result._model, result._convert = answer.model, converter_for(model)
    if is_path(model) and output is not None and answer.model:
        result.model = output
    return result


def verify(
    a: ModelLike | Function,
    b: ModelLike | Function | None = None,
    feeds: Feeds | None = None,
    *,
    runtime: Runtime | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    report: Path | bool | None = None,
    **options: object,
) -> Verification:
    """Compares two models, as `tenon verify` does. A difference is a verdict, not an exception.

    Either may be a function or a PyTorch module. That gets the other's inputs, and gives its
    outputs: an array, a tuple of them, or a dict by name.

    Args:
        feeds: A dict of arrays, a file, or a list of such sets. What is left out is drawn.
        runtime: Who runs the models, such as "onnxruntime". With two, `b` may be left out.
        report: As for `optimize`.
        options: Any other flag of `tenon verify --help`, as in `range={"x": (0, 1)}`.
    """
    models = [side for side in (a, b) if side is not None and not callable(side)]
    if not models:
        raise TypeError("verify needs a model, from which it takes the inputs' types")
    runtimes: object = runtime
    if callable(a) or callable(b):
        runtimes = [side if callable(side) else runtime or "tenon" for side in (a, b)]
    options.update(feeds=feeds, runtime=runtimes, rtol=rtol, atol=atol, report=_page_option(report))
    return _result(Verification, _answer("verify", models, options))


def run(model: ModelLike, feeds: Feeds | None = None, **options: object) -> dict[str, Any]:
    """Executes a model as it is written, and gives its outputs by name.

    Without feeds, all inputs are drawn. The options are the flags of `tenon run --help`, as in
    `outputs=["inner"]` or `runtime="float64"`.
    """
    return _answer("run", [model], {**options, "feeds": feeds}).arrays or {}


def infer_shapes(
    model: ModelLike, *, shape: Shapes | None = None, **options: object
) -> dict[str, Type]:
    """The dtype and shape of each tensor. The options are the flags of `tenon shapes --help`."""
    tensors = _answer("shapes", [model], {**options, "shape": shape}).json["tensors"]
    return {name: Type(described) for name, described in tensors.items()}


def check(model: ModelLike, **options: object) -> Result:
    """Holds a model against its format's schemas. The result has `faults`, and is true without."""
    return invoke("check", model, **options)


def info(model: ModelLike, **options: object) -> Result:
    """A model's `inputs`, `outputs`, `ops`, `weight_bytes` and more, as `tenon info` lists them."""
    return invoke("info", model, **options)


def reduce(
    model: ModelLike, output: Path, command: Sequence[Path] = (), **options: object
) -> Result:
    """Shrinks a model while `command`, in which "{}" is the file, fails on it, or while two
    runtimes disagree. The options are the flags of `tenon reduce --help`."""
    if isinstance(command, str):
        raise TypeError("the command is a list of words, as for subprocess.run")
    invocation = Invocation("reduce")
    invocation.add_argument(model)
    invocation.arguments += map(os.fsdecode, command)
    return _result(Result, invocation.run({**options, "output": output}))


def invoke(command: str, /, *arguments: ModelLike, **options: object) -> Result:
    """Any subcommand, as in `invoke("draw", model, around="y").dot`."""
    return _result(Result, _answer(command, arguments, options))
