"""A scatter as written. Each task folds a run of the terms into an array of its own, and those are folded in order."""

from opsdialect.dialects.kernel import STORE
from opsdialect.dialects.prim.indexing import accumulate
from opsdialect.lowering.loops.control import for_range
from opsdialect.lowering.loops.generate import combine, generate, identity
from opsdialect.lowering.loops.launcher import Launcher
from opsdialect.lowering.loops.memory import Buffer
from opsdialect.lowering.loops.nest import Nest, Target
from opsdialect.lowering.loops.routines import lowers
from opsdialect.lowering.loops.scalar import Scalar, ceil_divide, index, larger, select, smaller
from opsdialect.lowering.loops.tiles import fold_partials
from opsdialect.lowering.math.registry import part_dtypes

_TERMS_PER_ELEMENT, _FEWEST_TERMS, _MOST_TASKS = 4, 8192, 256  # a task must pay for filling and folding its array
_WORK_PER_TERM = 2


@lowers(accumulate)
def _(launcher: Launcher, x: Buffer, places: Buffer, *, combiner: str, shape: tuple[int]) -> Buffer:
    if launcher.machine.is_gpu:
        raise ValueError(f"these kernels were fused for a CPU; use prim-fuse{{arch={launcher.machine.name}}}")
    count, size = x.shape[0], index(shape[0])
    least = larger(size * _TERMS_PER_ELEMENT, _FEWEST_TERMS)
    tasks = select(count < least, 1, smaller(larger(count // least // 2 * 2, 2), _MOST_TASKS))
    share, partials = ceil_divide(count, tasks), Buffer(x.dtype, (tasks, size)).allocate()

    def run(task: Scalar, thread: Scalar) -> None:
        own = partials.viewed_as((size,), task * size)

        def fold(term: Scalar, _: object) -> None:
            place = [places.load_index(term)]
            own.store(place, combine(combiner, own.reload(place), x.load([term])))

        targets, element_size = [Target(own, STORE, (0,))], part_dtypes(x.dtype)[0].itemsize
        fill = Nest(own.shape, lambda point: [identity(combiner, x.dtype)], targets, [], element_size)
        generate(fill, launcher.machine, {})
        for_range(task * share, smaller((task + 1) * share, count), 1, fold)

    launcher.launch(tasks, count * _WORK_PER_TERM, run)
    result = Buffer(x.dtype, (size,))
    fold_partials(launcher, partials, result, combiner)
    return result
