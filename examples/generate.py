#!/usr/bin/env python3
"""Continues a text with distilgpt2. Its cache of keys and values grows at every step."""

import argparse

import numpy as np
import vmexe
from tokenizers import Tokenizer

END_OF_TEXT = 50256


def generate(session: vmexe.InferenceSession, prompt: list[int], count: int) -> list[int]:
    names = [port.name for port in session.get_inputs() if port.name.startswith("past_")]
    caches = [np.zeros((1, 12, 0, 64), np.float32)] * len(names)
    tokens, cached = list(prompt), 0
    while len(tokens) < len(prompt) + count:
        feeds = {
            "input_ids": [tokens[cached:]],
            "position_ids": [range(cached, len(tokens))],
            "attention_mask": [[1] * len(tokens)],
        }
        logits, *caches = session.run(None, {**feeds, **dict(zip(names, caches, strict=True))})
        cached = len(tokens)
        tokens.append(int(logits[0, -1].argmax()))
        if tokens[-1] == END_OF_TEXT:
            break
    return tokens


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("text")
    parser.add_argument("--tokens", type=int, default=20)
    arguments = parser.parse_args()
    tokenizer = Tokenizer.from_pretrained("distilbert/distilgpt2")
    prompt = tokenizer.encode(arguments.text).ids or [END_OF_TEXT]
    session = vmexe.InferenceSession(arguments.model)
    print(tokenizer.decode(generate(session, prompt, arguments.tokens)))


if __name__ == "__main__":
    main()
