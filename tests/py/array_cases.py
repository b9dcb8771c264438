"""What the tables of array functions are checked for. A case is `f(xp, *arrays)`, with `xp` NumPy or opsdialect."""

import warnings
from dataclasses import replace

import numpy as np
from support import dense, normal

import opsdialect as od
from opsdialect import source
from opsdialect._frontend.calling.lowered import Lowered
from opsdialect._frontend.load import LoadedModule
from opsdialect._frontend.tracing.captures import settled
from opsdialect._frontend.tracing.trace import trace_function
from opsdialect._frontend.tracing.traced import spec_of_leaf
from opsdialect.ir.graph import UNKNOWN


def from_text(function, *arrays):
    """`function` for any extents, loaded from its printed `.mlir`. What it decomposes into must parse back too."""
    specs = [replace(spec_of_leaf(x), shape=(UNKNOWN,) * x.ndim) for x in arrays]
    recording = trace_function(function, specs)
    lowered = Lowered(recording.link())
    source.verify(source.parse(lowered.mlir("prim"), "decomposed.mlir"))
    main = LoadedModule(lowered.mlir(), "printed.mlir").main
    return lambda *given: main(*given, *settled(recording.captured))


def assert_near(actual, expected, label, eps=32):
    """The same dtype and shape. Sums may cancel, so an error counts against the largest element."""
    actual, expected = dense(actual), np.asarray(expected)
    tolerance = eps * np.finfo(expected.dtype).eps if expected.dtype.kind in "fc" else 0
    if not tolerance:
        return np.testing.assert_array_equal(actual, expected, str(label), strict=True)
    largest = float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
    return np.testing.assert_allclose(actual, expected, 0, float(tolerance) * largest, err_msg=str(label), strict=True)


def check_values(cases, *arrays, xp=np, dynamic=False):
    """Against `xp` on the dense arrays. With `dynamic`, by way of `from_text`. Gives the results."""

    def function(*traced):
        return tuple(case(od, *traced) for case in cases.values())

    results = (from_text(function, *arrays) if dynamic else od.jit(function))(*arrays)
    for (name, case), result in zip(cases.items(), results, strict=True):
        with warnings.catch_warnings(action="ignore"):
            expected = case(xp, *map(dense, arrays))
        assert_near(result, expected, name)
    return dict(zip(cases, results))


def check_derivatives(cases, x, rng, *others, xp=np):
    """The gradient, a forward derivative and a Hessian product in `x`, against differences of `xp`'s values.

    The loss is a weighted sum of squares of each case's result. A sparse `x` moves along its stored values.
    """
    is_sparse = isinstance(x, od.SparseArray)
    point = np.array(x.values) if is_sparse else x
    u, v = (normal(rng, point.shape, point.dtype) for _ in range(2))

    def reference(name, values):
        return np.asarray(cases[name](xp, dense(x.with_values(values)) if is_sparse else values, *map(dense, others)))

    offsets = {name: normal(rng, reference(name, point).shape, point.dtype) for name in cases}

    def derivatives(name, values):
        def loss(values):
            result = cases[name](od, od.asarray(x).with_values(values) if is_sparse else values, *others)
            return od.sum(od.abs(result + offsets[name]) ** 2)

        gradient, curvature = od.jvp(od.grad(loss), (values,), (v,))
        backward = od.grad(lambda at: od.vdot(od.grad(loss)(at), v).real)(values)
        return od.jvp(loss, (values,), (u,))[1], gradient, curvature, backward

    results = od.jit(lambda values: {name: derivatives(name, values) for name in cases})(point)
    for name, (forward, gradient, curvature, backward) in results.items():

        def loss(a, b, name=name):
            return np.sum(np.abs(reference(name, point + a * u + b * v) + offsets[name]) ** 2)

        h = 1e-4
        first = (loss(h / 50, 0) - loss(-h / 50, 0)) / (h / 25)
        second = (loss(h, h) - loss(h, -h) - loss(-h, h) + loss(-h, -h)) / (4 * h * h)
        size = 1 + loss(0, 0)
        np.testing.assert_allclose([forward, np.vdot(gradient, u).real], first, 1e-6, 1e-8 * size, err_msg=name)
        mixed = [np.vdot(curvature, u).real, np.vdot(backward, u).real]
        np.testing.assert_allclose(mixed, second, 1e-5, 1e-6 * size, err_msg=name)
