"""From a source model to an executable."""

import os
from collections.abc import Mapping, Sequence
from typing import Literal, Protocol, get_args, overload, runtime_checkable

from vmexe import _native
from vmexe._errors import OutOfRangeError

PathLike = str | os.PathLike[str]
Precision = Literal["f32", "bf16"]
Shapes = Mapping[str, Sequence[int | str | None]]


@runtime_checkable
class Message(Protocol):
    """Such as an onnx.ModelProto."""

    def SerializeToString(self) -> bytes: ...


Model = PathLike | bytes | bytearray | memoryview | Message


def contents_of(model: Model) -> bytes | None:
    """None for a path."""
    if isinstance(model, str | os.PathLike):
        return None
    return model.SerializeToString() if isinstance(model, Message) else bytes(memoryview(model))


@overload
def compile(
    model: Model,
    output: PathLike,
    *,
    optimize: bool = ...,
    precision: Precision = ...,
    shapes: Shapes | None = ...,
    inputs: Sequence[str] = ...,
    outputs: Sequence[str] = ...,
    parameters: PathLike | None = ...,
) -> None: ...
@overload
def compile(
    model: Model,
    output: None = None,
    *,
    optimize: bool = ...,
    precision: Precision = ...,
    shapes: Shapes | None = ...,
    inputs: Sequence[str] = ...,
    outputs: Sequence[str] = ...,
    parameters: PathLike | None = ...,
) -> bytes: ...
def compile(
    model: Model,
    output: PathLike | None = None,
    *,
    optimize: bool = True,
    precision: Precision = "f32",
    shapes: Shapes | None = None,
    inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
    parameters: PathLike | None = None,
) -> bytes | None:
    """Writes the executable to `output`, or returns it. The options are those of `vmc`.

    In `shapes`, a name or None stands for a size that is known only at run time.
    """
    if precision not in get_args(Precision):
        raise OutOfRangeError(f"the precision is {precision!r}, and should be 'f32' or 'bf16'")
    return _native.compile(
        os.fsencode(model) if isinstance(model, str | os.PathLike) else b"",
        contents_of(model),
        None if output is None else os.fsencode(output),
        optimize,
        precision == "bf16",
        {
            name: ["" if size is None else size for size in shape]
            for name, shape in (shapes or {}).items()
        },
        inputs,
        outputs,
        None if parameters is None else os.fsencode(parameters),
    )
