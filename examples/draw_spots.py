#!/usr/bin/env python3
"""Makes the sample picture sky.npy, and draws what spots.relay finds in it for the README.

Run it from the top folder, after scripts/quickstart.sh.
"""

import subprocess
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

SPOTS = [
    (30, 25, 230),
    (88, 70, 170),
    (112, 62, 200),
    (150, 20, 60),
    (205, 45, 150),
    (170, 78, 215),
]
ZOOM = 3


def sky() -> NDArray[np.uint8]:
    y, x = np.mgrid[:96, :240]
    light = np.random.default_rng(0).normal(25, 12, y.shape)
    for left, top, peak in SPOTS:
        light += peak * np.exp(-((x - left) ** 2 + (y - top) ** 2) / 18)
    return np.asarray(light.clip(0, 255), np.uint8)


def main() -> None:
    picture = sky()
    np.save("examples/sky.npy", picture)
    inputs = ["--input=examples/sky.npy", "--input=threshold=100"]
    boxes = Path("build/boxes.npy")
    subprocess.run(
        ["build/bin/vmrun", "build/spots.vmexe", *inputs, f"--output={boxes}"], check=True
    )
    image = Image.fromarray(picture.repeat(ZOOM, 0).repeat(ZOOM, 1)).convert("RGB")
    for _, *corners in np.load(boxes):
        ImageDraw.Draw(image).rectangle(
            [ZOOM * (c + 0.5) for c in corners], outline="lime", width=2
        )
    image.save("docs/spots.png", optimize=True)


if __name__ == "__main__":
    main()
