"""`torch.compile`. It makes no code for complex numbers or sparse tensors, and calls the eager dense product."""

from functools import partial
from typing import Any

import torch

from benchmarks.contestants import Variants, conjugate_gradient_step
from benchmarks.contestants.torch_formulas import Matrix, abs_chain_loss, attention_loss, gcn_loss, tensors
from benchmarks.contestants.torch_formulas import synchronize as synchronize
from benchmarks.contestants.torch_formulas import to_numpy as to_numpy
from benchmarks.workloads import CG_STEPS


def _compiled(label: str, function: Any, *arrays: Any) -> Variants:
    torch.compiler.reset()  # the rows share code objects, for each of which only a few programs are kept
    yield label, partial(torch.compile(function, fullgraph=True, dynamic=False), *tensors(*arrays))


def _value_and_gradients(label: str, loss: Any, *variables: Any) -> Variants:
    """Both directions in one graph, where they can fuse."""

    def step(*variables: Any) -> Any:
        gradients, value = torch.func.grad_and_value(loss, tuple(range(len(variables))))(*variables)
        return value, *gradients

    return _compiled(label, step, *variables)


def remainder_grad(x: Any, y: Any, g: Any) -> Variants:
    def step(x: Any, y: Any, g: Any) -> Any:
        value, pullback = torch.func.vjp(torch.remainder, x, y)[:2]
        return value, *pullback(g)

    return _compiled("one graph", step, x, y, g)


def abs_chain(x: Any) -> Variants:
    return _value_and_gradients("one graph", abs_chain_loss, x)


def spmv(matrix: Any, x: Any) -> Variants:
    if matrix.dtype.kind != "c":
        A = Matrix(matrix)
        yield from _compiled("gathers", lambda x: (A.times_by_gathers(A.values, x),), x)


spmm = spmv


def sddmm(matrix: Any, x: Any) -> Variants:
    A = Matrix(matrix)
    return _compiled("gathers", lambda x: (A.sampled(x, x),), x)


def attention(matrix: Any, q: Any, k: Any, v: Any) -> Variants:
    return _value_and_gradients("gathers", partial(attention_loss, Matrix.times_by_gathers, Matrix(matrix)), q, k, v)


def gcn(A: Any, X: Any, targets: Any, w1: Any, w2: Any) -> Variants:
    loss = partial(gcn_loss, Matrix.times_by_gathers, Matrix(A), Matrix(X), torch.tensor(targets))
    return _value_and_gradients("gathers", loss, w1, w2)


def cg(matrix: Any, vector: Any) -> Variants:
    """One step is compiled: with the sparse product inside it, or with the eager one as a break in the graph."""
    A, b = Matrix(matrix), torch.tensor(vector)

    def solve(step: Any) -> Any:
        state = torch.zeros_like(b), b.clone(), b.clone(), b @ b
        for _ in range(CG_STEPS):
            state = step(state)
        return state[:1]

    products = {"gathers": partial(A.times_by_gathers, A.values), "csr": torch.compiler.disable(lambda p: A.csr @ p)}
    for label, times in products.items():
        torch.compiler.reset()
        yield label, partial(solve, partial(torch.compile(conjugate_gradient_step, dynamic=False), times))
