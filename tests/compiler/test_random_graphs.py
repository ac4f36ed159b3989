"""Random graphs, optimized and not, against ONNX Runtime. `--graphs N` runs more of them."""

import onnx
import pytest
import vmexe
from comparison import assert_same, both_levels, unoptimized_onnxruntime
from onnx.reference import ReferenceEvaluator
from onnxruntime.capi.onnxruntime_pybind11_state import Fail
from random_graphs import Generator

TOLERANCE = {"rtol": 2e-4, "atol": 2e-4}


def pytest_generate_tests(metafunc):
    metafunc.parametrize("seed", range(metafunc.config.getoption("--graphs")))


def test_engines_agree(seed):
    model, feed_sets = Generator(seed).generate()
    print(onnx.printer.to_text(model))
    try:
        peer = unoptimized_onnxruntime(model)
        expected = [peer.run(None, feeds) for feeds in feed_sets]
    except Fail:
        pytest.skip("ONNX Runtime runs each node, but not the whole")
    plain, optimized = both_levels(model)
    for feeds, peer_outputs in zip(feed_sets, expected, strict=True):
        try:
            outputs = plain.run(None, feeds)
        except (vmexe.OutOfRangeError, vmexe.ShapeMismatchError):
            # A loop's state can change so that its body is invalid, which ONNX Runtime may overlook.
            with pytest.raises((ValueError, TypeError, IndexError, RuntimeError)):
                ReferenceEvaluator(model).run(None, feeds)
            continue
        assert_same(optimized.run(None, feeds), outputs, **TOLERANCE)
        try:
            assert_same(outputs, peer_outputs, **TOLERANCE)
        except AssertionError:  # The specification's own implementation decides.
            assert_same(outputs, ReferenceEvaluator(model).run(None, feeds), **TOLERANCE)
