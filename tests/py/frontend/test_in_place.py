"""In-place operators on traced values give what they give in NumPy, or raise."""

import numpy as np
import pytest
import scipy.sparse

import opsdialect as od

X = np.arange(1.0, 10).reshape(3, 3)


def halve(u):
    u -= 0.5 * u


def through_other_names(x):
    y = x * 1
    alias, kept, flat = y, y.copy(), y.flatten()
    halve(y)
    y **= 2
    y @= x
    return alias, kept, flat


def through_slices(x):
    column, picked = x[:, 0], x[[0, 1]]
    for row in x:
        row /= row.sum()
    corner = x[1:][None, :, ::-2]
    corner += 1
    total = x[0]
    for n in (1, 2):
        total += x[n]
    picked *= 2
    left, right = np.split(x, [1], axis=-1)
    left += 1
    halve(right.conj())
    return x, column, corner, picked, left + right


def keeps_the_dtype(x):
    y, n = x.astype(np.float32), x.astype(np.int8)
    y += x / 7
    n <<= np.int64(1)
    n //= 3
    return y, n


def rebinds_scalars(x):
    first = total = x[0, 0]
    total += 1j
    grown = x.sum()
    grown += x
    return first, total, grown


def changes_a_temporary_view(x):
    y = (x * 2).reshape(-1)
    y += 1
    return x, y


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("function", [through_other_names, keeps_the_dtype, rebinds_scalars, changes_a_temporary_view])
def test_as_in_numpy(function, dynamic):
    x = X.copy()
    for result, wanted in zip(od.jit(function, dynamic=dynamic)(x), function(X.copy()), strict=True):
        np.testing.assert_allclose(result, wanted, rtol=1e-14, strict=True)
    np.testing.assert_array_equal(x, X)


def test_a_slice_and_its_base_see_each_others_changes():
    for result, wanted in zip(od.jit(through_slices)(X), through_slices(X.copy()), strict=True):
        np.testing.assert_allclose(result, wanted, rtol=1e-14, strict=True)


def test_sparse_arrays_are_scaled_in_place_and_otherwise_rebound():
    def function(A):
        alias = A
        A *= 2
        A += A.T
        return alias.toarray(), A.toarray()

    np.testing.assert_array_equal(od.jit(function)(scipy.sparse.csr_array(X)), function(scipy.sparse.csr_array(X)))


def test_a_call_does_not_change_its_arguments():
    def loss(w, y):
        y -= 1
        w *= y
        return w.sum()

    def body(i, carry):
        carry += 1
        return carry

    def function(w, y):
        value, pullback = od.vjp(lambda w: od.sum(w * w * y), w)
        results = (
            od.grad(loss)(w, y),
            od.jit(loss)(w, y),
            od.vmap(loss, (0, None))(w, y[0]),
            od.fori_loop(0, 2, body, w),
        )
        unchanged = w.copy(), y.copy()
        w += 1
        y += 1
        return *results, *unchanged, pullback(od.ones_like(value))[0]

    wanted = X - 1, (X * (X - 1)).sum(), X @ (X[0] - 1), X + 2, X, X, 2 * X * X
    for result, expected in zip(od.jit(function)(X, X), wanted, strict=True):
        np.testing.assert_array_equal(result, expected)
    with pytest.raises(ValueError, match="read-only"):
        od.grad(loss)(X, X.copy())


def uses_the_base_of_a_changed_view(x):
    halve(x.T.reshape(-1))
    return x


def uses_a_view_of_a_changed_base(x):
    flat = np.ravel(x.T)
    halve(x)
    return flat + 1


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (uses_the_base_of_a_changed_view, ValueError, r"changed in place at .*test_in_place.py:\d+"),
        (uses_a_view_of_a_changed_base, ValueError, r"changed in place at .*test_in_place.py:\d+"),
        (lambda x: halve(np.einsum("ii->i", x)) or x, ValueError, "changed in place"),
        (lambda x: od.fori_loop(0, 2, lambda i, carry: halve(x) or carry, 0.0), TypeError, "that it captured"),
        (lambda x: halve(x.astype(int)), TypeError, r"float64.* does not fit in place into int64"),
        (lambda x: x[0].__iadd__(x), ValueError, "does not fit in place"),
    ],
)
def test_what_numpy_would_do_otherwise_is_refused(function, error, message):
    with pytest.raises(error, match=rf"test_in_place.py:\d+: .*{message}"):
        od.jit(function)(X)
