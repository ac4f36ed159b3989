"""Patterns that the compiler rewrites: each fires only where it should, and keeps the results."""

import numpy as np
import pytest
import vmexe
from comparison import assert_matches_onnxruntime, assert_matches_reference, noise
from driver import model_of

SCORES = "keys = Transpose<perm = [0, 2, 3, 1]>(k) queries = Transpose<perm = [0, 2, 1, 3]>(q) values = Transpose<perm = [0, 2, 1, 3]>(k)"


@pytest.mark.parametrize(
    "nodes",
    [
        "a = MatMul(queries, keys) b = Div(a, two) c = Add(mask, b) p = Softmax(c) y = MatMul(p, values)",
        "a = Mul(queries, half) b = Mul(keys, half) c = MatMul(a, b) d = Add(c, mask) e = Softmax(d) f = IsNaN(e) p = Where(f, zero, e) g = MatMul(p, values) y = Transpose<perm = [0, 2, 1, 3]>(g)",
        "a = MatMul(queries, keys) p = Softmax(a) y = MatMul(p, values)",
    ],
)
def test_attention_is_recognized(tools, nodes):
    constants = {"two": np.float32(2), "half": np.float32(0.5), "zero": np.float32(0)}
    model = model_of(
        "float[b, s, h, d] q, float[c, t, g, d] k, float[?, ?, ?, ?] mask",
        f"{SCORES} {nodes}",
        **constants,
    )
    ir = tools.ok("vmc", tools.save(model), "--emit", "ir")
    assert "attention(" in ir
    assert "softmax" not in ir
    padding = np.where(
        np.arange(21) < np.reshape([21, 5], (2, 1, 1, 1)), 0, np.finfo(np.float32).min
    )
    causal = np.where(np.tri(101, 101, -1 if "IsNaN" in nodes else 0), 0, -np.inf)[None, None]
    assert_matches_reference(
        model,
        [noise(2, 7, 3, 20), noise(2, 21, 3, 20), np.float32(padding)],
        [noise(2, 1, 3, 32), noise(1, 21, 1, 32), np.float32(padding)],
        [noise(1, 101, 2, 16), noise(1, 101, 2, 16), np.float32(causal)],
        [noise(1, 1, 2, 5), noise(1, 3, 2, 5), noise(4, 1, 6, 1)],
    )


@pytest.mark.parametrize(
    ("recognized", "nodes"),
    [
        ("gelu ", "a = Div(x, root2) b = Erf(a) c = Add(b, one) d = Mul(x, c) y = Mul(d, half)"),
        (
            "gelu_tanh",
            "a = Pow(x, three) b = Mul(a, cubic) c = Add(x, b) d = Mul(c, slope) e = Tanh(d) f = Add(e, one) g = Mul(half, x) y = Mul(g, f)",
        ),
        (
            "normalize",
            "m = ReduceMean<axes = [-1]>(x) a = Sub(x, m) b = Mul(a, a) c = ReduceMean<axes = [-1]>(b) d = Add(c, cubic) e = Sqrt(d) y = Div(a, e)",
        ),
        (
            "center=0",
            "b = Mul(x, x) c = ReduceMean<axes = [1]>(b) d = Add(c, cubic) e = Sqrt(d) f = Div(one, e) y = Mul(x, f)",
        ),
        (
            "softmax",
            "m = ReduceMax<axes = [0]>(x) a = Sub(x, m) b = Exp(a) c = ReduceSum<axes = [0]>(b) y = Div(b, c)",
        ),
        ("leaky_relu", "a = Greater(x, zero) b = Mul(three, x) y = Where(a, x, b)"),
        ("leaky_relu", "a = LessOrEqual(x, zero) b = Mul(x, half) y = Where(a, b, x)"),
        ("where", "a = Less(x, zero) b = Mul(x, half) y = Where(a, x, b)"),
        ("erf", "a = Div(x, three) b = Erf(a) c = Add(b, one) d = Mul(x, c) y = Mul(d, half)"),
        (
            "reduce",
            "b = Mul(x, x) c = ReduceMean<axes = [0]>(b) d = Add(c, cubic) e = Sqrt(d) y = Div(x, e)",
        ),
    ],
)
def test_formulas_are_recognized_only_when_they_fit(tools, recognized, nodes):
    numbers = {
        "zero": 0,
        "root2": 2**0.5,
        "one": 1,
        "half": 0.5,
        "three": 3,
        "cubic": 0.044715,
        "slope": (2 / np.pi) ** 0.5,
    }
    model = model_of(
        "float[n, m_] x", nodes, 12, **{name: np.float32(value) for name, value in numbers.items()}
    )
    assert recognized in tools.ok("vmc", tools.save(model), "--emit", "ir")
    assert_matches_onnxruntime(model, [noise(3, 37) * 4])


def ir_of(tools, model):
    return tools.ok("vmc", tools.save(model), "--emit", "ir")


def integers(**lists):
    return {name: np.array(value, np.int64) for name, value in lists.items()}


@pytest.mark.parametrize(("outputs", "limit"), [("y", "[5]"), ("y kept", "[1000]")])
def test_a_slice_limits_the_suppression_that_only_it_reads(tools, outputs, limit):
    model = model_of(
        "float[1, n, 4] boxes, float[1, c, n] scores",
        """kept = NonMaxSuppression(boxes, scores, many, overlap)
        column = Gather<axis = 1>(kept, two) flat = Squeeze(column, one) y = Slice(flat, zero, five)""",
        outputs=outputs,
        overlap=np.float32([0.5]),
        **integers(many=[1000], zero=[0], one=[1], two=[2], five=[5]),
    )
    assert f"{limit}, [0.5])" in ir_of(tools, model)
    assert_matches_onnxruntime(model, *([noise(1, n, 4), noise(1, 2, n)] for n in (0, 3, 50)))


@pytest.mark.parametrize(
    ("sizes", "operator"), [([1, 3, 2], "gather("), ([1, 2, 2], "gather_elements(")]
)
def test_expanded_indices_move_rows(tools, sizes, operator):
    model = model_of(
        "float[n, 3, 2] x, int64[r, 1, 1] rows",
        """all = Expand(rows, sizes) picked = GatherElements(x, all)
        y = ScatterElements<reduction = "add">(x, all, picked)""",
        **integers(sizes=sizes),
    )
    assert operator in ir_of(tools, model)
    assert ("scatter_nd(" in ir_of(tools, model)) == (operator == "gather(")
    assert_matches_onnxruntime(model, [noise(5, 3, 2), np.reshape([4, -2, 0, 4], (4, 1, 1))])


@pytest.mark.parametrize(
    ("columns", "kept"), [([0, 1, 2], "int64[2, 1]"), ([0, 2, 1], "int64[2, 3, 2]")]
)
def test_indices_that_count_through_an_axis_move_blocks(tools, columns, kept):
    model = model_of(
        "float[4, 3] x, float[2, 3] new",
        "y = ScatterND(x, places, new) z = GatherND(x, places)",
        outputs="y z",
        **integers(places=[[[row, column] for column in columns] for row in (3, 1)]),
    )
    assert kept in ir_of(tools, model)
    assert_matches_onnxruntime(model, [noise(4, 3), noise(2, 3)])


@pytest.mark.parametrize(("trips", "hoisted"), [("steps", True), ("fewer", False)])
def test_a_product_with_each_element_leaves_a_loop_over_all(tools, trips, hoisted):
    model = model_of(
        "float[n, 4] x",
        f"""sizes = Shape(x) steps = Gather(sizes, zero) fewer = Sub(steps, one)
        y = Loop<body = b (int64 t, bool go, float[6] total) => (bool again, float[6] next) {{
            row = Gather(x, t) product = MatMul(row, w) sum = Add(product, total) next = Tanh(sum)
            again = Identity(go)
        }}>({trips}, yes, start)""",
        w=noise(4, 6),
        start=noise(6),
        yes=np.array(True),
        **integers(zero=0, one=1),
    )
    assert ("matmul(%0" in ir_of(tools, model)) == hoisted
    assert_matches_onnxruntime(model, [noise(1, 4)], [noise(9, 4)])


def test_light_convolutions_run_as_one_block(tools):
    model = model_of(
        "float[n, 3, h, w] x",
        """a = Conv<strides = [2, 2], pads = [1, 1, 1, 1]>(x, stem) b = Relu(a)
        c = MaxPool<kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]>(b)
        d = Conv(c, widen) e = HardSwish(d) f = Conv<group = 40, pads = [1, 1, 1, 1]>(e, each)
        g = Conv(f, narrow) y = Tanh(g)""",
        stem=noise(8, 3, 3, 3) / 4,
        widen=noise(40, 8, 1, 1) / 4,
        each=noise(40, 1, 3, 3) / 4,
        narrow=noise(5, 40, 1, 1) / 4,
    )
    ir = ir_of(tools, model)
    assert (ir.count("conv_block("), ir.count(" conv("), ir.count("pool(")) == (1, 0, 0)
    assert_matches_onnxruntime(model, [noise(1, 3, 1, 1)], [noise(2, 3, 301, 203)])


def test_a_transposed_convolution_without_overlap_is_a_product(tools):
    model = model_of(
        "float[n, 6, h, w_] x",
        "a = ConvTranspose<strides = [2, 3]>(x, w, b) y = Sigmoid(a)",
        w=noise(6, 5, 2, 3),
        b=noise(5),
    )
    assert "conv_transpose" not in ir_of(tools, model)
    assert_matches_onnxruntime(model, [noise(2, 6, 7, 4)])


@pytest.mark.parametrize(
    ("kernel", "attributes"),
    [
        ([3, 3], "strides = [2, 2]"),
        ([4, 4], "strides = [2, 2], pads = [1, 1, 1, 1]"),
        ([9, 3], "strides = [4, 1], dilations = [1, 2], pads = [5, 1, 0, 2]"),
        ([3, 2], "strides = [2, 2], pads = [1, 0, 1, 0], output_padding = [1, 1]"),
        ([64], "strides = [16], pads = [24, 24]"),
        ([3, 2, 5], "strides = [2, 2, 3]"),
    ],
)
def test_a_transposed_convolution_with_few_outputs_is_a_plain_one(tools, kernel, attributes):
    model = model_of(
        f"float[n, 6, {', '.join('?' * len(kernel))}] x",
        f"a = ConvTranspose<{attributes}>(x, w, b) y = Tanh(a)",
        w=noise(6, 3, *kernel) / 4,
        b=noise(3),
    )
    assert "conv_transpose" not in ir_of(tools, model)
    sizes = [1] * len(kernel), [7, 12, 2][: len(kernel)]
    assert_matches_onnxruntime(model, *([noise(2, 6, *size)] for size in sizes))


@pytest.mark.parametrize(
    ("groups", "inputs", "outputs", "left"),
    [(8, 4, 4, 2), (6, 1, 5, 2), (10, 3, 5, 5), (7, 2, 4, 7)],
)
def test_small_groups_are_merged(tools, groups, inputs, outputs, left):
    weights = noise(groups * outputs, inputs, 3, 2)
    model = model_of(
        f"float[n, {groups * inputs}, h, w] x", f"y = Conv<group = {groups}>(x, k)", k=weights
    )
    listing = tools.ok("vmrun", tools.compile(model), "--disassemble")
    assert f"float32[{left}, 3, 2, " in listing
    assert_matches_onnxruntime(model, [noise(2, groups * inputs, 5, 9)])


@pytest.mark.parametrize(("repeats", "kernel"), [(2, [3, 3]), (3, [5]), (4, [1, 2])])
def test_a_depth_multiplier_is_depthwise(tools, repeats, kernel):
    model = model_of(
        f"float[n, 5, {', '.join('hw'[: len(kernel)])}] x",
        "a = Conv(x, widen) r = Relu(a) y = Conv<group = 7>(r, k, b)",
        widen=noise(7, 5, *[1] * len(kernel)),
        k=noise(7 * repeats, 1, *kernel),
        b=noise(7 * repeats),
    )
    listing = ir_of(tools, model)
    assert listing.count("depthwise_conv(") == 1
    assert listing.count("transpose(") <= 2
    assert_matches_onnxruntime(model, [noise(2, 5, *[9] * len(kernel))])


@pytest.mark.parametrize(
    ("kernel", "nodes"),
    [
        ([1, 1], "y = Conv(x, k, b)"),
        ([1, 1], "y = Conv<pads = [1, 0, 0, 2]>(x, k)"),
        ([1], "a = Conv<strides = [2]>(x, k, b) y = LeakyRelu<alpha = 0.2>(a)"),
        ([5], 'y = Conv<strides = [3], auto_pad = "SAME_LOWER">(x, k, b)'),
        ([2, 1, 2], "a = Conv<dilations = [2, 1, 1]>(x, k, b) y = Relu(a)"),
    ],
)
def test_a_wide_result_is_made_channels_first(tools, kernel, nodes):
    sizes = ", ".join("dhw"[: len(kernel)])
    model = model_of(f"float[n, 5, {sizes}] x", nodes, k=noise(101, 5, *kernel), b=noise(101))
    assert "matmul(" in ir_of(tools, model)
    assert_matches_onnxruntime(model, *([noise(n, 5, *[7] * len(kernel))] for n in (1, 3)))


@pytest.mark.parametrize(
    "pool",
    [
        "MaxPool<kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]>",
        "MaxPool<kernel_shape = [2, 8], strides = [1, 2], pads = [0, 7, 1, 3], ceil_mode = 1>",
        "MaxPool<kernel_shape = [2, 2], strides = [2, 2], dilations = [2, 1]>",
        "AveragePool<kernel_shape = [3, 3], strides = [2, 2], pads = [1, 2, 0, 1]>",
        "AveragePool<kernel_shape = [4, 1], strides = [3, 2], pads = [2, 0, 1, 0], count_include_pad = 1>",
    ],
)
def test_a_channels_first_image_is_halved_where_it_lies_unless_dilated(tools, pool):
    model = model_of("float[n, c, h, w] x", f"y = {pool}(x)")
    assert ("transpose" in ir_of(tools, model)) == ("dilations" in pool)
    assert_matches_onnxruntime(model, *([noise(2, 3, 9, w)] for w in (2, 15, 16, 33, 64, 101)))


def test_pixels_become_a_sequence_without_a_copy(tools):
    nodes = """c = Conv(x, k) flat = Reshape(c, sizes) y = Transpose<perm = [0, 2, 1]>(flat)"""
    model = model_of(
        "float[n, 40, 6, 7] x", nodes, k=noise(20, 40, 2, 2), sizes=np.int64([0, 20, 30])
    )
    assert tools.ok("vmc", tools.save(model), "--emit", "ir").count("transpose(") == 1
    assert_matches_onnxruntime(model, [noise(2, 40, 6, 7)])


@pytest.mark.parametrize(("order", "transposes"), [([0, 2, 1], 0), ([1, 2, 0], 1)])
def test_a_product_reads_a_transpose_in_place(tools, order, transposes):
    model = model_of(
        "float[?, ?, ?] a, float[?, ?, ?] b", f"t = Transpose<perm = {order}>(b) y = MatMul(a, t)"
    )
    listing = tools.ok("vmc", tools.save(model), "--emit", "ir")
    assert "transposes_b" in listing
    assert listing.count("transpose(") == transposes
    assert_matches_onnxruntime(model, *([noise(3, rows, 20), noise(3, 3, 20)] for rows in (1, 40)))


def test_a_power_of_one_half_is_no_plain_root():
    model = model_of("float[n] x", "y = Pow(x, half)", half=np.float32(0.5))
    assert_matches_onnxruntime(model, [np.float32([-np.inf, -1, -0.0, 2, np.inf, np.nan])])


@pytest.mark.parametrize("outside", ["zeros", "border"])
@pytest.mark.parametrize("mode", ["linear", "nearest"])
@pytest.mark.parametrize("aligned", [0, 1])
def test_sampling_in_floats_is_as_in_doubles(outside, mode, aligned):
    """Only the first takes the short way."""
    node = f'y = GridSample<mode = "{mode}", padding_mode = "{outside}", align_corners = {aligned}>(x, grid)'
    grid = np.round(noise(2, 13, 11, 2) * 24) / 16
    grid[0, 0, :4, 0] = np.nan, np.inf, -np.inf, 1e30
    feeds = {"x": noise(2, 3, 4, 8), "grid": grid}
    single, double = (
        vmexe.InferenceSession(
            model_of(f"{kind}[n, c, h, w] x, {kind}[n, p, q, 2] grid", node)
        ).run(None, feeds)[0]
        for kind in ("float", "double")
    )
    np.testing.assert_allclose(single, double, atol=1e-6)
