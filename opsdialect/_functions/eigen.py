"""`linalg.eigsh`, `linalg.eigs` and `linalg.svds`."""

import functools
import operator
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from opsdialect._algorithms.eigen import problems
from opsdialect._arrays.argument_types import ArrayLike, Integer, Tree
from opsdialect._arrays.array_type import Array
from opsdialect._arrays.blame import at_users_line
from opsdialect._eigen import calls  # noqa: F401 (it registers host functions)
from opsdialect._frontend.calling.without_jit import run_traced
from opsdialect._frontend.dispatch import apply, apply_named
from opsdialect._frontend.tracing.known import concrete
from opsdialect._frontend.tracing.trace import active_trace, trace_function
from opsdialect._frontend.tracing.traced import Traced
from opsdialect._functions.construct import asarray
from opsdialect.dialects.ops.declare import Declaration
from opsdialect.ir import dtypes
from opsdialect.ir.errors import ConvergenceError
from opsdialect.ir.graph import UNKNOWN, tensor
from opsdialect.runtime.users_code import users_position


def _count(x: Any, name: str) -> int:
    try:
        return operator.index(concrete(x, name))
    except TypeError as error:
        raise error if isinstance(x, Traced) else at_users_line(TypeError(f"{name} is an integer, not {x!r}")) from None


def _is_operator(x: Any) -> bool:
    return hasattr(x, "matvec") or callable(x)


def _solve(declaration: Declaration, arguments: Mapping[str, Any], k: Any, ncv: Any, **params: Any) -> Any:
    """The op's results. The arguments that are None are left out, and the operators among them become regions."""
    given = {name: x for name, x in arguments.items() if x is not None}
    params |= {"k": _count(k, "k"), "ncv": 0 if ncv is None else _count(ncv, "ncv")}
    operators = {name: given.pop(name) for name in list(given) if _is_operator(given[name])}
    given = {name: asarray(x) if isinstance(x, list | tuple) else x for name, x in given.items()}
    if not operators:
        try:
            return apply(declaration, list(given.values()), {**params, "given": tuple(given)})
        except ConvergenceError as error:  # outside a trace the code serves every caller, so it names no line
            error.args = (f"{users_position()}: {error}",)
            raise
    return run_traced(lambda traced: _record(declaration, traced, operators, params), given, declaration.name)


def _record(declaration: Declaration, given: Tree, others: Mapping[str, Any], params: dict[str, Any]) -> Any:
    from opsdialect._functions.operators import as_operator

    a = as_operator(others.get("A", given.get("A")))
    operators = {name: a if name == "A" else as_operator(x, a.shape) for name, x in others.items()}
    given = {**given, **{name: x.matrix for name, x in operators.items() if x.matrix is not None}}
    functions: dict[str, tuple[Callable[..., Any], Any]] = {
        name: (x.matvec, x.shape[1]) for name, x in operators.items() if x.matrix is None
    }
    kinds = [x.dtype for name, x in {**given, **operators}.items() if name in ("A", "M")]
    dtype = functools.reduce(np.promote_types, kinds)
    dtype = dtypes.computed_as(dtype) if dtypes.is_inexact(dtype) else dtypes.FLOAT64
    size, extents = a.shape[1], []
    if declaration is problems.svds and functions:
        functions["AH"] = a.rmatvec, a.shape[0]
        extents = [x for x in a.shape if isinstance(x, Traced)]
        params = {**params, "shape": tuple("?" if isinstance(x, Traced) else x for x in a.shape)}
        size = size if extents else min(a.shape)
    if functions:
        start = given.get("v0", apply_named("zeros", size, dtype))
        given["v0"] = start if np.iscomplexobj(start) and not dtypes.is_complex(dtype) else start.astype(dtype)
        if given["v0"].dtype != dtype:
            raise at_users_line(TypeError("v0 is complex, and the problem is real"), declaration.name)
    regions = [
        trace_function(function, [tensor(dtype, [UNKNOWN if isinstance(length, Traced) else length])], name)
        for name, (function, length) in functions.items()
    ]
    params = {**params, "given": tuple(given), "functions": tuple(functions)}
    return active_trace().record(declaration, [*given.values(), *extents], params, regions)


def eigsh(
    A: Any,
    k: int = 6,
    M: Any = None,
    sigma: ArrayLike | None = None,
    which: str = "LM",
    v0: ArrayLike | None = None,
    ncv: int | None = None,
    maxiter: Integer | None = None,
    tol: ArrayLike = 0,
    return_eigenvectors: bool = True,
    Minv: Any = None,
    OPinv: Any = None,
    mode: str = "normal",
    rng: object = None,
) -> Any:
    """`k` eigenvalues `w` of a Hermitian `A`, ascending, and the vectors `V` with `A @ V == M @ V * w`, as in SciPy.

    `A` and the positive definite `M` are sparse or dense matrices, or `LinearOperator`s. With `sigma`, it finds the
    eigenvalues nearest to that, which may be one itself. Every copy of a repeated eigenvalue is found. It raises
    `ConvergenceError` after `maxiter` restarts. Derivatives are implicit, and those of `w` alone take no solve.
    """
    if mode != "normal":
        advice = "for buckling, exchange A and M, and take the reciprocals of sigma and of the eigenvalues"
        raise at_users_line(ValueError(f'mode can only be "normal", not {mode!r}; {advice}'), "eigsh")
    given = {"A": A, "M": M, "Minv": Minv, "OPinv": OPinv, "sigma": sigma, "v0": v0, "maxiter": maxiter}
    values, vectors = _solve(problems.eigsh, {**given, "tol": _unless_zero(tol)}, k, ncv, which=which)
    return (values, vectors) if return_eigenvectors else values


def eigs(
    A: Any,
    k: int = 6,
    M: Any = None,
    sigma: ArrayLike | None = None,
    which: str = "LM",
    v0: ArrayLike | None = None,
    ncv: int | None = None,
    maxiter: Integer | None = None,
    tol: ArrayLike = 0,
    return_eigenvectors: bool = True,
    Minv: Any = None,
    OPinv: Any = None,
    OPpart: str | None = None,
    rng: object = None,
) -> Any:
    """As `eigsh`, for any square `A`. The results are complex, and those that suit `which` best come first.

    A derivative takes a second search, for the left eigenvectors.
    """
    given = {"A": A, "M": M, "Minv": Minv, "OPinv": OPinv, "sigma": sigma, "v0": v0, "maxiter": maxiter}
    params = {"which": which, "part": str(OPpart or "").lower()}
    values, vectors = _solve(problems.eigs, {**given, "tol": _unless_zero(tol)}, k, ncv, **params)
    return (values, vectors) if return_eigenvectors else values


def svds(
    A: Any,
    k: int = 6,
    ncv: int | None = None,
    tol: ArrayLike = 0,
    which: str = "LM",
    v0: ArrayLike | None = None,
    maxiter: Integer | None = None,
    return_singular_vectors: bool | str = True,
    solver: str = "arpack",
    rng: object = None,
    options: object = None,
    *,
    random_state: object = None,
) -> Any:
    """`U`, the `k` largest singular values in ascending order, and `Vh`, as in SciPy. "SM" gives the smallest."""
    choices = {"return_singular_vectors": (True, False, "u", "vh"), "solver": ("arpack", "lobpcg", "propack")}
    for (name, allowed), word in zip(choices.items(), (return_singular_vectors, solver)):
        if word not in allowed:
            raise at_users_line(ValueError(f"{name} is one of {allowed}, not {word!r}"), "svds")
    given = {"A": A, "v0": v0, "maxiter": maxiter, "tol": _unless_zero(tol)}
    u, values, vh = _solve(problems.svds, given, k, ncv, which=which)
    if not return_singular_vectors:
        return values
    return None if return_singular_vectors == "vh" else u, values, None if return_singular_vectors == "u" else vh


def _unless_zero(tol: ArrayLike) -> Array | ArrayLike | None:
    return None if type(tol) in (int, float) and not tol else tol
