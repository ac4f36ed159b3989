"""Photographs at any size, from those that come with scikit-image."""

from functools import cache

import numpy as np
import skimage.data
from numpy.typing import NDArray
from PIL import Image, ImageDraw

NAMES = ["astronaut", "coffee", "chelsea", "rocket"]


@cache
def photograph(name: str) -> Image.Image:
    return Image.fromarray(getattr(skimage.data, name)())


def picture(
    random: np.random.Generator, height: int, width: int, name: str = ""
) -> NDArray[np.float32]:
    """A random crop of that photograph or of any, as [3, height, width] in [0, 1]."""
    image = photograph(name or random.choice(NAMES))
    left, top, right, bottom = random.uniform(0, 0.2, 4)
    box = (
        left * image.width,
        top * image.height,
        (1 - right) * image.width,
        (1 - bottom) * image.height,
    )
    pixels = np.asarray(image.resize((width, height), box=box), np.float32) / np.float32(255)
    return np.ascontiguousarray(pixels.transpose(2, 0, 1))


def signboard(random: np.random.Generator, height: int, width: int) -> NDArray[np.float32]:
    """A picture with some lines of text on it."""
    text = Image.new("L", (width, height))
    for top in range(20, height - 40, 80):
        ImageDraw.Draw(text).text(
            (20, top), f"Platform {random.integers(10**6)}", 255, font_size=32
        )
    brightest: NDArray[np.float32] = np.maximum(
        picture(random, height, width) / 3, np.asarray(text) / 255
    )
    return brightest.astype(np.float32)
