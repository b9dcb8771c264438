"""Bisection in a sorted vector."""

from opsdialect.dialects.ops.declare import op
from opsdialect.dialects.ops.layouts import dense
from opsdialect.dialects.ops.ordering import comparable
from opsdialect.dialects.ops.promotion import cast, result_dtype
from opsdialect.dialects.prim.arithmetic import convert, imag, minimum, real, where
from opsdialect.dialects.prim.array import full, reduce, reshape, size_of
from opsdialect.dialects.prim.boundary import as_scalar, constant, extent_value
from opsdialect.dialects.prim.indexing import gather
from opsdialect.dialects.prim.scan import scan
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import INT64
from opsdialect.ir.graph import Size, Value


def _precedes(x: Value, y: Value) -> Value:
    """In the order of `sort`, where NaN comes last."""
    if not dtypes.is_complex(x.dtype):
        return (x < y) | ((y != y) & (x == x)) if dtypes.is_inexact(x.dtype) else x < y
    result = imag(x) < imag(y)
    keys = ([real(z), imag(z) != imag(z), real(z) != real(z)] for z in (x, y))  # the last counts most
    for first, second in zip(*(map(comparable, own) for own in keys)):
        result = (first < second) | (~(second < first) & result)
    return result


@op(None)
def searchsorted(a: Value, v: Value, /, side: str = "left") -> Value:
    """For each of `v`, how many elements of the sorted vector `a` come before it; on the "right", equal ones too."""
    if a.rank != 1 or side not in ("left", "right"):
        raise ValueError('expected a vector to search in, and the side "left" or "right"')
    table, wanted = (comparable(dense(cast(x, result_dtype(a, v)))) for x in (a, v))
    (extent,), wanted = table.shape, reshape(wanted, shape=(size_of(v.shape),))
    length, found = extent_value(extent), full(wanted.shape, 0, INT64)

    def advanced(found: Value, stride: Value | int) -> Value:
        further = minimum(found + stride, length)
        met = gather(table, further - 1)
        return where(_precedes(met, wanted) if side == "left" else ~_precedes(wanted, met), further, found)

    if isinstance(extent, int):
        for bit in reversed(range(extent.bit_length())):
            found = advanced(found, 2**bit)
    else:
        powers = constant([2**bit for bit in range(62)], INT64)
        bits = as_scalar(reduce(convert(powers <= length, dtype=INT64), combiner="sum", keep=()))
        (found,) = scan(lambda bit, found: [advanced(found, 1 << bit)], [found], [], Size(bits), reverse=True)
    return reshape(found, shape=v.shape)
