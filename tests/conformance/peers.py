"""What a user would pick instead of tenon. Run as a child process by race.py.

Each peer imports its libraries and returns the work, so that a timing leaves the imports out.
"""

import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import oracle
import symbols
from case import Case, difference, find

Work = Callable[[], Any]


def grappler(case: Case, out: Path) -> Work:
    import tensorflow as tf
    from tensorflow.python.grappler import tf_optimizer

    def work() -> None:
        meta_graph = tf.compat.v1.MetaGraphDef(graph_def=oracle.read_graph_def(case.path))
        meta_graph.collection_def["train_op"].node_list.value.extend(case.outputs + case.inputs)
        result = tf_optimizer.OptimizeGraph(tf.compat.v1.ConfigProto(), meta_graph)
        out.write_bytes(result.SerializeToString())

    return work


def onnxruntime(case: Case, out: Path) -> Work:
    """At the basic level, the highest whose output other runtimes can read."""
    import onnxruntime as ort

    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(out)
    options.add_session_config_entry("session.disable_prepacking", "1")
    return lambda: ort.InferenceSession(str(case.path), options, providers=["CPUExecutionProvider"])


def onnxslim(case: Case, out: Path) -> Work:
    import onnx
    import onnxruntime  # noqa: F401 (onnxslim would import it while timed)
    import onnxslim

    return lambda: onnx.save(onnxslim.slim(onnx.load(str(case.path))), str(out))


def onnxscript(case: Case, out: Path) -> Work:
    from onnxscript import ir, optimizer

    return lambda: ir.save(optimizer.optimize(ir.load(str(case.path))), str(out))


def onnxsim(case: Case, out: Path) -> Work:
    import onnx
    import onnxsim

    return lambda: onnx.save(onnxsim.simplify(onnx.load(str(case.path)))[0], str(out))


def ort_transformers(case: Case, out: Path) -> Work:
    """ONNX Runtime's offline fusions, with the patterns for the model's family."""
    from onnxruntime.transformers.optimizer import optimize_model

    families = {
        "gpt2": "gpt2",
        "t5": "t5",
        "vit": "vit",
        "dino": "vit",
        "swin": "swin",
        "whisper": "bart",
    }
    family = next((kind for word, kind in families.items() if word in case.name), "bert")
    return lambda: optimize_model(str(case.path), family, opt_level=0).save_model_to_file(str(out))


def untouched(case: Case, out: Path) -> Work:
    return lambda: out.write_bytes(case.path.read_bytes())


def _onnx_shapes(model: Any) -> symbols.Shapes:
    values = [*model.graph.input, *model.graph.value_info, *model.graph.output]
    types = {v.name: v.type.tensor_type for v in values if v.type.tensor_type.HasField("shape")}
    return {
        name: [d.dim_value if d.HasField("dim_value") else d.dim_param or None for d in t.shape.dim]
        for name, t in types.items()
    }


def _without_annotations(case: Case) -> Any:
    import onnx

    model = onnx.load(str(case.path))
    del model.graph.value_info[:]
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    return model


def onnx_inference(case: Case, _: Path) -> Work:
    from onnx.shape_inference import infer_shapes

    return lambda: _onnx_shapes(infer_shapes(_without_annotations(case), data_prop=True))


def ort_symbolic(case: Case, _: Path) -> Work:
    from onnxruntime.tools.symbolic_shape_infer import SymbolicShapeInference

    infer = SymbolicShapeInference.infer_shapes
    return lambda: _onnx_shapes(infer(_without_annotations(case), auto_merge=True))


def tf_inference(case: Case, _: Path) -> Work:
    """What `Tensor.shape` reports after an import. It has no symbols."""
    import tensorflow as tf

    def work() -> symbols.Shapes:
        with tf.Graph().as_default() as graph:
            tf.graph_util.import_graph_def(oracle.read_graph_def(case.path), name="")
        tensors = (t for op in graph.get_operations() for t in op.outputs)
        return {t.name: t.shape.as_list() for t in tensors if t.shape.rank is not None}

    return work


def median_ms(run: Callable[[], Any]) -> float:
    def once() -> float:
        start = time.perf_counter()
        run()
        return 1000 * (time.perf_counter() - start)

    return statistics.median([once() for _ in range(13)][3:])


def timed_runs(case: Case, optimised: bool, model: Path | None = None) -> Work:
    os.environ["TF_ENABLE_ONEDNN_OPTS"] = str(int(optimised))
    run, feed = (
        oracle.load(model or case.path, case.outputs, optimised, os.cpu_count() or 0),
        case.feed(0),
    )
    return lambda: median_ms(lambda: run(feed))


def openvino(case: Case, _: Path) -> Work:
    """In the model's own precision, with the input shapes fixed, which is its fastest way."""
    import openvino as ov

    feed, core = case.feed(0), ov.Core()
    model = core.read_model(case.path)
    by_name = {name: port for port in model.inputs for name in port.names}
    fed = {
        by_name[name if name in by_name else case.tensor(name)].any_name: v
        for name, v in feed.items()
    }
    model.reshape({name: list(value.shape) for name, value in fed.items()})
    settings = {
        "INFERENCE_PRECISION_HINT": "f32",
        "INFERENCE_NUM_THREADS": os.cpu_count(),
        "ENABLE_HYPER_THREADING": True,
    }
    request = core.compile_model(model, "CPU", settings).create_infer_request()
    results = request.infer(fed)
    for name, want in zip(case.outputs, case.expected(0)):
        if fault := difference(results[case.tensor(name)], want, case.tolerance):
            sys.exit(f"wrong: {fault}")
    return lambda: median_ms(lambda: request.infer(fed, share_inputs=True, share_outputs=True))


PEERS: dict[str, dict[str, dict[str, Callable[[Case, Path], Work]]]] = {
    "opt": {
        "tf": {"grappler": grappler},
        "onnx": {f.__name__: f for f in (onnxruntime, onnxslim, onnxscript, onnxsim)},
    },
    "shapes": {
        "tf": {"tensorflow": tf_inference},
        "onnx": {"onnx": onnx_inference, "ort-symbolic": ort_symbolic},
    },
    "run": {
        "tf": {"tensorflow": lambda case, _: timed_runs(case, False)},
        "onnx": {"onnxruntime": lambda case, _: timed_runs(case, False)},
    },
    "run-optimised": {
        "tf": {"tensorflow": lambda case, _: timed_runs(case, True), "openvino": openvino},
        "onnx": {"onnxruntime": lambda case, _: timed_runs(case, True), "openvino": openvino},
    },
}
PEERS["opt-checked"] = PEERS["opt"]
PEERS["served"] = {
    "tf": {"untouched": untouched},
    "onnx": {f.__name__: f for f in (untouched, onnxslim, onnxsim, ort_transformers)},
}


def main() -> None:
    event, peer, folder, target = sys.argv[1:]
    (chosen,) = find([Path(folder)])
    job = PEERS[event]["onnx" if chosen.is_onnx else "tf"][peer](chosen, Path(target))
    began = time.perf_counter()
    value = job()
    print(
        "\n" + json.dumps({"ms": 1000 * (time.perf_counter() - began), "value": value}, default=str)
    )


if __name__ == "__main__":
    main()
