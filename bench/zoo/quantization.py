"""Classifiers as QDQ graphs, in the form that ONNX Runtime runs fastest on x86."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
from onnxruntime.quantization import QuantType, quantize_static

from zoo.requests import classified


def quantize(source: Path, target: Path) -> None:
    samples = (classified(np.random.default_rng(seed)) for seed in range(8))
    reader = SimpleNamespace(get_next=lambda: next(samples, None))
    quantize_static(
        source,
        target,
        reader,
        per_channel=True,
        activation_type=QuantType.QUInt8,
        weight_type=QuantType.QInt8,
    )
