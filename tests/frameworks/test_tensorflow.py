"""TensorFlow's operators and networks against TensorFlow itself."""

import inspect
import re
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
from comparison import RANDOM, assert_same, both_levels, noise
from driver import ROOT
from manual import samples
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

raw = tf.raw_ops
v1 = tf.compat.v1
IMAGE = [None, None, None, 4]
IMAGES = [[noise(*shape)] for shape in [(2, 8, 6, 4), (1, 5, 9, 4), (3, 7, 7, 4)]]
keras.utils.set_random_seed(0)


def graph_of(function, specs, functional=True):
    """Control flow is in functions, or else in Switch and Merge nodes."""
    v1.enable_control_flow_v2() if functional else v1.disable_control_flow_v2()
    try:
        with tf.Graph().as_default() as graph:
            inputs = [v1.placeholder(spec.dtype, spec.shape) for spec in specs]
            outputs = [tf.identity(y) for y in tf.nest.flatten(function(*inputs))]
    finally:
        v1.enable_control_flow_v2()
    return graph, inputs, outputs


def check(graph, inputs, outputs, input_sets, **tolerances):
    sessions = both_levels(
        graph.as_graph_def().SerializeToString(),
        inputs=[x.name for x in inputs],
        outputs=[y.name for y in outputs],
    )
    with v1.Session(graph=graph) as reference:
        for values in input_sets:
            feeds = {x.name: value for x, value in zip(inputs, values, strict=True)}
            for session in sessions:
                assert_same(session.run(None, feeds), reference.run(outputs, feeds), **tolerances)


def whole(x):
    return tf.cast(x * 9, tf.int32)


def size(x, axis=1):
    return tf.shape(x)[axis]


def rows(x):
    return tf.reshape(x, [-1, 4])


def classes(x):
    return tf.argmax(rows(x), 1, tf.int32)


def volume(x):
    return tf.stack([x, x * x, -x], 1)


def weights(*shape):
    return np.random.default_rng(shape).uniform(-1, 1, shape).astype(np.float32)


def boxes(x):
    corners = tf.round(rows(x) * 4) / 8 + 0.4
    return dict(boxes=corners, scores=tf.reduce_sum(rows(x), 1), max_output_size=size(x) * 3)


def batch_norm(operator, x):
    scale, offset, mean, variance = weights(4, 4)
    arguments = dict(scale=scale, offset=offset, mean=mean, variance=variance + 1)
    return operator(x=x, **arguments, epsilon=0.01, is_training=False)[0]


def tensor_lists(x):
    item = dict(element_dtype=tf.float32, element_shape=[4])
    full = raw.TensorListFromTensor(tensor=rows(x), element_shape=[4])
    shorter, last = raw.TensorListPopBack(input_handle=full, **item)
    empty = raw.EmptyTensorList(max_num_elements=-1, **item)
    reserved = raw.TensorListReserve(num_elements=size(x), **item)
    lists = [
        shorter,
        raw.TensorListPushBack(input_handle=empty, tensor=last),
        raw.TensorListSetItem(input_handle=reserved, index=2, item=last),
        raw.TensorListResize(input_handle=full, size=size(x)),
        raw.TensorListScatterIntoExistingList(
            input_handle=reserved, tensor=rows(x)[:2], indices=[3, 1]
        ),
    ]
    return [
        [raw.TensorListStack(input_handle=handle, **item) for handle in lists],
        raw.TensorListLength(input_handle=shorter),
        raw.TensorListGetItem(input_handle=full, index=size(x), **item),
        raw.TensorListGather(input_handle=full, indices=[4, 0], **item),
        raw.TensorListConcatV2(input_handle=full, leading_dims=np.int64([]), **item)[0],
    ]


UNARY = """Abs Acos Asin Asinh Atan Atanh Cos Cosh Elu Erf Erfc Exp Expm1 Identity IsFinite IsInf
    IsNan Log1p LogSoftmax Neg OnesLike Rank Relu Selu Shape Sigmoid Sign Sin Sinh Size Snapshot
    Softmax Softplus Softsign Square StopGradient PreventGradient Tan Tanh ZerosLike"""
BINARY = """Add AddV2 Atan2 Div DivNoNan Equal FloorDiv FloorMod Greater GreaterEqual Less LessEqual
    Maximum Minimum Mod Mul NotEqual RealDiv SquaredDifference Sub"""
INTEGER = "BitwiseAnd BitwiseOr BitwiseXor Div FloorDiv FloorMod LeftShift Mod RightShift"


def call(name, *operands, **attributes):
    """With the operands in order, whatever they are called."""
    operator = getattr(raw, name)
    names = inspect.signature(operator).parameters
    return operator(**dict(zip(names, operands, strict=False)), **attributes)


def each(names, function):
    return {name: lambda x, name=name: function(name, x) for name in names.split()}


OPERATORS = {
    **each(UNARY, call),
    **each("Acosh Inv Log Reciprocal Rsqrt Sqrt", lambda name, x: call(name, x + 2)),
    **each("Ceil Floor Relu6 Rint Round", lambda name, x: call(name, tf.round(x * 20) / 2)),
    **each(BINARY, lambda name, x: call(name, x, x[:1, :, :1])),
    "integers": lambda x: [call(n, whole(x), whole(x[0] + 1.2)) for n in INTEGER.split()],
    **each("LogicalAnd LogicalOr", lambda name, x: call(name, x > 0, ~(x > 0.5))),
    **each(
        "Max Mean Min Prod Sum",
        lambda name, x: [
            call(name, x, [1, -1]),
            call(name, x, 2, keep_dims=True),
            call(name, x, []),
        ],
    ),
    **each("All Any", lambda name, x: call(name, x > 0, [0, 3])),
    **each("ArgMax ArgMin", lambda n, x: [call(n, x, 1), call(n, x, -1, output_type=tf.int32)]),
    **each(
        "Cumprod Cumsum",
        lambda name, x: [call(name, x, 1), call(name, x, -2, exclusive=True, reverse=True)],
    ),
    **each(
        "BatchMatMul BatchMatMulV2",
        lambda name, x: [call(name, x, x, adj_y=True), call(name, x, x, adj_x=True)],
    ),
    "BatchMatMulV3": lambda x: call("BatchMatMulV3", x, weights(4, 3), Tout=tf.float32),
    "MatMul": lambda x: [rows(x) @ weights(4, 3), tf.matmul(rows(x), rows(x), transpose_a=True)],
    "Einsum": lambda x: tf.einsum("bhwc,bhvc->bwv", x, x),
    "Pow": lambda x: [(x + 2) ** x, x**2],
    "AddN": lambda x: tf.add_n([x, x * x, x]),
    "LeakyRelu": lambda x: [call("LeakyRelu", x), tf.nn.leaky_relu(x, 1.5)],
    "ClipByValue": lambda x: call("ClipByValue", x, -0.2, tf.reduce_max(x) / 2),
    "Select": lambda x: [call("Select", x[:, 0, 0, 0] > 0, x, -x), call("Select", x > 0, x, x * x)],
    "SelectV2": lambda x: tf.where(x[0] > 0, x, 2.0),
    "Cast": lambda x: [tf.cast(x * 50 + 50, t) for t in (tf.uint8, tf.int64, tf.float64, tf.bool)],
    "passing": lambda x: [
        call("CheckNumerics", x, message=""),
        tf.ensure_shape(x, IMAGE),
        tf.identity_n([x, whole(x)]),
        v1.placeholder_with_default(x, None),
    ],
    "ShapeN": lambda x: tf.shape_n([x, x[0]], tf.int64),
    "Reshape": lambda x: tf.reshape(x, [size(x), -1, 2]),
    "Squeeze": lambda x: [
        tf.squeeze(x[:, :1], 1),
        tf.expand_dims(x, -2),
        tf.squeeze(x[:1, :1, :2]),
    ],
    "Transpose": lambda x: [tf.transpose(x), tf.transpose(x, [0, 3, 1, 2])],
    "Concat": lambda x: [call("Concat", 1, [x, -x]), tf.concat([x, -x, x], -1), volume(x)],
    "Split": lambda x: [tf.split(x, 2, -1), tf.split(x, [1, -1, 2], 1), tf.unstack(x, axis=3)],
    "Slice": lambda x: tf.slice(x, [0, 1, size(x, 2) - 3, 0], [-1, 2, -1, 3]),
    "StridedSlice": lambda x: [
        x[-1, None, ..., ::-1],
        x[:, size(x) - 1 : 0 : -2, :3],
        x[..., size(x) - 5, 1:99],
        x[0, 0, 0, 0],
    ],
    "Tile": lambda x: tf.tile(x, [2, 1, size(x, 0), 1]),
    "BroadcastTo": lambda x: tf.broadcast_to(
        x[0, 0], tf.broadcast_dynamic_shape(tf.shape(x[:, :1]), tf.shape(x[0]))
    ),
    "Fill": lambda x: tf.fill([size(x), 2], x[0, 0, 0, 0]),
    "Range": lambda x: [
        tf.range(size(x), -3, -2),
        tf.range(0.0, tf.cast(size(x), tf.float32), 0.3),
    ],
    "Pad": lambda x: [
        tf.pad(x, [[0, 0], [1, size(x, 0)], [2, 0], [0, 1]], mode, value)
        for mode, value in [("CONSTANT", 0), ("CONSTANT", 2), ("REFLECT", 0), ("SYMMETRIC", 0)]
    ],
    "Reverse": lambda x: [
        tf.reverse(x, [1, -1]),
        tf.reverse_sequence(x, tf.range(size(x, 0)) + 2, 2, 0),
    ],
    "Gather": lambda x: [
        call("Gather", rows(x), classes(x)),
        tf.gather(x, classes(x), axis=2),
        tf.gather(x, tf.argmax(x, 3), axis=2, batch_dims=2),
        tf.gather_nd(x, tf.where(x[..., 0] > 0)),
    ],
    "Scatter": lambda x: [
        tf.scatter_nd(classes(x)[:, None], rows(x), [5, 4]),
        tf.tensor_scatter_nd_add(rows(x), classes(x)[:, None], rows(x)),
        tf.tensor_scatter_nd_update(x, [[0, 3], [0, 1]], x[0, :2]),
        call("SparseToDense", tf.where(x > 0), tf.shape(x, tf.int64), 2.0, -1.0),
    ],
    "SegmentSum": lambda x: tf.math.segment_sum(rows(x), tf.range(size(rows(x), 0)) // 3 * 2),
    **each(
        "UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentProd UnsortedSegmentSum",
        lambda name, x: call(name, rows(x), classes(x) - 1, 4),
    ),
    "OneHot": lambda x: [tf.one_hot(whole(x), 5), tf.one_hot(whole(x), size(x), 2, -1, axis=1)],
    "MatrixDiag": lambda x: [call("MatrixDiag", x), call("MatrixSetDiag", x, x[:, :, 0])],
    "TopKV2": lambda x: [tf.math.top_k(whole(x), 3), tf.math.top_k(rows(x)[:, 0], size(x))],
    "Unique": lambda x: tf.unique(whole(rows(x)[:, 0])),
    "blocks": lambda x: [
        tf.nn.depth_to_space(x, 2),
        tf.nn.space_to_depth(x[:, :4, :6], 2),
        spread := tf.space_to_batch(x[:, :5, :6], [2, 3], [[1, 0], [2, 1]]),
        tf.batch_to_space(spread, [2, 3], [[0, 1], [1, 1]]),
    ],
    "BiasAdd": lambda x: tf.nn.bias_add(x, weights(4)),
    **each(
        "FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3",
        lambda name, x: batch_norm(getattr(raw, name), x),
    ),
    "LRN": lambda x: tf.nn.lrn(x, 1, 2.0, 0.5, 0.75),
    "Conv2D": lambda x: [
        tf.nn.conv2d(x, weights(3, 4, 4, 5), [2, 3], "SAME"),
        tf.nn.conv2d(x, weights(2, 2, 2, 6), 1, "VALID", dilations=2),
        tf.nn.conv2d(x, weights(3, 3, 4, 2), 2, [[0, 0], [1, 2], [0, 3], [0, 0]]),
    ],
    "DepthwiseConv2dNative": lambda x: [
        tf.nn.depthwise_conv2d(x, weights(3, 3, 4, 2), [1, 2, 2, 1], "SAME"),
        tf.nn.depthwise_conv2d(x, weights(2, 2, 4, 1), [1] * 4, "VALID", dilations=[2, 2]),
    ],
    "Conv2DBackpropInput": lambda x: [
        tf.nn.conv2d_transpose(
            x,
            weights(3, 3, 2, 4),
            [size(x, 0), size(x) * 2 + more, size(x, 2) * 2 + more, 2],
            2,
            pad,
        )
        for pad, more in [("SAME", 0), ("SAME", -1), ("VALID", 1), ("VALID", 2)]
    ],
    "Conv3D": lambda x: [
        y := tf.nn.conv3d(volume(x), weights(2, 3, 3, 4, 5), [1, 1, 2, 2, 1], "SAME"),
        tf.nn.conv3d_transpose(y, weights(2, 3, 3, 4, 5), tf.shape(volume(x)), [1, 2, 2], "SAME"),
    ],
    "pools": lambda x: [
        [pool(x, [3, 2], 2, padding) for pool in (tf.nn.max_pool2d, tf.nn.avg_pool2d)]
        + [pool(volume(x), 2, 2, padding) for pool in (tf.nn.max_pool3d, tf.nn.avg_pool3d)]
        + [call("MaxPoolV2", x, [1, 2, 3, 1], [1, 1, 2, 1], padding=padding)]
        for padding in ("SAME", "VALID")
    ],
    **each(
        "ResizeBilinear ResizeNearestNeighbor",
        lambda name, x: [
            call(name, x, [size(x) * 2 - 3, 4], **options)
            for options in ({}, dict(align_corners=True), dict(half_pixel_centers=True))
        ],
    ),
    "CropAndResize": lambda x: [
        tf.image.crop_and_resize(x, rows(x) * 0.7 + 0.5, classes(x) % size(x, 0), crop, method, -2)
        for crop in ([3, 4], [1, size(x)])
        for method in ("bilinear", "nearest")
    ],
    "NonMaxSuppression": lambda x: [
        raw.NonMaxSuppressionV2(**boxes(x), iou_threshold=0.25),
        raw.NonMaxSuppressionV3(**boxes(x), iou_threshold=0.5, score_threshold=x[0, 0, 0, 0]),
        raw.NonMaxSuppressionV4(
            **boxes(x), iou_threshold=0.1, score_threshold=1.0, pad_to_max_output_size=True
        ),
        [
            raw.NonMaxSuppressionV5(
                **boxes(x), iou_threshold=0.3, score_threshold=0.1, soft_nms_sigma=sigma
            )
            for sigma in (0.0, 0.5)
        ],
    ],
    "CombinedNonMaxSuppression": lambda x: [
        tf.image.combined_non_max_suppression(
            corners, x[:, :, :3, 0], 2, 9, 0.1, -0.3, pad, not pad
        )
        for corners, pad in [(x[:, :, 1:2], False), (x[:, :, 1:4], True)]
    ],
    "lists": tensor_lists,
}


def loop_with_conditional(x):
    def step(i, x, parts):
        x = tf.cond(tf.reduce_sum(x) > 0, lambda: x - 0.7, lambda: tf.tanh(x) + 1)
        return i + 1, x, parts.write(i, x[0])

    parts = tf.TensorArray(tf.float32, 0, dynamic_size=True, clear_after_read=False)
    _, x, parts = tf.while_loop(lambda i, *_: i < size(x), step, [0, x, parts])
    return x, parts.stack(), parts.concat(), parts.size(), parts.read(1), parts.gather([2, 0])


def nested_loops(x):
    def inner(i, total):
        grow = lambda j, part: (j + 1, tf.concat([part, x[0, i, j][None]], 0))  # noqa: E731
        invariants = [tf.TensorShape([]), tf.TensorShape([None, 4])]
        return i + 1, tf.while_loop(lambda j, _: j < i % 3, grow, [0, total], invariants)[1]

    invariants = [tf.TensorShape([]), tf.TensorShape([None, 4])]
    return tf.while_loop(lambda i, _: i < size(x), inner, [0, tf.zeros([0, 4])], invariants)


def nested_conditionals(x):
    def otherwise():
        return tf.cond(size(x, 0) > 1, lambda: tf.map_fn(tf.exp, x[0]), lambda: tf.ones([1, 2, 4]))

    return tf.cond(size(x) > 7, lambda: x[0], otherwise)


CONTROL = {
    "loop_with_conditional": loop_with_conditional,
    "nested_loops": nested_loops,
    "nested_conditionals": nested_conditionals,
    "no_trips": lambda x: tf.while_loop(lambda y: size(y) > 99, lambda y: [y * 2], [x]),
    "scan": lambda x: tf.scan(lambda total, row: tf.tanh(total + row), rows(x), reverse=True),
    "map": lambda x: tf.map_fn(lambda image: tf.image.resize(image, [3, 4]), x),
}


def with_effect(function):
    def checked():
        tf.Assert(tf.constant(True), [0])
        return function()

    return checked


def functions(x):
    def count(i, y):
        return i + 1, with_effect(lambda: y * 0.9)()

    branches = [lambda: x + 1, lambda: x[0, 0][None, None], lambda: -x]
    return [
        tf.function(lambda y: [y * 2, whole(y)])(x),
        tf.function(with_effect(lambda: x * x))(),
        tf.switch_case(size(x) - 6, branches),
        tf.switch_case(size(x, 0) - 1, [with_effect(branch) for branch in branches]),
        tf.cond(size(x) > 6, with_effect(branches[0]), branches[2]),
        tf.while_loop(lambda i, _: i < size(x), count, [0, x]),
    ]


CASES = {
    **{name: (function, True) for name, function in OPERATORS.items()},
    **{name: (function, True) for name, function in CONTROL.items()},
    **{f"{name}_in_frames": (function, False) for name, function in CONTROL.items()},
    "functions": (functions, True),
}


def graph_of_case(name):
    function, functional = CASES[name]
    return graph_of(function, [tf.TensorSpec(IMAGE)], functional)


@pytest.mark.parametrize("name", CASES)
def test_operator(name):
    check(*graph_of_case(name), IMAGES)


def test_each_operator_is_compared(tools):
    listed = tools.ok("vmc", "--list-operators=tensorflow")
    compared = set()
    for name in CASES:
        graph = graph_of_case(name)[0].as_graph_def()
        inner = [node for function in graph.library.function for node in function.node_def]
        compared |= {node.op for node in [*graph.node, *inner]}
    assert set(re.findall(r"\w+", listed)) <= compared


def check_frozen(model, shape, input_sets, lower_control_flow=False):
    """Errors are measured against the largest output."""
    scaled = tf.function(lambda x: (y := model(x)) / tf.reduce_max(tf.abs(y)))
    function = scaled.get_concrete_function(tf.TensorSpec(shape))
    frozen = convert_variables_to_constants_v2(function, lower_control_flow)
    check(frozen.graph, frozen.inputs, frozen.outputs, input_sets, atol=1e-4)


@pytest.mark.parametrize("name", ["MobileNetV2", "MobileNetV3Small", "EfficientNetB0", "ResNet50"])
def test_keras_application(name):
    model = getattr(keras.applications, name)(weights=None, include_top=False, pooling="avg")
    # Statistics of one batch keep activations from vanishing.
    for layer in model.layers:
        layer.momentum = 0
    model(noise(4, 96, 96, 3) * 99, training=True)
    images = [[noise(*shape) * 99] for shape in [(1, 64, 96, 3), (2, 75, 67, 3)]]
    check_frozen(model, [None, None, None, 3], images)


@pytest.mark.parametrize("in_frames", [False, True])
def test_recurrent_network(in_frames):
    layers = keras.layers
    model = keras.Sequential(
        [
            keras.Input([None, 5]),
            layers.Masking(),
            layers.Bidirectional(layers.LSTM(6, return_sequences=True)),
            layers.GRU(7),
            layers.Dense(3, "softmax"),
        ]
    )
    masked = noise(3, 9, 5) * (RANDOM.random((3, 9, 1)) > 0.3)
    check_frozen(model, [None, None, 5], [[masked], [noise(1, 1, 5)]], in_frames)


def test_the_manuals_way_to_freeze_a_model(tools, monkeypatch):
    monkeypatch.chdir(tools.folder)
    model = keras.Sequential([keras.Input((None, None, 3)), keras.layers.Conv2D(4, 3)])
    (sample,) = samples(ROOT / "docs/tensorflow.md", "python")
    exec(sample, {"tf": tf, "model": model, "Path": Path})
    tools.ok("vmc", "model.pb")
    x = noise(2, 5, 6, 3)
    assert_same(tools.run(x), [model(x).numpy()])
