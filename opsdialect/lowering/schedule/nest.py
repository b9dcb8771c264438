"""A loop nest before its loops are written: what it computes at each point, what it touches, and where results go."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from xdsl.ir import SSAValue

from opsdialect.dialects.kernel import STORE, MapOp
from opsdialect.dialects.schedules import ENTRIES, ROWS, Schedule
from opsdialect.ir.dtypes import BOOL
from opsdialect.lowering.builder.elements import Element
from opsdialect.lowering.builder.memory import Buffer, PatternRef, size_of
from opsdialect.lowering.builder.scalar import Scalar, constant, index, smaller

Range = tuple[Scalar, Scalar]


class Product(NamedTuple):
    """A term that is left unmultiplied, so that a sum can take it with an FMA."""

    left: Element
    right: Element


@dataclass(frozen=True)
class Point:
    indices: Sequence[Scalar]
    lane_axis: int | None = None
    mask: Scalar | None = None
    """False in the lanes that are past the end of the lane axis."""
    outcomes: Mapping[SSAValue, bool] = field(default_factory=dict)
    """Those of an `Interior`, if the point lies in it."""
    column: Scalar | None = None
    """The column of the pattern's entry, if it is not to be read from the pattern."""
    lane: Scalar | None = None
    """On a CPU, the number of its lane."""
    looks_ahead: Literal["soon", "later"] | None = None
    """If set, what is read along the lane axis is also prefetched. It is for a point whose terms are not used."""

    @property
    def is_active(self) -> Scalar:
        return constant(True, BOOL) if self.mask is None else self.mask

    def mask_for(self, axes: frozenset[int]) -> Scalar | None:
        return self.mask if self.lane_axis in axes else None


class Interior(NamedTuple):
    """A box of a nest's domain, and what the tests of its views give there."""

    ranges: dict[int, Range]
    outcomes: dict[SSAValue, bool]


@dataclass(frozen=True)
class Access:
    """How the address of a load or store follows the axes of the nest."""

    axes: frozenset[int]
    spans: tuple[int | None, ...]
    """For each long axis of the buffer, the axis that runs over just that one, if any."""
    contiguous: int | None
    """The axis along which it visits adjacent elements."""
    strides: Mapping[int, int] = field(default_factory=dict)
    """For the axes along which it is known, the distance between two."""

    @staticmethod
    def along(*axes: int) -> Access:
        return Access(frozenset(axes), axes, axes[-1] if axes else None)

    def joins(self, axis: int) -> bool:
        """Whether `axis` and the next one can be run as one."""
        if not {axis, axis + 1} & self.axes:
            return True
        once = self.spans.count(axis) == self.spans.count(axis + 1) == 1
        return once and self.spans.index(axis) + 1 == self.spans.index(axis + 1)


class Stream(NamedTuple):
    """A buffer that is run through in order, along these axes of the nest."""

    buffer: Buffer
    axes: tuple[int, ...]


class Gathered(NamedTuple):
    """A buffer that is read at the row which `rows` gives for each entry, and there along these axes of the nest."""

    buffer: Buffer
    rows: Buffer
    axes: tuple[int, ...]


@dataclass(eq=False)
class Target:
    buffer: Buffer
    combiner: str
    keep: tuple[int, ...]
    escapes: bool = True
    """Whether anything reads it after its launch."""
    replaces_input: bool = False
    """Whether its memory is that of an input, so that no point may be computed twice."""
    settled: Buffer | None = None
    """For a sum that may run long in memory: as much memory again, in which to settle it."""

    @property
    def is_fold(self) -> bool:
        return self.combiner != STORE


class Scatter(NamedTuple):
    """Each term is folded into the result at its place."""

    terms: Buffer
    places: Buffer
    result: Buffer
    combiner: str


@dataclass(eq=False)
class Nest:
    extents: Sequence[Scalar]
    compute: Callable[[Point], Sequence[Element | Product]]
    """Gives an element for each target."""
    targets: Sequence[Target]
    reads: Sequence[Access]
    element_size: int
    """In bytes, of the reals that it mostly computes on."""
    cost: int = 1
    pattern: PatternRef | None = None
    pinned: frozenset[int] = frozenset()
    """The axes whose index is used for more than addressing."""
    is_contraction: bool = False
    is_serial: bool = False
    """Whether each point runs loops of its own, so that a CPU cannot take several in one vector."""
    factors: tuple[frozenset[int], ...] | None = None
    """If all that it computes is one `Product`: the axes that each factor follows."""
    streams: Sequence[Stream] = ()
    gathers: Sequence[Gathered] = ()
    """These two have the reads that no earlier nest of the launch has brought into the cache."""
    columns: Buffer | None = None
    """Its pattern's columns, if it reads them entry by entry."""
    source: MapOp | None = None
    """The map that it stands for. A routine's nests have none."""
    tested_axes: frozenset[int] = frozenset()
    """Those along which views, such as pads and concatenations, choose what is computed."""
    interior: Callable[[Collection[int]], Interior] | None = None
    has_pattern_tiles: bool = False
    """Whether a pattern decides the tiles of its launch, as it may for a dense nest too."""
    schedule: Schedule | None = None
    tile_lengths: dict[int, Scalar] = field(default_factory=dict)
    """The most that a tile has of each axis that is cut."""
    grains: dict[int, int] = field(default_factory=dict)
    """For some of those axes, a number that divides the length of every tile."""
    shortest: dict[int, int] = field(default_factory=dict)
    """And the length of the last."""
    merged: frozenset[int] = field(init=False)
    """The axes that have become part of the next one. Their index stays 0, and the next one's runs on."""

    def __post_init__(self) -> None:
        accesses = [*self.reads, *(Access.along(*target.keep) for target in self.targets)]
        self.merged = frozenset(
            axis
            for axis in range(ENTRIES + 1 if self.pattern else 0, len(self.extents) - 1)
            if not {axis, axis + 1} & self.pinned and all(access.joins(axis) for access in accesses)
        )

    @property
    def axes(self) -> list[int]:
        return [axis for axis in range(len(self.extents)) if axis not in self.merged]

    def span(self, axis: int, first: int = 0) -> Scalar:
        """The extent of `axis` with those merged into it, going back no further than `first`."""
        return size_of(self._merged_extents(axis, first))

    def known_span(self, axis: int) -> int | None:
        """The span if it is a constant. Unlike `span`, it writes no code."""
        lengths = [extent.known for extent in self._merged_extents(axis, 0)]
        return 0 if 0 in lengths else None if None in lengths else math.prod(lengths)

    def _merged_extents(self, axis: int, first: int) -> Sequence[Scalar]:
        start = axis
        while start > first and start - 1 in self.merged:
            start -= 1
        return self.extents[max(start, first) : axis + 1]

    def length_in_tile(self, axis: int) -> Scalar:
        """At most. It is a constant if either the span or the tiles' length is."""
        if axis not in self.tile_lengths:
            return self.span(axis)
        lengths = [self.span(axis), self.tile_lengths[axis]]
        known = [length.known for length in lengths if length.known is not None]
        return index(min(known)) if known else smaller(*lengths)

    def folded_by(self, target: Target) -> set[int]:
        kept = {*target.keep, ROWS} if self.pattern and ENTRIES in target.keep else set(target.keep)
        return set(self.axes) - kept

    @property
    def is_bound_by_columns(self) -> bool:
        """Whether they are a large part of what it reads."""
        return self.columns is not None and self.axes == [ROWS, ENTRIES]

    @property
    def width(self) -> Scalar:
        """The points for each row, or on a pattern, for each entry."""
        return size_of(self.extents[ENTRIES + 1 if self.pattern else 1 :])

    @property
    def work(self) -> Scalar:
        """Roughly, the vector instructions that it takes in all."""
        points = size_of(self.extents[ENTRIES if self.pattern else 0 :])
        each = (self.cost + len(self.reads) + len(self.targets)) * self.element_size
        return points * each // (16 if self.pattern else 64)


class Jump(NamedTuple):
    """What comes soon after a row, if the rows do not go in their order."""

    is_taken: Scalar
    to_gathers: Scalar
    last_gather: Scalar
    """The entries from this row's to those whose gathers are due to be prefetched, and the last of those."""
    to_row: Scalar
    to_entries: Scalar
    """The rows and the entries from this row to one whose own data is due."""


class Segments(NamedTuple):
    """A tile's rows."""

    entries_of: Callable[[Scalar], Range]
    for_runs: Callable[[Callable[[list[Range]], None]], None]
    """Loops over the rows in groups of the four runs that `runtime.patterns.tiles.runs` describes."""
    columns_of: Callable[[Scalar], Buffer] | None = None
    """For a row, a buffer that has the columns of its entries, in fewer bytes than the pattern's own."""
    jump: Jump | None = None
