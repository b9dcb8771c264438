"""LLVM IR, written straight as text. llvmlite's own builder takes as long as LLVM needs to compile the result.

The methods have llvmlite's names. Nothing is checked here, since LLVM verifies what it parses.
"""

from __future__ import annotations

import itertools
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any


class Type:
    """There is one object for each. Calling it gives a constant, and with None, zero."""

    def __init__(self, text: str, suffix: str, bits: int = 0, element: Any = None, count: int = 0) -> None:
        self.text, self.bits, self.element, self.count = text, bits, element, count
        self.suffix = suffix
        """How an intrinsic's name spells it."""
        self.is_integer = text.startswith("i")

    def __call__(self, constant: Any) -> Value:
        if constant is None:
            text = "zeroinitializer"
        elif self.count:
            text = f"<{', '.join(f'{self.element.text} {item}' for item in constant)}>"
        else:
            text = str(int(constant)) if self.is_integer else f"0x{struct.pack('>d', constant).hex()}"
        return Value(self, text, constant)

    @property
    def poison(self) -> Value:
        return Value(self, "poison")


@cache
def integer(bits: int) -> Type:
    return Type(f"i{bits}", f"i{bits}", bits)


@cache
def vector_of(element: Type, count: int) -> Type:
    return Type(f"<{count} x {element.text}>", f"v{count}{element.suffix}", element.bits * count, element, count)


@cache
def record_of(*parts: Type) -> Type:
    return Type(f"{{{', '.join(part.text for part in parts)}}}", "")


I1, I8, I32, I64 = map(integer, (1, 8, 32, 64))
F32, F64 = Type("float", "f32", 32), Type("double", "f64", 64)
POINTER, VOID = Type("ptr", "p0", 64), Type("void", "")


class Value:
    __slots__ = ("constant", "name", "type")

    def __init__(self, type_: Type, name: str, constant: Any = None) -> None:
        self.type, self.name, self.constant = type_, name, constant

    def __str__(self) -> str:
        return f"{self.type.text} {self.name}"


class Phi(Value):
    __slots__ = ("_block", "_line")

    def __init__(self, type_: Type, name: str, block: Block) -> None:
        super().__init__(type_, name)
        self._block, self._line = block, len(block.lines)
        block.lines.append(f"{name} = phi {type_.text}")

    def add_incoming(self, value: Value, source: Block) -> None:
        lines = self._block.lines
        lines[self._line] += f"{',' * lines[self._line].endswith(']')} [{value.name}, %{source.name}]"


class Block:
    def __init__(self, name: str) -> None:
        self.name, self.lines = name, [f"{name}:"]


class Function(Value):
    def __init__(self, name: str, result: Type, parameters: Sequence[Type], convention: str = "") -> None:
        super().__init__(POINTER, f'@"{name}"')
        self.args = [Value(type_, f"%a{number}") for number, type_ in enumerate(parameters)]
        self.head = f"{convention}{result.text} {self.name}({', '.join(map(str, self.args))})"
        self.attributes = ["nounwind"]
        self.blocks = [Block("stack")]
        self.globals: dict[str, str] = {}
        """The declaration or definition of each that it uses, by name."""
        self.calls = 0

    def definition(self, linkage: str = "") -> str:
        stack, *blocks = self.blocks
        head = [
            f"define {linkage}{self.head} {' '.join(self.attributes)} {{",
            *stack.lines,
            f"br label %{blocks[0].name}",
        ]
        return "\n".join([*head, *(line for block in blocks for line in block.lines), "}"])

    @property
    def size(self) -> int:
        return sum(len(block.lines) for block in self.blocks)


def module_text(functions: Sequence[Function]) -> str:
    """The functions, with all that they refer to."""
    used = {name: text for function in functions for name, text in function.globals.items()}
    lines = ['!0 = !{!"branch_weights", i32 1, i32 2000}', "!1 = !{i32 1}"]
    for function in functions:
        used.pop(function.name, None)
        lines.append(function.definition())
    return "\n".join([*used.values(), *lines, ""])


def _binary(name: str) -> Callable[[Builder, Value, Value], Value]:
    return lambda self, x, y: self.add_line(x.type, f"{name} {x.type.text} {x.name}, {y.name}")


def _cast(name: str) -> Callable[[Builder, Value, Type], Value]:
    return lambda self, x, type_: x if x.type is type_ else self.add_line(type_, f"{name} {x} to {type_.text}")


_COMPARISONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}


def _comparison(name: str, prefix: str) -> Callable[[Builder, str, Value, Value], Value]:
    def compare(self: Builder, symbol: str, x: Value, y: Value) -> Value:
        code = prefix * (name == "fcmp" or symbol not in ("==", "!=")) + _COMPARISONS[symbol]
        return self.add_line(vector_of(I1, x.type.count) if x.type.count else I1, f"{name} {code} {x}, {y.name}")

    return compare


class Builder:
    def __init__(self, function: Function) -> None:
        self.function, self._numbers = function, itertools.count()
        self.block = self.append_basic_block()

    def append_basic_block(self) -> Block:
        self.function.blocks.append(block := Block(f"b{len(self.function.blocks)}"))
        return block

    def add_line(self, type_: Type, text: str) -> Value:
        name = f"%v{next(self._numbers)}"
        self.block.lines.append(f"{name} = {text}")
        return Value(type_, name)

    add, sub, mul, sdiv, udiv, srem, urem = map(_binary, ("add", "sub", "mul", "sdiv", "udiv", "srem", "urem"))
    and_, or_, xor, shl, ashr, lshr = map(_binary, ("and", "or", "xor", "shl", "ashr", "lshr"))
    fadd, fsub, fmul, fdiv, add_nsw = map(_binary, ("fadd", "fsub", "fmul", "fdiv", "add nsw"))
    fpext, fptrunc, sext, zext, trunc, bitcast = map(_cast, ("fpext", "fptrunc", "sext", "zext", "trunc", "bitcast"))
    fptosi, fptoui, sitofp, uitofp, ptrtoint = map(_cast, ("fptosi", "fptoui", "sitofp", "uitofp", "ptrtoint"))
    icmp_signed, icmp_unsigned = _comparison("icmp", "s"), _comparison("icmp", "u")
    fcmp_ordered, fcmp_unordered = _comparison("fcmp", "o"), _comparison("fcmp", "u")

    def fneg(self, x: Value) -> Value:
        return self.add_line(x.type, f"fneg {x}")

    def freeze(self, x: Value) -> Value:
        return self.add_line(x.type, f"freeze {x}")

    def select(self, condition: Value, x: Value, y: Value) -> Value:
        return self.add_line(x.type, f"select {condition}, {x}, {y}")

    def checked_product(self, x: Value, y: Value) -> tuple[Value, Value]:
        """Of two unsigned words, and whether it has overflowed."""
        both = self.call("llvm.umul.with.overflow.i64", record_of(I64, I1), x, y)
        return self.add_line(I64, f"extractvalue {both}, 0"), self.add_line(I1, f"extractvalue {both}, 1")

    # Vectors

    def insert_element(self, vector: Value, element: Value, lane: int) -> Value:
        return self.add_line(vector.type, f"insertelement {vector}, {element}, i32 {lane}")

    def extract_element(self, vector: Value, lane: int) -> Value:
        return self.add_line(vector.type.element, f"extractelement {vector}, i32 {lane}")

    def shuffle_vector(self, first: Value, second: Value, lanes: tuple[int, ...]) -> Value:
        return self.add_line(
            vector_of(first.type.element, len(lanes)), f"shufflevector {first}, {second}, {_mask(lanes)}"
        )

    def splat(self, x: Value, count: int) -> Value:
        type_ = vector_of(x.type, count)
        if x.constant is not None:
            return Value(type_, f"splat ({x})")
        return self.shuffle_vector(self.insert_element(type_.poison, x, 0), type_.poison, (0,) * count)

    # Memory

    def alloca(self, words: int, may_be_registers: bool = False) -> Value:
        name, type_ = f"%v{next(self._numbers)}", f"[{words} x i64]" if may_be_registers else f"i64, i64 {words}"
        self.function.blocks[0].lines.append(f"{name} = alloca {type_}, align 64")
        return Value(POINTER, name)

    def gep(self, base: Value, index: Value, type_: Type, count: int) -> Value:
        result = vector_of(POINTER, index.type.count) if index.type.count else POINTER
        return self.add_line(result, f"getelementptr [{count} x {type_.text}], {base}, {index}")

    def load(self, address: Value, typ: Type, align: int = 0) -> Value:
        return self.add_line(typ, f"load {typ.text}, {address}{f', align {align}' if align else ''}")

    def store(self, x: Value, address: Value, align: int = 0, bypasses_cache: bool = False) -> None:
        options = f", align {align}" * bool(align) + ", !nontemporal !1" * bypasses_cache
        self.block.lines.append(f"store {x}, {address}{options}")

    def data(self, symbol: str, contents: bytes) -> Value:
        escaped = "\\" * bool(contents) + contents.hex("\\")
        text = f'private unnamed_addr constant [{len(contents)} x i8] c"{escaped}", align 64'
        self.function.globals[f"@{symbol}"] = f"@{symbol} = {text}"
        return Value(POINTER, f"@{symbol}")

    # Calls and control

    def refer_to(self, function: Function) -> Value:
        self.function.globals[function.name] = f"declare {function.head}"
        return function

    def call(self, symbol: str, result: Type, *arguments: Value) -> Value:
        name = f'@"{symbol}"'
        self.function.calls += not symbol.startswith("llvm.")
        if name not in self.function.globals:
            self.function.globals[name] = f"declare {result.text} {name}({', '.join(x.type.text for x in arguments)})"
        text = f"call {result.text} {name}({', '.join(map(str, arguments))})"
        if result is not VOID:
            return self.add_line(result, text)
        self.block.lines.append(text)
        return VOID.poison

    def call_private(self, callee: Function, results: Sequence[Type], arguments: Sequence[Value]) -> list[Value]:
        """Each module that calls it gets a copy."""
        if callee.name not in self.function.globals:
            self.function.globals |= {**callee.globals, callee.name: callee.definition("internal ")}
        record = record_of(*results)
        both = self.add_line(record, f"call {record.text} {callee.name}({', '.join(map(str, arguments))})")
        return [self.add_line(type_, f"extractvalue {both}, {number}") for number, type_ in enumerate(results)]

    def ret_all(self, values: Sequence[Value]) -> None:
        record = record_of(*(x.type for x in values)).poison
        for number, x in enumerate(values):
            record = self.add_line(record.type, f"insertvalue {record}, {x}, {number}")
        self.ret(record)

    def phi(self, type_: Type) -> Phi:
        return Phi(type_, f"%v{next(self._numbers)}", self.block)

    def branch(self, target: Block) -> None:
        self.block.lines.append(f"br label %{target.name}")

    def cbranch(self, condition: Value, taken: Block, otherwise: Block, is_rare: bool = False) -> None:
        weights = ", !prof !0" * is_rare
        self.block.lines.append(f"br {condition}, label %{taken.name}, label %{otherwise.name}{weights}")

    def ret(self, x: Value | None = None) -> None:
        self.block.lines.append("ret void" if x is None else f"ret {x}")

    @contextmanager
    def leaving_if(self, condition: Value) -> Iterator[None]:
        """A rare branch, which must end in `ret`."""
        taken, otherwise = self.append_basic_block(), self.append_basic_block()
        self.cbranch(condition, taken, otherwise, is_rare=True)
        self.block = taken
        yield
        self.block = otherwise


@cache
def _mask(lanes: tuple[int, ...]) -> str:
    return str(vector_of(I32, len(lanes))(lanes))
