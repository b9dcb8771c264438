"""`linalg.solve`."""

from typing import Any

from opsdialect._dispatch import apply
from opsdialect._jit import run_traced
from opsdialect._tracing import active_trace, stage
from opsdialect.dialects import dtypes
from opsdialect.dialects.ops import linalg, products
from opsdialect.dialects.prim.graph import tensor


def solve(A: Any, b: Any, *, method: str = "lu", rtol: Any = None, maxiter: Any = None, M: Any = None) -> Any:
    """The `x` with `A @ x == b`, for a sparse or dense square `A` and a vector or a matrix `b`.

    "lu" calls SciPy's factorisation, and raises `numpy.linalg.LinAlgError` if `A` is singular. "cg" (for a Hermitian
    definite `A`), "bicgstab" and "gmres" are compiled. They iterate until `norm(b - A @ x) <= rtol * norm(b)`, by
    default 1e-10 in double precision and 1e-5 in single, for at most `maxiter` steps, by default ten for each row; else
    they raise `ConvergenceError`. `M` approximates the inverse of `A`, as a matrix or as a linear function of a vector.

    Derivatives are implicit, of any order: each takes one more solve, with the same checks.
    """
    operands = [A, b, 0.0 if rtol is None else rtol, 0 if maxiter is None else maxiter]
    if M is None:
        return apply(linalg.solve, operands, {"method": method})

    def record(traced: Any) -> Any:
        (matrix, vector, *limits), inverse = traced
        (unconditioned,) = active_trace().record(linalg.solve, [matrix, vector, *limits], {"method": method})
        residual = tensor(dtypes.computed_as(unconditioned.dtype), unconditioned._spec.shape[:1])
        region = stage(M if callable(M) else lambda r: apply(products.matmul, [inverse, r]), [residual], "M")
        return active_trace().record(linalg.solve, [matrix, vector, *limits], {"method": method}, [region])[0]

    return run_traced(record, (operands, None if callable(M) else M), "solve")
