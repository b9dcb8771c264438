"""What a stretch of a line does to a scan, in a form that can be joined with its neighbours' in any grouping.

A stretch's product may be out of range where no product from the start of the line is, as after a zero or a tiny
factor. So it is kept as a fraction and an exponent of its own.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from opsdialect.ir.dtypes import BOOL, INT64, DType
from opsdialect.lowering import math
from opsdialect.lowering.builder.elements import Element, from_parts, part_dtypes, parts_of
from opsdialect.lowering.builder.numbers import Number, split_exponent, times_power_of_two
from opsdialect.lowering.builder.scalar import Scalar, select

Summary = list[Scalar]


class Summaries(NamedTuple):
    dtypes: Sequence[DType]
    """Those of a summary's scalars."""
    of: Callable[[Sequence[Element]], Summary]
    """That of one position, from the operands' elements there."""
    join: Callable[[Summary, Summary], Summary]
    """Of a stretch and the one after it."""
    results: Callable[[Summary], Sequence[Element]]
    """What to store at the end of a stretch that begins with its line."""


def either(condition: Scalar, first: Summary, second: Summary) -> Summary:
    return [select(condition, *pair) for pair in zip(first, second, strict=True)]


def _on_parts(name: str, dtype: DType, x: Sequence[Scalar], y: Sequence[Scalar]) -> Summary:
    return parts_of(math.compute(name, [from_parts(x, dtype), from_parts(y, dtype)], dtype))


def _split(parts: Sequence[Scalar], *exponents: Scalar) -> Summary:
    """The parts of a fraction, and then its exponent, to which `exponents` are added."""
    fraction, exponent = split_exponent(Number(*parts))
    return [*fraction.parts, sum(exponents, exponent)]


def _expanded(parts: Sequence[Scalar], exponent: Scalar) -> Summary:
    return list(times_power_of_two(Number(*parts), exponent).parts)


def _multiplied(name: str, dtype: DType, x: Summary, y: Summary) -> Summary:
    return _split(_on_parts(name, dtype, x[:-1], y[:-1]), x[-1], y[-1])


def totals(name: str, dtype: DType, carried_as: DType) -> Summaries:
    """For a primitive whose grouping matters to nothing but the rounding."""
    wide, narrow = part_dtypes(carried_as), part_dtypes(dtype)
    return Summaries(
        wide,
        lambda elements: [part.to(wide[0]) for part in parts_of(elements[0])],
        lambda earlier, later: _on_parts(name, carried_as, earlier, later),
        lambda total: [from_parts([part.to(narrow[0]) for part in total], dtype)],
    )


def products(dtype: DType) -> Summaries:
    if dtype.kind in "iu":
        return totals("multiply", dtype, dtype)
    return Summaries(
        [*part_dtypes(dtype), INT64],
        lambda elements: _split(parts_of(elements[0])),
        lambda earlier, later: _multiplied("multiply", dtype, earlier, later),
        lambda product: [from_parts(_expanded(product[:-1], product[-1]), dtype)],
    )


def with_restarts(plain: Summaries) -> Summaries:
    """The last operand says where a scan starts anew, and the last scalar whether it does so within the stretch."""

    def join(earlier: Summary, later: Summary) -> Summary:
        return [*either(later[-1], later[:-1], plain.join(earlier[:-1], later[:-1])), earlier[-1] | later[-1]]

    return Summaries(
        [*plain.dtypes, BOOL],
        lambda elements: [*plain.of(elements[:-1]), *parts_of(elements[-1])],
        join,
        lambda summary: plain.results(summary[:-1]),
    )


def affine_maps(dtype: DType) -> Summaries:
    """For a recurrence: what a stretch adds, and then by what it scales the value before it."""
    parts = part_dtypes(dtype)
    count = len(parts)

    def join(earlier: Summary, later: Summary) -> Summary:
        passed_on = _expanded(_on_parts("scale", dtype, earlier[:count], later[count:-1]), later[-1])
        factor = _multiplied("scale", dtype, earlier[count:], later[count:])
        return [*_on_parts("add", dtype, passed_on, later[:count]), *factor]

    return Summaries(
        [*parts, *parts, INT64],
        lambda elements: [*parts_of(elements[0]), *_split(parts_of(elements[1]))],
        join,
        lambda summary: [from_parts(summary[:count], dtype)],
    )
