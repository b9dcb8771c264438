"""`x = X0.copy(); x += traced`, where `x` is NumPy's own array, which can hold no traced value.

Python binds `x` to whatever the operator gives. So if `x` is the only way to that memory, giving a traced value cannot
be told from writing into it. That is seen from the array's reference count, as NumPy sees that a temporary is free.
"""

import dis
import functools
import gc
import sys
from collections.abc import Mapping, Sequence
from types import FrameType
from typing import Any

import numpy as np

from opsdialect._frontend.tracing.captures import Capture


class _Probe:
    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> int:
        return sys.getrefcount(inputs[0])


@functools.cache
def _count_for_one_name() -> int:
    """The references that the interpreter and NumPy hold meanwhile depend on their versions."""
    array: Any = np.zeros(1)
    array += _Probe()
    return int(array)


def _updates_a_local(frame: FrameType) -> bool:
    steps = (x for x in dis.get_instructions(frame.f_code) if x.offset >= frame.f_lasti and x.opname != "EXTENDED_ARG")
    now, following = next(steps), next(steps)
    return now.opname == "BINARY_OP" and now.argrepr.endswith("=") and following.opname.startswith("STORE_FAST")


def rebinds_its_only_name(inputs: Sequence[Any], keywords: Mapping[str, Any], caller: FrameType) -> bool:
    """For `__array_ufunc__`, which must not have named `inputs[0]`."""
    if type(inputs[0]) is not np.ndarray or "out" not in keywords or not _updates_a_local(caller):
        return False
    if not (inputs[0].flags.owndata and inputs[0].flags.writeable):  # each view counts as a reference to its owner
        return False
    if sys.getrefcount(inputs[0]) == _count_for_one_name():
        return True
    gc.collect()
    captures = [x for x in gc.get_referrers(inputs[0]) if isinstance(x, Capture)]  # of its earlier uses
    return sys.getrefcount(inputs[0]) - len(captures) == _count_for_one_name()
