"""What an operator or a method of an array does: its op, but for the rules of Python's integers and of matrices."""

from opsdialect._arrays.array_type import Array
from opsdialect._frontend.dispatch import apply_named
from opsdialect._frontend.matrices import as_for_matrices, matrix_operator
from opsdialect._frontend.tracing.scalars import python_operator


def apply_method(name: str, *arguments: object, **keywords: object) -> Array:
    result: Array = python_operator(name, arguments)
    if result is None and name in ("add", "subtract") and (pending := getattr(arguments[0], "_pending", None)):
        result = pending.plus(*arguments, subtracts=name == "subtract")
    if result is None:
        result = matrix_operator(name, arguments)
    if result is None:
        result = as_for_matrices(name, arguments, keywords, apply_named(name, *arguments, **keywords))
    return result
