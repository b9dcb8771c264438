"""`linalg.solve`."""

from collections.abc import Callable

from opsdialect._algorithms.solve import solve as solve_op
from opsdialect._arrays.argument_types import ArrayLike, Integer, Tree
from opsdialect._arrays.array_type import Array
from opsdialect._arrays.blame import at_users_line
from opsdialect._frontend.calling.without_jit import run_traced
from opsdialect._frontend.dispatch import apply
from opsdialect._frontend.tracing.trace import active_trace, trace_function
from opsdialect.dialects.ops import products
from opsdialect.ir import dtypes
from opsdialect.ir.errors import ConvergenceError
from opsdialect.ir.graph import tensor
from opsdialect.ir.specs import spec_of
from opsdialect.runtime.users_code import users_position


def solve(
    A: ArrayLike,
    b: ArrayLike,
    *,
    method: str = "lu",
    rtol: ArrayLike | None = None,
    maxiter: Integer | None = None,
    M: ArrayLike | Callable[[Array], ArrayLike] | None = None,
) -> Array:
    """The `x` with `A @ x == b`, for a sparse or dense square `A` and a vector or a matrix `b`.

    "lu" factorises `A`, as `factor` does, and raises `numpy.linalg.LinAlgError` if it is singular. "cg" (for a
    Hermitian definite `A`), "bicgstab" and "gmres" are compiled. They iterate until `norm(b - A @ x) <= rtol *
    norm(b)`, by default 1e-10 in double precision and 1e-5 in single, for at most `maxiter` steps, by default ten for
    each row; else they raise `ConvergenceError`. Without an `rtol`, a larger residual passes if rounding in `A @ x`
    accounts for it. `M` approximates the inverse of `A`, as a matrix or as a linear function of a vector.

    Derivatives are implicit, of any order: each takes one more solve, with the same checks.
    """
    if hasattr(M, "matvec"):
        message = "M is compiled, so it cannot be a SciPy LinearOperator; pass a matrix, or a function of od's ops"
        raise at_users_line(TypeError(message), "solve")
    limits = {name: limit for name, limit in {"rtol": rtol, "maxiter": maxiter}.items() if limit is not None}
    operands = [A, b, *limits.values()]
    params = {"method": method, "limits": tuple(limits)} if limits else {"method": method}

    def unconditioned(*operands: object) -> Array:
        try:
            return apply(solve_op, operands, params)
        except ConvergenceError as error:  # outside a trace the code serves every caller, so it names no line
            raise ConvergenceError(f"{users_position()}: {error}", error.residual, error.steps) from None

    def record(traced: Tree) -> Array:
        operands, inverse = traced
        x = spec_of(trace_function(unconditioned, [operand._spec for operand in operands]).result_types[0])
        precondition = M if callable(M) else lambda r: apply(products.matmul, [inverse, r])
        region = trace_function(precondition, [tensor(dtypes.computed_as(x.dtype), x.shape[:1])], "M")
        return active_trace().record(solve_op, operands, params, [region])[0]

    if M is None:
        return unconditioned(*operands)
    return run_traced(record, (operands, None if callable(M) else M), "solve")
