"""The reductions that are made of other ones. Like those, they count absent entries as zeros and are dense."""

import math

from opsdialect.dialects.ops.axes import Axes, some_axes
from opsdialect.dialects.ops.declare import op
from opsdialect.dialects.ops.layouts import is_sparse, map_values, numbers_of, with_numbers
from opsdialect.dialects.ops.promotion import cast, floating
from opsdialect.dialects.ops.reductions import count_along, fold_stored, mean, restore_axes, spread_stored, stored_terms
from opsdialect.dialects.ops.squares import Terms, magnifier, mean_square, root_mean_square, shrunken
from opsdialect.dialects.prim.arithmetic import complex_, convert, imag, maximum, real, scale, where
from opsdialect.dialects.prim.array import full
from opsdialect.dialects.prim.elementary import exp, log1p
from opsdialect.dialects.prim.markers import stop_gradient, with_derivative
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import BOOL, FLOAT64, INT64, DType
from opsdialect.ir.graph import Value


def _absent(x: Value, axes: tuple[int, ...]) -> Value:
    """How many elements of each fold a sparse array does not store, as a float64."""
    ones = map_values(lambda values: full(values.shape, 1, FLOAT64), x)
    return count_along(x, axes) - fold_stored(ones, "sum", axes)


@op()
def any_(x: Value, /, axis: Axes = None, *, keepdims: bool = False) -> Value:
    """Whether some element over `axis` is not zero."""
    axes = some_axes(axis, x.rank)
    return restore_axes(fold_stored(cast(x, BOOL), "max", axes), axes, keepdims)


@op()
def all_(x: Value, /, axis: Axes = None, *, keepdims: bool = False) -> Value:
    """Whether no element over `axis` is zero."""
    axes = some_axes(axis, x.rank)
    stored = fold_stored(cast(x, BOOL), "min", axes)
    return restore_axes(stored & (_absent(x, axes) == 0) if is_sparse(x) else stored, axes, keepdims)


def centre_of(x: Value, axes: tuple[int, ...]) -> Value:
    """The mean, even where the sum overflows. The same pass then has a second sum, of shrunken numbers."""
    if dtypes.is_complex(x.dtype):
        return complex_(*(centre_of(map_values(part, x), axes) for part in (real, imag)))
    plain, large = mean(x, axis=axes), mean(map_values(shrunken, x), axis=axes) * magnifier(x)
    return with_derivative(where(abs(plain) < math.inf, plain, large), plain)


def _deviations(
    x: Value, axes: tuple[int, ...], dtype: DType | None, ddof: float, correction: float | None
) -> tuple[list[Terms], Value, DType]:
    """The deviations from the mean, what their squares are divided by, and the result's dtype."""
    if ddof and correction is not None:
        raise ValueError("ddof and correction mean the same; give one of them")
    lost = ddof if correction is None else correction
    if not isinstance(lost, int | float):
        raise TypeError(f"ddof is a number that is known at compile time, not {lost!r}")
    x = floating(x)
    result = dtypes.real_part(x.dtype) if dtype is None else dtypes.canonical(dtype)
    if not dtypes.is_inexact(result):
        raise TypeError(f"dtype is a floating or complex type, not {result}")
    part = dtypes.computed_as(dtypes.real_part(result))
    x = cast(x, dtypes.complex_of(part) if dtypes.is_complex(x.dtype) else part)
    centre = centre_of(x, axes)
    groups = [stored_terms(with_numbers(x, numbers_of(x) - spread_stored(centre, x, axes)), axes)]
    if is_sparse(x):
        absent = convert(_absent(x, axes), dtype=part)
        groups.append(Terms(centre, lambda term: scale(absent, term), lambda folded: folded))
    return groups, convert(maximum(count_along(x, axes) - lost, 0), dtype=part), result


@op()
def var(
    x: Value,
    /,
    axis: Axes = None,
    dtype: DType | None = None,
    *,
    ddof: float = 0,
    keepdims: bool = False,
    correction: float | None = None,
) -> Value:
    """The sum of `abs(x - mean) ** 2` over `axis`, divided by the number of elements less `ddof`."""
    axes = some_axes(axis, x.rank)
    groups, count, result = _deviations(x, axes, dtype, ddof, correction)
    return restore_axes(convert(mean_square(groups, count), dtype=result), axes, keepdims)


@op()
def std(
    x: Value,
    /,
    axis: Axes = None,
    dtype: DType | None = None,
    *,
    ddof: float = 0,
    keepdims: bool = False,
    correction: float | None = None,
) -> Value:
    """The square root of `var`. Like `abs`, it has slope 0 where it is 0."""
    axes = some_axes(axis, x.rank)
    groups, count, result = _deviations(x, axes, dtype, ddof, correction)
    return restore_axes(convert(root_mean_square(groups, count), dtype=result), axes, keepdims)


@op()
def logsumexp(x: Value, /, axis: Axes = None, *, keepdims: bool = False) -> Value:
    """`log(sum(exp(x)))` over `axis`, without overflow, and accurate when one element dominates."""
    axes, result = some_axes(axis, x.rank), floating(x).dtype
    x = cast(x, dtypes.computed_as(result))
    largest = fold_stored(map_values(lambda values: stop_gradient(real(values)), x), "max", axes)
    if is_sparse(x):
        largest = where(_absent(x, axes) > 0, maximum(largest, 0), largest)
    shift = convert(where(abs(largest) < math.inf, largest, 0), dtype=x.dtype)

    # The terms that are exactly 1 are counted apart, so that one of them can cancel against the 1 in `log1p`.
    shifted = numbers_of(x) - spread_stored(shift, x, axes)
    is_one = shifted == 0
    rest = fold_stored(with_numbers(x, exp(shifted) - convert(is_one, dtype=x.dtype)), "sum", axes)
    ones = convert(fold_stored(with_numbers(x, convert(is_one, dtype=INT64)), "sum", axes) - 1, dtype=x.dtype)
    if is_sparse(x):
        ones += scale(convert(_absent(x, axes), dtype=largest.dtype), exp(-shift))
    return restore_axes(convert(log1p(rest + ones) + shift, dtype=result), axes, keepdims)
