"""The primitives that only files of version 0.1.0 have. Reading such a file puts today's in their place."""

from collections.abc import Sequence

from opsdialect._algorithms.direct import factorise, solution
from opsdialect.dialects.prim.arithmetic import where
from opsdialect.dialects.prim.boundary import as_scalar, constant
from opsdialect.ir.dtypes import INT64
from opsdialect.ir.graph import Spec, Value, expect_tensor, scalar
from opsdialect.ir.primitive import Indexing, Lowering, Primitive, member_by_member, no_derivative


class _Retired(Primitive):
    indexing, lowering = Indexing.WHOLE, Lowering.EXPANDED
    is_algorithm = True
    jvp, batch = no_derivative, member_by_member


class Factor(_Retired):
    """An integer that stands for a matrix's factors. It is -1 if the matrix is singular, and -2 if it is not finite."""

    def infer(self, values: Value, *pattern: Value) -> Spec:
        expect_tensor(values)
        return scalar(INT64)

    def expand(self, values: Value, *pattern: Value) -> Sequence[Value]:
        is_finite, is_regular, *_ = factorise(values, *pattern)
        return [as_scalar(where(is_finite, where(is_regular, constant(0, INT64), -1), -2))]


class Substitute(_Retired):
    def infer(self, handle: Value, b: Value, *, adjoint: bool) -> Spec:
        expect_tensor(b)
        return b.spec

    def simplify(self, handle: Value, b: Value, *, adjoint: bool) -> Value | None:
        node = handle.made_by(factor)
        return solution(factorise(*node.operands), b, adjoint) if node else None

    def expand(self, handle: Value, b: Value, *, adjoint: bool) -> Sequence[Value]:
        raise ValueError("expected the result of a prim.factor; run ops-decompose before this pass")


factor, substitute = Factor(), Substitute()
