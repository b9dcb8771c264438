"""The real math library against mpmath and NumPy. Lengths are odd, so that every loop has a tail."""

import itertools
import shutil
import subprocess
from functools import cache
from pathlib import Path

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
    neighbours,
    special_values,
)
from references import REFERENCES

import opsdialect as od

INTEGERS = [np.dtype(f"{kind}{size}").type for kind in "iu" for size in (1, 2, 4, 8)]
UNARY = [name for name, row in REFERENCES.items() if len(row.slopes) == 1]
DOMAINS = {
    **dict.fromkeys(["asin", "acos", "atanh"], (-1, 1)),
    **dict.fromkeys(["log", "log2", "log10", "sqrt", "rsqrt"], (0, np.inf)),
    **dict.fromkeys(["exp", "exp2", "expm1", "sinh", "cosh", "tanh", "erf", "erfc"], (-1e6, 1e6)),
    "log1p": (-1, np.inf),
    "acosh": (1, np.inf),
}
VALIDATION_SETS = Path(np.__file__).parent / "_core/tests/data"

pytestmark = pytest.mark.usefixtures("quiet_and_precise")


# Functions of one argument


@cache
def unary(name):
    """The value, and the slope by forward and by reverse mode."""

    def evaluate(x, ones):
        value, forward = od.jvp(getattr(od, name), (x,), (ones,))
        return value, forward, *od.vjp(getattr(od, name), x)[1](ones)

    compiled = od.jit(evaluate)
    return lambda x: compiled(x, np.ones_like(x))


def arguments(name, dtype):
    """Every exponent, the places where a routine changes its method, and zeros, poles and the ends of the range."""
    rng, limits = np.random.default_rng(0), np.finfo(dtype)
    ends = np.log([float(limits.max), float(limits.smallest_normal), float(limits.smallest_subnormal)])
    seams = [0.5, 1, np.sqrt(0.5), np.sqrt(2) - 1, np.log(2) / 2, np.log(2) / 4, np.pi / 4, 2**17, 2**30, 2**40]
    ends = [*ends, ends[0] + np.log(2), *ends / np.log(2), limits.maxexp + 0.25, *np.sqrt(-ends[1:]), *ends / 2]
    quarter_turns = np.pi / 2 * np.floor(2 ** rng.uniform(0, 44, 60))
    closest_to_a_turn = np.ldexp(*{np.float32: (16367173.0, 72), np.float64: (6381956970095103.0, 797)}[dtype])
    sizes = np.concatenate(
        [
            any_bits(rng, dtype, 300),
            (2 ** rng.uniform(-30, 11, 300)).astype(dtype),
            rng.uniform(0, 2, 300).astype(dtype),
            neighbours([*seams, *ends, *quarter_turns, closest_to_a_turn, limits.smallest_normal], dtype),
            special_values(dtype),
        ]
    )
    x = np.concatenate([sizes, -sizes])
    low, high = DOMAINS.get(name, (-np.inf, np.inf))
    x = x[(low < x) & (x < high) & ((x != 0) | (name not in ("cbrt", "reciprocal")))]
    return np.resize(x, x.size | 1)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", UNARY)
def test_value_and_slope_are_accurate(name, dtype):
    x, row = arguments(name, dtype), REFERENCES[name]
    value, forward, reverse = unary(name)(x)
    assert_accurate(value, row.exact, [x], ulps=ULPS_OF_A_VALUE)
    assert_accurate(forward, row.slopes[0], [x], eps=EPS_OF_A_SLOPE)
    np.testing.assert_array_equal(reverse, forward)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", UNARY)
def test_special_values(name, dtype):
    x = np.repeat(special_values(dtype), 3)[1:]
    value, expected = unary(name)(x)[0], REFERENCES[name].numpy(x.astype(np.float64)).astype(dtype)
    special = ~np.isfinite(expected) | (expected == 0) | (x == 0) | np.isinf(x)
    assert_same_bits(value[special], expected[special], x[special])
    np.testing.assert_array_max_ulp(value[~special], expected[~special], ULPS_OF_A_VALUE)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    ("name", "x", "slope"),
    [
        ("exp", [-np.inf, np.inf], [0, np.inf]),
        ("expm1", [-np.inf, np.inf], [0, np.inf]),
        ("log", [0, np.inf], [np.inf, 0]),
        ("log1p", [-1, np.inf], [np.inf, 0]),
        ("tanh", [-np.inf, 1e30, np.inf], [0, 0, 0]),
        ("asin", [-1, 1, 2], [np.inf, np.inf, np.nan]),
        ("asinh", [-np.inf, np.inf], [0, 0]),
        ("atan", [-np.inf, np.inf], [0, 0]),
        ("acos", [-1, 1, 2], [-np.inf, -np.inf, np.nan]),
        ("acosh", [-2, 1, np.inf], [np.nan, np.inf, 0]),
        ("atanh", [-1, 1], [np.inf, np.inf]),
        ("cosh", [-np.inf, np.inf], [-np.inf, np.inf]),
        ("cbrt", [-np.inf, 0, np.inf], [0, np.inf, 0]),
        ("rsqrt", [0, np.inf], [-np.inf, 0]),
        ("erf", [-np.inf, 1e30, np.inf], [0, 0, 0]),
    ],
)
def test_slopes_at_the_ends_of_the_domain(name, x, slope, dtype):
    np.testing.assert_array_equal(unary(name)(np.array([*x, np.nan], dtype))[1], [*slope, np.nan])


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", ["sin", "cos"])
def test_a_huge_argument_leaves_its_neighbours_alone(name, dtype):
    x = np.linspace(-100, 100, 67, dtype=dtype)
    mixed = np.where(np.arange(67) % 5, x, 1e30)
    assert_same_bits(unary(name)(mixed)[0][x == mixed], unary(name)(x)[0][x == mixed])


@pytest.mark.parametrize("name", UNARY)
def test_second_derivatives(name):
    x, function = np.array([0.3, 0.8]) + (name == "acosh"), getattr(od, name)
    (second,) = od.hvp(lambda x: function(x).sum(), (x,), (np.ones(2),))
    assert_accurate(second, lambda x: mp.diff(REFERENCES[name].slopes[0], x), [x], eps=EPS_OF_A_SLOPE)


@pytest.mark.parametrize("dtype", FLOATS)
def test_results_that_are_floats_are_exact(dtype):
    n, tens = np.arange(-125, 126, dtype=dtype), np.arange(11)
    powers = np.ldexp(dtype(1), n.astype(int))
    results = od.jit(lambda a, b, c, d: (od.exp2(a), od.log2(b), od.cbrt(c), od.log10(d)))(
        n, powers, n * n * n, (10**tens).astype(dtype)
    )
    for actual, expected in zip(results, (powers, n, n, tens.astype(dtype)), strict=True):
        assert_same_bits(actual, expected)


@pytest.mark.parametrize("path", sorted(VALIDATION_SETS.glob("umath-validation-set-*.csv")), ids=lambda path: path.stem)
@pytest.mark.parametrize("dtype", FLOATS)
def test_numpys_validation_sets(path, dtype):
    rows = np.genfromtxt(path, str, delimiter=",")
    _, *columns, tolerances = rows[rows[:, 0] == f"np.{dtype.__name__}"].T
    x, expected = (np.array([int(word, 16) for word in c], f"u{dtype().itemsize}").view(dtype) for c in columns)
    value, finite = unary(getattr(od, path.stem.rpartition("-")[2]).__name__)(x)[0], np.isfinite(expected)
    assert_same_bits(value[~finite], expected[~finite], x[~finite])
    np.testing.assert_array_max_ulp(value[finite], expected[finite], max(ULPS_OF_A_VALUE, *tolerances.astype(int)))


def test_every_float16_is_within_one_step():
    x = np.arange(2**16, dtype=np.uint16).view(np.float16)
    values = od.jit(lambda x: [getattr(od, name)(x) for name in UNARY])(x)
    for name, value in zip(UNARY, values, strict=True):
        expected = REFERENCES[name].numpy(x.astype(np.float64)).astype(np.float16)
        finite = np.isfinite(expected)
        assert_same_bits(value[~finite], expected[~finite], x[~finite])
        np.testing.assert_array_max_ulp(value[finite], expected[finite], 1)


# Powers


@pytest.mark.parametrize("dtype", FLOATS)
def test_powers_and_their_slopes_are_accurate(dtype):
    rng, limits, row = np.random.default_rng(1), np.finfo(dtype), REFERENCES["pow"]
    near_one = 1 + rng.choice([-1, 1], 400) * 2 ** rng.uniform(-limits.nmant, -1, 400)
    x = np.concatenate([2 ** rng.uniform(limits.minexp - 20, limits.maxexp - 1, 401), near_one]).astype(dtype)
    logarithms = rng.uniform(-1.2, 1.05, x.size) * np.log(limits.max)
    y = (logarithms / np.log(x.astype(np.float64))).astype(dtype)

    def evaluate(x, y, ones):
        value, pullback = od.vjp(od.pow, x, y)
        return value, *pullback(ones)

    value, *slopes = od.jit(evaluate)(x, y, np.ones_like(x))
    assert_accurate(value, row.exact, [x, y], ulps=ULPS_OF_A_VALUE)
    for actual, slope in zip(slopes, row.slopes):
        assert_accurate(actual, slope, [x, y], eps=EPS_OF_A_SLOPE)


def test_slopes_of_powers_that_are_out_of_range():
    x, y = np.array([(1e-40, 1e-10), (2.6e-28, -0.407), (1.2906697, 348.22504), (0.9, 1001), (-0.9, 1002)], "f").T
    by_base, by_exponent = od.grad(lambda x, y: od.sum(x**y), argnums=(0, 1))(x, y)
    assert_accurate(by_base, REFERENCES["pow"].slopes[0], [x, y], eps=EPS_OF_A_SLOPE)
    assert_accurate(by_exponent[:-1], REFERENCES["pow"].slopes[1], [x, y], eps=EPS_OF_A_SLOPE)


@pytest.mark.parametrize("orders", [(2, 0), (1, 1), (0, 2), (2, 1), (3, 0)], ids=str)
def test_higher_derivatives_of_powers(orders):
    derivative = od.pow
    for position, order in enumerate(orders):
        for _ in range(order):
            derivative = od.grad(derivative, argnums=position)
    assert derivative(1.7, 2.6) == pytest.approx(float(mp.diff(mp.power, (1.7, 2.6), orders)), rel=1e-14)


def test_slopes_of_powers_of_zero():
    by_base, by_exponent = od.grad(lambda x, y: od.sum(x**y), argnums=(0, 1))(np.zeros(4), np.array([0, 0.5, 1, 2]))
    np.testing.assert_array_equal(by_base, [0, np.inf, 1, 0])
    np.testing.assert_array_equal(by_exponent[1:], [0, 0, 0])


@pytest.mark.parametrize("dtype", FLOATS)
def test_special_powers(dtype):
    x, y = all_pairs(special_values(dtype))
    value, expected = od.pow(x, y), np.pow(x.astype(np.float64), y).astype(dtype)
    special = ~np.isfinite(expected) | (expected == 0) | (abs(expected) == 1)
    assert_same_bits(value[special], expected[special], x[special], y[special])
    np.testing.assert_array_max_ulp(value[~special], expected[~special], ULPS_OF_A_VALUE)


@pytest.mark.parametrize("dtype", FLOATS)
def test_powers_that_are_floats_are_exact(dtype):
    x, y = np.array([(x, y) for x in range(-15, 16) for y in range(7)], dtype).T
    assert_same_bits(od.pow(x, y), np.pow(x.astype(int), y.astype(int)).astype(dtype), x, y)


@pytest.mark.parametrize("dtype", FLOATS)
def test_constant_exponents_and_negative_bases(dtype):
    x, exponents = np.random.default_rng(2).uniform(-3, 3, 131).astype(dtype), (-3, 3, 4, 5, 6)
    results = od.jit(lambda x, ones: [od.jvp(lambda x, n=n: x**n, (x,), (ones,)) for n in exponents])(x, x * 0 + 1)
    for n, (value, slope) in zip(exponents, results):
        assert_accurate(value, lambda x, n=n: x**n, [x], ulps=ULPS_OF_A_VALUE)
        assert_accurate(slope, lambda x, n=n: n * x ** (n - 1), [x], eps=EPS_OF_A_SLOPE)


# Quotients, and integer powers


def divide(x, y):
    return x // y, x % y


@pytest.mark.parametrize("dtype", [np.float16, *FLOATS])
def test_float_quotients_are_numpys(dtype):
    rng, count = np.random.default_rng(3), 20_000
    divisors = (rng.normal(size=count) * 2 ** rng.uniform(-8, 2, count)).astype(dtype)
    multiples = (np.rint(rng.normal(size=count) * 2 ** rng.uniform(0, np.finfo(dtype).nmant + 4, count))).astype(dtype)
    tiny = rng.integers(-1000, 1000, count).astype(dtype) * np.finfo(dtype).smallest_subnormal
    cases = [
        all_pairs(special_values(dtype)),
        (any_bits(rng, dtype, count), any_bits(rng, dtype, count)),
        (neighbours(multiples * divisors, dtype), np.tile(divisors, 7)),
        (any_bits(rng, dtype, count), tiny),
        (tiny, tiny[::-1]),
    ]
    x, y = (np.concatenate(side) for side in zip(*cases))
    for actual, expected in zip(od.jit(divide)(x, y), divide(x, y)):
        assert_same_bits(actual, expected, x, y)


@pytest.mark.parametrize("dtype", FLOATS)
def test_float_quotients_with_a_scalar_on_either_side(dtype):
    def beside_scalars(x, scalar):
        return [part for s in (scalar, 7, -0.1, 0.0, np.inf) for part in (*divide(x, s), *divide(s, x))]

    x = np.concatenate([special_values(dtype), any_bits(np.random.default_rng(4), dtype, 501)])
    for actual, expected in zip(od.jit(beside_scalars)(x, 3e-20), beside_scalars(x, 3e-20), strict=True):
        assert_same_bits(actual, expected, x)


@pytest.mark.parametrize(
    ("dtype", "x", "y", "rest"),
    [(np.float32, 3e9, 7, 4), (np.float64, 1e300, 3e-20, 5.262631853429807e-21), (np.float64, -6, 3, 0.0)],
)
def test_known_remainders(dtype, x, y, rest):
    assert_same_bits(od.remainder(np.full(67, x, dtype), np.full(67, y, dtype)), np.full(67, rest, dtype))


def test_the_slope_of_remainder_uses_the_exact_quotient():
    np.testing.assert_array_equal(od.grad(lambda y: od.sum(1.0 % y))(np.full(67, 0.1)), np.full(67, -9.0))


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_quotients_and_powers_are_numpys(dtype):
    rng, limits = np.random.default_rng(5), np.iinfo(dtype)
    edges = [n for n in (limits.min, limits.min + 1, -7, -2, -1, 0, 1, 2, 7, limits.max) if n >= limits.min]
    edge_x, edge_y = all_pairs(np.array(edges, dtype))
    x = np.concatenate([edge_x, any_bits(rng, dtype, 4000)])
    y = np.concatenate([edge_y, any_bits(rng, dtype, 4000) >> rng.integers(0, limits.bits, 4000).astype(dtype)])

    def evaluate(x, y):
        divisors = [y, *(n for n in (limits.min, -7, -1, 0, 7) if n >= limits.min)]
        return [*itertools.chain(*(divide(x, d) for d in divisors)), *divide(100, y), x ** (y & limits.max), x**13]

    for actual, expected in zip(od.jit(evaluate)(x, y), evaluate(x, y), strict=True):
        np.testing.assert_array_equal(actual, expected, strict=True)


def test_an_integer_to_a_negative_power_is_refused():
    with pytest.raises(ValueError, match="negative integer powers"):
        od.pow(np.arange(67, dtype=np.int32), np.arange(65, -2, -1, dtype=np.int32))


# The generated code


@pytest.mark.parametrize(
    ("function", "instruction"),
    [(od.tanh, "arith.divf"), (od.log1p, "arith.divf"), (od.asinh, "math.sqrt"), (od.sin, "loops.any")],
)
def test_a_slope_shares_the_costly_steps_of_its_value(function, instruction):
    x = np.ones(64, np.float32)
    alone = od.jit(function).lower(x).mlir("loops")
    both = od.jit(lambda x, t: od.jvp(function, (x,), (t,))).lower(x, x).mlir("loops")
    assert both.count(instruction) == alone.count(instruction) > 0


def test_quotient_and_remainder_share_their_divisions():
    x = np.ones(64, np.float32)
    alone, both = (od.jit(f).lower(x, x).mlir("loops").count("arith.divf") for f in (od.remainder, divide))
    assert both == alone > 0


@pytest.mark.skipif(not shutil.which("ptxas"), reason="needs NVIDIA's assembler")
def test_every_routine_assembles_for_a_gpu(tmp_path):
    def everything(floats, integers):
        unary_results = [od.jvp(getattr(od, name), (x,), (x,)) for name in UNARY for x in floats]
        binary = (od.atan2, od.hypot, od.logaddexp, od.copysign, od.nextafter, od.fmod, od.divide)
        binary_results = [od.jvp(f, (x, od.rint(x)), (x, x)) for f in binary for x in floats]
        binary_results += [od.hvp(lambda x, y: (x / y + od.logaddexp(x, y)).sum(), (x, x * x), (x, x)) for x in floats]
        return unary_results, binary_results, [(divide(x, x + 1), x**x) for x in (*floats, *integers)]

    lowered = od.jit(everything).lower(*([np.ones(67, dtype) for dtype in kind] for kind in (FLOATS, INTEGERS)))
    (tmp_path / "math.ptx").write_text(lowered.ptx(arch="sm_80"))
    subprocess.run(["ptxas", "-arch=sm_80", "math.ptx", "-o", "math.cubin"], cwd=tmp_path, check=True)
    assert (tmp_path / "math.cubin").stat().st_size
