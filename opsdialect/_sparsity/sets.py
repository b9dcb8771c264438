"""The sets of unknowns that labels stand for."""

import bisect
from typing import Any

import numpy as np
import scipy.sparse

from opsdialect._sparsity.tables import Lists, Sets, most_entries, run, with_room
from opsdialect.runtime.patterns.pattern import Indices

_SAMPLED_ROWS, _DENSE_BY_CHANCE = 64, 8


class Unions:
    def __init__(self, unknowns: int, where: str) -> None:
        self._unknowns, self._most = unknowns, most_entries()
        self._sets: Sets[Any] = Sets(*(np.zeros(2, f"i{size}") for size in (8, 4, 1, 8, 4, 8)))
        self._sets.counters[0] = unknowns + 1
        self._firsts, self._origins = [0], [where]
        """The first label that each op made, and that op."""
        self._reserve(0, 0, where)

    def _reserve(self, more_labels: int, more_members: int, where: str) -> None:
        pointers, members, widths, marks, recent, counters = self._sets
        count = int(counters[0])
        if where != self._origins[-1]:
            self._firsts.append(count)
            self._origins.append(where)
        if count + more_labels > self._most or pointers[min(count, len(pointers) - 1)] + more_members > 4 * self._most:
            raise _too_dense(where, "the sets of unknowns on the way to it would not fit")
        pointers, widths, marks = (with_room(x, count + more_labels + 1) for x in (pointers, widths, marks))
        needed = int(pointers[count]) + more_members
        if len(recent) < count + more_labels:
            recent = np.zeros(1 << (count + more_labels).bit_length(), np.int32)
        self._sets = Sets(pointers, with_room(members, needed + 1), widths, marks, recent, counters)

    def unite(self, groups: Lists[Indices], where: str) -> Indices:
        """A label for each group of labels."""
        copied = int(self._sets.widths[groups.items].sum(dtype=np.int64))
        self._reserve(len(groups.pointers) - 1, copied + len(groups.items), where)
        labels: Indices = run("unite", self._sets, groups)[0]
        return labels

    def open(self, labels: Indices) -> Indices:
        """Each has one member, which `grow` replaces."""
        self._reserve(len(labels), len(labels), self._origins[-1])
        pointers, members, *_, counters = self._sets
        first, start = counters[0], pointers[counters[0]]
        members[start : start + len(labels)] = labels
        pointers[first + 1 : first + 1 + len(labels)] = start + 1 + np.arange(len(labels))
        counters[0] += len(labels)
        return np.arange(first, counters[0], dtype=np.int32)

    def grow(self, opened: Indices, added: Indices, where: str) -> None:
        places = self._sets.pointers[opened]
        pairs = np.stack([self._sets.members[places], added], axis=-1).ravel()
        united = self.unite(Lists(np.arange(0, len(pairs) + 1, 2), pairs), where)
        self._sets.members[places] = united

    def matrix(self, labels: Indices) -> "scipy.sparse.csr_array[np.bool]":
        """With a row for each label, and an entry for each of its unknowns."""
        if len(labels) * self._unknowns > self._most:  # some rows show at once what all would take seconds to
            sample = labels[np.random.default_rng(0).integers(len(labels), size=_SAMPLED_ROWS)]
            counts, widest = run("count_unknowns", self._sets, sample, self._unknowns, 2**62)
            usual = np.argsort(counts)[:-_DENSE_BY_CHANCE]
            self._refuse_beyond(2 * self._most, counts[usual].sum() * len(labels) // _SAMPLED_ROWS, widest[usual[-1]])
        counts, widest = run("count_unknowns", self._sets, labels, self._unknowns, self._most)
        if total := int(counts.sum()):
            self._refuse_beyond(self._most, total, widest[counts.argmax()])
        (columns,) = run("list_unknowns", self._sets, labels, self._unknowns, total)
        pointers = np.concatenate([[0], np.cumsum(counts)]).astype(np.int32)
        matrix = scipy.sparse.csr_array((np.ones(total, bool), columns, pointers), (len(labels), self._unknowns))
        matrix.sort_indices()
        return matrix

    def _refuse_beyond(self, most: int, entries: int, widest: int) -> None:
        if entries > most:
            where = self._origins[bisect.bisect_right(self._firsts, widest) - 1]
            raise _too_dense(where, f"it would have {entries:.2g} entries or more")


def _too_dense(where: str, reason: str) -> MemoryError:
    cause = f", because of {where}" if where else ""
    return MemoryError(f"the matrix of derivatives is too dense for the memory{cause}; {reason}")
