"""Writes suites of cases, with the reference runtime's results, under a folder."""

import argparse
import importlib
import inspect
import json
import pkgutil
import shutil
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import oracle
from case import Array, Case, Feed
from suites import scale

MANIFEST = Path(__file__).parent / "suites/wild.json"
SUITES = [
    "models_tf",
    "models_onnx",
    "hub",
    "pipelines",
    "traps_tf",
    "traps_onnx",
    "field_tf",
    "field_onnx",
    "ops_tf",
    "ops_onnx",
    "narrow_onnx",
    "wild",
    "scale",
]
Writer = Callable[[Path], None]


def store(file: Path, name: str, value: Array) -> None:
    if file.suffix != ".pb":
        np.save(file, value)
        return
    import onnx

    file.parent.mkdir(exist_ok=True)
    onnx.save_tensor(onnx.numpy_helper.from_array(value, name), str(file))


def record(case: Case, feeds: list[Feed], results: list[list[Array]]) -> None:
    for k, (feed, outputs) in enumerate(zip(feeds, results)):
        for name, value in feed.items():
            store(case.input_file(k, case.inputs.index(name)), name, value)
        for i, value in enumerate(outputs):
            store(case.output_file(k, i), case.outputs[i], value)
    case.save()


def measure(case: Case, feeds: list[Feed]) -> None:
    run = oracle.load(case.path, case.outputs)
    results = [run(feed) for feed in feeds]
    if case.path.is_dir() or case.folder.parent.name == "scale":  # Only the outputs are observed.
        names = [case.tensor(name) for name in case.outputs]
        case.shapes = [{name: list(v.shape) for name, v in zip(names, row)} for row in results]
    else:
        case.shapes = oracle.observe_shapes(case.path, case.outputs, feeds)
    record(case, feeds, results)


def write_built(build: Callable[[], tuple[Any, ...]], seed: int, folder: Path) -> None:
    library = getattr(build, "__globals__", {})
    if keras := library.get("keras"):
        keras.backend.clear_session()
        keras.utils.set_random_seed(seed)
    if torch := library.get("torch"):
        torch.manual_seed(seed)
    model, feeds, *rest = build()
    name = "model" if callable(model) else "model.pb" if rest else "model.onnx"
    if callable(model):
        model(str(folder / name))
    else:
        (folder / name).write_bytes(model.SerializeToString())
    outputs = rest[0] if rest else [output.name for output in model.graph.output]
    inputs = list(dict.fromkeys(key for feed in feeds for key in feed))
    rule = (build.__doc__ or "") if inspect.isfunction(build) else ""
    case = Case(folder, name, inputs, outputs, len(feeds), rule)
    case.exempt = library.get("EXEMPT", {}).get(folder.name, {})
    looser = (value for word, value in library.get("TOLERANCE", {}).items() if word in folder.name)
    case.tolerance = max([case.tolerance, *looser])
    measure(case, feeds)


def write_wild(entry: dict[str, Any], root: Path, seed: int, folder: Path) -> None:
    source = root / entry["model"]
    (shutil.copytree if source.is_dir() else shutil.copyfile)(source, folder / source.name)
    rng = np.random.default_rng(seed)

    def draw(dtype: str, shape: list[int], low: float, high: float) -> Array:
        if np.dtype(dtype).kind == "f":
            return np.asarray(rng.uniform(low, high, shape), dtype)
        return np.asarray(rng.integers(int(low), int(high), shape, endpoint=True), dtype)

    feed = {name: draw(**spec) for name, spec in entry["inputs"].items()}
    case = Case(folder, source.name, list(feed), entry["outputs"], 1, entry["source"])
    case.tolerance, case.exempt = entry.get("tolerance", case.tolerance), entry.get("exempt", {})
    if not (case.is_onnx or source.is_dir()):
        ops = {node.name: node.op for node in oracle.read_graph_def(source).node}
        case.cut = any(not ops[name.split(":")[0]].startswith("Placeholder") for name in feed)
    measure(case, [feed])


def write_node_test(test: Any, protos: bool, folder: Path) -> None:
    """One of ONNX's own conformance tests, with the outputs that it prescribes."""
    import onnx

    def arrays(values: list[Any]) -> list[Array]:
        return [
            onnx.numpy_helper.to_array(v) if isinstance(v, onnx.TensorProto) else np.asarray(v)
            for v in values
        ]

    graph = test.model.graph
    inputs, outputs = ([value.name for value in side] for side in (graph.input, graph.output))
    given, results = map(arrays, test.data_sets[0])
    (folder / "model.onnx").write_bytes(test.model.SerializeToString())
    case = Case(folder, "model.onnx", inputs, outputs, 1, protos=protos)
    case.shapes = [{name: list(value.shape) for name, value in zip(outputs, results)}]
    record(case, [dict(zip(inputs, given))], [results])


def node_tests(narrow: bool) -> Iterator[Any]:
    """Those that draw no random numbers, and that fit in .npy files or have a narrow type."""
    from onnx.backend.test.case.node import collect_testcases

    plain = {1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 12, 13}
    others = set(range(16, 29))  # From bfloat16 on.
    skipped = ("bernoulli", "training_dropout", "random", "adagrad", "adam", "momentum")
    for test in sorted(collect_testcases(), key=lambda test: test.name):
        graph = test.model.graph
        types = {value.type.tensor_type.elem_type for value in [*graph.input, *graph.output]}
        fits = types <= plain | others and bool(types & others) == narrow
        if fits and not any(word in test.name for word in skipped):
            yield test


def builders(suite: str) -> Iterator[tuple[str, Callable[[], tuple[Any, ...]]]]:
    """The public functions of a suite's module, or of the modules in its package."""
    top = importlib.import_module(f"suites.{suite}")
    parts = [m.name for m in pkgutil.iter_modules(getattr(top, "__path__", []))]
    modules = [importlib.import_module(f"suites.{suite}.{p}") for p in parts if p != "common"]
    for module in modules or [top]:
        for name, build in inspect.getmembers(module, inspect.isfunction):
            if build.__module__ == module.__name__ and not name.startswith("_"):
                yield name, build


def writers(suite: str, seed: int, wild: Path) -> Iterator[tuple[str, Writer]]:
    if suite == "wild":
        for entry in json.loads(MANIFEST.read_text()):
            yield entry["name"], partial(write_wild, entry, wild, seed)
    elif suite == "scale":
        # ONNX Runtime needs minutes just to load 100,000 nodes.
        for kind, build, small in (
            ("tf", scale.tensorflow_graph, 10_000),
            ("onnx", scale.onnx_graph, 3000),
        ):
            for nodes in (small, 10 * small):
                yield f"{kind}_{nodes}", partial(write_built, partial(build, nodes), seed)
    elif suite in ("ops_onnx", "narrow_onnx"):
        narrow = suite == "narrow_onnx"
        for test in node_tests(narrow):
            yield test.name.removeprefix("test_"), partial(write_node_test, test, narrow)
    elif suite == "pipelines":
        for name, builder in importlib.import_module("suites.pipelines").cases(seed):
            yield name, partial(write_built, builder, seed)
    elif suite == "ops_tf":
        for name, *built in importlib.import_module("suites.ops_tf").cases(seed):
            yield name, partial(write_built, partial(tuple, built), seed)
    else:
        for name, builder in builders(suite):
            yield name, partial(write_built, builder, seed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("suites", nargs="*", default=SUITES, help=" ".join(SUITES))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--wild", type=Path, default=Path("wild"), help="holds the files of wild.json"
    )
    args = parser.parse_args()
    failures = 0
    for suite in args.suites:
        for name, write in writers(suite, args.seed, args.wild):
            folder = args.folder / suite / name
            if (folder / "case.json").exists():
                continue
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            try:
                write(folder)
            except Exception as error:  # One broken case must not cost the rest of a long run.
                failures += 1
                print(f"{suite}/{name}: not written: {str(error)[:300]}", file=sys.stderr)
        print(f"{suite}: {len(list((args.folder / suite).glob('*/case.json')))} cases", flush=True)
    sys.exit(1 if failures else 0)


if __name__ == "__main__":
    main()
