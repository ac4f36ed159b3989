"""The ONNX frontend: opsets, graphs, refusals and external data."""

import re

import numpy as np
import onnx
import pytest
from comparison import assert_matches_onnxruntime, assert_same, noise
from driver import ROOT, parse


def test_the_docs_list_the_supported_operators(tools):
    assert tools.ok("vmc", "--list-operators") in (ROOT / "docs/onnx.md").read_text()


@pytest.mark.parametrize(
    ("opset", "nodes"),
    [
        (7, "y = Upsample<scales = [1.0, 1.0, 2.0, 3.0]>(x)"),
        (9, "y = Slice<starts = [1, -3], ends = [100, -1], axes = [3, 2]>(x)"),
        (9, 'y = Pad<pads = [0, 0, 1, 2, 0, 0, 2, 1], mode = "reflect">(x)'),
        (9, "y, i = TopK<k = 2, axis = 2>(x)"),
        (10, "y = Clip<min = -0.25>(x)"),
        (10, 'y = Resize<mode = "linear">(x, scales)'),
        (10, "y = Resize(x, scales)"),
        (11, "y = LogSoftmax<axis = 2>(x)"),
        (
            11,
            "a = ReduceSum<axes = [1]>(x) b = Squeeze<axes = [1]>(a) y = Unsqueeze<axes = [0]>(b)",
        ),
        (11, "a, y = Split<axis = 1, split = [1, 3]>(x)"),
        (
            19,
            "a = Conv<group = 2, pads = [1, 0, 2, 1]>(x, w) y = BatchNormalization(a, c, c, c, v)",
        ),
        (19, "a = ConvTranspose<group = 2, pads = [1, 0, 2, 1]>(x, w) y = Mul(a, per_channel)"),
        (19, "y = ConvTranspose<strides = [2, 3], output_padding = [1, 0]>(x, w)"),
        (19, "a = InstanceNormalization(x, c, v) b = GlobalMaxPool(a) y = PRelu(b, per_channel)"),
    ],
)
def test_operators_keep_the_meaning_of_their_opset(opset, nodes):
    weights = {
        "scales": np.float32([1, 1, 0.6, 1.5]),
        "w": noise(4, 2, 3, 3),
        "c": noise(4),
        "v": noise(4) + 2,
        "per_channel": noise(4, 1, 1),
    }
    used = {name: value for name, value in weights.items() if re.search(rf"\b{name}\b", nodes)}
    model = parse(f"(float[n, 4, h, w] x) => (float[?, ?, ?, ?] y) {{ {nodes} }}", opset, **used)
    assert_matches_onnxruntime(model, [noise(1, 4, 5, 6)], [noise(3, 4, 9, 4)])


def test_a_loop_with_a_conditional_and_captured_values():
    model = parse(
        """(float[n] x, int64 trips) => (float[?] grown, float[?] sums) {
            doubled = Add(x, x)
            go = Constant<value = bool {1}>()
            grown, sums = Loop<body = body (int64 i, bool going, float[?] state)
                    => (bool again, float[?] next, float sum) {
                parity = Mod(i, two)
                odd = Cast<to = 9>(parity)
                next = If(odd) <
                    then_branch = longer () => (float[?] a) { a = Concat<axis = 0>(state, doubled) },
                    else_branch = negated () => (float[?] b) { b = Neg(state) }>
                sum = ReduceSum<keepdims = 0>(next)
                size = Size(next)
                again = Less(size, limit)
            }>(trips, go, x)
        }""",
        two=np.int64(2),
        limit=np.int64(12),
    )
    assert_matches_onnxruntime(model, [noise(2), 5], [noise(5), 100], [noise(3), 0])


def test_local_functions_nest_and_take_attributes(tools):
    model = parse(
        "(float[n] x) => (float[n] y) { a = local.Twice<slope = 0.5>(x) y = local.Leak(a) }",
        functions="""
            <domain: "local", opset_import: ["": 19]>
            Leak<amount: float = 0.25>(v) => (r) { r = LeakyRelu<alpha: float = @amount>(v) }
            <domain: "local", opset_import: ["": 19, "local": 1]>
            Twice<slope>(v) => (r) {
                once = local.Leak<amount: float = @slope>(v)
                r = local.Leak<amount: float = @slope>(once)
            }""",
    )
    tools.compile(model)
    assert_same(tools.run(np.float32([-16, 3])), [np.float32([-1, 3])])


def test_nodes_may_come_in_any_order_but_not_in_a_cycle(tools):
    tools.compile(parse("(float x) => (float y) { y = Neg(a) a = Abs(x) }"))
    assert_same(tools.run(np.float32(-2)), [np.float32(-2)])
    cycle = parse("(float x) => (float y) { y = Add(a, x) a = Abs(y) }")
    assert "cycle" in tools.error("invalid_file", "vmc", tools.save(cycle))


def test_all_unsupported_operators_are_listed_at_once(tools):
    model = parse(
        """(float[2, 2] x, bool c) => (float y) {
            a = StringSplit(x) b = local.Mystery(a) d = StringSplit(b)
            y = If(c) <then_branch = t () => (float u) { u = ImageDecoder(d) },
                       else_branch = e () => (float v) { v = Identity(d) }>
        }"""
    )
    message = tools.error("unsupported", "vmc", tools.save(model))
    assert "ImageDecoder (1 node), StringSplit (2 nodes), local.Mystery (1 node)" in message


@pytest.mark.parametrize(
    ("opset", "nodes", "named"),
    [
        (19, "y = Relu<strength = 2>(x)", "attribute 'strength'"),
        (19, 'y = Resize<mode = "area">(x, , x)', "mode='area'"),
        (9, "a, y = BatchNormalization(x, x, x, x, x)", "output 1"),
        (19, "y = Cast<to = 8>(x)", "string"),
        (6, "y = Relu(x)", "version_converter"),
    ],
)
def test_nothing_is_silently_ignored(tools, opset, nodes, named):
    model = parse(f"(float[1, 1, 3] x) => (float y) {{ {nodes} }}", opset)
    message = tools.error("unsupported", "vmc", tools.save(model))
    assert named in message
    assert f"(opset {opset})" in message


def with_external_weights(location):
    model = parse("(float[3] x) => (float[3] y) { y = Add(x, w) }", w=noise(3))
    onnx.external_data_helper.set_external_data(model.graph.initializer[0], location, 1, 12)
    model.graph.initializer[0].ClearField("raw_data")
    return model.SerializeToString()


def test_external_data_is_read_through_a_cache_of_links(tools):
    blobs, snapshot = tools.folder / "blobs", tools.folder / "snapshot"
    blobs.mkdir()
    snapshot.mkdir()
    (blobs / "1").write_bytes(with_external_weights("weights.bin"))
    (blobs / "2").write_bytes(b"." + np.float32([1, 2, 3]).tobytes())
    (snapshot / "model.onnx").symlink_to("../blobs/1")
    (snapshot / "weights.bin").symlink_to("../blobs/2")
    tools.ok("vmc", "snapshot/model.onnx", "-o", "model.vmexe")
    assert_same(tools.run(np.float32([1, 1, 1])), [np.float32([2, 3, 4])])


@pytest.mark.parametrize(
    ("location", "kind", "complaint"),
    [
        ("../secret", "invalid_file", "outside"),
        ("{folder}/secret", "invalid_file", "outside"),
        ("link", "invalid_file", "outside"),
        ("short", "invalid_file", "cut off"),
        ("absent", "io_error", "absent"),
    ],
)
def test_external_data_stays_in_the_models_folder(tools, location, kind, complaint):
    inner = tools.folder / "inner"
    inner.mkdir()
    (tools.folder / "secret").write_bytes(bytes(13))
    (inner / "link").symlink_to("../secret")
    (inner / "short").write_bytes(bytes(12))
    (inner / "model.onnx").write_bytes(with_external_weights(location.format(folder=tools.folder)))
    assert complaint in tools.error(kind, "vmc", "inner/model.onnx")
