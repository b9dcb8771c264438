"""The Array API standard 2024.12, as `__array_namespace__` gives it. Each function is a thin layer over NumPy's."""

import functools
import inspect
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from opsdialect._arrays.blame import at_users_line
from opsdialect._interop import array_api_signatures as standard
from opsdialect._interop.mirroring import Mirror
from opsdialect.ir.graph import MAX_RANK

_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12")
_LEFT_OUT_IF_NONE = ("append", "device", "prepend")
_Function = Callable[..., Any]
_np: Any = Mirror("numpy", np)


def _argsort(x: Any, *, axis: int, descending: bool, stable: bool) -> Any:
    if not descending:
        return _np.argsort(x, axis, stable=stable)
    return x.shape[axis] - 1 - _np.flip(_np.argsort(_np.flip(x, axis), axis, stable=stable), axis)


def _sort(x: Any, *, axis: int, descending: bool, stable: bool) -> Any:
    if not descending:
        return _np.sort(x, axis, stable=stable)
    return _np.flip(_np.sort(_np.flip(x, axis), axis, stable=stable), axis)


def _of_dtype(function: _Function) -> _Function:
    return lambda x, *rest: function(x if isinstance(x, type) else getattr(x, "dtype", x), *rest)


def _with_ddof(function: _Function) -> _Function:
    return lambda x, *, correction, **options: function(x, ddof=correction, **options)


def _as_list(function: _Function) -> _Function:
    return lambda *arrays, **options: list(function(*arrays, **options))


def _with_dtype(function: _Function) -> _Function:
    return lambda n, *, dtype, **options: _np.asarray(function(n, **options), dtype)


def _from_dlpack(x: Any, *, copy: bool | None, **options: Any) -> Any:
    is_ours = hasattr(x, "_trace")
    return _np.asarray(x if is_ours else np.from_dlpack(x), copy=copy, **options)


_UNLIKE_NUMPYS: dict[str, _Function] = {
    "argsort": _argsort,
    "sort": _sort,
    "from_dlpack": _from_dlpack,
    **{name: _of_dtype(getattr(np, name)) for name in ("can_cast", "finfo", "iinfo")},
    **{name: _with_ddof(getattr(_np, name)) for name in ("std", "var")},
    **{name: _as_list(getattr(_np, name)) for name in ("broadcast_arrays", "meshgrid")},
    **{name: _with_dtype(Mirror(f"numpy.fft.{name}", getattr(np.fft, name))) for name in ("fftfreq", "rfftfreq")},
}


def _with_signature(name: str, outline: _Function, function: _Function) -> _Function:
    signature = inspect.signature(outline)

    def standardised(*args: Any, **kwargs: Any) -> Any:
        try:
            (bound := signature.bind(*args, **kwargs)).apply_defaults()
        except TypeError as error:
            raise at_users_line(error, name) from None
        options = {key: x for key, x in bound.kwargs.items() if x is not None or key not in _LEFT_OUT_IF_NONE}
        result = function(*bound.args, **options)
        return _np.asarray(result) if isinstance(result, np.generic) else result

    standardised.__name__ = standardised.__qualname__ = name
    standardised.__signature__ = signature  # type: ignore[attr-defined]
    return standardised


def _module(library: ModuleType, outlines: dict[str, _Function]) -> ModuleType:
    module = ModuleType(library.__name__.replace("numpy", __name__), __doc__)
    for name, outline in ((name, outline) for names, outline in outlines.items() for name in names.split()):
        function = _UNLIKE_NUMPYS.get(name) or Mirror(f"{library.__name__}.{name}", getattr(library, name))
        setattr(module, name, _with_signature(name, outline, function))
    return module


class _Info:
    """What `__array_namespace_info__()` gives. The dtypes and the device are NumPy's."""

    def __init__(self) -> None:
        numpys = np.__array_namespace_info__()
        self.default_device, self.default_dtypes = numpys.default_device, numpys.default_dtypes
        self.dtypes = numpys.dtypes

    def devices(self) -> list[str]:
        """Later versions of the standard, which NumPy may follow, have a tuple."""
        return [self.default_device()]

    def capabilities(self) -> dict[str, Any]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": MAX_RANK}


@functools.cache
def _namespace() -> ModuleType:
    module = _module(np, standard.MAIN)
    vars(module).update(
        _Info().dtypes(),
        **{name: getattr(np, name) for name in ("e", "inf", "nan", "newaxis", "pi")},
        linalg=_module(np.linalg, standard.LINALG),
        fft=_module(np.fft, standard.FFT),
        __array_api_version__=_VERSIONS[-1],
        __array_namespace_info__=_Info,
    )
    return module


def namespace(api_version: str | None) -> ModuleType:
    if api_version not in (None, *_VERSIONS):
        raise at_users_line(ValueError(f"the Array API standard is supported up to {_VERSIONS[-1]}, not {api_version}"))
    return _namespace()
