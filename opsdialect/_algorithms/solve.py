"""The linear solve, as an op and as a primitive.

The primitive stays whole through autodiff, which differentiates it implicitly, and is expanded afterwards.
"""

from collections.abc import Sequence
from typing import Any

from opsdialect._algorithms.dense.inverses import dense_solve
from opsdialect._algorithms.direct import checked_factors, solution, substitution
from opsdialect._algorithms.krylov import CYCLES, Operator, System, solve_iteratively, unchanged
from opsdialect.dialects.ops import arithmetic, shapes
from opsdialect.dialects.ops.counts import saturated
from opsdialect.dialects.ops.declare import op
from opsdialect.dialects.ops.derivatives import stop_gradient
from opsdialect.dialects.ops.layouts import dense, expect_sparse, is_sparse, numbers_of
from opsdialect.dialects.ops.linalg import square_system
from opsdialect.dialects.ops.products import matmul
from opsdialect.dialects.ops.promotion import cast, result_dtype
from opsdialect.dialects.prim.arithmetic import abs_, complex_, conj, convert, imag, real
from opsdialect.dialects.prim.array import or_zeros, reduce, reshape, zeros_like
from opsdialect.dialects.prim.boundary import as_tensor, check, constant, extent_value, same_extent
from opsdialect.dialects.prim.elementwise import total
from opsdialect.dialects.prim.patterns import assemble, coordinates, expect_pattern, pattern_of
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import FLOAT64, INT64
from opsdialect.ir.graph import Node, Spec, Value, current_graph, expect, expect_tensor, may_equal, tensor
from opsdialect.ir.primitive import Autodiff, Body, Effect, Lowering, Tangents
from opsdialect.ir.regions import Region, Structured, own_operands, own_params
from opsdialect.transforms.linearize import Differentiation

METHODS = ("lu", *CYCLES)
_TRIANGLES = ("lower", "upper")


def _operator(values: Value, pattern: Sequence[Value], adjoint: bool) -> Operator:
    """The product with a dense matrix, or with values on a pattern."""
    matrix = assemble(*pattern, values, format="csr") if pattern else values
    if adjoint:
        matrix = arithmetic.conj(shapes.transpose(matrix))
    return lambda x: reshape(matmul(matrix, x), shape=x.shape)


class Solve(Structured):
    """The solution for the matrix, or its conjugate transpose. A region, if there is one, is the preconditioner.

    If it `allows_rounding`, a residual above `rtol` passes when rounding in the matrix's product accounts for it.
    """

    lowering, effect = Lowering.EXPANDED, Effect.MAY_FAIL
    is_algorithm = True

    def parameters(self, values: Value, b: Value, *rest: Value, **params: Any) -> list[Spec]:
        return [tensor(b.dtype, b.shape[:1])]

    def results(
        self,
        values: Value,
        b: Value,
        rtol: Value,
        maxiter: Value,
        *pattern: Value,
        regions: Sequence[Region],
        method: str,
        adjoint: bool,
        where: str,
        allows_rounding: bool = False,
    ) -> Spec:
        expect_tensor(values, b)
        expect_pattern(*pattern)
        ranks, shape = (values.rank, *(x.rank for x in pattern)), (pattern[0] if pattern else values).shape
        expect(ranks in ((2,), (1, 2)) and values.dtype.name.startswith(("float", "complex")), "a floating matrix")
        expect(b.rank in (1, 2) and b.dtype == values.dtype and may_equal(shape, b.shape[:1] * 2), "a square system")
        expect((rtol.spec, maxiter.spec) == (tensor(FLOAT64), tensor(INT64)), "a tolerance and a number of steps")
        is_known = method in METHODS or (method in _TRIANGLES and bool(pattern))
        expect(is_known and len(regions) <= 1, "a known method, and at most one preconditioner")
        for region in regions:
            gives_vector = [(x.dtype, x.rank) for x in region.results] == [(b.dtype, 1)]
            expect(gives_vector, "a preconditioner that gives a vector")
        return b.spec

    def jvp(self, node: Node, tangents: Tangents, autodiff: Autodiff) -> Value | None:
        (d_values, d_b, *_), adjoint = tangents, node.params["adjoint"]
        moved = None if d_values is None else -_operator(d_values, own_operands(node)[4:], adjoint)(node.result)
        change = total([d_b, moved])
        return None if change is None else self._again(node, change, adjoint)

    def transpose(self, node: Node, cotangent: Value, position: int) -> Value:
        return self._again(node, cotangent, not node.params["adjoint"])

    def _again(self, node: Node, b: Value, adjoint: bool) -> Value:
        values, _, *rest = own_operands(node)
        return self.build([values, b, *rest], node.params["regions"], **{**own_params(node), "adjoint": adjoint})[0]

    def expand(
        self,
        values: Value,
        b: Value,
        rtol: Value,
        maxiter: Value,
        *pattern: Value,
        regions: Sequence[Body],
        method: str,
        adjoint: bool,
        where: str,
        allows_rounding: bool = False,
    ) -> Sequence[Value]:
        with current_graph().at(where):
            if method == "lu":
                return [solution(checked_factors(values, *pattern), b, adjoint)]
            if method in _TRIANGLES:
                return [substitution(values, pattern[0], b, method == "lower", adjoint)]
            system = System(
                lambda x: _operator(values, pattern, adjoint)(x),
                _preconditioner(regions[0], adjoint) if regions else unchanged,
                (lambda x: _operator(abs_(values), pattern, adjoint)(abs_(x))) if allows_rounding else None,
            )
            name = f"the adjoint {method} solve" if adjoint else method
            return [solve_iteratively(method, system, values, b, rtol, maxiter, name)]


def _preconditioner(body: Body, adjoint: bool) -> Operator:
    def transposed(vector: Value) -> Value:
        return or_zeros(Differentiation().pull_back_at(body, [zeros_like(vector)], [vector]), [vector])[0]

    return transposed if adjoint else lambda vector: body(vector)[0]


_solve = Solve()


@op(None)
def solve(
    a: Value,
    b: Value,
    /,
    *values: Value,
    method: str = "lu",
    limits: tuple[str, ...] = (),
    trans: str = "N",
    keeps_precision: bool = False,
    regions: Sequence[Body] = (),
) -> Value:
    """The `x` with `a @ x == b`. `limits` names the further operands: "rtol", "maxiter" or both.

    `trans` is "T" for the transpose of `a`, or "H" for its adjoint. If it `keeps_precision`, that of `a` serves `b`
    too. A region is the preconditioner: it takes a vector, and yields an approximate solution.
    """
    if method not in METHODS:
        raise ValueError(f"the method is one of {', '.join(METHODS)}, not {method!r}")
    if trans not in ("N", "T", "H"):
        raise ValueError(f'trans is "N", "T" or "H", not {trans!r}')
    given = dict(zip(limits, values))
    expect(len(given) == len(limits) == len(values), "a name in limits for each operand after the second")
    expect(given.keys() <= {"rtol", "maxiter"}, "rtol or maxiter as limits")
    expect(not any(x.rank or dtypes.is_complex(x.dtype) for x in values), "real scalars as rtol and maxiter")
    expect(not regions or method != "lu", "no preconditioner for a direct method")
    is_direct_and_dense = method == "lu" and not is_sparse(a)
    a, b = (a, b) if is_direct_and_dense else square_system(a, b)
    result = result_dtype(a, b) if dtypes.is_inexact(result_dtype(a, b)) else FLOAT64
    if keeps_precision and dtypes.is_inexact(a.dtype):
        result = (
            dtypes.complex_of(dtypes.real_part(dtypes.computed_as(a.dtype))) if dtypes.is_complex(result) else a.dtype
        )
    dtype = dtypes.computed_as(result)
    rtol = cast(given.get("rtol", constant(1e-10 if dtypes.real_part(dtype) == FLOAT64 else 1e-5, FLOAT64)), FLOAT64)
    maxiter = saturated(as_tensor(given.get("maxiter", extent_value((*b.shape, 0)[0]) * 10)))
    if given:
        check((rtol >= 0) & (maxiter >= 0), ValueError, "rtol and maxiter cannot be negative or NaN")

    def preconditioner(region: Body) -> Body:
        def body(vector: Value) -> list[Value]:
            results = region(vector)
            expect(len(results) == 1 and may_equal(results[0].shape, vector.shape), "a preconditioner that keeps shape")
            expect(dtypes.is_complex(dtype) or not dtypes.is_complex(results[0].dtype), "a real preconditioner")
            same_extent(results[0].shape[0], vector.shape[0])
            return [reshape(cast(dense(results[0]), dtype), shape=vector.shape)]

        return body

    params = {"method": method, "adjoint": trans != "N", "where": current_graph().position}
    leeway = {} if method == "lu" or "rtol" in given else {"allows_rounding": True}

    def solved(b: Value) -> Value:
        operands = [
            numbers_of(cast(a, b.dtype)),
            b,
            stop_gradient(rtol),
            maxiter,
            *([pattern_of(a)] if is_sparse(a) else []),
        ]
        return _solve.build(operands, list(map(preconditioner, regions)), **params, **leeway)[0]

    b = cast(b, dtype)
    if is_direct_and_dense:
        x = dense_solve(a, conj(b) if trans == "T" else b, adjoint=trans != "N")
        return convert(conj(x) if trans == "T" else x, dtype=result)
    if method == "lu" and dtypes.is_complex(dtype) and not dtypes.is_complex(a.dtype):  # real factors serve both parts
        return convert(complex_(solved(real(b)), solved(imag(b))), dtype=result)
    return convert(conj(solved(conj(b))) if trans == "T" else solved(b), dtype=result)


@op(None)
def sparse_solve_triangular(a: Value, b: Value, /, lower: bool = True) -> Value:
    """The `x` with `a @ x == b`, by substitution. All the entries of the sparse `a` must lie in the one triangle."""
    expect_sparse(a)
    a, b = square_system(a, b)
    result = result_dtype(a, b) if dtypes.is_inexact(result_dtype(a, b)) else FLOAT64
    dtype, pattern = dtypes.computed_as(result), pattern_of(a)
    rows, columns = coordinates(pattern)[:: 1 if lower else -1]
    check(reduce(rows >= columns, combiner="min", keep=()), ValueError, "the matrix is not triangular")
    operands = [numbers_of(cast(a, dtype)), cast(b, dtype), constant(0, FLOAT64), constant(0, INT64), pattern]
    params = {"method": "lower" if lower else "upper", "adjoint": False, "where": current_graph().position}
    return convert(_solve.build(operands, [], **params)[0], dtype=result)
