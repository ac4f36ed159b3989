"""The node tests that ship with the onnx package, through vmexe.backend."""

import warnings

import numpy as np
import onnx
import pytest
import vmexe
import vmexe.backend
from comparison import assert_same
from onnx.backend.test.loader import load_model_tests
from onnx.backend.test.runner import Runner
from onnx.reference import ReferenceEvaluator

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    CASES = {case.name: case for case in load_model_tests(kind="node")}

# Their recorded outputs carry more rounding error than their own tolerance allows. They
# are held, at that tolerance, to ONNX's reference implementation run in float64.
ROUNDED_TOO_MUCH = {
    "test_attention_4d_causal_fp16_expanded": "test_attention_4d_causal_fp16",
    "test_dft_inverse": "test_dft_inverse",
    "test_dft_inverse_opset19": "test_dft_inverse_opset19",
}


def as_array(value):
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value


def in_float64(case, inputs, like):
    wide = [x.astype(np.float64) if x.dtype.kind == "f" else x for x in inputs]
    feeds = dict(zip([port.name for port in case.model.graph.input], wide, strict=True))
    outputs = ReferenceEvaluator(case.model).run(None, feeds)
    return [output.astype(other.dtype) for output, other in zip(outputs, like, strict=True)]


def outcome(case):
    """Fails on a wrong answer, or on any error but a refusal."""
    try:
        prepared = vmexe.backend.prepare(case.model)
        for inputs, recorded in case.data_sets:
            inputs, recorded = list(map(as_array, inputs)), list(map(as_array, recorded))
            outputs = prepared.run(inputs)
            if "bernoulli" in case.name:
                assert (outputs[0].dtype, outputs[0].shape) == (
                    recorded[0].dtype,
                    recorded[0].shape,
                )
                return "random"
            if case.name in ROUNDED_TOO_MUCH:
                exact = in_float64(CASES[ROUNDED_TOO_MUCH[case.name]], inputs, recorded)
                assert_same(outputs, exact, case.rtol, case.atol)
                return "right, but not as recorded"
            if isinstance(recorded[0], list):  # The runner cannot compare a scalar in a sequence.
                assert_same(outputs, recorded, case.rtol, case.atol)
            else:
                Runner.assert_similar_outputs(recorded, outputs, case.rtol, case.atol)
    except vmexe.UnsupportedError:
        return "refused"
    return "passed"


@pytest.mark.parametrize("name", CASES)
def test_passes_or_is_refused(name):
    assert outcome(CASES[name]) != "refused" or name not in ROUNDED_TOO_MUCH


def test_nearly_all_pass():
    outcomes = [outcome(case) for case in CASES.values()]
    assert outcomes.count("passed") >= 0.95 * len(outcomes)
