"""ONNX Runtime's settings, so that code written for it runs as it is.

Only `intra_op_num_threads`, ORT_DISABLE_ALL and `terminate` mean anything here. The others
tune that engine's own threads, memory and logs, and change no result.
"""

import enum
from dataclasses import dataclass, field

from vmexe._native import Flag

CPU = "CPUExecutionProvider"


class GraphOptimizationLevel(enum.IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


@dataclass
class SessionOptions:
    intra_op_num_threads: int = 0
    inter_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    use_deterministic_compute: bool = False
    log_severity_level: int = 2
    log_verbosity_level: int = 0
    logid: str = ""
    _entries: dict[str, str] = field(default_factory=dict)

    def add_session_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        return self._entries[key]


@dataclass
class RunOptions:
    """A run fails after `timeout` seconds, unless that is 0, or when `terminate` is set."""

    timeout: float = 0
    log_severity_level: int = 2
    log_verbosity_level: int = 0
    logid: str = ""
    _flag: Flag = field(default_factory=lambda: Flag(False), init=False, repr=False)

    @property
    def terminate(self) -> bool:
        return self._flag.is_set

    @terminate.setter
    def terminate(self, value: bool) -> None:
        self._flag.is_set = value


def get_available_providers() -> list[str]:
    return [CPU]


def get_device() -> str:
    return "CPU"


def set_default_logger_severity(level: int) -> None:
    """vmexe logs nothing."""
