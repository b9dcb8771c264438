"""Eigenvalues and singular values, with their vectors and derivatives."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from opsdialect._algorithms.dense import stacks
from opsdialect._algorithms.dense.inverses import inv
from opsdialect._algorithms.dense.readings import is_read, read_along
from opsdialect._algorithms.dense.repeats import (
    any_read,
    first_order_only,
    inverse_gaps,
    is_repeated,
    tolerance,
    weighed_alike,
)
from opsdialect._algorithms.dense.stacks import (
    OnStacks,
    adjoint,
    all_of,
    by_column,
    by_row,
    corner,
    flipped,
    fold,
    times,
)
from opsdialect.dialects.ops.declare import op
from opsdialect.dialects.ops.joining import roll
from opsdialect.dialects.prim import lapack
from opsdialect.dialects.prim.arithmetic import abs_, complex_, conj, imag, real, scale, where
from opsdialect.dialects.prim.array import broadcast
from opsdialect.dialects.prim.boundary import check, extent_value
from opsdialect.dialects.prim.markers import stop_gradient
from opsdialect.ir import dtypes
from opsdialect.ir.graph import Node, Spec, Value, current_graph, tensor
from opsdialect.ir.primitive import Autodiff, Tangents


def _finite(a: Value) -> Value:
    """LAPACK may never return from a matrix that is not, and the check may come after the call."""
    check(stacks.is_finite(a), LinAlgError, "the matrix has an infinite or NaN element")
    return flipped(where(a - a == 0, a, 0))


def _guarded(node: Node, values: Value, read: Value, *bases: Value, is_kink: Value | None = None) -> list[Value]:
    """The vectors, for use in the derivative of the values."""
    is_rough = is_repeated(values) if is_kink is None else is_repeated(values) | is_kink
    return [first_order_only(x, any_read(is_rough, read), where=node.params["where"]) for x in bases]


def _weighed(node: Node, change: Value, values: Value) -> Value:
    return weighed_alike(change, stop_gradient(values), where=node.params["where"])


def _diagonal_of_product(left: Value, right: Value) -> Value:
    """That of `adjoint(left) @ right`, which is linear in the second."""
    return fold(flipped(scale(right, conj(left))), "sum")


class Eigh(OnStacks):
    """The eigenvalues of what the lower triangle stands for, and perhaps the `vectors`."""

    def infer(self, a: Value, *, vectors: bool, where: str) -> list[Spec]:
        lapack.expect_matrices(a, square=True)
        return [tensor(dtypes.real_part(a.dtype), a.shape[:-1]), *[a.spec] * vectors]

    def jvp(self, node: Node, tangents: Tangents, autodiff: Autodiff) -> Tangents:
        (values, basis), (change,) = self.apply(node.operands, {**node.params, "vectors": True}), tangents
        assert change is not None
        read = [read_along(autodiff, x, -1) for x in node.results]
        with current_graph().at(node.params["where"]):
            gaps = inverse_gaps(values, *read)
        (basis,) = _guarded(node, values, read[0], basis)
        moved = times(stacks.hermitian(change), basis)
        if not any(is_read(autodiff, x) for x in node.results[1:]):
            return [_weighed(node, real(_diagonal_of_product(basis, moved)), values), None]
        inner = times(adjoint(basis), moved)
        return [_weighed(node, real(stacks.diagonal(inner)), values), times(basis, scale(inner, gaps))]

    def expand(self, a: Value, *, vectors: bool, where: str) -> Sequence[Value]:
        n, is_complex = a.shape[-1], dtypes.is_complex(a.dtype)
        most = (n * 2 * vectors + 6) * n
        with current_graph().at(where):
            lengths = stacks.lapack_lengths(most + stacks.room_for_blocks(n, n), n * 5 + 2, *[most] * is_complex)
            given = _finite(stacks.triangle(a, lower=True))
            basis, values, *_, status = lapack.syevd.apply([given], {"vectors": vectors, "shape": lengths})
            check(all_of(status == 0), LinAlgError, "the eigenvalues did not converge")
        return [values, *[flipped(basis)] * vectors]


def _expect_a_basis(values: Value, duals: Value, read: Sequence[Value]) -> None:
    """Nearly parallel vectors of nearly equal values stand for a defective one, and leave a derivative no digits."""
    is_parallel = fold(abs_(duals), "max") > float(np.finfo(duals.dtype).eps ** -0.6)
    for own in read:
        message = "there is no derivative at a defective eigenvalue, which has fewer vectors than copies"
        check(~any_read(is_parallel & is_repeated(values, 0.2), own), LinAlgError, message)


class Eig(OnStacks):
    """The complex eigenvalues, and perhaps the `vectors`. Each has the length 1, and its largest element is real."""

    def infer(self, a: Value, *, vectors: bool, where: str) -> list[Spec]:
        lapack.expect_matrices(a, square=True)
        return [
            tensor(dtypes.complex_of(dtypes.real_part(a.dtype)), shape)
            for shape in (a.shape[:-1], *[a.shape] * vectors)
        ]

    def jvp(self, node: Node, tangents: Tangents, autodiff: Autodiff) -> Tangents:
        (values, basis), (change,) = self.apply(node.operands, {**node.params, "vectors": True}), tangents
        assert change is not None
        read = [read_along(autodiff, x, -1) for x in node.results]
        (basis,) = _guarded(node, values, read[0], basis)
        with current_graph().at(f"{node.params['where']}: its eigenvectors, which a derivative needs"):
            duals = inv(basis)
        with current_graph().at(node.params["where"]):
            gaps = inverse_gaps(values, *read)
            _expect_a_basis(values, stop_gradient(duals), read)
        inner = times(duals, change, basis)
        turned, sizes = times(basis, scale(inner, gaps)), where(imag(basis) == 0, abs_(stop_gradient(basis)), 0)
        is_largest = sizes == by_column(fold(flipped(sizes), "max"), sizes.shape)
        anchors = where(is_largest, basis, 0) / by_column(
            fold(flipped(where(is_largest, real(basis) * real(basis), 0)), "sum"), sizes.shape
        )
        drift = complex_(real(_diagonal_of_product(basis, turned)), imag(_diagonal_of_product(anchors, turned)))
        return [_weighed(node, stacks.diagonal(inner), values), turned - scale(by_column(drift, basis.shape), basis)]

    def expand(self, a: Value, *, vectors: bool, **params: Any) -> Sequence[Value]:
        n, is_complex = a.shape[-1], dtypes.is_complex(a.dtype)
        with current_graph().at(params["where"]):
            lengths = *stacks.lapack_lengths(n * 4 + stacks.room_for_blocks(n, n)), n * (1 + is_complex)
            _, basis, values, parts, _, status = lapack.geev.apply([_finite(a)], {"vectors": vectors, "shape": lengths})
            check(all_of(status == 0), LinAlgError, "the eigenvalues did not converge")
        if is_complex or not vectors:
            return [values if is_complex else complex_(values, parts), *[flipped(basis)] * vectors]
        # A conjugate pair has its vectors' real part in one column, and the first one's imaginary part in the next.
        basis, turn = flipped(basis), by_column(parts, a.shape)
        before, after = (roll(basis, shift, axis=-1) for shift in (1, -1))
        return [
            complex_(values, parts),
            complex_(where(turn < 0, before, basis), where(turn < 0, -basis, where(turn > 0, after, 0))),
        ]


class Svd(OnStacks):
    """The singular values, and unless the `job` is "N", `U` and `Vh`. Those are square if it is "A"."""

    def infer(self, a: Value, *, job: str, where: str) -> list[Spec]:
        lapack.expect_matrices(a)
        *stack, m, n = a.shape
        k = stacks.least(m, n)
        shapes = {"A": [(m, m), (n, n)], "S": [(m, k), (k, n)], "N": []}[job]
        return [
            tensor(dtypes.real_part(a.dtype), (*stack, k)),
            *(tensor(a.dtype, (*stack, *shape)) for shape in shapes),
        ]

    def jvp(self, node: Node, tangents: Tangents, autodiff: Autodiff) -> Tangents:
        (change,), (m, n), (k,) = tangents, node.operands[0].shape[-2:], node.result.shape[-1:]
        assert change is not None
        values, u, vh = node.results if node.results[1:] else self.apply(node.operands, {**node.params, "job": "S"})
        u, v, is_zero = corner(u, k), corner(adjoint(vh), k), stop_gradient(values) <= tolerance(values)
        read = [read_along(autodiff, x, axis) for x, axis in zip(node.results, (-1, -1, -2))]
        with current_graph().at(node.params["where"]):
            gaps = inverse_gaps(values, *(corner(own, k) for own in read))
            for own, length in zip(read[1:], (m, n)):
                is_further = own & (stacks.places(own.shape[0]) >= extent_value(k))
                check(
                    all_of(~is_further),
                    LinAlgError,
                    "the further singular vectors have no derivative; use full_matrices=False",
                )
                is_loose = is_zero & broadcast(corner(own, k), axes=(values.rank - 1,), shape=values.shape)
                check(
                    all_of(~is_loose) | (extent_value(length) == extent_value(k)),
                    LinAlgError,
                    "the vector of a zero singular value has no derivative",
                )
        u, v = _guarded(node, values, read[0], u, v, is_kink=is_zero)
        moved = times(change, v)
        if not any(is_read(autodiff, x) for x in node.results[1:]):
            return [_weighed(node, real(_diagonal_of_product(u, moved)), values), None, None]
        inner = times(adjoint(u), moved)
        sums, are_zero = (
            (by_row(values, inner.shape) + by_column(values, inner.shape)),
            by_row(is_zero, inner.shape) & by_column(is_zero, inner.shape),
        )
        alike = scale(inner + adjoint(inner), gaps / 2)
        opposed = scale(inner - adjoint(inner), where(are_zero, 0, 0.5 / where(are_zero, 1, sums)))
        du, dv, reciprocals = (
            times(u, alike + opposed),
            times(v, alike - opposed),
            where(is_zero, 0, 1 / where(is_zero, 1, values)),
        )
        if m != k:
            du += scale(moved - times(u, inner), by_column(reciprocals, u.shape))
        if n != k:
            dv += scale(times(adjoint(change), u) - times(v, adjoint(inner)), by_column(reciprocals, v.shape))
        return [
            _weighed(node, real(stacks.diagonal(inner)), values),
            *map(stacks.padded, (du, adjoint(dv)), (x.shape for x in node.results[1:])),
        ]

    def expand(self, a: Value, *, job: str, where: str) -> Sequence[Value]:
        (m, n), vectors = a.shape[-2:], job != "N"
        k = stacks.least(m, n)
        reals = [((k * 3 + (m + n) * 2) * vectors + 7) * k] * dtypes.is_complex(a.dtype)
        with current_graph().at(where):
            lengths = stacks.lapack_lengths(
                (k * 4 * vectors + 10) * k + m + n + stacks.room_for_blocks(m, n), k * 8, *reals
            )
            _, values, u, vh, *_, status = lapack.gesdd.apply([_finite(a)], {"job": job, "shape": (k, *lengths)})
            check(all_of(status == 0), LinAlgError, "the singular values did not converge")
        return [values, *(stacks.or_identity(flipped(x), k) for x in (u, vh) if vectors)]


_eigh, _eig, _svd = Eigh(), Eig(), Svd()


def _lower_triangle(a: Value, UPLO: str) -> Value:
    if UPLO.upper() not in ("L", "U"):
        raise ValueError(f'UPLO is "L" or "U", not {UPLO!r}')
    x = stacks.matrices(a, square=True)
    return x if UPLO.upper() == "L" else adjoint(x)


@op(None)
def eigh(a: Value, /, UPLO: str = "L") -> tuple[Value, ...]:
    """The ascending eigenvalues of a Hermitian matrix, and its eigenvectors as columns. One triangle is read."""
    return stacks.as_given(a.dtype, *_eigh.here(_lower_triangle(a, UPLO), vectors=True))


@op("linalg")
def eigvalsh(a: Value, /, UPLO: str = "L") -> Value:
    """The ascending eigenvalues of a Hermitian matrix. Its lower triangle is read, or with "U" its upper one."""
    return stacks.as_given(a.dtype, *_eigh.here(_lower_triangle(a, UPLO), vectors=False))[0]


@op(None)
def eig(a: Value, /) -> tuple[Value, ...]:
    """The eigenvalues of a square matrix, and its right eigenvectors as columns. Both are always complex."""
    return _eig.here(stacks.matrices(a, square=True), vectors=True)


@op("linalg")
def eigvals(a: Value, /) -> Value:
    """The eigenvalues of a square matrix. They are always complex."""
    return _eig.here(stacks.matrices(a, square=True), vectors=False)[0]


@op(None)
def svd(a: Value, /, full_matrices: bool = True) -> tuple[Value, ...]:
    """`U`, the descending singular values, and `Vh`."""
    values, u, vh = _svd.here(stacks.matrices(a), job="A" if full_matrices else "S")
    return stacks.as_given(a.dtype, u, values, vh)


@op("linalg")
def svdvals(x: Value, /) -> Value:
    """The singular values, in descending order."""
    return stacks.as_given(x.dtype, *_svd.here(stacks.matrices(x), job="N"))[0]
