"""Reading a tensor at some indices, by reading its operands there instead.

This is why `A * (x @ y.T)` never forms `x @ y.T`. It happens while ops are decomposed, before autodiff, so no
derivative sees the dense value either. In the same way `M * (A @ B)` never forms the sparse `A @ B`.
"""

from collections.abc import Callable, Hashable, Mapping

from opsdialect.dialects.prim.array import broadcast, transpose
from opsdialect.dialects.prim.indexing import gather, remap
from opsdialect.dialects.prim.masking import Masks, unpermuted, unrelabelled
from opsdialect.dialects.prim.patterns import (
    coordinate,
    coordinates,
    entry_count,
    move_values,
    order,
    permute_values,
    permuted,
    positions,
)
from opsdialect.dialects.prim.sparse_products import sparse_product
from opsdialect.ir.graph import Node, Recursion, Value, unwind
from opsdialect.ir.primitive import Sample

Indices = Mapping[int, Value]
"""A vector of indices for each of some axes."""


def take(x: Value, indices: Indices) -> Value:
    """`x` at the given indices. Their common axis comes first, and the axes that are not indexed follow."""
    return _Sampler(indices, lambda value, at: len(at) > 1).run(x)


def reorder(x: Value, index: Value, is_stored: Callable[[Value], bool]) -> Value:
    """`gather(x, index)`, done on the stored values that `x` is computed from."""
    return _Sampler({0: index}, lambda value, at: not is_stored(value)).run(x)


def take_entries(values: Value, source: Value, target: Value) -> Value:
    """`move_values`, for which a sparse product is computed only at the target's entries."""
    return unwind(_EntrySampler.move(values, source, target, target, Masks()))


def _from_sparse_form(x: Value, at: Indices) -> Value | None:
    """If `x` has a sparse form and is read at a pattern: the values of that form."""
    if x.sparse_form is None or 0 not in at or not (first := at[0].made_by(coordinate)):
        return None
    (pattern, values), (target,) = x.sparse_form, first.operands
    if target.shape != pattern.shape or len(at) != pattern.rank:
        return None
    is_aligned = all(at.get(axis) is index for axis, index in enumerate(coordinates(target)))
    return take_entries(values, pattern, target) if is_aligned else None


class _Sampler:
    def __init__(self, indices: Indices, enters: Callable[[Value, Indices], bool]) -> None:
        self._indices, self._enters = indices, enters
        self._length = next(iter(indices.values())).shape[0]
        self._taken: dict[Hashable, Value] = {}

    def run(self, x: Value) -> Value:
        return unwind(self._take(x, self._indices))

    def _take(self, x: Value, at: Indices) -> Recursion[Value]:
        key = (x.serial, *((axis, index.serial) for axis, index in sorted(at.items())))
        if key not in self._taken:
            self._taken[key] = yield from self._take_anew(x, at)
        return self._taken[key]

    def _take_anew(self, x: Value, at: Indices) -> Recursion[Value]:
        free = [axis for axis in range(x.rank) if axis not in at]
        sample = Sample(at, free, (self._length, *(x.shape[axis] for axis in free)))
        if not at:
            return broadcast(x, axes=tuple(range(1, len(sample.shape))), shape=sample.shape)
        found = yield from self._from_entries(x, at)
        if found is None and x.node and (x.made_by(broadcast) or self._enters(x, at)):
            found = yield from self._by_rule(x.node, sample)
        if found is None:
            found = gather(transpose(x, [*sorted(at), *free]), *(at[axis] for axis in sorted(at)))
        return found

    def _from_entries(self, x: Value, at: Indices) -> Recursion[Value | None]:
        yield from ()
        return _from_sparse_form(x, at)

    def _by_rule(self, node: Node, sample: Sample) -> Recursion[Value | None]:
        """Run the primitive's rule, and answer its requests."""
        rule, answer = node.primitive.sample(node, sample), None
        try:
            while rule:
                answer = yield self._take(*rule.send(answer))
        except StopIteration as finished:
            result: Value | None = finished.value
            return result
        return None


class _EntrySampler(_Sampler):
    """Reads values that lie on a pattern with a product in it, at the subset of its entries that a mask has too."""

    def __init__(self, source: Value, subset: Value, mask: Value, masks: Masks) -> None:
        self._source, self._subset = unrelabelled(source, subset)
        self._mask, self._masks, entries = unrelabelled(source, mask)[1], masks, entry_count(source)
        super().__init__({0: positions(self._subset, self._source)}, lambda value, at: entries in value.shape)

    @classmethod
    def move(cls, values: Value, source: Value, target: Value, mask: Value, masks: Masks) -> Recursion[Value]:
        """The target lies within the mask, which stays the same all the way down, so that its plans are shared."""
        if source is target or not masks.has_product(source):
            return move_values(values, source, target)
        if (product := _masked_product(values, *unrelabelled(source, target))) is not None:
            return product
        subset = yield masks.within(mask, source)
        sampler = cls(source, subset, mask, masks)
        return move_values((yield sampler._take(values, sampler._indices)), subset, target)

    def _from_entries(self, x: Value, at: Indices) -> Recursion[Value | None]:
        if len(at) != 1 or at.get(0) is not self._indices[0]:
            return None
        moved = x.made_by(remap)
        if not moved or not (how := moved.operands[1].node):
            return _masked_product(x, self._source, self._subset)
        values = moved.operands[0]
        if how.primitive is positions and how.operands[0] is self._source:
            taken: Value = yield self.move(values, how.operands[1], self._subset, self._mask, self._masks)
            return taken
        if how.primitive is order and permuted(how.operands[0], **how.params) is self._source:
            axes = how.params["axes"]
            subset, mask = unpermuted(self._subset, axes), unpermuted(self._mask, axes)
            return permute_values((yield self.move(values, how.operands[0], subset, mask, self._masks)), subset, axes)
        return None


def _masked_product(values: Value, source: Value, target: Value) -> Value | None:
    """If the values are those of a whole product: that product at the target's entries, zero where it has no term."""
    product = values.made_by(sparse_product)
    if not product or product.params or product.operands[-1] is not source:
        return None
    return sparse_product(*product.operands[:-1], target, masked=True)
