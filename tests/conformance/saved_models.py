"""Has tenon write each SavedModel again, and holds the new folder against the old one.

Every signature must keep its keys, dtypes and method, and give the same results under
tf.saved_model.load, TensorFlow 1's loader and saved_model_cli. All are called in turn, twice, so
that what one writes the next reads. Where the TensorFlow Lite converter or tf2onnx takes the old
folder, it must take the new one.
"""

import argparse
import contextlib
import io
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.tools import saved_model_cli, saved_model_utils

from case import Array, Case, Feed, difference

Feeds = dict[str, Feed]  # by signature
Results = Iterator[tuple[str, dict[str, Array]]]


def signatures(folder: Path) -> dict[str, Any]:
    found = saved_model_utils.get_meta_graph_def(str(folder), "serve").signature_def
    return {name: found[name] for name in sorted(found) if not name.startswith("__saved_model")}


def interface(folder: Path) -> dict[str, Any]:
    def ports(of: Any) -> dict[str, Any]:
        return {key: (p.WhichOneof("encoding"), p.dtype % 100) for key, p in of.items()}

    return {
        name: (s.method_name, ports(s.inputs), ports(s.outputs))
        for name, s in signatures(folder).items()
    }


def draw(port: Any, known: list[Array], random: np.random.Generator) -> Array:
    """One of the case's own feeds if it fits, since that may be a record."""
    dtype, shape = tf.as_dtype(port.dtype), tf.TensorShape(port.tensor_shape)
    for array in known:
        if tf.as_dtype(array.dtype) == dtype and shape.is_compatible_with(array.shape):
            return array
    sizes = [2 if size is None else size for size in shape.as_list()] if shape else []
    if dtype == tf.string and "example" in port.name:
        x = tf.train.Feature(float_list=tf.train.FloatList(value=[1.5]))
        record = tf.train.Example(features=tf.train.Features(feature={"x": x}))
        return np.array([record.SerializeToString()], object)
    if dtype == tf.string:
        return np.asarray(random.choice(np.array([b"a", b"the lazy dog", b"Fox!"]), sizes))
    return np.asarray(random.uniform(0, 3, sizes)).astype(dtype.as_numpy_dtype)


def draw_feeds(folder: Path) -> Feeds:
    """Signatures with composite tensors are left out, as the three loaders differ on those."""
    file, random, known = folder.parent / "case.json", np.random.default_rng(0), []
    if file.exists():
        known = list(Case(file.parent, **json.loads(file.read_text())).feed(0).values())
    return {
        name: {key: draw(s.inputs[key], known, random) for key in sorted(s.inputs)}
        for name, s in signatures(folder).items()
        if all(port.name for port in [*s.inputs.values(), *s.outputs.values()])
    }


def under_tensorflow_2(folder: Path, feeds: Feeds) -> Results:
    model = tf.saved_model.load(str(folder), tags=["serve"])
    for name in 2 * list(feeds):
        results = model.signatures[name](**{k: tf.constant(v) for k, v in feeds[name].items()})
        yield name, {key: tensor.numpy() for key, tensor in results.items()}


def under_tensorflow_1(folder: Path, feeds: Feeds) -> Results:
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        graph = tf.compat.v1.saved_model.load(session, ["serve"], str(folder))
        for name in 2 * list(feeds):
            s = graph.signature_def[name]
            fed = {s.inputs[key].name: value for key, value in feeds[name].items()}
            yield name, session.run({key: port.name for key, port in s.outputs.items()}, fed)


def under_saved_model_cli(folder: Path, feeds: Feeds) -> Results:
    for name, feed in feeds.items():
        with tempfile.TemporaryDirectory() as out, contextlib.redirect_stdout(io.StringIO()):
            saved_model_cli.run_saved_model_with_feed_dict(
                str(folder), "serve", name, feed, out, overwrite_flag=True
            )
            files = Path(out).glob("*.npy")
            results = {file.stem: np.load(file, allow_pickle=True) for file in files}
        yield name, results


def to_tensorflow_lite(folder: Path, name: str) -> None:
    tf.lite.TFLiteConverter.from_saved_model(str(folder), [name], {"serve"}).convert()


def to_onnx(folder: Path, name: str) -> None:
    with tempfile.TemporaryDirectory() as out:
        words = ["--saved-model", folder, "--signature_def", name, "--output", f"{out}/m.onnx"]
        command = [sys.executable, "-m", "tf2onnx.convert", *map(str, words)]
        subprocess.run(command, check=True, capture_output=True)


def plain(value: Any) -> Array:
    array = np.asarray(value)
    return array.astype(bytes) if array.dtype == object else array


def compare(loader: Callable[[Path, Feeds], Results], old: Path, new: Path, feeds: Feeds) -> None:
    try:
        wanted = list(loader(old, feeds))
    except Exception as error:
        print(f"skip {loader.__name__} {old}: {type(error).__name__} on the original")
        return
    for (name, got), (_, want) in zip(list(loader(new, feeds)), wanted, strict=True):
        assert got.keys() == want.keys(), f"{name} gives {sorted(got)}"
        for key in want:
            fault = difference(plain(got[key]), plain(want[key]), 1e-3)
            assert fault is None, f"{name}, {key}: {fault}"


def succeeds(converter: Callable[[Path, str], None], folder: Path, name: str) -> bool:
    try:
        converter(folder, name)
    except Exception:
        return False
    return True


def convert(converter: Callable[[Path, str], None], old: Path, new: Path, feeds: Feeds) -> None:
    name = "serving_default" if "serving_default" in feeds else next(iter(feeds))
    try:
        converter(new, name)
    except Exception:
        if succeeds(converter, old, name):
            raise
        print(f"skip {converter.__name__} {old}: it refuses the original too")


CHECKS: dict[str, tuple[Callable[..., None], Callable[..., Any]]] = {
    "v2": (compare, under_tensorflow_2),
    "v1": (compare, under_tensorflow_1),
    "cli": (compare, under_saved_model_cli),
    "tflite": (convert, to_tensorflow_lite),
    "tf2onnx": (convert, to_onnx),
}


def judge(tenon: str, old: Path, new: Path, checks: list[str]) -> Iterator[str | None]:
    """A fault or None for the writing, and then for each check."""
    done = subprocess.run([tenon, "opt", old, "-o", f"{new}/"], capture_output=True, text=True)
    if done.returncode != 0:
        yield f"opt {old}: {done.stderr.strip()}"
        return
    yield None if interface(new) == interface(old) else f"opt {old}: the signatures differ"
    feeds = draw_feeds(old)
    for check in checks:
        try:
            CHECKS[check][0](CHECKS[check][1], old, new, feeds)
            yield None
        except Exception as error:  # Whatever TensorFlow raises is a finding too.
            yield f"{check} {old}: {type(error).__name__}: {' '.join(str(error).split())[:400]}"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("tenon")
    parser.add_argument("cases", nargs="+", type=Path, help="folders with SavedModels in them")
    parser.add_argument("--checks", default=",".join(CHECKS))
    args = parser.parse_args()
    folders = [
        file.parent for root in args.cases for file in sorted(root.glob("**/saved_model.pb"))
    ]
    if not folders:
        sys.exit("no SavedModels there; make.py writes them")
    passed = failed = 0
    for old in folders:
        with tempfile.TemporaryDirectory() as scratch:
            for fault in judge(args.tenon, old, Path(scratch, "new"), args.checks.split(",")):
                passed, failed = passed + (not fault), failed + bool(fault)
                if fault:
                    print(f"FAIL {fault}", flush=True)
    print(f"{passed} passed, {failed} failed")
    sys.exit(1 if failed else 0)


if __name__ == "__main__":
    main()
