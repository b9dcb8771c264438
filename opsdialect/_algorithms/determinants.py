"""The other uses of a matrix's factors: their check, the determinant, and entries of the inverse.

Like a solve, each stays one primitive through autodiff. The operands are a dense matrix, or values and their pattern.
"""

from collections.abc import Sequence

from opsdialect._algorithms.dense import stacks
from opsdialect._algorithms.dense.inverses import inv
from opsdialect._algorithms.direct import SparseFactorisation, check_accuracy, checked_factors, factorise
from opsdialect.dialects.ops.construction import sparse_eye
from opsdialect.dialects.ops.declare import op
from opsdialect.dialects.ops.layouts import dense, is_sparse, numbers_of, rebuild, with_numbers, without_trailing_axes
from opsdialect.dialects.ops.promotion import cast
from opsdialect.dialects.prim.arithmetic import convert, imag, real, scale
from opsdialect.dialects.prim.array import reduce, reshape
from opsdialect.dialects.prim.boundary import same_extent
from opsdialect.dialects.prim.factors import expect_square, sparse_inverse
from opsdialect.dialects.prim.lapack import expect_matrices
from opsdialect.dialects.prim.patterns import entry_count, expect_pattern, pattern_of, union
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import FLOAT64
from opsdialect.ir.graph import Node, Spec, Value, current_graph, may_equal, tensor
from opsdialect.ir.primitive import (
    Autodiff,
    Batch,
    Effect,
    Indexing,
    Lowering,
    Primitive,
    Tangents,
    all_members_at_once,
    member_by_member,
)


class _OnFactors(Primitive):
    indexing, lowering, effect = Indexing.WHOLE, Lowering.EXPANDED, Effect.MAY_FAIL
    is_algorithm = True
    batch = member_by_member


class Factorised(_OnFactors):
    """The values again, once they have been factorised and found regular."""

    def infer(self, values: Value, *pattern: Value, where: str) -> Spec:
        expect_square(values, *pattern)
        return values.spec

    def jvp(self, node: Node, tangents: Tangents, autodiff: Autodiff) -> Value | None:
        return tangents[0]

    def expand(self, values: Value, *pattern: Value, where: str) -> Sequence[Value]:
        with current_graph().at(where):
            checked_factors(values, *pattern)
        return [values]


class Slogdet(_OnFactors):
    def infer(self, values: Value, *pattern: Value, where: str) -> list[Spec]:
        expect_square(values, *pattern) if pattern else expect_matrices(values, square=True)
        return [tensor(dtype, values.shape[:-2]) for dtype in (values.dtype, dtypes.real_part(values.dtype))]

    def batch(self, node: Node, batch: Batch) -> Sequence[Value]:
        return (member_by_member if node.operands[1:] else all_members_at_once)(self, node, batch)

    def jvp(self, node: Node, tangents: Tangents, autodiff: Autodiff) -> Tangents:
        """The logarithm of the determinant changes by `trace(inv(A) @ dA)`."""
        (values, *pattern), change, where = node.operands, tangents[0], node.params["where"]
        assert change is not None
        if pattern:
            slopes = _inverse_entries(values, *pattern, *pattern, transposed=True, where=where)
        else:
            with current_graph().at(where):
                slopes = stacks.flipped(inv(values))
        trace = reduce(
            scale(change, reshape(slopes, shape=values.shape)), combiner="sum", keep=tuple(range(node.result.rank))
        )
        if not dtypes.is_complex(values.dtype):
            return [None, trace]
        return [scale(convert(imag(trace), dtype=values.dtype), node.result * 1j), real(trace)]

    def expand(self, values: Value, *pattern: Value, where: str) -> Sequence[Value]:
        return factorise(values, *pattern).slogdet()


class InverseEntries(_OnFactors):
    """Of a sparse matrix, or of its transpose, on the `wanted` pattern."""

    def infer(self, values: Value, pattern: Value, wanted: Value, *, transposed: bool, where: str) -> Spec:
        expect_square(values, pattern)
        expect_pattern(wanted)
        return tensor(values.dtype, (entry_count(wanted),))

    def jvp(self, node: Node, tangents: Tangents, autodiff: Autodiff) -> Value | None:
        raise TypeError("inverse_entries of a sparse matrix has no derivative, so its slogdet has no second one")

    def expand(self, values: Value, pattern: Value, wanted: Value, *, transposed: bool, where: str) -> Sequence[Value]:
        with current_graph().at(where):
            factors = checked_factors(values, pattern)
            assert isinstance(factors, SparseFactorisation)
            entries, is_accurate = sparse_inverse.apply([factors.factors, wanted], {"transposed": transposed})
            check_accuracy(is_accurate, entries)
        return [entries]


_factorised, _slogdet, _inverse_entries = Factorised(), Slogdet(), InverseEntries()


def _square(a: Value) -> Value:
    """`a` in the dtype that it is factorised in."""
    if a.rank != 2 or not may_equal(a.shape, a.shape[::-1]):
        raise ValueError("expected a square matrix; vmap takes batches")
    size = same_extent(*a.shape)
    a = cast(a, dtypes.computed_as(a.dtype) if dtypes.is_inexact(a.dtype) else FLOAT64)
    return without_trailing_axes(a) if is_sparse(a) else reshape(dense(a), shape=(size, size))


def _operands(a: Value) -> list[Value]:
    return [numbers_of(a), *([pattern_of(a)] if is_sparse(a) else [])]


@op(None)
def factor(a: Value, /) -> Value:
    """The square `a`, in single or double precision. It raises unless `a` can be factorised."""
    a = _square(a)
    return with_numbers(a, _factorised(*_operands(a), where=current_graph().position))


@op(None)
def slogdet(a: Value, /) -> tuple[Value, ...]:
    """The sign of the determinant, and the logarithm of its modulus."""
    x = _square(a) if is_sparse(a) else stacks.matrices(a, square=True)
    return stacks.as_given(a.dtype, *_slogdet.apply(_operands(x), {"where": current_graph().position}))


@op(None)
def inverse_entries(a: Value, /) -> Value:
    """`inv(a)`; for a sparse `a`, only at its entries and on the diagonal, and without a derivative."""
    if not is_sparse(a):
        return inv(a)  # type: ignore[no-any-return]
    dtype, a = a.dtype, _square(a)
    wanted = union(pattern_of(a), pattern_of(sparse_eye(shape=a.shape)))
    entries = _inverse_entries(*_operands(a), wanted, transposed=False, where=current_graph().position)
    return rebuild(a, wanted, *stacks.as_given(dtype, entries))
