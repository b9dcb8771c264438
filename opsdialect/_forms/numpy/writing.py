"""The functions that change an array in place."""

from typing import Any

from numpy.lib.array_utils import normalize_axis_index

from opsdialect._forms.numpy.grids import indices as indices_of
from opsdialect._forms.numpy.grids import within
from opsdialect._forms.numpy.operands import dense, flat, integers, larger, require, smaller
from opsdialect._forms.numpy.triangles import diag_indices_from
from opsdialect._forms.registry import form
from opsdialect._frontend.tracing.in_place import assign, store
from opsdialect._frontend.tracing.known import as_traced
from opsdialect._functions.catalogue import od


@form("numpy.copyto")
def _copyto(dst: Any, src: Any, casting: str = "same_kind", where: Any = True) -> None:
    if casting not in ("same_kind", "unsafe"):
        raise TypeError(f'casting={casting!r} cannot be compiled; give "same_kind" or "unsafe"')
    store("copyto", dst, dense(src, dst.dtype) if casting == "unsafe" else src, where)


def _cycled(values: Any, places: Any, dtype: Any) -> Any:
    """The elements at those places of the values, repeated without end."""
    values = flat(values, dtype)
    return values[places % larger(values.shape[0], 1)]


@form("numpy.put")
def _put(a: Any, ind: Any, v: Any, mode: str = "raise") -> None:
    places = flat(integers(ind) if mode == "raise" else within(ind, a.size, mode))
    as_traced(a).flat[places] = _cycled(v, od.arange(places.shape[0]), a.dtype)


@form("numpy.putmask")
def _putmask(a: Any, mask: Any, values: Any) -> None:
    places = od.reshape(od.arange(a.size), a.shape)
    chosen = _cycled(values, places, a.dtype) if dense(values).ndim else dense(values, a.dtype)
    store("putmask", a, chosen, od.reshape(dense(mask, bool), a.shape))


@form("numpy.place")
def _place(arr: Any, mask: Any, vals: Any) -> None:
    mask = flat(mask, bool)
    chosen = _cycled(vals, od.cumsum(mask) - 1, arr.dtype)
    store("place", arr, od.reshape(chosen, arr.shape), od.reshape(mask, arr.shape))


@form("numpy.put_along_axis")
def _put_along_axis(arr: Any, indices: Any, values: Any, axis: int | None) -> None:
    indices = integers(indices)
    require(indices, indices.ndim == (1 if axis is None else arr.ndim), "the indices need as many axes as the array")
    if axis is None:
        as_traced(arr).flat[indices] = values
        return
    key = list(indices_of(arr.shape, sparse=True))
    key[normalize_axis_index(axis, arr.ndim)] = indices
    assign(arr, tuple(key), values)


@form("numpy.fill_diagonal")
def _fill_diagonal(a: Any, val: Any, wrap: bool = False) -> None:
    if a.ndim != 2:
        key = diag_indices_from(a)
    elif wrap:
        key = od.divmod(od.arange(0, a.size, a.shape[1] + 1), a.shape[1])
    else:
        key = (od.arange(smaller(*a.shape)),) * 2
    assign(a, key, _cycled(val, od.arange(key[0].shape[0]), a.dtype) if dense(val).ndim else val)
