"""An orthonormal basis that grows by blocks."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import NDArray

from opsdialect._eigen.requests import Asking, finite
from opsdialect._eigen.tall import Block, Tall

_MOST_ROUNDS, _ROUNDS_BEFORE_A_DRAW, _ROUNDINGS = 7, 2, 8
_DIGITS_OF_ORTHOGONALITY = 0.8
_LEAST_SHARE = 0.01
"""Of its square, what every direction must keep in a round for that to be the last."""


class Basis:
    """If there is a `weigh`, that multiplies by the matrix of the inner product, which may be singular."""

    def __init__(
        self, draw: Callable[[int], Block], room: int, weigh: Callable[[Block], Asking[Block]] | None = None
    ) -> None:
        like = draw(0)
        self._draw, self._weigh, self._eps = draw, weigh, float(np.finfo(like.dtype).eps)
        self.vectors = Tall.with_room(len(like), room, like.dtype)
        self._weighed = Tall.with_room(len(like), room, like.dtype) if weigh else self.vectors
        self.size, self._drift, self._largest = 0, np.inf, 0.0
        self.last: tuple[Block, Block] = like, like
        """The latest block, and that weighed."""

    def extend(self, block: Block, recent: int = 0) -> Asking[NDArray[Any]]:
        """Add what is new in the block, and give its coordinates.

        A random direction takes the place of one that is missing, unless the whole space is spanned. Only rounding
        lies along the vectors before `recent`. While that stays small, it is enough to remove it every other time.
        """
        old = np.zeros((self.size, block.shape[1]), np.result_type(block, np.float64))
        new = np.eye(block.shape[1], dtype=old.dtype)
        if self.size:
            block, old[recent:] = self._without(block, recent)
        self._largest = max(self._largest, abs(old).max(initial=0))
        for round_ in range(_MOST_ROUNDS):
            if is_hasty := not round_ and recent > 0 and self._drift < self._eps**_DIGITS_OF_ORTHOGONALITY:
                doubt = (self._largest * self._eps ** (1 - _DIGITS_OF_ORTHOGONALITY)) ** 2 / _LEAST_SHARE
            else:
                block, removed = self._without(block, 0)
                old, doubt = old + removed @ new, (abs(removed) ** 2).sum(axis=0).max(initial=0)
            weighed = (yield from self._weigh(block)) if self._weigh else block
            squares, turn = np.linalg.eigh(finite(Tall(block).overlaps(weighed, len(new))))
            largest = max(abs(squares).max(initial=0), doubt)
            if squares.min(initial=0) < -(self._eps**0.5) * (largest + np.linalg.norm(old) ** 2) and not round_:
                raise LinAlgError("M is not positive definite")
            is_lost = squares <= (noise := _ROUNDINGS * self._eps * largest)
            if round_ > _ROUNDS_BEFORE_A_DRAW:
                squares, turn, is_lost = squares[~is_lost], turn[:, ~is_lost], is_lost[~is_lost]
            lengths = np.sqrt(np.maximum(squares, noise)) if largest else np.ones(len(squares))
            new = lengths[:, None] * turn.conj().T @ new
            block = Tall(block).times(turn / lengths)
            if (squares > _LEAST_SHARE * largest).all():
                self._drift = np.inf if is_hasty else doubt**0.5 / lengths.min(initial=np.inf)
                self._append(block, Tall(weighed).times(turn / lengths) if self._weigh else block)
                return np.concatenate([old, new])
            if round_ == _ROUNDS_BEFORE_A_DRAW and is_lost.any():
                block[:, is_lost], new[is_lost] = self._draw(int(is_lost.sum())) * (abs(block).max() or 1), 0
        raise LinAlgError("M is not positive definite")

    def _without(self, block: Block, first: int) -> tuple[Block, NDArray[Any]]:
        along = self._weighed.overlaps(block, self.size, first)
        return self.vectors.times(-along, first, block) if self.size else block, along

    def _append(self, block: Block, weighed: Block) -> None:
        for columns, added in {self._weighed: weighed, self.vectors: block}.items():
            columns.put(self.size, added)
        self.size, self.last = self.size + block.shape[1], (block, weighed)

    def shrink(self, weights: NDArray[Any]) -> None:
        """Keep only these combinations of the vectors before the latest block, and that block."""
        for columns in {self.vectors, self._weighed}:
            columns.put(0, columns.times(weights))
        self.size = weights.shape[1]
        self._append(*self.last)
