import os
import sys
from pathlib import Path

import pytest
from driver import ROOT, Tools
from relay import Relay

os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def pytest_addoption(parser):
    parser.addoption("--bin", type=Path, default=ROOT / "build/bin", help="where vmc and vmrun are")
    parser.addoption("--graphs", type=int, default=200, help="how many random graphs to try")
    parser.addoption("--models", action="store_true", help="download or export real models too")
    parser.addoption("--frameworks", action="store_true", help="compare with TensorFlow and Paddle")
    parser.addoption("--hosts", action="store_true", help="run inside Triton and Ray")
    parser.addoption("--wheels", action="store_true", help="build and install the Python package")


def pytest_configure(config):
    sys.path.insert(0, str(config.getoption("--bin").resolve().parent / "python"))


@pytest.fixture
def tools(request, tmp_path):
    return Tools(request.config.getoption("--bin").resolve(), tmp_path)


@pytest.fixture
def relay(tools):
    return Relay(tools)


def pytest_ignore_collect(collection_path, config):
    optional = [
        tier for tier in ("models", "frameworks", "hosts", "wheels") if not config.getoption(tier)
    ]
    return any(collection_path == ROOT / "tests" / tier for tier in optional) or None
