"""examples/dask_rows.py on two local workers, against the same descent on the whole matrix in one process."""

import re
import runpy
import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse
import scipy.special
from support import ROOT

pytest.importorskip("distributed")

EXAMPLE = ROOT / "examples" / "dask_rows.py"


def test_two_workers_match_one_process(tmp_path):
    command = [sys.executable, EXAMPLE, "--steps", "4", "--picture", tmp_path / "fit.png"]
    finished = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert finished.returncode == 0, finished.stderr
    assert "4 blocks on 2 workers" in finished.stdout and (tmp_path / "fit.png").exists()

    blocks, labels = zip(*map(runpy.run_path(str(EXAMPLE))["make_block"], range(4)))
    A, labels = scipy.sparse.vstack([block.to_scipy() for block in blocks]), np.concatenate(labels)
    weights, expected = np.zeros(A.shape[1]), []
    for _ in range(4):
        margins = labels * (A @ weights)
        expected.append(np.mean(np.logaddexp(0, -margins)))
        weights += 20 * A.T @ (labels * scipy.special.expit(-margins)) / len(labels)
    printed = list(map(float, re.findall(r"mean loss ([\d.]+)", finished.stdout)))
    np.testing.assert_allclose(printed, expected, rtol=0, atol=1e-12)
    assert printed[-1] < printed[0]
