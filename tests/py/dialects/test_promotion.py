"""Result dtypes against NumPy 2's. Tracing runs the type rules, so nothing is compiled."""

import itertools
import operator

import numpy as np
import pytest
from ml_dtypes import bfloat16
from references import REFERENCES
from support import DTYPES

import opsdialect as od

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

BINARY = [operator.add, operator.sub, operator.mul, operator.truediv, operator.floordiv, operator.mod, operator.pow]
BINARY += [divmod, operator.matmul, operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]
BINARY += [operator.and_, operator.or_, operator.xor, operator.lshift, operator.rshift]
UNARY = [operator.neg, operator.pos, operator.abs, operator.invert]
UFUNCS = [name for name, row in REFERENCES.items() if isinstance(row.numpy, np.ufunc) and hasattr(np, name)]

ARRAYS = [np.ones(1, dtype) for dtype in [*DTYPES, bfloat16]]
OPERANDS = [*ARRAYS, True, 3, 1.5, 1j]


def outcome(function, *operands):
    """The names of the results' dtypes, or that the operands are refused."""
    try:
        results = function(*operands)
    except (TypeError, ValueError):
        return "refused"
    return [result.dtype.name for result in (results if isinstance(results, tuple) else [results])]


def numpys_outcome(function, operands):
    """bfloat16 promotes as float16 does, but the two meet in float32."""
    names = {x.dtype.name for x in operands if isinstance(x, np.ndarray)}
    if "bfloat16" not in names:
        return outcome(function, *operands)
    found = outcome(function, *(x.astype(np.float16) if x is ARRAYS[-1] else x for x in operands))
    half = "float32" if "float16" in names else "bfloat16"
    return found if found == "refused" else [half if name == "float16" else name for name in found]


def check(ours, numpys, arity, *, as_constants=False):
    combinations = [c for c in itertools.product(range(len(OPERANDS)), repeat=arity) if min(c) < len(ARRAYS)]
    found = []

    def trace(*traced):
        given = [*traced[: len(ARRAYS)], *OPERANDS[len(ARRAYS) :]] if as_constants else traced
        found.extend(outcome(ours, *(given[n] for n in combination)) for combination in combinations)

    od.jit(trace).lower(*OPERANDS)
    differences = []
    for combination, got in zip(combinations, found, strict=True):
        operands = [OPERANDS[n] for n in combination]
        if got != (wanted := numpys_outcome(numpys, operands)):
            differences.append(([getattr(x, "dtype", x) for x in operands], got, wanted))
    assert not differences


@pytest.mark.parametrize("as_constants", [False, True], ids=["scalar arguments", "scalar constants"])
@pytest.mark.parametrize("function", BINARY, ids=lambda function: function.__name__)
@pytest.mark.sampled(3)
def test_binary_operators(function, as_constants):
    check(function, function, 2, as_constants=as_constants)


@pytest.mark.parametrize("function", UNARY, ids=lambda function: function.__name__)
def test_unary_operators(function):
    check(function, function, 1)


@pytest.mark.parametrize("name", UFUNCS)
@pytest.mark.sampled(3)
def test_functions(name):
    check(getattr(od, name), getattr(np, name), getattr(np, name).nin)
