#!/usr/bin/env python3
"""Times `InferenceSession.run` on a model that does almost nothing, beside ONNX Runtime's."""

import os
import timeit
from functools import partial
from importlib import import_module

import numpy as np
import onnx.parser

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

MODEL = '<ir_version: 9, opset_import: ["": 17]> tiny (float[n] x) => (float[n] y) { y = Relu(x) }'
CALLS = 20_000


def main() -> None:
    model = onnx.parser.parse_model(MODEL).SerializeToString()
    feeds = {"x": np.ones(16, np.float32)}
    for engine in ("vmexe", "onnxruntime"):
        call = partial(import_module(engine).InferenceSession(model).run, None, feeds)
        seconds = min(timeit.repeat(call, number=CALLS, repeat=10)) / CALLS
        print(f"{engine}: {seconds * 1e9:.0f} ns")


if __name__ == "__main__":
    main()
