"""The product of two sparse matrices, read at the entries of a third pattern.

That one bilinear primitive is its own transpose for either factor, so nothing is stored for each product, at any order.
"""

from opsdialect.dialects import dtypes
from opsdialect.dialects.prim.arithmetic import conj
from opsdialect.dialects.prim.elementwise import total
from opsdialect.dialects.prim.graph import (
    Node,
    Shape,
    Spec,
    Tangents,
    Value,
    expect,
    expect_tensor,
    may_equal,
    primitive,
    tensor,
)
from opsdialect.dialects.prim.patterns import (
    RELABELLINGS,
    entry_count,
    expect_pattern,
    pattern_spec,
    permute_values,
    permuted,
    plan,
)

_SWAP = (1, 0)


@plan
def multiplied(left: Value, right: Value) -> Spec:
    """Where the product of matrices with these patterns has entries."""
    expect_pattern(left, right)
    expect(left.rank == right.rank == 2 and may_equal(left.shape[1:], right.shape[:1]), "matrices that multiply")
    return pattern_spec((left.shape[0], right.shape[1]))


@plan
def block_diagonal(pattern: Value) -> Spec:
    """A batch of matrices as the blocks of one."""
    expect_pattern(pattern)
    expect(pattern.rank == 3, "a batch of matrices")
    return pattern_spec((pattern.shape[0] * pattern.shape[1], pattern.shape[0] * pattern.shape[2]))


@plan
def diagonal_blocks(pattern: Value, *, shape: Shape) -> Spec:
    """The inverse of `block_diagonal`."""
    expect_pattern(pattern)
    expect(pattern.rank == 2 and len(shape) == 3, "a matrix, and the shape of a batch")
    return pattern_spec(shape)


RELABELLINGS += (block_diagonal, diagonal_blocks)


@primitive
def sparse_product(a: Value, left: Value, b: Value, right: Value, at: Value) -> Spec:
    """The values `a` lie on the pattern `left` and `b` on `right`; the result lies on `at`."""
    expect_tensor(a, b)
    expect_pattern(left, right, at)
    expect(a.rank == b.rank == 1 and left.rank == right.rank == at.rank == 2, "matrices")
    expect(
        dtypes.real_part(a.dtype) == dtypes.real_part(b.dtype) == dtypes.computed_as(dtypes.real_part(a.dtype)),
        "values of one precision",
    )
    expect(a.dtype != dtypes.BOOL, "numbers")
    return tensor(b.dtype if dtypes.is_complex(b.dtype) else a.dtype, (entry_count(at),))


@sparse_product.differentiates
def _(node: Node, tangents: Tangents) -> Value | None:
    (a, left, b, right, at), da, db = node.operands, tangents[0], tangents[2]
    return total(
        sparse_product(x, left, y, right, at) for x, y in ((da, b), (a, db)) if x is not None and y is not None
    )


@sparse_product.transposes
def _(node: Node, cotangent: Value, position: int) -> Value:
    a, left, b, right, at = node.operands

    def adjoint(values: Value, pattern: Value) -> tuple[Value, Value]:
        return conj(permute_values(values, pattern, _SWAP)), permuted(pattern, axes=_SWAP)

    if position == 0:
        return sparse_product(cotangent, at, *adjoint(b, right), left)
    return sparse_product(*adjoint(a, left), cotangent, at, right)
