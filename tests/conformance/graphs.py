"""Checks a model file, counts its nodes and plants faults in it, without tenon's help."""

from pathlib import Path
from typing import Any

import oracle
from case import Case, difference

SWAPS = {
    "Add": "Sub",
    "AddV2": "Sub",
    "Sub": "Add",
    "Relu": "Abs",
    "Sigmoid": "Tanh",
    "Tanh": "Sigmoid",
}
LATE_SWAPS = {
    "ReduceMean": "ReduceMax",
    "Mean": "Max",
    "GlobalAveragePool": "GlobalMaxPool",
    "Erf": "Tanh",
    "Add": "Sub",
}


def check_as_valid(original: Path, out: Path) -> None:
    """An ONNX result passes the strictest of onnx's checks that the original passes."""
    import onnx

    for full in (True, False):
        try:
            onnx.checker.check_model(str(original), full_check=full)
        except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError):
            continue
        onnx.checker.check_model(str(out), full_check=full)
        return


def count_nodes(path: Path) -> int:
    """Nodes that compute: constants are left out, function bodies and subgraphs counted."""
    if path.suffix != ".onnx":
        graph = oracle.read_graph_def(path)
        bodies = [graph.node, *(function.node_def for function in graph.library.function)]
        return sum(node.op != "Const" for body in bodies for node in body)
    import onnx

    def count(nodes: Any) -> int:
        inner = (a.g.node for node in nodes for a in node.attribute if a.HasField("g"))
        own = len([node for node in nodes if node.op_type != "Constant"])
        return own + sum(map(count, inner))

    model = onnx.load(str(path), load_external_data=False)
    return count(model.graph.node) + sum(count(function.node) for function in model.functions)


def all_nodes(case: Case, model: Any) -> list[Any]:
    if not case.is_onnx:
        return [*model.node, *(node for f in model.library.function for node in f.node_def)]
    nodes = list(model.graph.node)
    for node in nodes:  # Grows as it goes, to reach nested bodies.
        nodes += [inner for attribute in node.attribute for inner in attribute.g.node]
    return nodes


def plant_fault(case: Case, out: Path, swaps: dict[str, str], late: bool = False) -> str | None:
    """Swaps one op so that the reference outputs change, among changes that do no harm.

    Returns the name of its result, "" if that lies inside a branch or loop, or None.
    """
    import onnx

    model = onnx.load(str(case.path)) if case.is_onnx else oracle.read_graph_def(case.path)
    nodes, key = all_nodes(case, model), "op_type" if case.is_onnx else "op"
    candidates = []
    for node in nodes:
        op, name = getattr(node, key), node.output[0] if case.is_onnx else case.tensor(node.name)
        if op in ("Mul", "AddV2"):
            node.input[0], node.input[1] = node.input[1], node.input[0]
        if op in swaps and len(case.shapes[0].get(name, [])) >= 2:
            candidates.append((node, op, name))
        elif op in swaps and op in ("Sigmoid", "Tanh", "Relu") and name not in case.shapes[0]:
            candidates.append((node, op, ""))
    for node, op, name in candidates[::-1][:2] if late else candidates[len(candidates) // 2 :][:6]:
        setattr(node, key, swaps[op])
        out.write_bytes(model.SerializeToString())
        setattr(node, key, op)
        try:
            results = oracle.load(out, case.outputs)(case.feed(0))
        except Exception:  # The swap broke the model instead of bending it.
            continue
        if any(
            difference(a, b, min(10 * case.tolerance, 0.3))
            for a, b in zip(results, case.expected(0))
        ):
            return name
    return None
