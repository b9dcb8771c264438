"""`x += y` on traced values.

The stand-in itself takes the new value, so every name for it sees the change. A slice writes through to its base, and
is read again after its base has changed. Whether any other view shares memory in NumPy depends on strides, which a
trace does not have, so such a view and its base may not be used once the other has changed.
"""

from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise, zip_longest
from typing import Any

import numpy as np

from opsdialect._arrays.blame import at_users_line
from opsdialect._frontend.tracing.trace import trace_of
from opsdialect._frontend.tracing.traced import Slice, Traced, is_sparse, standing_for
from opsdialect.dialects.ops import arithmetic, indexing
from opsdialect.ir import dtypes
from opsdialect.runtime.users_code import users_position

_VIEWS = {
    *("broadcast_to", "diagonal", "expand_dims", "flip", "imag", "matrix_transpose", "permute_dims", "real"),
    *("reshape", "split", "squeeze", "swapaxes", "to_coo", "to_csr", "transpose", "values"),
}
_KINDS = "buifc"
"""NumPy converts a result to the left operand's dtype unless that is of an earlier kind."""


def note_views(name: str, operands: Sequence[Any], params: Mapping[str, Any], result: Any) -> None:
    """Have the results of an op share the memory of its operand, where NumPy's or SciPy's may."""
    if not operands or not isinstance(base := operands[0], Traced) or not base.ndim:
        return
    views = result if isinstance(result, tuple) else (result,)
    slices = _slices(name, operands, params, views)
    if slices or name in _VIEWS or (name == "einsum" and _sums_nothing(params["subscripts"])):
        for view, taken in zip_longest(views, slices):
            if view.ndim:
                view._memory, view._changes_seen, view._slice = base._memory, base._memory.changes, taken


def _slices(name: str, operands: Sequence[Any], params: Mapping[str, Any], views: Sequence[Traced]) -> list[Slice]:
    """How each result of an op is taken from its dense operand by slicing, if it is."""
    base, *indices = operands
    if name == "getitem" and not base._spec.layout and all(map(_is_integer, indices)):
        return [Slice(base, indices, params)]
    if name == "split" and not base._spec.layout:
        axis = params.get("axis", 0) % base.ndim
        extents: list[Any] = [view._spec.shape[axis] for view in views]
        if min(extents) >= 0 and sum(extents) == base._spec.shape[axis]:  # they are known, and no parts overlap
            bounds = pairwise(accumulate(extents, initial=0))
            return [Slice(base, (), {"key": ":, " * axis + f"{start}:{stop}"}) for start, stop in bounds]
    return []


def _sums_nothing(subscripts: str) -> bool:
    given, _, kept = subscripts.replace(" ", "").partition("->")
    return set(given) == set(kept)


def _is_integer(index: Any) -> bool:
    return not np.ndim(index) and np.result_type(index).kind in "iu"


def _fitted(name: str, result: Traced, target: Traced) -> Traced:
    """`result` in the dtype of `target`, whose shape it must have."""
    given, wanted = result._spec, target._spec
    problem = f"the result, {given}, does not fit in place into {wanted}; write `x = x + y` for `x += y`"
    shapes: Any = zip(given.shape, wanted.shape)
    if result.ndim != target.ndim or any(new != old and old >= 0 for new, old in shapes):
        raise at_users_line(ValueError(problem), name)
    if _KINDS.index(dtypes.kind(given.dtype)) > _KINDS.index(dtypes.kind(wanted.dtype)):
        raise at_users_line(TypeError(problem), name)
    if given.dtype == wanted.dtype:
        return result
    converted: Traced = trace_of(result).apply(arithmetic.astype, [result], {"dtype": wanted.dtype})
    return converted


def copy_of(x: Traced) -> Traced:
    """A stand-in for the same value, with memory of its own."""
    trace = trace_of(x)
    return standing_for(Traced(trace, trace.lift(x)._ssa), x)


def update(name: str, target: Traced, other: Any) -> Traced:
    """What an in-place operator gives."""
    result: Traced = target._operate(name, target, other)
    scales_entries = name in ("multiply", "divide") and is_sparse(target) and not np.ndim(other)
    if not target.ndim or ((is_sparse(target) or is_sparse(other)) and not scales_entries):
        return result  # as NumPy's scalars and SciPy's sparse arrays do
    trace, memory = trace_of(target), target._memory
    if memory.trace is not trace:
        message = "a loop body, branch or transformed function cannot change in place an array that it captured"
        raise at_users_line(TypeError(f"{message}; write `x = x + y` for `x += y`, and return the result"), name)
    changed = [(target, _fitted(name, result, target))]
    while (part := changed[-1][0]._slice) is not None:
        whole = trace.apply(indexing.at_set, [part.base, changed[-1][1], *part.indices], part.params)
        changed.append((part.base, whole))
    memory.changes, memory.changed_at = memory.changes + 1, users_position()
    for stand_in, value in changed:
        stand_in._ssa, stand_in._changes_seen = value._ssa, memory.changes
    return target
