"""A sparse array as a list of entries: taking it apart, choosing among them, and putting others in their place."""

from typing import Any

import numpy as np

from opsdialect._arrays.blame import at_users_line
from opsdialect._arrays.sparse_array import is_matrix
from opsdialect._arrays.storage import FORMATS, Storage
from opsdialect._frontend.dispatch import apply_named
from opsdialect._frontend.tracing.stand_in import storage_of
from opsdialect._frontend.tracing.traced import Traced
from opsdialect._functions.catalogue import od
from opsdialect._functions.construct import coo


def coordinates(A: Any) -> tuple[Any, ...]:
    return tuple(apply_named("coordinate", A, axis=axis) for axis in range(A.ndim))


def least(first: Any, second: Any) -> Any:
    """The smaller extent, which is traced only if one of them is."""
    return od.minimum(first, second) if Traced in (type(first), type(second)) else min(first, second)


def class_stood_for(A: Any) -> type:
    import scipy.sparse

    return getattr(scipy.sparse, f"{storage_of(A).format}_{'matrix' if is_matrix(A) else 'array'}")  # type: ignore[no-any-return]


def in_format(A: Any, format: str) -> Any:
    """A new array in the one of our formats that stands for SciPy's."""
    if format not in FORMATS:
        raise at_users_line(ValueError(f"the format is one of {', '.join(FORMATS)}, not {format!r}"))
    converted = apply_named("to_coo" if format == "coo" or A.ndim == 1 else "to_csr", A).copy()
    old = storage_of(A)
    in_row_order = old.in_row_order if format in ("coo", old.format) else format == "csr"
    converted._storage = Storage(format, in_row_order, old.hides_zeros)
    return converted


def chosen(A: Any, is_kept: Any) -> Any:
    """`A` with only some of its entries."""
    kept = coo(A.values[is_kept], [axis[is_kept] for axis in coordinates(A)], A.shape)
    return kept.to_csr() if A.format == "csr" else kept


def without_zeros(A: Any) -> Any:
    return chosen(A, A.values != 0)


def with_all_elements(x: Any) -> Any:
    """A dense array as a sparse one. A zero that may have a derivative is stored, but hidden."""
    if x.dtype.kind in "biu":
        return od.sparse.from_dense(x)
    stored = od.sparse.sample(od.sparse.from_dense(od.ones(x.shape, bool)), x)
    stored._storage = Storage("csr", in_row_order=True, hides_zeros=True)
    return stored


def is_listed(A: Any, axis: int, listed: Any) -> Any:
    """For each entry, whether its coordinate on the axis is among these."""
    return od.zeros(A.shape[axis], bool).at[listed].set(True)[coordinates(A)[axis]]


def cleared(A: Any, is_cleared: Any, drops: bool) -> Any:
    """`A` with some of its entries dropped, or else zero."""
    return chosen(A, ~is_cleared) if drops else A.with_values(od.where(is_cleared, A.dtype.type(0), A.values))


def overlaid(A: Any, B: Any) -> Any:
    """`B` where that has an entry, and `A` elsewhere."""
    is_covered = od.sparse.sample(A, B.with_values(od.ones(B.values.shape, bool))).values
    return cleared(A, is_covered, drops=False) + B


def overwritten(A: Any, rows: Any, columns: Any, values: Any) -> Any:
    """`A` with the values at these places. Where one repeats, the last value wins."""
    places = coo(od.ones(rows.shape, bool), [rows, columns], A.shape)
    slots = places.with_values(od.arange(places.nnz, dtype=np.int64))[rows, columns]
    return overlaid(A, places.with_values(od.zeros(places.nnz, A.dtype).at[slots].set(values)))
