"""Choosing elements by conditions and indices. Where the condition is traced, their number is a run-time extent."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from opsdialect._forms.numpy.creation import asarray
from opsdialect._forms.numpy.grids import unravel_index, within
from opsdialect._forms.numpy.operands import along, dense, flat, is_known, require
from opsdialect._forms.numpy.shapes import broadcast_arrays
from opsdialect._forms.registry import form
from opsdialect._frontend.tracing.known import concrete
from opsdialect._frontend.tracing.traced import is_sparse
from opsdialect._functions.catalogue import od
from opsdialect._functions.examples import common_dtype


@form("numpy.flatnonzero")
def flatnonzero(a: Any) -> Any:
    if is_known(a):
        return dense(np.flatnonzero(concrete(a)))
    mask = flat(a, bool)
    return od.arange(mask.shape[0])[mask]


@form("numpy.nonzero")
def nonzero(a: Any) -> tuple[Any, ...]:
    if is_sparse(a):
        return tuple(a.nonzero())
    a = dense(a)
    return unravel_index(flatnonzero(require(a, a.ndim > 0, "expected at least one axis")), a.shape)


@form("numpy.argwhere")
def _argwhere(a: Any) -> Any:
    return od.stack(nonzero(a), axis=1) if dense(a).ndim else flatnonzero(a)[:, None][:, :0]


@form("numpy.where")
def _where(condition: Any, x: Any = None, y: Any = None) -> Any:
    if (x is None) != (y is None):
        raise ValueError("give both x and y, or neither")
    return nonzero(condition) if x is None else od.where(condition, x, y)


@form("numpy.compress")
def _compress(condition: Any, a: Any, axis: int | None = None) -> Any:
    a, axis = along(a, axis)
    return od.take(
        require(a, dense(condition).ndim == 1, "the condition must be a vector"), flatnonzero(condition), axis
    )


@form("numpy.extract")
def _extract(condition: Any, arr: Any) -> Any:
    return flat(arr)[flatnonzero(condition)]


@form("numpy.take")
def _take(a: Any, indices: Any, axis: int | None = None, *, mode: str = "raise") -> Any:
    if mode == "raise":
        return od.take(a, indices, axis)
    a, axis = along(a, axis)
    return od.take(a, within(indices, a.shape[axis], mode), axis)


@form("numpy.select")
def _select(condlist: Sequence[Any], choicelist: Sequence[Any], default: Any = 0) -> Any:
    if len(condlist) != len(choicelist) or not len(condlist):
        raise ValueError("expected as many choices as conditions, and at least one")
    if any(dense(condition).dtype != bool for condition in condlist):
        raise TypeError("the conditions must be boolean")
    dtype = common_dtype(*choicelist, default)
    cases = [(condition, dense(choice, dtype)) for condition, choice in zip(condlist, choicelist)]
    return functools.reduce(lambda rest, case: od.where(*case, rest), reversed(cases), dense(default, dtype))


@form("numpy.choose")
def _choose(a: Any, choices: Any, *, mode: str = "raise") -> Any:
    if isinstance(choices, list | tuple):
        dtype = common_dtype(*choices)
        choices = od.stack(broadcast_arrays(*(dense(x, dtype) for x in choices)))
    choices = dense(choices)
    lines = (od.arange(extent)[(..., *[None] * later)] for later, extent in enumerate(choices.shape[:0:-1]))
    return choices[(within(a, choices.shape[0], mode), *reversed(list(lines)))]


@form("numpy.trim_zeros", shares_memory=True)
def trim_zeros(filt: Any, trim: str = "fb") -> Any:
    filt, trim = asarray(filt), trim.lower()
    if filt.ndim != 1 or trim not in ("b", "bf", "f", "fb"):
        raise ValueError('expected a vector, and "f", "b" or "fb" as trim')
    before, after = (od.sum(od.cumsum(x != 0) == 0) for x in (filt, filt[::-1]))
    return filt[before if "f" in trim else None : filt.shape[0] - after if "b" in trim else None]
