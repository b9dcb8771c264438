"""A function at the `kernel` level, told in a few lines."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, SSAValue

from opsdialect.dialects.kernel import STORE, MapOp, TiledOp
from opsdialect.dialects.prim.elementwise import Elementwise
from opsdialect.dialects.prim.scan import scan_
from opsdialect.dialects.prim.text import ConstantOp, PrimitiveOp
from opsdialect.ir.families import Plan
from opsdialect.ir.graph import UNKNOWN
from opsdialect.ir.primitive import Lowering
from opsdialect.ir.specs import spec_of
from opsdialect.lowering.host.unrolling import runs_in_registers
from opsdialect.lowering.machine import Machine
from opsdialect.transforms.rebuild import functions_of

_ASSUMED_EXTENT = 1024


def explain(module: ModuleOp, entries: int | None, machine: Machine) -> str:
    """`entries` is taken for every run-time extent but a number of steps when temporaries are sized."""
    lines: list[str] = []
    for function in functions_of(module):
        if any(UNKNOWN in spec_of(type_).shape for type_ in function.function_type.inputs):
            entries = None  # other extents are unknown too
        lines += _steps(function.body.block, itertools.count(), machine)
        if plans := Counter(p.name for p in map(_primitive, function.walk()) if isinstance(p, Plan)):
            lines.append(f"plans: {_counted(plans)}")
        lines.append(f"largest temporary: {_largest_temporary(function, entries)}")
    return "\n".join(lines)


def _primitive(op: Any) -> Any:
    return op.PRIMITIVE if isinstance(op, PrimitiveOp) else None


def _steps(block: Block, numbers: Iterator[int], machine: Machine) -> Iterator[str]:
    for op in block.ops:
        primitive = _primitive(op)
        if isinstance(op, TiledOp):
            over = "the rows of a pattern" if op.operands else "tiles"
            is_tiny = runs_in_registers(op, machine)
            yield "in registers:" if is_tiny else f"kernel {next(numbers)}: one pass over {over}"
            yield from (f"  {_describe(inner)}" for inner in op.regions[0].block.ops if isinstance(inner, MapOp))
            yield from [f"  over entries: accumulate -> {spec_of(op.scatter.results[0].type)}"] if op.scatter else ()
        elif primitive and primitive.lowering is Lowering.HOST_CALL:
            yield f"host call: {primitive.name}"
        elif primitive and primitive.lowering is Lowering.NATIVE_CALL:
            yield f"kernel {next(numbers)}: {primitive.name}, a library call that always runs on the host"
        elif primitive and primitive.lowering is Lowering.ROUTINE:
            yield f"kernel {next(numbers)}: {primitive.name}"
        elif primitive and primitive.lowering is Lowering.FLOW:
            for region in op.regions:
                yield f"{primitive.name}:"
                yield from (f"  {line}" for line in _steps(region.block, numbers, machine))


def _stored_by(op: Operation) -> list[SSAValue]:
    """What takes memory in full. What a kernel keeps to itself takes one tile for each thread, unless it is by row."""
    if isinstance(op, TiledOp) or (isinstance(op, PrimitiveOp) and op.PRIMITIVE.allocates):
        return list(op.results)
    if not isinstance(op, MapOp) or not op.pattern:
        return []
    by_row = (value for value, output in zip(op.results, op.destinations) if output.keep[:1] == (0,))
    return [value for value in by_row if all(use.operation.parent is not op.parent for use in value.uses)]


def _largest_temporary(function: FuncOp, entries: int | None) -> str:
    *_, terminator = function.body.block.ops
    returned = {_storage(value) for value in terminator.operands}
    values = [x for op in function.walk() for x in _stored_by(op) if x not in returned]

    def size(value: SSAValue) -> int:
        spec: Any = spec_of(value.type)
        extents = spec.shape[_has_unknown_steps(value) :]
        return int(
            math.prod(extent if extent >= 0 else entries or _ASSUMED_EXTENT for extent in extents) * spec.dtype.itemsize
        )

    if not values:
        return "none"
    largest = max(values, key=lambda value: (size(value), _has_unknown_steps(value)))
    spec: Any = spec_of(largest.type)
    in_bytes = f"{spec}, {size(largest):,} bytes{' a step' * _has_unknown_steps(largest)}"
    if all(extent >= 0 for extent in spec.shape[_has_unknown_steps(largest) :]):
        return in_bytes
    return f"{in_bytes} at {entries:,} entries" if entries else str(spec)


def _has_unknown_steps(value: Any) -> bool:
    """Whether a scan stacks it, and gets its number of steps at run time."""
    is_stacked = _primitive(value.owner) is scan_ and value.index >= value.owner.param("carries")
    return is_stacked and value.type.get_shape()[0] < 0


def _storage(value: SSAValue) -> SSAValue:
    while isinstance(value.owner, PrimitiveOp) and value.owner.PRIMITIVE.aliases is not None:
        value = value.owner.operands[value.owner.PRIMITIVE.aliases]
    return value


def _counted(names: Counter[str]) -> str:
    return ", ".join(name if count == 1 else f"{name} x{count}" for name, count in names.items())


def _describe(op: MapOp) -> str:
    extents = [str(value.owner.array) if isinstance(value.owner, ConstantOp) else "?" for value in op.extents]
    domain = " x ".join([*(["entries by row"] if op.pattern else []), *extents]) or "a scalar"
    fused = Counter(p.name for p in map(_primitive, op.regions[0].block.ops) if isinstance(p, Elementwise))
    outputs = [
        str(spec_of(value.type)) if output.combiner == STORE else f"{output.combiner} into {spec_of(value.type)}"
        for value, output in zip(op.results, op.destinations)
    ]
    return f"over {domain}: {_counted(fused) or 'read'} -> {', '.join(outputs)}"
