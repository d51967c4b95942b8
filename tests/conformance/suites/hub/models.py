"""The models, and the checks that each cannot meet."""

from typing import Any

import numpy as np
import safetensors.torch
import torchvision
from huggingface_hub import hf_hub_download
from onnxruntime.quantization import QuantType

from case import Feed
from suites.hub import common as tools

_MINILM = "Xenova/all-MiniLM-L6-v2"
_PICTURE = {"image": {0: "batch", 2: "h", 3: "w"}}
_AMPLIFIES = "it amplifies rounding: ONNX Runtime's own optimiser changes the waveform as much"

# A last bit decides between two steps of a quantiser, and the runtime computes float16 in float32.
TOLERANCE = {
    "quantized": 0.15,
    "dynamic": 0.15,
    "qdq": 0.15,
    "qoperator": 0.15,
    "fp16": 0.03,
    "whisper": 0.01,
    "piper": 0.01,
}
EXEMPT = {
    "kokoro_quantized": dict.fromkeys(
        ("run", "opt", "fast", "verify", "auto", "blind"), _AMPLIFIES
    ),
    "minilm_qdq": dict.fromkeys(
        ("run", "fast"), "one value that rounds to another step changes all later ones"
    ),
}


def minilm() -> tools.Built:
    return tools.published(_MINILM, "onnx/model.onnx"), tools.tokens(_MINILM, "token_type_ids")


def minilm_quantized() -> tools.Built:
    return tools.published(_MINILM, "onnx/model_quantized.onnx"), tools.tokens(
        _MINILM, "token_type_ids"
    )


def minilm_qdq() -> tools.Built:
    return tools.static_int8(*minilm(), "QDQ", op_types_to_quantize=["MatMul"])


def minilm_nbits() -> tools.Built:
    return tools.four_bits(*minilm(), "QOperator", block_size=32, is_symmetric=True)


def minilm_fp16() -> tools.Built:
    return tools.half(*minilm())


def minilm_fused() -> tools.Built:
    return tools.fused(*minilm(), "bert")


def piper() -> tools.Built:
    """Both noise scales are 0, so that the output does not depend on the random ops."""
    model = tools.published(
        "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    )
    hello = [20, 59, 24, 120, 27, 100, 3, 35, 120, 62, 122, 24, 17]
    texts = [
        [1, 0, *(i for phoneme in part for i in (phoneme, 0)), 2] for part in (hello, hello[:6])
    ]
    scales = np.array([0, 1, 0], np.float32)
    return model, [
        {"input": np.array([t]), "input_lengths": np.array([len(t)]), "scales": scales}
        for t in texts
    ]


def kokoro_quantized() -> tools.Built:
    """The style is drawn, in place of a voice file."""
    model = tools.published("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model_quantized.onnx")
    rest: Feed = {"style": tools.smooth(1, 256) / 10, "speed": np.array([1.5], np.float32)}
    return model, [
        {"input_ids": np.array([[0, 50, 83, 54, *more, 0]])} | rest for more in ([], [156, 57, 135])
    ]


def resnet18() -> tools.Built:
    net = torchvision.models.resnet18()
    net.load_state_dict(
        safetensors.torch.load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
    )
    feeds = [{"image": tools.smooth(*shape)} for shape in ((1, 3, 224, 224), (2, 3, 160, 192))]
    return tools.export(net, lambda net, x: net(x), feeds, _PICTURE, dynamo=True)


def resnet18_qdq() -> tools.Built:
    return tools.static_int8(*resnet18(), "QDQ", per_channel=True)


def resnet18_qoperator() -> tools.Built:
    return tools.static_int8(*resnet18(), "QOperator", activation_type=QuantType.QUInt8)


def dinov2() -> tools.Built:
    feeds = [{"image": tools.smooth(*shape)} for shape in ((1, 3, 224, 224), (2, 3, 98, 126))]
    return tools.export(
        tools.pretrained("AutoModel", "facebook/dinov2-small"),
        lambda net, x: net(x)[0],
        feeds,
        _PICTURE,
    )


def t5_encoder() -> tools.Built:
    """It overflows if all of it is turned into float16."""
    net, feeds = (
        tools.pretrained("T5EncoderModel", "google/flan-t5-small"),
        tools.tokens("google/flan-t5-small"),
    )
    return tools.export(net, lambda net, ids, mask: net(ids, mask)[0], feeds, tools.TEXT_AXES)


def whisper_encoder() -> tools.Built:
    net = tools.pretrained("AutoModel", "openai/whisper-tiny").encoder
    feeds = [{"mel": tools.smooth(batch, 80, 3000) / 2} for batch in (1, 2)]
    return tools.export(net, lambda net, x: net(x)[0], feeds, {"mel": {0: "batch"}})


def whisper_decoder_dynamic() -> tools.Built:
    def call(net: Any, ids: Any, audio: Any) -> Any:
        hidden = net.model.decoder(
            input_ids=ids, attention_mask=ids >= 0, encoder_hidden_states=audio, use_cache=False
        )
        return net.proj_out(hidden[0])

    prompt = [50258, 50259, 50359, 50363, 2221, 13, 2326]
    feeds = [
        {"ids": np.array([prompt[:seq]] * batch), "audio": tools.smooth(batch, frames, 384)}
        for batch, seq, frames in ((1, 4, 1500), (2, 7, 100))
    ]
    net = tools.pretrained("WhisperForConditionalGeneration", "openai/whisper-tiny")
    axes = {"ids": {0: "batch", 1: "seq"}, "audio": {0: "batch", 1: "frames"}}
    return tools.dynamic_int8(*tools.export(net, call, feeds, axes))


def smollm2() -> tools.Built:
    """The first 4 of its 30 layers. The mask is as long as the cache and the new tokens together."""
    return tools.export_with_cache(
        "HuggingFaceTB/SmolLM2-135M-Instruct", dynamo=True, num_hidden_layers=4
    )


def smollm2_fp16() -> tools.Built:
    return tools.half(*smollm2())


def smollm2_nbits() -> tools.Built:
    return tools.four_bits(*smollm2(), "QOperator", block_size=32, is_symmetric=True)


def smollm2_int4() -> tools.Built:
    return tools.four_bits(*smollm2(), "QDQ", block_size=32, is_symmetric=True)
