"""How eigenpairs change, to first order. The formulas hold near any simple eigenvalue, so they give every order.

With `R = dA @ V - dM @ V * w` and the left vectors `W`, the values change by the diagonal of `W.H @ R`. A vector turns
towards the others that were found as a dense matrix's does. Its turn towards all the rest takes one linear solve.
"""

from dataclasses import dataclass
from functools import cached_property

from numpy.linalg import LinAlgError

from opsdialect._algorithms.dense import stacks
from opsdialect._algorithms.dense.repeats import any_read, inverse_gaps, weighed_alike
from opsdialect._algorithms.dense.stacks import adjoint, by_column, by_row, flipped, fold, times
from opsdialect._algorithms.eigen.maps import Aligned, Map, iterated, product, solved
from opsdialect._algorithms.eigen.searching import Found
from opsdialect.dialects.prim.arithmetic import abs_, conj, convert, real, scale, where
from opsdialect.dialects.prim.array import zeros_like
from opsdialect.dialects.prim.boundary import as_scalar, check
from opsdialect.dialects.prim.control import cond
from opsdialect.dialects.prim.eigen_calls import eigen_pins
from opsdialect.dialects.prim.indexing import gather
from opsdialect.dialects.prim.markers import stop_gradient, with_derivative
from opsdialect.dialects.prim.patterns import assemble, coordinates
from opsdialect.dialects.prim.scan import scan
from opsdialect.ir.graph import Value, current_graph
from opsdialect.ir.primitive import Tangents


def merged_values(found: Found) -> Value:
    """The copies of a value are exactly equal here. The search knows best how far rounding may set them apart."""
    return with_derivative(gather(stop_gradient(found.values), found.leaders), found.values)


def _inner(left: Value, right: Value) -> Value:
    """Of each column with its namesake."""
    return fold(flipped(conj(left) * right), "sum")


@dataclass
class Perturbation:
    a: Map
    m: Map
    inverse: Map
    """A preconditioner for `A - w * M`, if there is one."""
    found: Found
    left: Value
    """With `left.H @ M @ found.vectors` the identity."""
    read_values: Value
    read_vectors: Value | None
    is_hermitian: bool
    factorises: bool

    def __post_init__(self) -> None:
        reads = self.read_values, *([] if self.read_vectors is None else [self.read_vectors])
        for read in reads:
            message = "there is no derivative where k splits a repeated value, or at a singular value of zero"
            check(~any_read(self.found.is_split, read), LinAlgError, message)
        self._gaps = inverse_gaps(merged_values(self.found), *reads)
        self._are_copies = by_row(self.found.leaders, self._gaps.shape) == by_column(
            self.found.leaders, self._gaps.shape
        )

    def changes(self, of_a: Value, of_m: Value | None = None) -> Tangents:
        """Those of the values and of the vectors, given `dA @ V` and `dM @ V`."""
        values, vectors = self.found[:2]
        residuals = of_a if of_m is None else of_a - of_m * by_column(convert(values, dtype=of_m.dtype), of_m.shape)
        slopes = real(_inner(self.left, residuals)) if self.is_hermitian else _inner(self.left, residuals)
        slopes = weighed_alike(slopes, stop_gradient(merged_values(self.found)), where=current_graph().position)
        if self.read_vectors is None:
            return slopes, None
        within = times(adjoint(self.left), residuals)
        outwards = self._solved(times(self._weighed, within) - residuals)
        turns = scale(within, convert(self._gaps, dtype=within.dtype))
        turns -= times(adjoint(self.left), product(self.m, outwards))
        if self.is_hermitian and of_m is not None:
            turns -= where(self._are_copies, times(adjoint(self.left), of_m), 0) * 0.5
        change = outwards + times(vectors, turns)
        return slopes, change if self.is_hermitian else self._at_constant_length(change, of_m)

    @cached_property
    def _weighed(self) -> Value:
        return product(self.m, self.found.vectors)

    def _at_constant_length(self, change: Value, of_m: Value | None) -> Value:
        vectors, moved = self.found.vectors, product(self.m, change)
        growth = _inner(change, self._weighed) + _inner(vectors, moved if of_m is None else moved + of_m)
        drift = convert(real(growth * (0.5 / _inner(vectors, self._weighed))), dtype=vectors.dtype)
        return change - by_column(drift, vectors.shape) * vectors

    def _solved(self, right_sides: Value) -> Value:
        """For each vector that is read, a solution of the singular `(A - w * M) @ x == b`."""
        assert self.read_vectors is not None
        values = convert(self.found.values, dtype=right_sides.dtype)

        def column(_: Value, is_wanted: Value, value: Value, are_copies: Value, b: Value) -> list[Value]:
            def wanted(b: Value) -> list[Value]:
                return [self._by_factors(value, are_copies, b) if self.factorises else self._by_iterating(value, b)]

            return list(cond.build([as_scalar(is_wanted), b], [wanted, lambda b: [zeros_like(b)]]))

        sequences = self.read_vectors & ~self.found.is_split, values, self._are_copies, flipped(right_sides)
        return flipped(scan(column, [], sequences, values.shape[0])[0])

    def _by_factors(self, value: Value, are_copies: Value, b: Value) -> Value:
        """Pinning one unknown for each copy of the value makes the matrix regular, and keeps it sparse."""
        assert isinstance(self.a, Value) and (self.m is None or isinstance(self.m, Value))
        (a, m, identity, pattern), shape = Aligned.of(self.a, self.m), self.left.shape
        pins = eigen_pins(stop_gradient(self.found.vectors), stop_gradient(self.left), self.found.leaders)
        is_pinned = fold(by_column(are_copies, shape) & (by_column(pins, shape) == stacks.rows(shape)), "max")
        is_pinned = gather(is_pinned, coordinates(*pattern)[0]) if pattern else by_row(is_pinned, a.shape)
        numbers = convert(a, dtype=b.dtype) - value * convert(m, dtype=b.dtype)
        size = fold(abs_(stop_gradient(numbers)), "max", numbers.rank)
        numbers += convert(where(is_pinned, real(identity) * where(size > 0, size, 1), 0), dtype=b.dtype)
        return solved(assemble(*pattern, numbers, format="csr") if pattern else numbers, b)

    def _by_iterating(self, value: Value, b: Value) -> Value:
        """With the eigenvalues that were found moved to the next one, the operator is regular and no harder."""
        moves = stop_gradient(convert(self.found.beyond - self.found.values, dtype=b.dtype))

        def operator(x: Value) -> Value:
            weighed = product(self.m, x)
            parts = moves * product(adjoint(self.left), weighed)
            return product(self.a, x) - value * weighed + product(self._weighed, parts)

        method = "minres" if self.is_hermitian and self.inverse is None else "gmres"
        return iterated(operator, b, method, self.inverse)
