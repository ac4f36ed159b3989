#!/usr/bin/env python3
"""Times each operator alone beside its peers, and lists the cases, the worst ratio first.

Every engine has a process, and is called from Python. The engines take turns for several rounds.
A time is the best round's median, and the noise is how far the second best round is from that.
"""

import argparse
import multiprocessing
import re
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from statistics import geometric_mean, median
from tempfile import TemporaryDirectory

import numpy as np
import onnx
from harness.loaders import LOADERS, OURS
from harness.report import row, table
from harness.workloads import Workload, single
from sweep import CASES
from zoo.agreement import Outputs, check_steps

PEERS = "onnxruntime", "openvino"
SETTLING_SECONDS = 0.03  # For the idle threads of the engine before.
TINY_SECONDS = 2e-6  # Below this, our time is mostly that of the call.


class Worker:
    """The side of an engine that lives in its process."""

    def load(self, engine: str, number: int, path: Path, threads: int) -> Outputs:
        feeds = CASES[number].arrays(constant=False)
        workload = Workload("", "", "", single(lambda _: feeds), repeats_shapes=True)
        loader = LOADERS[engine]
        self.call = partial(
            loader.load(import_module(loader.module), path, threads, workload), feeds
        )
        return [np.array(output) for output in self.call()]

    def time(self, seconds: float) -> float:
        times: list[float] = []
        deadline = time.perf_counter() + seconds
        while (start := time.perf_counter()) < deadline or len(times) < 3:
            self.call()
            times.append(time.perf_counter() - start)
        return median(times)


WORKER = Worker()


def load(engine: str, number: int, path: Path, threads: int) -> Outputs | None:
    """None from a peer that lacks the operator."""
    try:
        return WORKER.load(engine, number, path, threads)
    except Exception:
        if engine == OURS:
            raise
        return None


def time_loaded(seconds: float) -> float:
    return WORKER.time(seconds)


@dataclass
class Result:
    name: str
    rounds: dict[str, list[float]]  # Of each engine that is right, the best first.

    @property
    def peer(self) -> str:
        return min(self.rounds.keys() - {OURS}, key=lambda name: self.rounds[name])

    @property
    def ratio(self) -> float:
        return self.rounds[self.peer][0] / self.rounds[OURS][0]

    @property
    def noise(self) -> float:
        return sum(self.rounds[name][1] / self.rounds[name][0] - 1 for name in (OURS, self.peer))

    def row(self) -> str:
        times = (
            f"{self.rounds[n][0] * 1e6:.1f}" if n in self.rounds else "" for n in (OURS, *PEERS)
        )
        return row(self.name, *times, f"{self.ratio:.2f}", f"{self.noise:.0%}")


def agree(number: int, actual: Outputs | None, expected: Outputs) -> bool:
    if actual is None or CASES[number].operator.startswith("Random"):
        return actual is not None
    try:
        check_steps(actual, expected)
    except AssertionError:
        return False
    return True


def measure(
    number: int, engines: dict[str, ProcessPoolExecutor], arguments: argparse.Namespace
) -> Result:
    with TemporaryDirectory() as folder:
        path = Path(folder) / "model.onnx"
        onnx.save(CASES[number].model(), path)
        outputs = {
            name: engine.submit(load, name, number, path, arguments.threads).result()
            for name, engine in engines.items()
        }
    ours = outputs[OURS] or []
    rounds: dict[str, list[float]] = {
        name: [] for name in engines if agree(number, outputs[name], ours)
    }
    if len(rounds) == 1:
        raise AssertionError(f"no peer confirms the result of {CASES[number]}")
    for _ in range(arguments.rounds):
        for name, times in rounds.items():
            time.sleep(SETTLING_SECONDS * (arguments.threads > 1))
            times.append(engines[name].submit(time_loaded, arguments.seconds).result())
    return Result(str(CASES[number]), {name: sorted(times) for name, times in rounds.items()})


def summarize(results: list[Result]) -> str:
    longer = [result.ratio for result in results if result.rounds[OURS][0] > TINY_SECONDS]
    slower = sum(result.ratio * (1 + result.noise) < 1 for result in results)
    return (
        f"{len(results)} cases, {slower} of them slower by more than their noise. "
        f"Geometric mean {geometric_mean(result.ratio for result in results):.2f}, "
        f"or {geometric_mean(longer or [1]):.2f} over the {len(longer)} that take over 2 µs."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a regular expression for the cases")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=3, choices=range(2, 20), metavar="ROUNDS")
    parser.add_argument("--seconds", type=float, default=0.01, help="of each round")
    arguments = parser.parse_args()
    results = []
    with ExitStack() as stack:
        spawn = multiprocessing.get_context("spawn")
        engines = {
            name: stack.enter_context(ProcessPoolExecutor(1, spawn)) for name in (OURS, *PEERS)
        }
        for number, case in enumerate(CASES):
            if re.search(arguments.only, str(case)):
                results.append(measure(number, engines, arguments))
    results.sort(key=lambda result: result.ratio)
    titles = [f"{LOADERS[name].title} (µs)" for name in (OURS, *PEERS)]
    print(table(["Case", *titles, "Ratio", "Noise"], (result.row() for result in results)))
    print(f"\n{summarize(results)}")


if __name__ == "__main__":
    main()
