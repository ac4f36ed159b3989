"""An exception for each kind of failure."""

from typing import ClassVar


class Error(Exception):
    """`kind` is the word that the command-line tools print, such as "shape_mismatch"."""

    kind: ClassVar[str]


class InvalidTypeError(Error, TypeError, ValueError):
    """A wrong dtype, or a missing or unknown input or output."""

    kind = "type_error"


class ShapeMismatchError(Error, ValueError):
    """Sizes that do not fit the model or each other."""

    kind = "shape_mismatch"


class ZeroStepError(Error, ValueError):
    """A slice or a range with a step of 0."""

    kind = "zero_step"


class OutOfRangeError(Error, ValueError):
    """Any other invalid value, such as an index."""

    kind = "out_of_range"


class UnsupportedError(Error, NotImplementedError):
    """Valid, but not implemented by this release."""

    kind = "unsupported"


class InvalidFileError(Error, ValueError):
    """Not a model or an executable, or a damaged one."""

    kind = "invalid_file"


class IoError(Error, OSError):
    """The system could not read or write a file."""

    kind = "io_error"


class ResourceExhaustedError(Error, MemoryError):
    """Out of memory, or past a limit."""

    kind = "resource_exhausted"


class CancelledError(Error):
    """The run passed its time limit."""

    kind = "cancelled"


BY_KIND = {error.kind: error for error in Error.__subclasses__()}
