"""The functions of NumPy whose compiled form is the function of the same name in `od`."""

import numpy as np

from opsdialect._forms.registry import form, is_declared
from opsdialect._functions.catalogue import FUNCTIONS

_OTHER_NAMES = {"fix": "trunc"}
_VIEWS = {
    *("broadcast_to", "diagonal", "expand_dims", "flip", "imag", "matrix_transpose", "permute_dims", "real"),
    *("squeeze", "swapaxes", "transpose"),
}


def declare_the_rest() -> None:
    """Those that no family has declared."""
    ours = {name: FUNCTIONS[""][own] for name, own in _OTHER_NAMES.items()} | FUNCTIONS[""]
    for module, functions in ((np, ours), (np.linalg, FUNCTIONS["linalg"]), (np.fft, FUNCTIONS["fft"])):
        for name, function in functions.items():
            if name in module.__all__ and not is_declared(full := f"{module.__name__}.{name}"):
                form(full, shares_memory=name in _VIEWS)(function)
