"""The attributes that say how a `kernel.map` runs. They decide its speed and the order of its sums, and no more.

    #kernel.cpu<order = [2, 0, 1], unroll = [4, 6, 1], lanes = 2, width = 16>
    #kernel.gpu<coalesced = 1, width = 4>

A field that has its default is left out, and one that is true or false is written as a bare word.
"""

import abc
import math
from dataclasses import dataclass, fields
from typing import TypeVar

from xdsl.ir import Data
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from opsdialect.ir.graph import expect

ROWS, ENTRIES = 0, 1
"""The first two axes of a map over a pattern."""

_WIDEST_ON_A_CPU, _WIDEST_ON_A_GPU = 128, 4
_MOST_UNROLLED = 256  # copies of a map's arithmetic; many more would keep LLVM busy for minutes


@dataclass(frozen=True)
class CpuSchedule:
    order: tuple[int, ...] = ()
    """The axes that have a loop, outermost first. One that is left out runs as one with the next."""
    unroll: tuple[int, ...] = ()
    """For each of those loops, the steps in one iteration. Along the lanes, a step is a vector."""
    lanes: int | None = None
    """The axis that runs in lanes."""
    width: int = 1
    paired: bool = False
    """Whether, with no axis in lanes, two lanes hold the parts of a complex factor."""
    by_runs: bool = False
    """Whether a fold along short rows takes several equally long rows, or several entries of a row, in one step."""
    packed: bool = False
    """Whether a dense product runs in slabs of terms, over a copied panel. It ends in columns, rows and terms."""

    def check(self, rank: int, has_pattern: bool) -> None:
        order = self.order
        expect(len(set(order)) == len(order) and set(order) <= set(range(rank)), "an order of the map's axes")
        expect(len(self.unroll) == len(order) and min(self.unroll, default=1) > 0, "a positive unroll for each loop")
        expect(math.prod(self.unroll) <= _MOST_UNROLLED, f"at most {_MOST_UNROLLED} unrolled steps in all")
        expect(self.lanes is None or self.lanes in order, "lanes along an axis of the order")
        _check_width(self.width, _WIDEST_ON_A_CPU)
        expect(self.lanes is not None or self.width == 1, "an axis in lanes for a width above 1")
        expect(self.lanes is None or not (self.paired or self.by_runs), "no axis in lanes beside paired or by_runs")
        if has_pattern:
            is_plain = order[:1] == (ROWS,) and self.unroll[0] == 1 and self.lanes != ROWS
            expect(is_plain, "a pattern's rows outermost, and neither unrolled nor in lanes")
        if self.packed:
            expect(order[-3:-2] == (self.lanes,) and not has_pattern, "packed only with dense columns in lanes")
        if self.by_runs:
            expect(has_pattern and self.unroll == (1, 1), "by_runs only for a pattern's two axes, not unrolled")


@dataclass(frozen=True)
class GpuSchedule:
    """How many threads each axis gets follows the lengths in a tile, and so is not part of it."""

    coalesced: int | None = None
    """The axis along which neighbouring threads go."""
    width: int = 1
    """How many adjacent points along it a thread takes at once."""
    squares: bool = False
    """Whether a block computes a square of a dense product, from slabs of both factors in shared memory."""

    def check(self, rank: int, has_pattern: bool) -> None:
        expect(self.coalesced is None or self.coalesced in range(rank), "one of the map's axes to be coalesced")
        _check_width(self.width, _WIDEST_ON_A_GPU)
        expect(self.coalesced is not None or self.width == 1, "a coalesced axis for a width above 1")
        expect(self.coalesced is None or not self.squares, "no coalesced axis beside squares")
        if has_pattern:
            expect(self.coalesced != ROWS, "a coalesced axis other than a pattern's rows")
            expect(self.coalesced != ENTRIES or self.width == 1, "a width of 1 along a pattern's entries")


Schedule = CpuSchedule | GpuSchedule
_Schedule = TypeVar("_Schedule", CpuSchedule, GpuSchedule)


def _check_width(width: int, widest: int) -> None:
    expect(0 < width <= widest and width.bit_count() == 1, f"a width that is a power of two up to {widest}")


def _parse(parser: AttrParser, kind: type[_Schedule]) -> _Schedule:
    defaults, given = {field.name: field.default for field in fields(kind)}, dict[str, object]()

    def parse_number() -> int:
        return parser.parse_integer(allow_boolean=False, allow_negative=False)

    def parse_field() -> None:
        start, name = parser.pos, parser.parse_identifier()
        if name not in defaults or name in given:
            parser.raise_error(f"expected each of {', '.join(defaults)} at most once", start)
        if isinstance(defaults[name], bool):
            given[name] = True
            return
        parser.parse_punctuation("=")
        if isinstance(defaults[name], tuple):
            given[name] = tuple(parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parse_number))
        else:
            given[name] = parse_number()

    parser.parse_comma_separated_list(parser.Delimiter.ANGLE, parse_field)
    return kind(**given)  # type: ignore[arg-type]


def _show(schedule: Schedule) -> str:
    shown = [
        field.name if value is True else f"{field.name} = {list(value) if isinstance(value, tuple) else value}"
        for field in fields(schedule)
        if (value := getattr(schedule, field.name)) != field.default
    ]
    return f"<{', '.join(shown)}>"


class ScheduleAttr(Data[Schedule], abc.ABC):
    @staticmethod
    def of(schedule: Schedule) -> "ScheduleAttr":
        return CpuScheduleAttr(schedule) if isinstance(schedule, CpuSchedule) else GpuScheduleAttr(schedule)

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(_show(self.data))


@irdl_attr_definition
class CpuScheduleAttr(ScheduleAttr):
    name = "kernel.cpu"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> CpuSchedule:
        return _parse(parser, CpuSchedule)


@irdl_attr_definition
class GpuScheduleAttr(ScheduleAttr):
    name = "kernel.gpu"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> GpuSchedule:
        return _parse(parser, GpuSchedule)
