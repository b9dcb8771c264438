"""Two phases separate on a square. Each contestant takes the side, and gives a function of the initial state."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.integrate
import scipy.sparse as sp

_DIFFUSION, _SPAN = 0.002, (0.0, 20.0)
_OPTIONS: Any = {"method": "BDF", "t_eval": np.linspace(*_SPAN, 5), "rtol": 1e-6, "atol": 1e-8}


def argument(side: int) -> Any:
    x, y = np.meshgrid(*[np.pi * (np.arange(side) + 0.5) / side] * 2)
    return (0.3 * np.cos(3 * x) * np.cos(2 * y) + 0.2 * np.cos(5 * x + y) + 0.05).ravel()


def _diffusion(side: int) -> Any:
    """No flux crosses the border."""
    differences = side * sp.diags_array([-1.0, 1.0], offsets=[0, 1], shape=(side - 1, side))
    return -_DIFFUSION * sp.kronsum(*[differences.T @ differences] * 2, format="csr")


def ours(side: int) -> Callable[[Any], Any]:
    import opsdialect as od
    from opsdialect.scipy.integrate import solve_ivp

    L = od.asarray(_diffusion(side))
    return od.jit(lambda u0: solve_ivp(lambda t, u: L @ u + u - u * u * u, _SPAN, u0, **_OPTIONS).y)


def scipy_bdf(side: int) -> Callable[[Any], Any]:
    L = _diffusion(side)
    columns = L.tocsc()

    def jacobian(t: float, u: Any) -> Any:
        return columns + sp.diags_array(1 - 3 * u * u, format="csc")

    def slope(t: float, u: Any) -> Any:
        return L @ u + u - u * u * u

    return lambda u0: scipy.integrate.solve_ivp(slope, _SPAN, u0, jac=jacobian, **_OPTIONS).y
