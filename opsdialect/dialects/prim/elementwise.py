"""What all elementwise primitives share: their type rule, broadcasting, and derivatives from slopes."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce as fold_left
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from opsdialect.dialects.prim.array import broadcast, broadcast_shapes, broadcast_to, reduce
from opsdialect.dialects.prim.boundary import as_tensor, constant
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import DType
from opsdialect.ir.families import Aligned, Index, sample_operands
from opsdialect.ir.graph import PRIMITIVES, Kind, Node, Recursion, Spec, Value, expect, may_equal
from opsdialect.ir.primitive import Autodiff, Batch, Growth, Sample, Sparsity, Tangents

Slope = Callable[..., Value]
"""`slope(result, *operands, **params)` is the derivative for one operand."""
Transpose = Callable[[Node, Value, int], Value]
"""`transpose(node, cotangent, position)` is the cotangent of a linear operand."""


_ITEMSIZE = attrgetter("itemsize")


class Derivative(NamedTuple):
    jvp: Callable[[Node, Tangents], Value | None]
    transpose: Transpose | None = None


ZERO = Derivative(lambda node, tangents: None)


def slopes(*each: Slope | None, transpose: Transpose | None = None) -> Derivative:
    """From a slope for each operand. None stands for zero."""

    def jvp(node: Node, tangents: Tangents) -> Value | None:
        return total(
            PRIMITIVES["scale"](tangent, slope(node.result, *node.operands, **node.params))
            for tangent, slope in zip(tangents, each, strict=True)
            if tangent is not None and slope is not None
        )

    return Derivative(jvp, transpose)


def linear(transpose: Transpose) -> Derivative:
    """That of a function which is linear in its first operand, and has no derivative for the others."""
    return Derivative(lambda node, t: None if t[0] is None else node.reapply(t[0], *node.operands[1:]), transpose)


class Elementwise(Aligned):
    """A function of scalars, applied to scalars or across tensors of one shape. Rank 0 goes with any shape.

    Calling it broadcasts the operands and takes Python numbers too. It promotes nothing: that is the `ops`
    level's business. The math library has its routine for each kind of dtype.
    """

    growth = Growth.INHERITED

    def __init__(
        self,
        name: str,
        arity: int,
        kinds: str,
        derivative: Derivative,
        *,
        result: DType | Callable[..., DType] | None = None,
        cost: int = 1,
        mixed: bool = False,
        conditions: int = 0,
        keeps_bits: bool = False,
        fold: Callable[..., Any] | None = None,
        identities: Callable[..., Value | None] | None = None,
    ) -> None:
        """
        kinds: the kinds of dtype that it takes, as NumPy's letters.
        result: its dtype, or a function of the operands' dtype and the parameters; by default the operands'.
        cost: roughly, the instructions that it takes on real numbers.
        mixed: whether a real operand may meet a complex one.
        conditions: how many leading operands are booleans.
        keeps_bits: whether its routine takes floats of 16 bits as they are, and not as float32.
        fold: a NumPy function that gives the very same bits on real numbers, for constants.
        identities: gives an equal and simpler value for some operands, and None for the others.
        """
        super().__init__(name)
        self.arity, self.kinds, self.cost, self.mixed, self.conditions = arity, kinds, cost, mixed, conditions
        self.derivative, self.keeps_bits = derivative, keeps_bits
        self._result, self._fold, self._identities = result, fold, identities

    def __call__(self, *operands: Any, **params: Any) -> Value:
        values = [operand for operand in operands if isinstance(operand, Value)]
        kind = Kind.SCALAR if all(value.kind is Kind.SCALAR for value in values) else Kind.TENSOR
        if len(values) < len(operands):
            peer = next(operand for operand in operands[self.conditions :] if isinstance(operand, Value)).dtype
            values = [self._from_number(operand, peer, kind) for operand in operands]
        if kind is Kind.TENSOR:
            values = [as_tensor(value) for value in values]
            shapes = [value.shape for value in values if value.rank]
            if any(shape != shapes[0] for shape in shapes):
                shape = broadcast_shapes(*shapes)
                values = [broadcast_to(value, shape) if value.rank else value for value in values]
        return self.apply(values, params)[0]

    def _from_number(self, operand: Any, peer: DType, kind: Kind) -> Value:
        if isinstance(operand, Value):
            return operand
        real = self.mixed and not isinstance(operand, complex)
        return constant(operand, dtypes.real_part(peer) if real else peer, kind)

    def infer(self, *operands: Value, **params: Any) -> Spec:
        if len(operands) != self.arity:
            raise TypeError(f"expected {self.arity} operands")
        first = operands[0].spec
        kind, dtype, shape = first.kind, first.dtype, first.shape
        expect(kind is Kind.SCALAR or kind is Kind.TENSOR, "scalars or dense tensors")
        specs = [operand.spec for operand in operands]
        if self.conditions or not all(x.dtype is dtype and x.kind is kind and x.shape == shape for x in specs):
            shape = max([spec.shape for spec in specs], key=len)
            dtype = max([spec.dtype for spec in specs[self.conditions :]], key=_ITEMSIZE)
            for position, spec in enumerate(specs):
                wanted = dtypes.BOOL if position < self.conditions else dtype
                agrees = spec.dtype == wanted or (self.mixed and spec.dtype == dtypes.real_part(dtype))
                expect(agrees and spec.kind is kind, "operands of one dtype")
                expect(spec.shape in ((), shape) or may_equal(spec.shape, shape), "operands of one shape")
        if dtypes.kind(dtype) not in self.kinds:
            raise TypeError(f"{self!r} does not take {dtype}")
        if self._result is None:
            return Spec(kind, dtype, shape)
        return Spec(kind, self._result(dtype, **params) if callable(self._result) else self._result, shape)

    def simplify(self, *operands: Value, **params: Any) -> Value | None:
        if self._fold and all(x.known is not None and not dtypes.is_complex(x.dtype) for x in operands):
            spec = self.infer(*operands, **params)
            with np.errstate(all="ignore"):
                return constant(self._fold(*(x.known for x in operands)), spec.dtype, spec.kind)
        sunk = self._below_broadcasts(operands, params)
        if sunk is None and self._identities and (simpler := self._identities(*operands, **params)) is not None:
            shape = max((operand.shape for operand in operands), key=len)
            return simpler if simpler.rank == len(shape) else broadcast(simpler, axes=(), shape=shape)
        return sunk

    def _below_broadcasts(self, operands: Sequence[Value], params: dict[str, Any]) -> Value | None:
        """Compute before broadcasting, where there are fewer elements."""
        spreads = [operand.made_by(broadcast) for operand in operands]
        if not any(spreads):
            return None
        shape = max((operand.shape for operand in operands), key=len)
        sources = [spread.operands[0] if spread else operand for operand, spread in zip(operands, spreads)]
        placements = {
            spread.params["axes"] if spread else None for source, spread in zip(sources, spreads) if source.rank
        }
        if len(placements) <= 1 and None not in placements:
            return broadcast(self(*sources, **params), axes=placements.pop() if placements else (), shape=shape)
        if any(spread and not source.rank for source, spread in zip(sources, spreads)):
            return self(*(operand if source.rank else source for operand, source in zip(operands, sources)), **params)
        return None

    def jvp(self, node: Node, tangents: Tangents, autodiff: Autodiff) -> Value | None:
        return self.derivative.jvp(node, tangents)

    def transpose(self, node: Node, cotangent: Value, position: int) -> Value:
        return (self.derivative.transpose or super().transpose)(node, cotangent, position)

    def batch(self, node: Node, batch: Batch) -> Value:
        def spread(x: Value) -> Value:
            if x.rank or not batch.varies(x):
                return batch.of(x) if x.rank else x
            return broadcast(batch.of(x), axes=(0,), shape=(batch.length, *node.result.shape))

        return node.reapply(*map(spread, node.operands))

    def dependence(self, node: Node, sparsity: Sparsity) -> None:
        sparsity.scaled(node)

    def element(self, node: Node, index: Index, operands: Sequence[Value]) -> Value:
        return node.reapply(*operands)

    def sample(self, node: Node, sample: Sample) -> Recursion[Value | None]:
        return sample_operands(node, sample)

    def cost_of(self, node: Node) -> int:
        """With that of loading each operand after the first."""
        on_complex = any(dtypes.is_complex(operand.dtype) for operand in node.operands)
        own = self.cost * (3 if on_complex and self.cost > 1 else 1)
        return own + max(sum(operand.rank > 0 for operand in node.operands) - 1, 0)


def total(terms: Iterable[Value | None]) -> Value | None:
    """The sum of the terms that are not None. A real term may stand among complex ones."""
    present = [term for term in terms if term is not None]
    if not present:
        return None
    dtype = max((term.dtype for term in present), key=lambda d: d.itemsize)
    return fold_left(PRIMITIVES["add"], [PRIMITIVES["convert"](term, dtype=dtype) for term in present])


def fit(derivative: Value, like: Value) -> Value:
    """Undo or apply what elementwise ops do implicitly: a rank-0 operand's broadcast, a real one's promotion."""
    if derivative.dtype != like.dtype:
        derivative = PRIMITIVES["convert"](derivative, dtype=like.dtype)
    if derivative.rank > like.rank:
        return reduce(derivative, combiner="sum", keep=())
    return broadcast(derivative, axes=(), shape=like.shape) if derivative.rank < like.rank else derivative
