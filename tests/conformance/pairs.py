"""Judges `tenon verify` on pairs of small ONNX graphs, written in the text form.

  differ  The verdict is "failed". Unless ONNX Runtime refuses the second graph outright, the inputs that
          `--counterexample` saves show the difference there too.
  equal   The verdict is "passed", and "proved" is true.

Each pair that differs does so on an input that the first graph accepts, as seen in ONNX Runtime.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

import oracle
from case import Array, Feed


def result(model: Path, feed: Feed) -> Array:
    return np.asarray(oracle.ort_session(str(model)).run(None, feed)[0])


def agree(got: Array, want: Array) -> bool:
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return False
    return bool(
        np.allclose(got, want, 1e-4, 1e-7, True) if want.dtype.kind == "f" else np.all(got == want)
    )


def fault_in_counterexample(first: Path, second: Path, saved: Path) -> str | None:
    try:
        oracle.ort_session(str(second))
    except Exception:  # An invalid graph needs no input to show it.
        return None
    if not saved.exists():
        return "no counterexample was saved"
    feed = dict(np.load(saved))
    try:
        want = result(first, feed)
    except Exception:
        return "the first graph refuses the counterexample"
    try:
        return "both agree on the counterexample" if agree(result(second, feed), want) else None
    except Exception:  # The second graph refuses what the first accepts.
        return None


def written(tenon: str, text: str, stem: Path) -> Path:
    """A graph that is not valid stays text, since tenon writes no such model."""
    source, model = stem.with_suffix(".tn"), stem.with_suffix(".onnx")
    source.write_text(text + "; output y\n")
    done = subprocess.run([tenon, "print", source, "-o", model], capture_output=True)
    return source if done.returncode else model


def fault_of(tenon: str, kind: str, texts: list[str], scratch: Path) -> str | None:
    first, second = (
        written(tenon, text, scratch / name) for text, name in zip(texts, "ab", strict=True)
    )
    saved = scratch / "inputs.npz"
    words = [tenon, "verify", str(first), str(second), "--json"]
    answer = json.loads(subprocess.run(words, capture_output=True, timeout=60).stdout or "{}")
    if answer.get("verdict") != {"differ": "failed", "equal": "passed"}[kind]:
        return f"the verdict is {answer.get('verdict')}"
    if kind == "equal":
        return None if answer.get("proved") is True else "not proved"
    subprocess.run([*words, f"--counterexample={saved}"], capture_output=True, timeout=60)
    return fault_in_counterexample(first, second, saved)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("tenon")
    parser.add_argument("pairs", nargs="?", type=Path, default=Path(__file__).with_suffix(".txt"))
    args = parser.parse_args()
    tried: Counter[str] = Counter()
    right: Counter[str] = Counter()
    for block in args.pairs.read_text().strip().split("\n\n"):
        title, *texts = block.splitlines()
        kind = title.partition(":")[0]
        with tempfile.TemporaryDirectory() as scratch:
            fault = fault_of(args.tenon, kind, texts, Path(scratch))
        if fault:
            print(f"FAIL {title}: {fault}", flush=True)
        tried[kind] += 1
        right[kind] += not fault
    print(", ".join(f"{kind}: {right[kind]} of {count}" for kind, count in tried.items()))
    sys.exit(right != tried)


if __name__ == "__main__":
    main()
