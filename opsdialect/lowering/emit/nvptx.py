"""The kernels of a module at the `loops` level as LLVM IR for NVPTX.

A task is run by a block of threads, and a thread's lanes are a short vector, which exists for the sake of 16-byte
accesses. A kernel's first parameter is the number of tasks, over which the grid strides. If there are too many
arguments, the last is the address of the rest.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from opsdialect.dialects.loops import LoopsOp
from opsdialect.ir import dtypes
from opsdialect.lowering.emit.cpu import kernels_of
from opsdialect.lowering.emit.host import read_words
from opsdialect.lowering.emit.text import (
    I1,
    I32,
    I64,
    POINTER,
    VOID,
    Function,
    integer,
    module_text,
    vector_of,
)
from opsdialect.lowering.emit.vectors import Strided, VectorWalker, varies
from opsdialect.lowering.emit.walk import Walker, llvm_type, size_of
from opsdialect.lowering.machine import ACCESS_BYTES, BLOCK, WARP, Machine
from opsdialect.runtime.cuda.driver import DIRECT_ARGUMENTS

_SHARED_SPACE = 3
_MOST_SHARED_BYTES = 48 * 1024


class _ThreadWalker(VectorWalker):
    def emit(self, kernel: FuncOp, tasks: Any, *arguments: Any) -> None:
        builder, (body, done) = self.builder, self._blocks(2)
        if in_table := kernel.function_type.inputs.data[2 + DIRECT_ARGUMENTS :]:
            arguments = (*arguments[:-1], *read_words(self, arguments[-1], in_table))
        first, before = self._register("ctaid.x"), builder.block
        builder.branch(body)
        (task,) = self._merge(body, (before, [first]))
        self.walk(kernel.body.block, [task, I64(0), *arguments])
        following = builder.add(task, self._register("nctaid.x"))
        task.add_incoming(following, builder.block)
        builder.cbranch(builder.icmp_signed("<", following, tasks), body, done)
        builder.block = done
        builder.ret()

    def _register(self, name: str) -> Any:
        return self.builder.zext(self.call(f"llvm.nvvm.read.ptx.sreg.{name}", I32), I64)

    def loops_thread(self, op: Operation | None = None) -> Any:
        return self._register("tid.x")

    def loops_barrier(self, op: Operation | None = None) -> list[Any]:
        self.call("llvm.nvvm.barrier.cta.sync.aligned.all", VOID, I32(0))
        return []

    def loops_prefetch(self, op: Operation, buffer: Any, index: Any) -> list[Any]:
        return []

    def loops_shared(self, op: Any) -> Any:
        size = op.param("length") * dtypes.dtype_of(op.results[0].type.element_type).itemsize
        return self._shared(f"slab{len(self.builder.function.globals)}_{size}", size)

    def _shared(self, name: str, size: int) -> Any:
        if not 0 < size <= _MOST_SHARED_BYTES:
            raise ValueError(f"a block has at most {_MOST_SHARED_BYTES} bytes of shared memory, not {size}")
        space = f"addrspace({_SHARED_SPACE})"
        text = f"@{name} = internal {space} global [{size} x i8] undef, align {ACCESS_BYTES}"
        self.builder.function.globals[f"@{name}"] = text
        return self.builder.add_line(POINTER, f"addrspacecast ptr {space} @{name} to ptr")

    # Lanes, one at a time

    def _lane(self, value: Any, number: int) -> Any:
        if isinstance(value, Strided):
            return self.builder.add(value.base, I64(number * value.stride))
        return self.builder.extract_element(value, number) if value is not None and varies(value) else value

    def _vector(self, values: list[Any]) -> Any:
        vector = vector_of(values[0].type, len(values)).poison
        for number, value in enumerate(values):
            vector = self.builder.insert_element(vector, value, number)
        return vector

    # Between threads

    def loops_shuffle(self, op: LoopsOp, value: Any) -> Any:
        distance = op.param("distance")
        move = partial(self._within_warp if distance < WARP else self._between_warps, distance)
        return self._vector([move(self._lane(value, n)) for n in range(self._width)]) if varies(value) else move(value)

    def _within_warp(self, distance: int, value: Any) -> Any:
        """A shuffle moves 32 bits, so a value goes as one or two words."""
        builder = self.builder
        is_integer = value.type.is_integer
        bits = value if is_integer else builder.bitcast(value, integer(8 * size_of(value.type)))
        wide, swapped = builder.zext(bits, I64), I64(0)
        for shift in range(0, bits.type.bits, 32):
            word = builder.trunc(builder.lshr(wide, I64(shift)), I32)
            word = self.call("llvm.nvvm.shfl.sync.bfly.i32", I32, I32(-1), word, I32(distance), I32(WARP - 1))
            swapped = builder.or_(swapped, builder.shl(builder.zext(word, I64), I64(shift)))
        return builder.bitcast(builder.trunc(swapped, bits.type), value.type)

    def _between_warps(self, distance: int, value: Any) -> Any:
        builder, words, thread = self.builder, self._shared("exchange", 8 * BLOCK), self.loops_thread()
        builder.store(value, self.address(words, thread, I64))
        self.loops_barrier()
        other = builder.load(self.address(words, builder.xor(thread, I64(distance)), I64), typ=value.type)
        self.loops_barrier()
        return other

    # Memory

    def _whole_or_apart(
        self, address: Any, size: int, mask: Any, whole: Callable[[int], list[Any]], apart: Callable[[], list[Any]]
    ) -> list[Any]:
        """Adjacent elements move together if all lanes are on and the address is aligned, as the device requires."""
        builder, alignment = self.builder, min(size, ACCESS_BYTES)
        fits = builder.icmp_unsigned("==", builder.and_(builder.ptrtoint(address, I64), I64(alignment - 1)), I64(0))
        for number in range(self._width if mask is not None else 0):
            fits = builder.and_(fits, self._lane(mask, number))
        return self.guarded(fits, lambda: whole(alignment), apart)

    def _load_one(self, buffer: Any, index: Any, type_: Any, count: int, mask: Any) -> list[Any]:
        if count == 1:
            return Walker.load(self, buffer, index, type_, count, mask)

        def pair() -> list[Any]:
            address = self.address(buffer, index, type_, count)
            both = self.builder.load(address, typ=vector_of(type_, count), align=count * size_of(type_))
            return [self._lane(both, part) for part in range(count)]

        return self.guarded(I1(True) if mask is None else mask, pair, lambda: [type_(0)] * count)

    def load(self, buffer: Any, index: Any, type_: Any, count: int, mask: Any) -> list[Any]:
        if not varies(index) and (mask is None or not varies(mask)):
            return self._load_one(buffer, index, type_, count, mask)

        def apart() -> list[Any]:
            lanes = [(self._lane(index, n), self._lane(mask, n)) for n in range(self._width)]
            elements = [self._load_one(buffer, place, type_, count, on) for place, on in lanes]
            return [self._vector(list(part)) for part in zip(*elements)]

        if not isinstance(index, Strided) or index.stride != 1:
            return apart()
        address, vector = self.address(buffer, index.base, type_, count), vector_of(type_, self._width * count)

        def whole(alignment: int) -> list[Any]:
            loaded = self.builder.load(address, typ=vector, align=alignment)
            return [self._shuffle(loaded, loaded, range(part, vector.count, count)) for part in range(count)]

        return self._whole_or_apart(address, vector.count * size_of(type_), mask, whole, apart)

    def _store_lane(self, buffer: Any, index: Any, parts: list[Any], mask: Any, number: int) -> None:
        own = [self._lane(part, number) for part in parts]

        def store() -> list[Any]:
            address = self.address(buffer, self._lane(index, number), own[0].type, len(own))
            self.builder.store(self._vector(own) if own[1:] else own[0], address, align=len(own) * size_of(own[0].type))
            return []

        store() if mask is None else self.guarded(self._lane(mask, number), store, list)

    def store(self, buffer: Any, index: Any, parts: list[Any], mask: Any) -> None:
        def apart() -> list[Any]:
            for number in range(self._width if varies(index) or (mask is not None and varies(mask)) else 1):
                self._store_lane(buffer, index, parts, mask, number)
            return []

        if not isinstance(index, Strided) or index.stride != 1:
            apart()
            return
        elements = [self._lane(part, number) for number in range(self._width) for part in parts]
        address = self.address(buffer, index.base, elements[0].type, len(parts))

        def whole(alignment: int) -> list[Any]:
            self.builder.store(self._vector(elements), address, align=alignment)
            return []

        self._whole_or_apart(address, len(elements) * size_of(elements[0].type), mask, whole, apart)


def emit_nvptx(module: ModuleOp, machine: Machine) -> str:
    """The kernels are numbered in the order of the module."""
    functions = []
    for number, kernel in enumerate(kernels_of(module)):
        types = [llvm_type(type_) for type_ in kernel.function_type.inputs.data[2:]]
        parameters = [I64, *types[:DIRECT_ARGUMENTS], *([POINTER] if len(types) > DIRECT_ARGUMENTS else [])]
        functions.append(function := Function(f"kernel{number}", VOID, parameters, "ptx_kernel "))
        _ThreadWalker(function, machine).emit(kernel, *function.args)
    return module_text(functions)
