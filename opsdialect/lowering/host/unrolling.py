"""Maps of a few points, which the host program computes itself. So a loop over them is one native loop."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from xdsl.ir import SSAValue

from opsdialect.dialects.kernel import STORE, MapOp, TiledOp
from opsdialect.dialects.prim.text import PrimitiveOp
from opsdialect.ir.specs import spec_of
from opsdialect.lowering.builder.elements import Element
from opsdialect.lowering.builder.memory import Buffer
from opsdialect.lowering.builder.registers import Registers
from opsdialect.lowering.builder.scalar import Scalar, index
from opsdialect.lowering.builder.subroutines import Subroutines
from opsdialect.lowering.machine import Machine
from opsdialect.lowering.schedule.folds import combine, identity, multiplied
from opsdialect.lowering.schedule.formulas import MapFormula
from opsdialect.lowering.schedule.nest import Point


def runs_in_registers(op: TiledOp, machine: Machine) -> bool:
    return not machine.is_gpu and not op.pattern and all(_is_tiny(inner, machine) for inner in op.maps)


def _is_tiny(op: MapOp, machine: Machine) -> bool:
    tuning, lengths = machine.in_registers, op.static_lengths()
    shapes: list[Any] = [lengths, *(spec_of(type_).shape for type_ in op.result_types)]
    if op.schedule is not None or any(extent <= 0 for shape in shapes for extent in shape):
        return False
    points, *sizes = map(math.prod, shapes)
    cost = sum(inner.PRIMITIVE.cost for inner in op.body.block.ops if isinstance(inner, PrimitiveOp))
    is_cheap = points == 1 or points * cost <= tuning.most_cost
    return is_cheap and points <= tuning.most_points and max(sizes) <= tuning.most_elements


class _AsItIsNow(NamedTuple):
    """The host's loads are never shared, since it may change a buffer between two."""

    buffer: Buffer

    @property
    def shape(self) -> tuple[Scalar, ...]:
        return self.buffer.shape

    def load(self, indices: Sequence[Scalar], mask: Scalar | None = None) -> Element:
        return self.buffer.reload(indices, mask)


def compute_in_registers(op: TiledOp, inputs: dict[SSAValue, Any], subroutines: Subroutines) -> list[Registers]:
    known: dict[SSAValue, Any] = {value: _AsItIsNow(x) if isinstance(x, Buffer) else x for value, x in inputs.items()}
    for inner in op.maps:
        known.update(zip(inner.results, _computed(inner, known, subroutines)))
    return [known[value] for value in op.yielded]


def _computed(op: MapOp, known: dict[SSAValue, Any], subroutines: Subroutines) -> list[Registers]:
    lengths, outputs = op.static_lengths(), op.destinations
    specs: Any = [spec_of(type_) for type_ in op.result_types]
    formula, totals = (
        MapFormula(op, known, list(map(index, lengths)), subroutines),
        [dict[tuple[int, ...], Element]() for _ in specs],
    )
    for point in itertools.product(*map(range, lengths)):
        for term, output, spec, own in zip(formula.compute(Point(list(map(index, point)))), outputs, specs, totals):
            place, element = tuple(point[axis] for axis in output.keep), multiplied(term, spec.dtype)
            if output.combiner != STORE:
                element = combine(output.combiner, own.get(place, identity(output.combiner, spec.dtype)), element)
            own[place] = element
    return [
        Registers(spec.dtype, tuple(map(index, spec.shape)), [own[place] for place in sorted(own)])
        for spec, own in zip(specs, totals)
    ]
