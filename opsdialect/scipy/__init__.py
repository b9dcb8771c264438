"""SciPy's modules, with compiled and differentiable forms of many names. Import one in place of SciPy's own.

Outside a trace, on NumPy's and SciPy's arrays, every function is SciPy's.
"""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from opsdialect.scipy import fft, linalg, signal, special

__all__ = ["fft", "linalg", "signal", "special"]


def __getattr__(name: str) -> ModuleType:
    """Each is imported on first use, as in SciPy."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}; for the rest, import scipy itself")
    return importlib.import_module(f"{__name__}.{name}")
