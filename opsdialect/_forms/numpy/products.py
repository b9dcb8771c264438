"""Products of vectors and matrices."""

import string
from typing import Any

from opsdialect._forms.numpy.creation import asarray
from opsdialect._forms.numpy.operands import dense, is_surely, require, with_rank
from opsdialect._forms.numpy.shapes import moveaxis
from opsdialect._forms.registry import form
from opsdialect._frontend.tracing.known import concrete
from opsdialect._frontend.tracing.traced import is_sparse
from opsdialect._functions.catalogue import od
from opsdialect._functions.convolution import convolve_vectors, correlate_vectors

form("numpy.convolve")(convolve_vectors)
form("numpy.correlate")(correlate_vectors)
form("numpy.vecdot")(lambda x1, x2, axis=-1: od.linalg.vecdot(x1, x2, axis=axis))


def _rank(x: Any) -> int:
    return int(x.ndim if hasattr(x, "ndim") else dense(x).ndim)


def _scaled(a: Any, b: Any) -> Any:
    """Here a Python number counts with its full precision, though not to SciPy's `A.dot(2.0)`."""
    return od.multiply(a, b) if is_sparse(a) or is_sparse(b) else od.multiply(asarray(a), asarray(b))


@form("numpy.dot")
def _dot(a: Any, b: Any) -> Any:
    if not _rank(a) or not _rank(b):
        return _scaled(a, b)
    return od.matmul(a, b) if _rank(b) <= 2 else od.tensordot(a, b, ((-1,), (-2,)))


@form("numpy.inner")
def _inner(a: Any, b: Any) -> Any:
    return od.tensordot(a, b, ((-1,), (-1,))) if _rank(a) and _rank(b) else _scaled(a, b)


def _as_letters(labels: Any) -> str:
    letters = dict(enumerate(string.ascii_uppercase + string.ascii_lowercase)) | {...: "..."}
    given = list(concrete(labels, "a list of axes"))
    return "".join(letters[x] for x in require(given, set(given) <= letters.keys(), "an axis is from 0 to 51, or ..."))


@form("numpy.einsum", shares_memory=True)
def _einsum(*operands: Any, optimize: object = False) -> Any:
    """Without a string, a list of integers follows each array, and a last one may give the result's axes."""
    if isinstance(operands[0], str):
        subscripts, arrays = operands[0], operands[1:]
    else:
        subscripts, arrays = ",".join(map(_as_letters, operands[1::2])), operands[:-1:2]
        subscripts += f"->{_as_letters(operands[-1])}" if len(operands) % 2 else ""
    if "->" not in subscripts:  # the result's axes tell whether it is a view
        once = sorted(x for x in subscripts if x.isalpha() and subscripts.count(x) == 1)
        subscripts += "->" + "..." * ("..." in subscripts) + "".join(once)
    return od.einsum(subscripts, *arrays)


@form("numpy.matvec")
def _matvec(x1: Any, x2: Any) -> Any:
    return od.matmul(require(x1, _rank(x1) > 1, "expected a matrix first"), dense(x2)[..., None])[..., 0]


@form("numpy.vecmat")
def _vecmat(x1: Any, x2: Any) -> Any:
    return od.matmul(dense(x1).conj()[..., None, :], require(x2, _rank(x2) > 1, "expected a matrix last"))[..., 0, :]


@form("numpy.kron")
def _kron(a: Any, b: Any) -> Any:
    if is_sparse(a) or is_sparse(b):
        return od.sparse.kron(a, b)
    rank = max(_rank(a), _rank(b))
    a, b = with_rank(asarray(a), rank), with_rank(asarray(b), rank)
    blocks = od.expand_dims(a, tuple(range(1, 2 * rank, 2))) * od.expand_dims(b, tuple(range(0, 2 * rank, 2)))
    return od.reshape(blocks, tuple(m * n for m, n in zip(a.shape, b.shape)))


@form("numpy.cross")
def _cross(a: Any, b: Any, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None) -> Any:
    """A vector of two elements lies in the plane. A run-time extent must be 3, since it would decide the rank."""
    axisa, axisb, axisc = (axisa, axisb, axisc) if axis is None else (axis,) * 3
    u, v = moveaxis(dense(a), axisa, -1), moveaxis(dense(b), axisb, -1)
    are_planar = [is_surely(x.shape[-1] == 2) for x in (u, v)]
    if all(are_planar):
        return u[..., 0] * v[..., 1] - u[..., 1] * v[..., 0]
    u, v = (od.pad(x, [(0, 0)] * (x.ndim - 1) + [(0, int(planar))]) for x, planar in zip((u, v), are_planar))
    return moveaxis(od.linalg.cross(u, v), -1, axisc)
