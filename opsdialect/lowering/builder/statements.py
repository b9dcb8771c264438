"""Python's statements for irregular native code, which has state and no map to fuse.

    total = Variable(0)
    for row in span(rows):
        with only_if(lengths[row] > 0):
            total.value += lengths[row]

Each body runs once in Python, to build its code. So a loop has no `break`, and what a body computes is known only
inside it, unless it goes into a `Variable` or an `Array`.
"""

import functools
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any, ParamSpec, cast

from xdsl.dialects import scf
from xdsl.dialects.builtin import UnitAttr
from xdsl.dialects.func import CallOp, FuncOp, ReturnOp
from xdsl.ir import Block, Region

from opsdialect.dialects import loops
from opsdialect.ir.dtypes import INT64, DType
from opsdialect.lowering.builder.control import finish, nested, structured
from opsdialect.lowering.builder.launcher import Launcher
from opsdialect.lowering.builder.memory import Buffer
from opsdialect.lowering.builder.scalar import Handle, Scalar, Scope, constant, current_scope, effect, index, pure

Integer = Scalar | int
_P = ParamSpec("_P")


@dataclass
class Unit:
    """The module that is being built."""

    launcher: Launcher
    procedures: dict[Hashable, FuncOp]


current_unit: ContextVar[Unit] = ContextVar("unit")


def span(start: Integer, stop: Integer | None = None, step: Integer = 1) -> Iterator[Scalar]:
    """Like `range`, with a positive step."""
    bounds = (0, start) if stop is None else (start, stop)
    with nested([INT64]) as (region, (counter,)):
        yield counter
        finish(scf.YieldOp, ())
    structured(scf.ForOp, [*map(index, bounds), index(step)], (), region)


def backwards(start: Integer, stop: Scalar) -> Iterator[Scalar]:
    """`span(start, stop)` from its last number to its first."""
    for counter in span(start, stop):
        yield stop - 1 + start - counter


def as_long_as(condition: Callable[[], Scalar]) -> Iterator[None]:
    """A `while` loop, written `for _ in as_long_as(lambda: ...)`."""
    with nested(fence=True) as (before, _):
        finish(scf.ConditionOp, [condition()])
    with nested(fence=True) as (after, _):
        yield
        finish(scf.YieldOp, ())
    structured(scf.WhileOp, (), (), before, after)


@contextmanager
def only_if(condition: Scalar) -> Iterator[None]:
    with nested(fence=True) as (taken, _):
        yield
        finish(scf.YieldOp, ())
    with nested() as (skipped, _):
        finish(scf.YieldOp, ())
    structured(scf.IfOp, [condition], (), taken, skipped)


def in_parallel(count: Integer, work: Integer) -> Iterator[tuple[Scalar, Scalar]]:
    """For the host: a loop over tasks, each with the number of its thread. `work` is all of theirs, in cycles."""
    with current_unit.get().launcher.launching(index(count), index(work)) as task_and_thread:
        yield task_and_thread


@dataclass(frozen=True, eq=False)
class Array:
    """Real numbers or integers in memory. Integers of any width are read as 64 bits. Nothing checks an index."""

    dtype: DType
    memory: Handle
    length: Scalar | None = None
    """Known for a whole argument or a new array."""
    is_constant: bool = False
    """If so, equal reads are one, and move out of loops."""

    @staticmethod
    def new(dtype: DType, length: Integer) -> "Array":
        """For the host. It lives until the call ends."""
        return Array(dtype, Buffer(dtype, (index(length),)).allocate().memory, index(length))

    @staticmethod
    def on_stack(dtype: DType, length: int) -> "Array":
        return Array(dtype, Buffer(dtype, (index(length),)).on_stack().memory)

    @property
    def size(self) -> Scalar:
        assert self.length is not None
        return self.length

    def after(self, count: Integer) -> "Array":
        """The rest of it."""
        (memory,) = effect(loops.OffsetOp, [self.memory, index(count)], [loops.buffer_type(self.dtype)])
        return replace(self, memory=memory, length=None)

    def load(self, place: Integer, mask: Scalar | None = None) -> Scalar:
        operands: list[Scalar | Handle] = [self.memory, index(place), *([] if mask is None else [mask])]
        if self.is_constant:
            (element,) = pure(loops.LoadOp, operands, [self.dtype])
        else:
            element = Scalar(self.dtype, *effect(loops.LoadOp, operands, [loops.scalar_type(self.dtype)]))
        return element.to(INT64) if self.dtype.kind == "i" else element

    def store(self, place: Integer, x: Scalar | float, mask: Scalar | None = None) -> None:
        element = x.to(self.dtype) if isinstance(x, Scalar) else constant(x, self.dtype)
        Buffer(self.dtype, (index(0),), self.memory).store([index(place)], element, mask)

    __getitem__, __setitem__ = load, store

    def prefetch(self, place: Integer) -> None:
        """A hint, whose place may be out of range."""
        effect(loops.PrefetchOp, [self.memory, index(place)])

    def fill(self, x: float) -> "Array":
        for place in span(self.size):
            self[place] = x
        return self


class Variable:
    """A number that statements may change. With a `lane`, each of `width` lanes has its own."""

    def __init__(self, initial: Integer, lane: Integer = 0, width: int = 1) -> None:
        self._cell, self._lane = Array.on_stack(index(initial).dtype, width), lane
        self._cell[lane] = initial

    @property
    def value(self) -> Scalar:
        return self._cell[self._lane]

    @value.setter
    def value(self, x: Scalar | float) -> None:
        self._cell[self._lane] = x


def _words_in(x: Any) -> list[Handle]:
    """The scalars and addresses in it, if need be through dataclasses."""
    if is_dataclass(x):
        return [word for own in fields(x) for word in _words_in(getattr(x, own.name))]
    return [x.here()] if isinstance(x, Scalar | Handle) else []


def _with_words(x: Any, words: Iterator[Handle]) -> Any:
    if is_dataclass(x):
        return replace(cast(Any, x), **{own.name: _with_words(getattr(x, own.name), words) for own in fields(x)})
    return Scalar(x.dtype, next(words)) if isinstance(x, Scalar) else next(words) if isinstance(x, Handle) else x


def _outline(x: Any) -> Any:
    """All but its words."""
    if is_dataclass(x):
        return tuple(_outline(getattr(x, own.name)) for own in fields(x))
    return x.dtype if isinstance(x, Scalar) else None if isinstance(x, Handle) else x


def procedure(body: Callable[_P, None]) -> Callable[_P, None]:
    """A native function, which is built once and then called. Python's values among its arguments are compiled in."""

    @functools.wraps(body)
    def call(*arguments: Any) -> None:
        words = [word for argument in arguments for word in _words_in(argument)]
        known, key = current_unit.get().procedures, (body, *map(_outline, arguments))
        if key not in known:
            block = Block(arg_types=[word.ssa.type for word in words])
            with Scope(block):
                inner = map(Handle, block.args)
                cast(Any, body)(*(_with_words(x, inner) for x in arguments))
            block.add_op(ReturnOp())
            known[key] = FuncOp(f"{body.__name__}{len(known)}", (block.arg_types, ()), Region(block), "private")
            known[key].attributes[loops.SUBROUTINE] = UnitAttr()
        current_scope().block.add_op(CallOp(known[key].sym_name.data, [word.ssa for word in words], []))

    return cast(Callable[_P, None], call)
