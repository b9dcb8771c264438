"""When each value can be computed, and which values are worth storing.

Time is an epoch and a level. The level goes up wherever a value has to be complete before the next can start: after
a fold, or where an element is read by another index than its own. The epoch goes up wherever the host needs a
kernel's result. Values of one time and one shape are computed by one loop nest.
"""

import enum
from collections.abc import Sequence
from typing import NamedTuple

from opsdialect.dialects.prim.arithmetic import product
from opsdialect.dialects.prim.array import broadcast, iota, keeps_axes, reduce, reshape, squeezed
from opsdialect.dialects.prim.boundary import constant_, from_scalar
from opsdialect.dialects.prim.elementwise import Elementwise
from opsdialect.dialects.prim.indexing import gather, pad, remap, scatter, slice_
from opsdialect.dialects.prim.patterns import entries
from opsdialect.ir import dtypes
from opsdialect.ir.graph import Extent, Kind, Node, Size, Value

TRIVIAL_COST = 1
"""A value this cheap is computed again at every read."""
_CHEAP_COST = 6  # and one this cheap, again in every nest that reads each element once
_CHEAP_SCALAR_COST = 60  # values of rank 0 are hoisted out of loops, so they can cost more
_GATHER_COST = 1


class Role(enum.Enum):
    ELEMENTWISE = enum.auto()
    VIEW = enum.auto()
    """Reads its first operand by another index."""
    FOLD = enum.auto()
    ALIAS = enum.auto()
    """The memory of its operand under another shape."""
    HOST = enum.auto()
    """Not part of a map: a scalar, a plan, a check, or a routine with loops of its own."""


class Time(NamedTuple):
    epoch: int
    level: int

    @property
    def next(self) -> "Time":
        return Time(self.epoch, self.level + 1)


def role_of(value: Value) -> Role:
    node = value.node
    if node is None or value.kind is not Kind.TENSOR:
        return Role.HOST
    primitive = node.primitive
    if isinstance(primitive, Elementwise) or primitive in (iota, from_scalar) or value.known is not None:
        return Role.ELEMENTWISE
    if primitive is reshape:
        return Role.VIEW if keeps_axes(node) else Role.ALIAS
    if primitive in (broadcast, gather, remap, slice_, pad):
        return Role.VIEW
    return Role.FOLD if primitive in (reduce, scatter) else Role.HOST


def storage_of(value: Value) -> Value:
    """The value whose memory can serve as that of `value`."""
    while node := value.made_by(reshape, broadcast):
        if node.primitive is broadcast and not _keeps_order(node):
            break
        value = node.operands[0]
    return value


def _keeps_order(node: Node) -> bool:
    """Whether a view reads each element at that element's own index."""
    if node.primitive is not broadcast:
        return node.primitive is reshape
    axes = [axis for axis in node.params["axes"] if node.result.shape[axis] != 1]
    return axes == sorted(axes) and len(axes) == len(squeezed(node.result.shape))


def _repeats(node: Node) -> bool:
    return node.primitive is broadcast and len(squeezed(node.result.shape)) > len(squeezed(node.operands[0].shape))


def is_entry_count(extent: Extent) -> bool:
    return isinstance(extent, Size) and extent.value.made_by(entries) is not None


def is_derived(node: Node, derived: set[Value]) -> bool:
    """Whether a node's result comes from smaller arrays alone, as a gather's or the terms of a matrix product do."""
    if node.primitive in (product, gather):
        return True
    if node.primitive in (broadcast, reshape):
        return node.operands[0] in derived and role_of(node.result) is Role.VIEW and not _repeats(node)
    if not isinstance(node.primitive, Elementwise) or not node.result.rank:
        return False
    full = [x for x in node.operands if x.rank and not (x.node and _repeats(x.node))]
    return all(x in derived for x in full) and (bool(full) or is_entry_count(node.result.shape[0]))


def cost_of(node: Node) -> int:
    if not isinstance(node.primitive, Elementwise):
        return _GATHER_COST if node.primitive in (gather, remap, pad) else 0
    on_complex = any(dtypes.is_complex(operand.dtype) for operand in node.operands)
    own = node.primitive.cost * (3 if on_complex and node.primitive.cost > 1 else 1)
    return own + max(sum(operand.rank > 0 for operand in node.operands) - 1, 0)


class Placement:
    def __init__(self, nodes: Sequence[Node]) -> None:
        self.ready: dict[Value, Time] = {}
        """When a nest of the value's own shape can compute it."""
        self.epochs: dict[Node, int] = {}
        """Of the host's nodes."""
        self.costs: dict[Value, int] = {}
        self.shared: set[Value] = set()
        """The values that later nests read from memory instead of computing them again."""
        self.needed: list[Value] = []
        """Those of them that some nest is sure to read."""
        self.contractions: set[Value] = set()
        """The terms of matrix products."""
        self._anywhere: dict[Value, Time] = {}  # when any nest can have any of its elements
        self._derived: set[Value] = set()
        for node in nodes:
            self._place(node)

    def _latest(self, values: Sequence[Value], times: dict[Value, Time]) -> Time:
        return max((times[value] for value in values if value in times), default=Time(0, 0))

    def _inline_cost(self, value: Value) -> int:
        return 0 if value in self.shared else self.costs.get(value, 0)

    def _share(self, value: Value) -> None:
        self.shared.add(value)
        self._anywhere[value] = self.ready[value].next

    def _place(self, node: Node) -> None:
        role = role_of(node.result) if node.results else Role.HOST
        if role in (Role.HOST, Role.ALIAS):
            self._place_whole(node, role)
            return
        value, own_index = node.result, list(node.inputs)
        if role is Role.VIEW and not _keeps_order(node):
            source = own_index.pop(0)
            stays_inline = source in self._derived and not _repeats(node) and len(squeezed(source.shape)) > 1
            if source.rank and self._inline_cost(source) > TRIVIAL_COST and not stays_inline:
                self._share(source)
                self.needed.append(source)
        if role is not Role.FOLD and value.rank:
            own_index = [operand for operand in own_index if operand.rank]
        elsewhere = [operand for operand in node.inputs if not any(operand is other for other in own_index)]
        self.ready[value] = max(self._latest(own_index, self.ready), self._latest(elsewhere, self._anywhere))
        if role is Role.FOLD:
            self.shared.add(value)
            self.ready[value] = self._anywhere[value] = self.ready[value].next
            return

        self._anywhere[value] = self._latest(node.inputs, self._anywhere)
        inherited = (self._inline_cost(x) for x in set(node.operands) if x.rank or not value.rank)
        self.costs[value] = cost_of(node) + sum(inherited)
        if is_derived(node, self._derived):
            self._derived.add(value)
            if node.primitive is product or any(operand in self.contractions for operand in node.operands):
                self.contractions.add(value)
        never_stored = value in self.contractions or (value in self._derived and len(squeezed(value.shape)) > 1)
        is_view = node.primitive in (broadcast, reshape, constant_)
        if self.costs[value] > (_CHEAP_COST if value.rank else _CHEAP_SCALAR_COST) and not never_stored and not is_view:
            self._share(value)

    def _place_whole(self, node: Node, role: Role) -> None:
        """Place a node that takes its operands from memory."""
        time = Time(0, 0)
        for operand in node.inputs:
            stored = storage_of(operand)
            available = self._latest([operand], self.ready)
            if role_of(stored) is not Role.HOST:
                available = available.next if role is Role.ALIAS else Time(available.epoch + 1, 0)
            time = max(time, available)
        if role is Role.HOST:
            self.epochs[node] = time.epoch
        for result in node.results:
            self.ready[result] = self._anywhere[result] = time
