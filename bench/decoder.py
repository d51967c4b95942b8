"""`tenon opt`, with its check, on a Llama with external weights, beside a plain copy of them.

Usage: python bench/decoder.py TENON FOLDER [GB [DTYPE]], where torch and transformers are installed.
The model has Llama 2 7B's widths, random weights, and as many layers as fill GB (by default 8) in
DTYPE (by default float32). It stays in FOLDER for the next time. That needs room for it twice.
"""

import math
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import torch
import transformers as hf


class Step(torch.nn.Module):  # type: ignore[misc]
    """The next logits and cache, from tokens and a cache."""

    def __init__(self, llama: Any) -> None:
        super().__init__()
        self.llama = llama

    def forward(self, input_ids: torch.Tensor, past: list[torch.Tensor]) -> Any:
        cache = hf.DynamicCache()
        for layer in range(len(past) // 2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        logits = self.llama(input_ids=input_ids, past_key_values=cache, use_cache=True).logits
        return logits, *(t for layer in cache.layers for t in (layer.keys, layer.values))


def random_llama(gigabytes: float, dtype: torch.dtype) -> Any:
    """The weights are overlapping parts of one buffer, so that they take little memory."""
    config = hf.LlamaConfig(attn_implementation="eager")
    width = config.hidden_size
    table, layer = config.vocab_size * width, (4 * width + 3 * config.intermediate_size) * width
    config.num_hidden_layers = math.ceil((gigabytes * 1e9 / dtype.itemsize - 2 * table) / layer)
    with torch.device("meta"):
        llama = hf.LlamaForCausalLM(config)
    llama.model.rotary_emb = type(llama.model.rotary_emb)(config)
    numbers = (0.02 * torch.randn(table + 1000)).to(dtype)
    weights = {
        name: numbers[i : i + p.numel()].view(p.shape)
        for i, (name, p) in enumerate(llama.named_parameters())
    }
    weights |= {name: w + 1 for name, w in weights.items() if "norm" in name}
    llama.load_state_dict(weights, assign=True)
    return llama


def export(path: Path, gigabytes: float, dtype: torch.dtype) -> None:
    llama = random_llama(gigabytes, dtype)
    config = llama.config
    shape = (2, config.num_key_value_heads, 3, config.head_dim)
    past = [torch.zeros(shape, dtype=dtype) for _ in range(2 * config.num_hidden_layers)]
    dims = {0: "batch", 1: "seq"}, [{0: "batch", 2: "past"}] * len(past)
    inputs = torch.ones(2, 5, dtype=torch.int64), past
    torch.onnx.export(
        Step(llama).eval(), inputs, path, dynamic_shapes=dims, optimize=False, verbose=False
    )


def measure(*command: str | Path) -> tuple[float, float]:
    """Seconds, and the most megabytes that the process had allocated, without mapped files."""
    os.sync()
    start, allocated = time.perf_counter(), 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as child:
        while child.poll() is None:
            if found := re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{child.pid}/status").read_text()):
                allocated = max(allocated, int(found[1]))
            time.sleep(0.005)
    if child.returncode:
        sys.exit(child.returncode)
    return time.perf_counter() - start, allocated / 1000


def main(tenon: str, folder: str, gigabytes: str = "8", dtype: str = "float32") -> None:
    model, out = Path(folder, f"llama-{gigabytes}-{dtype}.onnx"), Path(folder, "out.onnx")
    if not model.exists():
        export(model, float(gigabytes), getattr(torch, dtype))
    for _ in range(2):
        copying, _ = measure("cp", "--reflink=never", f"{model}.data", out)
        out.unlink()
        seconds, megabytes = measure(tenon, "opt", model, "-o", out, "--require-verified")
        for written in Path(folder).glob("out.onnx*"):
            written.unlink()
        ratio = seconds / copying
        print(f"cp {copying:.2f} s, tenon {seconds:.2f} s: {ratio:.2f} times; {megabytes:.0f} MB")


main(*sys.argv[1:])
