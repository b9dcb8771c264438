"""Generated matrices against SciPy. A new pattern needs no new code, so there are few shapes and many patterns."""

import functools

import numpy as np
import pytest
import scipy.sparse
from formulas import assert_canonical, assert_near, stored_softmax
from hypothesis import example, given, settings
from hypothesis import strategies as st
from support import assert_equal, dense

import opsdialect as od

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=40)


@st.composite
def matrices(draw, shape, format, imaginary=0):
    """Unsorted, with duplicates and explicit zeros, and with whole numbers, so that all arithmetic is exact."""
    places = [st.integers(0, max(extent - 1, 0)) for extent in shape]
    entry = st.tuples(*places, st.integers(-2, 2), st.integers(-2, 2))
    entries = np.reshape(draw(st.lists(entry, max_size=2 * shape[0] * shape[1])), (-1, 4))
    rows, columns, real, imag = entries.T.astype(width := draw(st.sampled_from([np.int32, np.int64])))
    values = real * 1.0 + imaginary * imag
    if format == "coo":
        return scipy.sparse.coo_array((values, (rows, columns)), shape)
    order = np.argsort(rows, kind="stable")
    pointers = np.searchsorted(rows[order], np.arange(shape[0] + 1)).astype(width)
    return scipy.sparse.csr_array((values[order], columns[order], pointers), shape)


def stored(A):
    mask = np.zeros(A.shape, bool)
    mask[tuple(A.pattern.coordinates() if isinstance(A, od.SparseArray) else A.tocoo().coords)] = True
    return mask


def algebra(A, B, x):
    return [A + B, A * B, A @ B.T, A.T, A[::-2, 1:], A * (x @ x.T)[:1], A @ x, B.T @ (A @ x[:, 0]), B.sum(axis=0)]


@functools.cache
def compiled(function):
    return od.jit(function)


def everything(A, B, x):
    return algebra(A, B, x), od.sparse.softmax(A), od.grad(lambda A: od.sum((A @ x) ** 2) + od.sum(A * B).real)(A)


@pytest.mark.parametrize(
    ("shape", "formats"), [((5, 4), ("csr", "coo")), ((1, 3), ("coo", "csr")), ((0, 3), ("csr", "coo"))]
)
@seeded
@given(data=st.data())
def test_values_patterns_and_gradients(shape, formats, data):
    A, B = data.draw(matrices(shape, formats[0])), data.draw(matrices(shape, formats[1], 1j))
    x = np.arange(2.0 * shape[1]).reshape(-1, 2) - 3
    results, softmax, gradient = compiled(everything)(A, B, x)

    a, b, on_a, on_b = A.toarray(), B.toarray(), stored(A), stored(B)
    for number, (result, expected) in enumerate(zip(results, algebra(a, b, x))):
        assert_equal(dense(result), expected, number)
    for result, pattern in zip(results, [on_a | on_b, on_a & on_b, on_a @ on_b.T, on_a.T, on_a[::-2, 1:], on_a]):
        assert_canonical(result)
        assert_equal(stored(result), pattern)
    assert_near(softmax, stored_softmax(on_a * (a + 0.5)))  # the shift keeps explicit zeros, and cancels
    assert_equal(gradient.values, (2 * a @ x @ x.T + b.real)[on_a])


def test_a_matrix_without_columns():
    A, x = scipy.sparse.csr_array((3, 0)), np.ones((0, 2))
    image, square, transposed, total = od.jit(lambda A, x: (A @ x, A @ A.T, A.T @ np.ones(3), A.sum(axis=1)))(A, x)
    assert_equal(image, np.zeros((3, 2)))
    assert (square.shape, square.nnz, transposed.shape) == ((3, 3), 0, (0,))
    assert_equal(total, np.zeros(3))


ORDER = np.array([2, 2, 0, 3])
STEPS = {
    "add": lambda A, B: A + B,
    "subtract": lambda A, B: B - A,
    "multiply": lambda A, B: A * B.T,
    "matmul": lambda A, B: A @ B,
    "transpose": lambda A, B: A.T,
    "select": lambda A, B: A[ORDER],
    "reverse": lambda A, B: A[:, ::-1],
    "reshape": lambda A, B: A.reshape(2, 8).T.reshape(4, 4),
    "scale": lambda A, B: A * B.sum(axis=0),
    "center": lambda A, B: A - B * A.sum(axis=1)[:, None],
}


@settings(seeded, max_examples=8)
@given(st.lists(st.sampled_from(list(STEPS)), min_size=3, max_size=6))
@example(list(STEPS))
def test_sequences_of_ops_and_their_gradients(steps):
    def run(A, B):
        return functools.reduce(lambda A, step: STEPS[step](A, B), steps, A)

    rng = np.random.default_rng(len(steps))
    weights = rng.integers(-3, 4, (4, 4)) * 1.0
    both = od.jit(lambda A, B: (run(A, B), od.grad(lambda A: od.sum(run(A, B) * weights))(A)))
    for density in (0, 0.2, 0.5, 0.5, 1):
        a, b = rng.integers(-2, 3, (2, 4, 4)) * 1.0 * (rng.random((2, 4, 4)) < density)
        result, gradient = both(scipy.sparse.csr_array(a), scipy.sparse.coo_array(b))
        assert_canonical(result)
        assert_equal(dense(result), run(a, b))
        # Every step is affine in A, so a difference over a whole unit is the exact slope.
        units = np.eye(16).reshape(16, 4, 4)[a.ravel() != 0]
        assert_equal(gradient.values, np.array([np.sum((run(a + unit, b) - run(a, b)) * weights) for unit in units]))
