"""How an array's methods reach the code that carries them out.

`A @ x` and `np.sin(A)` trace, compile and run, and the code for that needs the array classes. So the classes cannot
import it. They call it through the one table below, which `opsdialect/__init__.py` provides before any array exists.
"""

from collections.abc import Callable, Mapping, Sequence
from types import FrameType
from typing import Any, NamedTuple

import numpy as np


class Operations(NamedTuple):
    method: Callable[..., Any]
    """`method(name, *operands, **attributes)`: an operator or a method, by the name of its op."""
    in_place: Callable[[str, Any, Any], Any]
    """`in_place(name, x, y)`: `x += y` and its kin, for a traced `x`."""
    assign: Callable[[Any, Any, Any], None]
    """`assign(x, key, values)`: `x[key] = values`, for a traced `x`."""
    copy: Callable[[Any], Any]
    """A traced value that changes apart from the given one."""
    numpy_method: Callable[..., Any]
    """A method that does what NumPy's function of the given name does."""
    numpy_ufunc: Callable[[np.ufunc, str, Sequence[Any], Mapping[str, Any]], Any]
    """`__array_ufunc__`."""
    numpy_function: Callable[[Callable[..., Any], Sequence[Any], Mapping[str, Any]], Any]
    """`__array_function__`."""
    array_namespace: Callable[[str | None], Any]
    """`__array_namespace__`."""
    explained: Callable[[Exception], Exception | None]
    """A better error for one that has ended a trace, if there is one."""
    class_seen_from: Callable[[Any, FrameType], type]
    """`__class__` of a stand-in, for the code that runs in that frame."""
    sparse_members: Mapping[str, Callable[..., Any]]
    """What the members that SciPy's sparse arrays have do."""
    before_tracing: Callable[[], None]
    """Prepares the libraries that dispatch by registration, and not by asking their argument."""


_provided: Operations


def provide(table: Operations) -> None:
    global _provided
    _provided = table


def operations() -> Operations:
    return _provided
