"""Writes serving_tensorflow.tn: string, sparse, ragged and stateless random ops, with TensorFlow's
results. Operands are given by name, and a list stands for several."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from fixtures import attr_text, tensor_of

Case = tuple[str, dict[str, Any], dict[str, Any]]


def quoted(text: bytes) -> str:
    plain = (
        chr(c) if 32 <= c < 127 and c not in b'"\\' else f"\\{c:03o}" for c in text
    )
    return f'"{"".join(plain)}"'


def literal(x: tf.Tensor) -> str:
    if x.dtype != tf.string:
        return str(tensor_of(x.dtype.name, x.numpy()))
    items = ", ".join(map(quoted, np.asarray(x.numpy(), object).flat))
    return (
        f"string[{','.join(map(str, x.shape))}]{{{items}}}"
        if x.shape
        else f"string({items})"
    )


def attribute(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(attribute, value))}]"
    if isinstance(value, tf.TensorShape):
        return f"[{','.join('?' if size is None else str(size) for size in value)}]"
    return quoted(value.encode()) if isinstance(value, str) else attr_text(value)


def case(op: str, attrs: dict[str, Any] | None = None, **operands: Any) -> Case:
    return op, operands, attrs or {}


def t(values: Any, dtype: Any = None, shape: Any = None) -> tf.Tensor:
    return tf.constant(values, dtype, shape)


def long(values: Any, shape: Any = None) -> tf.Tensor:
    return t(values, tf.int64, shape)


def strings() -> Iterator[Case]:
    attrs: dict[str, Any]
    lengths = 0, 1, 3, 4, 7, 8, 16, 17, 32, 33, 64, 65, 128, 150
    words = t([("pack my box, é! " * 10).encode()[:length] for length in lengths])
    buckets = {"num_buckets": 2**62 - 57}
    yield case("StringToHashBucketFast", buckets, input=words)
    yield case("StringToHashBucket", buckets, string_tensor=t(words.numpy()[:8]))
    yield case(
        "StringToHashBucketStrong",
        buckets | {"key": [3, -4]},
        input=t(words.numpy()[:8]),
    )
    text = t([" The Cat,  É ", "", "a,b,,c\t", "ü"])
    for encoding in "", "utf-8":
        yield case("StringLower", {"encoding": encoding}, input=text)
        yield case("StringUpper", {"encoding": encoding}, input=text)
    yield case("StringStrip", input=text)
    for unit in "BYTE", "UTF8_CHAR":
        yield case("StringLength", {"unit": unit}, input=text)
        yield case(
            "Substr",
            {"unit": unit},
            input=text,
            pos=t([-3, 0, 2, 0]),
            len=t([2, 1, 9, 1]),
        )
    yield case("Substr", input=t(["abc", "de"]), pos=t(1), len=t(-1))
    yield case("StringJoin", {"separator": "-"}, inputs=[text, t("x"), text])
    cube = t(list("abcdefghijkl"), shape=[2, 3, 2])
    for axes in [1], [0, 2], [-1, 0], []:
        attrs = {"separator": ".", "keep_dims": axes == [1]}
        yield case(
            "ReduceJoin", attrs, inputs=cube, reduction_indices=t(axes, tf.int32)
        )
    for pattern, rewrite in (
        (r"[!,\.]", ""),
        (r"(\w)(,)?", r"\2<\1>\\"),
        (" *", "_"),
        ("a|a,b", "1"),
    ):
        yield case(
            "StaticRegexReplace", {"pattern": pattern, "rewrite": rewrite}, input=text
        )
    yield case(
        "RegexReplace",
        {"replace_global": False},
        input=text,
        pattern=t(","),
        rewrite=t(";"),
    )
    yield case("StaticRegexFullMatch", {"pattern": "a|a.*c.|.?"}, input=text)
    for delimiter, skips in (", ", True), (",", False), ("", True):
        yield case(
            "StringSplit", {"skip_empty": skips}, input=text, delimiter=t(delimiter)
        )
    for separator, most in ("", -1), ("", 1), (",", -1), (",", 2), (",,", 0):
        yield case("StringSplitV2", {"maxsplit": most}, input=text, sep=t(separator))
    for widths, padding, keeps in ([1, 2], 0, False), ([3], -1, False), ([5], 1, True):
        attrs = {
            "separator": " ",
            "ngram_widths": widths,
            "left_pad": "<",
            "right_pad": ">",
        }
        attrs |= {"pad_width": padding, "preserve_short_sequences": keeps}
        yield case(
            "StringNGrams", attrs, data=t(list("abcde")), data_splits=long([0, 4, 4, 5])
        )
    yield case("AsString", input=long([0, -7, 2**62]))
    yield case("AsString", {"width": 4, "fill": "0"}, input=t([5, -7]))
    yield case("AsString", input=t([True, False]))
    for attrs in (
        {},
        {"precision": 2, "scientific": True},
        {"shortest": True, "width": 9},
    ):
        yield case("AsString", attrs, input=t([0.1, -1234.5678, 1e10]))
    yield case("StringToNumber", string_tensor=t([" 1.5", "-2e3 ", "inf", ".25"]))
    yield case(
        "StringToNumber", {"out_type": tf.int32}, string_tensor=t(["12", " -3", "+4"])
    )


def record(**features: list[Any]) -> bytes:
    example = tf.train.Example()
    for key, values in features.items():
        kind = {"w": "bytes_list", "f": "float_list", "i": "int64_list"}[key[0]]
        getattr(example.features.feature[key], kind).value.extend(values)
    return bytes(example.SerializeToString(deterministic=True))


def records() -> Iterator[Case]:
    attrs: dict[str, Any]
    full = record(
        w=[b"a", b""], f=[1.5, 2], i=[-1, 300, 2], ids=[1, 2, 3, 4], w2=[b"x"], f2=[7]
    )
    batch = t([full, b"", record(i=[5]) + record(i=[6], ids=[8, 9], w=[])])
    defaults = [t([0.5, 0.25]), long(-9), t("none")]
    shapes = [tf.TensorShape(shape) for shape in ([2], [None, 2], [])]
    attrs = {"sparse_types": [tf.string, tf.int64], "dense_shapes": shapes}
    sparse, dense = ["w", "i"], ["f", "ids", "w2"]
    yield case(
        "ParseExample",
        attrs,
        serialized=batch,
        names=t([], tf.string),
        sparse_keys=[t(key) for key in sparse],
        dense_keys=[t(key) for key in dense],
        dense_defaults=defaults,
    )
    attrs = attrs | {"num_sparse": 2}
    for given in batch, t(full), t([], tf.string):
        yield case(
            "ParseExampleV2",
            attrs
            | {"ragged_value_types": [tf.float32], "ragged_split_types": [tf.int32]},
            serialized=given,
            names=t([], tf.string),
            sparse_keys=t(sparse),
            dense_keys=t(dense),
            ragged_keys=t(["f2"]),
            dense_defaults=defaults,
        )
    attrs = attrs | {"sparse_keys": sparse, "dense_keys": dense}
    yield case("ParseSingleExample", attrs, serialized=t(full), dense_defaults=defaults)


def sparse() -> Iterator[Case]:
    attrs: dict[str, Any]
    at, values, shape = long([[2, 1], [0, 2], [2, 0]]), t([1.0, 2, 3]), long([4, 3])
    yield case(
        "SparseFillEmptyRows",
        indices=at,
        values=values,
        dense_shape=shape,
        default_value=t(9.0),
    )
    yield case(
        "SparseReorder",
        input_indices=at,
        input_values=t(list("abc")),
        input_shape=shape,
    )
    yield case(
        "SparseReshape", input_indices=at, input_shape=shape, new_shape=long([2, -1, 2])
    )
    yield case(
        "SparseReshape",
        input_indices=long([], [0, 2]),
        input_shape=long([2, 0]),
        new_shape=long([2, -1]),
    )
    for adjoint in False, True:
        b = t(np.arange(12.0), tf.float32, [3, 4])
        attrs = {"adjoint_a": adjoint, "adjoint_b": adjoint}
        yield case(
            "SparseTensorDenseMatMul",
            attrs,
            a_indices=at,
            a_values=values,
            a_shape=shape,
            b=b,
        )
    numbers = long([[1, -2], [3, 4], [5, 6]])
    for out_type, buckets in (tf.int64, 0), (tf.int64, 97), (tf.string, 0):
        attrs = {"hashed_output": out_type == tf.int64, "num_buckets": buckets}
        attrs |= {
            "hash_key": 956888297470,
            "out_type": out_type,
            "internal_type": out_type,
        }
        yield case(
            "SparseCross",
            attrs,
            indices=[long([[0, 0], [0, 1], [2, 0]])],
            values=[t(list("abc"))],
            shapes=[long([3, 2])],
            dense_inputs=[numbers if out_type == tf.int64 else tf.as_string(numbers)],
        )
    ids, none, weights = long([1, 1, 5, 0]), t([], tf.float32), t([1.0, 2, 4, 8])
    yield case("Bincount", arr=t([[1, 1], [5, 0]]), size=t(3), weights=long([]))
    yield case("DenseBincount", input=ids, size=long(3), weights=weights)
    for binary in False, True:
        attrs = {"binary_output": binary}
        yield case(
            "DenseBincount", attrs, input=t([[1, 1], [5, 0]]), size=t(3), weights=none
        )
    splits = long([0, 2, 2, 4])
    yield case(
        "RaggedBincount", splits=splits, values=ids, size=long(3), weights=weights
    )
    yield case(
        "SparseBincount",
        indices=at,
        values=ids[:3],
        dense_shape=shape,
        size=long(6),
        weights=none,
    )


def ragged() -> Iterator[Case]:
    nested, values = (
        [long([0, 2, 2, 3]), long([0, 1, 4, 5])],
        t(np.arange(10), tf.int32, [5, 2]),
    )
    ids = [long(4), long([0, 0, 2, 2, 2])]
    for shape, partitions, types, default in (
        (-1, nested, ["ROW_SPLITS"] * 2, -1),
        ([2, -1, 2, 2], nested, ["ROW_SPLITS"] * 2, [-1, -2]),
        ([-1, 4, -1], ids, ["FIRST_DIM_SIZE", "VALUE_ROWIDS"], 0),
    ):
        yield case(
            "RaggedTensorToTensor",
            {"row_partition_types": types},
            shape=long(shape),
            values=values,
            default_value=t(default),
            row_partition_tensors=partitions,
        )
    yield case("RaggedTensorToSparse", rt_nested_splits=nested, rt_dense_values=values)
    yield case("RaggedRange", starts=t([0, 5, 3]), limits=t(3), deltas=t([2, -1, 1]))
    for indices in t(2), t([2, 0, 0]), t([[1, 2], [0, 2]]):
        yield case(
            "RaggedGather",
            {"OUTPUT_RAGGED_RANK": indices.shape.rank + 1},
            params_nested_splits=nested,
            params_dense_values=values,
            indices=indices,
        )


def chance() -> Iterator[Case]:
    seed, shape = t([7, -3]), t([11])
    key = {
        "key": t([2**63 + 5], tf.uint64),
        "counter": t([2**64 - 2, 9], tf.uint64),
        "alg": t(3),
    }
    yield case("StatelessRandomGetKeyCounter", seed=seed)
    yield case("StatelessRandomGetKeyCounterAlg", seed=long([2**40, 1]))
    for op in "RandomUniform", "RandomNormal", "TruncatedNormal":
        for dtype in tf.float32, tf.float64, tf.float16:
            yield case(f"Stateless{op}", {"dtype": dtype}, shape=shape, seed=seed)
        yield case(
            f"Stateless{op}V2", shape=t([40 if "Truncated" in op else 11]), **key
        )
    yield case(
        "StatelessRandomUniformInt", shape=shape, seed=seed, minval=t(-5), maxval=t(90)
    )
    yield case(
        "StatelessRandomUniformIntV2",
        shape=shape,
        **key,
        minval=long(0),
        maxval=long(2**50),
    )


def text_of(
    number: int, op: str, operands: dict[str, Any], attrs: dict[str, Any]
) -> str:
    """The first operand is fed."""
    results = tf.nest.flatten(getattr(tf.raw_ops, op)(**operands, **attrs))
    fed, *constants = tf.nest.flatten(list(operands.values()))
    for name, counted in LISTS.get(op, {}).items():
        given = operands[counted]
        attrs = attrs | {
            name: len(given) if name[0] == "N" else [x.dtype for x in given]
        }
    arguments = [
        "x",
        *map(literal, constants),
        *(f"{k}={attribute(v)}" for k, v in attrs.items()),
    ]
    dtype = "string" if fed.dtype == tf.string else tensor_of(fed.dtype.name, 0).dtype
    return "\n".join(
        [
            f"test {number}: {op}",
            f"    x = input {dtype}[{','.join(map(str, fed.shape))}]",
            f"    y = {op}({', '.join(arguments)})",
            f"feed x {literal(fed)}",
            *(f"result y:{i} {literal(y)}" for i, y in enumerate(results)),
        ]
    )


# The attributes that tell several lists of operands apart: their lengths, or their dtypes.
DENSE = {"Tdense": "dense_defaults"}
LISTS = {
    "ParseExample": DENSE | {"Nsparse": "sparse_keys", "Ndense": "dense_keys"},
    "ParseExampleV2": DENSE,
    "ParseSingleExample": DENSE,
    "SparseCross": {
        "N": "indices",
        "sparse_types": "values",
        "dense_types": "dense_inputs",
    },
}

cases = [*strings(), *records(), *sparse(), *ragged(), *chance()]
parts = ["# Written by make_serving.py.\ntensorflow\npasses none"]
parts += [text_of(number, *one) for number, one in enumerate(cases, 1)]
Path(__file__).with_name("serving_tensorflow.tn").write_text("\n\n".join(parts) + "\n")
