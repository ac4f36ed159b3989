#!/usr/bin/env python3
"""Times `vmrun --bench` beside ONNX Runtime, and prints a Markdown table.

Each FOLDER holds one .onnx file and one or more subfolders of input_0.npy,
input_1.npy and so on. A model's time is the geometric mean, over its input sets,
of the median latency. The engines take turns, each in a process of its own, and
the best of several rounds counts. Wrong outputs stop the run. ONNX Runtime is called
from Python and vmrun is not, so the time of a Python call that does nothing is
taken off ONNX Runtime's.
"""

import argparse
import multiprocessing
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from onnx import ValueInfoProto, helper

SECONDS_PER_MEASUREMENT = 1.0  # As long as `vmrun --bench` takes.
TOLERANCE = 1e-3  # As a share of an output's largest magnitude.

Arrays = list[NDArray[np.generic]]


def input_sets(folder: Path) -> list[list[Path]]:
    return [
        sorted(first.parent.glob("input_*.npy"), key=lambda path: int(path.stem.split("_")[1]))
        for first in sorted(folder.glob("*/input_0.npy"))
    ]


def median_ms(call: Callable[[], object], seconds: float) -> float:
    times = []
    deadline = time.perf_counter() + seconds
    while (start := time.perf_counter()) < deadline:
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e3


def idle_model(feeds: dict[str, NDArray[np.generic]]) -> bytes:
    """A model that takes these inputs and does nothing with them."""
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), None)
        for name, array in feeds.items()
    ]
    node = helper.make_node("Constant", [], ["nothing"], value_int=0)
    graph = helper.make_graph([node], "idle", inputs, [ValueInfoProto(name="nothing")])
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 19)])
    return bytes(model.SerializeToString())


def run_onnxruntime(model: Path, inputs: list[Path], threads: int) -> tuple[float, Arrays]:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime  # After the line above, and only in the child process.

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model, options)
    ports = session.get_inputs()
    feeds = {port.name: np.load(path) for port, path in zip(ports, inputs, strict=True)}
    idle = onnxruntime.InferenceSession(idle_model(feeds), options)
    overhead = median_ms(lambda: idle.run(None, feeds), SECONDS_PER_MEASUREMENT / 10)
    total = median_ms(lambda: session.run(None, feeds), SECONDS_PER_MEASUREMENT)
    return total - overhead, session.run(None, feeds)


def run_vmexe(
    vmrun: Path, executable: Path, inputs: list[Path], threads: int
) -> tuple[float, Arrays]:
    archive = executable.with_suffix(".npz")
    command = [vmrun, executable, "--bench", f"--threads={threads}", f"--output={archive}"]
    report = subprocess.check_output([*map(str, command), *(f"--input={p}" for p in inputs)])
    (median,) = re.findall(rb"p50 +([\d.]+)", report)
    return float(median), list(np.load(archive).values())


def time_both(
    binaries: Path, model: Path, inputs: list[Path], threads: int, rounds: int
) -> tuple[float, float]:
    ours, theirs = [], []
    with tempfile.TemporaryDirectory() as scratch:
        executable = Path(scratch) / "model.vmexe"
        subprocess.run([binaries / "vmc", model, "-o", executable], check=True)
        for _ in range(rounds):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
                their_time, expected = child.submit(
                    run_onnxruntime, model, inputs, threads
                ).result()
            our_time, actual = run_vmexe(binaries / "vmrun", executable, inputs, threads)
            for got, want in zip(actual, expected, strict=True):
                scale = max(float(np.abs(want.astype(np.float64)).max(initial=0)), 1e-3)
                np.testing.assert_allclose(
                    got.astype(np.float64), want.astype(np.float64), rtol=0, atol=TOLERANCE * scale
                )
            ours.append(our_time)
            theirs.append(their_time)
    return min(ours), min(theirs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", metavar="FOLDER", type=Path, nargs="+")
    parser.add_argument("--bin", type=Path, default=Path("build/bin"))
    parser.add_argument("--threads", type=int, action="append", help="default: 1 and 2")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    for threads in args.threads or [1, 2]:
        print(f"\n| Model, {threads} thread(s) | vmexe (ms) | ONNX Runtime (ms) | Ratio |")
        print("| --- | ---: | ---: | ---: |")
        ratios = []
        for folder in args.folders:
            (model,) = folder.glob("*.onnx")
            pairs = [
                time_both(args.bin, model, inputs, threads, args.rounds)
                for inputs in input_sets(folder)
            ]
            ours, theirs = (statistics.geometric_mean(side) for side in zip(*pairs, strict=True))
            ratios.append(theirs / ours)
            print(f"| {folder.name} | {ours:.4g} | {theirs:.4g} | {ratios[-1]:.2f} |", flush=True)
        print(f"| **Geometric mean** | | | **{statistics.geometric_mean(ratios):.2f}** |")


if __name__ == "__main__":
    main()
