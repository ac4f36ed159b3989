"""What `cmake --install` gives."""

import shlex
import subprocess

import pytest
from driver import ROOT, needs_plain_build

pytestmark = needs_plain_build


def output_of(*command, **options):
    return subprocess.check_output(command, text=True, **options)


@pytest.fixture
def prefix(tools):
    output_of(
        "cmake", "--install", tools.binaries.parent, "--strip", "--prefix", tools.folder / "a"
    )
    moved = (tools.folder / "a").rename(tools.folder / "prefix")
    output_of(moved / "bin/vmc", ROOT / "examples/spots.relay", "-o", moved / "spots.vmexe")
    return moved


def test_the_library_is_small_and_keeps_to_itself(prefix):
    (library,) = prefix.glob("lib*/libvmexe.so.1")
    assert library.stat().st_size <= 5e6
    exported = output_of("nm", "--dynamic", "--defined-only", "--just-symbols", library).split()
    assert "vmexe_run" in exported
    assert all(name.startswith("vmexe_") for name in exported)
    assert "protobuf" not in output_of("ldd", library, prefix / "bin/vmrun")


def test_cmake_finds_it(prefix):
    build = prefix / "build"
    output_of("cmake", "-S", ROOT / "examples", "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}")
    output_of("cmake", "--build", build)
    assert output_of(build / "count_spots", cwd=prefix).split() == ["1", "2", "3", "4"]


def test_pkg_config_finds_it(prefix):
    (description,) = prefix.glob("lib*/pkgconfig/vmexe.pc")
    flags = shlex.split(output_of("pkg-config", "--cflags", "--libs", description))
    rpath = f"-Wl,-rpath,{description.parents[1]}"
    output_of("cc", ROOT / "examples/find_spots.c", *flags, rpath, "-o", prefix / "find_spots")
    assert "(10, 10)" in output_of(prefix / "find_spots", prefix / "spots.vmexe")


def test_the_runtime_alone_needs_no_protobuf(tmp_path):
    options = "-DVMEXE_BUILD_COMPILER=OFF", "-DCMAKE_DISABLE_FIND_PACKAGE_Protobuf=ON"
    output_of("cmake", "-S", ROOT, "-B", tmp_path, "--no-warn-unused-cli", *options)
    commands = (tmp_path / "compile_commands.json").read_text()
    assert "vmrun.cc" in commands
    assert "/compiler/" not in commands
