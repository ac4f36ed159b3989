"""One workload on all engines, at one number of threads."""

import sys
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from harness.engines import OURS, Engine
from harness.workloads import Workload

CHECKED_REQUESTS = 3
SETTLING_SECONDS = 0.1  # For the idle threads of the engine before to stop spinning.


@dataclass
class Plan:
    engines: list[str]  # Ours, then the peer that decides what is right, then any others.
    seed: int
    rounds: int
    seconds: float  # For each round of ours.
    memory: bool

    @property
    def timed_seeds(self) -> range:
        return range(self.seed + 2, self.seed + 2 + self.rounds)


@dataclass
class Figures:
    load: float
    first: float  # From the file to the first result.
    latencies: list[float] = field(default_factory=list)
    private_bytes: int = 0

    @property
    def mean(self) -> float:
        return float(np.mean(self.latencies))

    @property
    def p99(self) -> float:
        return float(np.percentile(self.latencies, 99))


def start(engine: Engine, path: Path, threads: int, seed: int) -> Figures:
    engine.call("draw", seed, 1)
    time.sleep(SETTLING_SECONDS)
    load = engine.call("load", path, threads)
    return Figures(load, load + engine.call("play")[0])


def private_peak(
    name: str, workload: Workload, path: Path, threads: int, seed: int, count: int
) -> int:
    with closing(Engine(name, workload)) as engine:
        engine.call("draw", seed, count)
        idle = engine.private_bytes()
        engine.watch("load", path, threads)
        engine.watch("play")
        return engine.peak_bytes - idle


def measure(
    workload: Workload, source: Path, compiled: Path, threads: int, plan: Plan
) -> dict[str, Figures]:
    """A wrong result of ours stops everything. A further peer that fails is left out."""
    paths = dict.fromkeys(plan.engines, source) | {OURS: compiled}
    engines: dict[str, Engine] = {}
    figures: dict[str, Figures] = {}
    outputs = {}
    with ExitStack() as stack:
        for name in sorted(plan.engines, key=lambda name: name != plan.engines[1]):
            engine = stack.enter_context(closing(Engine(name, workload)))
            try:
                first = start(engine, paths[name], threads, plan.seed)
                engine.call("draw", plan.seed + 1, CHECKED_REQUESTS)
                outputs[name] = engine.call("outputs")
                for actual, expected in zip(outputs[name], outputs[plan.engines[1]], strict=True):
                    workload.check(actual, expected)
            except Exception as error:
                if name in plan.engines[:2]:
                    raise
                print(
                    f"{name} is left out of {workload.name}: {' '.join(str(error).split())[:200]}",
                    file=sys.stderr,
                )
            else:
                engines[name], figures[name] = engine, first

        count = int(np.clip(plan.seconds / np.mean(engines[OURS].call("play")), 1, 200))
        for seed in plan.timed_seeds:
            for name, engine in engines.items():
                engine.call("draw", seed, count)
                time.sleep(SETTLING_SECONDS)
                figures[name].latencies += engine.call("play")

    for name in figures if plan.memory else []:
        figures[name].private_bytes = private_peak(
            name, workload, paths[name], threads, plan.seed, max(count, 3)
        )
    return figures
