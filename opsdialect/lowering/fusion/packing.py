"""A factor of a dense product that is read many times is first copied into the layout that those reads want."""

import math

from opsdialect.dialects.prim.arithmetic import copy, product
from opsdialect.dialects.prim.array import broadcast, transpose
from opsdialect.dialects.prim.windows import pad, slice_
from opsdialect.ir.graph import Value
from opsdialect.lowering.machine import Machine


def with_packed_factors(terms: Value, keep: tuple[int, ...], machine: Machine) -> Value:
    """The operand of a fold that keeps the given axes, the last of which will run in lanes."""
    node = terms.made_by(product)
    if node is None or len(keep) < 2 or not all(isinstance(extent, int) for extent in terms.shape):
        return terms
    return product(*(_packed(factor, keep, machine) for factor in node.operands))


def _packed(factor: Value, keep: tuple[int, ...], machine: Machine) -> Value:
    spread = factor.made_by(broadcast)
    if spread is None:
        return factor
    (source,), axes, shape = spread.operands, spread.params["axes"], spread.params["shape"]
    reads = max((shape[axis] for axis in keep if axis not in axes), default=1)
    if source.rank < 2 or keep[-1] not in axes or reads < machine.fusion.fewest_reads_to_pack:
        return factor
    row_bytes, itemsize = shape[keep[-1]] * source.dtype.itemsize, source.dtype.itemsize
    conflicts = row_bytes % machine.fusion.conflicting_bytes == 0
    gets_panels = (
        not machine.is_gpu and math.prod(shape[a] for a in axes) * itemsize > machine.products.largest_unpacked
    )
    if (axes[-1] == keep[-1] and (gets_panels or not conflicts)) or 2 * row_bytes < machine.caches.line:
        return factor
    order = sorted(range(source.rank), key=lambda axis: axes[axis] == keep[-1])
    rows = transpose(source, order)
    width = (-(-row_bytes // machine.caches.line) + conflicts) * machine.caches.line // itemsize
    window = {"starts": (0,) * rows.rank, "steps": (1,) * rows.rank}
    stored = copy(pad(rows, shape=(*rows.shape[:-1], width), **window), serial=-1)
    return broadcast(slice_(stored, shape=rows.shape, **window), axes=tuple(axes[axis] for axis in order), shape=shape)
