"""NumPy's functions on traced values and sparse arrays. Each becomes the public function of the same name."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

import opsdialect as od
from opsdialect._dispatch import apply_named
from opsdialect._methods import ArrayMethods
from opsdialect._sparse_array import is_spmatrix
from opsdialect._tracing import Traced, at_users_line
from opsdialect.dialects.prim.graph import Kind

_RENAMED = {"amax": "max", "amin": "min", "concatenate": "concat", "expit": "nn.sigmoid", "fix": "trunc"}
_RENAMED_KEYWORDS = {"a_min": "min", "a_max": "max", "newshape": "shape"}
_FOLDS = {
    "reduce": {
        "add": "sum",
        "multiply": "prod",
        "maximum": "max",
        "minimum": "min",
        "logical_and": "all",
        "logical_or": "any",
        "logaddexp": "logsumexp",
    },
    "accumulate": {"add": "cumsum", "multiply": "cumprod"},
}
_KEYWORD_ADVICE = {
    "out": "assign the result instead, as in `y = y + x` for `y += x`",
    "where": "select with np.where instead",
    "dtype": "convert the operands with .astype instead",
    "initial": "combine the result with that value instead",
}
_FIXED_SHAPE = "its shape would depend on the values, so keep the shape and select with np.where(mask, x, y)"
_ADVICE = {
    **dict.fromkeys(("nonzero", "flatnonzero", "argwhere", "unique", "compress", "extract"), _FIXED_SHAPE),
    **dict.fromkeys(("add.at", "bincount"), "write od.at(x)[indices].add(values)"),
    **dict.fromkeys(("put", "copyto", "fill_diagonal"), "write od.at(x)[key].set(values)"),
    "linalg.inv": "write np.linalg.solve(A, b)",
}


def _unsupported(name: str) -> Exception:
    advice = _ADVICE.get(name, "write it with od's functions, or call it on dense arrays outside the traced function")
    return at_users_line(TypeError(f"np.{name} cannot be compiled; {advice}"))


def _unsupported_keyword(name: str, keyword: str) -> Exception:
    advice = _KEYWORD_ADVICE.get(keyword, "leave it out")
    return at_users_line(TypeError(f"np.{name} cannot be compiled with {keyword}=; {advice}"))


def _dot(a: Any, b: Any) -> Any:
    if not np.ndim(a) or not np.ndim(b):
        return od.multiply(a, b)
    return od.matmul(a, b) if np.ndim(b) <= 2 else od.tensordot(a, b, ((-1,), (-2,)))


def _inner(a: Any, b: Any) -> Any:
    return od.tensordot(a, b, ((-1,), (-1,))) if np.ndim(a) and np.ndim(b) else od.multiply(a, b)


def _with_rank(x: Any, rank: int) -> Any:
    return od.reshape(x, (1,) * (rank - np.ndim(x)) + np.shape(x)) if np.ndim(x) < rank else x


def _each_with_rank(arrays: Sequence[Any], rank: int) -> Any:
    results = tuple(_with_rank(x, rank) for x in arrays)
    return results[0] if len(results) == 1 else results


def _hstack(tup: Sequence[Any]) -> Any:
    return od.concat([_with_rank(x, 1) for x in tup], axis=int(np.ndim(tup[0]) > 1))


def _vstack(tup: Sequence[Any]) -> Any:
    return od.concat([_with_rank(x, 2) for x in tup])


def _moveaxis(a: Any, source: Any, destination: Any) -> Any:
    moved = dict(zip(normalize_axis_tuple(destination, a.ndim), normalize_axis_tuple(source, a.ndim), strict=True))
    others = (axis for axis in range(a.ndim) if axis not in moved.values())
    return a.transpose([moved[axis] if axis in moved else next(others) for axis in range(a.ndim)])


def _diff(a: Any, n: int = 1, axis: int = -1) -> Any:
    if n < 0:
        raise at_users_line(ValueError(f"the order must not be negative, but is {n}"), "diff")
    before = (slice(None),) * normalize_axis_index(axis, a.ndim)
    difference = od.not_equal if a.dtype == bool else od.subtract
    for _ in range(n):
        a = difference(a[*before, 1:], a[*before, :-1])
    return a


def _result_type(*operands: Any) -> Any:
    def stand_in(x: Any) -> Any:
        if isinstance(x, Traced) and x._spec.kind is Kind.SCALAR:
            return x.dtype.type(0).item()  # it promotes as the Python scalar that it stands for
        return x.dtype if isinstance(x, ArrayMethods) else x

    return np.result_type(*map(stand_in, operands))


_COMPOSED: dict[str, Any] = {
    "atleast_1d": lambda *arrays: _each_with_rank(arrays, 1),
    "atleast_2d": lambda *arrays: _each_with_rank(arrays, 2),
    "copy": lambda a: a,
    "count_nonzero": lambda a, axis=None, keepdims=False: (a != 0).sum(axis, keepdims=keepdims),
    "diff": _diff,
    "dot": _dot,
    "hstack": _hstack,
    "inner": _inner,
    "iscomplexobj": lambda x: x.dtype.kind == "c",
    "isrealobj": lambda x: x.dtype.kind != "c",
    "moveaxis": _moveaxis,
    "ndim": lambda a: a.ndim,
    "ravel": lambda a: a.ravel(),
    "result_type": _result_type,
    "shape": lambda a: a.shape,
    "size": lambda a, axis=None: math.prod(a.shape) if axis is None else a.shape[axis],
    "vstack": _vstack,
}
"""The functions that have no namesake here."""


def counterpart(name: str) -> Callable[..., Any]:
    namespace, _, last = _RENAMED.get(name, name).rpartition(".")
    module = {"": od, "linalg": od.linalg, "nn": od.nn}.get(namespace)
    if module and last in module.__all__:
        return getattr(module, last)  # type: ignore[no-any-return]
    if name not in _COMPOSED:
        raise _unsupported(name)
    composed: Callable[..., Any] = _COMPOSED[name]
    return composed


def call_ufunc(ufunc: np.ufunc, method: str, inputs: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    """What `__array_ufunc__` does. An operator with an ndarray on its left arrives here too."""
    name = ufunc.__name__
    if fold := _FOLDS.get(method, {}).get(name):
        function = counterpart(fold)
        given = {key: value for key, value in keywords.items() if key != "dtype" or value is not None}
        for keyword in given.keys() - inspect.signature(function).parameters.keys():
            raise _unsupported_keyword(f"{name}.{method}", keyword)
        return function(*inputs, **{"axis": 0, **given})
    if method not in ("__call__", "outer"):
        raise _unsupported(f"{name}.{method}")
    function = counterpart(name)
    for keyword in keywords:
        raise _unsupported_keyword(name, keyword)
    if method == "outer":
        inputs = od.reshape(inputs[0], np.shape(inputs[0]) + (1,) * np.ndim(inputs[1])), inputs[1]
    if name == "multiply" and any(map(is_spmatrix, inputs)):  # it may have been written `*`
        return apply_named(name, *inputs)
    return function(*inputs)


def call_function(original: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    """What `__array_function__` does. Options are matched by name, since NumPy has more of them, in other places."""
    name = f"{original.__module__}.{original.__name__}".removeprefix("numpy.")
    function = counterpart(name)
    ours = inspect.signature(function).parameters
    operands, options, defaults = list(args), dict(kwargs), dict[str, Any]()
    try:
        signature = inspect.signature(original)
    except ValueError:  # before NumPy 2.4, a function written in C has none
        pass
    else:
        defaults = {key: parameter.default for key, parameter in signature.parameters.items()}
        if not any(p.kind is p.VAR_POSITIONAL for p in signature.parameters.values()):
            bound = signature.bind(*args, **kwargs)
            required = sum(p.default is p.empty for p in ours.values())
            operands = list(bound.args[:required])
            options = dict(list(zip(defaults, bound.args))[required:]) | bound.kwargs
    given = {}
    for keyword, value in options.items():
        if value is defaults.get(keyword) or (isinstance(value, str) and value == defaults.get(keyword)):
            continue
        if (renamed := _RENAMED_KEYWORDS.get(keyword, keyword)) not in ours:
            raise _unsupported_keyword(name, keyword)
        given[renamed] = value
    if name == "where" and len(operands) == 1:
        raise at_users_line(TypeError(f"np.where(mask) cannot be compiled; {_FIXED_SHAPE}"))
    return function(*operands, **given)
