"""The walk over a function at the `loops` level. Here every value is a scalar; subclasses say what lanes are.

Only intrinsics that every target has are used: one that a target lacks would end the process.
"""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from xdsl.dialects.builtin import ComplexType, IntegerAttr, IntegerType, MemRefType
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from opsdialect.dialects.loops import AnyOp, LoopsOp, StreamOp
from opsdialect.ir import dtypes, literals
from opsdialect.runtime.libraries.lapack import SYMBOL_PREFIX

I1, I8, I32, I64 = (ir.IntType(bits) for bits in (1, 8, 32, 64))
POINTER = ir.PointerType()

_FLOATS = {"f32": ir.FloatType(), "f64": ir.DoubleType()}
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
_FLOAT_PREDICATES = {1: "==", 2: ">", 3: ">=", 4: "<", 5: "<=", 13: "!="}


def llvm_type(type_: Attribute) -> Any:
    if isinstance(type_, MemRefType):
        return POINTER
    return ir.IntType(type_.bitwidth) if isinstance(type_, IntegerType) else _FLOATS[type_.name]


def suffix(type_: Any) -> str:
    """How an intrinsic's name spells a type."""
    if isinstance(type_, ir.VectorType):
        return f"v{type_.count}{suffix(type_.element)}"
    return "p0" if isinstance(type_, ir.PointerType) else str(type_.intrinsic_name)


def size_of(type_: Any) -> int:
    return (type_.width + 7) // 8 if isinstance(type_, ir.IntType) else 4 if isinstance(type_, ir.FloatType) else 8


def predicate_of(op: Operation) -> int:
    predicate = op.properties["predicate"]
    assert isinstance(predicate, IntegerAttr)
    return int(predicate.value.data)


class Walker:
    def __init__(self, function: Any) -> None:
        self.module = function.module
        self.builder = ir.IRBuilder(function.append_basic_block())
        self.values: dict[SSAValue, Any] = {}

    def walk(self, block: Block, arguments: Sequence[Any] = ()) -> list[Any]:
        """Emit a block, and give the operands of its terminator."""
        self.values.update(zip(block.args, arguments))
        for op in block.ops:
            operands = [self.values[operand] for operand in op.operands]
            dialect, _, name = op.name.partition(".")
            if name in ("yield", "return", "condition"):
                return operands
            handler: Callable[..., Any] | None = getattr(self, f"{dialect}_{name}", None)
            results = handler(op, *operands) if handler else self.arithmetic(op, name, operands)
            self.values.update(zip(op.results, results if isinstance(results, list) else [results]))
        return []

    # What differs when lanes are vectors

    def type_like(self, type_: Any, operand: Any) -> Any:
        return type_

    def carried(self, value: Any) -> Any:
        """A value in the form that a loop or branch hands on."""
        return value

    # Arithmetic

    def call(self, name: str, result: Any, *arguments: Any) -> Any:
        signature = ir.FunctionType(result, [argument.type for argument in arguments])
        return self.builder.call(self.module.globals.get(name) or ir.Function(self.module, signature, name), arguments)

    def arithmetic(self, op: Operation, name: str, operands: list[Any]) -> Any:
        builder = self.builder
        if name in _INSTRUCTIONS:
            return getattr(builder, _INSTRUCTIONS[name])(*operands)
        if name in _CASTS:
            cast = getattr(builder, _CASTS[name])(
                operands[0], self.type_like(llvm_type(op.results[0].type), operands[0])
            )
            # Out of range the result is poison, which must not spread from lanes that are not chosen.
            return self._freeze(cast) if name.startswith("fpto") else cast
        if name in _INTRINSICS:
            return self.call(f"llvm.{_INTRINSICS[name]}.{suffix(operands[0].type)}", operands[0].type, *operands)
        if name == "cmpi":
            code = predicate_of(op)
            compare = builder.icmp_unsigned if code >= _FIRST_UNSIGNED_PREDICATE else builder.icmp_signed
            return compare(_INTEGER_PREDICATES[code], *operands)
        if name == "cmpf" and (symbol := _FLOAT_PREDICATES.get(predicate_of(op))):
            return (builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered)(symbol, *operands)
        raise TypeError(f"{op.name} cannot be emitted here")

    def _freeze(self, value: Any) -> Any:
        frozen = ir.Instruction(self.builder.block, value.type, "freeze", [value])
        self.builder._insert(frozen)
        return frozen

    def arith_constant(self, op: Any) -> Any:
        type_ = llvm_type(op.result.type)
        return type_(bool(op.value.value.data) if type_ == I1 else op.value.value.data)

    # Control flow

    def _blocks(self, count: int) -> list[Any]:
        return [self.builder.append_basic_block() for _ in range(count)]

    def _merge(self, block: Any, *incoming: tuple[Any, Sequence[Any]]) -> list[Any]:
        """Continue in `block`, with the values that arrive from other blocks."""
        self.builder.position_at_end(block)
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
        counter = builder.add(phis[0], step, flags=["nsw"])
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
        builder.position_at_end(body)
        following = [self.carried(value) for value in self.walk(op.regions[1].block, state)]
        self._feed(phis, builder.block, following)
        builder.branch(test)
        builder.position_at_end(done)
        return state

    def guarded(self, condition: Any, *sides: Callable[[], list[Any]], is_rare: bool = False) -> list[Any]:
        """The values that the first side emits if the condition holds, and else those of the second."""
        *branches, done = self._blocks(3)
        branch = self.builder.cbranch(condition, *branches)
        if is_rare:
            branch.set_weights([1, 2000])
        incoming = []
        for block, emit in zip(branches, sides):
            self.builder.position_at_end(block)
            values = emit()
            incoming.append((self.builder.block, values))
            self.builder.branch(done)
        return self._merge(done, *incoming)

    # Memory. A boolean takes a byte, and a complex number is two adjacent reals.

    def loops_offset(self, op: Any, buffer: Any, index: Any) -> Any:
        return self.address(buffer, index, I8, dtypes.dtype_of(op.results[0].type.element_type).itemsize)

    def loops_native_call(self, op: LoopsOp, *arguments: Any) -> Any:
        """As in Fortran, a scalar goes by address. So does the status word, which comes last."""
        words, addresses = self.stack_words(len(arguments) + 1), []
        for position, argument in enumerate((*arguments, I32(0))):
            addresses.append(argument if argument.type == POINTER else self.address(words, I64(position), I64))
            if argument.type != POINTER:
                self.builder.store(argument, addresses[-1])
        self.call(SYMBOL_PREFIX + op.param("routine"), ir.VoidType(), *addresses)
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

    def stack_words(self, count: int) -> Any:
        entry = ir.IRBuilder()
        entry.position_at_start(self.builder.function.entry_basic_block)
        words = entry.alloca(I64, count)
        words.align = 64
        words.type = POINTER
        self.builder.position_at_end(self.builder.block)  # the builder counts instructions, and one was put in front
        return words

    def address(self, buffer: Any, index: Any, type_: Any, count: int = 1) -> Any:
        return self.builder.gep(buffer, [index], source_etype=ir.ArrayType(type_, count))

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
        type_ = ir.ArrayType(I8, len(data))
        variable = ir.GlobalVariable(self.module, type_, self.module.get_unique_name("data"))
        variable.initializer, variable.global_constant = type_(bytearray(data)), True
        variable.linkage, variable.unnamed_addr, variable.align = "private", True, 64
        variable.type = POINTER
        return variable

    def loops_lookup(self, op: LoopsOp, index: Any) -> list[Any]:
        return self.loops_load(op, self.constant_data(op.attributes["table"]), index)

    def loops_any(self, op: Operation, condition: Any) -> Any:
        return condition
