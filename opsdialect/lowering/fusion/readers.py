"""Whose memory each value lies in, and who reads it."""

from collections.abc import Iterator, Sequence

from opsdialect.dialects.prim.array import size_of
from opsdialect.dialects.prim.windows import is_small_part
from opsdialect.ir.graph import Kind, Node, Value, ancestors
from opsdialect.ir.primitive import Indexing
from opsdialect.ir.regions import own_operands


def indexing_of(value: Value) -> Indexing:
    """What is `WHOLE` is no part of a map, but the host's: an input, a scalar, a plan, a routine or a call."""
    node = value.node
    return Indexing.WHOLE if node is None or value.kind is not Kind.TENSOR else node.primitive.indexing_of(node)


def is_the_hosts(value: Value) -> bool:
    return indexing_of(value) is Indexing.WHOLE


def storage_of(value: Value) -> Value:
    """The value whose memory can serve as that of `value`."""
    while value.node and value.node.primitive.keeps_order(value.node):
        value = value.node.operands[0]
    return value


class Readers:
    def __init__(self, nodes: Sequence[Node], results: Sequence[Value]) -> None:
        self._results = set(map(storage_of, results))
        self._nodes: dict[Value, dict[Node, None]] = {}
        for node in nodes:
            for operand in () if node.primitive.keeps_order(node) else node.operands:
                self._nodes.setdefault(storage_of(operand), {})[node] = None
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


def _is_small_part(view: Node) -> bool:
    part, whole = view.result.shape, view.operands[0].shape
    return is_small_part(part, whole) if len(part) == len(whole) else is_small_part((size_of(part),), (size_of(whole),))
