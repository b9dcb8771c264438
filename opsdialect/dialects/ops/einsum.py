"""Diagonals, and the products that name their axes: `einsum`, `tensordot` and `outer`."""

import itertools
import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from opsdialect.dialects.ops import arithmetic, construction, products, shapes
from opsdialect.dialects.ops.axes import some_axes
from opsdialect.dialects.ops.contraction import Labels, as_factors, contract
from opsdialect.dialects.ops.contraction_order import Order, Outline, cheapest_order, stays_on_entries
from opsdialect.dialects.ops.cumulative import along
from opsdialect.dialects.ops.declare import op
from opsdialect.dialects.ops.joining import placed, places_of
from opsdialect.dialects.ops.layouts import densify, is_sparse, rebuild, stretch, values_on, without_trailing_axes
from opsdialect.dialects.ops.promotion import cast, result_dtype
from opsdialect.dialects.ops.rearranging import reshaped
from opsdialect.dialects.ops.reductions import sum_
from opsdialect.dialects.prim.arithmetic import maximum, minimum
from opsdialect.dialects.prim.array import broadcast, iota, size_of
from opsdialect.dialects.prim.boundary import extent_value, same_extent
from opsdialect.dialects.prim.construction import banded, nonzero
from opsdialect.dialects.prim.indexing import gather
from opsdialect.dialects.prim.masking import Masks, intersect
from opsdialect.dialects.prim.patterns import coordinate, coordinates, derive, entry_count, pattern_of, values_of
from opsdialect.dialects.prim.sampling import take
from opsdialect.ir.dtypes import DType
from opsdialect.ir.graph import Extent, Recursion, Value, as_extent, may_equal, unwind

_ENTRY = "entry"
_SUBSCRIPTS = re.compile(r"([A-Za-z]*)(\.\.\.)?([A-Za-z]*)")


def _diagonal(x: Value, offset: int, first: int, second: int) -> Value:
    """The diagonal as the last axis. That of a sparse array is sparse."""
    if type(offset) is not int:
        raise TypeError(f"the offset is an integer, not {offset!r}")
    down, right = max(-offset, 0), max(offset, 0)
    length = x.shape[first]
    if offset or length != x.shape[second]:
        length = as_extent(maximum(minimum(extent_value(length) - down, extent_value(x.shape[second]) - right), 0))
    others = [axis for axis in range(x.rank) if axis not in (first, second)]
    shape = (*(x.shape[axis] for axis in others), length)
    if not is_sparse(x):
        steps = iota(shape=(length,))
        taken = take(x, {first: steps + down, second: steps + right})
        return broadcast(taken, axes=(len(others), *range(len(others))), shape=shape)
    x = without_trailing_axes(x)
    if x.rank == 2 and Masks().has_product(pattern_of(x)):
        band = derive(banded, offsets=(offset if first < second else -offset,), shape=x.shape)[0]
        entries = intersect(band, pattern_of(x))
        x = rebuild(x, entries, values_on(entries, x, is_mask=True))
    places = places_of(x)
    chosen = coordinate(nonzero(places[second] - places[first] == offset), axis=0)
    kept = [gather(index, chosen) for index in (*(places[axis] for axis in others), places[first] - down)]
    return placed(x, gather(values_of(x), chosen), kept, shape)


@op()
def diagonal(x: Value, /, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Value:
    """The elements `x[i, i + offset]` on two axes, as a new last axis.

    That of a sparse matrix is a dense vector, as in SciPy. With more axes it stays sparse.
    """
    result = _diagonal(x, offset, *some_axes((axis1, axis2), x.rank))
    return densify(result) if x.rank == 2 else result


@op()
def trace(x: Value, /, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: DType | None = None) -> Any:
    """The sum of a diagonal."""
    return sum_(_diagonal(x, offset, *some_axes((axis1, axis2), x.rank)), axis=-1, dtype=dtype)


class _Term(NamedTuple):
    value: Value
    labels: Labels

    @property
    def sparse_labels(self) -> Labels:
        return self.labels[: pattern_of(self.value).rank] if is_sparse(self.value) else ()

    @property
    def outline(self) -> Outline:
        long = (label for label, extent in zip(self.labels, self.value.shape) if extent != 1)
        return Outline(frozenset([*long, *self.sparse_labels]), frozenset(self.sparse_labels))

    def ordered(self, labels: Labels) -> Value:
        result: Value = shapes.transpose(self.value, axes=tuple(map(self.labels.index, labels)))
        return result


Extents = Mapping[Hashable, Extent]


def _labels_of(terms: Iterable[_Term]) -> list[Hashable]:
    return list(dict.fromkeys(label for term in terms for label in term.labels))


def _without_repeats(term: _Term) -> _Term:
    for first, second in itertools.combinations(range(len(term.labels)), 2):
        if term.labels[first] == term.labels[second]:
            same_extent(term.value.shape[first], term.value.shape[second])
            others = [label for axis, label in enumerate(term.labels) if axis not in (first, second)]
            return _without_repeats(_Term(_diagonal(term.value, 0, first, second), [*others, term.labels[first]]))
    return term


def _extents(terms: Sequence[_Term]) -> dict[Hashable, Extent]:
    extents: dict[Hashable, Extent] = {}
    for label, extent in (pair for x, labels in terms for pair in zip(labels, x.shape)):
        known = extents.get(label, 1)
        extents[label] = extent if known == 1 else known if extent == 1 else same_extent(known, extent)
    return extents


def _sparse_pair(x: _Term, y: _Term, needed: Labels, extents: Extents) -> _Term:
    """The product of two sparse terms, which is sparse."""
    x, y = (_Term(stretch(value, tuple(extents[label] for label in own)), own) for value, own in (x, y))
    shared = [label for label in x.labels if label in y.labels]
    left, right = ([label for label in term.labels if label not in shared] for term in (x, y))
    if not left and not right:
        factors = (without_trailing_axes(x.value), without_trailing_axes(y.ordered(x.labels)))
        return _Term(arithmetic.multiply(*factors), x.labels)
    if not shared:
        columns = reshaped(x.value, (*x.value.shape, *[1] * len(right)))
        return _Term(construction.kron(columns, y.value), [*left, *right])
    batch, inner = ([label for label in shared if (label in needed) == kept] for kept in (True, False))

    def matrices(term: _Term, rows: Labels, columns: Labels) -> Value:
        groups = [[extents[label] for label in group] for group in (*([label] for label in batch), rows, columns)]
        return reshaped(term.ordered([*batch, *rows, *columns]), tuple(map(size_of, groups)))

    labels = [*batch, *left, *right]
    product = products.matmul(matrices(x, left, inner), matrices(y, inner, right))
    return _Term(reshaped(product, tuple(extents[label] for label in labels)), labels)


def _on_entries(sparse: _Term, others: Sequence[_Term], needed: Labels) -> _Term:
    """A product with dense terms, on the sparse one's pattern. It is computed only there."""
    pattern, named = pattern_of(sparse.value), sparse.sparse_labels
    indices = dict(zip(named, coordinates(pattern)))
    terms = [_Term(values_of(sparse.value), [_ENTRY, *sparse.labels[len(named) :]])]
    for x, labels in others:
        at = {
            axis: indices[label] * 0 if x.shape[axis] == 1 else indices[label]
            for axis, label in enumerate(labels)
            if label in indices
        }
        rest = [label for label in labels if label not in indices]
        terms.append(_Term(take(x, at), [_ENTRY, *rest]) if at else _Term(x, labels))
    trailing = [label for label in needed if label not in named]
    values = _Steps(terms, [_ENTRY, *trailing]).dense()
    values = reshaped(values, (entry_count(pattern), *values.shape[1:]))
    return _Term(rebuild(sparse.value, pattern, values), [*named, *trailing])


class _Steps:
    """Multiplies terms in the cheapest order.

    A product in the making is a list: one term, or a sparse one and the dense ones that are to meet it at its entries.
    Those wait, so that all of them are multiplied there in the best order.
    """

    def __init__(self, terms: Sequence[_Term], result: Labels) -> None:
        self._terms, self._result, self._extents = terms, result, _extents(terms)
        self.order = cheapest_order([term.outline for term in terms], result, self._extents)

    def dense(self) -> Value:
        factors = [self._settled(part) for part in (self.order if isinstance(self.order, tuple) else [self.order])]
        if sum(is_sparse(term.value) for term in factors) == 2:
            factors = [_sparse_pair(factors[0], factors[1], self._result, self._extents)]
        return contract(factors, self._result)

    def sparse(self) -> _Term:
        """For a result that keeps the sparse axes."""
        return self._settled(self.order)

    def _settled(self, order: Order) -> _Term:
        return self._settle(unwind(self._multiply(order)), order)

    def _needed(self, terms: Sequence[_Term], order: Order) -> Labels:
        """Those of the terms' labels that the result has, or a term outside `order`."""
        inside, own = set(_leaves(order)), _labels_of(terms)
        outside = _labels_of(term for n, term in enumerate(self._terms) if n not in inside)
        return [label for label in own if label in self._result or label in outside]

    def _settle(self, product: Sequence[_Term], order: Order) -> _Term:
        return _on_entries(product[0], product[1:], self._needed(product, order)) if product[1:] else product[0]

    def _multiply(self, order: Order) -> Recursion[list[_Term]]:
        if isinstance(order, int):
            return [self._terms[order]]
        sides = [(yield self._multiply(order[0])), (yield self._multiply(order[1]))]
        left, right = sorted(sides, key=lambda side: not is_sparse(side[0].value))
        needed, named = self._needed([*left, *right], order), set(left[0].sparse_labels)
        if named and not is_sparse(right[0].value) and stays_on_entries(named, set(needed)):
            return [*left, *right]
        x, y = map(self._settle, sides, order)
        if is_sparse(x.value) and is_sparse(y.value):
            return [_sparse_pair(x, y, needed, self._extents)]
        return [_Term(contract([x, y], needed), needed)]


def _leaves(order: Order) -> list[int]:
    pending, leaves = [order], []
    while pending:
        if isinstance(part := pending.pop(), int):
            leaves.append(part)
        else:
            pending += part
    return leaves


def _sparse_labels_left(terms: Sequence[_Term], needed: Labels) -> tuple[Order, set[Hashable]]:
    """An order of the sparse terms that their labels alone decide, and the sparse labels that it leaves.

    Whether a result is sparse goes by this, so that it does not depend on extents.
    """
    order: Order = 0
    left = set(terms[0].labels if terms[1:] else terms[0].sparse_labels)
    others = {n: set(term.labels) for n, term in enumerate(terms) if n}
    while others:
        number = max(others, key=lambda n: len(left & others[n]))
        order, labels = (order, number), others.pop(number)
        summed = set() if labels == left else (left & labels).difference(needed, *others.values())
        left = (left | labels) - summed
    return order, left


def _sparse_product(sparse: Sequence[_Term], dense: Sequence[_Term], result: Labels) -> Value | None:
    """The product, if it is sparse."""
    needed = [*result, *_labels_of(dense)]
    plain_order, labels = _sparse_labels_left(sparse, needed)
    if not labels <= set(result):
        return None
    steps = _Steps(sparse, needed)
    if not set((product := steps.sparse()).sparse_labels) <= labels:  # a pair with equal labels sums none
        steps.order = plain_order
        product = steps.sparse()
    product = _Steps([product, *dense], result).sparse()
    x = _on_entries(product, [], result).ordered(result)
    return rebuild(sparse[0].value, pattern_of(x), values_of(x))


def _summed_alone(term: _Term, others: Sequence[_Term], result: Labels) -> _Term:
    """What only one term has is summed before anything multiplies it, if that leaves no large dense array."""
    needed = {*result, *_labels_of(others)}
    kept = [label for label in term.labels if label in needed]
    if is_sparse(term.value):
        meets_sparse = any(is_sparse(other.value) for other in others)
        if not meets_sparse or stays_on_entries(set(term.sparse_labels), needed):
            return term
    return _Term(contract([term], kept), kept)


def _product(operands: Sequence[Value], labels: Sequence[Labels], result: Labels) -> Value:
    """The sum of products that Einstein's notation means."""
    dtype = result_dtype(*operands)
    terms = [_without_repeats(_Term(*pair)) for pair in zip(as_factors(*operands), labels)]
    extents = _extents(terms)
    terms = [_Term(stretch(x, tuple(extents[label] for label in own)) if is_sparse(x) else x, own) for x, own in terms]
    summed = [_summed_alone(term, [*terms[:n], *terms[n + 1 :]], result) for n, term in enumerate(terms)]
    sparse = [term for term in terms if is_sparse(term.value)]
    dense = [term for term, given in zip(summed, terms) if not is_sparse(given.value)]
    if sparse and (product := _sparse_product(sparse, dense, result)) is not None:
        return cast(product, dtype)
    return cast(_Steps(summed, result).dense(), dtype)


def _parse(text: str, rank: int | None, widest: int = 0) -> list[Hashable]:
    """The labels of one operand, or without `rank` of the result. The axes under `...` count back from -1."""
    match = _SUBSCRIPTS.fullmatch(text)
    if not match:
        raise ValueError(f"subscripts are letters and at most one '...', not {text!r}")
    before, dots, after = match.groups()
    spare = widest if rank is None else rank - len(before + after)
    if spare < 0 or (spare and not dots):
        whose = "the result, which needs '...'" if rank is None else f"an operand of {rank} axes"
        raise ValueError(f"the subscripts {text!r} do not fit {whose}")
    return [*before, *range(-spare, 0), *after]


@op(None)
def einsum(*operands: Value, subscripts: str) -> Value:
    """A sum of products in Einstein's notation. The result is sparse if it keeps every sparse axis.

    The operands are multiplied two at a time, in the order that is estimated to take the least work and memory.
    """
    if not isinstance(subscripts, str):
        raise TypeError(f"the subscripts are a string such as 'ij,jk->ik', not {subscripts!r}")
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")
    if len(inputs.split(",")) != len(operands):
        raise ValueError(f"{subscripts!r} names {len(inputs.split(','))} operands, but there are {len(operands)}")
    labels = [_parse(text, x.rank) for text, x in zip(inputs.split(","), operands)]
    if not arrow:
        output = "..." + "".join(sorted(letter for letter in inputs if letter.isalpha() and inputs.count(letter) == 1))
    result = _parse(output, None, max(sum(isinstance(label, int) for label in own) for own in labels))
    if len(set(result)) != len(result) or not set(result) <= set(itertools.chain(*labels)):
        raise ValueError(f"the result's subscripts {output!r} must be distinct, and each must be an operand's too")
    return _product(operands, labels, result)


@op()
def tensordot(x: Value, y: Value, /, axes: Any = 2) -> Value:
    """The sum of products over the last `axes` of `x` and the first of `y`, or over two lists of axes."""
    if type(axes) is int and 0 <= axes <= min(x.rank, y.rank):
        axes = (tuple(range(-axes, 0)), tuple(range(axes)))
    if not isinstance(axes, tuple) or len(axes) != 2 or None in axes:
        raise ValueError(f"axes is a count of at most {min(x.rank, y.rank)}, or a pair of lists of axes, not {axes}")
    left, right = some_axes(axes[0], x.rank), some_axes(axes[1], y.rank)
    inner = tuple(x.shape[axis] for axis in left), tuple(y.shape[axis] for axis in right)
    if not may_equal(*inner):
        raise ValueError(f"the extents {inner[0]} and {inner[1]} of the summed axes do not match")
    for pair in zip(*inner):
        same_extent(*pair)
    labels = [left[right.index(axis)] if axis in right else x.rank + axis for axis in range(y.rank)]
    result = [label for label in (*range(x.rank), *labels) if label not in left]
    return _product([x, y], [range(x.rank), labels], result)


@op()
def outer(x: Value, y: Value, /) -> Value:
    """The matrix of all products of an element of `x` and one of `y`."""
    return _product([along(x, None)[0], along(y, None)[0]], ["i", "j"], "ij")
