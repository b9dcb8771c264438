"""A backend of `scipy.fft`, through which its own functions reach the compiled ones. Plain arrays pass it by."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

from opsdialect._arrays.methods import ArrayMethods
from opsdialect._functions.fourier import AS_IN_SCIPY


class _Backend:
    __ua_domain__: ClassVar[str] = "numpy.scipy.fft"

    @staticmethod
    def __ua_function__(method: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any], /) -> Any:
        if not isinstance(args[0] if args else kwargs.get("x"), ArrayMethods) or method.__name__ not in AS_IN_SCIPY:
            return NotImplemented
        return AS_IN_SCIPY[method.__name__](*args, **kwargs)


def register() -> None:
    """What `scipy.fft.register_backend` does, without the long import of `scipy.fft`."""
    try:
        from scipy._lib.uarray import register_backend
    except ImportError:  # a SciPy without backends refuses traced values, and `opsdialect.scipy.fft` still takes them
        return
    register_backend(_Backend())
