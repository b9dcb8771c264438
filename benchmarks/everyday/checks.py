"""Checking results against a reference that is small enough to store."""

from typing import Any, TypedDict

import numpy as np

from benchmarks.everyday import adapters
from benchmarks.everyday.program import Array, Program
from benchmarks.measure import disagreement

_SUMS = 256


class Digest(TypedDict):
    shape: list[int]
    kind: str
    sums: list[float]
    """Each element is in one of these, with a random sign: one wrong element shows, and rounding does not add up."""


def leaves(results: Any) -> list[Array]:
    if isinstance(results, tuple | list):
        return [leaf for result in results for leaf in leaves(result)]
    return [np.asarray(results)]


def digest(result: Array) -> Digest:
    flat = result.ravel()
    numbers = np.concatenate([flat.real, flat.imag] if result.dtype.kind == "c" else [flat], dtype=float)
    numbers *= np.random.default_rng(0).choice([-1.0, 1.0], numbers.size)
    sums = np.bincount(np.arange(numbers.size) % _SUMS, numbers)
    return Digest(shape=list(result.shape), kind=result.dtype.kind, sums=sums.tolist())


def problem(program: Program, results: Any, expected: list[Digest]) -> str | None:
    """What is wrong with the results, if anything."""
    arrays, bits = leaves(results), np.finfo(program.dtype).bits
    for position, (array, wanted) in enumerate(zip(arrays, expected)):
        right_width = array.dtype.kind not in "fc" or np.finfo(array.dtype).bits == bits
        if not (right_width and array.dtype.kind == wanted["kind"] and list(array.shape) == wanted["shape"]):
            return f"result {position} has the wrong type, {array.dtype}{list(array.shape)}"
    sums = [np.array(digest(array)["sums"], program.dtype) for array in arrays]
    return disagreement(sums, [np.array(wanted["sums"]) for wanted in expected], bits)


def reference(program: Program, scale: float) -> list[Digest]:
    """In double precision. Values are NumPy's, and gradients JAX's."""
    arrays, counts = program.inputs(scale)
    doubles = [x.astype(np.promote_types(x.dtype, float)) if x.dtype.kind in "fc" else x for x in arrays]
    results = leaves(adapters.load("numpy").prepare(program, doubles, counts)())
    if program.variables:
        results += leaves(adapters.load("jax").prepare(program, doubles, counts)())[1:]
    return [digest(result) for result in results]
