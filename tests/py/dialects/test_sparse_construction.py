"""Making sparse arrays, inside and outside `jit`."""

import numpy as np
import pytest
import scipy.sparse
from formulas import assert_canonical, assert_near
from support import assert_equal, dense, normal

import opsdialect as od

outside_and_inside = pytest.mark.parametrize("wrap", [lambda f: f, od.jit], ids=["outside", "inside"])


@outside_and_inside
def test_duplicates_are_summed_before_a_function_sees_them(wrap):
    A = wrap(lambda v, coords: abs(od.sparse.coo(v, coords, (2, 2))))(np.array([5.0, -2]), np.array([[0, 0], [1, 1]]))
    assert_equal(A.values, [3.0])
    assert_equal(dense(A), [[0.0, 3], [0, 0]])


@outside_and_inside
def test_unsorted_columns(wrap):
    other = scipy.sparse.csr_array([[1, 0, 10]])
    product = wrap(lambda v, columns: od.sparse.csr(v, columns, [0, 2], (1, 3)) * other)
    assert_equal(dense(product(np.array([5, 7]), np.array([2, 0]))), [[7, 0, 50]])


@outside_and_inside
def test_narrow_indices_do_not_overflow(wrap):
    def symmetric_part(coords):
        A = od.sparse.coo([1.0, 2.0], coords, (70000, 65536))
        return (A + A.T.T).reshape(-1)

    flat = wrap(symmetric_part)(np.int32([[0, 65536], [0, 0]]))
    assert flat.pattern.coordinate(0).tolist() == [0, 2**32]
    assert_equal(flat.values, [2.0, 4.0])


def test_a_sparse_array_broadcasts():
    product = od.sparse.from_dense(np.array([[2], [3]])) * np.array([[1, 10]])
    assert product.nnz == 4
    assert_equal(dense(product), [[2, 20], [3, 30]])


@outside_and_inside
def test_malformed_structure_names_its_position(wrap):
    build = wrap(lambda indices, pointers: od.sparse.csr(np.ones(3), indices, pointers, (3, 3)))
    for indices, pointers, position in [
        ([0, 10**9, 2], [0, 1, 2, 3], r"indices\[1\]"),
        ([0, 1, -1], [0, 1, 2, 3], r"indices\[2\]"),
        ([0, 1, 2], [0, 2, 1, 3], r"indptr\[2\]"),
        ([0, 1, 2], [0, 1, 2, 4], r"indptr\[3\]"),
    ]:
        with pytest.raises(ValueError, match=position):
            build(np.array(indices), np.array(pointers))
    with pytest.raises(ValueError, match=r"coords\[1\]\[0\]"):
        wrap(lambda coords: od.sparse.coo(np.ones(1), coords, (3, 3)))(np.array([[0], [3]]))


def test_gradients_come_back_in_the_order_given(rng):
    weights, pointers = normal(rng, (3, 4), complex), np.array([0, 3, 3, 5])
    rows = np.repeat(np.arange(3), np.diff(pointers))

    def loss(first, second, columns):
        A = od.sparse.csr(first, columns, pointers, (3, 4)) + od.sparse.coo(second, (rows[::-1], columns), (3, 4))
        return od.sum(A * weights).real

    gradient = od.jit(od.grad(loss, (0, 1)))
    for columns in np.array([[3, 0, 3, 2, 1], [0, 1, 2, 0, 3], [1, 1, 1, 1, 1]]):
        first, second = gradient(np.ones(5), np.ones(5, complex), columns)
        assert_equal(first, weights[rows, columns].real)
        assert_equal(second, weights[rows[::-1], columns].conj())


def test_second_order_through_a_constructor():
    def loss(v):
        return od.sum((od.sparse.coo(v, [[0, 1], [0, 1]], (2, 2)) @ np.array([1.0, 2])) ** 2) + od.sum(v**2)

    assert_equal(od.hvp(loss, [np.array([0.3, 0.7])], [np.ones(2)])[0], [4.0, 10.0])


def test_indices_changed_in_place_are_seen():
    coords, build = np.array([[0, 1], [1, 0]]), od.jit(lambda coords: od.sparse.coo([1, 2], coords, (2, 2)))
    first = build(coords)
    coords[1] = [0, 1]
    assert_equal(dense(build(coords)), [[1, 0], [0, 2]])
    assert_equal(dense(first), [[0, 1], [2, 0]])


def test_banded_matrices_and_kronecker_products(rng):
    def build(diags, eye, kron, v):
        return [
            diags(v),
            diags([v[:3], v, 2.0], offsets=[1, 0, -2], shape=(4, 4), format="coo"),
            diags([v], offsets=[-1], shape=(6, 4)),
            eye(3, 5, k=3, dtype=np.int32),
            eye(0),
            kron(eye(2), diags(v, offsets=1), format="csr"),
        ]

    v, scipys = normal(rng, 4), (scipy.sparse.diags_array, scipy.sparse.eye_array, scipy.sparse.kron)
    results = od.jit(lambda v: build(od.sparse.diags, od.sparse.eye, od.sparse.kron, v))(v)
    assert [result.format for result in results] == ["csr", "coo", "csr", "csr", "csr", "csr"]
    for result, expected in zip(results, build(*scipys, v)):
        assert_canonical(result)
        assert_equal(dense(result), expected.toarray())


def test_diags_and_from_dense_are_differentiable(rng):
    weights, x = normal(rng, (3, 3)), np.triu(normal(rng, (3, 3)))

    def loss(v, s, x):
        return od.sum((od.sparse.diags([v, s], [-1, 0], (3, 3)) + od.sparse.from_dense(x)) * weights)

    dv, ds, dx = od.grad(loss, (0, 1, 2))(np.zeros(2), np.float64(1), x)
    assert_equal(dv, np.diag(weights, -1))
    assert_near(ds, np.trace(weights))
    assert_equal(dx, np.triu(weights))


def test_from_dense_keeps_nan_and_whole_trailing_blocks():
    x = np.array([[0, np.nan], [0, 0], [-0.0, 2]])
    assert_equal(od.sparse.from_dense(x, "coo").values, [np.nan, 2])
    assert_equal(od.sparse.from_dense(x, sparse_rank=1).values, x[[0, 2]])
