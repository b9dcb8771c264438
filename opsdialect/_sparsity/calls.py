"""The host calls and plans of `dialects/prim/sparsity.py`. The search itself is imported when one first runs."""

from __future__ import annotations

import math
import weakref
from typing import TYPE_CHECKING, Any

import numpy as np

from opsdialect._sparsity.tables import Lists
from opsdialect.runtime.host_calls import host_function
from opsdialect.runtime.patterns import canonical
from opsdialect.runtime.patterns.pattern import Indices, Pattern
from opsdialect.runtime.patterns.plans import plan

if TYPE_CHECKING:
    from opsdialect._sparsity.search import Outcome, Search

_FEW_TO_SORT = 1024


class _Visit:
    """What one run of a program has of a search. Of two runs that race, both take the first one's outcome."""

    def __init__(self, outcomes: list[Outcome], unknowns: int, keeps_steps: bool, where: str) -> None:
        self.outcomes, self._problem, self._search = outcomes, (unknowns, keeps_steps, where), list["Search"]()
        _visits[id(self)] = self

    @property
    def search(self) -> Search:
        if not self._search:
            from opsdialect._sparsity.search import Search

            self._search.append(Search(*self._problem))
        return self._search[0]

    def end(self, labels: Indices, **params: Any) -> None:
        self.outcomes.append(self.search.end(labels, **params))
        del self._search[:], self.outcomes[1:]


_visits: weakref.WeakValueDictionary[int, _Visit] = weakref.WeakValueDictionary()


@host_function
def begin_search(
    *keys: Any, digest: str, shape: tuple[int, int], factors: bool, where: str
) -> tuple[int, bool, _Visit]:
    """The last result is only there to be kept."""
    arrays = [x for x in keys if isinstance(x, np.ndarray)]
    others = [x.serial if isinstance(x, Pattern) else x for x in keys if not isinstance(x, np.ndarray)]
    key = (digest, shape, *others, *(x.shape for x in arrays))
    visit = _Visit(canonical.recall(key, [x.reshape(-1) for x in arrays], lambda *_: []), shape[1], factors, where)
    return id(visit), bool(visit.outcomes), visit


@host_function
def unite_labels(handle: int, *labels: Indices, weights: tuple[float, ...], where: str) -> Indices:
    items = np.stack(labels, axis=-1).ravel()
    groups = Lists(np.arange(0, len(items) + 1, len(labels)), items)
    return _visits[handle].search.add(groups, weights, where).reshape(labels[0].shape)


@host_function
def collect_labels(handle: int, labels: Indices, targets: Indices, *, shape: tuple[int, ...], where: str) -> Indices:
    size, targets = math.prod(shape), targets.ravel()
    pointers = np.concatenate([[0], np.cumsum(np.bincount(targets, minlength=size))])
    order = targets.argsort(kind="stable") if len(targets) < _FEW_TO_SORT else canonical.stable_order(targets, size)
    return _visits[handle].search.add(Lists(pointers, labels.ravel()[order]), (1.0,), where).reshape(shape)


@host_function
def scale_labels(handle: int, labels: Indices, **params: Any) -> Indices:
    from opsdialect._sparsity.factors import Scaling

    return _visits[handle].search.scale(Scaling(labels.flatten(), **params)).reshape(labels.shape)


@host_function
def open_labels(handle: int, labels: Indices, *others: Any, serial: int) -> Indices:
    return _visits[handle].search.unions.open(labels.ravel()).reshape(labels.shape)


@host_function
def grow_labels(handle: int, *labels: Indices, where: str) -> tuple[Indices, ...]:
    opened, added = labels[: len(labels) // 2], labels[len(labels) // 2 :]
    for own, more in zip(opened, added):
        _visits[handle].search.unions.grow(own.ravel(), more.ravel(), where)
    return tuple(x.copy() for x in opened)


@host_function
def end_search(handle: int, labels: Indices, *scaled: Indices, **params: Any) -> int:
    _visits[handle].end(labels, **params)
    return handle


@plan
def found_pattern(handle: int, *, shape: tuple[int, int]) -> tuple[Pattern, bool]:
    pattern, _, factors = _visits[handle].outcomes[0]
    return pattern, bool(factors)


@plan
def found_colours(handle: int, *, axis: int, shape: tuple[int]) -> tuple[Any, ...]:
    return _visits[handle].outcomes[0].colours[axis]


@plan
def found_factor(handle: int, *, number: int, shape: tuple[int]) -> tuple[Any, ...]:
    from opsdialect._sparsity.factors import Factor

    return _visits[handle].outcomes[0].factors.get(number) or Factor.empty(*shape)
