"""A small structured front for `llvmlite.ir`, in which the native half of the runtime is written.

Every value is a 64-bit word, pointers included, so the routines read like C without the types.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir

WORD = ir.IntType(64)
POINTER = ir.PointerType()


def _instruction(name: str) -> Callable[[Word, Word | int], Word]:
    def method(self: Word, other: Word | int) -> Word:
        return Word(self.code, getattr(self.code.builder, name)(self.value, self.code.raw(other)))

    return method


def _comparison(symbol: str) -> Callable[[Word, Word | int], Word]:
    def method(self: Word, other: Word | int) -> Word:
        builder = self.code.builder
        return Word(self.code, builder.zext(builder.icmp_signed(symbol, self.value, self.code.raw(other)), WORD))

    return method


class Word:
    """A signed 64-bit value. Indexing treats it as the address of an array of words."""

    def __init__(self, code: Routine, value: Any) -> None:
        self.code = code
        self.value = value

    __add__, __sub__, __mul__ = _instruction("add"), _instruction("sub"), _instruction("mul")
    __floordiv__, __mod__ = _instruction("sdiv"), _instruction("srem")
    __and__, __or__ = _instruction("and_"), _instruction("or_")
    __lshift__, __rshift__ = _instruction("shl"), _instruction("lshr")
    __lt__, __le__ = _comparison("<"), _comparison("<=")
    __gt__, __ge__ = _comparison(">"), _comparison(">=")
    equals, differs = _comparison("=="), _comparison("!=")

    def at(self, index: Word | int) -> Word:
        """The address of word `index`."""
        return self + index * 8

    def __getitem__(self, index: Word | int) -> Word:
        return Word(self.code, self.code.builder.load(self.at(index).pointer(), typ=WORD))

    def __setitem__(self, index: Word | int, value: Word | int) -> None:
        self.code.builder.store(self.code.raw(value), self.at(index).pointer())

    def pointer(self, pointee: Any = WORD) -> Any:
        return self.code.builder.inttoptr(self.value, pointee.as_pointer())

    def read_int32(self) -> Word:
        builder = self.code.builder
        return Word(self.code, builder.sext(builder.load(self.pointer(ir.IntType(32))), WORD))

    def acquire(self) -> Word:
        """Read the word at this address atomically."""
        return Word(self.code, self.code.builder.load_atomic(self.pointer(), "seq_cst", 8))

    def publish(self, value: Word | int) -> None:
        """Write the word at this address, after every write that came before."""
        self.code.builder.store_atomic(self.code.raw(value), self.pointer(), "release", 8)

    def update(self, operation: str, value: Word | int) -> Word:
        """Apply an LLVM `atomicrmw` operation at this address and return the word it held."""
        old = self.code.builder.atomic_rmw(operation, self.pointer(), self.code.raw(value), "seq_cst")
        return Word(self.code, old)

    def replace(self, expected: Word | int, value: Word | int) -> Word:
        """Compare and swap at this address; 1 on success."""
        code = self.code
        pair = code.builder.cmpxchg(self.pointer(), code.raw(expected), code.raw(value), "seq_cst")
        return Word(code, code.builder.zext(code.builder.extract_value(pair, 1), WORD))


def declare(module: Any, name: str, arity: int) -> Any:
    """The function of `arity` words called `name`, declared on first use."""
    return module.globals.get(name) or ir.Function(module, ir.FunctionType(WORD, [WORD] * arity), name)


class Routine:
    """The body of one function from words to a word."""

    def __init__(self, module: Any, name: str, arity: int) -> None:
        self.module = module
        function = declare(module, name, arity)
        self.builder = ir.IRBuilder(function.append_basic_block())
        self.arguments = [Word(self, argument) for argument in function.args]

    def raw(self, value: Word | int) -> Any:
        return value.value if isinstance(value, Word) else WORD(value)

    def word(self, value: int) -> Word:
        return Word(self, WORD(value))

    def address(self, name: str) -> Word:
        """The address of a function or global that the module already has."""
        return Word(self, self.builder.ptrtoint(self.module.globals[name], WORD))

    def stack(self, words: Word | int) -> Word:
        return Word(self, self.builder.ptrtoint(self.builder.alloca(WORD, self.raw(words)), WORD))

    def variable(self, initial: Word | int) -> Word:
        """The address of a mutable word, read and written as `variable[0]`."""
        with self.builder.goto_entry_block():
            self.builder.position_at_start(self.builder.block)
            slot = self.stack(1)
        slot[0] = initial
        return slot

    def call(self, callee: str | Word, *arguments: Word | int) -> Word:
        if isinstance(callee, str):
            function = declare(self.module, callee, len(arguments))
        else:
            function = callee.pointer(ir.FunctionType(WORD, [WORD] * len(arguments)))
        return Word(self, self.builder.call(function, [self.raw(argument) for argument in arguments]))

    def _holds(self, condition: Word) -> Any:
        return self.builder.icmp_signed("!=", condition.value, WORD(0))

    def least(self, first: Word, second: Word | int) -> Word:
        return Word(self, self.builder.select(self._holds(first < second), first.value, self.raw(second)))

    def leading_zeros(self, value: Word) -> Word:
        return Word(self, self.builder.ctlz(value.value, ir.IntType(1)(0)))

    @contextmanager
    def when(self, condition: Word) -> Iterator[None]:
        with self.builder.if_then(self._holds(condition)):
            yield

    @contextmanager
    def loop(self, condition: Callable[[], Word]) -> Iterator[None]:
        test, body, done = (self.builder.append_basic_block() for _ in range(3))
        self.builder.branch(test)
        self.builder.position_at_end(test)
        self.builder.cbranch(self._holds(condition()), body, done)
        self.builder.position_at_end(body)
        yield
        self.builder.branch(test)
        self.builder.position_at_end(done)

    @contextmanager
    def count(self, stop: Word, start: Word | int = 0) -> Iterator[Word]:
        index = self.variable(start)
        with self.loop(lambda: index[0] < stop):
            yield index[0]
            index[0] = index[0] + 1

    def finish(self, result: Word | int = 0) -> None:
        self.builder.ret(self.raw(result))


def define_words(module: Any, name: str, count: int) -> None:
    """Add a zeroed global array of words that starts a cache line."""
    array = ir.ArrayType(WORD, count)
    variable = ir.GlobalVariable(module, array, name)
    variable.initializer = array(None)
    variable.align = 128
