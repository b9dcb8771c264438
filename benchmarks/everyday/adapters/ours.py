"""opsdialect, with the whole program under one `jit`."""

import sys
from collections.abc import Sequence
from functools import partial
from typing import Any

import opsdialect as od
from benchmarks.everyday.program import Array, Function, Program

GRADIENTS = True
int64 = "int64"


def __getattr__(name: str) -> Any:
    return getattr(od, name)


def copy(x: Array) -> Array:
    return x


def set_at(x: Array, key: Any, values: Array) -> Array:
    return od.at(x)[key].set(values)


def add_at(x: Array, key: Any, values: Array) -> Array:
    return od.at(x)[key].add(values)


def prepare(program: Program, arrays: Sequence[Array], counts: Sequence[int]) -> Function:
    function, xp = program.function, sys.modules[__name__]

    def run(*arrays: Array) -> Any:
        return function(xp, *arrays, *counts)

    return partial(od.jit(od.value_and_grad(run, program.variables) if program.variables else run), *arrays)
