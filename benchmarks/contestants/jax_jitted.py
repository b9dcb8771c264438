"""JAX under `jit`. Its complex cotangents are the conjugates of everyone else's."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import sparse

from benchmarks import device
from benchmarks.contestants import Variants, conjugate_gradient_step
from benchmarks.workloads import CG_STEPS, entry_rows, flipped_states, taylor_plan

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_platforms", device.name)
jax.config.update("jax_default_matmul_precision", "highest")  # on a GPU the default drops 13 bits
jax.config.update("jax_cpu_enable_async_dispatch", False)

to_numpy = np.asarray


def synchronize() -> None:
    """Each call has waited for its results already."""


def _take(x: Any, indices: Any, is_sorted: bool = False) -> Any:
    return x.at[indices].get(mode="promise_in_bounds", indices_are_sorted=is_sorted)


class _Matrix(NamedTuple):
    values: Any
    rows: Any
    columns: Any
    pointers: Any

    def per_row(self, reduce: Any, terms: Any) -> Any:
        return reduce(terms, self.rows, len(self.pointers) - 1, indices_are_sorted=True, mode="promise_in_bounds")

    def per_entry(self, x: Any) -> Any:
        return _take(x, self.rows, is_sorted=True)

    def times_by_gathers(self, x: Any) -> Any:
        values = self.values if x.ndim == 1 else self.values[:, None]
        return self.per_row(jax.ops.segment_sum, values * _take(x, self.columns))

    def times_by_bcsr(self, x: Any) -> Any:
        parts, shape = (self.values, self.columns, self.pointers), (len(self.pointers) - 1, len(x))
        return sparse.BCSR(parts, shape=shape, indices_sorted=True, unique_indices=True) @ x

    def sampled(self, x: Any, y: Any) -> Any:
        """The values of `self * (x @ y.T)`."""
        return self.values * jnp.sum(self.per_entry(x) * _take(y, self.columns), axis=1)


_PRODUCTS = {"gathers": _Matrix.times_by_gathers, "BCSR": _Matrix.times_by_bcsr}


def _matrix(A: Any) -> _Matrix:
    return _Matrix(A.data, entry_rows(A), A.indices, A.indptr)


def _jitted(function: Any, *arguments: Any) -> Any:
    compiled, placed = jax.jit(function), jax.device_put(arguments)

    def call() -> Any:
        results = compiled(*placed)
        results[-1].block_until_ready()  # one program's results are ready together
        return results

    return call


def _value_and_gradients(loss: Any, variables: tuple[Any, ...], constants: tuple[Any, ...] = ()) -> Any:
    def step(*arguments: Any) -> Any:
        value, gradients = jax.value_and_grad(loss, tuple(range(len(variables))))(*arguments)
        return value, *map(jnp.conj, gradients)

    return _jitted(step, *variables, *constants)


def _value_and_pullback(function: Any, arguments: tuple[Any, ...], cotangent: Any) -> Any:
    def step(g: Any, *arguments: Any) -> Any:
        value, pullback = jax.vjp(function, *arguments)
        return value, *map(jnp.conj, pullback(jnp.conj(g)))

    return _jitted(step, cotangent, *arguments)


def remainder_grad(x: Any, y: Any, g: Any) -> Variants:
    yield "vjp", _value_and_pullback(jnp.remainder, (x, y), g)


def abs_chain(x: Any) -> Variants:
    yield "grad", _value_and_gradients(lambda x: jnp.sum(jnp.abs((x * 2 + 1) / 3 - 0.5) * jnp.tanh(x)), (x,))


def complex_unary(name: str, A: Any, g: Any) -> Variants:
    yield "values", _value_and_pullback(getattr(jnp, name), (A.data,), g)


def fused_complex(A: Any, x: Any) -> Variants:
    def loss(values: Any, x: Any, A: _Matrix) -> Any:
        y = A._replace(values=jnp.tanh(jnp.sin(values) * 0.5)).times_by_gathers(x)
        return jnp.sum(y.real**2 + y.imag**2)

    yield "gathers", _value_and_gradients(loss, (A.data, x), (_matrix(A),))


def spmv(A: Any, x: Any) -> Variants:
    for label, times in _PRODUCTS.items():
        yield label, _jitted(lambda A, x, times=times: (times(A, x),), _matrix(A), x)


spmm = spmv


def sddmm(A: Any, x: Any) -> Variants:
    yield "gathers", _jitted(lambda A, x: (A.sampled(x, x),), _matrix(A), x)


def attention(A: Any, q: Any, k: Any, v: Any) -> Variants:
    for label, times in _PRODUCTS.items():

        def loss(q: Any, k: Any, v: Any, A: _Matrix, times: Any = times) -> Any:
            scores = A.sampled(q, k)
            weights = jnp.exp(scores - A.per_entry(A.per_row(jax.ops.segment_max, jax.lax.stop_gradient(scores))))
            weights /= A.per_entry(A.per_row(jax.ops.segment_sum, weights))
            return jnp.sum(times(A._replace(values=weights), v) ** 2)

        yield label, _value_and_gradients(loss, (q, k, v), (_matrix(A),))


def gcn(A: Any, X: Any, targets: Any, w1: Any, w2: Any) -> Variants:
    for label, times in _PRODUCTS.items():

        def loss(w1: Any, w2: Any, A: _Matrix, X: _Matrix, targets: Any, times: Any = times) -> Any:
            hidden = jax.nn.relu(times(A, times(X, w1)))
            return -jnp.sum(targets * jax.nn.log_softmax(times(A, hidden @ w2)))

        yield label, _value_and_gradients(loss, (w1, w2), (_matrix(A), _matrix(X), targets))


def matmul(a: Any, b: Any) -> Variants:
    yield "@", _jitted(lambda a, b: (a @ b,), a, b)


def cg(A: Any, b: Any) -> Variants:
    for label, times in _PRODUCTS.items():

        def solve(A: _Matrix, b: Any, times: Any = times) -> Any:
            step, first = partial(conjugate_gradient_step, partial(times, A)), (jnp.zeros_like(b), b, b, b @ b)
            return jax.lax.fori_loop(0, CG_STEPS, lambda _, state: step(state), first)[:1]

        yield label, _jitted(solve, _matrix(A), b)


def spin_chain(energies: Any, start: Any, target: Any, pulses: Any) -> Variants:
    """No matrix is stored: X[i] is a gather, or the reversal of one axis of the state."""
    flipped, (series, terms) = flipped_states(pulses.shape[1]), taylor_plan(energies, pulses)
    weights = -1j / (series * np.arange(terms, 0, -1))

    def by_gathers(pulse: Any, x: Any) -> Any:
        return jnp.sum(pulse[:, None] * _take(x, flipped), axis=0)

    def by_reversals(pulse: Any, x: Any) -> Any:
        return sum(strength * x.reshape(-1, 2, 2**i)[:, ::-1].ravel() for i, strength in enumerate(pulse))

    def by_factors(pulse: Any, x: Any) -> Any:
        """With the state as a matrix, each half of the chain acts from one side, as a small dense matrix."""
        low, high = (
            jnp.tensordot(half, np.eye(2 ** len(half))[flipped_states(len(half))], 1)
            for half in jnp.split(pulse, [len(pulse) // 2])
        )
        x = x.reshape(len(high), len(low))
        return (high @ x + x @ low).ravel()

    def fidelity(drive: Any, saving: Any, pulses: Any, energies: Any, start: Any, target: Any) -> Any:
        def step(state: Any, pulse: Any) -> Any:
            @saving
            def horner(tail: Any, weight: Any) -> Any:
                return state + weight * (energies * tail + drive(pulse, tail)), None

            return jax.lax.scan(horner, state, weights)[0], None

        return jnp.abs(jnp.vdot(target, jax.lax.scan(step, start, jnp.repeat(pulses, series, axis=0))[0])) ** 2

    savings = {"": lambda f: f, ", checkpoint": partial(jax.checkpoint, prevent_cse=False)}
    for label, drive in {"gathers": by_gathers, "reversals": by_reversals, "dense factors": by_factors}.items():
        for suffix, saving in savings.items():
            loss = partial(fidelity, drive, saving)
            yield label + suffix, _value_and_gradients(loss, (pulses,), (energies, start, target))
