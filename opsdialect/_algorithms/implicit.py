"""The primitive of the linear solves, by every method, with a stored matrix or a function.

It stays whole through autodiff, which differentiates it at its solution, and is expanded afterwards.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from opsdialect._algorithms.direct import checked_factors, solution, substitution
from opsdialect._algorithms.krylov.columns import Operator, System, largest_of_all, on_columns, unchanged
from opsdialect._algorithms.krylov.gmres import gmres
from opsdialect._algorithms.krylov.linearity import adjoint_of
from opsdialect._algorithms.krylov.lsqr import Tolerances, lsqr
from opsdialect._algorithms.krylov.preconditioners import PRECONDITIONERS
from opsdialect._algorithms.krylov.recurrences import bicgstab, conjugate_gradients, minres
from opsdialect._algorithms.krylov.restarts import Problem, solve_iteratively
from opsdialect.dialects.ops import arithmetic, shapes
from opsdialect.dialects.ops.products import matmul
from opsdialect.dialects.prim.arithmetic import abs_
from opsdialect.dialects.prim.array import full, reshape, zeros_like
from opsdialect.dialects.prim.elementwise import total
from opsdialect.dialects.prim.patterns import assemble, expect_pattern
from opsdialect.dialects.prim.region_rules import Operands, expect_like
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import FLOAT64, INT64
from opsdialect.ir.graph import Node, Spec, Value, current_graph, expect, expect_tensor, may_equal, tensor
from opsdialect.ir.primitive import Autodiff, Body, Effect, Lowering, Tangents, on_everything
from opsdialect.ir.regions import Region, Structured, own_operands, own_params

METHODS = ("lu", "cg", "minres", "bicgstab", "gmres", "lsqr")
HERMITIAN = ("cg", "minres")
_TRIANGLES = ("lower", "upper")


class Given(NamedTuple):
    """The operands. The parameter `names` says which there are, unless they are the first four or five."""

    b: Value
    rtol: Value
    maxiter: Value
    values: Value | None = None
    """Those of a stored matrix. Without them, the first region is the matrix."""
    pattern: Value | None = None
    size: Value | None = None
    """For a function, about the largest sum of a row's moduli."""
    x0: Value | None = None
    later_rtol: Value | None = None
    """That of the derivatives' solves, if it is another."""
    matrix_rtol: Value | None = None
    conlim: Value | None = None
    """These two are for LSQR."""

    @staticmethod
    def of(operands: Sequence[Any], names: Sequence[str] = (), **params: Any) -> "Given":
        names = names or _USUAL_NAMES[: len(operands)]
        expect(len(set(names)) == len(operands) and {"b", "rtol", "maxiter"} <= {*names} <= {*Given._fields}, "names")
        return Given(**dict(zip(names, operands)))

    def matrix(self, adjoint: bool) -> Value:
        assert self.values is not None
        matrix = self.values if self.pattern is None else assemble(self.pattern, self.values, format="csr")
        return arithmetic.conj(shapes.transpose(matrix)) if adjoint else matrix

    def product(self, adjoint: bool) -> Operator:
        return lambda x: reshape(matmul(self.matrix(adjoint), x), shape=x.shape)


_USUAL_NAMES = ("values", "b", "rtol", "maxiter", "pattern")


class Options(NamedTuple):
    """The parameters."""

    method: str
    adjoint: bool
    """Whether a stored matrix stands for its conjugate transpose. Regions are transposed beforehand."""
    where: str
    names: tuple[str, ...] = ()
    allows_rounding: bool = False
    """Whether a residual above `rtol` passes when rounding in the matrix's product accounts for it."""
    preconditioner: str = ""
    restart: int = 30
    reports: bool = False
    """Whether it also gives the number of steps, and for LSQR the reason for stopping and two estimates."""


def column_like(x: Value) -> Value:
    return full(x.shape[:1], 0, x.dtype)


class Solve(Structured):
    """The solution for `b`. The regions are the matrix, unless that is stored, and then the preconditioner, if any.

    Those of LSQR are the matrix and its adjoint.
    """

    lowering, effect = Lowering.EXPANDED, Effect.MAY_FAIL
    is_algorithm = True
    dependence = on_everything

    def of(self, given: Given, regions: Sequence[Body], options: Options) -> tuple[Value, ...]:
        present = {name: x for name, x in given._asdict().items() if x is not None}
        is_usual = "values" in present and present.keys() <= {*_USUAL_NAMES} and not regions
        names = tuple(name for name in (_USUAL_NAMES if is_usual else Given._fields) if name in present)
        chosen = options._replace(names=() if is_usual else names)._asdict().items()
        params = {key: value for key, value in chosen if value != Options._field_defaults.get(key)}
        return self.build([present[name] for name in names], regions, **params)

    def parameters(self, *operands: Value, regions: Sequence[Region], **params: Any) -> list[Spec]:
        given = Given.of(operands, **params)
        like = given.b if regions or given.x0 is None else given.x0
        return [tensor(like.dtype, like.shape[:1])]

    def results(self, *operands: Value, regions: Sequence[Region], **params: Any) -> list[Spec]:
        given, options = Given.of(operands, **params), Options(**params)
        b, x = given.b, given.b if given.x0 is None else given.x0
        expect_tensor(b, x)
        expect(b.rank in (1, 2) and dtypes.is_inexact(b.dtype), "a floating vector or matrix")
        expect(x.dtype == b.dtype and x.rank == b.rank and may_equal(x.shape[1:], b.shape[1:]), "an x0 that fits b")
        limits = [given.rtol, given.later_rtol, given.matrix_rtol, given.conlim]
        expect(all(limit is None or limit.spec == tensor(FLOAT64) for limit in limits), "float64 tolerances")
        expect(given.maxiter.spec == tensor(INT64), "a number of steps")
        is_known = options.method in METHODS or (options.method in _TRIANGLES and given.pattern is not None)
        expect(is_known and options.restart > 0, "a known method, and a positive restart")
        report = [tensor(INT64)]
        if options.method == "lsqr":
            are_given = all(x is not None for x in (given.x0, given.matrix_rtol, given.conlim))
            expect(are_given and len(regions) == 2, "x0, matrix_rtol, conlim and two regions")
            report += [tensor(INT64, b.shape[1:]), *[tensor(dtypes.real_part(b.dtype), b.shape[1:])] * 2]
        else:
            _expect_square(given, len(regions), options)
        for region, like in zip(regions, (b, x)):
            expect_like(region.results, [tensor(like.dtype, like.shape[:1])])
        return [x.spec, *report * options.reports]

    def jvp(self, node: Node, tangents: Tangents, autodiff: Autodiff) -> Tangents:
        """`dx = solve(db - dA @ x)`. A least-squares solution also moves with the matrix's range and null space."""
        own, options, regions = own_operands(node), Options(**own_params(node)), node.params["regions"]
        given, change, x = Given.of(own, options.names), Given.of(tangents[: len(own)], options.names), node.result
        if any(dtypes.is_inexact(estimate.dtype) and autodiff.readers_of(estimate) for estimate in node.results[1:]):
            raise TypeError("the estimates anorm and acond of lsqr have no derivative")
        captured = Operands.moved_by(node, tangents).captured_tangents(tangents)

        def moved(region: Region, vectors: Value) -> Value | None:
            moving = {value: tangent for value, tangent in captured.items() if value in {*region.captures}}

            def product(*variables: Value) -> list[Value]:
                return [on_columns(partial(region, captures=dict(zip(moving, variables))))(vectors)]

            return autodiff.moved(product, list(moving), list(moving.values()))[0] if moving else None

        if given.values is None:
            of_matrix = moved(regions[0], x)
        else:
            of_matrix = (
                None if change.values is None else given._replace(values=change.values).product(options.adjoint)(x)
            )
        terms, free = [change.b, None if of_matrix is None else -of_matrix], None
        if options.method == "lsqr":
            assert given.x0 is not None
            free, multiply = change.x0, on_columns(regions[0])
            if (of_range := moved(regions[1], given.b - multiply(x))) is not None:
                free = total([free, moved(regions[1], self._again(node, x - given.x0, flips=True))])
                terms.append(self._again(node, of_range, flips=True))
            if free is not None:
                terms += autodiff.moved(lambda z: [multiply(z)], [zeros_like(x)], [-free])
        b = total(terms)
        return [None if b is None else total([free, self._again(node, b, flips=False)])]

    def transpose(self, node: Node, cotangent: Value, position: int) -> Value:
        return self._again(node, cotangent, flips=True)

    def _again(self, node: Node, b: Value, flips: bool) -> Value:
        """A solve for another `b` from zero, with the adjoint if it `flips`."""
        options, regions = Options(**own_params(node)), list[Body](node.params["regions"])
        given, x0 = Given.of(own_operands(node), options.names), None
        regions = _as_applied(regions, b, options)
        if options.method == "lsqr":
            x0, regions = zeros_like(given.b if flips else node.result), regions[:: -1 if flips else 1]
        elif flips:  # the preconditioner of a Hermitian method is its own adjoint
            count = int(given.values is None) if options.method in HERMITIAN else len(regions)
            regions[:count] = [adjoint_of(region, column_like(b)) for region in regions[:count]]
        rtol = given.rtol if given.later_rtol is None else given.later_rtol
        again = given._replace(b=b, x0=x0, rtol=rtol, later_rtol=None)
        return self.of(again, regions, options._replace(adjoint=options.adjoint != flips, reports=False))[0]

    def expand(self, *operands: Value, regions: Sequence[Body], **params: Any) -> Sequence[Value]:
        given, options = Given.of(operands, **params), Options(**params)
        with current_graph().at(options.where):
            if options.method in _TRIANGLES:
                assert given.values is not None and given.pattern is not None
                return [substitution(given.values, given.pattern, given.b, options.method == "lower", options.adjoint)]
            if options.method == "lu":
                assert given.values is not None
                pattern = [] if given.pattern is None else [given.pattern]
                return [solution(checked_factors(given.values, *pattern), given.b, options.adjoint)]
            results = _iterate(given, list(map(on_columns, _as_applied(regions, given.b, options))), options)
            return results if options.reports else results[:1]


def _as_applied(regions: Sequence[Body], b: Value, options: Options) -> list[Body]:
    """Without `names`, as in version 0.1.0, the preconditioner of an adjoint solve is still to be transposed."""
    return [adjoint_of(x, column_like(b)) if options.adjoint and not options.names else x for x in regions]


def _expect_square(given: Given, regions: int, options: Options) -> None:
    b, values, pattern = given.b, given.values, [] if given.pattern is None else [given.pattern]
    expect(given.x0 is None or may_equal(given.x0.shape, b.shape), "an x0 that fits b")
    preconditioners = regions - (values is None) + bool(options.preconditioner)
    expect(preconditioners in (0, 1), "a matrix, and at most one preconditioner")
    expect(options.preconditioner in ("", *PRECONDITIONERS), "a known preconditioner")
    expect(options.preconditioner != "amg" or bool(pattern), 'a sparse matrix for M="amg"')
    is_plain = not (regions or preconditioners or options.reports)
    expect(is_plain or options.method not in ("lu", *_TRIANGLES), "only a stored matrix for a direct method")
    if values is None:
        is_sized = given.size is not None and given.size.spec == tensor(dtypes.real_part(b.dtype))
        expect(is_sized and not options.preconditioner, "a size, and no preconditioner that needs a stored matrix")
        return
    expect_tensor(values)
    expect_pattern(*pattern)
    ranks, shape = (values.rank, *(x.rank for x in pattern)), (pattern[0] if pattern else values).shape
    expect(ranks in ((2,), (1, 2)) and values.dtype == b.dtype, "a matrix with the dtype of b")
    expect(may_equal(shape, b.shape[:1] * 2), "a square system")


def _iterate(given: Given, functions: Sequence[Operator], options: Options) -> Sequence[Value]:
    method, adjoint, size = options.method, options.adjoint, given.size
    name = f"the adjoint {method} solve" if adjoint else method
    if method == "lsqr":
        assert given.x0 is not None and given.matrix_rtol is not None and given.conlim is not None
        tolerances = Tolerances(given.matrix_rtol, given.rtol, given.conlim)
        return lsqr(functions[0], functions[1], given.b, given.x0, tolerances, given.maxiter, name)

    def magnitudes(x: Value) -> Value:
        return (
            abs_(x) * size
            if given.values is None
            else given._replace(values=abs_(given.values)).product(adjoint)(abs_(x))
        )

    multiply, *preconditioners = functions if given.values is None else [given.product(adjoint), *functions]
    precondition = preconditioners[0] if preconditioners else unchanged
    if options.preconditioner:
        is_hermitian = method in HERMITIAN  # then one preconditioner serves both solves
        precondition = PRECONDITIONERS[options.preconditioner](given.matrix(adjoint and not is_hermitian), is_hermitian)
    size = size if given.values is None else largest_of_all(given.values)
    assert size is not None
    system, allowance = System(multiply, precondition), magnitudes if options.allows_rounding else None
    problem = Problem(system, given.b, given.x0, size, bool(preconditioners), allowance)
    cycle = _CYCLES.get(method) or partial(gmres, restart=options.restart)
    return solve_iteratively(cycle, problem, given.rtol, given.maxiter, name)


_CYCLES = {"cg": conjugate_gradients, "minres": minres, "bicgstab": bicgstab}
solve = Solve()
