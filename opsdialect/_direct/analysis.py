"""All that a factorisation needs to know of a pattern: its fronts, how they are assembled, and their stages."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from opsdialect._direct import costs
from opsdialect._direct.ordering import Elimination
from opsdialect._direct.routines import run
from opsdialect._direct.schedule import Fronts, Schedule
from opsdialect._direct.tables import TILE, Field, Graph, Tree
from opsdialect._direct.workspace import offsets_of
from opsdialect.runtime.native.library import runtime
from opsdialect.runtime.patterns.pattern import Indices

_ENTRIES_WORTH_ROOM = 1 << 20


class Analysis:
    def __init__(self, graph: Graph[Indices], elimination: Elimination, keeps_order: bool) -> None:
        """Unless it `keeps_order`, a front's pivots may be sorted anew."""
        self.graph = graph
        owners, fronts = _relaxed_supernodes(elimination)
        self.schedule = Schedule(fronts)
        steps = np.arange(len(owners))
        if not keeps_order:  # the pivots that one subtree touches come together, which makes for long runs
            ranks = np.empty(len(owners), np.int32)
            ranks[elimination.order] = steps
            steps = np.minimum.reduceat(ranks[graph.columns], graph.pointers[:-1])[elimination.order]
        keys = self.schedule.numbers[owners] * len(owners) + steps
        self._order = elimination.order[np.argsort(keys, kind="stable")]
        fronts = self.schedule.fronts
        self._panels = offsets_of(costs.panel_vectors(fronts.pivots, fronts.pivot_strips, fronts.rest_strips))
        self.entries, self.widest = int(self._panels[-1]) * TILE, int(fronts.pivots.max())
        """The numbers in one side of the factors, and the most pivots in a front."""

    @cached_property
    def tree(self) -> Tree[Indices]:
        """It is made only once the factors are known to fit."""
        tree = self._tree()
        if self.entries > _ENTRIES_WORTH_ROOM:  # the factors' blocks are too large to reuse what the analysis has freed
            runtime().give_back_memory()
        return tree

    @cached_property
    def probe(self) -> NDArray[np.float32]:
        """A right-hand side with no pattern, and the same each time."""
        return 2 * np.random.default_rng(0).random(len(self._order), np.float32) - 1

    def _tree(self) -> Tree[Indices]:
        fronts, parents = self.schedule.fronts, self.schedule.fronts.parents
        first_pivots, first_places = offsets_of(fronts.pivots), offsets_of(fronts.rests)
        places, entries, first_entries = run(
            "symbolic.assembly", self.graph, self._order, parents, first_pivots, first_places
        )
        own_rows = np.arange(len(places)) - np.repeat(first_places[:-1], fronts.rests)
        begins_run = (own_rows & (TILE - 1) == 0) | (places & (TILE - 1) == 0)
        begins_run[1:] |= places[1:] != places[:-1] + 1
        runs = np.flatnonzero(np.append(begins_run, True))
        roots = np.count_nonzero(parents < 0)
        words = {
            Field.REST: fronts.rests,
            **self.schedule.offsets,
            Field.FIRST_PIVOT: first_pivots,
            Field.FIRST_TILE: offsets_of(fronts.pivot_strips),
            Field.FIRST_STRIP: offsets_of(fronts.pivot_strips + fronts.rest_strips),
            Field.PANEL: self._panels,
            Field.CHILDREN: offsets_of(np.bincount(parents + 1, minlength=len(parents) + 1)[1:]),
            Field.PLACES: first_places,
            Field.RUNS: np.searchsorted(runs, first_places),
            Field.ENTRIES: first_entries,
        }
        records = np.zeros((len(parents) + 1, len(Field)), np.int64)
        for field, column in words.items():
            records[: len(column), field] = column
        children = np.argsort(parents, kind="stable")[roots:].astype(np.int32)
        return Tree(records.ravel(), self._order, children, places, runs, entries)


def _relaxed_supernodes(elimination: Elimination) -> tuple[Indices, Fronts]:
    """The front of each step, and the fronts."""
    _, parents, counts = elimination
    size = len(parents)
    is_last = np.append((parents[:-1] != np.arange(1, size)) | (counts[:-1] != counts[1:] + 1), True)
    lasts, owners = np.flatnonzero(is_last), offsets_of(is_last)[:-1]
    parents, rests = np.append(owners, -1)[parents[lasts]], counts[lasts]
    candidates = np.lexsort((-rests, parents))[np.count_nonzero(parents < 0) :]  # the fewest zeros first
    (merged,) = run("symbolic.amalgamation", parents, np.diff(lasts, prepend=-1), rests, candidates)
    remains = merged == np.arange(len(merged))
    numbers = np.append(offsets_of(remains)[merged], -1)
    return numbers[owners], Fronts(numbers[parents[remains]], np.bincount(numbers[owners]), rests[remains])
