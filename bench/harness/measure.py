"""One workload on all engines, at one number of threads."""

import sys
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

import numpy as np
from zoo.agreement import Outputs

from harness.engines import Engine
from harness.loaders import OURS
from harness.workloads import Workload

CHECKED_REQUESTS = 3
QUICK_LOAD_SECONDS = 0.001  # One such load is mostly noise, so the median of several counts.
SETTLING_SECONDS = 0.3  # The idle threads of the engine before spin on, in Paddle for 0.2.


@dataclass
class Plan:
    peers: list[str] | None  # Instead of a workload's own.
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


def restart(name: str, workload: Workload, path: Path, threads: int, seed: int) -> Figures:
    with closing(Engine(name, workload)) as engine:
        return start(engine, path, threads, seed)


def checked_outputs(engine: Engine, seed: int) -> list[Outputs]:
    engine.call("draw", seed + 1, CHECKED_REQUESTS)
    outputs: list[Outputs] = engine.call("outputs")
    return outputs


def measure(
    workload: Workload, source: Path, compiled: Path, threads: int, plan: Plan
) -> dict[str, Figures]:
    """A wrong result of ours stops everything. A peer that fails is left out."""
    peers = plan.peers or workload.peers
    paths = {OURS: compiled} | dict.fromkeys(peers, source)
    with closing(Engine(workload.referee or peers[0], workload)) as referee:
        referee.call("load", source, threads)
        expected = checked_outputs(referee, plan.seed)

    engines: dict[str, Engine] = {}
    figures: dict[str, Figures] = {}
    with ExitStack() as stack:
        for name, path in paths.items():
            engine = stack.enter_context(closing(Engine(name, workload)))
            try:
                first = start(engine, path, threads, plan.seed)
                for actual, wanted in zip(
                    checked_outputs(engine, plan.seed), expected, strict=True
                ):
                    if name == OURS or not workload.referee:
                        workload.check(actual, wanted)
            except Exception as error:
                if name == OURS:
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

    for name in figures if plan.memory and figures[OURS].load < QUICK_LOAD_SECONDS else []:
        starts = [
            figures[name],
            *(restart(name, workload, paths[name], threads, plan.seed) for _ in range(2)),
        ]
        figures[name].load = median(each.load for each in starts)
        figures[name].first = median(each.first for each in starts)
    for name in figures if plan.memory else []:
        figures[name].private_bytes = private_peak(
            name, workload, paths[name], threads, plan.seed, max(count, 3)
        )
    return figures
