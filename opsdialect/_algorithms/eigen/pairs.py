"""The primitives. They stay whole through autodiff, and are expanded into the search afterwards."""

import abc
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from opsdialect._algorithms.dense.inverses import inv
from opsdialect._algorithms.dense.readings import is_read, read_along
from opsdialect._algorithms.dense.repeats import any_read, first_order_only, is_repeated
from opsdialect._algorithms.dense.spectra import svd
from opsdialect._algorithms.dense.stacks import adjoint, flipped, fold, times
from opsdialect._algorithms.eigen.maps import Aligned, Function, Map, are_stored, packed, product, transposed, unpacked
from opsdialect._algorithms.eigen.perturbation import Perturbation, merged_values
from opsdialect._algorithms.eigen.searching import Found, Settings, search
from opsdialect._algorithms.krylov.columns import largest, normaliser
from opsdialect.dialects.ops.joining import concat
from opsdialect.dialects.ops.rearranging import flip
from opsdialect.dialects.prim.arithmetic import abs_, convert, maximum, root, where
from opsdialect.dialects.prim.array import iota, reshape, zeros_like
from opsdialect.dialects.prim.boundary import check
from opsdialect.dialects.prim.eigen_calls import Product, expect_settings, found_specs, inverts
from opsdialect.dialects.prim.elementary import sin
from opsdialect.dialects.prim.markers import stop_gradient
from opsdialect.dialects.prim.region_rules import Regions, present, scattered
from opsdialect.dialects.prim.windows import slice_
from opsdialect.ir.dtypes import FLOAT64
from opsdialect.ir.graph import Extent, Node, Spec, Value, current_graph, expect, tensor
from opsdialect.ir.primitive import Autodiff, Body, Effect, Lowering, Tangents, on_everything
from opsdialect.ir.regions import PulledBack, Region, own_operands, own_params

_SETTINGS = len(Settings._fields)
_LEAST_DIGITS = 0.2
"""The share of all digits that the square of an eigenvalue's condition must leave to its derivative."""


def rows_of(x: Value, first: Extent, count: Extent) -> Value:
    return slice_(x, starts=(first, *[0] * (x.rank - 1)), steps=(1,) * x.rank, shape=(count, *x.shape[1:]))


class _Spectral(PulledBack):
    """The operands are the `Settings`, and then the matrices among its maps. The regions are the functions."""

    lowering, effect = Lowering.EXPANDED, Effect.MAY_FAIL
    is_algorithm = True
    dependence = on_everything

    def of(self, settings: Settings, maps: Sequence[Map], **params: Any) -> Found:
        formats, operands, bodies = packed(maps)
        return Found(*self.build([*settings, *operands], bodies, **{**params, "formats": formats}))

    @abc.abstractmethod
    def maps(self, operands: Sequence[Value], bodies: Sequence[Body], params: dict[str, Any]) -> list[Map]: ...

    def pencil(self, maps: Sequence[Map], start: Value) -> Sequence[Map]:
        """`A`, `M` and the inverse of the eigenproblem that the results solve."""
        return maps

    @abc.abstractmethod
    def left_vectors(self, node: Node, vectors: Value, reads: Sequence[Value]) -> Value: ...

    def _pencil_of(self, node: Node, replaced: Mapping[Value, Value] = {}) -> Sequence[Map]:
        operands = [replaced.get(x, x) for x in own_operands(node)]
        bodies: list[Body] = [partial(region, captures=replaced) for region in node.params["regions"]]
        return self.pencil(self.maps(operands, bodies, node.params), operands[0])

    def _linearised(self, node: Node, moving: Sequence[Value], autodiff: Autodiff) -> tuple[Region, Perturbation]:
        """`A @ V` and `M @ V` as functions of the moving operands, and what their changes do to the results."""
        found, (a, m, inverse) = Found(*node.results), self._pencil_of(node)
        reads = [read_along(autodiff, x, -1) for x in found[: 1 + is_read(autodiff, found.vectors)]]
        is_rough = any_read(is_repeated(merged_values(found)), reads[0])
        vectors = first_order_only(found.vectors, is_rough, where=node.params["where"])

        def products(*values: Value) -> list[Value]:
            pencil = self._pencil_of(node, dict(zip(moving, values)))
            return [product(x, vectors) for x in pencil[:2] if x is not None]

        return Region(products, [x.spec for x in moving]), Perturbation(
            a,
            m,
            inverse,
            found._replace(vectors=vectors),
            self.left_vectors(node, vectors, reads),
            reads[0],
            reads[1] if reads[1:] else None,
            is_hermitian=node.params.get("is_hermitian", True),
            factorises=inverts(node.operands[2].shape, node.params["which"]) and inverse is None,
        )

    def jvp(self, node: Node, tangents: Tangents, autodiff: Autodiff) -> Tangents:
        moving = {node.operands[n]: tangent for n, tangent in present(tangents).items()}
        with current_graph().at(node.params["where"]):
            products, perturbation = self._linearised(node, list(moving), autodiff)
            changes = autodiff.forward(products, list(moving), dict(enumerate(moving.values())), {})[1]
            return perturbation.changes(*changes)

    def pull_back(self, node: Node, active: Sequence[bool], cotangents: Tangents, autodiff: Autodiff) -> Tangents:
        moving = {x: n for n, x in enumerate(node.operands) if active[n]}  # an operand may be there twice
        with current_graph().at(node.params["where"]):
            products, perturbation = self._linearised(node, list(moving), autodiff)
            likes = [perturbation.found.vectors] * len(products.results)
            seeds = autodiff.transposed(perturbation.changes, likes, cotangents[:2])
            found = autodiff.backward(products, list(moving), range(len(moving)), {}, seeds)
        return scattered(len(node.operands), moving.values(), found)


class Eigenpairs(_Spectral):
    """Its maps are `A`, `M`, and the inverse of `A - sigma * M` or, without a shift, of `M`.

    If a shift comes without an inverse, the search factorises the matrices.
    """

    def parameters(self, start: Value, *operands: Value, **params: Any) -> list[Spec]:
        return [start.spec]

    def results(self, *operands: Value, regions: Regions, k: int, is_hermitian: bool, **params: Any) -> list[Spec]:
        expect_settings(*operands[:_SETTINGS])
        (a, m, inverse), (start, _, sigma) = self.maps(operands, regions, params), operands[:3]
        is_served = are_stored(a, m) if inverts(sigma.shape, params["which"]) else m is None
        expect(a is not None and (is_served or inverse is not None), "a map, and matrices or an inverse")
        return found_specs(start, start.shape[0], k, is_hermitian)

    def maps(self, operands: Sequence[Value], bodies: Sequence[Body], params: dict[str, Any]) -> list[Map]:
        return unpacked(params["formats"], operands[_SETTINGS:], bodies, operands[0].dtype, operands[0].shape * 3)

    def left_vectors(self, node: Node, vectors: Value, reads: Sequence[Value]) -> Value:
        if node.params["is_hermitian"]:
            return vectors
        pencil, settings = self._pencil_of(node), Settings(*node.operands[:_SETTINGS])
        settings = settings._replace(start=zeros_like(settings.start), targets=stop_gradient(node.result))
        rows = flipped(self.of(settings, list(map(transposed, pencil)), **own_params(node)).vectors)
        with current_graph().at(f"{node.params['where']}: its eigenvectors, which a derivative needs"):
            duals = inv(times(rows, product(pencil[1], vectors)))
        conditions = fold(abs_(stop_gradient(duals)), "max")
        is_defective = ~(conditions <= float(np.finfo(duals.dtype).eps ** ((_LEAST_DIGITS - 1) / 2)))
        for read in reads:
            message = "there is no accurate derivative at an eigenvalue that is defective, or nearly so"
            check(~any_read(is_defective, read), LinAlgError, message)
        return adjoint(times(duals, rows))

    def expand(self, *operands: Value, regions: Sequence[Body], formats: tuple[str, ...], **params: Any) -> Found:
        settings, (a, m, inverse) = Settings(*operands[:_SETTINGS]), self.maps(operands, regions, {"formats": formats})
        products = {kind: partial(product, x) for kind, x in zip(list(Product)[1:], (a, m, inverse)) if x is not None}
        with current_graph().at(params["where"]):
            if not inverts(settings.sigma.shape, params["which"]) or inverse is not None:
                return search(products, settings, **params)
            assert isinstance(a, Value) and not isinstance(m, Function)
            aligned = Aligned.of(a, m)
            return search(products, settings, [aligned.a, aligned.m, *aligned.pattern], **params)


class SingularTriplets(_Spectral):
    """Its maps are `A`, with as many rows as `shape` says, and its adjoint. A vector is a left one above a right one.

    These are eigenvectors of `[[0, A], [A.H, 0]]`, which gives their derivatives. The search goes by `A.H @ A`.
    """

    def parameters(self, start: Value, *operands: Value, regions: Regions, **params: Any) -> list[Spec]:
        return [tensor(start.dtype, params["shape"] if regions else start.shape)]

    def results(self, *operands: Value, regions: Regions, k: int, **params: Any) -> list[Spec]:
        expect_settings(*operands[:_SETTINGS])
        expect(all(x is not None for x in self.maps(operands, regions, params)), "a map and its adjoint")
        return found_specs(operands[0], params["shape"][0] + operands[0].shape[0], k, True)

    def maps(self, operands: Sequence[Value], bodies: Sequence[Body], params: dict[str, Any]) -> list[Map]:
        rows = *params["shape"], *operands[0].shape
        return unpacked(params["formats"], operands[_SETTINGS:], bodies, operands[0].dtype, rows)

    def pencil(self, maps: Sequence[Map], start: Value) -> Sequence[Map]:
        forward, backward = maps
        assert forward is not None
        m, n = forward.rows if isinstance(forward, Function) else forward.shape[0], start.shape[0]

        def both(x: Value) -> Value:
            return concat(product(forward, rows_of(x, m, n)), product(backward, rows_of(x, 0, m)))  # type: ignore[no-any-return]

        return Function(both, start.dtype, m + n), None, None

    def left_vectors(self, node: Node, vectors: Value, reads: Sequence[Value]) -> Value:
        return vectors * 0.5

    def expand(self, *operands: Value, regions: Sequence[Body], **params: Any) -> Found:
        settings, (forward, backward) = Settings(*operands[:_SETTINGS]), self.maps(operands, regions, params)
        own = {name: params[name] for name in ("k", "which", "ncv", "where")}
        with current_graph().at(params["where"]):
            probe = convert(sin(convert(iota(shape=settings.start.shape) + 1, dtype=FLOAT64)), dtype=operands[0].dtype)
            gain = normaliser(largest(product(forward, probe)))  # so that the squares stay in range

            def gram(x: Value) -> Value:
                return reshape(product(backward, product(forward, x) * gain) * gain, shape=x.shape)

            found = search({Product.A: gram}, settings, is_hermitian=True, part="", **own)
            u, values, turn = svd(product(forward, found.vectors), full_matrices=False)  # more exact than the squares
        values, vectors = (flip(x, axis=-1) for x in (values, concat(u, times(found.vectors, adjoint(turn)))))
        is_zero = found.values <= found.scale * float(16 * np.finfo(values.dtype).eps)
        beyond, scale = (root(maximum(x, 0)) / gain for x in (found.beyond, found.scale))
        return Found(values, vectors, found.leaders, found.is_split | is_zero, where(beyond > 0, beyond, -scale), scale)


eigenpairs, singular_triplets = Eigenpairs(), SingularTriplets()
