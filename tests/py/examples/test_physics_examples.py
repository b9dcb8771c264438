"""The lens and the spin chain in examples/, at small sizes."""

import functools
import itertools
import runpy

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
import scipy.sparse.linalg
from support import ROOT
from threadpoolctl import threadpool_limits

import opsdialect as od

EXAMPLES = ROOT / "examples"
lens_example, chain_example = (runpy.run_path(str(EXAMPLES / name)) for name in ("lens.py", "spin_chain.py"))
LENS, CHAIN = lens_example["Lens"](resolution=6), chain_example["Chain"](qubits=4)


@pytest.fixture(autouse=True, scope="module")
def one_blas_thread():
    with threadpool_limits(1, "blas"):
        yield


def intensity_by_scipy(design, frequency=1):
    permittivity = np.pad(design, LENS.margins, constant_values=1)
    helmholtz = LENS.laplacian.to_scipy() + scipy.sparse.diags_array(
        (2 * np.pi * frequency) ** 2 * permittivity.ravel()
    )
    field = scipy.sparse.linalg.spsolve(helmholtz, frequency * LENS.source.ravel()).reshape(permittivity.shape)
    return abs(field[LENS.focus]) ** 2


def fidelity_by_scipy(pulses):
    qubits = pulses.shape[1]
    X, Z = (
        [np.kron(np.kron(np.eye(2**i), pauli), np.eye(2 ** (qubits - 1 - i))) for i in range(qubits)]
        for pauli in ([[0, 1], [1, 0]], [[1, 0], [0, -1]])
    )
    state = functools.reduce(np.kron, [np.ones(2) / np.sqrt(2)] * qubits)
    for pulse in pulses:
        hamiltonian = -sum(a @ b for a, b in itertools.pairwise(Z)) - np.tensordot(pulse, X, 1)
        state = scipy.linalg.expm(-1j * chain_example["STEP_TIME"] * hamiltonian) @ state
    return abs(state[0] + state[-1]) ** 2 / 2


@pytest.mark.parametrize(
    ("objective", "reference", "shape"),
    [(LENS.intensity_at_focus, intensity_by_scipy, LENS.design_shape), (CHAIN.fidelity, fidelity_by_scipy, (5, 4))],
    ids=["lens", "spin_chain"],
)
def test_the_value_and_two_derivatives(objective, reference, shape):
    rng = np.random.default_rng(0)
    x, (u, v) = rng.uniform(1, 2, shape), rng.normal(size=(2, *shape))

    def slope(f, direction, step=1e-3):
        """A central difference of the fourth order."""
        weights = {-2: 1, -1: -8, 1: 8, 2: -1}
        return lambda x: sum(w * f(x + k * step * direction) for k, w in weights.items()) / (12 * step)

    value_and_gradient = od.jit(od.value_and_grad(objective))
    (value, gradient), (product,) = value_and_gradient(x), od.hvp(objective, (x,), (v,))
    assert value == pytest.approx(reference(x), rel=1e-10)
    assert np.vdot(gradient, u) == pytest.approx(slope(reference, u)(x), rel=1e-6)
    assert np.vdot(product, u) == pytest.approx(slope(slope(reference, u), v)(x), rel=1e-6)
    differences = slope(lambda x: value_and_gradient(x)[1], v)(x)
    np.testing.assert_allclose(product, differences, rtol=0, atol=1e-6 * abs(differences).max())


def test_the_lens_triples_the_intensity(tmp_path):
    design, history = lens_example["optimise"](LENS, np.ones(LENS.design_shape))
    assert history[-1] == pytest.approx(intensity_by_scipy(design))
    assert history[-1] > 3 * intensity_by_scipy(np.ones_like(design))
    lens_example["draw"](LENS, design, history).savefig(tmp_path / "lens.png")


@pytest.mark.thorough
def test_the_sweep_on_dasks_workers():
    pytest.importorskip("distributed")
    design, frequencies = np.full(LENS.design_shape, 1.5), np.linspace(0.8, 1.1, 7)
    found = lens_example["sweep"](6, design, frequencies)
    np.testing.assert_allclose(found, [intensity_by_scipy(design, frequency) for frequency in frequencies], 1e-10)


def test_the_pulses_entangle_the_chain():
    initial = np.full((16, 4), 2.0)
    pulses, _ = chain_example["optimise"](CHAIN, initial)
    assert fidelity_by_scipy(initial) < 0.5
    assert fidelity_by_scipy(pulses) > 0.99
