"""The host calls of multigrid in `dialects/prim/factors.py`."""

from typing import Any

from numpy.typing import NDArray

from opsdialect.runtime.host_calls import host_function
from opsdialect.runtime.patterns.pattern import Pattern


@host_function
def multigrid(values: NDArray[Any], pattern: Pattern) -> Any:
    from opsdialect._multigrid.hierarchy import Hierarchy

    return Hierarchy(values, pattern)


@host_function
def multigrid_cycle(hierarchy: Any, b: NDArray[Any]) -> Any:
    return hierarchy.cycle(b)
