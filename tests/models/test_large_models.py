"""A model of more than 2 GB, and tensors of more than 2^31 elements. They run with `--models`."""

import os
import pty
import subprocess
import sys

import numpy as np
import onnx
import pytest
import vmexe
from driver import model_of, parse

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


ROWS, COLUMNS = 2**21 + 3, 1024
LAST = ROWS * COLUMNS - 1


@pytest.mark.parametrize(
    ("dtype", "nodes", "check"),
    [
        ("uint8", "y = Add(x, x)", lambda y: y[-1, -1] == 14 and y.sum(dtype=int) == 14),
        ("uint8", "y = Transpose(x)", lambda y: y.argmax() == LAST),
        ("uint8", "y = Concat<axis=1>(x, x)", lambda y: y[-1, -1] == y[-1, COLUMNS - 1] == 7),
        ("uint8", "f = Reshape(x, flat) y = ArgMax(f)", lambda y: y == LAST),
        ("uint8", "f = Reshape(x, flat) y = NonZero(f)", lambda y: y == LAST),
        ("uint8", "f = Reshape(x, flat) y = Gather(f, last)", lambda y: y == 7),
        ("float", "y = ReduceSum(x)", lambda y: y == 7),
        ("float", "y = MatMul(x, ones)", lambda y: y[-1, -1] == 7 and y.sum() == 7 * 32),
        ("float", "y = Softmax(x)", lambda y: y.argmax() == LAST),
        ("float", "p = Reshape(x, image) y = Conv(p, taps)", lambda y: y.argmax() == y.size - 1),
    ],
)
def test_more_than_two_billion_elements(dtype, nodes, check):
    x = np.zeros((ROWS, COLUMNS), dtype.replace("float", "float32"))
    x[-1, -1] = 7
    constants = dict(flat=[-1], last=[LAST], image=[1, 1, ROWS, COLUMNS])
    constants |= dict(
        ones=np.ones((COLUMNS, 32), np.float32), taps=np.ones((1, 1, 2, 2), np.float32)
    )
    model = model_of(f"{dtype}[n, {COLUMNS}] x", nodes, **constants)
    assert check(vmexe.InferenceSession(model).run(None, {"x": x})[0])
