"""The complex math library, against mpmath and against CPython's table of special values."""

import shutil
import subprocess
import sysconfig
from functools import cache
from pathlib import Path

import mpmath as mp
import numpy as np
import pytest
from complex_points import hard_points, true_value
from references import REFERENCES
from support import assert_close, assert_equal, assert_identical, normal, repeated, value_and_slope

import opsdialect as od

IN_CMATH = ["sqrt", "exp", "log", "log10", "sin", "cos", "tan", "sinh", "cosh", "tanh"]
IN_CMATH += ["asin", "acos", "atan", "asinh", "acosh", "atanh"]
FUNCTIONS = [*IN_CMATH, "exp2", "expm1", "log1p", "log2"]
LENGTH = 511
inf, nan = np.inf, np.nan
both_dtypes = pytest.mark.parametrize("dtype", [np.complex64, np.complex128])


@cache
def compiled(name):
    """One compilation for each dtype serves all the tests of a function."""

    def both(z, ones):
        value, pullback = od.vjp(getattr(od, name), z)
        return value, pullback(ones)[0]

    return od.jit(both)


def evaluate(name, z):
    """The value, and the pullback of ones."""
    assert len(z) <= LENGTH
    padded = np.resize(z[::-1], LENGTH)[::-1]  # z comes last, so that it reaches the loop's tail
    return [result[-len(z) :] for result in compiled(name)(padded, np.ones_like(padded))]


def assert_accurate(actual, reference, *operands, eps):
    """Within `eps` of the true modulus, plus one subnormal step. `eps` may be a function of the operands."""
    limits, checked = np.finfo(actual.dtype), 0
    for got, *point in zip(actual, *operands):
        true = true_value(reference, *point)
        size = abs(true)
        if size > float(limits.max):
            assert not np.isfinite(got) or abs(got / 2) > limits.max / 4, (point, got)
            continue
        relative = float((eps(*point) if callable(eps) else eps) * limits.eps)
        bound = relative * size + float(limits.smallest_subnormal)
        assert abs(mp.mpc(complex(got)) - true) <= bound, (point, got, complex(true))
        checked += 1
    assert checked > len(actual) / 3


@both_dtypes
@pytest.mark.parametrize("name", [*FUNCTIONS, "rsqrt", "reciprocal"])
def test_value_and_slope_are_accurate(name, dtype):
    z, reference = hard_points(dtype, 21), REFERENCES[name]
    value, pulled = evaluate(name, z)
    assert value.dtype == pulled.dtype == dtype
    assert_accurate(value, reference.exact, z, eps=4)
    assert_accurate(pulled.conj(), reference.slopes[0], z, eps=8)


@both_dtypes
def test_moduli_and_squares_are_accurate(dtype):
    z = hard_points(dtype, 41)
    z = np.concatenate([z, np.sqrt(z)])  # squares that are subnormal or nearly overflow
    size, direction = value_and_slope(od.abs, z)
    square, doubled = value_and_slope(od.square, z)
    assert_accurate(size, abs, z, eps=2)
    assert_accurate(direction, mp.sign, z, eps=4)
    assert_accurate(od.sign(z), mp.sign, z, eps=4)
    assert_accurate(square, lambda z: z * z, z, eps=4)
    assert_accurate(doubled.conj(), lambda z: 2 * z, z, eps=8)


@both_dtypes
def test_quotients_are_accurate(dtype, rng):
    w = hard_points(dtype, 21)
    z, w = np.concatenate([rng.permutation(w), np.roll(w, 1)]), np.tile(w, 2)
    x = np.where(z.real == 0, 1, z.real)

    def quotients(z, w, x):
        quotient, pullback = od.vjp(od.divide, z, w)
        return quotient, x / w, w / x, *pullback(np.ones(z.shape, dtype))

    quotient, real_above, real_below, for_z, for_w = od.jit(quotients)(z, w, x)
    assert_accurate(quotient, mp.fdiv, z, w, eps=4)
    assert_accurate(real_above, mp.fdiv, x, w, eps=4)
    assert_accurate(real_below, mp.fdiv, w, x, eps=1)
    assert_accurate(for_z.conj(), lambda w: 1 / w, w, eps=8)
    # This slope is made from the quotient, and has no more digits than a subnormal quotient has.
    full = np.isfinite(quotient) & (np.maximum(abs(quotient.real), abs(quotient.imag)) >= np.finfo(dtype).tiny)
    assert_accurate(for_w[full].conj(), lambda z, w: -z / w**2, z[full], w[full], eps=8)
    assert_equal(od.divide(w, w), np.ones_like(w))


@both_dtypes
def test_special_quotients_and_moduli(dtype):
    above = repeated([complex(inf, 1), 1 + 2j, 3 - 4j, 0, 11 + 2j, complex(inf, inf)], dtype)
    below = repeated([2 + 1j, complex(inf, nan), 0, 0, 1 + 2j, inf], dtype)
    quotients = [complex(inf, -inf), 0, complex(inf, -inf), complex(nan, nan), 3 - 4j, complex(nan, nan)]
    assert_identical(od.divide(above, below), repeated(quotients, dtype))

    step = float(np.finfo(dtype).smallest_subnormal)
    z = repeated([0, complex(-inf, 5), complex(nan, inf), nan, complex(3 * step, -4 * step), step], dtype)
    size, direction = value_and_slope(od.abs, z)
    assert_identical(size, repeated([0, inf, inf, nan, 5 * step, step], size.dtype))
    assert_identical(od.sign(z), repeated([0, -1, 1j, complex(nan, nan), 0.6 - 0.8j, 1], dtype))
    assert_equal(direction, od.sign(z))


def cpython_cases(name):
    paths = list(Path(sysconfig.get_path("stdlib"), "test").glob("**/cmath_testcases.txt"))
    if not paths:
        pytest.skip("this Python came without its test suite")
    rows = [line.split() for line in paths[0].read_text().splitlines() if not line.startswith("--")]
    return [row for row in rows if row and row[1] == name]


@pytest.mark.parametrize("name", IN_CMATH)
def test_cpython_cases(name):
    """Special values and signs exactly, and each part by itself to 4 eps; in complex64 too, where it has the input."""
    cases = cpython_cases(name)
    assert len(cases) > 50
    z, expected = (np.array([complex(*map(float, case[at : at + 2])) for case in cases]) for at in (2, 5))
    with np.errstate(over="ignore"):
        narrow, narrow_expected = z.astype(np.complex64), expected.astype(np.complex64)
    for inputs, results in ((z, expected), (narrow, narrow_expected)):
        limits = np.finfo(inputs.dtype)
        for case, wide, given, got, true in zip(cases, z, inputs, evaluate(name, inputs)[0], results):
            if not np.array_equal([given.real, given.imag], [wide.real, wide.imag], equal_nan=True):
                continue
            for part in ("real", "imag"):
                a, b = (float(getattr(number, part)) for number in (got, true))
                if f"ignore-{part}-sign" in case:
                    a, b = abs(a), abs(b)
                # On the unit circle the real part of log is a difference of squares; CPython allows for that too.
                size = abs(complex(true)) if name in ("log", "log10") and np.isfinite(true) else abs(b)
                is_near = abs(a - b) <= 4 * float(limits.eps) * size + float(limits.smallest_subnormal)
                agrees = np.signbit(a) == np.signbit(b) and (a == b or (0 < abs(b) < inf and is_near))
                assert np.isnan(a) if np.isnan(b) else agrees, (case, got)


@both_dtypes
def test_special_values_of_the_functions_that_cmath_lacks(dtype):
    parts = [0.0, -0.0, -1.0, 2.0, -2.0, inf, -inf, nan]
    z = np.array([complex(x, y) for x in parts for y in parts], dtype)
    with np.errstate(all="ignore"):
        power, shifted = np.exp(z), z.copy()
        power.real -= 1
        shifted.real += 1
        expected = {"expm1": power, "log1p": np.log(shifted), "exp2": np.exp2(z), "log2": np.log2(z)}
    unsigned = np.isinf(z.real) & ~np.isfinite(z.imag)  # Annex G leaves these signs open
    for name, true in expected.items():
        got = evaluate(name, z)[0]
        for a, b in ((got.real, true.real), (got.imag, true.imag)):
            assert_close(np.where(unsigned, abs(a), a), np.where(unsigned, abs(b), b))
        signed = ~unsigned & ~np.isnan(true.imag)
        assert_equal(np.signbit(got.imag)[signed], np.signbit(true.imag)[signed])


@both_dtypes
@pytest.mark.parametrize(
    ("name", "z", "expected"),
    [
        ("asin", complex(3, -0.0), 1.5707963267948966 - 1.762747174039086j),
        ("log1p", 3e-19 + 2e-19j, 3e-19 + 2e-19j),
        ("expm1", 3e-9j, -4.5e-18 + 3e-9j),
        ("tanh", 400 + 1j, 1 + 0j),
        ("acos", 1 + 2.0**-100 * 1j, 2.0**-50 * (1 - 1j)),
        ("exp2", 10, 1024),
    ],
)
def test_each_part_is_right(name, z, expected, dtype):
    got, expected = evaluate(name, repeated([z], dtype))[0], repeated([expected], dtype)
    assert_close(got.real, expected.real, eps=4)
    assert_close(got.imag, expected.imag, eps=4)


@both_dtypes
@pytest.mark.parametrize(
    ("name", "pole"), [("log1p", -1), ("asin", 1), ("asinh", -1j), ("atan", 1j), ("acosh", 1), ("atanh", -1)]
)
def test_slopes_at_poles_and_infinities_are_not_nan(name, pole, dtype):
    _, pulled = evaluate(name, repeated([pole, inf, complex(1, -inf), complex(inf, inf)], dtype))
    assert_equal(pulled, repeated([inf, 0, 0, 0], dtype))


@both_dtypes
def test_a_result_does_not_depend_on_its_neighbours(dtype, rng):
    """One extreme lane sends a whole vector down the rare path; the last elements are in the loop's tail."""
    calm = normal(rng, 67, dtype)
    mixed, kept = calm.copy(), np.arange(67) % 3 != 0
    mixed[~kept] = np.resize([complex(inf, nan), 0, 1e37 + 1e37j, 1], 23)
    for name in FUNCTIONS:
        for alone, beside in zip(evaluate(name, calm), evaluate(name, mixed)):
            assert_identical(beside[kept], alone[kept], name)


@both_dtypes
def test_powers_are_accurate(dtype, rng):
    z = np.tile(hard_points(dtype, 9), 3)
    count = len(z) // 3
    reach = np.log(np.finfo(dtype).max) / (abs(np.log(z[:count].astype(complex))) + 1e-4)
    small = normal(rng, count, dtype) * 2.0 ** rng.uniform(-30, 1, count)
    w = np.concatenate([small, normal(rng, count, dtype) * reach / 2, rng.integers(-4, 5, count)]).astype(dtype)

    def power_and_slopes(z, w):
        power, pullback = od.vjp(od.pow, z, w)
        return power, *pullback(np.ones(z.shape, dtype))

    power, for_z, for_w = od.jit(power_and_slopes)(z, w)
    reference = REFERENCES["pow"]
    assert_accurate(power, reference.exact, z, w, eps=lambda z, w: 8 * (1 + abs(w)))
    for pulled, slope in zip((for_z, for_w), reference.slopes):
        assert_accurate(pulled.conj(), slope, z, w, eps=lambda z, w: 8 * (1 + abs(w - 1)))


def test_slope_of_a_power_is_finite_where_the_next_lower_power_is_not():
    _, pulled = value_and_slope(lambda z: z ** (2.0**-70), repeated([2.0**-1060 * 1j]))
    assert_close(pulled, repeated([2.0**990 * 1j]))


@both_dtypes
def test_whole_powers_are_exact(dtype):
    pairs = [(z, n) for z in (1 + 2j, -3, 1j, 2 - 1j, 1 + 1j) for n in range(12)]
    pairs += [(1j, 99), (1 + 1j, 64), (1 + 1j, -7), (-2, -3), (nan, 0), (complex(inf, 1), 1)]
    z, w = np.array(pairs, dtype).T
    expected = [complex(base) ** n for base, n in pairs[:-1]] + [complex(inf, 1)]
    assert_equal(od.pow(z, w), np.array(expected, dtype))


@both_dtypes
def test_powers_of_zero(dtype):
    w = repeated([0, 1, 2, 0.5, 2 + 1j, 1000, -1, -0.5, 1j, nan], dtype)
    assert_identical(od.pow(np.zeros_like(w), w), repeated([1, *[0] * 5, *[complex(nan, nan)] * 4], dtype))
    _, pulled = value_and_slope(lambda z: z ** np.array([0, 1, 2, 2.5], dtype), np.zeros(4, dtype))
    assert_equal(pulled, np.array([0, 1, 0, 0], dtype))


@both_dtypes
@pytest.mark.skipif(not shutil.which("ptxas"), reason="needs NVIDIA's assembler")
def test_every_routine_assembles_for_a_gpu(dtype, tmp_path):
    def everything(z):
        results = [od.vjp(getattr(od, name), z) for name in [*FUNCTIONS, "sign"]]
        return z**z, od.abs(z), [(value, pullback(z)) for value, pullback in results]

    source = tmp_path / "math.ptx"
    source.write_text(od.jit(everything).lower(np.ones(1000, dtype)).ptx(arch="sm_80"))
    subprocess.run(["ptxas", "-arch=sm_80", source, "-o", tmp_path / "math.cubin"], check=True)
