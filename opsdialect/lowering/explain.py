"""A function at the `kernel` level, told in a few lines."""

import math
from collections import Counter
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from opsdialect.dialects.kernel import STORE, Map, Tiled
from opsdialect.dialects.prim.array import reshape
from opsdialect.dialects.prim.elementwise import Elementwise
from opsdialect.dialects.prim.patterns import Plan, assemble
from opsdialect.dialects.prim.text import ConstantOp, PrimitiveOp, spec_of
from opsdialect.lowering.loops.routines import ROUTINES
from opsdialect.transforms.rebuild import functions_of


def explain(module: ModuleOp, entries: int | None) -> str:
    """`entries` is taken for every run-time extent when temporaries are sized."""
    return "\n".join(line for function in functions_of(module) for line in _explain(function, entries))


def _primitive(op: Any) -> Any:
    return op.PRIMITIVE if isinstance(op, PrimitiveOp) else None


def _explain(function: FuncOp, entries: int | None) -> list[str]:
    ops = list(function.body.block.ops)
    kernels = [op for op in ops if isinstance(op, Tiled) or _primitive(op) in ROUTINES]
    lines = []
    for number, kernel in enumerate(kernels):
        if isinstance(kernel, Tiled):
            *maps, _ = kernel.regions[0].block.ops
            lines.append(f"kernel {number}: one pass over {'the rows of a pattern' if kernel.operands else 'tiles'}")
            lines += [f"  {_describe(op)}" for op in maps if isinstance(op, Map)]
        else:
            lines.append(f"kernel {number}: {_primitive(kernel).name}")
    if plans := Counter(_primitive(op).name for op in ops if isinstance(_primitive(op), Plan)):
        lines.append(f"plans: {_counted(plans)}")

    returned = {_storage(value) for value in ops[-1].operands}
    stored = [value for kernel in kernels for value in kernel.results]
    for kernel in kernels:  # what a kernel keeps to itself takes one tile for each thread, unless it is a row's fold
        for op in kernel.regions[0].block.ops if kernel.operands and isinstance(kernel, Tiled) else ():
            if isinstance(op, Map) and op.pattern:
                folds = [value for value, output in zip(op.results, op.destinations) if output.keep[:1] == (0,)]
                stored += [value for value in folds if value not in kernel.regions[0].block.ops.last.operands]  # type: ignore[union-attr]
    temporaries = [spec_of(value.type) for value in stored if value not in returned]

    def size(spec: Any) -> int:
        return int(math.prod(extent if extent >= 0 else entries or 1 for extent in spec.shape) * spec.dtype.itemsize)

    if not temporaries:
        return [*lines, "largest temporary: none"]
    largest: Any = max(temporaries, key=size)
    is_static = all(extent >= 0 for extent in largest.shape)
    amount = f", {size(largest):,} bytes" if is_static or entries else ""
    return [
        *lines,
        f"largest temporary: {largest}{amount}" + ("" if is_static or not entries else f" at {entries:,} entries"),
    ]


def _storage(value: SSAValue) -> SSAValue:
    while isinstance(value.owner, Operation) and _primitive(value.owner) in (reshape, assemble):
        value = value.owner.operands[_primitive(value.owner) is assemble]
    return value


def _counted(names: Counter[str]) -> str:
    return ", ".join(name if count == 1 else f"{name} x{count}" for name, count in names.items())


def _describe(op: Map) -> str:
    extents = [str(value.owner.array) if isinstance(value.owner, ConstantOp) else "?" for value in op.extents]
    domain = " x ".join([*(["entries by row"] if op.pattern else []), *extents]) or "a scalar"
    fused = Counter(p.name for p in map(_primitive, op.regions[0].block.ops) if isinstance(p, Elementwise))
    outputs = [
        str(spec_of(value.type)) if output.combiner == STORE else f"{output.combiner} into {spec_of(value.type)}"
        for value, output in zip(op.results, op.destinations)
    ]
    return f"over {domain}: {_counted(fused) or 'read'} -> {', '.join(outputs)}"
