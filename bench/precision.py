#!/usr/bin/env python3
"""Prints how far `--precision bf16` moves the first output of trained models."""

from importlib import import_module

import numpy as np
import zoo
from zoo.agreement import distance
from zoo.requests import REQUESTS

MODELS = {
    "all-MiniLM-L6-v2": ("minilm", "download"),
    "distilgpt2": ("distilgpt2", "script"),
    "t5-small": ("t5", "script"),
    "whisper-tiny": ("whisper", "dynamo"),
    "ViT-B/16": ("vit", "script"),
    "DETR": ("detr", "script"),
}
NUM_REQUESTS = 8


def main() -> None:
    vmexe = import_module("vmexe")
    print("| Model | Mean distance | Largest error |\n| --- | ---: | ---: |")
    for title, (name, exporter) in MODELS.items():
        sessions = [
            vmexe.InferenceSession(vmexe.compile(zoo.obtain(name, exporter), precision=precision))
            for precision in ("f32", "bf16")
        ]
        random = np.random.default_rng(0)
        distances, errors = [], []
        for _ in range(NUM_REQUESTS):
            feeds = REQUESTS[name](random)
            exact, rounded = (session.run(None, feeds)[0] for session in sessions)
            distances.append(distance(rounded, exact))
            errors.append(np.abs(rounded - exact).max() / np.abs(exact).max())
        print(f"| {title} | {np.mean(distances):.2%} | {max(errors):.2%} |")


if __name__ == "__main__":
    main()
