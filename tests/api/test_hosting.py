"""Being a guest in a server: stopping runs, and sharing and giving back memory."""

import os
import pickle
import re
import resource
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
import vmexe
from driver import model_of, needs_plain_build, parse

ENDLESS, SHORT = {"trips": 2**62, "x": 0.0}, {"trips": 3, "x": 0.0}
MIB = 2**20


@pytest.fixture
def counter():
    graph = """(int64 trips, float x) => (float y) {
        y = Loop(trips, "", x) <body = step (int64 i, bool go, float a) => (bool again, float b) {
            again = Identity(go)
            b = Add(a, one)
        }>
    }"""
    session = vmexe.InferenceSession(parse(graph, one=np.float32(1)))
    yield session
    assert session.run(None, SHORT) == [3]


def test_a_timeout_stops_an_endless_loop(counter):
    with pytest.raises(vmexe.CancelledError, match="time limit"):
        counter.run(None, ENDLESS, vmexe.RunOptions(timeout=0.01))
    assert counter.run(None, SHORT, vmexe.RunOptions(timeout=float("inf"))) == [3]


def test_a_timeout_stops_one_long_operator():
    """The whole of it would take many minutes."""
    nodes = "a = Expand(x, shape) y = AveragePool<kernel_shape=[1000, 1000]>(a)"
    session = vmexe.InferenceSession(model_of("float x, int64[4] shape", nodes))
    with pytest.raises(vmexe.CancelledError):
        session.run(None, {"x": 1.0, "shape": [1, 1, 4000, 4000]}, vmexe.RunOptions(timeout=0.3))
    assert session.run(None, {"x": 1.0, "shape": [1, 1, 1000, 1000]})[0] == pytest.approx(1)


def test_a_timeout_stops_one_bin_of_a_region():
    """It has 2^28 samples of each channel."""
    nodes = 'y = RoiAlign<mode = "max", sampling_ratio = 16384>(x, boxes, images)'
    model = model_of(
        "float[1, 1024, 4, 4] x", nodes, boxes=np.float32([[1, 1, 3, 3]]), images=np.int64([0])
    )
    feeds = {"x": np.ones((1, 1024, 4, 4), np.float32)}
    with pytest.raises(vmexe.CancelledError):
        vmexe.InferenceSession(model).run(None, feeds, vmexe.RunOptions(timeout=0.05))


def test_another_thread_terminates_a_run(counter):
    options = vmexe.RunOptions()
    threading.Timer(0.05, setattr, (options, "terminate", True)).start()
    for feeds in (ENDLESS, SHORT):
        with pytest.raises(vmexe.CancelledError):
            counter.run(None, feeds, options)
    options.terminate = False
    assert counter.run(None, SHORT, options) == [3]


def test_ctrl_c_stops_a_run(counter):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        counter.run(None, ENDLESS)
    signal.signal(signal.SIGINT, before)


def filler(**options):
    """Its argument is the MiB that it needs."""
    nodes = "a = Expand(x, shape) b = CumSum(a, axis) y = ReduceMax(b)"
    model = model_of("float x, int64[1] shape", nodes, axis=np.int64(0))
    return pickle.loads(pickle.dumps(vmexe.InferenceSession(model, **options)))


def fill(session, mebibytes):
    return session.run(None, {"x": 0.0, "shape": [mebibytes * MIB // 4]})


def test_a_memory_limit():
    session = filler(memory_limit=8 * MIB)
    with pytest.raises(vmexe.ResourceExhaustedError, match="memory limit"):
        fill(session, 9)
    assert fill(session, 1) == [0]
    with pytest.raises(vmexe.OutOfRangeError):
        filler(memory_limit=0)


def anonymous_bytes():
    return int(re.search(r"RssAnon:\s+(\d+)", Path("/proc/self/status").read_text())[1]) * 1024


def test_memory_goes_back_on_request_and_by_itself():
    session = filler()
    fill(session, 100)
    held = anonymous_bytes()
    session.trim()
    assert anonymous_bytes() < held - 90 * MIB

    fill(session, 100)
    fill(session, 1)
    held = anonymous_bytes()
    time.sleep(3.1)
    fill(session, 1)
    assert anonymous_bytes() < held - 90 * MIB


@needs_plain_build
def test_one_large_run_among_small_ones_leaves_nothing_behind():
    session = filler()
    fill(session, 1)
    before = anonymous_bytes()
    fill(session, 100)
    assert anonymous_bytes() < before + 10 * MIB


@needs_plain_build
def test_memory_is_flat_over_many_shapes():
    nodes = "c = Conv<pads=[1, 1, 1, 1]>(x, w) s = Softmax<axis=1>(c) big = Greater(s, half) y = NonZero(big)"
    random = np.random.default_rng(0)
    weights = dict(w=random.standard_normal((8, 3, 3, 3), np.float32), half=np.float32(0.5))
    session = vmexe.InferenceSession(model_of("float[n, 3, h, v] x", nodes, **weights))
    pixels = random.standard_normal(3 * 3 * 40 * 40, np.float32)
    for request, (batch, height, width) in enumerate(random.integers(1, [4, 41, 41], (100_000, 3))):
        session.run(
            None, {"x": pixels[: batch * 3 * height * width].reshape(batch, 3, height, width)}
        )
        if request == 1000:
            warm = anonymous_bytes()
    assert anonymous_bytes() < warm + MIB


def test_processes_share_the_weights(tmp_path):
    path = tmp_path / "shared.vmexe"
    weights = np.ones((1000, 25_000), np.float32)
    vmexe.compile(model_of("float[1, 1000] x", "y = MatMul(x, w)", w=weights), path)
    serve = (
        "import sys, vmexe; session = vmexe.InferenceSession(sys.argv[1]);"
        "print(session.run(None, {'x': [[1.0] * 1000]})[0].max(), flush=True); sys.stdin.read()"
    )
    options = dict(
        stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=Path(vmexe.__file__).parents[1]
    )
    with ExitStack() as stack:
        servers = [
            stack.enter_context(subprocess.Popen([sys.executable, "-c", serve, path], **options))
            for _ in range(8)
        ]
        assert [server.stdout.readline() for server in servers] == [b"1000.0\n"] * 8
        maps = "".join(Path(f"/proc/{server.pid}/smaps").read_text() for server in servers)
    shares = re.findall(r"shared\.vmexe\n.*?^Pss:\s+(\d+)", maps, re.DOTALL | re.MULTILINE)
    assert sum(map(int, shares)) * 1024 == pytest.approx(weights.nbytes, rel=0.05)


@needs_plain_build
def test_a_long_range_stops_before_it_fills_its_memory():
    model = model_of("int64 stop", "y = Range(zero, stop, one)", zero=np.int64(0), one=np.int64(1))
    session = vmexe.InferenceSession(model, threads=1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    with pytest.raises(vmexe.CancelledError):
        session.run(None, {"stop": 2**28}, vmexe.RunOptions(timeout=0.005))
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss < max(peak + 1, 2**21)  # In KiB.
