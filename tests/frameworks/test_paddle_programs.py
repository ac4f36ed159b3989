"""Paddle's operators that no function of today's API writes, against Paddle's executor."""

import numpy as np
import paddle
import pytest
from comparison import assert_same, both_levels, noise
from paddle import static
from paddle.base.layer_helper import LayerHelper

IS_PADDLE_2 = paddle.__version__.startswith("2.")


def append(kind, inputs, outputs="Out", **attributes):
    """Gives the first output."""
    helper = LayerHelper(kind)
    results = {
        name: helper.create_variable_for_type_inference("float32") for name in outputs.split()
    }
    helper.append_op(type=kind, inputs=inputs, outputs=results, attrs=attributes)
    return next(iter(results.values()))


def unary(kind, outputs="Out", **attributes):
    return lambda x: append(kind, {"X": x}, outputs, **attributes)


def resize(kind, method):
    return lambda x: [
        unary(kind, interp_method=method, align_corners=corners, **size)(x)
        for size in (dict(scale=1.6), dict(out_h=11, out_w=4))
        for corners in (False, True)
    ]


def read_back(x):
    array = paddle.tensor.create_array("float32")
    for index in range(2):
        paddle.tensor.array_write(x + index, paddle.full([1], index, "int64"), array)
    return paddle.tensor.array_read(array, paddle.full([1], 1, "int64"))


OLDER = {
    "bicubic_interp": resize("bicubic_interp", "bicubic"),
    "bilinear_interp": resize("bilinear_interp", "bilinear"),
    "nearest_interp": resize("nearest_interp", "nearest"),
    "expand": unary("expand", expand_times=[2, 1, 1, 3]),
    "fill_constant_batch_size_like": lambda x: append(
        "fill_constant_batch_size_like",
        {"Input": x},
        shape=[2, -1],
        value=1.5,
        dtype=5,
        input_dim_idx=2,
        output_dim_idx=1,
    ),
    "fill_zeros_like": unary("fill_zeros_like"),
    "flatten2": unary("flatten2", "Out XShape", axis=1),
    "lookup_table": lambda x: append(
        "lookup_table", {"W": x[0, 0], "Ids": x.argmax(1).unsqueeze(-1)}
    ),
    "matmul": lambda x: append("matmul", {"X": x, "Y": x}, transpose_X=True, alpha=0.5),
    "mul": lambda x: append(
        "mul", {"X": x, "Y": x[0].transpose([1, 2, 0])}, x_num_col_dims=2, y_num_col_dims=2
    ),
    "multiclass_nms2": lambda x: append(
        "multiclass_nms2",
        {"BBoxes": x[:, :, 0].transpose([0, 2, 1]).cumsum(2), "Scores": x[:, :, 1]},
        "Out Index",
        score_threshold=0.0,
        nms_top_k=4,
        keep_top_k=5,
    ),
    "reshape": unary("reshape", shape=[0, -1]),
    "share_data": unary("share_data"),
    "top_k": unary("top_k", "Out Indices", k=2),
}
NEWER = {
    "assign_out": lambda x: paddle.assign(x, x * 2),
    "full_batch_size_like": lambda x: paddle._C_ops.full_batch_size_like(
        x, [2, -1], paddle.float32, 1.5, 2, 1, paddle.CPUPlace()
    ),
    "linear_v2": lambda x: paddle._C_ops.linear_v2(x, x[0, 0].T, x[0, 0, :, 0], False),
    "matmul_with_flatten": lambda x: paddle._C_ops.matmul_with_flatten(
        x, x[0].transpose([1, 2, 0]), 2, 2
    ),
    "memcpy": lambda x: paddle._C_ops.memcpy(x, 0),
    "share_data": lambda x: paddle._C_ops.share_data_(x * 2),
}
PROGRAMS = {"array_read": read_back, **(OLDER if IS_PADDLE_2 else NEWER)}


@pytest.fixture
def static_mode():
    paddle.enable_static()
    yield
    paddle.disable_static()


@pytest.mark.usefixtures("static_mode")
@pytest.mark.parametrize("name", PROGRAMS)
def test_operator(tmp_path, name):
    executor = static.Executor()
    with static.program_guard(static.Program()):
        x = static.data("x", [None, 4, None, None])
        outputs = paddle.utils.flatten(PROGRAMS[name](x))
        static.save_inference_model(str(tmp_path / "inference"), [x], outputs, executor)
        for session in both_levels(tmp_path):
            for shape in [(2, 4, 8, 6), (1, 4, 5, 9)]:
                feeds = {"x": noise(*shape)}
                expected = executor.run(feed=feeds, fetch_list=outputs, return_numpy=False)
                assert_same(session.run(None, feeds), [np.array(y) for y in expected])
