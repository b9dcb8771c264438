"""The Python functions of the ops. In a trace they record the op; outside one they compile it and run it."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import lru_cache
from typing import Any, cast

import numpy as np

from opsdialect._arrays.array_type import Array
from opsdialect._arrays.blame import at_users_line
from opsdialect._arrays.storage import storage_after
from opsdialect._frontend import trees
from opsdialect._frontend.calling.bound import Bound
from opsdialect._frontend.calling.flattening import as_arguments
from opsdialect._frontend.calling.signatures import signature_of
from opsdialect._frontend.tracing.functions import trace_for
from opsdialect._frontend.tracing.known import Known, concrete
from opsdialect._frontend.tracing.stand_in import storage_of
from opsdialect._frontend.tracing.trace import active_trace, current_trace, trace_of
from opsdialect._frontend.tracing.traced import Traced, is_sparse
from opsdialect._frontend.tracing.views import note_views
from opsdialect.dialects.ops import arithmetic
from opsdialect.dialects.ops.declare import DECLARATIONS, Declaration
from opsdialect.dialects.ops.pointwise import Pointwise
from opsdialect.dialects.prim.text import RUN_TIME
from opsdialect.ir import dtypes
from opsdialect.ir.errors import USER_ERRORS
from opsdialect.ir.graph import Kind
from opsdialect.ir.syntax import to_attribute

_MOST_KEPT = 1024


@lru_cache(maxsize=_MOST_KEPT)
def _slot(key: Hashable) -> list[Bound]:
    """Where the code of one op for one signature is kept."""
    return []


def apply(
    declaration: Declaration,
    operands: Sequence[Any],
    params: Mapping[str, Any] = {},
    finish: Callable[[Any], Any] = lambda result: result,
) -> Array:
    """The result of an op. Of one with several, it is their tuple. `finish` gets it while what the call made lives."""
    try:
        operands = _with_long_integers_as_floats(operands)
    except OverflowError as error:
        raise at_users_line(error, declaration.name) from None
    if trace := current_trace():
        params = {name: _with_known_arrays(value) for name, value in params.items()}
        extents = [x for _, value in sorted(params.items()) for x in trees.flatten(value)[0] if isinstance(x, Traced)]
        marked = {name: _with_marked_extents(value) for name, value in params.items()} if extents else params
        result: Array = trace.apply(declaration, operands := [*operands, *extents], marked)
        note_views(declaration, operands, marked, result)
        _note_storage(declaration, operands, params, result)
        return cast(Array, finish(result))
    arguments = as_arguments(operands, declaration.name)

    def alone(*traced: Traced) -> Any:
        return active_trace().apply(declaration, traced, params)

    try:
        attributes = tuple((name, to_attribute(value)) for name, value in params.items())
        slot = _slot((declaration, attributes, signature_of(arguments)))
    except USER_ERRORS as error:
        raise at_users_line(error, declaration.name) from None
    try:
        if not slot:  # the code serves every caller, so it names no line
            slot.append(Bound(trace_for(alone, arguments, declaration.name, has_positions=False), arguments))
        outputs = slot[0].run(arguments)
        result = trees.unflatten(slot[0].results, outputs)
        _note_storage(declaration, operands, params, result)
        return cast(Array, finish(result))
    except USER_ERRORS as error:
        raise at_users_line(error) from None


def _note_storage(declaration: Declaration, operands: Sequence[Any], params: Mapping[str, Any], result: Any) -> None:
    if getattr(result, "_is_sparse", False) and (stored := [storage_of(x) for x in operands if is_sparse(x)]):
        result._storage = storage_after(declaration.name, stored, params)


def _with_known_arrays(param: Any) -> Any:
    """An attribute takes the elements that an array has now."""
    if isinstance(param, tuple | list):
        return type(param)(map(_with_known_arrays, param)) if type(param) in (tuple, list) else param
    return concrete(param) if isinstance(param, Known | np.ndarray) else param


def _with_marked_extents(param: Any) -> Any:
    """A traced integer in a shape becomes an operand, and leaves a mark in the attribute."""
    if isinstance(param, Traced | tuple | list):
        items = trees.flatten(param, is_leaf=lambda x: isinstance(x, str))[0]
        return tuple(RUN_TIME if isinstance(x, Traced) else x for x in items)
    return param


def _with_long_integers_as_floats(operands: Sequence[Any]) -> Sequence[Any]:
    """Beside a float, a Python integer of any size is just a float."""
    too_long = [type(x) is int and not -(2**63) <= x < 2**64 for x in operands]
    if any(too_long) and any(hasattr(x, "dtype") and dtypes.is_inexact(x.dtype) for x in operands):
        return [float(x) if converts else x for x, converts in zip(operands, too_long)]
    return operands


def _bind(declaration: Declaration, args: Sequence[Any], kwargs: Mapping[str, Any]) -> tuple[list[Any], dict[str, Any]]:
    try:
        operands, params = declaration.split(declaration.signature.bind(*args, **kwargs))
        if params.get("dtype") is not None:
            params["dtype"] = dtypes.canonical(params["dtype"])
    except TypeError as error:
        raise at_users_line(error, declaration.name) from None
    return operands, params


def apply_named(name: str, *args: object, **kwargs: object) -> Array:
    return apply(DECLARATIONS[name], *_bind(DECLARATIONS[name], args, kwargs))


def function_of(declaration: Declaration, module: str) -> Callable[..., Array]:
    def function(*args: object, **kwargs: object) -> Array:
        result = apply(declaration, *_bind(declaration, args, kwargs))
        # Operators on Python scalars give Python scalars, but NumPy's functions give NumPy's.
        if isinstance(declaration, Pointwise) and isinstance(result, Traced) and result._spec.kind is Kind.SCALAR:
            result = trace_of(result).apply(arithmetic.astype, [result], {"dtype": result.dtype})
        return result

    function.__name__ = function.__qualname__ = declaration.name
    function.__module__, function.__doc__ = module, declaration.body.__doc__
    function.__signature__ = declaration.outline  # type: ignore[attr-defined]
    return function
