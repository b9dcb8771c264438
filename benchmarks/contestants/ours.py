"""opsdialect: each workload as it is written on paper, under one `jit`."""

from functools import partial
from typing import Any

import numpy as np

import opsdialect as od
from benchmarks import device
from benchmarks.contestants import Variants, conjugate_gradient_step
from benchmarks.workloads import CG_STEPS, flip_matrix
from opsdialect.runtime.cuda import driver as cuda


def to_numpy(x: Any) -> Any:
    return np.asarray(x.values if isinstance(x, od.SparseArray) else x)


def synchronize() -> None:
    cuda.device().synchronize()


def _jitted(function: Any, *arguments: Any) -> Variants:
    yield "jit", partial(od.jit(function), *(od.asarray(x, device=device.name) for x in arguments))


def _value_and_gradients(loss: Any, variables: tuple[Any, ...], constants: tuple[Any, ...] = ()) -> Variants:
    def step(*arguments: Any) -> Any:
        value, gradients = od.value_and_grad(loss, tuple(range(len(variables))))(*arguments)
        return value, *gradients

    return _jitted(step, *variables, *constants)


def _value_and_pullback(function: Any, arguments: tuple[Any, ...], cotangent: Any) -> Variants:
    def step(*arguments: Any) -> Any:
        value, pullback = od.vjp(function, *arguments[:-1])
        return value, *pullback(arguments[-1])

    return _jitted(step, *arguments, cotangent)


def remainder_grad(x: Any, y: Any, g: Any) -> Variants:
    return _value_and_pullback(od.remainder, (x, y), g)


def abs_chain(x: Any) -> Variants:
    return _value_and_gradients(lambda x: od.sum(od.abs((x * 2 + 1) / 3 - 0.5) * od.tanh(x)), (x,))


def complex_unary(name: str, matrix: Any, g: Any) -> Variants:
    A = od.asarray(matrix)
    return _value_and_pullback(getattr(od, name), (A,), A.with_values(g))


def fused_complex(A: Any, x: Any) -> Variants:
    return _value_and_gradients(lambda A, x: od.sum(od.abs(od.tanh(od.sin(A) * 0.5) @ x) ** 2), (A, x))


def spmv(A: Any, x: Any) -> Variants:
    return _jitted(lambda A, x: (A @ x,), A, x)


spmm = matmul = spmv


def sddmm(A: Any, x: Any) -> Variants:
    return _jitted(lambda A, x: (A * (x @ x.T),), A, x)


def attention(A: Any, q: Any, k: Any, v: Any) -> Variants:
    def loss(q: Any, k: Any, v: Any, A: Any) -> Any:
        return od.sum((od.sparse.softmax(A * (q @ k.T)) @ v) ** 2)

    return _value_and_gradients(loss, (q, k, v), (A,))


def gcn(A: Any, X: Any, targets: Any, w1: Any, w2: Any) -> Variants:
    def loss(w1: Any, w2: Any, A: Any, X: Any, targets: Any) -> Any:
        hidden = od.nn.relu(A @ (X @ w1))
        return -od.sum(targets * od.nn.log_softmax(A @ (hidden @ w2)))

    return _value_and_gradients(loss, (w1, w2), (A, X, targets))


def cg(A: Any, b: Any) -> Variants:
    def solve(A: Any, b: Any) -> Any:
        first = od.zeros_like(b), b, b, b @ b
        return od.fori_loop(0, CG_STEPS, lambda _, state: conjugate_gradient_step(lambda p: A @ p, state), first)[:1]

    return _jitted(solve, A, b)


def spin_chain(energies: Any, start: Any, target: Any, pulses: Any) -> Variants:
    def fidelity(pulses: Any, energies: Any, flips: Any, start: Any, target: Any) -> Any:
        coupling = od.sparse.diags(energies)

        def step(state: Any, pulse: Any) -> Any:
            hamiltonian = coupling + flips.with_values(pulse[flips.values])
            return od.linalg.expm_multiply(-1j * hamiltonian, state), None

        return od.abs(target.conj() @ od.scan(step, start, pulses)[0]) ** 2

    return _value_and_gradients(fidelity, (pulses,), (energies, flip_matrix(pulses.shape[1]), start, target))
