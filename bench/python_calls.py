"""What the Python package's calls take, beside onnxsim and beside the `tenon` program.

Usage: python bench/python_calls.py MODEL.onnx..., where tenon-graph and onnxsim are installed.
The first columns are ratios: simplify over onnxsim's; the same without tenon's check; the same
with onnxsim's check too; optimize(path) over the program. Each time is the least of several runs,
which take turns.
"""

import contextlib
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
TABLE = sys.stdout


def milliseconds(runs: int, *calls: Callable[[], object]) -> list[float]:
    least = [float("inf")] * len(calls)
    for _ in range(runs):
        for i, call in enumerate(calls):
            start = time.perf_counter()
            call()
            least[i] = min(least[i], 1000 * (time.perf_counter() - start))
    return least


def measure(path: str) -> list[float]:
    """Prints a row, and gives its ratios."""
    model = onnx.load(path)
    tensors = tenon.run(model, inner=True)
    feeds = {value.name: tensors[value.name] for value in model.graph.input}
    ours, unchecked, theirs, checked = milliseconds(
        3,
        lambda: tenon.simplify(model),
        lambda: tenon.optimize(model, verify=False).model,
        lambda: onnxsim.simplify(model),
        lambda: onnxsim.simplify(model, check_n=1, input_data=feeds),
    )
    call, command = milliseconds(
        7,
        lambda: tenon.optimize(path),
        lambda: subprocess.run([PROGRAM, "opt", path], stdout=subprocess.DEVNULL, check=True),
    )
    ratios = [ours / theirs, unchecked / theirs, ours / checked, call / command]
    print_row(os.path.basename(os.path.dirname(path)), ratios + [ours, theirs, call, command])
    return ratios


def print_row(label: str, figures: list[float]) -> None:
    print(f"{label:16}" + "".join(f"{figure:12.2f}" for figure in figures), file=TABLE, flush=True)


titles = "simplify unchecked with-theirs optimize simplify-ms onnxsim-ms optimize-ms command-ms"
print(" " * 16 + "".join(f"{title:>12}" for title in titles.split()), flush=True)
with contextlib.redirect_stdout(None):  # onnxsim reports its checks.
    columns = list(zip(*map(measure, sys.argv[1:])))
print_row("geometric mean", list(map(statistics.geometric_mean, columns)))
print_row("worst", list(map(max, columns)))
