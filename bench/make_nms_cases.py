#!/usr/bin/env python3
"""Writes NonMaxSuppression models and inputs into FOLDER, for compare_onnxruntime.py.

Boxes cluster around objects, as a detector's do. There are two settings: `top`
keeps up to 100 boxes of each class from those that score above 0.05, and `all`
has no limit, and keeps every survivor that scores above 0.5.
"""

import argparse
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
from numpy.typing import NDArray

MODEL = """
<ir_version: 9, opset_import: ["": 19]>
nms (float[1, n, 4] boxes, float[1, c, n] scores, int64[1] limit, float[1] iou, float[1] floor)
    => (int64[m, 3] kept)
{ kept = NonMaxSuppression(boxes, scores, limit, iou, floor) }
"""
SETTINGS = {"top": (100, 0.05), "all": (2**62, 0.5)}
OBJECTS = 200


def detections(count: int, classes: int) -> list[NDArray[np.float32]]:
    random = np.random.default_rng(count + classes)
    which = random.integers(OBJECTS, size=count)
    sizes = random.uniform(20, 200, (OBJECTS, 2))[which] * random.lognormal(0, 0.15, (count, 2))
    centres = random.uniform(0, 1000, (OBJECTS, 2))[which] + sizes * random.normal(
        0, 0.1, (count, 2)
    )
    boxes = np.hstack([centres - sizes / 2, centres + sizes / 2])
    scores = random.uniform(0, 1, (classes, count)) ** 4
    return [array[None].astype(np.float32) for array in (boxes, scores)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", metavar="FOLDER", type=Path)
    root = parser.parse_args().folder
    for setting, (limit, floor) in SETTINGS.items():
        for classes in (1, 80):
            for count in (1000, 10_000, 100_000):
                folder = root / f"{setting}_{classes}x{count}"
                (folder / "set").mkdir(parents=True, exist_ok=True)
                onnx.save(onnx.parser.parse_model(MODEL), folder / "nms.onnx")
                thresholds = [np.array([value], np.float32) for value in (0.5, floor)]
                for i, array in enumerate(
                    [*detections(count, classes), np.array([limit]), *thresholds]
                ):
                    np.save(folder / f"set/input_{i}.npy", array)


if __name__ == "__main__":
    main()
