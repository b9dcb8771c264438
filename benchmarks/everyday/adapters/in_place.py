"""NumPy, with Python's loops and updates in place."""

import sys
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from benchmarks.everyday.program import Array, Function, Program

GRADIENTS = False


def __getattr__(name: str) -> Any:
    globals()[name] = getattr(np, name)  # so that a step of a loop does not pay for this call
    return globals()[name]


def fori_loop(lower: int, upper: int, body: Function, carry: Any) -> Any:
    for i in range(lower, upper):
        carry = body(i, carry)
    return carry


def scan(step: Function, carry: Any, xs: Array) -> tuple[Any, Array]:
    ys = []
    for x in xs:
        carry, y = step(carry, x)
        ys.append(y)
    return carry, np.stack(ys)


def set_at(x: Array, key: Any, values: Array) -> Array:
    x[key] = values
    return x


def add_at(x: Array, key: Any, values: Array) -> Array:
    if isinstance(key, np.ndarray):  # an index may repeat
        np.add.at(x, key, values)
    else:
        x[key] += values
    return x


def prepare(program: Program, arrays: Sequence[Array], counts: Sequence[int]) -> Function:
    return partial(program.function, sys.modules[__name__], *arrays, *counts)
