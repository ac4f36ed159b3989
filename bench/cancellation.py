#!/usr/bin/env python3
"""Measures how late a run stops when its time limit falls inside one long operator."""

import time
from contextlib import suppress

import numpy as np
import onnx.parser
import vmexe
from harness.report import row, table

# The nodes, and the shapes of their inputs.
CASES: dict[str, tuple[str, list[tuple[int, ...]]]] = {
    "Product": ("y = MatMul(a, b)", [(4000, 6000), (6000, 6000)]),
    "Convolution, 3 x 3": ("y = Conv(a, b)", [(1, 256, 300, 300), (256, 256, 3, 3)]),
    "Convolution, 7 x 7": ("y = Conv(a, b)", [(1, 64, 400, 400), (64, 64, 7, 7)]),
    "Attention": ("y = Attention(a, a, a)", [(1, 2, 16000, 64)]),
    "LSTM": ("y = LSTM<hidden_size=256>(a, b, c)", [(9000, 8, 8), (1, 1024, 8), (1, 1024, 256)]),
    "Elementwise": ("y = Pow(a, a)", [(10**8,)]),
    "Softmax": ("y = Softmax(a)", [(10**5, 2000)]),
    "Transpose": ("y = Transpose(a)", [(14000, 14000)]),
    "Concat": ("y = Concat<axis=0>(a, a)", [(10**8,)]),
    "Pool": ("y = MaxPool<kernel_shape=[15, 15]>(a)", [(1, 16, 2000, 2000)]),
    "NMS": (
        "n = Constant<value_ints=[99999]>() t = Constant<value_floats=[0.999]>()"
        "y = NonMaxSuppression(a, b, n, t)",
        [(1, 10**5, 4), (1, 1, 10**5)],
    ),
    "CumSum": ("n = Constant<value_int=0>() y = CumSum(a, n)", [(2 * 10**8,)]),
    "Sort": ("n = Shape(a) y, i = TopK(a, n)", [(10**7,)]),
    "Unique": ("y = Unique(a)", [(3 * 10**6,)]),
}


def lateness(nodes: str, shapes: list[tuple[int, ...]]) -> list[str]:
    random = np.random.default_rng(0)
    feeds = {
        name: random.random(shape, np.float32) for name, shape in zip("abc", shapes, strict=False)
    }
    inputs = ", ".join(f"float{list(array.shape)} {name}" for name, array in feeds.items())
    model = onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["": 23]> model ({inputs}) => () {{ {nodes} }}'
    )
    model.graph.output.add(name="y")
    session = vmexe.InferenceSession(model)

    def seconds(timeout: float) -> float:
        start = time.perf_counter()
        with suppress(vmexe.CancelledError):
            session.run(None, feeds, vmexe.RunOptions(timeout))
        return time.perf_counter() - start

    whole = min(seconds(0), seconds(0))
    late = max(seconds(whole * share) - whole * share for share in (0.05, 0.2, 0.4, 0.6))
    return [f"{1e3 * whole:.0f}", f"{1e3 * late:.1f}"]


if __name__ == "__main__":
    rows = [row(name, *lateness(*case)) for name, case in CASES.items()]
    print(table(["Operator", "Whole run", "Latest stop"], rows))
