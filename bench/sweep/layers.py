"""Products, windows and recurrent layers, in floats and in bytes."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from sweep.arithmetic import SIZES
from sweep.case import (
    Case,
    Operand,
    Shape,
    case,
    fixed,
    floats,
    image,
    literal,
    numbers,
    rows,
    typed,
    weights,
)

# Rows, depth and columns.
PRODUCTS = [
    (4, 16, 16),
    (1, 768, 768),
    (1, 768, 30000),
    (7, 384, 1536),
    (128, 384, 384),
    (1024, 1024, 1024),
    (331, 97, 53),
    (10000, 3, 3),
    (2000, 256, 1),
]

# The input, the weights and the attributes. Windows are padded to keep the size.
CONVOLUTIONS: list[tuple[Shape, Shape, dict[str, Any]]] = [
    ((1, 4, 4, 4), (4, 4, 3, 3), {}),
    ((1, 64, 56, 56), (64, 64, 3, 3), {}),
    ((1, 512, 7, 7), (512, 512, 3, 3), {}),
    ((4, 128, 64, 64), (128, 128, 3, 3), {}),
    ((1, 19, 37, 41), (23, 19, 3, 3), {}),
    ((1, 128, 28, 28), (256, 128, 3, 3), {"strides": [2, 2]}),
    ((1, 256, 28, 28), (64, 256, 1, 1), {}),
    ((1, 16, 112, 112), (96, 16, 1, 1), {}),
    ((1, 3, 224, 224), (64, 3, 7, 7), {"strides": [2, 2]}),
    ((1, 3, 224, 224), (16, 3, 3, 3), {"strides": [2, 2]}),
    ((1, 32, 128, 128), (1, 32, 3, 3), {}),
    ((1, 64, 33, 33), (64, 64, 3, 3), {"dilations": [4, 4]}),
    ((1, 128, 28, 28), (128, 4, 3, 3), {"group": 32}),
    ((1, 96, 28, 28), (96, 24, 1, 1), {"group": 4}),
    ((1, 96, 56, 56), (96, 1, 3, 3), {"group": 96}),
    ((1, 240, 29, 29), (240, 1, 5, 5), {"group": 240, "strides": [2, 2]}),
    ((1, 16, 56, 56), (32, 1, 3, 3), {"group": 16}),
    ((1, 128, 1001), (128, 128, 3), {}),
    ((1, 64, 2000), (64, 64, 7), {"dilations": [3]}),
    ((1, 1, 16000), (512, 1, 11), {"strides": [5]}),
    ((1, 256, 300), (256, 1, 31), {"group": 256}),
    ((1, 16, 12, 28, 28), (32, 16, 3, 3, 3), {}),
    ((1, 32, 8, 28, 28), (32, 1, 3, 3, 3), {"group": 32}),
]

POOLS = [
    ((1, 4, 4, 4), 2, 2),
    ((1, 64, 112, 112), 3, 2),
    ((1, 32, 56, 56), 2, 2),
    ((1, 256, 20, 20), 5, 1),
    ((1, 3, 331, 331), 3, 1),
    ((1, 64, 3001), 3, 3),
    ((1, 16, 12, 28, 28), 2, 2),
]


def products() -> Iterator[Case]:
    for height, depth, width in PRODUCTS:
        yield case("MatMul", rows(height, depth), weights(depth, width))
        yield case("MatMul", floats(height, depth), floats(depth, width))
    yield case("MatMul", floats(12, 128, 64), floats(12, 64, 128))
    yield case("MatMul", floats(12, 1, 64), floats(12, 64, 200))
    yield case("MatMul", floats(3000, 4, 4), floats(3000, 4, 4))
    yield case("Gemm", floats(128, 384), floats(200, 384), transB=1)
    yield case("Gemm", floats(1, 384), floats(5000, 384), transB=1)
    yield case("Gemm", floats(384, 128), floats(384, 200), transA=1)
    for dtype in np.float64, np.int32:
        yield case("MatMul", typed(dtype, 128, 128), typed(dtype, 128, 128))
    for heads, queries, keys, size in (
        (2, 4, 4, 8),
        (12, 128, 128, 32),
        (6, 1500, 1500, 64),
        (12, 1, 301, 64),
        (5, 77, 33, 40),
    ):
        query, key = rows(1, heads, queries, size), rows(1, heads, keys, size)
        yield case("Attention", query, key, key)
    yield case("Attention", *[rows(1, 12, 256, 64)] * 3, is_causal=1)
    for name, gates in ("LSTM", 4), ("GRU", 3):
        for steps, batch, width, sides in (
            (2, 1, 8, 1),
            (100, 1, 128, 1),
            (50, 32, 256, 1),
            (41, 3, 50, 2),
        ):
            matrix = weights(sides, gates * width, width)
            direction = "bidirectional" if sides == 2 else "forward"
            yield case(
                name,
                rows(steps, batch, width),
                matrix,
                matrix,
                hidden_size=width,
                direction=direction,
            )


def padding(filters: Shape, attributes: dict[str, Any]) -> list[int]:
    dilation = attributes.get("dilations", [1])[0]
    return [size // 2 * dilation for size in filters[2:]] * 2


def windows() -> Iterator[Case]:
    for shape, filters, attributes in CONVOLUTIONS:
        operands = image(*shape), weights(*filters), weights(filters[0])
        yield case("Conv", *operands, pads=padding(filters, attributes), **attributes)
    for shape, filters, stride, groups in [
        ((1, 4, 4, 4), (4, 4, 2, 2), 2, 1),
        ((1, 128, 28, 28), (128, 64, 2, 2), 2, 1),
        ((1, 64, 33, 33), (64, 32, 4, 4), 2, 1),
        ((1, 32, 64, 64), (32, 3, 3, 3), 2, 1),
        ((1, 64, 32, 32), (64, 1, 4, 4), 2, 64),
        ((1, 256, 200), (256, 128, 16), 8, 1),
        ((1, 32, 8, 14, 14), (32, 16, 2, 2, 2), 2, 1),
    ]:
        strides = [stride] * len(shape[2:])
        yield case("ConvTranspose", image(*shape), weights(*filters), strides=strides, group=groups)
    for shape, size, stride in POOLS:
        rank = len(shape[2:])
        window: dict[str, Any] = {
            "kernel_shape": [size] * rank,
            "strides": [stride] * rank,
            "pads": [(size - 1) // 2] * 2 * rank,
        }
        for name in "MaxPool", "AveragePool":
            yield case(name, image(*shape), **window)
    yield case("MaxPool", image(1, 32, 56, 56), kernel_shape=[2, 2], strides=[2, 2], results=2)
    for shape in (1, 2048, 7, 7), (1, 24, 57, 57):
        yield case("GlobalAveragePool", image(*shape))


def quantized() -> Iterator[Case]:
    def codes(*shape: int, axis: int = 1) -> Operand:
        return replace(numbers(np.uint8, 0, 256, *shape), fixed_axis=axis)

    def filters(*shape: int) -> Operand:
        return fixed(numbers(np.int8, -63, 64, *shape))

    unsigned = literal(0.02, np.float32), literal(128, np.uint8)
    signed = literal(0.001, np.float32), literal(0, np.int8)
    shape: Shape
    for shape in SIZES:
        yield case("QuantizeLinear", floats(*shape), *unsigned)
        yield case("DequantizeLinear", codes(*shape), *unsigned)
        yield case("DynamicQuantizeLinear", floats(*shape), results=3)
        yield case("com.microsoft.QLinearAdd", *[codes(*shape), *unsigned] * 2, *unsigned)
    for height, depth, width in PRODUCTS[:7]:
        left, right = codes(height, depth), filters(depth, width)
        yield case("MatMulInteger", left, right, unsigned[1])
        yield case("QLinearMatMul", left, *unsigned, right, *signed, *unsigned)
    for shape, sizes, attributes in CONVOLUTIONS[:-2]:
        operands = codes(*shape), *unsigned, filters(*sizes), *signed, *unsigned
        yield case("QLinearConv", *operands, pads=padding(sizes, attributes), **attributes)
    yield case("MaxPool", codes(1, 64, 112, 112), kernel_shape=[3, 3], strides=[2, 2])


def numerics() -> Iterator[Case]:
    for batch, length in (1, 16), (100, 512), (100, 400), (1, 65536):
        yield case("DFT", rows(batch, length, 2))
    yield case("STFT", rows(1, 16000, 1), literal(160), weights(400))
    for batch, side in (1000, 3), (1, 64):
        yield case("Det", numbers(np.float32, -0.3, 0.3, batch, side, side))
    for name in "RandomUniformLike", "RandomNormalLike":
        yield case(name, floats(128, 384))


CASES = [*products(), *windows(), *quantized(), *numerics()]
