"""Control flow, as ops with regions. A region ends in `ops.yield`, and may use the values above it.

Only numbers change from step to step: a sparse carry keeps its pattern, and every carry its dtype and shape.
"""

from collections.abc import Sequence

from opsdialect.dialects.ops.counts import exact
from opsdialect.dialects.ops.declare import op
from opsdialect.dialects.ops.derivatives import conform
from opsdialect.dialects.ops.layouts import dense, is_sparse, numbers_of, with_numbers
from opsdialect.dialects.prim import control as prim
from opsdialect.dialects.prim import custom
from opsdialect.dialects.prim.arithmetic import convert, maximum
from opsdialect.dialects.prim.array import reshape
from opsdialect.dialects.prim.boundary import as_scalar, check, extent_value, same_extent
from opsdialect.dialects.prim.patterns import agreed, entries, pattern_of
from opsdialect.dialects.prim.scan import scan as counted_loop
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import BOOL
from opsdialect.ir.graph import Value, ancestors, as_extent, expect, may_equal
from opsdialect.ir.primitive import Body
from opsdialect.ir.regions import dependents

Regions = Sequence[Body]


def _wrapped(likes: Sequence[Value], numbers: Sequence[Value]) -> list[Value]:
    return list(map(with_numbers, likes, numbers))


def _numbers(values: Sequence[Value]) -> list[Value]:
    return list(map(numbers_of, values))


def _floating(values: Sequence[Value]) -> list[Value]:
    return [value for value in values if dtypes.is_inexact(value.dtype)]


def _matched(values: Sequence[Value], likes: Sequence[Value], what: str) -> list[Value]:
    """The numbers of each value, which must have the type, the shape and the pattern of its like."""
    expect(len(values) == len(likes), f"{len(likes)} {what}, not {len(values)}")
    numbers = []
    for value, like in zip(values, likes):
        if value.dtype != like.dtype or is_sparse(value) != is_sparse(like) or not may_equal(value.shape, like.shape):
            raise TypeError(f"the {what} must keep their types, but {like.spec} became {value.spec}")
        if is_sparse(like) and pattern_of(value) is not pattern_of(like):
            agreement = entries(agreed(pattern_of(value), pattern_of(like))) == entries(pattern_of(like))
            check(agreement, ValueError, f"the {what} must keep their patterns")
        shape = numbers_of(like).shape
        for extents in zip(numbers_of(value).shape, shape):
            same_extent(*extents)
        numbers.append(reshape(numbers_of(value), shape=shape))
    return numbers


def _only(regions: Regions, count: int) -> Regions:
    expect(len(regions) == count, f"{count} region{'s' * (count > 1)}")
    return regions


def _integer(x: Value) -> Value:
    expect(dtypes.is_integer(x.dtype) and not x.rank, "integer scalars as the bounds")
    return as_scalar(exact(x, "a bound"))


def _flag(results: Sequence[Value]) -> Value:
    expect(len(results) == 1 and not results[0].rank, "one scalar as the condition")
    return convert(dense(results[0]), dtype=BOOL)


@op(None)
def fori_loop(lower: Value, upper: Value, /, *initial: Value, regions: Regions) -> Sequence[Value]:
    """The region takes the counter and the carries, and yields the next carries."""
    (body,), first = _only(regions, 1), _integer(lower)

    def step(number: Value, *carries: Value) -> list[Value]:
        return _matched(body(number + first, *_wrapped(initial, carries)), initial, "carries")

    count = maximum(_integer(upper), first) - first
    if first.known is None or first.known < 0:
        check(count >= 0, OverflowError, "a loop takes fewer than 2**63 steps")
    return _wrapped(initial, counted_loop(step, _numbers(initial), [], as_extent(count)))


@op(None)
def scan(
    *operands: Value, carries: int, length: tuple[int] | None = None, reverse: bool = False, regions: Regions
) -> Sequence[Value]:
    """The region takes the carries and a row of each sequence, and yields the next carries and rows to be stacked."""
    (body,), initial, sequences = _only(regions, 1), operands[:carries], [dense(x) for x in operands[carries:]]
    lengths = [*(length or ()), *(x.shape[0] for x in sequences if x.rank)]
    if not lengths or not all(x.rank for x in sequences):
        raise ValueError("expected sequences with an axis to scan over, or a length")
    for other in lengths[1:]:
        lengths[0] = same_extent(lengths[0], other)
    check(extent_value(lengths[0]) >= 0, ValueError, "the length cannot be {}", lengths[0])

    def step(_: Value, *arguments: Value) -> list[Value]:
        results = body(*_wrapped(initial, arguments), *arguments[carries:])
        if any(map(is_sparse, results[carries:])):
            raise TypeError("sparse arrays cannot be stacked; return their .values")
        return [*_matched(results[:carries], initial, "carries"), *_numbers(results[carries:])]

    sequences = [reshape(x, shape=(lengths[0], *x.shape[1:])) for x in sequences]
    results = counted_loop(step, _numbers(initial), sequences, lengths[0], bool(reverse))
    return [*_wrapped(initial, results), *results[carries:]]


@op(None)
def while_loop(*initial: Value, regions: Regions) -> Sequence[Value]:
    """Both regions take the carries. The first yields the condition, and the second the next carries."""
    condition, body = _only(regions, 2)
    results = prim.loop_while(
        lambda *carries: [_flag(condition(*_wrapped(initial, carries)))],
        lambda *carries: _matched(body(*_wrapped(initial, carries)), initial, "carries"),
        _numbers(initial),
    )
    return _wrapped(initial, results)


def expect_fixed_patterns(results: Sequence[Value], parameters: Sequence[Value]) -> None:
    patterns = [pattern_of(result) for result in results if is_sparse(result)]
    if not dependents(ancestors(patterns), parameters).isdisjoint(patterns):
        raise TypeError("the pattern of a result must not depend on the values that are passed in")


class _Results:
    """Turns regions into functions of numbers alone. The first one to run says what the results are like."""

    def __init__(self, operands: Sequence[Value]) -> None:
        self._operands = operands
        self.likes: Sequence[Value] | None = None

    def of(self, region: Body) -> Body:
        def body(*numbers: Value) -> list[Value]:
            results = region(*_wrapped(self._operands, numbers))
            if self.likes is None:
                expect_fixed_patterns(results, numbers)
                self.likes = results
            return _matched(results, self.likes, "results")

        return body

    def wrap(self, numbers: Sequence[Value]) -> list[Value]:
        return _wrapped(self.likes or (), numbers)


@op(None)
def cond(predicate: Value, /, *operands: Value, regions: Regions) -> Sequence[Value]:
    """The results of the first region if the predicate holds, and else those of the second. Both take the operands."""
    results = _Results(operands)
    branches = [results.of(region) for region in _only(regions, 2)]
    return results.wrap(prim.cond.build([as_scalar(_flag([predicate])), *_numbers(operands)], branches))


@op(None)
def checkpoint(*operands: Value, regions: Regions) -> Sequence[Value]:
    """The results of the region, which takes the operands. Reverse mode runs it again instead of keeping its values."""
    results = _Results(operands)
    return results.wrap(custom.checkpoint.build(_numbers(operands), [results.of(*_only(regions, 1))]))


@op(None)
def custom_vjp(*operands: Value, regions: Regions) -> Sequence[Value]:
    """Three regions: the function; what stands for it in reverse mode; and its pullback.

    The pullback takes the operands and a cotangent for each floating result, and yields one for each floating operand.
    """
    (function, forward, backward), results = _only(regions, 3), _Results(operands)

    def pullback(*numbers: Value) -> list[Value]:
        likes = _floating(results.likes or ())
        cotangents = backward(*_wrapped([*operands, *likes], numbers))
        floating = _floating(operands)
        expect(len(cotangents) == len(floating), "a cotangent for each floating operand")
        return list(map(conform, cotangents, floating))

    return results.wrap(
        custom.custom_vjp.build(_numbers(operands), [results.of(function), results.of(forward), pullback])
    )


@op(None)
def custom_jvp(*operands: Value, regions: Regions) -> Sequence[Value]:
    """The function, and its rule: from the operands and a tangent for each floating one, to the results' tangents.

    Only floating results have one. Without the second region there is no derivative.
    """
    expect(len(regions) in (1, 2), "1 or 2 regions")
    results = _Results(operands)

    def rule(*numbers: Value) -> list[Value]:
        tangents = regions[1](*_wrapped([*operands, *_floating(operands)], numbers))
        likes = _floating(results.likes or ())
        expect(len(tangents) == len(likes), "a tangent for each floating result")
        return list(map(conform, tangents, likes))

    return results.wrap(custom.custom_jvp.build(_numbers(operands), [results.of(regions[0]), rule][: len(regions)]))
