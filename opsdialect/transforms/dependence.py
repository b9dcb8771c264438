"""A linear function, run on labels in place of tangents, finds its own pattern. See `Sparsity`.

Views, updates and loops move labels as they would move numbers, so no index is worked out twice. Only a sum is a step
of the search. Elementwise primitives wait until another needs their result, and are then one step together.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from opsdialect.dialects.prim import sparsity as steps
from opsdialect.dialects.prim.arithmetic import convert, multiply, negative, product, scale, where
from opsdialect.dialects.prim.array import broadcast, positions_in, size_of
from opsdialect.dialects.prim.boundary import constant, dim
from opsdialect.dialects.prim.patterns import pattern_of
from opsdialect.dialects.prim.sparsity import LABEL
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import is_complex, is_inexact
from opsdialect.ir.graph import Node, Shape, Size, Value, as_extent
from opsdialect.ir.primitive import Shadows
from opsdialect.ir.regions import Region, Structured, reapply

_LONGEST_SUM_OF_FACTORS = 16
"""A dense product with more terms is far quicker as a batch than entry by entry."""

Terms = dict[Value, Value | None]
"""A tangent as a sum: for the labels of each term, its coefficients. None stands for 1, or for any if none are kept."""


class Scaling(NamedTuple):
    """A step that multiplies by coefficients which are known only at run time."""

    coefficients: Value
    reads: tuple[int, ...]
    """The numbers of the earlier scalings whose products it multiplies. They count from 1."""


class Search:
    """It builds the steps. If it `keeps_factors`, the labels stand for single elements, and coefficients are noted."""

    def __init__(self, handle: Value, known: Mapping[Value, Value], keeps_factors: bool) -> None:
        self._handle, self._keeps_factors = handle, keeps_factors
        self._known, self._terms = dict(known), dict[Value, Terms]()
        self._arguments: tuple[Value, ...] = ()
        self._serials, self._origin = itertools.count(), ""
        self._numbers: dict[tuple[Value, Value], int] = {}
        self.scalings: list[Scaling] = []
        self.has_factors = True
        """Whether each primitive so far only moves, adds, or multiplies by coefficients."""
        self.is_complex_linear, self.has_folds = True, False

    # Values

    def shadow(self, x: Value) -> Value | None:
        if not is_inexact(x.dtype):
            return self._known.get(x)
        return self.labels(x) if x in self._terms else None

    def labels(self, x: Value) -> Value:
        labels = self._settled(x) if x in self._terms else constant(0, LABEL)
        return broadcast(labels, axes=(), shape=self.shape(x.shape)) if labels.rank < x.rank else labels

    def shape(self, shape: Shape) -> Shape:
        return tuple(as_extent(self._known[x.value]) if isinstance(x, Size) else x for x in shape)

    def _has_shape(self, x: Value) -> bool:
        return all(extent.value in self._known for extent in x.shape if isinstance(extent, Size))

    def _set(self, x: Value, shadow: Value | None) -> None:
        self._terms.pop(x, None)  # regions at one depth share their parameters
        self._known.pop(x, None)
        if shadow is not None and is_inexact(x.dtype):
            self._terms[x] = {shadow: None}
        elif shadow is not None:
            self._known[x] = shadow

    def _settled(self, x: Value) -> Value:
        """A tangent's labels. One of rank 0 may stand for all its elements."""
        terms = self._terms[x]
        if any(labels.rank for labels in terms) or any(c is not None and c.rank for c in terms.values()):
            shape = self.shape(x.shape)
            spread = [labels if labels.rank else broadcast(labels, axes=(), shape=shape) for labels in terms]
        else:
            spread = list(terms)
        parts, weights = zip(*map(self._weighed, spread, terms.values()))
        return self._sum(parts, weights, _named(x.node) if x.node else self._origin)

    def _weighed(self, labels: Value, coefficients: Value | None) -> tuple[Value, float]:
        weight = _weight(coefficients)
        if coefficients is None or weight is not None:
            return labels, 1.0 if weight is None else weight
        if opposite := coefficients.made_by(negative):  # so that a flux and its opposite share their coefficients
            labels, weight = self._weighed(labels, opposite.operands[0])
            return labels, -weight
        if (labels, coefficients) not in self._numbers:
            self.scalings.append(Scaling(coefficients, vectors_read_by(labels)))
            self._numbers[labels, coefficients] = len(self.scalings)
        number = self._numbers[labels, coefficients]
        params = {"number": number, "is_uniform": not coefficients.rank, "reads": self.scalings[number - 1].reads}
        return steps.scale_labels(self._handle, labels, **params), 1.0

    # Steps

    def _sum(self, labels: Sequence[Value], weights: Sequence[float], origin: str) -> Value:
        if tuple(weights) == (1.0,):
            return labels[0]
        return steps.unite_labels(self._handle, *labels, weights=tuple(weights), where=origin)

    def union(self, *labels: Value) -> Value:
        self.has_factors = False
        return self._sum(labels, [1.0] * len(labels), self._origin)

    def collected(self, labels: Value, targets: Value, shape: Shape) -> Value:
        self.has_folds = True
        return steps.collect_labels(self._handle, labels, targets, shape=shape, where=self._origin)

    def closure(self, step: Callable[..., Sequence[Value]], initial: Sequence[Value]) -> Sequence[Value]:
        opened = [steps.open_labels(self._handle, x, *self._arguments, serial=next(self._serials)) for x in initial]
        return steps.grow_labels.apply([self._handle, *opened, *step(*opened)], {"where": self._origin})

    def _kept(self, labels: Value, keep: Sequence[int]) -> Value:
        """The union over the other axes. What only repeats along an axis is not visited again."""
        shape = tuple(labels.shape[axis] for axis in keep)
        if not self._keeps_factors and (spread := labels.made_by(broadcast)):
            axes = spread.params["axes"]
            shared = [axis for axis in keep if axis in axes]
            inner = self._kept(spread.operands[0], [axes.index(axis) for axis in shared])
            return broadcast(inner, axes=tuple(map(keep.index, shared)), shape=shape)
        if list(keep) == list(range(labels.rank)):
            return labels
        return self.collected(labels, broadcast(positions_in(shape), axes=tuple(keep), shape=labels.shape), shape)

    # Nodes

    def through(self, region: Region, arguments: Shadows) -> Shadows:
        with self._inside(region, arguments):
            for node in region.nodes:
                self._add(node)
            return list(map(self.shadow, region.results))

    @contextmanager
    def _inside(self, region: Region, arguments: Shadows) -> Iterator[None]:
        outer = self._known, self._terms, self._arguments, self._origin
        self._terms = {x: {self._settled(x): None} for x in region.captures if x in self._terms}
        self._known = dict(self._known)
        self._arguments += tuple(x for x in arguments[:1] if x is not None)
        for parameter, shadow in zip(region.parameters, arguments, strict=True):
            self._set(parameter, shadow)
        yield
        self._known, self._terms, self._arguments, self._origin = outer

    def _add(self, node: Node) -> None:
        tangents = [x for x in node.operands if x in self._terms]
        indices = [x for x in node.inputs if not is_inexact(x.dtype)]
        are_known = all(x in self._known for x in indices)
        if not tangents:
            is_exact = len(indices) == len(node.inputs) and not any(is_inexact(x.dtype) for x in node.results)
            if is_exact and are_known and not node.effect:
                self._known.update(zip(node.results, reapply(node, self._known)))
            return
        self._origin = _named(node)
        self._note(node, tangents)
        needs = [x for x in indices if x.dtype != dtypes.BOOL and not isinstance(node.primitive, Structured)]
        needs += node.inputs[len(node.operands) :]
        if not (all(x in self._known for x in needs) and all(map(self._has_shape, (*node.operands, *node.results)))):
            return self.mixed(node, ())
        results = node.primitive.dependence(node, self)
        for result, shadow in zip(node.results, [results] if isinstance(results, Value) else results or ()):
            self._set(result, shadow)

    def _note(self, node: Node, tangents: Sequence[Value]) -> None:
        if any(is_complex(x.dtype) for x in tangents):
            has_parts = any(
                dtypes.kind(x.dtype) == "f" for x in node.results if not isinstance(node.primitive, Structured)
            )
            self.is_complex_linear &= not (has_parts or node.primitive.conjugates(node))
        self.has_factors &= self.is_complex_linear and not isinstance(node.primitive, Structured)

    # The rules

    def same(self, node: Node) -> None:
        if node.operands[0] in self._terms:
            self._terms[node.result] = self._terms[node.operands[0]]

    def scaled(self, node: Node) -> None:
        if node.primitive is where and (mask := self._known.get(node.operands[0])) is not None and _is_index(mask):
            return self.moved(node)
        if node.primitive in (scale, product) and (masked := self._masked(node)) is not None:
            return self._set(node.result, masked)
        if self._keeps_factors and any(x not in self._terms and x.known is None for x in node.operands):
            for x in node.operands:  # a plain sum goes first, so that one array of coefficients serves all its terms
                if len(terms := self._terms.get(x, {})) > 1 and None not in map(_weight, terms.values()):
                    self._set(x, self._settled(x))
        parts = [self._terms.get(x, {}) for x in node.operands]
        self._terms[node.result] = {
            labels: _coefficients(node, parts, labels) if self._keeps_factors else None
            for labels in itertools.chain(*parts)
        }

    def _masked(self, node: Node) -> Value | None:
        """The labels of a tangent times a fixed mask."""
        for x, factor in (node.operands, node.operands[::-1]):
            mask, spread = self._known.get(mask_in(factor)), factor.made_by(broadcast)
            if mask is not None and _is_index(mask):
                placed = broadcast(mask, axes=spread.params["axes"], shape=self.shape(factor.shape)) if spread else mask
                return where.apply([placed, self.labels(x), constant(0, LABEL)], {})[0]
        return None

    def moved(self, node: Node) -> None:
        shadows = {x: self.labels(x) if is_inexact(x.dtype) else self._known[x] for x in node.inputs}
        self._set(node.result, *reapply(node, shadows))

    def reduced(self, node: Node, keep: Sequence[int]) -> None:
        (x,) = node.operands
        if self._keeps_factors:
            return self._set(node.result, self._kept(self.labels(x), keep))
        length = size_of(extent for axis, extent in enumerate(x.shape) if axis not in keep)
        if any(labels.node and labels.node.primitive.repeats(labels.node) for labels in self._terms[x]):
            self.has_factors &= isinstance(length, int) and length <= _LONGEST_SUM_OF_FACTORS
        self._terms[node.result] = dict.fromkeys(self._kept(y, keep) if y.rank else y for y in self._terms[x])

    def mixed(self, node: Node, stack: Sequence[int]) -> None:
        self.has_factors = False
        parts = [labels for x in node.operands for labels in self._terms.get(x, ())]
        united = self.union(*(self._kept(self._spread(x, node, stack), stack) for x in parts))
        for result in node.results:
            if is_inexact(result.dtype):
                shape = self.shape(result.shape) if stack else ()
                self._set(result, broadcast(united, axes=tuple(stack), shape=shape))

    def _spread(self, labels: Value, node: Node, stack: Sequence[int]) -> Value:
        return broadcast(labels, axes=(), shape=self.shape(node.result.shape)) if stack and not labels.rank else labels


def _named(node: Node) -> str:
    """The user's line and op, for an error to blame."""
    return ": ".join(filter(None, (node.origin.position, node.origin.op)))


def _weight(coefficients: Value | None) -> float | None:
    """The one real number that they are, if it is known already."""
    if coefficients is None:
        return 1.0
    return None if coefficients.known is None or coefficients.known.imag else float(coefficients.known.real)


def _coefficients(node: Node, parts: Sequence[Terms], labels: Value) -> Value:
    """Those of one term of an elementwise result. The primitive is linear, so it is its own derivative."""
    given = [
        (constant(1, x.dtype, x.kind) if terms[labels] is None else terms[labels]) if labels in terms else None
        for x, terms in zip(node.operands, parts)
    ]
    no_autodiff: Any = None
    result = node.primitive.jvp(node, given, no_autodiff)
    assert isinstance(result, Value)
    factors = scaled.operands if (scaled := result.made_by(scale)) else ()
    is_constant = factors and all(x.known is not None and 0 < abs(x.known) < math.inf for x in factors)
    return multiply(*factors) if is_constant else result


def mask_in(x: Value) -> Value:
    """The booleans that `x` is made of, if it is only those as numbers, and otherwise `x`."""
    spread = x.made_by(broadcast)
    converted = (spread.operands[0] if spread else x).made_by(convert)
    return converted.operands[0] if converted and converted.operands[0].dtype == dtypes.BOOL else x


def _is_index(mask: Value) -> bool:
    """Whether a mask is an array that no floating number went into, and so is as fixed as an index array."""
    pending, seen = [mask], {mask}
    while pending:
        node = pending.pop().node
        inputs = set(node.inputs if node and node.primitive not in (dim, pattern_of) else ()) - seen
        if any(is_inexact(x.dtype) for x in inputs):
            return False
        pending += inputs
        seen |= inputs
    return bool(mask.rank)


def vectors_read_by(labels: Value) -> tuple[int, ...]:
    """The numbers of the last scalings on the paths to these labels."""
    found, pending, seen = set[int](), [labels], {labels}
    while pending:
        node = pending.pop().node
        if node and node.primitive is steps.scale_labels:
            found.add(node.params["number"])
        elif node:
            inputs = {x for x in node.operands if x.dtype == LABEL} - seen
            pending += inputs
            seen |= inputs
    return tuple(sorted(found))
