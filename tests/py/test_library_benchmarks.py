"""The library calls in `benchmarks/` give NumPy's and SciPy's values, and their check notices a wrong one."""

import importlib
import sys

import pytest
from support import ROOT

sys.path.insert(0, str(ROOT))  # ours are not installed, and other packages install a `benchmarks`
timing = importlib.import_module("benchmarks.library.timing")

PEERS = {name: peer for name, row in timing.ROWS.items() for peer in ("numpy", "scipy") if peer in row.calls}


@pytest.fixture(autouse=True)
def small_inputs(monkeypatch):
    monkeypatch.setattr(timing.linear_algebra, "STACK", 50)
    monkeypatch.setattr(timing.special, "ELEMENTS", 1000)


@pytest.mark.parametrize("name", ["20,000 determinants, 3 x 3", "ndtr with its slope, 1M elements"])
def test_a_row_agrees_with_numpy_or_scipy(name):
    _, reference = timing.measure(name, PEERS[name], None, 0)
    ours, _ = timing.measure(name, "opsdialect", reference, 0)
    assert reference and ours.problem is None and ours.seconds


def test_a_wrong_result_is_not_timed():
    name, peer = next(iter(PEERS.items()))
    _, reference = timing.measure(name, peer, None, 0)
    reference[0][7] += 1e-6
    measurement, _ = timing.measure(name, peer, reference, 0)
    assert "off by" in measurement.problem and measurement.seconds is None
