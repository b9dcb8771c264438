"""`linalg.solve`."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from opsdialect._algorithms import solve as ops
from opsdialect._arrays.argument_types import ArrayLike, Integer, Tree
from opsdialect._arrays.array_type import Array
from opsdialect._arrays.blame import at_users_line
from opsdialect._frontend.calling.without_jit import run_traced
from opsdialect._frontend.dispatch import apply, apply_named
from opsdialect._frontend.tracing.recording import Recording
from opsdialect._frontend.tracing.trace import active_trace, trace_function
from opsdialect._frontend.tracing.traced import Traced
from opsdialect._functions.construct import asarray
from opsdialect._multigrid import calls  # noqa: F401 (it registers host functions)
from opsdialect.ir import dtypes
from opsdialect.ir.errors import ConvergenceError
from opsdialect.ir.graph import Spec, tensor
from opsdialect.ir.specs import spec_of
from opsdialect.runtime.users_code import users_position

LinearMap = ArrayLike | Callable[[Array], ArrayLike]


def solve(
    A: LinearMap,
    b: ArrayLike,
    *,
    method: str = "lu",
    rtol: ArrayLike | None = None,
    maxiter: Integer | None = None,
    M: LinearMap | str | None = None,
    x0: ArrayLike | None = None,
    damp: ArrayLike | None = None,
) -> Array:
    """The `x` with `A @ x == b`, for a sparse or dense square `A` and a vector or a matrix `b`.

    "lu" factorises `A`, as `factor` does, and raises `numpy.linalg.LinAlgError` if it is singular. "cg" (for a
    Hermitian definite `A`), "minres" (for a Hermitian one), "bicgstab" and "gmres" iterate from `x0` until
    `norm(b - A @ x) <= rtol * norm(b)`, by default 1e-10 in double precision and 1e-5 in single, for at most `maxiter`
    steps, by default ten for each unknown; else they raise `ConvergenceError`. Without an `rtol`, a larger residual
    passes if rounding in `A @ x` accounts for it. "lsqr" takes an `A` of any shape, and minimises
    `norm(b - A @ x)**2 + damp**2 * norm(x - x0)**2`.

    In an iteration, `A` may be a linear function of a vector or a `LinearOperator`. `M` approximates the inverse of `A`
    in any of these forms, or is "jacobi" or "amg".

    Derivatives are implicit, of any order, and reach all that a function closes over. Each takes one more solve, with
    the same checks.
    """
    x: Array = solve_with(A, b, M, {"rtol": rtol, "maxiter": maxiter, "x0": x0, "damp": damp}, method=method)
    return x


def solve_with(A: Any, b: Any, M: Any, limits: Mapping[str, Any], **params: Any) -> Any:
    """`limits` and `params` are the further operands and the attributes of `ops.solve`. None stands for a default."""
    limits = {name: limit for name, limit in limits.items() if limit is not None}
    if isinstance(M, str):
        M, params = None, {**params, "preconditioner": M or "none"}
    if M is None and not _is_function(A) and params["method"] != "lsqr":
        try:
            return apply(ops.solve, [A, b, *limits.values()], _with_names(params, limits))
        except ConvergenceError as error:  # outside a trace the code serves every caller, so it names no line
            raise ConvergenceError(f"{users_position()}: {error}", error.residual, error.steps, error.x) from None

    def record(traced: Tree) -> Any:
        stored, b, limits = traced
        results = _record(stored.get("A", A), b, stored.get("M", M), limits, params)
        return tuple(results) if params.get("reports") else results[0]

    stored = {name: x for name, x in {"A": A, "M": M}.items() if x is not None and not _is_function(x)}
    arrays = {name: _array(x) for name, x in stored.items()}, _array(b), {name: _array(x) for name, x in limits.items()}
    return run_traced(record, arrays, "solve")


def _array(x: Any) -> Any:
    """A list is one array here, and no container."""
    return asarray(x) if isinstance(x, list | tuple) else x


def _is_function(x: Any) -> bool:
    return callable(x) or hasattr(x, "matvec")


def _with_names(params: Mapping[str, Any], limits: Mapping[str, Any]) -> dict[str, Any]:
    return {**params, "limits": tuple(limits)} if limits else dict(params)


def _as_operator(x: Any) -> Any:
    """A `LinearOperator` becomes one that can be traced, or the matrix that it wraps."""
    if not hasattr(x, "matvec"):
        return x
    from opsdialect._functions.operators import as_operator

    operator = as_operator(x)
    return operator if operator.matrix is None else operator.matrix


def _region(x: Any, like: Spec, name: str) -> Recording:
    """The product of a matrix or of a function with a vector that has the dtype and the length of `like`."""
    product = x if callable(x) else lambda vector: apply_named("matmul", x, vector)
    return trace_function(product, [tensor(like.dtype, like.shape[:1])], name)


def _record(A: Any, b: Traced, M: Any, limits: dict[str, Any], params: Mapping[str, Any]) -> list[Traced]:
    A, M, is_least_squares = _as_operator(A), _as_operator(M), params["method"] == "lsqr"
    if not callable(A) and not is_least_squares:
        operands, params = [A, b, *limits.values()], _with_names(params, limits)
        x = spec_of(trace_function(lambda: apply(ops.solve, operands, params), []).result_types[0])
        regions = [] if M is None else [_region(M, tensor(dtypes.computed_as(x.dtype), x.shape), "M")]
        return active_trace().record(ops.solve, operands, params, regions)
    if "preconditioner" in params or (is_least_squares and M is not None):
        problem = (
            "lsqr takes no M" if is_least_squares else "to be made from A, M needs a stored matrix, not a function"
        )
        raise at_users_line(TypeError(problem), "solve")
    if b.ndim not in (1, 2) or len(shape := getattr(A, "shape", b.shape[:1] * 2)) != 2:
        raise at_users_line(ValueError("expected one matrix, and a vector or a matrix as b"), "solve")
    if is_least_squares and "x0" not in limits:
        limits = {**limits, "x0": apply_named("zeros", (shape[1], *b.shape[1:]), bool)}
    unknowns = (limits["x0"] if is_least_squares else b)._spec.shape
    result = np.result_type(getattr(A, "dtype", b.dtype), b.dtype)
    result = result if dtypes.is_inexact(result) else dtypes.FLOAT64
    function = _region(A, tensor(dtypes.computed_as(result), unknowns), "A")
    widest = np.result_type(dtypes.computed_as(result), *(spec_of(type_).dtype for type_ in function.result_types))
    if widest != dtypes.computed_as(result):  # it closes over numbers that are complex, or more precise
        result, function = widest, _region(A, tensor(widest, unknowns), "A")
    b = b.astype(widest)
    regions = [function, *([] if M is None else [_region(M, b._spec, "M")])]
    solution, *report = active_trace().record(
        ops.solve_function, [b, *limits.values()], _with_names(params, limits), regions
    )
    return [solution.astype(result), *report]
