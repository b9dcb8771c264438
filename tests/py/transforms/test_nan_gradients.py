"""A slope that depends on a NaN is NaN, unless nothing depends on that element."""

import numpy as np
import pytest
import scipy.sparse
from support import assert_equal, repeated, value_and_slope

import opsdialect as od

NAN = np.nan


@pytest.mark.parametrize(
    ("function", "slopes"),
    [
        (lambda x: od.maximum(x, 2), [1, 0]),
        (lambda x: od.minimum(2, x), [0, 1]),
        (lambda x: od.clip(x, 0, 5), [1, 0]),
        (od.nn.relu, [1, 0]),
        (od.nn.relu6, [1, 0]),
        (lambda x: od.nn.leaky_relu(x, 0.25), [1, 0.25]),
        (od.abs, [1, -1]),
    ],
)
@pytest.mark.parametrize("dtype", [np.float16, np.float64])
def test_elementwise_choices(function, slopes, dtype):
    assert_equal(value_and_slope(function, repeated([4, -1, NAN], dtype))[1], repeated([*slopes, NAN], dtype))

    @od.jit
    def others(x):
        unchosen = od.grad(lambda x: od.sum(od.where(x == x, function(x), 0)))(x)
        return unchosen, *(od.jvp(function, (x,), (np.array(t, dtype),))[1] for t in ([1, 1, 0], [1, 1, 1]))

    expected = np.array([[*slopes, 0], [*slopes, 0], [*slopes, NAN]], dtype)
    assert_equal(np.array(others(np.array([4, -1, NAN], dtype))), expected)


@pytest.mark.parametrize("function", [od.nn.elu, od.nn.gelu, od.nn.silu, od.nn.softplus, lambda x: od.hypot(x, 1.0)])
def test_smooth_functions(function):
    assert np.isnan(od.grad(function)(NAN))


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_a_nan_bound(dtype):
    slopes = od.grad(lambda x, y: od.real(od.maximum(x, y)).sum(), (0, 1))(np.ones(2, dtype), np.array([NAN, 0], dtype))
    assert_equal(np.array(slopes).real.astype(float), [[NAN, 1], [NAN, 0]])


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
@pytest.mark.parametrize("store", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize(
    ("fold", "slopes"),
    [(od.max, [1, 0, 0]), (od.min, [0, 1, 0]), (lambda x, axis: od.linalg.norm(x, np.inf, axis), [1, 0, 0])],
)
def test_extremes(fold, slopes, store, dtype):
    x = store(np.array([[4, NAN, 1], [5, 2, 3]], dtype))

    @od.jit
    def gradients(x):
        parts = [lambda x: fold(x, 1).sum(), lambda x: fold(x, 1)[1], lambda x: fold(x.reshape(-1), 0)]
        found = [od.grad(lambda x, part=part: od.real(part(x)))(x) for part in parts]
        return [od.real(g if store is np.asarray else g.to_dense()).astype(float) for g in found]

    assert_equal(np.array(gradients(x)), [[[NAN] * 3, slopes], [[0] * 3, slopes], [[NAN] * 3] * 2])


def test_relu_itself_does_no_more_work():
    assert "pass_nan" not in od.jit(od.nn.relu).lower(np.ones(8)).mlir("kernel")
