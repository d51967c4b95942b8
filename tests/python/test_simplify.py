from functools import partial

import numpy as np
import onnx
import pytest
import tenon
from tenon import simplify

BATCH_NORM = """
    x = input f32[1,2,4,4]
    w = random f32[2,2,1,1]
    c = Conv(x, w)
    y = BatchNormalization(c, f32[2,3], f32[1,1], f32[0,1], f32[1,4])
"""


def dims(value):
    return [dim.dim_param or dim.dim_value for dim in value.type.tensor_type.shape.dim]


def ops(model):
    return set(tenon.info(model).ops)


def test_a_path_or_a_proto_gives_a_proto(model, path, tmp_path):
    simplified, ok = simplify(model)
    assert ok is True and ops(simplified) == {"MatMul", "Neg", "Relu"}
    assert simplify(str(path), output_path=tmp_path / "out.onnx") == (simplified, True)
    assert onnx.load(str(tmp_path / "out.onnx")) == simplified


@pytest.mark.parametrize("name", ["x", None])
def test_only_overwritten_shapes_are_kept(model, name):
    pinned, ok = simplify(model, overwrite_input_shapes={name: [5, 64]})
    assert ok and dims(pinned.graph.output[0]) == [5, 32]
    free, ok = simplify(model, check_n=3, test_input_shapes={name: [5, 64]})
    assert ok and dims(free.graph.output[0]) == ["batch", 32]


def test_test_shapes_and_data_reach_the_check(model):
    with pytest.raises(ValueError, match="'nothing'"):
        simplify(model, test_input_shapes={"nothing": [5, 64]})
    with pytest.raises(ValueError, match=r"\[5,7\]"):
        simplify(model, input_data={"x": np.zeros((5, 7), np.float32)})


def test_unused_outputs_go(model):
    simplified, ok = simplify(model, 1, unused_output=["y"])
    assert ok and ops(simplified) == {"Neg"}


def test_an_initialiser_that_is_an_input_is_folded_unless_mutable(model):
    model.graph.input.append(onnx.helper.make_tensor_value_info("w", 1, [64, 32]))
    frozen, mutable = simplify(model, 3)[0], simplify(model, mutable_initializer=True)[0]
    assert [value.name for value in frozen.graph.input] == ["x"] and "Add" not in ops(frozen)
    assert [value.name for value in mutable.graph.input] == ["x", "w"] and "Add" in ops(mutable)


def test_optimisations_can_be_left_out(model):
    assert ops(simplify(BATCH_NORM)[0]) == {"Conv"}
    assert "BatchNormalization" in ops(simplify(BATCH_NORM, perform_optimization=False)[0])
    assert "Add" not in ops(simplify(model, perform_optimization=False)[0])
    assert "BatchNormalization" in ops(simplify(BATCH_NORM, skip_fuse_bn=True)[0])
    assert "Add" in ops(simplify(model, skip_constant_folding=True)[0])


@pytest.mark.parametrize("optimiser", " ".join(tenon._simplify._OPTIMISERS.values()).split())
def test_each_optimiser_that_can_be_skipped_names_a_pass(optimiser):
    simplified, ok = simplify(BATCH_NORM, skipped_optimizers=[optimiser, "fuse_qkv"])
    assert ok and ("BatchNormalization" in ops(simplified)) == (
        "fold-affine" in tenon._simplify._passes_for(optimiser)
    )


def test_a_check_that_cannot_be_made_is_said():
    text = "x = input f32[2]\ny = If(bool(true), "
    text += "then_branch={t = my.Mystery(x); output t}, else_branch={output x})"
    with pytest.warns(tenon.TenonWarning, match="unverified"):
        assert simplify(text)[1] is True
    with pytest.warns(tenon.TenonWarning, match="unverified"):
        assert simplify(text, check_n=1)[1] is False


def test_a_failed_check_gives_the_model_back(model, monkeypatch):
    careless = partial(tenon.optimize, rules="pass a\nrule b\n  Relu(x)\nbecomes\n  Neg(x)")
    monkeypatch.setattr(tenon._simplify, "optimize", careless)
    with pytest.warns(tenon.TenonWarning, match="failed"):
        assert simplify(model) == (model, False)


@pytest.mark.parametrize(
    ("keywords", "error"),
    [
        ({"custom_lib": "ops.so"}, tenon.UnsupportedError),
        ({"skip_shape_inference": True}, tenon.UnsupportedError),
        ({"skipped_optimizers": ["no_such"]}, tenon.UnsupportedError),
        ({"providers": ["CUDAExecutionProvider"]}, TypeError),
    ],
)
def test_what_is_not_supported_is_an_error(model, keywords, error):
    with pytest.raises(error):
        simplify(model, **keywords)
