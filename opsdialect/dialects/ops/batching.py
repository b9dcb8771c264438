"""`ops.vmap @f(%x, %y) wrt [0] : ...` maps a function over the first axis of the arguments in `wrt`.

Each result gains a first axis. For a sparse argument or result it is the last axis instead, a dense one: the batch is
one of values on a single pattern.
"""

from collections.abc import Sequence
from dataclasses import replace

from xdsl.ir import Attribute

from opsdialect.dialects.ops.derivatives import DerivativeOp, EffectOfCallee, callee_of
from opsdialect.ir.graph import Extent, Kind, Spec, expect, tensor
from opsdialect.ir.specs import spec_of, type_of
from opsdialect.ir.syntax import define_op, expect_types


def _with_shape(spec: Spec, shape: Sequence[Extent]) -> Spec:
    if spec.layout is None:
        return tensor(spec.dtype, shape)
    return Spec(Kind.SPARSE, spec.dtype, tuple(shape), replace(spec.layout, rank=len(shape)))


def element_of(batch: Spec) -> tuple[Extent, Spec]:
    """A batch's length, and the type of one of its members."""
    if len(batch.shape) <= (batch.layout.sparse_rank if batch.layout else 0):
        raise ValueError(f"{batch} has no dense axis to map over; for one pattern, map over values and use with_values")
    length, shape = (batch.shape[-1], batch.shape[:-1]) if batch.layout else (batch.shape[0], batch.shape[1:])
    return length, _with_shape(batch, shape)


def batched_types(
    arguments: Sequence[Attribute], results: Sequence[Attribute], mapped: Sequence[int]
) -> list[Attribute]:
    if not mapped or len(set(mapped)) != len(mapped) or not all(n in range(len(arguments)) for n in mapped):
        raise ValueError("at least one argument must be mapped, and none twice")
    lengths: list[int] = [element_of(spec_of(arguments[position]))[0] for position in mapped]  # type: ignore[misc]
    if len({length for length in lengths if length >= 0}) > 1:
        raise ValueError(f"the mapped axes differ in their extents: {lengths}")
    specs = [spec_of(type_) for type_ in results]
    return [type_of(_with_shape(s, (*s.shape, max(lengths)) if s.layout else (max(lengths), *s.shape))) for s in specs]


class Vmap(DerivativeOp):
    @property
    def wrt(self) -> tuple[int, ...]:
        return tuple(self.param("wrt") if "wrt" in self.attributes else range(len(self.operands)))

    def check(self) -> None:
        signature = callee_of(self).function_type
        expect_types(self, batched_types(self.operand_types, signature.outputs.data, self.wrt))
        members = [type_of(element_of(spec_of(t))[1]) if n in self.wrt else t for n, t in enumerate(self.operand_types)]
        fits = self.param("arity") == len(members) and tuple(members) == signature.inputs.data
        expect(fits, f"batches of the arguments of the callee, whose type is {signature}")


VmapOp = define_op("ops.vmap", Vmap, [EffectOfCallee()])
