"""Models that the float32 suite does not have, as a check on what it was tuned to."""

from functools import partial

import numpy as np
import zoo
from numpy.random import Generator
from zoo.agreement import check_detections
from zoo.requests import REQUESTS, Feeds, between

from harness.workloads import Request, Workload, single, sound, stream, text_direction


def older_voice_activity(random: Generator) -> Request:
    batch, length = between(random, 1, 4), between(random, 512, 1536, 512)
    frames: list[Feeds] = [
        {"input": sound(random, batch, length), "sr": np.array(16000)} for _ in range(10)
    ]
    return stream(frames, dict.fromkeys("hc", np.zeros((2, batch, 64), np.float32)))


def utterance(random: Generator) -> Feeds:
    return {"speech": sound(random, 1, between(random, 50, 1000), 400) * 10}


def file_contents(random: Generator) -> Feeds:
    return {"bytes": random.integers(0, 256, (between(random, 1, 8), 2048), np.int32)}


further = partial(Workload, group="Further")


def exported(title: str, name: str, exporter: str = "script") -> Workload:
    workload = further(
        title, model=partial(zoo.obtain, name, exporter), draw=single(REQUESTS[name])
    )
    if name.endswith("rcnn"):
        workload.check = check_detections
    return workload


FURTHER = [
    exported("t5-small", "t5"),
    exported("whisper-tiny", "whisper", "dynamo"),
    exported("ViT", "vit"),
    exported("DETR", "detr"),
    exported("Mask R-CNN", "mask_rcnn"),
    further("FSMN VAD", model="fsmn_vad_offline.onnx", draw=single(utterance)),
    further("Magika", model="magika_standard_v3_3.onnx", draw=single(file_contents)),
    further("PP-OCRv2 direction", model="ppocr_v2_cls.onnx", draw=single(text_direction)),
    further("Silero VAD 4", model="silero_vad_v4.onnx", draw=older_voice_activity, feeds_back=True),
]
