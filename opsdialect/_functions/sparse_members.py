"""What the members of `_arrays/scipy_members.py` do."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from xdsl.ir import Operation, OpResult, SSAValue

from opsdialect._arrays.blame import at_users_line
from opsdialect._arrays.keys import has_traced
from opsdialect._arrays.sparse_array import is_matrix
from opsdialect._frontend.dispatch import apply_named
from opsdialect._frontend.tracing.in_place import assignable
from opsdialect._frontend.tracing.known import Known, as_traced, concrete
from opsdialect._frontend.tracing.sparse_parts import is_changeable, make_view_of, note_order, share_memory
from opsdialect._frontend.tracing.stand_in import Memory, View, storage_of
from opsdialect._frontend.tracing.trace import active_trace
from opsdialect._frontend.tracing.traced import Traced
from opsdialect._functions import sparse_assignment
from opsdialect._functions.catalogue import od
from opsdialect._functions.sparse_assignment import changeable
from opsdialect._functions.sparse_entries import coordinates, in_format, least, overwritten, without_zeros
from opsdialect.dialects.ops.declare import DECLARATIONS
from opsdialect.dialects.ops.pointwise import Pointwise
from opsdialect.ir.specs import spec_of
from opsdialect.runtime.users_code import users_position

_IN_ANY_ORDER = {"coordinate", "full", "full_like", "ones", "ones_like", "values", "zeros", "zeros_like"}
_ALIGNED = {"astype", "broadcast_to", "where"}


def shown(A: Any) -> Any:
    """`A` with the entries that SciPy would have."""
    return without_zeros(A) if storage_of(A).hides_zeros else A


def _parts_of(A: Any) -> Any:
    """Its parts if they are in SciPy's order, and else None."""
    parts = getattr(A, "_parts", None)
    if isinstance(A, Traced) and not storage_of(A).in_row_order:
        note_order(A._spec.shape, is_scipys=parts is not None)
    return parts


def _aligned_sources(op: Operation) -> Sequence[SSAValue] | None:
    """The operands whose elements each go into the result's at the same place, or None if the op has other ways."""
    name, key = op.name.removeprefix("ops."), getattr(op.attributes.get("key"), "data", None)
    if name in ("getitem", "take") and op.operands[1:] and all(spec_of(index.type).shape for index in op.operands[1:]):
        return op.operands[1:]
    if name == "at_set" and key in (":", "..."):
        return op.operands[1:]
    is_masked = name == "at_set" and key == "?" and spec_of(op.operands[2].type).dtype == bool
    if is_masked or name in _ALIGNED or isinstance(DECLARATIONS.get(name), Pointwise):
        return op.operands[:]
    return () if name in _IN_ANY_ORDER else None


def _follows_the_entries(vector: SSAValue) -> bool:
    """Whether each element comes from its own entry's value and coordinates, so that their order plays no part."""
    waiting, seen = [vector], set()
    while waiting:
        if (value := waiting.pop()) not in seen and spec_of(value.type).shape:
            seen.add(value)
            if not isinstance(value, OpResult) or (sources := _aligned_sources(value.op)) is None:
                return False
            waiting += sources
    return True


def _with_data(A: Traced, values: Any) -> Any:
    values, storage = active_trace().lift(values), storage_of(A)
    if not storage.in_row_order and not _follows_the_entries(values._ssa):
        problem = f"data is row by row here, but SciPy's {storage.format.upper()} may have it in another order"
        advice = "first call .tocsr() and then .sort_indices(), or construct a new array from the values"
        raise at_users_line(ValueError(f"{problem}; {advice}"))
    changed = apply_named("with_values", shown(A), values)
    A._storage = storage._replace(hides_zeros=False)
    return changed


def data(A: Any) -> Any:
    if parts := _parts_of(A):
        return parts.data
    values = shown(A).values
    if isinstance(A, Traced):
        values._view = View(A, lambda: shown(A).values, lambda new: _with_data(A, new))
        values._memory, values._changes_seen = A._memory, A._memory.changes
    return values


def set_data(A: Any, values: Any) -> None:
    """As in SciPy, the matrix leaves its old `data` as it is, and shares the memory of the new."""
    if not isinstance(A, Traced) or not A._is_sparse:
        raise at_users_line(TypeError("data takes no assignment; A.with_values(v) gives an array with other values"))
    trace, parts = active_trace(), as_traced(A)._parts
    if parts is None:
        A._ssa = _with_data(A, values)._ssa
        A._view, A._memory, A._changes_seen = None, Memory(trace), 0
        share_memory(A, values)
        return
    new = as_traced(values) if is_changeable(values) else od.asarray(values)
    if not has_traced(new.shape) and new.shape != parts.data.shape:
        raise at_users_line(ValueError(f"data has the shape {parts.data.shape}, not {new.shape}"))
    if new._memory is not A._memory or trace.lift(new)._ssa is not trace.lift(parts.data)._ssa:
        make_view_of(new.reshape(parts.data.shape) if has_traced(new.shape) else new, A, parts.indexed)


def _read_only(x: Any) -> Any:
    if isinstance(x, tuple):
        return tuple(map(_read_only, x))
    if isinstance(x, Traced):
        x._view = View(x.copy(), x.copy, None)
    elif isinstance(x, np.ndarray):
        x.flags.writeable = False
    return x


def _counts(A: Any, axis: int | None, is_counted: Any) -> Any:
    return od.sum(A.with_values(is_counted), axis=axis, dtype=np.int64)


def part(A: Any, name: str) -> Any:
    """One of the arrays of indices."""
    if (parts := _parts_of(A)) is not None:
        own = _read_only(getattr(parts.indexed, name))
        held = [Known(x, Memory(active_trace(), is_borrowed=True)) for x in (own if name == "coords" else [own])]
        return tuple(held) if name == "coords" else held[0]
    if name == "offsets":
        raise AttributeError(f"{users_position()}: a traced matrix has no offsets, since its data is row by row")
    if name in ("indices", "indptr") and (format := storage_of(A).format) in ("bsr", "csc"):
        problem = f"{name} would be those of {format.upper()} in SciPy, but data is row by row here"
        raise at_users_line(ValueError(f"{problem}; call .tocsr() first"))
    places = coordinates(A := shown(A))
    if name == "indptr":
        ends = od.cumsum(od.reshape(_counts(A, -1, od.ones_like(places[0], bool)), -1))
        return _read_only(od.asarray(od.pad(ends, pad_width=(1, 0)), places[-1].dtype))
    if name == "row":
        return _read_only(places[-2] if A.ndim > 1 else od.zeros_like(places[0]))
    return _read_only(places if name == "coords" else places[-1])


def asformat(A: Any, format: str | None, copy: bool | None) -> Any:
    old = storage_of(A).format
    if format in (None, old) and (A.format == "coo") == (old == "coo" or A.ndim == 1):
        return A.copy() if copy else A
    converted = in_format(A, format or old)
    if isinstance(A, Traced):
        converted._is_matrix = is_matrix(A)
        if copy is False and format == "coo" and old in ("bsr", "csc", "csr"):  # SciPy's shares its data
            share_memory(converted, A)
    return converted


def nonzero(A: Any) -> tuple[Any, ...]:
    return coordinates(without_zeros(A))


def getnnz(A: Any, axis: int | None) -> Any:
    A = shown(A)
    return apply_named("nnz", A) if axis is None else _counts(A, axis, od.ones_like(A.values, bool))


def count_nonzero(A: Any, axis: int | None) -> Any:
    return _counts(A, axis, A.values != 0)


def setdiag(A: Any, values: Any, k: int) -> None:
    (rows, columns), k = A.shape, operator.index(k)
    length = least(rows + min(k, 0), columns - max(k, 0))
    if not has_traced(length) and k and length <= 0:
        raise at_users_line(ValueError(f"the diagonal {k} lies outside a matrix of shape {A.shape}"))
    target = changeable(A)
    values = od.asarray(assignable(values if has_traced(values) else concrete(values), A.dtype), A.dtype)
    if values.ndim:
        values = values[: (length := least(length, values.shape[0]))]
    steps = od.arange(length, dtype=np.int64)
    target._ssa = overwritten(od.asarray(target), steps - min(k, 0), steps + max(k, 0), values)._ssa


def sort_indices(A: Any) -> None:
    storage = storage_of(A)
    if isinstance(A, Traced) and storage.format in ("coo", "csr") and not storage.in_row_order:
        (changeable(A) if A._parts else A)._storage = storage._replace(in_row_order=True)


def eliminate_zeros(A: Any) -> None:
    target = changeable(A)
    target._storage = storage_of(target)._replace(hides_zeros=True)


MEMBERS: dict[str, Callable[..., Any]] = {
    function.__name__: function
    for function in (
        *(
            asformat,
            count_nonzero,
            data,
            eliminate_zeros,
            getnnz,
            nonzero,
            part,
            set_data,
            setdiag,
            shown,
            sort_indices,
        ),
        *(sparse_assignment.assign, sparse_assignment.read),
    )
}
