"""The plan that cuts a pattern into tiles, as a host program asks for it and a kernel reads it."""

import itertools
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from opsdialect.dialects.prim.patterns import index_dtype
from opsdialect.ir.dtypes import INT64
from opsdialect.ir.graph import UNKNOWN, scalar, tensor
from opsdialect.lowering.builder import control
from opsdialect.lowering.builder.launcher import request_plan
from opsdialect.lowering.builder.memory import Buffer, PatternRef
from opsdialect.lowering.builder.scalar import Scalar, current_scope, earliest_scope, larger, smaller
from opsdialect.lowering.schedule.nest import Range, Segments
from opsdialect.runtime.patterns import tiles

_BOUNDS_OF_A_GROUP = tiles.RUNS_IN_GROUP + 1
_NARROW = np.dtype(np.uint16)


class _Columns(NamedTuple):
    """The plan `runtime.patterns.structure.columns`."""

    listed: Buffer
    shifts: Buffer
    mask: Scalar

    def of_row(self, row: Scalar) -> Buffer:
        return self.listed.viewed_as(self.listed.shape, self.shifts.load_index(row & self.mask))


class TileTable:
    """The tiles of whole rows come first, and then the pieces of long rows."""

    fields: Buffer
    whole_count: Scalar
    row_pointers: Buffer
    first_groups: Buffer
    groups: Buffer
    """These two need `request_runs`."""
    visits: Buffer
    """This needs `request_visits`."""
    columns: "_Columns | None" = None

    def __init__(self, pattern: PatternRef, limits: Mapping[str, int]) -> None:
        """`limits` are the keywords of `runtime.patterns.tiles.tiles`."""
        self._pattern, self._limits = pattern, limits
        results = [tensor(INT64, (UNKNOWN, tiles.FIELDS)), scalar(INT64), tensor(INT64, (UNKNOWN,))]
        self.fields, self.whole_count, self.row_pointers = request_plan("tiles", [pattern], results, self._limits)
        self.count = self.fields.shape[0]
        self.piece_count = self.count - self.whole_count

    def request_runs(self) -> None:
        results = [tensor(INT64, (UNKNOWN,)), tensor(INT64, (UNKNOWN, _BOUNDS_OF_A_GROUP))]
        self.first_groups, self.groups = request_plan(
            "runs", [self._pattern], results, {**self._limits, **self._reuse()}
        )

    def request_columns(self) -> None:
        extent = self._pattern.shape[-1].known
        dtype = INT64 if extent is None else _NARROW if extent <= 2**16 else index_dtype(extent)
        results = [tensor(dtype, (UNKNOWN,)), tensor(INT64, (UNKNOWN,)), scalar(INT64)]
        self.columns = _Columns(*request_plan("columns", [self._pattern], results, {"dtype": dtype, **self._reuse()}))

    def request_visits(self) -> Scalar:
        """Whether they differ from the rows' own order."""
        results = [tensor(INT64, (UNKNOWN,))]
        (self.visits,) = request_plan("visits", [self._pattern], results, self._reuse())
        differ: Scalar = self.visits.shape[0] > 0
        return differ

    def _reuse(self) -> dict[str, bool]:
        """A branch passes for a loop, which only makes the search for structure come early."""
        return {"is_in_loop": earliest_scope([self._pattern.header.memory]) is not current_scope()}


class Tile:
    """One line of the table. The fields that only some nests need are loaded when they are asked for."""

    def __init__(self, table: TileTable, number: Scalar) -> None:
        self._table, self.number = table, number
        self.first_row = self._field(tiles.FIRST_ROW)
        self.entries: Range = self._field(tiles.FIRST_ENTRY), self._field(tiles.END_ENTRY)

    @property
    def rows(self) -> Range:
        return self.first_row, self._field(tiles.END_ROW)

    @property
    def own_rows(self) -> Range:
        """A long row belongs to its first piece alone."""
        return self.first_row, self._field(tiles.END_OWN_ROW)

    @property
    def shift(self) -> Scalar:
        """How many rows after its own a piece's spare row lies; 0 in a tile of whole rows."""
        return self._field(tiles.SHIFT)

    @property
    def pieces(self) -> Scalar:
        """In the first piece of a long row, how many that has; otherwise 0."""
        return self._field(tiles.PIECES)

    def segments_within(self, entries: Range) -> Segments:
        pointers, columns = self._table.row_pointers, self._table.columns

        def entries_of(row: Scalar) -> Range:
            return larger(pointers.load_index(row), entries[0]), smaller(pointers.load_index(row + 1), entries[1])

        return Segments(entries_of, self._for_runs, columns.of_row if columns else None)

    def _field(self, column: int) -> Scalar:
        return self._table.fields.load_index(self.number, column)

    def _for_runs(self, body: Callable[[list[Range]], None]) -> None:
        firsts, groups = self._table.first_groups, self._table.groups

        def visit(group: Scalar, _: object) -> None:
            body(list(itertools.pairwise(groups.load_index(group, bound) for bound in range(_BOUNDS_OF_A_GROUP))))

        control.for_range(firsts.load_index(self.number), firsts.load_index(self.number + 1), 1, visit)
