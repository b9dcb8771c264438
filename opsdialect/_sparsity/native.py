"""The walks of the search and of the colourings, as native code."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from opsdialect._sparsity.tables import LARGEST_FLAT_SET, Lists, Sets
from opsdialect.ir.dtypes import INT32, INT64
from opsdialect.lowering.builder.scalar import Scalar, larger, select
from opsdialect.lowering.builder.statements import Array, Variable, as_long_as, only_if, span

_MIXER = 0x2545F4914F6CDD1D
_COLOURS_IN_A_WORD = 63


def _writable(sets: Sets[Array]) -> Sets[Array]:
    return Sets(*(replace(array, is_constant=False) for array in sets))


def _items(pointers: Array, items: Array, row: Scalar) -> Iterator[Scalar]:
    for place in span(pointers[row], pointers[row + 1]):
        yield items[place]


def unite(sets: Sets[Array], groups: Lists[Array]) -> Sequence[Array]:
    """The label of the union of each group of labels. `sets` must have room for them all."""
    pointers, members, widths, marks, recent, counters = _writable(sets)
    results = Array.new(INT32, groups.pointers.size - 1)
    for group in span(results.size):
        label, mark = counters[0], counters[1] + 1
        counters[1] = mark
        start = pointers[label]
        end, digest = Variable(start), Variable(0)
        for source in _items(*groups, group):
            width = widths[source]
            for place in span(select(source == 0, 0, larger(width, 1))):
                member = Variable(source)
                with only_if(width > 0):
                    member.value = members[pointers[source] + place]
                with only_if(marks[member.value] != mark):
                    marks[member.value], members[end.value] = mark, member.value
                    mixed = member.value * _MIXER
                    end.value, digest.value = end.value + 1, digest.value + (mixed ^ (mixed >> 29)) * _MIXER
        count = end.value - start
        results[group] = select(count == 0, 0, members[start])
        with only_if(count > 1):
            slot = (digest.value >> 32) & (recent.size - 1)
            earlier, shared = recent[slot], Variable(0)
            with only_if(pointers[earlier + 1] - pointers[earlier] == count):
                for other in _items(pointers, members, earlier):
                    shared.value += (marks[other] == mark).to(INT64)
            with only_if(shared.value != count):
                pointers[label + 1], widths[label] = end.value, select(count <= LARGEST_FLAT_SET, count, 0)
                recent[slot], counters[0] = label, label + 1
            results[group] = recent[slot]
    return [results]


def _reached(sets: Sets[Array], label: Scalar, stack: Array) -> Iterator[Scalar]:
    """The label, its members, theirs and so on, each once."""
    pointers, members, _, marks, _, counters = sets
    counters[1] = mark = counters[1] + 1
    stack[0], marks[label], height = label, mark, Variable((label != 0).to(INT64))
    for _ in as_long_as(lambda: height.value > 0):
        height.value -= 1
        top = stack[height.value]
        yield top
        for member in _items(pointers, members, top):
            with only_if((marks[member] != mark) & (member != 0)):
                marks[member], stack[height.value] = mark, member
                height.value += 1


def count_unknowns(sets: Sets[Array], labels: Array, unknowns: Scalar, most: Scalar) -> Sequence[Array]:
    """How many each label stands for, until there are more than `most` in all; and the widest set on the way."""
    sets, total = _writable(sets), Variable(0)
    counts, widest = (Array.new(INT64, labels.size).fill(0) for _ in range(2))
    stack = Array.new(INT32, sets.counters[0])
    for row in span(labels.size):
        with only_if(total.value <= most):
            count, width = Variable(0), Variable(0)
            for label in _reached(sets, labels[row], stack):
                count.value += (label <= unknowns).to(INT64)
                own = sets.pointers[label + 1] - sets.pointers[label]
                with only_if(own > width.value):
                    width.value, widest[row] = own, label
            counts[row] = count.value
            total.value += count.value
    return counts, widest


def list_unknowns(sets: Sets[Array], labels: Array, unknowns: Scalar, total: Scalar) -> Sequence[Array]:
    sets, filled = _writable(sets), Variable(0)
    columns, stack = Array.new(INT32, total), Array.new(INT32, sets.counters[0])
    for row in span(labels.size):
        for label in _reached(sets, labels[row], stack):
            with only_if(label <= unknowns):
                columns[filled.value] = label - 1
                filled.value += 1
    return [columns]


def colour_columns(columns: Lists[Array], rows: Scalar) -> Sequence[Array]:
    """Each takes the first colour that no column in any of its rows has. A row keeps a word of colours at a time."""
    colours, taken = Array.new(INT32, columns.pointers.size - 1).fill(-1), Array.new(INT64, rows)
    first, left = Variable(0), Variable(colours.size)
    for _ in as_long_as(lambda: left.value > 0):
        taken.fill(0)
        for column in span(colours.size):
            with only_if(colours[column] < 0):
                barred, bit = Variable(0), Variable(0)
                for row in _items(*columns, column):
                    barred.value |= taken[row]
                for _ in as_long_as(lambda: (barred.value >> bit.value) & 1 != 0):  # noqa: B023
                    bit.value += 1
                with only_if(bit.value < _COLOURS_IN_A_WORD):
                    colours[column], left.value = first.value + bit.value, left.value - 1
                    for row in _items(*columns, column):
                        taken[row] |= (barred.value + 1) & ~barred.value
        first.value += _COLOURS_IN_A_WORD
    return [colours]


def colour_stars(graph: Lists[Array]) -> Sequence[Array]:
    """Neighbours differ, and two neighbours of a vertex are alike only if their colour is higher than its own."""
    colours = Array.new(INT32, graph.pointers.size - 1).fill(-1)
    barred = Array.new(INT32, colours.size + 2).fill(-1).after(1)  # with a place for the lack of a colour
    for vertex in span(colours.size):
        for near in _items(*graph, vertex):
            between = colours[near]
            barred[between] = vertex
            for far in _items(*graph, near):
                barred[select((between < 0) | (colours[far] < between), colours[far], -1)] = vertex
        colour = Variable(0)
        for _ in as_long_as(lambda: barred[colour.value] == vertex):  # noqa: B023
            colour.value += 1
        colours[vertex] = colour.value
    return [colours]
