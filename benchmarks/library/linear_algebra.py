"""Gradients through dense factorisations, and stacks of small matrices."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from benchmarks.library.row import (
    Call,
    Row,
    gradients_by_jax,
    gradients_by_opsdialect,
    gradients_by_torch,
    jitted_by_jax,
)

STACK = 20_000
EIGH_SIDE = 250


# A Gaussian process, differentiated in the logarithms of its amplitude, length and noise


def _observations(points: int) -> list[np.ndarray]:
    """The parameters, the squared distances, which a fit computes once, and the observed values."""
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, (points, 3))
    return [np.log([1.5, 0.8, 0.1]), ((x[:, None] - x) ** 2).sum(-1), np.sin(x.sum(1)) + 0.2 * rng.normal(size=points)]


def _likelihood(xp: Any, solve_lower: Callable[..., Any], parameters: Any, distances: Any, y: Any) -> Any:
    amplitude, length, noise = xp.exp(parameters)
    covariance = amplitude * xp.exp(distances * (-0.5 / length**2)) + noise * xp.eye(len(y), dtype=y.dtype)
    factor = xp.linalg.cholesky(covariance)
    return -0.5 * (solve_lower(factor, y) ** 2).sum() - xp.log(xp.diagonal(factor)).sum()


def _process_by_opsdialect(*inputs: np.ndarray) -> Call:
    import opsdialect as od
    from opsdialect.scipy.linalg import solve_triangular

    return gradients_by_opsdialect(partial(_likelihood, od, partial(solve_triangular, lower=True)), 1, inputs)


def _process_by_jax(*inputs: np.ndarray) -> Call:
    import jax.numpy as jnp
    from jax.scipy.linalg import solve_triangular

    return gradients_by_jax(partial(_likelihood, jnp, partial(solve_triangular, lower=True)), 1, inputs)


def _process_by_torch(*inputs: np.ndarray) -> Call:
    import torch

    def solve_lower(factor: Any, y: Any) -> Any:
        return torch.linalg.solve_triangular(factor, y[:, None], upper=False)

    return gradients_by_torch(partial(_likelihood, torch, solve_lower), 1, inputs)


# Eigenvalues and eigenvectors


def _matrix_and_weights() -> list[np.ndarray]:
    return list(np.random.default_rng(0).normal(size=(2, EIGH_SIDE, EIGH_SIDE)) / np.sqrt(EIGH_SIDE))


def _spectral_loss(xp: Any, a: Any, weights: Any) -> Any:
    """It does not depend on the vectors' signs, nor on which triangle a library reads."""
    values, vectors = xp.linalg.eigh(a + a.T)
    return xp.sin(values).sum() + (weights * vectors**2).sum()


def _spectrum_by_opsdialect(*inputs: np.ndarray) -> Call:
    return gradients_by_opsdialect(partial(_spectral_loss, np), 1, inputs)


def _spectrum_by_jax(*inputs: np.ndarray) -> Call:
    import jax.numpy as jnp

    return gradients_by_jax(partial(_spectral_loss, jnp), 1, inputs)


def _spectrum_by_torch(*inputs: np.ndarray) -> Call:
    import torch

    return gradients_by_torch(partial(_spectral_loss, torch), 1, inputs)


# Stacks. Their gradients are those of the sum of the squared results, in every operand.


def _stack(function: str, side: int) -> list[np.ndarray]:
    """Well conditioned, with the rows in any order so that pivots are needed."""
    rng = np.random.default_rng(0)
    order = rng.random((STACK, side)).argsort()
    matrices = rng.uniform(-1, 1, (STACK, side, side)) / side + 1.5 * np.eye(side)[order]
    return [matrices, rng.normal(size=(STACK, side, 1))] if function == "solve" else [matrices]


def _values(xp: Any, function: str) -> Callable[..., Any]:
    return lambda *operands: (getattr(xp.linalg, function)(*operands),)


def _squares(xp: Any, function: str) -> Callable[..., Any]:
    return lambda *operands: (getattr(xp.linalg, function)(*operands) ** 2).sum()


def _stack_by_numpy(function: str, *inputs: np.ndarray) -> Call:
    return partial(_values(np, function), *inputs)


def _stack_by_opsdialect(function: str, *inputs: np.ndarray) -> Call:
    import opsdialect as od

    return partial(od.jit(_values(od, function)), *inputs)


def _stack_by_jax(function: str, *inputs: np.ndarray) -> Call:
    import jax.numpy as jnp

    return jitted_by_jax(_values(jnp, function), inputs)


def _stack_gradients_by_opsdialect(function: str, *inputs: np.ndarray) -> Call:
    return gradients_by_opsdialect(_squares(np, function), len(inputs), inputs)


def _stack_gradients_by_jax(function: str, *inputs: np.ndarray) -> Call:
    import jax.numpy as jnp

    return gradients_by_jax(_squares(jnp, function), len(inputs), inputs)


def _stack_rows(prefix: str, contestants: dict[str, Callable[..., Call]]) -> Iterator[Row]:
    for function, plural in (("solve", "solves"), ("inv", "inverses"), ("det", "determinants")):
        calls: dict[str, Callable[..., Call]] = {key: partial(make, function) for key, make in contestants.items()}
        for n in (3, 6):
            yield Row(f"{prefix}{STACK:,} {plural}, {n} x {n}", 5, partial(_stack, function, n), calls)


_PROCESS = {"opsdialect": _process_by_opsdialect, "jax": _process_by_jax, "torch": _process_by_torch}
_SPECTRUM = {"opsdialect": _spectrum_by_opsdialect, "jax": _spectrum_by_jax, "torch": _spectrum_by_torch}

ROWS: list[Row] = [
    *(
        Row(f"Gradient of a Gaussian process, {n:,} points", 1.3, partial(_observations, n), _PROCESS)
        for n in (400, 2000)
    ),
    Row(f"Gradient of a loss on eigh, {EIGH_SIDE} x {EIGH_SIDE}", 1, _matrix_and_weights, _SPECTRUM),
    *_stack_rows("", {"opsdialect": _stack_by_opsdialect, "numpy": _stack_by_numpy, "jax": _stack_by_jax}),
    *_stack_rows("Gradient of ", {"opsdialect": _stack_gradients_by_opsdialect, "jax": _stack_gradients_by_jax}),
]
