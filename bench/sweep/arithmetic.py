"""Elementwise functions, reductions and sorts."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from onnx import helper

from sweep.case import (
    Case,
    bools,
    case,
    floats,
    image,
    literal,
    numbers,
    positive,
    rows,
    typed,
    weights,
)

TINY, MID, LARGE, ODD = (4, 16), (128, 384), (2048, 1536), (331, 97)
SIZES = TINY, MID, LARGE, ODD

RARER_FUNCTIONS = """Abs Neg Sign Floor Ceil Round Reciprocal Cos Tan Atan Sinh Cosh Asinh Elu
    Selu Celu Mish Softplus Softsign LeakyRelu HardSigmoid ThresholdedRelu IsNaN IsInf"""

BROADCASTS = [
    ((128, 384), ()),
    ((128, 384), (384,)),
    ((128, 384), (128, 1)),
    ((331, 1), (1, 97)),
    ((8, 1, 61, 1), (1, 12, 1, 61)),
    ((1, 64, 56, 56), (64, 1, 1)),
    ((2, 512, 7, 7), (512, 1, 1)),
    ((200, 300, 3), (3,)),
    ((20000, 4), (20000, 1)),
    ((150, 1, 2), (1, 150, 2)),
]

# A shape, and the axes that go.
REDUCED = [
    (TINY, [1]),
    (MID, [1]),
    (MID, [0]),
    (LARGE, [1]),
    (LARGE, [0]),
    (LARGE, [0, 1]),
    (ODD, [1]),
    ((20000, 3), [1]),
    ((20000, 3), [0]),
    ((2, 512, 7, 7), [2, 3]),
    ((1, 21, 129, 129), [1]),
    ((9, 33, 17, 5), [0, 2]),
]
ALONG_ONE_AXIS = [(shape, axes[0]) for shape, axes in REDUCED if len(axes) == 1]


def functions() -> Iterator[Case]:
    for shape in SIZES:
        for name in "Relu", "Sigmoid", "Tanh", "Exp", "Erf", "Gelu", "HardSwish", "Sin":
            yield case(name, floats(*shape))
        for name in "Sqrt", "Log":
            yield case(name, positive(*shape))
        for name in "Add", "Div", "Max", "Less":
            yield case(name, floats(*shape), floats(*shape))
        yield case("Where", bools(*shape), floats(*shape), floats(*shape))
        yield case("Clip", floats(*shape), literal(0, np.float32), literal(2, np.float32))
    for name in RARER_FUNCTIONS.split():
        yield case(name, floats(*MID))
    for name in "Asin", "Acos", "Atanh":
        yield case(name, positive(*MID))
    yield case("Acosh", numbers(np.float32, 1, 9, *MID))
    yield case("Gelu", floats(*MID), approximate="tanh")
    for exponent in 2, 3, 0.5, 1.7:
        yield case("Pow", positive(*MID), literal(exponent, np.float32))
    yield case("Pow", positive(*MID), floats(*MID))
    yield case("Mod", floats(*MID), positive(*MID), fmod=1)
    yield case("PRelu", image(1, 32, 45, 45), weights(32, 1, 1))
    for left, right in BROADCASTS:
        yield case("Mul", floats(*left), floats(*right))


def other_types() -> Iterator[Case]:
    for dtype in np.int32, np.int64, np.float64:
        for name in "Add", "Mul", "Div", "Min", "Equal", "Greater":
            yield case(name, typed(dtype, *MID), typed(dtype, *MID))
        yield case("Add", typed(dtype, *TINY), typed(dtype, *TINY))
        yield case("Sub", typed(dtype, 331, 1), typed(dtype, 1, 97))
        yield case("Where", bools(*MID), typed(dtype, *MID), typed(dtype))
        yield case("Abs", typed(dtype, *MID))
    yield case("Mod", typed(np.int64, *MID), literal(7))
    yield case("BitwiseAnd", typed(np.int32, *MID), typed(np.int32, *MID))
    yield case("Add", typed(np.float16, *MID), typed(np.float16, *MID))
    for shape in MID, LARGE:
        yield case("Not", bools(*shape))
        yield case("And", bools(*shape), bools(*shape))
    yield case("Or", bools(331, 1), bools(1, 97))
    for other in np.float16, np.float64, np.int64, np.int32, np.uint8, np.bool_:
        for source, target in (np.float32, other), (other, np.float32):
            to = helper.np_dtype_to_tensor_dtype(np.dtype(target))
            yield case("Cast", typed(source, *MID), to=to)
    for source, target in (np.int64, np.int32), (np.int32, np.int64), (np.int64, np.bool_):
        yield case(
            "Cast", typed(source, *MID), to=helper.np_dtype_to_tensor_dtype(np.dtype(target))
        )


def reductions() -> Iterator[Case]:
    for shape, axes in REDUCED:
        for name in "ReduceMean", "ReduceMax":
            yield case(name, floats(*shape), literal(axes))
    for axis in 0, 1:
        for name in "Sum", "Min", "Prod", "L2", "LogSumExp":
            yield case(f"Reduce{name}", numbers(np.float32, 0.9, 1.1, *MID), literal([axis]))
        for dtype in np.int32, np.int64:
            yield case("ReduceSum", typed(dtype, *MID), literal([axis]))
            yield case("ReduceMax", typed(dtype, *MID), literal([axis]))
        yield case("LogSoftmax", floats(*MID), axis=axis)
        yield case("CumSum", typed(np.int64, *MID), literal(axis))
    for shape, axis in ALONG_ONE_AXIS:
        yield case("Softmax", floats(*shape), axis=axis)
        yield case("ArgMax", floats(*shape), axis=axis)
        yield case("CumSum", floats(*shape), literal(axis))
    yield case("Softmax", floats(1, 50257))
    yield case("LogSoftmax", floats(8, 32000))
    yield case("ArgMax", floats(1, 50257), axis=1)
    yield case("ArgMin", typed(np.int64, *MID), axis=1)
    yield case("CumSum", floats(100000), literal(0))


def norms() -> Iterator[Case]:
    for shape in *SIZES, (4000, 16):
        yield case("LayerNormalization", rows(*shape), weights(shape[1]), weights(shape[1]))
    yield case("RMSNormalization", rows(*MID), weights(MID[1]))
    yield case("LpNormalization", rows(*MID))
    for size in (1, 4, 4, 4), (1, 64, 56, 56), (2, 512, 7, 7), (1, 32, 4001):
        scale = weights(size[1])
        yield case("InstanceNormalization", image(*size), scale, scale)
        variance = literal([1] * size[1], np.float32)
        yield case(
            "BatchNormalization", image(*size), scale, scale, scale, replace(variance, label="ones")
        )
    yield case("LRN", image(1, 64, 27, 27), size=5)


def selections() -> Iterator[Case]:
    for shape, count, axis in [
        (TINY, 3, 1),
        ((1, 50257), 50, 1),
        ((64, 1000), 5, 1),
        ((4000, 8), 2, 1),
        ((1, 1000000), 1000, 1),
        ((1, 20000), 20000, 1),
        (ODD, 10, 0),
    ]:
        yield case("TopK", floats(*shape), literal([count]), axis=axis, results=2)
    yield case("TopK", floats(64, 1000), literal([20]), largest=0, results=2)
    yield case("TopK", numbers(np.int64, 0, 1e12, 64, 1000), literal([20]), results=2)
    for size in TINY, MID, LARGE, (100000,), (7, 33, 17, 5):
        yield case("NonZero", bools(*size))
    yield case("NonZero", numbers(np.bool_, 0, 1.01, 500, 90))
    for length in 16, 5000, 200000:
        yield case("Unique", numbers(np.int64, 0, length // 4, length), results=4)
    yield case("Unique", floats(5000), results=4)


CASES = [*functions(), *other_types(), *reductions(), *norms(), *selections()]
