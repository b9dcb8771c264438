"""Sums of products over named axes, with at most one sparse operand: what every dense or mixed product comes to.

With a sparse operand, its axes become one axis of entries. The dense operands are gathered along it, and the terms
are scattered by the sparse axes that the result keeps. SpMM, SDDMM and their gradients all follow from that.
"""

import math
from collections.abc import Hashable, Sequence
from functools import reduce as fold_left

from opsdialect.dialects.ops.layouts import is_sparse
from opsdialect.dialects.ops.promotion import cast, result_dtype
from opsdialect.dialects.prim.arithmetic import bitwise_and, convert, product
from opsdialect.dialects.prim.array import broadcast, reduce, reshape
from opsdialect.dialects.prim.boundary import same_extent
from opsdialect.dialects.prim.indexing import scatter
from opsdialect.dialects.prim.patterns import coordinate, entry_count, pattern_of, values_of
from opsdialect.dialects.prim.sampling import take
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import BOOL
from opsdialect.ir.graph import Extent, Value, may_equal

Labels = Sequence[Hashable]
"""A distinct name for each axis."""

_ENTRIES = object()
_FEWEST_TO_STREAM = 1 << 19


def as_factors(*operands: Value) -> list[Value]:
    """The operands in the precision that their product is computed in. Real ones stay real."""
    dtype = result_dtype(*operands)
    parts = [dtype if dtypes.is_complex(operand.dtype) else dtypes.real_part(dtype) for operand in operands]
    return [cast(cast(operand, part), dtypes.computed_as(part)) for operand, part in zip(operands, parts)]


def contract(operands: Sequence[tuple[Value, Labels]], result: Labels) -> Value:
    """The dense sum, over the labels that `result` lacks, of the operands' product. An extent of 1 broadcasts."""
    dtype = result_dtype(*(x for x, _ in operands))
    terms = list(zip(as_factors(*(x for x, _ in operands)), (labels for _, labels in operands)))
    extents = _extents(terms)
    combiner = "max" if dtype == BOOL else "sum"

    indices: dict[Hashable, Value] = {}
    dense = [_without_stretched_axes(x, labels, extents) for x, labels in terms if not is_sparse(x)]
    for x, labels in terms:
        if is_sparse(x):
            pattern = pattern_of(x)
            extents[_ENTRIES] = entry_count(pattern)
            named = [(axis, label) for axis, label in enumerate(labels[: pattern.rank]) if x.shape[axis] != 1]
            indices = {label: coordinate(pattern, axis=axis) for axis, label in named}
            values = _without_stretched_axes(values_of(x), [_ENTRIES, *labels[pattern.rank :]], extents)
            dense = [values, *(_at_entries(*term, indices) for term in dense)]

    kept = [*([_ENTRIES] if indices.keys() & set(result) else []), *(label for label in result if label not in indices)]
    present = (label for _, labels in dense for label in labels)
    domain = list(dict.fromkeys([*([_ENTRIES] if _ENTRIES in extents else []), *kept, *present]))
    if len(kept) == 1 and _ENTRIES not in extents:
        domain = next((list(labels) for x, labels in dense if len(labels) == len(domain) and _is_large(x)), domain)
    shape = tuple(extents[label] for label in domain)
    spread = [broadcast(x, axes=tuple(map(domain.index, labels)), shape=shape) for x, labels in dense]
    folded = reduce(
        fold_left(bitwise_and if dtype == BOOL else product, spread),
        combiner=combiner,
        keep=tuple(map(domain.index, kept)),
    )
    if _ENTRIES in kept:
        scattered = [label for label in result if label in indices]
        limits = tuple(extents[label] for label in scattered)
        folded = scatter(folded, *(indices[label] for label in scattered), combiner=combiner, shape=limits)
        kept = [*scattered, *kept[1:]]
    ordered = broadcast(
        folded, axes=tuple(map(list(result).index, kept)), shape=tuple(extents[label] for label in result)
    )
    return convert(ordered, dtype=dtype)


def _is_large(x: Value) -> bool:
    """So large that the loops should follow its layout, if they read it only once, as those of `v @ x` do."""
    return math.prod(extent if isinstance(extent, int) else 0 for extent in x.shape) >= _FEWEST_TO_STREAM


def _extents(terms: Sequence[tuple[Value, Labels]]) -> dict[Hashable, Extent]:
    extents: dict[Hashable, Extent] = {}
    for x, labels in sorted(terms, key=lambda term: not is_sparse(term[0])):
        for label, extent in zip(labels, x.shape):
            known = extents.get(label, 1)
            if 1 not in (known, extent) and not may_equal((known,), (extent,)):
                raise ValueError(f"the extents {known} and {extent} of one axis do not match")
            extents[label] = extent if known == 1 else known if extent == 1 else same_extent(known, extent)
    return extents


def _without_stretched_axes(x: Value, labels: Labels, extents: dict[Hashable, Extent]) -> tuple[Value, Labels]:
    long = [label for label, extent in zip(labels, x.shape) if extent != 1]
    return reshape(x, shape=tuple(extents[label] for label in long)), long


def _at_entries(x: Value, labels: Labels, indices: dict[Hashable, Value]) -> tuple[Value, Labels]:
    at = {axis: indices[label] for axis, label in enumerate(labels) if label in indices}
    return (take(x, at), [_ENTRIES, *(label for label in labels if label not in indices)]) if at else (x, labels)
