"""Which eigenvalues and vectors a program reads, whatever their cotangents turn out to be.

At a repeated value, that decides whether a derivative exists. Slices and transposes are followed, and any other use
counts as reading all that reaches it.
"""

from opsdialect.dialects.prim.arithmetic import conj, convert, imag, real
from opsdialect.dialects.prim.array import broadcast, full
from opsdialect.dialects.prim.windows import pad, slice_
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
    axis, readers = axis % x.rank, _readers(autodiff, x)
    shape = (x.shape[axis],)
    followed = [node for node in readers if node and node.primitive in (slice_, broadcast, conj, convert, real, imag)]
    found = full(shape, len(followed) < len(readers), BOOL)
    for node in followed if len(followed) == len(readers) else ():
        further = read_along(autodiff, node.result, node.params["axes"][axis] if node.primitive is broadcast else axis)
        if node.primitive is slice_:
            further = pad(further, shape=shape, **{key: (node.params[key][axis],) for key in ("starts", "steps")})
        found |= further
    return found
