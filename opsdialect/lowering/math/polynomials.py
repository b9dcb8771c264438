"""Evaluating the tables of `coefficients.py`."""

from collections.abc import Mapping, Sequence

from opsdialect.lowering.builder.scalar import Scalar, constant, fma

Table = Mapping[str, Sequence[float]]
"""Numbers by the name of a dtype."""

_LONGEST_CHAIN = 8
_LEADING_TERMS = 2


def polynomial(x: Scalar, table: Table) -> Scalar:
    return series(x, table[x.dtype.name])


def series(x: Scalar, coefficients: Sequence[float]) -> Scalar:
    """A long one is summed in pairs, for half the latency, but for its leading terms, which decide the error."""
    if len(coefficients) <= _LONGEST_CHAIN:
        return _horner(x, coefficients)
    pairs = [_horner(x, coefficients[start : start + 2]) for start in range(_LEADING_TERMS, len(coefficients), 2)]
    return _horner(x, [*coefficients[:_LEADING_TERMS], _horner(x * x, pairs)])


def _horner(x: Scalar, coefficients: Sequence[Scalar | float]) -> Scalar:
    *rest, last = coefficients
    total = last if isinstance(last, Scalar) else constant(last, x.dtype)
    for coefficient in reversed(rest):
        total = fma(total, x, coefficient)
    return total
