"""The value and the sparse gradient of sum(|sin(A / 100)| mod 0.75) for a complex matrix, in one compiled pass."""

import argparse

import numpy as np
import scipy.sparse
from matplotlib.figure import Figure

import opsdialect as od


def loss(A):
    return od.sum(od.abs(od.sin(A / 100)) % 0.75)


def loss_in_numpy(values):
    return np.sum(np.abs(np.sin(values / 100)) % 0.75)


def draw(values, gradient):
    figure = Figure((6, 5), layout="constrained")
    axes = figure.subplots()
    terms = axes.scatter(values.real, values.imag, 12, np.abs(np.sin(values / 100)) % 0.75)
    axes.quiver(values.real[::25], values.imag[::25], gradient.real[::25], gradient.imag[::25], color="orangered")
    axes.set(title="The entries of A, and the gradient at some", xlabel="real part", ylabel="imaginary part", aspect=1)
    figure.colorbar(terms, label="|sin(A / 100)| mod 0.75")
    return figure


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("picture", nargs="?", default="wrapped_phase.png", help="where to save it (default: %(default)s)")
picture = parser.parse_args().picture

rng = np.random.default_rng(0)
matrix = 100 * scipy.sparse.random_array((1000, 1000), density=0.005, format="csr", dtype=complex, rng=rng)
A = od.asarray(matrix)  # checked and sorted once

value, gradient = od.jit(od.value_and_grad(loss))(A)
print(f"A        {A}")
print(f"value    {value:.9f}  (NumPy: {loss_in_numpy(A.values):.9f})")
print(f"gradient {gradient}, beginning {gradient.values[0]:.6f}")

# The gradient is dL/dx + i dL/dy, so the slope along a direction is the real inner product with it.
direction, step = rng.standard_normal(A.nnz) + 1j * rng.standard_normal(A.nnz), 1e-5
slope = np.vdot(gradient.values, direction).real
difference = (loss_in_numpy(A.values + step * direction) - loss_in_numpy(A.values - step * direction)) / (2 * step)
print(f"slope    {slope:.6f}  (finite difference: {difference:.6f})")

np.testing.assert_allclose(value, loss_in_numpy(A.values), rtol=1e-12)
np.testing.assert_allclose(slope, difference, rtol=1e-6)

draw(A.values, gradient.values).savefig(picture)
print(f"saved {picture}")
