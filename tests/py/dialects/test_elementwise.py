"""The exact elementwise ops, the functions of two arguments and the activations."""

import functools

import mpmath as mp
import numpy as np
import pytest
from accuracy import (
    EPS_OF_A_SLOPE,
    FLOATS,
    ULPS_OF_A_VALUE,
    all_pairs,
    any_bits,
    assert_accurate,
    assert_same_bits,
    special_values,
)
from references import REFERENCES, sigmoid
from support import FORMATS, assert_close, assert_equal, assert_identical, dense, random_sparse, values_on

import opsdialect as od
from opsdialect._functions.elementwise import ALIASES

pytestmark = pytest.mark.usefixtures("quiet_and_precise")

EXACT_UNARY = ["ceil", "trunc", "rint", "round", "signbit", "isnan", "isinf", "isfinite", "logical_not", "nan_to_num"]
EXACT_BINARY = ["copysign", "nextafter", "fmod", "logical_and", "logical_or", "logical_xor"]
INEXACT_BINARY = ["atan2", "hypot", "logaddexp"]


def edge_values(dtype):
    if dtype.kind == "c":
        return np.array([complex(*pair) for pair in zip(*all_pairs([0, -0.0, 2.5, -1.5, np.inf, np.nan]))], dtype)
    if dtype.kind == "f":
        return np.concatenate([special_values(dtype.type), np.array([1.5, -0.3, 0.7, 1234.5], dtype)])
    return np.array([0, 1, -1, 2, 7, -7, 127, -128]).astype(dtype)


@pytest.mark.parametrize(
    "dtype", list(map(np.dtype, ["int8", "uint32", "float16", "float32", "float64", "complex64"])), ids=str
)
def test_exact_ops_are_numpys(dtype):
    operands, expected = all_pairs(edge_values(dtype)), {}
    for arity, names in ((1, EXACT_UNARY), (2, EXACT_BINARY)):
        for name in names:
            if dtype.kind != "c" or name not in ("ceil", "trunc", "signbit", "copysign", "nextafter", "fmod"):
                expected[name, arity] = REFERENCES[name].numpy(*operands[:arity])
    results = od.jit(lambda *xs: [getattr(od, name)(*xs[:arity]) for name, arity in expected])(*operands)
    for ((name, _), wanted), result in zip(expected.items(), results, strict=True):
        if name == "nextafter":  # between equal zeros NumPy's float16 departs from C
            wanted = np.where(operands[0] == operands[1], operands[1].astype(wanted.dtype), wanted)
        assert_identical(result, wanted, name)


def test_keywords_and_operators(rng):
    x, n, z = rng.normal(size=67) * 100, rng.integers(-999, 999, 67), np.array([1j, -1, 1 - 1j])
    holes = np.array([np.nan, np.inf, -np.inf, 1], np.float32)

    def evaluate(lib, x, n, z, holes):
        rounded = [lib.round(a, decimals) for a in (x, n) for decimals in (2, -1)]
        replaced = lib.nan_to_num(holes, nan=-1.0, posinf=2.0, neginf=-3.0)
        return (
            *rounded,
            replaced,
            *lib.divmod(x, 7),
            *divmod(n, -7),
            lib.angle(z, deg=True),
            lib.angle(x),
            lib.reciprocal(n | 1),
        )

    results = od.jit(lambda *xs: evaluate(od, *xs))(x, n, z, holes)
    for result, expected in zip(results, evaluate(np, x, n, z, holes), strict=True):
        assert_identical(result, expected)


def test_complex_numbers_are_bounded_in_lexical_order():
    x, y = all_pairs(edge_values(np.dtype(np.complex64)))
    grid = np.array([[1 + 2j, 1 + 3j, 9j], [-1 + 1j, 0, -2 - 1j], [-1j, 0, 1j], [1 + 1j, 2 - 1j, 2 - 1j]])

    def bounded(xp, x, y, grid, A):
        folds = [fold(a, axis=axis) for fold in (xp.max, xp.min) for a, axis in ((grid, None), (A, 0), (A, 1))]
        return xp.maximum(x, y), xp.minimum(x, y), xp.clip(grid, -1j, 1 + 2.5j), *folds

    results = od.jit(functools.partial(bounded, od))(x, y, grid, od.sparse.from_dense(grid))
    for actual, expected in zip(results, bounded(np, x, y, grid, grid), strict=True):
        np.testing.assert_array_equal(actual, expected, strict=True)
    assert np.isnan(od.max(np.array([5, complex(1, np.nan)])))
    slope = od.grad(lambda z: (od.max(z) + od.maximum(z, 1 + 1j).sum()).real)(grid[3])
    assert_equal(slope, np.array([0.5, 1.5, 1.5], complex))


def test_clip_takes_any_bounds():
    x, n = np.array([np.nan, -2, 0, 0.5, 1, 3], np.float32), np.array([0, 5, 255], np.uint8)

    def evaluate(lib, x, n):
        bounds = [(0, 1), (None, 1), (0, None), (None, None), (2, 1), (-1, 300), (-1, 9), (0.5, 2.5)]
        return [lib.clip(a, min=low, max=high) for a in (x, n) for low, high in bounds] + [lib.clip(x, x * 0.5, 2)]

    for result, expected in zip(od.jit(lambda *xs: evaluate(od, *xs))(x, n), evaluate(np, x, n), strict=True):
        assert_equal(result, expected)
    assert_equal(od.grad(lambda x: od.clip(x, 0, 1).sum())(x[1:]), np.array([0, 0.5, 1, 0.5, 0], np.float32))


def test_aliases_are_numpys():
    for alias, name in ALIASES.items():
        assert getattr(od, alias) is getattr(od, name)
        operands = (np.array([1, 3]), np.array([2, 1]))[: getattr(getattr(np, name), "nin", 1)]
        np.testing.assert_array_equal(getattr(np, alias)(*operands), getattr(np, name)(*operands))


def test_slopes_of_exact_ops():
    x, y = np.array([0, -0.5, 7.5, -7.5]), np.array([2.0, 2, -2, -2])
    slopes = {
        od.fmod: ([1, 1, 1, 1], [0, 0, 3, -3]),
        od.copysign: ([0, -1, -1, 1], [0, 0, 0, 0]),
        od.nextafter: ([1, 1, 1, 1], [0, 0, 0, 0]),
        lambda x, y: od.nan_to_num(x) + od.ceil(x) + od.trunc(y) + od.round(y): ([1, 1, 1, 1], [0, 0, 0, 0]),
    }
    results = od.jit(lambda x, y: [od.grad(lambda x, y, f=f: f(x, y).sum(), (0, 1))(x, y) for f in slopes])(x, y)
    np.testing.assert_array_equal(results, list(slopes.values()))


@pytest.mark.parametrize("name", ["ceil", "cbrt", "erf", "signbit"])
def test_a_real_function_refuses_complex_numbers(name):
    with pytest.raises(TypeError, match=f"{name}.*complex128.*real floating"):
        getattr(od, name)(np.ones(3, complex))


@pytest.mark.parametrize("format", FORMATS)
def test_sparse_operands(rng, format):
    names = [
        "tan",
        "sinh",
        "cbrt",
        "erf",
        "ceil",
        "trunc",
        "round",
        "signbit",
        "isnan",
        "angle",
        "deg2rad",
        "nan_to_num",
    ]
    A, B = (random_sparse(rng, (9, 11), format=format) for _ in range(2))
    binary = ["hypot", "atan2", "logical_and", "logical_or"]

    def evaluate(A, B):
        return (
            [getattr(od, n)(A) for n in names],
            [getattr(od, n)(A, B) for n in binary],
            od.clip(A, -0.5, 1),
            od.nn.gelu(A),
        )

    alone, together, clipped, gated = od.jit(evaluate)(A, B)
    for name, result in zip([*names, "gelu"], [*alone, gated], strict=True):
        assert_close(values_on(result, A), REFERENCES[name].numpy(A.data), name, eps=64)
    for name, result in zip(binary, together, strict=True):
        assert_close(dense(result), REFERENCES[name].numpy(A.toarray(), B.toarray()), name)
    assert_equal(values_on(clipped, A), np.clip(A.data, -0.5, 1))
    with pytest.raises(ValueError, match="zero does not map to zero"):
        od.clip(A, 1, 2)


# Functions of two arguments


@functools.cache
def binary(name):
    def evaluate(x, y, ones):
        value, pullback = od.vjp(getattr(od, name), x, y)
        return value, *pullback(ones)

    compiled = od.jit(evaluate)
    return lambda x, y: compiled(x, y, np.ones_like(x))


def pairs(rng, dtype, count):
    """Unrelated exponents, near ones, and moderate numbers."""
    anywhere, moderate = (
        any_bits(rng, dtype, count),
        (rng.normal(size=(2, count)) * 2 ** rng.uniform(-8, 9, (2, count))),
    )
    x = np.concatenate([anywhere, anywhere, moderate[0], special_values(dtype)]).astype(dtype)
    near = anywhere * rng.normal(size=count)
    y = np.concatenate([any_bits(rng, dtype, count), near, moderate[1], special_values(dtype)]).astype(dtype)
    keep = np.isfinite(x) & np.isfinite(y) & (x != 0) & (y != 0)
    return x[keep], y[keep]


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", INEXACT_BINARY)
def test_values_and_slopes_are_accurate(rng, name, dtype):
    (x, y), row = pairs(rng, dtype, 300), REFERENCES[name]
    value, *slopes = binary(name)(x, y)
    assert_accurate(value, row.exact, [x, y], ulps=ULPS_OF_A_VALUE)
    for actual, slope in zip(slopes, row.slopes, strict=True):
        assert_accurate(actual, slope, [x, y], eps=EPS_OF_A_SLOPE)


@pytest.mark.parametrize("dtype", FLOATS)
def test_logaddexp_of_probabilities_whose_sum_is_near_one(rng, dtype):
    limits = np.finfo(dtype)
    p = np.concatenate([rng.uniform(0, 1, 400), 2 ** rng.uniform(limits.minexp - 9, -1, 401)])
    nudge = rng.choice([-1, 0, 1], p.size) * 2 ** rng.uniform(-limits.nmant, 0, p.size)
    x = np.log(p).astype(dtype)
    y = (np.log1p(-np.exp(x.astype(float))) * (1 + nudge)).astype(dtype)
    with mp.workprec(300):
        assert_accurate(binary("logaddexp")(x, y)[0], REFERENCES["logaddexp"].exact, [x, y], ulps=ULPS_OF_A_VALUE)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", INEXACT_BINARY)
def test_special_pairs(name, dtype):
    x, y = all_pairs(special_values(dtype))
    (value, *slopes), expected = binary(name)(x, y), REFERENCES[name].numpy(x.astype(np.float64), y).astype(dtype)
    special = ~np.isfinite(expected) | (expected == 0)
    assert_same_bits(value[special], expected[special], x[special], y[special])
    np.testing.assert_allclose(value[~special], expected[~special], rtol=8 * np.finfo(dtype).eps)
    assert not np.isnan(np.array(slopes)[:, ~np.isnan(x) & ~np.isnan(y)]).any()


@pytest.mark.parametrize("name", [*INEXACT_BINARY, "divide"])
def test_second_derivatives_of_pairs(name):
    exact, function = REFERENCES[name].exact or mp.fdiv, getattr(od, name)
    hessian = od.jit(lambda x, y: [od.grad(od.grad(function, first), (0, 1))(x, y) for first in (0, 1)])(0.7, -1.3)
    expected = [[float(mp.diff(exact, (0.7, -1.3), (2 - i - j, i + j))) for j in (0, 1)] for i in (0, 1)]
    np.testing.assert_allclose(hessian, expected, rtol=1e-14, atol=1e-40)


@pytest.mark.parametrize("dtype", FLOATS)
def test_the_divisors_slope_survives_a_subnormal_quotient(rng, dtype):
    x, y = pairs(rng, dtype, 100)
    x = np.concatenate([x, rng.integers(1, 3000, 100).astype(dtype) * np.finfo(dtype).smallest_subnormal])
    y = np.concatenate([y, (2 ** rng.uniform(-20, 0, 100)).astype(dtype)])
    assert_accurate(binary("divide")(x, y)[2], lambda x, y: -x / (y * y), [x, y], eps=EPS_OF_A_SLOPE)
    x, y = x[-100:], y[-100:]
    assert_accurate(binary("divide")(x * 1j, y + 0j)[2].imag, lambda x, y: x / (y * y), [x, y], eps=EPS_OF_A_SLOPE)


# Activations

ACTIVATIONS = {
    name: (getattr(od.nn, name), REFERENCES[name].exact) for name in ("sigmoid", "softplus", "silu", "gelu", "elu")
}
ACTIVATIONS["gelu with tanh"] = (
    functools.partial(od.nn.gelu, approximate=True),
    lambda x: x * sigmoid(mp.sqrt(8 / mp.pi) * (x + mp.mpf("0.044715") * x**3)),
)


@functools.cache
def derivatives(function):
    """The value, the slope by forward and by reverse mode, and the second derivative."""

    def evaluate(x, ones):
        return *od.jvp(function, (x,), (ones,)), *od.jvp(od.grad(lambda x: function(x).sum()), (x,), (ones,))

    compiled = od.jit(evaluate)
    return lambda x: compiled(x, np.ones_like(x))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activations_are_accurate(rng, name, dtype):
    (function, exact), limits = ACTIVATIONS[name], np.finfo(dtype)
    x = np.concatenate([rng.normal(size=30) * 3, rng.choice([-1, 1], 31) * 2 ** rng.uniform(-30, 6, 31)]).astype(dtype)
    for point, *results in zip(*(array.tolist() for array in (x, *derivatives(function)(x)))):
        with mp.workprec(400):
            true = list(mp.diffs(exact, mp.mpf(point), 3, h=mp.ldexp(1, -100)))
        for order, got in zip((0, 1, 1, 2), results, strict=True):
            allowed = 8 * float(limits.eps) * (abs(true[order]) + abs(point * true[order + 1]))
            assert abs(got - true[order]) <= allowed + float(limits.smallest_normal), (point, order)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activations_have_no_false_nan(name, dtype):
    largest = np.finfo(dtype).max
    x = np.array([-np.inf, -largest, -1e30, 1e30, largest, np.inf, np.nan], dtype)
    value, forward, reverse, second = derivatives(ACTIVATIONS[name][0])(x)
    low, high, slope = -1 * (name == "elu"), [1] * 3 if name == "sigmoid" else x[3:6], int(name != "sigmoid")
    np.testing.assert_array_equal(value, [low] * 3 + [*high, np.nan])
    np.testing.assert_array_equal([forward, reverse], [[0] * 3 + [slope] * 3 + [np.nan]] * 2)
    np.testing.assert_array_equal(second[:-1], 0)


@pytest.mark.parametrize(("name", "ends"), [("silu", (-760, -700)), ("gelu with tanh", (-21.7, -21.1))])
def test_gates_keep_the_digits_of_subnormal_results(name, ends):
    (function, exact), x = ACTIVATIONS[name], np.linspace(*ends, 61)
    assert_accurate(derivatives(function)(x)[0], exact, [x], eps=8 * 700)  # |x f'| is at least 700 |f|


def test_the_curvature_of_logaddexp_at_equal_infinities_is_that_of_any_tie():
    x = np.array([-np.inf, 3, np.inf])
    curvatures = od.hvp(lambda x, y: od.logaddexp(x, y).sum(), (x, x), (np.ones(3), np.zeros(3)))
    assert_equal(np.array(curvatures), np.array([[0.25] * 3, [-0.25] * 3]))


def test_relu6_and_the_scale_of_elu():
    x = np.array([-1.0, 0, 3, 6, 7])
    value, slope, _, _ = derivatives(od.nn.relu6)(x)
    np.testing.assert_array_equal([value, slope], [[0, 0, 3, 6, 6], [0, 0, 1, 0, 0]])
    assert_close(od.nn.elu(x, alpha=0.5), np.where(x > 0, x, 0.5 * np.expm1(x)))
