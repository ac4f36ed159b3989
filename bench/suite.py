#!/usr/bin/env python3
"""Times vmexe beside its peers on ever-changing shapes.

It obtains the models, checks every engine's outputs, and prints Markdown tables.
docs/performance.md describes the method and what to install.
"""

import argparse
import json
import secrets
import subprocess
import sys
import tempfile
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from harness.loaders import LOADERS, OURS
from harness.measure import Plan, measure
from harness.operations import operations_of
from harness.report import Result, draw_chart, footprint_table, speed_table
from harness.selection import add_selection, selected


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add_selection(parser)
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[1] / "build")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=0.3, help="of each round, for vmexe")
    parser.add_argument("--seed", type=int, default=secrets.randbits(32))
    parser.add_argument(
        "--peers", nargs="+", choices=LOADERS, help="the first decides what is right"
    )
    parser.add_argument("--no-memory", action="store_true")
    parser.add_argument("--chart", type=Path)
    return parser.parse_args()


def peak_gflops(build: Path) -> float:
    command = [str(build / "bin/vmexe_bench"), "--benchmark_filter=Peak", "--benchmark_format=json"]
    return float(json.loads(subprocess.check_output(command))["benchmarks"][0]["GFLOP/s"])


def main() -> None:
    arguments = parse_arguments()
    sys.path.insert(0, str(arguments.build / "python"))
    plan = Plan(
        arguments.peers,
        arguments.seed,
        arguments.rounds,
        arguments.seconds,
        not arguments.no_memory,
    )
    results = []
    for workload, source in selected(arguments):
        with tempfile.TemporaryDirectory() as folder:
            compiled = Path(folder) / "model.vmexe"
            import_module("vmexe").compile(
                source,
                compiled,
                precision=workload.precision,
                shapes=workload.shapes,
                inputs=workload.inputs,
                outputs=workload.outputs,
            )
            counts = arguments.suite == "float32"
            operations = operations_of(workload, source, plan.timed_seeds[0]) if counts else 0
            for threads in arguments.threads:
                results.append(
                    Result(
                        workload,
                        threads,
                        measure(workload, source, compiled, threads, plan),
                        operations,
                    )
                )
                print(f"{workload.name}, {threads}: {results[-1].ratio:.2f}", file=sys.stderr)

    peak = peak_gflops(arguments.build)
    peers = {name for result in results for name in result.figures} - {OURS}
    print(
        f"Seed {plan.seed};",
        *(f"{peer} {version(LOADERS[peer].distribution)};" for peer in sorted(peers)),
        f"peak {peak:.0f} GFLOP/s a core.",
    )
    for threads in arguments.threads:
        own = [result for result in results if result.threads == threads]
        print(f"\nThreads: {threads}\n\n{speed_table(own, peak)}\n\n{footprint_table(own)}")
    if arguments.chart:
        draw_chart(results, arguments.chart)


if __name__ == "__main__":
    main()
