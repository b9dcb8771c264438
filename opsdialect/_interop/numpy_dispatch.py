"""NumPy's functions on traced values and sparse arrays. Each becomes the public function of the same name."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from opsdialect._arrays.blame import at_users_line
from opsdialect._arrays.scipy_callers import advice_for_scipy
from opsdialect._arrays.sparse_array import is_matrix
from opsdialect._frontend import matrices, trees
from opsdialect._frontend.tracing.traced import is_sparse
from opsdialect._functions.catalogue import FUNCTIONS, od
from opsdialect._functions.special import SPECIAL_UFUNCS
from opsdialect._interop.numpy_compositions import COMPOSED
from opsdialect._interop.spelling import as_written, library_of

_RENAMED = {"amax": "max", "amin": "min", "concatenate": "concat", "fix": "trunc"}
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
    "order": "only C's order is compiled; for Fortran's, transpose before and after",
    **dict.fromkeys(("prepend", "append"), "join the values with np.concatenate first"),
    **dict.fromkeys(("casting", "device", "kind", "like", "stable", "subok"), "leave it out"),
}
_FIXED_SHAPE = "its shape would depend on the values, so keep the shape and select with np.where(mask, x, y)"
_ADVICE = {
    **dict.fromkeys(("nonzero", "flatnonzero", "argwhere", "unique", "compress", "extract"), _FIXED_SHAPE),
    **dict.fromkeys(("add.at", "bincount"), "write od.at(x)[indices].add(values)"),
    **dict.fromkeys(("put", "copyto", "fill_diagonal"), "write od.at(x)[key].set(values)"),
}


def _unsupported(original: Any, name: str, suffix: str = "") -> Exception:
    advice = _ADVICE.get(name + suffix, "write it with od's functions, or call it on dense arrays outside the trace")
    problem = f"{as_written(original, suffix)} cannot be compiled"
    return at_users_line(TypeError(f"{problem}; {advice_for_scipy(otherwise=advice, already_refused=name)}"))


def _unsupported_keyword(original: Any, keyword: str, suffix: str = "") -> Exception:
    advice = _KEYWORD_ADVICE.get(keyword, "write what it does with other functions")
    return at_users_line(TypeError(f"{as_written(original, suffix)} cannot be compiled with {keyword}=; {advice}"))


def counterpart(name: str, original: Any = None) -> Callable[..., Any]:
    """`original` is the function that was called, if there may be no counterpart."""
    if name in SPECIAL_UFUNCS:
        return SPECIAL_UFUNCS[name]
    namespace, _, last = _RENAMED.get(name, name).rpartition(".")
    if namespace in ("", "fft", "linalg", "nn") and last in FUNCTIONS[namespace]:
        return FUNCTIONS[namespace][last]
    if name not in COMPOSED:
        raise _unsupported(original, name)
    composed: Callable[..., Any] = COMPOSED[name]
    return composed


def call_named(name: str, operands: Sequence[Any], options: Mapping[str, Any] = {}) -> Any:
    """One of NumPy's functions that gives a matrix for a matrix."""
    result, arrays = counterpart(name)(*operands, **options), trees.flatten(operands)[0]
    return matrices.as_for_matrices(_RENAMED.get(name, name), arrays, options, result)


def _refuse_matrices(original: Any, operands: Sequence[Any], suffix: str = "") -> None:
    """For the functions whose way with matrices is not followed here."""
    if any(map(is_matrix, trees.flatten(operands)[0])):
        problem = f"{as_written(original, suffix)} cannot be compiled for SciPy's spmatrix or a numpy.matrix"
        raise at_users_line(TypeError(f"{problem}; {advice_for_scipy(otherwise='make it an array with od.asarray')}"))


def call_ufunc(ufunc: np.ufunc, method: str, inputs: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    """What `__array_ufunc__` does. An operator with an ndarray on its left arrives here too."""
    name = ufunc.__name__
    if library_of(ufunc) is None:
        raise _unsupported(ufunc, "")
    if method != "__call__":
        _refuse_matrices(ufunc, inputs, f".{method}")
    if fold := _FOLDS.get(method, {}).get(name):
        function = counterpart(fold)
        given = {key: value for key, value in keywords.items() if key != "dtype" or value is not None}
        for keyword in given.keys() - inspect.signature(function).parameters.keys():
            raise _unsupported_keyword(ufunc, keyword, f".{method}")
        return function(*inputs, **{"axis": 0, **given})
    if method not in ("__call__", "outer"):
        raise _unsupported(ufunc, name, f".{method}")
    counterpart(name, ufunc)
    for keyword in keywords:
        raise _unsupported_keyword(ufunc, keyword)
    if method == "outer":
        inputs = od.reshape(inputs[0], np.shape(inputs[0]) + (1,) * np.ndim(inputs[1])), inputs[1]
    if type(inputs[0]) is np.ndarray or any(map(is_sparse, inputs)):  # it may have been written `*`
        matrices.refuse_matrix_product(name, inputs)
    return call_named(name, inputs)


def call_function(original: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    """What `__array_function__` does. Options are matched by name, since NumPy has more of them, in other places."""
    name = f"{original.__module__}.{original.__name__}".removeprefix("numpy.")
    function = counterpart(name, original)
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
            raise _unsupported_keyword(original, keyword)
        given[renamed] = value
    if name == "where" and len(operands) == 1:
        raise at_users_line(TypeError(f"np.where(mask) cannot be compiled; {_FIXED_SHAPE}"))
    if name in matrices.FUNCTIONS_THAT_GIVE_MATRICES:
        return call_named(name, operands, given)
    if name not in matrices.FUNCTIONS_THAT_GIVE_ARRAYS:
        _refuse_matrices(original, operands)
    return function(*operands, **given)
