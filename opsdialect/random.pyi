# tools/document_api.py writes this file from the module and the declarations of its ops.
"""Random numbers without hidden state. A key is an integer; one key gives the same numbers on every device.

A key that is an argument is read at run time, so a new one never recompiles.
"""

from opsdialect._functions.arrays import split_key as split
from opsdialect._functions.arrays import uniform
from opsdialect.typing import Array, ArrayLike, DTypeLike, Shape

__all__ = ["bernoulli", "normal", "split", "uniform"]

def bernoulli(key: ArrayLike, p: ArrayLike = 0.5, shape: Shape | None = None) -> Array:
    """Booleans that are true with probability `p`, by default in its shape."""

def normal(key: ArrayLike, shape: Shape = (), dtype: DTypeLike | None = None) -> Array:
    """Normal numbers with mean 0 and variance 1, by default float64. Each part of a complex one has variance 1/2."""
