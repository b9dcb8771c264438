"""Sums whose rounding error does not grow with their length.

A long loop runs in blocks. Between two blocks a sum is settled: all of it that a second total can hold moves there,
and the sum goes on from what is left, which is that addition's rounding error. So only the additions within a block
lose anything. A loop that is known to be short stays as it is.
"""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import FLOAT32, FLOAT64, DType
from opsdialect.lowering.builder import control
from opsdialect.lowering.builder.elements import Element, from_parts, literal, parts_of
from opsdialect.lowering.builder.memory import Buffer
from opsdialect.lowering.builder.scalar import Scalar, constant, index, larger, select, smaller

_LONGEST_RUNS = {FLOAT32: 128, FLOAT64: 4096}
LONGEST_BUSY_RUN = 1024
"""For a product of matrices, which has no idle cycles in which to settle."""


def longest_run(combiner: str, dtype: DType) -> int | None:
    """How many terms a fold may take one after another, if rounding sets a limit."""
    return _LONGEST_RUNS.get(dtypes.real_part(dtype)) if combiner in ("sum", "merge") else None


def longest_busy_run(combiner: str, dtype: DType) -> int | None:
    """The same for a product of matrices."""
    run = longest_run(combiner, dtype)
    return run and max(run, LONGEST_BUSY_RUN)


def steps_in_block(run: int, terms_in_step: Scalar) -> Scalar:
    return larger(run // larger(terms_in_step, 1), 1)


def may_exceed(count: Scalar, limit: Scalar | int) -> bool:
    return (count > limit).known is not False


def nothing(dtype: DType) -> Element:
    """Adding it changes no number, not even the sign of a zero."""
    return literal(-np.zeros((), dtype), dtype)


def _settled(total: Scalar, recent: Scalar) -> tuple[Scalar, Scalar]:
    """The rounded sum and its exact error, which is nothing if the sum is not finite."""
    rounded = total + recent
    taken = rounded - total
    error = (total - (rounded - taken)) + (recent - taken)
    return rounded, select(abs(error) > 0, error, -0.0)


def settle(totals: Buffer, recent: Buffer, indices: Sequence[Scalar], mask: Scalar | None = None) -> None:
    """Settle a sum that is kept in memory."""
    pairs = map(_settled, parts_of(totals.reload(indices, mask)), parts_of(recent.reload(indices, mask)))
    for buffer, parts in zip((totals, recent), zip(*pairs)):
        buffer.store(indices, from_parts(parts, buffer.dtype), mask)


def finish(totals: Buffer, recent: Buffer, indices: Sequence[Scalar], mask: Scalar | None = None) -> None:
    """Leave the whole of such a sum in `recent`."""
    pairs = zip(parts_of(totals.reload(indices, mask)), parts_of(recent.reload(indices, mask)))
    recent.store(indices, from_parts([total + rest for total, rest in pairs], recent.dtype), mask)


def rounding_parts(folds: Iterable[tuple[str, Element]]) -> list[int]:
    """Given each fold's combiner and value, which of all their parts are sums that round."""
    rounds = (longest_run(combiner, value.dtype) for combiner, value in folds for _ in parts_of(value))
    return [position for position, run in enumerate(rounds) if run]


def for_range(
    start: Scalar,
    stop: Scalar,
    stride: Scalar | int,
    body: Callable[[Scalar, list[Scalar]], Sequence[Scalar] | None],
    carried: Sequence[Scalar],
    steps: Scalar | None,
    sums: Sequence[int] | None = None,
    between: Callable[[], None] = lambda: None,
) -> list[Scalar]:
    """`control.for_range`, in blocks of so many `steps` if those are given.

    `sums` are the positions of the carried values to settle, by default all. `between` settles those in memory.
    """
    if steps is None:
        return control.for_range(start, stop, stride, body, carried)
    positions = range(len(carried)) if sums is None else sums
    length, count = steps * index(stride), len(carried)

    def settled(state: list[Scalar]) -> list[Scalar]:
        between()
        state = list(state)
        for total, recent in enumerate(positions, count):
            state[total], state[recent] = _settled(state[total], state[recent])
        return state

    def block(first: Scalar, state: list[Scalar]) -> list[Scalar]:
        end = first + length
        state = [*control.for_range(first, smaller(end, stop), stride, body, state[:count]), *state[count:]]
        return control.when(end < stop, lambda: settled(state), state)

    totals = [constant(-0.0, carried[position].dtype) for position in positions]
    state = control.for_range(start, stop, length, block, [*carried, *totals])
    for total, recent in enumerate(positions, count):
        state[recent] += state[total]
    return state[:count]
