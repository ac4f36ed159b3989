"""Every TFLite operator, on generated models, against LiteRT's reference kernels."""

import re

import numpy as np
import pytest
from ai_edge_litert.interpreter import OpResolverType
from comparison import RANDOM, noise
from numpy import float32, int8, int32, int64, uint8
from tflite_models import Quantized, assert_matches_litert, new_model, single

SAME, VALID = 0, 1
RELU, RELU_N1_TO_1, RELU6, TANH = 1, 2, 3, 4
X, Y, IMAGE = noise(2, 3, 4), noise(3, 1), noise(2, 8, 6, 4)
POSITIVE = np.abs(X) + float32(0.1)
WHOLE = RANDOM.integers(-9, 10, (2, 3, 4), int32)
BOXES = np.sort(noise(30, 2, 2), axis=1).reshape(30, 4)


def case(name, inputs, outputs=(float32,), options=None, given=1, **fields):
    """The first `given` inputs are the model's, and the rest constants."""
    return pytest.param(name, inputs, outputs, options, given, fields, id=name)


def strides(height, width):
    return dict(stride_h=height, stride_w=width)


def pool(padding, activation=0):
    return dict(
        padding=padding,
        filter_height=3,
        filter_width=2,
        fused_activation_function=activation,
        **strides(2, 1),
    )


def detection(regular, per_box):
    scores = (
        np.round(np.abs(noise(1, 30, 4)) * 20) / 20 if per_box == 1 else np.abs(noise(1, 30, 4))
    )
    return case(
        "TFLite_Detection_PostProcess",
        [noise(1, 30, 4), scores, np.abs(noise(30, 4))],
        [float32] * 4,
        given=2,
        max_detections=5,
        max_classes_per_detection=per_box,
        detections_per_class=2,
        use_regular_nms=regular,
        nms_score_threshold=0.5,
        nms_iou_threshold=0.3,
        num_classes=3,
        y_scale=10.0,
        x_scale=9.0,
        h_scale=5.0,
        w_scale=4.0,
    )


UNARY = "ABS CEIL COS ELU EXP FLOOR HARD_SWISH LOGISTIC LOG_SOFTMAX NEG RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1 ROUND SIGN SIN SQUARE TANH ZEROS_LIKE"
SEGMENTS = [X, int32([[0, 3, -1], [0, 1, 1]]), int32(5)]
CASES = [
    *(case(name, [X * 8]) for name in UNARY.split()),
    *(case(name, [POSITIVE]) for name in ["LOG", "SQRT", "RSQRT"]),
    *(
        case(name, [X, Y], given=2)
        for name in ["MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE", "FLOOR_DIV", "FLOOR_MOD", "PRELU"]
    ),
    *(
        case(name, [WHOLE, int32([3, -2, 1, -7])], [int32])
        for name in ["FLOOR_DIV", "FLOOR_MOD", "BITWISE_XOR", "DIV"]
    ),
    *(
        case(name, [WHOLE, WHOLE[0]], [bool])
        for name in ["EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"]
    ),
    *(case(name, [X > 0, Y > 0], [bool]) for name in ["LOGICAL_AND", "LOGICAL_OR"]),
    *(
        case(name.upper(), [X * 5, Y], options=name, fused_activation_function=activation)
        for name, activation in [("Add", RELU), ("Sub", RELU6), ("Mul", RELU_N1_TO_1), ("Div", 0)]
    ),
    *(
        case(name, [X, int32([0, -1, 2])], options="Reducer", keep_dims=name < "REDUCE_N")
        for name in ["MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD"]
    ),
    *(case(name, [X > 0, int32(1)], [bool], "Reducer") for name in ["REDUCE_ALL", "REDUCE_ANY"]),
    *(case(f"UNSORTED_SEGMENT_{kind}", SEGMENTS) for kind in ["MAX", "MIN", "PROD", "SUM"]),
    *(
        case(name, [IMAGE], options="Pool2D", **pool(padding, RELU))
        for name in ["AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"]
        for padding in (SAME, VALID)
    ),
    *(
        case(
            name,
            [IMAGE, int32(size)],
            options=options,
            align_corners=corners,
            half_pixel_centers=half,
        )
        for name, options in [
            ("RESIZE_BILINEAR", "ResizeBilinear"),
            ("RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor"),
        ]
        for size in ([13, 4], [1, 18])
        for corners, half in [(False, False), (True, False), (False, True)]
    ),
    *(
        case(
            "TRANSPOSE_CONV",
            [int32([2, *sizes, 5]), noise(5, 3, 2, 4), IMAGE, noise(5)],
            options="TransposeConv",
            given=given,
            padding=padding,
            fused_activation_function=RELU,
            **strides(2, 3),
        )
        for padding, sizes in [(SAME, [15, 18]), (VALID, [18, 17])]
        for given in (0, 3)
    ),
    *(
        case("MIRROR_PAD", [X, int32([[1, 0], [2, 2], [0, 3]])], options="MirrorPad", mode=mode)
        for mode in (0, 1)
    ),
    *(case("GELU", [X * 3], options="Gelu", approximate=flag) for flag in (False, True)),
    *(
        case(
            "NON_MAX_SUPPRESSION_V4",
            [BOXES, noise(30), int32(20), float32(iou), float32(-0.2)],
            [int32] * 2,
            given=5,
        )
        for iou in (0, 0.2)
    ),
    *(
        case(
            "NON_MAX_SUPPRESSION_V5",
            [BOXES, noise(30), int32(20), float32(0.4), float32(0.1), float32(sigma)],
            [int32, float32, int32],
            given=6,
        )
        for sigma in (0, 0.1)
    ),
    detection(regular=False, per_box=1),
    detection(regular=False, per_box=2),
    detection(regular=True, per_box=1),
    case("ADD_N", [X, POSITIVE, X], given=2),
    case("ARG_MAX", [WHOLE, int32([-1])], [int32], "ArgMax", output_type=2),
    case("ARG_MIN", [X, int32(1)], [int64], "ArgMin", output_type=4),
    case(
        "ATAN2", [float32([0, -0.0, 1, -1, 2, 0, -3]), float32([-1, -1, 0, -2, 3, 0, 1])], given=2
    ),
    case("BATCH_MATMUL", [X, noise(5, 3)], options="BatchMatMul", given=2, adj_x=True, adj_y=True),
    case("BATCH_TO_SPACE_ND", [noise(12, 2, 3, 2), int32([2, 3]), int32([[1, 0], [2, 1]])]),
    case("BITCAST", [WHOLE], [np.uint32]),
    case("BROADCAST_ARGS", [int32([3, 1]), int32([2, 1, 4])], [int32], given=2),
    case("BROADCAST_TO", [Y, int32([2, 3, 5])], given=2),
    case("BUCKETIZE", [WHOLE], [int32], "Bucketize", boundaries=[-3.0, 0.0, 4.5]),
    case("CAST", [X * 9], [int32]),
    case("CONCATENATION", [X, X[:, :2]], options="Concatenation", given=2, axis=-2),
    case(
        "CONV_2D",
        [IMAGE, noise(5, 3, 2, 4), noise(5)],
        options="Conv2D",
        padding=SAME,
        fused_activation_function=RELU6,
        **strides(2, 3),
    ),
    case(
        "CONV_2D",
        [IMAGE, noise(6, 2, 2, 2), noise(6)],
        options="Conv2D",
        given=3,
        padding=VALID,
        dilation_h_factor=3,
        **strides(1, 1),
    ),
    case(
        "CONV_3D",
        [noise(1, 4, 5, 6, 2), noise(2, 3, 2, 2, 3), noise(3)],
        options="Conv3D",
        padding=SAME,
        stride_d=2,
        dilation_w_factor=2,
        **strides(3, 1),
    ),
    case("CUMSUM", [X, int32(1)], options="Cumsum", exclusive=True, reverse=True),
    case(
        "DEPTHWISE_CONV_2D",
        [IMAGE, noise(1, 3, 3, 4), noise(4)],
        options="DepthwiseConv2D",
        padding=SAME,
        depth_multiplier=1,
        **strides(2, 2),
    ),
    case(
        "DEPTHWISE_CONV_2D",
        [IMAGE, noise(1, 2, 3, 8), noise(8)],
        options="DepthwiseConv2D",
        padding=VALID,
        depth_multiplier=2,
        dilation_w_factor=2,
        **strides(1, 1),
    ),
    case("DEPTH_TO_SPACE", [noise(2, 2, 3, 8)], options="DepthToSpace", block_size=2),
    case("DEQUANTIZE", [X.astype(np.float16)]),
    case("DEQUANTIZE", [Quantized(int8(WHOLE), float32([0.1, 0.2, 3]), int64([1, -2, 0]), axis=1)]),
    case("DYNAMIC_UPDATE_SLICE", [X, noise(1, 2, 2), int32([1, -4, 3])], given=3),
    case("EMBEDDING_LOOKUP", [int32([1, 0, 1]), X]),
    case("EMBEDDING_LOOKUP", [int32([2, 0]), Quantized(int8(WHOLE[0]), float32([0.1, 0.2, 3]))]),
    case("EXPAND_DIMS", [X, int32(-2)]),
    case("FILL", [int32([2, 3]), float32(1.5)]),
    case(
        "FULLY_CONNECTED",
        [X, noise(5, 6), noise(5)],
        options="FullyConnected",
        fused_activation_function=RELU,
    ),
    case("FULLY_CONNECTED", [X, noise(5, 4), None], options="FullyConnected", keep_num_dims=True),
    case("GATHER", [X, int32([[1, 2], [0, 0]])], options="Gather", given=2, axis=1),
    case("GATHER", [X, int32([[3, 1], [0, 2]])], options="Gather", given=2, axis=2, batch_dims=1),
    case("GATHER_ND", [X, int64([[1, 2], [0, 1]])], given=2),
    case("L2_NORMALIZATION", [X * (WHOLE[..., :1] > 0)], options="L2Norm"),
    case("LEAKY_RELU", [X], options="LeakyRelu", alpha=0.3),
    case(
        "LOCAL_RESPONSE_NORMALIZATION",
        [IMAGE],
        options="LocalResponseNormalization",
        radius=1,
        bias=2.0,
        alpha=0.7,
        beta=0.6,
    ),
    case("LOGICAL_NOT", [X > 0], [bool]),
    case("MATRIX_DIAG", [X]),
    case("MATRIX_SET_DIAG", [X, noise(2, 3)]),
    case("ONE_HOT", [WHOLE, int32(5), float32(2), float32(-1)], options="OneHot", axis=1),
    case("PACK", [X, POSITIVE], options="Pack", values_count=2, axis=-2),
    case("PAD", [X, int32([[0, 1], [2, 0], [1, 3]])], given=2),
    case("PADV2", [X, int64([[0, 1], [2, 0], [1, 3]]), float32([7])]),
    case("POW", [POSITIVE, Y]),
    case("QUANTIZE", [float32(WHOLE)], [Quantized(int8, 2.0, 125)]),
    case("RANGE", [int32(7), int32(-3), int32(-4)], [int32], given=3),
    case("RANGE", [float32(0), float32(0.3), float32(0.1)], given=3),
    case("RANK", [X], [int32]),
    case("RESHAPE", [X, int32([4, -1])], given=2),
    case("RESHAPE", [X], options="Reshape", new_shape=[-1, 2, 2]),
    case(
        "REVERSE_SEQUENCE",
        [X, int32([2, 4])],
        options="ReverseSequence",
        given=2,
        seq_dim=2,
        batch_dim=0,
    ),
    case("REVERSE_V2", [X, int32([1, 2])]),
    case("RIGHT_SHIFT", [WHOLE, int32([0, 1, 2, 3])], [int32]),
    case("SCATTER_ND", [int32([[1], [3], [1]]), noise(3, 2), int32([4, 2])], given=2),
    case("SEGMENT_SUM", [noise(4, 2), int32([0, 0, 1, 2])], given=2),
    case("SELECT", [np.array([True, False]), X, POSITIVE], given=3),
    case("SELECT_V2", [X > 0, Y, X], given=3),
    case("SHAPE", [X], [int64], "Shape", out_type=4),
    case("SLICE", [X, int32([1, 0, 1]), int32([1, -1, 2])], given=3),
    case("SOFTMAX", [X], options="Softmax", beta=2.5),
    case("SPACE_TO_BATCH_ND", [IMAGE, int32([3, 2]), int32([[1, 0], [2, 2]])]),
    case("SPACE_TO_DEPTH", [IMAGE], options="SpaceToDepth", block_size=2),
    case("SPARSE_TO_DENSE", [int32([[0, 1], [1, 2]]), int32([2, 3]), noise(2), float32(5)]),
    case("SPLIT", [int32(-1), X], [float32] * 2, "Split", given=0, num_splits=2),
    case("SPLIT_V", [X, int32([1, -1, 0]), int32(2)], [float32] * 3, "SplitV", num_splits=3),
    case("SQUEEZE", [noise(1, 3, 1)], options="Squeeze", squeeze_dims=[-1]),
    case(
        "STRIDED_SLICE",
        [X, int32([-1, 0, 0, 1]), int32([0, 0, 0, 1]), int32([1, 1, 1, -1])],
        options="StridedSlice",
        begin_mask=8,
        end_mask=8,
        ellipsis_mask=4,
        new_axis_mask=2,
        shrink_axis_mask=1,
    ),
    case(
        "STRIDED_SLICE",
        [X, int32([1, 1, -1]), int32([2, 9, -9]), int32([1, 1, -2])],
        options="StridedSlice",
        given=4,
        begin_mask=1,
        shrink_axis_mask=1,
    ),
    case(
        "STRIDED_SLICE",
        [X, int32([0, 1, 1]), int32([1, 1, 2]), int32([1, 1, 1])],
        options="StridedSlice",
        offset=True,
    ),
    case("TILE", [X, int32([2, 1, 2])]),
    case("TOPK_V2", [WHOLE, int32(3)], [int32] * 2, given=2),
    case("TRANSPOSE", [X, int32([2, 0, 1])]),
    case("UNIQUE", [WHOLE.ravel()], [int32] * 2, "Unique"),
    case("UNPACK", [X], [float32] * 3, "Unpack", num=3, axis=1),
    case("WHERE", [X > 0], [int64]),
]
IN_OTHER_TESTS = """ASSIGN_VARIABLE CALL_ONCE COMPLEX_ABS IF IMAG LSTM READ_VARIABLE REAL RFFT2D RNN
    UNIDIRECTIONAL_SEQUENCE_LSTM UNIDIRECTIONAL_SEQUENCE_RNN VAR_HANDLE WHILE"""


def test_every_supported_operator_is_compared(tools):
    listed = set(re.findall(r"\w+", tools.ok("vmc", "--list-operators=tflite")))
    assert listed == {each.id for each in CASES} | set(IN_OTHER_TESTS.split())


@pytest.mark.parametrize(("name", "inputs", "outputs", "options", "given", "fields"), CASES)
def test_operator(name, inputs, outputs, options, given, fields):
    # The reference kernel for this leaves out the last channel of the window, unlike the real one.
    resolver = OpResolverType[
        "BUILTIN" if name == "LOCAL_RESPONSE_NORMALIZATION" else "BUILTIN_REF"
    ]
    assert_matches_litert(
        *single(name, inputs, outputs, options, given, **fields), resolver=resolver
    )


def bytes_of(dtype, *shape, scale=None, zero_point=None, axis=0):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    return Quantized(
        RANDOM.integers(low, high + 1, shape, dtype),
        RANDOM.uniform(0.01, 0.03) if scale is None else scale,
        RANDOM.integers(low + 50, high - 50) if zero_point is None else zero_point,
        axis,
    )


def weights_and_bias(x, *shape, axis=0):
    if x.values.dtype == uint8:
        weights = bytes_of(uint8, *shape)
    else:
        weights = bytes_of(
            int8, *shape, scale=RANDOM.uniform(0.002, 0.03, shape[axis]), zero_point=0, axis=axis
        )
    return weights, Quantized(
        RANDOM.integers(-9000, 9000, shape[axis], int32), x.scale * weights.scale
    )


@pytest.mark.parametrize("dtype", [int8, uint8])
@pytest.mark.parametrize("activation", [0, RELU, RELU6])
def test_integer_arithmetic_is_exact(dtype, activation):
    x = bytes_of(dtype, 2, 11, 9, 20)
    fused = dict(fused_activation_function=activation)
    result = [Quantized(dtype, 0.11, int(x.zero_point))]
    window = dict(padding=SAME, **strides(2, 1), **fused)
    for model in [
        single(
            "CONV_2D",
            [x, *weights_and_bias(x, 19, 3, 2, 20)],
            result,
            "Conv2D",
            dilation_w_factor=2,
            **window,
        ),
        single(
            "DEPTHWISE_CONV_2D",
            [x, *weights_and_bias(x, 1, 5, 3, 20, axis=3)],
            result,
            "DepthwiseConv2D",
            depth_multiplier=1,
            **window,
        ),
        single(
            "DEPTHWISE_CONV_2D",
            [x, *weights_and_bias(x, 1, 3, 3, 40, axis=3)],
            result,
            "DepthwiseConv2D",
            depth_multiplier=2,
            **window,
        ),
        single("AVERAGE_POOL_2D", [x], [x], "Pool2D", **pool(SAME, activation)),
        single("MAX_POOL_2D", [x], [x], "Pool2D", **pool(VALID, activation)),
        single("QUANTIZE", [x], [Quantized(int8, 0.013, -7)]),
        single("ADD", [x, Quantized(x.values[::-1], x.scale, 3)], result, "Add", 2, **fused),
        single(
            "ADD",
            [x, bytes_of(dtype, 2, 11, 9, 20)],
            [Quantized(dtype, 0.02, 9)],
            "Add",
            2,
            **fused,
        ),
        single("PAD", [x, int32([[0, 0], [1, 2], [0, 1], [0, 0]])], [x]),
        single("SPACE_TO_BATCH_ND", [x, int32([2, 2]), int32([[1, 0], [0, 1]])], [x]),
        *(
            single(
                name.upper(),
                [x, bytes_of(dtype, 9, 20)],
                [Quantized(dtype, 0.031, 100)],
                name,
                2,
                **fused,
            )
            for name in ["Add", "Sub", "Mul"]
        ),
    ]:
        assert_matches_litert(*model)
    weights, bias = weights_and_bias(x, 7, 3, 3, 20)
    assert_matches_litert(
        *single(
            "TRANSPOSE_CONV",
            [int32([2, 22, 9, 7]), weights, x, bias],
            result,
            "TransposeConv",
            0,
            **window,
        )
    )


@pytest.mark.parametrize("dtype", [int8, uint8])
def test_integer_products_are_exact(dtype):
    """Recent reference kernels round FULLY_CONNECTED once. A pointwise CONV_2D still rounds twice."""
    x, result = bytes_of(dtype, 1, 5, 7, 33), [Quantized(dtype, 0.11, 100)]
    weights, bias = weights_and_bias(x, 21, 1, 1, 33)
    twin, _ = single(
        "CONV_2D", [x, weights, bias], result, "Conv2D", padding=VALID, **strides(1, 1)
    )
    weights.values = weights.values[:, 0, 0]
    model, inputs = single(
        "FULLY_CONNECTED", [x, weights, bias], result, "FullyConnected", keep_num_dims=True
    )
    assert_matches_litert(model, inputs, twin=twin)
    assert_matches_litert(model, inputs, steps=1)
    operands = [bytes_of(int8, 2, 5, 9), bytes_of(int8, 2, 6, 9)]
    assert_matches_litert(
        *single("BATCH_MATMUL", operands, [Quantized(int8, 0.1, 3)], "BatchMatMul", 2, adj_y=True)
    )


@pytest.mark.parametrize("dtype", [int8, uint8])
def test_other_quantized_operators_are_within_a_step(dtype):
    x, low = bytes_of(dtype, 2, 5, 6, 8), int(np.iinfo(dtype).min)
    unit, result = [Quantized(dtype, 1 / 256, low)], [Quantized(dtype, 0.02, low + 90)]
    for model in [
        single("LOGISTIC", [x], unit),
        single("SOFTMAX", [x], unit, "Softmax", beta=1.0),
        single("TANH", [x], [Quantized(dtype, 1 / 128, low + 128)]),
        single("MEAN", [x, int32([1, 2])], result, "Reducer"),
        single("LEAKY_RELU", [x], result, "LeakyRelu", alpha=0.2),
        single("PRELU", [x, bytes_of(dtype, 8)], result),
        single("RESIZE_BILINEAR", [x, int32([9, 7])], [x], "ResizeBilinear"),
        *(single(name, [x], result) for name in ["HARD_SWISH", "RELU", "RELU6"]),
    ]:
        assert_matches_litert(*model, steps=1)
    parts = [bytes_of(uint8, 3, 4), bytes_of(uint8, 2, 4)]
    assert_matches_litert(*single("CONCATENATION", parts, [parts[0]], "Concatenation", 2), steps=1)


def test_dynamic_range_models():
    weights = bytes_of(int8, 9, 64, scale=RANDOM.uniform(0.001, 0.002, 9), zero_point=0)
    weights.values = np.maximum(weights.values, -127)  # As the format demands.
    inputs = [noise(5, 64) * float32([[1], [1], [0.1], [0], [0.5]]), weights, noise(9)]
    # An input that is halfway between two steps may go either way.
    one_step = 2 / 255 * 128 * 0.002
    assert_matches_litert(
        *single(
            "FULLY_CONNECTED", inputs, options="FullyConnected", asymmetric_quantize_inputs=True
        ),
        atol=one_step,
    )

    weights.values = weights.values.reshape(9, 4, 4, 4)
    real, bias = weights.values * float32(weights.scale).reshape(9, 1, 1, 1), noise(9)
    twin, _ = single("CONV_2D", [IMAGE, real, bias], options="Conv2D", **strides(1, 1))
    assert_matches_litert(
        *single("CONV_2D", [IMAGE, weights, bias], options="Conv2D", **strides(1, 1)), twin=twin
    )


@pytest.mark.parametrize("variant", ["usual", "coupled", "peepholes", "projection", "normalized"])
@pytest.mark.parametrize("layout", ["step", "time_major", "batch_major"])
def test_lstm(variant, layout):
    g, outputs = new_model(), 3 if variant == "projection" else 5
    x = noise(*{"step": (2, 4), "time_major": (6, 2, 4), "batch_major": (2, 6, 4)}[layout])

    def gates(*shape, count=4, present=True):
        return [
            noise(*shape) if present and (i or variant != "coupled") else None for i in range(count)
        ]

    inputs = [
        g.input(x),
        *gates(5, 4),
        *gates(5, outputs),
        *gates(5, count=3, present=variant == "peepholes"),
        *gates(5),
    ]
    inputs += [noise(3, 5), noise(3)] if variant == "projection" else [None, None]
    inputs += [g.tensor(np.zeros((2, units), float32), variable=True) for units in (outputs, 5)]
    inputs += gates(5, present=variant == "normalized")
    fields = dict(fused_activation_function=TANH, cell_clip=0.6, proj_clip=0.7)
    if layout == "step":
        y = g.apply("LSTM", inputs, options="LSTM", **fields)
    else:
        y = g.apply(
            "UNIDIRECTIONAL_SEQUENCE_LSTM",
            inputs,
            options="UnidirectionalSequenceLSTM",
            time_major=layout == "time_major",
            **fields,
        )
    assert_matches_litert(g.give(y).serialize(), [x])


@pytest.mark.parametrize(
    ("name", "options", "shape"),
    [("RNN", "RNN", (2, 4)), ("UNIDIRECTIONAL_SEQUENCE_RNN", "SequenceRNN", (2, 6, 4))],
)
def test_rnn(name, options, shape):
    g, x = new_model(), noise(*shape)
    inputs = [
        g.input(x),
        noise(5, 4),
        noise(5, 5),
        noise(5),
        g.tensor(np.zeros((2, 5), float32), variable=True),
    ]
    assert_matches_litert(
        g.give(g.apply(name, inputs, options=options, fused_activation_function=TANH)).serialize(),
        [x],
    )


def test_spectra():
    g = new_model()
    spectrum = g.apply("RFFT2D", [g.input(X), int32([2, 8])], [np.complex64])
    flat = g.apply("RESHAPE", [spectrum, int32([4, 5])], [np.complex64])
    assert_matches_litert(
        g.give([g.apply(name, [flat]) for name in ["REAL", "IMAG", "COMPLEX_ABS"]]).serialize(), [X]
    )


@pytest.mark.parametrize("trips", [0, 1, 4])
def test_a_loop_with_a_branch_and_a_growing_state(trips):
    g = new_model()
    condition, body, grow, square = (g.subgraph() for _ in range(4))
    state = [int32(0), int32(0), noise(1, 2)]
    step, limit, _ = (condition.input(like) for like in state)
    condition.give(condition.apply("LESS", [step, limit], [bool]))
    rows = grow.input(state[2])
    grow.give(grow.apply("CONCATENATION", [rows, noise(1, 2)], options="Concatenation"))
    square.give(square.apply("SQUARE", [square.input(state[2])]))
    step, limit, rows = (body.input(like) for like in state)
    is_even = body.apply(
        "EQUAL", [body.apply("FLOOR_MOD", [step, int32(2)], [int32]), int32(0)], [bool]
    )
    rows = body.apply(
        "IF",
        [is_even, rows],
        options="If",
        then_subgraph_index=grow.index,
        else_subgraph_index=square.index,
    )
    body.give([body.apply("ADD", [step, int32(1)], [int32], "Add"), limit, rows])
    inputs = [int32(0), g.input(state[1]), g.input(state[2])]
    results = g.apply(
        "WHILE",
        inputs,
        [int32, int32, float32],
        "While",
        cond_subgraph_index=condition.index,
        body_subgraph_index=body.index,
    )
    assert_matches_litert(
        g.give([results[0], results[2]]).serialize(), [np.array(trips, int32), state[2]]
    )
