"""When each value can be computed, and which values are worth storing.

Time is an epoch and a level. The level goes up wherever a value has to be complete before the next can start: after
a fold, or where an element is read by another index than its own. The epoch goes up wherever the host needs a
kernel's result. Values of one time and one shape are computed by one loop nest.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from opsdialect.dialects.prim.array import squeezed
from opsdialect.dialects.prim.narrowing import storage_of
from opsdialect.dialects.prim.patterns import entries
from opsdialect.ir.graph import Extent, Node, Shape, Size, Value
from opsdialect.ir.primitive import Effect, Growth, Indexing
from opsdialect.lowering.fusion.readers import Readers, indexing_of, is_the_hosts
from opsdialect.lowering.tuning import FusionTuning


class Time(NamedTuple):
    epoch: int
    level: int

    @property
    def next(self) -> "Time":
        return Time(self.epoch, self.level + 1)


def _repeats(value: Value) -> bool:
    return value.node is not None and value.node.primitive.repeats(value.node)


def is_entry_count(extent: Extent) -> bool:
    return isinstance(extent, Size) and extent.value.made_by(entries) is not None


def is_derived(node: Node, derived: set[Value]) -> bool:
    """Whether a node's result comes from smaller arrays alone, as a gather's or the terms of a matrix product do."""
    if node.primitive.growth is not Growth.INHERITED:
        return node.primitive.growth is Growth.GROWS
    indexing = indexing_of(node.result)
    if indexing is not Indexing.ALIGNED:
        return indexing is Indexing.VIEW and node.operands[0] in derived and not _repeats(node.result)
    full = [x for x in node.operands if x.rank and not _repeats(x)]
    is_on_entries = bool(node.result.rank) and is_entry_count(node.result.shape[0])
    return all(x in derived for x in full) if full else is_on_entries


class Placement:
    def __init__(self, nodes: Sequence[Node], results: Sequence[Value], tuning: FusionTuning) -> None:
        self.tuning = tuning
        self.ready: dict[Value, Time] = {}
        """When a nest of the value's own shape can compute it."""
        self.epochs: dict[Node, int] = {}
        """Of the host's nodes."""
        self.costs: dict[Value, int] = {}
        self.shared: set[Value] = set()
        """The values that later nests read from memory instead of computing them again."""
        self.needed: list[Value] = []
        """Those of them that some nest is sure to read."""
        self.saved: list[Value] = []
        """Small parts of tensors that are later changed in place, which must be stored before that."""
        self.contractions: set[Value] = set()
        """The terms of matrix products."""
        self._anywhere: dict[Value, Time] = {}  # when any nest can have any of its elements
        self._derived: set[Value] = set()
        self._last_effect = self._last_ordered = Time(0, 0)
        self._readers = Readers(nodes, results)
        self._below_views: set[Value] = set()
        self._charged_later: set[Value] = set()
        self._charges: dict[Value, list[Value]] = {}
        self._ops: Counter[tuple[Time, Shape]] = Counter()
        self._full_until: dict[tuple[int, Shape], Time] = {}
        for node in self._readers.in_order:
            self._place(node)

    def _place(self, node: Node) -> None:
        match indexing_of(node.result) if node.results else Indexing.WHOLE:
            case Indexing.WHOLE:
                self._place_on_host(node)
            case Indexing.ALIAS:
                times = (self._ready(x) if _is_in_memory(x) else self._ready(x).next for x in node.inputs)
                self._complete(node, max(times))
            case Indexing.FOLD:
                self.shared.add(node.result)
                self._complete(node, max(map(self._ready, node.inputs)).next)
            case Indexing.VIEW if not node.primitive.keeps_order(node):
                self._store_if_dear(node.operands[0], node)
                self._place_inline(node, node.inputs[1:], elsewhere=node.inputs[:1])
            case _:
                self._place_inline(node, node.inputs)

    def _ready(self, value: Value) -> Time:
        return self.ready.get(value, Time(0, 0))

    def _complete(self, node: Node, time: Time) -> None:
        """From then on, the node's results lie in memory."""
        for result in node.results:
            self.ready[result] = self._anywhere[result] = time

    def _place_on_host(self, node: Node) -> None:
        times = (self._ready(x) if _is_in_memory(x) else Time(self._ready(x).epoch + 1, 0) for x in node.inputs)
        time, effect = max(times, default=Time(0, 0)), node.effect
        for part in self._readers.parts_to_save(node):
            self._share(part)
            self.saved.append(part)
            time = max(time, Time(self.ready[part].epoch + 1, 0))
        if effect is Effect.ORDERED:  # the user sees its place among all that has an effect
            time = self._last_effect = self._last_ordered = max(time, self._last_effect)
        elif effect:
            time = max(time, self._last_ordered)
            self._last_effect = max(time, self._last_effect)
        self.epochs[node] = time.epoch
        self._complete(node, time)

    def _store_if_dear(self, source: Value, view: Node) -> None:
        """A view may read an element many times. Only what is too large to store is computed for each of those."""
        too_large = source in self._derived and not _repeats(view.result) and len(squeezed(source.shape)) > 1
        is_dear = source.rank and self._inline_cost(source) > self.tuning.trivial_cost
        if is_dear and not too_large and not self._is_cheaper_inline(source):
            self._share(source)
            self._below_views.discard(source)
        pending = [source]
        while pending:  # whatever is shared below it must be complete by then, and not computed again in the same nest
            if (value := pending.pop()) not in self._below_views and value in self.costs and value.node:
                self._below_views.add(value)
                if value in self.shared:
                    self.needed.append(value)
                else:
                    pending += (operand for operand in value.node.operands if operand.rank)

    def _is_cheaper_inline(self, source: Value) -> bool:
        """Than stored, if only shifted windows read it. Each computes it again, which may still beat leaving the cache.

        A reader's cost is the sum over its reads, so the next stencil of a chain is stored, and nothing multiplies.
        """
        count, size = self._readers.count(source), math.prod(e if isinstance(e, int) else 0 for e in source.shape)
        is_large = size * source.dtype.itemsize > self.tuning.largest_stored_stencil
        is_cheap = is_large and self.costs.get(source, 0) <= self.tuning.cheap_stencil_cost
        return (count == 1 or is_cheap) and self._readers.only_shift(source)

    def _place_inline(self, node: Node, aligned: Sequence[Value], elsewhere: Sequence[Value] = ()) -> None:
        """A node that a nest computes element by element. It reads the `aligned` inputs at its own index."""
        value = node.result
        elsewhere = [*elsewhere, *(x for x in aligned if value.rank and not x.rank)]
        self.ready[value] = self._with_room(value, max((*map(self._ready, aligned), self._ready_anywhere(elsewhere))))
        self._anywhere[value] = self._ready_anywhere(node.inputs)

        # What has a funnel is computed once for all its uses, and so is charged there.
        charged = [x for x in set(node.operands) if (x.rank or not value.rank) and x not in self._charged_later]
        self.costs[value] = node.primitive.cost_of(node) + sum(map(self._inline_cost, charged))
        self.costs[value] += sum(map(self._inline_cost, self._charges.pop(value, ())))
        funnel = self._readers.funnel(value) if storage_of(value) is value else None
        if funnel is not None and self._readers.count(value) > 1:
            self._charged_later.add(value)
            self._charges.setdefault(funnel, []).append(value)
        if is_derived(node, self._derived):
            self._derived.add(value)
            multiplies_out = node.primitive.growth is Growth.GROWS and indexing_of(value) is Indexing.ALIGNED
            if multiplies_out or not self.contractions.isdisjoint(node.operands):
                self.contractions.add(value)
        too_large = value in self.contractions or (value in self._derived and len(squeezed(value.shape)) > 1)
        is_dear = self.costs[value] > (self.tuning.cheap_cost if value.rank else self.tuning.cheap_scalar_cost)
        if too_large or node.primitive.keeps_order(node) or node.primitive.repeats(node):
            return
        is_factor = value in self._readers.factors and node.primitive.cost > 0
        ends_nest = self._full_until.get((self.ready[value].epoch, squeezed(value.shape))) == self.ready[value].next
        is_reused = is_dear and self._readers.count(value) > 1 and funnel is None
        if is_factor or ends_nest or self.costs[value] > self.tuning.dearest_inline:
            self._share(value)
            self.needed.append(value)
        elif self._wants_whole_vectors(node) or (is_reused and not self._is_cheaper_inline(value)):
            self._share(value)

    def _wants_whole_vectors(self, node: Node) -> bool:
        """A dear function of a pattern's values. Its reader may go row by row, and leave many lanes idle."""
        value = node.result
        is_of_values = value.rank == 1 and is_entry_count(value.shape[0]) and value not in self._derived
        return is_of_values and self.tuning.rows_waste_lanes and node.primitive.cost_of(node) > self.tuning.cheap_cost

    def _with_room(self, value: Value, time: Time) -> Time:
        """`time`, or a later level if the nest of that time has enough to do."""
        domain = squeezed(value.shape)
        if not domain or value.node is None or value.node.primitive.is_free(value.node):
            return time
        time = max(time, self._full_until.get((time.epoch, domain), time))
        self._ops[time, domain] += 1 + self.tuning.ops_per_output * self._readers.is_stored(value)
        if self._ops[time, domain] >= self.tuning.most_ops_in_sweep:
            self._full_until[time.epoch, domain] = time.next
        return time

    def _ready_anywhere(self, values: Sequence[Value]) -> Time:
        return max((self._anywhere[value] for value in values if value in self._anywhere), default=Time(0, 0))

    def _inline_cost(self, value: Value) -> int:
        return 0 if value in self.shared else self.costs.get(value, 0)

    def _share(self, value: Value) -> None:
        self.shared.add(value)
        self._anywhere[value] = self.ready[value].next


def _is_in_memory(value: Value) -> bool:
    """Whether it is there without a kernel."""
    return is_the_hosts(storage_of(value))
