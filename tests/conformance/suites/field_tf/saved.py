"""SavedModels. Each is a function that writes one; feeds and outputs go by its signature."""

import pathlib
import tempfile
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

from case import Feed
from suites.traps_tf.common import f32, i64, noise, placeholder

Writer = Callable[[str], None]
Signature = tuple[dict[str, tf.Tensor], dict[str, tf.Tensor]]
Saved = tuple[Writer, list[Feed], list[str]]

v1 = tf.compat.v1


def _saved_v1(build: Callable[[], Signature]) -> Writer:
    """Writes the graph in which build() returns (inputs, outputs), as TensorFlow 1 did."""

    def write(folder: str) -> None:
        builder = v1.saved_model.Builder(folder)
        with tf.Graph().as_default(), v1.Session() as session:
            signatures = {"serving_default": v1.saved_model.predict_signature_def(*build())}
            tables = v1.tables_initializer()
            session.run(v1.global_variables_initializer())
            builder.add_meta_graph_and_variables(session, ["serve"], signatures, main_op=tables)
        builder.save()

    return write


def _saved_v2(function: Callable[..., Any], *specs: tf.TensorSpec, **parts: Any) -> Writer:
    """Writes a module that holds parts, with function as its signature."""
    module = tf.Module()
    for name, part in parts.items():
        setattr(module, name, part)
    module.serve = tf.function(function, input_signature=specs, autograph=False)
    return lambda folder: tf.saved_model.save(module, folder, signatures=module.serve)


def _saved_again(table: Any, dtype: tf.DType) -> Writer:
    """Saves a lookup in table, loads it into a graph of TensorFlow 1, and writes that."""
    part = tempfile.mkdtemp()
    _saved_v2(lambda x: {"y": table.lookup(x)}, tf.TensorSpec([None], dtype, "x"), table=table)(
        part
    )

    def build() -> Signature:
        x = placeholder("x", [None], dtype)
        return {"x": x}, tf.saved_model.load(part).serve(x)

    return _saved_v1(build)


def _unversioned(write: Writer) -> Writer:
    def rewrite(folder: str) -> None:
        write(folder)
        file = pathlib.Path(folder, "saved_model.pb")
        message = saved_model_pb2.SavedModel.FromString(file.read_bytes())
        message.ClearField("saved_model_schema_version")
        file.write_bytes(message.SerializeToString())

    return rewrite


def saved_without_schema_version() -> Saved:
    """A SavedModel need not state its schema version; the modules of TensorFlow Hub 1 do not."""

    def build() -> Signature:
        x = placeholder("x", [None, 3])
        return {"x": x}, {"y": x @ v1.Variable(noise(1, 3, 2))}

    return _unversioned(_saved_v1(build)), [{"x": noise(2, 2, 3)}], ["y"]


def saved_table_of_integers() -> Saved:
    """A table that a SavedModel fills on loading must still be filled once the model is frozen."""
    table = tf.lookup.StaticHashTable(
        tf.lookup.KeyValueTensorInitializer(i64([30, 50, 80]), i64([1, 2, 3])), 0
    )
    rows = tf.Variable(noise(1, 4, 2))
    write = _saved_v2(
        lambda x: {"y": tf.gather(rows, table.lookup(x))},
        tf.TensorSpec([None], tf.int64, "x"),
        table=table,
        rows=rows,
    )
    return write, [{"x": i64([50, 7, 30])}], ["y"]


def saved_table_from_asset() -> Saved:
    """A vocabulary in the assets folder belongs to the model, and goes with what is written."""
    words = pathlib.Path(tempfile.mkdtemp(), "words.txt")
    words.write_text("red\ngreen\nblue\n")
    whole, number = tf.lookup.TextFileIndex.WHOLE_LINE, tf.lookup.TextFileIndex.LINE_NUMBER
    table = tf.lookup.StaticHashTable(
        tf.lookup.TextFileInitializer(str(words), tf.string, whole, tf.int64, number), -1
    )
    write = _saved_v2(
        lambda x: {"y": table.lookup(x) + 1}, tf.TensorSpec([None], tf.string, "x"), table=table
    )
    return write, [{"x": np.array([b"blue", b"grey", b"red"])}], ["y"]


def saved_table_of_reloaded_part() -> Saved:
    """A part that was loaded and saved again makes its table inside a function; what fills it must stay."""
    table = tf.lookup.StaticHashTable(
        tf.lookup.KeyValueTensorInitializer(i64([30, 50]), f32([1.5, 2.5])), -1.0
    )
    return _saved_again(table, tf.int64), [{"x": i64([50, 7, 30])}], ["y"]


def saved_table_in_checkpoint() -> Saved:
    """A mutable table gets its entries from the checkpoint; without them every key finds the default."""
    table = tf.lookup.experimental.MutableHashTable(tf.int64, tf.float32, -1.0)
    table.insert(i64([30, 50]), f32([1.5, 2.5]))
    write = _saved_v2(
        lambda x: {"y": table.lookup(x)}, tf.TensorSpec([None], tf.int64, "x"), table=table
    )
    return write, [{"x": i64([50, 7, 30])}], ["y"]


def saved_rows_of_hashed_words() -> Saved:
    """A lookup in a frozen variable states the type of its indices, whatever op computed them."""
    rows = tf.Variable(noise(1, 5, 2))
    write = _saved_v2(
        lambda x: {"y": tf.gather(rows, tf.strings.to_hash_bucket_fast(x, 5))},
        tf.TensorSpec([None], tf.string, "x"),
        rows=rows,
    )
    return write, [{"x": np.array([b"red", b"green", b"blue"])}], ["y"]


def saved_feature_columns() -> Saved:
    """An estimator's signature parses records, looks words up and sums sparse rows."""

    def build() -> Signature:
        records = placeholder("records", [None], tf.string)
        parsed = tf.io.parse_example(
            records,
            {"age": tf.io.FixedLenFeature([1], tf.float32), "tags": tf.io.VarLenFeature(tf.string)},
        )
        ids = tf.sparse.map_values(
            lambda words: tf.strings.to_hash_bucket_fast(words, 5), parsed["tags"]
        )
        rows = tf.nn.safe_embedding_lookup_sparse(v1.Variable(noise(1, 5, 2)), ids)
        return {"records": records}, {
            "y": tf.concat([parsed["age"], rows], 1) @ v1.Variable(noise(2, 3, 2))
        }

    def record(age: float, *tags: bytes) -> Any:
        example = tf.train.Example()
        example.features.feature["age"].float_list.value.append(age)
        example.features.feature["tags"].bytes_list.value.extend(tags)
        return example.SerializeToString(deterministic=True)

    return (
        _saved_v1(build),
        [{"records": np.array([record(0.7, b"a", b"bc"), record(0.3, b"d")])}],
        ["y"],
    )


def saved_text_vectorization() -> Saved:
    """Keras turns text into n-grams and looks them up, for two signatures with one embedding."""
    keras.utils.set_random_seed(0)
    words = keras.layers.TextVectorization(40, ngrams=2, output_sequence_length=8)
    words.adapt(["The quick, brown fox!", "jumps over the lazy dog.", "the dog sleeps"])
    x = keras.Input([1], dtype="string")
    mean = keras.layers.GlobalAveragePooling1D()(keras.layers.Embedding(40, 4)(words(x)))
    model = keras.Model(x, [keras.layers.Dense(3)(mean), mean])
    archive, specs = keras.export.ExportArchive(), [tf.TensorSpec([None, 1], tf.string, "x")]
    archive.track(model)
    archive.add_endpoint("serve", lambda x: {"y": model(x)[0]}, specs)
    archive.add_endpoint("embed", lambda x: {"mean": model(x)[1]}, specs)
    texts = np.array([[b"The lazy DOG, again"], [b""], [b"a brown  fox."]])
    return lambda folder: archive.write_out(folder, verbose=False), [{"x": texts}], ["y"]


def saved_signatures_share_state() -> Saved:
    """What one signature writes, in a variable or a table, another reads, so it is no constant."""
    module = tf.Module()
    module.scale, module.weights = tf.Variable(3.0), tf.Variable(noise(1, 3, 2))
    module.table = tf.lookup.experimental.MutableHashTable(tf.int64, tf.float32, -1.0)
    module.table.insert(i64([1, 2]), f32([10, 20]))

    def serve(x: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"y": x @ module.weights * module.scale + module.table.lookup(i64([2, 3])), "x": x}

    def learn(x: tf.Tensor) -> dict[str, tf.Tensor]:
        module.table.insert(i64([3]), [module.scale.assign_add(tf.reduce_sum(x @ module.weights))])
        return {"size": module.table.size()}

    specs = [tf.TensorSpec([None, 3], tf.float32, "x")]
    signatures = {
        name: tf.function(function, input_signature=specs, autograph=False)
        for name, function in (("serving_default", serve), ("learn", learn))
    }
    feeds = [{"x": noise(2, 2, 3)}]
    return lambda folder: tf.saved_model.save(module, folder, signatures), feeds, ["y", "x"]
