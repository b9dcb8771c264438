"""Lanes on a CPU: a value that differs from lane to lane becomes a vector.

An index that goes up by a fixed stride stays a scalar for as long as it can, which is how a contiguous access is
told from a gather.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir
from xdsl.ir import Operation

from opsdialect.dialects.loops import LoopsOp
from opsdialect.lowering.emit.walk import I1, I8, I32, I64, POINTER, Walker, predicate_of, size_of, suffix
from opsdialect.lowering.machine import Machine

_SIGNED_LESS = 2
_FOR_READING, _OF_DATA = I32(0), I32(1)
_INTO_SECOND_LEVEL = I32(2)  # the first level of cache can wait for only a few lines at once


class Strided(NamedTuple):
    """`base + stride * lane`."""

    base: Any
    stride: int


class _Prefix(NamedTuple):
    """A mask that is true in its first `lanes`, a number that may be negative or exceed the width."""

    lanes: Any


def varies(value: Any) -> bool:
    return isinstance(value, Strided | _Prefix) or isinstance(value.type, ir.VectorType)


def _indices(numbers: Any, type_: Any = I32) -> Any:
    numbers = list(numbers)
    return ir.VectorType(type_, len(numbers))([type_(number) for number in numbers])


class VectorWalker(Walker):
    def __init__(self, function: Any, machine: Machine) -> None:
        super().__init__(function)
        self._machine = machine
        self._width = 1
        self._bypass: Any = None
        self._has_streamed = False
        self._reloads: dict[Any, Callable[[int], Any]] = {}
        """For a vector of indices that came straight from memory, how to get one lane from there."""

    def loops_lanes(self, op: LoopsOp) -> list[Any]:
        self._width = op.param("width")
        self.walk(op.regions[0].block, [Strided(I64(0), 1) if self._width > 1 else I64(0)])
        self._width = 1
        if self._has_streamed:  # such stores are not ordered with the others, not even with the task's completion
            self.builder.fence("seq_cst")
        return []

    def type_like(self, type_: Any, operand: Any) -> Any:
        return ir.VectorType(type_, self._width) if varies(operand) else type_

    def carried(self, value: Any) -> Any:
        return self._widen(value) if self._width > 1 else value

    def _shuffle(self, first: Any, second: Any, lanes: Any) -> Any:
        return self.builder.shuffle_vector(first, second, _indices(lanes))

    def _mask(self, prefix: _Prefix, parts: int = 1) -> Any:
        """The mask for `parts` adjacent elements in each lane. A wide one is made by the idle integer units."""
        builder, width = self.builder, self._width * parts
        if (
            width * size_of(I64) <= min(self._machine.vector_bytes, self._machine.loops.narrow_mask_bytes)
            and parts == 1
        ):
            return builder.icmp_signed("<", _indices(range(width), I64), self._widen(prefix.lanes))
        lanes = self.call("llvm.smin.i64", I64, prefix.lanes, I64(self._width))
        count = builder.mul(self.call("llvm.smax.i64", I64, lanes, I64(0)), I64(parts))
        if self._machine.has_masks and width < I64.width:
            bits = builder.trunc(builder.sub(builder.shl(I64(1), count), I64(1)), ir.IntType(width))
            return builder.bitcast(bits, ir.VectorType(I1, width))
        first = builder.insert_element(ir.VectorType(I32, 1)(ir.Undefined), builder.trunc(count, I32), I32(0))
        return builder.icmp_signed("<", _indices(range(width)), self._shuffle(first, first, [0] * width))

    def _widen(self, value: Any) -> Any:
        if isinstance(value, _Prefix):
            return self._mask(value)
        if isinstance(value, Strided):
            steps = _indices((lane * value.stride for lane in range(self._width)), I64)
            return self.builder.add(self._widen(value.base), steps)
        if varies(value):
            return value
        vector = ir.VectorType(value.type, self._width)
        if isinstance(value, ir.Constant):
            splat = ir.FormattedConstant(I8, f"splat ({value})")
            splat.type = vector  # given a vector type, llvmlite would repeat the text for each lane
            return splat
        first = self.builder.insert_element(vector(ir.Undefined), value, I32(0))
        return self.builder.shuffle_vector(first, first, ir.VectorType(I32, self._width)([I32(0)] * self._width))

    def arithmetic(self, op: Operation, name: str, operands: list[Any]) -> Any:
        if not any(map(varies, operands)):
            return super().arithmetic(op, name, operands)
        if all(isinstance(operand, Strided) or not varies(operand) for operand in operands) and len(operands) == 2:
            left, right = (x if isinstance(x, Strided) else Strided(x, 0) for x in operands)
            if (result := self._on_strided(op, name, left, right)) is not None:
                return result
        result = super().arithmetic(op, name, [self._widen(operand) for operand in operands])
        if name == "extsi" and (reload := self._reloads.get(operands[0])):
            self._reloads[result] = lambda lane: self.builder.sext(reload(lane), result.type.element)
        return result

    def _on_strided(self, op: Operation, name: str, left: Strided, right: Strided) -> Any:
        builder = self.builder
        if name == "addi":
            return Strided(builder.add(left.base, right.base), left.stride + right.stride)
        if name == "subi":
            return Strided(builder.sub(left.base, right.base), left.stride - right.stride)
        if name == "muli" and isinstance(right.base, ir.Constant) and not right.stride:
            return Strided(builder.mul(left.base, right.base), left.stride * right.base.constant)
        if name == "cmpi" and predicate_of(op) == _SIGNED_LESS and (left.stride, right.stride) == (1, 0):
            prefix = _Prefix(builder.sub(right.base, left.base))
            return self._mask(prefix) if self._machine.is_gpu else prefix
        return None

    def _as_integer(self, mask: Any) -> Any:
        return self.builder.bitcast(mask, ir.IntType(mask.type.count))

    def loops_store(self, op: Operation, buffer: Any, index: Any, *rest: Any) -> list[Any]:
        stored = self._widen(rest[0]) if isinstance(rest[0], _Prefix) else rest[0]
        return super().loops_store(op, buffer, index, stored, *rest[1:])

    def loops_stream(self, op: Operation, bypass: Any, *operands: Any) -> list[Any]:
        self._bypass, self._has_streamed = bypass, True
        self.loops_store(op, *operands)
        self._bypass = None
        return []

    def loops_any(self, op: Operation, condition: Any) -> Any:
        if not varies(condition):
            return condition
        bits = self._as_integer(self._widen(condition))
        return self.builder.icmp_unsigned("!=", bits, bits.type(0))

    def loops_swap(self, op: LoopsOp, value: Any) -> Any:
        vector = self._widen(value)
        return self._shuffle(vector, vector, (lane ^ op.param("distance") for lane in range(self._width)))

    def loops_prefetch(self, op: Operation, buffer: Any, index: Any) -> list[Any]:
        if isinstance(index, Strided):  # a vector may straddle two lines, and the one before it has asked for the first
            index = self.builder.add(index.base, I64((self._width - 1) * index.stride))
        if not varies(index):
            address = self.address(buffer, index, I8, op.operands[0].type.element_type.compile_time_size)  # type: ignore[attr-defined]
            self.call("llvm.prefetch.p0", ir.VoidType(), address, _FOR_READING, _INTO_SECOND_LEVEL, _OF_DATA)
        return []

    def _contiguous(self, mask: Any, count: int, plain: Callable[[], Any], masked: Callable[[Any], Any]) -> list[Any]:
        """An access to adjacent elements. Only a partial vector takes a masked one: they stream three times slower."""
        if mask is None:
            return list(plain())
        if isinstance(mask, _Prefix):
            each_part, is_whole = self._mask(mask, count), self.builder.icmp_signed(">=", mask.lanes, I64(self._width))
        else:
            lanes = self._widen(mask)
            each_part = self._shuffle(lanes, lanes, (n // count for n in range(self._width * count)))
            if self._machine.has_masks:  # at the border of a view, where few vectors are whole
                return list(masked(each_part))
            is_whole = self.builder.icmp_unsigned("==", self._as_integer(lanes), ir.IntType(self._width)(-1))
        return self.guarded(is_whole, plain, lambda: masked(each_part))

    def _addresses(self, buffer: Any, index: Any, type_: Any, count: int, part: int) -> Any:
        addresses = self.address(self.address(buffer, I64(part), type_), self._widen(index), type_, count)
        addresses.type = ir.VectorType(POINTER, self._width)
        return addresses

    def _load_apart(self, buffer: Any, index: Any, type_: Any, count: int, mask: _Prefix | None) -> list[Any]:
        """A gather as one load for each lane, which is quicker than the instruction. Idle lanes repeat the first."""
        builder, width, indices = self.builder, self._width, self._widen(index)
        place_of = self._reloads.get(indices) if mask is None else None
        if place_of is None:
            first = self._shuffle(indices, indices, [0] * width)
            place_of = self._spill(indices if mask is None else builder.select(self._mask(mask), indices, first))
        pieces = []
        for place in map(place_of, range(width)):
            address = self.address(buffer, place, type_, count)
            pieces.append(builder.load(address, typ=ir.VectorType(type_, count), align=size_of(type_)))
        while len(pieces) > 1:
            pieces = [self._shuffle(a, b, range(2 * a.type.count)) for a, b in zip(pieces[::2], pieces[1::2])]
        return self._parts(pieces[0], count)

    def _spill(self, indices: Any) -> Callable[[int], Any]:
        """How to get one lane. Taking it out of a register costs more than a load."""
        words = self.stack_words(self._width)
        self.builder.store(indices, words, align=8)
        return lambda lane: self.builder.load_atomic(self.address(words, I64(lane), I64), "unordered", 8, typ=I64)

    def _parts(self, whole: Any, count: int) -> list[Any]:
        return [self._shuffle(whole, whole, range(part, whole.type.count, count)) for part in range(count)]

    def load(self, buffer: Any, index: Any, type_: Any, count: int, mask: Any) -> list[Any]:
        if not varies(index) and (mask is None or not varies(mask)):
            return super().load(buffer, index, type_, count, mask)
        alignment = size_of(type_)
        if not isinstance(index, Strided) or index.stride != 1:
            if varies(index) and (mask is None or isinstance(mask, _Prefix)):
                return self._load_apart(buffer, index, type_, count, mask)
            vector, lanes = ir.VectorType(type_, self._width), self._widen(I1(True) if mask is None else mask)
            name = f"llvm.masked.gather.{suffix(vector)}.v{self._width}p0"
            addresses = [self._addresses(buffer, index, type_, count, part) for part in range(count)]
            return [self.call(name, vector, part, I32(alignment), lanes, vector(None)) for part in addresses]
        address, vector = self.address(buffer, index.base, type_, count), ir.VectorType(type_, self._width * count)
        name = f"llvm.masked.load.{suffix(vector)}.p0"
        (whole,) = self._contiguous(
            mask,
            count,
            lambda: [self.builder.load(address, typ=vector, align=alignment)],
            lambda lanes: [self.call(name, vector, address, I32(alignment), lanes, vector(None))],
        )
        parts = self._parts(whole, count)
        if mask is None and type_ in (I32, I64):
            self._reloads[parts[0]] = lambda lane: self.builder.load(self.address(address, I64(lane), type_), typ=type_)
        return parts

    def store(self, buffer: Any, index: Any, parts: list[Any], mask: Any) -> None:
        if not varies(index) and (mask is None or not varies(mask)):
            first = [self.builder.extract_element(self._widen(p), I32(0)) if varies(p) else p for p in parts]
            super().store(buffer, index, first, mask)
            return
        parts = [self._widen(part) for part in parts]
        type_, count, width = parts[0].type.element, len(parts), self._width
        alignment, line = size_of(type_), self._machine.vector_bytes
        if not isinstance(index, Strided) or index.stride != 1:
            lanes = self._widen(I1(True) if mask is None else mask)
            for number, part in enumerate(parts):
                addresses = self._addresses(buffer, index, type_, count, number)
                name = f"llvm.masked.scatter.{suffix(part.type)}.v{width}p0"
                self.call(name, ir.VoidType(), part, addresses, I32(alignment), lanes)
            return
        address = self.address(buffer, index.base, type_, count)
        whole = parts[0] if count == 1 else self._shuffle(*parts, (n // 2 + n % 2 * width for n in range(2 * width)))  # type: ignore[call-arg]

        def cached() -> list[Any]:
            self.builder.store(whole, address, align=alignment)
            return []

        def streamed() -> list[Any]:
            self.builder.store(whole, address, align=line).set_metadata(
                "nontemporal", self.module.add_metadata([I32(1)])
            )
            return []

        def plain() -> list[Any]:
            if self._bypass is None or alignment * width * count < line:
                return cached()
            offset = self.builder.and_(self.builder.ptrtoint(address, I64), I64(line - 1))
            return self.guarded(
                self.builder.and_(self._bypass, self.builder.icmp_unsigned("==", offset, I64(0))), streamed, cached
            )

        def masked(lanes: Any) -> list[Any]:
            self.call(
                f"llvm.masked.store.{suffix(whole.type)}.p0", ir.VoidType(), whole, address, I32(alignment), lanes
            )
            return []

        self._contiguous(mask, count, plain, masked)
