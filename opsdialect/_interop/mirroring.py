"""Modules that stand in for NumPy's and SciPy's. On plain values, each name does what the library's own does."""

import functools
import importlib
import importlib.util
import operator
import pkgutil
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import numpy as np

from opsdialect._arrays.holder import plain
from opsdialect._arrays.methods import ArrayMethods
from opsdialect._forms.registry import look_up
from opsdialect._frontend.calling.advice import FROZEN_DRAW, warn
from opsdialect._frontend.tracing.known import evaluate
from opsdialect._frontend.tracing.trace import current_trace
from opsdialect._functions.sparse_entries import class_stood_for
from opsdialect._interop.frozen_distributions import compiled_methods, freeze
from opsdialect._interop.numpy_dispatch import call_form, call_ufunc

_OURS = "opsdialect."
_INDEXED = {"numpy.c_", "numpy.mgrid", "numpy.ogrid", "numpy.r_"}
_PLAIN = frozenset((bool, complex, float, int, str, type(None), np.complex128, np.float64, np.int64, np.ndarray))
_DRAW_NOTHING = {"get_bit_generator", "get_state", "seed", "set_bit_generator", "set_state"}


def _draws(name: str) -> bool:
    module, _, last = name.rpartition(".")
    if module == "scipy.sparse":
        return last.startswith("rand")
    return last == "rvs" or (name.startswith("numpy.random.") and last not in _DRAW_NOTHING)


def _is_our_sparse(x: object) -> bool:
    return isinstance(x, ArrayMethods) and x._is_sparse


def _follows_the_array_api(name: str) -> bool:
    """Whether SciPy's own function is the one to trace: it has no compiled form, and SCIPY_ARRAY_API is set."""
    is_set = getattr(sys.modules.get("scipy._lib._array_api"), "SCIPY_ARRAY_API", False)
    return bool(is_set) and name.startswith("scipy.") and look_up(name) is None and current_trace() is not None


def _as_known(x: Any) -> Any:
    return evaluate("asarray", np.asarray, np.asarray, [x]) if isinstance(x, np.ndarray | np.generic) else x


class Mirror:
    """A library's function, or its class or other object that has a compiled form."""

    def __init__(self, name: str, own: Any) -> None:
        functools.update_wrapper(self, own, updated=())
        self._name, self._own = name, own
        self.__module__, _, self.__name__ = f"{_OURS}{name}".rpartition(".")
        self._dispatches = name.startswith("numpy.")

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if current_trace() is None and (self._dispatches or _PLAIN.issuperset(map(type, (*args, *kwargs.values())))):
            return self._own(*args, **kwargs)
        return self._apply(self._own, [x._own if isinstance(x, Mirror) else x for x in args], kwargs)

    def __getitem__(self, key: Any) -> Any:
        return self._apply(functools.partial(operator.getitem, self._own), [key], {})

    def _apply(self, own: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        found = look_up(self._name)
        if current_trace() is None:
            if found is None:
                return own(*map(plain, args), **kwargs)
        elif found and found.always:
            return self._compiled(*args, **kwargs)
        elif _draws(self._name):
            warn(FROZEN_DRAW)
        return evaluate(self.__name__, own, self._compiled, args, kwargs)

    def _compiled(self, /, *args: Any, **kwargs: Any) -> Any:
        if isinstance(self._own, np.ufunc):
            inputs, outputs = args[: self._own.nin], args[self._own.nin :]
            return call_ufunc(self._own, "__call__", inputs, {**kwargs, "out": outputs} if outputs else kwargs)
        if isinstance(getattr(self._own, "__self__", None), np.ufunc):
            return call_ufunc(self._own.__self__, self.__name__, args, kwargs)
        if _follows_the_array_api(self._name):  # it would not mix an ndarray with our values
            return self._own(*map(_as_known, args), **{key: _as_known(x) for key, x in kwargs.items()})
        return call_form(self._name, self._own, args, kwargs)

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._own, name)
        return Mirror(f"{self._name}.{name}", member) if callable(member) and not name.startswith("_") else member

    def __instancecheck__(self, x: Any) -> bool:
        return issubclass(class_stood_for(x), self._own) if _is_our_sparse(x) else isinstance(plain(x), self._own)

    def __subclasscheck__(self, kind: type) -> bool:
        return issubclass(kind, self._own)

    def __mro_entries__(self, bases: tuple[Any, ...]) -> tuple[type, ...]:
        return (self._own,)

    def __or__(self, other: Any) -> Any:
        return self._own | getattr(other, "_own", other)

    __ror__ = __or__

    def __eq__(self, other: object) -> bool:
        return bool(self._own == getattr(other, "_own", other))

    def __hash__(self) -> int:
        return hash(self._own)

    def __reduce__(self) -> Any:
        return pkgutil.resolve_name, (_OURS + self._name,)

    def __repr__(self) -> str:
        return repr(self._own)


class _Distribution(Mirror):
    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return freeze(self, args, kwargs)


def _stand_in_for(name: str, own: Any) -> Any:
    if isinstance(own, ModuleType):
        return importlib.import_module(_OURS + name) if own.__name__ == name else own
    if compiled_methods(name):
        return _Distribution(name, own)
    is_mirrored = look_up(name) is not None if isinstance(own, type) else callable(own) or name in _INDEXED
    return Mirror(name, own) if is_mirrored else own


def _is_public(name: str) -> bool:
    return not name.startswith("_") or name in ("__array_namespace_info__", "__version__")


def mirror(module: dict[str, Any]) -> None:
    """Give one of our modules every name of the library's module that it stands in for."""
    library = module["__name__"].removeprefix(_OURS)

    def get(name: str) -> Any:
        if name != "__all__" and not _is_public(name):
            raise AttributeError(f"module {module['__name__']!r} has no attribute {name!r}")
        original = importlib.import_module(library)
        if name == "__all__":
            listed = getattr(original, name, None) or [key for key in vars(original) if not key.startswith("_")]
            return list(filter(_is_public, listed))  # NumPy 2.1 lists some private names
        return module.setdefault(name, _stand_in_for(f"{library}.{name}", getattr(original, name)))

    module.update(__getattr__=get, __dir__=lambda: dir(importlib.import_module(library)))
    module.setdefault("__path__", [])
    if _Submodules not in sys.meta_path:
        sys.meta_path.append(_Submodules)


class _Submodules:
    """Imports the stand-in for any module of NumPy or SciPy that has no file here."""

    @classmethod
    def find_spec(cls, name: str, path: object, target: object = None) -> ModuleSpec | None:
        is_ours = name.startswith((f"{_OURS}numpy.", f"{_OURS}scipy."))
        return ModuleSpec(name, cls) if is_ours and importlib.util.find_spec(name.removeprefix(_OURS)) else None  # type: ignore[arg-type]

    @staticmethod
    def create_module(spec: ModuleSpec) -> None:
        return None

    @staticmethod
    def exec_module(module: ModuleType) -> None:
        module.__doc__ = f"Stands in for `{module.__name__.removeprefix(_OURS)}`."
        mirror(vars(module))
