"""The members that SciPy's sparse arrays have and dense ones lack."""

from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray

from opsdialect._arrays.argument_types import ArrayLike
from opsdialect._arrays.methods import ArrayMethods, only_if_sparse
from opsdialect._arrays.operations import operations
from opsdialect._arrays.storage import FORMATS


def _member(name: str, array: object, *arguments: object) -> Any:
    return operations().sparse_members[name](array, *arguments)


def _part(name: str, doc: str) -> Any:
    return only_if_sparse(property(lambda self: _member("part", self, name), doc=doc))


def _conversion(format: str) -> Any:
    def convert(self: Any, copy: bool | None = None) -> Any:
        return _member("asformat", self, format, copy)

    convert.__name__, convert.__doc__ = f"to{format}", f'`asformat("{format}")`.'
    return only_if_sparse(convert)


class SciPyMembers(ArrayMethods):
    __slots__ = ()

    has_canonical_format = has_sorted_indices = only_if_sparse(property(lambda self: True, doc="Always true."))

    @property
    def data(self) -> NDArray[Any]:
        """The stored entries of a sparse array, in canonical order."""
        return cast("NDArray[Any]", _member("data", self) if self._is_sparse else self.values)  # type: ignore[attr-defined]

    @data.setter
    def data(self, values: ArrayLike) -> None:
        _member("set_data", self, values)

    indices = _part("indices", "The column of each entry. It raises where SciPy would hold CSC.")
    indptr = _part("indptr", "Where each row begins in `data`. It raises where SciPy would hold CSC.")
    row = _part("row", "The row of each entry.")
    col = _part("col", "The column of each entry.")
    coords = _part("coords", "For each axis, the coordinate of each entry.")
    offsets = _part("offsets", "Those of the diagonals of a known DIA matrix that has been given traced `data`.")

    @only_if_sparse
    def asformat(self, format: str | None, copy: bool = False) -> Self:
        """This sparse array as a stand-in for one of SciPy's formats. It is COO for that, and otherwise CSR."""
        return cast(Self, _member("asformat", self, format, copy))

    tobsr, tocoo, tocsc, tocsr, todia, todok, tolil = map(_conversion, FORMATS)

    @only_if_sparse
    def nonzero(self) -> tuple[NDArray[Any], ...]:
        """The coordinates of the entries that are not zero."""
        return cast("tuple[NDArray[Any], ...]", _member("nonzero", self))

    @only_if_sparse
    def getnnz(self, axis: int | None = None) -> Any:
        """The number of stored entries, in all or along an axis."""
        return _member("getnnz", self, axis)

    @only_if_sparse
    def count_nonzero(self, axis: int | None = None) -> Any:
        """The number of entries that are not zero, in all or along an axis."""
        return _member("count_nonzero", self, axis)

    @only_if_sparse
    def setdiag(self, values: ArrayLike, k: int = 0) -> None:
        """Set a diagonal of a traced matrix, as far as there are values. A scalar fills it."""
        _member("setdiag", self, values, k)

    @only_if_sparse
    def eliminate_zeros(self) -> None:
        """Have `nnz`, `data` and the indices of a traced array skip its zeros. Their derivatives still count."""
        _member("eliminate_zeros", self)

    @only_if_sparse
    def sum_duplicates(self) -> None:
        """It has none, so this only says that SciPy's entries would now be sorted too."""
        _member("sort_indices", self)

    @only_if_sparse
    def sort_indices(self) -> None:
        """They are sorted, so this only says that SciPy's would now be too."""
        _member("sort_indices", self)

    @only_if_sparse
    def sorted_indices(self) -> Self:
        """A copy after `sort_indices`."""
        copied = self.asformat(None, copy=True)
        copied.sort_indices()
        return copied

    @only_if_sparse
    def asfptype(self) -> Self:
        """This sparse array with floating values, in the least precision that holds these."""
        return self.astype(np.result_type(self.dtype, np.float32), copy=False)

    @only_if_sparse
    def get_shape(self) -> tuple[int, ...]:
        """`shape`."""
        return self.shape

    @only_if_sparse
    def getH(self) -> Self:
        """The conjugate transpose."""
        return self.T.conj()

    @only_if_sparse
    def getrow(self, i: int) -> Any:
        """A row, as a matrix."""
        return self[[i], :]

    @only_if_sparse
    def getcol(self, j: int) -> Any:
        """A column, as a matrix."""
        return self[:, [j]]
