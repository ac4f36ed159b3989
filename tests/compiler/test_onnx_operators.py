"""What ONNX's node tests leave out, with dynamic shapes, against ONNX Runtime or ONNX's reference."""

import ml_dtypes
import numpy as np
import onnx
import pytest
import vmexe
from comparison import (
    assert_matches_onnxruntime,
    assert_matches_reference,
    assert_same,
    both_levels,
    noise,
)
from driver import model_of


@pytest.mark.parametrize(
    ("nodes", "outputs"),
    [
        (
            "y = Conv<group = 2, pads = [1, 0, 2, 1, 1, 0], strides = [2, 1, 1], dilations = [1, 2, 1]>(x, w, c)",
            "y",
        ),
        ('a = Conv<group = 2, auto_pad = "SAME_LOWER">(x, w) y = Relu(a)', "y"),
        (
            "y = ConvTranspose<group = 2, strides = [2, 1, 3], pads = [1, 0, 1, 0, 1, 1]>(x, w, c)",
            "y",
        ),
        (
            "y, i = MaxPool<kernel_shape = [2, 3, 2], pads = [1, 1, 0, 0, 1, 1], ceil_mode = 1, strides = [2, 2, 2]>(x)",
            "y i",
        ),
        ("y, i = MaxPool<kernel_shape = [2, 2, 2], storage_order = 1>(x)", "y i"),
        ("y = AveragePool<kernel_shape = [3, 2, 3], pads = [1, 0, 1, 1, 1, 1]>(x)", "y"),
        ("y = LpPool<kernel_shape = [2, 2, 3], p = 3, pads = [1, 0, 1, 0, 0, 1]>(x)", "y"),
        ("y = GroupNormalization<num_groups = 2>(x, c, c)", "y"),
        ('y = Einsum<equation = "ncdhw,c,ncdhv->nvw">(x, c, x)', "y"),
        ('y = Einsum<equation = "b...w,b...v">(x, x)', "y"),
        ("y, i, j, k = Unique<axis = 3, sorted = 0>(x)", "y i j k"),
    ],
)
def test_volumes(nodes, outputs):
    model = model_of(
        "float[n, 4, d, h, w_] x", nodes, 22, outputs, w=noise(4, 2, 2, 3, 3), c=noise(4)
    )
    check = (
        assert_matches_reference
        if "..." in nodes and "->" not in nodes
        else assert_matches_onnxruntime
    )
    check(model, [noise(1, 4, 3, 5, 6)], [noise(2, 4, 6, 7, 19)], atol=1e-4)


@pytest.mark.parametrize(
    "nodes",
    [
        "y = Conv<group = 2, pads = [1, 0, 2, 1], strides = [2, 1]>(x, w, c)",
        "y = ConvTranspose<strides = [2, 3], pads = [1, 0, 0, 1]>(x, w)",
        "y = AveragePool<kernel_shape = [2, 2]>(x)",
        "y = Softmax<axis = 1>(x)",
        "y = InstanceNormalization(x, c, c)",
        "a = Transpose<perm = [0, 1, 3, 2]>(x) y = MatMul(x, a)",
        'y = Resize<mode = "cubic">(x, , scales)',
    ],
)
def test_float64_keeps_its_precision(nodes):
    weights = {
        "w": noise(4, 2, 3, 3, dtype=float),
        "c": noise(4, dtype=float),
        "scales": np.float32([1, 1, 2, 4]),
    }
    model = model_of("double[n, 4, h, w_] x", nodes, **weights)
    assert_matches_reference(model, [noise(2, 4, 5, 6, dtype=float)], rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("dtype", ["int32", "int64", "uint32", "uint64"])
def test_integer_products_are_exact(dtype):
    a = np.arange(24, dtype=dtype).reshape(2, 3, 4) * 12_345
    b = np.arange(20, dtype=dtype).reshape(4, 5) + 1001
    for session in both_levels(model_of(f"{dtype}[n, m, 4] x", "y = MatMul(x, b)", b=b)):
        assert_same(session.run(None, {"x": a}), [a @ b])


@pytest.mark.parametrize(
    ("operator", "attributes", "rest"),
    [
        ("LSTM", "clip = 0.4", ""),
        ("LSTM", "input_forget = 1", ", c, p"),
        (
            "LSTM",
            'activations = ["HardSigmoid", "Relu", "Softsign", "Sigmoid", "Elu", "Tanh"], activation_alpha = [0.3, 0.5], activation_beta = [0.4]',
            ", c",
        ),
        ("GRU", "clip = 0.5", ""),
        ("GRU", "clip = 0.5, linear_before_reset = 1", ""),
        ("RNN", 'activations = ["LeakyRelu", "Tanh"], activation_alpha = [0.1]', ""),
    ],
)
def test_unusual_recurrent_layers(operator, attributes, rest):
    width = {"LSTM": 20, "GRU": 15, "RNN": 5}[operator]
    nodes = f'y, z = {operator}<hidden_size = 5, direction = "bidirectional", {attributes}>(x, w, r, b, lengths, h{rest})'
    weights = {
        "w": noise(2, width, 3),
        "r": noise(2, width, 5),
        "b": noise(2, 2 * width),
        "h": noise(2, 2, 5),
        "c": noise(2, 2, 5),
        "p": noise(2, 15),
    }
    model = model_of("float[t, 2, 3] x, int32[2] lengths", nodes, 22, "y z", **weights)
    assert_matches_onnxruntime(
        model, [noise(4, 2, 3), np.int32([4, 2])], [noise(1, 2, 3), np.int32([1, 1])]
    )


@pytest.mark.parametrize("length", [1, 2, 7, 12, 17, 64, 77, 400, 1009])
def test_fourier_transforms_of_any_length(length):
    x = noise(2, length, 2, dtype=float)
    spectrum = np.fft.fft(x[..., 0] + 1j * x[..., 1])
    for session in both_levels(
        model_of("double[b, n, 2] x", "y = DFT(x) z = DFT<inverse = 1>(y)", 22, "y z")
    ):
        assert_same(
            session.run(None, {"x": x}),
            [np.stack([spectrum.real, spectrum.imag], -1), x],
            1e-10,
            1e-10,
        )


@pytest.mark.parametrize(
    "nodes",
    [
        "y = MaxRoiPool<pooled_shape = [2, 3], spatial_scale = 0.5>(x, regions)",
        "y = RoiAlign<output_height = 3, output_width = 2, spatial_scale = 0.5>(x, boxes, images)",
        'y = RoiAlign<output_height = 2, sampling_ratio = 3, coordinate_transformation_mode = "output_half_pixel">(x, boxes, images)',
        'y = GridSample<mode = "cubic", padding_mode = "reflection">(x, grid)',
        'y = Resize<mode = "linear", antialias = 1>(x, , scales)',
        "y = DeformConv<group = 2, offset_group = 2, pads = [1, 0, 1, 0], strides = [3, 4]>(x, w, offsets)",
    ],
)
def test_sampling(nodes):
    boxes = np.float32(
        [[0, 1, 9, 7], [-30, -4, 50, 90], [3.3, 4.1, 3.9, 5.2], [100, 100, 120, 130]]
    )
    images = np.int64([0, 1, 1, 0])
    weights = {
        "boxes": boxes,
        "images": images,
        "regions": np.float32(np.c_[images, boxes]),
        "grid": noise(2, 3, 4, 2) * 3,
        "scales": np.float32([1, 1, 0.25, 0.5]),
        "w": noise(6, 75, 2, 2),
        "offsets": noise(2, 16, 3, 3) * 2,
    }
    assert_matches_onnxruntime(
        model_of("float[n, 150, h, w_] x", nodes, 21, **weights), [noise(2, 150, 8, 10)], atol=1e-4
    )


def test_sequences_of_unknown_length():
    nodes = """parts = SplitToSequence<axis = 1>(x, two)
               fewer = SequenceErase(parts, place)
               more = SequenceInsert(fewer, x, place)
               y = ConcatFromSequence<axis = -1>(more)
               item = SequenceAt(more, place)
               length = SequenceLength(fewer)
               rows = SplitToSequence<keepdims = 0>(x)
               stack = ConcatFromSequence<axis = 1, new_axis = 1>(rows)"""
    model = model_of(
        "float[n, m] x, int64 place", nodes, 22, "y item length more stack", two=np.int64(2)
    )
    assert_matches_onnxruntime(model, [noise(2, 7), 1], [noise(3, 5), -2], [noise(1, 1), 0])
    with pytest.raises(vmexe.OutOfRangeError):
        vmexe.InferenceSession(model).run(None, {"x": noise(2, 4), "place": 2})


def test_an_empty_optional_has_no_element():
    session = vmexe.InferenceSession(model_of("optional(float[2]) x", "y = OptionalGetElement(x)"))
    assert_same(session.run(None, {"x": np.float32([1, 2])}), [np.float32([1, 2])])
    with pytest.raises(vmexe.OutOfRangeError, match="empty"):
        session.run(None, {})


def test_scans_along_any_axis_and_direction():
    nodes = """y, z = Scan<num_scan_inputs = 2, scan_input_axes = [1, -1], scan_input_directions = [1, 0], scan_output_axes = [-1], scan_output_directions = [1],
                   body = step (float[n] sum, float[n] a, float[n] b) => (float[n] next, float[n] row) {
                       row = Mul(a, b) next = Add(sum, row) }>(start, x, x)"""
    model = model_of("float[n] start, float[n, m] x", nodes, 22, "y z")
    assert_matches_onnxruntime(model, [noise(2), noise(2, 5)], [noise(3), noise(3, 1)])


NARROW = "float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz float6_e2m3fn float6_e3m2fn float4_e2m1fn int4 uint4 int2 uint2"


@pytest.mark.parametrize("name", NARROW.split())
def test_narrow_types_agree_with_ml_dtypes(name):
    dtype = np.dtype(getattr(ml_dtypes, name))
    bits = (ml_dtypes.iinfo if "int" in name else ml_dtypes.finfo)(dtype).bits
    codes = np.arange(2**bits, dtype=np.uint8).view(dtype)
    values = np.sort(codes.astype(np.float32))
    values = values[np.isfinite(values)]
    ties = (values[1:] + values[:-1]) / 2
    x = np.concatenate([values, ties, np.nextafter(ties, 0), np.nextafter(ties, ties * 2)])
    nodes = (
        f"y = Cast<to = {onnx.helper.np_dtype_to_tensor_dtype(dtype)}>(x) z = Cast<to = 1>(codes)"
    )
    for session in both_levels(model_of("float[n] x", nodes, 28, "y z", codes=codes)):
        assert_same(session.run(None, {"x": x}), [x.astype(dtype), codes.astype(np.float32)], 0, 0)


def test_random_numbers_follow_their_distributions():
    nodes = """u = RandomUniformLike<low = 2.0, high = 4.0>(x)
               g = RandomNormalLike<mean = 1.0, scale = 3.0, dtype = 11>(x)
               b = Bernoulli(x)
               m = Multinomial<sample_size = 100001>(logits)"""
    model = model_of("float[n] x", nodes, 22, "u g b m", logits=np.log(np.float32([[1, 2, 7]])))
    u, g, b, m = vmexe.InferenceSession(model).run(None, {"x": np.full(100_001, 0.3, np.float32)})
    assert 2 <= u.min() < u.max() <= 4
    np.testing.assert_allclose(
        [u.mean(), u.var(), g.mean() / 3, g.std() / 3, b.mean()],
        [3, 1 / 3, 1 / 3, 1, 0.3],
        atol=0.03,
    )
    np.testing.assert_allclose(np.bincount(m[0]) / m.size, [0.1, 0.2, 0.7], atol=0.015)


def test_a_seed_fixes_the_series_and_every_draw_is_new():
    nodes = "y = RandomUniform<shape = [8], seed = 3.0>() a = RandomUniform<shape = [8]>() b = RandomUniform<shape = [8]>()"
    first, second = (
        [session.run(None, {}) for _ in range(2)]
        for session in both_levels(model_of("", nodes, 22, "y a b"))
    )
    assert_same([run[0] for run in first], [run[0] for run in second], 0, 0)
    draws = [draw.tobytes() for run in first + second for draw in run]
    assert len(set(draws)) == len(draws) - 2
