import os
import socket

import pytest

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"


@pytest.fixture(scope="session", autouse=True)
def _only_loopback():
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.exit("these tests start servers, so run them through scripts/test_hosts.sh", 2)
