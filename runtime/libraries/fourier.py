"""SciPy's fast Fourier, cosine and sine transforms, for compiled code."""

import platform
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opsdialect.runtime.native.library import runtime

_Array = NDArray[Any]

_NORMS = {
    False: {"one": "backward", "root": "ortho", "size": "forward"},
    True: {"one": "forward", "root": "ortho", "size": "backward"},
}
"""SciPy's name for each divisor, in a forward and in an inverse transform."""
_FEWEST_TO_SHARE = 1 << 16
_CLASHING_STRIDE, _CLASHING_BYTES, _GAP = 2048, 1 << 20, 4
# The threads decide which lines SciPy transforms in lanes and which singly. Both round alike only without fused
# multiply-adds, and its builds for x86-64 have none.
_THREADS_KEEP_BITS = platform.machine() == "x86_64"


def _transform(name: str, x: _Array, axes: tuple[int, ...], norm: str, **options: Any) -> _Array:
    import scipy.fft  # it is slow to import, and most programs never need it

    has_many_lines = x.size >= _FEWEST_TO_SHARE and x.size not in x.shape
    workers = runtime().threads if has_many_lines and _THREADS_KEEP_BITS else 1
    result: _Array = getattr(scipy.fft, name)(x, axes=axes, norm=norm, workers=workers, **options)
    return result


def _in_place(name: str, x: _Array, axes: tuple[int, ...], norm: str, **options: Any) -> None:
    """The elements of a column that lie a power of two apart evict each other from the cache, so rows get a gap."""
    work = x
    if x.nbytes >= _CLASHING_BYTES and min(axes) < x.ndim - 1 and x.shape[-1] * x.itemsize % _CLASHING_STRIDE == 0:
        work = np.empty((*x.shape[:-1], x.shape[-1] + _GAP), x.dtype)[..., :-_GAP]
        work[...] = x
    result = _transform(name, work, axes, norm, overwrite_x=True, **options)
    if not np.may_share_memory(x, result):
        x[...] = result


def fft(x: _Array, axes: tuple[int, ...], inverse: bool, divisor: str) -> _Array:
    _in_place("ifftn" if inverse else "fftn", x, axes, _NORMS[inverse][divisor])
    return x


def fft_from_real(x: _Array, axes: tuple[int, ...], inverse: bool, divisor: str) -> _Array:
    return np.ascontiguousarray(_transform("ihfftn" if inverse else "rfftn", x, axes, _NORMS[inverse][divisor]))


def fft_to_real(x: _Array, axes: tuple[int, ...], inverse: bool, divisor: str, shape: tuple[int, ...]) -> _Array:
    name, lengths = "irfftn" if inverse else "hfftn", [shape[axis] for axis in axes]
    return np.ascontiguousarray(_transform(name, x, axes, _NORMS[inverse][divisor], s=lengths))


def trigonometric_transform(
    x: _Array, *, axes: tuple[int, ...], sine: bool, type: int, divisor: str, orthogonal: bool
) -> _Array:
    # SciPy ignores `orthogonalize` for complex numbers, so their parts go one by one.
    for part in (x.real, x.imag) if x.dtype.kind == "c" else (x,):
        _in_place("dstn" if sine else "dctn", part, axes, _NORMS[False][divisor], type=type, orthogonalize=orthogonal)
    return x
