"""`x[key] = v` and `x += y` on traced values.

The stand-in itself takes the new value, so every name for it sees the change. A view writes through to its base, and
is read again after its base has changed.
"""

import warnings
from typing import Any

import numpy as np

from opsdialect._arrays.blame import at_users_line
from opsdialect._arrays.keys import encode_key
from opsdialect._arrays.sparse_array import is_matrix
from opsdialect._frontend.tracing.known import as_traced, note_change
from opsdialect._frontend.tracing.stand_in import StandIn, Strides
from opsdialect._frontend.tracing.trace import active_trace, trace_of
from opsdialect._frontend.tracing.traced import Traced, is_sparse, standing_for
from opsdialect._frontend.tracing.views import is_mutable
from opsdialect.dialects.ops import arithmetic, indexing, logic
from opsdialect.ir import dtypes
from opsdialect.ir.graph import Kind
from opsdialect.runtime.users_code import users_line

_KINDS = "buifc"
"""NumPy converts a result to the left operand's dtype unless that is of an earlier kind."""


def copy_of(x: Traced) -> Traced:
    """A stand-in for the same value, with memory of its own."""
    trace = trace_of(x)
    copied = standing_for(Traced(trace, trace.lift(x)._ssa), x)
    copied._strides &= ~Strides.GAPS
    return copied


def _chain(target: StandIn) -> list[StandIn]:
    """A view, its base, and so on."""
    chain = [target]
    while view := chain[-1]._view:
        chain.append(view.base)
    return chain


def _is_read_only(target: StandIn) -> bool:
    return any(x._view and not x._view.write for x in _chain(target))


def write(target: Traced, value: Traced) -> None:
    """Give an array, and all that shares its memory, a new value of the same type."""
    if _is_read_only(target):
        raise at_users_line(ValueError("assignment destination is read-only; change a .copy()"))
    chain = _chain(target)
    for view in (x._view for x in chain):
        if view and view.write:
            value = view.write(value)
    note_change(target._memory)
    for stand_in in reversed(chain):  # each view is taken anew, so that the next write finds it to be part of its base
        new = stand_in._view.read() if stand_in._view else value
        stand_in._ssa, stand_in._changes_seen = new._ssa, target._memory.changes
    doubt = Strides(0)
    for stand_in in chain:
        stand_in._strides |= doubt
        doubt |= Strides.DOUBTED * bool(stand_in._view and stand_in._view.is_assumed)


def _converted(x: Any, dtype: np.dtype[Any]) -> Traced:
    trace = active_trace()
    lifted = trace.lift(x)
    return lifted if lifted.dtype == dtype else trace.apply(arithmetic.astype, [lifted], {"dtype": dtype})


def assignable(values: Any, dtype: np.dtype[Any]) -> Traced:
    """An assignment converts anything, as `astype` does."""
    if isinstance(values, int | float | complex) and not isinstance(values, np.generic):
        try:
            values = np.asarray(values, dtype)[()]
        except (TypeError, ValueError, OverflowError) as error:
            raise at_users_line(error) from None
    lifted = active_trace().lift(values)
    if dtypes.is_complex(lifted.dtype) and dtypes.kind(dtype) not in "bc":
        message = "Casting complex values to real discards the imaginary part"
        warnings.warn_explicit(message, np.exceptions.ComplexWarning, *users_line())
        lifted = lifted.real
    is_python_integer = lifted._spec.kind is Kind.SCALAR and dtypes.is_integer(lifted.dtype)
    return lifted if is_python_integer and dtypes.is_integer(dtype) else _converted(lifted, dtype)  # it must fit


def assign(array: StandIn, key: object, values: Any) -> None:
    """What `array[key] = values` does."""
    target = as_traced(array)
    if target._spec.kind is Kind.SCALAR:
        raise at_users_line(TypeError("a number takes no assignment"))
    text, indices = encode_key(key, fixed=True)
    operands = [target, assignable(values, target.dtype), *indices]
    write(target, trace_of(target).apply(indexing.at_set, operands, {"key": text}))


def _fitted(name: str, result: Traced, target: Traced) -> Traced:
    """`result` in the dtype of `target`, whose shape it must have."""
    given, wanted = result._spec, target._spec
    problem = f"the result, {given}, does not fit in place into {wanted}; write `x = x + y` for `x += y`"
    shapes: Any = zip(given.shape, wanted.shape)
    if result.ndim != target.ndim or any(new != old and old >= 0 for new, old in shapes):
        raise at_users_line(ValueError(problem), name)
    if _KINDS.index(dtypes.kind(given.dtype)) > _KINDS.index(dtypes.kind(wanted.dtype)):
        raise at_users_line(TypeError(problem), name)
    return _converted(result, wanted.dtype)


def update(name: str, array: Any, other: Any) -> Traced:
    """What an in-place operator gives."""
    if name == "multiply" and is_matrix(other) and not any((is_matrix(array), is_sparse(array), is_sparse(other))):
        other = active_trace().apply(arithmetic.astype, [other], {"dtype": other.dtype})  # NumPy's `*=` is elementwise
    result: Traced = Traced._operate(array, name, array, other)
    scales_entries = name in ("multiply", "divide") and is_sparse(array) and not np.ndim(other)
    if not is_mutable(array) or ((is_sparse(array) or is_sparse(other)) and not scales_entries):
        return result  # as NumPy's scalars and SciPy's sparse arrays do
    target = as_traced(array)
    if target._parts:
        update(name, target._parts.data, other)
        return target
    result = _fitted(name, result, target)
    if _is_read_only(target):  # NumPy refuses this, but the first release did not
        return result
    write(target, result)
    return target


def store(name: str, out: Any, result: Any, where: Any = True) -> Traced:
    """What `out=` does with a function's result, which broadcasts."""
    target = as_traced(out)
    chosen = trace_of(target).apply(logic.where, [where, result, target])
    write(target, _fitted(name, chosen, target))
    return target
