"""The library's functions on traced values and sparse arrays. Each call goes to the compiled form of that name."""

import copy
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from opsdialect._arrays.blame import Refusal, at_users_line, blaming_the_user
from opsdialect._arrays.sparse_array import is_matrix
from opsdialect._forms.registry import Form, look_up
from opsdialect._frontend import matrices, trees
from opsdialect._frontend.tracing.in_place import store
from opsdialect._frontend.tracing.stand_in import StandIn, Strides
from opsdialect._frontend.tracing.traced import is_sparse
from opsdialect._functions.catalogue import od
from opsdialect._interop.common_keywords import changes_nothing, converted, in_order, is_common_to_ufuncs, is_layout
from opsdialect._interop.refusals import instead_of
from opsdialect._interop.spelling import as_written, library_of

_NAMES_OF_OPS = {"amax": "max", "amin": "min"}
_RENAMED_KEYWORDS = {"a_min": "min", "a_max": "max", "newshape": "shape"}
_GIVE_NO_SCALARS = {
    f"numpy.{name}" for name in ("array", "copy", "empty_like", "full", "full_like", "ones_like", "zeros_like")
}
_KEYWORD_ADVICE = {
    "where": "select with np.where instead",
    "dtype": "convert the operands with .astype instead",
    **dict.fromkeys(("casting", "device", "kind", "like", "order", "subok"), "leave it out"),
}


def _unsupported(original: Any, name: str, suffix: str = "") -> Exception:
    problem = f"{as_written(original, suffix)} cannot be compiled"
    return Refusal(problem, instead_of(name), names_the_call=True)


def _unsupported_keyword(original: Any, keyword: str, suffix: str = "") -> Exception:
    advice = _KEYWORD_ADVICE.get(keyword, "write what it does with other functions")
    return Refusal(f"{as_written(original, suffix)} cannot be compiled with {keyword}=", advice, names_the_call=True)


def _form_of(name: str, original: Any, suffix: str = "") -> Form:
    if (found := look_up(name + suffix)) is None:
        raise _unsupported(original, name, suffix)
    return found


def _run(found: Form, operands: Sequence[Any], options: Mapping[str, Any]) -> Any:
    result = found.function(*operands, **options)
    if found.shares_memory:
        return result
    shared = {x._memory for x in trees.flatten((operands, dict(options)))[0] if isinstance(x, StandIn)}

    def detached(x: Any) -> Any:
        return copy.copy(x) if isinstance(x, StandIn) and x._memory in shared else x

    return trees.map_leaves(detached, result) if type(result) in (tuple, list) else detached(result)


def call_named(name: str, operands: Sequence[Any], options: Mapping[str, Any] = {}) -> Any:
    """One of NumPy's functions that gives a matrix for a matrix."""
    with blaming_the_user(name):
        result = _run(_form_of(f"numpy.{name}", getattr(np, name)), operands, options)
    return matrices.as_for_matrices(_NAMES_OF_OPS.get(name, name), trees.flatten(operands)[0], options, result)


def _refuse_matrices(original: Any, operands: Sequence[Any], suffix: str = "") -> None:
    """For the functions whose way with matrices is not followed here."""
    if any(map(is_matrix, trees.flatten(operands)[0])):
        problem = f"{as_written(original, suffix)} cannot be compiled for SciPy's spmatrix or a numpy.matrix"
        raise Refusal(problem, "make it an array with od.asarray", names_the_call=True)


def call_ufunc(ufunc: np.ufunc, method: str, inputs: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    """What `__array_ufunc__` does. An operator with an ndarray on its left arrives here too."""
    if (library := library_of(ufunc)) is None:
        raise _unsupported(ufunc, ufunc.__name__)
    name, keywords = f"{library.replace('np', 'numpy')}.{ufunc.__name__}", dict(keywords)
    outputs, where = keywords.pop("out", None), keywords.pop("where", True) if method == "__call__" else True
    with blaming_the_user(ufunc.__name__):
        if method in ("__call__", "outer"):
            result = _elementwise(ufunc, name, method, inputs, keywords)
        else:
            result = _other_method(ufunc, name, method, inputs, keywords)
    if outputs is None:
        if where is not True:
            raise at_users_line(TypeError(f"{as_written(ufunc)} with where= needs out=, for the other elements"))
        return result
    pairs: Any = zip(outputs if isinstance(outputs, tuple) else [outputs], result if ufunc.nout > 1 else [result])
    if keywords.get("casting") == "unsafe":
        pairs = ((out, x if out is None else x.astype(out.dtype)) for out, x in pairs)
    stored = [x if out is None else store(ufunc.__name__, out, x, where) for out, x in pairs]
    return tuple(stored) if ufunc.nout > 1 else stored[0]


def _elementwise(ufunc: np.ufunc, name: str, method: str, inputs: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    found = _form_of(name, ufunc)
    options = {keyword: value for keyword, value in keywords.items() if not is_common_to_ufuncs(keyword, value)}
    for keyword in options.keys() - (inspect.signature(found.function).parameters.keys() if options else ()):
        raise _unsupported_keyword(ufunc, keyword)
    inputs = converted(ufunc, inputs, keywords.get("dtype"), keywords.get("casting", "same_kind"))
    if method == "outer":
        _refuse_matrices(ufunc, inputs, ".outer")
        first, second = map(od.asarray, inputs)
        inputs = od.reshape(first, first.shape + (1,) * second.ndim), second
    is_operator = type(inputs[0]) is np.ndarray and is_sparse(inputs[-1])  # NumPy's own function cannot take these
    if is_operator and (product := matrices.matrix_operator(ufunc.__name__, inputs)) is not None:
        return product
    if type(inputs[0]) is np.ndarray or any(map(is_sparse, inputs)):  # it may have been written `*`
        matrices.refuse_matrix_product(ufunc.__name__, inputs)
    result = in_order(_run(found, inputs, options), keywords.get("order"), inputs)
    return matrices.as_for_matrices(ufunc.__name__, inputs, {}, result)


def _other_method(ufunc: np.ufunc, name: str, method: str, inputs: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    if not name.startswith("numpy.") or look_up(name) is None:
        raise _unsupported(ufunc, name, f".{method}")
    _refuse_matrices(ufunc, inputs, f".{method}")
    found = _form_of(f"numpy.ufunc.{method}", ufunc)
    for keyword in keywords.keys() - inspect.signature(found.function).parameters.keys():
        raise _unsupported_keyword(ufunc, keyword, f".{method}")
    return _run(found, [ufunc, *inputs], keywords)


def call_function(original: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    """What `__array_function__` does."""
    return call_form(f"{original.__module__}.{original.__name__}", original, args, kwargs)


def call_form(name: str, original: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    """The compiled form of the library's function of that full name."""
    found, short = _form_of(name, original), name.removeprefix("numpy.")
    operands, options = _matched(original, found.function, args, kwargs)
    out = options.pop("out", None)
    order = options.pop("order") if is_layout(original, "order", options.get("order")) else None
    if not name.startswith("numpy."):
        result = _run(found, operands, options)
    elif short in matrices.FUNCTIONS_THAT_GIVE_MATRICES:
        result = call_named(short, operands, options)
    else:
        if short not in matrices.FUNCTIONS_THAT_GIVE_ARRAYS:
            _refuse_matrices(original, operands)
        with blaming_the_user(short):
            result = _run(found, operands, options)
    result = in_order(result, order, operands)
    _note_memory(name, result)
    return result if out is None else store(short, out, result)


def _note_memory(name: str, result: Any) -> None:
    """What the library's function says of its result, whichever ops have made that."""
    for x in result if type(result) is tuple else [result]:
        if isinstance(x, StandIn) and name.startswith("scipy.linalg."):  # LAPACK's order is Fortran's
            x._strides |= Strides.SHUFFLED
        elif isinstance(x, StandIn) and name in _GIVE_NO_SCALARS:
            x._memory.is_of_array = True


def _matched(
    original: Any, function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]
) -> tuple[list[Any], dict[str, Any]]:
    """The operands and options for a form. Options go by name, since the library has more of them, in other places."""
    ours = inspect.signature(function).parameters
    operands, options, defaults = list(args), dict(kwargs), dict[str, Any]()
    try:
        signature = inspect.signature(original)
    except (ValueError, TypeError):  # before NumPy 2.4, a function written in C has none
        pass
    else:
        defaults = {key: parameter.default for key, parameter in signature.parameters.items()}
        if not any(p.kind is p.VAR_POSITIONAL for p in signature.parameters.values()):
            try:
                bound = signature.bind(*args, **kwargs)
            except TypeError as error:
                raise at_users_line(error, as_written(original)) from None
            required = sum(p.default is p.empty and p.kind is not p.VAR_KEYWORD for p in ours.values())
            operands = list(bound.args[:required])
            options = dict(list(zip(defaults, bound.args))[required:]) | bound.kwargs
    given, takes_any = {}, any(p.kind is p.VAR_KEYWORD for p in ours.values())
    for keyword, value in options.items():
        is_default = value is defaults.get(keyword) or (isinstance(value, str) and value == defaults.get(keyword))
        # Without the library's signature, None may mean something, as in `concatenate(arrays, axis=None)`.
        if is_default and (keyword in defaults or not (takes_any or keyword in ours)):
            continue
        renamed = keyword if keyword in ours else _RENAMED_KEYWORDS.get(keyword, keyword)
        if renamed not in ours and not takes_any and changes_nothing(keyword, value):
            continue
        if renamed not in ours and keyword != "out" and not takes_any and not is_layout(original, keyword, value):
            raise _unsupported_keyword(original, keyword)
        given[renamed] = value
    return operands, given
