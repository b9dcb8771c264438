"""`debug.nans`. A call runs its usual code, and only if a result holds a NaN does it run again to find the cause."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from opsdialect._arrays.arguments import Argument
from opsdialect._arrays.sparse_array import SparseArray
from opsdialect._frontend.calling.executable import compile_main
from opsdialect._frontend.tracing.trace import shortcuts_closed
from opsdialect.ir import dtypes
from opsdialect.runtime.native.llvm import compiling
from opsdialect.runtime.users_code import users_position

_Results = TypeVar("_Results", bound=Sequence[Any])
_seeking = ContextVar("seeking_nans", default=False)
is_seeking_nans = _seeking.get


@contextmanager
def nans() -> Iterator[None]:
    """In this block, a call whose result would hold a NaN raises FloatingPointError.

    The error names the first op that made a NaN which reaches a result, with its line, and says if that was in a
    derivative. A NaN that is discarded, as by `where`, does not count. It holds for calls of this thread.
    """
    seeking, closed = _seeking.set(True), shortcuts_closed.set(True)
    try:
        yield
    finally:
        _seeking.reset(seeking)
        shortcuts_closed.reset(closed)


def _has_nan(x: Any) -> bool:
    array = np.asarray(x._values if isinstance(x, SparseArray) else x)
    return dtypes.is_inexact(array.dtype) and bool(np.isnan(array).any())


def expect_no_nan(results: _Results, arguments: list[Argument], link: Callable[[], ModuleOp], device: str) -> _Results:
    """The results of the public function of the module that `link` gives."""
    if not any(map(_has_nan, results)):
        return results
    with compiling:  # a fork must not come amid an import
        from opsdialect.lowering import pipeline  # noqa: F401 (it declares the algorithms' primitives)
        from opsdialect.transforms.nan_origins import FROM_OUTSIDE, mark_nans

    origin_of = mark_nans(module := link())
    mark = float(np.asarray(compile_main(module, device)(arguments)[0]))
    if origin := origin_of(mark):
        culprit = f"the derivative of {origin.op}" if origin.is_derivative else origin.op
        raise FloatingPointError(f"{origin.position or users_position()}: {culprit} made a NaN that reaches a result")
    cause = "was already in an argument or a captured array" if mark == FROM_OUTSIDE else "no op was seen to make"
    raise FloatingPointError(f"{users_position()}: a result holds a NaN that {cause}")
