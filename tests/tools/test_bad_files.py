"""Files as people really save them, the wrong files, and files that ask for too much."""

import gzip
import io
import resource
import shutil
import struct
import zipfile

import numpy as np
import onnx
import pytest
import vmexe
from driver import model_of, needs_plain_build, parse

RUN = ("vmrun", "model.vmexe", "--input=x.npy")


def identity(tools, dtype):
    tools.compile(parse(f"({dtype}[] x) => ({dtype}[] y) {{ y = Identity(x) }}"))


@pytest.mark.parametrize(
    ("given", "wanted", "fits"),
    [
        (np.float64([0.1, np.nan]), "float", True),
        (np.float64([0.1]), "float16", True),
        (np.int64([2**24, -3]), "float", True),
        (np.int64([2**24 + 1]), "float", False),
        (np.int64([2**53 + 1]), "double", False),
        (np.float32([0.1, np.nan]), "double", True),
        (np.float32([0.1]), "float16", False),
        (np.float16([0.1]), "float", True),
        (np.float32([3, -4]), "int64", True),
        (np.float32([2.5]), "int64", False),
        (np.float32([2**63]), "int64", False),
        (np.float32([np.nan]), "int32", False),
        (np.int8([-1]), "uint8", False),
        (np.uint64([2**63]), "int64", False),
        (np.int64([0, 1]), "bool", True),
        (np.int64([2]), "bool", False),
        (np.array([True, False]), "int32", True),
        (np.zeros((0, 3), np.int64), "float", True),
    ],
)
def test_inputs_convert_if_no_value_changes(tools, given, wanted, fits):
    identity(tools, wanted)
    session = vmexe.InferenceSession(tools.folder / "model.vmexe")
    dtype = np.dtype({"float": "float32"}.get(wanted, wanted))
    if fits:
        for outputs in (tools.run(given), session.run(None, {"x": given})):
            np.testing.assert_array_equal(outputs[0], given.astype(dtype), strict=True)
        return
    np.save(tools.folder / "x.npy", given)
    assert f"must be {dtype}, but is {given.dtype}" in tools.error("type_error", *RUN)
    with pytest.raises(vmexe.InvalidTypeError, match=f"must be {dtype}, but is {given.dtype}"):
        session.run(None, {"x": given})


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
@pytest.mark.parametrize(
    "array", [np.float32(7), np.zeros((2, 0), ">f4"), np.arange(24, dtype=">f4").reshape(2, 3, 4).T]
)
def test_zip64_archives_and_names_with_slashes(tools, monkeypatch, compression, array):
    model = parse("(float[] x) => (float[] y) { y = Neg(x) }")
    model.graph.input[0].name = model.graph.node[0].input[0] = "scope/é:0"
    model.graph.output[0].name = model.graph.node[0].output[0] = "scope/y:0"
    tools.compile(model)
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 0)
    with (
        zipfile.ZipFile(tools.folder / "in.npz", "w", compression) as archive,
        archive.open("scope/é:0.npy", "w", force_zip64=True) as entry,
    ):
        np.save(entry, array)
    monkeypatch.undo()
    np.save(tools.folder / "a=b.npy", array)
    for given in ("in.npz", "scope/é:0=a=b.npy"):
        tools.ok("vmrun", "model.vmexe", "--input", given, "--output=out.npz")
        np.testing.assert_array_equal(
            np.load(tools.folder / "out.npz")["scope/y:0"], -array, strict=True
        )


def archive_of(name):
    with zipfile.ZipFile(contents := io.BytesIO(), "w") as archive:
        archive.writestr(name, b"\x80\x02}q\x00.")
    return contents.getvalue()


FOREIGN = [
    ("Git LFS pointer", b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"),
    ("HTML", b"\n\n<!DOCTYPE html><title>Not found</title>"),
    ("HTML", b"\xef\xbb\xbf<html>"),
    ("PyTorch checkpoint", archive_of("archive/data.pkl")),
    ("PyTorch checkpoint", b"\x80\x02\x8a\x0a" + (0x1950A86A20F9469CFC6C).to_bytes(10, "little")),
    ("safetensors", struct.pack("<Q", 8) + b'{"a":{}}'),
    ("archive", archive_of("model.onnx")),
    ("archive", gzip.compress(b"model", mtime=0)),
    ("empty", b""),
]


@pytest.mark.parametrize(("kind", "contents"), FOREIGN, ids=[kind for kind, _ in FOREIGN])
def test_a_wrong_file_is_named_for_what_it_is(tools, kind, contents):
    for name in ("model.onnx", "model.vmexe"):
        (tools.folder / name).write_bytes(contents)
        assert kind in tools.error("invalid_file", "vmc" if name == "model.onnx" else "vmrun", name)
        with pytest.raises(vmexe.InvalidFileError, match=kind):
            vmexe.InferenceSession(tools.folder / name)


def product(value):
    return model_of("float[1, 500] x", "y = MatMul(x, w)", w=np.full((500, 500), value, np.float32))


def test_a_cut_off_download_is_named(tools):
    tools.compile(product(1))
    for tool, name in (("vmc", "model.onnx"), ("vmrun", "model.vmexe")):
        path = tools.folder / name
        path.write_bytes(path.read_bytes()[:500_000])
        assert "is cut off" in tools.error("invalid_file", tool, name)
    assert "is an ONNX model" in tools.error("invalid_file", "vmc", "model.onnx")


def test_a_loaded_file_may_be_replaced_but_not_written_to(tmp_path):
    path, same, other = (tmp_path / f"{name}.vmexe" for name in ("served", "same", "other"))
    for value, target in ((1, path), (1, same), (2, other)):
        vmexe.compile(product(value), target)
    session, feeds = vmexe.InferenceSession(path), {"x": np.ones((1, 500))}
    for damage in (lambda: shutil.copyfile(other, path), lambda: path.write_bytes(b"")):
        damage()
        for use in (lambda: session.run(None, feeds), session.__reduce__):
            with pytest.raises(vmexe.InvalidFileError, match="was written to"):
                use()
        shutil.copyfile(same, path)
        assert session.run(None, feeds)[0].max() == 500
    path.touch()
    vmexe.compile(product(3), path)
    assert session.run(None, feeds)[0].max() == 500


def test_weights_may_lie_in_more_files_than_can_be_open(tools):
    weights = {f"w{i}": np.full(70_000, i, np.float32) for i in range(40)}
    model = model_of("float[70000] x", f"y = Max(x, {', '.join(weights)})", **weights)
    external = dict(save_as_external_data=True, all_tensors_to_one_file=False)
    onnx.save(model, tools.folder / "model.onnx", **external)
    tools.ok(
        "vmc", "model.onnx", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (30, 30))
    )
    assert (tools.run(weights["w0"])[0] == 39).all()


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


@needs_plain_build
@pytest.mark.parametrize(
    "chain",
    [
        lambda i: f"n{i} = Neg(c{i}) c{i + 1} = Concat<axis=0>(c{i}, n{i})" if i < 36 else "",
        lambda i: (
            f"k{i} = Constant<value_float={i}.0>() w{i} = Expand(k{i}, size) c{i + 1} = Add(w{i}, x)"
        ),
    ],
    ids=["doubling", "many"],
)
def test_folding_cannot_fill_the_memory(tools, chain):
    steps = [text for text in map(chain, range(3000)) if text]
    results = " ".join(f"c{i + 1}" for i in range(len(steps)))
    for size in (250_000, 16_000):
        weights = dict(c0=np.float32([1]), size=[size])
        model = model_of("float[n] x", " ".join(steps), outputs=results, **weights)
        tools.ok("vmc", tools.save(model), "-o", "/dev/null", preexec_fn=capped)


@needs_plain_build
def test_shapes_past_the_limits_are_refused_quickly(tools):
    tools.compile(model_of("float x, int64[n] shape", "y = Expand(x, shape)"))
    for kind, shape in [
        ("unsupported", [1] * 13),
        ("resource_exhausted", [2**40]),
        ("resource_exhausted", [2**31, 2**31]),
        ("resource_exhausted", [2**29]),
    ]:
        np.save(tools.folder / "shape.npy", shape)
        tools.error(
            kind, "vmrun", "model.vmexe", "--input=1", "--input=shape.npy", preexec_fn=capped
        )


@needs_plain_build
def test_ifs_nest_up_to_a_limit(tools):
    def field(number, message):
        """As bytes, because the onnx package has the same limit."""
        size = len(message)
        return (
            bytes([number << 3 | 2, *(size >> bit & 127 | 128 for bit in (0, 7, 14)), 0]) + message
        )

    def nested(depth):
        graph = parse("() => (y) { y = Neg(x) }").graph.SerializeToString()
        for _ in range(depth):
            outer = parse(
                "() => (y) { y = If(c) <else_branch = e () => (y) { y = Abs(x) }> }"
            ).graph
            taken = onnx.AttributeProto(name="then_branch", type="GRAPH").SerializeToString()
            node = outer.node.pop().SerializeToString() + field(5, taken + field(6, graph))
            graph = outer.SerializeToString() + field(1, node)
        model = parse("(bool c, float x) => () {}").SerializeToString()
        (tools.folder / "model.onnx").write_bytes(model + field(7, graph))
        return "vmc", "model.onnx"

    tools.ok(*nested(31))
    assert tools.run(True, np.float32(2)) == [-2]
    assert "nests" in tools.error("invalid_file", *nested(5000), preexec_fn=capped)


@pytest.mark.parametrize(
    ("group", "name"), [("0::/", "memory.max"), ("3:memory:/a", "memory/a/memory.limit_in_bytes")]
)
def test_the_containers_memory_is_the_limit(tools, group, name):
    def error(*arguments):
        result = tools.in_container(group, {name: "50000000"}, "vmrun", "model.vmexe", *arguments)
        assert result.stderr.startswith(b"vmrun: resource_exhausted: ")
        return result.stderr.decode()

    tools.compile(
        model_of(
            "float[] x, int64 count", "n = Unsqueeze(count, first) y = Expand(x, n)", first=[0]
        )
    )
    assert "memory limit of 50000000" in error("--input=1", "--input=20000000")
    np.savez_compressed(tools.folder / "bomb.npz", *[np.zeros(30_000_000, np.uint8)] * 2)
    assert "inflate" in error("--input=bomb.npz")
    assert "/dev/zero" in error("--input=/dev/zero", "--input=1")
