"""The search for a Jacobian's pattern, and the plans that come of it. `_sparsity/` has their functions.

A search is known by a handle. Its steps are host calls on labels: each gives the labels of new sets of unknowns.
"""

from opsdialect.dialects.prim.array import expect_shape
from opsdialect.ir.dtypes import BOOL, FLOAT64, INT32, INT64
from opsdialect.ir.families import HostCall, plan
from opsdialect.ir.graph import UNKNOWN, Kind, Shape, Spec, Value, expect, may_equal, pattern_spec, scalar, tensor
from opsdialect.ir.primitive import zero_derivative

LABEL = INT32


def _expect_search(search: Value, *labels: Value) -> None:
    expect(search.spec == scalar(INT64), "the handle of a search")
    expect(all(x.kind is Kind.TENSOR and x.dtype == LABEL for x in labels), "tensors of labels")


class _OfSearch(HostCall):
    jvp = zero_derivative


class BeginSearch(_OfSearch):
    """A handle, and whether the search of this `digest` has been done for these index arrays and patterns.

    If it has not, the labels from 1 on stand for the unknowns. With `factors` it records each step too.
    """

    def infer(self, *keys: Value, digest: str, shape: Shape, factors: bool, where: str) -> list[Spec]:
        expect(len(shape) == 2 and all(x.kind is not Kind.FACTORS for x in keys), "a matrix's shape, and indices")
        expect_shape(shape)
        return [scalar(INT64), scalar(BOOL)]


class UniteLabels(_OfSearch):
    """Those of a weighted sum of tensors."""

    def infer(self, search: Value, *labels: Value, weights: tuple[float, ...], where: str) -> Spec:
        _expect_search(search, *labels)
        expect(len(weights) == len(labels) > 0, "a weight for each tensor")
        expect(all(may_equal(x.shape, labels[0].shape) for x in labels), "tensors of one shape")
        return labels[0].spec


class CollectLabels(_OfSearch):
    """Those of a tensor in which each element is added at the row-major position that is its target."""

    def infer(self, search: Value, labels: Value, targets: Value, *, shape: Shape, where: str) -> Spec:
        _expect_search(search, labels)
        expect_shape(shape)
        expect(targets.dtype == INT64 and may_equal(targets.shape, labels.shape), "a target for each label")
        return tensor(LABEL, shape)


class ScaleLabels(_OfSearch):
    """Those of a tensor times coefficients, or one if `is_uniform`. The products make the vector of this `number`.

    It `reads` the earlier vectors that the tensor's own derivatives lie in.
    """

    def infer(self, search: Value, labels: Value, *, number: int, is_uniform: bool, reads: tuple[int, ...]) -> Spec:
        _expect_search(search, labels)
        return labels.spec


class OpenLabels(_OfSearch):
    """New labels for sets that begin as the given ones, and can grow. Later operands and `serial` tell two apart."""

    def infer(self, search: Value, labels: Value, *others: Value, serial: int) -> Spec:
        _expect_search(search, labels)
        return labels.spec


class GrowLabels(_OfSearch):
    """The first half of the tensors, which are open, after the sets of the second half have been added to them."""

    def infer(self, search: Value, *labels: Value, where: str) -> list[Spec]:
        _expect_search(search, *labels)
        opened, added = labels[: len(labels) // 2], labels[len(labels) // 2 :]
        expect(len(opened) == len(added) and all(may_equal(x.shape, y.shape) for x, y in zip(opened, added)), "pairs")
        return [x.spec for x in opened]


class EndSearch(_OfSearch):
    """The handle, once the matrix with a row for each label has its pattern and a way to be computed.

    The further labels are only there so that their steps run, even if no element of theirs is read.
    """

    def infer(self, search: Value, *labels: Value, reads: tuple[int, ...], symmetric: bool, reversible: bool) -> Spec:
        _expect_search(search, *labels)
        expect(bool(labels) and labels[0].rank == 1, "a vector of labels")
        return search.spec


begin_search, end_search = BeginSearch(), EndSearch()
unite_labels, collect_labels, scale_labels = UniteLabels(), CollectLabels(), ScaleLabels()
open_labels, grow_labels = OpenLabels(), GrowLabels()

_PLACES = tensor(INT64, (UNKNOWN,))


@plan
def paired(left: Value, right: Value, both: Value) -> list[Spec]:
    """For each term of a sparse product that `both` has an entry for, the places of its entries in the three."""
    expect(all(x.kind is Kind.PATTERN and x.rank == 2 for x in (left, right, both)), "patterns of matrices")
    expect(may_equal((*left.shape, right.shape[1]), (both.shape[0], right.shape[0], both.shape[1])), "a product")
    return [_PLACES] * 3


@plan
def found_pattern(search: Value, *, shape: Shape) -> list[Spec]:
    """The matrix's pattern, and whether its factors are cheaper than a colouring."""
    _expect_search(search)
    return [pattern_spec(shape), scalar(BOOL)]


@plan
def found_colours(search: Value, *, axis: int, shape: Shape) -> list[Spec]:
    """The colours of the rows or the columns, and their number; then where the entries that they give are found.

    That is a place in the products with the colours' indicators. The last result is the entry's own place.
    """
    _expect_search(search)
    return [tensor(INT32, shape), scalar(INT64), _PLACES, _PLACES]


@plan
def found_factor(search: Value, *, number: int, shape: Shape) -> list[Spec]:
    """A constant matrix, which gives derivatives from the vectors that a step reads, of `shape` in all. Step 0 is last.

    Most rows have one entry, so first come the column and the value of one in each. Then come the numbers of the longer
    rows, and those rows as a pattern and values. Last is the element that each row is a derivative of.
    """
    _expect_search(search)
    narrow, values = tensor(INT32, (UNKNOWN,)), tensor(FLOAT64, (UNKNOWN,))
    return [narrow, values, _PLACES, pattern_spec((UNKNOWN, *shape)), values, narrow]
