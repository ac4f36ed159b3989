"""Operators that copy, index and resample."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from sweep.arithmetic import LARGE, MID, ODD, SIZES, TINY
from sweep.case import (
    Case,
    Operand,
    Shape,
    bools,
    case,
    floats,
    given,
    image,
    indices,
    literal,
    numbers,
    typed,
    weights,
)

TRANSPOSES = [
    *((shape, [1, 0]) for shape in SIZES),
    ((1024, 1024), [1, 0]),
    ((2, 128, 12, 64), [0, 2, 1, 3]),
    ((2, 128, 12, 64), [0, 2, 3, 1]),
    ((1, 64, 56, 56), [0, 2, 3, 1]),
    ((1, 3, 224, 224), [0, 2, 3, 1]),
    ((1, 224, 224, 3), [0, 3, 1, 2]),
    ((5000, 2, 2), [0, 2, 1]),
    ((7, 9, 11, 5, 13), [4, 2, 0, 3, 1]),
]

RESIZES: list[tuple[Shape, list[float]]] = [
    ((1, 2, 4, 4), [2, 2]),
    ((1, 64, 40, 40), [2, 2]),
    ((1, 21, 65, 65), [8, 8]),
    ((1, 3, 480, 640), [0.47, 0.35]),
    ((1, 128, 301), [3]),
    ((1, 8, 12, 20, 20), [2, 2, 2]),
]


def copies() -> Iterator[Case]:
    for shape, order in TRANSPOSES:
        yield case("Transpose", floats(*shape), perm=order)
    for dtype in np.uint8, np.float16, np.int64:
        yield case("Transpose", typed(dtype, *MID))
    yield case("Transpose", typed(np.uint8, 1, 480, 640, 3), perm=[0, 3, 1, 2])
    yield case("Transpose", typed(np.uint8, 1, 3, 480, 640), perm=[0, 2, 3, 1])
    yield case("DepthToSpace", image(1, 64, 45, 45), blocksize=2, mode="CRD")
    yield case("SpaceToDepth", image(1, 16, 90, 90), blocksize=2)
    for shape in SIZES:
        x, (height, width) = floats(*shape), shape
        yield case("Slice", x, given([1]), given([width // 2]), literal([1]))
        yield case("Slice", x, given([1]), given([height - 1]), literal([0]))
        yield case("Slice", x, given([0]), given([width]), literal([1]), literal([2]))
        yield case("Split", x, axis=1, num_outputs=3, results=3)
        yield case("Expand", floats(height, 1), given([height, width]))
        yield case("Expand", floats(1, width), given([height, width]))
        yield case("Reshape", x, given([width, height]))
        yield case("Pad", x, given([1, 2, 1, 2]))
        for axis in 0, 1:
            yield case("Concat", x, x, axis=axis)
    yield case("Slice", floats(*MID), given([-1]), given([-999]), literal([1]), literal([-1]))
    yield case("Slice", floats(20000, 4), given([0]), given([2]), literal([1]))
    yield case("Slice", floats(20000, 4), given([2]), given([3]), literal([1]))
    yield case("Concat", *[floats(20000, 1)] * 4, axis=1)
    yield case("Concat", floats(20000, 4), floats(20000, 1), floats(20000, 80), axis=1)
    yield case("Concat", floats(1, 12, 200, 64), floats(1, 12, 1, 64), axis=2)
    yield case("Split", floats(20000, 4), axis=1, num_outputs=4, results=4)
    yield case("Expand", floats(20000, 1), given([1, 4]))
    yield case("Expand", typed(np.int64, 2, 1, 1, 128), given([2, 1, 128, 128]))
    for shape, repeats in (TINY, [2, 2]), (ODD, [2, 3]), (MID, [8, 8]), ((5000, 2), [1, 4]):
        yield case("Tile", floats(*shape), given(repeats))
    for mode in "constant", "reflect", "edge":
        yield case("Pad", image(1, 32, 57, 57), literal([0, 0, 1, 1, 0, 0, 1, 1]), mode=mode)
    yield case("Pad", floats(1, 64000), literal([0, 200, 0, 200]), mode="reflect")
    yield case("Pad", floats(1, 100, 100, 3), literal([0, 1, 1, 0, 0, 1, 1, 1]))
    yield case("Trilu", floats(*MID))
    yield case("Shape", floats(*MID))
    yield case("Unsqueeze", floats(*TINY), literal([1]))
    yield case("Squeeze", floats(4, 1, 16), literal([1]))


def distinct(limit: int, *shape: int) -> Operand:
    """So that the order of a scatter does not matter."""

    def draw(random: Generator) -> NDArray[np.int64]:
        return random.permutation(limit)[: np.prod(shape)].reshape(shape)

    return Operand(shape, np.int64, draw)


def indexing() -> Iterator[Case]:
    yield case("Gather", weights(30000, 384), indices(30000, 4, 128))
    yield case("Gather", floats(100000), indices(100000, 20000))
    yield case("Gather", floats(20000, 4), indices(20000, 5000))
    yield case("Gather", floats(20000, 4), given(2), axis=1)
    yield case("Gather", floats(20000, 4), literal([1, 0, 3, 2]), axis=1)
    yield case("GatherND", floats(100, 100, 4), indices(100, 5000, 2))
    yield case("GatherND", floats(*MID), indices(128, 20000, 2))
    yield case("ScatterND", floats(100000), distinct(100000, 20000, 1), floats(20000))
    yield case("Compress", floats(20000, 4), bools(20000), axis=0)
    yield case("OneHot", indices(90, 500), literal(90), literal([0, 1], np.float32))
    for shape in TINY, MID, LARGE, ODD:
        x, (height, width) = floats(*shape), shape
        for axis in 0, 1:
            yield case("Gather", x, indices(shape[axis], shape[axis] // 2), axis=axis)
            yield case("GatherElements", x, indices(shape[axis], *shape), axis=axis)
        yield case("GatherND", x, indices(height, height // 2, 1))
        yield case("ScatterND", x, distinct(height, height // 2, 1), floats(height // 2, width))
        yield case("ScatterElements", x, indices(width, *shape), x, axis=1, reduction="add")
    for count in 16, 50000:
        for dtype in np.int64, np.float32:
            yield case("Range", given(0, dtype), given(count, dtype), given(1, dtype))
        yield case("ConstantOfShape", given([count]))


def boxes(side: int, *shape: int) -> Operand:
    """They cluster around 200 objects, as a detector's do."""

    def draw(random: Generator) -> NDArray[np.float32]:
        which = random.integers(200, size=shape)
        sizes = random.uniform(0.02, 0.2, (200, 2))[which] * random.lognormal(0, 0.15, (*shape, 2))
        centres = random.uniform(0.2, 0.8, (200, 2))[which] + sizes * random.normal(
            0, 0.1, sizes.shape
        )
        return (
            np.concatenate([centres - sizes / 2, centres + sizes / 2], -1, dtype=np.float32) * side
        )

    return Operand((*shape, 4), np.float32, draw)


def resampling() -> Iterator[Case]:
    for shape, scales in RESIZES:
        for mode in "nearest", "linear":
            yield case(
                "Resize", image(*shape), None, literal([1, 1, *scales], np.float32), mode=mode
            )
    yield case(
        "Resize", image(1, 3, 120, 160), None, literal([1, 1, 2, 2], np.float32), mode="cubic"
    )
    grid = partial(numbers, np.float32, -1.1, 1.1)
    for shape in (1, 2, 4, 4), (1, 3, 224, 224), (2, 64, 47, 47):
        yield case(
            "GridSample", image(*shape), replace(grid(shape[0], *shape[2:], 2), fixed_axis=3)
        )
    yield case("GridSample", image(1, 3, 224, 224), grid(1, 224, 224, 2), mode="nearest")
    for channels, count in (4, 2), (256, 100), (3, 300):
        pooled = {"output_height": 7, "output_width": 7, "sampling_ratio": 2}
        yield case(
            "RoiAlign", image(1, channels, 50, 50), boxes(50, count), indices(1, count), **pooled
        )
    for classes, count in (1, 16), (1, 1000), (1, 100000), (80, 1000), (80, 10000):
        scores = numbers(np.float32, 0, 1, 1, classes, count)
        for most, least in (100, 0.5), (1000000, 0.85):
            limits = literal([most]), literal([0.5], np.float32), literal([least], np.float32)
            yield case("NonMaxSuppression", boxes(1000, 1, count), scores, *limits)


CASES = [*copies(), *indexing(), *resampling()]
