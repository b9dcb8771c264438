"""COO of any rank, batched CSR, and dense trailing axes."""

import numpy as np
import pytest
from formulas import cases, check_derivatives, check_values, name_of, random_array
from support import assert_equal, dense, normal

import opsdialect as od


@pytest.mark.parametrize(
    ("shape", "format", "trailing"),
    [
        ((12,), "coo", ()),
        ((3, 4, 5), "csr", ()),
        ((2, 3, 1, 4), "coo", ()),
        ((6,), "coo", (2, 3)),
        ((4, 5), "csr", (3,)),
    ],
)
def test_values_in_any_layout(rng, shape, format, trailing):
    whole = (*shape, *trailing)
    given = {name: random_array(rng, shape, float, format, trailing) for name in "AB"}
    given |= {"v": normal(rng, whole[-1], complex), "d": normal(rng, whole), "rows": np.array([1, 0, 1])}
    dense_results = [
        lambda xp, A: xp.to_dense(A),
        lambda A: A.sum(axis=0),
        lambda A: A.max(axis=-1),
        lambda A: A.mean(),
        lambda A, v: A @ v,
    ]
    sparse_results = [
        lambda A, B: A - B,
        lambda A, B, d: A * B * d,
        lambda A: A.T,
        lambda A: A.reshape(2, -1),
        lambda A, rows: A[rows],
        lambda A: A[..., :0:-2],
        lambda xp, A: xp.sparse.softmax(A, axis=0),
    ]
    check_values(dense_results, given)
    check_values(sparse_results, given, sparse=True)
    assert_equal(given["A"].to_scipy().toarray(), dense(given["A"]))


DENSE = [
    lambda batch, y: batch @ y,
    lambda batch, x: x[0].T @ batch,
    lambda matrix, y: matrix @ y,
    lambda xp, batch, x, y: xp.sparse.softmax(batch * (x @ y.mT)) @ y,
    lambda xp, heads, h: (xp.sparse.softmax(heads, axis=1)[..., None] * h).sum(axis=1),
    lambda four: four.sum(axis=(0, 2)),
    lambda vector, y: vector @ y,
]
SPARSE = [
    lambda batch, matrix: batch @ matrix.T,
    lambda batch, matrix: batch + matrix,
    lambda matrix, vector: matrix @ vector,
    lambda xp, matrix, x, h: xp.sparse.sample(matrix[..., None], (x.transpose(1, 0, 2)[:, None] * h).sum(axis=-1)),
    lambda four: four.transpose(2, 0, 3, 1)[1:, 0],
]


@pytest.mark.parametrize(("formula", "sparse"), cases(dense=DENSE, sparse=SPARSE), ids=name_of)
def test_derivatives(rng, formula, sparse):
    given = {
        "vector": random_array(rng, (6,), density=0.7),
        "matrix": random_array(rng, (5, 6), format="csr"),
        "batch": random_array(rng, (3, 5, 6), format="csr"),
        "heads": random_array(rng, (5, 6), format="csr", trailing=(3,)),
        "four": random_array(rng, (2, 3, 4, 5), complex),
        **{name: normal(rng, shape) for name, shape in {"x": (3, 5, 2), "y": (3, 6, 2), "h": (6, 3, 2)}.items()},
    }
    check_derivatives(rng, formula, given, sparse)


def test_batches_may_differ_in_their_number_of_entries():
    A = od.sparse.csr([1.0, 2, 3, 4], [2, 0, 1, 1], [0, 2, 3, 3, 3, 3, 4], (3, 2, 3))
    assert_equal(A @ np.array([1.0, 10, 100]), [[102.0, 30], [0, 0], [0, 40]])


def test_a_shape_beyond_64_bits_of_elements():
    size = 2**40
    A = od.sparse.coo([1.0, 2.0], [[5, size - 1], [size - 1, 5]], (size, size))
    both, total = od.jit(lambda A: (A + 10 * A.T, od.sum(A * A.T)))(A)
    assert_equal(both.values, [21.0, 12.0])
    assert total == 4


def test_operands_may_differ_in_their_dense_trailing_axes(rng):
    x, y = np.maximum(rng.normal(size=(2, 4, 5, 3)), 0)
    thick, thin = od.sparse.from_dense(x, sparse_rank=2), od.sparse.from_dense(y)
    total, product = od.jit(lambda A, B: ((A + B).to_dense(), (B * A).to_dense()))(thick, thin)
    np.testing.assert_array_equal(total, x + y)
    np.testing.assert_array_equal(product, x * y)
