"""Turns single nodes into test files whose results are ONNX Runtime's and TensorFlow's.

It needs numpy, onnx, onnxruntime and tensorflow, which the tests themselves do not.
"""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.reference
import onnxruntime
import tensorflow as tf

Array = Any
TF_ONLY = {"bf16": "bfloat16", "qint8": "qint8", "quint8": "quint8", "qint32": "qint32"}
KINDS = {"f": "float", "i": "int", "u": "uint", "c": "complex"}


def full_name(dtype: str) -> str:
    return TF_ONLY.get(dtype) or (dtype if dtype == "bool" else KINDS[dtype[0]] + dtype[1:])


@dataclass
class Tensor:
    dtype: str
    values: Array

    def array(self) -> Array:
        return np.array(self.values).astype(full_name(self.dtype).removeprefix("q"))

    def type_text(self) -> str:
        return f"{self.dtype}[{','.join(map(str, np.shape(self.values)))}]"

    def __str__(self) -> str:
        items = ", ".join(map(element_text, self.array().flat))
        return (
            f"{self.type_text()}{{{items}}}" if np.ndim(self.values) else f"{self.dtype}({items})"
        )


def element_text(x: Array) -> str:
    return f"({x.real!s},{x.imag!s})" if np.iscomplexobj(x) else str(x).lower()


def tensor_of(dtype: str, values: Array) -> Tensor:
    for letter, kind in KINDS.items():
        if dtype.startswith(kind):
            return Tensor(letter + dtype.removeprefix(kind), values)
    return Tensor("bf16" if dtype == "bfloat16" else dtype, values)


def maker(dtype: str) -> Callable[[Array], Tensor]:
    return lambda values: Tensor(dtype, values)


f16, f32, f64, c64, boolean = map(maker, ["f16", "f32", "f64", "c64", "bool"])
i8, i32, i64, u8, u64 = map(maker, ["i8", "i32", "i64", "u8", "u64"])
bf16, qint8, quint8, qint32 = map(maker, TF_ONLY)


class Case:
    """A node. Its first operand is fed, and the others are constants.

    `reference` takes the results from ONNX's own evaluator, for what ONNX Runtime lacks. `defined`
    is how many of TensorFlow's results hold more than what was in memory. `attrs` has attributes
    that are named like one of these.
    """

    def __init__(self, op: str, *operands: Tensor | None, **attrs: Any) -> None:
        self.op = op
        self.operands = operands
        self.opset: int = attrs.pop("opset", 21)
        self.outputs: int = attrs.pop("outputs", 1)
        self.reference: bool = attrs.pop("reference", False)
        self.defined: int | None = attrs.pop("defined", None)
        self.attrs = attrs.pop("attrs", {}) | attrs


def scattered(*shape: int, low: int = -9, high: int = 10) -> Array:
    return np.random.RandomState(sum(shape)).randint(low, high, shape)


def each(ops: str, *operands: Tensor | None, **attrs: Any) -> Iterator[Case]:
    return (Case(op, *operands, **attrs) for op in ops.split())


def run_onnx(case: Case) -> dict[str, Tensor]:
    inputs = [f"x{i}" if x else "" for i, x in enumerate(case.operands)]
    outputs = [f"y{i or ''}" for i in range(case.outputs)]
    constants = [
        onnx.numpy_helper.from_array(x.array(), name)
        for name, x in zip(inputs, case.operands, strict=True)
        if x
    ]
    domain, _, op = case.op.rpartition(".")
    node = onnx.helper.make_node(op, inputs, outputs, domain=domain, **case.attrs)
    results = [onnx.helper.make_empty_tensor_value_info(name) for name in outputs]
    graph = onnx.helper.make_graph([node], "case", [], results, constants)
    opsets = [onnx.helper.make_opsetid(*pair) for pair in {domain: 1, "": case.opset}.items()]
    model = onnx.helper.make_model(graph, opset_imports=opsets, ir_version=10)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # With more, a quantised LSTM has a range for each thread.
    session = (
        onnx.reference.ReferenceEvaluator(model)
        if case.reference
        else onnxruntime.InferenceSession(model.SerializeToString(), options)
    )
    values = session.run(None, {})
    return {name: tensor_of(y.dtype.name, y) for name, y in zip(outputs, values, strict=True)}


def run_tensorflow(case: Case) -> dict[str, Tensor]:
    function = getattr(tf.raw_ops, case.op)
    names = inspect.signature(function).parameters
    operands = {
        name: tf.bitcast(x.array(), x.dtype) if x.dtype[0] == "q" else tf.constant(x.array())
        for name, x in zip(names, case.operands, strict=False)
        if x
    }
    values = function(**operands, **case.attrs)
    values = values[: case.defined] if isinstance(values, tuple | list) else [values]
    return {f"y:{i}": tensor_of(y.dtype.name, y.numpy()) for i, y in enumerate(values)}


def attr_text(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(attr_text, value))}]"
    if isinstance(value, tf.DType):
        return str(value.name)
    return f'"{value}"' if isinstance(value, str) else str(value).lower()


def case_text(number: int, case: Case, header: str, results: dict[str, Tensor]) -> str:
    fed, *constants = case.operands
    assert fed
    arguments = ["x", *(str(x or "_") for x in constants)]
    arguments += [f"{name}={attr_text(value)}" for name, value in case.attrs.items()]
    lines = [f"test {number}: {case.op} of {fed.type_text()}"]
    lines += [f"    {header}"] if header else []
    lines.append(f"    x = input {fed.type_text()}")
    outputs = ", ".join(results) if case.outputs > 1 else "y"
    lines.append(f"    {outputs} = {case.op}({', '.join(arguments)})")
    lines.append(f"feed x {fed}")
    lines += [f"result {name} {value}" for name, value in results.items()]
    return "\n".join(lines)


def write(
    name: str, onnx_cases: Iterator[Case], tensorflow_cases: Iterator[Case] | None = None
) -> None:
    """Writes NAME_onnx.tn beside this file, and NAME_tensorflow.tn if there are such cases."""
    formats = ("onnx 21", onnx_cases, run_onnx), ("tensorflow", tensorflow_cases, run_tensorflow)
    for header, cases, run in formats:
        if cases is None:
            continue
        parts = [f"# Written by make_{name}.py.\n{header}\npasses none"]
        for number, case in enumerate(cases, 1):
            own_header = f"onnx {case.opset}" if case.opset != 21 else ""
            parts.append(case_text(number, case, own_header, run(case)))
        path = Path(__file__).with_name(f"{name}_{header.split()[0]}.tn")
        path.write_text("\n\n".join(parts) + "\n")
