"""The entries that a mask has in common with a pattern, without forming the products that the pattern is made of.

A product can have the square of its factors' entries. The mask passes through all that keeps or joins entries.
"""

from collections.abc import Sequence

from opsdialect.dialects.prim.patterns import intersection, permuted, reshaped, union
from opsdialect.dialects.prim.sparse_products import block_diagonal, diagonal_blocks, multiplied, multiplied_within
from opsdialect.ir.graph import Node, Recursion, Value, unwind

_RELABELLINGS = (reshaped, diagonal_blocks)
"""They keep the entries in their order, so the same values lie on their operand."""


def intersect(first: Value, second: Value) -> Value:
    """`intersection`. If both have a product in them, only the first is formed."""
    masks = Masks()
    if masks.has_product(second):
        return unwind(masks.within(first, second))
    return unwind(masks.within(second, first)) if masks.has_product(first) else intersection(first, second)


def unrelabelled(pattern: Value, mask: Value) -> tuple[Value, Value]:
    """The pattern before it was reshaped, and the mask in that one's coordinates."""
    while (node := pattern.node) and node.primitive in _RELABELLINGS:
        pattern, mask = node.operands[0], _undone(node, mask)
    return pattern, mask


def unpermuted(pattern: Value, axes: tuple[int, ...]) -> Value:
    return permuted(pattern, axes=tuple(map(axes.index, range(len(axes)))))


def _undone(node: Node, mask: Value) -> Value:
    """A mask on the node's result, as one on its operands."""
    if node.primitive is permuted:
        return unpermuted(mask, node.params["axes"])
    if node.primitive is diagonal_blocks:
        blocks = mask.made_by(diagonal_blocks)
        return blocks.operands[0] if blocks else block_diagonal(mask)
    return reshaped(mask, shape=node.operands[0].shape) if node.primitive is reshaped else mask


def _parts(pattern: Value) -> Sequence[Value]:
    node = pattern.node
    return node.operands if node and node.primitive in (*_RELABELLINGS, permuted, union) else ()


class Masks:
    """It remembers its answers, since one pattern may be reached along many paths."""

    def __init__(self) -> None:
        self._has_product: dict[int, bool] = {}
        self._within: dict[tuple[int, int], Value] = {}

    def has_product(self, pattern: Value) -> bool:
        return unwind(self._look_for_product(pattern))

    def _look_for_product(self, pattern: Value) -> Recursion[bool]:
        if pattern.serial not in self._has_product:
            found = pattern.made_by(multiplied) is not None
            for part in _parts(pattern):
                found = found or (yield self._look_for_product(part))
            self._has_product[pattern.serial] = found
        return self._has_product[pattern.serial]

    def within(self, mask: Value, pattern: Value) -> Recursion[Value]:
        """The entries of `mask` that `pattern` has too."""
        key = mask.serial, pattern.serial
        if key not in self._within:
            self._within[key] = yield from self._within_anew(mask, pattern)
        return self._within[key]

    def _within_anew(self, mask: Value, pattern: Value) -> Recursion[Value]:
        node = pattern.node
        if node is None or mask is pattern or not self.has_product(pattern):
            return intersection(mask, pattern)
        if node.primitive is multiplied:
            earlier = mask.made_by(multiplied_within)
            is_inside = earlier and all(a is b for a, b in zip(earlier.operands, node.operands))
            return mask if is_inside else multiplied_within(*node.operands, mask)
        parts = []
        for part in node.operands:
            parts.append((yield self.within(_undone(node, mask), part)))
        return node.reapply(*parts)
