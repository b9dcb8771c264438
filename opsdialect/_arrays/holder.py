"""What the lower layers need to know of an array whose elements are known while a function is traced."""

from typing import Any


class Holder:
    """Has a NumPy array or a SciPy matrix inside."""

    __slots__ = ()
    _held: Any


def plain(x: Any) -> Any:
    """What `x` holds, or else `x` itself."""
    return x._held if isinstance(x, Holder) else x
