"""What the host can ask for: a launch of a new kernel, a plan, or a call of Python."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from xdsl.dialects.builtin import FunctionType, ModuleOp, SymbolRefAttr, i64
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Block, Region

from opsdialect.dialects import loops
from opsdialect.dialects.loops import word_types
from opsdialect.ir.dtypes import INT64
from opsdialect.ir.graph import UNKNOWN, Kind, Spec, pattern_spec, tensor
from opsdialect.ir.specs import type_of
from opsdialect.lowering.builder.memory import Buffer, FactorsRef, PatternRef
from opsdialect.lowering.builder.scalar import Handle, Scalar, Scope, current_scope, earliest_scope, effect, index, pure
from opsdialect.lowering.builder.subroutines import Subroutines
from opsdialect.lowering.builder.templates import Templates
from opsdialect.lowering.machine import Machine
from opsdialect.lowering.sites import PLANS
from opsdialect.transforms.rebuild import functions_of

Crossing = Scalar | Buffer | PatternRef | FactorsRef
"""What the host program can hand to Python, and get from it."""


class Launcher:
    def __init__(self, module: ModuleOp, machine: Machine) -> None:
        self.machine = machine
        self.templates = Templates()
        self.kernels: list[FuncOp] = []
        taken = {function.sym_name.data for function in functions_of(module)}
        self._names = (name for number in itertools.count() if (name := f"kernel{number}") not in taken)
        others = (name for number in itertools.count() if (name := f"subroutine{number}") not in taken)
        self.subroutines = Subroutines(module, machine, others.__next__)

    def launch(self, tasks: Scalar, work: Scalar, body: Callable[[Scalar, Scalar], None]) -> None:
        """Make a kernel of `body(task, thread)`, and launch it. The host's values that it uses are passed along."""
        with self.launching(tasks, work) as task_and_thread:
            body(*task_and_thread)

    @contextmanager
    def launching(self, tasks: Scalar, work: Scalar) -> Iterator[tuple[Scalar, Scalar]]:
        block = Block(arg_types=[i64, i64])
        with Scope(block) as scope:
            yield Scalar(INT64, Handle(block.args[0])), Scalar(INT64, Handle(block.args[1]))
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
    name: str, operands: Sequence[Crossing], results: Sequence[Spec], params: Mapping[str, Any]
) -> list[Any]:
    if not PLANS[name].cannot_fail:
        return _call_python(loops.PlanOp, operands, results, {"plan": name}, params)
    words = _words_of(operands)
    with earliest_scope(words) as scope:  # so it is fetched once, outside any loop of the host's
        key = (name, *(word.here().ssa for word in words), *results, *params.items())
        if key not in scope.shared:
            scope.shared[key] = _call_python(loops.PlanOp, operands, results, {"plan": name}, params)
        return list(scope.shared[key])


def call_host(name: str, operands: Sequence[Crossing], results: Sequence[Spec], params: Mapping[str, Any]) -> list[Any]:
    return _call_python(loops.HostCallOp, operands, results, {"function": name}, params)


def _call_python(
    op: type[loops.LoopsOp],
    operands: Sequence[Crossing],
    results: Sequence[Spec],
    callee: Mapping[str, str],
    params: Mapping[str, Any],
) -> list[Any]:
    signature = FunctionType.from_lists([type_of(spec_of_lowered(x)) for x in operands], list(map(type_of, results)))
    types = [type_ for spec in results for type_ in word_types(spec)]
    handles = iter(effect(op, _words_of(operands), types, **callee, signature=signature, **params))
    return [from_words(spec, [next(handles) for _ in word_types(spec)]) for spec in results]


def _words_of(operands: Sequence[Crossing]) -> list[Scalar | Handle]:
    words: list[Scalar | Handle] = []
    for operand in operands:
        match operand:
            case Buffer():
                words += [operand.memory, *operand.shape]
            case PatternRef():
                words.append(operand.header.memory)
            case FactorsRef():
                words.append(operand.address)
            case _:
                words.append(operand)
    return words


def spec_of_lowered(x: Crossing) -> Spec:
    if isinstance(x, Scalar | FactorsRef):
        return Spec(Kind.SCALAR if isinstance(x, Scalar) else Kind.FACTORS, x.dtype)
    shape = tuple(UNKNOWN if extent.known is None else extent.known for extent in x.shape)
    return pattern_spec(shape) if isinstance(x, PatternRef) else tensor(x.dtype, shape)


def from_words(spec: Spec, words: Sequence[Handle]) -> Crossing:
    static: Any = spec.shape
    if spec.kind is Kind.TENSOR:
        shape = (Scalar(INT64, word) if extent < 0 else index(extent) for extent, word in zip(static, words[1:]))
        return Buffer(spec.dtype, tuple(shape), words[0])
    if spec.kind is Kind.PATTERN:
        return PatternRef.at(words[0], static)
    return FactorsRef(spec.dtype, words[0]) if spec.kind is Kind.FACTORS else Scalar(spec.dtype, words[0])
