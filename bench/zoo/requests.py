"""Random inputs for each model, of a new shape every time."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from zoo.pictures import picture

Feeds = dict[str, NDArray[Any]]

GPT2_CACHES = [f"{kind}_{layer}" for layer in range(6) for kind in ("key", "value")]


def between(random: Generator, low: int, high: int, step: int = 1) -> int:
    return int(random.integers(low // step, high // step + 1)) * step


def image(random: Generator, low: int, high: int, step: int = 1) -> NDArray[np.float32]:
    return picture(random, between(random, low, high, step), between(random, low, high, step))


def tokens(random: Generator, *shape: int) -> NDArray[np.int64]:
    return random.integers(1000, 30000, shape)


def sentences(random: Generator, count: int) -> Feeds:
    """Of 8 to 128 tokens each, padded to the longest."""
    lengths = random.integers(8, 129, (count, 1))
    mask = (np.arange(lengths.max()) < lengths).astype(np.int64)
    return {
        "input_ids": tokens(random, *mask.shape) * mask,
        "attention_mask": mask,
        "token_type_ids": mask * 0,
    }


def gpt2_step(ids: NDArray[np.int64], caches: list[NDArray[Any]]) -> Feeds:
    past = caches[0].shape[2]
    positions = np.arange(past, past + ids.shape[1]) + np.zeros_like(ids)
    mask = np.ones((len(ids), past + ids.shape[1]), np.int64)
    pasts = {f"past_{name}": cache for name, cache in zip(GPT2_CACHES, caches, strict=True)}
    return {"input_ids": ids, "attention_mask": mask, "position_ids": positions, **pasts}


def distilgpt2(random: Generator) -> Feeds:
    batch, past = between(random, 1, 2), between(random, 0, 60, 20)
    caches = [random.standard_normal((batch, 12, past, 64), np.float32) for _ in GPT2_CACHES]
    return gpt2_step(tokens(random, batch, int(random.choice([1, 5, 40]))), caches)


def t5(random: Generator) -> Feeds:
    feeds = sentences(random, between(random, 1, 3))
    answer = tokens(random, len(feeds.pop("token_type_ids")), between(random, 1, 20))
    return feeds | {"decoder_input_ids": answer}


def whisper(random: Generator) -> Feeds:
    batch = between(random, 1, 2)
    features = random.standard_normal((batch, 80, 3000), np.float32) / 2
    return {
        "input_features": features,
        "decoder_input_ids": tokens(random, batch, between(random, 1, 20)),
    }


def piper(random: Generator) -> Feeds:
    """Without noise, so that engines can be compared."""
    count = between(random, 20, 120)
    phonemes = random.integers(14, 120, (1, count))
    return {
        "input": phonemes,
        "input_lengths": np.array([count]),
        "scales": np.array([0, 1, 0], np.float32),
    }


def classified(random: Generator) -> Feeds:
    return {"image": image(random, 192, 320)[None]}


def searched(random: Generator) -> Feeds:
    return {"image": image(random, 300, 600)}


REQUESTS: dict[str, Callable[[Generator], Feeds]] = {
    "minilm": lambda random: sentences(random, between(random, 1, 4)),
    "distilgpt2": distilgpt2,
    "t5": t5,
    "whisper": whisper,
    "piper": piper,
    "vit": lambda random: {
        "image": np.stack([picture(random, 224, 224) for _ in range(between(random, 1, 3))])
    },
    "detr": lambda random: {"image": image(random, 256, 480)[None]},
    "resnet18": classified,
    "resnet50": classified,
    "mobilenet_v3": classified,
    "ssdlite": searched,
    "faster_rcnn": searched,
    "mask_rcnn": searched,
}
