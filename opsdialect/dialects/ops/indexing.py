"""`x[key]`, `x.at[key].add(v)` and `x.at[key].set(v)`, with NumPy's keys."""

from opsdialect.dialects.ops import shapes
from opsdialect.dialects.ops.declare import op
from opsdialect.dialects.ops.keys import Key, expect_mask_fits, resolve
from opsdialect.dialects.ops.layouts import dense, is_sparse, rebuild, without_trailing_axes
from opsdialect.dialects.ops.promotion import cast, result_dtype
from opsdialect.dialects.prim import construction
from opsdialect.dialects.prim.arithmetic import maximum, where
from opsdialect.dialects.prim.array import (
    broadcast,
    broadcast_shapes,
    broadcast_to,
    full,
    index_along,
    iota,
    long_axes,
    reshape,
    size_of,
    transpose,
)
from opsdialect.dialects.prim.boundary import as_tensor, extent_value
from opsdialect.dialects.prim.indexing import flatten_indices, gather, put, scatter
from opsdialect.dialects.prim.narrowing import read_window, subtract_few, write_back, write_rows, write_window
from opsdialect.dialects.prim.patterns import derive, pattern_of, reshaped, values_of
from opsdialect.dialects.prim.sampling import take
from opsdialect.dialects.prim.sequences import previous, sorting
from opsdialect.dialects.prim.windows import is_small_part, pad, slice_
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import BOOL
from opsdialect.ir.graph import Shape, Value


class _Selection:
    """How a key moves the elements of a dense array, in either direction.

    In between they lie in rows: one for each tuple of indices, over the window's other axes.
    """

    def __init__(self, key: Key, shape: Shape) -> None:
        self._key, self._whole = key, shape
        try:
            self.index_shape = broadcast_shapes((), *(index.shape for index in key.indices.values()))
        except ValueError:
            raise IndexError("the shapes of the indices do not broadcast") from None
        count = (size_of(self.index_shape),)
        self.indices = {a: reshape(broadcast_to(i, self.index_shape), shape=count) for a, i in key.indices.items()}
        self._free = [axis for axis in range(len(shape)) if axis not in key.indices]
        self._rows = (*(count if key.indices else ()), *(key.window[axis] for axis in self._free))

        parts = [
            self.index_shape if item == "indices" else (1,) if isinstance(item, str) else (key.window[item],)
            for item in key.outline
        ]
        self.shape = tuple(extent for part in parts for extent in part)
        first = key.outline.index("indices") if key.indices else 0
        after = first + len(self.index_shape)
        self._indices_first = [*range(first, after), *range(first), *range(after, len(self.shape))]

    def from_rows(self, rows: Value) -> Value:
        unflattened = reshape(rows, shape=tuple(self.shape[axis] for axis in self._indices_first))
        return broadcast(unflattened, axes=tuple(self._indices_first), shape=self.shape)

    def to_rows(self, values: Value) -> Value:
        while values.rank > len(self.shape) and values.shape[0] == 1:
            values = reshape(values, shape=values.shape[1:])
        return reshape(transpose(broadcast_to(values, self.shape), self._indices_first), shape=self._rows)

    def read(self, x: Value) -> Value:
        window = read_window(x, self._key.slicing)
        return self.from_rows(take(window, self.indices) if self.indices else window)

    def _as_window(self, scattered: Value) -> Value:
        """From the indexed axes followed by the others."""
        return broadcast(scattered, axes=(*self.indices, *self._free), shape=self._key.window)

    def _scatter(self, rows: Value, combiner: str) -> Value:
        limits = tuple(self._key.window[axis] for axis in self.indices)
        return scatter(rows, *self.indices.values(), combiner=combiner, shape=limits) if self.indices else rows

    def spread(self, values: Value) -> Value:
        """The transpose of `read`."""
        window = self._as_window(self._scatter(self.to_rows(values), "max" if values.dtype == BOOL else "sum"))
        return pad(window, starts=self._key.starts, steps=self._key.steps, shape=self._whole)

    def _put(self, x: Value, rows: Value) -> Value:
        """Visit the chosen elements alone. They are moved in rows as long as the last axes that are taken whole."""
        key = self._key
        taken = list(zip(key.starts, key.steps, key.window))
        split = 1 + max(a for a, extent in enumerate(x.shape) if a in self.indices or taken[a] != (0, 1, extent))
        crossed = [axis for axis in self._free if axis < split]
        grid = rows.shape[: 1 + len(crossed)]
        along = {axis: broadcast(index, axes=(0,), shape=grid) for axis, index in self.indices.items()}
        along |= {
            a: index_along(1 + n, grid) * key.steps[a] + extent_value(key.starts[a]) for n, a in enumerate(crossed)
        }
        places = flatten_indices([along[axis] for axis in range(split)], x.shape)
        listed = flatten_indices(list(self.indices.values()), tuple(key.window[axis] for axis in self.indices))
        places = where(broadcast(_is_last_of_its_kind(listed), axes=(0,), shape=grid), places, -1)
        count, rest = size_of(grid), x.shape[split:]
        flat = reshape(x, shape=(size_of(x.shape[:split]), *rest))
        changed = write_rows(flat, reshape(rows, shape=(count, *rest)), reshape(places, shape=(count,)))
        return reshape(changed, shape=x.shape)

    def replace(self, x: Value, values: Value) -> Value:
        rows = self.to_rows(values)
        if not self.indices:
            return write_back(x, rows, self._key.slicing)
        if is_small_part(self._rows[:1], (size_of(self._key.window[axis] for axis in self.indices),)):
            return self._put(x, rows)
        last = self._scatter(iota(shape=rows.shape[:1]), "max")
        shape = (*last.shape, *rows.shape[1:])
        # A spare row keeps the gather in range when there are no others.
        spared = pad(rows, starts=(0,) * rows.rank, steps=(1,) * rows.rank, shape=(rows.shape[0] + 1, *rows.shape[1:]))
        winners = gather(spared, reshape(maximum(last, 0), shape=(size_of(last.shape),)))
        touched = broadcast(last >= 0, axes=tuple(range(last.rank)), shape=shape)
        new, old = self._as_window(reshape(winners, shape=shape)), read_window(x, self._key.slicing)
        return write_window(x, where(self._as_window(touched), new, old), self._key.slicing)


def _is_last_of_its_kind(keys: Value) -> Value:
    if keys.shape == (1,):
        return full((1,), True, BOOL)
    order = sorting(keys)
    following = previous(gather(keys, order) + 1, 0, reverse=True) - 1  # -1 beyond the end
    return put(full(keys.shape, False, BOOL), gather(keys, order) != following, order)


def _with_an_axis(x: Value, indices: tuple[Value, ...], key: str) -> tuple[Value, tuple[Value, ...]]:
    """A lone boolean of rank 0 selects along a new first axis."""
    if key != "?" or len(indices) != 1 or indices[0].dtype != BOOL or indices[0].rank or is_sparse(x):
        return x, indices
    return reshape(as_tensor(x), shape=(1, *x.shape)), (reshape(as_tensor(indices[0]), shape=(1,)),)


@op(None)
def getitem(x: Value, /, *indices: Value, key: str) -> Value:
    """`x[key]`. An index out of range raises IndexError."""
    x, indices = _with_an_axis(x, indices, key)
    resolved = resolve(key, indices, x.shape)
    selection = _Selection(resolved, x.shape)
    return _sparse_getitem(x, resolved, selection) if is_sparse(x) else selection.read(as_tensor(x))


def _update(x: Value, values: Value) -> Value:
    dtype = result_dtype(x, dense(values) if is_sparse(values) else values)
    if "buifc".index(dtypes.kind(dtype).replace("u", "i")) > "buifc".index(dtypes.kind(x.dtype).replace("u", "i")):
        raise TypeError(
            f"values of {values.dtype} cannot go into an array of {x.dtype} without loss; convert one first"
        )
    return cast(values, x.dtype)


@op(None)
def at_add(x: Value, values: Value, /, *indices: Value, key: str) -> Value:
    """`x` with `values` added at `key`, once for each time that an index appears."""
    x = dense(x)
    selection, values = _Selection(resolve(key, indices, x.shape), x.shape), _update(x, values)
    if x.dtype == BOOL:
        return x | selection.spread(values)
    return subtract_few(x, selection.spread(-values))  # adding the zeros around the key would turn -0.0 into 0.0


@op(None)
def at_set(x: Value, values: Value, /, *indices: Value, key: str) -> Value:
    """`x` with `values` at `key`. Where an index repeats, the last value wins."""
    shape, (x, indices) = x.shape, _with_an_axis(dense(x), indices, key)
    if key == "?" and indices[0].dtype == BOOL and not values.rank:  # no list of places is needed
        mask = dense(indices[0])
        expect_mask_fits(mask, x.shape)
        changed = where(broadcast(mask, axes=tuple(range(mask.rank)), shape=x.shape), _update(x, values), x)
    else:
        changed = _Selection(resolve(key, indices, x.shape), x.shape).replace(x, _update(x, values))
    return changed if changed.rank == len(shape) else reshape(changed, shape=shape)


def _sparse_getitem(x: Value, key: Key, selection: _Selection) -> Value:
    if any(axis >= pattern_of(x).rank for axis in key.indices):
        x = without_trailing_axes(x)
    pattern, values = pattern_of(x), values_of(x)
    rank = pattern.rank
    # Indices that each run along an axis of their own, as `np.ix_` gives, select one after another.
    count = len(selection.index_shape)
    spans = [[axis - index.rank + count for axis in long_axes(index.shape)] for index in key.indices.values()]
    are_paired = len(spans) > 1 and (len(spans) != count or any(span not in ([], [n]) for n, span in enumerate(spans)))
    keeps_an_axis = any(axis in key.outline for axis in range(rank))
    if are_paired and keeps_an_axis:
        raise IndexError("several arrays of indices must cover all the sparse axes, or be crossed as by np.ix_")
    if are_paired or not (spans or keeps_an_axis):
        return _elements_at(pattern, values, key, selection)

    if (key.window[:rank], set(key.starts[:rank]), set(key.steps[:rank])) != (pattern.shape, {0}, {1}):
        pattern, source = derive(
            construction.sliced, pattern, starts=key.starts[:rank], steps=key.steps[:rank], shape=key.window[:rank]
        )
        values = gather(values, source)
    x = rebuild(x, pattern, _on_trailing_axes(values, key))
    for axis, index in key.indices.items():
        order = [axis if other == 0 else 0 if other == axis else other for other in range(x.rank)]
        swapped = shapes.transpose(x, axes=tuple(order))
        pattern, source = derive(
            construction.selected, pattern_of(swapped), reshape(index, shape=(size_of(index.shape),))
        )
        x = shapes.transpose(rebuild(x, pattern, gather(values_of(swapped), source)), axes=tuple(order))
    placed = [axis for item in key.outline for axis in (key.indices if item == "indices" else [item])]
    order = [axis for axis in placed if isinstance(axis, int)]
    if order != sorted(order):
        x = shapes.transpose(x, axes=(*order, *(axis for axis in range(x.rank) if axis not in order)))
    # New axes that come after all the sparse ones are dense, so that `A[..., None] * v` repeats no index.
    last_sparse = max(n for n, item in enumerate(key.outline) if item == "indices" or item in range(pattern_of(x).rank))
    split = len(selection.shape) - (len(key.outline) - last_sparse - 1)
    values = reshape(values_of(x), shape=(values_of(x).shape[0], *selection.shape[split:]))
    return rebuild(x, reshaped(pattern_of(x), shape=selection.shape[:split]), values)


def _on_trailing_axes(rows: Value, key: Key) -> Value:
    """What the key takes of each entry's values."""
    rank = len(key.window) - (rows.rank - 1)
    starts, steps, shape = (0, *key.starts[rank:]), (1, *key.steps[rank:]), (rows.shape[0], *key.window[rank:])
    return slice_(rows, starts=starts, steps=steps, shape=shape)


def _elements_at(pattern: Value, values: Value, key: Key, selection: _Selection) -> Value:
    """`A[i, j]` and `A[rows, columns]`, which are dense as in SciPy."""
    count = (size_of(selection.index_shape),)
    coordinates = [
        selection.indices[axis] if axis in key.indices else broadcast_to(as_tensor(extent_value(start)), count)
        for axis, start in enumerate(key.starts[: pattern.rank])
    ]
    origin, steps = (0,) * values.rank, (1,) * values.rank
    with_zero = pad(values, starts=origin, steps=steps, shape=(values.shape[0] + 1, *values.shape[1:]))
    rows = _on_trailing_axes(gather(with_zero, construction.located(pattern, *coordinates)), key)
    return selection.from_rows(rows)
