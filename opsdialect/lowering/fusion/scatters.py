"""A scatter along a pattern moves into the launch that computes its terms, which then need not be stored."""

from typing import Any

from xdsl.ir import Block, Operation

from opsdialect.dialects.kernel import AccumulateOp, TiledOp, YieldOp
from opsdialect.dialects.prim.patterns import coordinate
from opsdialect.lowering.schedule.formulas import applies


def fuse_scatters(block: Block) -> None:
    for op in [op for op in block.walk() if isinstance(op, AccumulateOp)]:
        terms, places, *extents = op.operands
        launch: Any = terms.owner
        plan: Any = places.owner
        is_along = isinstance(launch, TiledOp) and applies(plan, coordinate) and plan.operands[0] is launch.pattern
        if is_along and not extents and terms.has_one_use() and launch.parent is op.parent and not launch.scatter:
            own = launch.yielded[launch.results.index(terms)]
            if own in own.owner.results_by_entry(launch.pattern):
                _move_into(launch, op, plan)


def _move_into(launch: TiledOp, scatter: Operation, plan: Operation) -> None:
    """Its result takes the place of its terms among the launch's."""
    block, body, position = launch.parent, launch.body.block, launch.results.index(scatter.operands[0])
    assert block is not None and body.last_op is not None
    if plan.parent is block and launch.is_before_in_block(plan):
        block.insert_op_before(block.detach_op(plan), launch)
    yielded = list(launch.yielded)
    inner = scatter.clone({scatter.operands[0]: yielded[position]})
    yielded[position] = inner.results[0]
    body.erase_op(body.last_op)
    body.add_ops([inner, YieldOp.of(yielded)])
    fused = TiledOp.of(launch.operands, [x.type for x in yielded], regions=[launch.detach_region(launch.body)])
    block.insert_op_before(fused, launch)
    scatter.results[0].replace_all_uses_with(fused.results[position])
    block.erase_op(scatter)
    for old, new in zip(launch.results, fused.results):
        old.replace_all_uses_with(new)
    block.erase_op(launch)
