"""Sparse Jacobians and Hessians. The search for the pattern chooses between two ways to get the values.

* A colouring: columns that share no row take one tangent together, and all the tangents are one batch. A few dense
  rows take cotangents instead.
* Factors: the derivatives of each intermediate array are a constant sparse matrix times those of earlier ones.

Each way is a branch of primitives like any others, so the result can be differentiated again.
"""

import contextlib
import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from opsdialect.dialects.ops.jacobians import common_dtype
from opsdialect.dialects.prim import sparsity as plans
from opsdialect.dialects.prim.arithmetic import abs_, complex_, conj, convert, product, scale
from opsdialect.dialects.prim.array import broadcast, full, index_along, iota, or_zeros, reduce, reshape, size_of
from opsdialect.dialects.prim.boundary import as_tensor, check, constant
from opsdialect.dialects.prim.control import cond
from opsdialect.dialects.prim.custom import after, custom_jvp, custom_vjp
from opsdialect.dialects.prim.elementary import cos, sin
from opsdialect.dialects.prim.indexing import gather, put, scatter
from opsdialect.dialects.prim.patterns import assemble, coordinates, entry_count, permute_values, permuted
from opsdialect.dialects.prim.windows import concat, slice_
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import FLOAT64, DType, is_complex
from opsdialect.ir.graph import Node, Size, Spec, Value, ancestors
from opsdialect.ir.regions import Region
from opsdialect.transforms.linearize import Differentiation
from opsdialect.transforms.searching import Found, made_after, search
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


class _Derivative:
    """That of some outputs for some variables, as linear functions between vectors."""

    def __init__(self, variables: Sequence[Value], outputs: Sequence[Value]) -> None:
        self._variables, self._outputs = variables, outputs
        self.x, self.y = _joined(variables).spec, _joined(outputs).spec

    def forward(self, tangent: Value) -> Value:
        moved = Differentiation().push_forward(self._variables, _split(tangent, self._variables), self._outputs)
        return _joined(or_zeros(moved, self._outputs), self.y.dtype)

    def backward(self, cotangent: Value) -> Value:
        """The transpose, and not the adjoint."""
        if is_complex(self.y.dtype) and not is_complex(self.x.dtype):
            return complex_(self._pulled(conj(cotangent)), self._pulled(conj(cotangent) * 1j))
        return conj(self._pulled(conj(cotangent)))

    def _pulled(self, cotangent: Value) -> Value:
        autodiff, variables = Differentiation(), self._variables
        found = or_zeros(autodiff.pull_back(variables, self._outputs, _split(cotangent, self._outputs)), variables)
        return _joined(autodiff.finish(variables, found), self.x.dtype)

    def modes(self) -> tuple[bool, bool]:
        """Whether to use each. Some primitives have only one; without either, forward mode is left to say why."""
        has_backward = _is_possible(self.backward, self.y)
        return not has_backward or _is_possible(self.forward, self.x), has_backward


def sparse_jacobian(variables: Sequence[Value], outputs: Sequence[Value], symmetric: bool = False) -> Value:
    """A CSR matrix, with a row for each element of the outputs and a column for each of the variables."""
    of = _Derivative(variables, outputs)
    has_forward, has_backward = (True, False) if symmetric else of.modes()
    if has_forward:
        transpose = of.backward if has_backward else None
        pattern, values = _matrix(_region(of.forward, of.x), transpose, variables, symmetric, is_complex(of.x.dtype))
    else:
        transposed, values = _matrix(_region(of.backward, of.y), None, variables, False, is_complex(of.x.dtype))
        pattern, values = permuted(transposed, axes=(1, 0)), permute_values(values, transposed, (1, 0))
    return assemble(pattern, convert(values, dtype=of.y.dtype), format="csr")


def dense_jacobian(variable: Value, output: Value) -> Value:
    """For a few real unknowns, whose pattern is not worth a search."""
    of = _Derivative([variable], [output])
    function, spec, axes = (of.forward, of.x, (1, 0)) if of.modes()[0] else (of.backward, of.y, (0, 1))
    units = convert(index_along(0, spec.shape * 2) == index_along(1, spec.shape * 2), dtype=spec.dtype)
    (products,) = batch(lambda unit: [function(unit)], [units], spec.shape[0])
    return broadcast(products, axes=axes, shape=(*of.y.shape, *of.x.shape))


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
    shape, since = (entry_count(pattern),), min(x.serial for x in variables)
    columns, token = _coloured(lambda tangent: linear(tangent)[0], vector, found, axis=1), as_tensor(found.handle)

    def in_branch(values: Value, token: Value) -> Value:
        return convert(made_after(token, [values], since)[values], dtype=result.dtype)

    def with_dense_rows(values: Value, token: Value) -> Value:
        values = reshape(values, shape=shape)
        if transpose is None or not found.reverses:
            return values
        rows = _coloured(transpose, result, found, axis=0)
        branches = [lambda x, token: [put(x, in_branch(rows.values, token), rows.places)], lambda x, _: [x]]
        return cond.build([rows.are_any, values, token], branches)[0]

    if found.scalings is None:
        return pattern, with_dense_rows(columns.values, token)
    by_factors = _by_factors(found, dtypes.computed_as(result.dtype))
    ways = [
        lambda token: [reshape(in_branch(by_factors, token), shape=shape)],
        lambda token: [with_dense_rows(in_branch(columns.values, token), token)],
    ]
    return pattern, cond.build([uses_factors, token], ways)[0]


class _Entries(NamedTuple):
    values: Value
    places: Value
    are_any: Value


def _coloured(function: Map, like: Value, found: Found, axis: int) -> _Entries:
    """Those that the colours of one axis give."""
    colours, count, sources, places = plans.found_colours.apply([found.handle], {"axis": axis, "shape": like.shape})
    shape = (Size(count), *like.shape)
    seeds = broadcast(convert(colours, dtype=dtypes.INT64), axes=(1,), shape=shape) == index_along(0, shape)
    (products,) = batch(lambda seed: [function(seed)], [convert(seeds, dtype=like.dtype)], shape[0])
    return _Entries(gather(_joined([products]), sources), reshape(places, shape=sources.shape), count > 0)


def _by_factors(found: Found, dtype: DType) -> Value:
    assert found.scalings is not None
    vectors = [after(full((1,), 1, dtype))]

    def derivatives(number: int, reads: Sequence[int]) -> tuple[Value, Value]:
        numbers = after(concat(*(vectors[n] for n in (0, *reads)), axis=0))
        factor = plans.found_factor.apply([found.handle], {"number": number, "shape": numbers.shape})
        slots, weights, places, longer, values, elements = factor
        rows, columns = coordinates(longer)

        def terms(weights: Value, slots: Value) -> Value:
            weights = convert(reshape(weights, shape=slots.shape), dtype=dtypes.real_part(dtype))
            return product(weights, gather(numbers, slots))

        sums = scatter(terms(values, columns), rows, combiner="sum", shape=longer.shape[:1])
        return put(terms(weights, slots), sums, reshape(places, shape=sums.shape)), elements

    for number, (coefficients, reads) in enumerate(found.scalings, 1):
        vector = _joined([coefficients], dtype)
        if reads:
            earlier, elements = derivatives(number, reads)
            vector = scale(
                earlier,
                gather(vector, reshape(elements, shape=earlier.shape))
                if coefficients.rank
                else reshape(vector, shape=()),
            )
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
