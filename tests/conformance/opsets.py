"""Converts ONNX cases to other opsets, with tenon and with onnx's own version_converter.

  converted  a model came out, in that opset
  valid      onnx's full checker takes it, or does not take the original either
  agrees     it gives the expected outputs in ONNX Runtime or else in onnx's reference evaluator
  runtime    it does so in ONNX Runtime
  faulty     it is not valid, or it agrees nowhere although the original does

Ends with status 1 if a model of tenon's is faulty.
"""

import argparse
import multiprocessing
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnx.reference
import onnx.version_converter

import oracle
from case import Array, Case, Feed, difference, find

COLUMNS = ["converted", "valid", "agrees", "runtime", "faulty"]
Runner = Callable[[Feed], list[Array]]


def in_runtime(model: Path, case: Case) -> Runner:
    return oracle.load(model, case.outputs, threads=1)


def in_reference(model: Path, case: Case) -> Runner:
    evaluator = onnx.reference.ReferenceEvaluator(onnx.load(str(model)))

    def run(feed: Feed) -> list[Array]:
        results = evaluator.run(case.outputs, {k: as_text(v) for k, v in feed.items()})
        return [oracle.as_saved(np.asarray(result)) for result in results]

    return run


def as_text(array: Array) -> Array:
    return np.char.decode(array).astype(object) if array.dtype.kind == "S" else array


def disagreement(load: Callable[[Path, Case], Runner], model: Path, case: Case) -> str | None:
    try:
        run = load(model, case)
        for k in range(case.feed_count):
            for got, want in zip(run(case.feed(k)), case.expected(k), strict=True):
                if fault := difference(got, want, case.tolerance):
                    return fault
    except Exception as error:
        return str(error)
    return None


def invalidity(model: Path) -> str | None:
    try:
        onnx.checker.check_model(str(model), full_check=True)
    except Exception as error:
        return str(error)
    return None


def with_constants(case: Case, folder: Path) -> Case:
    """The case with its first feed's inputs as initialisers, all but the first."""
    model = onnx.load(str(case.path))
    feed = case.feed(0)
    for declared in list(model.graph.input)[1:]:
        if declared.name in feed and declared.type.HasField("tensor_type"):
            tensor = onnx.numpy_helper.from_array(as_text(feed[declared.name]), declared.name)
            model.graph.initializer.append(tensor)
            model.graph.input.remove(declared)
    model.ir_version = max(model.ir_version, 4)
    onnx.save(model, str(folder / "bound.onnx"))
    names = [declared.name for declared in model.graph.input]
    changes = {"model": str(folder / "bound.onnx"), "inputs": names[:1], "feed_count": 1}
    return Case(**{**vars(case), **changes})


def by_tenon(case: Case, opset: int, out: Path, args: argparse.Namespace) -> str | None:
    command = [args.tenon, "opt", case.path, "-p", f"opset={opset}", "-o", out, *args.flag]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    said = done.stderr or done.stdout[done.stdout.find("failed") :]
    return f"status {done.returncode}: {said}" if done.returncode else None


def by_onnx(case: Case, opset: int, out: Path, args: argparse.Namespace) -> str | None:
    try:
        model = onnx.version_converter.convert_version(onnx.load(str(case.path)), opset)
        onnx.save(model, str(out))
    except Exception as error:
        return str(error)
    return None


def judge(case: Case, out: Path) -> tuple[list[str], str | None]:
    """The columns that a converted model counts in, and what there is to say of it."""
    if (fault := invalidity(out)) and not invalidity(case.path):
        return ["converted", "faulty"], f"INVALID: {fault}"
    if "opt" in case.exempt:  # It amplifies rounding, or the like.
        return ["converted", "valid"], None
    fault = disagreement(in_runtime, out, case)
    if not fault:
        return ["converted", "valid", "agrees", "runtime"], None
    is_too_new = "ValidateOpsetForDomain" in fault
    ran = not is_too_new and not disagreement(in_runtime, case.path, case)
    if not disagreement(in_reference, out, case):
        return ["converted", "valid", "agrees"], f"not in the runtime: {fault}" if ran else None
    if ran or not disagreement(in_reference, case.path, case):
        return ["converted", "valid", "faulty"], f"WRONG: {fault}"
    return ["converted", "valid"], None


def try_case(case: Case, args: argparse.Namespace) -> Counter[tuple[str, int, str]]:
    warnings.simplefilter("ignore")
    counts: Counter[tuple[str, int, str]] = Counter()
    converters = {"tenon": by_tenon} | ({} if args.alone else {"onnx": by_onnx})
    name = case.name
    with tempfile.TemporaryDirectory() as scratch:
        case = with_constants(case, Path(scratch)) if args.constants else case
        for opset in args.to:
            for who, convert in converters.items():
                out = Path(scratch) / f"{who}{opset}.onnx"
                refusal = convert(case, opset, out, args)
                columns, remark = ([], refusal) if refusal else judge(case, out)
                counts.update((who, opset, column) for column in columns)
                if who == "tenon" and remark and (args.verbose or "faulty" in columns):
                    print(f"{name} to {opset}: {' '.join(remark.split())[:500]}", flush=True)
                out.unlink(missing_ok=True)
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("tenon", type=lambda text: Path(text).resolve())
    parser.add_argument("suites", type=Path, nargs="+")
    parser.add_argument("--to", type=int, nargs="+", default=[13, 23], metavar="OPSET")
    parser.add_argument("--constants", action="store_true", help="bind all inputs but the first")
    parser.add_argument("--alone", action="store_true", help="leave onnx's converter out")
    parser.add_argument("--flag", action="append", default=[], help="one more for tenon opt")
    parser.add_argument("--verbose", action="store_true", help="also say why tenon refuses")
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()

    cases = [case for case in find(args.suites) if case.is_onnx]
    with ProcessPoolExecutor(args.jobs, multiprocessing.get_context("spawn")) as pool:
        counts: Counter[tuple[str, int, str]] = sum(
            pool.map(try_case, cases, [args] * len(cases)), Counter()
        )
    print(f"{len(cases):>5} cases", *(f"{column:>9}" for column in COLUMNS))
    for opset in args.to:
        for who in ["tenon"] if args.alone else ["tenon", "onnx"]:
            print(f"{who:>5} to {opset:>2}", *(f"{counts[who, opset, c]:>9}" for c in COLUMNS))
    sys.exit(any(counts["tenon", opset, "faulty"] for opset in args.to))


if __name__ == "__main__":
    main()
