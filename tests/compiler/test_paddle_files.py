"""Paddle programs: worked cases, control flow, the files of a model, and bad input."""

import json

import numpy as np
import pytest
import vmexe
from comparison import assert_gives, assert_survives_damage
from messages import operator, paddle_weights, program_desc
from numpy import float32, int32

ROW = np.arange(1, 9, dtype=float32).reshape(1, 1, 1, 8)
CASES = {
    "slice_paddle_decrease": (
        "slice",
        dict(axes=[0, 1], starts=[-1, 1], ends=[1000, 1000], decrease_axis=[0]),
        dict(Input=float32([[0, 1, 2], [3, 4, 5]])),
        dict(Out=float32([4, 5])),
    ),
    "backward_through_the_first": (
        "strided_slice",
        dict(axes=[3], starts=[2], ends=[-1], strides=[-1]),
        dict(Input=ROW),
        dict(Out=ROW[..., 2::-1]),
    ),
    "nms_paddle_pixels": (
        "multiclass_nms3",
        dict(
            background_label=0,
            score_threshold=0.25,
            nms_top_k=-1,
            keep_top_k=-1,
            nms_threshold=0.5,
            nms_eta=1.0,
            normalized=False,
        ),
        dict(
            BBoxes=float32([[[0, 0, 2, 2], [0, 0, 2, 1], [5, 5, 6, 6], [8, 8, 9, 9]]]),
            Scores=float32([[[1, 1, 1, 1], [0.75, 0.5, 0.25, 0.375]]]),
        ),
        dict(
            Out=float32([[1, 0.75, 0, 0, 2, 2], [1, 0.375, 8, 8, 9, 9]]),
            Index=int32([[0], [3]]),
            NmsRoisNum=int32([2]),
        ),
    ),
    "same_paddle_dilation": (
        "conv2d",
        dict(padding_algorithm="SAME", strides=[1, 2], dilations=[1, 2]),
        dict(Input=ROW, Filter=float32([[[[1, 10, 100]]]])),
        dict(Output=float32([[[[321, 543, 765, 87]]]])),
    ),
    "pad2d": (
        "pad2d",
        dict(paddings=[1, 0, 2, 3], mode="edge"),
        dict(X=ROW),
        dict(Out=np.pad(ROW, [(0, 0), (0, 0), (1, 0), (2, 3)], "edge")),
    ),
    "sync_batch_norm": (
        "sync_batch_norm",
        dict(epsilon=1.0, is_test=True),
        dict(
            X=ROW, Mean=float32([1]), Variance=float32([3]), Scale=float32([4]), Bias=float32([5])
        ),
        dict(Y=(ROW - 1) / 2 * 4 + 5),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_worked_case(name):
    kind, attributes, inputs, outputs = CASES[name]
    slots = [" ".join(f"{slot}={slot}" for slot in side) for side in (inputs, outputs)]
    model = program_desc([operator(kind, *slots, **attributes)], inputs, " ".join(outputs))
    assert_gives(model, inputs.values(), outputs.values())


def doubling():
    """Doubles x until it reaches a limit, and adds 1 whenever it is below 3."""
    compare = operator("less_than", "X=x Y=limit", "Out=again")
    body = [
        operator("scale", "X=x", "Out=x", scale=2.0),
        operator("fill_constant", "", "Out=three", shape=[1], value=3.0, dtype=5),
        operator("less_than", "X=x Y=three", "Out=small"),
        operator("conditional_block", "Cond=small", "Out=x", sub_block=2, is_scalar_condition=True),
        compare,
    ]
    return program_desc(
        [compare, operator("while", "Condition=again", "Out=x,again", sub_block=1)],
        dict(x=float32([0]), limit=float32([0])),
        "x",
        blocks=[body, [operator("scale", "X=x", "Out=x", scale=1.0, bias=1.0)]],
    )


@pytest.mark.parametrize(("x", "expected"), [(0, 12), (2, 16), (10, 10)])
def test_a_conditional_block_inside_a_loop(x, expected):
    assert_gives(doubling(), float32([[x], [10]]), [float32([expected])])


WEIGHTS = dict(shift=float32([1, 2]), factor=float32([[3], [4]]))


def affine_program():
    operators = [
        operator("elementwise_add", "X=x Y=shift", "Out=sum", axis=-1),
        operator("matmul_v2", "X=sum Y=factor", "Out=y"),
    ]
    return program_desc(operators, dict(x=float32([[0]])), "y", WEIGHTS)


def affine_json():
    def value(number, shape):
        return {"%": number, "TT": {"#": "0.t_dtensor", "D": [{"#": "0.t_f32"}, shape]}}

    def op(kind, inputs, output, name=""):
        named = [{"N": "name", "AT": {"#": "0.a_str", "D": name}}]
        return {"#": f"1.{kind}", "A": named, "I": [{"%": i} for i in inputs], "O": [output]}

    ops = [
        {"#": "p", "A": [0, 1, 1, "shift"], "O": value(1, [2])},
        {"#": "p", "A": [0, 1, 1, "factor"], "O": value(2, [2, 1])},
        op("data", [], value(3, [-1, 2]), "x"),
        op("add", [3, 1], value(4, [-1, 2])),
        op("matmul", [4, 2], value(5, [-1, 1])),
        op("fetch", [5], value(6, [-1, 1]), "y"),
    ]
    program = {"regions": [{"blocks": [{"args": [], "ops": ops}]}]}
    return json.dumps({"base_code": {"magic": "pir"}, "program": program}).encode()


@pytest.mark.parametrize(
    ("program", "file", "weights"),
    [
        (affine_program, "inference.pdmodel", "inference.pdiparams"),
        (affine_program, "__model__", "__params__"),
        (affine_json, "inference.json", "inference.pdiparams"),
    ],
)
def test_the_files_of_a_model(tmp_path, program, file, weights):
    (tmp_path / file).write_bytes(program())
    with pytest.raises(vmexe.IoError, match=weights):
        vmexe.compile(tmp_path)
    packed = paddle_weights(WEIGHTS)
    for wrong in [packed[:-1], packed + packed, paddle_weights(dict(WEIGHTS, shift=ROW))]:
        (tmp_path / weights).write_bytes(wrong)
        with pytest.raises(vmexe.InvalidFileError, match=weights):
            vmexe.compile(tmp_path)
    (tmp_path / weights).write_bytes(packed)
    for given in (tmp_path, tmp_path / file):
        assert_gives(given, [float32([[0, 0], [1, -1]])], [float32([[11], [10]])])


def test_a_folder_needs_exactly_one_model(tmp_path):
    with pytest.raises(vmexe.InvalidFileError, match="without a Paddle model"):
        vmexe.compile(tmp_path)
    for name in ("a.pdmodel", "b.pdmodel"):
        (tmp_path / name).write_bytes(doubling())
    with pytest.raises(vmexe.InvalidFileError, match=r"a\.pdmodel.*b\.pdmodel"):
        vmexe.compile(tmp_path)


def test_unsupported_operators_are_named_together():
    operators = [operator("crf_decoding", "X=x", "Out=a"), operator("warpctc", "X=a", "Out=y")]
    with pytest.raises(vmexe.UnsupportedError, match=r"crf_decoding.*warpctc"):
        vmexe.compile(program_desc(operators, dict(x=ROW), "y"))


@pytest.mark.parametrize("program", [doubling, affine_json])
def test_damage(program):
    assert_survives_damage(program())


def test_a_real_is_no_size():
    with pytest.raises(vmexe.InvalidFileError, match="not an integer"):
        vmexe.compile(affine_json().replace(b"-1", b"6e28"))
