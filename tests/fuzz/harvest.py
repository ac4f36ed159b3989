"""A pytest plugin that keeps the small files that our own tests make, as the fuzzers' seeds."""

import contextlib
import hashlib
import os
from pathlib import Path

import pytest

FOLDER = Path(os.environ["VMEXE_SEEDS"])
MAX_BYTES = 6000
SUFFIXES = {".npy": "arrays", ".npz": "arrays", ".vmexe": "executable", ".onnx": "onnx"}
SUFFIXES |= {".relay": "relay", ".pb": "tensorflow", ".tflite": "tflite"}
SUFFIXES |= {".pdmodel": "paddle", ".json": "paddle"}


def format_of(model):
    if model[4:8] == b"TFL3":
        return "tflite"
    if model.startswith(b"\x08"):
        return "onnx"
    if b"fetch" in model:
        return "paddle"
    return "relay" if b"@main" in model else "tensorflow"


def keep(kind, contents):
    if contents and len(contents) <= MAX_BYTES:
        (FOLDER / kind).mkdir(parents=True, exist_ok=True)
        (FOLDER / kind / hashlib.sha1(contents).hexdigest()).write_bytes(contents)


@pytest.fixture(autouse=True)
def _harvest(monkeypatch, tmp_path):
    from vmexe import _native

    compile = _native.compile

    def recording(path, model, *options):
        with contextlib.suppress(OSError):
            source = model or Path(os.fsdecode(path)).read_bytes()
            keep(format_of(source), source)
        keep("executable", executable := compile(path, model, *options))
        return executable

    monkeypatch.setattr(_native, "compile", recording)
    yield
    for path in tmp_path.rglob("*"):
        if path.suffix in SUFFIXES and path.is_file():
            keep(SUFFIXES[path.suffix], path.read_bytes())
