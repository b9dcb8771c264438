"""What `isinstance` says of a stand-in.

A program that has only changed its imports must take the branches that it takes with NumPy. So in a module that has
imported `opsdialect.numpy`, a stand-in gives the class of the value that it stands for. Other code, which may ask in
order to tell the two apart, and this package itself see its own.
"""

import sys
from types import FrameType
from typing import Any

import numpy as np

from opsdialect._arrays.holder import plain
from opsdialect._frontend.tracing.views import is_mutable
from opsdialect._functions.sparse_entries import class_stood_for
from opsdialect.ir.graph import Kind
from opsdialect.runtime.users_code import is_the_users


def _has_changed_its_imports(frame: FrameType) -> bool:
    ours = sys.modules.get("opsdialect.numpy")
    return ours is not None and is_the_users(frame) and any(x is ours for x in list(frame.f_globals.values()))


def class_seen_from(x: Any, frame: FrameType) -> type:
    if frame.f_back and frame.f_globals.get("__name__") == "abc":  # it asks for `isinstance(x, numbers.Real)`
        frame = frame.f_back
    if not _has_changed_its_imports(frame):
        return type(x)
    if (held := plain(x)) is not x:
        return type(held)
    if x._is_sparse:
        return class_stood_for(x)
    if x._spec.kind is Kind.SCALAR:
        return type(x.dtype.type(0).item())
    return np.matrix if x._is_matrix else np.ndarray if is_mutable(x) else x.dtype.type
