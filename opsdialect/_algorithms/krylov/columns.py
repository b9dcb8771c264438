"""What the methods work on: a vector, or a matrix whose columns are solved side by side.

Each column has coefficients of its own, so a "number" here is of rank 0 for a vector and of rank 1 for a matrix.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from opsdialect.dialects.ops.contraction import contract
from opsdialect.dialects.prim.arithmetic import abs_, conj, floor, imag, maximum, minimum, real, root, square, where
from opsdialect.dialects.prim.array import full, reduce, transpose
from opsdialect.dialects.prim.custom import after
from opsdialect.dialects.prim.elementary import exp2, log2
from opsdialect.ir import dtypes
from opsdialect.ir.graph import Value
from opsdialect.ir.primitive import Body
from opsdialect.transforms.vmap import batch

Operator = Callable[[Value], Value]


class System(NamedTuple):
    multiply: Operator
    precondition: Operator


def unchanged(x: Value) -> Value:
    """In place of a preconditioner."""
    return x


def on_columns(body: Body) -> Operator:
    """A function of a vector, for all the columns at once."""

    def apply(x: Value) -> Value:
        return body(x)[0] if x.rank == 1 else transpose(batch(body, [transpose(x, (1, 0))], x.shape[1])[0], (1, 0))

    return apply


def stored(x: Value) -> Value:
    """The fuser would rather compute a cheap vector again, which a sparse product then does for each of its entries."""
    return after(x)


def _fold(x: Value, combiner: str) -> Value:
    return reduce(x, combiner=combiner, keep=tuple(range(1, x.rank)))


def dot(x: Value, y: Value) -> Value:
    return contract([(conj(x), range(x.rank)), (y, range(y.rank))], range(1, x.rank))


def squared_norm(x: Value) -> Value:
    return _fold(square(abs_(x)), "sum")


def norm(x: Value) -> Value:
    return root(squared_norm(x))


def _sizes(x: Value) -> Value:
    """At least 0.7 of the moduli, and cheaper."""
    return maximum(abs_(real(x)), abs_(imag(x))) if dtypes.is_complex(x.dtype) else abs_(x)


def largest(x: Value) -> Value:
    return maximum(_fold(_sizes(x), "max"), 0)


def largest_of_all(x: Value) -> Value:
    return maximum(reduce(_sizes(x), combiner="max", keep=()), 0)


def normaliser(size: Value) -> Value:
    """The power of two that takes `size` to about 1. Multiplying by it rounds nothing."""
    reach = -np.finfo(size.dtype).minexp
    return stored(exp2(-minimum(maximum(floor(log2(size)), -reach), reach)))


def norm_of_any_scale(x: Value) -> Value:
    """For columns whose squares may leave the range."""
    unit = normaliser(largest(x))
    return norm(x * unit) / unit


def ratio(x: Value, y: Value) -> Value:
    """0 where a method breaks down, which ends its cycle with the progress made so far."""
    return where(y == 0, 0, x / y)


def in_any(flags: Value) -> Value:
    return reduce(flags, combiner="max", keep=()) if flags.rank else flags


def for_each(x: Value, number: float) -> Value:
    """A real number for each column."""
    return full(x.shape[1:], number, dtypes.real_part(x.dtype))
