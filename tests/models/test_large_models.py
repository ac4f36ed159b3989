"""A model of more than 2 GB. It runs with `--models`."""

import os
import pty
import subprocess
import sys

import numpy as np
import onnx
import vmexe
from driver import parse

SIDE, LAYERS = 4096, 40


def write_model(folder):
    """Each layer rotates a vector by one place, with weights that have to be transposed."""
    nodes = " ".join(f"x{i + 1} = Gemm<transB = 1>(x{i}, w{i})" for i in range(LAYERS))
    model = parse(f"(float[n, {SIDE}] x0) => (float[n, {SIDE}] x{LAYERS}) {{ {nodes} }}")
    weights = np.roll(np.eye(SIDE, dtype=np.float32), 1, 0).tobytes()
    with (folder / "weights").open("wb") as file:
        for i in range(LAYERS):
            tensor = model.graph.initializer.add(
                name=f"w{i}", dims=[SIDE, SIDE], data_type=1, raw_data=b""
            )
            onnx.external_data_helper.set_external_data(
                tensor, "weights", file.tell(), file.write(weights)
            )
            tensor.ClearField("raw_data")
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    return LAYERS * len(weights)


def test_it_compiles_within_its_own_size_and_shows_progress(tools):
    size = write_model(tools.folder)
    screen, terminal = pty.openpty()
    # A child starts out with its parent's peak, so a small process measures it.
    measure = "import resource, subprocess, sys; subprocess.check_call(sys.argv[1:]); print(resource.getrusage(-1).ru_maxrss)"
    peak_kib = subprocess.check_output(
        [sys.executable, "-c", measure, tools.binaries / "vmc", tools.folder / "model.onnx"],
        stderr=terminal,
    )
    assert size > 2**31
    assert int(peak_kib) * 1024 < 1.15 * size
    assert b"%" in os.read(screen, 10_000)
    x = np.arange(SIDE, dtype=np.float32)[None]
    (y,) = vmexe.InferenceSession(tools.folder / "model.vmexe").run(None, {"x0": x})
    np.testing.assert_array_equal(y, np.roll(x, LAYERS))
