"""The product of two sparse matrices, and the sampled product that is its transpose.

Both visit each pair of an entry (i, k) of the left pattern and (k, j) of the right one, and look up (i, j) in the
product's. They are each other's derivatives, so every order costs the same and stores nothing for each pair.

If they are `masked`, the product's pattern is any of its shape, and the pairs that it has no entry for are left out.
"""

from typing import cast

from opsdialect.dialects.prim.arithmetic import conj
from opsdialect.dialects.prim.array import reshape
from opsdialect.dialects.prim.elementwise import total
from opsdialect.dialects.prim.indexing import gather
from opsdialect.dialects.prim.patterns import entry_count, expect_pattern, permute_values, permuted
from opsdialect.dialects.prim.sparsity import paired
from opsdialect.ir import dtypes
from opsdialect.ir.families import Plan, Routine, plan
from opsdialect.ir.graph import Node, Shape, Spec, Value, expect, expect_tensor, may_equal, pattern_spec, tensor
from opsdialect.ir.primitive import Autodiff, Sparsity, Tangents, member_by_member

_SWAP = (1, 0)


@plan
def multiplied(left: Value, right: Value) -> Spec:
    """Where the product of matrices with these patterns has entries."""
    expect_pattern(left, right)
    expect(left.rank == right.rank == 2 and may_equal(left.shape[1:], right.shape[:1]), "matrices that multiply")
    return pattern_spec((left.shape[0], right.shape[1]))


@plan
def multiplied_within(left: Value, right: Value, mask: Value) -> Spec:
    """The entries of `mask` that `multiplied(left, right)` has too, found without forming that."""
    expect_pattern(left, right, mask)
    _expect_a_product(left, right, mask)
    return mask.spec


class BlockDiagonal(Plan):
    """A batch of matrices as the blocks of one."""

    keeps_entries = True

    def infer(self, pattern: Value) -> Spec:
        expect_pattern(pattern)
        expect(pattern.rank == 3, "a batch of matrices")
        return pattern_spec((pattern.shape[0] * pattern.shape[1], pattern.shape[0] * pattern.shape[2]))


class DiagonalBlocks(Plan):
    """The inverse of `block_diagonal`."""

    keeps_entries = True

    def infer(self, pattern: Value, *, shape: Shape) -> Spec:
        expect_pattern(pattern)
        expect(pattern.rank == 2 and len(shape) == 3, "a matrix, and the shape of a batch")
        return pattern_spec(shape)


class _Bilinear(Routine):
    batch = member_by_member
    lie_on: tuple[int, int, int]
    """Which of the three patterns the two operands and the result do."""

    def dependence(self, node: Node, sparsity: Sparsity) -> Value:
        places = paired.apply([cast(Value, sparsity.shadow(pattern)) for pattern in node.operands[2:]], {})
        *sources, targets = (reshape(places[n], shape=places[0].shape) for n in self.lie_on)
        moving = [(x, source) for x, source in zip(node.operands, sources) if sparsity.shadow(x) is not None]
        terms = sparsity.union(*(gather(sparsity.labels(x), source) for x, source in moving))
        return sparsity.collected(terms, targets, sparsity.shape(node.result.shape))

    def jvp(self, node: Node, tangents: Tangents, autodiff: Autodiff) -> Value | None:
        (x, b, *patterns), (dx, db, *_) = node.operands, tangents
        return total(node.reapply(u, v, *patterns) for u, v in ((dx, b), (x, db)) if u is not None and v is not None)


class SparseProduct(_Bilinear):
    """`a @ b`. The values `a` lie on `left`, `b` on `right`, and the result on `both`, which is those multiplied."""

    lie_on = 0, 1, 2

    def infer(self, a: Value, b: Value, left: Value, right: Value, both: Value, *, masked: bool = False) -> Spec:
        return _product_spec(a, b, left, right, both, on=both)

    def transpose(self, node: Node, cotangent: Value, position: int) -> Value:
        a, b, *patterns = node.operands
        if position:
            return _on_the_right(conj(a), cotangent, *patterns, **node.params)
        return sampled_product(cotangent, conj(b), *patterns, **node.params)


class SampledProduct(_Bilinear):
    """`c @ b.T` at the entries of `left`. The values `c` lie on `both`."""

    lie_on = 2, 1, 0

    def infer(self, c: Value, b: Value, left: Value, right: Value, both: Value, *, masked: bool = False) -> Spec:
        return _product_spec(c, b, left, right, both, on=left)

    def transpose(self, node: Node, cotangent: Value, position: int) -> Value:
        c, b, *patterns = node.operands
        if position:
            return _on_the_right(cotangent, conj(c), *patterns, **node.params)
        return sparse_product(cotangent, conj(b), *patterns, **node.params)


block_diagonal, diagonal_blocks = BlockDiagonal(), DiagonalBlocks()
sparse_product, sampled_product = SparseProduct(), SampledProduct()


def _expect_a_product(left: Value, right: Value, both: Value) -> None:
    expect(left.rank == right.rank == both.rank == 2, "matrices")
    expect(may_equal((*left.shape, right.shape[1]), (both.shape[0], right.shape[0], both.shape[1])), "shapes that fit")


def _product_spec(x: Value, b: Value, *patterns: Value, on: Value) -> Spec:
    expect_tensor(x, b)
    expect_pattern(*patterns)
    expect(x.rank == b.rank == 1, "matrices")
    _expect_a_product(*patterns)
    expect(
        dtypes.real_part(x.dtype) == dtypes.real_part(b.dtype) == dtypes.computed_as(dtypes.real_part(x.dtype)),
        "values of one precision",
    )
    expect(x.dtype != dtypes.BOOL, "numbers")
    return tensor(b.dtype if dtypes.is_complex(b.dtype) else x.dtype, (entry_count(on),))


def _on_the_right(a: Value, c: Value, left: Value, right: Value, both: Value, **params: bool) -> Value:
    """`a.T @ c` at the entries of `right`."""
    flipped = [permuted(pattern, axes=_SWAP) for pattern in (right, left, both)]
    values = sampled_product(permute_values(c, both, _SWAP), permute_values(a, left, _SWAP), *flipped, **params)
    return permute_values(values, flipped[0], _SWAP)
