"""Paddle's operators and networks against Paddle itself.

Paddle 2 writes .pdmodel files and Paddle 3 .json programs, so this is worth running with both.
"""

import numpy as np
import paddle
import pytest
import vmexe
from comparison import RANDOM, assert_same, noise
from paddle import nn
from paddle.base.framework import in_dynamic_or_pir_mode
from paddle.base.layer_helper import LayerHelper
from paddle.nn import functional as F
from paddle.vision import models, ops

paddle.seed(0)


def check(tmp_path, model, shapes, input_sets, **tolerances):
    if isinstance(model, nn.Layer):
        model.eval()
    expected = [model(*map(paddle.to_tensor, inputs)) for inputs in input_sets]
    specs = [
        paddle.static.InputSpec(shape, x.dtype, f"x{i}")
        for i, (shape, x) in enumerate(zip(shapes, input_sets[0], strict=True))
    ]
    paddle.jit.save(
        paddle.jit.to_static(model, specs, full_graph=True), str(tmp_path / "inference")
    )
    for optimize in (False, True):
        session = vmexe.InferenceSession(vmexe.compile(tmp_path, optimize=optimize))
        names = [port.name for port in session.get_inputs()]
        for inputs, wanted in zip(input_sets, expected, strict=True):
            actual = session.run(None, {name: inputs[int(name[1:])] for name in names})
            assert_same(actual, [y.numpy() for y in paddle.utils.flatten(wanted)], **tolerances)


class Calls(nn.Layer):
    """A function of an image, and of a layer if it needs one."""

    def __init__(self, function, layer=None):
        super().__init__()
        self.function = paddle.jit.not_to_static(function)
        self.layer = layer

    def forward(self, x):
        return self.function(x) if self.layer is None else self.function(x, self.layer)


def layer(module, prepare=lambda x: x):
    for name, parameter in module.named_parameters():
        values = noise(*parameter.shape) / 2
        parameter.set_value(np.abs(values) + 0.1 if "variance" in name else values)
    return Calls(lambda x, own: own(prepare(x)), module)


def rows(x):
    return x.flatten(2).transpose([0, 2, 1])


def whole(x):
    return (x * 9).astype("int32")


def length(x, axis=2):
    return paddle.shape(x)[axis]


UNARY = """abs acos asin atan ceil cos cosh erf exp floor log1p round sign sin sinh square tan tanh isnan isinf isfinite
    assign clone ones_like zeros_like numel"""
ACTIVATIONS = """elu gelu hardsigmoid hardswish hardtanh leaky_relu log_sigmoid log_softmax mish relu relu6 selu sigmoid
    silu softmax softplus softsign swish tanhshrink"""
BINARY = """add subtract multiply divide maximum minimum equal not_equal less_than less_equal greater_than greater_equal"""
OPERATORS = {
    **{name: getattr(paddle, name) for name in UNARY.split()},
    **{name: lambda x, name=name: getattr(F, name)(x * 5) for name in ACTIVATIONS.split()},
    **{
        name: lambda x, name=name: getattr(paddle, name)(x, x[:1, :, :1]) for name in BINARY.split()
    },
    **{
        name: lambda x, name=name: getattr(paddle, name)(x + 2)
        for name in ["log", "log2", "sqrt", "rsqrt", "reciprocal"]
    },
    **{
        name: lambda x, name=name: [
            getattr(paddle, name)(x, [1, -1]),
            getattr(paddle, name)(x, keepdim=True),
        ]
        for name in ["sum", "mean", "max", "min", "prod"]
    },
    "logic": lambda x: [
        f(x > 0, x < 0.5)
        for f in (
            paddle.logical_and,
            paddle.logical_or,
            paddle.logical_xor,
            paddle.bitwise_and,
            paddle.bitwise_or,
        )
    ],
    "not": lambda x: [paddle.logical_not(x > 0), ~(x > 0), ~whole(x)],
    "all_any": lambda x: [
        paddle.all(x > -0.8, 1),
        paddle.any(x > 0.9, [2, 3], keepdim=True),
        paddle.sum(x > 0, 1),
    ],
    "integer_division": lambda x: [
        whole(x + 1) // paddle.full([1], 4, "int32"),
        whole(x) % paddle.full([1], 4, "int32"),
    ],
    "pow": lambda x: [paddle.pow(x + 2, 1.5), paddle.pow(x + 2, x)],
    "scale": lambda x: [paddle.scale(x, 2.0, 3.0, bias_after_scale=False), 1 - x, whole(x) * 2 + 1],
    "clip": lambda x: [
        paddle.clip(x, -0.2, 0.3),
        paddle.clip(x, min=x.mean()),
        paddle.clip(whole(x), 0),
    ],
    "gelu_tanh": lambda x: F.gelu(x * 3, approximate=True),
    "add_n": lambda x: paddle.add_n([x, x * x, x]),
    "where": lambda x: paddle.where(x > 0, x, x * x),
    "dropout": lambda x: [
        F.dropout(x, 0.3, training=False, mode=mode) + 1
        for mode in ("upscale_in_train", "downscale_in_infer")
    ],
    "matmul": lambda x: [
        paddle.matmul(x, x, transpose_y=True),
        paddle.matmul(x, x[0], transpose_x=True),
        paddle.bmm(rows(x), x.flatten(2)),
    ],
    "norms": lambda x: [F.normalize(x), paddle.linalg.norm(x, 1, -1)],
    "arg": lambda x: [
        paddle.argmax(x, 1),
        paddle.argmin(x, -1, keepdim=True, dtype="int32"),
        paddle.argmax(x),
    ],
    "sort": lambda x: [
        paddle.argsort(x, 2, descending=True),
        paddle.sort(x),
        paddle.topk(x, 2, 1),
        paddle.topk(x, length(x, 3) - 1, largest=False),
    ],
    "cumsum": lambda x: [paddle.cumsum(x, 2), paddle.cumsum(x)],
    "reshape": lambda x: [
        x.reshape([0, -1, 2]),
        x.reshape([length(x), -1]),
        x.reshape(paddle.shape(x.transpose([3, 2, 1, 0]))),
        x.flatten(1, 2),
    ],
    "squeeze": lambda x: [
        x.unsqueeze([0, -1]),
        x[:, :1].squeeze(1),
        x[:, :1].squeeze([1, -3]),
        x.squeeze(1),
    ],
    "slice": lambda x: [
        x[-1, 1:],
        x[:, :, 1 : length(x) - 1],
        x[..., ::2],
        x[:, ::-1],
        x[:, 3:0:-2, 1],
        x[0, 0, 0, 0],
        x[:, None],
        paddle.strided_slice(x, [1], [3], [-1], [-2]),
    ],
    "join": lambda x: [
        paddle.concat([x, x * 2], -1),
        paddle.stack([x, x * 2], 1),
        paddle.split(x, 2, 1),
        paddle.split(x, [1, -1], 2),
    ],
    "unstack": lambda x: [paddle.unstack(x, 1), paddle.unbind(x, 1)],
    "repeat": lambda x: [
        paddle.tile(x, [2, 1]),
        paddle.tile(x[0], [length(x), 1, 1, 2]),
        x[:, :1].expand([2, -1, 3, -1, -1]),
        x[:1].expand_as(x),
    ],
    "fill": lambda x: [
        paddle.full([length(x), 2], 1.5),
        paddle.full_like(x, 3, "int64"),
        x[0, :2, 0, 0] + paddle.to_tensor([1.0, 2.0]),
    ],
    "arange": lambda x: [
        paddle.arange(length(x)),
        paddle.arange(1, length(x), 0.5, "float32"),
        paddle.linspace(0, 1, 5) + x[0, 0, 0, 0],
    ],
    "meshgrid": lambda x: paddle.meshgrid(x[0, 0, 0], x[0, 0, :, 0]),
    "gather": lambda x: [
        paddle.gather(x, x[0, 0].argmax(0), 2),
        paddle.index_select(x, x[0, 0].argmax(1), -1),
        paddle.gather_nd(x, paddle.nonzero(x[..., 0] > 0)),
    ],
    "take": lambda x: [
        paddle.take_along_axis(x, x.argmax(1, keepdim=True), 1),
        paddle.masked_select(x, x > 0),
        F.one_hot(x.argmax(1), 4),
    ],
    "scatter": lambda x: [
        paddle.scatter(
            rows(x)[0], paddle.to_tensor([2, 0, 2]), rows(x)[0][:3].reshape([3, 4]), overwrite=False
        ),
        paddle.scatter_nd_add(x, paddle.nonzero(x > 0), paddle.masked_select(x, x > 0)),
    ],
    "index_sample": lambda x: paddle.index_sample(x[0, 0], x[:2, 0].argmax(0).clip(0, 1)),
    "set_value": lambda x: [
        paddle.static.setitem(x * 1, np.s_[:, 1:3, ::2], 5.0),
        paddle.static.setitem(x * 1, np.s_[:, ::-1], x),
        paddle.static.setitem(x * 1, np.s_[0, :, 1], x[0, :, 2] * 2),
    ],
    "turn": lambda x: [
        paddle.flip(x, [1, 3]),
        paddle.roll(x, [1, -2], [2, 3]),
        paddle.tril(x, 1),
        paddle.triu(x),
    ],
    "pad": lambda x: [
        F.pad(x, [1, 2, 0, 3], mode, 0.5)
        for mode in ("constant", "reflect", "replicate", "circular")
    ],
    "pad_all": lambda x: F.pad(x, [0, 1, 2, 0, 1, 1, 0, 3], value=2.0),
    "pixel_shuffle": lambda x: F.pixel_shuffle(x, 2),
    "nearest": lambda x: [
        F.interpolate(x, scale_factor=2),
        F.interpolate(x, scale_factor=[0.7, 1.6]),
        F.interpolate(x, [11, 4]),
        F.interpolate(x, paddle.shape(x)[2:] + 3),
    ],
    "bilinear": lambda x: [
        F.interpolate(x, mode="bilinear", **size, **options)
        for size in (dict(size=[11, 4]), dict(scale_factor=1.6), dict(size=[1, length(x) * 2]))
        for options in ({}, dict(align_mode=1), dict(align_corners=True))
    ],
    "bicubic": lambda x: [
        F.interpolate(x, [11, 4], mode="bicubic", align_corners=flag) for flag in (False, True)
    ],
    "grid_sample": lambda x: [
        F.grid_sample(
            x,
            x[:, :2].transpose([0, 2, 3, 1]) * 1.2,
            padding_mode=mode,
            align_corners=mode == "zeros",
        )
        for mode in ("zeros", "border")
    ],
    "max_pool": lambda x: [
        F.max_pool2d(x, 3, 2, padding, ceil_mode=padding == 1)
        for padding in (0, 1, "SAME", "VALID")
    ],
    "avg_pool": lambda x: [
        F.avg_pool2d(x, [3, 4], [2, 3], padding, exclusive=exclusive, ceil_mode=ceil)
        for padding, ceil in [
            (1, False),
            (1, True),
            ("SAME", False),
            ([0, 1, 2, 1], False),
            ([2, 0, 0, 2], False),
        ]
        for exclusive in (False, True)
    ],
    "adaptive_pool": lambda x: [
        F.adaptive_avg_pool2d(x, 1),
        F.adaptive_avg_pool2d(x, [3, 2]),
        F.adaptive_max_pool2d(x, 1),
    ],
    "channels_last": lambda x: F.avg_pool2d(x.transpose([0, 2, 3, 1]), 2, data_format="NHWC"),
    "roi_align": lambda x: [
        ops.roi_align(
            x[:1],
            paddle.to_tensor([[0.5, 1, 7, 6], [2, 2, 2.5, 9]]),
            paddle.to_tensor([2], "int32"),
            (2, 3),
            0.5,
            ratio,
            aligned,
        )
        for ratio, aligned in [(-1, True), (2, False)]
    ],
}
LAYERS = {
    "conv": lambda: layer(nn.Conv2D(4, 6, [3, 2], 2, [1, 0, 2, 1], groups=2)),
    "conv_same": lambda: layer(nn.Conv2D(4, 6, [3, 4], [2, 3], "SAME")),
    "conv_same_dilated": lambda: layer(nn.Conv2D(4, 6, 3, 2, "SAME", dilation=2)),
    "conv_dilated": lambda: layer(nn.Conv2D(4, 6, 2, padding="VALID", dilation=2)),
    "conv_channels_last": lambda: layer(
        nn.Conv2D(4, 6, 3, data_format="NHWC"), lambda x: x.transpose([0, 2, 3, 1])
    ),
    "conv1d": lambda: layer(nn.Conv1D(4, 3, 3, padding=1), lambda x: x.flatten(2)),
    "depthwise": lambda: layer(nn.Conv2D(4, 8, 3, 2, "SAME", groups=4)),
    "transposed": lambda: layer(
        nn.Conv2DTranspose(4, 6, 3, 2, 1, output_padding=1, groups=2, dilation=2)
    ),
    "transposed_same": lambda: layer(nn.Conv2DTranspose(4, 3, [3, 4], [2, 3], "SAME")),
    "transposed_depthwise": lambda: layer(nn.Conv2DTranspose(4, 4, 2, 3, "SAME", groups=4)),
    "batch_norm": lambda: layer(nn.BatchNorm2D(4)),
    "layer_norm": lambda: layer(nn.LayerNorm(4), rows),
    "group_norm": lambda: layer(nn.GroupNorm(2, 4)),
    "instance_norm": lambda: layer(nn.InstanceNorm2D(4)),
    "prelu": lambda: layer(nn.Sequential(nn.PReLU(4), nn.PReLU())),
    "linear": lambda: layer(nn.Linear(4, 3), rows),
    "embedding": lambda: layer(nn.Embedding(4, 3, padding_idx=1), lambda x: x.argmax(1)),
    "lstm": lambda: layer(nn.LSTM(4, 5, 2, "bidirect"), rows),
    "gru": lambda: layer(nn.GRU(4, 5, time_major=True), rows),
    "encoder": lambda: layer(nn.TransformerEncoderLayer(4, 2, 8), rows),
}


@pytest.mark.parametrize("name", [*OPERATORS, *LAYERS])
def test_operator(tmp_path, name):
    model = LAYERS[name]() if name in LAYERS else Calls(OPERATORS[name])
    images = [[noise(*shape)] for shape in [(2, 4, 8, 6), (1, 4, 5, 9), (3, 4, 7, 7)]]
    check(tmp_path, model, [[None, 4, None, None]], images)


def test_mobilenet(tmp_path):
    images = [[noise(*shape)] for shape in [(1, 3, 64, 96), (2, 3, 45, 33)]]
    model = models.mobilenet_v3_small(num_classes=10)
    # Until the batch norms have statistics that keep activations from vanishing.
    for _ in range(30):
        model(paddle.to_tensor(noise(4, 3, 64, 64)))
    check(tmp_path, model, [[None, 3, None, None]], images, atol=1e-4)


class LoopWithConditional(nn.Layer):
    def forward(self, x, trips):
        parts = []
        step = paddle.zeros([], "int64")
        while step < trips:
            if x.sum() > 0:
                x = x - 0.7
                scale = x.max()
            else:
                x = paddle.tanh(x) + 1
                scale = x.min()
            parts.append(x * scale)
            step += 1
        parts.append(x)
        return x, paddle.concat(parts)


def test_a_loop_with_a_conditional_inside(tmp_path):
    input_sets = [[noise(rows, 3), np.array(trips)] for rows, trips in [(2, 5), (1, 0), (4, 1)]]
    check(tmp_path, LoopWithConditional(), [[None, 3], []], input_sets)


def multiclass_nms3(boxes, scores, **attributes):
    """Only PaddleDetection has a function for it."""
    if in_dynamic_or_pir_mode():
        return paddle._C_ops.multiclass_nms3(boxes, scores, None, *attributes.values())
    helper = LayerHelper("multiclass_nms3")
    dtypes = {"Out": "float32", "Index": "int32", "NmsRoisNum": "int32"}
    outputs = {name: helper.create_variable_for_type_inference(dtypes[name]) for name in dtypes}
    helper.append_op(
        type="multiclass_nms3",
        inputs={"BBoxes": boxes, "Scores": scores},
        outputs=outputs,
        attrs=attributes,
    )
    return list(outputs.values())


def detections(batch, count):
    corners = np.float32(RANDOM.integers(0, 30, (batch, count, 2)) / 2)
    boxes = np.concatenate(
        [corners, corners + np.float32(RANDOM.integers(-1, 12, corners.shape))], 2
    )
    return np.concatenate([boxes, noise(batch, count, 3)], 2)


def split_detections(x):
    return x[:, :, :4], x[:, :, 4:].transpose([0, 2, 1])


@pytest.mark.parametrize(
    ("threshold", "top_k", "keep", "eta", "normalized", "background"),
    [
        (0.1, -1, -1, 1.0, True, 0),
        (-0.5, 20, 25, 0.9, False, -1),
        (0.0, 9, 5, 1.0, False, 1),
        (2.0, -1, 5, 1.0, True, -1),
    ],
)
def test_multiclass_nms(tmp_path, threshold, top_k, keep, eta, normalized, background):
    attributes = dict(
        score_threshold=threshold,
        nms_top_k=top_k,
        keep_top_k=keep,
        nms_threshold=0.6 if eta < 1 else 0.02,
        normalized=normalized,
        nms_eta=eta,
        background_label=background,
    )
    model = Calls(lambda x: multiclass_nms3(*split_detections(x), **attributes))
    check(tmp_path, model, [[None, None, 7]], [[detections(2, 60)], [detections(1, 3)]])


@pytest.mark.parametrize("gaussian", [False, True])
def test_matrix_nms(tmp_path, gaussian):
    model = Calls(
        lambda x: ops.matrix_nms(
            *split_detections(x), 0.1, 0.2, 20, 25, gaussian, normalized=False, return_index=True
        )
    )
    check(tmp_path, model, [[None, None, 7]], [[detections(2, 60)], [detections(1, 3)]])


@pytest.mark.parametrize("iou_aware", [False, True])
def test_yolo_box(tmp_path, iou_aware):
    def decode(x):
        sizes = paddle.tile(paddle.to_tensor([[90, 70]], "int32"), [length(x, 0), 1])
        return ops.yolo_box(
            x, sizes, [10, 13, 46, 30], 3, 0.5, 8, iou_aware, None, 1.1, iou_aware, 0.3
        )

    channels = 18 if iou_aware else 16
    images = [[noise(2, channels, 3, 3)], [noise(1, channels, 5, 5)]]
    check(tmp_path, Calls(decode), [[None, channels, None, None]], images, atol=1e-4)
