"""Sparse matrices change in a trace, and show their parts, as SciPy's do."""

import numpy
import pytest
import scipy.sparse
from derivative_checks import assert_derivatives_match

import opsdialect as od
import opsdialect.numpy as np
from opsdialect.scipy import sparse
from opsdialect.scipy.sparse import csgraph, linalg

pytestmark = pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")

DENSE = numpy.array([[4.0, 0, 1, 0], [1, 5, 0, 2], [0, 0, 6, 1], [2, 1, 0, 7]])
PLAIN = scipy.sparse.csr_array(DENSE)
V = numpy.array([0.5, -2, 3, 1.25])


def dense(x):
    return numpy.asarray(x.toarray() if sparse.issparse(x) else x)


def check(function, *args, **options):
    got = od.jit(function, **options)(*args)
    for number, (ours, scipys) in enumerate(zip(got, function(*(x.copy() for x in args)), strict=True)):
        numpy.testing.assert_allclose(dense(ours), dense(scipys), 1e-13, 1e-14, err_msg=f"result {number}")
        assert dense(ours).shape == dense(scipys).shape, number


def members(A):
    listed = A.tocoo()
    return [A.indices, A.indptr, listed.row, listed.col, *listed.coords, *A.T.nonzero(), A.size, A.count_nonzero(1)]


def test_members():
    def function(A, v):
        M, pruned = sparse.csr_matrix(A), A.copy()
        pruned.data[pruned.data < 2] = 0
        pruned.eliminate_zeros()
        pruned.sum_duplicates()
        pruned.sort_indices()
        of_dense = sparse.csr_array(np.diag(v))
        of_dense.data += 1
        return [
            *(
                *members(A),
                M.getnnz(),
                M.getnnz(0),
                M.getH(),
                M.asfptype().sorted_indices(),
                M.getrow(1),
                M.getcol(2),
                A.T.T.indices,
            ),
            *(pruned.nnz, pruned.data, pruned.indptr, of_dense.nnz, (2 * of_dense).indices),
        ]

    check(function, PLAIN, V)


def test_a_result_has_no_hidden_zeros():
    assert od.jit(sparse.csr_array)(DENSE).nnz == PLAIN.nnz


def test_the_members_of_a_sparse_array():
    A = od.asarray(PLAIN)
    for ours, scipys in zip(members(A), members(PLAIN), strict=True):
        numpy.testing.assert_array_equal(ours, scipys)
    assert (
        sparse.issparse(A)
        and isinstance(A.T, sparse.csc_array)
        and type(sparse.lil_matrix(A)) is sparse.lil_matrix._own
    )
    with pytest.raises(ValueError, match="CSC"):
        _ = A.tocsc().indptr
    with pytest.raises(TypeError, match="never changes"):
        A.setdiag(1)


def test_star_is_the_matrix_product_for_matrices():
    def function(A, v):
        M, X = sparse.csr_matrix(A), np.outer(v, v + 1)
        return [
            *(M * v, v * M, M * X, DENSE * M, M * M.T, M * A, A * M, M * 2, M**2, M**0, M.todense() * X),
            *(scipy.sparse.csr_matrix(PLAIN) * v, sparse.eye(4, k=1) * v, (M * v[:, None]).sum(1), M.todense() ** 2),
        ]

    check(function, PLAIN, V)


def assembled(v, kind=sparse.lil_matrix):
    K = kind((6, 6), dtype=v.dtype)
    K[5, 0] = 3
    for e in range(4):
        nodes = [e, e + 1]
        K[np.ix_(nodes, nodes)] += v[e] * np.array([[1, -1], [-1, 1]])
        K[e, e] += v[e] * v[0]
    K[1:3, 1:3] = K[1:3, 1:3] - np.ones((2, 2))
    K[5, 1:5] = v
    K[3, [0, 3]] += v[:2]
    K[0, :] = 0
    K[:, [4]] = 0
    K[0, 0], K[-1, 1], K[4, 4] = 1, 0, K[5, 0] * K[1, 1]
    K[[0, 0, 2], [5, 5, 5]] = v[:3]
    return K


def test_assembly():
    def function(v):
        K = assembled(v)
        return K.tocsr(), K.nnz, assembled(v, sparse.csr_array)

    check(function, V)


def test_assembly_makes_one_pattern_however_many_assignments_it_has():
    def chain(v):
        K = sparse.dok_array((len(v) + 1,) * 2)
        for e in range(len(v)):
            K[np.ix_([e, e + 1], [e, e + 1])] += v[e] * np.eye(2)
            K[e, 0] += v[e]
            K[e, [0, 1]] -= v[:2]
            K[e // 2, :] = 0
        return K

    short, long = (od.jit(chain).lower(numpy.ones(n)).mlir("ops") for n in (3, 12))
    assert short.count("ops.coo ") == long.count("ops.coo ") > 0


def test_assignments_to_a_traced_matrix():
    def function(A, v, fixed):
        B, C, D, E = A.tolil(), A.copy(), A.tocsc(), A.tolil()
        B[fixed, :] = 0
        B[fixed, fixed] = v[:2]
        C[0, 1] += v[0]
        C[[1, 2], [1, 1]] -= v[:2]
        before = C[:2, :2]
        C.setdiag(v[:2], -1)
        C.data[C.indptr[3] : C.indptr[4]] = 0
        D[1:3, :2] = A[:2, 2:]
        D.setdiag(2)
        E[A > 4] = -1
        E[fixed[0], 1] = 9
        return A, B, C, D, E, before

    check(function, PLAIN, V, numpy.array([3, 1]))


@pytest.mark.parametrize("format", ["csr", "csc", "coo", "dia"])
def test_a_known_matrix_keeps_scipys_order_of_data(format):
    def function(v):
        K = sparse.coo_array(([1.0, 2, 3, 4], ([2, 0, 1, 0], [0, 3, 1, 0]))).asformat(format)
        other, data = K.copy(), K.data
        K.data *= v
        first = K.toarray()
        data[..., 1:] += v[0]
        K *= v[1]
        other.data = K.data * v
        other.data[-1] = 7
        return first, K, data, other, K.offsets if format == "dia" else K.row if format == "coo" else K.indices

    check(function, V)


def test_data_may_change_in_ways_that_hold_in_any_order():
    def function(A, v):
        B, C = A.tocsc(), sparse.coo_array((2 * v, ([2, 0, 1, 0], [0, 3, 1, 0])))
        B.data = np.exp(B.data)
        B.data[B.data > 9] = 1
        C.data /= v[C.row]
        kept = A.data
        A.data = -kept
        A.data = kept
        A.data *= 2
        return A, B, C, kept

    check(function, PLAIN, V)


def test_a_known_matrix_follows_the_data_that_it_was_given():
    def function(v):
        K, values = sparse.csc_array(DENSE), np.arange(10.0)
        K.data = values
        values[:4] = v
        return [K]

    check(function, V)


def set_data(A, values):
    A.data = values


def mix_orders(A, v):
    known = sparse.csc_array(DENSE)
    return (known * v[0]).data * known.data


def change_what_a_matrix_keeps(A, v):
    B = sparse.coo_array((v, ([0, 1, 2, 3], [0, 1, 2, 3])))
    v *= 2
    return B


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda A, v: (2 * A.T + A).indices, ValueError, "CSC"),
        (lambda A, v: A.tocsc()[:2].indptr, ValueError, "CSC"),
        (lambda A, v: set_data(A.T, np.tile(v, 3)[:10]), ValueError, "another order"),
        (lambda A, v: A.tocsc().data.__setitem__(0, v[0]), ValueError, "another order"),
        (lambda A, v: A.indices.__setitem__(0, 1), ValueError, "read-only"),
        (mix_orders, ValueError, "both are read"),
        (change_what_a_matrix_keeps, ValueError, "may share memory"),
        (lambda A, v: A.__setitem__((4, 0), 1), IndexError, "extent 4"),
        (lambda A, v: A.__setitem__((0, slice(2)), v), ValueError, "do not fit"),
        (lambda A, v: sparse.csr_array(PLAIN).setdiag(v), TypeError, "outside the trace"),
        (lambda A, v: A.asformat("rows"), ValueError, "format is one of"),
        (lambda A, v: sparse.hstack([A, A[:2]]), ValueError, "extents 4 and 2"),
        (lambda A, v: csgraph.laplacian(A, form="lo"), TypeError, "form="),
        (lambda A, v: linalg.spsolve(A, A), TypeError, "toarray"),
        (lambda A, v: linalg.splu(A).U, AttributeError, "slogdet"),
        (lambda A, v: linalg.matrix_power(A, -1), ValueError, "negative"),
    ],
)
def test_refusals(function, error, message):
    with pytest.raises(error, match=rf"test_sparse_members.py:\d+: .*{message}"):
        od.jit(function).lower(PLAIN, V)


def test_a_csc_argument_does_not_run_the_code_for_csr():
    indices = od.jit(lambda A: A.indices)
    A = od.asarray(PLAIN)
    for given in (PLAIN, A, A, A):
        numpy.testing.assert_array_equal(indices(given), PLAIN.indices)
    for given in (PLAIN.tocsc(), A.T):
        with pytest.raises(ValueError, match="CSC"):
            indices(given)


def test_a_triangular_matrix_with_a_zero_on_its_diagonal():
    with pytest.raises(numpy.linalg.LinAlgError, match="zero on its diagonal"):
        od.jit(lambda v: linalg.spsolve_triangular(sparse.diags(v), v))(V - V[0])


def test_captured_indices_are_followed():
    indices = numpy.array([0, 1], numpy.int32)
    function = od.jit(lambda v: sparse.csr_array((np.ones(2), indices, [0, 1, 2]), (2, 4)) @ v)
    function(V)
    indices[:] = 3, 2
    numpy.testing.assert_array_equal(function(V), V[[3, 2]])


def test_dynamic_shapes():
    def function(A, v):
        K = sparse.bmat([[A, None], [sparse.diags(v), sparse.eye(v.shape[0])]], "lil")
        K[0, :] = 0
        K[0, 0] = v[1]
        K.setdiag(v, 1)
        return K, sparse.triu(A), sparse.spdiags(v, 1, A.shape)

    check(function, PLAIN, V, dynamic=True)


def test_derivatives_of_assembly_even_at_zero():
    def function(v):
        K = sparse.hstack([assembled(v)[:4], sparse.csr_matrix(v[:, None])])
        K.eliminate_zeros()
        return [K * np.arange(7.0), csgraph.laplacian(sparse.kron(sparse.diags(v[:2], 1), DENSE[:2, :2])).toarray()]

    assert_derivatives_match(function, V - V[1] + 1j * (V - V[1]))


@pytest.mark.parametrize("dtype", [float, complex])
def test_derivatives_of_solves(dtype):
    def loss(v):
        A = PLAIN + sparse.diags_array([v, v[1:]], offsets=[0, -1])
        x = linalg.spsolve_triangular(sparse.tril(A, format="csr"), v)
        return np.sum(abs(linalg.splu(A.tocsc()).solve(x, "T")) ** 2)

    v, direction = (V + 1j * V[::-1], V[::-1] - 2j) if dtype is complex else (V, V[::-1])
    difference = (loss(v + 1e-6 * direction) - loss(v - 1e-6 * direction)) / 2e-6
    numpy.testing.assert_allclose(numpy.vdot(od.jit(od.grad(loss))(v), direction).real, difference, 1e-7)


def test_splu_factorises_once(monkeypatch):
    from opsdialect._direct.sparse import SparseFactors

    def march(v):
        solve = linalg.factorized(sparse.csc_array(DENSE))
        return od.fori_loop(0, 3, lambda _, x: solve(x), solve(v)).sum()

    made, original = [], SparseFactors.__init__
    monkeypatch.setattr(SparseFactors, "__init__", lambda *args: made.append(original(*args)))
    gradient = od.jit(od.grad(march))(V)
    numpy.testing.assert_allclose(gradient, numpy.linalg.matrix_power(DENSE, -4).sum(0), 1e-12)
    assert len(made) == 1
