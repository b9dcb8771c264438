"""`x = X0.copy(); x += traced`, where `x` is NumPy's own array, which can hold no traced value.

Python binds `x` to whatever the operator gives. So if `x` is the only way to that memory, giving a traced value cannot
be told from writing into it. That is seen from the array's reference count, as NumPy sees that a temporary is free.
"""

import dis
import functools
import gc
import sys
import traceback
from collections.abc import Mapping, Sequence
from types import FrameType
from typing import Any

import numpy as np

from opsdialect._frontend.tracing.captures import Capture

_BORROWS = "LOAD_FAST_BORROW" in dis.opmap
"""From Python 3.14 on, a local that is used as an operand or passed as an argument may go uncounted."""


class _Probe:
    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> int:
        return sys.getrefcount(inputs[0])


@functools.cache
def _count_for_one_name() -> int:
    """The references that the interpreter and NumPy hold meanwhile depend on their versions."""
    array: Any = np.zeros(1)
    array += _Probe()
    return int(array)


def _load_of_the_updated_local(frame: FrameType) -> str | None:
    """If the frame is at `x += ...` for a local `x`, the name of the instruction that put `x` on the stack."""
    steps = [x for x in dis.get_instructions(frame.f_code) if x.opname != "EXTENDED_ARG"]
    place = next(n for n, x in enumerate(steps) if x.offset >= frame.f_lasti)
    now = steps[place]
    if now.opname == "BINARY_OP" and now.argrepr.endswith("=") and steps[place + 1].opname.startswith("STORE_FAST"):
        begun = (x for x in reversed(steps[:place]) if _start_of(x) == _start_of(now) and "LOAD_FAST" in x.opname)
        return next((x.opname for x in begun), "")
    return None


def _start_of(step: dis.Instruction) -> tuple[int | None, ...]:
    return step.positions[::2] if step.positions else ()


def _is_lent(identity: int, frame: FrameType) -> bool:
    """Whether one of the frame's callers has a name for that object."""
    callers = (outer for outer, _ in traceback.walk_stack(frame) if outer is not frame)
    return any(id(x) == identity for outer in callers for x in outer.f_locals.values())


def rebinds_its_only_name(inputs: Sequence[Any], keywords: Mapping[str, Any], caller: FrameType) -> bool:
    """For `__array_ufunc__`, which must not have named `inputs[0]`."""
    if type(inputs[0]) is not np.ndarray or "out" not in keywords:
        return False
    if (load := _load_of_the_updated_local(caller)) is None:
        return False
    if not (inputs[0].flags.owndata and inputs[0].flags.writeable):  # each view counts as a reference to its owner
        return False
    if _BORROWS and _is_lent(id(inputs[0]), caller):
        return False
    # The probe's load borrows. One that is followed by a branch, as in `x += a if c else b`, does not.
    expected = _count_for_one_name() + (_BORROWS and load != "" and "BORROW" not in load)
    if sys.getrefcount(inputs[0]) == expected:
        return True
    gc.collect()
    captures = [x for x in gc.get_referrers(inputs[0]) if isinstance(x, Capture)]  # of its earlier uses
    return sys.getrefcount(inputs[0]) - len(captures) == expected
