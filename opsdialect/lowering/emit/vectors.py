"""Lanes on a CPU: a value that differs from lane to lane becomes a vector.

An index that goes up by a fixed stride stays a scalar for as long as it can, which is how a contiguous access is
told from a gather.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from xdsl.ir import Operation

from opsdialect.dialects.loops import LoopsOp
from opsdialect.lowering.emit.text import (
    I1,
    I8,
    I32,
    I64,
    VOID,
    integer,
    vector_of,
)
from opsdialect.lowering.emit.walk import Subroutines, Walker, predicate_of, size_of
from opsdialect.lowering.machine import Machine

_SIGNED_LESS = 2
_MOST_BRANCHING_ACCESSES = 24  # in a kernel; one with more is not bound by a few streams, and branches compile slowly
_FOR_READING, _OF_DATA = I32(0), I32(1)
_INTO_LEVEL = {1: I32(3), 2: I32(2)}


class Strided(NamedTuple):
    """`base + stride * lane`."""

    base: Any
    stride: int


class _Spaced(NamedTuple):
    """The same with a stride that is known only at run time."""

    base: Any
    stride: Any


class _Prefix(NamedTuple):
    """A mask that is true in its first `lanes`, a number that may be negative or exceed the width."""

    lanes: Any


def varies(value: Any) -> bool:
    return isinstance(value, Strided | _Spaced | _Prefix) or value.type.count > 0


def _indices(numbers: Any, type_: Any = I32) -> Any:
    numbers = list(numbers)
    return vector_of(type_, len(numbers))(numbers)


class VectorWalker(Walker):
    def __init__(self, function: Any, machine: Machine, subroutines: Subroutines | None = None) -> None:
        super().__init__(function, subroutines)
        self._machine = machine
        self._width = 1
        self._bypass: Any = None
        self._masks: dict[object, Any] = {}
        self._has_streamed, self._masked_accesses = False, 0
        self._reloads: dict[Any, Callable[[int], Any]] = {}
        """For a vector of indices that came straight from memory, how to get one lane from there."""

    def loops_lanes(self, op: LoopsOp) -> list[Any]:
        self._width = op.param("width")
        self.walk(op.regions[0].block, [Strided(I64(0), 1) if self._width > 1 else I64(0)])
        self._width = 1
        if self._has_streamed:  # such stores are not ordered with the others, not even with the task's completion
            self.builder.block.lines.append("fence seq_cst")
        return []

    def type_like(self, type_: Any, operand: Any) -> Any:
        return vector_of(type_, self._width) if varies(operand) else type_

    def carried(self, value: Any) -> Any:
        return self._widen(value) if self._width > 1 else value

    def _shuffle(self, first: Any, second: Any, lanes: Any) -> Any:
        return self.builder.shuffle_vector(first, second, tuple(lanes))

    def _mask(self, prefix: _Prefix, parts: int = 1) -> Any:
        """The mask for `parts` adjacent elements in each lane. A wide one is made by the idle integer units."""
        known = self._masks.get(key := (prefix.lanes, parts, self.builder.block))
        return known or self._masks.setdefault(key, self._new_mask(prefix, parts))

    def _new_mask(self, prefix: _Prefix, parts: int) -> Any:
        builder, width = self.builder, self._width * parts
        if (
            width * size_of(I64) <= min(self._machine.vector_bytes, self._machine.loops.narrow_mask_bytes)
            and parts == 1
        ):
            return builder.icmp_signed("<", _indices(range(width), I64), self._widen(prefix.lanes))
        lanes = self.call("llvm.smin.i64", I64, prefix.lanes, I64(self._width))
        count = builder.mul(self.call("llvm.smax.i64", I64, lanes, I64(0)), I64(parts))
        if self._machine.has_masks and width < I64.bits:
            bits = builder.trunc(builder.sub(builder.shl(I64(1), count), I64(1)), integer(width))
            return builder.bitcast(bits, vector_of(I1, width))
        return builder.icmp_signed("<", _indices(range(width)), builder.splat(builder.trunc(count, I32), width))

    def _widen(self, value: Any) -> Any:
        if isinstance(value, _Prefix):
            return self._mask(value)
        if isinstance(value, Strided):
            steps = _indices((lane * value.stride for lane in range(self._width)), I64)
            return self.builder.add(self._widen(value.base), steps)
        if isinstance(value, _Spaced):
            steps = self.builder.mul(self._widen(value.stride), _indices(range(self._width), I64))
            return self.builder.add(self._widen(value.base), steps)
        return value if varies(value) else self.builder.splat(value, self._width)

    def arithmetic(self, op: Operation, name: str, operands: list[Any]) -> Any:
        if not any(map(varies, operands)):
            return super().arithmetic(op, name, operands)
        if all(isinstance(operand, Strided) or not varies(operand) for operand in operands) and len(operands) == 2:
            left, right = (x if isinstance(x, Strided) else Strided(x, 0) for x in operands)
            if (result := self._on_strided(op, name, left, right)) is not None:
                return result
        if name == "addi" and sum(map(varies, operands)) == 1:
            moving, fixed = operands if varies(operands[0]) else operands[::-1]
            if isinstance(moving, _Spaced):
                return _Spaced(self.builder.add(moving.base, fixed), moving.stride)
        result = super().arithmetic(op, name, [self._widen(operand) for operand in operands])
        if name in ("extsi", "extui") and (reload := self._reloads.get(operands[0])):
            extend = self.builder.sext if name == "extsi" else self.builder.zext
            self._reloads[result] = lambda lane: extend(reload(lane), result.type.element)
        return result

    def _on_strided(self, op: Operation, name: str, left: Strided, right: Strided) -> Any:
        builder = self.builder
        if name == "addi":
            return Strided(builder.add(left.base, right.base), left.stride + right.stride)
        if name == "subi":
            base = builder.sub(left.base, right.base)
            return base if left.stride == right.stride else Strided(base, left.stride - right.stride)
        if name == "muli" and right.base.constant is not None and not right.stride:
            return Strided(builder.mul(left.base, right.base), left.stride * right.base.constant)
        if name == "muli" and not right.stride:
            return _Spaced(builder.mul(left.base, right.base), builder.mul(right.base, I64(left.stride)))
        if name == "cmpi" and predicate_of(op) == _SIGNED_LESS and (left.stride, right.stride) == (1, 0):
            prefix = _Prefix(builder.sub(right.base, left.base))
            return self._mask(prefix) if self._machine.is_gpu else prefix
        return None

    def _as_integer(self, mask: Any) -> Any:
        return self.builder.bitcast(mask, integer(mask.type.count))

    def loops_store(self, op: Operation, buffer: Any, index: Any, *rest: Any) -> list[Any]:
        stored = self._widen(rest[0]) if isinstance(rest[0], _Prefix) else rest[0]
        return super().loops_store(op, buffer, index, stored, *rest[1:])

    def loops_stream(self, op: Operation, bypass: Any, *operands: Any) -> list[Any]:
        self._bypass, self._has_streamed = bypass, True
        self.loops_store(op, *operands)
        self._bypass = None
        return []

    def loops_any(self, op: Operation | None, condition: Any) -> Any:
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
            level = _INTO_LEVEL[2 if "later" in op.attributes else self._machine.memory.prefetched_level]
            self.call("llvm.prefetch.p0", VOID, address, _FOR_READING, level, _OF_DATA)
        return []

    def _contiguous(self, mask: Any, count: int, plain: Callable[[], Any], masked: Callable[[Any], Any]) -> list[Any]:
        """An access to adjacent elements. Only a partial vector takes a masked one: they stream three times slower."""
        if mask is None:
            return list(plain())
        self._masked_accesses += 1
        if isinstance(mask, _Prefix):
            if self._machine.has_masks and self._masked_accesses > _MOST_BRANCHING_ACCESSES:
                return list(masked(self._mask(mask, count)))
            each_part, is_whole = self._mask(mask, count), self.builder.icmp_signed(">=", mask.lanes, I64(self._width))
        else:
            lanes = self._widen(mask)
            each_part = self._shuffle(lanes, lanes, (n // count for n in range(self._width * count)))
            if self._machine.has_masks:  # at the border of a view, where few vectors are whole
                return list(masked(each_part))
            is_whole = self.builder.icmp_unsigned("==", self._as_integer(lanes), integer(self._width)(-1))
        return self.guarded(is_whole, plain, lambda: masked(each_part))

    def _addresses(self, buffer: Any, index: Any, type_: Any, count: int, part: int) -> Any:
        return self.address(self.address(buffer, I64(part), type_), self._widen(index), type_, count)

    def _load_apart(self, buffer: Any, index: Any, type_: Any, count: int, mask: _Prefix | None) -> list[Any]:
        """A gather as one load for each lane, which is quicker than the instruction. Idle lanes read element 0."""
        builder, width = self.builder, self._width
        if isinstance(index, Strided | _Spaced) and mask is None:
            place_of: Callable[[int], Any] = partial(self._in_lane, index)
        elif (indices := self._widen(index)) in self._reloads and mask is None:
            place_of = self._reloads[indices]
        else:
            safe = indices if mask is None else builder.select(self._mask(mask), indices, indices.type(None))
            place_of = self._spill(safe)
        pieces = []
        for place in map(place_of, range(width)):
            address = self.address(buffer, place, type_, count)
            pieces.append(builder.load(address, typ=vector_of(type_, count), align=size_of(type_)))
        while len(pieces) > 1:
            pieces = [self._shuffle(a, b, range(2 * a.type.count)) for a, b in zip(pieces[::2], pieces[1::2])]
        return self._parts(pieces[0], count)

    def _in_lane(self, index: Strided | _Spaced, lane: int) -> Any:
        if isinstance(index, _Spaced):
            return self.builder.add(index.base, self.builder.mul(index.stride, I64(lane)))
        return self.builder.add(index.base, I64(lane * index.stride))

    def _load_spread(self, buffer: Any, index: Strided, type_: Any, count: int) -> list[Any]:
        """Elements that lie close together, picked from whole vectors. These reach no further than the elements."""
        width, places = self._width, [lane * index.stride for lane in range(self._width)]
        picked, vector = None, vector_of(type_, width * count)
        for start in range(min(places), max(places) + 1, width):
            first = min(start, max(places) + 1 - width)
            address = self.address(buffer, self.builder.add(index.base, I64(first)), type_, count)
            loaded = self.builder.load(address, typ=vector, align=size_of(type_))
            sources = [width + at - first if first <= at < first + width else lane for lane, at in enumerate(places)]
            picked = self._shuffle(
                picked or loaded, loaded, (n * count + part for n in sources for part in range(count))
            )
        return self._parts(picked, count)

    def _spill(self, indices: Any) -> Callable[[int], Any]:
        """How to get one lane. Taking it out of a register costs more than a load."""
        words = self.builder.alloca(self._width)
        self.builder.store(indices, words, align=8)
        return lambda lane: self.builder.add_line(
            I64, f"load atomic i64, {self.address(words, I64(lane), I64)} unordered, align 8"
        )

    def _parts(self, whole: Any, count: int) -> list[Any]:
        return [self._shuffle(whole, whole, range(part, whole.type.count, count)) for part in range(count)]

    def load(self, buffer: Any, index: Any, type_: Any, count: int, mask: Any) -> list[Any]:
        if not varies(index) and (mask is None or not varies(mask)):
            return super().load(buffer, index, type_, count, mask)
        if not varies(index):
            parts = super().load(buffer, index, type_, count, self.loops_any(None, mask))
            return [self.builder.select(self._widen(mask), self._widen(x), self._widen(type_(0))) for x in parts]
        alignment = size_of(type_)
        if not isinstance(index, Strided) or index.stride != 1:
            widest = self._machine.loops.widest_shuffled_stride
            if mask is None and isinstance(index, Strided) and 0 < abs(index.stride) <= widest:
                return self._load_spread(buffer, index, type_, count)
            if varies(index) and (mask is None or isinstance(mask, _Prefix)):
                return self._load_apart(buffer, index, type_, count, mask)
            vector, lanes = vector_of(type_, self._width), self._widen(I1(True) if mask is None else mask)
            name = f"llvm.masked.gather.{vector.suffix}.v{self._width}p0"
            addresses = [self._addresses(buffer, index, type_, count, part) for part in range(count)]
            return [self.call(name, vector, part, I32(alignment), lanes, vector(None)) for part in addresses]
        address, vector = self.address(buffer, index.base, type_, count), vector_of(type_, self._width * count)
        name = f"llvm.masked.load.{vector.suffix}.p0"
        (whole,) = self._contiguous(
            mask,
            count,
            lambda: [self.builder.load(address, typ=vector, align=alignment)],
            lambda lanes: [self.call(name, vector, address, I32(alignment), lanes, vector(None))],
        )
        parts = self._parts(whole, count)
        if mask is None and type_ in (integer(16), I32, I64):
            self._reloads[parts[0]] = lambda lane: self.builder.load(self.address(address, I64(lane), type_), typ=type_)
        return parts

    def store(self, buffer: Any, index: Any, parts: list[Any], mask: Any) -> None:
        if not varies(index) and (mask is None or not varies(mask)):
            first = [self.builder.extract_element(self._widen(p), 0) if varies(p) else p for p in parts]
            super().store(buffer, index, first, mask)
            return
        parts = [self._widen(part) for part in parts]
        type_, count, width = parts[0].type.element, len(parts), self._width
        alignment, line = size_of(type_), self._machine.vector_bytes
        if isinstance(index, Strided) and index.stride != 1 and mask is None:  # quicker than the instruction
            for lane in range(width):
                own = [self.builder.extract_element(part, lane) for part in parts]
                super().store(buffer, self._in_lane(index, lane), own, None)
            return
        if not isinstance(index, Strided) or index.stride != 1:
            lanes = self._widen(I1(True) if mask is None else mask)
            for number, part in enumerate(parts):
                addresses = self._addresses(buffer, index, type_, count, number)
                name = f"llvm.masked.scatter.{part.type.suffix}.v{width}p0"
                self.call(name, VOID, part, addresses, I32(alignment), lanes)
            return
        address = self.address(buffer, index.base, type_, count)
        whole = parts[0] if count == 1 else self._shuffle(*parts, (n // 2 + n % 2 * width for n in range(2 * width)))  # type: ignore[call-arg]

        def cached() -> list[Any]:
            self.builder.store(whole, address, align=alignment)
            return []

        def streamed() -> list[Any]:
            self.builder.store(whole, address, align=line, bypasses_cache=True)
            return []

        def plain() -> list[Any]:
            if self._bypass is None or alignment * width * count < line:
                return cached()
            offset = self.builder.and_(self.builder.ptrtoint(address, I64), I64(line - 1))
            return self.guarded(
                self.builder.and_(self._bypass, self.builder.icmp_unsigned("==", offset, I64(0))), streamed, cached
            )

        def masked(lanes: Any) -> list[Any]:
            self.call(f"llvm.masked.store.{whole.type.suffix}.p0", VOID, whole, address, I32(alignment), lanes)
            return []

        self._contiguous(mask, count, plain, masked)
