"""The ops `eigsh`, `eigs` and `svds`.

The attribute `given` names each operand, as SciPy names its arguments. `functions` names each region, which stands for
a matrix: it takes a vector, and yields the product. Where there are regions, `v0` gives their length and their dtype.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from opsdialect._algorithms.dense.stacks import adjoint, as_given, floating_dtype, least
from opsdialect._algorithms.eigen.maps import Function, Map, are_stored, as_body, iterated, product, solved
from opsdialect._algorithms.eigen.pairs import eigenpairs, rows_of, singular_triplets
from opsdialect._algorithms.eigen.searching import Settings
from opsdialect._algorithms.krylov.linearity import size_if_linear
from opsdialect.dialects.ops import arithmetic, shapes
from opsdialect.dialects.ops.counts import saturated
from opsdialect.dialects.ops.declare import op
from opsdialect.dialects.ops.layouts import dense, is_sparse, without_trailing_axes
from opsdialect.dialects.ops.promotion import cast, result_dtype
from opsdialect.dialects.prim.arithmetic import abs_, convert
from opsdialect.dialects.prim.array import full, reshape
from opsdialect.dialects.prim.boundary import as_tensor, check, constant, extent_value, same_extent
from opsdialect.dialects.prim.eigen_calls import inverts
from opsdialect.dialects.prim.markers import stop_gradient
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import FLOAT64, DType
from opsdialect.ir.graph import Extent, Shape, Value, current_graph, expect, may_equal
from opsdialect.ir.primitive import Body

_MAPS, _SETTINGS = ("A", "M", "Minv", "OPinv"), ("sigma", "v0", "tol", "maxiter")


def _expect_one_of(name: str, word: Any, choices: Sequence[str]) -> None:
    if word not in choices:
        raise ValueError(f"{name} is one of {', '.join(choices)}, not {word!r}")


class _Arguments:
    def __init__(
        self, values: Sequence[Value], given: Sequence[str], functions: Sequence[str], regions: Sequence[Body]
    ):
        self.values, self.bodies = dict(zip(given, values)), dict(zip(functions, regions))
        self.names = {*given, *functions}
        is_complete = (len(given), len(functions)) == (len(values), len(regions))
        expect(is_complete and len(self.names) == len(given) + len(functions), "a name for each operand and region")
        expect("A" in self.names and (not regions or "v0" in given), "A, and with any regions, v0")
        typed = [x for name, x in self.values.items() if name in ("A", "M") or (name == "v0" and regions)]
        self.given_dtype = floating_dtype(result_dtype(*typed))
        self.dtype = dtypes.computed_as(self.given_dtype)
        for name in self.values.keys() & _MAPS:
            if self.values[name].rank != 2:
                raise ValueError(f"expected a matrix as {name}; vmap takes batches")

    def expect_only(self, *names: str) -> None:
        expect(self.names <= {*names} and self.bodies.keys().isdisjoint(_SETTINGS), f"no more than {', '.join(names)}")

    def fitted(self, name: str, x: Value, shape: Shape) -> Value:
        if not may_equal(x.shape, shape):
            raise ValueError(f"{name} must have the shape {shape}, not {x.shape}")
        if dtypes.is_complex(x.dtype) and not dtypes.is_complex(self.dtype):
            raise TypeError(f"{name} is complex, and the problem is real")
        for extents in zip(x.shape, shape):
            same_extent(*extents)
        return without_trailing_axes(cast(x, self.dtype)) if is_sparse(x) else reshape(cast(x, self.dtype), shape=shape)

    def map(self, name: str, shape: Shape) -> Map:
        if not (body := self.bodies.get(name)):
            return self.fitted(name, self.values[name], shape) if name in self.values else None
        function = Function(lambda x: self.fitted(f"{name} @ x", dense(body(x)[0]), shape[:1]), self.dtype, shape[0])
        size_if_linear(as_body(function), full(shape[1:], 0, self.dtype))
        return function

    def number(self, name: str, default: Value, dtype: DType) -> Value:
        x = dense(self.values.get(name, default))
        if x.rank or (dtypes.is_complex(x.dtype) and not dtypes.is_complex(dtype)):
            raise TypeError(f"expected a {'real ' * (not x.rank)}number as {name}")
        return stop_gradient(saturated(x) if dtypes.is_integer(dtype) else cast(x, dtype))

    def settings(self, size: Extent, k: int, sigma_dtype: DType = FLOAT64) -> Settings:
        expect(type(k) is int, "an integer as k, which is known when the function is traced")
        message = "k must be from 1 to the size {}"
        check((extent_value(size) >= k) & (extent_value(k) > 0), ValueError, f"{message}, not {k}", size)
        start = self.fitted("v0", dense(self.values.get("v0", full((size,), 0, self.dtype))), (size,))
        tol = self.number("tol", constant(0, FLOAT64), FLOAT64)
        maxiter = self.number("maxiter", as_tensor(extent_value(size * 10)), dtypes.INT64)
        if self.names & {"tol", "maxiter"}:
            check((tol >= 0) & (maxiter > 0), ValueError, "tol cannot be negative or NaN, and maxiter must be positive")
        sigma = none = full((0,), 0, FLOAT64)
        if "sigma" in self.names:
            sigma = self.number("sigma", none, sigma_dtype)
            check(abs_(sigma) < np.inf, ValueError, "sigma must be finite")
        return Settings(stop_gradient(start), none, reshape(sigma, shape=(int(sigma is not none),)), tol, maxiter)


def _inverse(a: Map, m: Map, settings: Settings, which: str, is_hermitian: bool) -> Map:
    """What the search needs, where the user gives none. It factorises shifted matrices itself."""
    start, sigma = settings.start, settings.sigma

    def of_mass(b: Value) -> Value:
        method = "cg" if is_hermitian else "gmres"
        return solved(m, b) if isinstance(m, Value) else iterated(lambda x: product(m, x), b, method)

    def of_shifted(b: Value) -> Value:
        shift, method = convert(reshape(sigma, shape=()), dtype=b.dtype), "minres" if is_hermitian else "gmres"
        return iterated(lambda x: product(a, x) - shift * product(m, x), b, method)

    if not inverts(sigma.shape, which):
        return None if m is None else Function(of_mass, start.dtype, start.shape[0])
    return None if are_stored(a, m) else Function(of_shifted, start.dtype, start.shape[0])


def _eigenpairs(
    given: _Arguments, k: int, which: str, ncv: int, is_hermitian: bool, part: str = ""
) -> tuple[Value, ...]:
    given.expect_only(*_MAPS, *_SETTINGS)
    for name, needed in ("OPinv", "sigma"), ("Minv", "M"):
        if name in given.names and needed not in given.names:
            raise ValueError(f"{name} is of use only with {needed}")
    if {"Minv", "sigma"} <= given.names:
        raise ValueError("Minv is of use only without sigma")
    if which == "SM" and "OPinv" in given.names:
        raise ValueError('with sigma, "SM" means the eigenvalues farthest from it, for which OPinv is of no use')
    if which == "SM" and not given.bodies and given.names.isdisjoint(("sigma", "Minv")):
        given.values["sigma"], given.names, which = constant(0, FLOAT64), {*given.names, "sigma"}, "LM"
    size = (*given.values["A" if "A" in given.values else "v0"].shape, 0)[0]
    a, m, *inverses = (given.map(name, (size, size)) for name in _MAPS)
    is_complex = "sigma" in given.names and dtypes.is_complex(given.values["sigma"].dtype) and not is_hermitian
    settings = given.settings(size, k, dtypes.complex_of(FLOAT64) if is_complex else FLOAT64)
    if is_complex and not dtypes.is_complex(given.dtype):
        if given.bodies or "OPinv" in given.names or which == "SM":
            raise TypeError('with an operator, OPinv or "SM", a complex sigma needs a complex problem')
        part = part or "r"
    elif part == "i" or (part and ("sigma" not in given.names or dtypes.is_complex(given.dtype))):
        raise ValueError("OPpart is of use only for a real problem with a complex sigma")
    else:
        part = ""
    inverse = next((x for x in inverses if x is not None), None)
    maps = a, m, _inverse(a, m, settings, which, is_hermitian) if inverse is None else inverse
    params = {"k": k, "which": which, "is_hermitian": is_hermitian, "part": part, "ncv": ncv}
    return eigenpairs.of(settings, maps, **params, where=current_graph().position)[:2]


@op(None)
def eigsh(
    *values: Value,
    k: int,
    given: tuple[str, ...] = ("A",),
    which: str = "LM",
    ncv: int = 0,
    functions: tuple[str, ...] = (),
    regions: Sequence[Body] = (),
) -> tuple[Value, ...]:
    """`k` eigenvalues of a Hermitian problem, ascending, and their vectors."""
    _expect_one_of("which", which, ("LM", "SM", "LA", "SA", "BE"))
    arguments = _Arguments(values, given, functions, regions)
    return as_given(arguments.given_dtype, *_eigenpairs(arguments, k, which, ncv, True))


@op(None)
def eigs(
    *values: Value,
    k: int,
    given: tuple[str, ...] = ("A",),
    which: str = "LM",
    ncv: int = 0,
    part: str = "",
    functions: tuple[str, ...] = (),
    regions: Sequence[Body] = (),
) -> tuple[Value, ...]:
    """`k` eigenvalues, those that suit `which` best first, and their vectors. `part` is SciPy's `OPpart`."""
    _expect_one_of("which", which, ("LM", "SM", "LR", "SR", "LI", "SI"))
    _expect_one_of("OPpart", part or "r", ("r", "i"))
    return _eigenpairs(_Arguments(values, given, functions, regions), k, which, ncv, False, part)


@op(None)
def svds(
    *values: Value,
    k: int,
    given: tuple[str, ...] = ("A",),
    which: str = "LM",
    ncv: int = 0,
    shape: Any = None,
    functions: tuple[str, ...] = (),
    regions: Sequence[Body] = (),
) -> tuple[Value, ...]:
    """`U`, `k` ascending singular values, and `Vh`. A function has a `shape`, and its adjoint as the region "AH"."""
    _expect_one_of("which", which, ("LM", "SM"))
    arguments = _Arguments(values, given, functions, regions)
    arguments.expect_only("A", "v0", "tol", "maxiter", *["AH"] * bool(regions))
    expect(functions in ((), ("A", "AH")) and (not regions or len(shape or ()) == 2), "A, or A and AH with a shape")
    m, n = shape if regions else arguments.values["A"].shape
    forward = arguments.map("A", (m, n))
    backward = arguments.map("AH", (n, m)) if regions else arithmetic.conj(shapes.transpose(forward))
    if is_wide := isinstance(m, int) and isinstance(n, int) and m < n:
        forward, backward, m, n = backward, forward, n, m
    elif which == "SM":
        message = 'with run-time extents, a wide matrix does not take which="SM"; pass its adjoint'
        check(extent_value(m) >= extent_value(n), ValueError, message)
    settings = arguments.settings(n, k)
    check(extent_value(least(m, n)) >= k, ValueError, f"k must be from 1 to the size {{}}, not {k}", m)
    params = {"k": k, "which": "LA" if which == "LM" else "SA", "ncv": ncv, "where": current_graph().position}
    found = singular_triplets.of(settings, (forward, backward), shape=(m,), **params)
    u, v = rows_of(found.vectors, 0, m), rows_of(found.vectors, m, n)
    u, v = (v, u) if is_wide else (u, v)
    return as_given(arguments.given_dtype, u, found.values, adjoint(v))
