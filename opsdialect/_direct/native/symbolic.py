"""The steps of the analysis that are walks over trees. A parent has a higher number, and a root's is -1."""

from collections.abc import Iterator, Sequence
from typing import Any

from opsdialect._direct import costs
from opsdialect._direct.native.fronts import tiles_for
from opsdialect._direct.tables import TILE, Graph
from opsdialect.ir.dtypes import FLOAT64, INT32, INT64
from opsdialect.lowering.builder.scalar import Scalar, index, select
from opsdialect.lowering.builder.statements import Array, Variable, as_long_as, backwards, only_if, span


def _ranks(order: Array) -> Array:
    ranks = Array.new(INT32, order.size)
    for step in span(order.size):
        ranks[order[step]] = step
    return ranks


def _neighbours(graph: Graph[Array], row: Scalar, ranks: Array) -> Iterator[tuple[Scalar, Scalar]]:
    """Each entry of a row, with its column's step of the elimination."""
    for entry in span(graph.pointers[row], graph.pointers[row + 1]):
        yield entry, ranks[graph.columns[entry]]


def elimination_tree(graph: Graph[Array], order: Array) -> Sequence[Array]:
    """An order with the same fill in which each subtree is a range, and each step's parent and descendants."""
    count, ranks = order.size, _ranks(order)
    parents, shortcuts = (Array.new(INT32, count).fill(-1) for _ in range(2))
    for step in span(count):
        for _, neighbour in _neighbours(graph, order[step], ranks):
            node = Variable(neighbour)
            for _ in as_long_as(lambda: (node.value >= 0) & (node.value < step)):  # noqa: B023
                above, shortcuts[node.value] = shortcuts[node.value], step
                with only_if(above < 0):
                    parents[node.value] = step
                node.value = above
    sizes = Array.new(INT32, count + 1).fill(1).after(1)  # with a place for the parent of the roots
    for step in span(count):
        sizes[parents[step]] += sizes[step]
    # From the top, each node takes the last free number of its parent's range.
    free, moved = (Array.new(INT32, count + 1).fill(-1).after(1) for _ in range(2))
    free[-1] = count - 1
    results = [Array.new(INT32, count) for _ in range(3)]
    for step in backwards(0, count):
        moved[step] = number = free[parents[step]]
        free[parents[step]], free[step] = number - sizes[step], number - 1
        for result, word in zip(results, (order[step], moved[parents[step]], sizes[step] - 1)):
            result[number] = word
    return results


def column_counts(graph: Graph[Array], order: Array, parents: Array, descendants: Array) -> Sequence[Array]:
    """The entries below the diagonal in each column of the factor, in about the time of one pass over the graph.

    A row of the factor is a subtree. As in the method of Gilbert, Ng and Peyton, it puts 1 on each of its leaves, and
    -1 where the paths from two successive leaves meet, and on its top. A column's count is then the sum over its
    subtree.
    """
    count, ranks = order.size, _ranks(order)
    counts, latest, links = Array.new(INT64, count).fill(0), Array.new(INT32, count).fill(-1), Array.new(INT32, count)
    for step in span(count):
        links[step] = step
    for step in span(count):
        for _, row in _neighbours(graph, order[step], ranks):
            with only_if(row > step):
                before, latest[row] = latest[row], step
                with only_if(before < step - descendants[step]):  # the row has no entry lower in this subtree
                    counts[step] += 1
                    meeting = Variable(select(before < 0, row, before))
                    for _ in as_long_as(lambda: links[meeting.value] != meeting.value):  # noqa: B023
                        links[meeting.value] = further = links[links[meeting.value]]
                        meeting.value = further
                    counts[meeting.value] -= 1
        links[step] = select(parents[step] < 0, step, parents[step])
    for step in span(count):
        with only_if(parents[step] >= 0):
            counts[parents[step]] += counts[step]
    return [counts]


def amalgamation(parents: Array, pivots: Array, rests: Array, candidates: Array) -> Sequence[Array]:
    """For each front, the one that it becomes part of. A child joins its parent where the zeros cost less than it does.

    The `candidates` are the children, by parent.
    """

    def cost(own_pivots: Scalar, rest: Scalar) -> Any:
        return costs.to_merge(*(x.to(FLOAT64) for x in (own_pivots, tiles_for(own_pivots), rest, tiles_for(rest))))

    count = parents.size
    merged, owners = Array.new(INT64, count), Array.new(INT32, count)
    for front in span(count):
        merged[front], owners[front] = pivots[front], front
    for place in span(candidates.size):
        child = candidates[place]
        parent = parents[child]
        both, apart = merged[parent] + merged[child], [cost(merged[x], rests[x]) for x in (child, parent)]
        with only_if(cost(both, rests[parent]) <= apart[0] + apart[1]):
            merged[parent], owners[child] = both, parent
    for front in backwards(0, count):
        owners[front] = owners[owners[front]]
    return [owners]


def descent(parents: Array) -> Sequence[Array]:
    """Each node's depth, and the first node of its subtree."""
    depths, firsts = Array.new(INT64, parents.size), Array.new(INT64, parents.size)
    for node in backwards(0, parents.size):
        depths[node], firsts[node] = 0, node
        with only_if(parents[node] >= 0):
            depths[node] = depths[parents[node]] + 1
    for node in span(parents.size):
        with only_if(parents[node] >= 0), only_if(firsts[node] < firsts[parents[node]]):
            firsts[parents[node]] = firsts[node]
    return depths, firsts


def assembly(
    graph: Graph[Array], order: Array, parents: Array, first_pivots: Array, first_places: Array
) -> Sequence[Array]:
    """The `places` and the `entries` of a `Tree`, and where each front's entries begin.

    Rows go in order, and each climbs from the fronts where it has entries to its own. So all comes out sorted.
    """
    count, ranks, owners = parents.size, _ranks(order), Array.new(INT32, order.size)
    first_entries = Array.new(INT64, count + 1)
    cursors, latest, rows = (Array.new(INT64, count) for _ in range(3))
    total = Variable(0)
    for front in span(count):
        first_entries[front] = cursors[front] = total.value
        latest[front], rows[front] = -1, tiles_for(first_pivots[front + 1] - first_pivots[front]) * TILE - 1
        for step in span(first_pivots[front], first_pivots[front + 1]):
            owners[step] = front
            for _, neighbour in _neighbours(graph, order[step], ranks):
                total.value += select(neighbour >= step, index(1), 0)
    first_entries[count] = total.value
    places, entries, filled = (
        Array.new(INT32, first_places[count]),
        Array.new(INT32, total.value * 3),
        Array.new(INT64, count),
    )
    for front in span(count):
        filled[front] = first_places[front]

    def row_in(front: Scalar, step: Scalar) -> Scalar:
        """Of a step that is the front's pivot, or the latest of its rest."""
        return select(
            front == owners[step], step - first_pivots[front], rows[front] + (latest[front] != step).to(INT64)
        )

    for step in span(order.size):
        for entry, neighbour in _neighbours(graph, order[step], ranks):
            with only_if(neighbour <= step):
                climber = Variable(home := owners[neighbour])
                for word, value in enumerate((entry, row_in(home, step), neighbour - first_pivots[home])):
                    entries[cursors[home] * 3 + word] = value
                cursors[home] += 1
                for _ in as_long_as(lambda: (climber.value != owners[step]) & (latest[climber.value] != step)):  # noqa: B023
                    own = climber.value
                    places[filled[own]] = row_in(parents[own], step)
                    latest[own], rows[own], filled[own] = step, rows[own] + 1, filled[own] + 1
                    climber.value = parents[own]
    return places, entries, first_entries
