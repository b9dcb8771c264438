"""The table in rows/*.txt, and the ways in which a row is compared with the library's own result.

A row is a line of Python whose last statement gives an array, or a list or tuple of them. It may use `np`, `scipy` and
the arrays of `inputs`. `~` before a row repeats it for each of the words on the last `each` line, in place of `$`.
A comment lists the ways that the row is not tried in: those of `WAYS`, dtypes, or kinds of dtypes by their letters.
A row is also left out wherever the library itself raises. With `versions` listed, some versions always do.
"""

import ast
import functools
import pkgutil
import re
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy

import opsdialect as od

OURS, THEIRS = {"np": od.numpy, "scipy": od.scipy}, {"np": np, "scipy": scipy}
DTYPES = ("float64", "float32", "complex128", "complex64", "int64", "int8", "uint8", "bool")


class Row(NamedTuple):
    text: str
    exceptions: frozenset

    def __call__(self, names):
        """Its results, as a flat list. Each array that it names is a copy, which it may change."""
        statements, value = _compiled(self.text)
        used = names | {name: names[name].copy() for name in self.arrays}
        exec(statements, used)
        return _flat(eval(value, used)), [used[name] for name in self.arrays]

    @property
    def arrays(self):
        words = re.findall(r'(?<![\w."])[a-z]\w*(?![\w=(])', self.text)
        return [word for word in dict.fromkeys(words) if word in inputs("bool")]

    @property
    def names(self):
        """The full names of the functions in it."""
        return {re.sub(r"^np", "numpy", name) for name in re.findall(r"\b(?:np|scipy)(?:\.\w+)+", self.text)}

    @property
    def exists(self):
        """Whether the library's version has all those."""
        try:
            for name in self.names:
                pkgutil.resolve_name(name)
        except AttributeError:
            return False
        return True


@functools.cache
def _compiled(text):
    *statements, last = ast.parse(text).body
    return compile(ast.Module(statements, []), __file__, "exec"), compile(ast.Expression(last.value), __file__, "eval")


def _flat(result):
    return [leaf for part in result for leaf in _flat(part)] if isinstance(result, list | tuple) else [result]


def read(path):
    rows, words = [], []
    for line in path.read_text(encoding="utf-8").splitlines():
        text, _, comment = (part.strip() for part in line.partition("#"))
        if text.startswith("each "):
            words = text.split()[1:]
        elif text:
            texts = [text[1:].replace("$", word) for word in words] if text.startswith("~") else [text]
            rows += [Row(one, frozenset(comment.removeprefix("not").split())) for one in texts]
    return rows


TABLE = {path.stem: read(path) for path in sorted(Path(__file__).with_name("rows").glob("*.txt"))}


@functools.cache
def inputs(dtype, is_empty=False, seed=0):
    """Those that are listed first have the dtype. To be empty, they lose the extents 4 and 6."""
    rng, kind = np.random.default_rng(seed), np.dtype(dtype).kind
    four, six = (0, 0) if is_empty else (4, 6)

    def draw(*shape, low=-3.0, high=3.0):
        x = rng.uniform(low, high, shape) + (1j * rng.uniform(low, high, shape) if kind == "c" else 0)
        return np.asarray(x if kind in "fc" else x > 0 if kind == "b" else np.ceil(2 * (abs(x) if kind == "u" else x)))

    gaps, square = draw(3, four), draw(3, 3)
    if kind in "fc":
        gaps = np.where(np.array([[0, 1, 0, 0], [0, 0, 0, 0], [1, 1, 0, 1]], bool)[:, :four], np.nan, gaps)
    typed = {
        **{"s": draw(), "v": draw(six), "u": draw(six), "m": draw(3, four), "n": draw(3, four), "t": draw(2, 3, four)},
        **{"c": draw(3), "a": square + 20 * np.eye(3), "gaps": gaps, "p": draw(six, low=0.1, high=0.9)},
        "e": np.cumsum(draw(four, low=0.6, high=1.4)) - 2 * (kind != "u"),  # ascending
        "ties": rng.permutation([2, 0, 1, 2, 0, 2][:six]),
        "odd": np.array([0.0, -0.0, np.inf, -np.inf, np.nan, 1.0] if kind == "f" else [0, 0, 2, 3, 4, 1])[:six],
    }
    others = {
        **{"i": np.array([2, 0, 2]), "k": np.array(1), "counts": rng.permutation([2, 0, 1, 3, 0, 1])[:six]},
        **{"b": rng.permutation(np.arange(six) % 2 == 0), "mask": np.arange(3 * four).reshape(3, four) % 3 != 1},
        **{"w": rng.uniform(0.5, 2, six), "q": rng.uniform(0, 1, 2)},
    }
    return {name: x.astype(dtype) for name, x in typed.items()} | others


def theirs(row, arrays):
    """The library's results and the arrays that it was given, or None if it raises or has no such function."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        try:
            return row(THEIRS | arrays)
        except (ValueError, TypeError, IndexError, ArithmeticError, AttributeError, np.linalg.LinAlgError):
            return None


def assert_same(results, wanted, label):
    assert len(results) == len(wanted), label
    for result, expected in zip(results, map(np.asarray, wanted)):
        result = np.asarray(result)
        assert (result.dtype, result.shape) == (expected.dtype, expected.shape), f"{label}: {result!r} {expected!r}"
        tolerance = 0
        if expected.dtype.kind in "fc":
            precision = np.float32 if re.search("float32|complex64", label) else np.float64
            eps = max(float(np.finfo(expected.dtype).eps) / 50, float(np.finfo(precision).eps))
            tolerance = 100 * eps * max(float(np.max(abs(expected[np.isfinite(expected)]), initial=0)), 1)
        np.testing.assert_allclose(result, expected, 0, tolerance, err_msg=label)


def _used(rows, arrays):
    return {name: x for name, x in arrays.items() if any(name in row.arrays for row in rows)}


def _all_at_once(rows):
    return lambda arrays: [row(OURS | arrays)[0] for row in rows]


def _compare(rows, results, arrays, dtype):
    for row, own in zip(rows, results):
        assert_same(own, theirs(row, arrays)[0], f"{row.text} for {dtype}")


def traced(rows, dtype, is_empty=False, dynamic=False):
    arrays = inputs(dtype, is_empty)
    _compare(rows, od.jit(_all_at_once(rows), dynamic=dynamic)(_used(rows, arrays)), arrays, dtype)


def mixed(rows, dtype):
    """One array of each row is traced, and the others are known."""
    arrays = inputs(dtype)

    def of_row(row, given):
        names = row.arrays
        chosen = names[len(row.text) % len(names)] if names else None
        return row(OURS | {name: given[name] if name == chosen else od.numpy.array(arrays[name]) for name in names})[0]

    _compare(rows, od.jit(lambda given: [of_row(row, given) for row in rows])(_used(rows, arrays)), arrays, dtype)


def batched(rows, dtype):
    members = [inputs(dtype, seed=seed) for seed in range(2)]
    stacked = {name: np.stack([member[name] for member in members]) for name in _used(rows, members[0])}
    results = od.jit(od.vmap(_all_at_once(rows)))(stacked | {"_": np.zeros(2)})
    for place, member in enumerate(members):
        _compare(rows, [[x[place] for x in own] for own in results], member, dtype)


def differentiated(rows, dtype, step=1e-6):
    """The gradient of a loss on each row's finite results, along one direction, against central differences."""
    arrays, towards = inputs(dtype), inputs(dtype, seed=1)
    moving = {name: x for name, x in arrays.items() if x.dtype.kind in "fc" and name not in ("odd", "ties")}
    towards = {name: np.nan_to_num(towards[name]) for name in moving}

    def loss(row, modules, given):
        lib = modules["np"]
        results = [lib.ravel(y) for y in row(modules | given)[0] if np.result_type(y).kind in "fc"]
        finite = [lib.where(lib.isfinite(y), y, 0) for y in results]
        return sum((lib.sum((y.real + y.imag / 2) * lib.sin(lib.arange(y.size) + 1.0)) for y in finite), 0.0)

    def slope(row, given):
        own = _used([row], {name: given[name] for name in moving if name in given})
        gradient = od.grad(lambda own: loss(row, OURS, given | own))(own) if own else {}
        return sum((od.vdot(gradient[name], towards[name]).real for name in own), 0.0)

    slopes = od.jit(lambda given: [slope(row, given) for row in rows])(_used(rows, arrays))
    for row, found in zip(rows, slopes):
        ends = [{name: x + sign * step * towards[name] for name, x in moving.items()} for sign in (1, -1)]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            after, before = (loss(row, THEIRS, arrays | end) for end in ends)
        noise = 1e-7 * max(abs(after), 1)
        np.testing.assert_allclose(found, (after - before) / (2 * step), 1e-6, noise, err_msg=row.text)


def sharing(rows, dtype):
    """A result shares memory with an argument where the library's does. Nothing is compiled."""
    arrays = inputs(dtype)

    def compare(given):
        for row in rows:
            (results, arguments), (wanted, originals) = row(OURS | given), theirs(row, arrays)
            for result, expected in zip(results, wanted):
                shares = [getattr(result, "_memory", None) is x._memory for x in arguments if x.ndim]
                if np.ndim(expected):
                    assert shares == [np.shares_memory(expected, x) for x in originals if x.ndim], row.text

    od.jit(compare).lower(_used(rows, arrays))


WAYS = {
    "traced": (traced, DTYPES),
    "empty": (functools.partial(traced, is_empty=True), ("float64", "int64")),
    "dynamic": (functools.partial(traced, dynamic=True), ("float64",)),
    "dynamic-empty": (functools.partial(traced, is_empty=True, dynamic=True), ("float64",)),
    "mixed": (mixed, ("float64", "float32")),
    "vmap": (batched, ("float64",)),
    "grad": (differentiated, ("float64", "complex128")),
    "sharing": (sharing, ("float64",)),
}
"""Each with the dtypes that it is tried for."""


def applies(row, way, dtype):
    if row.exceptions & {way, *way.split("-"), dtype, np.dtype(dtype).kind}:
        return False
    return theirs(row, inputs(dtype, "empty" in way)) is not None
