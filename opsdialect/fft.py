"""Discrete Fourier, cosine and sine transforms."""

from opsdialect._functions.fourier import fftfreq, rfftfreq
from opsdialect._interop.naming import publish as _publish

__all__ = ["fftfreq", "rfftfreq"]
__all__ += _publish(globals())
