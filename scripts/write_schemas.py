"""Writes graph/onnx/schemas.txt and graph/tensorflow/schemas.txt from the installed runtimes.

Usage: tests/conformance/corpus python scripts/write_schemas.py
"""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

os.environ.update(TF_CPP_MIN_LOG_LEVEL="3", TF_ENABLE_ONEDNN_OPTS="0")

import onnx
import onnxruntime
import tensorflow as tf
from onnxruntime.capi import _pybind_state as ort
from tensorflow.core.framework import op_def_pb2
from tensorflow.python.client import pywrap_tf_session
from tensorflow.python.framework import kernels, op_def_registry

Constraints = dict[str, set[str]]

SHORT = {"half": "f16", "float": "f32", "double": "f64"}
NARROW = "i4 u4 i2 u2 f8e4m3fn f8e4m3fnuz f8e5m2 f8e5m2fnuz f8e8m0 f6e2m3 f6e3m2 f4e2m1"  # Only in ONNX.
DTYPES = (
    f"bool i8 i16 i32 i64 u8 u16 u32 u64 f16 bf16 f32 f64 c64 c128 string {NARROW} "
    "qint8 quint8 qint16 quint16 qint32 resource variant"
).split()
TF_DTYPES = set(DTYPES) - set(NARROW.split())
LEGEND = "# op | domain | since | inputs | outputs | attributes | dtypes with a CPU kernel, if fewer"


def short(name: str) -> str:
    for long, brief in (("uint", "u"), ("int", "i"), ("bfloat", "bf"), ("float", "f"), ("complex", "c")):
        if re.fullmatch(long + r"\d+(e\dm\w+)?", name):
            return brief + name.removeprefix(long)
    return SHORT.get(name, name)


def dtype_set(dtypes: set[str]) -> str:
    known = [dtype for dtype in DTYPES if dtype in dtypes]
    return "{" + ",".join(known) + "}" if known else "type"


def kernel_field(allowed: Constraints, runs: Constraints | None) -> str:
    if runs is None or any(allowed[name] & set(DTYPES) and not runs[name] & set(DTYPES) for name in runs):
        return "none"
    fewer = (name for name in runs if (allowed[name] - runs[name]) & set(DTYPES))
    return "; ".join(f"{name}: {dtype_set(allowed[name] & runs[name])}" for name in fewer)


def union(allowed: Constraints, each_kernel: Iterable[Constraints]) -> Constraints | None:
    """A kernel that does not constrain a variable takes all that the schema allows."""
    found = list(each_kernel)
    return {name: set().union(*(k.get(name, allowed[name]) for k in found)) for name in allowed} if found else None


def onnx_dtypes(types: Iterable[str]) -> set[str]:
    """To tenon a sequence, a map and an optional are all a variant; an optional may also be its tensor."""
    found = set()
    for text in types:
        if tensor := re.fullmatch(r"(?:optional\()?tensor\((\w+)\)+", text):
            found.add(short(tensor[1]))
        if not text.startswith("tensor"):
            found.add("variant")
    return found


def onnx_args(schema: Any, args: list[Any], least: int, variables: Constraints) -> str:
    items = []
    for index, arg in enumerate(args):
        text = getattr(arg, "type_str", None) or arg.typeStr
        fixed = onnx_dtypes([text]) & set(DTYPES) if text.startswith("tensor") else set()
        kind = text if text in variables else min(fixed, default="any")
        option = arg.option.name
        if option == "Variadic":
            is_homogeneous = arg.is_homogeneous if hasattr(arg, "is_homogeneous") else arg.isHomogeneous
            kind = (kind if is_homogeneous else "any") + "..."
        optional = option == "Optional" or (option == "Variadic" and least <= index)
        items.append(f"{re.sub(r'[^A-Za-z0-9_]', '_', arg.name) or 'value'}{'?' * optional}: {kind}")
    return "; ".join(items)


def onnx_attr(attr: Any) -> str:
    name = attr.type.name.lower()
    kind = name.removesuffix("s") if name.removesuffix("s") in ("int", "float", "string", "graph") else "tensor"
    return f"{attr.name}{'?' * (not attr.required)}: " + (f"list({kind})" if name.endswith("s") else kind)


def loads(schema: Any, opset: int, dtype: str, allowed: Constraints) -> bool:
    """Whether ONNX Runtime takes a lone node, which it may do by expanding the op's function."""
    codes = {short(name.lower()): code for name, code in onnx.TensorProto.DataType.items()}

    def code(arg: Any) -> int:
        choices = allowed.get(arg.type_str) or onnx_dtypes([arg.type_str])
        return int(codes[next((d for d in (dtype, "f32", "i64") if d in choices), "f32")])

    # Without its bounds, a Clip expands to an Identity.
    required = [arg for arg in schema.inputs if arg.option.name != "Optional" or schema.name == "Clip"]
    inputs = [onnx.helper.make_tensor_value_info(f"x{i}", code(arg), [2, 2]) for i, arg in enumerate(required)]
    node = onnx.helper.make_node(schema.name, [x.name for x in inputs], ["y"])
    graph = onnx.helper.make_graph([node], "g", inputs, [onnx.ValueInfoProto(name="y")])
    model = onnx.helper.make_model(graph, ir_version=10, opset_imports=[onnx.helper.make_opsetid("", opset)])
    try:
        onnxruntime.InferenceSession(model.SerializeToString())
    except Exception:  # It has a class for each kind of refusal.
        return False
    return True


def onnx_kernels(schema: Any, opset: int, allowed: Constraints, registered: list[Any]) -> Constraints | None:
    since, endless = schema.since_version, 2**31 - 1
    found = [
        {name: onnx_dtypes(types) for name, types in kernel.type_constraints.items()}
        for kernel in registered
        if kernel.version_range[0] == since or kernel.version_range[0] < since <= kernel.version_range[1] < endless
    ]
    for dtypes in (dtypes for kernel in found for dtypes in kernel.values() if "f32" in dtypes):
        dtypes.add("f16")  # It puts casts around such a node.
    if has_function(schema) and (first := schema.inputs[0].type_str) in allowed:
        found += [{first: {d}} for d in allowed[first] & set(DTYPES[:-1]) if loads(schema, opset, d, allowed)]
    return allowed if schema.name == "Constant" else union(allowed, found)


def has_function(schema: Any) -> bool:
    is_standard = isinstance(schema, onnx.defs.OpSchema) and not schema.domain
    return is_standard and bool(schema.has_function or schema.has_context_dependent_function)


def onnx_lines() -> Iterator[str]:
    onnxruntime.set_default_logger_severity(4)
    registered = defaultdict(list)
    versions: dict[tuple[str, str], dict[int, Any]] = defaultdict(dict)
    for kernel in ort.get_all_opkernel_def():
        if kernel.provider == "CPUExecutionProvider":
            registered[kernel.op_name, kernel.domain].append(kernel)
    for schema in [*ort.get_all_operator_schema(), *onnx.defs.get_all_schemas_with_history()]:
        if schema.domain in ("", "ai.onnx.ml", "com.microsoft"):
            versions[schema.name, schema.domain][schema.since_version] = schema
    relu = onnx.defs.get_schema("Relu")
    newest = max(v for v in range(14, onnx.defs.onnx_opset_version() + 1) if loads(relu, v, "f32", {"T": {"f32"}}))

    for (name, domain), history in sorted(versions.items()):
        earlier = None
        for opset in range(min(history), max(*history, newest) + 1):
            schema = history[max(since for since in history if since <= opset)]
            if opset not in history and not (has_function(schema) and opset <= newest):
                continue
            allowed = {c.type_param_str: onnx_dtypes(c.allowed_type_strs) for c in schema.type_constraints}
            assert not set(allowed) & set(schema.attributes), name
            attrs = [f"{variable}?: {dtype_set(dtypes)}" for variable, dtypes in allowed.items()]
            fields = [
                onnx_args(schema, schema.inputs, schema.min_input, allowed),
                onnx_args(schema, schema.outputs, schema.min_output, allowed),
                "; ".join(attrs + [onnx_attr(attr) for _, attr in sorted(schema.attributes.items())]),
                kernel_field(allowed, onnx_kernels(schema, opset, allowed, registered[name, domain])),
            ]
            if fields != earlier:
                yield "|".join([name, domain, str(opset), *fields])
            earlier = fields


def tf_dtype(code: int) -> str:
    name: str = tf.as_dtype(code).name
    return short(name) if short(name) in TF_DTYPES else name


def tf_arg(arg: Any) -> str:
    kind = arg.type_attr or arg.type_list_attr or tf_dtype(arg.type)
    kind = kind if not arg.type or kind in DTYPES else "any"
    kind = f"{arg.number_attr} * {kind}" if arg.number_attr else kind
    return f"{arg.name}: " + (f"Ref({kind})" if arg.is_ref else kind)


def tf_attr(attr: Any, op: Any) -> str:
    kind, choices = attr.type, attr.allowed_values.list
    if choices.type:
        kind = kind.replace("type", dtype_set(set(map(tf_dtype, choices.type))))
    if choices.s:
        kind = kind.replace("string", "{" + ",".join(f"'{word.decode()}'" for word in choices.s) + "}")
    kind += f" >= {attr.minimum}" if attr.has_minimum else ""
    if not attr.HasField("default_value"):
        return f"{attr.name}: {kind}"
    default = attr.default_value
    if attr.type == "type" and default.type and tf_dtype(default.type) in DTYPES:
        return f"{attr.name}: {kind} = {tf_dtype(default.type)}"
    if any(arg.number_attr == attr.name for arg in [*op.input_arg, *op.output_arg]):
        return f"{attr.name}: {kind} = {default.i}"
    return f"{attr.name}?: {kind}"


def tensorflow_lines() -> Iterator[str]:
    listed = op_def_pb2.OpList.FromString(pywrap_tf_session.TF_GetBuffer(pywrap_tf_session.TF_GetAllOpList()))
    registered = defaultdict(list)
    for kernel in kernels.get_all_registered_kernels().kernel:
        if kernel.device_type in ("CPU", "DEFAULT") and not kernel.label:
            registered[kernel.op].append(kernel)
    names = {op.name for op in listed.op if not op.name.startswith("_")} | {"_FusedConv2D", "_FusedMatMul"}
    for op in map(op_def_registry.get, sorted(names)):
        on_cpu = [kernel for kernel in registered[op.name] if kernel.device_type == "CPU"] or registered[op.name]
        variables = [attr for attr in op.attr if attr.type == "type"]
        allowed = {a.name: set(map(tf_dtype, a.allowed_values.list.type)) or TF_DTYPES for a in variables}
        found = ({c.name: set(map(tf_dtype, c.allowed_values.list.type)) for c in k.constraint} for k in on_cpu)
        fields = [
            "; ".join(map(tf_arg, op.input_arg)),
            "; ".join(map(tf_arg, op.output_arg)),
            "; ".join(tf_attr(attr, op) for attr in op.attr),
            kernel_field(allowed, union(allowed, found)),
        ]
        yield "|".join([op.name, "", "0", *fields])


def write(folder: str, source: str, lines: Iterable[str]) -> None:
    heading = f"# Written by scripts/write_schemas.py from {source}."
    path = Path(__file__).parent.parent / "graph" / folder / "schemas.txt"
    path.write_text("\n".join([heading, LEGEND, *lines, ""]))


if __name__ == "__main__":
    write("onnx", f"onnx {onnx.__version__} and ONNX Runtime {onnxruntime.__version__}", onnx_lines())
    write("tensorflow", f"TensorFlow {tf.__version__}, producer {tf.version.GRAPH_DEF_VERSION}", tensorflow_lines())
