"""The functions of `scipy.special` that compiled code calls."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opsdialect.runtime.host_calls import HOST_FUNCTIONS

_NAMES = [
    *("gamma", "digamma", "polygamma", "gammainc", "betainc"),
    *("erf", "erfc", "erfcx", "wofz", "ndtr", "log_ndtr"),
    *("jv", "yv", "iv", "kv", "hankel1", "hankel2"),
]


def _call(name: str, *operands: NDArray[Any]) -> NDArray[Any]:
    import scipy.special  # it takes long, and most programs never need it

    # SciPy's ufuncs work in double precision anyway, but its `polygamma` would overflow on the way.
    wide = [np.asarray(x, np.promote_types(x.dtype, np.float64)) for x in operands]
    with np.errstate(all="ignore"):
        return np.asarray(getattr(scipy.special, name)(*wide), operands[-1].dtype, order="C")


HOST_FUNCTIONS.update({f"scipy_{name}": partial(_call, name) for name in _NAMES})
