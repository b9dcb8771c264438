"""Host programs as native code. They reach the runtime through its frame, its allocator and its launcher."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any

from xdsl.dialects.builtin import FunctionType
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation

from opsdialect.dialects.loops import LoopsOp
from opsdialect.ir import dtypes
from opsdialect.ir.graph import Kind
from opsdialect.ir.specs import spec_of
from opsdialect.ir.syntax import from_attribute
from opsdialect.lowering.emit.text import (
    F64,
    I1,
    I64,
    POINTER,
)
from opsdialect.lowering.emit.walk import Subroutines, Walker, llvm_type
from opsdialect.lowering.sites import HOST_FUNCTIONS, PLANS, call_host, call_plan, fail
from opsdialect.runtime.native import frame as frames
from opsdialect.runtime.native.caller import ArrayLayout
from opsdialect.runtime.program import Site, Slot


def read_words(walker: Walker, words: Any, types: Sequence[Attribute], first: int = 0) -> list[Any]:
    """Values of any type, each in the low bytes of a word."""
    addresses = [walker.address(words, I64(first + position), I64) for position in range(len(types))]
    return [walker.builder.load(address, typ=llvm_type(type_)) for address, type_ in zip(addresses, types)]


class HostWalker(Walker):
    RECALLS_PLANS = True
    """Whether the addresses that a pattern has recorded are those that the kernels need."""

    def __init__(self, function: Any, kernels: Mapping[str, Any], sites: list[Site], subroutines: Subroutines) -> None:
        """`kernels` gives, by symbol, what the launcher knows each kernel by. The sites are added to `sites`."""
        super().__init__(function, subroutines)
        self._frame, self._words = function.args
        self._kernels, self._sites = kernels, sites
        self._arguments: dict[int, Any] = {}

    def emit(self, function: FuncOp) -> None:
        types = function.function_type.inputs.data
        self._write_words(self._words, self.walk(function.body.block, read_words(self, self._words, types)), len(types))
        self.builder.ret(I64(0))

    def _write_words(self, words: Any, values: Sequence[Any], first: int = 0) -> None:
        for position, value in enumerate(values, first):
            self.builder.store(value, self.address(words, I64(position), I64))

    def _on_stack(self, values: Sequence[Any], spare: int = 0) -> Any:
        words = self.builder.alloca(len(values) + spare)
        self._write_words(words, values)
        return words

    def _frame_word(self, word: int, type_: Any) -> Any:
        return self.builder.load(self.address(self._frame, I64(word), I64), typ=type_)

    def _leave_if(self, condition: Any, status: Any) -> None:
        with self.builder.leaving_if(condition):
            self.builder.ret(status)

    def loops_threads(self, op: Operation) -> Any:
        return self._frame_word(frames.THREADS, I64)

    def loops_allocate(self, op: Any, *extents: Any) -> Any:
        builder = self.builder
        itemsize = dtypes.dtype_of(op.results[0].type.element_type).itemsize
        size = I64(itemsize)
        for extent in extents:  # a product that overflows sticks at -1, which the allocator refuses
            if (
                size.constant is not None
                and extent.constant is not None
                and 0 <= size.constant * extent.constant < 2**63
            ):
                size = I64(size.constant * extent.constant)
            else:
                product, has_overflowed = builder.checked_product(size, extent)
                size = builder.select(has_overflowed, I64(-1), product)
        buffer = self.call("od_allocate", POINTER, self._frame, size)
        with builder.leaving_if(builder.icmp_unsigned("==", buffer, POINTER(None))):
            wanted = F64(float(itemsize))
            for extent in extents:
                wanted = builder.fmul(wanted, builder.uitofp(extent, F64))
            self._write_words(self._frame, [wanted], frames.WANTED)
            builder.ret(I64(frames.OUT_OF_MEMORY))
        return buffer

    def loops_free(self, op: Operation, buffer: Any, *donated: Any) -> list[Any]:
        def free() -> list[Any]:
            self.call("od_free", I64, buffer)
            return []

        differences = [self.builder.icmp_unsigned("!=", buffer, other) for other in donated]
        return self.guarded(reduce(self.builder.and_, differences), free, list) if donated else free()

    def loops_data(self, op: Operation) -> Any:
        return self.constant_data(op.attributes["value"])

    def loops_poll(self, op: Operation) -> list[Any]:
        status = self.call("od_poll", I64, self._frame)
        self._leave_if(self.builder.icmp_unsigned("!=", status, I64(0)), status)
        return []

    def loops_read(self, op: Operation, buffer: Any, index: Any) -> list[Any]:
        return self.loops_load(op, buffer, index)

    def loops_launch(self, op: Any, tasks: Any, work: Any, *arguments: Any) -> list[Any]:
        kernel = self.builder.ptrtoint(
            self.builder.refer_to(self._kernels[op.attributes["kernel"].string_value()]), I64
        )
        widened = [self.builder.zext(value, I64) if value.type == I1 else value for value in arguments]
        if (count := len(widened)) not in self._arguments:  # a launch is over before the next begins
            self._arguments[count] = self.builder.alloca(count)
        self._write_words(self._arguments[count], widened)
        self.call("od_launch", I64, self._frame, kernel, self._arguments[count], tasks, work)
        return []

    def serve(self, site: Site, op: Operation, arguments: Sequence[Any]) -> Any:
        """Call Python, and leave if it raises. Gives the address of the results."""
        words = self._on_stack(arguments, len(op.results))
        status = self.call("od_serve", I64, self._frame, I64(len(self._sites)), words)
        self._sites.append(site)
        self._leave_if(self.builder.icmp_unsigned("!=", status, I64(0)), status)
        return self.address(words, I64(len(arguments)), I64)

    def loops_plan(self, op: LoopsOp, *arguments: Any) -> list[Any]:
        name, params = _known(op.param("plan"), PLANS), _params_of(op)
        site = Site(partial(call_plan, name, params), *_slots_of(op))
        if not (self.RECALLS_PLANS and PLANS[name].lasts and len(arguments) == 1):
            return read_words(self, self.serve(site, op, arguments), op.result_types)
        key = int.from_bytes(hashlib.sha256(repr((name, params)).encode()).digest()[:7])
        recalled = self.call("od_recall", POINTER, arguments[0], I64(key))
        is_new = self.builder.icmp_unsigned("==", self.builder.ptrtoint(recalled, I64), I64(0))
        (words,) = self.guarded(is_new, lambda: [self.serve(replace(site, key=key), op, arguments)], lambda: [recalled])
        return read_words(self, words, op.result_types)

    def loops_host_call(self, op: LoopsOp, *arguments: Any) -> list[Any]:
        site = Site(partial(call_host, _known(op.param("function"), HOST_FUNCTIONS), _params_of(op)), *_slots_of(op))
        return read_words(self, self.serve(site, op, arguments), op.result_types)

    def loops_fail(self, op: LoopsOp, *details: Any) -> list[Any]:
        function = partial(fail, *(op.param(name) for name in ("error", "where", "message")))
        self.serve(Site(function, tuple(map(_slot, op.operand_types)), ()), op, details)
        return []


def _known(name: str, table: Mapping[str, object]) -> str:
    if name not in table:
        raise ValueError(f"the runtime has no {name!r}; it has {', '.join(sorted(table))}")
    return name


def _params_of(op: Any) -> dict[str, Any]:
    return {key: from_attribute(value) for key, value in op.attributes.items() if key not in op.ATTRIBUTES}


def _slots_of(op: LoopsOp) -> tuple[tuple[Slot, ...], tuple[Slot, ...]]:
    signature = op.attributes["signature"]
    assert isinstance(signature, FunctionType)
    return tuple(map(_slot, signature.inputs)), tuple(map(_slot, signature.outputs))


def _slot(type_: Attribute) -> Slot:
    spec: Any = spec_of(type_)
    if spec.kind is Kind.SCALAR:
        return "real" if dtypes.is_inexact(spec.dtype) else "integer"
    if spec.kind is Kind.TENSOR:
        return ArrayLayout(spec.dtype, spec.shape)
    return "pattern" if spec.kind is Kind.PATTERN else "object"
