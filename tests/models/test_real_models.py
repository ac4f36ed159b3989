"""Published models against ONNX Runtime. They run with `--models`; see requirements-models.txt."""

import numpy as np
import onnxruntime
import pytest
import zoo
from comparison import both_levels
from zoo.agreement import check_detections, check_outputs
from zoo.requests import REQUESTS

DETECTORS = ["ssdlite", "faster_rcnn", "mask_rcnn"]
EXPORTED = ["minilm", "distilgpt2", "t5", "vit", "detr", "resnet18", "resnet50", "mobilenet_v3"]
# The newer exporter fails on torchvision's detectors, and the older one on Whisper.
MODELS = [
    *((name, "download") for name in ("minilm", "piper")),
    *((name, "script") for name in EXPORTED + DETECTORS),
    *((name, "dynamo") for name in [*EXPORTED, "whisper"]),
]


@pytest.mark.parametrize(("name", "exporter"), MODELS)
def test_matches_onnxruntime(name, exporter):
    path = zoo.obtain(name, exporter)
    peer = onnxruntime.InferenceSession(path)
    sessions = both_levels(path)
    random = np.random.default_rng(0)
    for _ in range(4):
        feeds = REQUESTS[name](random)
        expected = peer.run(None, feeds)
        assert all(output.size for output in expected)
        for session in sessions:
            (check_detections if name in DETECTORS else check_outputs)(
                session.run(None, feeds), expected
            )


@pytest.mark.parametrize("name", DETECTORS)
def test_a_blank_picture_has_no_detections(name):
    path = zoo.obtain(f"{name}_strict")
    feeds = {"image": np.full((3, 330, 410), 0.45, np.float32)}
    expected = onnxruntime.InferenceSession(path).run(None, feeds)
    assert all(len(output) == 0 for output in expected)
    for session in both_levels(path):
        check_outputs(session.run(None, feeds), expected)
