"""The graph networks in examples/, run as a user runs them."""

import re
import subprocess
import sys

import pytest
from support import ROOT

CORA = ROOT.parent / "shared" / "data" / "cora.npz"


def run(model, *arguments):
    return subprocess.run(
        [sys.executable, ROOT / "examples" / f"{model}.py", *arguments], capture_output=True, text=True
    )


def accuracy(folder, model, *arguments):
    finished = run(model, *arguments, "--picture", folder / "nodes.png")
    assert finished.returncode == 0, finished.stderr
    assert "epoch/s" in finished.stderr and (folder / "nodes.png").exists()
    return float(re.search(r"mean test accuracy ([\d.]+)%", finished.stdout)[1])


@pytest.mark.parametrize("model", ["gcn", "gat"])
def test_learning_the_generated_graph(model, tmp_path):
    assert accuracy(tmp_path, model, "--epochs", "60") > 90  # guessing gets 25


@pytest.mark.skipif(not CORA.exists(), reason="the Cora graph is absent")
def test_the_gcn_comes_within_a_point_of_the_published_accuracy(tmp_path):
    assert accuracy(tmp_path, "gcn", CORA, "--seeds", "5") >= 80.5


def test_a_file_that_is_no_graph():
    finished = run("gcn", __file__)
    assert finished.returncode == 2
    assert "cannot read a graph" in finished.stderr
