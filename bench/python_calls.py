"""What the Python package's calls take, beside onnxsim and beside the `tenon` program.

Usage: python bench/python_calls.py MODEL.onnx..., where tenon-graph and onnxsim are installed.
Each figure is the least of several runs, which take turns.
"""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable

import onnx
import onnxsim
import tenon

PROGRAM = os.path.join(os.path.dirname(tenon.__file__), "tenon")  # Without Python's start.


def milliseconds(runs: int, *calls: Callable[[], object]) -> list[float]:
    least = [float("inf")] * len(calls)
    for _ in range(runs):
        for i, call in enumerate(calls):
            start = time.perf_counter()
            call()
            least[i] = min(least[i], 1000 * (time.perf_counter() - start))
    return least


def measure(path: str) -> tuple[float, float]:
    """Prints a row, and gives its two ratios."""
    model = onnx.load(path)
    ours, theirs = milliseconds(3, lambda: tenon.simplify(model), lambda: onnxsim.simplify(model))
    call, command = milliseconds(
        7,
        lambda: tenon.optimize(path),
        lambda: subprocess.run([PROGRAM, "opt", path], stdout=subprocess.DEVNULL, check=True),
    )
    name = os.path.basename(os.path.dirname(path))
    print(
        f"{name:16} {ours:9.1f} {theirs:9.1f} {ours / theirs:6.2f}"
        f" {call:9.1f} {command:9.1f} {call / command:6.2f}",
        flush=True,
    )
    return ours / theirs, call / command


print(f"{'ms':16}  simplify   onnxsim  ratio  optimize   command  ratio")
columns = list(zip(*map(measure, sys.argv[1:])))
for label, summary in ("geometric mean", statistics.geometric_mean), ("worst", max):
    print(f"{label:36} {summary(columns[0]):6.2f} {summary(columns[1]):26.2f}")
