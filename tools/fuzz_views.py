"""Random programs that assign through chains of views, compiled with `opsdialect.numpy` and run with NumPy itself.

Arrays are made from literals or from the arguments, which come in C's order and in Fortran's. A program may only be
refused if it reshapes something whose elements need not lie in C's order.

    python tools/fuzz_views.py SEED SECONDS
"""

import copy
import random
from collections.abc import Callable
from functools import partial
from typing import Any

import fuzzing
import numpy as np

import opsdialect as od
import opsdialect.numpy as onp

SHAPES = [(6,), (40,), (2, 3), (4, 4), (1, 6), (20, 3), (2, 18), (2, 3, 4), (18, 2, 2)]
_FRESH = [
    *("np.zeros({shape})", "np.ones({shape}, complex)", "np.arange({size}.0).reshape({shape})"),
    *("{x}.copy()", "{x}.flatten()", "np.zeros(())"),
]
_ALIKE = ["{x} * 2", "{x} * (1 + 2j)", "np.array({x})", "copy.copy({x})", "np.zeros_like({x})"]
_KEEP_THE_ORDER = ["{x}[1:]", "{x}[-1]", "{x}[i]", "{x}[None]", "{x}[0, ...]", "np.asarray({x})", "np.squeeze({x})"]
_RESHAPES = ["{x}.reshape(-1)", "{x}.ravel()", "{x}.reshape(2, -1)", "{x}.reshape({shape}[::-1])", "np.ravel({x})"]
_SHUFFLE = [
    *("{x}[{key}]", "{x}[{key}]", "{x}[{key}]", "{x}.T", "{x}.T", "np.swapaxes({x}, 0, -1)", "np.moveaxis({x}, 0, -1)"),
    *("np.flip({x})", "np.flip({x}, -1)", "{x}.real", "{x}.imag", "np.split({x}, [1], axis=-1)[1]"),
    *("np.split({x}, 2)[0]", "np.zeros({shape}, order='F')", "np.array(np.broadcast_to({x}, (2, *{shape})))"),
]
_WRITES = [
    *("{x}[{key}] = {v}", "{x}[{key}] = {v}", "{x}[{key}] += {v}", "{x}[{key}] *= {v}", "{x}[{key}] -= {v}"),
    *("{x}[{listed}] = {v}", "{x}[{listed}] += {v}", "np.add.at({x}, np.s_[{listed}], {v})"),
    *("{x}[{x}.real > 0.3] = {scalar}", "{x}[{x}.real < 0.3] *= {scalar}", "{x} += {v}", "{x}.fill({scalar})"),
    *("np.add({v}, 1, out={x}[{key}])", "np.multiply({v}, 2, {x}[{key}])", "np.copyto({x}[{key}], {v})"),
    *("np.subtract({v}, 1, out={x}, where={x}.real > 0.3)", "{x}.real = {v}.real", "{x}.imag = {v}.real"),
    *("{x}.flat[{place}] = {scalar}", "{x}.flat[{place}::3] = {v} + 0", "{x}.flat[{place}] += {scalar}"),
    "for k, item in enumerate({x}[:2]): {x}[1 - k] += item",
]


class Writer:
    """Writes a function of two arrays and an index. It keeps each statement that NumPy can run."""

    def __init__(self, seed: int, a: Any, b: Any) -> None:
        self._random, self._lines = random.Random(seed), list[str]()
        self._names: dict[str, Any] = {"np": np, "copy": copy, "i": 1, "a": a.copy("K"), "b": b.copy("K")}
        self._is_in_order = {"a": a.flags.c_contiguous, "b": b.flags.c_contiguous}
        self.depends_on_layout = False
        for length in range(1, self._random.randint(5, 14)):
            while len(self._lines) < length:
                self._write() if self._random.random() < min(0.1 * length, 0.6) else self._define()
        body = [*self._lines, f"return [{', '.join(self._is_in_order)}]"]
        self.source = "\n    ".join(["def f(np, a, b, i):", *body])

    def _run(self, line: str) -> bool:
        try:
            exec(line, self._names)
        except (AttributeError, IndexError, TypeError, ValueError):
            return False
        self._lines.append(line)
        return True

    def _array(self) -> str:
        names = list(self._is_in_order)
        return self._random.choice(names + names[-2:] * 2)

    def _define(self) -> None:
        kind = self._random.choice([_FRESH, _ALIKE, _KEEP_THE_ORDER, _RESHAPES, _SHUFFLE, _SHUFFLE])
        x, name = self._array(), f"y{len(self._lines)}"
        shape = self._names[x].shape
        made = self._random.choice(kind).format(x=x, shape=shape, size=np.prod(shape, dtype=int), key=self._key(shape))
        if not self._run(f"{name} = {made}"):
            return
        if not isinstance(self._names[name], np.ndarray) or (not shape and kind is not _FRESH):
            self._lines.pop()  # a scalar takes no assignment
            return
        self._is_in_order[name] = kind is _FRESH or (kind is not _SHUFFLE and self._is_in_order[x])
        self.depends_on_layout |= kind is _RESHAPES and not self._is_in_order[x]

    def _write(self) -> None:
        x, statement = self._array(), self._random.choice(_WRITES)
        array = self._names[x]
        if not array.size or not array.flags.writeable or (not array.ndim and "[{x}.real" in statement):
            return  # a mask needs an axis
        keys = {"key": self._key(array.shape), "listed": self._key(array.shape, has_list=True)}
        key = next((text for name, text in keys.items() if f"{{{name}}}" in statement), "...")
        value, scalar = self._value(self._eval(f"{x}[{key}]")), self._value(array.dtype.type())
        self._run(statement.format(x=x, v=value, scalar=scalar, place=self._random.randrange(array.size), **keys))

    def _eval(self, expression: str) -> Any:
        try:
            return eval(expression, self._names)
        except IndexError:
            return None

    def _value(self, target: Any) -> str:
        """Mostly a part of some array, which may overlap the target."""
        shape, dtype = (target := np.asarray(target)).shape, target.dtype
        for _ in range(60 * (self._random.random() < 0.8)):
            name = self._array()
            part = f"{name}[{self._key(self._names[name].shape)}]"
            found = self._eval(part)
            if found is not None and found.shape == shape and np.can_cast(found.dtype, dtype):
                # Between overlapping vectors of different strides, NumPy reads what it has just written.
                return f"{part}.copy()" if found.ndim == 1 and found.strides != target.strides else part
        return self._random.choice(["np.float64(1.5)", "b.sum()", f"(np.ones({shape}) * a.sum())"])

    def _key(self, shape: tuple[int, ...], has_list: bool = False) -> str:
        choose = self._random.choice
        parts = [
            choose([":", ":", "1:", ":-1", "::2", "::-1", "1:3", "-2::-3", "0", "-1", "i", "i - 1"]) for _ in shape
        ]
        if has_list and shape:
            axis = self._random.randrange(len(shape))
            mask = f"np.arange({shape[axis]}) % 3 == 0"
            parts[axis] = choose(["[0, -1]", "[-1, 0, -1]", "np.array([0])", "np.array([i, 0])", mask])
        return ", ".join(parts[: choose([len(shape), len(shape), 1])]) or "..."


def case(seed: int, describe: Callable[[str], None]) -> str:
    rng = np.random.default_rng(seed)
    shape, orders = SHAPES[rng.integers(len(SHAPES))], rng.permutation(["C", "F" if rng.random() < 0.5 else "C"])
    point, change = rng.normal(size=(2, 2, *shape))
    writer = Writer(seed, *(x.copy(orders[0]) for x in point))
    describe(f"{writer.source}\n# {shape} in the orders {orders}")
    exec(writer.source, names := {"copy": copy})

    def results_and_loss(xp: Any, a: Any, b: Any, i: Any) -> tuple[Any, Any]:
        results = names["f"](xp, a, b, i)  # type: ignore[operator]
        return sum(xp.sum((x.real + 2 * x.imag + n) ** 2) for n, x in enumerate(results[-3:] + results[:2])), results

    def values(*arguments: Any) -> tuple[Any, Any]:
        return (None, names["f"](onp, *arguments)), None  # type: ignore[operator]

    is_differentiated = seed % 3 == 0  # which takes several times as long
    both = od.value_and_grad(partial(results_and_loss, onp), (0, 1), has_aux=True)
    compiled = od.jit(both if is_differentiated else values)
    for order in orders:  # the second call has the code of the first
        try:
            (_, results), gradients = compiled(*(x.copy(order) for x in point), 1)
        except ValueError as error:
            is_fair = writer.depends_on_layout or ("not contiguous" in str(error) and order == "F")
            if "depends on strides" in str(error) and is_fair:
                return "refused"
            raise
        (_, expected), (above, _), (below, _) = (
            results_and_loss(np, *(x.copy(order) for x in point + step * change), 1) for step in (0, 1e-7, -1e-7)
        )
        for n, (result, wanted) in enumerate(zip(results, expected, strict=True)):
            np.testing.assert_allclose(result, wanted, 1e-11, 1e-11, err_msg=f"result {n} in {order}", strict=True)
        if is_differentiated:
            scale = 1 + np.vdot(np.abs(gradients), np.abs(change)) + 1e-3 * above  # which the difference rounds
            assert abs(np.vdot(gradients, change) - (above - below) / 2e-7) < 1e-5 * scale, f"the gradient in {order}"
    return "equal"


if __name__ == "__main__":
    fuzzing.main(case, __doc__)
