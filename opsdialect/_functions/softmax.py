"""The two faces of `ops.softmax`. They differ in what an absent entry means, so each takes only its own kind."""

from opsdialect._arrays.argument_types import ArrayLike, Axes
from opsdialect._arrays.array_type import Array
from opsdialect._arrays.blame import at_users_line
from opsdialect._frontend.dispatch import apply
from opsdialect._frontend.tracing.traced import spec_of_leaf
from opsdialect.dialects.ops import nn


def of_all_elements(x: ArrayLike, /, axis: Axes | None = -1) -> Array:
    """`exp(x)`, scaled to sum to 1 along `axis`."""
    if spec_of_leaf(x).layout:
        message = "absent entries would get weight; use od.sparse.softmax for the stored ones, or A.to_dense()"
        raise at_users_line(TypeError(message), "nn.softmax")
    return apply(nn.softmax, [x], {"axis": axis})


def of_stored_entries(A: ArrayLike, /, axis: Axes | None = -1) -> Array:
    """The softmax along `axis` over the stored entries alone. Absent entries stay absent."""
    if not spec_of_leaf(A).layout:
        raise at_users_line(TypeError("expected a sparse array; od.nn.softmax takes dense ones"), "sparse.softmax")
    return apply(nn.softmax, [A], {"axis": axis})
