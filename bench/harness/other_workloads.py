"""The suites of quantized models, of bfloat16, and of the formats other than ONNX."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import zoo
from numpy.random import Generator
from numpy.typing import DTypeLike, NDArray
from zoo import requests
from zoo.agreement import Outputs, check_distance, check_steps
from zoo.pictures import picture
from zoo.requests import Feeds, between

from harness.workloads import FLOAT32, Workload, single, sound, text_detection, text_direction


def pixels(random: Generator, height: int, width: int) -> NDArray[np.float32]:
    """Channels last, in [0, 255]."""
    return np.ascontiguousarray(picture(random, height, width).transpose(1, 2, 0)) * np.float32(255)


def tflite(
    name: str,
    model: str,
    draw: Callable[[Generator], NDArray[Any]],
    dtype: DTypeLike = np.float32,
    check: Callable[[Outputs, Outputs], None] = check_steps,
) -> Workload:
    """These models fix the size of their pictures."""
    return Workload(
        name,
        "TFLite",
        f"{model}.tflite",
        single(lambda random: {"": np.ascontiguousarray(draw(random)[None], dtype)}),
        check,
        repeats_shapes=True,
        peers=("litert",),
        referee="litert-reference",
    )


def check_scores(actual: Outputs, expected: Outputs) -> None:
    """LiteRT 2.4 derives uint8 multipliers otherwise than 2.19 and we do, which reorders boxes."""
    check_distance(0.05, actual[2:], expected[2:])


TFLITE = [
    tflite("BlazeFace, float16", "blazeface_short_f16", lambda r: pixels(r, 128, 128) / 128 - 1),
    tflite(
        "Keras OCR, dynamic range",
        "keras_ocr_bilstm_while_dynrange",
        lambda r: pixels(r, 200, 50)[..., :1] / 255,
        check=partial(check_distance, 0.05),
    ),
    tflite("MNIST LSTM", "mnist_lstm_f32", lambda r: pixels(r, 28, 28)[..., 0] / 255),
    tflite("ResNet-8, int8", "resnet8_cifar_int8", lambda r: pixels(r, 32, 32) - 128, np.int8),
    tflite(
        "SSD MobileNet, uint8",
        "ssd_mobilenet_v1_coco_uint8",
        lambda r: pixels(r, 300, 300),
        np.uint8,
        check_scores,
    ),
    tflite("Ultra-light face", "ultraface_slim_320_f32", lambda r: pixels(r, 240, 320) / 128 - 1),
    tflite(
        "Visual Wake Words, int8",
        "vww_mobilenet_96_int8",
        lambda r: pixels(r, 96, 96) - 128,
        np.int8,
    ),
]


def faces(random: Generator) -> Feeds:
    return {"input": np.stack([picture(random, 128, 128) for _ in range(between(random, 1, 4))])}


quantized = partial(
    Workload, group="Quantized ONNX", check=partial(check_distance, 0.15), referee="onnxruntime"
)

QUANTIZED = [
    quantized(
        "MiniLM, int8",
        model=partial(zoo.obtain, "minilm_int8", "download"),
        draw=single(lambda random: requests.sentences(random, 1)),
    ),
    quantized(
        "ResNet-50, QDQ",
        model=partial(zoo.obtain, "resnet50", "qdq"),
        draw=single(requests.classified),
    ),
    quantized("MiniFASNet, int8", model="minifasnet_antispoof_dynint8.onnx", draw=single(faces)),
]

BFLOAT16 = [
    replace(
        workload,
        name=f"{workload.name}, bf16",
        group="bfloat16",
        check=partial(check_distance, 0.03),
        peers=("openvino",),
        referee="onnxruntime",
        precision="bf16",
    )
    for workload in FLOAT32
    if workload.name.startswith(("ResNet-50", "MiniLM"))
]


def crowd(random: Generator) -> Feeds:
    """A grid of one to six portraits."""
    rows, columns, side = between(random, 1, 2), between(random, 1, 3), between(random, 160, 320)
    portraits = [
        [picture(random, side, side, "astronaut") for _ in range(columns)] for _ in range(rows)
    ]
    return {
        "input": np.ascontiguousarray(np.block(portraits)[::-1].transpose(1, 2, 0))
        * np.float32(255),
        "min_size": np.array(20, np.float32),
        "thresholds": np.array([0.6, 0.7, 0.7], np.float32),
        "factor": np.array(0.709, np.float32),
    }


def luminance(random: Generator) -> Feeds:
    height, width = between(random, 90, 360), between(random, 120, 480)
    return {"IteratorGetNext": picture(random, height, width)[:1, :, :, None]}


tensorflow = partial(Workload, group="TensorFlow", peers=("tensorflow",))

TENSORFLOW = [
    tensorflow(
        "MTCNN",
        model="mtcnn_nms_v3.pb",
        draw=single(crowd),
        inputs=("input", "min_size", "thresholds", "factor"),
        outputs=("prob", "landmarks", "box"),
    ),
    tensorflow(
        "FSRCNN",
        model="fsrcnn_x2.pb",
        draw=single(luminance),
        inputs=("IteratorGetNext",),
        outputs=("NCHW_output",),
    ),
    tensorflow(
        "Keyword spotter",
        model="kws_lstm_while.pb",
        draw=single(lambda random: {"Mfcc": sound(random, 1, 25, 10) * 30}),
        inputs=("Mfcc",),
        outputs=("labels_softmax",),
    ),
]

paddle = partial(
    Workload, group="Paddle", peers=("paddle", "paddle-onednn"), shapes={"x": [None, 3, None, None]}
)

PADDLE = [
    paddle(
        "PP-OCRv3 detection, Paddle",
        model="ppocr_v3_det_en/inference.pdmodel",
        draw=single(text_detection),
    ),
    paddle(
        "PP-OCRv2 direction, Paddle",
        model="ppocr_v2_cls/inference.pdmodel",
        draw=single(text_direction),
    ),
]
