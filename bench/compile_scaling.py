#!/usr/bin/env python3
"""Measures vmc's time and memory on graphs of 10,000 and of 100,000 nodes."""

import argparse
import os
import re
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx
import onnx.parser
from harness.report import row, table

NODES = 10_000, 100_000
INPUTS = "float[n, 8, h, w] x0, bool c"
WEIGHTS = "float[8, 8, 1, 1] k = {" + ", ".join(["0.1"] * 64) + "}, int64[1] first = {0}"


def nested_ifs(i: int) -> str:
    nodes = f"t{i}_0 = Neg(x{i})"
    for depth in range(24):
        taken = f"t () => (float[] t{i}_{depth}) {{ {nodes} }}"
        other = f"e () => (float[] e{i}_{depth}) {{ e{i}_{depth} = Abs(x{i}) }}"
        nodes = f"t{i}_{depth + 1} = If(c) <then_branch = {taken}, else_branch = {other}>"
    return f"{nodes} x{i + 1} = Relu(t{i}_24)"


# The text of a step from x{i} to the next, and how many nodes it has.
STEPS: dict[str, tuple[Callable[[int], str], int]] = {
    "Elementwise": (lambda i: f"a{i} = Tanh(x{i}) x{i + 1} = Add(a{i}, x0)", 2),
    "Residual convolutions": (
        lambda i: f"a{i} = Conv(x{i}, k) b{i} = Relu(a{i}) x{i + 1} = Add(b{i}, x{i})",
        3,
    ),
    "Shape arithmetic": (
        lambda i: (
            f"s{i} = Shape(x{i}) n{i} = Gather(s{i}, first) a{i} = Slice(x{i}, first, n{i})"
            f" b{i} = Concat<axis=0>(a{i}, x0) x{i + 1} = Softmax(b{i})"
        ),
        5,
    ),
    "Ifs, 24 deep": (nested_ifs, 50),
}


def save_chain(step: Callable[[int], str], count: int, folder: Path) -> None:
    nodes = "\n".join(map(step, range(count)))
    header = f'<ir_version: 10, opset_import: ["": 22]> model ({INPUTS}) => (float[] x{count})'
    onnx.save(onnx.parser.parse_model(f"{header} <{WEIGHTS}> {{ {nodes} }}"), folder / "model.onnx")


def time_and_memory(vmc: Path, folder: Path) -> list[str]:
    start = time.perf_counter()
    # GNU time, as a child of this process would inherit its peak of memory.
    command = ["/usr/bin/time", "--format=%M", os.fspath(vmc), "model.onnx"]
    result = subprocess.run(command, cwd=folder, check=True, stderr=subprocess.PIPE)
    return [f"{time.perf_counter() - start:.2f}", f"{int(result.stderr) / 1024:.0f}"]


def instructions(vmc: Path, folder: Path) -> list[str]:
    command = ["valgrind", "--tool=cachegrind", "--cache-sim=no", os.fspath(vmc), "model.onnx"]
    result = subprocess.run(command, cwd=folder, check=True, stderr=subprocess.PIPE, text=True)
    (count,) = re.findall(r"I +refs: +([\d,]+)", result.stderr)
    return [f"{int(count.replace(',', '')) / 1e9:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vmc", type=Path, default=Path("build/bin/vmc"))
    parser.add_argument("--instructions", action="store_true", help="count them, with Valgrind")
    arguments = parser.parse_args()
    measure = instructions if arguments.instructions else time_and_memory
    first, *others = ["billions of instructions"] if arguments.instructions else ["seconds", "MiB"]
    rows = []
    with TemporaryDirectory() as folder:
        for name, (step, size) in STEPS.items():
            cells = []
            for nodes in NODES:
                save_chain(step, nodes // size, Path(folder))
                cells += measure(arguments.vmc.resolve(), Path(folder))
            rows.append(row(name, *cells))
    titles = [title for nodes in NODES for title in (f"{nodes:,} nodes: {first}", *others)]
    print(table(["Graph", *titles], rows))


if __name__ == "__main__":
    main()
