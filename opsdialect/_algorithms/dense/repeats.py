"""Which derivatives exist at a repeated eigenvalue or singular value, and the errors for those that do not.

A vector turns towards each other one by the change between them, over the gap between their values. Within a repeated
value that is left out, which is right for symmetric functions of the values, and for functions of the projector.
"""

import numpy as np
from numpy.linalg import LinAlgError

from opsdialect._algorithms.dense.stacks import all_of, by_column, by_row, columns, fold, rows
from opsdialect.dialects.prim.arithmetic import abs_, maximum, where
from opsdialect.dialects.prim.array import broadcast
from opsdialect.dialects.prim.boundary import check
from opsdialect.dialects.prim.markers import stop_gradient
from opsdialect.ir.families import Linear, Marker
from opsdialect.ir.graph import Node, Spec, Value, current_graph, expect_tensor
from opsdialect.ir.primitive import Autodiff, Indexing, Sample, Tangents

_DIGITS_OF_A_REPEAT = 0.75
"""Values that agree in this share of the largest one's digits count as one."""


def tolerance(values: Value, digits: float = _DIGITS_OF_A_REPEAT) -> Value:
    largest = maximum(fold(abs_(stop_gradient(values)), "max"), 0)
    return by_row(largest, values.shape) * float(np.finfo(values.dtype).eps ** digits)


def _gaps(values: Value) -> Value:
    shape = (*values.shape, values.shape[-1])
    return by_column(values, shape) - by_row(values, shape)


def _pairs(values: Value, digits: float = _DIGITS_OF_A_REPEAT) -> Value:
    """For each two places, whether they differ and hold one value."""
    gaps = _gaps(stop_gradient(values))
    return (abs_(gaps) <= by_row(tolerance(values, digits), gaps.shape)) & (rows(gaps.shape) != columns(gaps.shape))


def is_repeated(values: Value, digits: float = _DIGITS_OF_A_REPEAT) -> Value:
    return fold(_pairs(values, digits), "max")


def any_read(chosen: Value, read: Value) -> Value:
    """Whether the program reads one of the chosen places, in any matrix of the stack."""
    return ~all_of(~(chosen & broadcast(read, axes=(chosen.rank - 1,), shape=chosen.shape)))


def inverse_gaps(values: Value, read_values: Value, *read_vectors: Value) -> Value:
    """`1 / (values[j] - values[i])`, or 0 within a repeated value. It raises where no derivative exists."""
    gaps, is_pair = _gaps(values), _pairs(values)
    first, second = (
        [broadcast(x, axes=(gaps.rank - n,), shape=gaps.shape) for x in (read_values, *read_vectors)] for n in (2, 1)
    )
    for own, other in zip(first, second):
        message = "there is no derivative of only some copies of a repeated value, or of their vectors"
        check(all_of(~(is_pair & (own != other))), LinAlgError, message)
    for own in first[1:]:
        message = "there is no derivative of a repeated value together with its own vectors"
        check(all_of(~(is_pair & own & first[0])), LinAlgError, message)
    is_repeat = is_pair | (rows(gaps.shape) == columns(gaps.shape))
    return where(is_repeat, 0, 1 / where(is_repeat, 1, gaps))


class _Guard(Marker):
    """Its parameter `where` is the user's position, which its check names."""

    indexing = Indexing.WHOLE

    def infer(self, x: Value, other: Value, *, where: str) -> Spec:
        expect_tensor(x, other)
        return x.spec

    def sample(self, node: Node, sample: Sample) -> None:
        """The check needs the whole."""


class FirstOrderOnly(_Guard):
    """Vectors within a derivative. Where the second operand is true, their own would lack the terms within a repeat."""

    def jvp(self, node: Node, tangents: Tangents, autodiff: Autodiff) -> Value | None:
        with current_graph().at(node.params["where"]):
            message = "there is no second derivative at a repeated value, or at a singular value of zero"
            check(all_of(~node.operands[1]), LinAlgError, message)
        return tangents[0]


class WeighedAlike(_Guard, Linear):
    """The tangents of the values. The copies of one must get equal cotangents, as a symmetric function gives them."""

    def transpose(self, node: Node, cotangent: Value, position: int) -> Value:
        values, weights = node.operands[1], stop_gradient(cotangent)
        differences, gaps = abs_(_gaps(weights)), abs_(_gaps(values))
        noise = by_row(tolerance(weights, 0.25), gaps.shape) + gaps * float(np.finfo(gaps.dtype).eps ** -0.5)
        with current_graph().at(node.params["where"]):
            message = "there is no derivative of a function that weighs the copies of a repeated value differently"
            check(all_of(~(_pairs(values) & (differences > noise))), LinAlgError, message)
        return cotangent


first_order_only, weighed_alike = FirstOrderOnly(), WeighedAlike()
