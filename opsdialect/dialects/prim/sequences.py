"""The primitives that run along one axis in order: scans, the recurrence that differentiates them, and sorting."""

from opsdialect.dialects.prim.arithmetic import conj, scale, where
from opsdialect.dialects.prim.array import broadcast, iota
from opsdialect.dialects.prim.elementwise import fit, total
from opsdialect.dialects.prim.indexing import pad, slice_
from opsdialect.ir import dtypes
from opsdialect.ir.graph import Node, Shape, Spec, Tangents, Value, expect, expect_tensor, may_equal, primitive, tensor


def index_along(axis: int, shape: Shape) -> Value:
    """Each element's own index on one axis."""
    return broadcast(iota(shape=(shape[axis],)), axes=(axis,), shape=shape)


def previous(x: Value, axis: int, reverse: bool = False) -> Value:
    """Each element's predecessor along an axis, or with `reverse` its successor. Beyond the end it is zero."""
    unit, steps = tuple(int(other == axis) for other in range(x.rank)), (1,) * x.rank
    before, after = ((0,) * x.rank, unit) if reverse else (unit, (0,) * x.rank)
    longer = pad(x, starts=before, steps=steps, shape=tuple(extent + more for extent, more in zip(x.shape, unit)))
    return slice_(longer, starts=after, steps=steps, shape=x.shape)


def _expect_sequence(x: Value, axis: int, kinds: str, *beside: Value) -> None:
    expect_tensor(x, *beside)
    expect(type(axis) is int and axis in range(x.rank), "an axis of the operand")
    expect(dtypes.kind(x.dtype) in kinds and dtypes.computed_as(x.dtype) == x.dtype, f"another dtype than {x.dtype}")
    expect(all(may_equal(x.shape, other.shape) for other in beside), "operands of one shape")


@primitive
def running_sum(x: Value, *, axis: int, reverse: bool) -> Spec:
    """`y[i] = y[i - 1] + x[i]`, or with `reverse` from the other end."""
    _expect_sequence(x, axis, "iufc")
    return x.spec


@running_sum.transposes
def _(node: Node, cotangent: Value, position: int) -> Value:
    return running_sum(cotangent, axis=node.params["axis"], reverse=not node.params["reverse"])


@primitive
def running_product(x: Value, *restarts: Value, axis: int) -> Spec:
    """`y[i] = y[i - 1] * x[i]`. Where an optional mask is true, the product starts anew."""
    _expect_sequence(x, axis, "iufc", *restarts)
    expect([mask.dtype for mask in restarts] in ([], [dtypes.BOOL]), "at most one boolean mask")
    return x.spec


@running_product.differentiates
def _(node: Node, tangents: Tangents) -> Value:
    (x, *restarts), axis = node.operands, node.params["axis"]
    is_first = index_along(axis, x.shape) == 0
    if restarts:
        is_first, x = is_first | restarts[0], where(restarts[0], 0, x)
    earlier = where(is_first, 1, previous(node.result, axis))
    return recurrence(scale(tangents[0], earlier), x, axis=axis, reverse=False)


@primitive
def recurrence(terms: Value, factors: Value, *, axis: int, reverse: bool) -> Spec:
    """`y[i] = scale(y[i - 1], factors[i]) + terms[i]`, or with `reverse` from the other end.

    Its derivatives are recurrences again, so those of a product never divide and are right at zeros.
    """
    _expect_sequence(terms, axis, "fc", factors)
    expect(terms.dtype == factors.dtype, "operands of one dtype")
    return terms.spec


@recurrence.differentiates
def _(node: Node, tangents: Tangents) -> Value:
    (terms, factors), (d_terms, d_factors) = node.operands, tangents
    carried = None if d_factors is None else scale(d_factors, previous(node.result, **node.params))
    source = total([d_terms, carried])
    assert source is not None
    return node.reapply(fit(source, terms), factors)


@recurrence.transposes
def _(node: Node, cotangent: Value, position: int) -> Value:
    axis, reverse = node.params["axis"], not node.params["reverse"]
    return recurrence(cotangent, previous(conj(node.operands[1]), axis, reverse), axis=axis, reverse=reverse)


@primitive
def sorting(keys: Value) -> Spec:
    """The indices that sort the last axis. Equal keys keep their order, and NaN comes last."""
    _expect_sequence(keys, keys.rank - 1, "iuf")
    return tensor(dtypes.INT64, keys.shape)
