"""A backend of `scipy.fft`, through which its own functions reach ours. All but traced values pass it by."""

import functools
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

from opsdialect._frontend.tracing.traced import Traced
from opsdialect._functions.fourier import AS_IN_SCIPY
from opsdialect.runtime.native.llvm import compiling


class _Backend:
    __ua_domain__: ClassVar[str] = "numpy.scipy.fft"

    @staticmethod
    def __ua_function__(method: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any], /) -> Any:
        if not isinstance(args[0] if args else kwargs.get("x"), Traced) or method.__name__ not in AS_IN_SCIPY:
            return NotImplemented
        return AS_IN_SCIPY[method.__name__](*args, **kwargs)


def register() -> None:
    """Once the program uses SciPy. One that does not is spared its import."""
    if "scipy" in sys.modules:
        _register_once()


@functools.cache
def _register_once() -> None:
    """What `scipy.fft.register_backend` does, without the long import of `scipy.fft`."""
    try:
        with compiling:  # a fork must not come amid an import
            from scipy._lib.uarray import register_backend
    except ImportError:  # a SciPy without backends refuses traced values, and `opsdialect.scipy.fft` still takes them
        return
    register_backend(_Backend())
