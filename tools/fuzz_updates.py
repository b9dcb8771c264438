"""Random programs that update arrays in loops and branches, through overlapping views and with swapped carries.

NumPy runs each on copies. All numbers stay whole and small, so every comparison is exact, and every step is affine, so
a derivative is a difference.
"""

import random
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

import opsdialect as od

NAMES = "abc"
SHAPES = [(2,), (5,), (40,), (3000,), (2, 2), (3, 4), (7, 9), (40, 3), (70, 70), (4, 3, 5), (14, 14, 14)]


class Writer:
    """Writes a function of three arrays of one shape, and of `rows`, which are indices along their first axis."""

    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)
        self.shape: tuple[int, ...] = self._random.choice(SHAPES)
        self._blocks = 0
        self.source = "\n".join(["def f(a, b, c, rows):", "    i = rows[0] % 2", *self._block(depth=0)])

    def _block(self, depth: int) -> list[str]:
        lines = [line for _ in range(self._random.randint(1, 4 - depth)) for line in self._statement(depth)]
        returned = self._random.choice([self._random.sample, lambda names, k: self._random.choices(names, k=k)])
        return [f"    {line}" for line in (*lines, f"return {', '.join(returned(NAMES, 3))}")]

    def _statement(self, depth: int) -> list[str]:
        choose = self._random.choice
        if depth < 2 and self._random.random() < 0.35:
            self._blocks += 1
            name, body = f"step{self._blocks}", self._block(depth + 1)
            if self._random.random() < 0.7:
                loop = f"a, b, c = xp.fori_loop(0, {choose([0, 1, 2, 2])}, {name}, (a, b, c))"
                return [f"def {name}(i, state):", "    a, b, c = state", *body, loop]
            branch = f"a, b, c = xp.cond(i == {choose([0, 1])}, {name}, lambda a, b, c: (c, a, b), a, b, c)"
            return [f"def {name}(a, b, c):", *body, branch]
        if self._random.random() < 0.3:
            return [f"{choose(NAMES)} = {self._whole()} {choose('+-')} {self._whole()}"]
        how = choose(["set", "set", "add"])
        written, *read = self._alike_parts(3, may_repeat=how == "add")
        value = choose(["{}[{}]", "{}[{}] * 2", "{}[{}] - {}[{}]", "1.0"])
        value = value.format(choose(NAMES), read[0], choose(NAMES), read[1])
        return [f"{choose(NAMES)} = at({choose(NAMES)})[{written}].{how}({value})"]

    def _whole(self) -> str:
        choose = self._random.choice
        x, y, axis = choose(NAMES), choose(NAMES), self._random.randrange(len(self.shape))
        mode = choose(["constant", "edge", "wrap", "reflect"])
        window = ", ".join(f"{(start := choose([0, 1, 2]))}:{start + n}" for n in self.shape)
        views = [x, x, f"{x}[i]", f"{x}[::-1]", f"xp.roll({x}, {choose([-1, 1, 2])}, {axis})"]
        views += [f"xp.concat([{x}[1:], {y}[:1]])", f"xp.pad({x}, 1, mode='{mode}')[{window}]"]
        views += [f"{x}.T"] * (self.shape == self.shape[::-1])
        return f"({view} + 0 * {y})" if (view := choose(views)).endswith("[i]") else view

    def _alike_parts(self, count: int, may_repeat: bool) -> list[str]:
        """Keys that give parts of one shape."""
        choose, rows = self._random.choice, self.shape[0]
        kind = choose(["row", "row", "window", "window", "rows", "column"])
        if kind == "row":
            return [choose(["i", "i - 1", "rows[i]", "0", "-1"]) for _ in range(count)]
        if kind == "column":
            return [f"..., {choose(['i', 'i - 1', '0', '-1'])}" for _ in range(count)]
        if kind == "rows":
            keys = ["np.array([1, 0])", "np.array([0, -1])", *["rows[:2]", "rows[1:]"] * may_repeat]
            return [choose(keys) for _ in range(count)]
        lengths = [choose([1, 2, n // 2, n - 1, n]) for n in (rows, *self.shape[1:])]
        return [", ".join(map(self._slice, lengths, self.shape)) for _ in range(count)]

    def _slice(self, length: int, extent: int) -> str:
        step = self._random.choice([1, 1, 2] if 2 * length - 1 <= extent else [1])
        span = (length - 1) * step + 1
        start = self._random.choice([0, extent - span, self._random.randint(0, extent - span)])
        return f"{start}:{start + span}:{step}"


class _OnCopy:
    """`x.at` for NumPy."""

    def __init__(self, x: Any) -> None:
        self._x = x.copy()

    def __getitem__(self, key: Any) -> Any:
        return SimpleNamespace(
            set=lambda value: self._x.__setitem__(key, value) or self._x,
            add=lambda value: self._x.__setitem__(..., self._x + self._spread(key, value)) or self._x,
        )

    def _spread(self, key: Any, value: Any) -> Any:
        change = np.zeros_like(self._x)
        np.add.at(change.reshape(-1), np.arange(change.size).reshape(change.shape)[key], value)
        return change


def _fori_loop(start: int, stop: int, body: Callable[..., Any], state: Any) -> Any:
    for i in range(start, stop):
        state = body(i, state)
    return state


_NUMPY = SimpleNamespace(
    roll=np.roll,
    concat=np.concat,
    pad=np.pad,
    fori_loop=_fori_loop,
    cond=lambda chosen, first, second, *operands: (first if chosen else second)(*operands),
)


def function_of(source: str, xp: Any, at: Callable[[Any], Any]) -> Any:
    exec(source, names := {"xp": xp, "np": np, "at": at})
    return names["f"]


def _assert_apart(results: Sequence[Any], kept: Sequence[Any], before: Sequence[Any]) -> None:
    for n, result in enumerate(results):
        assert not any(np.shares_memory(result, other) for other in (*kept, *results[:n])), f"result {n} is shared"
    np.testing.assert_array_equal(kept, before, "an argument that was not donated")


def case(seed: int, describe: Callable[[str], None], device: str = "cpu") -> str:
    writer, rng = Writer(seed), np.random.default_rng(seed)
    dtype, donated = rng.choice(["float64", "float64", "complex128"]), tuple(np.flatnonzero(rng.random(3) < 0.3))
    dynamic = bool(rng.random() < 0.15)
    describe(f"{writer.source}\n# {dtype}{writer.shape}, donating {donated}, {dynamic=}")
    arrays, directions, weights = rng.integers(-3, 4, (3, 3, *writer.shape)).astype(dtype)
    rows = rng.integers(0, writer.shape[0], 3)
    plain, traced = function_of(writer.source, _NUMPY, _OnCopy), function_of(writer.source, od, lambda x: x.at)
    expected = np.array(plain(*arrays, rows))

    given = [x.copy() for x in arrays]
    compiled = od.jit(traced, donate_argnums=tuple(map(int, donated)), dynamic=dynamic, device=device)
    results = compiled(*given, rows)
    np.testing.assert_array_equal(results, expected, "values", strict=True)
    kept = [n for n in range(3) if n not in donated]
    _assert_apart(results, [given[n] for n in kept], [arrays[n] for n in kept])

    def loss(a: Any, b: Any, c: Any, rows: Any) -> Any:
        return sum(od.real(x * x * weight).sum() for x, weight in zip(traced(a, b, c, rows), weights))

    gradients = od.jit(od.grad(loss, (0, 1, 2)), device=device)(*arrays, rows)
    slope = 2 * expected * weights * (np.array(plain(*(arrays + directions), rows)) - expected)
    assert np.vdot(gradients, directions).real == slope.real.sum(), "the gradient"
    return "loops" if "fori_loop" in writer.source else "straight"
