"""The TFLite frontend as a whole: worked cases, state, cuts and bad files."""

import re

import numpy as np
import pytest
import vmexe
from comparison import RANDOM, both_levels, noise
from driver import model_of
from numpy import float32, int8, int32, int64, uint8
from tflite_models import Quantized, assert_matches_litert, new_model, single


def assert_gives(model, inputs, expected):
    for session in both_levels(model):
        feeds = {port.name: x for port, x in zip(session.get_inputs(), inputs, strict=True)}
        for got, want in zip(session.run(None, feeds), expected, strict=True):
            np.testing.assert_array_equal(got, want, strict=True)


@pytest.mark.parametrize(
    ("x", "zero_point", "expected"),
    [
        (int8([1, 2, -1, -2, -128, -127, 9]), 5, int8([2, -2, -128, 9])),
        (uint8([1, 2, 255, 254, 0, 1]), 128, uint8([2, 255, 1])),
    ],
)
def test_integer_averages_round_away_from_zero(x, zero_point, expected):
    image = Quantized(x.reshape(1, 1, -1, 1), 1.0, zero_point)
    window = dict(filter_height=1, filter_width=2, stride_h=1, stride_w=2)
    assert_gives(
        *single("AVERAGE_POOL_2D", [image], [image], "Pool2D", **window),
        [expected.reshape(1, 1, -1, 1)],
    )


def test_requantization_rounds_twice():
    x = Quantized(int8([-6, -3, -2, -1, 1, 2, 5, 127]), 1.0)
    assert_gives(
        *single("QUANTIZE", [x], [Quantized(int8, 4.0)]), [int8([-2, -1, -1, 0, 1, 1, 2, 32])]
    )


def test_an_overlap_equal_to_the_threshold_suppresses():
    boxes = float32([[5, 5, 6, 6], [0, 0, 2, 2], [0, 0, 2, 1]])
    inputs = [boxes, float32([0.25, 0.75, 0.5]), int32(3), float32(0.5), float32(0)]
    assert_gives(
        *single("NON_MAX_SUPPRESSION_V4", inputs, [int32] * 2, given=5),
        [int32([1, 0, 0]), int32(2)],
    )


@pytest.mark.parametrize("regular", [False, True])
def test_detections_keep_a_score_and_an_overlap_on_the_thresholds(regular):
    anchors = float32([[1, 0.5, 2, 1], [1, 1, 2, 2], [9, 9, 2, 2]])
    inputs = [np.zeros((1, 3, 4), float32), float32([[[0.5], [0.75], [0.25]]]), anchors]
    model = single(
        "TFLite_Detection_PostProcess",
        inputs,
        [float32] * 4,
        given=3,
        max_detections=3,
        max_classes_per_detection=1,
        use_regular_nms=regular,
        nms_score_threshold=0.5,
        nms_iou_threshold=0.5,
        num_classes=1,
        y_scale=10.0,
        x_scale=10.0,
        h_scale=5.0,
        w_scale=5.0,
    )
    boxes = float32([[[0, 0, 2, 2], [0, 0, 2, 1], [0, 0, 0, 0]]])
    assert_gives(*model, [boxes, float32([[0, 0, 0]]), float32([[0.75, 0.5, 0]]), float32([2])])


def test_the_signature_decides_which_sizes_may_change():
    g = new_model()
    x = g.input(noise(1, 3), dynamic=[0], name="x")
    session = vmexe.InferenceSession(g.give(g.apply("NEG", [x])).serialize())
    assert session.run(None, {"x": noise(5, 3)})[0].shape == (5, 3)
    with pytest.raises(vmexe.ShapeMismatchError, match="must be 3"):
        session.run(None, {"x": noise(1, 4)})


def test_a_variable_tensor_starts_afresh_unless_the_caller_carries_it():
    g, one = new_model(), np.ones((1, 1), float32)
    inputs = [
        g.input(one, name="x"),
        one,
        one,
        float32([0]),
        g.tensor(one, variable=True, name="sum"),
    ]
    model = g.give(g.apply("RNN", inputs, options="RNN")).serialize()
    session = vmexe.InferenceSession(model)
    assert [session.run(None, {"x": one})[0] for _ in range(2)] == [1, 1]
    session = vmexe.InferenceSession(vmexe.compile(model, inputs=["x", "sum"], outputs=["sum"]))
    assert session.run(None, {"x": one, "sum": 4 * one}) == [5]


def test_a_resource_variable_starts_afresh_unless_the_caller_carries_it():
    g, x = new_model(), float32([1, 2])
    start = g.subgraph()
    handles = [
        graph.apply("VAR_HANDLE", [], [object], "VarHandle", shared_name="sum", container="")
        for graph in (g, start)
    ]
    start.apply("ASSIGN_VARIABLE", [handles[1], float32([10, 20])], [])
    g.apply("CALL_ONCE", [], [], "CallOnce", init_subgraph_index=start.index)
    total = g.apply(
        "ADD", [g.apply("READ_VARIABLE", handles[:1], [x]), g.input(x, name="x")], options="Add"
    )
    g.apply("ASSIGN_VARIABLE", [handles[0], total], [])
    model = g.give(g.apply("READ_VARIABLE", handles[:1], [x])).serialize()
    assert_matches_litert(model, [x])
    carried = vmexe.compile(model, inputs=["x", "sum"], outputs=["sum"])
    np.testing.assert_array_equal(
        vmexe.InferenceSession(carried).run(None, {"x": x, "sum": x})[0], 2 * x
    )


def operators_of(tools, model):
    """The optimized graph's operators, with their attributes."""
    (tools.folder / "model").write_bytes(model)
    found = re.findall(
        r"= ([a-z_]+)\((?:[^)]*)\)( \{.*\})?", tools.ok("vmc", "model", "--emit", "ir")
    )
    return [entry for entry in found if entry[0] not in ("size", "pack", "compute", "element")]


@pytest.mark.parametrize(
    ("sizes", "pads"), [(int32, int32), (int64, int64), (int32, int64), (int64, int32)]
)
def test_a_network_and_its_onnx_twin_fuse_alike_whatever_their_integers(tools, sizes, pads):
    w, b, d, m = noise(16, 3, 3, 8), noise(16), noise(1, 3, 3, 16), noise(10, 16)
    g = new_model()
    x = g.input(noise(1, 9, 9, 8), dynamic=[0, 1, 2])
    y = g.apply("PAD", [x, pads([[0, 0], [1, 1], [1, 1], [0, 0]])])
    y = g.apply(
        "CONV_2D",
        [y, w, b],
        options="Conv2D",
        padding=1,
        stride_h=2,
        stride_w=2,
        fused_activation_function=1,
    )
    y = g.apply(
        "DEPTHWISE_CONV_2D", [y, d, b], options="DepthwiseConv2D", padding=1, stride_h=1, stride_w=1
    )
    shape = g.apply("SHAPE", [y], [sizes], "Shape", out_type=2 if sizes is int32 else 4)
    batch = g.apply("CAST", [g.apply("SLICE", [shape, pads([0]), pads([1])], [sizes])], [pads])
    y = g.apply(
        "RESHAPE", [y, g.apply("CONCATENATION", [batch, pads([-1, 16])], [pads], "Concatenation")]
    )
    y = g.apply("FULLY_CONNECTED", [y, m, b[:10]], options="FullyConnected", keep_num_dims=True)
    twin = model_of(
        "float[n, h, w, 8] x",
        f"""first = Transpose<perm = [0, 3, 1, 2]>(x) padded = Pad(first, margins)
        conv = Conv<strides = [2, 2]>(padded, w, b) relu = Relu(conv) deep = Conv<group = 16>(relu, d, b)
        last = Transpose<perm = [0, 2, 3, 1]>(deep)
        shape = Shape<end = 1>(last) narrow = Cast<to = {6 if sizes is int32 else 7}>(shape) batch = Cast<to = 7>(narrow)
        sizes = Concat<axis = 0>(batch, rest) rows = Reshape<allowzero = 1>(last, sizes)
        product = MatMul(rows, m) logits = Add(product, shift) y = Sigmoid(logits)""",
        margins=int64([0, 0, 1, 1] * 2),
        rest=int64([-1, 16]),
        w=w.transpose(0, 3, 1, 2),
        b=b,
        d=d.transpose(3, 0, 1, 2),
        m=m.T,
        shift=b[:10],
    )
    operators = operators_of(tools, g.give(g.apply("LOGISTIC", [y])).serialize())
    assert [name for name, _ in operators] == ["conv_block", "reshape", "matmul"]
    assert operators == operators_of(tools, twin.SerializeToString())


def test_unsupported_operators_are_named_at_once_and_can_be_cut_off():
    g = new_model()
    y = g.input(noise(2))
    for name in ["FlexErf", "MyOperator", "SVDF", "FlexErf"]:
        y = g.apply(name, [y])
    model = g.give(g.apply("NEG", [y])).serialize()
    with pytest.raises(
        vmexe.UnsupportedError, match=r"FlexErf \(2 nodes\), MyOperator \(1 node\), SVDF"
    ):
        vmexe.compile(model)
    assert vmexe.InferenceSession(vmexe.compile(model, inputs=["t4"])).run(
        None, {"t4": float32(2)}
    ) == [-2]


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (Quantized(np.int16([1]), 0.5), Quantized(np.int16, 0.5), "quantization to int16"),
        (Quantized(int8([1]), 0.0), Quantized(int8, 0.5), "one positive scale"),
        (Quantized(int8([1]), np.nan), Quantized(int8, 0.5), "its scale is"),
        (Quantized(int8([1]), 0.5, 200), Quantized(int8, 0.5), "zero point 200"),
        (Quantized(int8([1, 2]), float32([1, 2])), Quantized(int8, 0.5), "one positive scale"),
        (
            Quantized(int8([1, 2]), float32([1, 2, 3])),
            Quantized(int8, 0.5),
            "scales, zero points and channels",
        ),
        (Quantized(int8([1]), 1.0), Quantized(int8, 1e-12), "ratio of scales"),
    ],
)
def test_quantization_that_cannot_be_honoured_is_refused(x, y, message):
    with pytest.raises(vmexe.Error, match=message):
        vmexe.compile(single("QUANTIZE", [x], [y])[0])


def test_a_damaged_file_gives_an_error_or_a_model():
    inputs = [
        Quantized(int8(noise(1, 3, 3, 2)), 0.5),
        Quantized(int8(noise(2, 1, 1, 2)), 0.5),
        Quantized(int32([1, 2]), 0.25),
    ]
    model, _ = single("CONV_2D", inputs, [Quantized(int8, 0.5)], "Conv2D", stride_h=1, stride_w=1)
    with pytest.raises(vmexe.InvalidFileError, match="TFLite model that is cut off"):
        vmexe.compile(model[: len(model) // 2])
    refused = 0
    for place in range(len(model)):
        try:
            vmexe.compile(model[:place] + bytes([RANDOM.integers(256)]) + model[place + 1 :])
        except vmexe.Error:
            refused += 1
    assert refused > len(model) // 4
