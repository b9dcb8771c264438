"""The order in which to multiply the terms of a sum of products, two at a time.

A step costs its multiplications and the size of what it leaves. Patterns are data, so their entries are estimated.
"""

import functools
import heapq
import itertools
import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence, Set
from typing import NamedTuple

from opsdialect.ir.graph import Extent

Order = int | tuple["Order", "Order"]
"""A term's number, or the two to multiply."""
LabelSet = frozenset[Hashable]

_MOST_SEARCHED = 7
"""Every order of so many terms is weighed."""
_LEAST_ASSUMED_EXTENT, _ASSUMED_ROW_LENGTH = 1024, 16
_COST_OF_STORING, _COST_OF_A_SPARSE_TERM = 8, 8
"""In multiplications of a dense product."""


class Outline(NamedTuple):
    """What the order needs to know of a term."""

    labels: LabelSet
    sparse: LabelSet
    """Those that its pattern covers."""


def stays_on_entries(sparse: Set[Hashable], kept: Set[Hashable]) -> bool:
    """Whether a sparse term times a dense one keeps its pattern. A dense result has at most one of the sparse axes."""
    return len(sparse & kept) >= min(len(sparse), 2)


def cheapest_order(terms: Sequence[Outline], result: Iterable[Hashable], extents: Mapping[Hashable, Extent]) -> Order:
    """A run-time extent is taken to be large: at least as large as any that is known."""
    if len(terms) <= 2:
        return (0, 1) if len(terms) == 2 else 0
    assumed = max([_LEAST_ASSUMED_EXTENT, *(extent for extent in extents.values() if isinstance(extent, int))])
    lengths = tuple((label, extent if isinstance(extent, int) else assumed) for label, extent in extents.items())
    return _search(tuple(terms), frozenset(result), lengths)


class _Part(NamedTuple):
    """The product of some of the terms."""

    order: Order
    members: int
    """A bit for each of them."""
    labels: LabelSet
    sparse: LabelSet
    entries: int
    """Of its pattern; 1 if it is dense."""
    size: int
    cost: int


class _Costs:
    def __init__(self, terms: Sequence[Outline], result: LabelSet, lengths: Mapping[Hashable, int]) -> None:
        self._lengths, self._result = lengths, result
        self._holders = {
            label: sum(1 << n for n, term in enumerate(terms) if label in term.labels) for label in lengths
        }
        self.leaves = [self._part(n, 1 << n, *term, self._entries(term.sparse), 0) for n, term in enumerate(terms)]

    def _size(self, labels: Iterable[Hashable]) -> int:
        return math.prod(map(self._lengths.__getitem__, labels))

    def _entries(self, sparse: LabelSet) -> int:
        return min(self._size(sparse), _ASSUMED_ROW_LENGTH * max(map(self._lengths.__getitem__, sparse), default=1))

    def _part(self, order: Order, members: int, labels: LabelSet, sparse: LabelSet, entries: int, work: int) -> _Part:
        size = entries * self._size(labels - sparse)
        return _Part(order, members, labels, sparse, entries, size, work + size * _COST_OF_STORING)

    def product(self, x: _Part, y: _Part) -> _Part:
        members, labels = x.members | y.members, x.labels | y.labels
        kept = frozenset(label for label in labels if label in self._result or self._holders[label] & ~members)
        sparse, entries = x.sparse | y.sparse, x.entries * y.entries
        if x.sparse and y.sparse:
            shared = x.labels & y.labels
            terms = x.size * y.size // max(min(self._size(shared), max(x.size, y.size)), 1)
            kept = sparse = kept | (labels - shared)
            entries, work = min(terms, self._size(kept)), (terms + x.size + y.size) * _COST_OF_A_SPARSE_TERM
        else:
            work = entries * self._size(labels - sparse)
            if not stays_on_entries(sparse, kept):
                sparse, entries = frozenset(), 1
        return self._part((x.order, y.order), members, kept | sparse, sparse, entries, x.cost + y.cost + work)


_Score = Callable[[_Part, _Part, _Part], int]
"""Of a product, given its factors. The lowest is taken first."""


def _by_cost(both: _Part, x: _Part, y: _Part) -> int:
    return both.cost - x.cost - y.cost


def _by_growth(both: _Part, x: _Part, y: _Part) -> int:
    return both.size - x.size - y.size


@functools.lru_cache(maxsize=256)  # an op's body runs for its types too, and again for each derivative
def _search(terms: tuple[Outline, ...], result: LabelSet, lengths: tuple[tuple[Hashable, int], ...]) -> Order:
    costs = _Costs(terms, result, dict(lengths))
    if len(terms) <= _MOST_SEARCHED:
        return _best_of_all(costs, costs.leaves).order
    found = (_best_of_all(costs, _greedily(costs, score)) for score in (_by_cost, _by_growth))
    return min(found, key=lambda part: part.cost).order


def _greedily(costs: _Costs, score: _Score) -> list[_Part]:
    """Multiply pairs until few parts are left. Those with no label in common come last."""
    parts: dict[int, _Part] = {}
    pairs: list[tuple[bool, int, int, int, _Part]] = []

    def add(y: _Part) -> None:
        for x in parts.values():
            both = costs.product(x, y)
            heapq.heappush(pairs, (x.labels.isdisjoint(y.labels), score(both, x, y), x.members, y.members, both))
        parts[y.members] = y

    for leaf in costs.leaves:
        add(leaf)
    while len(parts) > _MOST_SEARCHED:
        *_, first, second, both = heapq.heappop(pairs)
        if first in parts and second in parts:
            del parts[first], parts[second]
            add(both)
    return list(parts.values())


def _best_of_all(costs: _Costs, parts: Sequence[_Part]) -> _Part:
    """The best product of each subset, from those of its own subsets. Of equal ones, the nearest to left to right."""
    best: dict[tuple[int, ...], _Part] = {(n,): part for n, part in enumerate(parts)}
    for count in range(2, len(parts) + 1):
        for subset in itertools.combinations(range(len(parts)), count):
            first, *others = subset
            lefts = ((first, *some) for n in reversed(range(count - 1)) for some in itertools.combinations(others, n))
            products = (costs.product(best[left], best[tuple(n for n in others if n not in left)]) for left in lefts)
            best[subset] = min(products, key=lambda part: part.cost)
    return best[tuple(range(len(parts)))]
