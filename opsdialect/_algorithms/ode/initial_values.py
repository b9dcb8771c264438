"""The op, which checks an initial value problem and hands it to the primitive."""

from collections.abc import Sequence

import numpy as np

from opsdialect._algorithms.ode.primitives import ode
from opsdialect._algorithms.ode.stepping import EPS
from opsdialect._algorithms.ode.system import METHODS, STIFF_METHOD, Given
from opsdialect.dialects.ops import arithmetic
from opsdialect.dialects.ops.construction import sparse_eye
from opsdialect.dialects.ops.declare import op
from opsdialect.dialects.ops.layouts import dense, is_sparse, map_values, numbers_of
from opsdialect.dialects.ops.promotion import cast
from opsdialect.dialects.prim.arithmetic import abs_, maximum, where
from opsdialect.dialects.prim.array import index_along, reduce, reshape, zeros_like
from opsdialect.dialects.prim.boundary import check, same_extent
from opsdialect.dialects.prim.patterns import pattern_of
from opsdialect.dialects.prim.sequences import previous
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import COMPLEX128, FLOAT64
from opsdialect.ir.graph import Value, current_graph, expect, may_equal, tensor
from opsdialect.ir.primitive import Body
from opsdialect.ir.regions import Region


def _require(condition: Value, message: str) -> None:
    check(reduce(condition, combiner="min", keep=()), ValueError, message)


def _checked(y0: Value, reals: Sequence[Value]) -> Given:
    if any(dtypes.is_complex(x.dtype) for x in reals):
        raise TypeError("times and tolerances are real")
    given = Given(dense(y0), *(cast(dense(x), FLOAT64) for x in reals))
    y0, t0, times, t1, rtol, atol, max_step, first_step = given
    expect(y0.dtype in (FLOAT64, COMPLEX128), "a state of double precision")
    if (y0.rank, times.rank) != (1, 1) or any(x.rank for x in (t0, t1, rtol, max_step, first_step)):
        raise ValueError("y0 and t_eval are vectors, and the ends of t_span, rtol and the steps are scalars")
    if atol.rank and not may_equal(atol.shape, y0.shape):
        raise ValueError("atol is a scalar, or has the shape of y0")
    _require(abs_(y0) < np.inf, "y0 must be finite")
    _require(abs_(t1 - t0) < np.inf, "t_span must be finite")
    onwards = given.direction * (times - where(index_along(0, times.shape) == 0, t0, previous(times, 0)))
    _require((onwards >= 0) & (given.direction * (t1 - times) >= 0), "t_eval must lie in t_span, and in its order")
    _require((rtol >= 0) & (atol >= 0), "rtol and atol cannot be negative or NaN")
    _require((max_step > 0) & (first_step >= 0), "max_step and first_step must be positive")
    _require(first_step <= abs_(t1 - t0), "first_step cannot exceed t_span")
    return given._replace(rtol=maximum(rtol, 100 * EPS), atol=atol + zeros_like(abs_(y0)))


def _on_its_pattern(jacobian: Body, y0: Value) -> tuple[Body, list[Value]]:
    """A body that gives the Jacobian's numbers; and its pattern with the whole diagonal, if it is sparse."""
    size, pattern = y0.shape[0] * (1 + dtypes.is_complex(y0.dtype)), list[Value]()

    def numbers(t: Value, y: Value) -> list[Value]:
        results = jacobian(t, y)
        is_square = len(results) == 1 and may_equal(results[0].shape, (size, size))
        expect(is_square, "a Jacobian with a row and a column for each real number of the state")
        for extent in (matrix := results[0]).shape:
            same_extent(extent, size)
        if is_sparse(matrix):
            matrix = arithmetic.add(matrix, map_values(zeros_like, sparse_eye(shape=matrix.shape)))
            pattern[:] = [pattern_of(matrix)]
        return [numbers_of(matrix)]

    if not Region(numbers, [tensor(FLOAT64), y0.spec]).variant.isdisjoint(pattern):
        raise TypeError("the pattern of the Jacobian must not depend on the time or the state")
    return numbers, pattern[:]


@op(None)
def solve_ivp(
    y0: Value,
    t0: Value,
    times: Value,
    t1: Value,
    rtol: Value,
    atol: Value,
    max_step: Value,
    first_step: Value,
    /,
    *,
    method: str = "RK45",
    regions: Sequence[Body],
) -> Value:
    """The solution of an ODE from `t0` to `t1`, in a row for each of the `times`. A `first_step` of 0 is guessed.

    The regions take the time and the state. The first yields the slope. For "BDF" a second yields the Jacobian, sparse
    or dense. Each complex element has two rows and two columns there, for its real and its imaginary part.
    """
    if method not in METHODS:
        raise ValueError(f"the method is one of {', '.join(METHODS)}, not {method!r}")
    expect(len(regions) == 1 + (method == STIFF_METHOD), f"a region, and a second for {STIFF_METHOD} alone")
    given = _checked(y0, [t0, times, t1, rtol, atol, max_step, first_step])

    def slope(t: Value, y: Value) -> list[Value]:
        results = list(map(dense, regions[0](t, y)))
        expect([(x.dtype, x.rank) for x in results] == [(y.dtype, 1)], "a slope like the state")
        same_extent(results[0].shape[0], y.shape[0])
        return [reshape(results[0], shape=y.shape)]

    bodies, pattern = list[Body]([slope]), list[Value]()
    if regions[1:]:
        jacobian, pattern = _on_its_pattern(regions[1], given.y0)
        bodies.append(jacobian)
    return ode.build([*given, *pattern], bodies, method=method, order=0, where=current_graph().position)[0]
