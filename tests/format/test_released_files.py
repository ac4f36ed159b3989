"""Executables that a release wrote, from this project's own programs, with inputs and outputs.

They are never written again. A later release must open them, whole, as they are.
"""

import hashlib
import re
from pathlib import Path

import numpy as np
import pytest
from comparison import assert_same

HERE = Path(__file__).parent
FILES = sorted(HERE.glob("version*/*.vmexe"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_it_gives_what_it_gave(tools, path):
    (tools.folder / "model.vmexe").symlink_to(path)
    with np.load(path.with_suffix(".npz")) as arrays:
        inputs, outputs = (
            [array for name, array in arrays.items() if name.startswith(side)]
            for side in ("input", "output")
        )
    assert_same(tools.run(*inputs), outputs, rtol=2e-5, atol=2e-6)


@pytest.mark.parametrize("folder", sorted({path.parent for path in FILES}), ids=lambda f: f.name)
def test_none_was_changed(folder):
    listed = [line.split() for line in (folder / "SHA256SUMS").read_text().splitlines()]
    assert {name: digest for digest, name in listed} == {
        path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in folder.glob("*.*")
    }


def test_they_use_every_opcode_operator_and_layout(tools):
    listings = "".join(tools.ok("vmrun", path, "--disassemble") for path in FILES)
    used = set(re.findall(r"^ +\d+  (?:[^=(\n]* = )?(\w+)", listings, re.M))
    vocabulary = (HERE / "vocabulary.txt").read_text()
    names = set(re.findall(r"^(?:operator|opcode \d+|arithmetic \d+) (\w+)", vocabulary, re.M))
    # These two opcodes show as the operator or the arithmetic that they carry out.
    assert names - used == {"invoke", "compute"}
    layouts = set(re.findall(r"^c\d+: (\w+)\[.*\] ?(\w*)", listings, re.M))
    assert {("float32", ""), *((t, "panels16") for t in ("float32", "bfloat16", "int8"))} <= layouts
