import copy
import io
import json
import os
import pickle
import subprocess
import sys

import numpy as np
import onnx
import pytest
import tenon

WRONG_RULE = """
    pass careless
    rule drop-relu
        Relu(x)
    becomes
        Neg(x)
"""


def ops(model):
    return sorted(node.op_type for node in model.graph.node)


def test_a_proto_is_optimised_and_left_as_it_was(model, weights):
    before = copy.deepcopy(model)
    result = tenon.optimize(model)
    assert result and result.verdict == "passed" and model == before
    assert result.proved and result.proved_patches == result.patches
    assert ops(result.model) == ["MatMul", "Neg", "Relu"]
    onnx.checker.check_model(result.model, full_check=True)
    (folded,) = result.model.graph.initializer
    np.testing.assert_array_equal(onnx.numpy_helper.to_array(folded), 2 * weights)


@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview, io.BytesIO])
def test_a_buffer_comes_back_as_its_kind(model, kind):
    optimised = tenon.optimize(kind(model.SerializeToString())).model
    assert type(optimised) is kind
    data = optimised.getvalue() if kind is io.BytesIO else bytes(optimised)
    assert ops(onnx.load_from_string(data)) == ["MatMul", "Neg", "Relu"]


@pytest.mark.parametrize("unknown_field", [b"", b"\xf8\x07\x01"])
def test_a_proto_is_read_as_its_bytes_are(model, unknown_field):
    model.doc_string, model.graph.doc_string = "of the model", "of the graph"
    model.metadata_props.add(key="author", value="é")
    model.MergeFromString(unknown_field)
    whole = tenon.optimize(model.SerializeToString(), passes=[]).model
    assert tenon.optimize(model, passes=[]).model == onnx.load_from_string(whole) == model


def test_a_large_proto_crosses_in_parts_and_stays_the_same(model):
    for i, size in enumerate([300_000, 3, 200_000, 100_000, 7]):
        tensor = onnx.numpy_helper.from_array(np.arange(size, dtype=np.float32) + i, f"k{i}")
        tensor.doc_string = "of a tensor"
        model.graph.initializer.append(tensor)
    model.graph.initializer[1].MergeFromString(b"\xf8\x07\x01")  # An unknown field.
    assert tenon.optimize(model, passes=[]).model == model


def test_text_comes_back_as_text():
    assert "y = Neg(x)" in tenon.optimize("x = input f32[2]\ni = Identity(x)\ny = Neg(i)").model


def test_a_path_gives_the_commands_file_report_and_json(path, tmp_path):
    def command(*flags):
        words = [os.environ["TENON"], "opt", path, "-o", tmp_path / "a.onnx", "--shape", "batch=3"]
        return subprocess.check_output([*words, *flags], text=True)

    report, answer = command(), json.loads(command("--json"))
    written = (tmp_path / "a.onnx").read_bytes()
    result = tenon.optimize(path, output=tmp_path / "a.onnx", shape={"batch": 3})
    assert (f"{result}\n", result.json) == (report, answer)
    assert result.model == tmp_path / "a.onnx" and result.model.read_bytes() == written

    result = tenon.optimize(str(path), shape={"x": (3, 64)})
    result.save(tmp_path / "b.onnx")
    assert (tmp_path / "b.onnx").read_bytes() == bytes(result.model)
    assert tenon.verify(tmp_path / "a.onnx", result.model)


def test_external_data_works_by_path_and_is_refused_in_memory(model, tmp_path):
    onnx.save(model, str(tmp_path / "m.onnx"), save_as_external_data=True, location="m.data")
    result = tenon.optimize(tmp_path / "m.onnx")
    result.save(tmp_path / "out.onnx")
    assert (tmp_path / "out.onnx.data").exists()
    assert result.model.to_proto(onnx.ModelProto).graph.initializer[0].raw_data
    with pytest.raises(tenon.InvalidError, match="from memory has no folder"):
        tenon.optimize((tmp_path / "m.onnx").read_bytes())


def test_an_input_that_was_overwritten_is_an_error_and_no_crash(path):
    result = tenon.optimize(path, passes=[])
    path.write_bytes(b"")
    with pytest.raises(tenon.FileError, match="was written to"):
        bytes(result.model)


def test_a_failed_result_gives_no_model(model, tmp_path):
    result = tenon.optimize(model, rules=WRONG_RULE, output=tmp_path / "out.onnx")
    assert not result and result.verdict == "failed" and result.fault["rule"] == "drop-relu"
    with pytest.raises(tenon.CheckError, match="failed"):
        result.model
    with pytest.raises(tenon.CheckError):
        result.save(tmp_path / "out.onnx")
    assert not (tmp_path / "out.onnx").exists()


def test_flags_are_keywords(model, capsys):
    assert tenon.optimize(model, verify=False).verdict == "unverified"
    assert tenon.optimize(model, passes=[]).patches == 0
    assert ops(tenon.optimize(model, outputs=["z"]).model) == ["Neg"]
    assert ops(tenon.optimize(model, drop_outputs="z").model) == ["MatMul", "Relu"]
    assert "Add" in ops(tenon.optimize(model, skip=["constant-fold"]).model)
    assert "Add" in ops(tenon.optimize(model, passes=["identity", "prune"]).model)
    assert not tenon.optimize(model, shape={"batch": 1}, const={"x": 0.5}).model.graph.input
    tenon.optimize(model, print_changed=True, explain=False, seed=np.int64(3), max_growth="1M")
    assert "patch 1: " in capsys.readouterr().err


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"max_grwth": 1}, TypeError, "did you mean 'max_growth'"),
        ({"no_such": None}, TypeError, "no option 'no_such'"),
        ({"explain": "no"}, TypeError, "True or False"),
        ({"seed": object()}, TypeError, "takes no object"),
        ({"seed": -1}, ValueError, "whole number"),
        ({"passes": "csee"}, ValueError, "cse"),
        ({"passes": "cse\0"}, ValueError, "null byte"),
        ({"outputs": []}, ValueError, "names no tensor"),
        ({"drop_outputs": "product"}, ValueError, "no output"),
        ({"rules": "pass a\nrule b\n  Relu(\n"}, ValueError, "<rules>"),
        ({"max_memory": "1K"}, MemoryError, "limit"),
    ],
)
def test_a_bad_keyword_is_an_error(model, keywords, error, message):
    with pytest.raises(error, match=message):
        tenon.optimize(model, **keywords)


def test_a_bad_model_is_an_error(model, tmp_path):
    with pytest.raises(FileNotFoundError, match="absent.onnx"):
        tenon.optimize(tmp_path / "absent.onnx")
    for data in b"", model.SerializeToString()[:100]:
        with pytest.raises(tenon.InvalidError, match="<model>"):
            tenon.optimize(data)
    for thing in model.graph, 3, None:
        with pytest.raises(TypeError, match="a model is a path"):
            tenon.optimize(thing)


def test_a_result_can_be_pickled(model):
    result = pickle.loads(pickle.dumps(tenon.optimize(model)))
    assert result.verdict == "passed" and ops(result.model) == ["MatMul", "Neg", "Relu"]


def test_a_models_names_stay_text_in_a_notebook():
    a, b = (f'x = input f32[2]\n"<b>" = {op}(x)' for op in ("Neg", "Abs"))
    assert "'<b>'" in repr(tenon.verify(a, b)) and "<b>" not in tenon.verify(a, b)._repr_html_()


def test_a_notebook_shows_the_page(model, tmp_path, monkeypatch):
    assert tenon.optimize(model).html is None
    written = tenon.optimize(model, report=tmp_path / "report.html")
    assert written.html == (tmp_path / "report.html").read_text() and written.report
    monkeypatch.setitem(sys.modules, "ipykernel", None)
    for result in (tenon.optimize(model), tenon.verify(model, model)):
        assert '"verdict":"passed"' in result.html and "html" not in result.json
        assert result._repr_html_().startswith("<iframe") and "<script" not in result._repr_html_()
    assert tenon.optimize(model, report=False).html is None


def test_the_other_commands(model):
    types = tenon.infer_shapes(model, shape={"x": ["n", 64]})
    assert types["z"].shape[0] == "n"
    assert types["y"] == {"dtype": "float32", "shape": ["n", 32]}
    assert tenon.info(model).ops["MatMul"] == 1
    assert tenon.invoke("draw", model, around="y", radius=1).dot.startswith("digraph")
    assert tenon.check(model)
    model.graph.node[3].attribute.append(onnx.helper.make_attribute("alpha", 1.0))
    assert [fault["op"] for fault in tenon.check(model).faults] == ["Relu"]


def test_a_warning_points_at_the_caller(model, tmp_path):
    onnx.save(model, str(tmp_path / "m.onnx"), save_as_external_data=True, location="m.data")
    with pytest.warns(tenon.TenonWarning, match="without its weights") as caught:
        assert tenon.infer_shapes(model)["y"].shape == ["batch", 32]
    assert caught[0].filename == __file__


def test_a_plugin_finds_the_library():
    plugin = os.path.join(os.environ["TENON_PLUGINS"], "max_to_relu.so")
    text = "x = input f32[2]\ny = Max(x, f32(0))"
    assert "Relu(x)" in tenon.optimize(text, plugin=plugin, passes="max-to-relu").model
