"""What an operator or a method of an array does: its op, but for the rules of Python's integers and of matrices."""

from opsdialect._arrays.array_type import Array
from opsdialect._frontend.dispatch import apply_named
from opsdialect._frontend.matrices import as_for_matrices, refuse_matrix_product
from opsdialect._frontend.tracing.scalars import python_operator


def apply_method(name: str, *arguments: object, **keywords: object) -> Array:
    result: Array = python_operator(name, arguments)
    if result is None:
        refuse_matrix_product(name, arguments)
        result = as_for_matrices(name, arguments, keywords, apply_named(name, *arguments, **keywords))
    return result
