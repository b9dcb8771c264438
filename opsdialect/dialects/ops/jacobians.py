"""The ops that give a function's derivatives as one CSR matrix.

    ops.sparse_jacobian @f(%x, %y) wrt [0] : (...) -> ...   a row for each element of the results
    ops.sparse_hessian @f(%x, %y) wrt [0] : (...) -> ...    of a real scalar, for real arguments

There is a column for each element of the arguments in `wrt`, one after another. Of a sparse tensor the values count.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from xdsl.ir import Attribute

from opsdialect.dialects.ops.derivatives import DerivativeOp, EffectOfCallee, callee_of, expect_variables
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import DType
from opsdialect.ir.graph import UNKNOWN, Kind, Spec, expect
from opsdialect.ir.specs import spec_of, type_of
from opsdialect.ir.syntax import define_op, expect_types
from opsdialect.ir.types import Layout


def common_dtype(given: Sequence[DType]) -> DType:
    return given[0] if len(set(given)) == 1 else np.result_type(*map(dtypes.computed_as, given))


def _total_size(specs: Sequence[Spec]) -> int:
    shapes: list[Any] = [spec.shape for spec in specs]
    return UNKNOWN if any(spec.layout or UNKNOWN in spec.shape for spec in specs) else sum(map(math.prod, shapes))


def matrix_type(
    mode: str, arguments: Sequence[Attribute], results: Sequence[Attribute], wrt: Sequence[int]
) -> Attribute:
    """The type rule of both ops."""
    expect_variables(arguments, wrt)
    columns, rows = [spec_of(arguments[position]) for position in wrt], list(map(spec_of, results))
    expect(bool(columns), "an array to differentiate for")
    returned, are_complex = ", ".join(map(str, rows)) or "nothing", {dtypes.is_complex(x.dtype) for x in columns}
    if mode == "sparse_hessian":
        if len(rows) != 1 or rows[0].shape or dtypes.kind(rows[0].dtype) != "f":
            raise TypeError(f"the function must return one real floating scalar, not {returned}")
        expect(are_complex == {False}, "real arguments; pass a complex one as its real and imaginary parts")
        rows = columns
    if not rows or not all(dtypes.is_inexact(x.dtype) for x in rows):
        raise TypeError(f"the function must return floating or complex arrays, not {returned}")
    if True in are_complex and not all(dtypes.is_complex(x.dtype) for x in (*columns, *rows)):
        raise TypeError("a function of complex arguments must be holomorphic, with no real argument or result")
    shape = (_total_size(rows), _total_size(columns))
    return type_of(Spec(Kind.SPARSE, common_dtype([x.dtype for x in rows]), shape, Layout("csr", 2, 2)))


class _SparseDerivative(DerivativeOp):
    def check(self) -> None:
        signature = callee_of(self).function_type
        fits = tuple(self.operand_types) == signature.inputs.data and self.param("arity") == len(self.operands)
        expect(fits, f"the arguments of the callee, whose type is {signature}")
        expect_types(self, [matrix_type(self.mode, self.operand_types, signature.outputs.data, self.wrt)])


JACOBIAN_OPS = {
    mode: define_op(f"ops.{mode}", _SparseDerivative, [EffectOfCallee()])
    for mode in ("sparse_jacobian", "sparse_hessian")
}
