"""A Python function, or a PyTorch module, in the place of a runtime."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from . import _errors
from ._arrays import from_archive, to_value
from ._library import Context, RunFunction, lib
from ._threads import Worker

Function = Callable[..., Any]


def _takes_keywords(function: Function, names: Mapping[str, object]) -> bool:
    """If it has a parameter for each name, or takes nothing by position."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return False
    named = {p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}
    return named >= names.keys() or all(p.kind >= p.KEYWORD_ONLY for p in parameters)


def _leaves(value: Any) -> Iterator[Any]:
    """In the order in which PyTorch's exporters make outputs of them."""
    if isinstance(value, (Mapping, list, tuple)):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _leaves(item)
    elif value is not None:
        yield value


def _call_module(torch: Any, module: Any, feeds: dict[str, Any], outputs: list[str]) -> Any:
    device = next((parameter.device for parameter in module.parameters()), None)
    tensors = {name: torch.as_tensor(array, device=device) for name, array in feeds.items()}
    with torch.no_grad():
        by_name = _takes_keywords(module.forward, tensors)
        results = module(**tensors) if by_name else module(*tensors.values())
    is_named = isinstance(results, Mapping) and all(name in results for name in outputs)
    return results if is_named else tuple(_leaves(results))


def _call(function: Function, feeds: dict[str, Any], outputs: list[str]) -> Mapping[str, Any]:
    torch = sys.modules.get("torch")
    if torch and isinstance(function, torch.nn.Module):
        results = _call_module(torch, function, feeds, outputs)
    elif _takes_keywords(function, feeds):
        results = function(**feeds)
    else:
        results = function(*feeds.values())
    if isinstance(results, Mapping):
        if missing := [name for name in outputs if name not in results]:
            raise KeyError(f"the function's results lack the model's outputs {missing}")
        return results
    values = (
        results if isinstance(results, (tuple, list)) else () if results is None else (results,)
    )
    if len(values) != len(outputs):
        raise ValueError(f"the function gave {len(values)} results for the outputs {outputs}")
    return dict(zip(outputs, values))


def as_runner(function: Function, context: Context, worker: Worker) -> Any:
    """A tn_run_function. Other exceptions than tenon's two end the call, and reach the caller."""
    outputs: list[str] = []
    borrowed: list[object] = []

    def answer(feeds: dict[str, Any], names: list[str]) -> list[int | None] | _errors.Error:
        outputs[:] = outputs or names  # Only later runs ask for inner tensors as well.
        borrowed.clear()
        try:
            results = _call(function, feeds, outputs)
        except (_errors.InvalidError, _errors.UnsupportedError) as refusal:
            return refusal
        return [to_value(context, results[n], borrowed) if n in results else None for n in names]

    def run(_: object, feeds: Any, feed_count: int, names: Any, count: int, results: Any) -> int:
        wanted = [name.decode(errors="surrogateescape") for name in names[:count]]
        try:
            arrays = from_archive(feeds, feed_count)
            reply = worker.ask(lambda: answer(arrays, wanted))
        except (_errors.UnsupportedError, MemoryError) as error:
            reply = _errors.UnsupportedError(error)
        if reply is None:
            return _errors.INTERRUPTED
        if isinstance(reply, _errors.Error):
            lib.tn_set_error(b"%s", str(reply).encode(errors="replace"))
            return _errors.INVALID if isinstance(reply, ValueError) else _errors.UNSUPPORTED
        for i, tensor in enumerate(reply):
            results[i] = tensor
        return _errors.OK

    return RunFunction(run)
