"""The compiled forms of `scipy.fft` and `scipy.signal`."""

from opsdialect._forms.registry import form
from opsdialect._functions import convolution
from opsdialect._functions.fourier import AS_IN_SCIPY

for _name, _function in AS_IN_SCIPY.items():
    form(f"scipy.fft.{_name}")(_function)
for _name in ("convolve", "convolve2d", "correlate", "correlate2d", "fftconvolve"):
    form(f"scipy.signal.{_name}")(getattr(convolution, _name))
