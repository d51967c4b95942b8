"""Measures tenon beside its peers on the same cases, in one run.

  opt            file to file: milliseconds, peak MB, nodes left. A peer's time leaves out
                 Python's start and imports; tenon's is its whole process.
  opt-checked    the same, with tenon's default check on; the peers still check nothing
  shapes         milliseconds, and tensors left unresolved
  run            milliseconds for one inference of the graph as written
  run-optimised  the same with each side's optimisations on
  served         milliseconds for one inference of each tool's result in the format's own runtime,
                 with that runtime's optimisations on: what the user gains in the end

The last lines give tenon over the best peer of each case, as a geometric mean: below 1 is ahead.
A peer whose result is wrong, missing or over 90 seconds late does not count.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

import judge
import symbols
from case import Case, find
from peers import PEERS, timed_runs

Figures = dict[str, float]


def timed(command: list[Any], scratch: Path) -> tuple[str, Figures]:
    memory, start = scratch / "memory", time.perf_counter()
    words = ["timeout", "90", "time", "-f%M", "-o", memory, *command]
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, errors="replace")
    elapsed = 1000 * (time.perf_counter() - start)
    if done.returncode:
        raise judge.Failure((done.stderr.strip().splitlines() or [f"status {done.returncode}"])[-1])
    return done.stdout, {"ms": elapsed, "MB": int(memory.read_text()) / 1024}


def measure_tenon(tenon: str, event: str, case: Case, out: Path) -> tuple[Any, Figures]:
    def call(*words: Any) -> tuple[Any, Figures]:
        text, figures = timed([tenon, *words, *case.boundary(), "--json"], out.parent)
        return json.loads(text), figures

    if event in ("opt", "opt-checked"):
        flag = "--no-verify" if event == "opt" else "--require-verified"
        runs = [call("opt", case.path, "-o", out, flag) for _ in range(3)]
        return sorted(runs, key=lambda run: run[1]["ms"])[1]
    if event == "served":
        target = "onnxruntime" if case.is_onnx else "tensorflow"
        return call("opt", case.path, "-o", out, "--no-verify", "--target", target)
    if event == "shapes":
        answer, figures = call("shapes", case.path)
        return {name: tensor["shape"] for name, tensor in answer["tensors"].items()}, figures
    if event == "run-optimised":
        call("opt", case.path, "-o", out, "--no-verify", "--target", "tenon")
    model = case.path if event == "run" else out
    saved = out.with_name("results.npz")
    answer, figures = call("run", model, *case.feeding(0), "--repeat", 13, "--save", saved)
    with np.load(saved) as results:
        judge.compare(case, 0, [results[name] for name in case.outputs])
    if sum(answer["run_ms"]) < 0.2 * figures["ms"] - 500:
        raise judge.Failure("run_ms accounts for too little of the process's time")
    return statistics.median(answer["run_ms"][3:]), figures


def measure_peer(peer: str, event: str, case: Case, out: Path) -> tuple[Any, Figures]:
    script = Path(__file__).with_name("peers.py")
    text, figures = timed([sys.executable, script, event, peer, case.folder, out], out.parent)
    answer = json.loads(text.splitlines()[-1])
    return answer["value"], figures | {"ms": answer["ms"]}


def figures_of(event: str, case: Case, out: Path, value: Any, figures: Figures) -> Figures:
    if event in ("opt", "opt-checked"):
        return figures | {"nodes": judge.check_rewritten(case, out)["nodes after"]}
    if event == "served":
        judge.compare_in_runtime(case, out, optimised=True)
        return {"ms": min(timed_runs(case, True, out)() for _ in range(3))}
    if event == "shapes":
        false, resolved, total = symbols.score(case, value)
        if false:
            raise judge.Failure(f"{len(false)} false: {false[0]}")
        return {"ms": figures["ms"], "unresolved": total - resolved}
    return {"ms": value}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("event", choices=PEERS)
    parser.add_argument("cases", nargs="+", type=Path)
    parser.add_argument("--tenon", help="the executable; without it, the peers alone")
    args = parser.parse_args()
    if args.event == "served":
        os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"  # TensorFlow's default, which `oracle` turns off.
    ratios, missing = defaultdict(list), 0
    needs = (
        "opt"
        if args.event in ("opt", "opt-checked", "served")
        else "shapes"
        if args.event == "shapes"
        else "run"
    )
    for case in (c for c in find(args.cases) if c.path.is_file() and needs not in c.exempt):
        results: dict[str, Figures] = {}
        for who in [
            *PEERS[args.event]["onnx" if case.is_onnx else "tf"],
            *["tenon"] * bool(args.tenon),
        ]:
            with tempfile.TemporaryDirectory() as scratch:
                out = Path(scratch, "out.onnx" if case.is_onnx else "out.pb")
                measure, name = (
                    (measure_tenon, args.tenon) if who == "tenon" else (measure_peer, who)
                )
                try:
                    results[who] = figures_of(
                        args.event, case, out, *measure(name, args.event, case, out)
                    )
                    said = "  ".join(
                        f"{n:.{1 if key == 'ms' else 0}f} {key}" for key, n in results[who].items()
                    )
                except Exception as error:  # A contestant's failure is a result.
                    said = "no result: " + " ".join(str(error).split())[:120]
            print(f"{case.name:32} {who:16} {said}", flush=True)
        ours = results.pop("tenon", {})
        missing += bool(args.tenon) and not ours
        for key in ours if results else ():
            offset = key in ("nodes", "unresolved")  # Counts can be zero.
            ratios[key].append(
                (ours[key] + offset) / (min(r[key] for r in results.values()) + offset)
            )
    for key, values in ratios.items():
        print(
            f"{key}: {statistics.geometric_mean(values):.3f} of the best peer, worst {max(values):.3f}"
        )
    sys.exit(f"tenon gave no result on {missing} cases" if missing else 0)


if __name__ == "__main__":
    main()
