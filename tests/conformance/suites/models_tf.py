"""Well-known architectures as Keras exports them, with seeded weights and dynamic sizes.

Each public function returns (GraphDef or a SavedModel writer, feeds, outputs).
"""

from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import applications, layers
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from case import Array


def _draw(shape: tuple[int, ...], seed: int, scale: float = 1.0) -> Array:
    return (np.random.default_rng(seed).random(shape) * scale).astype(np.float32)


def _settle(model: keras.Model, sample: Array) -> None:
    """Gives biases and normalisations values that a wrong fusion cannot hide behind."""
    rng = np.random.default_rng(0)
    for weight in model.weights:
        if weight.name in ("bias", "beta"):
            weight.assign(rng.normal(0.3 if weight.name == "beta" else 0, 0.1, weight.shape))
        elif weight.name == "gamma" or "layer_scale" in weight.path:
            weight.assign(rng.uniform(0.2, 0.6, weight.shape))
    for layer in model.layers:
        if isinstance(layer, layers.BatchNormalization):
            layer.momentum = 0.0
    model(sample, training=True)


def _freeze(model: keras.Model, feeds: list[Array], lower: bool = False) -> tuple[Any, ...]:
    _settle(model, feeds[-1])
    spec = tf.TensorSpec(model.input_shape, feeds[0].dtype, name="x")
    function = tf.function(lambda x: model(x, training=False), autograph=False)
    frozen = convert_variables_to_constants_v2(function.get_concrete_function(spec), lower)
    return (
        frozen.graph.as_graph_def(),
        [{"x": x} for x in feeds],
        [t.op.name for t in frozen.outputs],
    )


def _classifier(build: Any, size: int = 224, scale: float = 1.0) -> tuple[Any, ...]:
    model = build(weights=None, input_shape=(size, size, 3), classifier_activation=None)
    return _freeze(model, [_draw((n, size, size, 3), n, scale) for n in (1, 3)])


def _tokens() -> list[Array]:
    return [_draw(shape, 1, 8000).astype(np.int32) for shape in ((1, 128), (3, 17))]


def _encoder() -> keras.Model:
    tokens = keras.Input((None,), dtype="int32")
    x = layers.Embedding(8000, 384)(tokens)
    for _ in range(6):
        x = layers.LayerNormalization()(
            x + layers.MultiHeadAttention(6, 64)(x, x, use_causal_mask=True)
        )
        x = layers.LayerNormalization()(x + layers.Dense(384)(layers.Dense(1536, "gelu")(x)))
    return keras.Model(tokens, x)


def _recurrent() -> keras.Model:
    tokens = keras.Input((None,), dtype="int32")
    x = layers.Embedding(8000, 128)(tokens)
    x = layers.Bidirectional(layers.LSTM(128, return_sequences=True, use_cudnn=False))(x)
    return keras.Model(tokens, layers.Dense(16)(layers.GRU(128, use_cudnn=False)(x)))


def _exported(model: keras.Model, feeds: list[Array]) -> tuple[Any, ...]:
    _settle(model, feeds[-1])
    archive = keras.export.ExportArchive()
    archive.track(model)
    spec = tf.TensorSpec(model.input_shape, feeds[0].dtype, name="x")
    archive.add_endpoint("serve", lambda x: {"y": model(x, training=False)}, [spec])
    return (
        (lambda folder: archive.write_out(folder, verbose=False)),
        [{"x": x} for x in feeds],
        ["y"],
    )


def resnet50() -> tuple[Any, ...]:
    return _classifier(applications.ResNet50)


def mobilenet_v2() -> tuple[Any, ...]:
    return _classifier(applications.MobileNetV2)


def mobilenet_v3() -> tuple[Any, ...]:
    return _classifier(applications.MobileNetV3Large, scale=255)


def efficientnet_b0() -> tuple[Any, ...]:
    return _classifier(applications.EfficientNetB0, scale=255)


def inception_v3() -> tuple[Any, ...]:
    return _classifier(applications.InceptionV3, size=299)


def densenet121() -> tuple[Any, ...]:
    return _classifier(applications.DenseNet121)


def nasnet_mobile() -> tuple[Any, ...]:
    return _classifier(applications.NASNetMobile)


def unet() -> tuple[Any, ...]:
    """Height and width are dynamic."""
    x = image = keras.Input((None, None, 3))
    skips = []
    for width in (16, 32, 64):
        x = layers.ReLU()(layers.BatchNormalization()(layers.Conv2D(width, 3, padding="same")(x)))
        skips.append(x)
        x = layers.MaxPooling2D()(x)
    x = layers.Conv2D(64, 3, padding="same", dilation_rate=2, activation="elu")(x)
    x = layers.Lambda(
        lambda t: tf.image.resize(t, 2 * tf.shape(t)[1:3]), output_shape=(None, None, 64)
    )(x)
    for skip in skips[:0:-1]:
        x = layers.Concatenate()([x, skip])
        x = layers.Conv2DTranspose(32, 3, 2, padding="same", activation="leaky_relu")(x)
    model = keras.Model(image, layers.Conv2D(4, 1)(layers.Concatenate()([x, skips[0]])))
    return _freeze(model, [_draw((1, 128, 160, 3), 1), _draw((2, 40, 24, 3), 2)])


def transformer() -> tuple[Any, ...]:
    return _freeze(_encoder(), _tokens())


def rnn_functional() -> tuple[Any, ...]:
    """Loops as While nodes with function bodies."""
    return _freeze(_recurrent(), _tokens())


def rnn_lowered() -> tuple[Any, ...]:
    """Loops as Enter, Merge, Switch and NextIteration."""
    return _freeze(_recurrent(), _tokens(), lower=True)


def saved_mobilenet() -> tuple[Any, ...]:
    model = applications.MobileNetV2((96, 96, 3), 0.5, weights=None, classifier_activation=None)
    return _exported(model, [_draw((n, 96, 96, 3), n) for n in (1, 3)])


def saved_rnn() -> tuple[Any, ...]:
    return _exported(_recurrent(), _tokens())
