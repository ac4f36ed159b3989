"""Whether two engines' outputs are the same, as far as rounding allows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

TOLERANCE = 1e-3  # As a share of an output's largest magnitude.
SIGMOID_ERROR = 2e-7  # ONNX Runtime's own, which shows where all scores are near 0.
MIN_CAP = 100  # No detector limits itself to fewer.

Outputs = Sequence[NDArray[Any]]


def check_outputs(actual: Outputs, expected: Outputs) -> None:
    for got, want in zip(actual, expected, strict=True):
        if (got.dtype, got.shape) != (want.dtype, want.shape):
            raise AssertionError(f"{got.dtype}{got.shape} is not {want.dtype}{want.shape}")
        allowed = max(TOLERANCE * np.abs(want).max(initial=0), SIGMOID_ERROR)
        np.testing.assert_allclose(got, want, rtol=0, atol=allowed)


def mask_frames(boxes: NDArray[Any]) -> NDArray[Any]:
    """The whole pixels that torchvision pastes masks into. A rounding error can move one."""
    low, high = boxes[:, :2], boxes[:, 2:]
    centres, halves = (low + high) / 2, (high - low) / 2 * np.float32(30 / 28)
    return np.concatenate([centres - halves, centres + halves], axis=1).astype(int)


def check_detections(actual: Outputs, expected: Outputs) -> None:
    """For boxes, labels, scores and masks. Detections of nearly equal scores may swap places."""
    check_outputs(actual[2:3], expected[2:3])
    if len(scores := expected[2]) >= MIN_CAP:  # Also with one that the cap has cut off.
        expected = [output[scores > scores.min() * (1 + 1e-5)] for output in expected]
    (boxes, labels), (wanted_boxes, wanted_labels) = actual[:2], expected[:2]
    order = [
        np.argmin(np.abs(boxes - box).sum(1) + 1e6 * (labels != label))
        for box, label in zip(wanted_boxes, wanted_labels, strict=True)
    ]
    actual = [output[order] for output in actual]
    check_outputs(actual[:3], expected[:3])
    alike = (mask_frames(actual[0]) == mask_frames(expected[0])).all(axis=1)
    check_outputs([masks[alike] for masks in actual[3:]], [masks[alike] for masks in expected[3:]])


def check_steps(actual: Outputs, expected: Outputs) -> None:
    """Integers may be one step apart."""
    for got, want in zip(actual, expected, strict=True):
        if got.dtype.kind == "f":
            check_outputs([got], [want])
        else:
            np.testing.assert_allclose(
                got.astype(int), want.astype(int), rtol=0, atol=1, strict=True
            )


def distance(got: NDArray[Any], want: NDArray[Any]) -> float:
    """The Euclidean one, as a share of the length of `want`."""
    return float(np.linalg.norm(got - want) / np.linalg.norm(want))


def check_distance(limit: float, actual: Outputs, expected: Outputs) -> None:
    """For results in which roundings to few bits have piled up."""
    for got, want in zip(actual, expected, strict=True):
        if got.shape != want.shape or not distance(got, want) <= limit:
            raise AssertionError(f"{got.shape} is {distance(got, want):.1%} from {want.shape}")
