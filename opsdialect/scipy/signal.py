"""`scipy.signal`, with compiled forms of the names in `__all__`. All other names are SciPy's own."""

from opsdialect._functions import convolution as _compiled
from opsdialect._interop.mirroring import mirrored as _mirrored
from opsdialect._interop.mirroring import rest_of as _rest_of

__all__ = ["convolve", "convolve2d", "correlate", "correlate2d", "fftconvolve"]
__getattr__ = _rest_of("scipy.signal")

convolve = _mirrored("scipy.signal.convolve", _compiled.convolve)
convolve2d = _mirrored("scipy.signal.convolve2d", _compiled.convolve2d)
correlate = _mirrored("scipy.signal.correlate", _compiled.correlate)
correlate2d = _mirrored("scipy.signal.correlate2d", _compiled.correlate2d)
fftconvolve = _mirrored("scipy.signal.fftconvolve", _compiled.fftconvolve)
