"""How a model of one operator is described, and how it and its inputs are made."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import DTypeLike, NDArray
from onnx import ModelProto, ValueInfoProto, helper, numpy_helper

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Operand:
    shape: Shape
    dtype: DTypeLike
    draw: Callable[[Generator], NDArray[Any]]
    is_constant: bool = False
    fixed_axis: int | None = None  # The model leaves the other sizes open.
    label: str = ""

    def __str__(self) -> str:
        kind = "" if self.dtype == np.float32 else np.dtype(self.dtype).name
        return self.label or f"{'=' * self.is_constant}{kind}[{','.join(map(str, self.shape))}]"


def numbers(dtype: DTypeLike, low: float, high: float, *shape: int) -> Operand:
    def draw(random: Generator) -> NDArray[Any]:
        values = random.uniform(low, high, shape)
        return np.array(values if np.dtype(dtype).kind == "f" else np.floor(values), dtype)

    return Operand(shape, dtype, draw)


def floats(*shape: int) -> Operand:
    return numbers(np.float32, -3, 3, *shape)


def positive(*shape: int) -> Operand:
    return numbers(np.float32, 0.05, 0.95, *shape)


def bools(*shape: int) -> Operand:
    return numbers(np.bool_, 0, 2, *shape)


def indices(limit: int, *shape: int) -> Operand:
    return numbers(np.int64, 0, limit, *shape)


def typed(dtype: DTypeLike, *shape: int) -> Operand:
    return bools(*shape) if dtype == np.bool_ else numbers(dtype, 1, 100, *shape)


def image(*shape: int) -> Operand:
    return replace(floats(*shape), fixed_axis=1)


def rows(*shape: int) -> Operand:
    return replace(floats(*shape), fixed_axis=len(shape) - 1)


def fixed(operand: Operand) -> Operand:
    return replace(operand, is_constant=True)


def weights(*shape: int) -> Operand:
    return fixed(numbers(np.float32, -0.1, 0.1, *shape))


def given(value: Any, dtype: DTypeLike = np.int64) -> Operand:
    array = np.array(value, dtype)
    return Operand(array.shape, dtype, lambda _: array, label=f"={value}".replace(" ", ""))


def literal(value: Any, dtype: DTypeLike = np.int64) -> Operand:
    return fixed(given(value, dtype))


@dataclass
class Case:
    operator: str  # As ONNX names it.
    operands: tuple[Operand | None, ...]
    attributes: dict[str, Any] = field(default_factory=dict)
    results: int = 1

    def __str__(self) -> str:
        settings = (f"{name}={value}".replace(" ", "") for name, value in self.attributes.items())
        return " ".join([self.operator, *(str(each) for each in self.operands if each), *settings])

    def arrays(self, constant: bool) -> dict[str, NDArray[Any]]:
        return {
            f"x{i}": operand.draw(np.random.default_rng(i))
            for i, operand in enumerate(self.operands)
            if operand and operand.is_constant == constant
        }

    def model(self) -> ModelProto:
        inputs = [
            helper.make_tensor_value_info(
                f"x{i}",
                helper.np_dtype_to_tensor_dtype(np.dtype(operand.dtype)),
                [
                    size if axis == operand.fixed_axis or operand.label else None
                    for axis, size in enumerate(operand.shape)
                ],
            )
            for i, operand in enumerate(self.operands)
            if operand and not operand.is_constant
        ]
        domain, _, operator = self.operator.rpartition(".")
        node = helper.make_node(
            operator,
            [f"x{i}" if operand else "" for i, operand in enumerate(self.operands)],
            [f"y{i}" for i in range(self.results)],
            domain=domain,
            **self.attributes,
        )
        graph = helper.make_graph(
            [node],
            "case",
            inputs,
            [ValueInfoProto(name=name) for name in node.output],
            [numpy_helper.from_array(array, name) for name, array in self.arrays(True).items()],
        )
        opsets = [
            helper.make_opsetid("", 23 if operator in ("Attention", "RMSNormalization") else 20)
        ]
        if domain:
            opsets.append(helper.make_opsetid(domain, 1))
        return helper.make_model(graph, ir_version=10, opset_imports=opsets)


def case(operator: str, *operands: Operand | None, results: int = 1, **attributes: Any) -> Case:
    return Case(operator, operands, attributes, results)
