"""`A[key] = values` for a traced sparse matrix, and `A[key]` while such assignments are pending."""

from typing import Any, NamedTuple

import numpy as np

from opsdialect._arrays.blame import at_users_line
from opsdialect._arrays.holder import Holder, plain
from opsdialect._arrays.keys import has_traced
from opsdialect._arrays.methods import ArrayMethods
from opsdialect._arrays.sparse_array import SparseArray, is_matrix
from opsdialect._frontend.tracing.in_place import assignable
from opsdialect._frontend.tracing.known import as_traced, concrete, note_change
from opsdialect._frontend.tracing.stand_in import storage_of
from opsdialect._frontend.tracing.trace import active_trace, current_trace
from opsdialect._frontend.tracing.traced import Traced, is_sparse
from opsdialect._functions.catalogue import od
from opsdialect._functions.sparse_drafts import Block, Draft, sums_of
from opsdialect._functions.sparse_entries import cleared, coordinates, is_listed, overwritten

_LARGEST_BLOCK = 4096
"""A larger one is more likely a submatrix than an element's, and is not listed in Python."""


class _Key(NamedTuple):
    rows: Any
    columns: Any
    """The two broadcast to the shape of what is chosen."""
    is_crossed: bool
    """Whether each of the rows goes with each of the columns."""

    @property
    def is_known(self) -> bool:
        return not has_traced((self.rows, self.columns))


def _is_traced(index: Any) -> bool:
    return has_traced((index.start, index.stop, index.step) if isinstance(index, slice) else index)


def _indices(index: Any, extent: Any) -> Any:
    """What a key's part chooses of an axis, without the time that listing the whole axis would take."""
    if _is_traced(index) or _is_traced(extent):
        return od.arange(extent, dtype=np.int64)[index]
    if isinstance(index := concrete(index), slice):
        return np.arange(*index.indices(extent))
    if (listed := np.asarray(index)).dtype == bool and listed.shape == (extent,):
        return np.flatnonzero(listed)
    if listed.size and (listed.dtype.kind not in "iu" or listed.min() < -extent or listed.max() >= extent):
        raise at_users_line(IndexError(f"{index} is no index for an axis of extent {extent}"))
    return np.asarray(listed.astype(np.int64) % max(extent, 1))


def _pair_of(key: Any) -> tuple[Any, Any] | None:
    parts = key if isinstance(key, tuple) else (key,)
    if len(parts) == 1 and getattr(key, "ndim", 0) == 2 and key.dtype == bool:
        is_plain = not isinstance(key, ArrayMethods)
        parts = (
            concrete(key).nonzero() if is_plain else (key if is_sparse(key) else od.sparse.from_dense(key)).nonzero()
        )
    if not 0 < len(parts) <= 2 or any(part is None for part in parts):
        return None
    rows, columns = (slice(None) if part is ... else part for part in (*parts, ...)[:2])
    return rows, columns


def _key_of(pair: tuple[Any, Any], shape: tuple[Any, ...]) -> _Key:
    rows, columns = map(_indices, pair, shape)
    if any(isinstance(part, slice) for part in pair) and rows.ndim and columns.ndim:
        return _Key(rows.reshape(-1, 1), columns.reshape(-1), True)
    is_row = columns.ndim == 1 or (columns.ndim == 2 and _is_one(columns.shape[0]))
    is_grid = rows.ndim == 2 and _is_one(rows.shape[1]) and is_row
    return _Key(rows, columns, is_grid or not (rows.ndim and columns.ndim))


def _is_one(extent: Any) -> bool:
    return not _is_traced(extent) and extent == 1


def _fitted(values: Any, shape: tuple[Any, ...]) -> Any:
    """As in SciPy, axes of extent 1 play no part."""
    own, wanted = ([extent for extent in x if not _is_one(extent)] for x in (values.shape, shape))
    library = od if isinstance(values, Traced) else np
    try:
        if len(own) == len(wanted) and all(_is_traced([a, b]) or a == b for a, b in zip(own, wanted)):
            return library.reshape(values, shape)
        return library.broadcast_to(values, shape)
    except ValueError:
        raise at_users_line(ValueError(f"values of shape {values.shape} do not fit into {shape}")) from None


def changeable(matrix: Any) -> Traced:
    """A sparse array that is about to change, and from now on shares nothing with its former parts."""
    if isinstance(matrix, SparseArray):
        advice = "change its .to_scipy(), or in a traced function its od.asarray"
        raise at_users_line(TypeError(f"a SparseArray never changes; {advice}"))
    target = as_traced(matrix)
    if not isinstance(target._pending, Draft) or target._changes_seen != target._memory.changes:
        target._ssa = active_trace().lift(target)._ssa
    note_change(target._memory)
    target._view, target._parts, target._changes_seen = None, None, target._memory.changes
    return target


def _drops_zeros(matrix: Any) -> bool:
    return storage_of(matrix).format in ("dok", "lil")


def _draft_of(matrix: Any) -> Draft:
    import scipy.sparse

    known = scipy.sparse.csr_array(plain(matrix), copy=True) if isinstance(matrix, Holder) else None
    target = changeable(matrix)
    if not isinstance(draft := target._pending, Draft):
        draft = target._pending = Draft(od.asarray(target), known, _drops_zeros(target))
    return draft


def _dense_values(values: Any, dtype: np.dtype[Any]) -> Any:
    if not has_traced(values):
        return np.asarray(concrete(values)).astype(dtype)
    return values if _is_block(values, dtype) else od.asarray(assignable(values, dtype), dtype)


def _is_block(values: Any, dtype: np.dtype[Any]) -> bool:
    return isinstance(getattr(values, "_pending", None), Block) and values.dtype == dtype


def assign(matrix: Any, key: Any, values: Any) -> None:
    if matrix.ndim != 2 or (pair := _pair_of(key)) is None:
        raise at_users_line(IndexError("an assignment to a sparse array takes the rows and columns of a matrix"))
    if lines := _whole_lines(pair, values, matrix.shape):
        _draft_of(matrix).clear(*lines)
        return
    chosen = _key_of(pair, matrix.shape)
    if is_sparse(values) and not chosen.is_crossed:
        values = values.toarray()
    if not is_sparse(values) or _is_block(values, matrix.dtype):
        values = _dense_values(values, matrix.dtype)
    is_listable = chosen.is_known and not has_traced((matrix.shape, values.shape))
    if is_listable and (_is_block(values, matrix.dtype) or not is_sparse(values)):
        rows, columns = _broadcast(chosen)
        sums = _fitted(sums_of(values), rows.shape)
        _draft_of(matrix).write(rows, columns, sums)
    else:
        values = values if isinstance(values, np.ndarray) else od.asarray(values, matrix.dtype)
        target = changeable(matrix)
        target._ssa = _assigned(od.asarray(target), chosen, values, _drops_zeros(target))._ssa


def _whole_lines(pair: tuple[Any, Any], values: Any, shape: tuple[Any, ...]) -> tuple[Any, ...]:
    """The axis and the known indices, if whole rows or whole columns are set to zero."""
    if _is_traced(shape) or any(map(_is_traced, pair)) or has_traced(values) or is_sparse(values):
        return ()
    is_zero = not np.ndim(values := concrete(values)) and not values
    whole = [axis for axis in (0, 1) if isinstance(pair[1 - axis], slice) and pair[1 - axis] == slice(None)]
    return (whole[0], _indices(pair[whole[0]], shape[whole[0]])) if is_zero and whole else ()


def _broadcast(key: _Key) -> tuple[Any, ...]:
    if not key.is_known:
        return od.add(key.rows, od.zeros_like(key.columns)), od.add(key.columns, od.zeros_like(key.rows))
    try:
        return tuple(np.broadcast_arrays(key.rows, key.columns))
    except ValueError:
        raise at_users_line(IndexError("the shapes of the indices do not broadcast")) from None


def _assigned(A: Any, key: _Key, values: Any, drops_zeros: bool) -> Any:
    """The new matrix at once, for what Python cannot list: traced indices or extents, or sparse values."""
    is_zero = isinstance(values, np.ndarray) and not values.ndim and not values
    if not (key.is_crossed and (is_zero or is_sparse(values))):
        rows, columns = _broadcast(key)
        listed = (od.reshape(x, -1) for x in (rows, columns, _fitted(od.asarray(values), rows.shape)))
        return overwritten(A, *listed)
    rows, columns = od.reshape(key.rows, -1), od.reshape(key.columns, -1)
    A = cleared(A, is_listed(A, 0, rows) & is_listed(A, 1, columns), drops_zeros)
    if is_zero:
        return A
    block = _fitted(values, (rows.shape[0], columns.shape[0]))
    within = coordinates(block)
    return overwritten(A, rows[within[0]], columns[within[1]], block.values)


def read(matrix: Traced, key: Any) -> Any:
    """`matrix[key]`. A few elements at known indices are found without building the matrix."""
    draft, pair = matrix._pending, _pair_of(key)
    is_current = matrix._trace is current_trace() and matrix._changes_seen == matrix._memory.changes
    if not (isinstance(draft, Draft) and is_current and pair) or any(map(_is_traced, pair)):
        return ArrayMethods.__getitem__(matrix, key)
    chosen = _key_of(pair, matrix.shape)
    rows, columns = _broadcast(chosen)
    if not rows.ndim:
        return draft.element(int(rows), int(columns))
    if is_matrix(matrix) and rows.ndim == 1:
        rows, columns = (np.expand_dims(x, int(not chosen.columns.ndim)) for x in (rows, columns))
    if not chosen.is_crossed:
        elements = draft.elements(rows, columns)
        elements._is_matrix = is_matrix(matrix)
        return elements
    is_small = rows.ndim <= 2 and rows.size <= _LARGEST_BLOCK
    return draft.block(matrix, rows, columns) if is_small else ArrayMethods.__getitem__(matrix, key)
