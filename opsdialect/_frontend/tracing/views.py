"""Which results of ops are views in NumPy, and how each is read again and written through.

Whether `reshape` gives a view depends on strides, which a trace knows only in part. Where it cannot tell, the result
shares its operand's memory but has no `View`, and neither may be used once the other has changed.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from opsdialect._frontend.tracing.stand_in import StandIn, Strides, View, strides_of
from opsdialect._frontend.tracing.trace import active_trace
from opsdialect._frontend.tracing.traced import Traced, is_sparse, spec_of_leaf
from opsdialect.dialects.ops.declare import DECLARATIONS, Declaration
from opsdialect.dialects.ops.pointwise import Pointwise
from opsdialect.dialects.prim.text import RUN_TIME
from opsdialect.ir import dtypes

_Write = Callable[[Any], Traced]
_RESHAPES = {"expand_dims", "reshape", "squeeze"}
_TRANSPOSES = {"matrix_transpose", "permute_dims", "swapaxes", "transpose"}
_READ_ONLY = {"broadcast_to", "diagonal"}
_MAY_GIVE_SCALARS = {"einsum", "flip", "getitem"}
_VIEWS = {*_RESHAPES, *_TRANSPOSES, *_READ_ONLY, "flip", "imag", "real", "split", "to_coo", "to_csr", "values"}
_KEEP_THE_ORDER_OF_AXES = {
    *("astype", "at_add", "at_set", "concat", "cumprod", "cumsum", "eye", "full", "full_like", "matmul", "max", "mean"),
    *("min", "ones", "ones_like", "outer", "pad", "roll", "stack", "sum", "tile", "where", "zeros", "zeros_like"),
}
_LEAVES_NO_GAPS = re.compile(r"((-?\d+|\?|None)(, |$))*([-\d?]*:[-\d?]*(, |$))?((:|None)(, |$))*(\.\.\.)?")


def _apply(name: str, *operands: Any, **params: Any) -> Traced:
    result: Traced = active_trace().apply(DECLARATIONS[name], operands, params)
    return result


def note_views(declaration: Declaration, operands: Sequence[Any], params: Mapping[str, Any], result: Any) -> None:
    """Have the results of an op share the memory of its operand, where NumPy's or SciPy's may."""
    name, results = declaration.name, result if isinstance(result, tuple) else (result,)
    if isinstance(declaration, Pointwise) or name in _KEEP_THE_ORDER_OF_AXES:
        strides = Strides.CONTIGUOUS
        for operand in operands:
            strides |= strides_of(operand) if getattr(operand, "ndim", 0) > 1 else Strides.CONTIGUOUS
        for made in results:
            made._strides = strides & ~Strides.GAPS
    base: Any = operands[0] if operands else None
    if isinstance(base, StandIn) and is_mutable(base) and _may_share_memory(name, operands, params):
        for view, (taken, strides) in zip(results, _views(declaration, operands, params, results)):
            if view.ndim or name not in _MAY_GIVE_SCALARS or "..." in params.get("key", ""):
                view._memory, view._changes_seen = base._memory, base._memory.changes
                view._view, view._strides, view._memory.is_of_array = taken, strides, True


def is_mutable(x: Any) -> bool:
    """Whether it stands for an array, and not for a scalar."""
    return bool(x.ndim or x._memory.is_of_array)


def _may_share_memory(name: str, operands: Sequence[Any], params: Mapping[str, Any]) -> bool:
    if name == "getitem":
        return not is_sparse(operands[0]) and all(map(_is_integer, operands[1:]))
    if name == "einsum":
        given, _, kept = params["subscripts"].replace(" ", "").partition("->")
        return len(operands) == 1 and set(given) == set(kept)
    return name in _VIEWS


def _is_integer(index: Any) -> bool:
    return not isinstance(index, list | tuple) and not np.ndim(index) and np.result_type(index).kind in "iu"


def _views(
    declaration: Declaration, operands: Sequence[Any], params: Mapping[str, Any], results: Sequence[Traced]
) -> list[tuple[View | None, Strides]]:
    name, (base, *others) = declaration.name, operands
    strides, unsure = strides_of(base), [(None, Strides.GAPS | Strides.SHUFFLED)] * len(results)
    if name == "getitem":
        return [_slice(base, [x.copy() if isinstance(x, Traced) else x for x in others], params["key"])]
    if is_sparse(base) and name == "values":
        return [(View(base, lambda: _apply(name, base), lambda new: _apply("with_values", base, new)), Strides(0))]
    if is_sparse(base) or name == "einsum":
        return list(unsure)
    if name == "split":
        return [_slice(base, [], key) for key in _keys_of_parts(base, params, results)] or list(unsure)
    if name == "flip":
        axes = normalize_axis_tuple(range(base.ndim) if params.get("axis") is None else params["axis"], base.ndim)
        return [_slice(base, [], ", ".join("::-1" if axis in axes else ":" for axis in range(base.ndim)))]
    keeps_its_strides = base.ndim == 1 or _long_extents(base) == _long_extents(results[0])
    if name == "reshape" and not keeps_its_strides and strides & (Strides.GAPS | Strides.SHUFFLED):
        return list(unsure)
    is_assumed = name == "reshape" and not keeps_its_strides and bool(strides & Strides.ASSUMED)
    view = View(base, lambda: _apply(name, *operands, **params), _inverse(name, base, params), is_assumed)
    shuffles = name in _TRANSPOSES or name in _READ_ONLY  # a copy of a broadcast has the repeated axes last
    return [(view, strides if name in _RESHAPES else strides | Strides.GAPS | Strides.SHUFFLED * shuffles)]


def _long_extents(x: Any) -> list[object]:
    """Those that are not known until the function runs differ from all others."""
    return [extent if isinstance(extent, int) and extent >= 0 else object() for extent in _shape(x) if extent != 1]


def _shape(x: Any) -> tuple[Any, ...]:
    return spec_of_leaf(x).shape


def _slice(base: Any, indices: Sequence[Any], key: str) -> tuple[View, Strides]:
    view = View(
        base,
        lambda: _apply("getitem", base, *indices, key=key),
        lambda new: _apply("at_set", base, new, *indices, key=key),
    )
    strides = strides_of(base)
    return view, strides | Strides.GAPS * (Strides.SHUFFLED in strides or not _LEAVES_NO_GAPS.fullmatch(key))


def _keys_of_parts(base: Any, params: Mapping[str, Any], parts: Sequence[Traced]) -> list[str]:
    """None unless the parts' extents are known, and none overlap."""
    axis = params.get("axis", 0) % base.ndim
    extents = [_shape(part)[axis] for part in parts]
    if min(extents) < 0 or sum(extents) != _shape(base)[axis]:
        return []
    return [":, " * axis + f"{start}:{stop}" for start, stop in pairwise(accumulate(extents, initial=0))]


def _inverse(name: str, base: Any, params: Mapping[str, Any]) -> _Write | None:
    if name in _RESHAPES:
        return lambda new: _reshaped(new, base.shape)
    if name in ("permute_dims", "transpose") and params.get("axes") is not None:
        back = np.argsort(np.atleast_1d(params["axes"]) % base.ndim).tolist()
        return lambda new: _apply(name, new, axes=tuple(back))
    if name in _TRANSPOSES:
        return lambda new: _apply(name, new, **params)
    if name in ("real", "imag") and dtypes.is_complex(base.dtype):
        kept = "imag" if name == "real" else "real"
        return lambda new: _apply("from_parts", *(new, _apply(kept, base))[:: 1 if name == "real" else -1])
    return (lambda new: new) if name == "real" else None


def _reshaped(x: Traced, shape: Sequence[Any]) -> Traced:
    marked = tuple(RUN_TIME if isinstance(extent, Traced) else extent for extent in shape)
    return _apply("reshape", x, *(extent for extent in shape if isinstance(extent, Traced)), shape=marked)
