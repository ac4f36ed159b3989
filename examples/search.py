#!/usr/bin/env python3
"""Prints the lines of a file whose meaning is nearest to a question, with MiniLM."""

import argparse
from pathlib import Path

import numpy as np
import vmexe
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Tokenizer

REPOSITORY = "Xenova/all-MiniLM-L6-v2"


def embed(texts: list[str]) -> NDArray[np.float32]:
    session = vmexe.InferenceSession(hf_hub_download(REPOSITORY, "onnx/model.onnx"))
    tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
    tokenizer.no_padding()  # Any length runs at full speed.
    vectors = []
    for text in tokenizer.encode_batch(texts):
        feeds = {
            "input_ids": [text.ids],
            "attention_mask": [text.attention_mask],
            "token_type_ids": [text.type_ids],
        }
        vector = session.run(None, feeds)[0][0].mean(axis=0)
        vectors.append(vector / np.linalg.norm(vector))
    return np.stack(vectors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("question")
    arguments = parser.parse_args()
    lines = [line for line in arguments.file.read_text("utf-8-sig").splitlines() if line.strip()]
    vectors = embed([arguments.question, *lines])
    for score, line in sorted(zip(vectors[1:] @ vectors[0], lines, strict=True), reverse=True)[:3]:
        print(f"{score:.2f} {line}")


if __name__ == "__main__":
    main()
