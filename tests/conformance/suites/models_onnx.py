"""Well-known architectures as PyTorch's two exporters write them, with seeded weights.

Each public function returns (ModelProto, feeds).
"""

import io
from collections.abc import Callable
from typing import Any

import onnx
import torch
import transformers as hf
from torchvision import models

Tensors = dict[str, torch.Tensor]
Axes = dict[str, dict[int, str]]


class _Call(torch.nn.Module):  # type: ignore[misc]  # mypy runs without torch
    def __init__(self, model: torch.nn.Module, call: Callable[..., Any]) -> None:
        super().__init__()
        self.model, self.call = model, call

    def forward(self, *inputs: torch.Tensor) -> Any:
        return self.call(self.model, *inputs)


def _settle(module: torch.nn.Module, sample: Tensors) -> None:
    """Gives biases and normalisations values that a wrong fusion cannot hide behind."""
    with torch.no_grad():
        for layer in module.modules():
            if type(layer).__name__.endswith(("Norm", "Norm2d")):
                layer.momentum = 1.0
                layer.weight.uniform_(0.3, 0.8)
            if isinstance(getattr(layer, "bias", None), torch.nn.Parameter):
                layer.bias.normal_(0.2 if "BatchNorm" in type(layer).__name__ else 0, 0.05)
        module.train()(*sample.values())
    module.eval()


def _export(
    model: torch.nn.Module, call: Callable[..., Any], feeds: list[Tensors], axes: Axes, opset: int
) -> tuple[Any, ...]:
    """Opsets from 18 go through torch.export, older ones through TorchScript."""
    module, sample = _Call(model, call), feeds[-1]
    _settle(module, sample)
    arguments = tuple(sample.values())
    common = {"input_names": list(sample), "opset_version": opset}
    if opset >= 18:
        shapes = (tuple(axes[name] for name in sample),)
        program = torch.onnx.export(
            module, arguments, dynamic_shapes=shapes, optimize=False, verbose=False, **common
        )
        proto = program.model_proto
    else:
        file = io.BytesIO()
        torch.onnx.export(
            module,
            arguments,
            file,
            dynamo=False,
            dynamic_axes=axes,
            do_constant_folding=False,
            **common,
        )
        proto = onnx.load_from_string(file.getvalue())
    return proto, [{name: t.numpy() for name, t in feed.items()} for feed in feeds]


def _vision(model: torch.nn.Module, opset: int, call: Any = lambda m, x: m(x)) -> tuple[Any, ...]:
    feeds = [{"x": torch.rand(n, 3, 224, 224)} for n in (1, 3)]
    return _export(model, call, feeds, {"x": {0: "batch"}}, opset)


def _text(model: torch.nn.Module, opset: int) -> tuple[Any, ...]:
    feeds = []
    for batch, length in ((1, 128), (3, 17)):
        mask = torch.ones(batch, length, dtype=torch.int64)
        mask[-1, -3:] = 0
        feeds.append({"ids": torch.randint(2, 8000, (batch, length)), "mask": mask})
    axes = {name: {0: "batch", 1: "seq"} for name in ("ids", "mask")}
    return _export(model, lambda m, i, a: m(input_ids=i, attention_mask=a)[0], feeds, axes, opset)


_SMALL = {"vocab_size": 8000, "hidden_size": 384, "intermediate_size": 1536, "num_hidden_layers": 6}
_EAGER = {"attn_implementation": "eager", "use_cache": False}


def resnet50() -> tuple[Any, ...]:
    return _vision(models.resnet50(), 13)


def mobilenet_v3() -> tuple[Any, ...]:
    return _vision(models.mobilenet_v3_large(), 18)


def shufflenet_v2() -> tuple[Any, ...]:
    return _vision(models.shufflenet_v2_x1_0(), 11)


def convnext_tiny() -> tuple[Any, ...]:
    return _vision(models.convnext_tiny(), 17)


def swin_t() -> tuple[Any, ...]:
    return _vision(models.swin_t(), 16)


def vit_small() -> tuple[Any, ...]:
    config = hf.ViTConfig(num_attention_heads=6, **_SMALL, **_EAGER)
    return _vision(hf.ViTModel(config), 14, lambda m, x: m(x)[0])


def bert_small() -> tuple[Any, ...]:
    return _text(hf.BertModel(hf.BertConfig(num_attention_heads=12, **_SMALL, **_EAGER)), 14)


def gpt2_small() -> tuple[Any, ...]:
    config = hf.GPT2Config(vocab_size=8000, n_embd=384, n_layer=6, n_head=6, **_EAGER)
    return _text(hf.GPT2Model(config), 17)


def t5_encoder() -> tuple[Any, ...]:
    return _text(hf.T5EncoderModel(hf.T5Config(vocab_size=8000, num_layers=4, **_EAGER)), 18)


def llama_cached() -> tuple[Any, ...]:
    """A decoder step with a key-value cache: its shapes hold sums such as past + seq."""
    config = hf.LlamaConfig(
        num_attention_heads=6, num_key_value_heads=2, attn_implementation="eager", **_SMALL
    )
    names = [f"{kind}{layer}" for layer in range(6) for kind in ("key", "value")]

    def step(model: torch.nn.Module, ids: torch.Tensor, *past: torch.Tensor) -> Any:
        cache = hf.DynamicCache()
        for layer in range(6):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        logits = model(input_ids=ids, past_key_values=cache, use_cache=True).logits
        return logits, *(t for layer in cache.layers for t in (layer.keys, layer.values))

    feeds = [
        {"ids": torch.randint(2, 8000, (batch, seq))}
        | {name: torch.randn(batch, 2, past, 64) for name in names}
        for batch, seq, past in ((1, 32, 96), (3, 5, 7))
    ]
    axes = {"ids": {0: "batch", 1: "seq"}} | {name: {0: "batch", 2: "past"} for name in names}
    return _export(hf.LlamaForCausalLM(config), step, feeds, axes, 18)


def deeplab() -> tuple[Any, ...]:
    """Height and width are dynamic."""
    model = models.segmentation.deeplabv3_mobilenet_v3_large(weights_backbone=None, num_classes=4)
    feeds = [{"x": torch.rand(shape)} for shape in ((1, 3, 192, 256), (3, 3, 130, 97))]
    axes = {"x": {0: "batch", 2: "height", 3: "width"}}
    return _export(model, lambda m, x: m(x)["out"], feeds, axes, 12)


def lstm() -> tuple[Any, ...]:
    model = torch.nn.LSTM(64, 128, 2, batch_first=True, bidirectional=True)
    feeds = [{"x": torch.randn(shape)} for shape in ((1, 128, 64), (3, 17, 64))]
    return _export(model, lambda m, x: m(x)[0], feeds, {"x": {0: "batch", 1: "seq"}}, 13)
