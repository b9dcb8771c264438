"""Checks `jit` and `grad` of plain Python against running it in NumPy, over several calls.

A call gives Python's result, or an error that names the user's line and that the program has given cause for.
"""

import ast
import re
import warnings
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import scipy.sparse
from fuzz_python_source import CALLS, LENGTH, ArraySource, IntegerSource

import opsdialect as od

FILE = "fuzzed.py"
COMPLEX_STEP = 1e-40
WEIGHTS = np.array([1.0, -2.0, 0.5, 3.0])


def copied(x: Any) -> Any:
    return x.copy() if isinstance(x, np.ndarray) else x


class Plain:
    """What the transforms mean, in Python. Each gives its function copies."""

    @staticmethod
    def jit(f: Any) -> Any:
        return lambda *args: f(*map(copied, args))

    checkpoint = jit

    @staticmethod
    def jvp(f: Any, primals: Any, tangents: Any) -> Any:
        return f(*map(copied, primals)), None  # the programs use only the value

    @staticmethod
    def vjp(quadratic: Any, x: Any) -> Any:
        """Central differences of any step are exact for a quadratic."""
        transposed = np.array([(quadratic(x + step) - quadratic(x - step)) / 2 for step in np.eye(len(x))])
        return quadratic(x), lambda cotangent: (transposed @ cotangent,)

    @staticmethod
    def fori_loop(lower: int, upper: int, body: Any, carry: Any) -> Any:
        for counter in range(lower, upper):
            carry = body(counter, copied(carry))
        return copied(carry)

    @staticmethod
    def cond(predicate: bool, if_true: Any, if_false: Any, *operands: Any) -> Any:
        return (if_true if predicate else if_false)(*map(copied, operands))


class Watched(ast.NodeTransformer):
    """Passes each value that is read or computed through `seen`, and `~` through `invert`."""

    def visit(self, node: ast.AST) -> Any:
        node = self.generic_visit(node)
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Invert):
            node = ast.Call(ast.Name("invert", ast.Load()), [node.operand], [])
        is_read = isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)
        if is_read or isinstance(node, ast.BinOp | ast.UnaryOp | ast.Call):
            return ast.Call(ast.Name("seen", ast.Load()), [node], [])
        return node


def instance(code: Any, transforms: Any, **names: Any) -> tuple[Any, list[Any]]:
    """The function, with state of its own, and what to do before each call."""
    names.update(__name__="fuzzed", np=np, sparse=scipy.sparse, od=transforms, SimpleNamespace=SimpleNamespace)
    exec(code, names)
    f, changes = names["make"]()
    return f, [lambda: None, *changes]


def is_refusal(error: Exception, allowed: tuple[type[Exception], ...]) -> bool:
    return isinstance(error, allowed) and re.search(rf"{re.escape(FILE)}:\d+", str(error)) is not None


def check_arrays(seed: int, describe: Callable[[str], None]) -> str:
    source, rng = ArraySource(seed), np.random.default_rng(seed)
    code, how = compile(source.text, FILE, "exec"), source.pick("jit; jit; jit of grad; jit of grad; grad")
    calls = [(rng.uniform(-1, 1, LENGTH), *source.arguments()) for _ in range(CALLS)]
    describe(f"{source.text}\n# {how}, called with {[(x.tolist(), *rest) for x, *rest in calls]}")

    def in_numpy(shift: Any) -> Any:
        """Each call's result. No change of the state depends on `x`."""
        f, changes = instance(code, Plain)
        return np.array([(change(), f(x + shift, *rest))[1] for change, (x, *rest) in zip(changes, calls)])

    def reference(shift: float) -> Any:
        if how == "jit":
            return in_numpy(shift)
        slopes = [in_numpy(shift + 1j * COMPLEX_STEP * step).imag / COMPLEX_STEP for step in np.eye(LENGTH)]
        return np.stack([in_numpy(shift) @ WEIGHTS, *(slope @ WEIGHTS for slope in slopes)], axis=1)

    expected, shaken = reference(0.0), reference(1e-13)
    f, changes = instance(code, od)
    compiled = f if how == "jit" else od.value_and_grad(lambda *args: f(*args) @ WEIGHTS)
    compiled = compiled if how == "grad" else od.jit(compiled)
    allowed = (TypeError, ValueError) if source.changes_in_region else (ValueError,) if source.has_reshaped_view else ()
    for n, (change, (x, *rest)) in enumerate(zip(changes, calls)):
        change()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                result = compiled(given := x.copy(), *rest)
            except Exception as error:
                if is_refusal(error, allowed):
                    return "refused"
                raise
        if source.changes_in_region and any(FILE in f"{w.filename} {w.message}" for w in caught):
            return "warned"
        np.testing.assert_array_equal(given, x, err_msg=f"the argument of call {n}")
        tolerance = 1e-9 * (1 + np.abs(expected[n]).max()) + 100 * np.abs(shaken[n] - expected[n]).max()
        np.testing.assert_allclose(np.hstack(result), expected[n], 0, tolerance, err_msg=f"call {n}")
    return "arrays"


def invert(n: Any) -> Any:
    """As for a traced boolean. Python's own `~True` is -2, in a trace too."""
    return not n if isinstance(n, bool) else ~n


def check_integers(seed: int, describe: Callable[[str], None]) -> str:
    source, x = IntegerSource(seed), np.array([1.0, -0.5, 3.0])
    calls, dynamic = [source.arguments() for _ in range(CALLS)], source.random.random() < 0.3
    allowed: set[type[Exception]] = set()

    def seen(value: Any) -> Any:
        if isinstance(value, int) and not -(2**63) <= value < 2**63:
            allowed.add(OverflowError)
        return value

    watched = compile(ast.fix_missing_locations(Watched().visit(ast.parse(source.text))), FILE, "exec")
    plain = instance(watched, Plain, seen=seen, invert=invert)[0]
    compiled = od.jit(instance(watched, od, seen=lambda value: value, invert=invert)[0], dynamic=dynamic)
    call = partial(eval, compile("f(*args)", FILE, "eval"))  # so that a refused argument names this file too
    # Tracing meets these whichever branch is taken, and in a loop of no steps.
    has_wide_literal = any(int(digits) >= 2**63 for digits in re.findall(r"\d+", source.text))
    has_untaken_code = "od.cond" in source.text or "od.fori_loop" in source.text
    refusals = 0
    for arguments in calls:
        describe(f"{source.text}\n# dynamic={dynamic}, called with {(x.tolist(), *arguments)}")
        allowed.clear()
        try:
            expected = plain(x, *map(seen, arguments))
        except (ZeroDivisionError, OverflowError) as error:
            expected = error
            allowed.add(type(error))
        if has_wide_literal or isinstance(expected, Exception):  # of two errors, either may come first
            allowed.add(OverflowError)
        try:
            results = call({"f": compiled, "args": (x, *arguments)})
        except Exception as error:
            is_pythons_own = type(error) is ZeroDivisionError and raised_in_source(error)
            if not is_refusal(error, tuple(allowed)) and not (is_pythons_own and (has_untaken_code or allowed)):
                raise
            refusals += not isinstance(expected, Exception)
            continue
        assert not isinstance(expected, Exception), f"got {results}, where Python raises {expected!r}"
        for n, (result, value) in enumerate(zip(results, expected, strict=True)):
            if isinstance(value, int):
                assert np.asarray(result).item() == value, f"result {n} is {result!r}, not {value}"
            else:
                scale = max(np.abs(value).max(), 1e-300)
                np.testing.assert_allclose(result, value, 0, 1e-12 * scale, err_msg=f"result {n}")
    return "overflowed" if refusals else "integers"


def raised_in_source(error: Exception) -> bool:
    """Whether Python itself raised it, on numbers that were not traced."""
    trace = error.__traceback__
    while trace.tb_next:
        trace = trace.tb_next
    return trace.tb_frame.f_code.co_filename == FILE


def case(seed: int, describe: Callable[[str], None]) -> str:
    return (check_integers if seed % 3 == 2 else check_arrays)(seed, describe)
