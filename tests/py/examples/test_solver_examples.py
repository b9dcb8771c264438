"""The beam, the random field and the conductivity in examples/, at small sizes."""

import runpy

import numpy as np
import pytest
import scipy.stats
from support import ROOT, dense

import opsdialect as od

beam_example, field_example = (runpy.run_path(str(ROOT / "examples" / name)) for name in ("beam.py", "random_field.py"))


def test_a_solid_beam_bends_as_timoshenko_says():
    beam = beam_example["Beam"](height=20)
    bending, shear = 4 * 3**3, 3 * 2 * (1 + beam_example["POISSON"]) * 6 / 5
    assert beam.compliance(np.ones(1200)) == pytest.approx(bending + shear, rel=0.02)


def test_the_beam_gets_stiffer_with_the_same_material(tmp_path):
    beam = beam_example["Beam"](height=12)
    design, history = beam_example["optimise"](beam, 30)
    assert design.mean() == pytest.approx(beam_example["VOLUME"]) and history[-1] < history[0] / 3
    beam_example["draw"](beam, design, history).savefig(tmp_path / "beam.png")


def test_the_likelihood_is_that_of_the_samples_covariance(rng):
    survey = field_example["Survey"](side=12)
    seen, point, direction = survey.is_seen > 0, np.log([3, 2, 0.8, 0.3]), rng.normal(size=4)

    def by_scipy(logarithms):
        colouring = np.linalg.inv(dense(survey.whitening(np.exp(logarithms))))[seen]
        covariance = colouring @ colouring.T + np.exp(2 * logarithms[3]) * np.eye(seen.sum())
        return -scipy.stats.multivariate_normal(cov=covariance).logpdf(survey.samples[seen]) / seen.sum()

    value, gradient = od.jit(od.value_and_grad(survey.surprise))(point)
    assert value == pytest.approx(by_scipy(point), rel=1e-11)
    slope = (by_scipy(point + 1e-5 * direction) - by_scipy(point - 1e-5 * direction)) / 2e-5
    assert gradient @ direction == pytest.approx(slope, rel=1e-7)


def test_the_fit_finds_the_fields_parameters(tmp_path):
    survey = field_example["Survey"](side=100)
    parameters = field_example["fit"](survey)
    np.testing.assert_allclose(parameters, list(field_example["TRUTH"].values()), 0.3)
    field_example["draw"](survey, parameters).savefig(tmp_path / "field.png")


def test_a_tiny_plate_comes_to_fit_its_readings(tmp_path):
    example = runpy.run_path(str(ROOT / "examples" / "conductivity.py"))
    plate = example["Plate"](side=5)
    found, history = example["recover"](plate, 15)
    assert history[-1] < history[0] / 10
    example["draw"](plate, found, history).savefig(tmp_path / "conductivity.png", dpi=20)
