"""The rows of a sparse matrix, for the products of two."""

from opsdialect.ir.dtypes import INT64
from opsdialect.ir.graph import UNKNOWN, tensor
from opsdialect.lowering.builder.launcher import request_plan
from opsdialect.lowering.builder.memory import Buffer, PatternRef
from opsdialect.lowering.builder.scalar import Scalar
from opsdialect.lowering.routines.entries import bisect, coordinate_of


def pointers_of(pattern: PatternRef) -> Buffer:
    pointers: Buffer = request_plan("pointers", [pattern], [tensor(INT64, (UNKNOWN,))], {})[0]
    return pointers


class Rows:
    def __init__(self, pattern: PatternRef) -> None:
        self._pointers, self._columns = pointers_of(pattern), coordinate_of(pattern, 1)
        self.index_dtype = self._columns.dtype

    def span(self, row: Scalar) -> tuple[Scalar, Scalar]:
        return self._pointers.load_index(row), self._pointers.load_index(row + 1)

    def column(self, entry: Scalar) -> Scalar:
        column: Scalar = self._columns.load_index(entry)
        return column

    def nearest(self, row: Scalar, column: Scalar) -> Scalar:
        """In a row that is not empty: the entry in this column, if there is one, and otherwise another."""
        return bisect(*self.span(row), lambda entry: self.column(entry) <= column)
