"""What `scipy.stats.norm(mu, sigma)` and its kin give. A method is the family's own, with those parameters."""

import copy
import functools
import inspect
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from opsdialect._forms.registry import look_up
from opsdialect._frontend.calling.advice import FROZEN_DRAW, warn
from opsdialect._frontend.tracing.known import concrete, evaluate
from opsdialect._frontend.tracing.trace import current_trace, untraced

_METHODS = ("cdf", "logcdf", "logpdf", "logpmf", "logsf", "pdf", "pmf", "sf")


def compiled_methods(name: str) -> list[str]:
    """Those of the distribution of that full name, if it is one."""
    return [method for method in _METHODS if name.startswith("scipy.stats.") and look_up(f"{name}.{method}")]


def _with_parameters(method: Any, args: Sequence[Any], kwds: Mapping[str, Any], /, *point: Any, **named: Any) -> Any:
    (x,) = *point, *named.values()
    return method(x, *args, **kwds)


class _Frozen:
    """One that is made in a trace, so its parameters may be traced."""

    def __init__(self, family: Any, args: Sequence[Any], kwds: Mapping[str, Any]) -> None:
        self._family, self._given = family, (args, kwds)
        parameters = _parameters(family, args, kwds)
        for name in compiled_methods(family._name):
            setattr(self, name, functools.partial(_with_parameters, getattr(family, name), *parameters))

    @functools.cached_property
    def _own(self) -> Any:
        others = ", ".join(compiled_methods(self._family._name))
        args, kwds = concrete(self._given, f"{self._family._name} compiles only {others}; for the rest, a parameter")
        with untraced():
            return self._family._own(*args, **kwds)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name == "rvs":
            warn(FROZEN_DRAW)
        return getattr(self._own, name)


class _Method(functools.partial[Any]):
    """A method of SciPy's own frozen distribution, which takes traced values too. It pickles as SciPy's."""

    def __reduce__(self) -> tuple[Any, ...]:
        own = self.args[1]
        return functools.partial, (own.__func__, own.__self__)


def _either(name: str, own: Any, compiled: Any, /, *args: Any, **kwargs: Any) -> Any:
    return evaluate(name, own, compiled, args, kwargs) if current_trace() else own(*args, **kwargs)


def _parameters(family: Any, args: Sequence[Any], kwds: Mapping[str, Any]) -> tuple[Sequence[Any], dict[str, Any]]:
    """As the family's methods take them. SciPy factorises `cov` when it freezes, so a later change must not count."""
    named = dict(inspect.signature(family._own.__call__).bind(*args, **kwds).arguments)
    args, kwds = named.pop("args", ()), named.pop("kwds", {})
    return args, {key: copy.deepcopy(x) if key == "cov" else x for key, x in {**named, **kwds}.items() if key != "seed"}


def _watchable(parameter: Any) -> Any:
    """A trace notices when an array that it can reach gives way to another, but not a Python number."""
    return np.asarray(parameter) if type(parameter) in (float, int, list, tuple) else parameter


def freeze(family: Any, args: Sequence[Any], kwds: Mapping[str, Any]) -> Any:
    """Outside a trace it is SciPy's own object, whose methods that have a compiled form can reach it."""
    if current_trace():
        return _Frozen(family, args, kwds)
    frozen = family._own(*args, **kwds)
    args, kwds = _parameters(family, args, kwds)
    watched = tuple(map(_watchable, args)), {key: _watchable(x) for key, x in kwds.items()}
    for name in compiled_methods(family._name):
        compiled = functools.partial(_with_parameters, getattr(family, name), *watched)
        setattr(frozen, name, _Method(_either, name, getattr(frozen, name), compiled))
    return frozen
