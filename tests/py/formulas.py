"""Checks of formulas that are written once, and run both compiled and in NumPy on dense copies.

A formula's parameters name its operands. One named `xp` gets `opsdialect` or its NumPy counterpart.
"""

import inspect
from types import SimpleNamespace

import numpy as np
import scipy.special
from support import dense, normal

import opsdialect as od


def stored_softmax(A, axis=-1):
    weights = np.where(A != 0, np.exp(A), 0)
    totals = weights.sum(axis, keepdims=True)
    return weights / np.where(totals == 0, 1, totals)


class Reference:
    """NumPy, with the names that it lacks. An entry counts as stored if it is not zero."""

    sparse = SimpleNamespace(
        softmax=stored_softmax,
        sample=lambda A, x: np.where(A != 0, x, 0),
        kron=np.kron,
        from_dense=lambda x, **options: x,
    )
    nn = SimpleNamespace(
        relu=lambda x: np.maximum(x, 0),
        leaky_relu=lambda x, slope=0.01: np.where(x < 0, slope * x, x),
        softmax=lambda x, axis=-1: scipy.special.softmax(x, axis),
        log_softmax=lambda x, axis=-1: scipy.special.log_softmax(x, axis),
    )
    to_dense = staticmethod(np.asarray)

    def __getattr__(self, name):
        return getattr(np, name)


class Compiled:
    to_dense = staticmethod(lambda A: A.to_dense())

    def __getattr__(self, name):
        return getattr(od, name)


def evaluate(formula, xp, operands):
    return formula(*({"xp": xp, **operands}[name] for name in inspect.signature(formula).parameters))


def operands_of(formula, operands):
    return {name: operands[name] for name in inspect.signature(formula).parameters if name != "xp"}


def densified(operands):
    return {name: dense(x) for name, x in operands.items()}


def compile_all(formulas):
    return od.jit(lambda operands: [evaluate(formula, Compiled(), operands) for formula in formulas])


def text_of(formula):
    return inspect.getsource(formula).strip()


def assert_near(actual, expected, label="", tolerance=None):
    """The same dtype and shape. The error is relative to the largest element, since sums cancel."""
    expected = np.asarray(expected)
    if tolerance is None:
        tolerance = 200 * np.finfo(expected.dtype).eps if expected.dtype.kind in "fc" else 0
    bound = tolerance * float(np.abs(expected).max(initial=0))
    np.testing.assert_allclose(dense(actual), expected, 0, bound, equal_nan=False, err_msg=label, strict=True)


def assert_canonical(A):
    keys = np.ravel_multi_index(A.pattern.coordinates(), np.maximum(A.pattern.shape, 1))
    assert (np.diff(keys) > 0).all()


def assert_result(formula, result, operands, sparse):
    """A sparse result must store what is not zero, and no more, in the format of the first sparse operand."""
    expected, label = evaluate(formula, Reference(), densified(operands)), text_of(formula)
    assert isinstance(result, od.SparseArray) == sparse, label
    assert_near(result, expected, label)
    if sparse:
        assert_canonical(result)
        assert result.values.size == np.count_nonzero(expected), label
        formats = [x.format for x in operands_of(formula, operands).values() if isinstance(x, od.SparseArray)]
        assert result.format == ((*formats, "csr")[0] if len(result.pattern.shape) > 1 else "coo"), label


def check_values(formulas, operands, sparse=False):
    for formula, result in zip(formulas, compile_all(formulas)(operands), strict=True):
        assert_result(formula, result, operands, sparse)


def direction_like(rng, x):
    if isinstance(x, od.SparseArray):
        return x.with_values(normal(rng, x.values.shape, x.dtype))
    return normal(rng, x.shape, x.dtype)


def check_derivatives(rng, formula, operands, sparse=False):
    """The value and its tangent, and the gradient and a Hessian-vector product of its squared norm."""
    given = operands_of(formula, operands)
    fixed = {name: x for name, x in given.items() if x.dtype.kind not in "fc"}
    point = {name: x for name, x in given.items() if name not in fixed}
    tangent, other = ({name: direction_like(rng, x) for name, x in point.items()} for _ in range(2))

    def loss_and_value(point):
        value = evaluate(formula, Compiled(), {**point, **fixed})
        return od.sum(od.abs(value) ** 2), value

    (gradient, value), (product, slope) = od.jvp(od.grad(loss_and_value, has_aux=True), [point], [tangent])

    def moved(a, b):
        operands = {name: dense(x) + a * dense(tangent[name]) + b * dense(other[name]) for name, x in point.items()}
        return evaluate(formula, Reference(), {**operands, **densified(fixed)})

    def loss(a, b):
        return np.sum(np.abs(moved(a, b)) ** 2)

    def along_other(derivative):
        return sum(np.vdot(dense(derivative[name]), dense(other[name])).real for name in point)

    label, h, k = text_of(formula), 1e-6, 3e-5
    assert_result(formula, value, given, sparse)
    assert_near(slope, (moved(h, 0) - moved(-h, 0)) / (2 * h), label, 1e-7)
    first = (loss(0, h) - loss(0, -h)) / (2 * h)
    second = (loss(k, k) - loss(k, -k) - loss(-k, k) + loss(-k, -k)) / (4 * k * k)
    np.testing.assert_allclose(along_other(gradient), first, 1e-7, 1e-8 * loss(0, 0), err_msg=label)
    np.testing.assert_allclose(along_other(product), second, 1e-5, 1e-6 * loss(0, 0), err_msg=label)
    for name, x in point.items():
        for derivative in (gradient[name], product[name]):
            assert (derivative.dtype, derivative.shape) == (x.dtype, x.shape), label
            if isinstance(x, od.SparseArray):
                assert (derivative.pattern, derivative.format) == (x.pattern, x.format), label


def random_array(rng, shape, dtype=np.float64, format="coo", trailing=(), density=0.4):
    coordinates = np.nonzero(rng.random(shape) < density)
    A = od.sparse.coo(normal(rng, (len(coordinates[0]), *trailing), dtype), coordinates, (*shape, *trailing))
    return A.to_csr() if format == "csr" else A


def cases(**groups):
    """For `parametrize`: each formula with whether its result is sparse, which is the name of its group."""
    return [(formula, kind == "sparse") for kind, formulas in groups.items() for formula in formulas]


def name_of(value):
    return text_of(value).partition(": ")[2].rstrip(",") if callable(value) else ""
