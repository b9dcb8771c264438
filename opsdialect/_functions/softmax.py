"""The two faces of `ops.softmax`. They differ in what an absent entry means, so each takes only its own kind."""

from typing import Any

from opsdialect._arrays.blame import at_users_line
from opsdialect._frontend.dispatch import apply
from opsdialect._frontend.tracing.traced import spec_of_leaf
from opsdialect.dialects.ops import nn


def of_all_elements(x: Any, /, axis: Any = -1) -> Any:
    """`exp(x)`, scaled to sum to 1 along `axis`."""
    if spec_of_leaf(x).layout:
        message = "absent entries would get weight; use od.sparse.softmax for the stored ones, or A.to_dense()"
        raise at_users_line(TypeError(message), "nn.softmax")
    return apply(nn.softmax, [x], {"axis": axis})


def of_stored_entries(A: Any, /, axis: Any = -1) -> Any:
    """The softmax along `axis` over the stored entries alone. Absent entries stay absent."""
    if not spec_of_leaf(A).layout:
        raise at_users_line(TypeError("expected a sparse array; od.nn.softmax takes dense ones"), "sparse.softmax")
    return apply(nn.softmax, [A], {"axis": axis})
