"""What a row of the suite is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

Namespace: TypeAlias = Any
"""One of the modules in `adapters`."""
Array: TypeAlias = Any
Function: TypeAlias = Callable[..., Any]

_SMALLEST_EXTENT = 6  # leaves the widest stencil an interior


class _Keys:
    def __getitem__(self, key: Any) -> Any:
        return key


s_ = _Keys()
"""Like `numpy.s_`, which `torch.compile` does not trace."""


class Draw:
    """Seeded inputs of one floating dtype."""

    def __init__(self, dtype: str) -> None:
        self._rng, self._dtype = np.random.default_rng(0), dtype

    def normal(self, *shape: int, spread: float = 1.0) -> Array:
        return (spread * self._rng.standard_normal(shape)).astype(self._dtype)

    def complex(self, *shape: int, spread: float = 1.0) -> Array:
        return self.normal(*shape, spread=spread) + 1j * self.normal(*shape, spread=spread)

    def weights(self, *shape: int) -> Array:
        """A product with these keeps the size of its elements."""
        return self.normal(*shape, spread=shape[-2] ** -0.5)

    def uniform(self, *shape: int, low: float = 0.0, high: float = 1.0) -> Array:
        return self._rng.uniform(low, high, shape).astype(self._dtype)

    def integers(self, *shape: int, below: int, dtype: str = "int64") -> Array:
        return self._rng.integers(0, below, shape).astype(dtype)


@dataclass(frozen=True)
class Program:
    name: str
    function: Function
    """Takes the namespace, the arrays, and then any counts, which are constants to a compiler."""
    extents: tuple[int, ...]
    """The work is in proportion to their product."""
    draw: Function
    """From a `Draw` and the extents to the function's arguments."""
    dtype: str
    variables: tuple[int, ...]
    """If there are any, the work is the function's value and its gradient for the arrays at these positions."""

    def inputs(self, scale: float) -> tuple[list[Array], list[int]]:
        factor = scale ** (1 / len(self.extents))
        extents = (max(_SMALLEST_EXTENT, round(extent * factor)) for extent in self.extents)
        arguments = self.draw(Draw(self.dtype), *extents)
        return [x for x in arguments if not isinstance(x, int)], [x for x in arguments if isinstance(x, int)]


class Family(list[Program]):
    def row(
        self,
        extents: tuple[int, ...],
        draw: Function,
        dtype: str = "float64",
        grad: tuple[int, ...] = (),
        tag: str = "",
    ) -> Callable[[Function], Function]:
        """A decorator that adds a row, named after the function."""

        def add(function: Function) -> Function:
            name = "_".join(filter(None, (function.__name__, tag, "grad" if grad else "")))
            self.append(Program(name, function, extents, draw, dtype, grad))
            return function

        return add
