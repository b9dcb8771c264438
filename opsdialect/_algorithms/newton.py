"""Newton's method with a line search, on a real vector."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from opsdialect._algorithms.dense.lu import dense_factorisation
from opsdialect._algorithms.dense.stacks import all_of, is_finite
from opsdialect._algorithms.krylov.columns import Operator, largest, norm_of_any_scale, ratio, stored, unchanged
from opsdialect.dialects.ops import arithmetic, shapes
from opsdialect.dialects.ops.counts import rough_size
from opsdialect.dialects.ops.layouts import densify, is_sparse, with_numbers
from opsdialect.dialects.ops.products import matmul
from opsdialect.dialects.prim.arithmetic import abs_, convert, maximum, minimum, root, square, where
from opsdialect.dialects.prim.array import full, reshape
from opsdialect.dialects.prim.boundary import as_scalar, constant
from opsdialect.dialects.prim.control import cond, loop_while
from opsdialect.dialects.prim.factors import sparse_factors, sparse_solve
from opsdialect.dialects.prim.patterns import entries, pattern_of, values_of
from opsdialect.ir.dtypes import BOOL, FLOAT64, INT64
from opsdialect.ir.graph import Value

_DENSE_SHARE, _MOST_DENSE_ROWS = 0.25, 50_000
_SUFFICIENT_DECREASE, _SHORTEST_STRIDE, _SHORTEST_IN_NOISE = 1e-4, 2.0**-100, 2.0**-8
_ROUNDINGS, _GROWTH_IN_A_SOLVE = 8, 100


class Limits(NamedTuple):
    xtol: Value
    """The size of the last step, relative to the unknowns."""
    fatol: Value
    ftol: Value
    """The residual's largest element must be within both of these too: as it is, and relative to the first one."""
    maxiter: Value


class Iterate(NamedTuple):
    x: Value
    f: Value
    steps: Value
    is_solved: Value
    is_stuck: Value


def as_suits(matrix: Value, b: Value, solve: Callable[[Value, Value], Value]) -> Value:
    """`solve(matrix, b)`, with the matrix made dense if its pattern nearly is."""
    if not is_sparse(matrix) or (isinstance(rows := matrix.shape[0], int) and rows > _MOST_DENSE_ROWS):
        return reshape(solve(matrix, b), shape=b.shape)
    is_dense = convert(entries(pattern_of(matrix)), dtype=FLOAT64) >= _DENSE_SHARE * rough_size(matrix.shape)

    def solved(stored_as: Operator, values: Value, b: Value) -> list[Value]:
        return [reshape(solve(stored_as(with_numbers(matrix, values)), b), shape=b.shape)]

    branches = [partial(solved, densify), partial(solved, unchanged)]
    return cond.build([as_scalar(is_dense), values_of(matrix), b], branches)[0]


def _solution_or_nan(matrix: Value, b: Value) -> Value:
    if is_sparse(matrix):
        factors, *_ = sparse_factors.apply([values_of(matrix), pattern_of(matrix)], {})
        return sparse_solve(factors, b, adjoint=False)
    dense = dense_factorisation(matrix)
    x = dense.solve(reshape(b, shape=(*b.shape, 1)), adjoint=False)
    return where(dense.is_regular & dense.is_finite, x, np.nan)


def _times(matrix: Value, x: Value) -> Value:
    return reshape(matmul(matrix, x), shape=x.shape)


def _descent(jacobian: Value, f: Value) -> Value:
    """Down the gradient of the residual's norm, as far as the linear model falls."""
    gradient = stored(_times(shapes.transpose(jacobian), f))
    return -square(ratio(norm_of_any_scale(gradient), norm_of_any_scale(_times(jacobian, gradient)))) * gradient


def _backtracked(residual: Operator, x: Value, f: Value, step: Value, shortest: Value, slack: Value) -> list[Value]:
    """Where the step, or its half, and so on, lowers the residual's norm enough; the residual; and whether it did.

    While some equation exceeds its `slack`, only the excess counts. Or a large one's rounding would hide a small one.
    """
    slack = stored(where(largest(maximum(abs_(f) - slack, 0)) > 0, slack, 0))

    def excess(f: Value) -> Value:
        return norm_of_any_scale(maximum(abs_(f) - slack, 0))

    size = excess(f)

    def goes_on(stride: Value, reached: Value, _: Value, is_lower: Value) -> list[Value]:
        return [(stride == 1) | (~is_lower & (stride > shortest) & ~all_of(reached == x))]

    def tried(stride: Value, *_: Value) -> list[Value]:
        there = residual(reached := stored(x + stride * step))
        is_lower = size - excess(there) > _SUFFICIENT_DECREASE * stride * size
        return [stride / 2, reached, there, is_lower]

    return loop_while(goes_on, tried, [constant(1, x.dtype), x, f, constant(False, BOOL)])[1:]


def newton(residual: Operator, jacobian_at: Operator, x0: Value, limits: Limits) -> tuple[Iterate, Value]:
    """The last iterate, and its residual relative to the first."""
    f0, eps = residual(x0), float(np.finfo(x0.dtype).eps)
    enough = minimum(limits.fatol, where(limits.ftol < np.inf, limits.ftol * largest(f0), np.inf))

    def advance(*carries: Value) -> Iterate:
        x, f, steps, *_ = carries
        jacobian = jacobian_at(x)
        step = -as_suits(jacobian, f, _solution_or_nan)
        is_regular = is_finite(step)
        ways = [lambda step, _: [step], lambda _, f: [_descent(jacobian, f)]]
        (step,) = cond.build([as_scalar(is_regular), step, f], ways)

        # Each equation weighs the unknowns as it depends on them, so that their scales and its own do not matter.
        weighed, size = partial(_times, arithmetic.abs_(jacobian)), maximum(largest(x), largest(x0))
        are_small = weighed(stored(abs_(step) - limits.xtol * abs_(x) - eps * abs_(x0))) <= 0
        is_near = is_regular & (largest(step) <= maximum(limits.xtol * size, _ROUNDINGS * eps))
        noise = weighed(full(x.shape, _ROUNDINGS * eps, x.dtype))
        is_noise = all_of(abs_(f) <= noise * largest(x)) & is_finite(noise)
        shortest = where(is_near | is_noise, _SHORTEST_IN_NOISE, constant(_SHORTEST_STRIDE, x.dtype))
        terms = weighed(stored(abs_(x)))
        slack = where(terms < np.inf, terms, 0) * where(is_near, eps**0.5, constant(_ROUNDINGS * eps, x.dtype))
        reached, there, is_lower = _backtracked(residual, x, f, step, where(is_finite(step), shortest, 1), slack)

        # An unknown that should be zero never takes a small step, but is left with only that step's rounding errors.
        has_ended = is_near & all_of(are_small | (abs_(there) <= noise * largest(step) * _GROWTH_IN_A_SOLVE))
        # Where the residual stops falling, it is made of rounding errors, or there is no root.
        is_at_floor = is_noise | (is_near & (largest(f) <= root(limits.xtol) * maximum(largest(f0), 1)))
        bearable = maximum(slack + noise * minimum(largest(x), 1), root(limits.xtol) * maximum(abs_(f0), 1))
        has_fallen = has_ended & (is_at_floor | (2 * largest(there) <= largest(f)))
        is_solved = where(is_lower, has_fallen, is_at_floor & all_of(abs_(f) <= bearable))
        x, f = where(is_lower, reached, x), where(is_lower, there, f)
        return Iterate(x, f, steps + 1, (is_solved & (largest(f) <= enough)) | all_of(f == 0), ~is_lower)

    def goes_on(*carries: Value) -> list[Value]:
        last = Iterate(*carries)
        return [~last.is_solved & ~last.is_stuck & (last.steps < limits.maxiter)]

    last = Iterate(*loop_while(goes_on, advance, Iterate(x0, f0, constant(0, INT64), all_of(f0 == 0), ~is_finite(f0))))
    return last, ratio(norm_of_any_scale(last.f), norm_of_any_scale(f0))
