from collections.abc import Sequence
from typing import Any

from vmexe._arrays import Array, PortDescription

MAGIC: bytes
VERSION: str

def compile(
    path: bytes,
    contents: bytes | None,
    output: bytes | None,
    optimize: bool,
    bfloat16: bool,
    shapes: dict[str, list[int | str]],
    inputs: Sequence[str],
    outputs: Sequence[str],
    parameters: bytes | None,
    /,
) -> bytes | None: ...

class Session:
    @staticmethod
    def from_path(path: bytes, threads: int, /) -> Session: ...
    @staticmethod
    def from_bytes(contents: bytes, threads: int, /) -> Session: ...
    def run(self, names: Sequence[str] | None, feeds: dict[str, Any], /) -> list[Array]: ...
    def has_only_tensors(self) -> bool: ...
    def inputs(self) -> list[PortDescription]: ...
    def outputs(self) -> list[PortDescription]: ...
    def metadata(self) -> dict[str, str]: ...
    def to_bytes(self) -> bytes: ...
