"""The search for a linear function's pattern, as a branch that runs only for new index arrays and patterns."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from opsdialect.dialects.prim import sparsity as steps
from opsdialect.dialects.prim.arithmetic import convert
from opsdialect.dialects.prim.array import full, iota
from opsdialect.dialects.prim.boundary import as_scalar, as_tensor, constant
from opsdialect.dialects.prim.control import cond
from opsdialect.dialects.prim.custom import after
from opsdialect.dialects.prim.patterns import coordinate
from opsdialect.dialects.prim.sparsity import LABEL
from opsdialect.ir.dtypes import INT64, is_inexact
from opsdialect.ir.families import Plan
from opsdialect.ir.graph import Kind, Node, Size, Spec, Value, ancestors, current_graph, tensor
from opsdialect.ir.primitive import Lowering
from opsdialect.ir.regions import Region, dependents, reapply
from opsdialect.transforms.dependence import Scaling, Search, mask_in, vectors_read_by


class Found(NamedTuple):
    handle: Value
    scalings: Sequence[Scaling] | None
    """The function's factors, if they may be cheaper than a colouring."""
    reads: tuple[int, ...]
    """Those of them that the result comes from."""
    is_complex_linear: bool
    reverses: bool
    """Whether rows may have colours."""


def search(linear: Region, variables: Sequence[Value], symmetric: bool, reversible: bool) -> Found:
    """For a function from a vector to a vector. The pattern holds for all values of the `variables`."""
    (vector,), (result,) = linear.parameters, linear.results
    given, where = (
        list(dict.fromkeys([*map(mask_in, linear.captures), *_outer_extents(linear)])),
        current_graph().position,
    )
    varying = dependents(ancestors(given), variables)
    fixed = [x for x in given if not is_inexact(x.dtype) and x not in varying]
    if any(isinstance(extent, Size) and extent.value not in {*fixed} for extent in result.shape):
        raise TypeError("the size of the result must not depend on the values of the argument")

    def reverses(walk: Search) -> bool:
        """A stencil has no dense rows, so reverse mode is not compiled for it."""
        return reversible and (walk.has_folds or not walk.has_factors)

    def steps_with(keeps_factors: bool) -> tuple[Region, Search, tuple[int, ...]]:
        made: list[tuple[Search, tuple[int, ...]]] = []

        def body(token: Value) -> list[Value]:
            walk = Search(as_scalar(token), made_after(token, fixed), keeps_factors)
            unknowns = convert(iota(shape=vector.shape) + after(constant(1, INT64), token), dtype=LABEL)
            (labels,) = walk.through(linear, [unknowns])
            labels = full(result.shape, 0, LABEL) if labels is None else labels
            made.append((walk, reads := vectors_read_by(labels)))
            scaled = [node.result for node in ancestors([labels]) if node.primitive is steps.scale_labels]
            params = {"reads": reads, "symmetric": symmetric, "reversible": reverses(walk)}
            return [as_tensor(steps.end_search(as_scalar(token), labels, *scaled, **params))]

        return Region(body, [tensor(INT64)]), *made[0]

    region, walk, reads = steps_with(keeps_factors=False)
    if factors := walk.has_factors:
        region, walk, reads = steps_with(keeps_factors=True)
    digest = _Digest(region)
    problem = {"digest": digest.text, "shape": (*result.shape, *vector.shape), "factors": factors, "where": where}
    handle, is_done = steps.begin_search.apply(digest.keys, problem)
    (done,) = cond.build([is_done, as_tensor(handle)], [lambda token: [token], region])
    return Found(as_scalar(done), walk.scalings if factors else None, reads, walk.is_complex_linear, reverses(walk))


def _outer_extents(region: Region) -> Iterator[Value]:
    """Those of the values inside it that are the same whatever it is passed."""
    for node in region.nodes:
        extents = [
            extent.value for x in (*node.operands, *node.results) for extent in x.shape if isinstance(extent, Size)
        ]
        extents += [extent for inner in node.params.get("regions", ()) for extent in _outer_extents(inner)]
        yield from (extent for extent in extents if extent not in region.variant)


def made_after(token: Value, values: Sequence[Value], since: float = math.inf) -> dict[Value, Value]:
    """The values again, computed after a branch's token. Else their work would be done outside, at every call.

    That goes for index arrays, and for the floating ones from the serial number `since` on.
    """
    late: dict[Value, Value] = {}

    def made(x: Value) -> Value:
        is_array = x.kind is Kind.TENSOR and x.rank and not x.made_by(coordinate)  # the fuser looks for those
        return late[x] if x in late else after(x, token) if is_array else x

    for node in ancestors(values):
        is_exact = not any(is_inexact(x.dtype) for x in (*node.inputs, *node.results))
        if not node.operands or not (node.result.rank if is_exact else node.serial >= since):
            continue
        if node.primitive is after:
            late[node.result] = after(*map(made, node.operands), token)
        elif node.primitive.lowering in (Lowering.FUSED, Lowering.ROUTINE, Lowering.FLOW):
            with current_graph().quiet(), current_graph().building(node.origin):
                late.update(zip(node.results, reapply(node, {x: made(x) for x in node.operands})))
    return {x: made(x) for x in values}


class _Digest:
    """A name for what a region computes, but for the user's positions, and the values that it computes that from."""

    def __init__(self, region: Region) -> None:
        self.keys: list[Value] = []
        self._names: dict[Value, str] = {}
        self.text = hashlib.sha256("\n".join(self._lines(region)).encode()).hexdigest()[:32]

    def _lines(self, region: Region) -> Iterator[str]:
        yield self._defined(region.parameters)
        for node in region.nodes:
            yield f"{self._call(node)} {self._defined(node.results)}"
        yield str(list(map(self._name, region.results)))

    def _defined(self, values: Sequence[Value]) -> str:
        return str([(self._names.setdefault(x, f"%{len(self._names)}"), str(x.spec)) for x in values])

    def _call(self, node: Node) -> str:
        params = [(name, self._param(param)) for name, param in sorted(node.params.items()) if name != "where"]
        return f"{node.primitive.name}{list(map(self._name, node.operands))}{params}"

    def _param(self, param: object) -> object:
        if isinstance(param, Region):
            return list(self._lines(param))
        if isinstance(param, tuple):
            return list(map(self._param, param))
        return self._name(param.value) if isinstance(param, Size) else str(param) if isinstance(param, Spec) else param

    def _name(self, x: Value) -> str:
        if x not in self._names:
            node = x.node
            if node and (not node.operands or (isinstance(node.primitive, Plan) and x.kind is Kind.TENSOR)):
                self._names[x] = (
                    f"{self._call(node)}[{x.serial - node.result.serial}]"  # a pattern is quicker to compare
                )
            else:
                self._names[x] = f"key{len(self.keys)}"
                self.keys.append(x)
        return self._names[x]
