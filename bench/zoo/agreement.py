"""Whether two engines' outputs are the same, as far as rounding allows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

TOLERANCE = 1e-3  # As a share of an output's largest magnitude.

Outputs = Sequence[NDArray[Any]]


def check_outputs(actual: Outputs, expected: Outputs) -> None:
    for got, want in zip(actual, expected, strict=True):
        if (got.dtype, got.shape) != (want.dtype, want.shape):
            raise AssertionError(f"{got.dtype}{got.shape} is not {want.dtype}{want.shape}")
        np.testing.assert_allclose(got, want, rtol=0, atol=TOLERANCE * np.abs(want).max(initial=0))


def check_detections(actual: Outputs, expected: Outputs) -> None:
    """For boxes, labels, scores and masks. Detections of nearly equal scores may swap places."""
    check_outputs(actual[2:3], expected[2:3])
    (boxes, labels), (wanted_boxes, wanted_labels) = actual[:2], expected[:2]
    order = [
        np.argmin(np.abs(boxes - box).sum(1) + 1e6 * (labels != label))
        for box, label in zip(wanted_boxes, wanted_labels, strict=True)
    ]
    check_outputs([output[order] for output in actual], expected)
