"""The first look at a matrix: whether it is finite and symmetric, and the powers of two that balance it."""

from collections.abc import Iterator, Sequence

import numpy as np

from opsdialect._direct.native.numbers import Vectors
from opsdialect._direct.tables import Graph, Symmetry
from opsdialect.ir.dtypes import INT64
from opsdialect.lowering.builder.numbers import Number, inverse_power
from opsdialect.lowering.builder.scalar import Scalar, constant, index, larger, select, smaller, sqrt
from opsdialect.lowering.builder.statements import Array, Variable, as_long_as, in_parallel, only_if, span

MOST_CHUNKS = 64
_ENTRIES_IN_A_CHUNK, _CYCLES_AN_ENTRY = 8192, 4
_ENTRIES_AHEAD = 64
_MOST_SWEEPS = 16
_LEAST_BALANCED = 1 / 16
_NOISE = 4
"""In epsilons of the two diagonal elements: the most by which rounding sets an entry apart from its mirror."""
_CLOSE, _ROUGH, _APART = range(3)


def chunk_count(graph: Graph[Array]) -> Scalar:
    return smaller(graph.columns.size // _ENTRIES_IN_A_CHUNK + 1, MOST_CHUNKS)


def row_chunks(graph: Graph[Array], cycles: Scalar | None = None) -> Iterator[tuple[Scalar, Iterator[Scalar]]]:
    """For the host: a parallel loop over chunks, each with a loop over its rows."""
    count, rows = chunk_count(graph), graph.diagonal.size
    for chunk, _ in in_parallel(count, graph.columns.size * _CYCLES_AN_ENTRY if cycles is None else cycles):
        yield chunk, span(rows * chunk // count, rows * (chunk + 1) // count)


def entries_of(graph: Graph[Array], row: Scalar) -> Iterator[Scalar]:
    return span(graph.pointers[row], graph.pointers[row + 1])


def _greatest(findings: Array, count: Scalar, which: int) -> Scalar:
    found = Variable(0)
    for chunk in span(count):
        found.value = larger(found.value, findings[chunk * 4 + which])
    return found.value


def equilibrate(graph: Graph[Array], array: Array, *, parts: int) -> Sequence[Array | Scalar]:
    """The fields of `Scaled`; whether all is finite; the `Symmetry`; and whether that holds only roughly."""
    values, size, count = Vectors(array, parts, width=1), graph.diagonal.size, chunk_count(graph)
    scaled, scales = Vectors.new(array.dtype, parts, graph.columns.size, width=1), Array.new(array.dtype, size * 2)
    largest, findings = Array.new(array.dtype, size), Array.new(INT64, MOST_CHUNKS * 4)
    _survey(graph, values, largest, findings)
    is_finite, hermitian, symmetric = (
        _greatest(findings, count, 0) == 0,
        *(_greatest(findings, count, n) for n in (1, 2)),
    )
    grade = smaller(hermitian, symmetric)
    kind = select(hermitian <= symmetric, index(int(Symmetry.HERMITIAN)), int(Symmetry.SYMMETRIC))
    with only_if(is_finite & (grade == _APART)):
        _scale_rows_then_columns(graph, values, largest, scaled, scales)
    with only_if(is_finite & (grade < _APART)):
        _scale_both_alike(graph, values, largest, scaled, scales, findings)
    return scaled.array, scales, is_finite, select(grade == _APART, int(Symmetry.NONE), kind), grade == _ROUGH


def _survey(graph: Graph[Array], values: Vectors, largest: Array, findings: Array) -> None:
    dtype = values.array.dtype
    for chunk, rows in row_chunks(graph):
        checks, grades = Variable(constant(0, dtype)), [Variable(_CLOSE) for _ in range(values.parts)]
        for row in rows:
            top, check = Variable(constant(0, dtype)), Variable(constant(0, dtype))
            for entry in entries_of(graph, row):
                own = values[entry]
                top.value = larger(own.size, top.value)
                check.value += (own * constant(0, dtype)).bound
            for entry in span(graph.pointers[row], graph.diagonal[row] + 1):
                values.prefetch(graph.mirrors[smaller(entry + _ENTRIES_AHEAD, graph.mirrors.size - 1)])
                own, mirror = values[entry], values[graph.mirrors[entry]]
                for grade, sign in zip(grades, (-1, 1)):
                    gap = own - mirror.turned(constant(sign, dtype))
                    with only_if((grade.value < _APART) & (gap.bound > 0)):
                        diagonals = [values[graph.diagonal[x]] for x in (row, graph.columns[entry])]
                        grade.value = larger(grade.value, _grade_of(gap, own, diagonals))
            largest[row] = top.value
            checks.value += check.value
        for which, finding in enumerate(((checks.value != 0).to(INT64), grades[0].value, grades[-1].value)):
            findings[chunk * 4 + which] = finding


def _grade_of(gap: Number, own: Number, diagonals: Sequence[Number]) -> Scalar:
    """Assembly leaves mirrored entries apart by rounding. But a rough match may be a true, weak coupling."""
    eps = float(np.finfo(gap.parts[0].dtype).eps)
    scale = larger(own.size, sqrt(diagonals[0].size) * sqrt(diagonals[1].size))
    differences = [abs(x) > abs(y) * eps**0.5 for x, y in zip(gap.parts, own.parts)]
    is_rough = differences[0] | differences[-1]
    return select(gap.size > scale * (_NOISE * eps), _APART, select(is_rough, index(_ROUGH), _CLOSE))


def _scale_rows_then_columns(
    graph: Graph[Array], values: Vectors, largest: Array, scaled: Vectors, scales: Array
) -> None:
    for row in span(largest.size):
        scales[row] = inverse_power(largest[row])
    for _, columns in row_chunks(graph):
        for column in columns:
            top = Variable(constant(0, largest.dtype))
            for entry in entries_of(graph, column):
                top.value = larger(values[graph.mirrors[entry]].size * scales[graph.columns[entry]], top.value)
            scales[largest.size + column] = inverse_power(top.value)
    for _, rows in row_chunks(graph):
        for row in rows:
            for entry in entries_of(graph, row):
                scaled[entry] = values[entry] * scales[row] * scales[largest.size + graph.columns[entry]]


def _scale_both_alike(
    graph: Graph[Array], values: Vectors, largest: Array, scaled: Vectors, scales: Array, findings: Array
) -> None:
    """Ruiz's iteration. Each sweep halves the exponents that are left, and most matrices need only one."""
    size, sweeps_left = largest.size, Variable(_MOST_SWEEPS)
    for row in span(size):
        scales[row] = 1.0
    for _ in as_long_as(lambda: sweeps_left.value > 0):
        for row in span(size):
            scale = scales[row] * inverse_power(largest[row], root=True)
            scales[row] = scales[size + row] = smaller(scale, float(2.0 ** (np.finfo(scale.dtype).maxexp - 2)))
        for chunk, rows in row_chunks(graph):
            is_uneven = Variable(0)
            for row in rows:
                top, scale = Variable(constant(0, largest.dtype)), scales[row]
                for entry in entries_of(graph, row):
                    scaled[entry] = own = values[entry] * scale * scales[graph.columns[entry]]
                    top.value = larger(own.size, top.value)
                largest[row] = top.value
                is_uneven.value |= ((top.value < _LEAST_BALANCED) & (top.value > 0)).to(INT64)
            findings[chunk * 4 + 3] = is_uneven.value
        sweeps_left.value = select(_greatest(findings, chunk_count(graph), 3) > 0, sweeps_left.value - 1, 0)
