"""`kernel-to-loops`: each function becomes a host program, which allocates, plans, checks and launches.

An entry function takes and returns flat arrays, each as a buffer and its extents. A scalar is an array of rank 0.
A sparse tensor is its pattern's header and then its values.
"""

from collections.abc import Iterator, Sequence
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
from opsdialect.dialects.prim import patterns
from opsdialect.dialects.prim.array import reshape
from opsdialect.dialects.prim.boundary import check_, to_scalar
from opsdialect.dialects.prim.control import after, scan_
from opsdialect.dialects.prim.text import ConstantOp, PrimitiveOp, fill_extents
from opsdialect.ir.dtypes import INT64
from opsdialect.ir.graph import UNKNOWN, Kind, Spec, dim, tensor
from opsdialect.ir.specs import spec_of
from opsdialect.ir.syntax import params_of
from opsdialect.lowering.builder import control
from opsdialect.lowering.builder.launcher import Launcher, from_words, request_plan, word_types
from opsdialect.lowering.builder.memory import Buffer, PatternRef, SparseRef
from opsdialect.lowering.builder.scalar import Handle, Scalar, Scope, effect, index
from opsdialect.lowering.host.flow import FLOWS, history_of, result_shapes
from opsdialect.lowering.machine import machine_named
from opsdialect.lowering.routines import accumulation, scans, sorting, sparse_product  # noqa: F401 (they register routines)
from opsdialect.lowering.routines.registry import ROUTINES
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
    block = Block(arg_types=[type_ for array in arrays for type_ in word_types(array)])
    with Scope(block):
        words = iter(Handle(argument) for argument in block.args)
        buffers = iter([from_words(array, [next(words) for _ in word_types(array)]) for array in arrays])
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
        primitive = op.PRIMITIVE
        if isinstance(primitive, patterns.Plan):
            return self._lower_plan(op, operands)
        operands, params = fill_extents(params_of(op), operands)
        if primitive is check_:
            control.when(~operands[0], lambda: _fail(operands[1:], params))
            return []
        if primitive in FLOWS:
            bodies = [partial(self.lower, region.block) for region in op.regions]
            shapes = result_shapes(op.result_types, params.pop("extents", ()))
            if primitive is scan_:
                params["history"] = history_of(op, params["carries"])
            return FLOWS[primitive](self._launcher, bodies, shapes, *operands, **params)
        if primitive in ROUTINES:
            results = ROUTINES[primitive](self._launcher, *operands, **params)
            return results if isinstance(results, Sequence) else [results]
        if primitive in _VIEWS:
            return [_VIEWS[primitive](*operands, **params)]
        return [compute_scalar(op, operands)]

    def _lower_plan(self, op: PrimitiveOp, operands: list[Any]) -> list[Any]:
        specs, params = [spec_of(type_) for type_ in op.result_types], dict[str, Any](op.attributes)
        if op.PRIMITIVE is patterns.coordinate:
            params["dtype"] = specs[0].dtype
        results = request_plan(op.PRIMITIVE.name, operands, specs, params)
        if op.PRIMITIVE in patterns.RELABELLINGS:  # so that their entries are known to line up
            return [PatternRef(results[0].header, results[0].shape, operands[0].entries)]
        return results

    def _lower_tiled(self, op: Tiled, pattern: PatternRef | None) -> list[Buffer]:
        launch_nests(self._launcher, nests_of(op, self._lowered), pattern)
        *_, terminator = op.regions[0].block.ops
        return [self._lowered[value] for value in terminator.operands]


def _fail(details: Sequence[Scalar], params: dict[str, Any]) -> None:
    effect(loops.FailOp, details, **params)


_VIEWS: dict[Any, Any] = {
    after: lambda x, *others: x.viewed_as(x.shape),
    dim: lambda x, axis: x.shape[axis],
    reshape: lambda x, shape: x.viewed_as(map(index, shape)),
    to_scalar: Buffer.read_back,
    patterns.entries: lambda pattern: pattern.entries,
    patterns.pattern_of: lambda x: x.pattern,
    patterns.values_of: lambda x: x.values,
    patterns.assemble: lambda pattern, values, format: SparseRef(pattern, values),
}


def _last_uses(block: Block) -> dict[Operation, list[SSAValue]]:
    """For each op, the buffers that can be freed after it."""
    owners: dict[SSAValue, SSAValue] = {}
    last: dict[SSAValue, Operation] = {}
    for op in block.ops:
        last.update((owners[value], op) for inner in op.walk() for value in inner.operands if value in owners)
        primitive = op.PRIMITIVE if isinstance(op, PrimitiveOp) else None
        if isinstance(op, Tiled) or primitive in ROUTINES or primitive in FLOWS:
            owners.update((result, result) for result in op.results)
            last.update((result, op) for result in op.results)
        elif (
            primitive in (reshape, after, patterns.assemble)
            and (source := op.operands[primitive is patterns.assemble]) in owners
        ):
            owners[op.results[0]] = owners[source]
    dying: dict[Operation, list[SSAValue]] = {}
    for value, op in last.items():
        dying.setdefault(op, []).append(value)
    return dying
