"""`scipy.fft`, with compiled forms of the names in `__all__`. All other names are SciPy's own."""

from opsdialect._functions.fourier import AS_IN_SCIPY as _COMPILED
from opsdialect._interop.mirroring import mirrored as _mirrored
from opsdialect._interop.mirroring import rest_of as _rest_of

__all__ = [
    "dct",
    "dctn",
    "dst",
    "dstn",
    "fft",
    "fft2",
    "fftfreq",
    "fftn",
    "fftshift",
    "hfft",
    "hfft2",
    "hfftn",
    "idct",
    "idctn",
    "idst",
    "idstn",
    "ifft",
    "ifft2",
    "ifftn",
    "ifftshift",
    "ihfft",
    "ihfft2",
    "ihfftn",
    "irfft",
    "irfft2",
    "irfftn",
    "rfft",
    "rfft2",
    "rfftfreq",
    "rfftn",
]
__getattr__ = _rest_of("scipy.fft")

dct = _mirrored("scipy.fft.dct", _COMPILED["dct"])
dctn = _mirrored("scipy.fft.dctn", _COMPILED["dctn"])
dst = _mirrored("scipy.fft.dst", _COMPILED["dst"])
dstn = _mirrored("scipy.fft.dstn", _COMPILED["dstn"])
fft = _mirrored("scipy.fft.fft", _COMPILED["fft"])
fft2 = _mirrored("scipy.fft.fft2", _COMPILED["fft2"])
fftfreq = _mirrored("scipy.fft.fftfreq", _COMPILED["fftfreq"])
fftn = _mirrored("scipy.fft.fftn", _COMPILED["fftn"])
fftshift = _mirrored("scipy.fft.fftshift", _COMPILED["fftshift"])
hfft = _mirrored("scipy.fft.hfft", _COMPILED["hfft"])
hfft2 = _mirrored("scipy.fft.hfft2", _COMPILED["hfft2"])
hfftn = _mirrored("scipy.fft.hfftn", _COMPILED["hfftn"])
idct = _mirrored("scipy.fft.idct", _COMPILED["idct"])
idctn = _mirrored("scipy.fft.idctn", _COMPILED["idctn"])
idst = _mirrored("scipy.fft.idst", _COMPILED["idst"])
idstn = _mirrored("scipy.fft.idstn", _COMPILED["idstn"])
ifft = _mirrored("scipy.fft.ifft", _COMPILED["ifft"])
ifft2 = _mirrored("scipy.fft.ifft2", _COMPILED["ifft2"])
ifftn = _mirrored("scipy.fft.ifftn", _COMPILED["ifftn"])
ifftshift = _mirrored("scipy.fft.ifftshift", _COMPILED["ifftshift"])
ihfft = _mirrored("scipy.fft.ihfft", _COMPILED["ihfft"])
ihfft2 = _mirrored("scipy.fft.ihfft2", _COMPILED["ihfft2"])
ihfftn = _mirrored("scipy.fft.ihfftn", _COMPILED["ihfftn"])
irfft = _mirrored("scipy.fft.irfft", _COMPILED["irfft"])
irfft2 = _mirrored("scipy.fft.irfft2", _COMPILED["irfft2"])
irfftn = _mirrored("scipy.fft.irfftn", _COMPILED["irfftn"])
rfft = _mirrored("scipy.fft.rfft", _COMPILED["rfft"])
rfft2 = _mirrored("scipy.fft.rfft2", _COMPILED["rfft2"])
rfftfreq = _mirrored("scipy.fft.rfftfreq", _COMPILED["rfftfreq"])
rfftn = _mirrored("scipy.fft.rfftn", _COMPILED["rfftn"])
