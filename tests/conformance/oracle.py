"""TensorFlow and ONNX Runtime; with every optimisation off, they give the right answer."""

import os
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from case import Array, Feed

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

Runner = Callable[[Feed], list[Array]]


def tensor_name(name: str) -> str:
    return name if ":" in name else f"{name}:0"


def read_graph_def(path: Path) -> Any:
    import tensorflow as tf
    from google.protobuf import text_format

    if path.suffix == ".pbtxt":
        return text_format.Parse(path.read_text(), tf.compat.v1.GraphDef())
    return tf.compat.v1.GraphDef.FromString(path.read_bytes())


def tf_session(graph_def: Any, optimised: bool = False, threads: int = 0) -> Any:
    import tensorflow as tf

    config = tf.compat.v1.ConfigProto(intra_op_parallelism_threads=threads)
    if not optimised:
        config.graph_options.optimizer_options.opt_level = tf.compat.v1.OptimizerOptions.L0
        config.graph_options.rewrite_options.disable_meta_optimizer = True
    with tf.Graph().as_default() as graph:
        tf.graph_util.import_graph_def(graph_def, name="")
    return tf.compat.v1.Session(graph=graph, config=config)


def ort_session(model: str | bytes, optimised: bool = False, threads: int = 0) -> Any:
    import onnxruntime as ort

    options = ort.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = threads
    if not optimised:
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    return ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def as_saved(value: Any) -> Array:
    """As `tenon run --save` has it: strings in UTF-8, and a sequence of maps as their values."""
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return np.array([[row[key] for key in sorted(row)] for row in value], np.float32)
    array = np.asarray(value)
    return np.char.encode(array.astype(str)) if array.dtype.kind in "OU" else array


def load(path: Path, outputs: list[str], optimised: bool = False, threads: int = 0) -> Runner:
    """Opens a model of any format; the result maps one feed to `outputs`."""
    if path.suffix == ".onnx":
        session = ort_session(str(path), optimised, threads)
        return lambda feed: [as_saved(value) for value in session.run(outputs, feed)]
    if path.is_dir():
        return lambda feed: _run_signature(path, outputs, feed, optimised)
    session = tf_session(read_graph_def(path), optimised, threads)
    fetches = [tensor_name(name) for name in outputs]
    return lambda feed: [
        np.asarray(value)
        for value in session.run(fetches, {tensor_name(k): v for k, v in feed.items()})
    ]


def _run_signature(folder: Path, outputs: list[str], feed: Feed, optimised: bool) -> list[Array]:
    """Loads the SavedModel for each run, because some keep state."""
    import tensorflow as tf

    with tf_session(tf.compat.v1.GraphDef(), optimised) as session:
        meta_graph = tf.compat.v1.saved_model.load(session, ["serve"], str(folder))
        signature = meta_graph.signature_def["serving_default"]
        fed = {signature.inputs[name].name: value for name, value in feed.items()}
        return [
            np.asarray(v) for v in session.run([signature.outputs[n].name for n in outputs], fed)
        ]


def observe_shapes(path: Path, outputs: list[str], feeds: list[Feed]) -> list[dict[str, list[int]]]:
    """The shape that each computed top-level tensor really had, per feed."""
    if path.suffix == ".onnx":
        return _observe_onnx(path, feeds)
    return _observe_tf(path, outputs, feeds)


def _observe_onnx(path: Path, feeds: list[Feed]) -> list[dict[str, list[int]]]:
    import onnx

    model = onnx.load(str(path))
    names = [o for n in model.graph.node if n.op_type != "Constant" for o in n.output if o]
    present = {output.name for output in model.graph.output}
    model.graph.output.extend(onnx.ValueInfoProto(name=n) for n in names if n not in present)
    del model.graph.value_info[:]
    session = ort_session(model.SerializeToString())
    runs = (zip(names, session.run(names, feed)) for feed in feeds if names)
    return [{n: list(v.shape) for n, v in run if isinstance(v, np.ndarray)} for run in runs]


def _observe_tf(path: Path, outputs: list[str], feeds: list[Feed]) -> list[dict[str, list[int]]]:
    session = tf_session(read_graph_def(path))
    fed = {tensor_name(name) for feed in feeds for name in feed}
    starts = [session.graph.get_tensor_by_name(tensor_name(name)) for name in outputs]
    needed = _reach(
        [t.op for t in starts if t.name not in fed],
        lambda op: [t.op for t in op.inputs if t.name not in fed] + list(op.control_inputs),
    )
    users = defaultdict(list)
    for op in needed:
        for source in [t.op for t in op.inputs] + list(op.control_inputs):
            users[source].append(op)
    # Tensors inside a v1 branch or loop cannot be fetched.
    guarded = _reach(
        [op for op in needed if op.type.endswith(("Switch", "Enter"))], users.__getitem__
    )
    tensors = {t.name: t for op in needed - guarded if op.type != "Const" for t in op.outputs}
    tensors = {
        name: t
        for name, t in sorted(tensors.items())
        if (t.dtype.is_numeric or t.dtype.is_bool) and not _is_scratch(t)
    } | {t.name: t for t in starts}
    runs = (session.run(tensors, {tensor_name(k): v for k, v in feed.items()}) for feed in feeds)
    return [{name: list(np.shape(value)) for name, value in run.items()} for run in runs]


def _is_scratch(tensor: Any) -> bool:
    return bool(tensor.op.type.startswith("FusedBatchNorm") and tensor.value_index > 0)


def _reach(starts: list[Any], neighbours: Callable[[Any], list[Any]]) -> set[Any]:
    seen, stack = set(starts), list(starts)
    while stack:
        fresh = set(neighbours(stack.pop())) - seen
        seen |= fresh
        stack += fresh
    return seen
