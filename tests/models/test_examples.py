"""The examples that need published models."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import skimage.data
import transformers
import vmexe
import zoo
from driver import ROOT
from PIL import Image


def output_of(example, *arguments):
    environment = os.environ | {"PYTHONPATH": str(Path(vmexe.__file__).parents[1])}
    command = [sys.executable, ROOT / "examples" / example, *arguments]
    return subprocess.check_output(command, env=environment, text=True)


def test_search(tmp_path):
    lines = ["The train leaves at noon.", "", "Knead the dough and let it rise.", "Stocks fell."]
    (tmp_path / "lines.txt").write_text("\n".join(lines))
    found = output_of("search.py", tmp_path / "lines.txt", "How is bread made?").splitlines()
    assert found[0].endswith(lines[2])


def test_generation_matches_transformers():
    name, text = "distilbert/distilgpt2", "The best way to learn a language is"
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    tokens = transformers.AutoModelForCausalLM.from_pretrained(name).generate(
        **tokenizer(text, return_tensors="pt"), max_new_tokens=20, do_sample=False
    )
    expected = tokenizer.decode(tokens[0])
    assert output_of("generate.py", zoo.obtain("distilgpt2"), text) == expected + "\n"


def test_detection(tmp_path):
    Image.fromarray(skimage.data.coffee()).save(tmp_path / "in.png")
    printed = output_of("detect.py", zoo.obtain("detr"), tmp_path / "in.png", tmp_path / "out.png")
    boxes = {name: corners for name, *corners in (line.split(",") for line in printed.splitlines())}
    assert {"cup", "spoon"} <= set(boxes)
    left, top, _, bottom = map(int, boxes["cup"])
    assert np.asarray(Image.open(tmp_path / "out.png"))[(top + bottom) // 2, left].tolist() == [
        0,
        255,
        0,
    ]
