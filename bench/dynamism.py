#!/usr/bin/env python3
"""Measures what ever-changing shapes cost vmexe itself, on the suite's workloads.

It compares shapes that are new with the same ones repeated, and the dynamic executable
with one compiled for a single shape.
"""

import argparse
import time
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import vmexe
from harness.report import row, table
from harness.selection import add_selection, selected
from harness.workloads import Request, Run, Workload
from zoo.agreement import Outputs
from zoo.requests import Feeds

SECONDS = 1.5  # For each comparison.


def seconds_of(request: Request, run: Run) -> float:
    start = time.perf_counter()
    request(run)
    return time.perf_counter() - start


def runner(executable: bytes) -> Run:
    return partial(vmexe.InferenceSession(executable, threads=1).run, None)


def new_over_repeated(workload: Workload, run: Run, random: np.random.Generator) -> float:
    ratios: list[float] = []
    end = time.monotonic() + SECONDS
    while time.monotonic() < end or len(ratios) < 4:
        # Others come between, so that a repeated request finds its data no nearer than a new one.
        requests = [workload.draw(random) for _ in range(2)]
        new = [seconds_of(request, run) for request in requests]
        ratios += [
            first / seconds_of(request, run) for first, request in zip(new, requests, strict=True)
        ]
    return median(ratios)


def dynamic_over_fixed(source: Path, request: Request, run: Run) -> float:
    calls: list[Feeds] = []

    def record(feeds: Feeds) -> Outputs:
        calls.append(dict(feeds))
        return run(feeds)

    request(record)
    feeds = calls[-1]
    fixed = runner(
        vmexe.compile(source, shapes={name: array.shape for name, array in feeds.items()})
    )
    ratios: list[float] = []
    end = time.monotonic() + SECONDS
    while time.monotonic() < end or len(ratios) < 4:
        dynamic_time, fixed_time = (
            min(seconds_of(lambda call: call(feeds), engine) for _ in range(3))
            for engine in (run, fixed)
        )
        ratios.append(dynamic_time / fixed_time)
    return median(ratios)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_selection(parser)
    random = np.random.default_rng()
    rows = []
    for workload, source in selected(parser.parse_args()):
        run = runner(vmexe.compile(source))
        ratios = (
            new_over_repeated(workload, run, random),
            dynamic_over_fixed(source, workload.draw(random), run),
        )
        rows.append(row(workload.name, *(f"{ratio - 1:+.1%}" for ratio in ratios)))
    print(table(["Workload", "New, over repeated", "Dynamic, over fixed"], rows))


if __name__ == "__main__":
    main()
