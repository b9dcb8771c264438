"""Which values are wanted, when they have converged, and whether a copy of one may be missing.

A Krylov space holds as many copies of an eigenvalue as it began with random vectors. So if it holds that many of a
wanted one, the search begins again with more.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import NDArray

from opsdialect._eigen.arnoldi import Arnoldi, Ritz
from opsdialect._eigen.basis import Basis
from opsdialect._eigen.requests import Asking, finite
from opsdialect._eigen.tall import Block, Tall
from opsdialect._eigen.transforms import Shifted, Unshifted
from opsdialect.dialects.prim.eigen_calls import Product
from opsdialect.ir.errors import ConvergenceError

_FEWEST_BLOCKS, _MOST_BLOCKS, _MOST_BYTES = 6, 16, 1 << 28
"""A basis has room for so many blocks beside the wanted vectors: the most, unless they take more than those bytes."""
_KEPT_SHARE = 0.4
"""Of the unwanted vectors, at a restart."""
_SETTLED_SHARE = 0.1
"""Of its distance from the wanted values, the residual with which another counts as staying behind them."""
_MOST_DIGITS_A_STEP = 3
_MOST_GROWTH = 1e3
"""Vectors that grow more, though their length stays 1, have parts that a singular `M` cannot see."""


class Found(NamedTuple):
    """The results of `prim.eigen_results`."""

    values: NDArray[Any]
    vectors: Block
    leaders: NDArray[np.int64]
    is_split: NDArray[np.bool_]
    beyond: NDArray[Any]
    scale: NDArray[Any]


def _ranked(which: str, x: NDArray[Any], is_real: bool) -> NDArray[np.int64]:
    """Best first. The second letter names a measure, and the first says whether large or small ones are best."""
    if which == "BE":
        ascending = np.argsort(x.real, kind="stable")
        return np.stack([ascending[::-1], ascending], axis=1).ravel()[: len(x)]
    measure = abs(x) if which[1] == "M" else x.real if which[1] in "AR" else abs(x.imag) if is_real else x.imag
    scores = np.where(np.isinf(x) & (which != "SM"), np.inf, measure if which[0] == "L" else -measure)
    return np.lexsort((-abs(x), -scores))


@dataclass
class Search:
    operator: Unshifted
    k: int
    which: str
    is_hermitian: bool
    start: NDArray[Any]
    """The first vector to begin with, unless it is zero."""
    targets: NDArray[Any]
    """If there are any, the eigenvalues to find, which an earlier search has chosen."""
    tol: float
    maxiter: int
    ncv: int

    def run(self) -> Asking[Found]:
        self._random, self._restarts, width = np.random.default_rng(0), 0, self.operator.like.shape[1]
        self._is_lanczos = self.is_hermitian
        """Whether the basis is orthonormal in the inner product of `M`. A singular one does not allow that."""
        while True:
            if (converged := (yield from self._converge(width))) is None:
                continue
            arnoldi, ritz = converged
            are_copies = self._copies(ritz.values)
            if arnoldi.is_complete or not self._may_lack_copies(ritz, are_copies, width):
                return (yield from self._found(arnoldi, ritz, are_copies))
            width = min(2 * width, self.k + 2)

    def _draw(self, count: int) -> Block:
        like = self.operator.like
        parts = self._random.random((len(like), count * (1 + np.iscomplexobj(like))), like.real.dtype)
        return (parts - 0.5).view(like.dtype)

    def _order(self, values: NDArray[Any]) -> NDArray[np.int64]:
        order = _ranked(self.which, self.operator.judged(values), not np.iscomplexobj(self.operator.like))
        if len(self.targets):  # `which` may rank several alike, such as a conjugate pair
            import scipy.optimize

            distances = abs(self.operator.images(self.targets)[:, None] - values[order])
            matched = order[scipy.optimize.linear_sum_assignment(distances)[1]]
            return np.concatenate([matched, order[~np.isin(order, matched)]])
        return order

    def _room(self, width: int) -> int:
        if self.ncv:
            return min(max(self.ncv, self.k + 4 * width), len(self.start) + 2 * width)
        blocks = min(max(_MOST_BYTES // (width * self.start.nbytes), _FEWEST_BLOCKS), _MOST_BLOCKS)
        return min(max(2 * self.k + 4 * width, self.k + blocks * width), len(self.start) + 2 * width)

    def _converge(self, width: int) -> Asking[tuple[Arnoldi, Ritz] | None]:
        """From a new block of that width. It gives None if it has learnt to begin in a better way."""
        operator, k, rows, room = self.operator, self.k, len(self.start), self._room(width)
        weighs = self._is_lanczos and operator.has_mass
        basis = Basis(self._draw, room, operator.weigh if weighs else None)
        block, arnoldi = self._draw(min(width, rows)), Arnoldi(basis, room, self._order, self._is_lanczos)
        if self.start.any():
            block[:, 0] = self.start / abs(self.start).max()
        yield from basis.extend(block)
        next_look, first_size = 2 * max(k, width), _size(basis.last[0])
        may_be_singular = weighs and isinstance(operator, Shifted)
        while not arnoldi.is_complete:
            image = yield from operator.apply(basis.last[0], basis.last[1] if weighs else None)
            if not arnoldi.size:
                yield from operator.study(image)
            yield from arnoldi.step(image)
            if may_be_singular and basis.size < rows and not 0 < _size(basis.last[0]) < _MOST_GROWTH * first_size:
                self._is_lanczos = False
                return None
            is_worth_a_look = next_look <= arnoldi.size <= (rows * width) ** 0.5
            if not (is_worth_a_look or arnoldi.is_full or arnoldi.is_complete) or arnoldi.size < k:
                continue
            if operator.moves((ritz := arnoldi.ritz()).values, k):
                return None
            if ((excess := self._excess(arnoldi, ritz)) <= 1).all():
                return arnoldi, ritz
            if arnoldi.is_full:
                self._restarts += 1
                if self._restarts >= self.maxiter:
                    yield from self._fail(arnoldi, ritz, int((excess <= 1).sum()))
                arnoldi.restart(ritz, min(k + int((arnoldi.size - k) * _KEPT_SHARE), arnoldi.size - width - 2))
            next_look = arnoldi.size + width * int(min(np.log10(excess.max()), 16) / _MOST_DIGITS_A_STEP + 1)
        raise LinAlgError(f"M has the rank {arnoldi.size}, so there are not {k} finite eigenvalues")

    def _excess(self, arnoldi: Arnoldi, ritz: Ritz) -> NDArray[Any]:
        """Each wanted value's residual, over what it may be."""
        sizes = abs(ritz.values)
        allowed = np.maximum(self.tol * sizes[: self.k], self.operator.rounding(ritz.values, self.k))
        if self._is_lanczos and arnoldi.asymmetry > self.operator.eps**0.25 * sizes.max() + 64 * allowed.max():
            raise LinAlgError("the problem is not Hermitian; eigs takes any other")
        allowed = np.maximum(allowed, np.finfo(float).tiny)
        excess: NDArray[Any] = ritz.residuals[: self.k] / allowed
        if self.start.any() and len(sizes) > self.k:
            # A given start may be an eigenvector already, and the wrong one. So the next value must have settled too.
            gap = abs(ritz.values[self.k] - ritz.values[: self.k]).min()
            excess[-1] = max(excess[-1], ritz.residuals[self.k] / max(_SETTLED_SHARE * gap, allowed[-1]))
        return excess

    def _copies(self, values: NDArray[Any]) -> NDArray[np.bool_]:
        """For each wanted value, those that count as the same."""
        wanted = values[: self.k]
        errors = self.tol ** (1.5 if self.is_hermitian else 1) * abs(wanted)
        return abs(wanted[:, None] - values) <= (self.operator.resolution(values, self.k) + errors)[:, None]  # type: ignore[no-any-return]

    def _may_lack_copies(self, ritz: Ritz, are_copies: NDArray[np.bool_], width: int) -> bool:
        """Further copies are of no use where `k` already leaves one out."""
        values, residuals = ritz.values[: self.k], ritz.residuals[: self.k]
        may_be_copies = are_copies[:, : self.k] | (abs(values[:, None] - values) <= residuals[:, None] + residuals)
        is_saturated = may_be_copies.sum(axis=1) >= width - self.start.any()
        return bool((is_saturated & ~are_copies[:, self.k :].any(axis=1)).any())

    def _pairs(self, arnoldi: Arnoldi, ritz: Ritz) -> Asking[tuple[NDArray[Any], Block]]:
        operator = self.operator
        if is_detour := self.is_hermitian and not self._is_lanczos:
            ritz = yield from arnoldi.made_hermitian(ritz, self.k, operator.weigh)
        vectors = arnoldi.vectors(ritz, self.k, isinstance(operator, Shifted) and not is_detour)
        if operator.has_mass and not self.is_hermitian:
            squares = (vectors.conj() * (yield from operator.times(Product.M, vectors))).sum(axis=0, dtype=complex)
            vectors = vectors / np.sqrt(abs(squares)).astype(vectors.real.dtype)
        return (yield from operator.finish(ritz.values[: self.k], _with_fixed_phases(vectors)))

    def _fail(self, arnoldi: Arnoldi, ritz: Ritz, converged: int) -> Asking[None]:
        residual = float((ritz.residuals / abs(ritz.values))[: self.k].max())
        message = f"only {converged} of {self.k} values converged: the relative residual is {residual:.3g} after"
        pairs = yield from self._pairs(arnoldi, ritz)
        raise ConvergenceError(f"{message} {self._restarts} restarts", residual, self._restarts, pairs)

    def _found(self, arnoldi: Arnoldi, ritz: Ritz, are_copies: NDArray[np.bool_]) -> Asking[Found]:
        values, vectors = yield from self._pairs(arnoldi, ritz)
        if self.operator.is_given or self.is_hermitian != self._is_lanczos:
            yield from self._verify(values, vectors)
        order = np.argsort(values.real, kind="stable") if self.is_hermitian else np.arange(self.k)
        leaders, pairs = np.arange(self.k), are_copies[np.ix_(order, order)]
        for later, earlier in np.argwhere(np.tril(pairs | pairs.T, -1)):
            leaders[later] = leaders[earlier]
        others, scale = ritz.values[~are_copies.any(axis=0)], self.operator.scale(ritz.values)
        beyond = self.operator.eigenvalues(others[:1])[0] if len(others) else 2 * abs(values).max() + (scale or 1)
        beyond = beyond.real if self.is_hermitian else beyond
        dtype = vectors.real.dtype if self.is_hermitian else vectors.dtype
        return Found(
            values[order].astype(dtype),
            vectors if (order == np.arange(self.k)).all() else vectors.take(order, axis=1),
            leaders,
            np.asarray(are_copies[order, self.k :].any(axis=1)),
            np.array(beyond, dtype),
            np.array(scale, vectors.real.dtype),
        )

    def _verify(self, values: NDArray[Any], vectors: Block) -> Asking[None]:
        """The iteration converges for any inverse, also for that of another matrix."""
        block = np.concatenate([vectors, self._draw(1) * abs(vectors).max()], axis=1)
        moved = finite((yield from self.operator.times(Product.A, block)))
        residuals = moved[:, :-1] - (yield from self.operator.times(Product.M, vectors)) * values
        residual = float(abs(residuals).max() / (abs(moved).max() or 1))
        if not residual <= 100 * max(self.tol, self.operator.eps**0.55):
            message = f"the eigenvectors have the relative residual {residual:.3g}, so the inverse is not accurate"
            raise ConvergenceError(message, residual, self._restarts, (values, vectors))


def _size(block: Block) -> float:
    return float(max(block.real.max(initial=0), -block.real.min(initial=0)))


def _with_fixed_phases(vectors: Block) -> Block:
    """A weighted sum of each is positive. The weights are random, since symmetry could make a plain sum zero."""
    weights = np.random.default_rng(1).random((len(vectors), 1)).astype(vectors.dtype)
    sums = Tall(vectors).overlaps(weights, vectors.shape[1])[:, 0]
    return Tall(vectors).times(np.diag(np.where(sums == 0, 1, sums / abs(sums))))
