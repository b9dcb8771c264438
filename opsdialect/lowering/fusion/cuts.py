"""The cheapest set of vertices that separates some sources of a directed graph from its sinks."""

import itertools
import math
from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Mapping
from typing import TypeVar

_V = TypeVar("_V", bound=Hashable)
_End = tuple[Hashable, bool]
"""Where flow enters a vertex, or with True, leaves it."""
_SOURCE, _SINK = (None, True), (None, False)


def cheapest_cut(
    costs: Mapping[_V, float], edges: Iterable[tuple[_V, _V]], sources: Iterable[_V], sinks: Iterable[_V]
) -> list[_V] | None:
    """Of equally cheap ones, the nearest to the sinks. None if every cut costs infinitely much.

    SciPy's `maximum_flow` has only 32 bits for a cost, and importing it would take longer than most compilations.
    """
    room: dict[_End, dict[_End, float]] = defaultdict(dict)
    arcs: list[tuple[_End, _End, float]] = [((v, False), (v, True), cost) for v, cost in costs.items()]
    arcs += (((tail, True), (head, False), math.inf) for tail, head in edges)
    arcs += ((_SOURCE, (v, False), math.inf) for v in sources)
    arcs += (((v, True), _SINK, math.inf) for v in sinks)
    for tail, head, capacity in arcs:
        room[tail][head], room[head][tail] = capacity, 0

    while _SOURCE in (following := _ways_to_the_sink(room)):
        path: list[_End] = [_SOURCE]
        while path[-1] is not _SINK:
            path.append(following[path[-1]])
        flow = min(room[tail][head] for tail, head in itertools.pairwise(path))
        if flow == math.inf:
            return None
        for tail, head in itertools.pairwise(path):
            room[tail][head] -= flow
            room[head][tail] += flow
    return [v for v in costs if (v, True) in following and (v, False) not in following]


def _ways_to_the_sink(room: Mapping[_End, Mapping[_End, float]]) -> dict[_End, _End]:
    """For each end from which more could flow there, the next on a shortest way."""
    following: dict[_End, _End] = {_SINK: _SINK}
    pending = deque[_End]([_SINK])
    while pending:
        head = pending.popleft()
        for tail in room[head]:
            if tail not in following and room[tail][head] > 0:
                following[tail] = head
                pending.append(tail)
    return following
