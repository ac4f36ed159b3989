"""Real models, and streams of requests for them, for the benchmarks and the optional tests."""

import os
from importlib import import_module
from pathlib import Path

FOLDER = Path(os.environ.get("VMEXE_MODELS", Path(__file__).parents[2] / "build/models"))

DOWNLOADS = {
    "minilm": ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
    "minilm_int8": ("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"),
    "piper": ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
}


def obtain(name: str, exporter: str = "script") -> Path:
    """The model's ONNX file. `exporter` is "download", "qdq", or PyTorch's "script" or "dynamo"."""
    if exporter == "download":
        return Path(import_module("huggingface_hub").hf_hub_download(*DOWNLOADS[name]))
    path = FOLDER / f"{name}-{exporter}" / "model.onnx"
    if not path.exists():
        unfinished = path.parent.with_suffix(".partial")
        unfinished.mkdir(parents=True, exist_ok=True)
        if exporter == "qdq":
            import_module("zoo.quantization").quantize(obtain(name), unfinished / path.name)
        else:  # PyTorch is imported only when there is something to export.
            import_module("zoo.exports").export(name, exporter, unfinished / path.name)
        unfinished.rename(path.parent)
    return path
