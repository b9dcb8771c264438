"""The photonic crystal in examples/, at a small size."""

import runpy
from unittest import mock

import numpy as np
from support import ROOT

example = runpy.run_path(str(ROOT / "examples/photonic_crystal.py"))


def test_light_in_air_has_the_frequencies_of_plane_waves():
    found = example["frequencies"](np.zeros((12, 12)), example["stiffness"](12, (0.1, 0.3)))
    along_x, along_y = (12 / np.pi * np.sin(np.pi * (turns + np.arange(12)) / 12) for turns in (0.1, 0.3))
    np.testing.assert_allclose(found, np.sort(np.hypot(along_x[:, None], along_y), axis=None)[:7], 1e-8)


def test_the_gap_widens(tmp_path):
    with mock.patch.dict(example["CORNERS"], {"M": (0.5, 0.5)}, clear=True):  # each corner is compiled
        design, history = example["optimise"](12, 12)
    assert history[-1] > history[0] + 0.05
    example["draw"](design, example["band_diagram"](design, 1), history).savefig(tmp_path / "crystal.png")
