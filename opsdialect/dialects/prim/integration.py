"""The host call by which an initial value problem gives up."""

from opsdialect.ir.dtypes import FLOAT64, INT64
from opsdialect.ir.families import HostCall
from opsdialect.ir.graph import Spec, Value, expect, expect_tensor, scalar
from opsdialect.ir.primitive import Effect, no_derivative


class IntegrationFailed(HostCall):
    """Raise `ConvergenceError` with the last state."""

    effect = Effect.MAY_FAIL
    jvp = no_derivative

    def infer(self, y: Value, t: Value, steps: Value, *, is_derivative: bool, where: str) -> list[Spec]:
        expect_tensor(y)
        expect((t.spec, steps.spec) == (scalar(FLOAT64), scalar(INT64)), "a time and a number of steps")
        return []


integration_failed = IntegrationFailed()
