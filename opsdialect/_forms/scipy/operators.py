"""The compiled forms of `LinearOperator` and `aslinearoperator`."""

from typing import TYPE_CHECKING, Any

from opsdialect._forms.registry import form

if TYPE_CHECKING:
    from opsdialect._functions.operators import Operator


@form("scipy.sparse.linalg.LinearOperator", always=True)
def _linear_operator(*args: Any, **kwargs: Any) -> "Operator":
    from opsdialect._functions.operators import from_functions

    return from_functions(*args, **kwargs)


@form("scipy.sparse.linalg.aslinearoperator", always=True)
def aslinearoperator(A: Any) -> "Operator":
    """Other forms call this on any matrix or operator. Its `matvec`, `matmat` and `@` can then be traced."""
    from opsdialect._functions.operators import as_operator

    return as_operator(A)
