"""Which workloads to run."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

from harness.further_workloads import FURTHER
from harness.other_workloads import BFLOAT16, PADDLE, QUANTIZED, TENSORFLOW, TFLITE
from harness.workloads import FLOAT32, Workload

SUITES = {
    "float32": FLOAT32,
    "further": FURTHER,
    "quantized": QUANTIZED,
    "bfloat16": BFLOAT16,
    "tflite": TFLITE,
    "tensorflow": TENSORFLOW,
    "paddle": PADDLE,
}
BY_NAME = {workload.name: workload for suite in SUITES.values() for workload in suite}


def add_selection(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("only", nargs="*", help="parts of the names of the workloads to run")
    parser.add_argument("--suite", choices=SUITES, default="float32")
    parser.add_argument(
        "--published", type=Path, help="a folder with the models that cannot be downloaded by name"
    )


def selected(arguments: argparse.Namespace) -> Iterator[tuple[Workload, Path]]:
    """The chosen workloads, each with its model."""
    for workload in SUITES[arguments.suite]:
        if not any(part.lower() in workload.name.lower() for part in arguments.only or [""]):
            continue
        if not isinstance(workload.model, str):
            yield workload, workload.model()
        elif arguments.published and (found := list(arguments.published.rglob(workload.model))):
            yield workload, found[0]
        else:
            print(
                f"{workload.name} is left out: --published lacks {workload.model}", file=sys.stderr
            )
