"""The `axis` and `shape` arguments of ops."""

from typing import Any

from opsdialect.ir.graph import Shape, Size

Axes = int | tuple[int, ...] | None


def one_axis(axis: Any, rank: int) -> int:
    if type(axis) is not int:
        raise TypeError(f"an axis is an integer, not {axis!r}")
    if not -rank <= axis < rank:
        raise ValueError(f"axis {axis} is out of range; a rank of {rank} takes axes from {-rank} to {rank - 1}")
    return axis % rank


def some_axes(axis: Axes, rank: int) -> tuple[int, ...]:
    """The axes named, in the order given; None names them all."""
    if axis is None:
        return tuple(range(rank))
    axes = tuple(one_axis(item, rank) for item in (axis if isinstance(axis, tuple) else (axis,)))
    if len(set(axes)) != len(axes):
        raise ValueError(f"an axis is repeated in {axis}")
    return axes


def as_shape(shape: Any, allowed: tuple[int, ...] = ()) -> Shape:
    """One extent or several. `allowed` lists the negative numbers that have a meaning."""
    extents = shape if isinstance(shape, tuple) else (shape,)
    if not all(type(extent) in (int, Size) for extent in extents):
        raise TypeError(f"a shape is made of integers, not {shape!r}")
    if any(isinstance(extent, int) and extent < 0 and extent not in allowed for extent in extents):
        raise ValueError(f"the shape {shape} has a negative extent")
    return extents
