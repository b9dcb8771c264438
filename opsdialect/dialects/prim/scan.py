"""The counted loop.

Its pullback is a loop backwards that redoes each step from the carry it began with. So at most the carries are kept,
and nested loops need memory for the sum of their lengths, not the product. The fuser then finds less to keep.
"""

import itertools
from collections.abc import Mapping, Sequence, Sized
from typing import Any

from opsdialect.dialects.prim.array import or_zeros, size_of, transpose, zeros_like
from opsdialect.dialects.prim.boundary import as_scalar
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
from opsdialect.ir.dtypes import INT64
from opsdialect.ir.graph import Extent, Kind, Node, Shape, Spec, Value, expect, may_equal, scalar, tensor
from opsdialect.ir.primitive import Autodiff, Batch, Body, Lowering, Shadows, Sparsity, Tangents, member_by_member
from opsdialect.ir.regions import PulledBack, Region, own_operands


class Scan(PulledBack):
    """(carries, sequences) -> (carries, stacked results). The region takes the step's number first.

    `shape` holds the number of steps. At the `kernel` level, `extents` gives the results' run-time extents.
    """

    lowering = Lowering.FLOW

    def parameters(self, *operands: Value, carries: int, **params: Any) -> list[Spec]:
        expect(all(x.rank for x in operands[carries:]), "an axis to scan over")
        rows = (tensor(x.dtype, x.shape[1:]) for x in operands[carries:])
        return [scalar(INT64), *specs_of(operands[:carries]), *rows]

    def results(
        self, *operands: Value, regions: Regions, carries: int, shape: Shape, reverse: bool, extents: Shape = ()
    ) -> list[Spec]:
        expect(len(regions) == len(shape) == 1 and carries in range(len(operands) + 1), "one region and one length")
        expect(all(may_equal(x.shape[:1], shape) for x in operands[carries:]), "sequences of that length")
        (step,) = regions
        expect_like(step.results[:carries], specs_of(operands[:carries]))
        stacked = (tensor(spec.dtype, (*shape, *spec.shape)) for spec in fixed_specs(step, first=carries))
        return [*specs_of(operands[:carries]), *stacked]

    def overwritten(self, count: int, params: Mapping[str, Any]) -> Sequence[int]:
        return range(params["carries"])

    def jvp(self, node: Node, tangents: Tangents, autodiff: Autodiff) -> Tangents:
        """A loop that carries the tangents beside the carries."""
        loop = _Loop(node, Operands.moved_by(node, tangents))
        given, captured = or_zeros(tangents, loop.operands.own), loop.operands.captured_tangents(tangents)
        initial, scanned = [given[n] for n in loop.carried], [given[n] for n in loop.scanned]

        def step(index: Value, *arguments: Value) -> list[Value]:
            carries, d_carries, rows, d_rows = _in_groups(arguments, loop.initial, initial, loop.sequences, scanned)
            moving = dict(zip(loop.moving_parameters, [*d_carries, *d_rows]))
            results, moved = autodiff.forward(loop.step, [index, *carries, *rows], moving, captured)
            return [*results[: len(carries)], *(moved[position] for position in floating(results))]

        results = scan(step, [*loop.initial, *initial], [*loop.sequences, *scanned], loop.length, loop.reverse)
        return for_floating_results(node, results[len(loop.initial) :])

    def pull_back(self, node: Node, active: Sequence[bool], cotangents: Tangents, autodiff: Autodiff) -> Tangents:
        """A loop backwards. It carries the carries' cotangents and the captures' so far, and stacks the rows'."""
        loop = _Loop(node, Operands(node, active))
        captured = list(loop.operands.captured.values())
        *_, history = scan_with_history(loop.step, loop.initial, loop.sequences, loop.length, loop.reverse)
        of_stacked = {n: cotangent for n, cotangent in present(cotangents).items() if n >= len(loop.initial)}

        def step_back(index: Value, *arguments: Value) -> list[Value]:
            later, totals, began_with, of_rows = _in_groups(
                arguments, loop.carried, captured, loop.operands.own, of_stacked
            )
            seeds = scattered(len(node.results), [*loop.carried, *of_stacked], [*later, *of_rows])
            found = autodiff.backward(
                loop.step, [index, *began_with], loop.moving_parameters, loop.operands.captures, seeds
            )
            earlier, of_sequences, parts = _in_groups(found, loop.carried, loop.scanned, captured)
            return [*earlier, *(total + part for total, part in zip(totals, parts)), *of_sequences]

        last = or_zeros(cotangents, loop.initial)
        initial = [*(last[position] for position in loop.carried), *map(zeros_like, captured)]
        sequences = [*history, *loop.sequences, *of_stacked.values()]
        found = scan(step_back, initial, sequences, loop.length, not loop.reverse)
        return scattered(len(node.operands), [*loop.carried, *loop.operands.captured, *loop.scanned], found)

    def dependence(self, node: Node, sparsity: Sparsity) -> Shadows:
        """The same loop, on the shadows."""
        (step,), count, own = node.params["regions"], node.params["carries"], own_operands(node)
        shadows, (length,) = list(map(sparsity.shadow, own)), sparsity.shape(node.params["shape"])
        sequences, stacked = present([None] * count + shadows[count:]), list[int]()

        def tried(*carries: Value | None) -> Shadows:
            rows = [None if x is None else Value(tensor(x.dtype, x.shape[1:])) for x in shadows[count:]]
            return sparsity.through(step, [Value(scalar(INT64)), *carries, *rows])

        kept = shadowed_carries(tried, own[:count], shadows[:count], sparsity)

        def on_shadows(index: Value, *arguments: Value) -> list[Value]:
            results = sparsity.through(step, [index, *scattered(len(own), [*kept, *sequences], arguments)])
            stacked[:] = [n for n in present(results) if n >= count]
            return [*or_zeros([results[n] for n in kept], arguments), *present(results[count:]).values()]

        initial = [sparsity.labels(own[n]) if (x := shadows[n]) is None else x for n in kept]
        results = scan(on_shadows, initial, list(sequences.values()), length, node.params["reverse"])
        return scattered(len(node.results), [*kept, *stacked], results)

    def batch(self, node: Node, batch: Batch) -> Sequence[Value]:
        """Small members take each step together, which fills the lanes. Large ones stay in the cache, one by one."""
        step: Region = node.params["regions"][0]
        count, own = node.params["carries"], own_operands(node)
        if not _goes_in_step(node):
            return batch.member_by_member(node)
        moving = [n for n, x in enumerate(own) if n < count or batch.varies(x)]
        captured = [x for x in step.captures if batch.varies(x)]

        def together(index: Value, *arguments: Value) -> list[Value]:
            def member(*rows: Value) -> list[Value]:
                given = dict(zip(moving, rows))
                captures = {
                    x: as_scalar(row) if x.kind is Kind.SCALAR else row for x, row in zip(captured, rows[len(moving) :])
                }
                return step(index, *(given.get(n, x) for n, x in enumerate(arguments)), captures=captures)

            return batch.map(member, [*(arguments[n] for n in moving), *map(batch.of, captured)])

        def swapped(x: Value) -> Value:
            return transpose(x, [1, 0, *range(2, x.rank)])

        sequences = [swapped(batch.of(x)) if batch.varies(x) else x for x in own[count:]]
        results = scan(
            together, list(map(batch.of, own[:count])), sequences, node.params["shape"][0], node.params["reverse"]
        )
        return [*results[:count], *map(swapped, results[count:])]


scan_ = Scan()

_LARGEST_MEMBER_IN_STEP = 4096


def _goes_in_step(node: Node) -> bool:
    """Not if a step would loop over the members, since what each of them could do once would then be done each time."""
    sizes = [size_of(x.shape) for x in node.results[: node.params["carries"]]]
    inner = (other for other in node.params["regions"][0].nodes if other.operands)
    return all(isinstance(size, int) and size <= _LARGEST_MEMBER_IN_STEP for size in sizes) and all(
        _goes_in_step(other) if other.primitive is scan_ else type(other.primitive).batch is not member_by_member
        for other in inner
    )


class _Loop:
    """A scan that is being differentiated, taken apart."""

    def __init__(self, node: Node, operands: Operands) -> None:
        count = node.params["carries"]
        (self.step,), (self.length,), self.reverse = (node.params[key] for key in ("regions", "shape", "reverse"))
        self.operands, self.initial, self.sequences = operands, operands.own[:count], operands.own[count:]
        self.carried = floating(self.initial)
        """The positions of the carries that get a derivative: all that can, since a step may give any of them one."""
        self.scanned = [position for position in operands.active if position >= count]
        """The positions of the sequences that have one."""
        self.moving_parameters = [1 + position for position in (*self.carried, *self.scanned)]


def _in_groups(values: Sequence[Value], *likes: Sized) -> list[Sequence[Value]]:
    """`values`, cut into groups as long as the `likes`."""
    bounds = itertools.accumulate(map(len, likes), initial=0)
    return [values[start:stop] for start, stop in itertools.pairwise(bounds)]


def scan_with_history(
    step: Body, initial: Sequence[Value], sequences: Sequence[Value], length: Extent, reverse: bool = False
) -> tuple[Sequence[Value], Sequence[Value], Sequence[Value]]:
    """The last carries, the stacked results, and the carries that each step began with.

    Every scan has that history among its results, so reverse mode needs no second forward loop. It is only stored if
    it is used.
    """
    count, places, asked = len(initial), list[int](), list[int]()

    def body(index: Value, *arguments: Value) -> list[Value]:
        results = list(step(index, *arguments))
        asked.append(len(results))
        for carry in arguments[:count]:
            place = next((n for n in range(count, len(results)) if results[n] is carry), len(results))
            results[place : place + 1] = [carry]
            places.append(place)
        return results

    results = scan_.build([*initial, *sequences], [body], carries=count, shape=(length,), reverse=reverse)
    return results[:count], results[count : asked[0]], [results[place] for place in places]


def scan(
    step: Body, initial: Sequence[Value], sequences: Sequence[Value], length: Extent, reverse: bool = False
) -> list[Value]:
    carries, stacked, _ = scan_with_history(step, initial, sequences, length, reverse)
    return [*carries, *stacked]
