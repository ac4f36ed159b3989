#!/usr/bin/env python3
"""Draws a box around each object that DETR finds in a picture, whatever its proportions."""

import argparse
import json
from pathlib import Path

import numpy as np
import vmexe
from huggingface_hub import hf_hub_download
from PIL import Image, ImageDraw, ImageOps

MEAN, DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
LONGEST_SIDE = 800
THRESHOLD = 0.9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("model", "picture", "output"):
        parser.add_argument(name)
    arguments = parser.parse_args()
    config = Path(hf_hub_download("facebook/detr-resnet-50", "config.json"))
    names = json.loads(config.read_bytes())["id2label"]

    picture = ImageOps.exif_transpose(Image.open(arguments.picture)).convert("RGB")
    pixels = np.asarray(ImageOps.contain(picture, (LONGEST_SIDE, LONGEST_SIDE))) / 255
    image = ((pixels - MEAN) / DEVIATION).transpose(2, 0, 1)[None]
    logits, boxes = vmexe.InferenceSession(arguments.model).run(None, {"image": image})

    odds = np.exp(logits[0] - logits[0].max(axis=1, keepdims=True))
    chances = (odds / odds.sum(axis=1, keepdims=True))[:, :-1]  # The last class is "nothing".
    canvas = ImageDraw.Draw(picture)
    for query, label in np.argwhere(chances > THRESHOLD):
        centre, size = boxes[0, query].reshape(2, 2) * picture.size
        corners = [round(value) for value in (*(centre - size / 2), *(centre + size / 2))]
        canvas.rectangle(corners, outline="lime", width=3)
        canvas.text((corners[0] + 6, corners[1] + 4), names[str(label)], fill="lime")
        print(names[str(label)], *corners, sep=",")
    picture.save(arguments.output)


if __name__ == "__main__":
    main()
