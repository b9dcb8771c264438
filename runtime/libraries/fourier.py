"""SciPy's fast Fourier, cosine and sine transforms, for compiled code."""

import platform
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opsdialect.runtime.host_calls import host_function
from opsdialect.runtime.native.library import runtime

_Array = NDArray[Any]

_FORWARD_NORMS = {"one": "backward", "root": "ortho", "size": "forward"}
_INVERSE_NORMS = {"one": "forward", "root": "ortho", "size": "backward"}
_FEWEST_TO_SHARE = 1 << 16
# The threads decide which lines SciPy transforms in lanes and which singly. Both round alike only without fused
# multiply-adds, and its builds for x86-64 have none.
_THREADS_KEEP_BITS = platform.machine() == "x86_64"


def _library() -> ModuleType:
    import scipy.fft  # it is slow to import, and most programs never need it

    return scipy.fft


def _transform(name: str, x: _Array, axes: tuple[int, ...], norm: str, **options: Any) -> _Array:
    has_many_lines = x.size >= _FEWEST_TO_SHARE and x.size not in x.shape
    workers = runtime().threads if has_many_lines and _THREADS_KEEP_BITS else 1
    return np.ascontiguousarray(getattr(_library(), name)(x, axes=axes, norm=norm, workers=workers, **options))


def _fourier(
    names: tuple[str, str], x: _Array, axes: tuple[int, ...], inverse: bool, by: str, **options: Any
) -> _Array:
    return _transform(names[inverse], x, axes, (_INVERSE_NORMS if inverse else _FORWARD_NORMS)[by], **options)


@host_function
def fft(x: _Array, *, axes: tuple[int, ...], inverse: bool, divisor: str) -> _Array:
    return _fourier(("fftn", "ifftn"), x, axes, inverse, divisor)


@host_function
def fft_from_real(x: _Array, *, axes: tuple[int, ...], inverse: bool, divisor: str) -> _Array:
    return _fourier(("rfftn", "ihfftn"), x, axes, inverse, divisor)


@host_function
def fft_to_real(x: _Array, *, axes: tuple[int, ...], inverse: bool, divisor: str, length: tuple[int]) -> _Array:
    lengths = (*(x.shape[axis] for axis in axes[:-1]), *length)
    return _fourier(("hfftn", "irfftn"), x, axes, inverse, divisor, s=lengths)


@host_function
def trigonometric_transform(
    x: _Array, *, axes: tuple[int, ...], sine: bool, type: int, divisor: str, orthogonal: bool
) -> _Array:
    # SciPy ignores `orthogonalize` for complex numbers, so their parts go as one more axis.
    parts, name = x[..., None].view(x.real.dtype) if x.dtype.kind == "c" else x, "dstn" if sine else "dctn"
    result = _transform(name, parts, axes, _FORWARD_NORMS[divisor], type=type, orthogonalize=orthogonal)
    return result.view(x.dtype).reshape(x.shape)
