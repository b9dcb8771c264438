"""The compiled forms of SciPy's iterative solvers. Where those would give a flag, these raise `ConvergenceError`.

They serve for plain arguments too, since an operator among those may close over traced values.
"""

import operator
from typing import Any

import numpy as np

from opsdialect._arrays.blame import at_users_line
from opsdialect._forms.registry import form
from opsdialect._forms.scipy.operators import aslinearoperator
from opsdialect._frontend.tracing.known import concrete
from opsdialect._functions.catalogue import od
from opsdialect._functions.construct import diags
from opsdialect._functions.solve import solve_with


def _vector(x: Any, name: str) -> Any:
    x = od.asarray(x)
    if x.ndim not in (1, 2) or (x.ndim == 2 and isinstance(x.shape[1], int) and x.shape[1] != 1):
        problem = f"{name} must be a vector, not of shape {x.shape}; od.linalg.solve takes several columns"
        raise at_users_line(ValueError(problem))
    return x.reshape(x.shape[0])


def _solved(A: Any, b: Any, x0: Any, M: Any, limits: dict[str, Any], **params: Any) -> tuple[Any, int]:
    b = _vector(b, "b")
    if isinstance(x0, str):
        if x0 != "Mb" or isinstance(M, str):
            raise at_users_line(ValueError('x0 is a vector, or "Mb" if M is a matrix or an operator'))
        x0 = b if M is None else aslinearoperator(M) @ b
    return solve_with(A, b, M, {**limits, "x0": None if x0 is None else _vector(x0, "x0")}, **params), 0


def _define(method: str) -> None:
    """SciPy's trust their running residual, which rounding does not hold up. So these allow for rounding."""

    @form(f"scipy.sparse.linalg.{method}", always=True)
    def solver(
        A: Any, b: Any, x0: Any = None, *, rtol: Any = 1e-5, atol: Any = None, maxiter: Any = None, M: Any = None
    ) -> tuple[Any, int]:
        limits = {"rtol": rtol, "atol": atol, "maxiter": maxiter}
        return _solved(A, b, x0, M, limits, method=method, allows_rounding=True)


_define("cg")
_define("bicgstab")


@form("scipy.sparse.linalg.minres", always=True)
def _minres(
    A: Any, b: Any, x0: Any = None, *, rtol: Any = 1e-5, shift: Any = None, maxiter: Any = None, M: Any = None
) -> tuple[Any, int]:
    if shift is not None:
        A = aslinearoperator(A)
        A = A - shift * A**0 if A.matrix is None else A.matrix - shift * diags(od.ones(A.shape[0], A.dtype))
    return _solved(A, b, x0, M, {"rtol": rtol, "maxiter": maxiter}, method="minres", allows_rounding=True)


@form("scipy.sparse.linalg.gmres", always=True)
def _gmres(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: Any = 1e-5,
    atol: Any = None,
    restart: Any = 20,
    maxiter: Any = None,
    M: Any = None,
    callback_type: str | None = None,
) -> tuple[Any, int]:
    """`maxiter` counts cycles. `callback_type` means nothing without a callback."""
    b, restart = _vector(b, "b"), operator.index(concrete(restart, "restart"))
    size = b.shape[0]
    cycle = min(restart, size) if isinstance(size, int) else od.minimum(restart, size)
    limits = {"rtol": rtol, "atol": atol, "maxiter": (10 * size if maxiter is None else maxiter) * cycle}
    return _solved(A, b, x0, M, limits, method="gmres", restart=restart)


@form("scipy.sparse.linalg.lsqr", always=True)
def _lsqr(
    A: Any,
    b: Any,
    damp: Any = None,
    atol: Any = 1e-6,
    btol: Any = 1e-6,
    conlim: Any = 1e8,
    iter_lim: Any = None,
    x0: Any = None,
) -> tuple[Any, ...]:
    A, b, x0 = aslinearoperator(A), _vector(b, "b"), None if x0 is None else _vector(x0, "x0")
    maxiter = 2 * A.shape[1] if iter_lim is None else iter_lim
    limits = {"rtol": btol, "atol": atol, "conlim": conlim, "maxiter": maxiter, "damp": damp, "x0": x0}
    x, steps, reason, size, condition = solve_with(A, b, None, limits, method="lsqr", reports=True)
    r, norm = b - A @ x, od.linalg.vector_norm
    damped, slope = norm(r), A.H @ r
    if damp is not None:
        distance = x if x0 is None else x - x0
        damped, slope = norm(od.concat([r, damp * distance])), slope - damp**2 * distance
    return x, reason, steps, norm(r), damped, size, condition, norm(slope), norm(x), od.zeros(x.shape, np.float64)
