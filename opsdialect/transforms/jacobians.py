"""Sparse Jacobians and Hessians. The search for the pattern chooses between two ways to get the values.

* A colouring: columns that share no row take one tangent together, and all the tangents are one batch. A few dense
  rows take cotangents instead.
* Factors: the derivatives of each intermediate array are a constant sparse matrix times those of earlier ones.

The way that is not chosen has no colours or no entries, and so costs nothing. Both are primitives like any others, so
the result can be differentiated again.
"""

import contextlib
import itertools
from collections.abc import Callable, Sequence

import numpy as np

from opsdialect.dialects.ops.jacobians import common_dtype
from opsdialect.dialects.prim import sparsity as plans
from opsdialect.dialects.prim.arithmetic import abs_, complex_, conj, convert, product, scale
from opsdialect.dialects.prim.array import broadcast, full, index_along, iota, or_zeros, reduce, reshape, size_of
from opsdialect.dialects.prim.boundary import as_tensor, check, constant
from opsdialect.dialects.prim.control import cond
from opsdialect.dialects.prim.custom import custom_jvp, custom_vjp
from opsdialect.dialects.prim.elementary import cos, sin
from opsdialect.dialects.prim.indexing import gather, put, scatter
from opsdialect.dialects.prim.patterns import assemble, coordinates, entry_count, permute_values, permuted
from opsdialect.dialects.prim.windows import concat, slice_
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import FLOAT64, DType, is_complex
from opsdialect.ir.graph import Node, Size, Spec, Value, ancestors
from opsdialect.ir.regions import Region
from opsdialect.transforms.linearize import Differentiation
from opsdialect.transforms.searching import Found, search
from opsdialect.transforms.vmap import batch

Map = Callable[[Value], Value]
"""A linear function from a vector to a vector."""


def _joined(values: Sequence[Value], dtype: DType | None = None) -> Value:
    dtype = dtype or common_dtype([x.dtype for x in values])
    return concat(*(reshape(convert(as_tensor(x), dtype=dtype), shape=(size_of(x.shape),)) for x in values), axis=0)


def _split(vector: Value, likes: Sequence[Value]) -> list[Value]:
    sizes = [size_of(like.shape) for like in likes]
    starts = itertools.accumulate(sizes, initial=0)
    parts = (slice_(vector, starts=(start,), steps=(1,), shape=(size,)) for start, size in zip(starts, sizes))
    return [convert(reshape(part, shape=like.shape), dtype=like.dtype) for part, like in zip(parts, likes)]


def sparse_hessian(variables: Sequence[Value], loss: Value) -> Value:
    derivative = Differentiation()
    gradients = or_zeros(derivative.pull_back(variables, [loss], [constant(1, loss.dtype)]), variables)
    symmetric = not any(map(_has_users_rule, ancestors([loss], after=min(x.serial for x in variables))))
    return sparse_jacobian(variables, derivative.finish(variables, gradients), symmetric)


def _has_users_rule(node: Node) -> bool:
    """Such a rule need not be any function's gradient."""
    inner = (other for region in node.params.get("regions", ()) for other in region.nodes)
    return node.primitive in (custom_jvp, custom_vjp) or any(map(_has_users_rule, inner))


def sparse_jacobian(variables: Sequence[Value], outputs: Sequence[Value], symmetric: bool = False) -> Value:
    """A CSR matrix, with a row for each element of the outputs and a column for each of the variables."""
    x, y = _joined(variables).spec, _joined(outputs).spec

    def forward(tangent: Value) -> Value:
        moved = Differentiation().push_forward(variables, _split(tangent, variables), outputs)
        return _joined(or_zeros(moved, outputs), y.dtype)

    def backward(cotangent: Value) -> Value:
        """The transpose, and not the adjoint."""
        if is_complex(y.dtype) and not is_complex(x.dtype):
            return complex_(pulled(conj(cotangent)), pulled(conj(cotangent) * 1j))
        return conj(pulled(conj(cotangent)))

    def pulled(cotangent: Value) -> Value:
        derivative = Differentiation()
        found = or_zeros(derivative.pull_back(variables, outputs, _split(cotangent, outputs)), variables)
        return _joined(derivative.finish(variables, found), x.dtype)

    try:
        linear = _region(forward, x)
    except TypeError:
        if not _is_possible(backward, y):
            raise
        transposed, values = _matrix(_region(backward, y), None, variables, False, is_complex(x.dtype))
        pattern, values = permuted(transposed, axes=(1, 0)), permute_values(values, transposed, (1, 0))
    else:
        transpose = backward if not symmetric and _is_possible(backward, y) else None
        pattern, values = _matrix(linear, transpose, variables, symmetric, is_complex(x.dtype))
    return assemble(pattern, convert(values, dtype=y.dtype), format="csr")


def _region(function: Map, spec: Spec) -> Region:
    return Region(lambda vector: [function(vector)], [spec])


def _is_possible(mode: Map, spec: Spec) -> bool:
    """Some primitives have only forward mode, and some only reverse."""
    with contextlib.suppress(TypeError):
        return bool(_region(mode, spec))
    return False


def _matrix(
    linear: Region, transpose: Map | None, variables: Sequence[Value], symmetric: bool, is_holomorphic: bool
) -> tuple[Value, Value]:
    """The pattern and the values."""
    (vector,), (result,) = linear.parameters, linear.results
    found = search(linear, variables, symmetric, reversible=transpose is not None)
    if is_holomorphic and not found.is_complex_linear:
        _check_holomorphy(linear)
    pattern, uses_factors = plans.found_pattern.apply([found.handle], {"shape": (*result.shape, *vector.shape)})
    values, _ = _coloured(lambda tangent: linear(tangent)[0], vector, found, axis=1)
    if transpose:
        of_rows, places = _coloured(transpose, result, found, axis=0)
        values = put(values, convert(of_rows, dtype=values.dtype), places)

    def as_entries(x: Value) -> list[Value]:
        return [reshape(x, shape=(entry_count(pattern),))]

    if found.scalings is None:
        return pattern, *as_entries(values)
    ways = [uses_factors, convert(_by_factors(found, dtypes.computed_as(result.dtype)), dtype=values.dtype), values]
    return pattern, *cond.build(ways, [lambda x, _: as_entries(x), lambda _, x: as_entries(x)])


def _coloured(function: Map, like: Value, found: Found, axis: int) -> tuple[Value, Value]:
    """The entries that the colours of one axis give, and their places."""
    colours, count, sources, places = plans.found_colours.apply([found.handle], {"axis": axis, "shape": like.shape})
    shape = (Size(count), *like.shape)
    seeds = broadcast(convert(colours, dtype=dtypes.INT64), axes=(1,), shape=shape) == index_along(0, shape)
    (products,) = batch(lambda seed: [function(seed)], [convert(seeds, dtype=like.dtype)], shape[0])
    return gather(_joined([products]), sources), places if axis else reshape(places, shape=sources.shape)


def _by_factors(found: Found, dtype: DType) -> Value:
    assert found.scalings is not None
    vectors = [full((1,), 1, dtype)]

    def derivatives(number: int, reads: Sequence[int]) -> tuple[Value, Value]:
        pattern, weights, elements = plans.found_factor.apply([found.handle], {"number": number})
        rows, columns = coordinates(pattern)
        weights = convert(reshape(weights, shape=rows.shape), dtype=dtypes.real_part(dtype))
        terms = product(weights, gather(concat(*(vectors[n] for n in (0, *reads)), axis=0), columns))
        return scatter(terms, rows, combiner="sum", shape=pattern.shape[:1]), elements

    for number, (coefficients, reads) in enumerate(found.scalings, 1):
        vector = _joined([coefficients], dtype)
        if reads:
            earlier, elements = derivatives(number, reads)
            vector = scale(earlier, gather(vector, reshape(elements, shape=earlier.shape)))
        vectors.append(vector)
    return derivatives(0, found.reads)[0]


def _check_holomorphy(linear: Region) -> None:
    """For a function that takes conjugates or parts, which may yet cancel. One direction with no symmetry tells."""
    (vector,) = linear.parameters
    angles = convert(iota(shape=vector.shape) + 1, dtype=FLOAT64)
    direction = convert(complex_(cos(angles), sin(angles * 2.0**0.5)), dtype=vector.dtype)
    turned_before, turned_after = linear(direction * 1j)[0], linear(direction)[0] * 1j
    sizes = abs_(turned_before) + abs_(turned_after)
    eps = max(float(np.finfo(x.dtype).eps) for x in (vector, sizes))
    allowed = sizes * eps**0.5 + reduce(sizes, combiner="max", keep=()) * (64 * eps)
    differs = reduce(abs_(turned_before - turned_after) > allowed, combiner="max", keep=())
    message = "the function is not holomorphic; differentiate it for the real and imaginary parts of its argument"
    check(~differs, ValueError, message)
