"""The functions of the Array API standard 2024.12. Each lambda stands for the signature of those that its key names."""

from collections.abc import Callable

_UNARY = """
    abs acos acosh asin asinh atan atanh bitwise_invert ceil conj cos cosh exp expm1 floor imag isfinite isinf isnan log
    log10 log1p log2 logical_not matrix_transpose negative nonzero positive real reciprocal round sign signbit sin sinh
    sqrt square tan tanh trunc unique_all unique_counts unique_inverse unique_values
"""
_BINARY = """
    add atan2 bitwise_and bitwise_left_shift bitwise_or bitwise_right_shift bitwise_xor copysign divide equal
    floor_divide greater greater_equal hypot less less_equal logaddexp logical_and logical_or logical_xor matmul maximum
    minimum multiply nextafter not_equal pow remainder subtract
"""

MAIN: dict[str, Callable[..., object]] = {
    _UNARY: lambda x, /: ...,
    _BINARY: lambda x1, x2, /: ...,
    "clip": lambda x, /, min=None, max=None: ...,
    "where": lambda condition, x1, x2, /: ...,
    # Creation
    "arange": lambda start, /, stop=None, step=1, *, dtype=None, device=None: ...,
    "asarray": lambda obj, /, *, dtype=None, device=None, copy=None: ...,
    "empty ones zeros": lambda shape, *, dtype=None, device=None: ...,
    "empty_like ones_like zeros_like": lambda x, /, *, dtype=None, device=None: ...,
    "eye": lambda n_rows, n_cols=None, /, *, k=0, dtype=None, device=None: ...,
    "from_dlpack": lambda x, /, *, device=None, copy=None: ...,
    "full": lambda shape, fill_value, *, dtype=None, device=None: ...,
    "full_like": lambda x, /, fill_value, *, dtype=None, device=None: ...,
    "linspace": lambda start, stop, /, num, *, dtype=None, device=None, endpoint=True: ...,
    "meshgrid": lambda *arrays, indexing="xy": ...,
    "tril triu": lambda x, /, *, k=0: ...,
    # Dtypes
    "astype": lambda x, dtype, /, *, copy=True, device=None: ...,
    "can_cast": lambda from_, to, /: ...,
    "finfo iinfo": lambda type, /: ...,
    "isdtype": lambda dtype, kind: ...,
    "result_type": lambda *arrays_and_dtypes: ...,
    # Shapes and indices
    "broadcast_arrays": lambda *arrays: ...,
    "broadcast_to": lambda x, /, shape: ...,
    "concat stack": lambda arrays, /, *, axis=0: ...,
    "expand_dims": lambda x, /, axis=0: ...,
    "flip": lambda x, /, *, axis=None: ...,
    "moveaxis": lambda x, source, destination, /: ...,
    "permute_dims": lambda x, /, axes: ...,
    "repeat": lambda x, repeats, /, *, axis=None: ...,
    "reshape": lambda x, /, shape, *, copy=None: ...,
    "roll": lambda x, /, shift, *, axis=None: ...,
    "squeeze": lambda x, /, axis: ...,
    "take": lambda x, indices, /, *, axis=None: ...,
    "take_along_axis": lambda x, indices, /, *, axis=-1: ...,
    "tile": lambda x, repetitions, /: ...,
    "unstack": lambda x, /, *, axis=0: ...,
    # Along axes
    "all any argmax argmin count_nonzero max mean min": lambda x, /, *, axis=None, keepdims=False: ...,
    "argsort sort": lambda x, /, *, axis=-1, descending=False, stable=True: ...,
    "cumulative_prod cumulative_sum": lambda x, /, *, axis=None, dtype=None, include_initial=False: ...,
    "diff": lambda x, /, *, axis=-1, n=1, prepend=None, append=None: ...,
    "prod sum": lambda x, /, *, axis=None, dtype=None, keepdims=False: ...,
    "searchsorted": lambda x1, x2, /, *, side="left", sorter=None: ...,
    "std var": lambda x, /, *, axis=None, correction=0.0, keepdims=False: ...,
    "tensordot": lambda x1, x2, /, *, axes=2: ...,
    "vecdot": lambda x1, x2, /, *, axis=-1: ...,
}

LINALG: dict[str, Callable[..., object]] = {
    "cholesky": lambda x, /, *, upper=False: ...,
    "cross vecdot": lambda x1, x2, /, *, axis=-1: ...,
    "det eigh eigvalsh inv matrix_transpose slogdet svdvals": lambda x, /: ...,
    "diagonal": lambda x, /, *, offset=0: ...,
    "matmul outer solve": lambda x1, x2, /: ...,
    "matrix_norm": lambda x, /, *, keepdims=False, ord="fro": ...,
    "matrix_power": lambda x, n, /: ...,
    "matrix_rank pinv": lambda x, /, *, rtol=None: ...,
    "qr": lambda x, /, *, mode="reduced": ...,
    "svd": lambda x, /, *, full_matrices=True: ...,
    "tensordot": lambda x1, x2, /, *, axes=2: ...,
    "trace": lambda x, /, *, offset=0, dtype=None: ...,
    "vector_norm": lambda x, /, *, axis=None, keepdims=False, ord=2: ...,
}

FFT: dict[str, Callable[..., object]] = {
    "fft hfft ifft ihfft irfft rfft": lambda x, /, *, n=None, axis=-1, norm="backward": ...,
    "fftn ifftn irfftn rfftn": lambda x, /, *, s=None, axes=None, norm="backward": ...,
    "fftfreq rfftfreq": lambda n, /, *, d=1.0, dtype=None, device=None: ...,
    "fftshift ifftshift": lambda x, /, *, axes=None: ...,
}
