"""Structured control flow for the builder of the `loops` level."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from xdsl.dialects import scf
from xdsl.ir import Block, Operation, Region

from opsdialect.dialects import loops
from opsdialect.dialects.loops import scalar_type
from opsdialect.ir.dtypes import BOOL, INT64, DType
from opsdialect.lowering.builder.scalar import Handle, Scalar, Scope, current_scope, index, pure, select


@contextmanager
def nested(arguments: Sequence[DType] = (), fence: bool = False) -> Iterator[tuple[Region, list[Scalar]]]:
    """Build a region of one block."""
    block = Block(arg_types=[scalar_type(dtype) for dtype in arguments])
    with Scope(block, current_scope(), fence):
        yield Region(block), [Scalar(dtype, Handle(ssa)) for dtype, ssa in zip(arguments, block.args)]


def finish(op: type[Operation], values: Sequence[Scalar]) -> None:
    current_scope().block.add_op(op.create(operands=[value.here().ssa for value in values]))


def structured(
    op: type[Operation], operands: Sequence[Scalar], like: Sequence[Scalar], *regions: Region
) -> list[Scalar]:
    made = op.create(
        operands=[operand.here().ssa for operand in operands],
        result_types=[scalar_type(value.dtype) for value in like],
        regions=regions,
    )
    current_scope().block.add_op(made)
    return [Scalar(value.dtype, Handle(result)) for value, result in zip(like, made.results)]


def for_range(
    start: Scalar,
    stop: Scalar,
    step: int | Scalar,
    body: Callable[[Scalar, list[Scalar]], Sequence[Scalar] | None],
    carried: Sequence[Scalar] = (),
) -> list[Scalar]:
    """A counted loop, whose bounds are the same in every lane. `body(i, carried)` gives the next `carried`."""
    with nested([INT64, *(value.dtype for value in carried)]) as (region, (counter, *current)):
        finish(scf.YieldOp, body(counter, current) or ())
    return structured(scf.ForOp, [start, stop, index(step), *carried], carried, region)


def when(
    condition: Scalar, body: Callable[[], Sequence[Scalar] | None], otherwise: Sequence[Scalar] = ()
) -> list[Scalar]:
    """A branch, whose condition is the same in every lane."""
    if condition.known is not None:
        return list((body() or ()) if condition.known else otherwise)
    with nested(fence=True) as (taken, _):
        finish(scf.YieldOp, body() or ())
    with nested() as (skipped, _):
        finish(scf.YieldOp, otherwise)
    return structured(scf.IfOp, [condition], otherwise, taken, skipped)


def any_lane(condition: Scalar) -> Scalar:
    return condition if condition.known is not None else pure(loops.AnyOp, [condition], [BOOL])[0]


def swap(x: Scalar, distance: int) -> Scalar:
    """`x` in the lane whose number differs in the bit `distance`."""
    return pure(loops.SwapOp, [x], [x.dtype], attributes=loops.SwapOp.of(params={"distance": distance}).attributes)[0]


def transposed(vectors: Sequence[Scalar], lane: Scalar) -> list[Scalar]:
    """With each run of as many lanes, the vectors make a square. Their number is a power of two."""
    vectors, distance = list(vectors), len(vectors)
    while distance := distance // 2:
        is_low = (lane & distance) == 0
        for low in (n for n in range(len(vectors)) if not n & distance):
            a, b = vectors[low], vectors[low + distance]
            vectors[low] = select(is_low, a, swap(b, distance))
            vectors[low + distance] = select(is_low, swap(a, distance), b)
    return vectors


def rarely(condition: Scalar, careful: Callable[[], Sequence[Scalar]], usual: Sequence[Scalar]) -> list[Scalar]:
    """`careful()` in the lanes where the condition holds and `usual` elsewhere, computed only if some lane needs it.

    `careful` must be harmless on the other lanes' values.
    """
    return when(any_lane(condition), lambda: [select(condition, *pair) for pair in zip(careful(), usual)], usual)


def repeat_while(
    condition: Callable[..., Scalar], step: Callable[..., Sequence[Scalar]], initial: Sequence[Scalar]
) -> list[Scalar]:
    """In each lane, replace the state by `step(*state)` for as long as `condition(*state)` holds."""
    types = [value.dtype for value in initial]
    with nested(types) as (before, state):
        finish(scf.ConditionOp, [any_lane(condition(*state)), *state])
    with nested(types, fence=True) as (after, state):
        active = condition(*state)
        finish(scf.YieldOp, [select(active, *pair) for pair in zip(step(*state), state)])
    return structured(scf.WhileOp, initial, initial, before, after)


@contextmanager
def lanes(width: int) -> Iterator[Scalar]:
    """Run what is built inside in `width` lanes; gives the lane number. No load moves out of it."""
    with nested([INT64], fence=True) as (region, (lane,)):
        yield lane if width > 1 else index(0)
    current_scope().block.add_op(loops.LanesOp.of(params={"width": width}, regions=[region]))
