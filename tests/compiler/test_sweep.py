"""The cases of the operators' benchmark, whose shapes reach most of the kernels' special paths."""

import math
import re

import pytest
import vmexe
from comparison import unoptimized_onnxruntime
from driver import ROOT
from sweep import CASES
from zoo.agreement import check_steps

QUICK = [
    case
    for case in CASES
    if all(math.prod(operand.shape) <= 500_000 for operand in case.operands if operand)
]
# No single ONNX operator of known rank comes to these.
BEYOND_THE_PEERS = """adaptive_pool crop_and_resize valid_rows suppress_rows pick_rows append
    ensure_shape shape_of"""


@pytest.mark.parametrize("case", [c for c in QUICK if "Random" not in c.operator], ids=str)
def test_it_matches_onnxruntime(case):
    model, feeds = case.model(), case.arrays(constant=False)
    check_steps(
        vmexe.InferenceSession(model).run(None, feeds),
        unoptimized_onnxruntime(model).run(None, feeds),
    )


def test_it_times_every_operator(tools):
    reached = set(BEYOND_THE_PEERS.split())
    by_kind = {(c.operator, c.results, len(c.operands[0].shape), *c.attributes): c for c in QUICK}
    for case in [*by_kind.values(), *(c for c in QUICK if "group" in c.attributes)]:
        listing = tools.ok("vmc", tools.save(case.model()), "--emit=ir")
        reached |= set(re.findall(r"= (\w+)\(", listing))
    names = re.findall(
        r"^operator (\w+):", (ROOT / "tests/format/vocabulary.txt").read_text(), re.M
    )
    assert set(names) - reached == set()
