"""The functions of `scipy.sparse` that put matrices together or take a part of one."""

import functools
import itertools
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from opsdialect._arrays.blame import at_users_line
from opsdialect._arrays.keys import has_traced
from opsdialect._arrays.sparse_array import is_matrix
from opsdialect._forms.registry import form
from opsdialect._forms.scipy.sparse_construction import as_sparse, finished, unordered
from opsdialect._frontend.tracing.stand_in import storage_of
from opsdialect._frontend.tracing.traced import is_sparse
from opsdialect._functions.catalogue import od
from opsdialect._functions.construct import coo, eye
from opsdialect._functions.sparse_entries import chosen, coordinates, without_zeros


def _gives_matrix(given: Iterable[Any]) -> bool:
    return not any(is_sparse(x) and not is_matrix(x) for x in given)


def _as_block(x: Any) -> Any:
    block = as_sparse(x)
    if block.ndim > 2:
        raise at_users_line(ValueError(f"expected a matrix, not an array of shape {block.shape}"))
    return block if block.ndim == 2 else od.reshape(block, (1, -1))


def _joined(placed: Sequence[tuple[Any, Any, Any]], shape: tuple[Any, Any]) -> Any:
    """A matrix from blocks, each with its first row and column."""
    columns = [
        (block.values, *(od.asarray(axis, np.int64) + start for axis, start in zip(coordinates(block), corner)))
        for block, *corner in placed
    ]
    values, *places = map(od.concat, zip(*columns))
    return unordered(coo(values, places, shape), any(storage_of(block).hides_zeros for block, _, _ in placed))


def _agreed(first: Any, second: Any) -> Any:
    if has_traced((first, second)):  # joining empty matrices compares their extents when the function runs
        return od.concat([od.zeros((first, 0)), od.zeros((second, 0))], axis=1).shape[0]
    if first != second:
        raise at_users_line(ValueError(f"blocks in one row or column have the extents {first} and {second}"))
    return first


def _starts(lines: Iterable[Sequence[Any]], axis: int) -> list[Any]:
    extents = ([block.shape[axis] for block in line if block is not None] or [0] for line in lines)
    return list(itertools.accumulate((functools.reduce(_agreed, line) for line in extents), initial=0))


def _block_matrix(blocks: Any, format: str | None, dtype: Any, may_give_matrix: bool) -> Any:
    if not all(isinstance(row, list | tuple) and len(row) == len(blocks[0]) for row in blocks):
        raise at_users_line(ValueError("the blocks must be a list of lists of one length"))
    given = [block for row in blocks for block in row]
    grid = [[None if block is None else _as_block(block) for block in row] for row in blocks]
    tops, lefts = _starts(grid, 0), _starts(zip(*grid), 1)
    placed = [
        (block, top, left) for row, top in zip(grid, tops) for block, left in zip(row, lefts) if block is not None
    ]
    formats = {storage_of(block).format if is_sparse(block) else None for block in given}
    default = formats.pop() if formats in ({"csc"}, {"csr"}) else None
    as_matrix = may_give_matrix and _gives_matrix(given)
    return finished(_joined(placed, (tops[-1], lefts[-1])), format or default or "coo", as_matrix, dtype)


@form("scipy.sparse.block_array")
def _block_array(blocks: Any, format: str | None = None, dtype: Any = None) -> Any:
    return _block_matrix(blocks, format, dtype, may_give_matrix=False)


@form("scipy.sparse.bmat")
def _bmat(blocks: Any, format: str | None = None, dtype: Any = None) -> Any:
    return _block_matrix(blocks, format, dtype, may_give_matrix=True)


@form("scipy.sparse.hstack")
def _hstack(blocks: Any, format: str | None = None, dtype: Any = None) -> Any:
    return _bmat([list(blocks)], format, dtype)


@form("scipy.sparse.vstack")
def _vstack(blocks: Any, format: str | None = None, dtype: Any = None) -> Any:
    return _bmat([[block] for block in blocks], format, dtype)


@form("scipy.sparse.block_diag")
def _block_diag(mats: Any, format: str | None = None, dtype: Any = None) -> Any:
    if getattr(mats, "ndim", 0) == 3 and not is_sparse(mats):  # a stack needs no op for each block
        count, rows, columns = mats.shape
        block, row, column = (od.reshape(axis, -1) for axis in coordinates(as_sparse(od.ones(mats.shape, bool))))
        places = [od.asarray(block, np.int64) * extent + axis for extent, axis in ((rows, row), (columns, column))]
        return finished(
            coo(od.reshape(mats, -1), places, (count * rows, count * columns)), format or "coo", True, dtype
        )
    blocks = [_as_block(x) for x in mats]
    tops, lefts = (_starts(([block] for block in blocks), axis) for axis in (0, 1))
    joined = _joined(list(zip(blocks, tops, lefts)), (tops[-1], lefts[-1]))
    return finished(joined, format or "coo", _gives_matrix(mats), dtype)


@form("scipy.sparse.kron")
def _kron(A: Any, B: Any, format: str | None = None) -> Any:
    product = od.sparse.kron(as_sparse(A), as_sparse(B))
    return finished(unordered(product, storage_of(product).hides_zeros), format or "coo", _gives_matrix((A, B)))


@form("scipy.sparse.kronsum")
def _kronsum(A: Any, B: Any, format: str | None = None) -> Any:
    first, second = _as_block(A), _as_block(B)
    left, right = (eye(_square(x), dtype=np.result_type(first.dtype, second.dtype)) for x in (second, first))
    total = od.sparse.kron(left, first) + od.sparse.kron(second, right)
    return finished(total, format or "csr", _gives_matrix((A, B)))


def _square(A: Any) -> Any:
    if not has_traced(A.shape) and A.shape[0] != A.shape[1]:
        raise at_users_line(ValueError(f"expected a square matrix, not one of shape {A.shape}"))
    return _agreed(*A.shape)


def _triangle(keeps: Callable[[Any, Any], Any], A: Any, k: Any = 0, format: str | None = None) -> Any:
    part = triangle(matrix := _as_block(A), keeps, k)
    part._storage = storage_of(matrix)
    return finished(part, format or "coo", _gives_matrix([A]))


def triangle(A: Any, keeps: Callable[[Any, Any], Any], k: Any) -> Any:
    """The entries for which `keeps` holds of the number of their diagonal and `k`."""
    rows, columns = coordinates(A)
    return chosen(A, keeps(od.subtract(columns, rows), k))


form("scipy.sparse.tril")(functools.partial(_triangle, operator.le))
form("scipy.sparse.triu")(functools.partial(_triangle, operator.ge))


@form("scipy.sparse.find")
def _find(A: Any) -> tuple[Any, ...]:
    entries = without_zeros(_as_block(A))
    return *coordinates(entries), entries.values
