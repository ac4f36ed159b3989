"""No layer may reach one that comes after it."""

import re

import pytest
from driver import ROOT

# A layer is a folder, and what is deeper counts for the longest name that fits.
LAYERS = [
    "base", "shape_funcs", "kernels", "bytecode", "loader", "vm",
    "compiler/ir", "compiler/progress.h", "compiler/passes", "compiler/frontends", "compiler",
    "api", "tools", "tests", "bench",
]  # fmt: skip
LIBRARIES = {
    "hwy/": "kernels",
    "omp.h": "kernels",
    ".pb.h": "compiler/frontends",
    "google/protobuf": "compiler/frontends",
    "pybind11/": "api",
    "CLI/": "tools",
}


def layer_of(path):
    fitting = [layer for layer in LAYERS if f"{path}/".startswith(f"{layer}/")]
    return max(fitting, key=len, default=None)


@pytest.mark.parametrize("layer", [layer for layer in LAYERS[:-2] if "/" not in layer])
def test_includes_go_one_way(layer):
    sources = [path for path in (ROOT / layer).rglob("*") if path.suffix in (".h", ".cc", ".hpp")]
    assert sources
    for source in sources:
        own = layer_of(source.relative_to(ROOT))
        for header in re.findall(r'^#include ["<](.*?)[">]', source.read_text(), re.M):
            if other := layer_of(header):
                assert LAYERS.index(other) <= LAYERS.index(own), f"{source} includes {header}"
            for mark, user in LIBRARIES.items():
                assert mark not in header or own == user, f"{source} includes {header}"
