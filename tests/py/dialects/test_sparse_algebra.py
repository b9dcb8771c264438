"""Sparse matrices against NumPy on dense copies, with derivatives against finite differences."""

import numpy as np
import pytest
import scipy.sparse
from formulas import cases, check_derivatives, check_values, name_of, random_array
from support import assert_close, assert_equal, dense, normal, random_sparse, whole_numbers

import opsdialect as od

DENSE = [
    lambda A, v: A @ v,
    lambda A, y: A @ y,
    lambda A, u: u @ A,
    lambda A, x: x.T @ A,
    lambda A, x: A.T @ x,
    lambda A, u: A.T.conj() @ u,
    lambda A, d: d - A,
    lambda xp, A: xp.to_dense(A),
    lambda A: A.sum(axis=0),
    lambda A: A.mean(axis=-1, keepdims=True),
    lambda B: B.real.max(axis=1),
    lambda A: A.real.min(axis=0),
    lambda xp, A, B: xp.vdot(A, B),
    lambda xp, A: xp.linalg.norm(A),
    lambda xp, A, x, y: xp.sparse.softmax((A * (x @ y.T)).real) @ y,
]
SPARSE = [
    lambda A, B: A + B,
    lambda B, A: B - A.T.T,
    lambda A, B: A * B,
    lambda A, B: A @ B.T,
    lambda A, x, y: A * (x @ y.T),
    lambda xp, A, u, v: xp.sparse.sample(A, xp.tanh((u[:, None] + v[None, :]) / 4)),
    lambda A, u, v: u[:, None] * A / v,
    lambda xp, A: xp.sparse.softmax(A.real, axis=0),
    lambda A: A.reshape(6, -1),
    lambda A: A[1:7:2, ::-1],
    lambda A, rows: A[rows],
    lambda xp, A, B: xp.sparse.kron(A, B),
]


def operands(rng, formats, first, second):
    shapes = {"x": (9, 3), "y": (8, 3), "u": 9, "v": 8, "d": (9, 8)}
    return {
        "A": random_array(rng, (9, 8), first, formats[0]),
        "B": random_array(rng, (9, 8), second, formats[1]),
        "rows": np.array([8, 0, -1, 3, 3]),
        **{name: normal(rng, shape, second) for name, shape in shapes.items()},
    }


@pytest.mark.parametrize(
    ("formats", "first", "second"),
    [
        (("csr", "csr"), "float32", "float32"),
        (("coo", "csr"), "complex64", "float64"),
        (("coo", "coo"), "complex128", "complex128"),
    ],
)
def test_values(rng, formats, first, second):
    given = operands(rng, formats, first, second)
    check_values(DENSE, given)
    check_values(SPARSE, given, sparse=True)


@pytest.mark.parametrize(("formula", "sparse"), cases(dense=DENSE, sparse=SPARSE), ids=name_of)
def test_derivatives(rng, formula, sparse):
    first = "float64" if "B" in formula.__code__.co_varnames else "complex128"
    check_derivatives(rng, formula, operands(rng, ("csr", "coo"), first, "complex128"), sparse)


def test_derivatives_of_real_attention_in_coo(rng):
    check_derivatives(rng, DENSE[-1], operands(rng, ("coo", "coo"), "float64", "float64"))


def test_rows_and_columns_that_span_several_tiles(rng):
    mask = rng.random((6, 7000)) < np.array([[0.001], [1], [0], [0.3], [0.001], [0.7]])
    shapes = {"x": (6, 3), "y": (7000, 3), "v": 7000}
    given = {"A": od.sparse.from_dense(mask * normal(rng, mask.shape))}
    given |= {name: normal(rng, shape) for name, shape in shapes.items()}
    assert np.diff(given["A"].to_scipy().indptr)[[1, 3, 5]].min() > 2048
    check_values([lambda A, v: A @ v, lambda A, x: A.T @ x, lambda A: A.max(axis=1)], given)
    check_values([lambda A: A @ A.T], given, sparse=True)
    check_derivatives(rng, DENSE[-1], given)


def test_the_bits_do_not_depend_on_the_threads(rng, set_num_threads):
    mask = rng.random((300, 5000)) < np.where(np.arange(300)[:, None] % 100, 0.02, 0.9)
    arguments = od.sparse.from_dense(mask * normal(rng, mask.shape)), normal(rng, (300, 4)), normal(rng, (5000, 4))
    gradient = od.jit(od.grad(lambda A, q, k: od.sum((od.sparse.softmax(A * (q @ k.T)) @ k) ** 2), (1, 2)))
    results = []
    for threads in (1, 2, 5):
        set_num_threads(threads)
        results.append(np.concatenate(gradient(*arguments)))
    assert_equal(results[1], results[0])
    assert_equal(results[2], results[0])


def test_integer_and_boolean_matrices(rng):
    x = rng.integers(1, 4, (5, 5), np.int32) * (rng.random((5, 5)) < 0.4)
    given = {"A": od.sparse.from_dense(x), "M": od.sparse.from_dense(x.T > 0), "x": x, "m": x > 1}
    check_values([lambda A, x: A @ x, lambda M, m: M @ m, lambda M: M.sum(axis=0), lambda A: A.mean(axis=1)], given)
    check_values([lambda A, M: A @ M, lambda M: M @ M, lambda M: M + M.T], given, sparse=True)


def test_the_adjoint_and_the_conversions(rng):
    A = random_array(rng, (4, 6), complex, "csr")
    adjoint, listed, back = od.jit(lambda A: (A.H, A.to_coo(), A.to_coo().to_csr()))(A)
    assert [x.format for x in (adjoint, listed, back)] == ["csr", "coo", "csr"]
    assert listed.pattern is back.pattern is A.T.T.pattern is A.pattern
    assert_equal(dense(adjoint), dense(A).conj().T)
    assert_equal(back.values, A.values)


def test_division_needs_one_pattern(rng):
    A, B = random_array(rng, (5, 5)), random_array(rng, (5, 5))
    equal = od.asarray(A.to_scipy().tocsr() * 4)
    divide = od.jit(lambda A, B: A / B)
    assert_equal(divide(A, equal).values, np.full(A.nnz, 0.25))
    assert_close(od.grad(lambda B: od.sum(A / B))(equal).values, -1 / (16 * A.values))
    with pytest.raises(ValueError, match="same pattern"):
        divide(A, B.to_csr())


def test_zeros_stay_and_receive_gradient():
    A = od.sparse.csr([0.0, 2.0], [0, 1], [0, 2, 2], (2, 2))

    def results(A):
        return A - A, A @ A, od.sparse.softmax(A), od.grad(lambda A: od.sum(A @ np.array([3.0, 5.0])))(A)

    expected = [[0, 0], [0, 0], [1 / (1 + np.e**2), 1 / (1 + np.e**-2)], [3, 5]]
    assert_close([result.values for result in od.jit(results)(A)], expected)


def test_an_absent_entry_stays_absent_whatever_it_meets():
    A, x = od.sparse.coo([2.0], [[0], [1]], (2, 2)), np.array([[np.nan, 4], [np.inf, 0]])
    product, quotient, image = od.jit(lambda A, x: (A * x, A / x, A @ x[0]))(A, x)
    assert_equal([product.values, quotient.values], [[8.0], [0.5]])
    assert_equal(image, [8.0, 0.0])


def test_absent_entries_share_a_tie():
    A = od.sparse.csr([0.0, -1, 3, 3, -2, -5, -4, -2, -1], [0, 1, 0, 2, 0, 1, 2, 3, 1], [0, 2, 4, 8, 9], (4, 4))
    largest, pullback = od.vjp(lambda A: A.max(axis=1), A)
    assert_equal(largest, [0.0, 3, -2, 0])
    assert_close(pullback(np.ones(4))[0].values, [1 / 3, 0, 0.5, 0.5, 0.5, 0, 0, 0.5, 0])


def test_softmax_does_not_overflow():
    A = od.sparse.csr(np.float32([1e30, 1e30, -1e30, -np.inf, 0]), [0, 2, 1, 0, 1], [0, 2, 2, 3, 5], (4, 3))
    assert_equal(od.sparse.softmax(A).values, np.float32([0.5, 0.5, 1, 0, 1]))


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda A: A @ np.ones(4), ValueError, "inner extents 3 and 4"),
        (lambda A: A @ A, ValueError, "inner extents 3 and 2"),
        (lambda A: A @ 2, ValueError, "scalar"),
        (lambda A: A + A.T, ValueError, "broadcast"),
        (lambda A: A.reshape(4, -1), ValueError, "6 elements"),
        (lambda A: A.sum(axis=2), ValueError, "axis 2"),
        (lambda A: A[:0].max(axis=0), ValueError, "empty axis"),
        (lambda A: od.nn.softmax(A), TypeError, "od.sparse.softmax"),
        (lambda A: od.sparse.sample(np.ones(3), A), TypeError, "expected a sparse array"),
        (lambda A: od.at(A)[0].set(1), TypeError, "to_dense"),
    ],
)
def test_mistakes_name_their_cause_and_line(rng, mistake, error, message):
    with pytest.raises(error, match=f"(?s)test_sparse_algebra.py:.*{message}"):
        mistake(random_array(rng, (2, 3)))


ROW_LENGTHS = {
    "even": [5] * 1003,
    "runs": [3] * 16 + [0] * 41 + [7, 1] * 9 + [2] * 15 + [9] * 19 + [4] * 17,
    "even long rows": [1] * 20 + [2100] * 17 + [2] * 33,
    "only long rows": [2100] * 17,
}


@pytest.mark.parametrize("dtypes", [("float32",) * 2, ("complex128",) * 2, ("float32", "complex64"), ("int64",) * 2])
@pytest.mark.parametrize("lengths", ROW_LENGTHS.values(), ids=ROW_LENGTHS)
def test_runs_of_equally_long_rows(rng, lengths, dtypes):
    columns = np.concatenate([np.sort(rng.choice(2500, length, replace=False)) for length in lengths])
    for first, second in {dtypes, dtypes[::-1]}:
        parts = whole_numbers(rng, len(columns), first), columns, np.cumsum([0, *lengths])
        A, x = scipy.sparse.csr_array(parts, (len(lengths), 2500)), whole_numbers(rng, 2500, second)
        product, total = od.jit(lambda A, x: (A @ x, (A * x).sum(axis=1)))(A, x)
        assert_equal(product, A @ x)
        assert_equal(total, A @ x)


def test_choices_in_which_zero_stays_zero(rng):
    A, B = (random_array(rng, (9, 8), "float64", "csr") for _ in range(2))
    a, b, mask = dense(A), dense(B), rng.random((9, 8)) < 0.5
    for formula in (
        lambda xp, A, B: xp.where(A > 0, A, 0),
        lambda xp, A, B: xp.where(A > 0, 2.0, B),
        lambda xp, A, B: xp.where(mask, A, B),
        lambda xp, A, B: xp.where(mask[0], 0, B),
        lambda xp, A, B: xp.copysign(A, B),
    ):
        result = formula(od, od.asarray(A), od.asarray(B))
        assert isinstance(result, od.SparseArray)
        assert_equal(dense(result), formula(np, a, b))
    with pytest.raises(ValueError, match="zero does not map to zero"):
        od.where(mask, A, 1)


def test_a_product_with_an_absent_entry_does_not_overflow():
    A = scipy.sparse.csr_array([[0, 1e200, 1e200], [0, np.inf, 1], [2, 3, 4]])
    assert_equal(od.prod(A, axis=1), np.array([0, np.nan, 24]))


@pytest.mark.parametrize("dtype", ["float32", "complex128", "int64"])
@pytest.mark.parametrize("density", [0, 0.01, 0.7])
def test_folds_by_column_in_one_task_and_in_several(rng, dtype, density):
    A, x = random_sparse(rng, (301, 203), dtype, density=density, draw=whole_numbers), whole_numbers(rng, 301, dtype)
    folds = od.jit(lambda A, x: (A.T @ x, A.H @ x, abs(A.real.T) @ x.real, A.sum(axis=0), A.real.max(axis=0)))
    a = A.toarray()
    for actual, expected in zip(folds(A, x), (x @ a, x @ a.conj(), x.real @ abs(a.real), a.sum(0), a.real.max(0))):
        assert_equal(actual, expected)


def test_a_transposed_product_needs_no_transposed_pattern():
    report = od.jit(lambda A, x: A.H @ x).lower(od.sparse.eye(9, dtype=complex), np.ones(9)).explain()
    assert "accumulate" in report and "order" not in report
