"""The operator that is iterated with, and what its eigenvalues stand for."""

from typing import Any

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import NDArray

from opsdialect._direct.living import factors_of
from opsdialect._eigen.requests import Asking, ask, finite
from opsdialect._eigen.tall import Block, lengths
from opsdialect.dialects.prim.eigen_calls import Product
from opsdialect.runtime.patterns.pattern import Pattern

_ROUNDINGS = 16
_NUDGES = 0, 1, 32, 1024
_MOST_MOVES, _MOST_SPREAD = 8, 1e3
_LEAST_DISTANCE = 256
"""In roundings, from the shift to an eigenvalue. Any nearer, the solves' errors pass for further copies of it."""


class Unshifted:
    """`inv(M) @ A`, whose eigenvalues are the problem's. Blocks have the width and the dtype of `like`."""

    def __init__(self, like: Block, has_mass: bool) -> None:
        self.like, self.has_mass, self.eps = like, has_mass, float(np.finfo(like.dtype).eps)
        self.is_given = has_mass
        """Whether it relies on an inverse that the program gives, which may be no good."""

    def times(self, product: Product, block: Block) -> Asking[Block]:
        return block if product is Product.M and not self.has_mass else (yield from ask(product, block, self.like))

    def weigh(self, block: Block) -> Asking[Block]:
        """`M @ block`, which is only lent until the next request."""
        is_whole = block.shape == self.like.shape
        return (yield Product.M, block) if is_whole else (yield from self.times(Product.M, block))

    def apply(self, block: Block, weighed: Block | None = None) -> Asking[Block]:
        """`weighed` is `M @ block`, if that is at hand."""
        image = yield from self.times(Product.A, block)
        return (yield from self.times(Product.INVERSE, image)) if self.has_mass else image

    def study(self, image: Block) -> Asking[None]:
        """Learn the problem's scale from the product with a random block."""
        yield from ()

    def eigenvalues(self, values: NDArray[Any]) -> NDArray[Any]:
        """The problem's, from the operator's."""
        return values

    def images(self, eigenvalues: NDArray[Any]) -> NDArray[Any]:
        """The inverse of `eigenvalues`."""
        return eigenvalues

    def judged(self, values: NDArray[Any]) -> NDArray[Any]:
        """What `which` speaks of."""
        return values

    def scale(self, values: NDArray[Any]) -> float:
        """How large the terms of `A @ v` are, beside `M @ v`."""
        return float(abs(values).max())

    def rounding(self, values: NDArray[Any], k: int) -> NDArray[Any]:
        """The residual that rounding explains, for each of the first values."""
        return np.full(k, _ROUNDINGS * self.eps * abs(values).max())

    def resolution(self, values: NDArray[Any], k: int) -> NDArray[Any]:
        """For each of the first values, the distance within which another counts as a copy."""
        return np.full(k, self.eps**0.75 * abs(values).max())

    def moves(self, values: NDArray[Any], k: int) -> bool:
        """Whether it has become a better operator, in view of these values."""
        return False

    def finish(self, values: NDArray[Any], vectors: Block) -> Asking[tuple[NDArray[Any], Block]]:
        """The problem's eigenpairs."""
        yield from ()
        return values, vectors


class Farthest(Unshifted):
    """For the eigenvalues farthest from `sigma`, which an inverse would only crowd together."""

    def __init__(self, like: Block, has_mass: bool, sigma: complex) -> None:
        super().__init__(like, has_mass)
        self._sigma = sigma

    def judged(self, values: NDArray[Any]) -> NDArray[Any]:
        return 1 / (values - self._sigma)  # type: ignore[no-any-return]


class Shifted(Unshifted):
    """`inv(A - shift * M) @ M`, with the program's inverse."""

    def __init__(self, like: Block, has_mass: bool, sigma: complex) -> None:
        super().__init__(like, has_mass)
        self.sigma = self.shift = sigma
        self.is_given = True
        self._scale = self._noise = 0.0

    def apply(self, block: Block, weighed: Block | None = None) -> Asking[Block]:
        return (yield from self._solve((yield from self.times(Product.M, block)) if weighed is None else weighed))

    def _solve(self, block: Block) -> Asking[Block]:
        return self.times(Product.INVERSE, block)

    def study(self, image: Block) -> Asking[None]:
        """A norm of `A` would overrate rows that the wanted vectors avoid, such as those of a penalty."""
        smooth = image[:, -1:] / (abs(image[:, -1]).max() or 1)
        signs = np.random.default_rng(0).integers(2, size=smooth.shape, dtype=np.int8) * 2 - 1
        terms = abs(smooth * (yield from self.times(Product.A, smooth * signs))).astype(np.float64)
        mass = float(abs(smooth * (yield from self.times(Product.M, smooth))).sum()) or 1
        self._scale, self._noise = terms.sum() / mass, lengths(terms)[0] / mass

    def eigenvalues(self, values: NDArray[Any]) -> NDArray[Any]:
        return self.shift + 1 / np.where(values == 0, np.finfo(float).tiny, values)

    def images(self, eigenvalues: NDArray[Any]) -> NDArray[Any]:
        return 1 / (eigenvalues - self.shift)  # type: ignore[no-any-return]

    def judged(self, values: NDArray[Any]) -> NDArray[Any]:
        """An eigenvalue at `sigma` itself is infinite, and on no side."""
        distances = self.eigenvalues(values) - self.sigma
        return np.where(abs(distances) <= self.eps**0.75 * self._noise, np.inf, 1 / distances)

    def scale(self, values: NDArray[Any]) -> float:
        return self._scale + abs(self.shift)

    def rounding(self, values: NDArray[Any], k: int) -> NDArray[Any]:
        """It may also be what rounding the elements of `A` explains, while that leaves most of the digits."""
        sizes, eps = abs(values[:k]), _ROUNDINGS * self.eps
        of_a = np.minimum(eps * self._scale * sizes, self.eps**0.7) * sizes
        return np.maximum(eps * np.maximum(sizes.max(), self._noise * sizes * sizes), of_a)  # type: ignore[no-any-return]

    def resolution(self, values: NDArray[Any], k: int) -> NDArray[Any]:
        sizes, largest = abs(values[:k]), self._noise + abs(self.eigenvalues(values[:k])).max()
        shares = np.minimum(self.eps**0.75 * largest * sizes, 0.5)
        return np.asarray(shares * sizes + _ROUNDINGS * self.eps * abs(values).max())

    def finish(self, values: NDArray[Any], vectors: Block) -> Asking[tuple[NDArray[Any], Block]]:
        return (yield from super().finish(self.eigenvalues(values), vectors))


class Factored(Shifted):
    """With factors of our own, so the shift is free to leave `sigma`. `A` and `M` are dense, or on one pattern."""

    def __init__(
        self, like: Block, has_mass: bool, sigma: complex, a: NDArray[Any], m: NDArray[Any], pattern: Pattern | None
    ) -> None:
        super().__init__(like, has_mass, sigma)
        self._a, self._m, self._pattern, self._moves = finite(a).copy(), finite(m).copy(), pattern, 0
        self.is_given = False
        self._factorise(sigma)

    def _factorise(self, shift: complex) -> None:
        """At the shift, or just below if that is singular."""
        for count in _NUDGES:
            self.shift = shift - (count * self._nudge(shift) if count else 0)
            self._factors = factors_of(self._a - self.shift * self._m, self._pattern)
            if (count or not self._factors.is_in_doubt) and self._factors.is_regular:
                return
        raise LinAlgError("A - sigma * M is singular for every sigma")

    def _nudge(self, shift: complex) -> float:
        a, m = (float(np.median(abs(x[x != 0]))) if x.any() else 1.0 for x in (self._a, self._m))
        return float(self.eps ** (2 / 3) * (a / m + abs(shift)))

    def _solve(self, block: Block) -> Asking[Block]:
        yield from ()
        x, is_accurate = self._factors.solve_quickly(block)
        if not is_accurate:
            raise LinAlgError(f"A - sigma * M is too unstable for an accurate result in {block.dtype}")
        return x  # type: ignore[no-any-return]

    def moves(self, values: NDArray[Any], k: int) -> bool:
        """An eigenvalue very near the shift would drown the others in its rounding errors."""
        least, most = abs(values[:k]).min(), min(_MOST_SPREAD, self.eps ** (-1 / 3))
        nearest = _LEAST_DISTANCE * self.eps * (self._noise + abs(self.shift))
        if self._moves == _MOST_MOVES:
            self.is_given = True  # the result is then verified
            return False
        if not least or abs(values).max() <= min(least * most, 1 / nearest if nearest else np.inf):
            return False
        steps = np.array([-4, -6, 4, 6]) * max(1 / (most * least), nearest)
        rooms = abs(self.eigenvalues(values)[:, None] - self.sigma - steps).min(axis=0) / abs(steps)
        self._moves += 1
        self._factorise(self.sigma + float(steps[np.argmax(np.minimum(rooms, 0.5))]))
        return True


class OnePart(Factored):
    """For a real problem and a complex shift: the real part of that operator, or the `imaginary` one."""

    def __init__(self, *arguments: Any, imaginary: bool) -> None:
        super().__init__(*arguments)
        self._turn = -1j if imaginary else 1

    def _solve(self, block: Block) -> Asking[Block]:
        x = yield from super()._solve(block.astype(self._factors.values.dtype))
        return np.ascontiguousarray((x * self._turn).real)

    def images(self, eigenvalues: NDArray[Any]) -> NDArray[Any]:
        own, mirrored = (self._turn / (x - self.shift) for x in (eigenvalues, eigenvalues.conj()))
        return (own + mirrored.conj()) / 2  # type: ignore[no-any-return]

    def judged(self, values: NDArray[Any]) -> NDArray[Any]:
        return values

    def moves(self, values: NDArray[Any], k: int) -> bool:
        return False

    def finish(self, values: NDArray[Any], vectors: Block) -> Asking[tuple[NDArray[Any], Block]]:
        """Two eigenvalues have each image, so the vectors must tell."""
        moved, weighed = (yield from self.times(Product.A, vectors)), (yield from self.times(Product.M, vectors))
        return (weighed.conj() * moved).sum(axis=0) / (abs(weighed) ** 2).sum(axis=0), vectors
