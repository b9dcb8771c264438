"""JAX, with the whole program under one `jit` and the inputs on its device."""

import sys
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp

from benchmarks.everyday.program import Array, Function, Program

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_cpu_enable_async_dispatch", False)
jax.config.update("jax_enable_compilation_cache", False)

GRADIENTS = True
fori_loop, scan = jax.lax.fori_loop, jax.lax.scan


def __getattr__(name: str) -> Any:
    return getattr(jnp, name)


def copy(x: Array) -> Array:
    return x


def set_at(x: Array, key: Any, values: Array) -> Array:
    return x.at[key].set(values)


def add_at(x: Array, key: Any, values: Array) -> Array:
    return x.at[key].add(values)


def prepare(program: Program, arrays: Sequence[Array], counts: Sequence[int]) -> Function:
    def run(*arrays: Array) -> Any:
        return program.function(sys.modules[__name__], *arrays, *counts)

    jitted = jax.jit(jax.value_and_grad(run, program.variables) if program.variables else run)
    placed = jax.block_until_ready(jax.device_put(list(arrays)))
    return lambda: jax.block_until_ready(jitted(*placed))
