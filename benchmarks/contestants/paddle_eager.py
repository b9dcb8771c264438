"""Paddle in eager mode. Its sparse products need a GPU, so these are the graph operations on bare values."""

import os
from typing import Any

import numpy as np
import paddle

from benchmarks.contestants import Variants, conjugate_gradient_step
from benchmarks.workloads import CG_STEPS, entry_rows

paddle.set_device("cpu")
paddle.base.core.set_num_threads(os.cpu_count())  # the default is one


def to_numpy(x: Any) -> Any:
    return x.numpy()


class _Matrix:
    def __init__(self, matrix: Any) -> None:
        self.size, self.values = matrix.shape[0], paddle.to_tensor(matrix.data)
        self.rows = paddle.to_tensor(entry_rows(matrix))
        self.columns = paddle.to_tensor(matrix.indices.astype(np.int32))

    def times_by_gathers(self, values: Any, x: Any) -> Any:
        terms = (values if x.ndim == 1 else values.unsqueeze(1)) * paddle.gather(x, self.columns)
        if terms.is_complex():
            return paddle.as_complex(paddle.geometric.segment_sum(paddle.as_real(terms), self.rows))
        return paddle.geometric.segment_sum(terms, self.rows)

    def times_by_messages(self, values: Any, x: Any) -> Any:
        return paddle.geometric.send_ue_recv(x, values.unsqueeze(1), self.columns, self.rows, "mul", "sum", self.size)

    def sampled(self, x: Any, y: Any) -> Any:
        """The values of `self * (x @ y.T)`."""
        return self.values * paddle.geometric.send_uv(x, y, self.rows, self.columns, "mul").sum(1)


_PRODUCTS = {"gathers": _Matrix.times_by_gathers, "send_ue_recv": _Matrix.times_by_messages}


def _autograd(function: Any, *arrays: Any, cotangent: Any = None) -> Any:
    variables = [paddle.to_tensor(array, stop_gradient=False) for array in arrays]
    given = None if cotangent is None else paddle.to_tensor(cotangent)

    def step() -> Any:
        value = function(*variables)
        return value, *paddle.grad(value, variables, given)

    return step


def remainder_grad(x: Any, y: Any, g: Any) -> Variants:
    yield "autograd", _autograd(paddle.remainder, x, y, cotangent=g)


def abs_chain(x: Any) -> Variants:
    yield "autograd", _autograd(lambda x: paddle.sum(paddle.abs((x * 2 + 1) / 3 - 0.5) * paddle.tanh(x)), x)


def complex_unary(name: str, A: Any, g: Any) -> Variants:
    yield "values", _autograd(getattr(paddle, name), A.data, cotangent=g)


def fused_complex(matrix: Any, x: Any) -> Variants:
    A = _Matrix(matrix)

    def loss(values: Any, x: Any) -> Any:
        return paddle.as_real(A.times_by_gathers(paddle.tanh(paddle.sin(values) * 0.5), x)).square().sum()

    yield "gathers", _autograd(loss, matrix.data, x)


def spmv(matrix: Any, vector: Any) -> Variants:
    A, x = _Matrix(matrix), paddle.to_tensor(vector)
    yield "gathers", lambda: (A.times_by_gathers(A.values, x),)


def spmm(matrix: Any, features: Any) -> Variants:
    A, x = _Matrix(matrix), paddle.to_tensor(features)
    for label, times in _PRODUCTS.items():
        yield label, lambda times=times: (times(A, A.values, x),)


def sddmm(matrix: Any, features: Any) -> Variants:
    A, x = _Matrix(matrix), paddle.to_tensor(features)
    yield "send_uv", lambda: (A.sampled(x, x),)


def attention(matrix: Any, q: Any, k: Any, v: Any) -> Variants:
    A = _Matrix(matrix)
    for label, times in _PRODUCTS.items():

        def loss(q: Any, k: Any, v: Any, times: Any = times) -> Any:
            scores = A.sampled(q, k)
            weights = paddle.exp(scores - paddle.gather(paddle.geometric.segment_max(scores.detach(), A.rows), A.rows))
            weights = weights / paddle.gather(paddle.geometric.segment_sum(weights, A.rows), A.rows)
            return times(A, weights, v).square().sum()

        yield label, _autograd(loss, q, k, v)


def gcn(adjacency: Any, features: Any, shares: Any, w1: Any, w2: Any) -> Variants:
    A, X, targets = _Matrix(adjacency), _Matrix(features), paddle.to_tensor(shares)
    times = _Matrix.times_by_gathers  # the gradient of send_ue_recv raises when the edge values are constants

    def loss(w1: Any, w2: Any) -> Any:
        hidden = paddle.nn.functional.relu(times(A, A.values, times(X, X.values, w1)))
        return -paddle.sum(targets * paddle.nn.functional.log_softmax(times(A, A.values, hidden @ w2)))

    yield "gathers", _autograd(loss, w1, w2)


def matmul(left: Any, right: Any) -> Variants:
    a, b = paddle.to_tensor(left), paddle.to_tensor(right)
    yield "@", lambda: (a @ b,)


def cg(matrix: Any, vector: Any) -> Variants:
    A, b = _Matrix(matrix), paddle.to_tensor(vector)

    def solve() -> Any:
        state = paddle.zeros_like(b), b, b, b.dot(b)
        for _ in range(CG_STEPS):
            state = conjugate_gradient_step(lambda p: A.times_by_gathers(A.values, p), state)
        return state[:1]

    yield "gathers", solve
