"""Programs whose cost could grow faster than their work. Each takes a size, and gives the call to measure."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse

import opsdialect as od
from opsdialect.typing import Array

Call = Callable[[], Any]

_LOOKED_UP = 256


@dataclass(frozen=True)
class Cliff:
    build: Callable[[int], Call]
    size: int
    unit: str
    """What the size counts."""
    compiling: bool = False
    """Whether the cost is that of the first call."""


def _normal(*shape: int) -> Array:
    return np.random.default_rng(0).standard_normal(shape)


def _rows(count: int, below: int) -> Array:
    return np.random.default_rng(0).integers(0, below, count)


def unrolled_sweeps(sweeps: int) -> Call:
    def loss(d: Array) -> Array:
        p = d
        for _ in range(sweeps):
            p = (d + od.roll(p, 1, 0) + od.roll(p, -1, 0) + od.roll(p, 1, 1) + od.roll(p, -1, 1)) / 4
        return od.sum(p**2)

    return partial(od.jit(od.grad(loss)), _normal(16, 16))


def many_arrays(count: int) -> Call:
    return partial(od.jit(lambda ps: [p * 0.9 + 1 for p in ps]), list(_normal(count, 100)))


def unrolled_network(letters: int) -> Call:
    def loss(weights: tuple[Array, ...], text: Array) -> Array:
        embed, recur, read = weights
        state, total = od.zeros(32), od.zeros(())
        for t in range(letters):
            state = od.tanh(embed[text[t]] + recur @ state)
            total = total - od.nn.log_softmax(read @ state)[text[t + 1]]
        return total

    weights = _normal(27, 32), _normal(32, 32) / 8, _normal(27, 32)
    return partial(od.jit(od.grad(loss)), weights, _rows(letters + 1, 27))


def set_in_loop(n: int) -> Call:
    def running_mean(x: Array) -> Array:
        return od.fori_loop(1, n, lambda i, c: c.at[i].set(0.5 * (c[i - 1] + x[i])), od.zeros(n))

    return partial(od.jit(running_mean), _normal(n))


def read_in_loop_grad(n: int) -> Call:
    def loss(xs: Array) -> Array:
        return od.fori_loop(0, n, lambda i, total: 0.5 * total + xs[i] ** 2, od.zeros(()))

    return partial(od.jit(od.grad(loss)), _normal(n))


def mapped_lookup_grad(n: int) -> Call:
    """Both the table and the lookups grow: 1,024 of 50,000 rows."""

    def loss(x: Array, rows: Array) -> Array:
        return od.sum(od.vmap(lambda i: x[i] ** 2)(rows))

    return partial(od.jit(od.grad(loss)), _normal(n, 64), _rows(max(1, n * 1024 // 50_000), n))


def _descend(table: Array, rows: Array) -> Array:
    gradient: Array = od.grad(lambda table: od.sum(table[rows] ** 2))(table)
    return table - 0.01 * gradient


def donated_table(n: int) -> Call:
    """The cost should not grow."""
    step, table, rows = od.jit(_descend, donate_argnums=0), _normal(n, 32), _rows(_LOOKED_UP, n)

    def call() -> None:
        nonlocal table
        table = step(table, rows)

    return call


def table_in_loop(n: int) -> Call:
    """Only one copy of the table should grow, and not the cost of the 100 steps."""

    def train(table: Array, batches: Array) -> Array:
        return od.fori_loop(0, 100, lambda i, table: _descend(table, batches[i]), table)

    return partial(od.jit(train), _normal(n, 32), _rows(100 * _LOOKED_UP, n).reshape(100, -1))


def masked_product(entries: int) -> Call:
    """On a star, whose square is full."""
    leaves = np.arange(1, entries // 2 + 1)
    spokes = scipy.sparse.coo_array((np.ones(leaves.size), (0 * leaves, leaves)), shape=(leaves.size + 1,) * 2)
    return partial(od.jit(lambda A: od.sum(A * (A @ A))), od.asarray((spokes + spokes.T).tocsr()))


def sparse_element_in_loop(n: int) -> Call:
    def trace(A: Array) -> Array:
        return od.fori_loop(0, n, lambda i, total: total + A[i, i], od.zeros(()))

    matrix = scipy.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(n, n), format="csr")
    return partial(od.jit(trace), od.asarray(matrix))


def wave_grad(steps: int) -> Call:
    """On 200 x 200, for the speed at each point."""

    def loss(speed: Array, start: Array) -> Array:
        def step(_: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
            before, u = state
            laplacian = od.roll(u, 1, 0) + od.roll(u, -1, 0) + od.roll(u, 1, 1) + od.roll(u, -1, 1) - 4 * u
            return u, 2 * u - before + speed**2 * laplacian

        return od.sum(od.fori_loop(0, steps, step, (start, start))[1] ** 2)

    return partial(od.jit(od.grad(loss)), np.full((200, 200), 0.5), _normal(200, 200))


CLIFFS = {
    cliff.build.__name__: cliff
    for cliff in (
        Cliff(unrolled_sweeps, 2, "sweeps", compiling=True),
        Cliff(many_arrays, 100, "arrays", compiling=True),
        Cliff(unrolled_network, 5, "letters", compiling=True),
        Cliff(set_in_loop, 4000, "elements"),
        Cliff(read_in_loop_grad, 4000, "elements"),
        Cliff(mapped_lookup_grad, 5000, "rows"),
        Cliff(donated_table, 100_000, "rows"),
        Cliff(table_in_loop, 100_000, "rows"),
        Cliff(masked_product, 2000, "entries"),
        Cliff(sparse_element_in_loop, 2000, "rows"),
        Cliff(wave_grad, 100, "steps"),
    )
}
