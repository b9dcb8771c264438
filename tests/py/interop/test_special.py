"""`opsdialect.scipy.special` against mpmath and SciPy."""

import pickle
from functools import cache, partial

import mpmath as mp
import numpy as np
import pytest
import scipy.special
import special_references as exact
from accuracy import FLOATS, all_pairs
from numpy.testing import assert_allclose, assert_array_equal
from special_references import OF_ONE, OF_TWO, errors_of_one, errors_of_two, points_of
from support import HAS_OLD_SCIPY

import opsdialect as od
from opsdialect._forms.registry import forms_of
from opsdialect.scipy import special

pytestmark = pytest.mark.usefixtures("quiet_and_precise")

BOUND = 8
BESSELS = ["jv", "yv", "iv", "kv", "hankel1", "hankel2"]
EDGES = np.array([-np.inf, -200.5, -3, -2, -1, -0.5, -0.0, 0, 1e-30, 0.5, 1, 2, 12, 200, np.inf, np.nan])


def slope_of(function):
    return lambda x: od.jvp(function, (x,), (od.ones_like(x),))[1]


def with_derivatives(function, count):
    functions = [function]
    for _ in range(count):
        functions.append(slope_of(functions[-1]))
    return lambda x: [each(x) for each in functions]


@cache
def compiled(name):
    """The value, the slope by reverse mode, and the second derivative. One program serves every length."""
    function = getattr(special, name)
    gradient = od.grad(lambda x: function(x).sum())
    return od.jit(lambda x: (function(x), *od.jvp(gradient, (x,), (od.ones_like(x),))), dynamic=True)


@cache
def compiled_pair(name):
    def evaluate(x, y):
        value, pullback = od.vjp(getattr(special, name), x, y)
        return value, *pullback(od.ones_like(value))

    return od.jit(evaluate, dynamic=True)


# Values and derivatives of what is computed here


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", OF_ONE)
def test_value_and_two_derivatives_are_accurate(name, dtype):
    x = points_of(OF_ONE[name], dtype, 6, seed=1)
    errors = errors_of_one(OF_ONE[name].derivatives, x, compiled(name)(x))
    assert errors.max() <= BOUND, (errors.max(1), x[errors.argmax(1)])


@pytest.mark.parametrize("name", OF_ONE)
def test_single_precision_agrees_with_double_at_many_points(name):
    x = points_of(OF_ONE[name], np.float32, 20_000)
    single, (value, slope, second), limits = compiled(name)(x), compiled(name)(x.astype(float)), np.finfo(np.float32)
    for got, true, change in zip(single, (value, slope), (slope, second)):
        errors = abs(got - true) / (abs(true) + abs(x * change)) / limits.eps
        errors[~((abs(true) > limits.smallest_normal) & (abs(true) < limits.max))] = 0
        assert errors.max() <= BOUND, x[errors.argmax()]


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", OF_ONE)
def test_poles_infinities_and_nan_are_scipys(name, dtype):
    x = EDGES.astype(dtype)
    expected = getattr(scipy.special, name)(x.astype(float)).astype(dtype)
    assert_allclose(compiled(name)(x)[0], expected, 200 * np.finfo(dtype).eps, strict=True)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", OF_TWO)
def test_functions_of_two_and_their_slopes_are_accurate(name, dtype, rng):
    x = points_of(OF_TWO[name], dtype, 10, seed=1)
    y = rng.permutation(x)
    errors = errors_of_two(OF_TWO[name].derivatives, x, y, compiled_pair(name)(x, y))
    assert errors.max() <= BOUND, (errors.max(1), x[errors.argmax(1)], y[errors.argmax(1)])


@pytest.mark.parametrize("name", OF_TWO)
def test_special_pairs_are_scipys(name):
    x, y = all_pairs([-3, -2, -1, -0.75, 0, 0.75, 1, 2, 30, np.inf, np.nan])
    if name.startswith("beta"):  # beside a pole, SciPy ignores a NaN
        x, y = x[~np.isnan(x + y)], y[~np.isnan(x + y)]
    expected = getattr(scipy.special, name)(x, y)
    if name == "beta":  # a pole has no sign, and SciPy gives it either
        expected[np.isinf(expected) & (x + y < 0)] = np.inf
    assert_allclose(compiled_pair(name)(x, y)[0], expected, 1e-13, 1e-15)


def test_beta_and_its_curvature_far_from_the_origin():
    a, b = np.array([-200.5, -200.5, 1e15, 3, 400]), np.array([3.25, 201.25, 2.5, 1e100, 500])
    with mp.workprec(500):
        assert_allclose(compiled_pair("beta")(a, b)[0], [float(mp.beta(*pair)) for pair in zip(a, b)], 1e-12)
    a, b = np.array([0.5, 3, 20, 1e9]), np.array([2, 3, 30, 2.0])
    expected = [float(mp.psi(1, x) - mp.psi(1, x + y)) for x, y in zip(a, b)]
    assert_allclose(od.jit(slope_of(slope_of(lambda a: special.betaln(a, b))))(a), expected, 1e-13)


@pytest.mark.parametrize("dtype", FLOATS)
def test_polygamma_of_a_known_order(dtype):
    orders, x = (1, 4, 20), np.array([-7.25, -0.75, -0.25, 0.4, 1, 3.5, 9, 25], dtype)
    edges = np.array([-np.inf, -2, 0, np.inf, np.nan], dtype)
    function = od.jit(lambda x: [special.polygamma(n, x) for n in orders])
    for n, value in zip(orders, function(np.concatenate([x, edges]))):
        assert errors_of_one(partial(exact.polygamma, n), x, [value]).max() <= BOUND
        assert_array_equal(value[len(x) :], scipy.special.polygamma(n, edges))
    assert "host call" not in function.lower(x).explain()


def test_removable_points_and_tails():
    x = np.array([0.0, -60, -np.inf, np.inf])
    assert [[y[0] for y in compiled(name)(x)] for name in ("j1", "i1", "j0", "i0")] == [
        *([0, 0.5, 0], [0, 0.5, 0]),
        *([1, 0, -0.5], [1, 0, 0.5]),
    ]
    assert compiled("i1e")(x)[1][0] == 0.5
    assert_array_equal(compiled("logit")(np.array([0.0, 1]))[1], np.inf)
    _, slope, second = compiled("log_ndtr")(x)
    assert slope[1] == pytest.approx(60.0167, abs=1e-4)
    assert_array_equal([slope[2:], second[2:]], [[np.inf, 0], [-1, 0]])
    _, by_x, by_y = compiled_pair("xlogy")(np.zeros(2), np.array([0, 3.0]))
    assert_allclose([by_x, by_y], [[-np.inf, np.log(3)], [0, 0]])


@pytest.mark.parametrize(
    ("name", "reference", "x"),
    [
        ("j1", partial(exact.bessel, mp.besselj, -1, 1, count=6), [0, 1e-3, 2.5, 5.5, 40]),
        ("i1", partial(exact.bessel, mp.besseli, 1, 1, count=6), [0, 1e-3, -2.5, 13, 40]),
        ("i0e", partial(exact.scaled_bessel, 0, count=6), [1e-3, -2.5, 30, 33, 1e6]),
        ("erfcx", partial(exact.erfcx, count=6), [-3, 0, 0.9, 1.1, 1e6]),
        ("log_ndtr", lambda x: mp.diffs(lambda t: mp.log(mp.ncdf(t)), x, 5), [-1e4, -60, -3, 0, 3]),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_five_derivatives(name, reference, x):
    expected = [[float(y) for y in reference(mp.mpf(point))] for point in x]
    assert_allclose(od.jit(with_derivatives(getattr(special, name), 5))(np.array(x)), np.transpose(expected), 1e-11)


def test_whole_numbers_give_whole_numbers():
    n, (N, k) = np.arange(-2, 23), all_pairs(np.arange(-1, 41))
    results = od.jit(lambda n, N, k: (special.factorial(n), special.comb(N, k)))(n, N, k)
    assert_array_equal(results[0], [float(scipy.special.factorial(x, exact=True)) for x in n], strict=True)
    assert_array_equal(results[1], [float(scipy.special.comb(*pair, exact=True)) for pair in zip(N, k)], strict=True)


@pytest.mark.skipif(HAS_OLD_SCIPY, reason="its comb with repetition has other edge cases")
def test_comb_and_factorial_of_any_numbers():
    def evaluate(lib, N, k):
        extended = lib.factorial(N - 2.25, extend="complex"), lib.factorial(N + 1j, extend="complex")
        return lib.comb(N, k), lib.comb(N, k, repetition=True), lib.factorial(N - 1), *extended

    N, k = all_pairs([0, 0.5, 1, 3, 7.25, 90])
    for got, expected in zip(od.jit(partial(evaluate, special))(N, k), evaluate(scipy.special, N, k), strict=True):
        assert_allclose(got, expected, 1e-12, strict=True)
    slope = 10 * (scipy.special.psi(6) - scipy.special.psi(4))
    assert od.grad(lambda N: special.comb(N, 2))(5.0) == pytest.approx(slope, rel=1e-14)


# Reductions


@pytest.mark.skipif(HAS_OLD_SCIPY, reason="it gives an empty sum the sign 1")
def test_logsumexp_and_softmax_take_scipys_options(rng):
    def evaluate(lib, a, b, holes):
        return (
            *(lib.logsumexp(a), lib.logsumexp(a, 1, abs(b), True), lib.logsumexp(a, b=2.0), lib.logsumexp(a * 1j, 0)),
            *(lib.logsumexp([b[0], b[1]], b=[b[2] ** 2, 1]), lib.softmax([b[0], b[1]])),
            *lib.logsumexp(a, 0, b, return_sign=True),
            *lib.logsumexp(a + 1j, 0, return_sign=True),
            *lib.logsumexp(holes, 1, return_sign=True),
            lib.logsumexp(holes, 1, np.array([1.0, 0])),
            *(lib.softmax(a), lib.softmax(a, 0), lib.log_softmax(a), lib.log_softmax(a, axis=1), lib.expit(a)),
        )

    a, b = rng.normal(size=(3, 4)) + 700, rng.normal(size=4)
    holes = np.array([[-np.inf, -np.inf], [1, np.inf], [1, 2000]])
    results = od.jit(partial(evaluate, special))(a, b, holes)
    for position, (got, expected) in enumerate(zip(results, evaluate(scipy.special, a, b, holes), strict=True)):
        assert_allclose(got, expected, 1e-12, err_msg=str(position), strict=True)


def test_a_weight_of_zero_has_its_slope():
    a, b = np.array([1.0, 2, 3]), np.array([2.0, 1, 0])
    by_a, by_b = od.grad(lambda a, b: special.logsumexp(a, b=b), (0, 1))(a, b)
    assert_allclose([by_a, by_b], np.array([b, [1, 1, 1]]) * np.exp(a) / (b @ np.exp(a)))


# Host calls

FAR_AND_NEAR = [0.3 + 0.4j, -2.5 - 1j, 4 - 3j, 9 + 2j, -7 - 6j]
IN_MPMATH = {
    "gamma": mp.gamma,
    "digamma": mp.digamma,
    "erf": lambda z: -mp.erfc(z) if z.real > 0 else mp.erfc(-z),  # but for a constant
    "erfc": lambda z: mp.erfc(z) if z.real > 0 else -mp.erfc(-z),
    "erfcx": lambda z: mp.exp(z * z) * mp.erfc(z),
    "wofz": lambda z: mp.exp(-z * z) * mp.erfc(-1j * z),
    "ndtr": lambda z: mp.erfc(-z / mp.sqrt(2)) / 2,
    "log_ndtr": lambda z: mp.log(mp.erfc(-z / mp.sqrt(2))),
}


@pytest.mark.parametrize("name", IN_MPMATH)
def test_complex_arguments(name):
    z = np.array(FAR_AND_NEAR + {"wofz": [1e6 + 1j], "erfcx": [1e6 + 1j], "digamma": [-3 - 500j]}.get(name, []))
    value, *derivatives = od.jit(with_derivatives(getattr(special, name), 2))(z)
    assert_array_equal(value, getattr(scipy.special, name)(z))
    with mp.workprec(80):
        expected = [[complex(y) for y in mp.diffs(IN_MPMATH[name], mp.mpc(point), 2)][1:] for point in z]
    assert_allclose(derivatives, np.transpose(expected), 1e-11)


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_bessel_functions_of_any_order(dtype):
    v, z = np.float32([[0], [1], [2.5]]), np.array([0.5, 3, 20], dtype) + (1j if dtype == np.complex128 else 0)
    results = od.jit(lambda v, z: [with_derivatives(partial(getattr(special, n), v), 2)(z) for n in BESSELS])(v, z)
    for name, slope, found in zip(BESSELS, ["jvp", "yvp", "ivp", "kvp", "h1vp", "h2vp"], results):
        assert_array_equal(found[0], getattr(scipy.special, name)(v, z), strict=True)
        expected = [getattr(scipy.special, slope)(v, z, n) for n in (1, 2)]
        assert_allclose(found[1:], expected, 200 * np.finfo(dtype).eps, err_msg=name)


def test_reverse_mode_through_a_complex_result_and_at_the_origin():
    x = np.array([0.5, 3.0])
    assert_allclose(od.grad(lambda x: special.hankel1(1, x).imag.sum())(x), scipy.special.yvp(1, x))
    assert od.grad(lambda x: special.jv(1, x) + special.iv(1, x))(0.0) == 1


def test_incomplete_functions_and_an_array_of_orders():
    x, n = np.array([0, 0.25, 0.5, 1]), np.arange(4)
    functions = partial(special.gammainc, 2), partial(special.betainc, 2, 2), lambda x: special.polygamma(n, x + 1)
    gammas, betas, psis = od.jit(lambda x: [with_derivatives(function, 2)(x) for function in functions])(x)
    assert_allclose(gammas, [1 - (1 + x) * np.exp(-x), x * np.exp(-x), (1 - x) * np.exp(-x)], 1e-14, 1e-15)
    assert_allclose(betas, [3 * x**2 - 2 * x**3, 6 * x * (1 - x), 6 - 12 * x], 1e-14, 1e-14)
    assert od.jit(special.polygamma)(40, np.float32(20)) == np.float32(scipy.special.polygamma(40, 20))
    assert_array_equal(psis, [scipy.special.polygamma(n + k, x + 1) for k in range(3)])


def test_a_batch_is_one_host_call(monkeypatch):
    calls, jv = [], scipy.special.jv
    monkeypatch.setattr(scipy.special, "jv", lambda v, z: calls.append(z.shape) or jv(v, z))
    v, z = np.arange(3.0), np.linspace(1, 2, 8).reshape(4, 2)
    function = od.jit(od.vmap(od.vmap(special.jv, (None, 0)), (0, None)))
    assert_array_equal(function(v, z), jv(v[:, None, None], z))
    assert calls == [(3, 4, 2)]
    assert "host call: scipy_jv" in function.lower(v, z).explain()


def test_in_a_loop_with_any_length():
    def step(x):
        return od.fori_loop(0, 3, lambda i, y: special.kv(i, y) * 0.1 + special.gammaln(y + 3), x)

    function = od.jit(step, dynamic=True)
    for x in (np.linspace(1, 2, 5), np.linspace(1, 2, 12)[::2], np.zeros(0)):
        y = x
        for i in range(3):
            y = scipy.special.kv(i, y) * 0.1 + scipy.special.gammaln(y + 3)
        assert_allclose(function(x), y, 1e-13)


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (od.grad(lambda v: special.jv(v, 2.0)), TypeError, "scipy.special.jv has no derivative in its order v"),
        (od.grad(lambda n: special.polygamma(n, 2.0)), TypeError, "polygamma has no derivative in its order n"),
        (od.grad(lambda a: special.gammainc(a, a)), TypeError, "gammainc has no derivative in its parameter a"),
        (slope_of(lambda b: special.betainc(1, b, 0.5)), TypeError, "betainc has no derivative in its parameter b"),
        (lambda v: special.kv(v * 1j, 2.0), TypeError, "kv.*a real order v"),
        (lambda x: special.gammaln(x * 1j), TypeError, "gammaln.*complex.*real floating"),
        (lambda x: special.comb(x, 2, exact=True), TypeError, "comb cannot be compiled with exact=True"),
        (lambda x: special.factorial(x, True), TypeError, "factorial cannot be compiled with exact=True"),
        (lambda x: special.factorial(x * 1j), ValueError, "extend='complex'"),
        (lambda x: special.gamma(x, order="F"), TypeError, "gamma.* cannot be compiled with order="),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_what_is_refused(function, error, message):
    with pytest.raises(error, match=rf"test_special.py:\d+: .*{message}"):
        od.jit(function)(1.0)


# The module


def test_scipys_own_ufuncs_reach_the_same_ops():
    for name in (name.rpartition(".")[2] for name in forms_of("scipy") if ".special." in name):
        if isinstance(ufunc := getattr(scipy.special, name), np.ufunc):
            texts = [
                od.jit(lambda *xs, f=f: f(*xs)).lower(*[np.ones(3)] * ufunc.nin).mlir()
                for f in (ufunc, getattr(special, name))
            ]
            assert texts[0] == texts[1], name
    assert "ops.i0" in od.jit(np.i0).lower(np.ones(3)).mlir()


def test_outside_a_trace_every_name_is_scipys():
    assert special.comb(50, 25, exact=True) == 126410606437752
    assert special.gamma(5, out=np.empty(())) == 24
    assert special.airy(0.5) == scipy.special.airy(0.5)
    assert pickle.loads(pickle.dumps(special.gammaln)) is special.gammaln


def test_dtypes_and_sparse_operands():
    x, A = np.arange(1, 4), od.sparse.diags(np.array([1.0, 2]))
    results = od.jit(lambda x, h: (special.erf(x), special.gammaln(h), special.jv(1, h)))(x.astype("i1"), np.float16(x))
    assert [y.dtype for y in results] == [np.float64, np.float16, np.float16]
    assert_allclose(results[1:], [scipy.special.gammaln(x), scipy.special.j1(x)], 1e-3)
    assert_allclose(special.j1(A).values, scipy.special.j1([1, 2]))
    with pytest.raises(TypeError, match="zero need not stay zero"):
        special.j0(A)


def test_a_likelihood_and_its_gradient_are_one_kernel():
    def likelihood(x):
        return (special.gammaln(x) + special.log_ndtr(x) + special.j0(x) + special.xlogy(x, x)).sum()

    plan = od.jit(od.grad(likelihood)).lower(np.ones(10_000)).explain()
    assert plan.count("kernel ") == 1


def test_on_a_gpu(gpu):
    def evaluate(x):
        names = ["gamma", "gammaln", "erfcx", "log_ndtr", "j1", "i0e"]
        return [with_derivatives(getattr(special, name), 2)(x) for name in names], special.kv(1, special.ndtr(x))

    x = np.array([-8.25, -0.75, 0.5, 3, 9, 14], np.float32)
    for got, expected in zip(od.jit(evaluate, device="cuda")(x), od.jit(evaluate)(x), strict=True):
        assert_allclose(got, expected, 1e-6)
