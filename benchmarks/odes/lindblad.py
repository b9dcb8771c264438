"""A driven chain of spins that decay: the gradient of its last excitation for the harmonics of the drive.

Each contestant takes the number of spins, and gives a function of those harmonics. Both use Dormand and Prince's pair.
"""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

_END, _RTOL, _ATOL, _DECAY, _HARMONICS = 10.0, 1e-6, 1e-8, 0.05, 8


def argument(spins: int) -> Any:
    return np.random.default_rng(0).normal(size=_HARMONICS) / 2


def _model(spins: int, xp: Any) -> tuple[Callable[[Any, Any, Any], Any], Any, Any]:
    """The slope of the density matrix, that matrix at the start, and the excitation of each basis state."""
    lowerings = [
        functools.reduce(np.kron, [np.eye(2, k=1) if n == spin else np.eye(2) for n in range(spins)])
        for spin in range(spins)
    ]
    counts = [a.T @ a for a in lowerings]
    hopping = sum((a.T @ b + b.T @ a for a, b in itertools.pairwise(lowerings)), np.zeros_like(counts[0]))
    drift = hopping + sum((0.3 * n - 0.5j * _DECAY) * count for n, count in enumerate(counts))
    drive, jumps = lowerings[0] + lowerings[0].T + 0j, np.sqrt(_DECAY) * np.array(lowerings, complex)
    adjoints, frequencies = jumps.conj().transpose(0, 2, 1).copy(), np.pi / _END * np.arange(1, _HARMONICS + 1)

    def slope(t: Any, rho: Any, harmonics: Any) -> Any:
        H = drift + xp.sum(harmonics * xp.sin(frequencies * t)) * drive
        return -1j * (H @ rho - rho @ H.conj().T) + xp.sum(jumps @ rho @ adjoints, axis=0)

    ground = np.zeros_like(drift)
    ground[0, 0] = 1
    return slope, ground, np.sum(counts, axis=0).diagonal().copy()


def ours(spins: int) -> Callable[[Any], Any]:
    import opsdialect as od
    from opsdialect.scipy.integrate import solve_ivp

    slope, ground, excitations = _model(spins, od)

    def excitation(harmonics: Any) -> Any:
        def flat(t: Any, y: Any) -> Any:
            return slope(t, y.reshape(ground.shape), harmonics).ravel()

        last = solve_ivp(flat, (0, _END), ground.ravel(), rtol=_RTOL, atol=_ATOL).y[:, -1]
        return last.reshape(ground.shape).diagonal().real @ excitations

    return od.jit(od.grad(excitation))


def diffrax_dopri5(spins: int) -> Callable[[Any], Any]:
    import diffrax
    import jax

    jax.config.update("jax_enable_x64", True)
    slope, ground, excitations = _model(spins, jax.numpy)
    controller = diffrax.PIDController(rtol=_RTOL, atol=_ATOL)
    adjoint = diffrax.RecursiveCheckpointAdjoint(checkpoints=256)  # enough for every step, which is quickest

    def excitation(harmonics: Any) -> Any:
        problem = diffrax.ODETerm(slope), diffrax.Dopri5(), 0.0, _END, None, jax.numpy.asarray(ground), harmonics
        last = diffrax.diffeqsolve(*problem, stepsize_controller=controller, adjoint=adjoint).ys[-1]
        return last.diagonal().real @ excitations

    gradient = jax.jit(jax.grad(excitation))
    return lambda harmonics: gradient(harmonics).block_until_ready()
