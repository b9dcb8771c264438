"""Tall and thin matrices, multiplied by native routines. Those take a complex column as two real ones."""

from typing import Any, Generic, NamedTuple

import numpy as np
from numpy.typing import NDArray

from opsdialect._direct.routines import run_in
from opsdialect._direct.tables import TILE, A

Block = NDArray[Any]
"""Some vectors, as the columns of a contiguous matrix."""


class Columns(NamedTuple, Generic[A]):
    """Some columns of a tall matrix. Element (i, j) lies at `i * row_step + j // 8 * panel_step + j % 8`."""

    rows: A
    row_step: A
    panel_step: A
    first: A
    count: A  # type: ignore[assignment]


def _run(name: str, *arguments: Any) -> NDArray[Any]:
    return run_in(__package__, f"native.{name}", *arguments)[0]  # type: ignore[no-any-return]


def _padded(count: int) -> int:
    return -(-count // TILE) * TILE


def _reals(x: NDArray[Any]) -> NDArray[Any]:
    return np.ascontiguousarray(x).view(x.real.dtype)


def lengths(x: NDArray[Any]) -> NDArray[Any]:
    """Of the columns, whose squares may be out of range."""
    largest = abs(x).max(axis=0, initial=np.finfo(x.dtype).tiny)
    return np.sqrt((abs(x / largest) ** 2).sum(axis=0)) * largest  # type: ignore[no-any-return]


class Tall:
    """A block as it lies, or else room for columns in panels of eight, so that reading some touches no others."""

    def __init__(self, numbers: NDArray[Any]) -> None:
        self._numbers, self._parts, rows = numbers, 1 + np.iscomplexobj(numbers), numbers.shape[-2]
        self._layout = rows, numbers.shape[-1] * self._parts, TILE * (rows if numbers.ndim == 3 else 1)

    @staticmethod
    def with_room(rows: int, columns: int, dtype: np.dtype[Any]) -> "Tall":
        each = TILE // (2 if dtype.kind == "c" else 1)
        panels = -(-columns // each)
        memory = _run("room", _reals(np.zeros(0, dtype)), panels * rows * TILE)
        return Tall(memory.view(dtype).reshape(panels, rows, each))

    def put(self, first: int, block: Block) -> None:
        each, stop = self._numbers.shape[-1], first + block.shape[1]
        for panel in range(first // each, -(-stop // each)):
            low, high = max(first, panel * each), min(stop, (panel + 1) * each)
            self._numbers[panel, :, low - panel * each : high - panel * each] = block[:, low - first : high - first]

    def _operand(self, first: int, count: int) -> tuple[NDArray[Any], Columns[int]]:
        return _reals(self._numbers).reshape(-1), Columns(*self._layout, first * self._parts, count * self._parts)

    def overlaps(self, block: Block, stop: int, first: int = 0) -> NDArray[Any]:
        """`self[:, first:stop].conj().T @ block`, in double precision."""
        count, width = (stop - first) * self._parts, block.shape[1] * self._parts
        if not count * width:
            return np.zeros((stop - first, block.shape[1]))
        parts = _run("overlaps", *self._operand(first, stop - first), _reals(block).reshape(-1), width)
        x = parts.reshape(-1, _padded(count), _padded(width)).sum(axis=0, dtype=np.float64)[:count, :width]
        return x if self._parts == 1 else x[::2, ::2] + x[1::2, 1::2] + 1j * (x[::2, 1::2] - x[1::2, ::2])  # type: ignore[no-any-return]

    def times(self, weights: NDArray[Any], first: int = 0, base: Block | None = None) -> Block:
        """`base + self[:, first:][:, :len(weights)] @ weights`. Real columns take complex weights too."""
        dtype, numbers = self._numbers.dtype, self._operand(first, len(weights))
        dtype = np.result_type(dtype, np.complex64) if np.iscomplexobj(weights) else dtype
        spread = weights if self._parts == 1 else np.stack([weights, 1j * weights], axis=1)
        reals = _reals(spread.astype(dtype).reshape(len(weights) * self._parts, weights.shape[1]))
        padded = np.zeros(tuple(map(_padded, reals.shape)), reals.dtype)
        padded[: reals.shape[0], : reals.shape[1]] = reals
        given = np.zeros(0, reals.dtype) if base is None else _reals(base).reshape(-1)
        result = _run("combine", *numbers, padded.reshape(-1), given, reals.shape[1])
        return result.view(dtype).reshape(self._layout[0], weights.shape[1])
