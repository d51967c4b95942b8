"""Measures how each command grows: CPU time and peak memory at n and at 10n, for many shapes of
graph, named as SHAPE or SHAPE=N. The status is 1 if anything grows too fast.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from scaling import SHAPES

WORST_RATIO = 15  # For ten times the size.
NOISE_SECONDS = 0.15  # Below this, a ratio says little.
NOISE_MB = 60
CPU_LIMIT = 8

Cost = tuple[float, float, int]

COMMANDS = {
    "opt": "opt {model} -o {out} --threads 1",
    "no-verify": "opt {model} -o {out} --no-verify --threads 1",
    "verify-each": "opt {model} --verify-each --threads 1",
    "shapes": "shapes {model}",
    "run": "run {model} --save {folder}/results.npz --threads 1",
    "verify": "verify {model} {model} --per-tensor --threads 1",
    "print": "print {model} --types",
    "parse": "print {text} -o {folder}/again.{ending}",
    "info": "info {model}",
    "check": "check {model}",
    "reduce": "reduce {model} -o {folder}/small.{ending} --threads 1 -- false {{}}",
    "draw": "draw {model}",
    "diff": "draw {model} {out}",
    "cost": "info {model} --cost",
    "report": "opt {model} --report {folder}/report.html --threads 1",
    "page": "draw {model} -o {folder}/page.html",
    "rules": "opt {model} --rules {folder}/own.rules -p own --threads 1",
    "opset": "opt {model} -p opset=21 --threads 1",
    "lower": "opt {model} -p lower=BatchNormalization:Split --threads 1",
    "float16": "opt {model} -p float16 --threads 1",
    "rename": "opt {model} -p rename={input}=renamed --threads 1",
}

RULES = """pass own
rule drop-identity  Identity(x) becomes x
rule spell-relu  Relu(x) becomes Max(x, 0)
"""


def limit() -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_LIMIT, CPU_LIMIT))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def measure(command: list[str], folder: Path) -> Cost:
    """Returns CPU seconds, peak megabytes and the exit status."""
    memory = folder / "memory"
    tenon, subcommand, *arguments = command
    with open(folder / "errors", "w") as errors:
        child = subprocess.Popen(
            ["time", "-qf", "%M", "-o", memory, tenon, subcommand, "--max-memory=3G", *arguments],
            stdout=subprocess.DEVNULL,
            stderr=errors,
            preexec_fn=limit,
        )
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    return usage.ru_utime + usage.ru_stime, int(memory.read_text()) / 1024, child.returncode


def measure_all(
    tenon: str, name: str, n: int, commands: list[str], folder: Path
) -> dict[str, Cost]:
    generate, _, ending = SHAPES[name]
    text, model, out = (folder / f"{name}_{n}.{end}" for end in ("tn", ending, "out." + ending))
    text.write_text("\n".join(generate(n)) + "\n")
    subprocess.run(
        [tenon, "print", text, "-o", model], check=True, stdout=subprocess.DEVNULL, timeout=120
    )
    places = {"text": text, "model": model, "out": out, "folder": folder, "ending": ending}
    places["input"] = (
        next(line for line in generate(n) if " = input" in line).split(" = input")[0].split()[-1]
    )
    (folder / "own.rules").write_text(RULES)
    return {
        c: measure([tenon, *(word.format(**places) for word in COMMANDS[c].split())], folder)
        for c in commands
    }


def compare(tenon: str, name: str, n: int, commands: list[str], folder: Path) -> bool:
    """Prints a line for each command, and returns whether all grew slowly enough."""
    small, large = (measure_all(tenon, name, size, commands, folder) for size in (n, 10 * n))
    fine = True
    for command in commands:
        (time_a, mb_a, _), (time_b, mb_b, status) = small[command], large[command]
        steep = (
            time_b > max(WORST_RATIO * time_a, NOISE_SECONDS)
            or mb_b > max(WORST_RATIO * mb_a, NOISE_MB)
            or status > 128
        )
        fine &= not steep
        print(
            f"{name + '=' + str(n):30} {command:12} {time_a:6.3f} ->{time_b:6.2f} s x{time_b / time_a:<6.1f}"
            f"{mb_a:5.0f} ->{mb_b:5.0f} MB  {f'status {status} ' if status else ''}{'STEEP' if steep else ''}",
            flush=True,
        )
    return fine


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tenon")
    parser.add_argument("shapes", nargs="*", default=list(SHAPES))
    parser.add_argument("--commands", default=",".join(COMMANDS))
    parser.add_argument("--keep", type=Path, help="a folder in which the models stay")
    args = parser.parse_args()
    fine = True
    with tempfile.TemporaryDirectory() as scratch:
        for name, _, n in (word.partition("=") for word in args.shapes):
            fine &= compare(
                args.tenon,
                name,
                int(n or SHAPES[name][1]),
                args.commands.split(","),
                args.keep or Path(scratch),
            )
    sys.exit(0 if fine else 1)


if __name__ == "__main__":
    main()
