"""Holds `info --cost` against PyTorch's counter. Usage: cost.py [TENON]

It needs torch, torchvision, transformers and onnx.
"""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile

import torch
import torchvision
import transformers
from torch.utils.flop_counter import FlopCounterMode


class FirstOutput(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.model(x)[0]


def compare(tenon: str, name: str, model: torch.nn.Module, x: torch.Tensor) -> bool:
    model = FirstOutput(model).eval()
    with FlopCounterMode(display=False) as counter:
        model(x)
    with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
        torch.onnx.export(model, (x,), file.name, dynamo=False, opset_version=17)
        answer = subprocess.check_output([tenon, "info", file.name, "--cost", "--json"])
    ours, theirs = json.loads(answer)["multiply_adds"], counter.get_total_flops() // 2
    print(f"{name:10} tenon {ours:>14,}  PyTorch {theirs:>14,}")
    return bool(ours == theirs)


def main() -> int:
    tenon = sys.argv[1] if len(sys.argv) > 1 else "build/tenon"
    image, tokens = torch.rand(1, 3, 224, 224), torch.randint(1000, (1, 128))
    small = {"num_hidden_layers": 2, "attn_implementation": "eager"}
    cases = [
        ("ResNet-50", torchvision.models.resnet50(), image),
        ("Swin-T", torchvision.models.swin_t(), image),
        (
            "BERT",
            transformers.BertModel(transformers.BertConfig(**small), False),
            tokens,
        ),
        ("ViT", transformers.ViTModel(transformers.ViTConfig(**small), False), image),
    ]
    agreements = [compare(tenon, *case) for case in cases]
    return 0 if all(agreements) else 1


if __name__ == "__main__":
    sys.exit(main())
