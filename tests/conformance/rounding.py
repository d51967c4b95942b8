"""Finds the elements of a graph's results that rounding alone decides.

Such are floor(x) where x is nearly whole, and 1 / x where x is a zero of either sign. Copies of the
graph are made in which the result of each arithmetic node is off by an ulp or two, and in which
zeros take a random sign. Inputs and constants stay exact, and so do sums that cancel to zero.
"""

import random
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

COPIES = 16
EPSILON = {"f16": 2.0**-10, "f32": 2.0**-23, "f64": 2.0**-52}
ROUNDS = re.compile(
    r"Add.*|Sub|Mul|.*Div|Sum|.*Mean|ReduceSum|Pow|Sqrt|Rsqrt|Square.*|Reciprocal|Exp|Expm1|Log.*|"
    r"Erf|Tanh|Sin|.*Sigmoid|Soft.*|.*MatMul.*|Gemm|.*Conv.*|.*Norm.*|BiasAdd|A.*Pool|LeakyRelu"
)
NODE = re.compile(r"(?m)^ *(\w+) = (\w+)(\(.*\))  # (f16|f32|f64)\[.*$")


def disturbed_copies(tenon: str, model: Path) -> Iterator[Path]:
    """Each is written beside the model, over the last."""
    ending = model.suffix
    # A GraphDef is printed with its functions at their calls, where they have types.
    text = model.with_suffix(".tn") if ending == ".onnx" else model
    typed = subprocess.run(
        [tenon, "print", text, "--types", "--full"], capture_output=True, text=True, check=True
    )
    rng = random.Random(0)

    def disturb(node: re.Match[str]) -> str:
        name, op, rest, dtype = node.groups()
        error = rng.choice((-2, -1, 1, 2)) * EPSILON[dtype] if ROUNDS.fullmatch(op) else 0

        def constant(part: str, value: float) -> str:
            if ending == ".onnx":
                return f"{name}/{part} = const {dtype}({value!r})"
            # The control edge puts it in the node's frame.
            return f"{name}/{part} = Const(^{name}/exact, dtype={dtype}, value={dtype}({value!r}))"

        sign = rng.choice((-1, 1))  # sign * (sign * x + 0) gives each zero that sign.
        lines = [
            constant("before", sign * (1 + error)),
            constant("zero", 0),
            constant("after", sign),
        ]
        lines += [
            f"{name}/exact = {op}{rest}",
            f"{name}/scaled = Mul({name}/exact, {name}/before)",
            f"{name}/signed = Add({name}/scaled, {name}/zero)",
            f"{name} = Mul({name}/signed, {name}/after)",
        ]
        has_other_results = re.search(rf"\b{name}:\d", typed.stdout) or op in (
            "Enter",
            "Merge",
            "NextIteration",
        )
        return node[0] if has_other_results else "\n".join(lines)

    source, copy = text.with_suffix(".disturbed.tn"), text.with_suffix(".disturbed" + ending)
    for _ in range(COPIES):
        source.write_text(NODE.sub(disturb, typed.stdout))
        subprocess.run([tenon, "print", source, "-o", copy], capture_output=True, check=True)
        yield copy
