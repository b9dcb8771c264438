"""Sorts along the last axis. On a CPU, an element and perhaps its place become the items of a sorting network.

A network is not stable. But items with their places are all distinct, and equal elements look alike, except for the
zeros and NaNs, which are put right afterwards.
"""

import numpy as np

from opsdialect.dialects import loops
from opsdialect.dialects.prim.sequences import sorted_, sorting
from opsdialect.ir.dtypes import INT32, INT64, DType
from opsdialect.lowering.builder.control import when
from opsdialect.lowering.builder.launcher import Launcher
from opsdialect.lowering.builder.memory import Buffer, size_of
from opsdialect.lowering.builder.scalar import Scalar, effect
from opsdialect.lowering.routines.bitonic import Item
from opsdialect.lowering.routines.merge_sort import merge_sort
from opsdialect.lowering.routines.network_sort import Items, NetworkSort
from opsdialect.lowering.routines.registry import lowers
from opsdialect.lowering.routines.sort_keys import key_dtype, key_of, read, value_of
from opsdialect.lowering.routines.sort_ties import restore_ties

_NARROWEST_WORD = np.dtype(np.int16)  # few instructions move single bytes between lanes


def _as_rows(x: Buffer) -> Buffer:
    return x.viewed_as((size_of(x.shape[:-1]), x.shape[-1]))


def _keys(source: Buffer, result: Buffer) -> Items:
    narrow = key_dtype(source.dtype)
    dtype = np.promote_types(narrow, _NARROWEST_WORD)

    def load(row: Scalar, column: Scalar, mask: Scalar) -> Item:
        return [key_of(read(source, row, column, mask=mask)).to(dtype)]

    def store(row: Scalar, column: Scalar, mask: Scalar, item: Item) -> None:
        result.store([row, column], value_of(item[0].to(narrow), result.dtype), mask)

    return Items(dtype, 1, load, store)


def _keys_above_places(source: Buffer, result: Buffer, dtype: DType, place_bits: int) -> Items:
    def load(row: Scalar, column: Scalar, mask: Scalar) -> Item:
        return [(key_of(read(source, row, column, mask=mask)).to(dtype) << place_bits) | column.to(dtype)]

    def store(row: Scalar, column: Scalar, mask: Scalar, item: Item) -> None:
        result.store([row, column], (item[0] & ((1 << place_bits) - 1)).to(INT64), mask)

    return Items(dtype, 1, load, store)


def _keys_beside_places(source: Buffer, result: Buffer) -> Items:
    def load(row: Scalar, column: Scalar, mask: Scalar) -> Item:
        return [key_of(read(source, row, column, mask=mask)).to(INT64), column]

    def store(row: Scalar, column: Scalar, mask: Scalar, item: Item) -> None:
        result.store([row, column], item[1], mask)

    return Items(INT64, 2, load, store)


def _keys_with_places(source: Buffer, result: Buffer) -> Items:
    """In the fewest bytes that hold both."""
    rows, length = source.shape
    for dtype in (INT32, INT64):
        place_bits = 8 * (dtype.itemsize - source.dtype.itemsize)
        if place_bits > 0 and (dtype == INT64 if length.known is None else length.known <= 1 << place_bits):
            when((length > 1 << place_bits) & (rows > 0), lambda: _refuse(length))
            return _keys_above_places(source, result, dtype, place_bits)
    return _keys_beside_places(source, result)


def _refuse(length: Scalar) -> None:
    """Two words for each item would take any length, but be more than twice as slow."""
    message = "an axis of {} elements is too long to argsort with dynamic extents; compile for its shape"
    effect(loops.FailOp, [length], error="ValueError", message=message, where="")


@lowers(sorting)
def _(launcher: Launcher, x: Buffer) -> Buffer:
    places = Buffer(INT64, x.shape).allocate()
    source, result = _as_rows(x), _as_rows(places)
    if launcher.machine.is_gpu:
        merge_sort(launcher, source, result, gives_places=True)
    else:
        NetworkSort(launcher, source.shape, _keys_with_places(source, result)).run()
    return places


@lowers(sorted_)
def _(launcher: Launcher, x: Buffer) -> Buffer:
    ordered = Buffer(x.dtype, x.shape).allocate()
    source, result = _as_rows(x), _as_rows(ordered)
    if launcher.machine.is_gpu:
        merge_sort(launcher, source, result, gives_places=False)
        return ordered
    NetworkSort(launcher, source.shape, _keys(source, result)).run()
    if x.dtype.kind == "f":
        restore_ties(launcher, source, result)
    return ordered
