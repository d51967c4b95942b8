"""What the commands give back."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from html import escape
from typing import Any, Literal

from ._errors import CheckError
from ._models import Model, Path


class Result:
    """A command's outcome. The keys of its JSON are attributes, and it prints as the command does.

    It is true if the command would end with status 0.
    """

    __module__ = "tenon"

    def __init__(self, json: dict[str, Any], report: str, exit_status: int) -> None:
        self.json = json
        self.exit_status = exit_status
        self._report = report.rstrip("\n")

    def __getattr__(self, name: str) -> Any:
        if name in vars(self).get("json", ()):
            return self.json[name]
        raise AttributeError(f"this {type(self).__name__} has no '{name}'")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.json]

    def __bool__(self) -> bool:
        return self.exit_status == 0

    def __repr__(self) -> str:
        return self._report

    def _repr_html_(self) -> str:
        return f"<pre>{escape(self._report)}</pre>"


class Verification(Result):
    """The outcome of a comparison."""

    __module__ = "tenon"

    verdict: Literal["passed", "failed", "unverified"]
    proved: bool
    """Equal over the real numbers, and not only on the inputs that were tried."""
    warning: str | None
    reason: str | None
    """Why it did not pass."""
    counterexample: dict[str, Any] | None
    """If it failed, the inputs that show it, as `tenon.run` takes them."""
    html: str | None = None
    """The report's page, if one was made."""

    def _repr_html_(self) -> str:
        if self.html is None:
            return super()._repr_html_()
        frame = 'title="tenon\'s report" sandbox="allow-scripts" width="100%" height="800"'
        return f'<iframe {frame} style="border: 0" srcdoc="{escape(self.html)}"></iframe>'


class Optimization(Verification):
    """An optimised model, with what changed and the outcome of its check."""

    __module__ = "tenon"

    patches: int
    _model: Model | None = None
    _convert: Callable[[Model], Any] | None = None

    def _allowed_model(self) -> Model:
        if self._model is None:
            raise CheckError(
                f"there is no model to use, as the verdict is {self.verdict}: {self.reason}"
            )
        return self._model

    @cached_property
    def model(self) -> Any:
        """The same kind of object as went in. For a path that is `output`, or else a `Model`.

        Raises CheckError where the command would write nothing.
        """
        model = self._allowed_model()
        return self._convert(model) if self._convert else model

    def save(self, path: Path) -> None:
        """Writes the model as the path's ending says. Raises CheckError as `model` does."""
        self._allowed_model().save(path)


class Type(dict[str, Any]):
    """A tensor's type, as in the command's JSON."""

    __module__ = "tenon"

    @property
    def dtype(self) -> str | None:
        """NumPy's name where it has one, or None if it is unknown."""
        return self["dtype"]  # type: ignore[no-any-return]

    @property
    def shape(self) -> list[int | str | None] | None:
        """Each dim is a number, an expression or None. None if the rank is unknown."""
        return self["shape"]  # type: ignore[no-any-return]
