"""`scipy.signal`, with compiled forms of the names in `__all__`. All other names are SciPy's own."""

from opsdialect._interop.mirroring import rest_of as _rest_of

__all__: list[str] = []
__getattr__ = _rest_of("scipy.signal")
