#!/usr/bin/env python3
"""Times each way in to vmexe on one request of each workload, at the default number of threads.

They are `vmc` beside ONNX Runtime's load, `vmrun` from its start to its exit, and a warm call in
a native process and from Python. A time is a median.
"""

import argparse
import re
import subprocess
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from importlib import import_module
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
from harness.engines import Engine
from harness.report import ms, row, table
from harness.selection import add_selection, selected
from harness.workloads import Workload
from zoo.agreement import Outputs
from zoo.requests import Feeds


def seconds_of(call: Callable[[], object], least_seconds: float) -> float:
    times: list[float] = []
    while len(times) < 3 or sum(times) < least_seconds:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return median(times)


def compiling_seconds(vmc: Path, source: Path, executable: Path) -> float:
    executable.unlink(missing_ok=True)
    start = time.perf_counter()
    subprocess.check_call([vmc, source, "-o", executable])
    return time.perf_counter() - start


def loading_seconds(workload: Workload, source: Path) -> float:
    """In a fresh process, which has imported the package."""
    with closing(Engine("onnxruntime", workload)) as engine:
        return float(engine.call("load", source, 0))


def measure(workload: Workload, source: Path, binaries: Path, folder: Path) -> str:
    executable, inputs = folder / "model.vmexe", folder / "in.npz"
    compile_and_load = [
        (compiling_seconds(binaries / "vmc", source, executable), loading_seconds(workload, source))
        for _ in range(5)
    ]
    compiling, loading = (median(times) for times in zip(*compile_and_load, strict=True))

    session = import_module("vmexe").InferenceSession(executable)
    calls: list[Feeds] = []

    def record(feeds: Feeds) -> Outputs:
        calls.append(dict(feeds))
        outputs: Outputs = session.run(None, feeds)
        return outputs

    workload.draw(np.random.default_rng(0))(record)
    np.savez(inputs, allow_pickle=False, **calls[0])
    command = [str(binaries / "vmrun"), str(executable), f"--input={inputs}"]
    process = seconds_of(partial(subprocess.check_output, command), 0.5)
    (native,) = re.findall(rb"p50 +([\d.]+)", subprocess.check_output([*command, "--bench"]))
    python = seconds_of(partial(session.run, None, calls[0]), 1)
    return row(
        workload.name,
        f"{executable.stat().st_size / 1e6:.1f}",
        ms(compiling),
        ms(loading),
        f"{compiling / loading:.2f}",
        *map(ms, (process, float(native) / 1e3, python)),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_selection(parser)
    parser.add_argument("--bin", type=Path, default=Path(__file__).parents[1] / "build/bin")
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        rows = [measure(*each, arguments.bin, Path(folder)) for each in selected(arguments)]
    titles = [
        "Workload",
        "MB",
        "vmc",
        "ONNX Runtime's load",
        "Share",
        "vmrun",
        "Native call",
        "Python call",
    ]
    print(table(titles, rows))


if __name__ == "__main__":
    main()
