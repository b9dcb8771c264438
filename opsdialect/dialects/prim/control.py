"""The loop of unknown length, and the branch. Each differentiates its regions, and wraps them in its like."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from opsdialect.dialects.prim.arithmetic import convert, maximum, minimum, root
from opsdialect.dialects.prim.array import or_zeros, size_of
from opsdialect.dialects.prim.boundary import as_scalar, constant, extent_value
from opsdialect.dialects.prim.region_rules import (
    Operands,
    Regions,
    expect_like,
    fixed_specs,
    floating,
    for_floating_results,
    present,
    scattered,
    shadowed_carries,
    specs_of,
)
from opsdialect.dialects.prim.scan import scan
from opsdialect.ir.dtypes import BOOL, FLOAT64, INT64, is_inexact
from opsdialect.ir.families import Bookkeeping
from opsdialect.ir.graph import Node, Shape, Spec, Value, as_extent, expect, scalar, tensor
from opsdialect.ir.primitive import Autodiff, Body, Lowering, Shadows, Sparsity, Tangents, zero_derivative
from opsdialect.ir.regions import PulledBack, Region, own_operands

_SPARE_BYTES = 2**24


class While(PulledBack):
    """Run the region while the flag is set. It yields the next flag and the next carries.

    If it `idles`, further steps would change nothing. Only the fuser says so.
    """

    lowering = Lowering.FLOW

    def parameters(self, flag: Value, *carries: Value, **params: Any) -> list[Spec]:
        return specs_of(carries)

    def results(
        self, flag: Value, *carries: Value, regions: Regions, extents: Shape = (), idles: bool = False
    ) -> list[Spec]:
        expect(len(regions) == 1 and flag.spec == tensor(BOOL), "one region, and a boolean of rank 0")
        expect_like(regions[0].results, specs_of([flag, *carries]))
        return specs_of(carries)

    def overwritten(self, count: int, params: Mapping[str, Any]) -> Sequence[int]:
        return range(1, count)

    def dependence(self, node: Node, sparsity: Sparsity) -> Shadows:
        """That of any number of steps."""
        (step,), carries = node.params["regions"], own_operands(node)[1:]
        initial = [sparsity.shadow(x) if is_inexact(x.dtype) else None for x in carries]
        kept = shadowed_carries(lambda *given: sparsity.through(step, given)[1:], carries, initial, sparsity)

        def following(*labels: Value) -> list[Value]:
            results = sparsity.through(step, scattered(len(carries), kept, labels))[1:]
            return or_zeros([results[n] for n in kept], labels)

        return scattered(len(carries), kept, sparsity.closure(following, [sparsity.labels(carries[n]) for n in kept]))

    def jvp(self, node: Node, tangents: Tangents, autodiff: Autodiff) -> Tangents:
        operands = Operands.moved_by(node, tangents)
        (step,), (flag, *carries) = node.params["regions"], operands.own
        carried, given = floating(carries), or_zeros(tangents[1:], carries)

        def body(*arguments: Value) -> list[Value]:
            current, moving = arguments[: len(carries)], dict(zip(carried, arguments[len(carries) :]))
            results, moved = autodiff.forward(step, current, moving, operands.captured_tangents(tangents))
            return [*results, *(moved[1 + position] for position in carried)]

        results = self.build([flag, *carries, *(given[position] for position in carried)], [body])
        return for_floating_results(node, results[len(carries) :])

    def pull_back(self, node: Node, active: Sequence[bool], cotangents: Tangents, autodiff: Autodiff) -> Tangents:
        """Once they are counted, the steps are those of two nested scans, which store the sum of their lengths."""
        (step,), (flag, *carries) = node.params["regions"], own_operands(node)
        moving = [position for position, is_so in enumerate(active) if is_so]

        def counted(count: Value, *current: Value) -> list[Value]:
            goes_on, *following = step(*current)
            return [goes_on, count + 1, *following]

        count = as_scalar(self.build([flag, constant(0, INT64), *carries], [counted])[0])
        length = segment_length(count, carries)

        def in_segments(*variables: Value) -> list[Value]:
            replaced = dict(zip(moving, variables))
            captures = {node.operands[n]: x for n, x in replaced.items() if n > len(carries)}

            def segment(number: Value, *first: Value) -> list[Value]:
                steps = as_extent(minimum(length, count - number * length))
                return scan(lambda _, *current: step(*current, captures=captures)[1:], first, [], steps)

            initial = [replaced.get(n, x) for n, x in enumerate(carries, 1)]
            return scan(segment, initial, [], as_extent((count + length - 1) // length))

        found = autodiff.pull_back_at(in_segments, [node.operands[n] for n in moving], cotangents)
        return scattered(len(node.operands), moving, found)


def segment_length(count: Value, stored: Sequence[Value]) -> Value:
    """How many of `count` steps to keep at once, if each keeps the like of `stored`.

    The square root needs the least memory. But a single segment saves a pass, so memory that is hardly missed is used.
    """
    size = sum((size_of(x.shape) * x.dtype.itemsize for x in stored), start=1)
    balanced = convert(root(convert(count, dtype=FLOAT64)), dtype=INT64) + 1
    return maximum(balanced, minimum(count, _SPARE_BYTES // extent_value(size)))


class Cond(PulledBack):
    """The results of the first region if the flag is set, and else those of the second."""

    lowering = Lowering.FLOW

    def parameters(self, flag: Value, *operands: Value, **params: Any) -> list[Spec]:
        return specs_of(operands)

    def results(self, flag: Value, *operands: Value, regions: Regions, extents: Shape = ()) -> list[Spec]:
        expect(len(regions) == 2 and flag.spec == scalar(BOOL), "two regions, and a boolean scalar")
        specs = fixed_specs(regions[0])
        expect_like(regions[1].results, specs)
        return specs

    def overwritten(self, count: int, params: Mapping[str, Any]) -> Sequence[int]:
        return range(1, count)

    def dependence(self, node: Node, sparsity: Sparsity) -> Shadows:
        """That of both branches."""
        arguments = list(map(sparsity.shadow, own_operands(node)[1:]))
        pairs = list(zip(*(sparsity.through(region, arguments) for region in node.params["regions"])))
        labels = [present(pairs[n]).values() for n in floating(node.results)]
        return for_floating_results(node, [sparsity.union(*some) if some else None for some in labels])

    def jvp(self, node: Node, tangents: Tangents, autodiff: Autodiff) -> Tangents:
        operands = Operands.moved_by(node, tangents)
        count, moving = len(operands.own) - 1, present(tangents[1 : len(operands.own)])

        def branch(region: Region, *arguments: Value) -> list[Value]:
            changes = dict(zip(moving, arguments[count:]))
            results, moved = autodiff.forward(region, arguments[:count], changes, operands.captured_tangents(tangents))
            return [moved[position] for position in floating(results)]

        branches = [partial(branch, region) for region in node.params["regions"]]
        return for_floating_results(node, self.build([*operands.own, *moving.values()], branches))

    def pull_back(self, node: Node, active: Sequence[bool], cotangents: Tangents, autodiff: Autodiff) -> Tangents:
        operands, seeds = Operands(node, active), present(cotangents)
        count, positions = len(operands.own) - 1, [position - 1 for position in operands.active]

        def branch(region: Region, *arguments: Value) -> list[Value]:
            given = scattered(len(node.results), seeds, arguments[count:])
            return autodiff.backward(region, arguments[:count], positions, operands.captures, given)

        branches = [partial(branch, region) for region in node.params["regions"]]
        return operands.cotangents(self.build([*operands.own, *seeds.values()], branches))


class LookAhead(Bookkeeping):
    """How many steps to take between two tests of a loop's end: one, unless the host must wait for each test."""

    jvp = zero_derivative

    def infer(self) -> Spec:
        return scalar(INT64)


while_, cond, look_ahead = While(), Cond(), LookAhead()


def loop_while(condition: Body, step: Body, initial: Sequence[Value]) -> list[Value]:
    def body(*carries: Value) -> list[Value]:
        following = step(*carries)
        return [*condition(*following), *following]

    return list(while_.build([*condition(*initial), *initial], [body]))
