"""LAPACK's and BLAS's routines, by the addresses that SciPy publishes. They take every argument by address.

BLAS has no status word, and ignores the one that it is passed.
"""

import ctypes
import re
from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opsdialect.runtime.host_calls import host_function

SYMBOL_PREFIX = "lapack_"
"""Before a routine's name in generated code."""
_LETTERS = {"float32": "s", "float64": "d", "complex64": "c", "complex128": "z"}

_COMPLEX_NAMES = {"syevd": "heevd", "orgqr": "ungqr"}
_name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def routine_for(name: str, dtype: np.dtype[Any]) -> str:
    return _LETTERS[dtype.name] + (_COMPLEX_NAMES.get(name, name) if dtype.kind == "c" else name)


@cache
def address_of(routine: str) -> int:
    from scipy.linalg import cython_blas, cython_lapack

    capsule = (vars(cython_blas)["__pyx_capi__"] | vars(cython_lapack)["__pyx_capi__"]).get(routine)
    if capsule is None:
        raise ValueError(f"SciPy's LAPACK has no routine {routine!r}")
    signature = _name_of(capsule)
    if not re.search(rb"[( ]int \*\)$", signature):  # the status word, or an extent, comes last
        raise RuntimeError(f"SciPy's LAPACK must take integers of 32 bits, but {routine} is {signature.decode()}")
    return int(_pointer_in(capsule, signature))


def symbols(routines: Iterable[str]) -> dict[str, int]:
    return {SYMBOL_PREFIX + routine: address_of(routine) for routine in routines}


@host_function
def lapack(
    *given: Any,
    routine: str,
    order: tuple[int, ...],
    letters: tuple[int, ...],
    written: tuple[int, ...],
    stack_rank: int,
) -> tuple[NDArray[Any], ...]:
    """For a GPU's host: run a routine on each problem of a stack of copies. Gives the written ones and the statuses."""
    arguments = [given[position] for position in order]
    function = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * (len(arguments) + 1))(address_of(routine))
    first = next(x for x in arguments if isinstance(x, np.ndarray))
    statuses = np.zeros(first.shape[:stack_rank], np.int32)
    for problem in np.ndindex(statuses.shape) if all(np.size(x) for x in arguments) else ():
        passed = [
            x[(*problem, ...)] if isinstance(x, np.ndarray) else np.array(x, np.int8 if n in letters else np.int32)
            for n, x in enumerate((*arguments, statuses))
        ]
        function(*(x.ctypes.data for x in passed))
    return *(arguments[position] for position in written), statuses
