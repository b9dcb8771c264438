"""Loops and branches, and the regions that exist for autodiff's sake. Their rules are in `transforms`."""

from collections.abc import Sequence
from typing import Any

from opsdialect.dialects.prim.regions import Body, Region, structured
from opsdialect.ir.dtypes import BOOL, INT64, is_inexact
from opsdialect.ir.graph import (
    Extent,
    Shape,
    Size,
    Spec,
    Value,
    expect,
    expect_tensor,
    may_equal,
    primitive,
    scalar,
    tensor,
)

Regions = Sequence[Region]


def _specs(values: Sequence[Value]) -> list[Spec]:
    expect_tensor(*values)
    return [value.spec for value in values]


def _same_as_operands(regions: Regions, *operands: Value, **params: Any) -> list[Spec]:
    return _specs(operands)


def _after_the_flag(regions: Regions, flag: Value, *operands: Value, **params: Any) -> list[Spec]:
    return _specs(operands)


def _expect_like(values: Sequence[Value], specs: Sequence[Spec]) -> None:
    pairs = zip(_specs(values), specs)
    agree = all(a.dtype == b.dtype and may_equal(a.shape, b.shape) for a, b in pairs)
    expect(len(values) == len(specs) and agree, f"a region that yields {', '.join(map(str, specs))}")


def fixed_specs(region: Region, values: Sequence[Value]) -> list[Spec]:
    """The types of a region's results, whose shapes must not depend on its parameters."""
    if any(isinstance(extent, Size) and extent.value in region.variant for x in values for extent in x.shape):
        raise TypeError("the shape or pattern of a result must not depend on the values that are passed in")
    return _specs(values)


def _step_parameters(regions: Regions, *operands: Value, carries: int, **params: Any) -> list[Spec]:
    expect(all(x.rank for x in operands[carries:]), "an axis to scan over")
    return [scalar(INT64), *_specs(operands[:carries]), *(tensor(x.dtype, x.shape[1:]) for x in operands[carries:])]


@structured(_step_parameters)
def scan_(
    *operands: Value, regions: Regions, carries: int, shape: Shape, reverse: bool, extents: Shape = ()
) -> list[Spec]:
    """(carries, sequences) -> (carries, stacked results). The region takes the step's number first.

    `shape` holds the number of steps. At the `kernel` level, `extents` gives the results' run-time extents.
    """
    expect(len(regions) == len(shape) == 1 and carries in range(len(operands) + 1), "one region and one length")
    expect(all(may_equal(x.shape[:1], shape) for x in operands[carries:]), "sequences of that length")
    (step,) = regions
    _expect_like(step.results[:carries], _specs(operands[:carries]))
    stacked = (tensor(spec.dtype, (*shape, *spec.shape)) for spec in fixed_specs(step, step.results[carries:]))
    return [*_specs(operands[:carries]), *stacked]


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


@structured(_after_the_flag)
def while_(flag: Value, *carries: Value, regions: Regions, extents: Shape = ()) -> list[Spec]:
    """Run the region while the flag is set. It yields the next flag and the next carries."""
    expect(len(regions) == 1 and flag.spec == tensor(BOOL), "one region, and a boolean of rank 0")
    _expect_like(regions[0].results, _specs([flag, *carries]))
    return _specs(carries)


def loop_while(condition: Body, step: Body, initial: Sequence[Value]) -> list[Value]:
    def body(*carries: Value) -> list[Value]:
        following = step(*carries)
        return [*condition(*following), *following]

    return list(while_.build([*condition(*initial), *initial], [body]))


@structured(_after_the_flag)
def cond(flag: Value, *operands: Value, regions: Regions, extents: Shape = ()) -> list[Spec]:
    """The results of the first region if the flag is set, and else those of the second."""
    expect(len(regions) == 2 and flag.spec == scalar(BOOL), "two regions, and a boolean scalar")
    specs = fixed_specs(regions[0], regions[0].results)
    _expect_like(regions[1].results, specs)
    return specs


@structured(_same_as_operands)
def checkpoint(*operands: Value, regions: Regions) -> list[Spec]:
    """The region's results. Reverse mode runs it again instead of keeping what it computed."""
    expect(len(regions) == 1, "one region")
    return fixed_specs(regions[0], regions[0].results)


def _custom_parameters(regions: Regions, *operands: Value) -> list[Spec]:
    cotangents = (
        [spec for spec in fixed_specs(regions[0], regions[0].results) if is_inexact(spec.dtype)] if regions[1:] else []
    )
    return [*_specs(operands), *cotangents]


@structured(_custom_parameters)
def custom_vjp(*operands: Value, regions: Regions) -> list[Spec]:
    """Three regions: the function, what stands for it in reverse mode, and (operands, cotangents) -> cotangents."""
    expect(len(regions) == 3, "three regions")
    specs = fixed_specs(regions[0], regions[0].results)
    _expect_like(regions[1].results, specs)
    _expect_like(regions[2].results, [x.spec for x in operands if is_inexact(x.dtype)])
    return specs


@primitive
def after(x: Value, *others: Value) -> Spec:
    """`x`, but only once the others are computed. Nothing that is built on it is shared with what is built on `x`."""
    expect_tensor(x, *others)
    return x.spec


after.transposes(lambda node, cotangent, position: cotangent)
