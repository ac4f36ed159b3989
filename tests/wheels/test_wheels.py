"""Installing as a Python package. They run with `--wheels`, and each builds everything."""

import shutil
import subprocess
import venv

import pytest
from driver import ROOT

EXAMPLE = """
import numpy as np, vmexe
session = vmexe.InferenceSession("spots.relay")
print(session.run(None, {"picture": np.load("sky.npy"), "threshold": 100})[0].shape)
print(open("/proc/self/maps").read())
"""


@pytest.fixture
def run(tmp_path):
    """Runs a program of a clean environment, beside the example."""
    venv.create(tmp_path / "venv", with_pip=True)
    for name in ("spots.relay", "sky.npy"):
        shutil.copy(ROOT / "examples" / name, tmp_path)
    return lambda program, *arguments, **options: subprocess.check_output(
        [tmp_path / "venv/bin" / program, *arguments], cwd=tmp_path, text=True, **options
    )


def check_the_example(run):
    """Returns the memory map of the Python process."""
    run("vmc", "spots.relay", env={})
    printed = run("vmrun", "spots.vmexe", "--input=sky.npy", "--input=threshold=100", env={})
    assert "float32[5, 5]" in printed
    shape, maps = run("python", "-c", EXAMPLE, env={}).split("\n", 1)
    assert shape == "(5, 5)"
    return maps


def test_the_wheel_carries_its_libraries(run, tmp_path):
    subprocess.run([ROOT / "scripts/build_wheel.sh", tmp_path], check=True)
    run("pip", "install", *tmp_path.glob("*.whl"))
    names = ("libabsl", "libgomp", "libhwy", "libprotobuf")
    mapped = [line for line in check_the_example(run).splitlines() if any(n in line for n in names)]
    assert mapped
    assert all("/vmexe.libs/" in line for line in mapped)


def test_pip_installs_from_git(run):
    run("pip", "install", f"git+{ROOT.as_uri()}")
    check_the_example(run)
