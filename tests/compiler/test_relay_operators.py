"""Each Relay operator, against NumPy."""

import math
import re

import numpy as np
import pytest
from driver import ROOT
from numpy import float32, int32, int64
from numpy.lib.stride_tricks import sliding_window_view

RANDOM = np.random.default_rng(1)


def noise(*shape):
    return RANDOM.uniform(0.1, 2, shape).astype(float32)


def windows(x, size, strides=(1, 1), padding=(0, 0, 0, 0), dilation=(1, 1), fill=0):
    """[batch, channels, rows, columns, window rows, window columns]"""
    padded = np.pad(x, [(0, 0), (0, 0), padding[0::2], padding[1::2]], constant_values=fill)
    spans = [(k - 1) * d + 1 for k, d in zip(size, dilation, strict=True)]
    view = sliding_window_view(padded, spans, axis=(2, 3))
    return view[:, :, :: strides[0], :: strides[1], :: dilation[0], :: dilation[1]]


def conv(x, weights, groups=1, **window):
    parts = zip(np.split(x, groups, 1), np.split(weights, groups), strict=True)
    return np.concatenate(
        [
            np.einsum("nchwij,ocij->nohw", windows(part, w.shape[2:], **window), w)
            for part, w in parts
        ],
        1,
    )


def conv_transpose_by_2(x, weights):
    spread = np.zeros((*x.shape[:2], 2 * x.shape[2] - 1, 2 * x.shape[3] - 1), float32)
    spread[..., ::2, ::2] = x
    return conv(spread, weights.swapaxes(0, 1)[..., ::-1, ::-1], padding=(2, 1, 2, 1))


def adaptive(x, rows, columns):
    def extent(i, outputs, inputs):
        return slice(i * inputs // outputs, math.ceil((i + 1) * inputs / outputs))

    cells = [
        [
            x[:, :, extent(i, rows, x.shape[2]), extent(j, columns, x.shape[3])].mean((2, 3))
            for j in range(columns)
        ]
        for i in range(rows)
    ]
    return np.array(cells).transpose(2, 3, 0, 1).astype(x.dtype)


def normalized(x, axis):
    return (x - x.mean(axis, keepdims=True)) / np.sqrt(x.var(axis, keepdims=True) + float32(1e-5))


X = noise(2, 3, 4)
Y = noise(3, 1)
IMAGE = noise(2, 4, 7, 6)
BYTES = RANDOM.integers(-128, 128, (1, 70, 5, 4)).astype(np.int8)
KERNEL = noise(6, 2, 3, 2)
DEPTHWISE = noise(4, 2, 3, 3)
V = [noise(3) for _ in range(4)]
TIES = int32([[3, 7, 7, 1], [9, 2, 9, 4]])
WINDOW = dict(strides=[2, 1], padding=[1, 0, 2, 1], dilation=[1, 2])
PICKS = int32([[0, 9], [-3, 2]])
WIDTHS = [[0, 1], [2, 0], [1, 1]]

BINARY = dict(
    add=np.add,
    subtract=np.subtract,
    multiply=np.multiply,
    divide=np.divide,
    maximum=np.maximum,
    minimum=np.minimum,
    power=np.power,
)
COMPARISONS = ["less", "less_equal", "greater", "greater_equal", "equal", "not_equal"]
UNARY = {name: getattr(np, name) for name in ("tanh", "exp", "log", "sqrt", "negative")}

CASES = [
    *[(name, [X, Y], {}, function(X, Y)) for name, function in BINARY.items()],
    *[(name, [TIES, int32(7)], {}, getattr(np, name)(TIES, 7)) for name in COMPARISONS],
    *[(name, [X], {}, function(X)) for name, function in UNARY.items()],
    ("divide", [int32([7, -7]), int32(2)], {}, int32([3, -3])),
    ("logical_and", [X > 1, Y > 1], {}, (X > 1) & (Y > 1)),
    ("logical_or", [X > 1, Y > 1], {}, (X > 1) | (Y > 1)),
    ("logical_not", [X > 1], {}, X <= 1),
    ("min", [TIES > 1], dict(axis=[1]), np.array([False, True])),
    ("nn.batch_flatten", [X], {}, X.reshape(2, 12)),
    ("erf", [Y], {}, np.vectorize(math.erf, [float32])(Y)),
    ("sigmoid", [X], {}, 1 / (1 + np.exp(-X))),
    ("nn.relu", [X - 1], {}, np.maximum(X - 1, 0)),
    ("clip", [X], dict(a_min=0.5, a_max=1), X.clip(0.5, 1)),
    ("cast", [X * 9], dict(dtype="int16"), (X * 9).astype(np.int16)),
    ("where", [X > 1, X, Y], {}, np.where(X > 1, X, Y)),
    (
        "nn.conv2d",
        [IMAGE, KERNEL],
        dict(groups=2, channels=6, kernel_size=[3, 2], **WINDOW),
        conv(IMAGE, KERNEL, 2, **WINDOW),
    ),
    (
        "nn.conv2d",
        [IMAGE.transpose(0, 2, 3, 1), DEPTHWISE.transpose(2, 3, 0, 1)],
        dict(
            groups=4,
            channels=8,
            padding=[1],
            data_layout="NHWC",
            kernel_layout="HWOI",
            out_layout="NCHW",
            out_dtype="float32",
        ),
        conv(IMAGE, DEPTHWISE.reshape(8, 1, 3, 3), 4, padding=(1, 1, 1, 1)),
    ),
    (
        "nn.conv2d_transpose",
        [IMAGE, DEPTHWISE],
        dict(strides=[2, 2], padding=[0, 1, 1, 1], output_padding=[1, 0]),
        conv_transpose_by_2(IMAGE, DEPTHWISE),
    ),
    (
        "nn.max_pool2d",
        [-IMAGE],
        dict(pool_size=[3, 2], **WINDOW),
        windows(-IMAGE, (3, 2), fill=-9, **WINDOW).max((4, 5)),
    ),
    (
        "nn.max_pool2d",
        [BYTES],
        dict(pool_size=[2, 2], strides=[2, 2], ceil_mode=True),
        windows(BYTES, (2, 2), (2, 2), (0, 0, 1, 0), fill=-128).max((4, 5)),
    ),
    (
        "nn.avg_pool2d",
        [IMAGE],
        dict(pool_size=[3, 2], **WINDOW),
        np.nanmean(windows(IMAGE, (3, 2), fill=np.nan, **WINDOW), (4, 5)),
    ),
    ("nn.global_avg_pool2d", [IMAGE], dict(layout="NHWC"), IMAGE.mean((1, 2), keepdims=True)),
    ("nn.global_avg_pool2d", [BYTES], {}, adaptive(BYTES, 1, 1)),
    ("nn.adaptive_avg_pool2d", [IMAGE], dict(output_size=[3, 8]), adaptive(IMAGE, 3, 8)),
    ("nn.adaptive_avg_pool2d", [BYTES], dict(output_size=[2]), adaptive(BYTES, 2, 2)),
    ("nn.dense", [X, X[0]], dict(units=3), X @ X[0].T),
    ("nn.batch_matmul", [X, X[:1]], dict(transpose_b=True), X @ X[0].T),
    ("nn.batch_matmul", [X, X], dict(transpose_a=True), X.mT @ X),
    ("nn.bias_add", [X, V[0]], {}, X + V[0][:, None]),
    ("nn.softmax", [X], dict(axis=1), np.exp(X) / np.exp(X).sum(1, keepdims=True)),
    (
        "nn.batch_norm",
        [X, *V],
        dict(epsilon=0.5),
        (((X.mT - V[2]) / np.sqrt(V[3] + 0.5) * V[0] + V[1]).mT, V[2], V[3]),
    ),
    ("nn.layer_norm", [X, *V[:2]], dict(axis=1), (normalized(X.mT, 2) * V[0] + V[1]).mT),
    ("nn.layer_norm", [X.mT, *V[:2]], dict(scale=False, center=False), normalized(X.mT, 2)),
    ("nn.pad", [X, int32(5)], dict(pad_width=WIDTHS), np.pad(X, WIDTHS, constant_values=5)),
    (
        "dyn.nn.pad",
        [X, int32(WIDTHS), float32(0)],
        dict(pad_mode="reflect"),
        np.pad(X, WIDTHS, "reflect"),
    ),
    ("reshape", [X], dict(newshape=[4, 0, -1]), X.reshape(4, 3, 2)),
    ("reshape", [X], dict(newshape=[-3, -4, 2, -1]), X.reshape(6, 2, 2)),
    ("reshape", [X], dict(newshape=[-4, -1, 1, -2]), X.reshape(2, 1, 3, 4)),
    ("reshape", [X[:, :0]], dict(newshape=[0, 5], allowzero=True), np.zeros((0, 5), float32)),
    ("dyn.reshape", [IMAGE, int32([0, -3, -1, 2])], {}, IMAGE.reshape(2, 28, 3, 2)),
    ("dyn.reshape", [IMAGE, int64([-3, 0, 0])], {}, IMAGE.reshape(8, 7, 6)),
    ("transpose", [X], dict(axes=[-1, 0, 1]), X.transpose(2, 0, 1)),
    ("transpose", [X], dict(axes=None), X.T),
    ("squeeze", [Y], dict(axis=[1]), Y[:, 0]),
    ("expand_dims", [X], dict(axis=-2, num_newaxis=2), X[:, :, None, None]),
    ("split", [X], dict(indices_or_sections=2, axis=2), tuple(np.split(X, 2, 2))),
    ("split", [X], dict(indices_or_sections=[1, 1, 3], axis=-1), tuple(np.split(X, [1, 1, 3], 2))),
    ("take", [X, PICKS], {}, X.take(PICKS, mode="clip")),
    ("take", [X, PICKS], dict(axis=1, mode="wrap"), X.take(PICKS, 1, mode="wrap")),
    (
        "take",
        [IMAGE, PICKS],
        dict(axis=2, batch_dims=1),
        np.stack([IMAGE[i].take(PICKS[i], 1, mode="clip") for i in range(2)]),
    ),
    ("sum", [X], {}, X.sum()),
    ("mean", [X], dict(axis=[1], exclude=True, keepdims=True), X.mean((0, 2), keepdims=True)),
    ("max", [X], dict(axis=[-1]), X.max(2)),
    ("min", [TIES], dict(axis=[0]), TIES.min(0)),
    ("prod", [TIES], dict(axis=[1]), int32([147, 648])),
    ("argmax", [TIES], dict(axis=[1], select_last_index=True, keepdims=True), int32([[2], [2]])),
    ("argmax", [X], dict(axis=[0, 2]), X.swapaxes(0, 1).reshape(3, 8).argmax(1).astype(int32)),
    ("topk", [TIES], dict(k=2), (int32([[7, 7], [9, 9]]), int32([[1, 2], [0, 2]]))),
    (
        "topk",
        [X],
        dict(k=0, axis=1, ret_type="indices", is_ascend=True, dtype="int64"),
        X.argsort(1),
    ),
    ("dyn.topk", [X, int64(3)], dict(ret_type="values"), -np.sort(-X)[..., :3]),
    ("shape_of", [X], {}, int32([2, 3, 4])),
    ("zeros", [], dict(shape=[2, 0], dtype="int8"), np.zeros((2, 0), np.int8)),
    ("ones", [], dict(shape=[2], dtype="bool"), np.ones(2, bool)),
    ("full", [float32(2.5)], dict(shape=[3], dtype="float64"), np.full(3, 2.5)),
    ("dyn.zeros", [int32([1, 2])], dict(dtype="float32"), np.zeros((1, 2), float32)),
    ("dyn.ones", [np.uint8([3])], dict(dtype="int64"), np.ones(3, int64)),
    ("dyn.full", [int32(7), int64([2, 1])], dict(shape=None), int32([[7], [7]])),
    ("dyn.broadcast_to", [Y, int32([2, 3, 4])], {}, np.broadcast_to(Y, (2, 3, 4))),
    ("dyn.broadcast_to", [Y, int32([1, 4])], {}, "shape_mismatch"),
]

# Lists of sizes, whose length is a rank.
FIXED_OPERANDS = {
    "dyn.reshape": [1],
    "dyn.broadcast_to": [1],
    "dyn.full": [1],
    "dyn.zeros": [0],
    "dyn.ones": [0],
}
TESTED_ELSEWHERE = {
    "arange",
    "concatenate",
    "strided_slice",
    "dyn.strided_slice",
    "vision.get_valid_counts",
    "vision.non_max_suppression",
}


@pytest.mark.parametrize(
    ("op", "operands", "attributes", "expected"), CASES, ids=[case[0] for case in CASES]
)
def test_operator(relay, op, operands, attributes, expected):
    exact = all(operand.dtype.kind != "f" for operand in operands)
    relay.check_call(
        op, operands, attributes, expected, 0 if exact else 2e-5, FIXED_OPERANDS.get(op, ())
    )


def test_every_operator_is_tested_and_documented():
    sources = (ROOT / "compiler/frontends/relay").glob("*_operators.cc")
    tables = [source.read_text().split("kOperators[] =")[1] for source in sources]
    implemented = {name for table in tables for name in re.findall(r'\{"([\w.]+)",', table)}
    assert implemented == {case[0] for case in CASES} | TESTED_ELSEWHERE
    assert implemented <= set(re.findall(r"[\w.]*\w", (ROOT / "docs/relay.md").read_text()))


@pytest.mark.parametrize(
    "cut",
    [
        "strided_slice(%0, begin=[0, 1, 1], end=[9, 4, -1])",
        "dyn.strided_slice(%0, %begin, %end, %steps)",
    ],
)
def test_a_slice_between_convolutions_changes_no_layout_and_stops_no_fusion(relay, cut):
    bounds = ", ".join(f"%{name}: Tensor[(3), int32]" for name in ("begin", "end", "steps"))
    text = f"""def @main(%x: Tensor[(?, 4, ?, ?), float32], {bounds}, %a, %b, %bias) {{
      %0 = nn.relu(nn.bias_add(nn.conv2d(%x, %a), %bias));
      tanh(nn.conv2d({cut}, %b))
    }}"""
    a, b, bias = noise(4, 4, 1, 1) - 1, noise(2, 3, 3, 3) - 1, noise(4)
    np.savez(relay.tools.folder / "weights.npz", a=a, b=b, bias=bias)
    flags = ("--params", "weights.npz", "--emit", "ir", "-o", "model.vmexe")
    printed = relay.tools.ok("vmc", relay.save(text), *flags)
    assert re.findall(r"= (\w+)\(", printed) == ["conv_block", "slice", "conv", "transpose"]
    expected = np.tanh(conv(np.maximum(conv(IMAGE, a) + bias[:, None, None], 0)[:, 1:4, 1:-1], b))
    (actual,) = relay.tools.run(IMAGE, int32([0, 1, 1]), int32([9, 4, -1]), int32([1, 1, 1]))
    np.testing.assert_allclose(actual, expected, atol=2e-5)
