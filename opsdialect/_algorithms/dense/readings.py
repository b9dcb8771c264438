"""Which eigenvalues and vectors a program reads, whatever their cotangents turn out to be.

At a repeated value, that decides whether a derivative exists. Slices and transposes are followed, and any other use
counts as reading all that reaches it.
"""

from typing import Any

import numpy as np

from opsdialect.dialects.prim.arithmetic import conj, convert, imag, real
from opsdialect.dialects.prim.array import broadcast, full
from opsdialect.dialects.prim.boundary import constant
from opsdialect.dialects.prim.windows import slice_
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import BOOL
from opsdialect.ir.graph import Node, Value
from opsdialect.ir.primitive import Autodiff, zero_derivative


def _readers(autodiff: Autodiff, x: Value) -> list[Node | None]:
    def passes_derivatives(node: Node) -> bool:
        return type(node.primitive).jvp is not zero_derivative and any(dtypes.is_inexact(y.dtype) for y in node.results)

    return [node for node in autodiff.readers_of(x) if node is None or passes_derivatives(node)]


def is_read(autodiff: Autodiff, x: Value) -> bool:
    return bool(_readers(autodiff, x))


def read_along(autodiff: Autodiff, x: Value, axis: int) -> Value:
    """For each place along an axis, whether the program reads it."""
    if not isinstance(length := x.shape[axis], int):
        return full((length,), is_read(autodiff, x), BOOL)
    found, pending = np.zeros(length, bool), list[tuple[Value, int, Any]]([(x, axis % x.rank, np.arange(length))])
    while pending:
        x, axis, places = pending.pop()
        for node in _readers(autodiff, x):
            if (
                node
                and node.primitive is slice_
                and all(isinstance(node.params[key][axis], int) for key in ("starts", "shape"))
            ):
                start, step, count = (node.params[key][axis] for key in ("starts", "steps", "shape"))
                pending.append((node.result, axis, places[start + step * np.arange(count)]))
            elif node and node.primitive is broadcast:
                pending.append((node.result, node.params["axes"][axis], places))
            elif node and node.primitive in (conj, convert, real, imag):
                pending.append((node.result, axis, places))
            else:
                found[places] = True
    return constant(found, BOOL)
