"""The primitives that tell autodiff something, and are gone once it is done."""

from collections.abc import Sequence

from opsdialect.dialects.prim.boundary import constant
from opsdialect.ir import dtypes
from opsdialect.ir.families import Linear, Marker
from opsdialect.ir.graph import PRIMITIVES, Kind, Node, Spec, Value, expect, expect_tensor, may_equal, scalar
from opsdialect.ir.primitive import (
    Autodiff,
    Indexing,
    Lowering,
    Primitive,
    Sample,
    Tangents,
    member_by_member,
    zero_derivative,
)


class Variable(Marker, Linear):
    """`x` again, as a value of its own: what autodiff differentiates for."""

    def infer(self, x: Value, *, serial: int) -> Spec:
        return x.spec

    def transpose(self, node: Node, cotangent: Value, position: int) -> Value:
        return cotangent

    def sample(self, node: Node, sample: Sample) -> None:
        """Its operand's elements would not do: they are no variables."""


class StopGradient(Marker):
    jvp = zero_derivative

    def infer(self, x: Value) -> Spec:
        expect_tensor(x)
        return x.spec


class _WithCompanion(Marker):
    def infer(self, x: Value, companion: Value) -> Spec:
        expect_tensor(x, companion)
        expect(x.dtype == companion.dtype and may_equal(x.shape, companion.shape), "operands of one type")
        return x.spec


class WithDerivative(_WithCompanion):
    """The value of `x` with the derivatives of its companion."""

    def jvp(self, node: Node, tangents: Tangents, autodiff: Autodiff) -> Value | None:
        return tangents[1]


class WithSlope(_WithCompanion):
    """The value of `x`, with its tangent times a slope. The slope's own derivatives count from the second order on."""

    def jvp(self, node: Node, tangents: Tangents, autodiff: Autodiff) -> Value | None:
        return None if tangents[0] is None else PRIMITIVES["scale"](tangents[0], node.operands[1])


class AsRoot(_WithCompanion):
    """`x`, which is the square root of its companion. That stands for its square, which is then smooth at 0."""

    def jvp(self, node: Node, tangents: Tangents, autodiff: Autodiff) -> Value | None:
        return tangents[0]


class DerivativeOrder(Primitive):
    """How many derivatives are taken of the code around it. Autodiff counts them, and then it becomes a constant."""

    indexing, lowering = Indexing.WHOLE, Lowering.EXPANDED
    jvp, batch = zero_derivative, member_by_member

    def infer(self, *, taken: int) -> Spec:
        expect(type(taken) is int and taken >= 0, "a number of derivatives")
        return scalar(dtypes.INT64)

    def expand(self, *, taken: int) -> Sequence[Value]:
        return [constant(taken, dtypes.INT64, Kind.SCALAR)]


variable, stop_gradient, derivative_order = Variable(), StopGradient(), DerivativeOrder()
with_derivative, with_slope, as_root = WithDerivative(), WithSlope(), AsRoot()
