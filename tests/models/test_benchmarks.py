"""The manual's benchmark commands, each on the least that it takes."""

import shlex
import subprocess
import sys

import pytest
from driver import ROOT
from manual import commands

QUICK = {
    "bench/suite.py": ["LSTM in", "--rounds=1", "--no-memory"],
    "bench/operators.py": [r"Relu \[4,16"],
    "bench/interfaces.py": ["t5"],
}


@pytest.mark.parametrize(
    "command", [c for c in commands(ROOT / "docs/performance.md") if " bench/" in c and ".py" in c]
)
def test_it_prints_a_table(request, tmp_path, monkeypatch, command):
    monkeypatch.setenv("PYTHONPATH", str(request.config.getoption("--bin").parent / "python"))
    command = command.replace("docs/performance.png", str(tmp_path / "chart.png"))
    script, *options = shlex.split(command.replace("FOLDER", str(tmp_path)))[2:]
    arguments = [sys.executable, script, *QUICK.get(script, []), *options]
    assert "| ---" in subprocess.check_output(arguments, cwd=ROOT, text=True)
