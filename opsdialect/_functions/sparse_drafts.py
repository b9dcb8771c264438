"""Assignments to a traced sparse matrix at known indices, kept in Python until the matrix is used.

An element is a sum of terms that name elements of other arrays. So a loop of `A[i, j] = v` or `A[block] += Ke` records
no op for the matrix, and its first use gathers all the terms at once.
"""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from xdsl.ir import Block as IRBlock

from opsdialect._arrays.keys import has_traced
from opsdialect._arrays.sparse_array import is_matrix
from opsdialect._frontend.tracing.known import concrete
from opsdialect._frontend.tracing.stand_in import storage_of
from opsdialect._frontend.tracing.trace import active_trace
from opsdialect._frontend.tracing.traced import Traced, is_sparse
from opsdialect._functions.catalogue import od
from opsdialect._functions.construct import coo
from opsdialect._functions.sparse_entries import cleared, in_format, is_listed, overlaid, with_all_elements
from opsdialect.ir.graph import Spec, tensor
from opsdialect.ir.specs import type_of
from opsdialect.ir.types import Layout

Place = tuple[int, int]


class Term(NamedTuple):
    source: Any
    """A dense traced array, a sparse one, or None."""
    place: Any
    """The flat index, the coordinates, or the number itself."""


Sum = tuple[Term, ...]


def sums_of(values: Any) -> np.ndarray[Any, Any]:
    """For each element of a dense array, its terms. A known zero has none."""
    if isinstance(block := getattr(values, "_pending", None), Block):
        return block.sums
    if isinstance(values, Traced):
        source = values.copy()
        return _array_of(((Term(source, place),) for place in range(values.size)), values.shape)
    return _array_of(((Term(None, x),) if x else () for x in values.flat), values.shape)


def _array_of(sums: Iterable[Sum], shape: Sequence[int]) -> np.ndarray[Any, Any]:
    return np.fromiter(sums, object).reshape(shape)


def _values_of(terms: Sequence[Term], dtype: np.dtype[Any]) -> Any:
    """A vector, from a few ops and one more for each source that is no scalar."""
    groups: dict[Any, list[int]] = {}
    for position, term in enumerate(terms):
        groups.setdefault(None if term.source is None else term.source._ssa, []).append(position)
    sources = [(terms[group[0]].source, group) for group in groups.values()]
    scalars = [(source, group) for source, group in sources if getattr(source, "ndim", None) == 0]
    parts = [od.stack([source for source, _ in scalars])] if scalars else [np.zeros(0, dtype)]
    index, start = np.zeros(len(terms), np.int64), len(scalars)
    for number, (_, group) in enumerate(scalars):
        index[group] = number
    for source, group in (pair for pair in sources if getattr(pair[0], "ndim", None) != 0):
        places: Any = np.array([terms[position].place for position in group])
        if source is None or is_sparse(source):
            parts.append(places.astype(dtype) if source is None else source[tuple(places.T.copy())])
            places = np.arange(len(group))
        else:
            parts.append(od.reshape(source, -1))
        index[group], start = start + places, start + len(parts[-1])
    return od.asarray(od.concat(parts)[index], dtype)


def _listed(sums: Sequence[Sum], dtype: np.dtype[Any]) -> tuple[np.ndarray[Any, Any], Any]:
    """For all the terms, the number of their sum and their value."""
    owners = np.repeat(np.arange(len(sums)), np.fromiter(map(len, sums), np.int64))
    return owners, _values_of([term for terms in sums for term in terms], dtype)


def _dense(sums: np.ndarray[Any, Any], dtype: np.dtype[Any]) -> Any:
    owners, values = _listed(list(sums.flat), dtype)
    return od.zeros(sums.size, dtype).at[owners].add(values).reshape(sums.shape)


def _sparse(entries: dict[Place, Sum], shape: Sequence[int], dtype: np.dtype[Any]) -> Any:
    owners, values = _listed(list(entries.values()), dtype)
    return coo(values, np.array(list(entries), np.int64).reshape(-1, 2)[owners].T.copy(), shape)


def _value_of(term: Term) -> Any:
    source, place = term
    if source is None:
        return place
    if not source.ndim:
        return source.copy()
    return source[place if is_sparse(source) else np.unravel_index(place, source.shape)]


class Block(NamedTuple):
    """Elements that were read from a draft, perhaps only to be added to and written back."""

    sums: np.ndarray[Any, Any]
    spec: Spec

    def as_traced(self, like: Any) -> Traced:
        unbuilt = Traced(active_trace(), IRBlock(arg_types=[type_of(self.spec)]).args[0])
        unbuilt._pending, unbuilt._is_matrix = self, is_matrix(like)
        unbuilt._storage = storage_of(like)._replace(hides_zeros=True) if self.spec.layout else None
        return unbuilt

    def build(self) -> Any:
        dense = _dense(self.sums, self.spec.dtype)
        if self.spec.layout is None:
            return dense
        return in_format(with_all_elements(dense), self.spec.layout.format)

    def plus(self, owner: Traced, other: Any, subtracts: bool) -> Traced | None:
        """The dense sum, if it keeps the shape and the dtype."""
        dtype = self.spec.dtype
        shape = getattr(other, "shape", ())
        if is_sparse(other) or not shape or has_traced(shape) or shape != self.sums.shape[-len(shape) :]:
            return None
        if dtype.kind not in "fc" or np.result_type(dtype, other.dtype) != dtype:
            return None
        other = od.asarray(other, dtype) if isinstance(other, Traced) else np.asarray(concrete(other), dtype)
        sums = self.sums + sums_of(-other if subtracts else other)
        return Block(sums, tensor(dtype, sums.shape)).as_traced(owner)


class Draft:
    """A matrix, and what has been assigned to it since."""

    def __init__(self, base: Traced, known: Any, drops_zeros: bool) -> None:
        """`known` is the base as SciPy's `csr_array`, if it has no traced values."""
        self._base, self._known, self._drops_zeros = base, known, drops_zeros
        self._clock = itertools.count(1)
        self._written: dict[Place, tuple[int, Sum]] = {}
        self._cleared: tuple[dict[int, int], dict[int, int]] = {}, {}
        """When each row, and each column, was last set to zero."""

    def write(self, rows: Any, columns: Any, sums: np.ndarray[Any, Any]) -> None:
        places = zip(rows.ravel().tolist(), columns.ravel().tolist())
        self._written.update(zip(places, zip(itertools.repeat(next(self._clock)), sums.flat)))

    def clear(self, axis: int, lines: Any) -> None:
        self._cleared[axis].update(dict.fromkeys(lines.ravel().tolist(), next(self._clock)))

    def _sum_at(self, place: Place) -> Sum:
        time, terms = self._written.get(place, (0, None))
        if any(lines.get(index, 0) > time for lines, index in zip(self._cleared, place)):
            return ()
        if terms is not None:
            return terms
        if self._known is None:
            return (Term(self._base, place),)
        return (Term(None, number),) if (number := self._known[place]) else ()

    def element(self, row: int, column: int) -> Any:
        values = [_value_of(term) for term in self._sum_at((row, column))] or [self._base.dtype.type(0)]
        return sum(values[1:], values[0])

    def _sums_at(self, rows: Any, columns: Any) -> np.ndarray[Any, Any]:
        return _array_of(map(self._sum_at, zip(rows.ravel().tolist(), columns.ravel().tolist())), rows.shape)

    def elements(self, rows: Any, columns: Any) -> Any:
        return _dense(self._sums_at(rows, columns), self._base.dtype)

    def block(self, owner: Traced, rows: Any, columns: Any) -> Traced:
        spec = replace(self._base._spec, shape=rows.shape)
        spec = spec if rows.ndim == 2 else replace(spec, layout=Layout("coo", 1, 1))
        return Block(self._sums_at(rows, columns), spec).as_traced(owner)

    def plus(self, owner: Traced, other: Any, subtracts: bool) -> None:
        return None

    def build(self) -> Any:
        matrix, shape = self._base, self._base.shape
        sums = {place: self._sum_at(place) for place in self._written}
        masks = [is_listed(matrix, axis, np.array(list(lines))) for axis, lines in enumerate(self._cleared) if lines]
        if zeros := [place for place, terms in sums.items() if not terms]:
            masks.append(od.sparse.sample(matrix, coo(np.ones(len(zeros), bool), np.transpose(zeros), shape)).values)
        if masks:
            matrix = cleared(matrix, od.any(od.stack(masks), axis=0), self._drops_zeros)
        return overlaid(matrix, _sparse(sums, shape, matrix.dtype)) if any(sums.values()) else matrix
