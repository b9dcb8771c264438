"""`SparseArray`: its constructors, checks and conversions, and SciPy's matrices as arguments."""

import copy
import pickle

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from support import FORMATS, assert_equal, dense, random_sparse, values_on, whole_numbers

import opsdialect as od

twice = od.jit(lambda A: A * 2)


def test_duplicates_are_summed_before_any_function():
    matrix = scipy.sparse.coo_array(([5, -2], ([0, 0], [1, 1])), shape=(1, 2))
    for given_as in (matrix, od.asarray(matrix), od.sparse.csr([5, -2], [1, 1], [0, 2], (1, 2))):
        assert_equal(dense(od.abs(given_as)), np.array([[0, 3]]))
    assert matrix.nnz == 2


def test_unsorted_columns():
    A, B = od.sparse.csr([5, 7], [2, 0], [0, 2], (1, 3)), scipy.sparse.csr_array([[1, 0, 10]])
    assert_equal(dense(A * B), np.array([[7, 0, 50]]))


@pytest.mark.parametrize(
    ("rows", "shape"), [(np.array([65536, 0], np.int32), (70000, 65536)), (np.array([2**40, 0]), (2**41, 2**41))]
)
def test_positions_do_not_overflow(rows, shape):
    A = od.sparse.coo([1.0, 2.0], [rows, np.zeros_like(rows)], shape)
    result = twice(A).to_scipy()
    assert (result.data.tolist(), result.coords[0].tolist(), result.shape) == ([4, 2], [0, rows[0]], shape)
    assert A.sum() == 3


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.tuples(st.integers(0, 4), st.integers(0, 5), st.integers(-2, 2)), max_size=40),
    st.sampled_from(["uint8", "int32", "int64", "uint64"]),
)
def test_any_list_of_entries_becomes_canonical(entries, index_dtype):
    rows, columns, values = np.array(entries, np.int64).reshape(-1, 3).T
    expected = np.zeros((5, 6), np.int64)
    np.add.at(expected, (rows, columns), values)
    order, pointers = np.argsort(rows), np.cumsum([0, *np.bincount(rows, minlength=5)]).astype(index_dtype)
    coordinates = np.array([rows, columns], index_dtype)
    for A in (
        od.sparse.coo(values, coordinates, (5, 6)),
        od.sparse.csr(values[order], coordinates[1][order], pointers, (5, 6)),
    ):
        assert list(zip(*A.to_scipy().tocoo().coords)) == sorted(set(zip(rows, columns)))
        assert_equal(A.to_dense(), expected)
        assert_equal(A.sum(0), expected.sum(0))


@pytest.mark.parametrize(
    ("indices", "indptr", "message"),
    [
        ([0, 10**9, 1], [0, 1, 2, 3], r"indices\[1\] is 1000000000"),
        ([0, 1, -1], [0, 1, 2, 3], r"indices\[2\] is -1"),
        ([0, 1, 2], [0, 2, 1, 3], r"indptr\[2\] is 1"),
        ([0, 1, 2], [1, 1, 2, 3], r"indptr\[0\] is 1"),
        ([0, 1, 2], [0, 1, 2, 4], r"indptr\[3\] is 4"),
        ([0, 1, 2], [0, 1, 3], "indptr has 3 elements"),
        ([0, 1], [0, 1, 2, 2], r"indices of shape \(2,\)"),
    ],
)
def test_malformed_csr_names_the_position(indices, indptr, message):
    with pytest.raises(ValueError, match=message):
        od.sparse.csr(np.ones(3), indices, indptr, (3, 3))
    for kind in (scipy.sparse.csr_array, scipy.sparse.csc_array):
        matrix = kind(np.eye(3))
        matrix.indices, matrix.indptr = np.array(indices), np.array(indptr)
        for use in (od.asarray, twice):
            with pytest.raises(ValueError, match=message):
                use(matrix)


@pytest.mark.parametrize(
    ("coords", "shape", "error", "message"),
    [
        ([[0, 3], [0, 0]], (3, 3), ValueError, r"coords\[0\]\[1\] is 3"),
        ([[0, 0], [-1, 0]], (3, 3), ValueError, r"coords\[1\]\[0\] is -1"),
        ([[0, 1]], (3, 3), ValueError, "2 sparse axes"),
        ([[0], [0]], (3, 3), ValueError, "do not go with values"),
        ([[0.0, 1.0], [0, 0]], (3, 3), TypeError, "must be integers"),
        ([[0, 1], [0, 0]], (3, -3), ValueError, "not a shape"),
    ],
)
def test_malformed_coo(coords, shape, error, message):
    with pytest.raises(error, match=message):
        od.sparse.coo([1.0, 2.0], coords, shape)


@pytest.mark.parametrize("format", ["csr", "coo", "csc", "bsr", "dia", "dok", "lil"])
@pytest.mark.parametrize("kind", ["array", "matrix"])
def test_every_scipy_format_is_an_argument(rng, format, kind):
    expected = random_sparse(rng, (6, 4)).toarray()
    result = twice(getattr(scipy.sparse, f"{format}_{kind}")(expected))
    assert result.format == ("coo" if format == "coo" else "csr")
    assert_equal(dense(result), expected * 2)


def test_a_bare_argument_is_checked_at_each_call():
    matrix = scipy.sparse.csr_array(np.eye(3))
    first = twice(matrix)
    matrix.indices[0] = 2
    assert_equal(dense(twice(matrix)), matrix.toarray() * 2)
    matrix.indices[0] = 3
    with pytest.raises(ValueError, match="out of range"):
        twice(matrix)
    assert_equal(dense(first), np.eye(3) * 2)


def test_a_bare_argument_is_left_as_it_was():
    matrix = scipy.sparse.csr_array(([1.0, 2, 3], [2, 0, 2], [0, 3]), shape=(1, 3))
    assert_equal(dense(twice(matrix)), np.array([[4.0, 0, 8]]))
    assert (matrix.data.tolist(), matrix.indices.tolist()) == ([1, 2, 3], [2, 0, 2])


def test_scipy_on_the_left_of_an_operator(rng):
    matrix = random_sparse(rng, (4, 4))
    A, x = od.asarray(matrix), np.arange(4.0)
    assert_equal(dense(matrix + A), matrix.toarray() * 2)
    assert_equal(dense(od.jit(lambda x: matrix * x)(x)), matrix.toarray() * x)


def test_star_with_a_bare_spmatrix_is_the_matrix_product():
    matrix, x = scipy.sparse.csr_matrix(np.eye(2)), np.ones((2, 2))
    for product in od.jit(lambda A, x: (x * matrix, matrix * x, A * x))(matrix, x):
        assert_equal(product, x)
    assert_equal(od.grad(lambda A: od.sum(A * x))(matrix).values, np.full(2, 2.0))
    assert_equal(dense(od.jit(od.multiply)(matrix, x)), np.eye(2))


@pytest.mark.parametrize("format", FORMATS)
def test_conversions_keep_explicit_zeros(rng, format):
    matrix = random_sparse(rng, (9, 7), np.complex64, format, draw=whole_numbers)
    matrix.data[0] = 0
    A = od.asarray(matrix)
    assert (A.shape, A.dtype, A.format, A.nnz) == (matrix.shape, matrix.dtype, format, matrix.nnz)
    assert_equal(A.to_dense(), matrix.toarray())
    assert_equal(values_on(A.to_csr(), matrix.tocsr()), matrix.data)
    assert_equal(values_on(A.to_coo(), matrix.tocoo()), matrix.data)
    assert_equal(values_on(od.asarray(matrix, np.complex128), matrix), matrix.data.astype(np.complex128))
    for again in (od.asarray(A.to_scipy()), pickle.loads(pickle.dumps(A)), copy.deepcopy(A)):
        assert_equal(values_on(again, matrix), matrix.data)


@pytest.mark.parametrize("format", FORMATS)
def test_a_sparse_array_is_immutable(rng, format):
    matrix = random_sparse(rng, (5, 5), format=format)
    original, values = matrix.copy(), matrix.data.copy()
    A = od.asarray(matrix)
    arrays = [A, A.with_values(values), od.sparse.coo(values, original.tocoo().coords, A.shape), od.positive(matrix)]
    for theirs in (matrix, A.to_scipy()):
        theirs.data[:] = (theirs.indices if format == "csr" else theirs.col)[:] = 0
    values[:] = 0
    for array in arrays:
        assert_equal(dense(array), original.toarray())
        with pytest.raises(ValueError, match="read-only"):
            array.values[0] = 1
        with pytest.raises(ValueError, match="WRITEABLE"):
            array.values.flags.writeable = True


def test_with_values_needs_one_value_for_each_entry():
    with pytest.raises(ValueError, match="with_values"):
        od.asarray(scipy.sparse.eye_array(3)).with_values(np.ones(4))


def test_a_sparse_array_is_not_none():
    A = od.asarray(scipy.sparse.eye_array(3))
    assert [None, A].index(A) == 1


def test_nothing_densifies_unasked():
    with pytest.raises(TypeError, match="to_dense"):
        np.asarray(od.asarray(scipy.sparse.eye_array(3)))


def test_the_entry_count_is_a_run_time_value(rng):
    mean = od.jit(lambda A: A.sum() / A.nnz)
    for density in (0.2, 0.7):
        matrix = random_sparse(rng, (9, 9), density=density, draw=whole_numbers)
        assert mean(matrix) == matrix.data.mean()


def test_constructors_are_differentiable_in_the_order_given():
    def loss(values):
        return od.sum(od.sparse.coo(values, [[1, 0, 1], [1, 0, 1]], (2, 2)) ** 2)

    assert od.grad(loss)(np.array([1.0, 5, 2])).tolist() == [6, 10, 6]


def test_second_order_through_a_constructor():
    def loss(v):
        diagonal = od.sparse.coo(v, [[0, 1], [0, 1]], (2, 2))
        return od.sum((diagonal * np.array([1, 2])).sum(1) ** 2) + od.sum(v**2)

    assert od.hvp(loss, (np.array([3.0, 7]),), (np.ones(2),))[0].tolist() == [4, 10]


@pytest.mark.parametrize("format", ["csr", "csc"])
def test_spare_room_at_the_end_is_not_part_of_the_matrix(format):
    matrix = scipy.sparse.coo_array([[1.0, 2], [3, 4]]).asformat(format)
    matrix.indptr[-1] = 3
    np.testing.assert_array_equal(od.asarray(matrix).to_scipy().toarray(), [[1, 2], [3, 0]])


def test_the_conjugate_of_booleans_is_boolean():
    matrix, x = scipy.sparse.csr_array(np.ones((2, 2), bool)), np.ones(2, bool)
    for found in (od.asarray(matrix).conj() @ x, od.jit(lambda A: A.conjugate() @ x)(matrix)):
        np.testing.assert_array_equal(found, matrix.conj() @ x, strict=True)
