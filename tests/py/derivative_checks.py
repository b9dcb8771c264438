"""Checks of code that runs both compiled and on plain arrays, where it is NumPy's and SciPy's own."""

import numpy as np
from support import normal

import opsdialect as od


def assert_near(actual, expected, label="", eps=50):
    """The same dtype and shape, and errors that are small beside the largest element."""
    expected = np.asarray(expected)
    is_inexact = expected.dtype.kind in "fc"
    tolerance = eps * np.finfo(expected.dtype).eps * np.max(abs(expected), initial=0) if is_inexact else 0
    np.testing.assert_allclose(actual, expected, 0, tolerance, err_msg=str(label), strict=True)


def assert_derivatives_match(function, *point):
    """A tangent, the gradient and its tangent, for a loss on the results, against differences of plain calls."""
    rng = np.random.default_rng(1)
    weights = [normal(rng, y.shape, y.dtype) for y in function(*point)]
    first, second = (tuple(normal(rng, x.shape, x.dtype) for x in point) for _ in range(2))

    def loss(*arguments):
        return sum(np.sum((y * weight).real ** 2 + y.real) for y, weight in zip(function(*arguments), weights))

    def derivatives(*arguments):
        gradient = od.grad(loss, tuple(range(len(point))))
        return od.jvp(loss, arguments, first)[1], *od.jvp(gradient, arguments, second)

    def slope(of, direction, step=0.05):
        """The five-point rule is exact up to the fourth degree, which is the loss's if the results are bilinear."""

        def difference(*arguments):
            moved = ([x + n * step * v for x, v in zip(arguments, direction)] for n in (-2, -1, 1, 2))
            return np.dot([1, -8, 8, -1], [of(*near) for near in moved]) / (12 * step)

        return difference

    tangent, *gradients = od.jit(derivatives)(*point)
    along_first = [sum(np.vdot(g, v).real for g, v in zip(gradient, first)) for gradient in gradients]
    expected = [slope(loss, first)(*point)] * 2 + [slope(slope(loss, first), second)(*point)]
    np.testing.assert_allclose([tangent, *along_first], expected, 1e-9)
