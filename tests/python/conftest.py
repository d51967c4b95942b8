import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper


@pytest.fixture
def weights():
    return np.random.default_rng(0).normal(size=(64, 32)).astype(np.float32)


@pytest.fixture
def model(weights):
    """y = relu(x @ (w + w)) behind an Identity, and z = -x."""
    nodes = [
        helper.make_node("Add", ["w", "w"], ["double"]),
        helper.make_node("Identity", ["x"], ["same"]),
        helper.make_node("MatMul", ["same", "double"], ["product"]),
        helper.make_node("Relu", ["product"], ["y"]),
        helper.make_node("Neg", ["x"], ["z"]),
    ]
    x, y, z = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", width])
        for name, width in [("x", 64), ("y", 32), ("z", 64)]
    )
    graph = helper.make_graph(nodes, "g", [x], [y, z], [numpy_helper.from_array(weights, "w")])
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


@pytest.fixture
def path(model, tmp_path):
    path = tmp_path / "model.onnx"
    path.write_bytes(model.SerializeToString())
    return path


@pytest.fixture
def x():
    return np.random.default_rng(1).normal(size=(2, 64)).astype(np.float32)
