"""The extremes of groups of elements. Their sums are `at_add`."""

from opsdialect.dialects.ops import arithmetic
from opsdialect.dialects.ops.declare import op
from opsdialect.dialects.ops.keys import in_range
from opsdialect.dialects.ops.layouts import dense
from opsdialect.dialects.ops.promotion import cast
from opsdialect.dialects.prim.array import broadcast_to
from opsdialect.dialects.prim.indexing import scatter
from opsdialect.ir import dtypes
from opsdialect.ir.graph import Value, expect


@op(None)
def at_extreme(x: Value, rows: Value, places: Value, /, combiner: str = "max") -> Value:
    """`x`, in which the row at each of the places is the "max" or the "min" of itself and all the `rows` for it."""
    x, places = dense(x), dense(places)
    expect(combiner in ("max", "min") and not dtypes.is_complex(x.dtype), '"max" or "min", of real numbers')
    expect(x.rank > 0 and places.rank == 1 and dtypes.is_integer(places.dtype), "rows, and a vector of their indices")
    rows = broadcast_to(dense(cast(rows, x.dtype)), (*places.shape, *x.shape[1:]))
    extremes = scatter(rows, in_range(places, x.shape[0]), combiner=combiner, shape=x.shape[:1])
    result: Value = (arithmetic.maximum if combiner == "max" else arithmetic.minimum)(x, extremes)
    return result
