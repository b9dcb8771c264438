"""What compiled code calls in Python. Cached programs refer to these functions, and load without the compiler."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from opsdialect.dialects.prim.text import fill_extents
from opsdialect.ir.errors import ConvergenceError, failure
from opsdialect.runtime.host_calls import HOST_FUNCTIONS, host_function
from opsdialect.runtime.libraries import lapack, schur, special  # noqa: F401 (they register host functions)
from opsdialect.runtime.patterns import construction, products  # noqa: F401 (they register plans)
from opsdialect.runtime.patterns.plans import PLANS
from opsdialect.runtime.program import Site

__all__ = ["HOST_FUNCTIONS", "PLANS", "call_host", "call_plan", "fail", "moved"]


def call_plan(name: str, params: Mapping[str, Any], *inputs: Any) -> Any:
    operands, filled = fill_extents(params, inputs)
    return PLANS[name].compute(*operands, **filled)


def call_host(name: str, params: Mapping[str, Any], *inputs: Any) -> Any:
    operands, filled = fill_extents(params, inputs)
    return HOST_FUNCTIONS[name](*operands, **filled)


@host_function
def integration_failed(y: Any, t: float, steps: int, *, name: str, where: str) -> None:
    cause = 'it may blow up or jump there, or be too stiff for a method other than "BDF"'
    problem = f"{name} cannot be continued past t = {t:.9g}, where the steps become too small; {cause}"
    raise ConvergenceError(f"{where}: {problem}" if where else problem, steps=steps, x=y.copy())


def fail(*description: Any) -> None:
    raise failure(*description)


@host_function
def not_converged(x: Any, residual: float, steps: int, *, name: str, where: str) -> None:
    problem = f"{name} did not converge: the relative residual is {residual:.3g} after {steps} steps"
    raise ConvergenceError(f"{where}: {problem}" if where else problem, residual, steps, x.copy())


def moved(sites: Sequence[Site], old: Sequence[str], new: Sequence[str]) -> Sequence[Site]:
    """The sites of the same code written elsewhere: their errors name the new positions for the old ones."""
    if old == new:
        return sites
    renamed = dict(zip(old, new, strict=True))

    def rename(where: str) -> str:
        """It is a position, an op's description, or both with a colon between them."""
        position = where
        while position and position not in renamed:
            position = position.rpartition(": ")[0]
        return renamed.get(position, "") + where[len(position) :]

    def move(site: Site) -> Site:
        assert isinstance(site.function, partial)
        function, (name, detail, *rest) = site.function.func, site.function.args
        if function is fail:
            return replace(site, function=partial(fail, name, rename(detail), *rest))
        if "where" in detail:
            return replace(site, function=partial(function, name, {**detail, "where": rename(detail["where"])}))
        return site

    return list(map(move, sites))
