import io
import json
import re
import resource

import numpy as np
import pytest
from driver import ROOT, parse

X = np.arange(6, dtype=np.float32).reshape(2, 3)

SCALE = """(float[rows, 3] x, float gain) => (float[rows, 3] y, int64 count) {
    scaled = Mul(x, gain) y = Neg(scaled) count = Size(y)
}"""
RUN = ("vmrun", "model.vmexe", "--input", "x.npy", "--input", "2")


@pytest.fixture
def scale(tools):
    tools.compile(parse(SCALE))
    np.save(tools.folder / "x.npy", X)
    return tools


def test_the_instruction_set_can_be_limited(scale, monkeypatch):
    usual = scale.ok(*RUN)
    monkeypatch.setenv("VMEXE_SIMD", "mmx")
    choices = scale.error("out_of_range", *RUN).split("one of:")[1].split()
    monkeypatch.setenv("VMEXE_SIMD", choices[-1])
    assert scale.ok(*RUN) == usual


def contents(tools):
    return {path.name: path.read_bytes() for path in tools.folder.iterdir()}


@pytest.mark.parametrize("tool", ["vmc", "vmrun"])
def test_help_has_examples_and_wrong_usage_exits_2(tools, tool):
    assert f"Examples:\n  {tool} model" in tools.ok(tool, "--help")
    for arguments in ([], ["m", "--nonsense"], ["m", "--threads", "0"], ["m", "--shape", "x=1,,2"]):
        assert tools.start(tool, *arguments).returncode == 2


def test_results_are_printed_without_output(scale):
    assert scale.ok(*RUN) == "y: float32[2, 3] = [-0, -2, -4, -6, -8, -10]\ncount: int64[] = 6\n"


def test_names_and_positions_mix(scale):
    inputs = ("--input", "gain=-1", "--input", "x.npy")
    scale.ok("vmrun", *inputs, "model.vmexe", "--output", "count=n.npy", "--output", "y.npy")
    np.testing.assert_array_equal(np.load(scale.folder / "y.npy"), X, strict=True)
    np.testing.assert_array_equal(np.load(scale.folder / "n.npy"), np.int64(6), strict=True)


def test_awkward_paths_archives_and_pipes(scale):
    expected = scale.ok(*RUN)
    np.save(scale.folder / "é = 1.npy", X)
    np.savez_compressed(scale.folder / "all.npz", gain=np.float32(2), x=X)
    assert scale.ok("vmrun", "model.vmexe", "--input", "é = 1.npy", "--input", "2") == expected
    assert scale.ok("vmrun", "model.vmexe", "--input", "all.npz") == expected
    piped = (scale.folder / "x.npy").read_bytes()
    assert (
        scale.ok("vmrun", "model.vmexe", "--input=/dev/stdin", "--input=2", input=piped) == expected
    )
    written = scale.start(*RUN, "--output", "/dev/stdout").stdout
    np.testing.assert_array_equal(np.load(io.BytesIO(written)), -2 * X)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("array", [X, np.asfortranarray(X), X.astype(">f4")])
def test_npy_in_every_form(scale, version, array):
    expected = scale.ok(*RUN)
    with (scale.folder / "x.npy").open("wb") as file:
        np.lib.format.write_array(file, array, version)
    assert scale.ok(*RUN) == expected


def test_bad_inputs_are_named(scale):
    def error(kind, *inputs):
        return scale.error(kind, "vmrun", "model.vmexe", *(f"--input={text}" for text in inputs))

    np.save(scale.folder / "wide.npy", np.zeros((2, 4), np.float32))
    np.save(scale.folder / "objects.npy", np.array([{}]))
    assert "dimension 1 of input 'x' must be 3, but is 4" in error("shape_mismatch", "wide.npy", 1)
    assert "'gain' (float32[])" in error("type_error", "x.npy")
    assert "its inputs are 'x', 'gain'" in error("type_error", "z=x.npy")
    assert "twice" in error("type_error", "x=x.npy", "x=x.npy")
    assert "absent.npy" in error("io_error", "absent.npy", 1)
    assert "not a .npy" in error("invalid_file", "model.onnx", 1)
    assert "'|O'" in error("unsupported", "objects.npy", 1)


def test_typed_integers_are_exact(tools):
    tools.compile(parse("(int64 a, uint8 b) => (int64 c) { c = Identity(a) }"))
    run = ("vmrun", "model.vmexe", "--input", 2**62 + 1, "--input")
    assert tools.ok(*run, "b=255") == f"c: int64[] = {2**62 + 1}\n"
    for bad in ("256", "1.5", "-1"):
        assert "not a value of uint8" in tools.error("type_error", *run, f"b={bad}")


def test_a_failure_inside_the_graph_names_the_node(tools):
    model = parse("(float[a] x, float[b] y) => (float[?] z) { z = Add(x, y) }")
    model.graph.node[0].name = "the/sum"
    tools.compile(model)
    np.savez(tools.folder / "in.npz", X[0], X[:, 0])
    message = tools.error("shape_mismatch", "vmrun", "model.vmexe", "--input", "in.npz")
    assert "node 'the/sum' (Add)" in message
    assert "(float32[3], float32[2])" in message


def test_each_tool_recognizes_the_others_file(scale):
    (scale.folder / "model.onnx").rename(scale.folder / "my model.onnx")
    message = scale.error("invalid_file", "vmrun", "my model.onnx")
    assert "vmc 'my model.onnx' -o 'my model.vmexe'" in message
    assert "run it with vmrun" in scale.error("invalid_file", "vmc", "model.vmexe", "-o", "other")
    assert "a NumPy array" in scale.error("invalid_file", "vmc", "x.npy")
    (scale.folder / "noise").write_bytes(bytes(range(255, 0, -1)))
    assert "not an ONNX, TFLite" in scale.error("invalid_file", "vmc", "noise")


def test_failures_leave_files_as_they_were(scale):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1024, 1024))  # Clang's OpenMP needs so much.

    np.save(scale.folder / "x.npy", X.repeat(100, axis=0))
    (scale.folder / "y.npy").write_bytes(b"older")
    before = contents(scale)
    scale.error("io_error", *RUN, "--output", "y.npy", "--output", "no/folder.npy")
    scale.error("io_error", *RUN, "--output", "y.npy", preexec_fn=small_disk)
    scale.error("resource_exhausted", *RUN, "--output", "y.npy", "--memory-limit", "10")
    scale.error("io_error", "vmc", "model.onnx", preexec_fn=small_disk)
    scale.error("type_error", "vmc", "model.onnx", "--outputs", "nothing")
    scale.error("io_error", "vmc", "model.onnx", "-o", "model.onnx")
    assert contents(scale) == before


def test_timeout_stops_an_endless_loop(tools):
    body = "b (int64 i, bool c, float s) => (bool d, float t) { d = Identity(c) t = Neg(s) }"
    tools.compile(parse(f'(float x) => (float y) {{ y = Loop<body = {body}>("", "", x) }}'))
    tools.error("cancelled", "vmrun", "model.vmexe", "--input", "1", "--timeout", "0.05")


def test_info_shows_symbolic_shapes(tools):
    model = parse("(float[1, 4] x) => (float[2, 4] y) { y = Concat<axis = 0>(x, x) }")
    tools.compile(model, "--shape", "x=batch,?")
    expected = "inputs:\n  x: float32[batch, ?0]\noutputs:\n  y: float32[2*batch, ?0]\n"
    assert tools.ok("vmrun", "model.vmexe", "--info") == expected
    assert tools.run(X)[0].shape == (4, 3)


def test_cutting_skips_what_lies_outside(tools):
    model = parse("(float[n, 3] x) => (float y) { a = Abs(x) b = Neg(a) c = Add(b, b) y = Det(c) }")
    tools.compile(model, "--inputs", "a", "--outputs", "c,b")
    np.testing.assert_array_equal(tools.run(-X), [2 * X, X])
    message = tools.error("type_error", "vmc", "model.onnx", "--inputs", "b", "--outputs", "a")
    assert "also need 'x'" in message


def test_emit_ir_shows_types_and_what_the_passes_did(scale):
    before = contents(scale)
    optimized = scale.ok("vmc", "model.onnx", "--emit", "ir")
    assert 'float32[rows, 3] = elementwise(%0, %1) chain="multiply $0 $1; negate %0"' in optimized
    assert "int 3*rows" in optimized
    assert scale.ok("vmc", "model.onnx", "--emit", "ir", "-O0").count("elementwise") == 2
    assert contents(scale) == before


def test_disassemble_trace_bench_and_profile(scale):
    assert "pack_scalar" in scale.ok("vmrun", "model.vmexe", "--disassemble")
    assert re.search(
        r"elementwise.*\n +-> t\d: float32\[2, 3\]", scale.start(*RUN, "--trace").stderr.decode()
    )
    report = scale.ok(*RUN, "--bench", "--threads", "1")
    for label in ("load", "first call", "p50", "p99", "peak tensor memory", "peak process memory"):
        assert re.search(rf"^{label} +[\d.]+ ", report, re.MULTILINE)
    assert re.search(r"elementwise +1 ", scale.ok(*RUN, "--profile", "trace.json"))
    (event,) = json.loads((scale.folder / "trace.json").read_text())["traceEvents"]
    assert (event["name"], event["ph"], event["args"]["result"]) == (
        "elementwise",
        "X",
        "float32[2, 3]",
    )


@pytest.fixture
def spots(tools):
    tools.ok("vmc", ROOT / "examples/spots.relay", "-o", "model.vmexe")
    return tools


def test_the_example_finds_the_bright_spots(spots):
    sky = np.load(ROOT / "examples/sky.npy")
    (found,) = spots.run(sky, np.float32(100))
    centres = (found[:, 1:3] + found[:, 3:]) / 2
    np.testing.assert_allclose(
        centres, [(30, 25), (170, 78), (112, 62), (88, 70), (205, 45)], atol=1
    )
    assert spots.run(sky[:40, :50], np.float32(100))[0].shape == (1, 5)
    assert spots.run(sky, np.float32(255))[0].shape == (0, 5)


def test_the_docs_show_the_example_as_it_is(spots):
    printed = spots.ok("vmrun", "model.vmexe", "--input", ROOT / "examples/sky.npy", "--input=100")
    assert printed in (ROOT / "README.md").read_text()
    assert (
        spots.ok("vmrun", "model.vmexe", "--disassemble") in (ROOT / "docs/bytecode.md").read_text()
    )


@pytest.mark.parametrize("example", ["count_spots", "serve_spots"])
def test_the_examples_with_threads(spots, example):
    assert spots.ok(example, "model.vmexe").split() == ["1", "2", "3", "4"]
    assert b"missing.vmexe" in spots.start(example, "missing.vmexe").stderr


def test_the_c_example(spots):
    assert (
        spots.ok("find_spots", "model.vmexe") == "40 x 30: (10, 10)\n40 x 60: (30, 50) (10, 10)\n"
    )


@pytest.mark.parametrize("name", ["tflite", "tensorflow", "paddle"])
def test_the_docs_list_the_supported_operators(tools, name):
    listed = tools.ok("vmc", f"--list-operators={name}").split()
    assert " ".join(listed) in " ".join((ROOT / f"docs/{name}.md").read_text().split())
