"""Python's `x[key]` as the attribute and operands of an indexing op."""

import operator

import numpy as np

from opsdialect._arrays.holder import Holder
from opsdialect.ir.operators import Operators


def has_traced(nested: object) -> bool:
    """Whether NumPy could not make an array of these lists, since one of our own values is in them."""
    return any(map(has_traced, nested)) if isinstance(nested, list | tuple) else isinstance(nested, Operators)


def encode_key(key: object, fixed: bool) -> tuple[str, list[object]]:
    """With `fixed`, integers are written into the text; otherwise they are operands, like arrays."""
    operands: list[object] = []

    def part(index: object) -> str:
        if isinstance(index, Holder) and not np.ndim(index._held):
            index = np.asarray(index)[()]
        if isinstance(index, int | np.integer) and not isinstance(index, bool):
            index = min(max(int(index), -(2**63)), 2**63 - 1)
            if fixed:
                return str(index)
        elif isinstance(index, list | tuple | range):
            index = index if has_traced(index) else np.asarray(index, None if len(index) else np.int64)
        elif isinstance(index, str):
            raise IndexError("an index is an integer, a slice, None, ..., or an array of integers or booleans")
        operands.append(index)
        return "?"

    def item(entry: object) -> str:
        if entry is None or entry is Ellipsis:
            return "None" if entry is None else "..."
        if not isinstance(entry, slice):
            return part(entry)
        bounds = ":".join("" if bound is None else part(bound) for bound in (entry.start, entry.stop))
        return bounds if entry.step is None else f"{bounds}:{operator.index(entry.step)}"

    return ", ".join(map(item, key if isinstance(key, tuple) else (key,))), operands
