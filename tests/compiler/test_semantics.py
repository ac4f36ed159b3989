"""Worked cases for the rules that frameworks disagree on, or that are easy to get wrong."""

import numpy as np
import pytest
from driver import parse
from numpy import float32, int8, int32, int64

LOWEST, HIGHEST = -(2**63), 2**63 - 1


def counting(*shape):
    return np.arange(np.prod(shape), dtype=float32).reshape(shape)


@pytest.mark.parametrize(
    ("shape", "attributes", "index"),
    [
        ((3, 4, 2), dict(begin=[-2, 1], end=[3], strides=[1]), np.s_[-2:3, 1:]),
        ((5,), dict(begin=[-9], end=[100], strides=[2]), np.s_[::2]),
        ((2, 5), dict(begin=[7, 3], end=[-100, 0], strides=[-1, -2]), np.s_[::-1, 3:0:-2]),
        ((5, 2), dict(begin=[4], end=[-1], strides=[-1]), np.s_[:0]),
        ((2, 3), dict(begin=[0], end=[2], strides=[1, -1]), np.s_[:, ::-1]),
        (
            (3, 4),
            dict(begin=[1, 1], end=[-7, 2], strides=[0, -2], slice_mode="size"),
            np.s_[1:, 1:3],
        ),
        ((3, 5), dict(begin=[1, -2], end=[HIGHEST, 2], slice_mode="size"), np.s_[1:, 3:]),
        (
            (2, 2, 4),
            dict(begin=[1, 1], end=[4, 2], strides=[2, 1], axes=[-1, 0]),
            np.s_[1:, :, 1::2],
        ),
        ((0,), dict(begin=[0], end=[0], strides=[0]), "zero_step"),
        ((3,), dict(begin=[0, 0], end=[1]), "shape_mismatch"),
        ((3, 3), dict(begin=[0, 0], end=[1], axes=[0, 1]), "shape_mismatch"),
        ((3, 3), dict(begin=[0, 0], end=[1, 1], axes=[1, -1]), "out_of_range"),
    ],
)
def test_strided_slice(relay, shape, attributes, index):
    x = counting(*shape)
    relay.check_call(
        "strided_slice", [x], attributes, index if isinstance(index, str) else x[index]
    )


@pytest.mark.parametrize(
    ("shape", "bounds", "index"),
    [
        ((2, 5), [int8([-1, -4]), np.uint64([2**64 - 1, 4]), np.uint8([1, 2])], np.s_[1:, 1:4:2]),
        ((4,), [int64([HIGHEST]), int64([LOWEST]), int64([LOWEST])], np.s_[3:]),
        ((2, 5), [np.int16([1]), np.uint32([]), int32([1, -2])], np.s_[1:, ::-2]),
        ((4,), [float32([0]), int64([1]), int64([1])], "type_error"),
    ],
)
def test_slice_with_run_time_bounds(relay, shape, bounds, index):
    x = counting(*shape)
    relay.check_call(
        "dyn.strided_slice", [x, *bounds], {}, index if isinstance(index, str) else x[index]
    )


def test_valid_counts(relay):
    boxes = [[0, 0, 2, 2], [0, 0, 2, 2], [0, 0, 2, 1], [5, 5, 6, 6]]
    heads = [
        [[0, 0.5], [-1, 0.875], [2, 0.625], [1, 0.75]],
        [[0, np.nan], [0, 0.25], [1, -1], [1, 0.5]],
    ]
    rows = np.concatenate([heads, [boxes, [boxes[0]] * 2 + [boxes[2]] * 2]], axis=2, dtype=float32)
    kept = np.full_like(rows, -1)
    kept[0, :2] = rows[0, 2:]
    expected = (int32([2, 0]), kept, int32([[2, 3, -1, -1], [-1] * 4]))
    relay.check_call(
        "vision.get_valid_counts", [rows, float32(0.5)], dict(id_index=0, score_index=1), expected
    )


# Class, score and corners. Row 1 overlaps row 3, whose twin of another class is row 2.
ROWS = float32(
    [
        [0, 0.5, 5, 5, 6, 6],
        [0, 0.75, 0, 0, 2, 2.25],
        [1, 0.625, 0, 0, 2, 2],
        [0, 0.875, 0, 0, 2, 2],
        [-1] * 6,
    ]
)


def survivors(indices, length=5):
    return int32([indices + [-1] * (length - len(indices))]), int32([[len(indices)]])


@pytest.mark.parametrize(
    ("count", "limit", "threshold", "attributes", "expected"),
    [
        (4, -1, 0.5, {}, survivors([4, 3, 0])),
        (4, 2, 0.5, dict(return_indices=False), ROWS[None, [3, 4, 2, 4, 4]]),
        (
            4,
            -1,
            0.5,
            dict(return_indices=False, invalid_to_bottom=True, force_suppress=True),
            ROWS[None, [3, 0, 4, 4, 4]],
        ),
        (4, -1, 0.5, dict(top_k=2), survivors([4])),
        (4, 0, 0.5, {}, survivors([])),
        (4, 1, 0.0, {}, survivors([0, 2, 3, 4])),
        (6, -1, 0.5, {}, "out_of_range"),
        (4, -1, 0.5, dict(coord_start=3), "out_of_range"),
    ],
)
def test_relay_suppression(relay, count, limit, threshold, attributes, expected):
    operands = [
        ROWS[None],
        int32([count]),
        int32([[0, 2, 3, 4, -1]]),
        int32(limit),
        float32(threshold),
    ]
    relay.check_call("vision.non_max_suppression", operands, attributes, expected)


def test_relay_suppresses_at_the_threshold_but_not_without_a_positive_score(relay):
    rows = float32([[[0.75, 0, 0, 2, 2], [0.5, 0, 0, 2, 1], [-0.25, 0, 0, 2, 2], [0, 0, 0, 2, 2]]])
    operands = [rows, int32([4]), int32([[0, 1, 2, 3]]), int32(-1), float32(0.5)]
    attributes = dict(coord_start=1, score_index=0, id_index=-1)
    relay.check_call("vision.non_max_suppression", operands, attributes, survivors([0, 3, 2], 4))


def conditional(a, b, result=""):
    return f"""def @main(%c: bool, %a: Tensor[({a}), float32], %b: Tensor[({b}), float32]) {result} {{
        if (%c) {{ %a }} else {{ %b }}
    }}"""


def test_an_if_keeps_a_fixed_size_and_checks_the_arm_that_lacks_it(relay):
    text = conditional("?, 1", "?, ?")
    assert relay.result_type(text) == ("float32", ["?", 1])
    relay.check(text, [False, counting(2, 1), counting(3, 1)], counting(3, 1))
    relay.check(text, [False, counting(2, 1), counting(2, 3)], "shape_mismatch")
    relay.check(text, [True, counting(2, 1), counting(2, 3)], counting(2, 1))


def test_a_declared_type_stops_refinement(relay):
    text = conditional("?, 1", "?, ?", "-> Tensor[(?, ?), float32]")
    assert relay.result_type(text) == ("float32", ["?", "?"])
    relay.check(text, [False, counting(2, 1), counting(2, 3)], counting(2, 3))


@pytest.mark.parametrize(("a", "b"), [("?", "?, ?"), ("2", "3")])
def test_arms_that_cannot_agree(relay, a, b):
    assert "the arms are" in relay.refusal("type_error", conditional(a, b))


@pytest.mark.parametrize(
    ("a", "b", "sizes", "inputs", "expected"),
    [
        ("?, ?, ?", "1, 3, ?", ["?", 3, "?"], [counting(2, 1, 2), counting(1, 3, 1)], None),
        ("?", "?", ["?"], [counting(0), counting(1)], None),
        ("?", "3", [3], [counting(1), counting(3)], None),
        ("?", "3", [3], [counting(2), counting(3)], "shape_mismatch"),
    ],
)
def test_broadcasting_unknown_sizes(relay, a, b, sizes, inputs, expected):
    text = f"def @main(%a: Tensor[({a}), float32], %b: Tensor[({b}), float32]) {{ add(%a, %b) }}"
    assert relay.result_type(text) == ("float32", sizes)
    relay.check(text, inputs, expected or np.add(*inputs))


def test_an_argument_does_not_narrow_a_loops_parameter(relay):
    text = """#[version = "0.0.5"]
    def @main(%n: int32) {
      let %squares = fn (%i: int32, %so_far: Tensor[(?), int32]) -> (int32, Tensor[(?), int32]) {
        if (%i < %n) { /* comments /* nest */ */
          %0 = (%so_far, reshape(%i * %i, newshape=[1]));
          %squares(%i + 1, concatenate(%0))
        } else { (%i, %so_far) }
      };
      %1 = %squares(0, reshape(-1, newshape=[1]));  // This one has a fixed length.
      %1.1
    }"""
    assert relay.result_type(text) == ("int32", ["?"])
    relay.check(text, [int32(4)], int32([-1, 0, 1, 4, 9]))


@pytest.mark.parametrize(
    ("x", "attributes", "expected"),
    [
        (
            int32([1, 2, -1, -2, 2**31 - 1, 2**31 - 1]),
            dict(pool_size=[1, 2], strides=[1, 2]),
            [1, -1, 2**31 - 1],
        ),
        (
            int8([127, 127, -128, -128]),
            dict(pool_size=[1, 3], padding=[0, 1, 0, 1], count_include_pad=True),
            [84, 42, -43, -85],
        ),
    ],
)
def test_integer_averages_are_exact_and_truncate(relay, x, attributes, expected):
    relay.check_call(
        "nn.avg_pool2d", [x[None, None, None]], attributes, np.array([[[expected]]], x.dtype)
    )


@pytest.mark.parametrize(
    ("bounds", "expected"),
    [
        (float32([1, -0.125, -0.25]), float32([1, 0.75, 0.5, 0.25, 0])),
        (int32([5, 1, 1]), int32([])),
        (int32([0, 3, 0]), "zero_step"),
        (int64([0, 2**60 + 1, 2**59]), int64([0, 2**59, 2**60])),
        (float32([0, np.inf, 1]), "out_of_range"),
    ],
)
def test_arange(relay, bounds, expected):
    relay.check_call("arange", list(bounds), dict(dtype=bounds.dtype.name), expected)


SIX = float32([[[1, 2, 3, 4, 5, 6]]])


@pytest.mark.parametrize(
    ("node", "inputs", "expected"),
    [
        ("Slice", [counting(5), [-9], [-20], [0], [-1]], float32([0])),
        ("Range", list(float32([0, 0.3, 0.1])), float32([0, 0.1, 0.2, 0.3])),
        (
            "NonMaxSuppression",
            [
                float32([[[0, 0, 2, 2], [0, 0, 2, 1], [2, 2, 0, 0], [1] * 4, [1] * 4]]),
                float32([[[0.75, 0.75, 0.5, -1, -1]]]),
                [9],
                float32([0.5]),
            ],
            int64([[0, 0, 0], [0, 0, 1], [0, 0, 3], [0, 0, 4]]),
        ),
        (
            "NonMaxSuppression<center_point_box = 1>",
            [
                float32([[[1, 1, 2, 2], [1, 1.125, 2, 2], [9, 9, 1, 1]]]),
                float32([[[0.75, 0.875, 0.25], [0.5, 0.125, 0.625]]]),
                [2],
                float32([0.5]),
                float32([0.25]),
            ],
            int64([[0, 0, 1], [0, 1, 2], [0, 1, 0]]),
        ),
        (
            "NonMaxSuppression",
            [
                float32([[[0, 0, 2, 2], [5, 5, 6, 6]]]),
                float32([[[0.5, 0.75]]]),
                [-1],
                float32([0.5]),
            ],
            np.zeros((0, 3), int64),
        ),
        (
            'Conv<auto_pad = "SAME_LOWER", strides = [2]>',
            [SIX, float32([[[1, 10, 100]]])],
            float32([[[210, 432, 654]]]),
        ),
        (
            'ConvTranspose<auto_pad = "SAME_LOWER", strides = [2], dilations = [2]>',
            [SIX[..., :3], float32([[[1, 10]]])],
            float32([[[0, 12, 0, 23, 0, 30]]]),
        ),
        (
            "MaxPool<kernel_shape = [2], strides = [2], pads = [1, 1], ceil_mode = 1>",
            [-SIX[..., :5]],
            float32([[[-1, -2, -4]]]),
        ),
        (
            "AveragePool<kernel_shape = [3], strides = [2], pads = [1, 1], ceil_mode = 1, count_include_pad = 1>",
            [SIX],
            float32([[[1, 3, 5, 3]]]),
        ),
    ],
)
def test_onnx(tools, node, inputs, expected):
    arrays = [np.asarray(value) for value in inputs]
    names = [f"x{i}" for i in range(len(arrays))]
    types = [
        array.dtype.name.replace("float32", "float")
        + (f"[{','.join('?' * array.ndim)}]" if array.ndim else "")
        for array in arrays
    ]
    ports = ", ".join(map(" ".join, zip(types, names, strict=True)))
    for level in ("-O0", "-O1"):
        tools.compile(parse(f"({ports}) => (float y) {{ y = {node}({', '.join(names)}) }}"), level)
        np.testing.assert_allclose(tools.run(*arrays)[0], expected, rtol=0, atol=1e-6, strict=True)
