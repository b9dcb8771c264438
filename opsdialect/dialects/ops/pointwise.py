"""What all elementwise ops share: promotion, broadcasting, and what they do with sparse operands."""

import enum
import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from opsdialect.dialects.ops.declare import Declaration
from opsdialect.dialects.ops.layouts import (
    densify,
    is_sparse,
    rebuild,
    sample,
    stretch,
    values_on,
    without_trailing_axes,
)
from opsdialect.dialects.ops.promotion import Rule, cast, like
from opsdialect.dialects.prim import patterns
from opsdialect.dialects.prim.arithmetic import convert
from opsdialect.dialects.prim.array import broadcast_shapes, broadcast_to
from opsdialect.dialects.prim.boundary import check, constant, to_scalar
from opsdialect.dialects.prim.patterns import pattern_of
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import DType
from opsdialect.ir.graph import Kind, Shape, Value


class Alone(enum.Enum):
    """What an op does when just one operand is sparse."""

    REFUSES = enum.auto()
    STORED = enum.auto()
    """It acts on the stored entries, whatever the other operands are."""
    IF_ZERO = enum.auto()
    """It acts on the stored entries, if the other operands are scalars or masks that let zero stay zero."""
    DENSIFIES = enum.auto()
    """Beside a dense array the result is dense; a scalar is refused."""


@dataclass(frozen=True)
class Sparsity:
    alone: tuple[Alone, ...] = ()
    """By the position of the sparse operand; missing ones refuse."""
    together: Callable[[Value, Value], Value] | None = None
    """Gives the result's pattern from those of two sparse operands."""


FILLS = Sparsity()
KEEPS_ZERO = Sparsity((Alone.STORED,))
ZERO_MUST_STAY = Sparsity((Alone.IF_ZERO, Alone.IF_ZERO), patterns.union)
FIRST_KEEPS_ZERO = Sparsity((Alone.STORED,), lambda first, second: first)


class Pointwise(Declaration):
    """An elementwise op. Its body sees dense tensors of the promoted dtypes."""

    def __init__(
        self,
        body: Callable[..., Value],
        rule: Rule,
        sparsity: Sparsity,
        stay_real: Sequence[int],
        widens: bool,
        namespace: str | None,
    ) -> None:
        @functools.wraps(body)
        def lifted(*operands: Value, **params: Any) -> Value:
            targets = list(rule(operands))
            for position in stay_real:
                if not dtypes.is_complex(operands[position].dtype):
                    targets[position] = dtypes.real_part(targets[position])
            kernel = functools.partial(body, **params)
            if widens:
                kernel = functools.partial(_in_wide_floats, kernel)
            converted = [cast(operand, dtype) for operand, dtype in zip(operands, targets)]
            shape = broadcast_shapes(*(operand.shape for operand in operands))
            if any(map(is_sparse, operands)):
                return _on_sparse(kernel, sparsity, converted, shape)
            result = broadcast_to(kernel(*converted), shape)
            return to_scalar(result) if all(operand.kind is Kind.SCALAR for operand in operands) else result

        super().__init__(lifted, namespace)
        self.sparsity = sparsity


def pointwise(
    promotion: np.ufunc | Rule,
    sparsity: Sparsity = FILLS,
    *,
    stay_real: Sequence[int] = (),
    widens: bool = True,
    namespace: str | None = "",
) -> Callable[[Callable[..., Value]], Pointwise]:
    """Declare an elementwise op.

    promotion: the NumPy ufunc whose dtypes it follows, or a rule of its own.
    stay_real: the operands that are not made complex, since a real factor scales each part.
    widens: whether the body sees floats of 16 bits as float32.
    """
    rule = like(promotion) if isinstance(promotion, np.ufunc) else promotion
    return lambda body: Pointwise(body, rule, sparsity, stay_real, widens, namespace)


def _in_wide_floats(body: Callable[..., Value], *operands: Value) -> Value:
    narrow: DType | None = next((x.dtype for x in operands if dtypes.computed_as(x.dtype) != x.dtype), None)
    result = body(*(convert(operand, dtype=dtypes.computed_as(operand.dtype)) for operand in operands))
    return convert(result, dtype=narrow) if narrow is not None and result.dtype == dtypes.FLOAT32 else result


def _where_absent(x: Value) -> list[Value]:
    """What an operand can be where no sparse one has an entry. A dense one is a scalar or a mask."""
    if is_sparse(x):
        return [constant(0, x.dtype)]
    return [constant(truth, x.dtype) for truth in (False, True)] if x.rank else [x]


def _on_sparse(kernel: Callable[..., Value], sparsity: Sparsity, operands: list[Value], shape: Shape) -> Value:
    positions = [position for position, operand in enumerate(operands) if is_sparse(operand)]
    others = [operand for operand in operands if not is_sparse(operand)]
    rule = sparsity.alone[positions[0]] if positions[0] < len(sparsity.alone) else Alone.REFUSES
    meets_array = any(other.rank for other in others)
    meets_numbers = any(other.rank and other.dtype != dtypes.BOOL for other in others)
    if len(positions) > 1:
        refused = sparsity.together is None or (rule is Alone.IF_ZERO and meets_numbers)
    elif rule is Alone.DENSIFIES and meets_array:
        return kernel(*map(densify, operands))
    else:
        refused = rule is not Alone.STORED and (rule is not Alone.IF_ZERO or meets_numbers)
    if refused:
        raise TypeError(
            "zero need not stay zero, so the result would not be sparse; "
            "use A.map(f) to act on the stored entries, or A.to_dense()"
        )
    if rule is Alone.IF_ZERO:
        for absent in itertools.product(*map(_where_absent, operands)):
            check(kernel(*absent) == 0, ValueError, "zero does not map to zero; use A.map(f) or A.to_dense()")

    stretched = {position: stretch(operands[position], shape) for position in positions}
    if len({pattern_of(x).rank for x in stretched.values()}) > 1:
        stretched = {position: without_trailing_axes(x) for position, x in stretched.items()}
    pattern = functools.reduce(sparsity.together or patterns.union, map(pattern_of, stretched.values()))
    on_pattern = functools.partial(
        values_on, pattern, is_mask=sparsity.together not in (patterns.union, patterns.agreed)
    )
    values = [
        on_pattern(stretched[position]) if is_sparse(x) else sample(pattern, x, shape) if x.rank else x
        for position, x in enumerate(operands)
    ]
    result = broadcast_to(kernel(*values), values[positions[0]].shape)
    return rebuild(operands[positions[0]], pattern, result)
