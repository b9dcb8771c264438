"""The block Krylov-Schur method: Arnoldi's on blocks, restarted with the best Schur vectors.

With `Q` the basis without its latest block, `operator @ Q == basis @ projection` holds throughout.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from opsdialect._eigen.basis import Basis
from opsdialect._eigen.requests import Asking
from opsdialect._eigen.tall import Block, lengths
from opsdialect.runtime.libraries.superlu import one_blas_thread

_MOST_EXPONENT = 16
"""A larger or smaller operator is scaled, so that the squares of its products stay in range."""


class Ritz(NamedTuple):
    """The approximations that a basis holds, best first."""

    values: NDArray[Any]
    weights: NDArray[Any]
    """The vectors' coordinates."""
    residuals: NDArray[Any]


class Arnoldi:
    """`order` ranks values of the operator. `room` is the most vectors that the basis holds."""

    def __init__(
        self, basis: Basis, room: int, order: Callable[[NDArray[Any]], NDArray[Any]], is_hermitian: bool
    ) -> None:
        self._basis, self._order, self._is_hermitian = basis, order, is_hermitian
        self._projection = np.zeros((room, room), np.result_type(basis.last[0], np.float64))
        self.size = self._recent = 0

    @property
    def is_complete(self) -> bool:
        """Whether the basis spans the whole space."""
        return self.size == self._basis.size

    @property
    def is_full(self) -> bool:
        return 2 * self._basis.size - self.size > len(self._projection)

    @property
    def asymmetry(self) -> float:
        square = self._projection[: self.size, : self.size]
        return float(abs(square - square.conj().T).max())

    def step(self, image: Block) -> Asking[None]:
        """Go on with the operator's product with the basis's latest block."""
        columns = slice(self.size, self._basis.size)
        if not self.size:
            exponent = int(np.frexp(abs(image).max() / abs(self._basis.last[0]).max())[1])
            self._unit = 2.0**exponent if abs(exponent) > _MOST_EXPONENT else 1.0
        image = image if self._unit == 1 else image / self._unit
        coordinates = self._unit * (yield from self._basis.extend(image, self._recent))
        self._projection[: len(coordinates), columns] = coordinates
        self.size, self._recent = columns.stop, columns.start if self._is_hermitian else 0

    def ritz(self) -> Ritz:
        square, below = np.split(self._projection[: self._basis.size, : self.size], [self.size])
        with one_blas_thread():
            values, weights = np.linalg.eigh(square) if self._is_hermitian else np.linalg.eig(square)
        order = self._order(values)
        return Ritz(values[order], weights[:, order], lengths(below @ weights[:, order]))

    def vectors(self, ritz: Ritz, count: int, is_multiplied: bool) -> Block:
        """The best ones. Multiplying them by the operator is free, and lessens their residuals in the problem."""
        weights = ritz.weights[:, :count].astype(ritz.weights.dtype if self._is_hermitian else complex)
        if is_multiplied:
            weights = self._projection[: self._basis.size, : self.size] @ weights
            weights = np.linalg.qr(weights)[0] if self._is_hermitian else weights / lengths(weights)
        return self._basis.vectors.times(weights)

    def restart(self, ritz: Ritz, kept: int) -> None:
        square, below = np.split(self._projection[: self._basis.size, : self.size], [self.size])
        if self._is_hermitian:
            square, weights = np.diag(ritz.values[:kept]), ritz.weights[:, :kept]
        else:
            with one_blas_thread():
                square, weights = self._best_of_schur(square, kept)
        shrunk = np.concatenate([square, below @ weights])
        self._basis.shrink(weights)
        self._projection[:], self.size, self._recent = 0, len(square), 0
        self._projection[: len(shrunk), : self.size] = shrunk

    def made_hermitian(self, ritz: Ritz, count: int, weigh: Callable[[Block], Asking[Block]]) -> Asking[Ritz]:
        """For an operator that is Hermitian in another inner product: real values, and vectors orthonormal in that."""
        import scipy.linalg

        self.restart(ritz, count)
        vectors = self._basis.vectors
        gram = vectors.overlaps((yield from weigh(vectors.times(np.eye(self.size)))), self.size)
        values, weights = scipy.linalg.eigh(gram @ self._projection[: self.size, : self.size], gram)
        order, self._is_hermitian = self._order(values), True
        return Ritz(np.append(values[order], ritz.values[self.size :].real), weights[:, order], ritz.residuals)

    def _best_of_schur(self, square: NDArray[Any], kept: int) -> tuple[NDArray[Any], NDArray[Any]]:
        """The leading block of a sorted Schur form, and its vectors. A real form keeps conjugate pairs together."""
        import scipy.linalg

        lapack: Any = scipy.linalg.get_lapack_funcs(("gees", "trsen"), [square])
        form, _, *parts, vectors, _, _ = lapack[0](lambda *_: False, square)
        is_kept = np.zeros(len(square), np.int32)
        is_kept[self._order(parts[0] + 1j * parts[1] if parts[1:] else parts[0])[:kept]] = 1
        form, vectors, *_, kept, _, _, _ = lapack[1](is_kept, form, vectors, job="N")
        kept += bool(form[kept:, :kept].any())  # LAPACK leaves values in place that are too close to swap
        return form[:kept, :kept], vectors[:, :kept]
