"""What the traps are built with."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
import onnx.numpy_helper
import onnx.parser
from numpy.typing import ArrayLike

from case import Array, Feed

Trap = tuple[onnx.ModelProto, list[Feed]]

INT64_MAX = 2**63 - 1
INT64_MIN = -(2**63)


def parse(
    text: str, opset: int = 17, domain: str | None = None, ir: int = 9, **initializers: Any
) -> onnx.ModelProto:
    imports = f'"" : {opset}' + (f', "{domain}" : 1' if domain else "")
    model = onnx.parser.parse_model(f"<ir_version: {ir}, opset_import: [{imports}]>\n{text}")
    for name, value in initializers.items():
        if not isinstance(value, onnx.TensorProto):
            value = onnx.numpy_helper.from_array(value)
        value.name = name
        model.graph.initializer.append(value)
    return model


def noise(seed: int, *shape: int) -> Array:
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def feeds(*shapes: Sequence[int]) -> list[Feed]:
    return [{"x": noise(100 + i, *shape)} for i, shape in enumerate(shapes)]


def f32(value: ArrayLike) -> Array:
    return np.array(value, np.float32)


def i64(value: ArrayLike) -> Array:
    return np.array(value, np.int64)


def batch_norm(seed: int, channels: int, suffix: str = "") -> dict[str, Any]:
    rng = np.random.default_rng(seed)
    return {
        "scale" + suffix: f32(rng.permutation(channels) + 1.5),
        "shift" + suffix: f32(rng.uniform(1, 2, channels)),
        "mean" + suffix: f32(rng.uniform(-1, 0, channels)),
        "var" + suffix: f32(rng.uniform(0.5, 1.5, channels)),
    }
