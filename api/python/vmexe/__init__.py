"""Compiles and runs models whose shapes are known only at run time."""

from vmexe._binding import IOBinding, OrtValue
from vmexe._compiler import compile
from vmexe._errors import (
    CancelledError,
    Error,
    InvalidFileError,
    InvalidTypeError,
    IoError,
    OutOfRangeError,
    ResourceExhaustedError,
    ShapeMismatchError,
    UnsupportedError,
    ZeroStepError,
)
from vmexe._native import VERSION
from vmexe._options import (
    ExecutionMode,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
    get_available_providers,
    get_device,
    set_default_logger_severity,
)
from vmexe._ports import NodeArg
from vmexe._session import InferenceSession, ModelMetadata

__version__ = VERSION
__all__ = [
    "CancelledError",
    "Error",
    "ExecutionMode",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "InvalidFileError",
    "InvalidTypeError",
    "IoError",
    "ModelMetadata",
    "NodeArg",
    "OrtValue",
    "OutOfRangeError",
    "ResourceExhaustedError",
    "RunOptions",
    "SessionOptions",
    "ShapeMismatchError",
    "UnsupportedError",
    "ZeroStepError",
    "compile",
    "get_available_providers",
    "get_device",
    "set_default_logger_severity",
]
