"""Reductions. Those of a sparse array count its absent entries as zeros, and are dense."""

import math

from opsdialect.dialects.ops import arithmetic
from opsdialect.dialects.ops.axes import Axes, some_axes
from opsdialect.dialects.ops.counts import rough_size
from opsdialect.dialects.ops.declare import DECLARATIONS, op
from opsdialect.dialects.ops.layouts import is_sparse, map_values, numbers_of, rebuild, sample, with_numbers
from opsdialect.dialects.ops.promotion import cast, floating
from opsdialect.dialects.ops.squares import Terms, root_mean_square
from opsdialect.dialects.prim.arithmetic import complex_, convert, imag, maximum, minimum, pass_nan, real, scale, where
from opsdialect.dialects.prim.array import broadcast, full, reduce, transpose
from opsdialect.dialects.prim.boundary import as_tensor, check, extent_value
from opsdialect.dialects.prim.indexing import scatter
from opsdialect.dialects.prim.markers import stop_gradient, with_derivative, with_slope
from opsdialect.dialects.prim.patterns import coordinate, pattern_of, values_of
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import BOOL, FLOAT64, INT64, UINT64, DType
from opsdialect.ir.graph import Value


def fold_stored(x: Value, combiner: str, axes: tuple[int, ...]) -> Value:
    """Fold `axes` away: all of a dense value's elements, or a sparse one's stored entries."""
    keep = tuple(axis for axis in range(x.rank) if axis not in axes)
    if not is_sparse(x):
        return reduce(x, combiner=combiner, keep=keep)
    pattern, values = pattern_of(x), values_of(x)
    sparse_axes = [axis for axis in keep if axis < pattern.rank]
    dense_axes = tuple(axis - pattern.rank + 1 for axis in keep if axis >= pattern.rank)
    if not sparse_axes:
        return reduce(values, combiner=combiner, keep=dense_axes)
    indices = [coordinate(pattern, axis=axis) for axis in sparse_axes]
    shape = tuple(x.shape[axis] for axis in sparse_axes)
    return scatter(reduce(values, combiner=combiner, keep=(0, *dense_axes)), *indices, combiner=combiner, shape=shape)


def spread_stored(folded: Value, x: Value, axes: tuple[int, ...]) -> Value:
    """For each element of a dense `x` or entry of a sparse one, the result of the fold that it went into."""
    spread = broadcast(folded, axes=tuple(axis for axis in range(x.rank) if axis not in axes), shape=x.shape)
    return sample(pattern_of(x), spread, x.shape) if is_sparse(x) else spread


def stored_terms(x: Value, axes: tuple[int, ...]) -> Terms:
    return Terms(
        numbers_of(x),
        lambda numbers: fold_stored(with_numbers(x, numbers), "sum", axes),
        lambda folded: spread_stored(folded, x, axes),
    )


def restore_axes(folded: Value, axes: tuple[int, ...], keepdims: bool = True) -> Value:
    """With `keepdims`, put the folded axes back with extent 1."""
    if not keepdims:
        return folded
    keep = tuple(axis for axis in range(folded.rank + len(axes)) if axis not in axes)
    extents = dict(zip(keep, folded.shape))
    return broadcast(folded, axes=keep, shape=tuple(extents.get(axis, 1) for axis in range(len(keep) + len(axes))))


def accumulator_dtype(x: Value, dtype: DType | None) -> DType:
    """The dtype of a sum: the one asked for, or NumPy's default, in which small integers widen."""
    if dtype is not None:
        return dtypes.canonical(dtype)
    return {"b": INT64, "i": INT64, "u": UINT64}.get(x.dtype.kind, x.dtype)


@op()
def sum_(x: Value, /, axis: Axes = None, dtype: DType | None = None, *, keepdims: bool = False) -> Value:
    """The sum over `axis`: one axis, several, or by default all."""
    axes, x = some_axes(axis, x.rank), cast(x, accumulator_dtype(x, dtype))
    return restore_axes(fold_stored(x, "max" if x.dtype == BOOL else "sum", axes), axes, keepdims)


def count_along(x: Value, axes: tuple[int, ...]) -> Value:
    """The number of elements that are folded, as a float64: a sparse array's can be beyond 64 bits."""
    return as_tensor(rough_size(x.shape[axis] for axis in axes))


@op()
def mean(x: Value, /, axis: Axes = None, dtype: DType | None = None, *, keepdims: bool = False) -> Value:
    """The mean over `axis`. That of integers is float64."""
    axes, x = some_axes(axis, x.rank), floating(x) if dtype is None else cast(x, dtypes.canonical(dtype))
    total = floating(fold_stored(cast(x, dtypes.computed_as(x.dtype)), "sum", axes))
    quotient = total / convert(count_along(x, axes), dtype=dtypes.real_part(total.dtype))
    return restore_axes(convert(quotient, dtype=x.dtype), axes, keepdims)


def _complex_extreme(x: Value, combiner: str, axes: tuple[int, ...]) -> Value:
    """In NumPy's order: the imaginary parts decide among the elements whose real parts lead."""

    def total(numbers: Value) -> Value:
        return fold_stored(with_numbers(x, numbers), "sum", axes)

    z = stop_gradient(numbers_of(x))
    first = _extreme(with_numbers(x, where(z != z, math.nan, real(z))), combiner, axes, False)
    loser = -math.inf if combiner == "max" else math.inf
    rivals = with_numbers(x, where(real(z) == spread_stored(first, x, axes), imag(z), loser))
    # Absent entries are rivals only where the leading real part is 0.
    second = where(first == 0, _extreme(rivals, combiner, axes, False), fold_stored(rivals, combiner, axes))
    best = complex_(first, where(first != first, math.nan, second))
    ties = (z == spread_stored(best, x, axes)) | spread_stored(first != first, x, axes)
    absent = count_along(x, axes) - total(full(z.shape, 1, FLOAT64))
    sharers = total(convert(ties, dtype=FLOAT64)) + where(best == 0, absent, 0)
    model = total(where(ties, numbers_of(x), 0)) / convert(maximum(sharers, 1), dtype=first.dtype)
    return with_derivative(best, pass_nan(model, best))


def _extreme(x: Value, combiner: str, axis: Axes, keepdims: bool) -> Value:
    axes, x = some_axes(axis, x.rank), as_tensor(x)
    if dtypes.is_complex(x.dtype):
        return restore_axes(_complex_extreme(x, combiner, axes), axes, keepdims)
    for folded in axes:
        check(extent_value(x.shape[folded]) > 0, ValueError, f"an empty axis has no {combiner}imum")
    stored = fold_stored(x, combiner, axes)
    if not is_sparse(x):
        return restore_axes(stored, axes, keepdims)

    def count(chosen: Value) -> Value:
        return fold_stored(rebuild(x, pattern_of(x), convert(chosen, dtype=FLOAT64)), "sum", axes)

    absent = count_along(x, axes) - count(full(values_of(x).shape, True, BOOL))
    result = where(absent > 0, (maximum if combiner == "max" else minimum)(stored, 0), stored)
    if dtypes.is_inexact(x.dtype):  # stored zeros share a tie with the absent ones
        zeros = count(values_of(x) == 0)
        share = where(
            stored == 0, zeros / (zeros + absent), convert((result == stored) | (stored != stored), dtype=FLOAT64)
        )
        result = with_derivative(result, scale(stored, convert(share, dtype=x.dtype)))
    return restore_axes(result, axes, keepdims)


@op()
def max_(x: Value, /, axis: Axes = None, *, keepdims: bool = False) -> Value:
    """The largest element over `axis`, or NaN if there is one. Ties share the gradient equally."""
    return _extreme(x, "max", axis, keepdims)


@op()
def min_(x: Value, /, axis: Axes = None, *, keepdims: bool = False) -> Value:
    """The smallest element over `axis`, or NaN if there is one. Ties share the gradient equally."""
    return _extreme(x, "min", axis, keepdims)


def _power_norm(size: Value, power: float, axes: tuple[int, ...]) -> Value:
    """In units of the element that counts most, so that no power leaves the range."""
    sizes, fold, spread = stored_terms(size, axes)
    unit = stop_gradient(fold_stored(size, "max" if power > 0 else "min", axes))
    unit = where((unit > 0) & (unit < math.inf), unit, 1)
    ratios = sizes / spread(unit)
    total = fold(arithmetic.pow_(ratios, power))
    length = arithmetic.pow_(total, 1 / power)
    # Not a power of the length, which would multiply its rounding error by the order.
    slopes = scale(arithmetic.pow_(ratios, power - 1), spread(arithmetic.pow_(total, 1 / power - 1)))
    return with_derivative(length * unit, fold(with_slope(sizes, slopes)))


@op("linalg")
def norm(x: Value, /, ord: float | str | None = None, axis: Axes = None, keepdims: bool = False) -> Value:
    """A norm of vectors along one axis, or of matrices over two; by default the 2-norm of all the elements.

    Vectors take any `ord`. Matrices take "fro", 1, -1, inf and -inf, and dense ones "nuc", 2 and -2.
    The square of the 2-norm is smooth at 0.
    """
    axes, x = some_axes(axis, x.rank), floating(x)
    x, result = cast(x, dtypes.computed_as(x.dtype)), dtypes.real_part(x.dtype)
    size = arithmetic.abs_(x)
    if ord is None or (len(axes), ord) in ((1, 2), (2, "fro")):
        length = root_mean_square([stored_terms(x, axes)])
    elif len(axes) == 2 and ord in (1, -1, math.inf, -math.inf):
        summed, compared = axes if ord in (1, -1) else axes[::-1]
        length = (max_ if ord in (1, math.inf) else min_)(sum_(size, axis=summed), axis=compared - (compared > summed))
    elif len(axes) == 2 and ord in (2, -2, "nuc") and not is_sparse(x):
        last = transpose(x, (*(axis for axis in range(x.rank) if axis not in axes), *axes))
        length = {2: max_, -2: min_, "nuc": sum_}[ord](DECLARATIONS["svdvals"](last), axis=-1)
    elif len(axes) != 1 or isinstance(ord, str) or (ord < 0 and ord != -math.inf and is_sparse(x)):
        raise ValueError(
            f'ord={ord!r} is not supported over {len(axes)} axes; matrices take "fro", 1, -1, inf and -inf, '
            'and dense ones "nuc", 2 and -2'
        )
    elif abs(ord) == math.inf:
        length = (max_ if ord > 0 else min_)(size, axis=axes)
    elif ord == 0:
        length = sum_(map_values(lambda values: values != 0, size), axis=axes, dtype=size.dtype)
    elif 0 < ord <= 1:  # such a power is nearer to 1 than its base
        length = arithmetic.pow_(sum_(arithmetic.pow_(size, ord), axis=axes), 1 / ord)
    else:
        length = _power_norm(size, ord, axes)
    return restore_axes(convert(length, dtype=result), axes, keepdims)
