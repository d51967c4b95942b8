import numpy as np
import onnx
import pytest
import tenon
from onnx import TensorProto, helper


def identity(type_text):
    return f"onnx 21\nx = input {type_text}\ny = Identity(x)"


def test_outputs_are_numpys(model, weights, x):
    outputs = tenon.run(model, {"x": x})
    assert list(outputs) == ["y", "z"]
    np.testing.assert_allclose(outputs["y"], np.maximum(x @ (2 * weights), 0), atol=1e-4)
    np.testing.assert_array_equal(
        tenon.run(model, {"x": x}, outputs="double")["double"], 2 * weights
    )


@pytest.mark.parametrize(
    "change",
    [
        np.asfortranarray,
        lambda x: np.repeat(x, 2, axis=1)[:, ::2],
        lambda x: x.astype(">f4"),
        lambda x: x.astype(np.float64),
        lambda x: x.tolist(),
        lambda x: np.frombuffer(b"\0" + x.tobytes(), np.float32, offset=1).reshape(x.shape),
    ],
)
def test_any_layout_gives_the_same(model, x, change):
    np.testing.assert_array_equal(tenon.run(model, {"x": change(x)})["z"], -x)


@pytest.mark.parametrize(("short", "unit"), [("f64", 1), ("c128", 1 + 2j)])
def test_products_in_openblas_agree_with_numpys_own(short, unit):
    a = unit * np.random.default_rng(0).normal(size=(40, 40))
    y = tenon.run(f"tensorflow\na = input {short}[40,40]\ny = MatMul(a, a)", {"a": a})
    np.testing.assert_allclose(*y.values(), a @ a, atol=1e-12)


def test_a_feed_is_never_written_to(x):
    kept = x.copy()
    tenon.run("x = input f32[2,64]\nr = Relu(x)\ny = Neg(r)", {"x": x})
    np.testing.assert_array_equal(x, kept)


def test_feeds_may_be_files(model, x, tmp_path):
    np.save(tmp_path / "x.npy", x)
    np.savez(tmp_path / "all.npz", x=x)
    for feeds in {"x": tmp_path / "x.npy"}, tmp_path / "all.npz":
        np.testing.assert_array_equal(tenon.run(model, feeds)["z"], -x)


@pytest.mark.parametrize(
    ("short", "dtype"),
    [
        ("bool", bool),
        ("i8", np.int8),
        ("u64", np.uint64),
        ("f16", np.float16),
        ("c64", np.complex64),
    ],
)
@pytest.mark.parametrize("shape", [(), (0, 3), (2, 3)])
def test_dtypes_and_shapes_come_back(short, dtype, shape):
    given = np.arange(np.prod(shape, dtype=int)).reshape(shape).astype(dtype)
    y = tenon.run(identity(f"{short}{list(shape)}"), {"x": given})["y"]
    assert (y.dtype, y.shape, y.tolist()) == (given.dtype, shape, given.tolist())


@pytest.mark.parametrize(
    ("short", "name"), [("bf16", "bfloat16"), ("i4", "int4"), ("f8e5m2", "float8_e5m2")]
)
def test_narrow_dtypes_are_those_of_ml_dtypes(short, name):
    given = np.array([-3, 0, 2]).astype(getattr(pytest.importorskip("ml_dtypes"), name))
    text = f"{identity(f'{short}[3]')}\nwide = Cast(x, to=1)\noutput y, wide"
    outputs = tenon.run(text, {"x": given})
    assert outputs["wide"].tolist() == [-3, 0, 2] and outputs["y"].tobytes() == given.tobytes()


@pytest.mark.parametrize("strings", [["é", "", "a\0b"], [b"\xff", b"", b"a"]])
def test_strings_come_back(strings):
    assert (
        tenon.run(identity("string[3]"), {"x": np.array(strings, object)})["y"].tolist() == strings
    )


def model_of(nodes, x_type, y_type):
    x, y = helper.make_value_info("x", x_type), helper.make_value_info("y", y_type)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 1)]
    return helper.make_model(helper.make_graph(nodes, "g", [x], [y]), opset_imports=opsets)


def test_collections_are_lists_and_dicts():
    vector = helper.make_tensor_type_proto(TensorProto.FLOAT, ["N"])
    sequence, optional = (
        model_of([helper.make_node("Identity", ["x"], ["y"])], wrap(vector), wrap(vector))
        for wrap in (helper.make_sequence_type_proto, helper.make_optional_type_proto)
    )
    y = tenon.run(sequence, {"x": [np.ones(2), np.zeros(3)]})["y"]
    assert [item.tolist() for item in y] == [[1, 1], [0, 0, 0]]
    assert tenon.run(sequence, {"x": []})["y"] == []
    assert tenon.run(optional, {"x": None})["y"] is None
    assert tenon.verify(sequence, lambda x: (x,)) and not tenon.verify(sequence, lambda x: (x[1:],))

    scores = onnx.TypeProto()
    scores.map_type.key_type = TensorProto.STRING
    scores.map_type.value_type.CopyFrom(helper.make_tensor_type_proto(TensorProto.FLOAT, []))
    ml = {"domain": "ai.onnx.ml"}
    nodes = [
        helper.make_node("DictVectorizer", ["x"], ["row"], string_vocabulary=["a", "b"], **ml),
        helper.make_node("ZipMap", ["row"], ["y"], classlabels_strings=["p", "q"], **ml),
    ]
    model = model_of(nodes, scores, helper.make_sequence_type_proto(scores))
    assert tenon.run(model, {"x": {"b": 0.5}})["y"] == [{"p": 0, "q": 0.5}]


@pytest.mark.parametrize(
    ("feeds", "error", "message"),
    [
        ({}, ValueError, "'x' has no feed"),
        ({"X": [1]}, ValueError, "'X'"),
        ({"x": [1, 2, 3]}, ValueError, r"int64\[3\]"),
        ({"x": [0.5, 1]}, ValueError, "another kind of value"),
        ({"x": [object(), 1]}, TypeError, "must hold strings"),
        ({"x": np.zeros(2, "M8[s]")}, TypeError, "no dtype"),
    ],
)
def test_a_bad_feed_is_an_error(feeds, error, message):
    with pytest.raises(error, match=message):
        tenon.run(identity("i64[2]"), feeds)


def test_an_op_without_a_kernel_is_unsupported():
    with pytest.raises(tenon.UnsupportedError, match="Mystery"):
        tenon.run("x = input f32[2]\ny = my.Mystery(x)")
