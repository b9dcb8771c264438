"""`kernel-to-loops`: each function becomes a host program, which allocates, plans, checks and launches.

An entry function takes and returns flat arrays, each as a buffer and its extents. A scalar is an array of rank 0.
A sparse tensor is its pattern's header and then its values.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import FunctionType, ModuleOp, StringAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.passes import ModulePass

from opsdialect.dialects import loops
from opsdialect.dialects.kernel import Tiled
from opsdialect.dialects.prim.text import ConstantOp, PrimitiveOp, fill_extents
from opsdialect.ir.dtypes import INT64
from opsdialect.ir.families import Plan
from opsdialect.ir.graph import UNKNOWN, Kind, Spec, tensor
from opsdialect.ir.primitive import Lowering
from opsdialect.ir.specs import spec_of
from opsdialect.ir.syntax import params_of
from opsdialect.lowering.builder.launcher import Launcher, call_host, from_words, request_plan
from opsdialect.lowering.builder.memory import Buffer, PatternRef, SparseRef
from opsdialect.lowering.builder.scalar import Handle, Scalar, Scope, effect, index
from opsdialect.lowering.host import bookkeeping  # noqa: F401 (it registers lowerings)
from opsdialect.lowering.host.flow import Flow, result_shapes
from opsdialect.lowering.host.native_calls import lower_native_call
from opsdialect.lowering.machine import machine_named
from opsdialect.lowering.routines import accumulation, scans, sorting, sparse_product  # noqa: F401 (they register routines)
from opsdialect.lowering.routines.copies import copy_of
from opsdialect.lowering.routines.registry import LOWERINGS
from opsdialect.lowering.schedule.maps import compute_scalar, nests_of
from opsdialect.lowering.tiles.launch import launch_nests
from opsdialect.runtime.native.header import EXTENTS
from opsdialect.transforms.rebuild import functions_of, replace_body


@dataclass(frozen=True)
class KernelToLoops(ModulePass):
    name = "kernel-to-loops"

    arch: str = "host"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        launcher = Launcher(op, machine_named(self.arch))
        for function in functions_of(op):
            lower_function(function, launcher)
        op.body.block.add_ops(launcher.kernels)
        op.attributes[loops.TARGET] = StringAttr(self.arch)


def flat_arrays(type_: Attribute, is_result: bool = False) -> list[Spec]:
    """The arrays in which a value crosses an entry point. Of a result's header, only the address comes back."""
    spec = spec_of(type_)
    if spec.layout is None:
        return [tensor(spec.dtype, spec.shape)]
    header = tensor(INT64, () if is_result else (EXTENTS + spec.layout.sparse_rank,))
    return [header, tensor(spec.dtype, (UNKNOWN, *spec.shape[spec.layout.sparse_rank :]))]


def lower_function(function: FuncOp, launcher: Launcher) -> None:
    arrays = [array for type_ in function.function_type.inputs for array in flat_arrays(type_)]
    block = Block(arg_types=[type_ for array in arrays for type_ in loops.word_types(array)])
    with Scope(block):
        words = iter(Handle(argument) for argument in block.args)
        buffers = iter([from_words(array, [next(words) for _ in loops.word_types(array)]) for array in arrays])
        arguments = [_argument(spec_of(type_), buffers) for type_ in function.function_type.inputs]
        results = HostProgram(launcher).lower(function.body.block, arguments)
        returned = [word.here().ssa for result in results for word in _result_words(result)]
    function.attributes[loops.SIGNATURE] = function.function_type
    replace_body(function, block, returned)
    function.function_type = FunctionType.from_lists(block.arg_types, [value.type for value in returned])
    function.arg_attrs = function.res_attrs = None


def _argument(spec: Spec, buffers: Iterator[Any]) -> Any:
    first = next(buffers)
    if spec.layout is None:
        return first.load([]) if spec.kind is Kind.SCALAR else first
    static: Any = spec.shape[: spec.layout.sparse_rank]
    pattern, values = PatternRef.at(first.memory, static), next(buffers)
    return SparseRef(pattern, values.viewed_as((pattern.entries, *values.shape[1:])))


def _result_words(result: Buffer | SparseRef) -> list[Handle | Scalar]:
    if isinstance(result, SparseRef):
        return [result.pattern.header.memory, *_result_words(result.values)]
    return [result.memory, *result.shape]


class HostProgram:
    def __init__(self, launcher: Launcher) -> None:
        self._launcher = launcher
        self._lowered: dict[SSAValue, Any] = {}

    def lower(self, block: Block, arguments: Sequence[Any]) -> list[Any]:
        self._lowered.update(zip(block.args, arguments))
        *body, terminator = block.ops
        dying = _last_uses(block)
        for op in body:
            self._lowered.update(zip(op.results, self._lower(op, [self._lowered[value] for value in op.operands])))
            for value in dying.get(op, ()):
                self._lowered[value].free()
        return [self._lowered[value] for value in terminator.operands]

    def _lower(self, op: Operation, operands: list[Any]) -> Sequence[Any]:
        if isinstance(op, Tiled):
            return self._lower_tiled(op, operands[0] if operands else None)
        if isinstance(op, ConstantOp) and spec_of(op.results[0].type).kind is Kind.TENSOR:
            (memory,) = effect(loops.DataOp, [], [loops.buffer_type(op.array.dtype)], value=op.attributes["value"])
            return [Buffer(op.array.dtype, tuple(map(index, op.array.shape)), memory)]
        if not isinstance(op, PrimitiveOp):
            return [compute_scalar(op, operands)]
        primitive, specs = op.PRIMITIVE, [spec_of(type_) for type_ in op.result_types]
        if isinstance(primitive, Plan):
            return _lower_plan(primitive, operands, specs, op.attributes)
        if primitive.lowering is Lowering.HOST_CALL:
            return call_host(primitive.name, operands, specs, op.attributes)
        operands, params = fill_extents(params_of(op), operands)
        if primitive.overwrites is not None:
            operands[primitive.overwrites] = copy_of(self._launcher, operands[primitive.overwrites])
        if primitive.lowering is Lowering.NATIVE_CALL:
            return lower_native_call(self._launcher, op, operands, params)
        if primitive.lowering is Lowering.FLOW:
            regions = [partial(self.lower, region.block) for region in op.regions]
            operands.insert(0, Flow(op, regions, result_shapes(op.result_types, params.pop("extents", ()))))
        if primitive not in LOWERINGS:
            return [compute_scalar(op, operands)]
        results = LOWERINGS[primitive](self._launcher, *operands, **params)
        return results if isinstance(results, Sequence) else [results]

    def _lower_tiled(self, op: Tiled, pattern: PatternRef | None) -> list[Buffer]:
        launch_nests(self._launcher, nests_of(op, self._lowered), pattern)
        *_, terminator = op.regions[0].block.ops
        return [self._lowered[value] for value in terminator.operands]


def _lower_plan(plan: Plan, operands: list[Any], specs: list[Spec], params: Mapping[str, Any]) -> list[Any]:
    results = request_plan(plan.name, operands, specs, {**params, **plan.hints(specs)})
    if plan.keeps_entries:  # so that their entries are known to line up
        return [PatternRef(results[0].header, results[0].shape, operands[0].entries)]
    return results


def _last_uses(block: Block) -> dict[Operation, list[SSAValue]]:
    """For each op, the buffers that can be freed after it."""
    owners: dict[SSAValue, SSAValue] = {}
    last: dict[SSAValue, Operation] = {}
    for op in block.ops:
        last.update((owners[value], op) for inner in op.walk() for value in inner.operands if value in owners)
        primitive = op.PRIMITIVE if isinstance(op, PrimitiveOp) else None
        if isinstance(op, Tiled) or (primitive and primitive.allocates):
            owners.update((result, result) for result in op.results)
            last.update((result, op) for result in op.results)
        elif primitive and primitive.aliases is not None and op.operands[primitive.aliases] in owners:
            owners[op.results[0]] = owners[op.operands[primitive.aliases]]
    dying: dict[Operation, list[SSAValue]] = {}
    for value, op in last.items():
        dying.setdefault(op, []).append(value)
    return dying
