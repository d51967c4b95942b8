"""Sends the graphs of `tenon fuzz` through their runtime, before and after `tenon opt`.

Each graph ends in one of these ways:
  agreed    The result gives what the original gives, with the runtime's optimiser off and on.
  unstable  It differs only in elements that rounding decides in the original too.
  withheld  `opt` itself reports a difference and writes nothing, but the runtime finds no fault.
  excused   It differs only with the optimiser on, which gets the original wrong too.
  refused   The runtime does not run the original, which is a fault of the fuzzer.
  failed    Anything else.
"""

import argparse
import contextlib
import importlib
import json
import multiprocessing
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

import oracle
from case import Array, Feed, agreement, difference
from graphs import check_as_valid
from rounding import disturbed_copies

TOLERANCE = 1e-3
SECONDS_PER_GRAPH = 15
VALID_FEEDS = 2
EMPTY_FEED = 4
SCALAR = re.compile(r"f\d\d\((-?\d[-\d.e+]*)\)")
# docs/shapes.md takes a Reshape's computed target to have no 0 that copies a dim, or is beside -1.
# ONNX Runtime makes elements from nothing in a Concat or a pool of what is empty.
# oneDNN's layers give an empty result the shape of their input.
ODD_WHEN_EMPTY = re.compile(r"Reshape\(\w+, \w+\)|Concat\(|kernel_shape")
# ONNX Runtime may plan one buffer for two dims of one name, and then refuses sizes that differ.
TRUSTS_NAMES = "Shape mismatch attempting to re-use buffer"
FORMATS = {"onnx": "onnx", "tf": "tensorflow"}
Outcome = tuple[str, str]
Stage = Literal["all", "original", "unoptimised"]  # The last two tell why a runtime died.


class Failure(Exception):
    pass


def call(tenon: str, *words: Any) -> Any:
    command = [tenon, *map(str, words), "--json"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise Failure(f"`{words[0]}` ended with {done.returncode}: {done.stderr or done.stdout}")
    return json.loads(done.stdout)


def draw_feeds(inputs: dict[str, Any], scalars: list[float], seed: int) -> list[Feed]:
    """The first two have the sizes for which the fuzzer's graphs are valid. In the others each
    dynamic dim has a size of its own, whatever its name, or is 0, and the graph may refuse them.
    """
    rng = np.random.default_rng(seed)
    notable = [0, 1, -1, 0.5, -20, 20, *scalars, *(-x for x in scalars)]

    def dynamic_size(style: int, axis: int) -> int:
        if style < VALID_FEEDS:
            return (7 + 2 * axis, 1)[style]
        return int(rng.choice([0, 0, 2]) if style == EMPTY_FEED else rng.integers(1, 5))

    def draw(style: int, dtype: np.dtype[Any], shape: list[Any] | None) -> Array:
        sizes = [
            dim if isinstance(dim, int) else dynamic_size(style, axis)
            for axis, dim in enumerate([None] if shape is None else shape)
        ]
        if dtype.kind == "b":
            return np.asarray(rng.integers(0, 2, sizes) if sizes else style % 2, dtype)
        if dtype.kind != "f":
            return np.asarray(rng.integers(-9, 10, sizes)).astype(dtype)
        with np.errstate(over="ignore"):
            if style == 3:  # Where sums cancel, and activations saturate.
                return np.asarray(rng.choice(notable, sizes), dtype)
            return np.asarray(
                rng.uniform(0.1, 2, sizes) if style == 2 else 2 * rng.standard_normal(sizes), dtype
            )

    return [
        {name: draw(style, np.dtype(x["dtype"]), x["shape"]) for name, x in inputs.items()}
        for style in range(EMPTY_FEED + 1)
    ]


@dataclass
class Trial:
    """A graph's files share a stem: the text, the model, the result and the feed that fails."""

    model: Path
    outputs: list[str]
    feeds: list[Feed]
    expected: list[list[Array]]
    unstable: dict[tuple[int, str], Array] = field(default_factory=dict)  # by feed and output
    uses_optimiser: bool = True

    def results(self, model: Path, optimised: bool) -> Iterator[tuple[int, str, Array, Array]]:
        run = oracle.load(model, self.outputs, optimised, threads=1)
        # A GraphDef does not keep the inputs that its outputs have no use for.
        nodes = () if model.suffix == ".onnx" else oracle.read_graph_def(model).node
        kept = {oracle.tensor_name(node.name) for node in nodes}
        for k, feed in enumerate(self.feeds):
            try:
                results = run({name: x for name, x in feed.items() if not kept or name in kept})
            except Exception as error:
                if k >= VALID_FEEDS and TRUSTS_NAMES in str(error):
                    continue
                self.save_feed(k)
                raise
            for name, got, want in zip(self.outputs, results, self.expected[k], strict=True):
                yield k, name, got, want

    def save_feed(self, k: int) -> None:
        np.savez(self.model.with_suffix(".npz"), allow_pickle=False, **self.feeds[k])

    def fault(self, model: Path, optimised: bool) -> str | None:
        try:
            for k, name, got, want in self.results(model, optimised):
                if (k, name) in self.unstable and (got.dtype, got.shape) == (
                    want.dtype,
                    want.shape,
                ):
                    got = np.where(self.unstable[k, name], want, got)
                if found := difference(got, want, TOLERANCE):
                    self.save_feed(k)
                    return f"feed {k}, {name}: {found}"
        except Exception as error:
            return f"{type(error).__name__}: {error}"
        return None

    def mark_unstable(self, tenon: str) -> None:
        for copy in disturbed_copies(tenon, self.model):
            for k, name, got, want in self.results(copy, optimised=False):
                moved = ~agreement(got, want, TOLERANCE / 2)
                self.unstable[k, name] = moved | self.unstable.get((k, name), False)

    def outcome(self, out: Path, own_fault: str | None) -> Outcome:
        if fault := self.fault(out, optimised=False):
            return "failed", fault
        if not self.uses_optimiser:
            return "excused", "the runtime's optimiser dies on the original"
        if not (fault := self.fault(out, optimised=True)):
            return "agreed", ""
        if own_fault:
            return "excused", own_fault
        return "failed", f"with the runtime's default options: {fault}"


def run_original(tenon: str, model: Path) -> Trial:
    text = model.with_suffix(".tn")
    info, source = call(tenon, "info", text), text.read_text()
    scalars = [float(x) for x in SCALAR.findall(source)]
    feeds = draw_feeds(info["inputs"], scalars, int(model.stem))
    on_onednn = os.environ["TF_ENABLE_ONEDNN_OPTS"] == "1" and model.suffix == ".pb"
    if ODD_WHEN_EMPTY.search(source) or (on_onednn and "strides=" in source):
        del feeds[EMPTY_FEED]
    trial = Trial(model, list(info["outputs"]), [], [])
    run = oracle.load(model, trial.outputs, threads=1)
    for k, feed in enumerate(feeds):
        try:
            trial.expected.append(run(feed))
            trial.feeds.append(feed)
        except Exception:
            if k < VALID_FEEDS:
                raise
    return trial


def optimise(trial: Trial, out: Path, args: argparse.Namespace) -> str | None:
    """If `opt` finds a difference, and so writes nothing, returns that, and has it write anyway."""
    is_onnx, objection = out.suffix == ".onnx", None
    boundary = [] if is_onnx else ["--outputs", ",".join(trial.outputs)]
    words = ["opt", trial.model, "-o", out, *boundary, "--threads=1", *shlex.split(args.opt_flags)]
    try:
        call(args.tenon, *words)
    except Failure as failure:
        if "ended with 1:" not in (objection := str(failure)):
            raise
        call(args.tenon, *(word for word in words if word != "--verify-each"), "--no-verify")
    if is_onnx:
        check_as_valid(trial.model, out)
    return objection


def judge(model: Path, args: argparse.Namespace, stage: Stage) -> Outcome:
    importlib.import_module("onnxruntime" if model.suffix == ".onnx" else "tensorflow")
    signal.alarm(SECONDS_PER_GRAPH)
    try:
        trial = run_original(args.tenon, model)
    except Exception as error:
        return "refused", str(error)
    own_fault = trial.fault(model, optimised=True) if stage != "unoptimised" else None
    trial.uses_optimiser = stage != "unoptimised"
    if stage == "original":
        return "agreed", ""

    out = model.with_suffix(".out" + model.suffix)
    try:
        objection = optimise(trial, out, args)
    except Exception as error:
        return "failed", str(error)
    verdict, reason = trial.outcome(out, own_fault)
    if verdict == "failed":
        with contextlib.suppress(Exception):  # The failure then stands.
            trial.mark_unstable(args.tenon)
        if trial.outcome(out, own_fault)[0] != "failed":
            verdict = "unstable"
    return ("withheld", objection) if objection and verdict != "failed" else (verdict, reason)


class Worker:
    """A process for the runtime, which is started again when that dies or hangs."""

    def __init__(self) -> None:
        self.pool = self.start()

    @staticmethod
    def start() -> ProcessPoolExecutor:
        return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))

    def attempt(self, model: Path, args: argparse.Namespace, stage: Stage) -> Outcome | None:
        try:
            return self.pool.submit(judge, model, args, stage).result()
        except BrokenProcessPool:
            self.pool = self.start()
            return None

    def outcome(self, model: Path, args: argparse.Namespace) -> Outcome:
        if outcome := self.attempt(model, args, "all"):
            return outcome
        if self.attempt(model, args, "original"):
            # The first try may only have been slow.
            return self.attempt(model, args, "all") or (
                "failed",
                "the runtime died or hung on the result",
            )
        return self.attempt(model, args, "unoptimised") or (
            "refused",
            "the runtime died or hung on the original",
        )


def work(models: Iterator[Path], args: argparse.Namespace) -> Counter[str]:
    totals: Counter[str] = Counter()
    worker = Worker()
    for model in models:
        verdict, reason = worker.outcome(model, args)
        totals[verdict] += 1
        if verdict != "agreed":
            args.keep.mkdir(parents=True, exist_ok=True)
            stem = f"{args.format_name}_{args.seed}_"
            for file in model.parent.glob(f"{model.stem}.*"):
                shutil.copy(file, args.keep / (stem + file.name))
            said = " ".join(reason.split())[:400]
            print(f"{verdict.upper()} {args.keep / (stem + model.name)}: {said}", flush=True)
    worker.pool.shutdown()
    return totals


def fuzz(args: argparse.Namespace, folder: Path) -> Counter[str]:
    words = ("--format", FORMATS[args.format_name], "--rounds", args.graphs, "--seed", args.seed)
    call(args.tenon, "fuzz", *args.tests, *words, "--save", folder)
    files = (file for file in folder.iterdir() if file.suffix != ".tn")
    models = iter(sorted(files, key=lambda file: int(file.stem)))
    with ThreadPoolExecutor(args.jobs) as threads:
        return sum(threads.map(work, [models] * args.jobs, [args] * args.jobs), Counter())


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("tenon")
    parser.add_argument("tests", nargs="*", help="test files, whose graphs are varied")
    parser.add_argument("--graphs", type=int, default=1000, help="of each format")
    parser.add_argument("--format", choices=FORMATS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--opt-flags", default="", help="such as --opt-flags='--target tensorflow'")
    parser.add_argument(
        "--keep", type=Path, default=Path("fuzz-failures"), help="for the graphs that do not agree"
    )
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    args = parser.parse_args()
    is_clean = True
    for args.format_name in [args.format] if args.format else FORMATS:
        with tempfile.TemporaryDirectory() as folder:
            totals = fuzz(args, Path(folder))
        counts = (
            f"{totals[key]} {key}"
            for key in ("agreed", "unstable", "withheld", "excused", "refused", "failed")
        )
        print(f"{args.format_name}: {', '.join(counts)}", flush=True)
        # A variation may ask for a kernel that the runtime lacks.
        is_clean &= not totals["failed"] and (bool(args.tests) or not totals["refused"])
    sys.exit(0 if is_clean else 1)


if __name__ == "__main__":
    main()
