"""The layers and losses of neural networks that work along an axis, as composites of other ops."""

from typing import Any

import numpy as np

from opsdialect.dialects.ops import arithmetic, nn, random
from opsdialect.dialects.ops.axes import Axes, one_axis, some_axes
from opsdialect.dialects.ops.counts import saturated
from opsdialect.dialects.ops.creation import one_extent
from opsdialect.dialects.ops.declare import Operand, op
from opsdialect.dialects.ops.derivatives import stop_gradient
from opsdialect.dialects.ops.layouts import dense, is_sparse, map_values, numbers_of, with_numbers
from opsdialect.dialects.ops.promotion import cast, floating, result_dtype
from opsdialect.dialects.ops.reductions import fold_stored, mean, spread_stored, sum_
from opsdialect.dialects.ops.squares import magnifier
from opsdialect.dialects.ops.statistics import centre_of
from opsdialect.dialects.prim.arithmetic import convert, scale, square, where
from opsdialect.dialects.prim.array import broadcast, broadcast_to, index_along, reduce, reshape
from opsdialect.dialects.prim.boundary import check, constant, extent_value, same_extent
from opsdialect.dialects.prim.elementary import sqrt
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import FLOAT64, INT64, DType
from opsdialect.ir.graph import Shape, Value, may_equal


def _widened(x: Value) -> Value:
    return cast(x, dtypes.computed_as(floating(x).dtype))


def _unit_mean_square(x: Value, eps: Value, axes: tuple[int, ...]) -> Value:
    range_ = np.finfo(x.dtype).maxexp  # a line whose squares could leave the range is first scaled by a power of two
    largest = fold_stored(map_values(abs, stop_gradient(x)), "max", axes)
    eps, bound, step = broadcast_to(dense(cast(eps, largest.dtype)), ()), 2.0 ** (range_ // 3), magnifier(largest)
    growth = where(eps < 1 / step, step, constant(1, largest.dtype))  # beside a larger eps, small squares add nothing
    gain = where(largest > bound, 1 / step, where(largest < 1 / bound, growth, 1))
    x = with_numbers(x, numbers_of(x) * spread_stored(gain, x, axes))
    power = mean(map_values(lambda values: square(abs(values)), x), axis=axes)
    factor = 1 / sqrt(power + eps * gain * gain)
    return with_numbers(x, numbers_of(x) * spread_stored(factor, x, axes))


def _parameter(given: Value, x: Value, axes: tuple[int, ...]) -> Value:
    """A weight or bias for each element of `x`. It has the shape of the normalised axes, or broadcasts to that."""
    if not given.rank:
        return given
    axes = tuple(sorted(axes))
    return broadcast(broadcast_to(dense(given), tuple(x.shape[axis] for axis in axes)), axes=axes, shape=x.shape)


@op(None)
def layer_norm(x: Value, /, weight: Operand = 1, bias: Operand = 0, eps: Operand = 1e-5, *, axis: Axes = -1) -> Value:
    """`(x - mean) / sqrt(var + eps) * weight + bias`, with the mean and variance over `axis`."""
    axes, wide = some_axes(axis, x.rank), _widened(dense(x))
    normal = _unit_mean_square(wide - spread_stored(centre_of(wide, axes), wide, axes), eps, axes)
    result = arithmetic.add(arithmetic.multiply(normal, _parameter(weight, x, axes)), _parameter(bias, x, axes))
    return cast(result, result_dtype(floating(x), weight, bias))


@op(None)
def rms_norm(x: Value, /, weight: Operand = 1, eps: Operand = 1e-6, *, axis: Axes = -1) -> Value:
    """`x / sqrt(mean(abs(x) ** 2) + eps) * weight`, with the mean over `axis`. A sparse array keeps its pattern."""
    axes = some_axes(axis, x.rank)
    result = arithmetic.multiply(_unit_mean_square(_widened(x), eps, axes), _parameter(weight, x, axes))
    return cast(result, result_dtype(floating(x), weight))


def _matches(labels: Value, axis: int, shape: Shape) -> Value:
    """Whether each element's index along `axis` is the label of its line."""
    others = tuple(other for other in range(len(shape)) if other != axis)
    return index_along(axis, shape) == broadcast(convert(labels, dtype=INT64), axes=others, shape=shape)


@op("nn")
def one_hot(labels: Value, /, num_classes: Any, *, dtype: DType | None = None, axis: int = -1) -> Value:
    """A new axis of zeros with a one at each label, by default float64. A label out of range gives only zeros."""
    if not dtypes.is_integer(labels.dtype):
        raise TypeError("the labels are integers")
    axis = one_axis(axis, labels.rank + 1)
    shape = (*labels.shape[:axis], one_extent(num_classes), *labels.shape[axis:])
    return convert(_matches(dense(labels), axis, shape), dtype=FLOAT64 if dtype is None else dtypes.canonical(dtype))


def _in_shape(labels: Value, shape: Shape) -> Value:
    if not may_equal(labels.shape, shape):
        raise ValueError(f"{labels.dtype} labels for these logits have the shape {shape}, not {labels.shape}")
    for pair in zip(labels.shape, shape):
        same_extent(*pair)
    return reshape(dense(labels), shape=shape)


@op("nn")
def cross_entropy(
    logits: Value, labels: Value, /, axis: int = -1, *, reduction: str = "mean", ignore_index: int | None = None
) -> Value:
    """Minus the log-probability that the softmax of `logits` along `axis` gives to the labels.

    Integer labels name a class, and one out of range raises IndexError unless it is `ignore_index`. Floating labels
    weigh every class. The reduction is "none", "sum", or "mean" over the labels that are not ignored.
    """
    if reduction not in ("none", "sum", "mean"):
        raise ValueError(f"the reduction is 'none', 'sum' or 'mean', not {reduction!r}")
    if dtypes.is_complex(logits.dtype) or dtypes.kind(labels.dtype) not in "iuf":
        raise TypeError("it takes real logits, and labels that are integers or real probabilities")
    if ignore_index is not None and (type(ignore_index) is not int or not dtypes.is_integer(labels.dtype)):
        raise TypeError("ignore_index is an integer, and goes with integer labels")
    axis, dtype = one_axis(axis, logits.rank), floating(dense(logits)).dtype
    shape, counts = logits.shape, constant(True, dtypes.BOOL)
    if dtypes.is_inexact(labels.dtype):
        dtype = result_dtype(floating(logits), labels)
    surprise = -nn.log_softmax(cast(logits, dtypes.computed_as(dtype)), axis=axis)
    if dtypes.is_inexact(labels.dtype):  # a class of weight zero adds nothing, even if its logit is -inf
        terms = scale(convert(_in_shape(labels, shape), dtype=surprise.dtype), surprise)
    else:
        labels = saturated(_in_shape(labels, (*shape[:axis], *shape[axis + 1 :])))
        counts = counts if ignore_index is None else labels != ignore_index
        is_stray = counts & ((labels < 0) | (labels >= extent_value(shape[axis])))
        stray = reduce(where(is_stray, labels, -(2**63)), combiner="max", keep=())
        message = "the label {} is out of range for {} classes"
        check(~reduce(is_stray, combiner="max", keep=()), IndexError, message, stray, shape[axis])
        terms = where(_matches(where(counts, labels, -1), axis, shape), surprise, 0)
    losses = fold_stored(terms, "sum", (axis,))
    if reduction == "mean":
        return convert(sum_(losses) / sum_(broadcast_to(counts, losses.shape), dtype=losses.dtype), dtype=dtype)
    return convert(sum_(losses) if reduction == "sum" else losses, dtype=dtype)


@op("nn")
def dropout(x: Value, /, rate: Operand, key: Operand) -> Value:
    """`x / (1 - rate)`, with each element zero with probability `rate`. A sparse array keeps its pattern.

    What stays is `od.random.bernoulli(key, 1 - rate, shape)`, for the shape of `x` or of its stored values.
    """
    if rate.rank or dtypes.is_complex(rate.dtype):
        raise TypeError("the rate is one real number")
    check((rate >= 0) & (rate <= 1), ValueError, "the rate is a probability, from 0 to 1")
    share, values = 1 - cast(rate, FLOAT64), numbers_of(_widened(x))
    stays = random.bernoulli(key, share, shape=values.shape)
    kept = where(stays, values / convert(share, dtype=dtypes.real_part(values.dtype)), 0)
    return cast(with_numbers(x, kept) if is_sparse(x) else kept, floating(x).dtype)
