"""A case on disk: a model, its feeds, and what the reference runtime made of them."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Feed = dict[str, Array]
SIGMOID_STEPS = 2.5e-7  # Near 0, the results of ONNX Runtime's Sigmoid lie 6e-8 apart.


@dataclass
class Case:
    folder: Path
    model: str  # a file or SavedModel folder inside `folder`
    inputs: list[str]
    outputs: list[str]
    feed_count: int
    rule: str = ""  # what the case protects
    cut: bool = False  # some inputs are inner tensors, so the graph is cut there
    tolerance: float = 1e-3
    exempt: dict[str, str] = field(default_factory=dict)  # check -> why it cannot apply
    shapes: list[dict[str, list[int]]] = field(default_factory=list)  # per feed, as observed
    protos: bool = False  # the tensors are TensorProtos, laid out as in ONNX's own tests

    @property
    def name(self) -> str:
        return f"{self.folder.parent.name}/{self.folder.name}"

    @property
    def path(self) -> Path:
        return self.folder / self.model

    @property
    def is_onnx(self) -> bool:
        return self.model.endswith(".onnx")

    def tensor(self, name: str) -> str:
        """The name as JSON reports spell it."""
        return name if self.is_onnx or ":" in name else f"{name}:0"

    def data_set(self, feed: int) -> Path:
        return self.folder / f"test_data_set_{feed}"

    def input_file(self, feed: int, index: int) -> Path:
        plain = self.folder / f"feed{feed}_input{index}.npy"
        return self.data_set(feed) / f"input_{index}.pb" if self.protos else plain

    def output_file(self, feed: int, index: int) -> Path:
        plain = self.folder / f"feed{feed}_output{index}.npy"
        return self.data_set(feed) / f"output_{index}.pb" if self.protos else plain

    def feed_files(self, feed: int) -> dict[str, Path]:
        """An input with no file keeps the model's own default in this feed."""
        files = {name: self.input_file(feed, i) for i, name in enumerate(self.inputs)}
        return {name: file for name, file in files.items() if file.exists()}

    def feed(self, feed: int) -> Feed:
        return {name: load(file) for name, file in self.feed_files(feed).items()}

    def expected(self, feed: int) -> list[Array]:
        return [load(self.output_file(feed, i)) for i in range(len(self.outputs))]

    def boundary(self) -> list[str]:
        """The flags that say where the graph starts and ends, for a bare GraphDef."""
        if self.is_onnx or self.path.is_dir():
            return []
        return [
            "--outputs",
            ",".join(self.outputs),
            *(["--inputs", ",".join(self.inputs)] * self.cut),
        ]

    def feeding(self, feed: int) -> list[str]:
        if self.protos:
            return [f"--feed={self.data_set(feed)}"]
        return [f"--feed={name}={file}" for name, file in self.feed_files(feed).items()]

    def save(self) -> None:
        fields = asdict(self)
        del fields["folder"]
        (self.folder / "case.json").write_text(json.dumps(fields))


def load(file: Path) -> Array:
    if file.suffix != ".pb":
        return np.asarray(np.load(file))
    import onnx

    return np.asarray(onnx.numpy_helper.to_array(onnx.load_tensor(str(file))))


def find(roots: Iterable[Path]) -> list[Case]:
    files = [file for root in roots for file in sorted(root.resolve().glob("**/case.json"))]
    return [Case(file.parent, **json.loads(file.read_text())) for file in files]


def agreement(got: Array, want: Array, tolerance: float) -> Array:
    """Which elements agree, in two arrays of one type."""
    if want.dtype.name == "bfloat16":
        return agreement(got.astype(np.float32), want.astype(np.float32), max(tolerance, 2e-2))
    if want.itemsize == 1 and want.dtype.name.startswith("float"):
        return np.asarray(
            (got.view(np.uint8) == want.view(np.uint8)) | np.isnan(got) & np.isnan(want)
        )
    if want.dtype.kind not in "fc":
        return np.asarray(got == want)
    tolerance = max(tolerance, 1e-2) if want.dtype == np.float16 else tolerance
    wide = np.promote_types(want.dtype, np.float64)
    sizes = np.abs(want[np.isfinite(want)].astype(wide))
    typical = min(sizes.mean(), 10 * np.median(sizes[sizes > 0])) if sizes.any() else 0.0
    margin = tolerance * typical + SIGMOID_STEPS
    return np.asarray(np.isclose(got.astype(wide), want.astype(wide), tolerance, margin, True))


def difference(got: Array, want: Array, tolerance: float) -> str | None:
    """Says how `got` differs from `want`, or None where they agree."""
    are_strings = got.dtype.kind == want.dtype.kind == "S"
    if (got.dtype != want.dtype and not are_strings) or got.shape != want.shape:
        return f"{got.dtype}{list(got.shape)} instead of {want.dtype}{list(want.shape)}"
    same = agreement(got, want, tolerance)
    if same.all():
        return None
    at = tuple(int(i) for i in np.argwhere(~same)[0])
    return f"{same.size - same.sum()} of {want.size} differ; at {at}: {got[at]} for {want[at]}"
