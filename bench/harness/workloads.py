"""The float32 suite: models, and streams of requests whose shapes are drawn afresh."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import zoo
from numpy.random import Generator
from zoo import requests
from zoo.agreement import Outputs, check_detections, check_outputs
from zoo.pictures import picture, signboard
from zoo.requests import Feeds, between, image

Run = Callable[[Feeds], Outputs]
# Makes one or more calls, and gives the outputs to be checked.
Request = Callable[[Run], Outputs]

DENSE, DATA_DEPENDENT, CONTROL_FLOW = "Dense", "Data-dependent", "Control flow and streaming"


@dataclass
class Workload:
    name: str
    group: str
    model: Callable[[], Path] | str  # How to get it, or the name of its published file.
    draw: Callable[[Generator], Request]
    check: Callable[[Outputs, Outputs], None] = check_outputs
    feeds_back: bool = False
    repeats_shapes: bool = False
    peers: tuple[str, ...] = ("onnxruntime", "openvino")
    # Where engines round differently, this one decides what is right, and peers go unchecked.
    referee: str | None = None
    precision: str = "f32"
    inputs: tuple[str, ...] = ()  # Where to cut the graph.
    outputs: tuple[str, ...] = ()
    shapes: dict[str, list[int | None]] | None = None


def single(draw: Callable[[Generator], Feeds]) -> Callable[[Generator], Request]:
    def request(random: Generator) -> Request:
        feeds = draw(random)
        return lambda run: run(feeds)

    return request


def generation(random: Generator) -> Request:
    prompt = requests.tokens(random, 1, between(random, 16, 200))
    # The continuation is fixed, so that a near tie cannot send engines different ways.
    steps = [prompt, *requests.tokens(random, 31, 1, 1)]

    def generate(run: Run) -> Outputs:
        caches = [np.zeros((1, 12, 0, 64), np.float32)] * len(requests.GPT2_CACHES)
        for ids in steps:
            logits, *caches = run(requests.gpt2_step(ids, caches))
        return [logits, *caches]

    return generate


def stream(frames: list[Feeds], states: Feeds) -> Request:
    """The outputs after the first are the next frame's states."""

    def play(run: Run) -> Outputs:
        feeds = dict(states)
        for frame in frames:
            feeds.update(frame)
            outputs = run(feeds)
            feeds.update(zip(states, outputs[1:], strict=True))
        return outputs

    return play


def sound(random: Generator, *shape: int) -> np.typing.NDArray[np.float32]:
    return (random.standard_normal(shape) / 10).astype(np.float32)


def voice_activity(random: Generator) -> Request:
    batch = between(random, 1, 4)
    frames: list[Feeds] = [
        {"input": sound(random, batch, 576), "sr": np.array(16000)} for _ in range(10)
    ]
    return stream(frames, {"state": np.zeros((2, batch, 128), np.float32)})


def denoising(random: Generator) -> Request:
    shapes = {
        "conv_cache": (2, 1, 16, 16, 33),
        "tra_cache": (2, 3, 1, 1, 16),
        "inter_cache": (2, 1, 33, 16),
    }
    states: Feeds = {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}
    return stream([{"mix": sound(random, 1, 257, 1, 2)} for _ in range(10)], states)


def text_detection(random: Generator) -> Feeds:
    return {
        "x": signboard(random, between(random, 320, 960, 32), between(random, 320, 960, 32))[None]
        * 4
        - 2
    }


def text_direction(random: Generator) -> Feeds:
    return {"x": picture(random, 48, between(random, 96, 320))[None] * 2 - 1}


def blazeface(random: Generator) -> Feeds:
    return {
        "input": picture(random, 256, 256)[None],
        "max_output_boxes": np.array(100),
        "iou_threshold": np.array(random.uniform(0.2, 0.5), np.float32),
        "score_threshold": np.array(random.uniform(0.05, 0.8), np.float32),
    }


def lstm_loop() -> Path:
    model = onnx.parser.parse_model("""<ir_version: 9, opset_import: ["": 17]>
        loop (float[steps, 1, 64] x) => (float[steps, 1, 64] y) {
            sizes = Shape(x) steps = Gather(sizes, first)
            last_h, last_c, y = Loop<body = cell (int64 t, bool go, float[1, 64] h, float[1, 64] c)
                    => (bool again, float[1, 64] next_h, float[1, 64] next_c, float[1, 64] row) {
                input = Gather(x, t)
                from_input = Gemm<transB = 1>(input, w, b) from_hidden = Gemm<transB = 1>(h, r)
                gates = Add(from_input, from_hidden)
                i, f, g, o = Split<axis = 1>(gates)
                admit = Sigmoid(i) keep = Sigmoid(f) candidate = Tanh(g) show = Sigmoid(o)
                kept = Mul(keep, c) added = Mul(admit, candidate) next_c = Add(kept, added)
                squashed = Tanh(next_c) next_h = Mul(show, squashed)
                row = Identity(next_h) again = Identity(go)
            }>(steps, yes, zeros, zeros)
        }""")
    random = np.random.default_rng(0)
    weights: Feeds = {
        "w": sound(random, 256, 64),
        "r": sound(random, 256, 64),
        "b": sound(random, 256),
    }
    weights |= {"first": np.array(0), "yes": np.array(True), "zeros": np.zeros((1, 64), np.float32)}
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(array, name) for name, array in weights.items()
    )
    path = zoo.FOLDER / "lstm-loop" / "model.onnx"
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, path)
    return path


minilm = partial(zoo.obtain, "minilm", "download")

FLOAT32 = [
    Workload("ResNet-18", DENSE, partial(zoo.obtain, "resnet18"), single(requests.classified)),
    Workload("ResNet-50", DENSE, partial(zoo.obtain, "resnet50"), single(requests.classified)),
    Workload(
        "MobileNetV3", DENSE, partial(zoo.obtain, "mobilenet_v3"), single(requests.classified)
    ),
    Workload(
        "MiniLM, one sentence", DENSE, minilm, single(lambda random: requests.sentences(random, 1))
    ),
    Workload(
        "MiniLM, batch",
        DENSE,
        minilm,
        single(lambda random: requests.sentences(random, between(random, 4, 16))),
    ),
    Workload("distilgpt2", DENSE, partial(zoo.obtain, "distilgpt2"), generation, feeds_back=True),
    Workload("Piper", DENSE, partial(zoo.obtain, "piper", "download"), single(requests.piper)),
    Workload("PP-OCRv3 detection", DENSE, "ppocr_v3_det_en.onnx", single(text_detection)),
    Workload(
        "SSDlite",
        DATA_DEPENDENT,
        partial(zoo.obtain, "ssdlite"),
        single(requests.searched),
        check_detections,
    ),
    Workload(
        "Faster R-CNN",
        DATA_DEPENDENT,
        partial(zoo.obtain, "faster_rcnn"),
        single(requests.searched),
        check_detections,
    ),
    Workload(
        "BlazeFace",
        DATA_DEPENDENT,
        "blazeface_back_nms.onnx",
        single(blazeface),
        repeats_shapes=True,
    ),
    Workload(
        "YuNet",
        DATA_DEPENDENT,
        "yunet_n_dynamic.onnx",
        single(lambda random: {"input": image(random, 160, 640, 32)[None] * 255}),
    ),
    Workload(
        "LSTM in a Loop",
        CONTROL_FLOW,
        lstm_loop,
        single(lambda random: {"x": sound(random, between(random, 50, 300), 1, 64) * 10}),
    ),
    Workload(
        "Silero VAD",
        CONTROL_FLOW,
        "silero_vad_v6_2.onnx",
        voice_activity,
        feeds_back=True,
        repeats_shapes=True,
    ),
    Workload(
        "GTCRN", CONTROL_FLOW, "gtcrn_stream.onnx", denoising, feeds_back=True, repeats_shapes=True
    ),
    Workload(
        "PP-OCRv2 recognition",
        CONTROL_FLOW,
        "ppocr_v2_rec_en.onnx",
        single(lambda random: {"x": picture(random, 32, between(random, 100, 640))[None] * 2 - 1}),
    ),
]
