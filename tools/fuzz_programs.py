"""Checks random programs against NumPy, SciPy and finite differences, and fused code against one op at a time.

With `--mode python`, the programs are plain Python with mutation, aliases, captured arrays and integers. With
`--mode updates`, they change parts of arrays in loops and branches. With `--mode jacobians`, small programs of
the usual kind and of that one have their sparse Jacobians and Hessians compared with the dense ones.
"""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import fuzz_jacobians
import fuzz_python
import fuzz_updates
import fuzzing
import numpy as np
import scipy.sparse
from ml_dtypes import finfo

import opsdialect as od

DOUBLES = ["float64", "float64", "complex128"]
INTEGERS = ["bool", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))]
DTYPES = [*INTEGERS, *2 * ["float16", "float32", "float64", "complex64", "complex128"]]
EXTENTS = [0, 1, 1, 2, 3, 3, 5, 8, 8, 16, 17, 33, 33, 64, 129, 700, 5000, 40000]
MAX_ELEMENTS = 300_000

# `x` and `y` are earlier values, `k` is an axis of `x`, and `ks` are some of its axes.
EXACT = """-{x}; {x} + {y}; {x} - {y}; {x}.T; xp.conj({x}); xp.real({x}); xp.maximum({x}, {y}); {x} + 1;
    {x}.max({ks}, keepdims={keep}); {x}.min({ks}); xp.flip({x}, {k}); xp.roll({x}, 2, {k}); {x}[1:]; {x}[..., ::2];
    {x}[..., None]; {x}[-1]; {x}[np.array([1, 0, 1])]; {x}.reshape(-1); xp.concat([{x}, {y}], {k});
    xp.stack([{x}, {y}]); xp.sort({x}, {k}); xp.pad({x}, 1); {x} * 2"""
ROUNDED = """{x} * {y}; {x} * {y}; {x} / 3; {x} * 0.3; xp.square({x}); xp.abs({x}); xp.sin({x}); xp.tanh({x}.real);
    xp.exp({x}); xp.cos({x}); {x} / (1 + xp.abs({y} * 1.0)); xp.sqrt(xp.abs({x} * 1.0) + 1); xp.cumsum({x}, {k});
    {x}.sum({ks}, keepdims={keep}); {x}.sum({ks}); {x}.mean({ks}, keepdims={keep}); {x} @ {y}.T; {x}.T @ {y}"""
STEPPED = """{x} > {y}; {x} != {y}; {x} % {y}; {x} // {y}; {x} & {y}; {x} ^ {y}; ~{x}; {x} >> 1; xp.floor({x});
    xp.where({x}.real > 0.3, {y}, {x}); xp.argmax({x}, {k}); {x}.any({ks}); {x}.astype('{dtype}')"""
"""A rounding error in an operand of these would be magnified without bound, so they take exact values."""
IN_SCIPY = """-{x}; {x}.T; {x} + {y}; {x} - {y}; {x} * {y}; {x} * {y}; {x} * 2; {x} / 3; {x} @ {y}.T; {x}.T @ {y}"""
KEEP_SPARSE = "xp.conj({x}); xp.real({x}); xp.square({x}); xp.abs({x}); xp.sin({x}); xp.tanh({x}.real)"
MAKE_DENSE = "dense({x}); {x}.sum({ks}, keepdims={keep}); {x}.max({ks}, keepdims={keep}); {x}.mean({ks})"


def forms(*tables: str) -> list[str]:
    return [form.strip() for table in tables for form in table.split(";")]


def dense(x: Any) -> Any:
    if isinstance(x, od.SparseArray):
        x = x.to_scipy().astype(x.dtype) if x.dtype != np.float16 else x.to_dense()
    return x.toarray() if scipy.sparse.issparse(x) else x


def evaluate(code: str, xp: Any, values: list[Any]) -> Any:
    names = {f"v{n}": value for n, value in enumerate(values)}
    densify = dense if xp is np else lambda x: x.to_dense()
    return eval(code, {"xp": xp, "np": np, "dense": densify, **names})


@dataclass
class Value:
    code: str
    array: Any
    format: Any = None
    is_exact: bool = True
    doubt: float = 0.0
    """A bound on what this step adds to the error of an element."""


class Program:
    def __init__(self, seed: int, extents: Sequence[int] = EXTENTS) -> None:
        self.random, self.rng = random.Random(seed), np.random.default_rng(seed)
        self.dtypes = self.random.choice([DOUBLES, DTYPES, [self.random.choice(DTYPES)]])
        shape = (MAX_ELEMENTS + 1,)
        while math.prod(extent or 1 for extent in shape) > MAX_ELEMENTS:
            shape = tuple(self.random.choices(extents, k=self.random.choice([1, 2, 2, 2, 2, 3, 4])))
        thinned = [tuple(self.random.choice([n, n, 1]) for n in shape)[self.random.choice([0, 0, 1]) :] for _ in "ab"]
        self.values = [self._input(own) for own in (shape, *thinned)]
        self.inputs = list(self.values)
        length = len(self.inputs) + self.random.randint(2, 9)
        while len(self.values) < length:
            self._try_a_step()

    def _input(self, shape: tuple[int, ...]) -> Value:
        dtype, format = np.dtype(self.random.choice(self.dtypes)), None
        array = self.noise(shape, dtype) if dtype.kind in "fc" else self.rng.integers(-4, 5, shape).astype(dtype)
        if len(shape) == 2 and dtype != np.float16 and self.random.random() < 0.5:
            format = self.random.choice([scipy.sparse.csr_array, scipy.sparse.coo_array])
            array[self.rng.random(shape) > self.rng.random((shape[0], 1)) ** 2] = 0
        return Value(f"{format.__name__ if format else 'array'} {dtype}{shape}", np.asarray(array), format)

    def noise(self, shape: tuple[int, ...], dtype: Any) -> Any:
        real, imaginary = self.rng.normal(size=(2, *shape))
        return np.asarray(real + 1j * imaginary if dtype.kind == "c" else real, dtype)

    def _try_a_step(self) -> None:
        choose, count = self.random.choice, len(self.values)
        i, j = choose(range(max(0, count - 3), count)), choose(range(count))
        x = self.values[i]
        form = choose(forms(IN_SCIPY, KEEP_SPARSE, MAKE_DENSE) if x.format else forms(EXACT, ROUNDED, ROUNDED, STEPPED))
        operands = [x, self.values[j]] if "{y}" in form else [x]
        y, axes, is_sparse = operands[-1], range(x.array.ndim), any(v.format for v in operands)
        is_exact = all(v.is_exact for v in operands)
        if (y.format and form not in forms(IN_SCIPY) and y is not x) or (form in forms(STEPPED) and not is_exact):
            return
        if len(operands) == 2 and self._is_large(form, x, y):
            return
        if not axes and "{k}" in form:
            return
        ks = tuple(axis for axis in axes if choose([True, False]))
        fields = {"k": choose(axes or [0]), "ks": ks, "keep": choose([True, False]), "dtype": choose(self.dtypes)}
        code = form.format(x=f"v{i}", y=f"v{j}", **fields)
        try:
            array = np.asarray(evaluate(code, np, [v.array for v in self.values]))
        except (TypeError, ValueError, IndexError):
            return
        if self._is_supported(form, operands, array):
            stays = any if form == "{x} * {y}" else all
            format = (
                (x.format or y.format) if form not in forms(MAKE_DENSE) and stays(v.format for v in operands) else None
            )
            if (
                is_sparse
                and form in forms(IN_SCIPY)
                and x.array.dtype == y.array.dtype
                and y.array.ndim == x.array.ndim
            ):
                array = self._by_scipy(code, array) if "@" in form or x.array.shape == y.array.shape else array
            rounds = array.dtype.kind in "fc" and form not in forms(EXACT, STEPPED)
            terms = max(
                1, x.array.size // max(1, array.size), max(x.array.shape, default=1) * ("@" in form or "cum" in form)
            )
            sizes = [float(np.abs(v.astype(complex)).max(initial=0)) for v in (array, x.array, y.array)]
            rounded = [array, y.array] if "abs({y}" in form else [array]  # that modulus is in the precision of `y`
            eps = max((float(finfo(v.dtype).eps) for v in rounded if v.dtype.kind in "fc"), default=0.0)
            doubt = eps * max(sizes) * terms**0.5
            is_exact = is_exact and not rounds
            self.values.append(Value(code, array, format, is_exact, 0.0 if is_exact else doubt))

    @staticmethod
    def _is_large(form: str, x: Value, y: Value) -> bool:
        a, b = ([extent or 1 for extent in v.array.shape] for v in (x, y))
        if "@" in form:
            inner = a[0 if "{x}.T" in form else -1] if a else 1
            return math.prod(a) * math.prod(b) > MAX_ELEMENTS * inner**2
        return math.prod(map(max, (1, 1, 1, 1, *a)[::-1], (1, 1, 1, 1, *b)[::-1])) > MAX_ELEMENTS

    @staticmethod
    def _is_supported(form: str, operands: list[Value], result: Any) -> bool:
        """Whether NumPy's answer is defined, well within range, and one that the conventions here share."""
        x, y = operands[0].array, operands[-1].array
        if result.size > MAX_ELEMENTS or result.ndim > 5:
            return False
        if result.dtype.kind in "fc" and not all((np.abs(v.astype(complex)) < 2000).all() for v in (result, x, y)):
            return False
        if "c" in (x.dtype.kind, y.dtype.kind) and any(word in form for word in ("max", "min", "sort", "astype")):
            return False
        if "astype" in form and x.dtype.kind == "f" and result.dtype.kind in "iu":
            return bool((np.trunc(x) == result).all())
        if x.dtype == np.float16 and "sum" in form and x.size > 64:  # NumPy may accumulate in 16 bits
            return False
        if "@" in form:
            return not any(v.format for v in operands) or max(x.ndim, y.ndim) <= 2
        return len(operands) == 1 or all(
            v.array.shape == result.shape and x.ndim * y.ndim for v in operands if v.format
        )

    def _by_scipy(self, code: str, by_numpy: Any) -> Any:
        operands = [
            scipy.sparse.csr_array(v.array) if v.format and v.array.dtype != np.float16 else v.array
            for v in self.values
        ]
        return np.asarray(dense(evaluate(code, np, operands)), by_numpy.dtype)

    def run(self, xp: Any, inputs: Any, shaken: bool = False) -> list[Any]:
        """Every step's result. If they are `shaken`, each has an error of the size that rounding may give it."""
        values = list(inputs)
        for step in self.values[len(inputs) :]:
            value = evaluate(step.code, xp, values)
            if shaken and step.doubt:
                value = (value + step.doubt * self.rng.choice([-1, 1], value.shape)).astype(value.dtype)
            values.append(value)
        return values[len(inputs) :]

    def arguments(self, arrays: list[Any]) -> list[Any]:
        return [od.asarray(v.format(array)) if v.format else array for v, array in zip(self.inputs, arrays)]


def check_values(program: Program, kept: list[int]) -> None:
    arrays, steps = [v.array for v in program.inputs], program.values[len(program.inputs) :]
    arguments, shaken = program.arguments(arrays), [program.run(np, arrays, shaken=True) for _ in range(4)]
    fused = od.jit(lambda *inputs: [x for n, x in enumerate(program.run(od, inputs)) if n in kept])(*arguments)
    values = list(arguments)
    if program.random.random() < 0.35:
        for step in steps:
            values.append(od.jit(lambda *known, code=step.code: evaluate(code, od, list(known)))(*values))
    unfused = values[len(arguments) :]
    for n, result in zip(kept, fused):
        step = steps[n]
        spread = max(np.abs(other[n].astype(complex) - step.array).max(initial=0) for other in shaken)
        assert isinstance(result, od.SparseArray) == bool(step.format), f"the format of {step.code}"
        references = {"NumPy": step.array} | ({"unfused": dense(unfused[n])} if unfused else {})
        for name, reference in references.items():
            compare = {"strict": True, "err_msg": f"{step.code} against {name}"}
            if step.is_exact:
                np.testing.assert_array_equal(dense(result), reference, **compare)
            else:
                np.testing.assert_allclose(dense(result), reference, 0, 16 * (spread + step.doubt), **compare)


def check_derivatives(program: Program, kept: list[int]) -> None:
    """Reverse mode against forward mode and, in double precision, that against central differences."""
    arrays = [v.array for v in program.inputs]
    moving = tuple(n for n, array in enumerate(arrays) if array.dtype.kind in "fc")
    floats = [v.array.dtype for v in program.values if v.array.dtype.kind in "fc"]
    if not moving or np.float16 in floats:
        return
    eps = max(finfo(dtype).eps for dtype in floats)
    tangents = [np.asarray(program.noise(arrays[n].shape, arrays[n].dtype) * (arrays[n] != 0)) for n in moving]

    def merged(moved: Any, others: Any) -> list[Any]:
        return [dict(zip(moving, moved)).get(n, other) for n, other in enumerate(others)]

    def loss(xp: Any, inputs: list[Any]) -> Any:
        results = program.run(xp, inputs)
        wide = [results[n].astype(np.complex128 if results[n].dtype.kind == "c" else np.float64) for n in kept]
        return sum(xp.real(x * xp.conj(x)).sum() for x in wide)

    def both_modes(inputs: list[Any], directions: list[Any]) -> Any:
        moved = [inputs[n] for n in moving]
        f = lambda *xs: loss(od, merged(xs, inputs))  # noqa: E731
        return od.grad(f, tuple(range(len(moved))))(*moved), od.jvp(f, moved, directions)[1]

    directions = program.arguments(merged(tangents, arrays))
    gradients, slope = od.jit(both_modes)(program.arguments(arrays), [directions[n] for n in moving])
    assert [(g.dtype, g.shape) for g in gradients] == [(t.dtype, t.shape) for t in tangents]
    terms = [(np.conj(dense(g)).astype(complex) * t).real for g, t in zip(gradients, tangents)]
    middle = loss(np, arrays)
    scale = sum(np.abs(term).sum() for term in terms) + eps**0.25 * (1 + middle)
    np.testing.assert_allclose(sum(term.sum() for term in terms), slope, 0, eps**0.5 * 10 * scale, err_msg="adjoint")
    if eps < 1e-10:
        step = 1e-7
        low, high = (
            loss(np, merged([arrays[n] + h * t for n, t in zip(moving, tangents)], arrays)) for h in (-step, step)
        )
        kink = abs(high - 2 * middle + low) / step  # how far the slopes on the two sides differ
        np.testing.assert_allclose(slope, (high - low) / (2 * step), 0, 1e-4 * scale + 2 * kink, err_msg="differences")


def case(seed: int, describe: Callable[[str], None]) -> str:
    program = Program(seed)
    count = len(program.values) - len(program.inputs)
    kept = sorted({count - 1, *program.random.choices(range(count), k=2)})
    describe("\n".join(f"v{n} = {v.code}" for n, v in enumerate(program.values)) + f"\nsteps kept: {kept}")
    check_values(program, kept)
    check_derivatives(program, kept)
    return "sparse" if any(v.format for v in program.values) else "dense"


def with_jacobians(seed: int, describe: Callable[[str], None]) -> str:
    return fuzz_jacobians.case(seed, describe, lambda own: Program(own, EXTENTS[:10]))


if __name__ == "__main__":
    fuzzing.main(case, __doc__, python=fuzz_python.case, updates=fuzz_updates.case, jacobians=with_jacobians)
