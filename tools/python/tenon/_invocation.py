"""From Python's arguments and keywords to one run of a subcommand."""

from __future__ import annotations

import ctypes
import difflib
import functools
import json
import os
import sys
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tenon_command import installed_runtime

from ._arrays import from_archive, to_archive
from ._errors import InvalidError, error_for, warn
from ._library import Context, HeldFile, OptionObserver, Outcome, encode, export_symbols, lib
from ._models import Model, address_of, contents_of, is_path, is_text
from ._runners import as_runner
from ._threads import Worker

_FLAG, _ONE_VALUE, _MANY_VALUES = 1, 2, 3  # option_kind
_WARNING = "tenon: warning: "


@functools.cache
def options_of(command: str) -> dict[str, int]:
    """The kind of each, from the command's own tables."""
    kinds: dict[str, int] = {}
    observer = OptionObserver(lambda name, kind: kinds.update({name.decode(): kind}))
    lib.tn_python_list_options(encode(command), observer)
    if not kinds:
        raise InvalidError(f"there is no command '{command}'")
    return {name: kind for name, kind in kinds.items() if name not in ("json", "help")}


def _spelled(value: object, separator: str = ",") -> str:
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, np.ndarray):
        value = value.ravel().tolist()
    if isinstance(value, (list, tuple)):
        return separator.join(map(_spelled, value))
    return str(value)


def _c_strings(strings: Sequence[str]) -> ctypes.Array[ctypes.c_char_p]:
    return (ctypes.c_char_p * (len(strings) + 1))(*map(encode, strings))


class Answer(NamedTuple):
    json: dict[str, Any]
    report: str
    exit_status: int
    model: Model | None
    arrays: dict[str, Any] | None


class Invocation:
    """Objects stand where the command takes files, under names such as <model>."""

    def __init__(self, command: str) -> None:
        self.command, self.kinds = command, options_of(command)
        self.context, self.worker = Context(), Worker()
        self.arguments: list[str] = []
        self.options: list[str] = []
        self.held: dict[str, HeldFile] = {}
        self.diagnostics = ""

    def _hold(self, noun: str, **contents: Any) -> str:
        name, number = f"<{noun}>", 1
        while name in self.held:
            number += 1
            name = f"<{noun} {number}>"
        self.held[name] = HeldFile(name.encode(), **contents)
        return name

    def _file(self, noun: str, source: Any) -> str:
        if is_path(source):
            path: str = os.fsdecode(source)
            return "./-" if path == "-" else path
        data = encode(textwrap.dedent(source)) if noun == "rules" else contents_of(source)
        self.context.borrowed.append(data)
        return self._hold(noun, bytes=address_of(data), size=len(data))

    def add_argument(self, source: object) -> None:
        self.arguments.append(self._file("rules" if self.command == "test" else "model", source))

    def _values(self, option: str, value: Any) -> Iterator[str]:
        if isinstance(value, Mapping) and option in ("feed", "against"):
            arrays = to_archive(
                self.context, {k: v for k, v in value.items() if not _names_file(v)}
            )
            if arrays or not value:
                yield self._hold("arrays", arrays=arrays, array_count=len(arrays))
            yield from (f"{k}={_spelled(v)}" for k, v in value.items() if _names_file(v))
        elif isinstance(value, Mapping):
            separator = ":" if option == "range" else ","
            yield from (f"{key}={_spelled(item, separator)}" for key, item in value.items())
        elif isinstance(value, (list, tuple, set, frozenset)):
            if not value and option in ("passes", "outputs", "inputs"):  # None is not the default.
                yield ""
            for item in value:
                yield from self._values(option, item)
        elif option == "runtime" and callable(value):
            yield self._hold("function", function=as_runner(value, self.context, self.worker))
        elif option == "report" and value is True:
            yield self._hold("report")
        elif option == "rules" and is_text(value):
            yield self._file("rules", value)
        elif isinstance(value, (str, int, float, os.PathLike, np.generic)):
            yield _spelled(value)
        else:
            raise TypeError(f"'{option.replace('-', '_')}' takes no {type(value).__name__}")

    def add_option(self, keyword: str, value: object) -> None:
        option = "feed" if keyword == "feeds" else keyword.replace("_", "-")
        negation = f"no-{option}"
        if option not in self.kinds and negation not in self.kinds:
            known = [name.replace("-", "_") for name in self.kinds]
            hint = "".join(
                f"; did you mean '{k}'?" for k in difflib.get_close_matches(keyword, known, 1)
            )
            raise TypeError(f"tenon {self.command} has no option '{keyword}'{hint}")
        if value is None:
            return
        if self.kinds.get(option, _FLAG) == _FLAG:
            if not isinstance(value, (int, np.bool_)):
                raise TypeError(f"'{keyword}' is True or False, not {value!r}")
            flag = option if value else negation
            self.options += (flag, "") if flag in self.kinds else ()
            return
        values = list(self._values(option, value))
        for text in values if self.kinds[option] == _MANY_VALUES else [",".join(values)]:
            self.options += option, text
        if option == "plugin":
            export_symbols()

    def _find_runtimes(self) -> None:
        given = dict(zip(self.options[::2], self.options[1::2]))
        if "runtime" in given and "runtime-library" not in given:
            names = (runtime.partition("=")[0].strip() for runtime in given["runtime"].split(","))
            self.add_option("runtime_library", list(filter(None, map(installed_runtime, names))))

    def _invoke(self) -> Answer:
        outcome = Outcome()
        held = (HeldFile * (len(self.held) + 1))(*self.held.values())
        arguments, options = _c_strings(self.arguments), _c_strings(self.options)
        lib.tn_python_invoke(
            self.context, encode(self.command), arguments, options, held, ctypes.byref(outcome)
        )
        try:
            self.diagnostics = (outcome.diagnostics or b"").decode(errors="replace")
            if outcome.answer is None:
                message = (outcome.error or b"out of memory").decode(errors="replace")
                raise error_for(message, outcome.cause, outcome.exit_status)
            return Answer(
                json.loads(outcome.answer),
                outcome.report.decode(errors="replace"),
                outcome.exit_status,
                Model(self.context, outcome.model) if outcome.model else None,
                from_archive(outcome.arrays, outcome.array_count) if outcome.arrays else None,
            )
        finally:
            lib.tn_python_release(ctypes.byref(outcome))

    def run(self, keywords: Mapping[str, object]) -> Answer:
        for keyword, value in keywords.items():
            self.add_option(keyword, value)
        self._find_runtimes()
        try:
            return self.worker.run(self._invoke, lambda: lib.tn_context_interrupt(self.context))
        finally:
            for line in self.diagnostics.splitlines():
                if line.startswith(_WARNING):
                    warn(line.removeprefix(_WARNING))
                else:
                    print(line, file=sys.stderr)


def _names_file(value: object) -> bool:
    """Among feeds a string is a tensor, so only a pathlib.Path is a file."""
    return isinstance(value, os.PathLike)
