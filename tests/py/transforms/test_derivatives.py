"""Forward and reverse mode, nested in every order, against finite differences and each other."""

import itertools

import numpy as np
import pytest
from support import assert_close, assert_equal, normal, random_sparse, repeated, value_and_slope, values_on

import opsdialect as od

WEIGHTS = np.array([[0.5], [-1.25], [2.0]])

# Each is written once for both NumPy and opsdialect, as `xp`.
PROGRAMS = {
    "rational": (np.float64, lambda xp, x: xp.sum(x * x.sum(0) / (2 + x * x) * WEIGHTS)),
    "piecewise": (np.float64, lambda xp, x: xp.sum(xp.where(x > 0, abs(x) ** 3, (7 % (x + 3)) * x * x))),
    "elementary": (np.float64, lambda xp, x: xp.sum(xp.tanh(x) * xp.sin(x) + (x + 2) ** x)),
    "holomorphic": (np.complex128, lambda xp, z: xp.sum(xp.sin(z) / (z + 3j)).imag),
    "not holomorphic": (np.complex128, lambda xp, z: xp.sum(abs(z * z.conj().sum(0) + z.real) * z.imag)),
}


def inner(a, b):
    """Complex numbers are pairs of real ones."""
    return (a.conj() * b).real.sum()


def forward(f, direction):
    return lambda x: od.jvp(f, (x,), (direction,))[1]


def reverse(f, direction):
    return lambda x: inner(od.grad(f)(x), direction)


def along(f, modes, directions):
    for mode, direction in zip(modes, directions):
        f = mode(f, direction)
    return f


def central_difference(f, x, direction, step=1e-4):
    near, far = (f(x + h * direction) - f(x - h * direction) for h in (step, 2 * step))
    return (8 * near - far) / (12 * step)


def check_three_orders(f, reference, x, directions):
    """Each order is the slope of the one below it, and all the nestings of an order agree: the adjoint identity."""

    def forward_only(x):
        return [along(f, [forward] * order, directions)(x) for order in (1, 2, 3)]

    def with_reverse(x):
        nestings = [itertools.product((forward, reverse), repeat=order) for order in (1, 2, 3)]
        return [[along(f, modes, directions)(x) for modes in order if reverse in modes] for order in nestings]

    compiled = od.jit(forward_only)
    below = [reference, lambda x: compiled(x)[0], lambda x: compiled(x)[1]]
    for derivative, others, lower, direction in zip(compiled(x), od.jit(with_reverse)(x), below, directions):
        assert derivative == pytest.approx(central_difference(lower, x, direction), rel=1e-7)
        assert others == pytest.approx([derivative] * len(others), rel=1e-11)


@pytest.mark.parametrize("name", PROGRAMS)
def test_three_orders_in_every_nesting(rng, name):
    dtype, program = PROGRAMS[name]
    x, *directions = (normal(rng, (3, 5), dtype) / 2 for _ in range(4))
    check_three_orders(lambda x: program(od, x), lambda x: program(np, x), x, directions)


def test_three_orders_through_a_sparse_array(rng):
    matrix = random_sparse(rng, (6, 5), np.complex128, density=0.5)
    A, (z, *directions) = od.asarray(matrix), (normal(rng, matrix.nnz, np.complex128) for _ in range(4))

    def loss(A):
        return ((A * A.conj() * A.sum(0)).sum(1) ** 2).real.sum()

    def reference(z):
        matrix.data = z
        return loss(matrix.toarray())

    check_three_orders(lambda z: loss(A.with_values(z)), reference, z, directions)


def test_hvp_has_one_product_for_each_argument(rng):
    matrix, s = random_sparse(rng, (5, 6)), 1.5
    A, a, t = od.asarray(matrix), matrix.data, normal(rng, matrix.nnz)
    dA, ds = od.hvp(lambda A, s: od.sum(A * A) * s, (A, s), (A.with_values(t), 2.0))
    np.testing.assert_allclose(values_on(dA, matrix), 2 * s * t + 4 * a, atol=1e-14)
    assert ds == pytest.approx(2 * a @ t)


def test_an_inner_derivative_does_not_see_the_outer_variable():
    assert od.grad(lambda x: x * od.grad(lambda y: x + y)(1.0))(3.0) == 1
    assert od.grad(lambda x: x * od.grad(lambda y: x * y)(x))(3.0) == 6


def test_the_slope_of_abs_at_its_kinks():
    assert_equal(value_and_slope(od.abs, repeated([0.0, -0.0, np.inf, -np.inf]))[1], repeated([0.0, 0, 1, -1]))
    assert_equal(value_and_slope(od.abs, repeated([1e-40, 0], np.complex64))[1], repeated([1, 0], np.complex64))


def test_an_unselected_branch_adds_nothing_at_any_order():
    def slopes(x):
        first = od.grad(lambda x: od.sum(od.where(x > 0, od.sqrt(x), 3 * x)))
        second = od.grad(lambda x: od.sum(first(x)))
        return first(x), second(x), od.jvp(second, (x,), (np.ones(x.shape),))[1]

    expected = ([3, 3, 0.25], [0, 0, -1 / 32], [0, 0, 3 / 256])
    for result, wanted in zip(od.jit(slopes)(repeated([-9.0, 0, 4])), expected):
        assert_close(result, repeated(wanted))


def test_a_zero_cotangent_or_tangent_beats_an_infinite_slope():
    x, g = repeated([0.0, 4]), repeated([0.0, 1])
    assert_equal(od.vjp(od.sqrt, x)[1](g)[0], repeated([0, 0.25]))
    assert_equal(od.jvp(od.sqrt, (x,), (g,))[1], repeated([0, 0.25]))
    assert_equal(od.vjp(lambda z: 1 / z, x + 0j)[1](g + 0j)[0], repeated([0, -1 / 16 + 0j]))


def test_an_unused_element_adds_nothing():
    assert od.grad(lambda x: od.sqrt(x)[1])(np.array([0.0, 4])).tolist() == [0, 0.25]


def test_powers_at_zero():
    assert od.grad(lambda x: od.sum(x ** np.array([0.0, 1, 2])))(0.0) == 1
    assert od.grad(lambda y: 0.0**y)(2.0) == 0


@pytest.mark.parametrize("dtype", ["float64", "complex64"])
def test_the_square_of_abs_is_smooth_at_zero(dtype):
    def loss(x):
        size = abs(x)
        return od.sum(size**2 + od.square(size) + size * size)

    assert_equal(od.hvp(loss, (np.zeros(2, dtype),), (np.ones(2, dtype),))[0], np.full(2, 6, dtype))


def test_the_square_of_a_norm_is_smooth_at_zero():
    assert od.hvp(lambda x: od.linalg.norm(x) ** 2, (np.zeros(2),), (np.ones(2),))[0].tolist() == [2, 2]


def test_ties_in_maximum_share_the_gradient():
    dx, dy = od.grad(lambda x, y: od.sum(od.maximum(x, y)), (0, 1))(np.array([1.0, 2, 3]), 2.0)
    assert_equal(dx, np.array([0, 0.5, 1]))
    assert dy == 1.5


def test_a_complex_gradient_descends_before_and_after_decomposition(tmp_path):
    z, path = repeated([0.3 + 0.4j]), tmp_path / "decomposed.mlir"
    loss = od.jit(lambda z: od.sum(od.sin(z).real))
    assert_close(od.grad(loss)(z), np.conj(np.cos(z)))

    decomposed, Z = loss.lower(z).mlir("prim").replace("@main", "@loss"), "tensor<67xcomplex<f64>>"
    main = f"func.func @main(%z: {Z}) -> {Z} {{ %g = ops.grad @loss(%z) : ({Z}) -> {Z} func.return %g : {Z} }}"
    path.write_text(decomposed.rstrip().removesuffix("}") + main + "}")
    assert_close(od.load(path).main(z), np.conj(np.cos(z)))


@pytest.mark.parametrize(
    ("function", "x", "slope"), [("tanh", 20.0, 1.6993417021166355e-17), ("expm1", -40.0, 4.248354255291589e-18)]
)
def test_vanishing_slopes_keep_their_digits(function, x, slope):
    assert_close(value_and_slope(getattr(od, function), repeated([x]))[1], repeated([slope]))


def test_gradients_are_nested_like_their_arguments():
    parameters = {"w": np.array([1.0, 2]), "rest": [np.float32(3), None], "unused": np.ones((2, 1), np.complex64)}
    value, gradient = od.value_and_grad(lambda n, p: od.sum(p["w"] * p["rest"][0]) * n, -1)(2, parameters)
    assert value == 18
    assert_equal(gradient["w"], np.array([6.0, 6]))
    assert_equal(gradient["rest"][0], np.float32(6))
    assert gradient["rest"][1] is None
    assert_equal(gradient["unused"], np.zeros((2, 1), np.complex64))


def test_parameters_without_any_array():
    assert od.value_and_grad(lambda p, x: x * x)({"bias": None}, 3.0) == (9, {"bias": None})


def test_has_aux():
    def f(x):
        return od.sum(x * x), {"positive": x > 0, "twice": 2 * x}

    x = np.array([-1.0, 3])
    (value, aux), gradient = od.value_and_grad(f, has_aux=True)(x)
    assert (value, aux["positive"].tolist(), gradient.tolist()) == (10, [False, True], [-2, 6])
    gradient, aux = od.grad(f, has_aux=True)(x)
    assert gradient.tolist() == aux["twice"].tolist() == [-2, 6]
    value, pullback, aux = od.vjp(f, x, has_aux=True)
    assert (value, pullback(2.0)[0].tolist(), aux["twice"].tolist()) == (10, [-4, 12], [-2, 6])


def test_results_that_are_not_floating_have_no_derivative():
    x = np.array([-1.0, 3])
    _, (change, nothing) = od.jvp(lambda x: (x * x, x > 0), (x,), (x,))
    assert (change.tolist(), nothing) == ([2, 18], None)
    assert od.vjp(lambda x: (x * x, x > 0), x)[1]((x, None))[0].tolist() == [2, 18]


def test_stop_gradient_holds_at_every_order():
    def f(x):
        return x * x * od.stop_gradient({"x": x})["x"]

    assert od.jit(lambda x: (f(x), od.grad(f)(x), od.grad(od.grad(f))(x)))(3.0) == (27, 18, 6)


def test_a_pullback_owns_what_it_needs(rng):
    x, captured, matrix = np.array([1.0, 2]), np.array([3.0, 5]), random_sparse(rng, (4, 4))
    original = matrix.copy()
    (value, _), pullback = od.vjp(lambda x, A: (x * x * captured, od.sum(A * A)), x, matrix)
    x[:] = captured[:] = value[:] = matrix.data[:] = matrix.indices[:] = 0
    for _ in range(2):
        dx, dA = pullback((np.ones(2), 1.0))
        assert dx.tolist() == [6, 20]
        assert_equal(values_on(dA, original), 2 * original.data)
