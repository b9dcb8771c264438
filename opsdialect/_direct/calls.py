"""The host calls of `dialects/prim/factors.py`. The check that a matrix is regular may come after them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from opsdialect._direct.living import factors_of
from opsdialect.runtime.host_calls import host_function
from opsdialect.runtime.libraries.substitution import substitute
from opsdialect.runtime.patterns.pattern import Pattern


@host_function
def dense_factors(matrix: NDArray[Any]) -> tuple[Any, ...]:
    factors = factors_of(matrix, None)
    return factors, factors.is_finite, factors.is_regular, factors.columns, factors.pivots, factors.scales


@host_function
def sparse_factors(values: NDArray[Any], pattern: Pattern) -> tuple[Any, bool, bool]:
    factors = factors_of(values, pattern)
    return factors, factors.is_finite, factors.is_regular


@host_function
def sparse_solve(factors: Any, b: NDArray[Any], *, adjoint: bool, is_checked: bool = True) -> tuple[NDArray[Any], bool]:
    return factors.solve(b, adjoint, is_checked) if factors.is_regular else (np.full_like(b, np.nan), True)


@host_function
def sparse_substitution(
    values: NDArray[Any], pattern: Pattern, b: NDArray[Any], *, lower: bool, adjoint: bool
) -> tuple[NDArray[Any], bool]:
    return substitute(values, pattern, b, lower, adjoint)


@host_function
def sparse_slogdet(factors: Any) -> tuple[NDArray[Any], NDArray[Any]]:
    sign, logarithm = factors.slogdet()
    return np.array(sign, factors.values.dtype), np.array(logarithm, factors.values.real.dtype)


@host_function
def sparse_inverse(factors: Any, wanted: Pattern, *, transposed: bool) -> tuple[NDArray[Any], bool]:
    if not factors.is_regular:
        return np.full(wanted.nnz, np.nan, factors.values.dtype), True
    return factors.inverse_at(wanted, transposed)  # type: ignore[no-any-return]
