"""What the `dependence` rules of convolutions and running sums share."""

from opsdialect.dialects.prim.arithmetic import minimum, where
from opsdialect.dialects.prim.array import broadcast, iota, transpose
from opsdialect.dialects.prim.boundary import constant, extent_value
from opsdialect.dialects.prim.control import loop_while
from opsdialect.dialects.prim.indexing import gather
from opsdialect.dialects.prim.windows import pad
from opsdialect.ir.dtypes import INT64
from opsdialect.ir.graph import Extent, Value
from opsdialect.ir.primitive import Sparsity


def _rows_at(rows: Value, index: Value) -> Value:
    """Beyond their ends they are zero."""
    count, shape = extent_value(rows.shape[0]), (rows.shape[0] + 1, *rows.shape[1:])
    longer = pad(rows, starts=(0,) * rows.rank, steps=(1,) * rows.rank, shape=shape)
    return gather(longer, where((index >= 0) & (index < count), index, count))


def in_windows(labels: Value, axis: int, first: Extent, width: Extent, length: Extent, sparsity: Sparsity) -> Value:
    """For each `i` below `length`, the union of the `width` labels from `first + i` on. The windows double in width."""
    places, order = iota(shape=(length + width,)), (axis, *(other for other in range(labels.rank) if other != axis))

    def widened(covered: Value, rows: Value) -> list[Value]:
        more = minimum(covered, extent_value(width) - covered)
        return [covered + more, sparsity.union(rows, _rows_at(rows, places + more))]

    initial = [constant(1, INT64), _rows_at(transpose(labels, order), places + extent_value(first))]
    _, rows = loop_while(lambda covered, _: [covered < extent_value(width)], widened, initial)
    shape = (*labels.shape[:axis], length, *labels.shape[axis + 1 :])
    return broadcast(gather(rows, iota(shape=(length,))), axes=order, shape=shape)
