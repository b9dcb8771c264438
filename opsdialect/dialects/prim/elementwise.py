"""What all elementwise primitives share: their type rule, broadcasting, and derivatives from slopes."""

from collections.abc import Callable, Sequence
from functools import reduce as fold_left
from typing import Any

import numpy as np

from opsdialect.dialects.prim.array import broadcast, broadcast_shapes, broadcast_to, reduce
from opsdialect.dialects.prim.boundary import as_tensor, constant
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import DType
from opsdialect.ir.graph import PRIMITIVES, Kind, Node, Primitive, Spec, Tangents, Value, expect, may_equal

Slope = Callable[..., Value]
"""`slope(result, *operands, **params)` is the derivative for one operand."""


class Elementwise(Primitive):
    """A function of scalars, applied to scalars or across tensors of one shape. Rank 0 goes with any shape.

    Calling it broadcasts the operands and takes Python numbers too. It promotes nothing: that is the `ops`
    level's business.
    """

    def __init__(
        self,
        name: str,
        arity: int,
        kinds: str,
        *,
        result: DType | Callable[..., DType] | None = None,
        slopes: Sequence[Slope] = (),
        cost: int = 1,
        mixed: bool = False,
        conditions: int = 0,
        fold: Callable[..., Any] | None = None,
    ) -> None:
        """
        kinds: the kinds of dtype that it takes, as NumPy's letters.
        result: its dtype, or a function of the operands' dtype and the parameters; by default the operands'.
        cost: roughly, the instructions that it takes on real numbers.
        mixed: whether a real operand may meet a complex one.
        conditions: how many leading operands are booleans.
        fold: a NumPy function that gives the very same bits on real numbers, for constants.
        """
        super().__init__(name, self._infer)
        self.arity, self.kinds, self.cost, self.mixed, self.conditions = arity, kinds, cost, mixed, conditions
        self._result, self._slopes, self._fold = result, slopes, fold
        self._identities: Callable[..., Value | None] | None = None
        self.simplify = self._simplify
        self.jvp = self._apply_slopes if slopes else None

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

    def _infer(self, *operands: Value, **params: Any) -> Spec:
        expect(len(operands) == self.arity, f"{self.arity} operands")
        kind, shape = operands[0].kind, max((operand.shape for operand in operands), key=len)
        expect(kind in (Kind.SCALAR, Kind.TENSOR), "scalars or dense tensors")
        dtype = max((operand.dtype for operand in operands[self.conditions :]), key=lambda d: d.itemsize)
        for position, operand in enumerate(operands):
            wanted = dtypes.BOOL if position < self.conditions else dtype
            agrees = operand.dtype == wanted or (self.mixed and operand.dtype == dtypes.real_part(dtype))
            expect(agrees and operand.kind is kind, "operands of one dtype")
            expect(not operand.rank or may_equal(operand.shape, shape), "operands of one shape")
        if dtypes.kind(dtype) not in self.kinds:
            raise TypeError(f"{self!r} does not take {dtype}")
        if self._result is None:
            return Spec(kind, dtype, shape)
        return Spec(kind, self._result(dtype, **params) if callable(self._result) else self._result, shape)

    def simplifies(self, rule: Callable[..., Value | None]) -> None:
        self._identities = rule

    def _simplify(self, *operands: Value, **params: Any) -> Value | None:
        if self._fold and all(x.known is not None and not dtypes.is_complex(x.dtype) for x in operands):
            spec = self._infer(*operands, **params)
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

    def _apply_slopes(self, node: Node, tangents: Tangents) -> Value | None:
        return total(
            PRIMITIVES["scale"](tangent, slope(node.result, *node.operands, **node.params))
            for tangent, slope in zip(tangents, self._slopes)
            if tangent is not None
        )


def total(terms: Any) -> Value | None:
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
