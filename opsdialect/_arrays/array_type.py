"""What public functions give, for type checkers.

That may be an ndarray, a NumPy scalar, or a sparse, device or traced array. It depends on the arguments, and on whether
the call is traced, which a checker cannot know. So `Array` must pass for each kind, and each kind for an `Array`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

if TYPE_CHECKING:
    # With `Any` as a base it passes for every kind, and has their members. With the numbers as bases, a checker asks
    # it first about `2 * x`, which it would otherwise take for an int.
    class _EveryKind(np.ndarray[Any, Any], int, float, complex, Any):  # type: ignore[misc]
        def __getitem__(self, key: Any, /) -> Array: ...
        def __add__(self, other: Any, /) -> Array: ...

        __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = __add__
        __floordiv__ = __rfloordiv__ = __mod__ = __rmod__ = __matmul__ = __rmatmul__ = __add__
        __pow__ = __rpow__ = __add__  # type: ignore[assignment]  # no array takes a modulus

else:
    _EveryKind = object


class Array(Protocol, _EveryKind):  # type: ignore[misc]
    """A NumPy array or scalar, a `SparseArray`, a `DeviceArray`, or a traced value."""

    @property
    def ndim(self) -> int: ...

    @property
    def dtype(self) -> np.dtype[Any]: ...
