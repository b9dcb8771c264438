"""Which fronts run together, and where their updates lie. None of it depends on the number of threads.

The **light** fronts make up small subtrees. Those are tasks of the first stage, and keep their updates on the thread's
own stacks. The heavy fronts above them go level by level, and a large one is cut into rectangles.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from opsdialect._direct import costs, workspace
from opsdialect._direct.routines import run
from opsdialect._direct.tables import TILE, Field, Piece, Stages, Step
from opsdialect._direct.workspace import Workspace, offsets_of
from opsdialect.runtime.patterns.pattern import Indices

_SUBTREES = 64
_LEAST_TASK, _MOST_TASK = 100_000, 200_000_000  # cycles
_LEAST_TO_CUT = 300_000
_LEAST_SIDE, _MOST_SIDE, _STRIPS_AT_ONCE = 6, 18, 3
"""Of a rectangle, in tiles."""
_WHOLE = 0, 1 << 40, 0, 1 << 40
_ALL_STEPS = int(Step.PREPARE | Step.COMPUTE | Step.HAND_DOWN)

Task = list[tuple[int, ...]]
Launches = Iterator[list[Task]]


class Fronts(NamedTuple):
    parents: Indices
    pivots: Indices
    rests: Indices

    @property
    def pivot_strips(self) -> Indices:
        return -(-self.pivots // TILE)

    @property
    def rest_strips(self) -> Indices:
        return -(-self.rests // TILE)

    def cycles(self, formula: Callable[..., Any]) -> Any:
        return formula(*(x.astype(float) for x in (self.pivots, self.pivot_strips, self.rests, self.rest_strips)))


class _Range(NamedTuple):
    first: int
    last: int
    is_cut: bool = False


class Schedule:
    def __init__(self, fronts: Fronts) -> None:
        """The fronts come with each subtree as a range. They get new `numbers`, with the light ones first."""
        cycles, (depths, firsts) = fronts.cycles(costs.to_factorise), run("symbolic.descent", fronts.parents)
        before = np.append(0, np.cumsum(cycles))
        self._limit = min(max(before[-1] / _SUBTREES, _LEAST_TASK), _MOST_TASK)
        is_heavy = before[1:] - before[firsts] > self._limit
        old = np.argsort(is_heavy, kind="stable")
        self.numbers = np.argsort(old, kind="stable")
        self.fronts = Fronts(np.append(self.numbers, -1)[fronts.parents[old]], fronts.pivots[old], fronts.rests[old])
        self._cycles, self._light = cycles[old], int(np.count_nonzero(~is_heavy))
        self._levels = [*self._heavy_levels(), self._subtrees()]
        """From the roots down."""
        self._lay_out(depths[old] & 1)

    def _subtrees(self) -> list[_Range]:
        """Adjacent small ones share a task."""
        parents = self.fronts.parents[: self._light]
        tops = np.flatnonzero((parents < 0) | (parents >= self._light))
        groups = np.cumsum(self._cycles[: self._light])[tops] // (self._limit / 2)
        lasts = tops[np.diff(groups, append=np.inf) > 0].tolist()
        return [_Range(before + 1, last) for before, last in itertools.pairwise([-1, *lasts])]

    def _heavy_levels(self) -> list[list[_Range]]:
        """A chain of small fronts is one task."""
        parents, cycles = self.fronts.parents[self._light :] - self._light, self._cycles[self._light :]
        if not len(parents):
            return []
        is_cut, children = cycles > _LEAST_TO_CUT, np.bincount(parents[parents >= 0], minlength=len(parents))
        follows = (children[1:] == 1) & ~is_cut[1:] & ~is_cut[:-1] & (np.diff(np.cumsum(cycles) // _MOST_TASK) == 0)
        lasts, owners = np.flatnonzero(np.append(~follows, True)), offsets_of(~follows)
        depths, _ = run("symbolic.descent", np.append(owners, -1)[np.maximum(parents[lasts], -1)])
        levels: dict[int, list[_Range]] = {}
        for before, last, depth in zip([-1, *lasts.tolist()], lasts.tolist(), depths.tolist()):
            levels.setdefault(depth, []).append(
                _Range(self._light + before + 1, self._light + last, bool(is_cut[last]))
            )
        return [levels[depth] for depth in range(len(levels))]

    def _lay_out(self, parities: Indices) -> None:
        fronts, (*heavy, _) = self.fronts, self._levels
        strips, updates = fronts.pivot_strips + fronts.rest_strips, costs.update_vectors(fronts.rest_strips)
        panels = costs.panel_vectors(fronts.pivots, fronts.pivot_strips, fronts.rest_strips)
        squares = (strips + fronts.pivot_strips) * strips * TILE
        lasts, cut = ([[x.last for x in level if x.is_cut or whole] for level in heavy] for whole in (True, False))
        depths = np.zeros(len(parities), int)
        for depth, level in enumerate(heavy):
            for own in level:
                depths[own.first : own.last + 1] = depth
        tops = np.flatnonzero(fronts.parents[: self._light] >= self._light)
        is_shared = np.isin(np.arange(len(parities)), [*tops, *itertools.chain(*lasts)])
        offsets, stacks = workspace.on_stacks(fronts.parents, parities, np.where(is_shared, 0, updates))
        scaled, inverse = np.full((2, len(parities)), ~stacks)
        shared = workspace.by_level(
            tops, depths[fronts.parents[tops]], lasts, cut, (updates, offsets), (panels, scaled)
        )
        for together in cut:
            inverse[together] = shared + offsets_of(squares[together])[:-1]
        for_squares = max((int(squares[level].sum()) for level in cut), default=0)
        self.to_factorise = Workspace(shared, stacks + int(panels[scaled < 0].max(initial=0)))
        self.to_invert = Workspace(shared + for_squares, stacks + int(squares[inverse < 0].max(initial=0)))
        self.offsets = {Field.UPDATE: offsets, Field.SCALED: scaled, Field.SQUARE: inverse}

    def _stages(
        self, levels: Sequence[list[_Range]], cycles: Any, cut: Callable[[int], Launches] | None
    ) -> Stages[Any]:
        """The fronts of a level that are cut take their launches side by side."""
        launches, launch_cycles, before = list[list[Task]](), list[float](), np.append(0, np.cumsum(cycles))
        for level in filter(None, levels):
            own: list[Iterable[list[Task]]] = [
                cut(x.first) if cut and x.is_cut else [[[(x.first, x.last, *_WHOLE, _ALL_STEPS)]]] for x in level
            ]
            joined = [[task for tasks in step for task in tasks] for step in itertools.zip_longest(*own, fillvalue=[])]
            launches += joined
            launch_cycles += [sum(before[x.last + 1] - before[x.first] for x in level) / len(joined)] * len(joined)
        tasks = [task for launch in launches for task in launch]
        pieces = np.array([piece for task in tasks for piece in task], np.int64).reshape(-1, len(Piece))
        first_tasks, first_pieces = (offsets_of(list(map(len, whole))) for whole in (launches, tasks))
        return Stages(first_tasks, np.array(launch_cycles, np.int64), first_pieces, pieces.ravel())

    def _blocks(self, front: int) -> tuple[list[tuple[int, int]], list[tuple[int, int]]]:
        """Ranges of a front's strips: those of its pivots, and of its rest."""
        pivots, rest = (-(-int(counts[front]) // TILE) for counts in (self.fronts.pivots, self.fronts.rests))
        side = min(max((pivots + rest) // 6 // _STRIPS_AT_ONCE * _STRIPS_AT_ONCE, _LEAST_SIDE), _MOST_SIDE)
        first, second = ([*range(start, stop, side), stop] for start, stop in ((0, pivots), (pivots, pivots + rest)))
        return list(itertools.pairwise(first)), list(itertools.pairwise(second))

    def _cut_factorisation(self, front: int) -> Launches:
        def piece(rows: tuple[int, int], columns: tuple[int, int]) -> tuple[int, ...]:
            return front, front, *rows, *columns, 0

        pivots, rest = self._blocks(front)
        yield [[piece(pivots[0], pivots[0])]]
        for number, columns in enumerate(pivots, 1):
            tasks = [[piece(rows, columns)] for rows in (*pivots[number:], *rest)]
            for following in pivots[number : number + 1]:  # so that the diagonal needs no launch of its own
                tasks[0].append(piece(following, following))
            yield tasks
        yield [[piece(rows, columns)] for number, rows in enumerate(rest, 1) for columns in rest[:number]]

    def _cut_inversion(self, front: int) -> Launches:
        def task(rows: tuple[int, int], columns: tuple[int, int], step: Step) -> Task:
            return [(front, front, *rows, *columns, int(step))]

        pivots, rest = self._blocks(front)
        yield [task(rows, rows, Step.PREPARE) for rows in (*pivots, *rest)]
        for number, columns in reversed(list(enumerate(pivots, 1))):
            yield [task(rows, columns, Step.COMPUTE) for rows in (*pivots[number:], *rest)]
            yield [task(columns, columns, Step.COMPUTE)]
        yield [task(rows, rows, Step.HAND_DOWN) for rows in (*pivots, *rest)]

    @cached_property
    def factorisation(self) -> Stages[Indices]:
        return self._stages(self._levels[::-1], self._cycles, self._cut_factorisation)

    @cached_property
    def inversion(self) -> Stages[Indices]:
        return self._stages(self._levels, 2 * self._cycles, self._cut_inversion)

    @cached_property
    def sweeps(self) -> tuple[Stages[Indices], Stages[Indices]]:
        """Up the tree, and down again."""
        cycles = self.fronts.cycles(costs.to_solve)
        return self._stages(self._levels[::-1], cycles, None), self._stages(self._levels, cycles, None)
