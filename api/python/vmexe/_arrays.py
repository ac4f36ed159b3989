"""What the native module falls back on when an argument is not just what it needs."""

from collections.abc import Collection, Sequence
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vmexe._errors import InvalidTypeError

Array = NDArray[Any]
PortDescription = tuple[str, np.dtype[Any], list[int | str] | None, int]


def dtype_named(name: str) -> np.dtype[Any]:
    scalar: type[np.generic] = getattr(
        np if hasattr(np, name) else import_module("ml_dtypes"), name
    )
    return np.dtype(scalar)


def as_input(value: object, dtype: np.dtype[Any], name: str) -> Array:
    """A dense array of that dtype, which is a copy only if it has to be.

    float64 is rounded to a narrower float. Any other type converts if no value changes.
    """
    shares = hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray)
    try:
        array = np.from_dlpack(value) if shares else np.asarray(value)  # type: ignore[arg-type]
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise InvalidTypeError(f"input '{name}' cannot be read as an array: {error}") from error
    wrong = InvalidTypeError(f"input '{name}' must be {dtype}, but is {array.dtype}")
    if array.dtype.kind not in "biufV" or array.dtype.type is np.void:
        raise wrong
    with np.errstate(all="ignore"):
        converted = np.require(array, dtype, ["C", "A"])
        if array.dtype == dtype or (array.dtype.name == "float64" and "float" in dtype.name):
            return converted
        # Going back alone would miss a sign that wraps around twice.
        back = converted.astype(array.dtype)
        if not np.all(
            ((back == array) & ((converted < 0) == (array < 0)))
            | ((back != back) & (array != array))
        ):
            raise wrong
    return converted


def check_names(given: Collection[str], ports: Sequence[Sequence[Any]], role: str) -> None:
    """Every name must be a port's, and every input must be given."""
    known = [port[0] for port in ports]
    listed = ", ".join(map(repr, known))
    for name in given:
        if name not in known:
            raise InvalidTypeError(
                f"the model has no {role} named {name!r}; its {role}s are {listed}"
            )
    if role == "input" and (missing := [name for name in known if name not in given]):
        raise InvalidTypeError(f"no value is given for input {', '.join(map(repr, missing))}")
