#!/usr/bin/env python3
"""Measures throughput and latency when several threads send MiniLM sentences to one session.

Each caller sends its next request as soon as it has an answer.
"""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import vmexe
import zoo
from harness.loaders import LOADERS, OURS
from harness.report import row, table
from harness.selection import BY_NAME
from harness.workloads import Request, Run

WORKLOAD = BY_NAME["MiniLM, one sentence"]
# With 0 threads, an engine chooses for itself.
ENGINES = [(OURS, 0), (OURS, 1), ("onnxruntime", 0), ("onnxruntime", 1)]


def play(run: Run, requests: list[Request], callers: int) -> tuple[float, list[float]]:
    def latency(request: Request) -> float:
        start = time.perf_counter()
        request(run)
        return time.perf_counter() - start

    time.sleep(0.2)  # For the last engine's threads to stop spinning.
    start = time.perf_counter()
    with ThreadPoolExecutor(callers) as pool:
        latencies = list(pool.map(latency, requests))
    return time.perf_counter() - start, latencies


def measure(runs: list[Run], callers: int, rounds: int) -> list[str]:
    random = np.random.default_rng()
    seconds = [0.0] * len(runs)
    latencies: list[list[float]] = [[] for _ in runs]
    for _ in range(rounds):
        requests = [WORKLOAD.draw(random) for _ in range(300)]
        for index, run in enumerate(runs):
            total, each = play(run, requests, callers)
            seconds[index] += total
            latencies[index] += each
    return [
        f"{len(each) / total:.0f} ({1e3 * np.quantile(each, 0.99):.3g})"
        for total, each in zip(seconds, latencies, strict=True)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    source = zoo.obtain("minilm", "download")
    with TemporaryDirectory() as folder:
        vmexe.compile(source, executable := Path(folder) / "model.vmexe")
        runs = [
            LOADERS[name].load(
                import_module(name), executable if name == OURS else source, threads, WORKLOAD
            )
            for name, threads in ENGINES
        ]
    request = WORKLOAD.draw(np.random.default_rng())
    for run in runs:
        WORKLOAD.check(request(run), request(runs[-1]))
    titles = [LOADERS[name].title + ", 1 thread each" * threads for name, threads in ENGINES]
    rows = [row(callers, *measure(runs, callers, rounds)) for callers in (1, 2, 16)]
    print(table(["Callers", *titles], rows))


if __name__ == "__main__":
    main()
