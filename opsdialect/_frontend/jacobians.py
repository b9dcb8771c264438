"""`sparse.jacobian` and `sparse.hessian`. Each traces its function, and records one op."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec

from opsdialect._arrays.argument_types import Tree
from opsdialect._frontend.calling.advice import ShapeCount
from opsdialect._frontend.calling.without_jit import run_traced
from opsdialect._frontend.derivatives import Argnums, argument_positions
from opsdialect._frontend.pickling import repeatable
from opsdialect._frontend.tracing.functions import name_of, on_copies, trace_on
from opsdialect._frontend.tracing.rules import differentiated
from opsdialect._frontend.tracing.trace import active_trace
from opsdialect._sparsity import calls  # noqa: F401 (it registers host functions and plans)

_P = ParamSpec("_P")


def _sparse_derivative(f: Callable[..., Any], argnums: Argnums, mode: str) -> Callable[..., Any]:
    name = name_of(f, mode.replace("_", "."))
    shapes = ShapeCount(name)

    @functools.wraps(f, updated=())
    def derivative(*args: Any, **kwargs: Any) -> Any:
        positions, function = argument_positions(argnums, len(args)), on_copies(f)

        def of_variables(*variables: Any) -> Any:
            return function(*(dict(enumerate(args)) | dict(zip(positions, variables))).values(), **kwargs)

        def record(variables: Sequence[Tree]) -> Any:
            with differentiated(), differentiated() if mode == "sparse_hessian" else contextlib.nullcontext():
                recording, leaves, _ = trace_on(of_variables, variables, name)
            return active_trace().sparse_derivative(mode, recording, leaves, range(len(leaves)))

        return run_traced(record, [args[position] for position in positions], name, shapes)

    return derivative


@repeatable
def jacobian(f: Callable[_P, object], argnums: Argnums = 0) -> Callable[_P, Tree]:
    """The function that gives the Jacobian of `f` as a CSR array of shape (result's size, argument's size).

    The pattern is found from the program. It holds for every value of the argument, and is the same object at each
    call with the same index arrays and patterns. For a complex argument `f` must be holomorphic. Several arguments,
    and the arrays of a container, count as one vector, in their order.
    """
    return _sparse_derivative(f, argnums, "sparse_jacobian")


@repeatable
def hessian(f: Callable[_P, object], argnums: Argnums = 0) -> Callable[_P, Tree]:
    """The function that gives the second derivatives of the real scalar `f` as an n x n CSR array.

    The argument is real, and has n elements. The pattern is found as for `jacobian`.
    """
    return _sparse_derivative(f, argnums, "sparse_hessian")
