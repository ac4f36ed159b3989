"""Compares vmexe's results with those of independent engines."""

import numpy as np
import onnxruntime
import pytest
import vmexe
from onnx.reference import ReferenceEvaluator

RANDOM = np.random.default_rng(0)
onnxruntime.set_default_logger_severity(4)


def noise(*shape, dtype=np.float32):
    return RANDOM.uniform(-1, 1, shape).astype(dtype)


def assert_same(actual, expected, rtol=1e-4, atol=1e-5):
    for got, want in zip(actual, expected, strict=True):
        if want is None:
            assert got is None
        elif isinstance(want, list):
            assert_same(got, want, rtol, atol)
        else:
            want = np.asarray(want)
            assert (got.dtype, got.shape) == (want.dtype, want.shape)
            if "float" in got.dtype.name:
                np.testing.assert_allclose(
                    got.astype(np.float64), want.astype(np.float64), rtol, atol
                )
            else:
                np.testing.assert_array_equal(got, want)


def both_levels(model, **options):
    return [
        vmexe.InferenceSession(vmexe.compile(model, optimize=level, **options))
        for level in (False, True)
    ]


def unoptimized_onnxruntime(model):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def assert_matches(reference, model, input_sets, **tolerances):
    for session in both_levels(model):
        for inputs in input_sets:
            values = [value if isinstance(value, list) else np.asarray(value) for value in inputs]
            feeds = dict(zip([port.name for port in session.get_inputs()], values, strict=True))
            assert_same(session.run(None, feeds), reference.run(None, feeds), **tolerances)


def assert_matches_onnxruntime(model, *input_sets, **tolerances):
    assert_matches(unoptimized_onnxruntime(model), model, input_sets, **tolerances)


def assert_matches_reference(model, *input_sets, **tolerances):
    assert_matches(ReferenceEvaluator(model), model, input_sets, **tolerances)


def assert_gives(model, values, expected, **options):
    """`expected` lists the outputs, or is the kind of error."""
    for session in both_levels(model, **options):
        feeds = dict(zip([port.name for port in session.get_inputs()], values, strict=True))
        if isinstance(expected, str):
            with pytest.raises(vmexe.Error) as caught:
                session.run(None, feeds)
            assert caught.value.kind == expected
        else:
            assert_same(session.run(None, feeds), expected, rtol=0, atol=1e-6)


def assert_survives_damage(model, rounds=300):
    """Each damaged copy compiles or is refused, and most that are cut off are refused."""
    refused = 0
    for place in RANDOM.integers(1, len(model), rounds):
        changed = model[:place] + RANDOM.bytes(1) + model[place + 1 :]
        for damaged in (model[:place], changed):
            try:
                vmexe.compile(damaged)
            except vmexe.Error:
                refused += 1
    assert refused > rounds / 2
