"""Sparse Jacobians and Hessians of the other modes' programs, against the dense ones."""

import math
from collections.abc import Callable
from typing import Any

import fuzz_updates
import numpy as np

import opsdialect as od

_MOST_ELEMENTS = 400


def _flat(x: Any) -> Any:
    return od.reshape(x.values if hasattr(x, "nnz") else x, -1)


def _of_program(program: Any) -> tuple[Callable[..., Any], Any, list[Any], str] | None:
    """A function of one real vector, which holds the numbers of the floating inputs; a point; the other arguments."""
    if any(v.array.size > _MOST_ELEMENTS or v.array.dtype == np.float16 for v in program.values):
        return None
    inputs = program.arguments([v.array for v in program.inputs])
    numbers = {n: np.ravel(getattr(x, "values", x)) for n, x in enumerate(inputs) if x.dtype.kind in "fc"}
    if not numbers:
        return None

    def function(vector: Any, *others: Any) -> Any:
        moved, start = list(others), 0
        for n, own in numbers.items():
            part, start = vector[start : start + own.size], start + own.size
            part = (part * (1 + 0.5j) if own.dtype.kind == "c" else part).astype(own.dtype)
            moved[n] = others[n].with_values(part) if program.inputs[n].format else part.reshape(others[n].shape)
        results = [x for x in program.run(od, moved)[-3:] if x.dtype.kind in "fc"]
        return od.concat([vector[:1], *map(_flat, results)])

    text = "\n".join(f"v{n} = {v.code}" for n, v in enumerate(program.values))
    return function, np.concatenate([x.real for x in numbers.values()], dtype=float), inputs, text


def _of_updates(seed: int) -> tuple[Callable[..., Any], Any, list[Any], str] | None:
    writer, rng = fuzz_updates.Writer(seed), np.random.default_rng(seed)
    if 3 * math.prod(writer.shape) > _MOST_ELEMENTS:
        return None
    traced = fuzz_updates.function_of(writer.source, od, lambda x: x.at)

    def function(vector: Any, rows: Any) -> Any:
        return od.concat([_flat(x) for x in traced(*od.sin(vector).reshape(3, *writer.shape), rows)])

    rows = rng.integers(0, writer.shape[0], 3)
    return function, rng.normal(size=3 * math.prod(writer.shape)), [rows], f"{writer.source}\n# {writer.shape}"


def case(seed: int, describe: Callable[[str], None], program_of: Callable[[int], Any]) -> str:
    attempts = (_of_program(program_of(n)) if seed % 3 else _of_updates(n) for n in range(1000 * seed, 2**62))
    function, point, others, text = next(filter(None, attempts))
    dynamic, is_hessian = seed % 5 == 4, seed % 2 == 1
    describe(f"{text}\n# {dynamic=}, {is_hessian=}")

    def loss(*arguments: Any) -> Any:
        y = function(*arguments)
        return od.sum(od.real(y * od.conj(y)))

    transforms = (od.sparse.hessian, od.hessian) if is_hessian else (od.sparse.jacobian, od.jacobian)
    is_sized = dynamic and not any(isinstance(x, od.SparseArray) for x in others)
    sparse = od.jit(transforms[0](loss if is_hessian else function), dynamic=is_sized)
    at_zero, found = sparse(np.zeros_like(point), *others), sparse(point, *others)
    assert found.pattern is at_zero.pattern, "the pattern"
    expected = od.jit(transforms[1](loss if is_hessian else function))(point, *others)
    tolerance = 1e-3 if "32" in text or "complex64" in text else 1e-10
    np.testing.assert_allclose(
        found.to_dense(), expected, 0, tolerance * (1 + abs(expected).max(initial=0)), strict=True
    )
    return "hessian" if is_hessian else "jacobian"
