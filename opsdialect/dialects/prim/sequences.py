"""The primitives that run along one axis in order: scans, the recurrence that differentiates them, and sorting."""

from opsdialect.dialects.prim.arithmetic import conj, scale, where
from opsdialect.dialects.prim.array import full, index_along, iota, reshape, size_of
from opsdialect.dialects.prim.elementwise import fit, total
from opsdialect.dialects.prim.indexing import flatten_indices, put, remap
from opsdialect.dialects.prim.reach import in_windows
from opsdialect.dialects.prim.windows import pad, slice_
from opsdialect.ir import dtypes
from opsdialect.ir.families import Linear, Routine
from opsdialect.ir.graph import Node, Spec, Value, expect, expect_tensor, may_equal, tensor
from opsdialect.ir.primitive import Autodiff, Batch, Sparsity, Tangents, all_members_at_once, zero_derivative


def previous(x: Value, axis: int, reverse: bool = False) -> Value:
    """Each element's predecessor along an axis, or with `reverse` its successor. Beyond the end it is zero."""
    unit, steps = tuple(int(other == axis) for other in range(x.rank)), (1,) * x.rank
    before, after = ((0,) * x.rank, unit) if reverse else (unit, (0,) * x.rank)
    longer = pad(x, starts=before, steps=steps, shape=tuple(extent + more for extent, more in zip(x.shape, unit)))
    return slice_(longer, starts=after, steps=steps, shape=x.shape)


def permuted(x: Value, order: Value) -> Value:
    """`x` in the given order along its last axis."""
    flat = (size_of(x.shape),)
    rows = [index_along(axis, x.shape) for axis in range(x.rank - 1)]
    source = reshape(flatten_indices([*rows, order], x.shape), shape=flat)
    target = put(full(flat, 0, dtypes.INT64), iota(shape=flat), source)
    return reshape(remap(reshape(x, shape=flat), source, target, partial=False), shape=x.shape)


def _expect_sequence(x: Value, axis: int, kinds: str, *beside: Value) -> None:
    expect_tensor(x, *beside)
    expect(type(axis) is int and axis in range(x.rank), "an axis of the operand")
    expect(dtypes.kind(x.dtype) in kinds and dtypes.computed_as(x.dtype) == x.dtype, f"another dtype than {x.dtype}")
    expect(all(may_equal(x.shape, other.shape) for other in beside), "operands of one shape")


class _AlongAnAxis(Routine):
    def batch(self, node: Node, batch: Batch) -> Value:
        return self(*map(batch.of, node.operands), **{**node.params, "axis": node.params["axis"] + 1})

    def dependence(self, node: Node, sparsity: Sparsity) -> Value:
        """An element depends on those up to its own."""
        labels, axis = sparsity.labels(node.operands[0]), node.params["axis"]
        length = labels.shape[axis]
        return in_windows(labels, axis, 0 if node.params.get("reverse") else 1 - length, length, length, sparsity)


class RunningSum(_AlongAnAxis, Linear):
    """`y[i] = y[i - 1] + x[i]`, or with `reverse` from the other end."""

    def infer(self, x: Value, *, axis: int, reverse: bool) -> Spec:
        _expect_sequence(x, axis, "iufc")
        return x.spec

    def transpose(self, node: Node, cotangent: Value, position: int) -> Value:
        return self(cotangent, axis=node.params["axis"], reverse=not node.params["reverse"])


class RunningProduct(_AlongAnAxis):
    """`y[i] = y[i - 1] * x[i]`. Where an optional mask is true, the product starts anew."""

    def infer(self, x: Value, *restarts: Value, axis: int) -> Spec:
        _expect_sequence(x, axis, "iufc", *restarts)
        expect([mask.dtype for mask in restarts] in ([], [dtypes.BOOL]), "at most one boolean mask")
        return x.spec

    def jvp(self, node: Node, tangents: Tangents, autodiff: Autodiff) -> Value:
        (x, *restarts), axis = node.operands, node.params["axis"]
        is_first = index_along(axis, x.shape) == 0
        if restarts:
            is_first, x = is_first | restarts[0], where(restarts[0], 0, x)
        earlier = where(is_first, 1, previous(node.result, axis))
        return recurrence(scale(tangents[0], earlier), x, axis=axis, reverse=False)


class Recurrence(_AlongAnAxis):
    """`y[i] = scale(y[i - 1], factors[i]) + terms[i]`, or with `reverse` from the other end.

    Its derivatives are recurrences again, so those of a product never divide and are right at zeros.
    """

    def infer(self, terms: Value, factors: Value, *, axis: int, reverse: bool) -> Spec:
        _expect_sequence(terms, axis, "fc", factors)
        expect(terms.dtype == factors.dtype, "operands of one dtype")
        return terms.spec

    def jvp(self, node: Node, tangents: Tangents, autodiff: Autodiff) -> Value:
        (terms, factors), (d_terms, d_factors) = node.operands, tangents
        carried = None if d_factors is None else scale(d_factors, previous(node.result, **node.params))
        source = total([d_terms, carried])
        assert source is not None
        return node.reapply(fit(source, terms), factors)

    def transpose(self, node: Node, cotangent: Value, position: int) -> Value:
        axis, reverse = node.params["axis"], not node.params["reverse"]
        return self(cotangent, previous(conj(node.operands[1]), axis, reverse), axis=axis, reverse=reverse)


class Sorting(Routine):
    """The indices that sort the last axis. Equal keys keep their order, and NaN comes last."""

    jvp, batch = zero_derivative, all_members_at_once

    def infer(self, keys: Value) -> Spec:
        _expect_sequence(keys, keys.rank - 1, "iuf")
        return tensor(dtypes.INT64, keys.shape)


class Sorted(Routine):
    """The last axis in the order that `sorting` gives. Only a derivative needs those indices."""

    batch = all_members_at_once

    def infer(self, x: Value) -> Spec:
        _expect_sequence(x, x.rank - 1, "iuf")
        return x.spec

    def jvp(self, node: Node, tangents: Tangents, autodiff: Autodiff) -> Value:
        assert tangents[0] is not None
        return permuted(tangents[0], sorting(node.operands[0]))


running_sum, running_product, recurrence = RunningSum(), RunningProduct(), Recurrence()
sorting, sorted_ = Sorting(), Sorted()
