"""Exports a model with PyTorch, unless that was done before, and prints the path of its file."""

import argparse
import sys
from contextlib import redirect_stdout

from zoo import obtain

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("name", help="such as distilgpt2 or detr")
name = parser.parse_args().name
with redirect_stdout(sys.stderr):
    path = obtain(name)
print(path)
