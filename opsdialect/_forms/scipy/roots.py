"""`scipy.optimize.root`. Newton's method serves for every name of a method."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from opsdialect._algorithms import roots
from opsdialect._arrays.blame import at_users_line
from opsdialect._forms.numpy.creation import asarray
from opsdialect._forms.registry import form
from opsdialect._frontend import batching, jacobians
from opsdialect._frontend.tracing.recording import Recording
from opsdialect._frontend.tracing.rules import differentiated
from opsdialect._frontend.tracing.trace import active_trace, trace_function
from opsdialect._frontend.tracing.traced import Traced, is_sparse
from opsdialect._functions.catalogue import od
from opsdialect.ir import dtypes
from opsdialect.ir.specs import spec_of

_ON_VECTORS = ("hybr", "lm")
_ON_ARRAYS = ("broyden1", "broyden2", "anderson", "linearmixing", "diagbroyden", "excitingmixing", "krylov", "df-sane")
_TUNING = {"band", "diag", "eps", "factor", "jac_options", "line_search", "M", "eta_strategy", "sigma_eps", "sigma_0"}
_MOST_STEPS = 200


class RootResult(NamedTuple):
    """The root, the function's value there, and the number of steps. It tells of success, since a failure raises."""

    x: Any
    fun: Any
    nit: Any

    success, status, message = True, 1, "Newton's method converged."  # type: ignore[misc]

    def __getitem__(self, key: Any) -> Any:  # SciPy's result is a dictionary too
        return getattr(self, key) if isinstance(key, str) else tuple(self)[key]


def _refused(error: Exception) -> Exception:
    return at_users_line(error, "root")


def _limits(method: str, tol: Any, options: Mapping[str, Any], dtype: Any) -> list[Any]:
    """The op's operands after `x0`. A step evaluates the function once or more, so `maxfev` limits the steps too."""
    given = {name: x for name, x in options.items() if x is not None and x is not False and name not in _TUNING}
    if method == "lm":  # these two end a search for least squares
        given = {name: x for name, x in given.items() if name not in ("ftol", "gtol")}
    if unknown := given.keys() - {"xtol", "fatol", "ftol", "maxiter", "maxfev", "col_deriv"}:
        raise _refused(TypeError(f"the option {min(unknown)} cannot be compiled"))
    steps = given.get("maxiter", given.get("maxfev", _MOST_STEPS))
    is_default = isinstance(steps, int) and steps == 0 and method in _ON_VECTORS
    xtol = given.get("xtol", float(np.finfo(dtype).eps) ** 0.5 if tol is None else tol)
    return [xtol, given.get("fatol", math.inf), given.get("ftol", math.inf), _MOST_STEPS if is_default else steps]


def _parts(z: Any) -> Any:
    return od.reshape(od.stack([od.real(z), od.imag(z)], -1) if z.dtype.kind == "c" else z, -1)


def automatic_jacobian(residual: Recording, x: Traced) -> Any:
    def of_parts(parts: Any) -> Any:
        unknowns = parts[::2] + 1j * parts[1::2] if x.dtype.kind == "c" else parts
        return _parts(active_trace().call(residual, [od.reshape(unknowns, x.shape)])[0])

    parts = _parts(x)
    is_small = isinstance(parts.size, int) and parts.size <= roots.MOST_DENSE_UNKNOWNS
    return (batching if is_small else jacobians).jacobian(of_parts)(parts)


def _given_jacobian(matrix: Any, x: Traced, is_transposed: bool) -> Any:
    """That of a holomorphic function acts on a number's two parts as a turn does."""
    matrix = od.astype(od.asarray(matrix), x.dtype)
    matrix = matrix if is_sparse(matrix) or matrix.ndim == 2 else od.reshape(matrix, (x.size, -1))
    matrix = od.transpose(matrix) if is_transposed else matrix
    if x.dtype.kind != "c":
        return matrix
    parts = od.real(od.sparse.kron(matrix, np.array([[1, 1j], [-1j, 1]], x.dtype)))
    return parts if is_sparse(matrix) else parts.to_dense()


@form("scipy.optimize.root", always=True)
def _root(
    fun: Callable[..., Any],
    x0: Any,
    *,
    args: Any = (),
    method: str = "hybr",
    jac: Any = None,
    tol: Any = None,
    options: Mapping[str, Any] = {},
) -> RootResult:
    """A given `jac` serves for the steps. The derivatives of the root never rely on it."""
    if (method := str(method).lower()) not in _ON_VECTORS + _ON_ARRAYS:
        raise _refused(ValueError(f"the method is one of {', '.join(_ON_VECTORS + _ON_ARRAYS)}, not {method!r}"))
    args, gives_pair = args if isinstance(args, tuple) else (args,), not callable(jac) and bool(jac)
    x0 = od.reshape(od.asarray(x0), -1) if method in _ON_VECTORS else od.asarray(x0)

    def residual(x: Traced) -> Any:
        f = asarray(fun(x, *args)[0] if gives_pair else fun(x, *args))
        return od.reshape(od.astype(f, np.result_type(dtypes.computed_as(f.dtype), x.dtype)), -1)

    given = x0.dtype if dtypes.is_inexact(x0.dtype) else dtypes.FLOAT64
    dtype = dtypes.computed_as(given)
    while True:  # the unknowns take the residual's dtype, if that is wider
        with differentiated():
            function = trace_function(residual, [(x0 := od.astype(x0, dtype))._spec], "root")
        if (dtype := spec_of(function.result_types[0]).dtype) == x0.dtype:
            break

    def jacobian(x: Traced) -> Any:
        if not jac:
            return automatic_jacobian(function, x)
        return _given_jacobian(fun(x, *args)[1] if gives_pair else jac(x, *args), x, bool(options.get("col_deriv")))

    operands = [x0, *_limits(method, tol, options, dtype)]
    x, steps = active_trace().record(roots.root, operands, {}, [function, trace_function(jacobian, [x0._spec], "root")])
    results = (x, active_trace().call(function, [x])[0])
    x, f = (od.astype(y, given if dtype == dtypes.computed_as(given) else dtype) for y in results)
    return RootResult(x, f, steps)
