"""The functions that change an array in place."""

from typing import Any

from opsdialect._forms.registry import form
from opsdialect._frontend.tracing.in_place import assign, store
from opsdialect._frontend.tracing.known import as_traced
from opsdialect._functions.catalogue import od


@form("numpy.copyto")
def _copyto(dst: Any, src: Any, where: Any = True) -> None:
    store("copyto", dst, od.where(where, src, dst))


@form("numpy.add.at")
def _add_at(a: Any, indices: Any, b: Any) -> None:
    assign(a, ..., as_traced(a).at[indices].add(b))


@form("numpy.subtract.at")
def _subtract_at(a: Any, indices: Any, b: Any) -> None:
    _add_at(a, indices, -b if isinstance(b, int | float | complex) else od.negative(b))
