"""The types beyond the builtin ones: upstream MLIR's sparse encoding, patterns and factors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from xdsl.dialects.builtin import DYNAMIC_INDEX
from xdsl.ir import Attribute, Data, Dialect, ParametrizedAttribute, TypeAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

Format = Literal["csr", "coo"]


@dataclass(frozen=True)
class Layout:
    """A sparse format: `sparse_rank` axes that the pattern covers, then dense ones up to `rank`."""

    format: Format
    sparse_rank: int
    rank: int
    # The compiler picks its own index widths, so those in a file are only kept for printing.
    widths: tuple[tuple[str, int], ...] = field(default=(), compare=False)

    @property
    def levels(self) -> list[str]:
        if self.format == "csr":
            sparse = ["dense"] * (self.sparse_rank - 1) + ["compressed"]
        else:
            sparse = ["compressed"] + ["singleton"] * (self.sparse_rank - 1)
            sparse[:-1] = [f"{level}(nonunique)" for level in sparse[:-1]]
        return sparse + ["dense"] * (self.rank - self.sparse_rank)


@irdl_attr_definition
class EncodingAttr(Data[Layout]):
    name = "sparse_tensor.encoding"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Layout:
        with parser.in_angle_brackets():
            parser.parse_punctuation("{")
            start = parser.pos
            levels = _parse_level_map(parser)
            widths = []
            while parser.parse_optional_punctuation(","):
                name = parser.parse_keyword_in(("posWidth", "crdWidth"))
                parser.parse_punctuation("=")
                widths.append((name, parser.parse_integer()))
            parser.parse_punctuation("}")
        sparse_rank = max((axis + 1 for axis, level in enumerate(levels) if level != "dense"), default=0)
        layout = Layout("csr" if levels[:1] == ["dense"] else "coo", sparse_rank, len(levels), tuple(widths))
        if not sparse_rank or layout.levels != levels:
            parser.raise_error(
                "unsupported sparse format: CSR is (dense, compressed) and COO is (compressed(nonunique), singleton)",
                start,
            )
        return layout

    def print_parameter(self, printer: Printer) -> None:
        axes = ", ".join(f"d{axis}" for axis in range(self.data.rank))
        levels = ", ".join(f"d{axis} : {level}" for axis, level in enumerate(self.data.levels))
        widths = "".join(f", {name} = {width}" for name, width in self.data.widths)
        printer.print_string(f"<{{ map = ({axes}) -> ({levels}){widths} }}>")


def _parse_level_map(parser: AttrParser) -> list[str]:
    def parse_level() -> tuple[str, str]:
        axis = parser.parse_identifier()
        parser.parse_punctuation(":")
        level = parser.parse_identifier()
        properties = parser.parse_optional_comma_separated_list(parser.Delimiter.PAREN, parser.parse_identifier)
        meant = [name for name in properties or () if name != "soa"]
        return axis, f"{level}({', '.join(meant)})" if meant else level

    parser.parse_keyword("map")
    parser.parse_punctuation("=")
    start = parser.pos
    axes = parser.parse_comma_separated_list(parser.Delimiter.PAREN, parser.parse_identifier)
    parser.parse_punctuation("->")
    levels = parser.parse_comma_separated_list(parser.Delimiter.PAREN, parse_level)
    if [axis for axis, _ in levels] != axes:
        parser.raise_error("unsupported sparse format: the levels must be the axes, in their order", start)
    return [level for _, level in levels]


@irdl_attr_definition
class PatternType(Data[tuple[int, ...]], TypeAttribute):
    """The coordinates of a sparse tensor's entries, with the extents of its sparse axes."""

    name = "prim.pattern"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> tuple[int, ...]:
        def parse_extent() -> int:
            if parser.parse_optional_punctuation("?"):
                return DYNAMIC_INDEX
            extent = parser.parse_integer(allow_boolean=False, allow_negative=False)
            return extent if extent < 2**63 else parser.raise_error("an axis is shorter than 2**63")

        return tuple(parser.parse_comma_separated_list(parser.Delimiter.ANGLE, parse_extent))

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{', '.join(show_extents(self.data))}>")


@irdl_attr_definition
class FactorsType(ParametrizedAttribute, TypeAttribute):
    """The factors of a matrix with elements of this type."""

    name = "prim.factors"
    element_type: Attribute


def show_extents(shape: Sequence[object]) -> list[str]:
    return [str(extent) if isinstance(extent, int) and extent >= 0 else "?" for extent in shape]


SparseTensor = Dialect("sparse_tensor", [], [EncodingAttr])
