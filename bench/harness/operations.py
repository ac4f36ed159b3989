"""Counts the arithmetic in a workload's products, from the shapes in ONNX Runtime's profile."""

import json
import math
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime

from harness.workloads import Workload


def multiply_adds(operator: str, inputs: list[list[int]], outputs: list[list[int]]) -> int:
    match operator:
        case "Conv":
            return math.prod(outputs[0]) * math.prod(inputs[1][1:])
        case "ConvTranspose":
            return math.prod(inputs[0]) * math.prod(inputs[1][1:])
        case "MatMul":
            return math.prod(outputs[0]) * inputs[0][-1]
        case "Gemm":
            return math.prod(inputs[0]) * outputs[0][-1]
        case "LSTM" | "GRU":
            return math.prod(inputs[0][:2]) * (math.prod(inputs[1]) + math.prod(inputs[2]))
    return 0


def operations_of(workload: Workload, path: Path, seed: int) -> int:
    """In the request that this seed draws first."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_session_config_entry(
        "session.disable_prepacking", "1"
    )  # Which hides the weights' shapes.
    options.enable_profiling = True
    options.log_severity_level = 3
    with tempfile.TemporaryDirectory() as folder:
        options.profile_file_prefix = f"{folder}/profile"
        session = onnxruntime.InferenceSession(path, options)
        workload.draw(np.random.default_rng(seed))(partial(session.run, None))
        events = json.loads(Path(session.end_profiling()).read_text())
    total = 0
    for node in (event["args"] for event in events if "input_type_shape" in event.get("args", {})):
        inputs, outputs = (
            [next(iter(entry.values())) for entry in node[f"{side}_type_shape"]]
            for side in ("input", "output")
        )
        total += 2 * multiply_adds(node["op_name"], inputs, outputs)
    return total
