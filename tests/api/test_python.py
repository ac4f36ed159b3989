"""The Python package."""

import pickle
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnxruntime
import pytest
import vmexe
import vmexe.backend
from comparison import assert_same, noise
from driver import model_of, parse

WEIGHTS = noise(3, 400)


@pytest.fixture(scope="module")
def model():
    model = parse(
        "(float[n, 3] x, int32 k) => (float[n, 400] y, int32 z) { y = MatMul(x, w) z = Neg(k) }",
        w=WEIGHTS,
    )
    onnx.helper.set_model_props(model, {"labels": "a\nb"})
    return model


@pytest.fixture(scope="module")
def session(model):
    return vmexe.InferenceSession(model)


def assert_multiplies(session, x):
    assert_same(session.run(None, {"x": x, "k": 2}), [np.float32(x) @ WEIGHTS, np.int32(-2)])


def test_code_for_onnxruntime_needs_only_another_import(model):
    def script(ort):
        options = ort.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        session = ort.InferenceSession(
            model.SerializeToString(),
            sess_options=options,
            providers=[("CPUExecutionProvider", {})],
        )
        feeds = {"x": WEIGHTS.T[:2].copy(), "k": np.array(1, np.int32)}
        binding = session.io_binding()
        for name, array in feeds.items():
            binding.bind_ortvalue_input(name, ort.OrtValue.ortvalue_from_numpy(array))
        binding.bind_output("y")
        session.run_with_iobinding(binding)
        ports = [
            (port.name, port.type, port.shape)
            for port in session.get_inputs() + session.get_outputs()
        ]
        facts = ports, session.get_providers(), session.get_modelmeta().custom_metadata_map
        return facts, session.run(["z", "y"], feeds) + session.run(
            [], feeds
        ) + binding.copy_outputs_to_cpu()

    (facts, arrays), (expected_facts, expected_arrays) = script(vmexe), script(onnxruntime)
    assert facts == expected_facts
    assert_same(arrays, expected_arrays)


def test_a_missing_provider_is_a_warning(model):
    with pytest.warns(UserWarning, match="CUDAExecutionProvider"):
        vmexe.InferenceSession(model, providers=["CUDAExecutionProvider", "CPUExecutionProvider"])


def test_models_and_executables_load_from_paths_and_bytes(model, tmp_path):
    source, compiled = tmp_path / "mödel 1.onnx", tmp_path / "out.vmexe"
    onnx.save(model, source)
    vmexe.compile(source, compiled)
    assert compiled.read_bytes() == vmexe.compile(model)
    for given in (source, str(compiled), source.read_bytes(), bytearray(compiled.read_bytes())):
        assert_multiplies(vmexe.InferenceSession(given, threads=2), noise(2, 3))


def test_compile_takes_the_options_of_vmc(model):
    session = vmexe.InferenceSession(vmexe.compile(model, shapes={"x": [5, "m"]}, outputs=["y"]))
    assert [(port.name, port.shape) for port in session.get_inputs()] == [("x", [5, "m"])]


class Foreign:
    """A tensor of another library, which offers only DLPack."""

    def __init__(self, array):
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = array.__dlpack_device__


def test_any_kind_of_array_will_do(session):
    x = noise(4, 3)
    frozen = x.copy()
    frozen.flags.writeable = False
    misaligned = np.frombuffer(b"." + x.tobytes(), np.float32, offset=1).reshape(4, 3)
    for given in (
        frozen,
        misaligned,
        x[::-2],
        np.asfortranarray(x),
        x.astype(">f4"),
        x.astype(float),
        x.tolist(),
        [[1, 2, 3]],
        x[:0],
    ):
        assert_multiplies(session, given)
    assert_same(session.run(["y"], {"x": Foreign(x), "k": 0}), [x @ WEIGHTS])


def test_large_arrays_are_not_copied():
    tracemalloc = pytest.importorskip("tracemalloc")
    session = vmexe.InferenceSession(parse("(float[n] x) => (float[n] y) { y = Neg(x) }"))
    x = noise(1_000_000)
    tracemalloc.start()
    for given in (x, Foreign(x)):
        (y,) = session.run(None, {"x": given})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 10
    assert np.shares_memory(np.from_dlpack(y), y)


def test_outputs_outlive_later_runs_and_the_session(model):
    session = vmexe.InferenceSession(model)
    x = noise(9, 3)
    (kept,) = session.run(["y"], {"x": x, "k": 0})
    session.run(None, {"x": -x, "k": 0})
    del session
    kept += 1
    assert_same([kept], [x @ WEIGHTS + 1])


def test_it_pickles_without_its_file(model, tmp_path):
    vmexe.compile(model, tmp_path / "m.vmexe")
    session = vmexe.InferenceSession(tmp_path / "m.vmexe")
    (tmp_path / "m.vmexe").unlink()
    assert_multiplies(pickle.loads(pickle.dumps(session)), noise(2, 3))


def test_many_threads_share_one_session(session):
    inputs = [noise(rows % 50, 3) for rows in range(400)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda x: assert_multiplies(session, x), inputs))


def test_other_threads_run_meanwhile():
    body = "body = b (int64 i, bool c, float s) => (bool d, float t) { d = Identity(c) t = Neg(s) }"
    session = vmexe.InferenceSession(
        parse(f"(int64 n, float x) => (float y) {{ y = Loop<{body}>(n, , x) }}")
    )
    feeds = {"n": np.array(500_000), "x": np.array(1, np.float32)}
    worker = threading.Thread(target=session.run, args=(None, feeds))
    worker.start()
    turns = 0
    while worker.is_alive():
        turns += 1
        time.sleep(0)
    assert turns > 10


@pytest.mark.parametrize(
    ("names", "feeds", "kind", "complaint"),
    [
        (None, {"x": noise(1, 3)}, "type_error", "no value is given for input 'k'"),
        (
            None,
            {"x": noise(1, 3), "K": 1},
            "type_error",
            "no input named 'K'; its inputs are 'x', 'k'",
        ),
        (["q"], {"x": noise(1, 3), "k": 1}, "type_error", "no output named 'q'"),
        (None, {"x": noise(1, 3), "k": 1.5}, "type_error", "'k' must be int32, but is float64"),
        (
            None,
            {"x": noise(1, 3), "k": np.uint32(2**31)},
            "type_error",
            "'k' must be int32, but is uint32",
        ),
        (None, {"x": [["1", "2", "3"]], "k": 1}, "type_error", "'x' must be float32"),
        (None, {"x": [[1], [2, 3]], "k": 1}, "type_error", "'x' cannot be read as an array"),
        (None, {"x": noise(1, 4), "k": 1}, "shape_mismatch", "dimension 1 of input 'x' must be 3"),
    ],
)
def test_errors_carry_their_kind(session, names, feeds, kind, complaint):
    with pytest.raises(vmexe.Error, match=complaint) as raised:
        session.run(names, feeds)
    assert pickle.loads(pickle.dumps(raised.value)).kind == kind
    assert_multiplies(session, noise(1, 3))


def test_bad_files_are_errors(model, tmp_path):
    with pytest.raises(vmexe.IoError, match="absent"):
        vmexe.InferenceSession(tmp_path / "absent.onnx")
    for contents in (b"", b"text", vmexe.compile(model)[:-1]):
        with pytest.raises(vmexe.InvalidFileError):
            vmexe.InferenceSession(contents)


def test_the_backend_runs_a_single_node():
    node = onnx.helper.make_node("Sub", ["a", "b"], ["c"])
    assert_same(vmexe.backend.run_node(node, [np.int64([5]), np.int64([3])]), [np.int64([2])])


def test_long_rows_and_long_sorts():
    """These are cut into pieces, so that a run can stop between them."""
    nodes = """joined = Concat<axis=1>(x, x) first, second = Split<axis=1, num_outputs=2>(x)
        back = Slice(x, last, before_first, one, last) sorted, places = TopK(x, count) distinct = Unique(x)"""
    x = np.random.default_rng(0).integers(0, 9999, (2, 1_100_000)).astype(np.float32)
    numbers = dict(last=[-1], before_first=[-(2**40)], one=[1], count=[x.shape[1]])
    model = model_of(
        "float[2, n] x", nodes, outputs="joined first second back places distinct", **numbers
    )
    expected = [
        np.hstack([x, x]),
        *np.hsplit(x, 2),
        x[:, ::-1],
        np.argsort(-x, kind="stable"),
        np.unique(x),
    ]
    for actual, wanted in zip(
        vmexe.InferenceSession(model).run(None, {"x": x}), expected, strict=True
    ):
        np.testing.assert_array_equal(actual, wanted)
