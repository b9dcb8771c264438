"""`scipy.integrate.solve_ivp`."""

import contextlib
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from opsdialect._algorithms.ode import initial_values
from opsdialect._algorithms.ode.system import METHODS, STIFF_METHOD
from opsdialect._arrays.blame import at_users_line
from opsdialect._forms.numpy.creation import asarray
from opsdialect._forms.registry import form
from opsdialect._forms.scipy.roots import automatic_jacobian
from opsdialect._frontend.control import traced_for_every_step
from opsdialect._frontend.tracing.recording import Recording
from opsdialect._frontend.tracing.rules import differentiated
from opsdialect._frontend.tracing.trace import active_trace, trace_function
from opsdialect._frontend.tracing.traced import Traced
from opsdialect._functions.catalogue import od
from opsdialect.ir.dtypes import COMPLEX128, FLOAT64
from opsdialect.ir.graph import Spec, tensor

_STRICTER_FOR_RADAU = 0.002
"""SciPy's Radau errs far less than its BDF at one tolerance, and those who ask for it count on that."""


class OdeResult(NamedTuple):
    """The times, and the states in a column for each. A failure raises, so it always tells of success."""

    t: Any
    y: Any

    success, status, message = True, 0, "The solver reached the end of t_span."  # type: ignore[misc]
    sol = t_events = y_events = None  # type: ignore[misc]

    def __getitem__(self, key: Any) -> Any:  # SciPy's result is a dictionary too
        return getattr(self, key) if isinstance(key, str) else tuple(self)[key]


def _refused(error: Exception) -> Exception:
    return at_users_line(error, "solve_ivp")


def _is_sequence(x: Any) -> bool:
    return isinstance(x, tuple | list | range) or getattr(x, "ndim", 0) > 0


def _like_state(slope: Any, y: Traced) -> Any:
    """As in SciPy, a number stands for every element."""
    if slope is None:
        raise _refused(TypeError("fun returns None, and not the slope"))
    slope = asarray(slope)
    if slope.dtype.kind == "c" and y.dtype.kind != "c":
        raise _refused(TypeError("fun gives complex numbers, so y0 must be complex"))
    is_known = isinstance(slope.size, int) and isinstance(y.size, int)
    if slope.ndim > 1 or (is_known and slope.size not in (1, y.size)):
        raise _refused(ValueError(f"fun gives the shape {slope.shape} for a state of shape {y.shape}"))
    return od.broadcast_to(od.astype(slope, y.dtype), y.shape)


def _jacobian_of(slope: Recording, specs: list[Spec]) -> Recording:
    def at(t: Traced, y: Traced) -> Any:
        return automatic_jacobian(trace_function(lambda y: active_trace().call(slope, [t, y]), specs[1:]), y)

    return trace_function(at, specs, "solve_ivp")


@form("scipy.integrate.solve_ivp", always=True)
def _solve_ivp(
    fun: Callable[..., Any],
    t_span: Any,
    y0: Any,
    *,
    method: Any = "RK45",
    t_eval: Any = None,
    vectorized: bool = False,
    args: Any = (),
    rtol: Any = 1e-3,
    atol: Any = 1e-6,
    max_step: Any = math.inf,
    first_step: Any = None,
    jac: Any = None,
    jac_sparsity: Any = None,
) -> OdeResult:
    """`jac` and `jac_sparsity` only save SciPy work: the Jacobian and its pattern come from `fun` itself."""
    name = method.__name__ if getattr(method, "__module__", "").startswith("scipy.") else method
    if name not in (*METHODS, "Radau"):
        raise _refused(ValueError(f"the method is one of {', '.join(METHODS)} and Radau, not {name!r}"))
    if not _is_sequence(args):
        raise _refused(TypeError("args is a tuple; write args=(x,) for one value"))
    if not _is_sequence(t_span) or len(t_span) != 2:
        raise _refused(ValueError("t_span has a start and an end"))
    if isinstance(first_step, int | float | np.number) and first_step == 0:
        raise _refused(ValueError("first_step must be positive"))
    y0 = od.asarray(y0)
    y0 = od.astype(y0, COMPLEX128 if y0.dtype.kind == "c" else FLOAT64)
    if y0.ndim != 1:
        raise _refused(ValueError(f"y0 is a vector, but has the shape {y0.shape}"))
    t0, t1 = t_span[0], t_span[1]
    times = od.asarray([t0, t1] if t_eval is None else t_eval)

    def slope(t: Traced, y: Traced) -> Any:
        return _like_state(od.reshape(asarray(fun(t, y[:, None], *args)), -1) if vectorized else fun(t, y, *args), y)

    if name == "Radau":
        name, rtol, atol = STIFF_METHOD, *(od.asarray(x) * _STRICTER_FOR_RADAU for x in (rtol, atol))
    specs = [tensor(FLOAT64), y0._spec]
    with differentiated() if name == STIFF_METHOD else contextlib.nullcontext():
        bodies = [traced_for_every_step(lambda: trace_function(slope, specs, "solve_ivp"), slope, "solve_ivp")]
    if name == STIFF_METHOD:
        bodies.append(_jacobian_of(bodies[0], specs))
    operands = [y0, t0, times, t1, rtol, atol, max_step, 0.0 if first_step is None else first_step]
    (states,) = active_trace().record(initial_values.solve_ivp, operands, {"method": name}, bodies)
    return OdeResult(od.astype(times, FLOAT64), od.transpose(states))
