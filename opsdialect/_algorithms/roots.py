"""The root of a function, as an op and as a primitive that is differentiated at the root, and not through the steps.

Complex unknowns count as their real and imaginary parts in turn, so the function need not be holomorphic.
"""

from collections.abc import Sequence

from opsdialect._algorithms.newton import Limits, as_suits, newton
from opsdialect._algorithms.solve import solve
from opsdialect.dialects.ops.counts import saturated
from opsdialect.dialects.ops.declare import op
from opsdialect.dialects.ops.layouts import dense
from opsdialect.dialects.ops.promotion import cast
from opsdialect.dialects.prim.arithmetic import complex_, imag, real
from opsdialect.dialects.prim.array import reshape, size_of
from opsdialect.dialects.prim.boundary import as_tensor, check, same_extent
from opsdialect.dialects.prim.convergence import converged
from opsdialect.dialects.prim.region_rules import Operands, Regions, expect_like, scattered
from opsdialect.dialects.prim.windows import concat, slice_
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import INT64
from opsdialect.ir.graph import Node, Spec, Value, current_graph, expect, may_equal, tensor
from opsdialect.ir.primitive import Autodiff, Body, Lowering, Tangents, on_everything
from opsdialect.ir.regions import PulledBack
from opsdialect.transforms.jacobians import dense_jacobian, sparse_jacobian
from opsdialect.transforms.linearize import fresh_variable

MOST_DENSE_UNKNOWNS = 32
"""So few are solved for with a dense Jacobian, whatever its pattern."""


class AtRoot(PulledBack):
    """The first region takes a start, and yields a root of the second and the number of steps. They are real vectors.

    The root moves so that the second region stays zero. The rules use the root itself, so they serve at any order.
    """

    lowering, running_regions = Lowering.EXPANDED, 1
    dependence = on_everything

    def parameters(self, start: Value, *, regions: Regions, where: str) -> list[Spec]:
        return [start.spec]

    def results(self, start: Value, *, regions: Regions, where: str) -> list[Spec]:
        expect(len(regions) == 2 and start.rank == 1 and dtypes.kind(start.dtype) == "f", "a real vector, two regions")
        expect_like(regions[0].results, [start.spec, tensor(INT64)])
        expect_like(regions[1].results, [start.spec])
        return [start.spec, tensor(INT64)]

    def expand(self, start: Value, *, regions: Sequence[Body], where: str) -> Sequence[Value]:
        return regions[0](start)

    def jvp(self, node: Node, tangents: Tangents, autodiff: Autodiff) -> Tangents:
        residual = node.params["regions"][1]
        captured = Operands.moved_by(node, tangents).captured_tangents(tangents)
        moving = {x: captured[x] for x in residual.captures if x in captured}
        return [self._undone(node, autodiff.forward(residual, [node.result], {}, moving)[1][0], "N")] if moving else []

    def pull_back(self, node: Node, active: Sequence[bool], cotangents: Tangents, autodiff: Autodiff) -> Tangents:
        residual, (cotangent, _) = node.params["regions"][1], cotangents
        moving = {n: x for n, x in Operands(node, active).captured.items() if x in {*residual.captures}}
        seeds = [self._undone(node, cotangent, "H") if moving and cotangent is not None else None]
        found = autodiff.backward(residual, [node.result], [], {x: x for x in moving.values()}, seeds)
        return scattered(len(node.operands), moving, found)

    def _undone(self, node: Node, change: Value, trans: str) -> Value:
        """Minus the solution for the Jacobian at the root."""
        x = fresh_variable(node.result)
        (f,) = node.params["regions"][1](x)
        is_small = isinstance(size := x.shape[0], int) and size <= MOST_DENSE_UNKNOWNS
        with current_graph().at(node.params["where"]):
            jacobian = dense_jacobian(x, f) if is_small else sparse_jacobian([x], [f])
            return as_suits(jacobian, -change, lambda matrix, b: _first(solve(matrix, b, trans=trans)))


def _first(results: Value | Sequence[Value]) -> Value:
    return results if isinstance(results, Value) else results[0]


at_root = AtRoot()


def _as_vector(x: Value) -> Value:
    column = reshape(x, shape=(size_of(x.shape), 1))
    parts = concat(real(column), imag(column), axis=1) if dtypes.is_complex(x.dtype) else column
    return reshape(parts, shape=(size_of(parts.shape),))


def _shaped_like(like: Value, vector: Value) -> Value:
    if dtypes.is_complex(like.dtype):
        vector = complex_(*(slice_(vector, starts=(n,), steps=(2,), shape=(size_of(like.shape),)) for n in (0, 1)))
    return reshape(vector, shape=like.shape)


@op(None)
def root(
    x0: Value, xtol: Value, fatol: Value, ftol: Value, maxiter: Value, /, *, regions: Sequence[Body] = ()
) -> Sequence[Value]:
    """An `x` at which the first region is zero, and the number of Newton's steps from `x0`.

    The second region gives the Jacobian for those steps, dense or sparse, for the real and imaginary parts in turn.
    """
    x0 = dense(x0)
    expect(len(regions) == 2, "a function and its Jacobian")
    expect(dtypes.is_inexact(x0.dtype) and dtypes.computed_as(x0.dtype) == x0.dtype, "single or double precision")
    expect(not any(x.rank or dtypes.is_complex(x.dtype) for x in (xtol, fatol, ftol, maxiter)), "real scalar limits")
    start, where = _as_vector(x0), current_graph().position
    xtol, fatol, ftol = (cast(as_tensor(x), start.dtype) for x in (xtol, fatol, ftol))
    limits = Limits(xtol, fatol, ftol, saturated(as_tensor(maxiter)))
    are_valid = (limits.xtol >= 0) & (limits.fatol >= 0) & (limits.ftol >= 0) & (limits.maxiter >= 0)
    check(are_valid, ValueError, "the tolerances and maxiter cannot be negative or NaN")

    def residual(x: Value) -> Value:
        results = regions[0](_shaped_like(x0, x))
        expect(len(results) == 1 and results[0].dtype == x0.dtype, "a function that keeps the dtype of x0")
        sizes = size_of(results[0].shape), size_of(x0.shape)
        if not may_equal(sizes[:1], sizes[1:]):
            raise ValueError(f"the function gives {sizes[0]} equations for {sizes[1]} unknowns")
        same_extent(*sizes)
        return reshape(_as_vector(dense(results[0])), shape=start.shape)

    def jacobian_at(x: Value) -> Value:
        results = regions[1](_shaped_like(x0, x))
        if len(results) != 1 or results[0].dtype != x.dtype or not may_equal(results[0].shape, x.shape * 2):
            raise ValueError(f"expected a Jacobian like {tensor(x.dtype, x.shape * 2)}")
        for extent in results[0].shape:
            same_extent(extent, x.shape[0])
        return results[0]

    def search(start: Value) -> list[Value]:
        last, left = newton(residual, jacobian_at, start, limits)
        x = converged(_shaped_like(x0, last.x), last.is_solved, "Newton's method", left, last.steps)
        return [reshape(_as_vector(x), shape=start.shape), last.steps]

    x, steps = at_root.build([start], [search, lambda x: [residual(x)]], where=where)
    return _shaped_like(x0, x), steps
