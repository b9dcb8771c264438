"""What the analysis hands to the native routines. Each class holds NumPy's arrays outside, and the builder's inside.

A **front** is a dense matrix: some **pivots**, which are adjacent columns of the factor, and the **rest** of the rows
that these reach. Eliminating the pivots leaves an **update** on the rest, which is added into the parent's front.

Only a front's lower triangle is kept. An LU has two **sides**: that triangle, and the transposed upper one. The rows go
in **strips** of eight, and the rest begins a new strip. A strip is stored column by column, so each column of it is one
vector, and a product needs no packing. Offsets count such vectors. The pivots' columns make up the **panel**.
"""

import enum
from typing import Generic, NamedTuple, TypeVar

TILE, LOG_TILE = 8, 3
"""The rows of a strip, and the columns that one step eliminates."""

A = TypeVar("A")


class Field(enum.IntEnum):
    """The words of a front's record. For those from `FIRST_PIVOT` on, the next record says where they end."""

    REST = 0
    UPDATE = enum.auto()
    """Where its update lies in the workspace: if negative, `~UPDATE` is an offset into the thread's own part."""
    SCALED = enum.auto()
    """Likewise, its panel before the division by the pivots."""
    SQUARE = enum.auto()
    """Likewise, in an inversion, its part of the inverse."""
    FIRST_PIVOT = enum.auto()
    FIRST_TILE = enum.auto()
    FIRST_STRIP = enum.auto()
    PANEL = enum.auto()
    CHILDREN = enum.auto()
    PLACES = enum.auto()
    RUNS = enum.auto()
    ENTRIES = enum.auto()


class Graph(NamedTuple, Generic[A]):
    """A symmetric pattern with a whole diagonal."""

    pointers: A
    columns: A
    mirrors: A
    """For each entry, the one across the diagonal."""
    diagonal: A
    """For each row, its entry there."""


class Tree(NamedTuple, Generic[A]):
    """The fronts, each after its children."""

    records: A
    order: A
    """For each pivot, its row of the matrix."""
    children: A
    places: A
    """For each row of a front's rest, its row in the parent."""
    runs: A
    """Where, in `places`, each run begins: rows that stay adjacent and within one strip, in child and parent."""
    entries: A
    """For each of the graph's entries in a lower triangle: its number, and its row and column in the front."""


class Piece(enum.IntEnum):
    """The words of a piece of work: a range of fronts, and a rectangle of tiles in each."""

    FIRST = 0
    LAST = enum.auto()
    TOP = enum.auto()
    BOTTOM = enum.auto()
    LEFT = enum.auto()
    RIGHT = enum.auto()
    STEPS = enum.auto()


class Step(enum.IntFlag):
    """What a piece of an inversion does."""

    PREPARE = enum.auto()
    COMPUTE = enum.auto()
    HAND_DOWN = enum.auto()


class Stages(NamedTuple, Generic[A]):
    """Launches that run one after another. A launch has tasks, and a task has pieces."""

    first_tasks: A
    cycles: A
    first_pieces: A
    pieces: A


class Factored(NamedTuple, Generic[A]):
    """`L @ D @ U.T`. The sides `L` and `U` are unit triangles, but for exchanges within each tile of the diagonal."""

    panels: A
    reciprocals: A
    """Two vectors for each tile: the diagonal of `inv(D)`, and for each pivot of a pair, the rest of its column."""
    exchanges: A
    """A record for each tile, as `Exchange` lays it out."""


class Exchange(enum.IntEnum):
    ORDERS = 0
    """For each side, where each pivot's row came from."""
    PARTNERS = 2 * TILE
    HAS_PAIRS = 3 * TILE
    SIZE = 4 * TILE


class Symmetry(enum.IntEnum):
    HERMITIAN = 0
    SYMMETRIC = 1
    NONE = 2


class Scaled(NamedTuple, Generic[A]):
    """A matrix whose rows and columns are multiplied by powers of two, so that the largest in each is about 1."""

    values: A
    scales: A
    """Those of the rows, and then those of the columns."""


class Request(NamedTuple, Generic[A]):
    """The integers that a solve takes."""

    symmetry: A
    widest: A
    """The most pivots of any front."""
    columns: A
    is_adjoint: A
    fewest_steps: A
    most_steps: A
