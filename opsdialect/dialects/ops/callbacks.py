"""The ops that leave compiled code for Python."""

from collections.abc import Sequence
from typing import Any

from opsdialect.dialects.ops.declare import op
from opsdialect.dialects.ops.layouts import format_of, is_sparse, numbers_of, with_numbers
from opsdialect.dialects.prim import callbacks
from opsdialect.dialects.prim.patterns import pattern_of
from opsdialect.ir.graph import Value, current_graph, expect


def _crossing(arrays: Sequence[Value]) -> tuple[list[Value], dict[str, Any]]:
    operands = [part for x in arrays for part in ([pattern_of(x), numbers_of(x)] if is_sparse(x) else [numbers_of(x)])]
    return operands, {"formats": tuple(format_of(x) if is_sparse(x) else "dense" for x in arrays)}


@op(None)
def pure_callback(handle: Value, /, *operands: Value, arity: int) -> Sequence[Value]:
    """The results of a Python function of the first `arity` operands. They have the types and patterns of the rest.

    `handle` stands for the function. The tracer makes it, and passes it in like a captured array.
    """
    expect(arity in range(len(operands) + 1), "an arity of at most the number of operands")
    (arguments, params), likes = _crossing(operands[:arity]), operands[arity:]
    numbers = [numbers_of(like) for like in likes]
    params |= {
        "are_sparse": tuple(map(is_sparse, likes)),
        "dtypes": tuple(x.dtype for x in numbers),
        "ranks": tuple(x.rank for x in numbers),
        "shape": tuple(extent for x in numbers for extent in x.shape),
        "where": current_graph().position,
    }
    patterns = [pattern_of(like) for like in likes if is_sparse(like)]
    return list(map(with_numbers, likes, callbacks.callback.apply([numbers_of(handle), *arguments, *patterns], params)))


@op(None, is_ordered=True)
def debug_print(*values: Value, text: str) -> Sequence[Value]:
    """Print `text.format(*values)` each time that the program comes here."""
    operands, params = _crossing(values)
    return callbacks.print_.apply(operands, {**params, "text": text})
