"""Which results of a launch can take the place of its inputs. That halves the memory that a step passes through."""

from collections.abc import Collection, Container, Iterator
from typing import Any

from xdsl.ir import Operation, SSAValue

from opsdialect.dialects.kernel import STORE, MapOp, Output, ReadOp, TiledOp
from opsdialect.ir.specs import spec_of


def overwritable_by(
    op: TiledOp, dying: Collection[SSAValue], skipping: Container[int]
) -> Iterator[tuple[int, SSAValue]]:
    """Pairs of a result's position and an input that only its own map reads, each element where it is then stored."""
    if op.pattern or not dying:
        return
    reads: dict[SSAValue, list[Operation]] = {}
    for inner in op.walk():
        if isinstance(inner, ReadOp) and inner.operands[0] in dying:
            reads.setdefault(inner.operands[0], []).append(inner)
    for position, result in enumerate(op.yielded):
        own = result.owner
        assert isinstance(own, MapOp)
        axes = own.body.block.args
        if position in skipping or own.destinations[own.results.index(result)] != Output(
            STORE, tuple(range(len(axes)))
        ):
            continue
        for value, its in reads.items():
            is_aligned = all(read.operands[1 : 1 + len(axes)] == axes for read in its)
            if is_aligned and value.type == result.type and _has_the_domains_shape(value, own):
                yield position, value
                del reads[value]
                break


def _has_the_domains_shape(value: SSAValue, op: MapOp) -> bool:
    """A window at the origin reads at its own index too, so the extents must be known."""
    shape: list[Any] = list(spec_of(value.type).shape)
    return shape == op.static_lengths() and min(shape, default=0) > 0
