"""Runs the manual's commands and code samples, in a folder that looks like a built checkout."""

import os
import re
import subprocess

import numpy as np
import onnx
import pytest
from driver import ROOT, model_of, needs_plain_build
from manual import PAGES, commands, samples

pytestmark = needs_plain_build

# What needs the network, a server, root or many minutes, and what runs it instead.
RUN_ELSEWHERE = {
    r"scripts/\w+\.sh": "scripts",  # They build everything, and run tests themselves.
    r".*pip install": "tests/wheels/test_wheels.py",
    r"cmake .* sudo cmake --install|cc ": "tests/tools/test_install.py",
    r"tritonserver ": "tests/hosts/test_triton.py",
    r"examples/\w+\.py ": "tests/models/test_examples.py",
    r".* bench/\w+\.py": "tests/models/test_benchmarks.py",
}


@pytest.fixture
def checkout(tools, monkeypatch):
    for name in "examples", "bench":
        (tools.folder / name).symlink_to(ROOT / name)
    (tools.folder / "build").mkdir()
    (tools.folder / "build/bin").symlink_to(tools.binaries)
    onnx.save(model_of("float[n, 3] x", "y = Neg(x)"), tools.folder / "model.onnx")
    monkeypatch.chdir(tools.folder)
    monkeypatch.setenv("PATH", f"{tools.binaries}:{os.environ['PATH']}")


def by_name(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", PAGES, ids=by_name)
def test_the_commands_run(checkout, page):
    for command in commands(page):
        if not any(re.match(pattern, command) for pattern in RUN_ELSEWHERE):
            result = subprocess.run(command, shell=True, capture_output=True, text=True)
            assert (result.returncode, result.stderr) == (0, ""), command


def test_the_other_commands_have_a_runner():
    assert all((ROOT / runner).exists() for runner in RUN_ELSEWHERE.values())


def test_the_python_samples_run(checkout):
    with_samples = {page.stem: found for page in PAGES if (found := samples(page, "python"))}
    del with_samples["tensorflow"]  # tests/frameworks runs it.
    names = {}
    for found in with_samples.values():
        exec("\n".join(found), names)
    assert names["outputs"][0].shape == (5, 5)
    np.testing.assert_array_equal(names["y"], -np.ones((2, 3)))


@pytest.mark.parametrize("page", PAGES, ids=by_name)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
