"""Downloads and exports models from the Hugging Face hub, and converts them with ONNX Runtime's own tools."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
import transformers
from huggingface_hub import hf_hub_download
from onnxruntime import quantization
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.transformers.onnx_model import OnnxModel
from onnxruntime.transformers.optimizer import optimize_model
from tokenizers import Tokenizer

from case import Array, Feed

Built = tuple[onnx.ModelProto, list[Feed]]
TEXTS = [
    ["The quick brown fox jumps over the lazy dog. " * 6],
    [
        "An optimiser should not change what a model computes, whatever the batch.",
        "Short one.",
        "And a third.",
    ],
]
TEXT_AXES = {name: {0: "batch", 1: "seq"} for name in ("input_ids", "attention_mask")}


def published(repo: str, file: str) -> onnx.ModelProto:
    return onnx.load(hf_hub_download(repo, file))


def pretrained(kind: str, repo: str, **options: Any) -> Any:
    return getattr(transformers, kind).from_pretrained(repo, dtype=torch.float32, **options).eval()


def tokens(repo: str, *more: str) -> list[Feed]:
    tokenizer = Tokenizer.from_file(hf_hub_download(repo, "tokenizer.json"))
    tokenizer.enable_padding()
    fields = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}
    return [
        {
            name: np.array([getattr(text, fields[name]) for text in batch])
            for name in (*TEXT_AXES, *more)
        }
        for batch in map(tokenizer.encode_batch, TEXTS)
    ]


def smooth(*shape: int) -> Array:
    """Noise whose neighbours are alike along the last two axes, scaled like a normalised picture."""
    x = np.random.default_rng(0).standard_normal(shape).cumsum(-1).cumsum(-2)
    return np.asarray((x - x.mean()) / x.std(), np.float32)


def _written(write: Callable[[str], Any]) -> onnx.ModelProto:
    with tempfile.TemporaryDirectory() as folder:
        write(path := str(Path(folder, "model.onnx")))
        return onnx.load(path)


def export(
    net: Any,
    call: Callable[..., Any],
    feeds: list[Feed],
    axes: dict[str, dict[int, str]],
    dynamo: bool = False,
) -> Built:
    """Exports call(net, *inputs), traced on the last feed."""

    class Call(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.net = net

        def forward(self, *inputs: torch.Tensor) -> Any:
            return call(self.net, *inputs)

    names, inputs = list(feeds[-1]), tuple(map(torch.from_numpy, feeds[-1].values()))
    options: dict[str, Any] = {"dynamic_axes": axes, "opset_version": 17}
    if dynamo:
        options = {"dynamic_shapes": (tuple(axes[name] for name in names),), "verbose": False}
    with torch.no_grad():
        model = _written(
            lambda path: torch.onnx.export(
                Call().eval(), inputs, path, input_names=names, dynamo=dynamo, **options
            )
        )
    return model, feeds


def export_with_cache(repo: str, dynamo: bool, **options: Any) -> Built:
    """A language model that takes and returns its keys and values. The feeds: one step, and four at once."""
    net = pretrained("AutoModelForCausalLM", repo, **options)
    names = [
        f"past.{i}.{part}" for i in range(net.config.num_hidden_layers) for part in ("key", "value")
    ]

    def call(net: Any, ids: Any, mask: Any, positions: Any, *past: Any) -> Any:
        pairs = list(zip(past[::2], past[1::2]))
        cache = transformers.DynamicCache(pairs) if past else transformers.DynamicCache()
        out = net(
            input_ids=ids,
            attention_mask=mask,
            position_ids=positions,
            past_key_values=cache,
            use_cache=True,
        )
        return out.logits, *(
            x for layer in out.past_key_values.layers for x in (layer.keys, layer.values)
        )

    feeds = []
    for text, new in zip(tokens(repo), (1, 4)):
        ids, mask = text["input_ids"], text["attention_mask"]
        positions = np.tile(np.arange(ids.shape[1]), (len(ids), 1))
        with torch.no_grad():
            past = call(net, *(torch.from_numpy(x[:, :-new]) for x in (ids, mask, positions)))[1:]
        step = {
            "input_ids": ids[:, -new:].copy(),
            "attention_mask": mask,
            "position_ids": positions[:, -new:].copy(),
        }
        feeds.append(step | {name: x.contiguous().numpy() for name, x in zip(names, past)})
    axes = {name: {0: "batch", 1: "seq"} for name in ("input_ids", "position_ids")}
    axes |= {"attention_mask": {0: "batch", 1: "total"}} | {
        name: {0: "batch", 2: "past"} for name in names
    }
    return export(net, call, feeds, axes, dynamo)


def dynamic_int8(model: onnx.ModelProto, feeds: list[Feed]) -> Built:
    return _written(lambda path: quantization.quantize_dynamic(model, path)), feeds


def static_int8(model: onnx.ModelProto, feeds: list[Feed], form: str, **options: Any) -> Built:
    left = iter(feeds)

    class Reader(quantization.CalibrationDataReader):  # type: ignore[misc]
        def get_next(self) -> Feed | None:
            return next(left, None)

    options["quant_format"] = quantization.QuantFormat[form]
    return _written(
        lambda path: quantization.quantize_static(model, path, Reader(), **options)
    ), feeds


def four_bits(model: onnx.ModelProto, feeds: list[Feed], form: str, **options: Any) -> Built:
    quantizer = MatMulNBitsQuantizer(model, quant_format=quantization.QuantFormat[form], **options)
    quantizer.process()
    return _written(quantizer.model.save_model_to_file), feeds


def half(model: onnx.ModelProto, feeds: list[Feed]) -> Built:
    converted = OnnxModel(model)
    converted.convert_float_to_float16(use_symbolic_shape_infer=False, keep_io_types=True)
    return _written(converted.save_model_to_file), feeds


def fused(model: onnx.ModelProto, feeds: list[Feed], family: str) -> Built:
    return _written(optimize_model(model, family, opt_level=0).save_model_to_file), feeds
