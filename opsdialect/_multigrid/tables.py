"""What the coarsening hands to native code: NumPy's arrays on one side, and the builder's on the other.

All the levels are numbered through, as the blocks of one matrix with the finest first. So a single native loop serves
any number of levels.
"""

from typing import Generic, NamedTuple, TypeVar

_Array = TypeVar("_Array")


class Rows(NamedTuple, Generic[_Array]):
    """The pattern of a matrix."""

    pointers: _Array
    columns: _Array


class Levels(NamedTuple, Generic[_Array]):
    starts: _Array
    """Each level's first row, and the end of the last."""
    chunks: _Array
    """Into how many equal runs of rows each is cut. A thread smooths one by Gauss-Seidel."""


class Choices(NamedTuple, Generic[_Array]):
    """What was decided by looking at the values."""

    is_strong: _Array
    """For each entry, whether it ties its row to its column."""
    aggregates: _Array
    """For each row, the coarser one that stands for it, or -1."""


class Sweeps(NamedTuple, Generic[_Array]):
    """The patterns that a cycle reads."""

    earlier: Rows[_Array]
    """A matrix's entries before the diagonal that lie in their row's chunk."""
    rest: Rows[_Array]
    """Its other entries. Only a row that reaches out of its chunk has its diagonal here."""
    prolongation: Rows[_Array]
    restriction: Rows[_Array]


class Galerkin(NamedTuple, Generic[_Array]):
    """What it takes besides to make the coarser matrices, `R @ (A @ P)`."""

    matrices: Rows[_Array]
    prolonged: Rows[_Array]
    """`A @ P`."""
    mirrors: _Array
    """For each entry of the restriction, its place in the prolongation."""
    choices: Choices[_Array]


class Numbers(NamedTuple, Generic[_Array]):
    """The values on the patterns of `Sweeps`, and the inverses of the smoother's diagonal."""

    earlier: _Array
    rest: _Array
    prolongation: _Array
    restriction: _Array
    weights: _Array
