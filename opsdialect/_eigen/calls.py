"""The host calls of `dialects/prim/eigen_calls.py`."""

import itertools
import weakref
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import NDArray

from opsdialect._eigen.search import Found, Search
from opsdialect._eigen.tall import Block
from opsdialect._eigen.transforms import Factored, Farthest, OnePart, Shifted, Unshifted
from opsdialect.dialects.prim.eigen_calls import Product, inverts
from opsdialect.ir.errors import ConvergenceError
from opsdialect.runtime.host_calls import host_function


class _Running:
    """A search. It lives while the call that runs it holds the results of its latest step."""

    def __init__(self, search: Search) -> None:
        self.steps, self.handle = search.run(), next(_handles)
        self.found: Found | None = None
        _running[self.handle] = self


_running: weakref.WeakValueDictionary[int, _Running] = weakref.WeakValueDictionary()
_handles = itertools.count(1)


def _operator(
    like: Block, sigma: NDArray[Any], matrices: tuple[Any, ...], which: str, has_mass: bool, part: str
) -> Unshifted:
    if not inverts(sigma.shape, which):
        return Farthest(like, has_mass, sigma.item()) if sigma.size else Unshifted(like, has_mass)
    if not matrices:
        return Shifted(like, has_mass, sigma.item())
    arguments: Any = like, has_mass, sigma.item(), *(*matrices, None)[:3]
    return OnePart(*arguments, imaginary=part == "i") if part else Factored(*arguments)


@host_function
def eigen_step(
    handle: NDArray[np.int64],
    answer: Block,
    start: NDArray[Any],
    targets: NDArray[Any],
    sigma: NDArray[Any],
    tol: NDArray[np.float64],
    maxiter: NDArray[np.int64],
    *matrices: Any,
    k: int,
    which: str,
    is_hermitian: bool,
    has_mass: bool,
    part: str,
    ncv: int,
    where: str,
) -> tuple[Any, ...]:
    try:
        with np.errstate(all="ignore"):
            if handle:
                product, block = (running := _running[int(handle)]).steps.send(answer)
            else:
                operator = _operator(np.empty_like(answer), sigma, matrices, which, has_mass, part)
                limits = float(tol), int(maxiter), ncv
                running = _Running(Search(operator, k, which, is_hermitian, start.copy(), targets.copy(), *limits))
                product, block = next(running.steps)
    except StopIteration as finished:
        running.found, product, block = finished.value, Product.NONE, np.zeros(answer.shape, answer.dtype)
    except (LinAlgError, ConvergenceError) as error:
        error.args = (f"{where}: {error}",) if where else error.args
        raise error from None
    return np.array(running.handle), np.array(int(product)), block, running


@host_function
def eigen_results(handle: NDArray[np.int64], start: NDArray[Any], *, k: int, is_hermitian: bool) -> tuple[Any, ...]:
    running = _running[int(handle)]
    assert running.found
    return tuple(running.found)


@host_function
def eigen_pins(right: Block, left: Block, leaders: NDArray[np.int64]) -> NDArray[np.int64]:
    """Elimination on each eigenvalue's projector, with the largest element of its diagonal as the pivot."""
    pins = np.zeros(len(leaders), np.int64)
    for leader in np.unique(leaders):
        (copies,) = np.nonzero(leaders == leader)
        v, w = right[:, copies], left[:, copies].conj()
        for copy in copies:
            pins[copy] = row = abs(diagonal := (v * w).sum(axis=1)).argmax()
            v = v - (v * w[row]).sum(axis=1, keepdims=True) * (v[row] / (diagonal[row] or 1))
    return pins
