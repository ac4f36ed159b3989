"""A model's inputs and outputs. A sequence or an optional takes several of the runtime's ports."""

import enum
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from vmexe._arrays import Array, PortDescription, as_input
from vmexe._errors import InvalidTypeError, ShapeMismatchError

MAX_RANK = 12
ONNX_NAMES = {
    "float32": "float",
    "float64": "double",
    "float8_e8m0fnu": "float8e8m0",
    "float4_e2m1fn": "float4e2m1",
    "float6_e2m3fn": "float6e2m3",
    "float6_e3m2fn": "float6e3m2",
}


class Role(enum.IntEnum):
    TENSOR, PRESENCE, ELEMENTS, INDEX = range(4)


@dataclass
class NodeArg:
    """An input or an output. A size known only at run time is a name, or None."""

    name: str = ""
    type: str = ""
    shape: list[int | str | None] = field(default_factory=list)


@dataclass
class Argument:
    """The ports that carry one of the model's inputs or outputs."""

    ports: dict[Role, PortDescription]

    @property
    def content(self) -> PortDescription:
        return self.ports.get(Role.TENSOR) or self.ports[Role.ELEMENTS]

    @property
    def name(self) -> str:
        return self.content[0]

    def describe(self) -> NodeArg:
        name, dtype, shape, role = self.content
        text = f"tensor({ONNX_NAMES.get(dtype.name, dtype.name.replace('_', ''))})"
        if role == Role.ELEMENTS:
            text, shape = f"seq({text})", None
        sizes = [None if size == "" or "?" in str(size) else size for size in shape or []]
        return NodeArg(name, f"optional({text})" if Role.PRESENCE in self.ports else text, sizes)

    def encode(self, value: Any) -> dict[str, Any]:
        name, dtype, _, role = self.content
        feeds: dict[str, Any] = {}
        if Role.PRESENCE in self.ports:
            feeds[self.ports[Role.PRESENCE][0]] = value is not None
            value = [] if value is None else value
        if role == Role.TENSOR:
            return feeds | {name: value}
        if not isinstance(value, list | tuple):
            raise InvalidTypeError(f"input '{name}' must be a list of arrays")
        items = [as_input(item, dtype, name) for item in value]
        index = np.zeros((len(items), 2 + MAX_RANK), np.int64)
        offset = 0
        for row, item in zip(index, items, strict=True):
            if item.ndim > MAX_RANK:
                raise ShapeMismatchError(f"input '{name}' holds an array of rank {item.ndim}")
            row[: 2 + item.ndim] = offset, item.ndim, *item.shape
            offset += item.size
        elements = np.concatenate([np.empty(0, dtype), *(item.ravel() for item in items)])
        return feeds | {name: elements, self.ports[Role.INDEX][0]: index}

    def decode(self, arrays: Iterator[Array]) -> Any:
        own = {role: next(arrays) for role in self.ports}
        if not own.get(Role.PRESENCE, True):
            return None
        if Role.TENSOR in own:
            return own[Role.TENSOR]
        shapes = [(offset, sizes[:rank]) for offset, rank, *sizes in own[Role.INDEX].tolist()]
        return [
            own[Role.ELEMENTS][offset : offset + math.prod(shape)].reshape(shape)
            for offset, shape in shapes
        ]


def arguments_of(ports: list[PortDescription]) -> list[Argument]:
    arguments = []
    group = {}
    for port in ports:
        role = Role(port[3])
        group[role] = port
        if role in (Role.TENSOR, Role.INDEX):
            arguments.append(Argument(group))
            group = {}
    return arguments
