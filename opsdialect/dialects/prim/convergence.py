"""How an iteration fails. Unlike a `check`, it hands an array to the exception."""

from opsdialect.dialects.prim.arithmetic import convert, where
from opsdialect.dialects.prim.array import reduce
from opsdialect.dialects.prim.boundary import as_scalar
from opsdialect.dialects.prim.control import cond
from opsdialect.ir.dtypes import FLOAT64, INT64
from opsdialect.ir.families import HostCall
from opsdialect.ir.graph import Spec, Value, current_graph, expect, expect_tensor, scalar
from opsdialect.ir.primitive import Effect, zero_derivative


class NotConverged(HostCall):
    """Raise `ConvergenceError` with the last iterate, for the iteration of that `name`."""

    effect = Effect.MAY_FAIL
    jvp = zero_derivative

    def infer(self, x: Value, residual: Value, steps: Value, *, name: str, where: str) -> list[Spec]:
        expect_tensor(x)
        expect((residual.spec, steps.spec) == (scalar(FLOAT64), scalar(INT64)), "a residual and a number of steps")
        return []


class IntegrationFailed(NotConverged):
    """The same for an ODE, with the time in place of the residual. `name` says what was being integrated."""


not_converged, integration_failed = NotConverged(), IntegrationFailed()


def converged(x: Value, is_solved: Value, name: str, residual: Value, steps: Value) -> Value:
    """`x`, if all of it is solved. Otherwise the error has the worst relative residual of the parts that are not."""

    def fail(x: Value, residual: Value) -> list[Value]:
        worst = convert(reduce(residual, combiner="max", keep=()), dtype=FLOAT64)
        not_converged.apply([x, as_scalar(worst), as_scalar(steps)], {"name": name, "where": current_graph().position})
        return [x]

    holds = as_scalar(reduce(is_solved, combiner="min", keep=()))
    return cond.build([holds, x, where(is_solved, 0, residual)], [lambda x, _: [x], fail])[0]
