"""A native call is a launch with a task for each problem of the stack. A GPU's host runs it on copies instead."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from opsdialect.dialects import loops
from opsdialect.dialects.prim.lapack import trsm
from opsdialect.dialects.prim.text import PrimitiveOp
from opsdialect.ir.dtypes import INT32, INT64
from opsdialect.ir.families import NativeCall
from opsdialect.ir.graph import Graph, Size, Value, new_input, scalar
from opsdialect.ir.specs import spec_of
from opsdialect.lowering.builder.control import when
from opsdialect.lowering.builder.launcher import Launcher, call_host, spec_of_lowered
from opsdialect.lowering.builder.memory import Buffer, size_of
from opsdialect.lowering.builder.scalar import Handle, Scalar, constant, effect, index
from opsdialect.lowering.host.blocked_solves import solve_in_blocks
from opsdialect.lowering.routines.copies import copy_into
from opsdialect.runtime.libraries.lapack import routine_for


def lower_native_call(
    launcher: Launcher, op: PrimitiveOp, operands: Sequence[Buffer], params: Mapping[str, Any]
) -> list[Buffer]:
    primitive = op.PRIMITIVE
    assert isinstance(primitive, NativeCall)
    changed = [] if primitive.overwrites is None else [operands[primitive.overwrites]]
    *fresh, statuses = (result.allocate() for result in _results_like(op, operands, params)[len(changed) :])
    results, count = [*changed, *fresh, statuses], size_of(statuses.shape)
    routine, stacks = routine_for(primitive.name, operands[0].dtype), [*operands, *fresh]

    def arguments(number: Scalar) -> tuple[list[Buffer], Sequence[Any]]:
        problem = [x.viewed_as((count, *x.shape[len(statuses.shape) :])).row(number) for x in stacks]
        passed = primitive.arguments(*problem, **params)
        return problem, [index(x) if isinstance(x, int) else x for x in passed]

    def run(name: str, passed: Sequence[Any]) -> Scalar:
        words, own = list(map(_word, passed)), routine_for(name, operands[0].dtype)
        return Scalar(INT32, *effect(loops.NativeCallOp, words, [loops.scalar_type(INT32)], routine=own))

    def solve_one(number: Scalar, thread: Scalar) -> None:
        problem, passed = arguments(number)

        def call() -> list[Scalar]:
            if primitive is not trsm:
                return [run(primitive.name, passed)]
            solve_in_blocks(run, passed)
            return [constant(0, INT32)]

        # LAPACK takes a leading dimension of 0 for a mistake, even where there is nothing to do.
        (status,) = when(size_of(problem[0].shape) > 0, call, otherwise=[constant(0, INT32)])
        statuses.viewed_as([count]).store([number], status)

    if launcher.machine.is_gpu:
        problem, passed = arguments(index(0))
        whole = dict(zip(problem, stacks))
        crossing = [whole[x] if isinstance(x, Buffer) else index(ord(x)) if isinstance(x, str) else x for x in passed]
        distinct = list({id(x): x for x in crossing}.values())  # a buffer that is passed twice must be one copy
        places = {id(x): n for n, x in enumerate(distinct)}
        details = {
            "routine": routine,
            "order": tuple(places[id(x)] for x in crossing),
            "letters": tuple(n for n, x in enumerate(passed) if isinstance(x, str)),
            "written": tuple(next(n for n, x in enumerate(crossing) if x is result) for result in results[:-1]),
            "stack_rank": len(statuses.shape),
        }
        for result, made in zip(results, call_host("lapack", distinct, list(map(spec_of_lowered, results)), details)):
            copy_into(launcher, result, made)
    else:
        largest = size_of(operands[0].shape) * operands[0].shape[-1]
        launcher.launch(count, largest, solve_one)
    return results


def _word(argument: str | Scalar | Buffer) -> Scalar | Handle:
    if isinstance(argument, str):
        return constant(ord(argument), np.dtype(np.int8))
    return argument.memory if isinstance(argument, Buffer) else argument.to(INT32)


def _results_like(op: PrimitiveOp, operands: Sequence[Buffer], params: Mapping[str, Any]) -> list[Buffer]:
    """The results, still without memory. The type rule says which of the given extents they have."""
    extents: dict[Any, Scalar] = {}

    def named(x: Any) -> Any:
        if isinstance(x, tuple):
            return tuple(map(named, x))
        if not isinstance(x, Scalar) or x.known is not None:
            return x.known if isinstance(x, Scalar) else x
        extents[size := Size(Value(scalar(INT64)))] = x
        return size

    with Graph():
        inputs = [new_input(spec_of(type_)) for type_ in op.operand_types[: len(operands)]]
        specs: Any = op.PRIMITIVE.infer(*inputs, **{key: named(param) for key, param in params.items()})
    extents |= {name: extent for x, buffer in zip(inputs, operands) for name, extent in zip(x.shape, buffer.shape)}
    return [Buffer(spec.dtype, tuple(index(extents.get(e, e)) for e in spec.shape)) for spec in specs]
