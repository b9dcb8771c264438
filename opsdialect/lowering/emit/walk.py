"""The walk over a function at the `loops` level. Here every value is a scalar; subclasses say what lanes are.

Only intrinsics that every target has are used: one that a target lacks would end the process.
"""

import copy
import hashlib
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from xdsl.dialects.builtin import ComplexType, IntegerAttr, IntegerType, MemRefType
from xdsl.dialects.func import CallOp
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from opsdialect.dialects.loops import SUBROUTINE, AnyOp, LoopsOp, StreamOp
from opsdialect.dialects.ops.derivatives import callee_of
from opsdialect.ir import dtypes, literals
from opsdialect.lowering.emit.text import (
    F32,
    F64,
    I1,
    I8,
    I32,
    I64,
    POINTER,
    VOID,
    Builder,
    Function,
    Type,
    integer,
    record_of,
)
from opsdialect.runtime.libraries.lapack import SYMBOL_PREFIX

_FLOATS = {"f32": F32, "f64": F64}
_INSTRUCTIONS = {
    **{"addi": "add", "subi": "sub", "muli": "mul", "divsi": "sdiv", "divui": "udiv", "remsi": "srem", "remui": "urem"},
    **{"andi": "and_", "ori": "or_", "xori": "xor", "shli": "shl", "shrsi": "ashr", "shrui": "lshr"},
    **{"addf": "fadd", "subf": "fsub", "mulf": "fmul", "divf": "fdiv", "negf": "fneg", "select": "select"},
}
_CASTS = {
    **{"extf": "fpext", "truncf": "fptrunc", "extsi": "sext", "extui": "zext", "trunci": "trunc"},
    **{name: name for name in ("fptosi", "fptoui", "sitofp", "uitofp", "bitcast")},
}
_INTRINSICS = {"absf": "fabs", **{name: name for name in ("fma", "sqrt", "floor", "ceil", "trunc", "copysign")}}
_INTRINSICS["roundeven"] = "rint"
_INTEGER_PREDICATES = ("==", "!=", "<", "<=", ">", ">=", "<", "<=", ">", ">=")
_FIRST_UNSIGNED_PREDICATE = 6
_MOST_STACK_BYTES = 1 << 18
_FLOAT_PREDICATES = {1: "==", 2: ">", 3: ">=", 4: "<", 5: "<=", 13: "!="}


Subroutines = dict[tuple[str, int], Function]
"""Those of a module that have been emitted, by name and number of lanes."""


def llvm_type(type_: Attribute) -> Any:
    if isinstance(type_, MemRefType):
        return POINTER
    return integer(type_.bitwidth) if isinstance(type_, IntegerType) else _FLOATS[type_.name]


def size_of(type_: Type) -> int:
    return (type_.bits + 7) // 8


def predicate_of(op: Operation) -> int:
    predicate = op.properties["predicate"]
    assert isinstance(predicate, IntegerAttr)
    return int(predicate.value.data)


@cache
def _handler_of(walker: type, op_name: str) -> tuple[str, Callable[..., Any] | None]:
    dialect, _, name = op_name.partition(".")
    return name, getattr(walker, f"{dialect}_{name}", None)


class Walker:
    def __init__(self, function: Function, subroutines: Subroutines | None = None) -> None:
        self.subroutines = {} if subroutines is None else subroutines
        self.builder = Builder(function)
        self.call = self.builder.call
        self.values: dict[SSAValue, Any] = {}

    def walk(self, block: Block, arguments: Sequence[Any] = ()) -> list[Any]:
        """Emit a block, and give the operands of its terminator."""
        self.values.update(zip(block.args, arguments))
        kind: type = type(self)
        for op in block.ops:
            operands = [self.values[operand] for operand in op.operands]
            name, handler = _handler_of(kind, op.name)
            if name in ("yield", "return", "condition"):
                return operands
            results = handler(self, op, *operands) if handler else self.arithmetic(op, name, operands)
            self.values.update(zip(op.results, results if isinstance(results, list) else [results]))
        return []

    # What differs when lanes are vectors

    def type_like(self, type_: Any, operand: Any) -> Any:
        return type_

    def carried(self, value: Any) -> Any:
        """A value in the form that a loop or branch hands on."""
        return value

    # Arithmetic

    def arithmetic(self, op: Operation, name: str, operands: list[Any]) -> Any:
        builder = self.builder
        if name in _INSTRUCTIONS:
            return getattr(builder, _INSTRUCTIONS[name])(*operands)
        if name in _CASTS:
            cast = getattr(builder, _CASTS[name])(
                operands[0], self.type_like(llvm_type(op.results[0].type), operands[0])
            )
            # Out of range the result is poison, which must not spread from lanes that are not chosen.
            return builder.freeze(cast) if name.startswith("fpto") else cast
        if name in _INTRINSICS:
            return self.call(f"llvm.{_INTRINSICS[name]}.{operands[0].type.suffix}", operands[0].type, *operands)
        if name == "cmpi":
            code = predicate_of(op)
            compare = builder.icmp_unsigned if code >= _FIRST_UNSIGNED_PREDICATE else builder.icmp_signed
            return compare(_INTEGER_PREDICATES[code], *operands)
        if name == "cmpf" and (symbol := _FLOAT_PREDICATES.get(predicate_of(op))):
            return (builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered)(symbol, *operands)
        raise TypeError(f"{op.name} cannot be emitted here")

    def func_call(self, op: CallOp, *arguments: Any) -> list[Any]:
        """A subroutine is emitted for each width that it is called with."""
        arguments, name = tuple(map(self.carried, arguments)), op.callee.root_reference.data
        results = [self.type_like(llvm_type(type_), arguments[0]) for type_ in op.result_types]
        if (key := (name, arguments[0].type.count)) not in self.subroutines:
            callee = callee_of(op)
            if SUBROUTINE not in callee.attributes:
                raise TypeError(f"only a function with {SUBROUTINE} can be called here")
            function = Function(f"subroutine{len(self.subroutines)}", record_of(*results), [x.type for x in arguments])
            self.subroutines[key] = function
            inner = copy.copy(self)
            Walker.__init__(inner, function, self.subroutines)
            inner.builder.ret_all(list(map(inner.carried, inner.walk(callee.body.block, function.args))))
        return self.builder.call_private(self.subroutines[key], results, arguments)

    def arith_constant(self, op: Any) -> Any:
        type_ = llvm_type(op.result.type)
        return type_(bool(op.value.value.data) if type_ == I1 else op.value.value.data)

    # Control flow

    def _blocks(self, count: int) -> list[Any]:
        return [self.builder.append_basic_block() for _ in range(count)]

    def _merge(self, block: Any, *incoming: tuple[Any, Sequence[Any]]) -> list[Any]:
        """Continue in `block`, with the values that arrive from other blocks."""
        self.builder.block = block
        phis = [self.builder.phi(value.type) for value in incoming[0][1]]
        for source, values in incoming:
            self._feed(phis, source, values)
        return phis

    @staticmethod
    def _feed(phis: Sequence[Any], source: Any, values: Sequence[Any]) -> None:
        for phi, value in zip(phis, values):
            phi.add_incoming(value, source)

    def scf_for(self, op: Operation, start: Any, stop: Any, step: Any, *initial: Any) -> list[Any]:
        builder, (body, done) = self.builder, self._blocks(2)
        first = [self.carried(value) for value in initial]
        before = builder.block
        builder.cbranch(builder.icmp_signed("<", start, stop), body, done)
        phis = self._merge(body, (before, [start, *first]))
        last = [self.carried(value) for value in self.walk(op.regions[0].block, phis)]
        counter = builder.add_nsw(phis[0], step)
        end = builder.block
        self._feed(phis, end, [counter, *last])
        builder.cbranch(builder.icmp_signed("<", counter, stop), body, done)
        return self._merge(done, (before, first), (end, last))

    def scf_if(self, op: Operation, condition: Any) -> list[Any]:
        def branch(region: Region) -> Callable[[], list[Any]]:
            return lambda: [self.carried(value) for value in self.walk(region.block)] if region.blocks else []

        return self.guarded(condition, *map(branch, op.regions), is_rare=isinstance(op.operands[0].owner, AnyOp))

    def scf_while(self, op: Operation, *initial: Any) -> list[Any]:
        builder, (test, body, done) = self.builder, self._blocks(3)
        first = [self.carried(value) for value in initial]
        builder.branch(test)
        phis = self._merge(test, (builder.block, first))
        condition, *state = self.walk(op.regions[0].block, phis)
        builder.cbranch(condition, body, done)
        builder.block = body
        following = [self.carried(value) for value in self.walk(op.regions[1].block, state)]
        self._feed(phis, builder.block, following)
        builder.branch(test)
        builder.block = done
        return state

    def guarded(self, condition: Any, *sides: Callable[[], list[Any]], is_rare: bool = False) -> list[Any]:
        """The values that the first side emits if the condition holds, and else those of the second."""
        *branches, done = self._blocks(3)
        self.builder.cbranch(condition, branches[0], branches[1], is_rare)
        incoming = []
        for block, emit in zip(branches, sides):
            self.builder.block = block
            values = emit()
            incoming.append((self.builder.block, values))
            self.builder.branch(done)
        return self._merge(done, *incoming)

    # Memory. A boolean takes a byte, and a complex number is two adjacent reals.

    def loops_offset(self, op: Any, buffer: Any, index: Any) -> Any:
        return self.address(buffer, index, I8, dtypes.dtype_of(op.results[0].type.element_type).itemsize)

    def loops_native_call(self, op: LoopsOp, *arguments: Any) -> Any:
        """As in Fortran, a scalar goes by address. So does the status word, which comes last."""
        words, addresses = self.builder.alloca(len(arguments) + 1), []
        for position, argument in enumerate((*arguments, I32(0))):
            addresses.append(argument if argument.type == POINTER else self.address(words, I64(position), I64))
            if argument.type != POINTER:
                self.builder.store(argument, addresses[-1])
        self.call(SYMBOL_PREFIX + op.param("routine"), VOID, *addresses)
        return self.builder.load(addresses[-1], typ=I32)

    def loops_load(self, op: Operation, buffer: Any, index: Any, mask: Any = None) -> list[Any]:
        type_ = llvm_type(op.results[0].type)
        parts = self.load(buffer, index, I8 if type_ == I1 else type_, len(op.results), mask)
        return [self.builder.icmp_unsigned("!=", part, part.type(None)) for part in parts] if type_ == I1 else parts

    def loops_store(self, op: Operation, buffer: Any, index: Any, *rest: Any) -> list[Any]:
        memory, _, stored, *_ = op.operand_types[isinstance(op, StreamOp) :]
        count = 2 if isinstance(memory, MemRefType) and isinstance(memory.element_type, ComplexType) else 1
        parts = list(rest[:count])
        if llvm_type(stored) == I1:
            parts = [self.builder.zext(parts[0], self.type_like(I8, parts[0]))]
        self.store(buffer, index, parts, rest[count] if len(rest) > count else None)
        return []

    def address(self, buffer: Any, index: Any, type_: Any, count: int = 1) -> Any:
        return self.builder.gep(buffer, index, type_, count)

    def _part_addresses(self, buffer: Any, index: Any, type_: Any, count: int) -> list[Any]:
        first = self.address(buffer, index, type_, count)
        return [first, *(self.address(first, I64(part), type_) for part in range(1, count))]

    def load(self, buffer: Any, index: Any, type_: Any, count: int, mask: Any) -> list[Any]:
        def plain() -> list[Any]:
            addresses = self._part_addresses(buffer, index, type_, count)
            return [self.builder.load(address, typ=type_, align=size_of(type_)) for address in addresses]

        return plain() if mask is None else self.guarded(mask, plain, lambda: [type_(0)] * count)

    def store(self, buffer: Any, index: Any, parts: list[Any], mask: Any) -> None:
        def plain() -> list[Any]:
            for part, address in zip(parts, self._part_addresses(buffer, index, parts[0].type, len(parts))):
                self.builder.store(part, address, align=size_of(part.type))
            return []

        plain() if mask is None else self.guarded(mask, plain, list)

    def constant_data(self, attribute: Any) -> Any:
        data = literals.from_dense(attribute).tobytes()
        return self.builder.data(f"data{hashlib.sha256(data).hexdigest()}", data)

    def loops_shared(self, op: Any) -> Any:
        size = op.param("length") * dtypes.dtype_of(op.results[0].type.element_type).itemsize
        if size > _MOST_STACK_BYTES:
            raise ValueError(f"a task has at most {_MOST_STACK_BYTES} bytes of memory of its own, not {size}")
        return self.builder.alloca(-(-size // 8), may_be_registers=True)

    def loops_lookup(self, op: LoopsOp, index: Any) -> list[Any]:
        return self.loops_load(op, self.constant_data(op.attributes["table"]), index)

    def loops_any(self, op: Operation, condition: Any) -> Any:
        return condition
