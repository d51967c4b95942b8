import threading

import numpy as np
import onnx
import pytest
import tenon
from tenon.testing import assert_equivalent, assert_rules, assert_valid

RELU = "x = input f32[N,3]\ny = Relu(x)"
MAXIMUM = "x = input f32[N,3]\ny = Max(x, f32(0))"
ABS = "x = input f32[N,3]\ny = Abs(x)"
DIFFERENCE = "a = input f32[3]\nb = input f32[3]\ny = Sub(a, b)\nz = Neg(a)"


def test_a_counterexample_shows_the_difference():
    result = tenon.verify(RELU, ABS)
    assert result.verdict == "failed" and not result
    a, b = (tenon.run(model, result.counterexample)["y"] for model in (RELU, ABS))
    assert not np.allclose(a, b)
    assert tenon.verify(RELU, MAXIMUM).counterexample is None


def test_feeds_and_ranges_bound_the_inputs():
    ones = np.ones((1, 3), np.float32)
    assert tenon.verify(RELU, ABS, {"x": ones})
    assert tenon.verify(RELU, ABS, range={"x": (0, 5)})
    assert not tenon.verify(RELU, ABS, [{"x": ones}, {"x": -ones}])


@pytest.mark.parametrize(
    "function",
    [
        lambda p, q: (p - q, -p),
        lambda b, a: [a - b, -a],
        lambda *inputs: (inputs[0] - inputs[1], -inputs[0]),
        lambda **feeds: {"z": -feeds["a"], "y": feeds["a"] - feeds["b"]},
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # The inputs include infinities.
def test_a_function_stands_for_either_model(function):
    assert tenon.verify(DIFFERENCE, function) and tenon.verify(function, DIFFERENCE)
    assert not tenon.verify(DIFFERENCE.replace("Sub", "Add"), function)


def test_saved_tensors_and_other_names(model, x):
    saved = tenon.run(model, {"x": x}, inner=True)
    assert tenon.verify(model, against=saved)
    saved["product"] += 1
    assert tenon.verify(model, against=saved).first_divergence == "product"
    other = "tensorflow\na = input f32[N,3]\nb = Relu(a)"
    assert tenon.verify(RELU, other, map={"x": "a", "y": "b"})


def test_a_function_runs_on_the_callers_thread():
    threads = set()
    assert tenon.verify(ABS, lambda x: threads.add(threading.get_ident()) or abs(x))
    assert threads == {threading.get_ident()}


def test_a_function_may_call_tenon_and_give_inner_tensors():
    model = "x = input f32[3]\nh = Relu(x)\ny = Neg(h)"
    other = model.replace("Relu", "Abs")
    result = tenon.verify(model, lambda x: tenon.run(other, {"x": x}, outputs=["y", "h"]))
    assert result.first_divergence == "h"


@pytest.mark.parametrize(
    ("function", "error"),
    [
        (lambda x: 1 / 0, ZeroDivisionError),
        (lambda x: (x, x), ValueError),
        (lambda x: None, ValueError),
        (lambda x: {"z": x}, KeyError),
        (lambda x: object(), TypeError),
    ],
)
def test_a_functions_fault_reaches_the_caller(function, error):
    with pytest.raises(error):
        tenon.verify(ABS, function)


def test_a_function_may_say_that_it_cannot_tell():
    def function(x):
        raise tenon.UnsupportedError("100% unsure")

    result = tenon.verify(ABS, function)
    assert result.verdict == "unverified" and "100% unsure" in result.reason


def test_a_pytorch_module_is_held_against_its_export(tmp_path):
    torch = pytest.importorskip("torch")
    module = torch.nn.LSTM(4, 3).eval()
    torch.onnx.export(module, (torch.zeros(5, 1, 4),), tmp_path / "m.onnx", dynamo=False)
    assert tenon.verify(module, tmp_path / "m.onnx")
    module.bias_hh_l0.data += 1
    assert not tenon.verify(module, tmp_path / "m.onnx")


def test_the_installed_onnxruntime_is_found(model):
    pytest.importorskip("onnxruntime")
    assert tenon.verify(model, runtime=["tenon", "onnxruntime"])


def test_a_graphdef_comes_back_and_the_installed_tensorflow_is_found():
    tf = pytest.importorskip("tensorflow").compat.v1
    with tf.Graph().as_default() as graph:
        tf.negative(tf.identity(tf.placeholder(tf.float32, [2], "x")), "y")
        meta_graph = tf.train.export_meta_graph()
    result = tenon.optimize(graph.as_graph_def(), runtime="tensorflow")
    assert result.verdict == "passed" and [node.name for node in result.model.node] == ["x", "y"]
    assert isinstance(tenon.optimize(meta_graph).model, tf.GraphDef)


def test_reduce_keeps_what_a_command_fails_on(model, tmp_path):
    command = ["sh", "-c", "\n! grep -q Relu $0", "{}"]
    result = tenon.reduce(model, tmp_path / "small.onnx", command)
    assert result.after["ops"] == {"Relu": 1} == tenon.info(result.output).ops


def test_assert_equivalent_shows_the_inputs():
    assert assert_equivalent(RELU, MAXIMUM, proved=True).basis["proved_windows"] == 1
    with pytest.raises(AssertionError, match=r"(?s)'y' differs.*'x': array") as failure:
        assert_equivalent(RELU, ABS)
    assert (failure.value.verification.counterexample["x"] < 0).any()
    with pytest.raises(AssertionError, match="unverified"):
        assert_equivalent(RELU, RELU.replace("Relu", "my.Mystery"))
    with pytest.raises(AssertionError, match="no proof"):
        assert_equivalent(ABS, np.abs, proved=True)


def test_assert_equivalent_finds_what_drawn_inputs_would_not():
    with pytest.raises(AssertionError) as failure:
        assert_equivalent(RELU, RELU.replace("Relu(x)", "Clip(x, f32(0), f32(70000))"))
    assert failure.value.verification.counterexample["x"].max() > 70000


def test_assert_rules_finds_a_missing_guard():
    rules = """
        pass mine
        rule scale-after-max
            top = ReduceMax(Mul(x, a))
        where scalar(a), float(x){}
        becomes
            Mul(top(x), a)
    """
    assert assert_rules(rules.format(", a > 0")).passed == 1
    with pytest.raises(AssertionError, match="failed: mine/scale-after-max"):
        assert_rules(rules.format(""))


def test_assert_valid_names_the_node(model):
    assert_valid(model)
    model.graph.node[3].attribute.append(onnx.helper.make_attribute("alpha", 1.0))
    with pytest.raises(AssertionError, match="Relu"):
        assert_valid(model)
