"""What stands between the brackets of `x[...]`.

In IR a key is NumPy's own notation, with a `?` for each operand: `ops.getitem %x, %rows {key = "?, 1:-1, None"}`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from opsdialect.dialects.ops.layouts import dense
from opsdialect.dialects.prim.arithmetic import convert, maximum, minimum, where
from opsdialect.dialects.prim.array import reduce, size_of
from opsdialect.dialects.prim.boundary import as_scalar, check, constant, extent_value
from opsdialect.dialects.prim.construction import nonzero
from opsdialect.dialects.prim.narrowing import LONGEST_STEP, Window
from opsdialect.dialects.prim.patterns import coordinates
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import BOOL, INT64, UINT64
from opsdialect.ir.graph import Extent, Kind, Shape, Value, as_extent, expect

_Item = str | Value | tuple[Value | None, Value | None, int]
"""`None` or `...`, an index or a mask, or a slice."""


@dataclass(frozen=True)
class Key:
    """A key for an array of known shape: first a window on every axis, then indices on some, then new axes."""

    starts: Shape
    steps: tuple[int, ...]
    window: Shape
    indices: dict[int, Value]
    """By axis. They are in range of the window; an integer has a window of one element, and no index."""
    outline: tuple[int | str, ...]
    """The result's axes: an axis of the array, "new", or "indices" for the axes of the broadcast indices."""

    @property
    def slicing(self) -> Window:
        return Window(self.starts, self.steps, self.window)


def resolve(key: str, operands: Sequence[Value], shape: Shape) -> Key:
    remaining = iter(operands)
    items = [_parse(part.strip(), remaining) for part in key.split(",")] if key.strip() else []
    expect(next(remaining, None) is None, "a ? in the key for each index")
    used = sum(_axes_used(item) for item in items)
    words = [item for item in items if isinstance(item, str)]
    if used > len(shape) or words.count("...") > 1:
        raise IndexError(f"too many indices for an array of {len(shape)} axes")

    windows: list[tuple[Extent, int, Extent]] = []
    indices: dict[int, Value] = {}
    outline: list[int | str] = []
    for item in items if "..." in words else [*items, "..."]:
        axis = len(windows)
        if isinstance(item, tuple):
            windows.append(_window(*item, shape[axis]))
            outline.append(axis)
        elif isinstance(item, str):
            covered = range(axis, axis + (len(shape) - used if item == "..." else 0))
            windows += [(0, 1, shape[other]) for other in covered]
            outline += [*covered, "gap" if item == "..." else "new"]
        elif not item.rank and item.dtype != BOOL:
            windows.append((as_extent(as_scalar(in_range(item, shape[axis]))), 1, 1))
            outline.append("indices")
        else:
            for index in _mask_indices(item, shape[axis:]) if item.dtype == BOOL else [in_range(item, shape[axis])]:
                indices[len(windows)] = index
                windows.append((0, 1, shape[len(windows)]))
                outline.append("indices")
    starts, steps, window = zip(*windows) if windows else ((), (), ())
    return Key(starts, steps, window, indices, _place_indices(outline, bool(indices)))


def _place_indices(outline: list[int | str], has_indices: bool) -> tuple[int | str, ...]:
    """NumPy's rule: adjacent indices leave their axes where they stand, and separated ones put them first."""
    places = [place for place, item in enumerate(outline) if item == "indices"]
    rest = [item for item in outline if item != "indices"]
    if has_indices:
        rest.insert(places[0] if places[-1] - places[0] < len(places) else 0, "indices")
    return tuple(item for item in rest if item != "gap")


def _parse(text: str, operands: Iterator[Value]) -> _Item:
    def number(part: str) -> Value | None:
        if part != "?":
            return constant(min(max(int(part), -(2**63)), 2**63 - 1), INT64, Kind.SCALAR) if part else None
        operand = next(operands, None)
        if operand is None or dtypes.is_inexact(operand.dtype):
            raise IndexError("an index is an integer, a slice, None, ..., or an array of integers or booleans")
        return operand if operand.kind is Kind.SCALAR else dense(operand)

    if text in ("None", "..."):
        return text
    if ":" not in text:
        index = number(text)
        if index is None:
            raise ValueError("a key has an empty part")
        return index
    start, stop, step = (*text.split(":", 2), "")[:3]
    if step and not int(step):
        raise ValueError("a slice's step cannot be zero")
    return number(start), number(stop), min(max(int(step or 1), -LONGEST_STEP), LONGEST_STEP)


def _axes_used(item: _Item) -> int:
    return 0 if isinstance(item, str) else item.rank if isinstance(item, Value) and item.dtype == BOOL else 1


def _signed(index: Value) -> Value:
    return convert(minimum(index, 2**63 - 1) if index.dtype == UINT64 else index, dtype=INT64)


def _window(start: Value | None, stop: Value | None, step: int, extent: Extent) -> tuple[Extent, int, Extent]:
    if start is None and stop is None and step == 1:
        return 0, 1, extent
    size = extent_value(extent)
    low, high = (extent_value(0), size) if step > 0 else (extent_value(-1), size - 1)

    def bound(given: Value | None, default: Value) -> Value:
        if given is None:
            return default
        position = as_scalar(_signed(given))
        return minimum(maximum(where(position < 0, position + size, position), low), high)

    first, last = (bound(start, low), bound(stop, high)) if step > 0 else (bound(start, high), bound(stop, low))
    distance = maximum(last - first if step > 0 else first - last, 0)
    return as_extent(first), step, as_extent(distance if abs(step) == 1 else (distance - 1) // abs(step) + 1)


def in_range(index: Value, extent: Extent) -> Value:
    """An index with negative ones counted from the end. One out of range fails the call, and reads nothing amiss."""
    size, index = extent_value(extent), _signed(index)
    message = "index {} is out of bounds for an axis of extent {}"
    if not index.rank:
        check((index >= -size) & (index < size), IndexError, message, index, extent)
    else:
        check((size > 0) | (extent_value(size_of(index.shape)) == 0), IndexError, "an empty axis cannot be indexed")
        lowest, highest = (reduce(index, combiner=combiner, keep=()) for combiner in ("min", "max"))
        check((lowest >= -size) & (highest < size), IndexError, message, where(highest < size, lowest, highest), extent)
    return minimum(maximum(where(index < 0, index + size, index), 0), size - 1)


def expect_mask_fits(mask: Value, shape: Shape) -> None:
    if not 0 < mask.rank <= len(shape):
        raise IndexError("a boolean index has no more axes than the array, and one with none must be the whole key")
    for own, wanted in zip(mask.shape, shape):
        message = "a boolean index of extent {} does not match an axis of extent {}"
        check(extent_value(own) == extent_value(wanted), IndexError, message, own, wanted)


def _mask_indices(mask: Value, shape: Shape) -> list[Value]:
    expect_mask_fits(mask, shape)
    return coordinates(nonzero(mask))
