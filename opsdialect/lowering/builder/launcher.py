"""What the host can ask for: a launch of a new kernel, or a plan."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from xdsl.dialects.builtin import FunctionType, ModuleOp, SymbolRefAttr, i64
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Attribute, Block, Region

from opsdialect.dialects import loops
from opsdialect.ir.dtypes import INT64
from opsdialect.ir.graph import UNKNOWN, Kind, Spec, pattern_spec, scalar, tensor
from opsdialect.ir.specs import type_of
from opsdialect.lowering.builder.memory import Buffer, PatternRef
from opsdialect.lowering.builder.scalar import Handle, Scalar, Scope, current_scope, earliest_scope, effect, index, pure
from opsdialect.lowering.machine import Machine
from opsdialect.transforms.rebuild import functions_of

Planned = Scalar | Buffer | PatternRef

_ROW_PLANS = ("tiles", "runs", "pointers", "coordinate")


class Launcher:
    def __init__(self, module: ModuleOp, machine: Machine) -> None:
        self.machine = machine
        self.kernels: list[FuncOp] = []
        taken = {function.sym_name.data for function in functions_of(module)}
        self._names = (name for number in itertools.count() if (name := f"kernel{number}") not in taken)

    def launch(self, tasks: Scalar, work: Scalar, body: Callable[[Scalar, Scalar], None]) -> None:
        """Make a kernel of `body(task, thread)`, and launch it. The host's values that it uses are passed along."""
        block = Block(arg_types=[i64, i64])
        with Scope(block) as scope:
            body(*(Scalar(INT64, Handle(argument)) for argument in block.args[:2]))
        block.add_op(ReturnOp())
        self.kernels.append(FuncOp(next(self._names), (block.arg_types, ()), Region(block), "private"))
        effect(loops.LaunchOp, [tasks, work, *scope.captures], kernel=SymbolRefAttr(self.kernels[-1].sym_name))


def thread_count() -> Scalar:
    """How many threads of a CPU may run a launch."""
    return pure(loops.ThreadsOp, [], [INT64])[0]


def current_thread() -> Scalar:
    """In a kernel, which of them this is."""
    root = current_scope().root
    return Scalar(INT64, Handle(root.block.args[1], root))


def request_plan(
    name: str, operands: Sequence[Planned], results: Sequence[Spec], params: Mapping[str, Any]
) -> list[Any]:
    words: list[Scalar | Handle] = []
    for operand in operands:
        if isinstance(operand, Buffer):
            words += [operand.memory, *operand.shape]
        else:
            words.append(operand.header.memory if isinstance(operand, PatternRef) else operand)
    types = [type_ for spec in results for type_ in word_types(spec)]
    signature = FunctionType.from_lists([type_of(_spec(x)) for x in operands], [type_of(spec) for spec in results])
    # The plans that loops over rows need cannot fail, so they are fetched once, outside any loop of the host's.
    with earliest_scope(words) if name in _ROW_PLANS else current_scope() as scope:
        key = (name, *(word.here().ssa for word in words), *results, *params.items())
        if key not in scope.shared or name not in _ROW_PLANS:
            handles = iter(effect(loops.PlanOp, words, types, plan=name, signature=signature, **params))
            scope.shared[key] = [from_words(spec, [next(handles) for _ in word_types(spec)]) for spec in results]
        return list(scope.shared[key])


def _spec(operand: Planned) -> Spec:
    if isinstance(operand, Scalar):
        return scalar(operand.dtype)
    shape = tuple(UNKNOWN if extent.known is None else extent.known for extent in operand.shape)
    return pattern_spec(shape) if isinstance(operand, PatternRef) else tensor(operand.dtype, shape)


def word_types(spec: Spec) -> list[Attribute]:
    if spec.kind is Kind.TENSOR:
        return [loops.buffer_type(spec.dtype), *[i64] * len(spec.shape)]
    return [loops.buffer_type(INT64) if spec.kind is Kind.PATTERN else i64]


def from_words(spec: Spec, words: Sequence[Handle]) -> Planned:
    static: Any = spec.shape
    if spec.kind is Kind.TENSOR:
        shape = (Scalar(INT64, word) if extent < 0 else index(extent) for extent, word in zip(static, words[1:]))
        return Buffer(spec.dtype, tuple(shape), words[0])
    return PatternRef.at(words[0], static) if spec.kind is Kind.PATTERN else Scalar(INT64, words[0])
