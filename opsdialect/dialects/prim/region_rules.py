"""What the rules of the primitives with regions have in common."""

from collections.abc import Callable, Iterable, Sequence

from opsdialect.ir.dtypes import is_inexact
from opsdialect.ir.graph import Node, Size, Spec, Value, expect, expect_tensor, may_equal
from opsdialect.ir.primitive import Shadows, Sparsity, Tangents
from opsdialect.ir.regions import Region, own_operands

Regions = Sequence[Region]


def specs_of(values: Sequence[Value]) -> list[Spec]:
    expect_tensor(*values)
    return [value.spec for value in values]


def expect_like(values: Sequence[Value], specs: Sequence[Spec]) -> None:
    agree = all(a.dtype == b.dtype and may_equal(a.shape, b.shape) for a, b in zip(specs_of(values), specs))
    expect(len(values) == len(specs) and agree, f"a region that yields {', '.join(map(str, specs))}")


def fixed_specs(region: Region, first: int = 0) -> list[Spec]:
    """The types of a region's results from `first` on, whose shapes must not depend on its parameters."""
    results = region.results[first:]
    if any(isinstance(extent, Size) and extent.value in region.variant for x in results for extent in x.shape):
        raise TypeError("the shape or pattern of a result must not depend on the values that are passed in")
    return specs_of(results)


def floating(values: Sequence[Value]) -> list[int]:
    """The positions of those that can have a derivative."""
    return [position for position, value in enumerate(values) if is_inexact(value.dtype)]


def present(derivatives: Tangents) -> dict[int, Value]:
    """Those that are not zero, by position."""
    return {position: derivative for position, derivative in enumerate(derivatives) if derivative is not None}


def scattered(count: int, positions: Iterable[int], derivatives: Tangents) -> Tangents:
    placed = dict(zip(positions, derivatives))
    return [placed.get(position) for position in range(count)]


def for_floating_results(node: Node, tangents: Tangents) -> Tangents:
    return scattered(len(node.results), floating(node.results), tangents)


def shadowed_carries(
    step: Callable[..., Shadows], carries: Sequence[Value], initial: Shadows, sparsity: Sparsity
) -> list[int]:
    """Which carries have a shadow in a loop: the tangents that any step gives one, and the indices that all do."""
    kept = list(present(initial))
    while True:
        given = [sparsity.labels(carries[n]) if is_inexact(carries[n].dtype) else initial[n] for n in kept]
        results = step(*scattered(len(carries), kept, given))
        following = [
            n
            for n, x in enumerate(carries)
            if (any if is_inexact(x.dtype) else all)([n in kept, results[n] is not None])
        ]
        if following == kept:
            return kept
        kept = following


class Operands:
    """A node's own operands, and which of those and of its captures autodiff asks about."""

    def __init__(self, node: Node, is_active: Iterable[bool]) -> None:
        self._node, self.own = node, own_operands(node)
        active = [position for position, is_so in enumerate(is_active) if is_so]
        self.active = [position for position in active if position < len(self.own)]
        self.captured = {n: node.operands[n] for n in active if n >= len(self.own)}
        """The active captures, by their position among all the operands."""

    @staticmethod
    def moved_by(node: Node, tangents: Tangents) -> "Operands":
        return Operands(node, (tangent is not None for tangent in tangents))

    @property
    def captures(self) -> dict[Value, Value]:
        """For `Autodiff.backward`: each active capture as itself."""
        return {value: value for value in self.captured.values()}

    def captured_tangents(self, tangents: Tangents) -> dict[Value, Value]:
        return {self.captured[n]: tangent for n, tangent in present(tangents).items() if n in self.captured}

    def cotangents(self, found: Tangents) -> Tangents:
        """One for every operand, from those of the active ones and then of the active captures."""
        return scattered(len(self._node.operands), [*self.active, *self.captured], found)
