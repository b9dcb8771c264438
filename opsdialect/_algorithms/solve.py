"""The ops of the linear solves. Their further operands are named in `limits`:

rtol, maxiter   when to stop
atol            a residual that is small enough whatever `b` is; for LSQR, the matrix's relative error
x0              where to start
damp, conlim    for LSQR, the weight of the distance from `x0`, and the largest condition number
"""

from collections.abc import Mapping, Sequence

import numpy as np

from opsdialect._algorithms import implicit
from opsdialect._algorithms.dense.inverses import dense_solve
from opsdialect._algorithms.implicit import HERMITIAN, METHODS, Given, Options, column_like
from opsdialect._algorithms.krylov.columns import largest_of_all, norm_of_any_scale
from opsdialect._algorithms.krylov.linearity import adjoint_of, size_if_linear, vector_function
from opsdialect._algorithms.krylov.preconditioners import PRECONDITIONERS
from opsdialect.dialects.ops.counts import saturated
from opsdialect.dialects.ops.declare import op
from opsdialect.dialects.ops.derivatives import stop_gradient
from opsdialect.dialects.ops.layouts import dense, expect_sparse, is_sparse, numbers_of
from opsdialect.dialects.ops.linalg import square_system
from opsdialect.dialects.ops.promotion import cast, result_dtype
from opsdialect.dialects.prim.arithmetic import complex_, conj, convert, imag, maximum, minimum, real, where
from opsdialect.dialects.prim.array import reduce, reshape
from opsdialect.dialects.prim.boundary import as_tensor, check, constant, extent_value, same_extent
from opsdialect.dialects.prim.patterns import coordinates, pattern_of
from opsdialect.dialects.prim.windows import concat
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import FLOAT64, INT64
from opsdialect.ir.graph import Shape, Value, current_graph, expect, may_equal
from opsdialect.ir.primitive import Body

_LIMITS = ("rtol", "maxiter", "atol", "x0")
_OF_LSQR = ("damp", "conlim")


def _by_name(limits: Sequence[str], values: Sequence[Value], method: str) -> dict[str, Value]:
    if method not in METHODS:
        raise ValueError(f"the method is one of {', '.join(METHODS)}, not {method!r}")
    named = dict(zip(limits, values))
    expect(len(named) == len(limits) == len(values), "a name in limits for each operand after the second")
    known = _LIMITS[:2] if method == "lu" else _LIMITS + _OF_LSQR * (method == "lsqr")
    if unknown := [name for name in named if name not in known]:
        raise ValueError(f"the method {method} takes no {unknown[0]}")
    for name in named.keys() - {"x0"}:
        expect(not named[name].rank and not dtypes.is_complex(named[name].dtype), f"a real scalar as {name}")
    return named


def _fitted(x0: Value, b: Value, shape: Shape) -> Value:
    if not may_equal(x0.shape, shape):
        raise ValueError(f"x0 must have the solution's shape, {shape}, not {x0.shape}")
    expect(dtypes.is_complex(b.dtype) or not dtypes.is_complex(x0.dtype), "a real x0 for a real system")
    for extents in zip(x0.shape, shape):
        same_extent(*extents)
    return reshape(cast(dense(x0), b.dtype), shape=shape)


def _tolerance(x: Value) -> Value:
    tolerance: Value = stop_gradient(cast(as_tensor(x), FLOAT64))
    return tolerance


def _with_limits(b: Value, named: Mapping[str, Value], unknowns: Shape) -> Given:
    rtol = _tolerance(named.get("rtol", constant(1e-10 if dtypes.real_part(b.dtype) == FLOAT64 else 1e-5, FLOAT64)))
    maxiter = saturated(as_tensor(named.get("maxiter", extent_value((*unknowns, 0)[0]) * 10)))
    if named.keys() & {"rtol", "maxiter"}:
        check((rtol >= 0) & (maxiter >= 0), ValueError, "rtol and maxiter cannot be negative or NaN")
    if "atol" in named:
        check(named["atol"] >= 0, ValueError, "atol cannot be negative or NaN")
    return Given(b, rtol, maxiter)


def _for_a_square(b: Value, named: Mapping[str, Value]) -> Given:
    """An absolute tolerance becomes a relative one. The derivatives take that only as far as a third of the digits."""
    given = _with_limits(b, named, b.shape)
    if "x0" in named:
        given = given._replace(x0=_fitted(stop_gradient(named["x0"]), b, b.shape))
    if "atol" in named:
        atol, length = _tolerance(named["atol"]), _tolerance(largest_of_all(norm_of_any_scale(b)))
        share = where(atol == 0, 0, minimum(atol / length, float(np.finfo(b.dtype).max)))
        later = maximum(given.rtol, minimum(share, float(np.finfo(b.dtype).eps) ** (1 / 3)))
        given = given._replace(rtol=maximum(given.rtol, share), later_rtol=later)
    return given


def _options(method: str, named: Mapping[str, Value], allows_rounding: bool, restart: int, reports: bool) -> Options:
    if type(restart) is not int or restart < 1:
        raise ValueError(f"restart is a positive integer, not {restart!r}")
    allows_rounding = method not in ("lu", "lsqr") and (allows_rounding or "rtol" not in named)
    return Options(method, False, current_graph().position, (), allows_rounding, "", restart, reports)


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
    preconditioner: str = "",
    allows_rounding: bool = False,
    restart: int = 30,
    reports: bool = False,
    regions: Sequence[Body] = (),
) -> Value | Sequence[Value]:
    """The `x` with `a @ x == b`. `limits` names the further operands: "rtol", "maxiter", "atol" or "x0".

    `trans` is "T" for the transpose of `a`, or "H" for its adjoint. If it `keeps_precision`, that of `a` serves `b`
    too. The `preconditioner` is "jacobi" or "amg", or else a region that takes a vector and yields an approximate
    solution. If it `allows_rounding`, a given `rtol` is no stricter than the default one. If it `reports`, it also
    gives the number of steps.
    """
    named = _by_name(limits, values, method)
    if trans not in ("N", "T", "H"):
        raise ValueError(f'trans is "N", "T" or "H", not {trans!r}')
    if preconditioner not in ("", *PRECONDITIONERS):
        raise ValueError(f'M is "jacobi", "amg", a matrix or a function, not {preconditioner!r}')
    expect(method != "lsqr", "ops.solve_function for lsqr")
    expect(not (regions or preconditioner or reports) or method != "lu", "no preconditioner for a direct method")
    is_direct_and_dense = method == "lu" and not is_sparse(a)
    a, b = (a, b) if is_direct_and_dense else square_system(a, b)
    result = result_dtype(a, b) if dtypes.is_inexact(result_dtype(a, b)) else FLOAT64
    if keeps_precision and dtypes.is_inexact(a.dtype):
        result = (
            dtypes.complex_of(dtypes.real_part(dtypes.computed_as(a.dtype))) if dtypes.is_complex(result) else a.dtype
        )
    b, turned = cast(b, dtypes.computed_as(result)), conj if trans == "T" else lambda x: x
    given = _for_a_square(b, named)
    options = _options(method, named, allows_rounding, restart, reports)
    options = options._replace(adjoint=trans != "N", preconditioner=preconditioner)
    bodies = [vector_function(region, column_like(b), "a preconditioner") for region in regions]
    if options.adjoint and method not in HERMITIAN:
        bodies = [adjoint_of(body, column_like(b)) for body in bodies]

    def solved(b: Value) -> tuple[Value, ...]:
        numbers, pattern = numbers_of(cast(a, b.dtype)), pattern_of(a) if is_sparse(a) else None
        x0 = None if given.x0 is None else turned(given.x0)
        return implicit.solve.of(given._replace(b=b, x0=x0, values=numbers, pattern=pattern), bodies, options)

    if is_direct_and_dense:
        return convert(turned(dense_solve(a, turned(b), adjoint=options.adjoint)), dtype=result)
    if (
        method == "lu" and dtypes.is_complex(b.dtype) and not dtypes.is_complex(a.dtype)
    ):  # real factors serve both parts
        return convert(complex_(*solved(real(b)), *solved(imag(b))), dtype=result)
    x, *report = solved(turned(b))
    return [convert(turned(x), dtype=result), *report]


@op(None)
def solve_function(
    b: Value,
    /,
    *values: Value,
    method: str = "cg",
    limits: tuple[str, ...] = (),
    allows_rounding: bool = False,
    restart: int = 30,
    reports: bool = False,
    regions: Sequence[Body] = (),
) -> Sequence[Value]:
    """As `solve`, where the matrix is the first region: a linear function of a vector. A second is the preconditioner.

    The method "lsqr" needs an "x0", which gives the number of unknowns, and takes "damp" and "conlim" too. It `reports`
    the steps, SciPy's `istop`, and estimates of the matrix's norm and of its condition number.
    """
    named, b = _by_name(limits, values, method), dense(b)
    if method == "lu":
        raise TypeError('a direct method needs a stored matrix; for a function, choose one such as method="gmres"')
    expect(b.rank in (1, 2), "a vector or a matrix as b")
    expect(dtypes.is_inexact(b.dtype) and dtypes.computed_as(b.dtype) == b.dtype, "b in single or double precision")
    expect(len(regions) in ((1,) if method == "lsqr" else (1, 2)), "a matrix, and for lsqr no preconditioner")
    bodies = [vector_function(x, column_like(b), what) for x, what in zip(regions, ("a function", "a preconditioner"))]
    options = _options(method, named, allows_rounding, restart, reports)
    if method == "lsqr":
        return _least_squares(bodies[0], b, named, options)
    given = _for_a_square(b, named)._replace(size=size_if_linear(bodies[0], column_like(b)))
    return implicit.solve.of(given, bodies, options)


def _least_squares(function: Body, b: Value, named: Mapping[str, Value], options: Options) -> Sequence[Value]:
    """Damping is more rows of the matrix."""
    expect("x0" in named and named["x0"].rank == b.rank, "an x0 with as many axes as b")
    x0 = _fitted(named["x0"], b, (named["x0"].shape[0], *b.shape[1:]))
    size_if_linear(function, column_like(x0))

    def damping(x: Value) -> Value:
        return x * cast(as_tensor(named["damp"]), dtypes.real_part(b.dtype))

    def forward(x: Value) -> Sequence[Value]:
        return [concat(*function(x), damping(x), axis=0)] if "damp" in named else function(x)

    given = _with_limits(concat(b, damping(x0), axis=0) if "damp" in named else b, named, x0.shape)
    matrix_rtol, conlim = (
        _tolerance(named.get("atol", given.rtol)),
        _tolerance(named.get("conlim", constant(0, FLOAT64))),
    )
    given = given._replace(x0=x0, matrix_rtol=matrix_rtol, conlim=conlim)
    return implicit.solve.of(given, [forward, adjoint_of(forward, column_like(x0))], options)


@op(None)
def sparse_solve_triangular(a: Value, b: Value, /, lower: bool = True) -> Value:
    """The `x` with `a @ x == b`, by substitution. All the entries of the sparse `a` must lie in the one triangle."""
    expect_sparse(a)
    a, b = square_system(a, b)
    result = result_dtype(a, b) if dtypes.is_inexact(result_dtype(a, b)) else FLOAT64
    dtype, pattern = dtypes.computed_as(result), pattern_of(a)
    rows, columns = coordinates(pattern)[:: 1 if lower else -1]
    check(reduce(rows >= columns, combiner="min", keep=()), ValueError, "the matrix is not triangular")
    given = Given(cast(b, dtype), constant(0, FLOAT64), constant(0, INT64), numbers_of(cast(a, dtype)), pattern)
    options = Options("lower" if lower else "upper", False, current_graph().position)
    return convert(implicit.solve.of(given, [], options)[0], dtype=result)
