"""Distinct elements, and operations on sets of them. All are sorts and searches."""

from collections.abc import Callable
from typing import Any

import numpy as np

from opsdialect._forms.numpy.operands import along, as_lines, dense, flat
from opsdialect._forms.numpy.searching import lexsort, searchsorted
from opsdialect._forms.numpy.selecting import flatnonzero
from opsdialect._forms.registry import form
from opsdialect._functions.catalogue import od
from opsdialect._functions.examples import common_dtype


def starts_of_runs(differs: Any, length: Any) -> Any:
    """A mask, from whether each element but the first differs from the one before."""
    return od.reshape(od.concat([od.ones(1, bool), differs])[:length], length)


@form("numpy.unique")
def unique(
    ar: Any,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,  # without it any order will do, and so this one
) -> Any:
    shape = dense(ar).shape
    x, axis = along(ar, axis)
    if x.ndim == 1:
        order = od.argsort(x)
        ordered = x[order] if return_index or return_inverse else od.sort(x)
        differs = ordered[1:] != ordered[:-1]
        differs = differs & ~od.isnan(ordered[:-1]) if equal_nan else differs
    else:
        rows = as_lines(x, [other for other in range(x.ndim) if other != axis])
        order = lexsort(rows.T[::-1])
        ordered, rows, shape = od.take(x, order, axis), rows[order], order.shape
        differs = od.any(rows[1:] != rows[:-1], axis=1)
    length = x.shape[axis]
    is_first = starts_of_runs(differs, length)
    firsts = flatnonzero(is_first)
    results = [od.take(ordered, firsts, axis)]
    if return_index:
        results.append(order[firsts])
    if return_inverse:
        results.append(od.reshape(od.zeros_like(order).at[order].set(od.cumsum(is_first) - 1), shape))
    if return_counts:
        results.append(od.concat([firsts, od.full(1, length)])[1:] - firsts)
    return tuple(results) if len(results) > 1 else results[0]


@form("numpy.unique_values")
def _unique_values(x: Any) -> Any:
    return unique(x, equal_nan=False)


def _with_named_results(own: Callable[[Any], Any], **wanted: Any) -> Callable[[Any], Any]:
    return lambda x: type(own(np.zeros(0)))(*unique(x, equal_nan=False, **wanted))


form("numpy.unique_all")(_with_named_results(np.unique_all, return_index=True, return_inverse=True, return_counts=True))
form("numpy.unique_counts")(_with_named_results(np.unique_counts, return_counts=True))
form("numpy.unique_inverse")(_with_named_results(np.unique_inverse, return_inverse=True))


def _looked_up(table: Any, wanted: Any) -> tuple[Any, Any]:
    """Whether each is in the sorted table, and where."""
    places = searchsorted(table, wanted)
    return (places < table.shape[0]) & (od.pad(table, (0, 1))[places] == wanted), places


@form("numpy.isin")
def _isin(
    element: Any, test_elements: Any, assume_unique: bool = False, invert: bool = False, *, kind: str | None = None
) -> Any:
    """`assume_unique` and `kind` only choose among NumPy's algorithms."""
    if kind not in (None, "sort", "table"):
        raise ValueError(f'kind is None, "sort" or "table", not {kind!r}')
    is_in, _ = _looked_up(od.sort(flat(test_elements)), dense(element))
    return ~is_in if invert else is_in


@form("numpy.union1d")
def _union1d(ar1: Any, ar2: Any) -> Any:
    return unique(od.concat([flat(ar1), flat(ar2)]))


@form("numpy.intersect1d")
def _intersect1d(ar1: Any, ar2: Any, assume_unique: bool = False, return_indices: bool = False) -> Any:
    (first, in_first), (second, in_second) = unique(ar1, return_index=True), unique(ar2, return_index=True)
    is_shared, places = _looked_up(second, first)
    shared = first[is_shared].astype(common_dtype(first, second))
    return (shared, in_first[is_shared], in_second[places[is_shared]]) if return_indices else shared


@form("numpy.setdiff1d")
def _setdiff1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> Any:
    first = flat(ar1) if assume_unique else unique(ar1)
    return first[_isin(first, ar2, invert=True)]


@form("numpy.setxor1d")
def _setxor1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> Any:
    return od.sort(od.concat([_setdiff1d(ar1, ar2, assume_unique), _setdiff1d(ar2, ar1, assume_unique)]))
