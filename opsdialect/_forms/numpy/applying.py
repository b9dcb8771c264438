"""The functions that call a function of the user's."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from opsdialect._forms.numpy.grids import indices
from opsdialect._forms.numpy.operands import as_lines, dense, require
from opsdialect._forms.numpy.shapes import moveaxis
from opsdialect._forms.registry import form
from opsdialect._frontend.batching import vmap
from opsdialect._frontend.tracing.trace import trace_function
from opsdialect._functions.catalogue import od
from opsdialect.dialects.ops.pointwise import Pointwise
from opsdialect.ir.graph import UNKNOWN, tensor
from opsdialect.ir.specs import spec_of


@form("numpy.apply_along_axis")
def _apply_along_axis(func1d: Callable[..., Any], axis: int, arr: Any, *args: Any, **kwargs: Any) -> Any:
    arr = dense(arr)
    axis = normalize_axis_index(axis, arr.ndim)

    def of_line(line: Any) -> Any:
        return dense(func1d(line, *args, **kwargs))

    mapped: Callable[..., Any] = of_line
    for _ in range(arr.ndim - 1):
        mapped = vmap(mapped)
    result = mapped(as_lines(arr, [axis]))
    added = range(arr.ndim - 1, result.ndim)
    return moveaxis(result, added, range(axis, axis + len(added)))


@form("numpy.apply_over_axes")
def _apply_over_axes(func: Callable[..., Any], a: Any, axes: Any) -> Any:
    for axis in np.ravel(axes).tolist():
        result = func(a, normalize_axis_index(axis, a.ndim))
        result = result if result.ndim == a.ndim else od.expand_dims(result, axis)
        a = require(result, result.ndim == a.ndim, "the function may drop only the axis that it is given")
    return a


@form("numpy.fromfunction")
def _fromfunction(function: Callable[..., Any], shape: Sequence[Any], *, dtype: Any = float, **kwargs: Any) -> Any:
    return function(*indices(shape, dtype), **kwargs)


def _is_elementwise(function: Callable[[Any], Any], dtype: Any) -> bool:
    """Whether every array in it comes from its argument, a vector of any length, by elementwise ops alone."""
    block = trace_function(function, [tensor(dtype, (UNKNOWN,))]).function.body.block

    def has_arrays(values: Sequence[Any]) -> bool:
        return any(spec_of(value.type).shape for value in values)

    others = [op for op in list(block.ops)[:-1] if not isinstance(getattr(op, "DECLARATION", None), Pointwise)]
    return not has_arrays(block.args[1:]) and not any(
        op.regions or has_arrays([*op.operands, *op.results]) for op in others
    )


@form("numpy.piecewise")
def _piecewise(x: Any, condlist: Any, funclist: Sequence[Any], *args: Any, **kw: Any) -> Any:
    """Each function gets the elements of its piece. An elementwise one may as well get all, which needs no list."""
    x, pieces = dense(x), dense(condlist, bool)
    is_one_condition = not pieces.ndim or (pieces.ndim == 1 and x.ndim > 0)
    count = 1 if is_one_condition else len(condlist)
    masks = [pieces] if is_one_condition else [pieces[n] for n in range(count)]
    require(x, len(funclist) - count in (0, 1), "expected a function for each condition, and perhaps one for the rest")
    result = od.zeros_like(x)
    for mask, piece in zip([*masks, ~od.any(od.stack(masks), 0)], funclist):

        def values(elements: Any, piece: Any = piece) -> Any:
            return piece(elements, *args, **kw) if callable(piece) else piece

        if _is_elementwise(values, x.dtype):
            result = od.where(mask, dense(values(x.copy()), x.dtype), result)
        else:
            result[mask] = values(x[mask])
    return result
