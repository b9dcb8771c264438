"""Tensors and patterns as the `loops` level sees them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from xdsl.dialects.builtin import UnitAttr

from opsdialect.dialects import loops
from opsdialect.dialects.loops import scalar_type
from opsdialect.ir.dtypes import INT64, DType
from opsdialect.lowering.builder.elements import Element, from_parts, part_dtypes, parts_of
from opsdialect.lowering.builder.scalar import Handle, Scalar, effect, index, pure
from opsdialect.runtime.native import header


def size_of(extents: Iterable[Scalar]) -> Scalar:
    return math.prod(extents, start=index(1))


@dataclass(eq=False)
class Buffer:
    """A row-major tensor in memory."""

    dtype: DType
    shape: tuple[Scalar, ...]
    handle: Handle | None = None
    origin: Scalar = field(default_factory=lambda: index(0))
    """The offset of element 0, which for one tile of a tensor lies outside the memory."""
    capacity: tuple[Scalar, ...] = ()
    """The extents that it was allocated for."""

    def allocate(self, *extents: Scalar) -> Buffer:
        """Get memory, for as many elements as the extents say, or else the shape."""
        self.capacity = extents or self.shape
        (self.handle,) = effect(loops.AllocateOp, self.capacity, [loops.buffer_type(self.dtype)])
        return self

    def on_stack(self) -> Buffer:
        """Get memory of the task's own, for a shape that is known. On a GPU it is the block's shared memory."""
        (self.handle,) = effect(loops.SharedOp, [], [loops.buffer_type(self.dtype)], length=size_of(self.shape).known)
        return self

    @property
    def memory(self) -> Handle:
        assert self.handle is not None
        return self.handle

    def free(self) -> None:
        effect(loops.FreeOp, [self.memory])

    def viewed_as(self, shape: Iterable[Scalar], shift: Scalar | int = 0) -> Buffer:
        return replace(self, shape=tuple(shape), origin=self.origin + shift)

    def row(self, number: Scalar) -> Buffer:
        """One element of the first axis, as a buffer that begins there."""
        start: list[Scalar | Handle] = [self.memory, number * size_of(self.shape[1:])]
        (handle,) = effect(loops.OffsetOp, start, [loops.buffer_type(self.dtype)])
        return Buffer(self.dtype, self.shape[1:], handle)

    def offset(self, indices: Sequence[Scalar]) -> Scalar:
        offset = index(0)
        for position, extent in zip(indices, self.shape):
            offset = offset * extent + position
        return offset + self.origin

    def load(self, indices: Sequence[Scalar], mask: Scalar | None = None) -> Element:
        """An element of a buffer that does not change within the current lanes."""
        operands: list[Scalar | Handle] = [self.memory, self.offset(indices), *_masks(mask)]
        return from_parts(pure(loops.LoadOp, operands, part_dtypes(self.dtype)), self.dtype)

    def load_index(self, *indices: Scalar | int) -> Scalar:
        element = self.load([index(position) for position in indices])
        assert isinstance(element, Scalar)
        return element.to(INT64)

    def prefetch(self, offset: Scalar, later: bool = False) -> None:
        pure(loops.PrefetchOp, [self.memory, offset], [], attributes={"later": UnitAttr()} if later else None)

    def reload(self, indices: Sequence[Scalar], mask: Scalar | None = None) -> Element:
        """An element as it is right now."""
        return self._fetch(loops.LoadOp, [self.offset(indices), *_masks(mask)])

    def read_back(self) -> Element:
        """For the host, the one element of a kernel's result."""
        return self._fetch(loops.ReadOp, [self.origin])

    def _fetch(self, op: type[loops.LoopsOp], operands: Sequence[Scalar]) -> Element:
        parts = part_dtypes(self.dtype)
        handles = effect(op, [self.memory, *operands], [scalar_type(part) for part in parts])
        return from_parts([Scalar(part, handle) for part, handle in zip(parts, handles)], self.dtype)

    def store(
        self, indices: Sequence[Scalar], element: Element, mask: Scalar | None = None, bypass: Scalar | None = None
    ) -> None:
        """If `bypass` holds, whole vectors go to memory without passing through the cache."""
        operands: list[Scalar | Handle] = [self.memory, self.offset(indices), *parts_of(element), *_masks(mask)]
        if bypass is None or bypass.known is False:
            effect(loops.StoreOp, operands)
        else:
            effect(loops.StreamOp, [bypass, *operands])


def _masks(mask: Scalar | None) -> list[Scalar]:
    return [] if mask is None or mask.known is True else [mask]


def both(first: Scalar | None, second: Scalar | None) -> Scalar | None:
    """The conjunction of two masks, where None is true."""
    return second if first is None else first if second is None else first & second


@dataclass(frozen=True)
class PatternRef:
    """A pattern, by its header in the host's memory."""

    header: Buffer
    shape: tuple[Scalar, ...]
    entries: Scalar

    @staticmethod
    def at(handle: Handle, static_shape: Sequence[int]) -> PatternRef:
        words = Buffer(INT64, (index(header.EXTENTS + len(static_shape)),), handle)
        shape = [words.load_index(header.EXTENTS + a) if e < 0 else index(e) for a, e in enumerate(static_shape)]
        return PatternRef(words, tuple(shape), words.load_index(header.ENTRIES))


@dataclass(frozen=True)
class SparseRef:
    pattern: PatternRef
    values: Buffer

    @property
    def shape(self) -> tuple[Scalar, ...]:
        return (*self.pattern.shape, *self.values.shape[1:])


@dataclass(frozen=True)
class FactorsRef:
    """Factors, by the address of the Python object that holds them."""

    dtype: DType
    address: Handle
