"""A user's function as a matrix: the check that it is linear, and its adjoint."""

from collections.abc import Sequence

import numpy as np

from opsdialect._algorithms.krylov.columns import largest
from opsdialect.dialects.ops.declare import op
from opsdialect.dialects.ops.layouts import dense
from opsdialect.dialects.ops.promotion import cast
from opsdialect.dialects.prim.arithmetic import convert, floor, maximum
from opsdialect.dialects.prim.array import iota, or_zeros, reshape, zeros_like
from opsdialect.dialects.prim.boundary import check, constant, same_extent
from opsdialect.dialects.prim.markers import stop_gradient
from opsdialect.dialects.prim.scan import scan
from opsdialect.dialects.prim.windows import slice_
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import FLOAT64
from opsdialect.ir.graph import Value, expect, may_equal
from opsdialect.ir.primitive import Body
from opsdialect.transforms.linearize import Differentiation, fresh_variable

_ROUNDINGS = 64


def _noise(like: Value, irrational: float) -> Value:
    """Numbers between -1 and 1 with no pattern: the fractions of `irrational` times the squares."""
    count = convert(iota(shape=like.shape) + 1, dtype=FLOAT64)
    turns = (count * irrational - floor(count * irrational)) * count
    return convert(2 * (turns - floor(turns)) - 1, dtype=dtypes.real_part(like.dtype))


def size_if_linear(function: Body, like: Value) -> Value:
    """About the largest sum of a row's moduli. The function is tried on five vectors, and must be linear on them.

    Trying serves for any function, with loops, solves and callbacks too. A power of two rounds nothing, so that
    multiple must hold closely. It is a large one, since the solvers scale their vectors to about 1 and would never meet
    a clip or a weak cubic term. A sum may be off by as much as an inner solve leaves. A matrix with NaNs is left for
    the solver to report.
    """
    turn, eps = 1j if dtypes.is_complex(like.dtype) else -1, float(np.finfo(like.dtype).eps)
    u, v = _noise(like, 2**0.5), _noise(like, 3**0.5)
    far, most = 1 / (8 * eps), float(np.finfo(like.dtype).max)
    weights = [constant(row, like.dtype) for row in ([0, 1, 0, -far, turn], [0, 0, 1, 0, turn])]
    (images,) = scan(lambda _, a, b: function(a * u + b * v), [], weights, 5)
    length = images.shape[1]
    of_zero, of_u, of_v, of_multiple, of_sum = (
        reshape(slice_(stop_gradient(images), starts=(n, 0), steps=(1, 1), shape=(1, length)), shape=(length,))
        for n in range(5)
    )
    size, offset = maximum(largest(of_u), largest(of_v)), largest(of_zero)
    is_nan = (offset != offset) & (size != size)
    check((offset == 0) | is_nan, ValueError, "the function must be linear, but it does not take zero to zero")
    may_overflow = size > most / (_ROUNDINGS * far)
    scales = (largest(of_multiple * (1 / far) + of_u) <= _ROUNDINGS * eps * size) | may_overflow
    adds = largest(of_sum - turn * (of_u + of_v)) <= eps**0.2 * size
    check(scales & adds | is_nan, ValueError, "the function must be linear, but f(a * u + v) is not a * f(u) + f(v)")
    return size


def adjoint_of(function: Body, like: Value) -> Body:
    """A linear function is its own derivative, so its adjoint is its pullback at zero."""

    def adjoint(y: Value) -> Sequence[Value]:
        differentiation, zero = Differentiation(), fresh_variable(zeros_like(like))
        found = differentiation.pull_back_at(function, [zero], [y])
        return differentiation.finish([zero], or_zeros(found, [zero]))

    return adjoint


@op(None)
def adjoint(like: Value, y: Value, /, *, regions: Sequence[Body] = ()) -> Value:
    """The adjoint of the region, applied to `y`. The region is a linear function of a vector such as `like`."""
    expect(len(regions) == 1 and like.rank == y.rank == 1, "two vectors and a region")
    expect(dtypes.is_inexact(like.dtype), "a floating vector")
    size_if_linear(function := vector_function(regions[0], y, "a function"), like)
    return adjoint_of(function, like)(dense(y))[0]


def vector_function(region: Body, like: Value, what: str) -> Body:
    """A region whose result has just the shape and the dtype of the vector `like`."""

    def body(vector: Value) -> list[Value]:
        results = region(vector)
        if len(results) != 1 or not may_equal(results[0].shape, like.shape):
            given = " and ".join(str(x.spec) for x in results) or "nothing"
            raise ValueError(f"expected {what} that gives a vector like {like.spec}, not {given}")
        expect(dtypes.is_complex(like.dtype) or not dtypes.is_complex(results[0].dtype), f"{what} that is real")
        same_extent(results[0].shape[0], like.shape[0])
        return [reshape(cast(dense(results[0]), like.dtype), shape=like.shape)]

    return body
