"""What eager and compiled PyTorch have in common: the formulas, and the ways to write a sparse product."""

from typing import Any

import numpy as np
import torch

from benchmarks import device
from benchmarks.workloads import entry_rows

if device.name != "cpu":  # a default device slows every call a little
    torch.set_default_device(device.name)
synchronize = torch.cuda.synchronize


def to_numpy(x: Any) -> Any:
    return (x.values() if x.layout == torch.sparse_csr else x).detach().resolve_conj().cpu().numpy()


def tensors(*arrays: Any, requires_grad: bool = False) -> list[Any]:
    return [torch.tensor(array, requires_grad=requires_grad) for array in arrays]


def value_and_gradients(function: Any, variables: list[Any], cotangent: Any = None) -> Any:
    value = function(*variables)
    return value, *torch.autograd.grad(value, variables, cotangent)


class Matrix:
    """A SciPy matrix, as a sparse tensor and as bare arrays."""

    def __init__(self, matrix: Any) -> None:
        self.size = matrix.shape[0]
        indices = (entry_rows(matrix), matrix.indices, matrix.indptr)
        self.rows, self.columns, self.pointers = tensors(*(array.astype(np.int64) for array in indices))
        self.values = torch.tensor(matrix.data)
        parts = tensors(matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32), matrix.data)
        self.csr = torch.sparse_csr_tensor(*parts, size=matrix.shape, check_invariants=True)

    def row_sums(self, terms: Any) -> Any:
        return terms.new_zeros(self.size, *terms.shape[1:]).index_add_(0, self.rows, terms)

    def times_by_gathers(self, values: Any, x: Any) -> Any:
        return self.row_sums((values if x.ndim == 1 else values[:, None]) * x.index_select(0, self.columns))

    def times_by_bags(self, values: Any, x: Any) -> Any:
        return torch.nn.functional.embedding_bag(
            self.columns, x, self.pointers, mode="sum", per_sample_weights=values, include_last_offset=True
        )

    def sampled(self, x: Any, y: Any) -> Any:
        """The values of `self * (x @ y.T)`."""
        return self.values * (x.index_select(0, self.rows) * y.index_select(0, self.columns)).sum(1)

    def softmax(self, scores: Any) -> Any:
        largest = scores.new_full((self.size,), -torch.inf).scatter_reduce_(0, self.rows, scores.detach(), "amax")
        weights = torch.exp(scores - largest.index_select(0, self.rows))
        return weights / self.row_sums(weights).index_select(0, self.rows)


PRODUCTS = {"gathers": Matrix.times_by_gathers, "embedding_bag": Matrix.times_by_bags}


def abs_chain_loss(x: Any) -> Any:
    return torch.sum(torch.abs((x * 2 + 1) / 3 - 0.5) * torch.tanh(x))


def attention_loss(times: Any, A: Matrix, q: Any, k: Any, v: Any) -> Any:
    return times(A, A.softmax(A.sampled(q, k)), v).square().sum()


def gcn_loss(times: Any, A: Matrix, X: Matrix, targets: Any, w1: Any, w2: Any) -> Any:
    hidden = torch.relu(times(A, A.values, times(X, X.values, w1)))
    return -torch.sum(targets * torch.log_softmax(times(A, A.values, hidden @ w2), 1))
