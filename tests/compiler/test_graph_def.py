"""TensorFlow graphs: worked cases, control flow, the choice of ports, and bad input."""

import numpy as np
import pytest
import vmexe
from comparison import assert_gives, assert_survives_damage
from driver import parse
from messages import constant, graph_def, node, placeholder
from numpy import float32, int32

SAME = dict(padding="SAME")
ROW = np.arange(1, 9, dtype=float32).reshape(1, 1, 8, 1)
UNIT = np.ones((1, 1, 1, 1), float32)
HALF, ZERO = float32(0.5), float32(0)
CASES = {
    "slice_tf_overrun": (
        "Slice",
        {},
        [np.arange(5, dtype=float32), int32([3]), int32([4])],
        "out_of_range",
    ),
    "slice_tf_masks": (
        "StridedSlice",
        dict(begin_mask=8, end_mask=8, ellipsis_mask=4, new_axis_mask=2, shrink_axis_mask=1),
        [
            cube := np.arange(12, dtype=float32).reshape(2, 2, 3),
            *int32([[-1, 0, 0, 1], [0, 0, 0, 1], [1, 1, 1, -1]]),
        ],
        [cube[-1, None, ..., ::-1]],
    ),
    "nms_tf_v2_scores": (
        "NonMaxSuppressionV2",
        {},
        [
            float32([[3 * i, 0, 3 * i + 1, 1] for i in range(5)]),
            float32([-1, 0, np.nan, 2, -np.inf]),
            int32(9),
            HALF,
        ],
        [int32([3, 1, 0])],
    ),
    "nms_tf_v3_negative_cap": (
        "NonMaxSuppressionV3",
        {},
        [float32([[0, 0, 2, 2]]), float32([0.5]), int32(-1), HALF, ZERO],
        "out_of_range",
    ),
    "nms_tf_v4_pad": (
        "NonMaxSuppressionV4",
        dict(pad_to_max_output_size=True),
        [
            float32([[0, 0, 2, 2], [0, 0, 2, 2.25], [5, 5, 6, 6]]),
            float32([0.5, 0.75, 0.625]),
            int32(4),
            HALF,
            ZERO,
        ],
        [int32([1, 2, 0, 0]), int32(2)],
    ),
    "nms_tf_v5_soft": (
        "NonMaxSuppressionV5",
        {},
        [
            float32([[0, 0, 2, 2], [0, 0, 2, 2], [0, 0, 2, 1]]),
            float32([0.875, 0.75, 0.625]),
            int32(3),
            HALF,
            float32(0.125),
            HALF,
        ],
        [int32([0, 2, 1]), float32([0.875, 0.48675048, 0.21487862]), int32(3)],
    ),
    "same_conv_dilated": (
        "Conv2D",
        dict(SAME, strides=[1, 1, 2, 1], dilations=[1, 1, 2, 1]),
        [ROW, float32([1, 10, 100]).reshape(1, 3, 1, 1)],
        [float32([420, 642, 864, 86]).reshape(1, 1, 4, 1)],
    ),
    "same_conv_wide_stride": (
        "Conv2D",
        dict(SAME, strides=[1, 1, 4, 1]),
        [ROW, UNIT],
        [ROW[:, :, ::4]],
    ),
    "same_transposed_wide_stride": (
        "Conv2DBackpropInput",
        dict(SAME, strides=[1, 1, 3, 1]),
        [int32([1, 1, 9, 1]), UNIT, ROW[:, :, :3]],
        [float32([1, 0, 0, 2, 0, 0, 3, 0, 0]).reshape(1, 1, 9, 1)],
    ),
    "arange_tf_float": ("Range", {}, list(float32([0, 0.3, 0.1])), [float32([0, 0.1, 0.2])]),
    "crop_and_resize": (
        "CropAndResize",
        dict(extrapolation_value=-1.0),
        [ROW, float32([[0, 0.5, 1, 1.5], [0, 1, 1, 0]]), int32([0, 0]), int32([1, 3])],
        [float32([4.5, 8, -1, 8, 4.5, 1]).reshape(2, 1, 3, 1)],
    ),
    "crop_of_no_image": (
        "CropAndResize",
        {},
        [ROW, float32([[0, 0, 1, 1]]), int32([1]), int32([1, 3])],
        "out_of_range",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_worked_case(name):
    op, attributes, inputs, expected = CASES[name]
    ports = {f"x{i}": x for i, x in enumerate(inputs)}
    model = graph_def(
        *[placeholder(port, x.dtype, x.shape) for port, x in ports.items()],
        node("y", op, " ".join(ports), **attributes),
    )
    outputs = [f"y:{i}" for i in range(1 if isinstance(expected, str) else len(expected))]
    assert_gives(model, inputs, expected, outputs=outputs)


def collatz():
    """A conditional inside a frame, which lists the numbers on the way to 1 in an array."""

    def variable(name, initial, following):
        return [
            node(f"{name}/enter", "Enter", initial, frame_name="loop"),
            node(f"{name}/merge", "Merge", f"{name}/enter {name}/next"),
            node(f"{name}/switch", "Switch", f"{name}/merge again"),
            node(name, "Identity", f"{name}/switch:1"),
            node(f"{name}/next", "NextIteration", following),
            node(f"{name}/exit", "Exit", f"{name}/switch"),
        ]

    def invariant(name, value):
        entered = node(name, "Enter", f"{name}/outer", frame_name="loop", is_constant=True)
        return [constant(f"{name}/outer", int32(value)), entered]

    return graph_def(
        placeholder("start", int32, []),
        constant("zero", int32(0)),
        node("array", "TensorArrayV3", "zero", dtype=np.dtype(int32), dynamic_size=True),
        node("handle", "Enter", "array", frame_name="loop", is_constant=True),
        *invariant("one", 1),
        *invariant("two", 2),
        *variable("n", "start", "chosen"),
        *variable("i", "zero", "counted"),
        *variable("flow", "array:1", "written"),
        node("above", "Greater", "n/merge one"),
        node("again", "LoopCond", "above"),
        node("counted", "AddV2", "i one"),
        node("written", "TensorArrayWriteV3", "handle i n flow"),
        node("rest", "FloorMod", "n two"),
        node("odd", "Equal", "rest one"),
        node("side", "Switch", "n odd"),
        node("halved", "FloorDiv", "side two"),
        node("raised", "AddN", "side:1 side:1 side:1 one"),
        node("chosen", "Merge", "halved raised"),
        node("numbers", "TensorArrayGatherV3", "array places flow/exit"),
        node("places", "Range", "zero i/exit one/outer"),
    )


@pytest.mark.parametrize(("start", "numbers"), [(6, [6, 3, 10, 5, 16, 8, 4, 2]), (2, [2])])
def test_a_conditional_inside_a_frame(start, numbers):
    assert_gives(collatz(), [int32(start)], [int32(numbers)])


def function(name, *nodes):
    signature = dict(name=name.encode(), inputs=[dict(name=b"x")], outputs=[dict(name=b"y")])
    return dict(signature=signature, nodes=nodes, results=[dict(output=b"y", tensor=b"last:z:0")])


def callee(name):
    return dict(function=dict(name=name.encode()))


def test_a_functional_loop():
    small = function(
        "small", constant("limit", float32(100)), node("last", "Less", "x limit:output:0")
    )
    model = graph_def(
        placeholder("x", float32, []),
        node("y", "While", "x", cond=callee("small"), body=callee("square")),
        library=dict(functions=[small, function("square", node("last", "Mul", "x x"))]),
    )
    assert_gives(model, [float32(2)], [float32(256)])
    assert_gives(model, [float32(101)], [float32(101)])


def test_a_function_that_calls_itself_is_refused():
    model = graph_def(
        placeholder("x", float32, []),
        node("y", "PartitionedCall", "x", f=callee("f")),
        library=dict(
            functions=[function("f", node("last", "PartitionedCall", "x", f=callee("f")))]
        ),
    )
    with pytest.raises(vmexe.Error):
        vmexe.compile(model)


def test_an_old_empty_shape_is_unknown():
    model = graph_def(placeholder("x", float32, []), node("y", "Neg", "x"), producer=21)
    assert_gives(model, [ROW], [-ROW])


def test_the_default_ports_are_named(tools):
    (tools.folder / "model.pb").write_bytes(collatz())
    said = tools.start("vmc", "model.pb").stderr.decode()
    assert "placeholders: start" in said
    assert "nothing reads: numbers" in said
    np.testing.assert_array_equal(tools.run(int32(4)), [[4, 2]])


def test_unsupported_operators_are_named_together_and_can_be_cut_off():
    model = graph_def(
        placeholder("file", float32, []),
        node("bytes", "ReadFile", "file"),
        node("image", "DecodeJpeg", "bytes"),
        node("y", "Neg", "image", T=np.dtype(float32)),
    )
    with pytest.raises(vmexe.UnsupportedError, match=r"DecodeJpeg.*ReadFile"):
        vmexe.compile(model)
    assert_gives(model, [ROW], [-ROW], inputs=["image:0"])


def test_variables_need_freezing():
    with pytest.raises(vmexe.UnsupportedError, match="not frozen"):
        vmexe.compile(graph_def(node("w", "VariableV2"), node("y", "Neg", "w")))


@pytest.mark.parametrize(
    ("file", "contents", "given", "kind"),
    [
        ("saved/saved_model.pb", b"\x08\x01\x12\x00", "saved", "SavedModel"),
        ("saved/saved_model.pb", b"\x08\x01\x12\x00", "saved/saved_model.pb", "SavedModel"),
        ("run/checkpoint", b'model_checkpoint_path: "a"', "run", "checkpoint"),
        ("run/model.ckpt.meta", b"\n\x02\n\x00", "run/model.ckpt.meta", "checkpoint"),
        ("run/model.h5", b"\x89HDF\r\n\x1a\n", "run/model.h5", "Keras"),
        ("run/model.keras", b"PK\x03\x04", "run/model.keras", "Keras"),
    ],
)
def test_other_files_say_how_to_freeze(tools, file, contents, given, kind):
    (tools.folder / file).parent.mkdir()
    (tools.folder / file).write_bytes(contents)
    message = tools.error("unsupported", "vmc", given)
    assert kind in message
    assert "convert_variables_to_constants_v2" in message


def test_an_onnx_model_may_end_in_pb(tools):
    model = parse("(float[2] x) => (float[2] y) { y = Neg(x) }")
    (tools.folder / "model.pb").write_bytes(model.SerializeToString())
    tools.ok("vmc", "model.pb")
    np.testing.assert_array_equal(tools.run(float32([1, 2])), [[-1, -2]])


def test_damage():
    assert_survives_damage(collatz())
