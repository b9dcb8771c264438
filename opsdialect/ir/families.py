"""The families of primitives. Each settles the rules that its members have in common, and asks for those of its own."""

import abc
from collections.abc import Callable, Sequence
from typing import Any

from opsdialect.ir.graph import Extent, Node, Recursion, Spec, Value
from opsdialect.ir.primitive import (
    Autodiff,
    Batch,
    Indexing,
    Lowering,
    Primitive,
    Sample,
    Specs,
    Tangents,
    all_members_at_once,
    as_first_operand,
    member_by_member,
    moves_elements,
    zero_derivative,
)

Index = tuple[Value, ...]
"""A scalar for each axis."""
Located = tuple[Index, Value | None]
"""An index into a view's first operand, and the condition, if any, without which the element is zero."""


class Linear(Primitive):
    """Linear in its first operand. The others are integers."""

    def jvp(self, node: Node, tangents: Tangents, autodiff: Autodiff) -> Value | None:
        return None if tangents[0] is None else node.reapply(tangents[0], *node.operands[1:])

    @abc.abstractmethod
    def transpose(self, node: Node, cotangent: Value, position: int) -> Value: ...


class Aligned(Primitive):
    """Each element comes from its index, and from the operands' elements at that index."""

    indexing, lowering = Indexing.ALIGNED, Lowering.FUSED

    @abc.abstractmethod
    def element(self, node: Node, index: Index, operands: Sequence[Value]) -> Value:
        """One element, from those of the operands."""


class View(Linear):
    """Each element is one of the first operand's, or zero."""

    indexing, lowering = Indexing.VIEW, Lowering.FUSED
    only_moves = True
    dependence = moves_elements

    def lookups(self, node: Node) -> Sequence[Value]:
        """The vectors that a kernel must read, at an element's first index, to locate that element."""
        return ()

    def background(self, node: Node) -> Value | None:
        """What stands, at the result's own index, in place of that zero."""
        return None

    def shifts(self, node: Node) -> bool:
        """Whether it reads no element twice, and neighbours from neighbours."""
        return False

    @abc.abstractmethod
    def locate(self, node: Node, index: Index, looked_up: Index, extent: Callable[[Extent], Value]) -> Located:
        """Where the element at `index` comes from. `extent` gives an extent as a scalar of the kernel."""


class Fold(Primitive):
    """Each element combines many of the first operand's, as the parameter `combiner` says."""

    indexing, lowering = Indexing.FOLD, Lowering.FUSED


class Routine(Primitive):
    """It is no map, and so brings loops of its own."""

    indexing, lowering = Indexing.WHOLE, Lowering.ROUTINE


class Bookkeeping(Primitive):
    """It touches no more than one element, so the host program does it without a kernel."""

    indexing, lowering = Indexing.WHOLE, Lowering.BOOKKEEPING
    batch = member_by_member


class Marker(Primitive):
    """It equals its first operand, and matters only until autodiff is done."""

    indexing, lowering = Indexing.ALIGNED, Lowering.EXPANDED
    batch, dependence = all_members_at_once, as_first_operand

    def expand(self, x: Value, *others: Value, **params: Any) -> Sequence[Value]:
        return [x]

    def sample(self, node: Node, sample: Sample) -> Recursion[Value | None] | None:
        return sample_operands(node, sample)


class Plan(Primitive):
    """What depends on patterns and indices alone. The runtime's function of the same name computes it, and keeps it."""

    indexing, lowering = Indexing.WHOLE, Lowering.PLAN
    jvp, batch = zero_derivative, member_by_member
    keeps_entries = False
    """Whether the result is a pattern with its operand's entries, under other coordinates."""

    def hints(self, results: Sequence[Spec]) -> dict[str, Any]:
        """What the runtime's function needs to know beyond the parameters."""
        return {}

    def gathered(self, node: Node, index: Value) -> Value | None:
        """Another plan that is this one's result at `index`, if there is one."""
        return None


class _PlainPlan(Plan):
    def __init__(self, rule: Callable[..., Specs]) -> None:
        super().__init__(rule.__name__.strip("_"))
        self._rule = rule

    def infer(self, *operands: Value, **params: Any) -> Specs:
        return self._rule(*operands, **params)


def plan(rule: Callable[..., Specs]) -> Plan:
    """Declare a plan that has nothing to say but its type rule."""
    return _PlainPlan(rule)


class HostCall(Primitive):
    """A call of the runtime's Python function of the same name. Its results last until it runs again.

    If it `overwrites` an operand, the function changes that array and returns it, as its only result.
    """

    indexing, lowering = Indexing.WHOLE, Lowering.HOST_CALL
    batch = member_by_member


class NativeCall(Primitive):
    """A call of LAPACK's routine of the same name, for the first operand's dtype, on each of a stack of problems.

    Its last result has the routine's status words, and so the shape of the stack, with which every array begins.
    """

    indexing, lowering = Indexing.WHOLE, Lowering.NATIVE_CALL
    batch = all_members_at_once

    @abc.abstractmethod
    def arguments(self, *arrays: Any, **params: Any) -> Sequence[Any]:
        """The routine's arguments but the status, from one problem's operands and then its other results.

        Each is a letter, an integer, an extent of one of those arrays, or an array itself.
        """


def sample_operands(node: Node, sample: Sample) -> Recursion[Value | None]:
    """The sampling rule of what is aligned with its operands."""
    operands = []
    for operand in node.operands:
        operands.append((yield operand, sample.at) if operand.rank else operand)
    return node.reapply(*operands)


def batched_axes(axes: Sequence[int]) -> tuple[int, ...]:
    """The batch's axis, and then where these axes lie behind it."""
    return (0, *(axis + 1 for axis in axes))


def only_first_varies(node: Node, batch: Batch) -> bool:
    return not any(map(batch.varies, node.operands[1:]))
