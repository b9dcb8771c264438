"""Whose memory each value lies in, and who reads it."""

import math
from collections.abc import Iterator, Sequence

from opsdialect.dialects.prim.array import size_of
from opsdialect.dialects.prim.narrowing import storage_of
from opsdialect.dialects.prim.windows import is_small_part
from opsdialect.ir.families import View
from opsdialect.ir.graph import Kind, Node, Value, ancestors
from opsdialect.ir.primitive import Growth, Indexing
from opsdialect.ir.regions import own_operands

_FEWEST_READS_OF_A_FACTOR = 8
_LONGEST_FUNNEL = 256
"""In nodes. A longer one would span several sweeps, each of which would compute the value again."""


def indexing_of(value: Value) -> Indexing:
    """What is `WHOLE` is no part of a map, but the host's: an input, a scalar, a plan, a routine or a call."""
    node = value.node
    return Indexing.WHOLE if node is None or value.kind is not Kind.TENSOR else node.primitive.indexing_of(node)


def is_the_hosts(value: Value) -> bool:
    return indexing_of(value) is Indexing.WHOLE


class Readers:
    def __init__(self, nodes: Sequence[Node], results: Sequence[Value]) -> None:
        self._results = set(map(storage_of, results))
        self._nodes: dict[Value, dict[Node, None]] = {}
        for node in nodes:
            for operand in () if node.primitive.keeps_order(node) else node.operands:
                self._nodes.setdefault(storage_of(operand), {})[node] = None
        self._funnels: dict[Value, Value] = {}
        self._places = {result: place for place, node in enumerate(nodes) for result in node.results}
        self.factors: set[Value] = set()
        """The values of which a dense product reads each element many times."""
        for node in reversed(nodes):
            is_plain_view = node.results and indexing_of(node.result) is Indexing.VIEW and not node.primitive.cost
            if is_plain_view and (node.result in self.factors or self._spreads_a_factor(node)):
                self.factors.add(node.operands[0])
            if len(node.results) == 1 and (funnel := self._common_reader(node.result)) is not None:
                self._funnels[node.result] = funnel
        self._saved: dict[Node, list[Value]] = {}
        ordered: dict[Node, None] = {}
        for node in nodes:
            for part in self._parts_read_besides(node):
                needs = ancestors([part], after=node.serial - 1)
                if node not in needs and not any(earlier.effect for earlier in needs):
                    ordered.update(dict.fromkeys(needs))
                    self._saved.setdefault(node, []).append(part)
            ordered[node] = None
        self.in_order = list(ordered)
        """The nodes, with the reads of an old value before what overwrites it."""

    def count(self, value: Value) -> int:
        stored = storage_of(value)
        return len(self._nodes.get(stored, ())) + (stored in self._results)

    def _spreads_a_factor(self, view: Node) -> bool:
        sizes = [[e for e in x.shape if isinstance(e, int)] for x in (view.result, view.operands[0])]
        is_known = len(sizes[0]) == view.result.rank and view.primitive.repeats(view)
        in_product = any(node.primitive.growth is Growth.GROWS for node in self._nodes.get(view.result, ()))
        return is_known and in_product and math.prod(sizes[0]) >= _FEWEST_READS_OF_A_FACTOR * math.prod(sizes[1])

    def funnel(self, value: Value) -> Value | None:
        """The one value that all of its uses flow into, element by element. They are then all computed together."""
        return self._funnels.get(storage_of(value))

    def _common_reader(self, value: Value) -> Value | None:
        readers = self._nodes.get(value, ())
        if value in self._results or not all(_is_aligned_with(node, value) for node in readers):
            return None
        ends = {node.result for node in readers}
        while len(ends) > 1:
            ends.remove(earliest := min(ends, key=self._places.__getitem__))
            following = self._funnels.get(earliest)
            if following is None or self._places[following] > self._places[value] + _LONGEST_FUNNEL:
                return None
            ends.add(following)
        return next(iter(ends), None)

    def only_shift(self, value: Value) -> bool:
        """Whether all its readers are windows of it."""
        stored = storage_of(value)
        return stored not in self._results and all(
            isinstance(node.primitive, View) and node.primitive.shifts(node) and storage_of(node.operands[0]) is stored
            for node in self._nodes.get(stored, ())
        )

    def is_stored(self, value: Value) -> bool:
        """Whether the host needs it."""
        readers = self._nodes.get(value, ())
        return value in self._results or any(not node.results or is_the_hosts(node.result) for node in readers)

    def parts_to_save(self, node: Node) -> Sequence[Value]:
        """If these were read later, the node would have to copy the whole of what it changes."""
        return self._saved.get(node, ())

    def _parts_read_besides(self, node: Node) -> Iterator[Value]:
        if not node.primitive.allocates:
            return
        for position in node.primitive.overwritten(len(own_operands(node)), node.params):
            whole = storage_of(node.operands[position])
            for reader in self._nodes[whole]:
                is_view = bool(reader.results) and indexing_of(reader.result) is Indexing.VIEW
                if is_view and _is_small_part(reader) and not self._only_feeds(reader.result, node):
                    yield reader.result

    def _only_feeds(self, value: Value, node: Node) -> bool:
        while self.count(value) == 1 and storage_of(value) in self._nodes:
            (reader,) = self._nodes[storage_of(value)]
            if reader is node or len(reader.results) != 1 or reader.serial > node.serial:
                return reader is node
            value = reader.result
        return False


def _is_aligned_with(node: Node, value: Value) -> bool:
    return bool(node.results) and indexing_of(node.result) is Indexing.ALIGNED and node.result.shape == value.shape


def _is_small_part(view: Node) -> bool:
    part, whole = view.result.shape, view.operands[0].shape
    return is_small_part(part, whole) if len(part) == len(whole) else is_small_part((size_of(part),), (size_of(whole),))
