"""The threads of a run, in processes that fork, have a quota, or use OpenMP themselves."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import vmexe
from driver import model_of

pytestmark = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")

PRELUDE = """
import ctypes, os, pathlib, time, numpy as np, vmexe
session = vmexe.InferenceSession(MODEL)
def run():
    assert (session.run(None, {"x": np.ones((300, 300), np.float32)})[0] == 300).all()
def team():
    tasks = pathlib.Path("/proc/self/task").iterdir()
    return [task for task in tasks if (task / "comm").read_text() == "vmexe\\n"]
def run_until_there_is_a_team():
    while len(team()) < 2:
        run()
"""


@pytest.fixture
def model(tools):
    return tools.compile(
        model_of("float[n, 300] x", "y = MatMul(x, w)", w=np.ones((300, 300), np.float32))
    )


@pytest.fixture
def python(tools, model):
    def run(program):
        text = PRELUDE.replace("MODEL", repr(str(tools.folder / model))) + program
        package = Path(vmexe.__file__).parents[1]
        subprocess.run([sys.executable, "-c", text], cwd=package, check=True, timeout=60)

    return run


def test_a_forked_child_gets_a_team_of_its_own(python):
    python("""
run_until_there_is_a_team()
for generation in range(2):
    if os.fork() != 0:
        run()
        os._exit(os.waitstatus_to_exitcode(os.wait()[1]))
    assert not team()
    run_until_there_is_a_team()
""")


def test_idle_threads_sleep(python):
    python("""
run_until_there_is_a_team()
time.sleep(0.2)
run()
def nanoseconds():
    return max(int((task / "schedstat").read_text().split()[0]) for task in team())
before = nanoseconds()
time.sleep(0.5)
assert nanoseconds() - before < 20e6
""")


def test_the_hosts_openmp_is_left_as_it_was(python):
    python("""
omp = ctypes.CDLL("libgomp.so.1")
omp.omp_set_num_threads(3)
members = []
@ctypes.CFUNCTYPE(None, ctypes.c_void_p)
def region(_):
    model = vmexe.InferenceSession(session._native.to_bytes(), threads=2)
    members.append(model.run(None, {"x": np.ones((300, 300), np.float32)})[0].min())
for _ in range(3):
    run_until_there_is_a_team()
    omp.GOMP_parallel(region, None, 0, 0)
assert members == [300] * 9
""")


@pytest.mark.parametrize(
    ("group", "files", "cores"),
    [
        ("0::/", {"cpu.max": "50000 100000"}, 1),
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/a/b", {"a/cpu.max": "100000 100000", "a/b/cpu.max": "max 100000"}, 1),
        (
            "2:cpu,cpuacct:/gone",
            {"cpu/cpu.cfs_quota_us": "900", "cpu/cpu.cfs_period_us": "1000"},
            1,
        ),
        ("2:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "1000"}, 2),
    ],
)
def test_the_default_follows_the_quota(tools, model, group, files, cores):
    np.save(tools.folder / "x.npy", np.ones((1, 300), np.float32))
    result = tools.in_container(group, files, "vmrun", model, "--input=x.npy", "--bench")
    printed = result.stdout.decode().split()
    assert min(int(printed[printed.index("threads") + 1]), 2) == cores
