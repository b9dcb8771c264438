"""PyTorch in eager mode."""

from functools import partial
from typing import Any

import torch

from benchmarks.contestants import Variants
from benchmarks.contestants.torch_formulas import (
    PRODUCTS,
    Matrix,
    abs_chain_loss,
    attention_loss,
    gcn_loss,
    tensors,
    value_and_gradients,
)
from benchmarks.contestants.torch_formulas import synchronize as synchronize
from benchmarks.contestants.torch_formulas import to_numpy as to_numpy
from benchmarks.workloads import CG_STEPS


def _autograd(function: Any, *variables: Any, cotangent: Any = None) -> Any:
    given = None if cotangent is None else torch.tensor(cotangent)
    return partial(value_and_gradients, function, tensors(*variables, requires_grad=True), given)


def remainder_grad(x: Any, y: Any, g: Any) -> Variants:
    yield "autograd", _autograd(torch.remainder, x, y, cotangent=g)


def abs_chain(x: Any) -> Variants:
    yield "autograd", _autograd(abs_chain_loss, x)


def complex_unary(name: str, A: Any, g: Any) -> Variants:
    yield "values", _autograd(getattr(torch, name), A.data, cotangent=g)


def fused_complex(matrix: Any, x: Any) -> Variants:
    A = Matrix(matrix)

    def loss(values: Any, x: Any) -> Any:
        return torch.view_as_real(A.times_by_gathers(torch.tanh(torch.sin(values) * 0.5), x)).square().sum()

    yield "gathers", _autograd(loss, matrix.data, x)


def spmv(matrix: Any, vector: Any) -> Variants:
    A, x = Matrix(matrix), torch.tensor(vector)
    yield "csr", lambda: (A.csr @ x,)


def spmm(matrix: Any, features: Any) -> Variants:
    A, x = Matrix(matrix), torch.tensor(features)
    yield "csr", lambda: (A.csr @ x,)
    yield "sparse.mm with reduce", lambda: (torch.sparse.mm(A.csr, x, "sum"),)
    yield "embedding_bag", lambda: (A.times_by_bags(A.values, x),)


def sddmm(matrix: Any, features: Any) -> Variants:
    A, x = Matrix(matrix), torch.tensor(features)
    yield "sampled_addmm", lambda: (torch.sparse.sampled_addmm(A.csr, x, x.T, beta=0).values().mul_(A.values),)


class _SampledProduct(torch.autograd.Function):
    """The values of `x @ y.T` on a pattern, by the sparse kernels in both directions."""

    @staticmethod
    def forward(context: Any, A: Matrix, x: Any, y: Any) -> Any:
        context.A = A
        context.save_for_backward(x, y)
        return torch.sparse.sampled_addmm(A.csr, x, y.T, beta=0).values()

    @staticmethod
    def backward(context: Any, *cotangents: Any) -> Any:
        (x, y), A, (g,) = context.saved_tensors, context.A, cotangents
        return None, A.times_by_bags(g, y), A.transposed.times_by_bags(g.index_select(0, A.order), x)


class _Product(torch.autograd.Function):
    """A matrix with the given values times a dense one, by the sparse kernels in both directions."""

    @staticmethod
    def forward(context: Any, A: Matrix, values: Any, x: Any) -> Any:
        context.A = A
        context.save_for_backward(values, x)
        return A.times_by_bags(values, x)

    @staticmethod
    def backward(context: Any, *cotangents: Any) -> Any:
        (values, x), A, g = context.saved_tensors, context.A, cotangents[0].contiguous()
        dvalues = torch.sparse.sampled_addmm(A.csr, g, x.T, beta=0).values() if values.requires_grad else None
        return None, dvalues, A.transposed.times_by_bags(values.index_select(0, A.order), g)


class _PlannedMatrix(Matrix):
    """A matrix whose transpose is made ahead, as graph libraries do."""

    def __init__(self, matrix: Any) -> None:
        super().__init__(matrix)
        self.transposed, self.order = Matrix(matrix.T.tocsr()), torch.argsort(self.columns, stable=True)

    def sampled(self, x: Any, y: Any) -> Any:
        return self.values * _SampledProduct.apply(self, x, y)


def attention(matrix: Any, q: Any, k: Any, v: Any) -> Variants:
    yield "embedding_bag", _autograd(partial(attention_loss, Matrix.times_by_bags, Matrix(matrix)), q, k, v)
    yield "custom functions", _autograd(partial(attention_loss, _Product.apply, _PlannedMatrix(matrix)), q, k, v)


def gcn(A: Any, X: Any, targets: Any, w1: Any, w2: Any) -> Variants:
    constants = _PlannedMatrix(A), _PlannedMatrix(X), torch.tensor(targets)
    products = {**PRODUCTS, "csr": lambda A, values, x: A.csr @ x, "custom functions": _Product.apply}
    for label, times in products.items():
        yield label, _autograd(partial(gcn_loss, times, *constants), w1, w2)


def matmul(left: Any, right: Any) -> Variants:
    a, b = tensors(left, right)
    yield "@", lambda: (a @ b,)


def cg(matrix: Any, vector: Any) -> Variants:
    A, b = Matrix(matrix), torch.tensor(vector)

    def solve() -> Any:
        x, r, p, q, squared = torch.zeros_like(b), b.clone(), b.clone(), torch.zeros_like(b), b @ b
        for _ in range(CG_STEPS):
            torch.addmv(q, A.csr, p, beta=0, out=q)
            alpha = squared / (p @ q)
            x.addcmul_(p, alpha)
            r.addcmul_(q, alpha, value=-1)
            previous, squared = squared, r @ r
            torch.addcmul(r, p, squared / previous, out=p)
        return (x,)

    yield "csr, in place", solve
