import os
from pathlib import Path

import pytest
from driver import ROOT, Tools
from relay import Relay

os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def pytest_addoption(parser):
    parser.addoption("--bin", type=Path, default=ROOT / "build/bin", help="where vmc and vmrun are")


@pytest.fixture
def tools(request, tmp_path):
    return Tools(request.config.getoption("--bin").resolve(), tmp_path)


@pytest.fixture
def relay(tools):
    return Relay(tools)
