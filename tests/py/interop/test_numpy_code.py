"""Code written for NumPy and SciPy gives, compiled, what it gives as it is."""

import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg
import scipy.special

import opsdialect as od
from opsdialect._forms.registry import look_up

WEIGHTS = np.arange(1.0, 13).reshape(3, 4)
MATRIX = scipy.sparse.csr_array(np.array([[1.0, 0, -2, 0], [0, 3, 0, 0], [4, 0, 5, 6], [0, 0, 0, 0]]))


def check(function, *args, compiled=True):
    ours = [od.asarray(x) for x in args] if not compiled else args
    got = (od.jit(function) if compiled else function)(*ours)
    for position, (result, wanted) in enumerate(zip(got, function(*args), strict=True)):
        assert isinstance(result, od.SparseArray) == scipy.sparse.issparse(wanted), position
        if scipy.sparse.issparse(wanted):
            result, wanted = result.to_scipy().toarray(), wanted.toarray()
        np.testing.assert_allclose(result, wanted, rtol=1e-13, strict=True, err_msg=f"result {position}")


def test_ufuncs(rng):
    def function(x, v):
        return [
            *(np.sin(x), np.arctan2(x, v), np.abs(x), np.maximum(x, 0), *np.divmod(x, 0.3), np.power(2, x)),
            *(scipy.special.erf(x), scipy.special.expit(x), np.subtract.outer(v, x)),
            *(np.add.reduce(x), np.maximum.reduce(x, 1, keepdims=True), np.multiply.accumulate(x, axis=1)),
            *(WEIGHTS + x, WEIGHTS**x, np.less(WEIGHTS, x), x == WEIGHTS, WEIGHTS @ v, np.float32(2) * x),
            *(np.float64(0.5) < x, MATRIX @ v, scipy.sparse.csr_matrix(MATRIX) @ v, x @ MATRIX),
        ]

    check(function, rng.normal(size=(3, 4)), rng.normal(size=4))


def test_functions(rng):
    def function(x, v):
        cube = np.stack([x.T, 2 * x.T])
        return [
            *(np.sum(x), np.sum(a=x, axis=0), np.mean(x, 1, None, None, True), np.std(x, 0, None, None, 1)),
            *(np.where(x > 0, x, 0), np.linalg.norm(x), np.linalg.norm(x, 1, axis=0), np.amax(x, 1)),
            *(np.dot(x, v), np.dot(x, 2), np.dot(x, cube), np.inner(x, x), x.dot(v), np.vdot(v, v)),
            *(np.concatenate([x, WEIGHTS], 1), np.vstack([x, v]), np.hstack([v, 1.0]), np.hstack([x, x])),
            *(np.clip(x, -0.5, 0.5), np.clip(x, a_min=None, a_max=0), np.reshape(x, (4, 3), order="C")),
            *(np.einsum("ij,j->i", x, v), np.pad(v, 1, constant_values=2), np.moveaxis(cube, 0, -1)),
            *(np.diff(x, 2), np.diff(x > 0, axis=0), np.ravel(x), x.flatten(), np.count_nonzero(x > 0, axis=0)),
            *(np.zeros_like(x), *np.atleast_2d(v, x), np.copy(x), np.nan_to_num(x, nan=1), np.sort(v)),
        ]

    check(function, rng.normal(size=(3, 4)), rng.normal(size=4))


def test_composed_functions(rng):
    def function(x, v, n):
        odd = np.append(v, [np.inf, np.nan])
        return [
            *(np.diag(v), np.diag(odd, 1), np.diag(n, -2), np.diag(x, 1), np.triu(x, 1), np.tril(x > 0), np.tril(odd)),
            *(np.kron(x, WEIGHTS), np.kron(v, x), np.repeat(x, 2), x.repeat(3, axis=0), np.repeat(v[0], 2)),
            *(np.append(x, 1), np.append(x, WEIGHTS, axis=0), np.column_stack([v, x.T]), np.fabs(x), np.fabs(n)),
            *(np.isclose(odd, odd + 1e-9), np.isclose(odd, odd, equal_nan=True), np.isclose(n, 2, atol=1)),
            *(np.isclose(v, np.inf), np.isclose(n, [1, 0, 3]), np.allclose(x, x + 1e-3), np.allclose(x, x)),
            *(*np.meshgrid(v, n, WEIGHTS[0]), *np.meshgrid(v, n, indexing="ij", sparse=True)),
            *(np.average(x), np.average(x, 1, v), np.average(x, weights=WEIGHTS), np.average(n, weights=n)),
            *(np.average(x, (1, 0), WEIGHTS.T), np.average(x, 0, n, keepdims=True)),
            *(x.clip(-0.5, 0.5), x.clip(max=0), x.round(1), x.astype(np.float32, copy=False)),
        ]

    with np.errstate(invalid="ignore"):
        check(function, rng.normal(size=(3, 4)), rng.normal(size=4), np.array([1, 2, 3], np.int16))


def test_the_length_of_a_dynamic_array():
    with pytest.raises(TypeError, match=r"write x.shape\[0\] for len"):
        od.jit(lambda x: x / len(x), dynamic=True)(np.ones(3))


def test_questions_about_types_are_answered_while_tracing():
    seen = []

    def function(x, s):
        seen.extend([np.shape(x), np.ndim(x), np.size(x), np.size(x, 1), np.iscomplexobj(x), np.isrealobj(x)])
        seen.extend([np.result_type(x, s), np.result_type(x, np.complex64)])
        return x

    od.jit(function).lower(np.ones((2, 3), np.float32), 2.0)
    assert seen == [(2, 3), 2, 6, 3, False, True, np.float32, np.complex64]


def test_the_gradient_of_numpy_code(rng):
    x = rng.normal(size=4)
    gradient = od.grad(lambda x: np.sum(np.sin(MATRIX @ x)))(x)
    np.testing.assert_allclose(gradient, MATRIX.T @ np.cos(MATRIX @ x), rtol=1e-13)


@pytest.mark.parametrize("compiled", [True, False])
def test_scipys_methods(compiled):
    def function(A, B, v):
        return [
            *(A.multiply(B), A.multiply(v), A.power(2), A.maximum(B), A.minimum(0), A.dot(v), A.dot(B)),
            *(A.toarray(), A.todense(), A.diagonal(), A.diagonal(k=-2), A.trace(), A.data),
            *(A.tocoo(), A.tocoo().tocsr(), (A * 1j).conjugate(), A.copy(), WEIGHTS @ A, np.sum(A)),
            *(A.tocsc(), abs(A).sqrt(), A.sin(), A.arctan(), A.sign(), A.expm1()),
        ]

    check(function, MATRIX, MATRIX.T.tocsr(), np.arange(1.0, 5), compiled=compiled)


def test_a_ufunc_keeps_the_pattern():
    A = od.asarray(MATRIX)
    assert np.sin(A).pattern is A.pattern
    np.testing.assert_allclose(np.sin(A).values, np.sin(MATRIX.data), rtol=1e-15)


def test_the_older_sparse_matrices():
    matrix = scipy.sparse.csr_matrix(MATRIX)

    def function(A, B, X, v):
        dense, sums = A.todense(), abs(A).sum(axis=1) + 1
        return [
            *(A.multiply(A), A.power(2), A.multiply(1 / sums), X - A.mean(axis=1), (2 * A).T.sum(0), A.sum()),
            *(np.sum(A, axis=1), A @ v, A.dot(v), (A @ X).sum(1), (A + X).max(1), A.toarray() * X, A.diagonal()),
            *(A[1], A[:, 2], A[[0, 2], [0, 3]], dense[0], dense[:, 1], dense[[0, 1], 1], dense @ v, dense.ravel()),
            *(sums.A1 * v, sums.A * X, np.ravel(sums), np.sqrt(sums).T[0], np.multiply(dense, X).mean(1), A.data),
            *((B + A).sum(1), (A + B).sum(1), (B @ dense).sum(1), dense.diagonal(), np.diag(dense), X[0] + sums),
            *(dense.trace(), np.copy(dense).sum(1)),
        ]

    def as_arrays(*args):
        return [np.asarray(x) if isinstance(x, np.matrix) else x for x in function(*args)]

    check(as_arrays, matrix, MATRIX, np.arange(16.0).reshape(4, 4), np.arange(4.0))


def test_a_matrix_stays_one_for_star():
    matrix = scipy.sparse.csr_matrix(MATRIX)

    def function(A, X):
        products = np.ones((4, 4)) * A, A.T * X, (2 * A) * X[0], np.sin(A).tocoo().copy() * X, (matrix * X[0, 0]) * X
        return [*products, (A + A) ** 2]

    X = np.arange(16.0).reshape(4, 4)
    check(function, matrix, X)
    looped = od.jit(lambda A, X: od.fori_loop(0, 1, lambda i, B: B * X, A.todense()))(matrix, X)
    np.testing.assert_array_equal(looped, MATRIX @ X)


def test_a_matrix_and_an_array_do_not_share_code():
    sums = od.jit(lambda X: X.sum(axis=1))
    for X in (WEIGHTS, WEIGHTS, WEIGHTS, *[scipy.sparse.csr_matrix(WEIGHTS).todense()] * 3, WEIGHTS):
        np.testing.assert_array_equal(sums(X), np.asarray(X.sum(axis=1)), strict=True)


def test_ods_functions_take_a_matrix_as_an_array():
    def function(A):
        return od.sum(A, axis=1), (od.asarray(A) * A.toarray()).to_dense(), od.pow(A, 2).to_dense()

    wanted = MATRIX.sum(axis=1), MATRIX.toarray() ** 2, MATRIX.toarray() ** 2
    for result, expected in zip(od.jit(function)(scipy.sparse.csr_matrix(MATRIX)), wanted):
        np.testing.assert_array_equal(result, expected, strict=True)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda A, X: np.ones((4, 4)) * A.todense(), "`@`.*multiply"),
        (lambda A, X: np.multiply(A, X), "`@`.*multiply"),
        (lambda A, X: np.roll(A + X, 1), "od.asarray"),
    ],
)
def test_what_means_something_else_for_a_matrix_is_refused(function, message):
    with pytest.raises(TypeError, match=rf"test_numpy_code.py:\d+: .*{message}"):
        od.jit(function)(scipy.sparse.csr_matrix(MATRIX), np.ones((4, 4)))


def add_in_place(x):
    totals = np.zeros((2, 3))
    totals[0] += x


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (np.poly, "np.poly cannot be compiled; write it with functions that compile"),
        (np.bitwise_count, "np.bitwise_count cannot be compiled"),
        (scipy.special.xlogy.reduce, "xlogy.reduce cannot be compiled"),
        (add_in_place, "import opsdialect.numpy as np"),
        (lambda x: np.sum(x, 0, None, np.zeros(())), "import opsdialect.numpy as np"),
        (lambda x: np.einsum("i", x, dtype=np.float32), "dtype=; convert the operands with .astype"),
        (lambda x: x if x[0] > 0 else -x, "od.where or od.cond"),
    ],
)
def test_a_refusal_says_what_to_write(function, message):
    with pytest.raises(TypeError, match=rf"test_numpy_code.py:\d+: .*{message}"):
        od.jit(function)(np.ones(3))


def test_size_counts_what_scipy_counts():
    A = scipy.sparse.csr_array([[1.0, 2], [0, 3]])
    assert od.jit(lambda A, x: (np.size(A), A.size, np.size(A, 0), np.size(x)))(A, A.toarray()) == (3, 3, 2, 4)
    assert np.size(od.asarray(A)) == np.size(A)


@pytest.mark.parametrize("name", ["nnz", "values", "format", "tocsr", "tocsc", "tocoo", "with_values", "map"])
def test_a_dense_value_lacks_the_members_of_a_sparse_one(name):
    assert od.jit(lambda x, A: (hasattr(x, name), hasattr(A, name)))(WEIGHTS, MATRIX) == (False, True)


@pytest.mark.parametrize(
    ("function", "name"),
    [
        (lambda x: scipy.special.kl_div(x, x), "scipy.special.kl_div"),
        (lambda x: scipy.special.jn(x, x, order="F"), r"scipy.special.jn \(scipy.special.jv\)"),
        (lambda x, special=scipy.special: special.y0(x), r"special.y0 \(scipy.special.y0\)"),
        (lambda x: np.emath.sqrt(x), r"np.emath.sqrt \(np.lib(.scimath)?.sqrt\)"),
        (lambda x: np.acos(x, order="F"), r"np.acos \(np.arccos\)"),
        (lambda x: np.frompyfunc(abs, 1, 1)(x), r"abs \(vectorized\)"),
    ],
)
def test_a_refusal_names_the_function_as_it_was_written(function, name):
    with pytest.raises(TypeError, match=rf"test_numpy_code.py:\d+: {name} cannot be compiled"):
        od.jit(function)(np.ones(3))


def test_every_namesake_of_a_numpy_function_stands_in_for_it():
    for prefix, ours, numpys in (("", od, np), ("linalg.", od.linalg, np.linalg)):
        for name in set(ours.__all__) - {"load"}:  # which reads another kind of file
            if callable(getattr(numpys, name, None)):
                assert look_up(f"numpy.{prefix}{name}") or name == "LinAlgError", name
