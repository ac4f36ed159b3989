"""PyTorch models as ONNX files with dynamic shapes.

Transformers come with their published weights. torchvision's architectures get seeded
ones, with batch norms calibrated on photographs so that activations do not vanish.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torchvision
import transformers

from zoo.pictures import picture
from zoo.requests import GPT2_CACHES


@dataclass
class Recipe:
    model: Any
    call: Callable[..., Any]  # Takes the model and the inputs, and gives a tuple of tensors.
    inputs: dict[str, tuple[Any, dict[int, str]]]  # An example of each, and its dynamic axes.
    outputs: list[str]


class Exported(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.model = recipe.model
        self.call = recipe.call

    def forward(self, *inputs: Any) -> Any:
        return self.call(self.model, *inputs)


def pictures(count: int, side: int) -> Any:
    random = np.random.default_rng(0)
    return torch.from_numpy(np.stack([picture(random, side, side) for _ in range(count)]))


def tokens(length: int, name: str) -> tuple[Any, dict[int, str]]:
    return torch.ones(2, length, dtype=torch.int64), {0: "batch", 1: name}


def calibrate(model: Any, images: Any) -> None:
    model.eval()
    for module in model.modules():
        # As after training, a residual branch is small. Otherwise rounding errors grow without end.
        if hasattr(module, "downsample") or getattr(module, "use_res_connect", False):
            norms = [part for part in module.modules() if isinstance(part, torch.nn.BatchNorm2d)]
            norms[-2 if getattr(module, "downsample", None) else -1].weight.data *= 0.2
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = None
            module.train()
    with torch.no_grad():
        model(images)
    model.eval()


def classifier(architecture: str) -> Recipe:
    model = torchvision.models.get_model(architecture)
    calibrate(model, pictures(16, 224))
    image = (pictures(2, 224), {0: "batch", 2: "height", 3: "width"})
    return Recipe(model, lambda model, x: (model(x),), {"image": image}, ["logits"])


def detector(architecture: str, sharpness: float, **options: Any) -> Recipe:
    model = torchvision.models.get_model(architecture, weights_backbone=None, **options)
    calibrate(model, list(pictures(8, 320)))
    if hasattr(model, "roi_heads"):  # Untrained scores are too even to pass the threshold.
        model.roi_heads.box_predictor.cls_score.weight.data *= sharpness
    outputs = ["boxes", "labels", "scores"] + ["masks"] * architecture.startswith("mask")

    def call(model: Any, image: Any) -> Any:
        found = model([image])[0]
        return tuple(found[name] for name in outputs)

    return Recipe(model, call, {"image": (pictures(1, 320)[0], {1: "height", 2: "width"})}, outputs)


def minilm() -> Recipe:
    return Recipe(
        transformers.AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2"),
        lambda model, ids, mask, types: (model(ids, mask, types).last_hidden_state,),
        {name: tokens(9, "length") for name in ("input_ids", "attention_mask", "token_type_ids")},
        ["last_hidden_state"],
    )


def distilgpt2() -> Recipe:
    def call(model: Any, ids: Any, mask: Any, positions: Any, *past: Any) -> Any:
        cache = transformers.DynamicCache()
        for layer in range(len(past) // 2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        result = model(ids, past_key_values=cache, attention_mask=mask, position_ids=positions)
        return result.logits, *(part for kept in cache.layers for part in (kept.keys, kept.values))

    inputs = {
        "input_ids": tokens(3, "length"),
        "attention_mask": tokens(8, "total"),
        "position_ids": tokens(3, "length"),
    }
    for name in GPT2_CACHES:
        inputs[f"past_{name}"] = torch.zeros(2, 12, 5, 64), {0: "batch", 2: "past"}
    model = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
    return Recipe(model, call, inputs, ["logits", *(f"present_{name}" for name in GPT2_CACHES)])


def t5() -> Recipe:
    return Recipe(
        transformers.AutoModelForSeq2SeqLM.from_pretrained("google-t5/t5-small"),
        lambda model, ids, mask, answer: (model(ids, mask, answer, use_cache=False).logits,),
        {
            "input_ids": tokens(9, "length"),
            "attention_mask": tokens(9, "length"),
            "decoder_input_ids": tokens(4, "answer"),
        },
        ["logits"],
    )


def whisper() -> Recipe:
    return Recipe(
        transformers.WhisperForConditionalGeneration.from_pretrained("openai/whisper-tiny"),
        lambda model, sound, ids: (model(sound, decoder_input_ids=ids, use_cache=False).logits,),
        {
            "input_features": (torch.zeros(2, 80, 3000), {0: "batch"}),
            "decoder_input_ids": tokens(4, "answer"),
        },
        ["logits"],
    )


def vit() -> Recipe:
    return Recipe(
        transformers.AutoModelForImageClassification.from_pretrained("google/vit-base-patch16-224"),
        lambda model, image: (model(image).logits,),
        {"image": (pictures(2, 224), {0: "batch"})},
        ["logits"],
    )


def detr() -> Recipe:
    return Recipe(
        transformers.AutoModelForObjectDetection.from_pretrained("facebook/detr-resnet-50"),
        lambda model, image: model(image).to_tuple()[:2],
        {"image": (pictures(2, 320), {0: "batch", 2: "height", 3: "width"})},
        ["logits", "boxes"],
    )


RECIPES: dict[str, Callable[..., Recipe]] = {
    "minilm": minilm,
    "distilgpt2": distilgpt2,
    "t5": t5,
    "whisper": whisper,
    "vit": vit,
    "detr": detr,
    "resnet18": partial(classifier, "resnet18"),
    "resnet50": partial(classifier, "resnet50"),
    "mobilenet_v3": partial(classifier, "mobilenet_v3_large"),
    "ssdlite": partial(detector, "ssdlite320_mobilenet_v3_large", 1),
    "faster_rcnn": partial(detector, "fasterrcnn_mobilenet_v3_large_320_fpn", 20),
    "mask_rcnn": partial(detector, "maskrcnn_resnet50_fpn", 4, min_size=320, max_size=480),
}


# With so high a threshold, a blank picture has no detections.
RECIPES["ssdlite_strict"] = partial(RECIPES["ssdlite"], score_thresh=0.9)
RECIPES["faster_rcnn_strict"] = partial(RECIPES["faster_rcnn"], box_score_thresh=0.99)
RECIPES["mask_rcnn_strict"] = partial(RECIPES["mask_rcnn"], box_score_thresh=0.99)


def export(name: str, exporter: str, path: Path) -> None:
    torch.manual_seed(0)
    recipe = RECIPES[name]()
    axes = {input_name: dynamic for input_name, (_, dynamic) in recipe.inputs.items()}
    options: dict[str, Any] = {"dynamo": False, "opset_version": 17, "dynamic_axes": axes}
    if exporter == "dynamo":
        shapes = tuple(
            dict.fromkeys(dynamic, torch.export.Dim.DYNAMIC) for dynamic in axes.values()
        )
        options = {"dynamo": True, "dynamic_shapes": (shapes,), "verbose": False}
    with torch.no_grad():
        torch.onnx.export(
            Exported(recipe).eval(),
            tuple(example for example, _ in recipe.inputs.values()),
            path,
            input_names=list(recipe.inputs),
            output_names=recipe.outputs,
            **options,
        )
