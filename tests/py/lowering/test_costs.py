"""Code and memory grow no faster than a program's work. Each test counts ops, kernels or bytes."""

import numpy as np
import pytest
from support import assert_equal, normal, peak_buffer_bytes, whole_numbers

import opsdialect as od


def loops_of(function, *arguments):
    return od.jit(function).lower(*arguments).mlir("loops")


def kernels_in(text):
    return text.count("func.func private @kernel")


def neighbours(p, xp):
    return xp.roll(p, 1, 0) + xp.roll(p, -1, 0) + xp.roll(p, 1, 1) + xp.roll(p, -1, 1)


def sweeps(d, count, xp=od):
    p = d
    for _ in range(count):
        p = (d + neighbours(p, xp)) / 4
    return p


def test_unrolled_sweeps_take_code_in_proportion(rng):
    d = whole_numbers(rng, (16, 16), np.float64)
    gradients = [od.grad(lambda d, count=count: od.sum(sweeps(d, count) ** 2)) for count in (4, 16)]
    few, many = (loops_of(gradient, d).count("\n") for gradient in gradients)
    assert many < 4 * few
    assert_equal(od.jit(gradients[0])(d), 2 * sweeps(sweeps(d, 4, np), 4, np))  # the sweeps are a symmetric matrix


def test_equal_kernels_are_compiled_once(rng):
    def step(arrays):
        return [x * 0.5 + 1 for x in arrays]

    arrays = list(normal(rng, (200, 100)))
    assert 0 < kernels_in(loops_of(step, arrays)) <= kernels_in(loops_of(step, arrays[:50])) + 1
    assert_equal(np.array(od.jit(step)(arrays)), np.array(step(arrays)))


def test_a_long_chain_of_functions_has_one_copy_of_each(rng):
    def chain(x, length, xp=od):
        for _ in range(length):
            x = xp.sin(x) + 0.5
        return x

    x = normal(rng, 100)
    each = (loops_of(lambda x: chain(x, 200), x).count("\n") - loops_of(lambda x: chain(x, 100), x).count("\n")) / 100
    assert each < 10
    np.testing.assert_allclose(od.jit(lambda x: chain(x, 100))(x), chain(x, 100, np), 1e-14)


def test_a_loop_over_a_few_numbers_launches_nothing():
    def step(y, xp):
        return y + xp.stack([y[1], -y[0]]) / 8

    def integrate(y):
        return od.fori_loop(0, 12, lambda _, y: step(y, od), y)

    expected = start = np.array([1.0, 0.0])
    for _ in range(12):
        expected = step(expected, np)
    assert_equal(od.jit(integrate)(start), expected)
    assert "loops.launch" not in loops_of(integrate, start)
    assert "in registers" in od.jit(integrate).lower(start).explain()


@pytest.mark.parametrize("mode", ["constant", "edge", "wrap", "reflect"])
def test_a_stencil_on_a_padded_array(rng, mode):
    def stencil(x, xp=od):
        p = xp.pad(x, 1, mode=mode)
        return p[2:, 1:-1] + p[:-2, 1:-1] + p[1:-1, 2:] + p[1:-1, :-2]

    x = whole_numbers(rng, (400, 500), np.float64)
    assert_equal(od.jit(stencil)(x), stencil(x, np))
    if mode == "constant":  # the other borders are stored
        assert peak_buffer_bytes(od.jit(stencil), x) < 1.3 * x.nbytes


@pytest.mark.parametrize("step", [2, 3, 4, 5, -1, -2])
def test_strided_windows_read_only_their_own_array(rng, step):
    x = whole_numbers(rng, (3, 1001), np.float32)
    assert_equal(od.jit(lambda x: x[:, ::step] + 1)(x), x[:, ::step] + 1)


def test_a_reverse_loop_stores_only_what_its_backward_step_needs(rng):
    def energy(speed, start, xp=od):
        def step(_, state):
            before, u = state
            return u, 2 * u - before + speed * (neighbours(u, xp) - 4 * u)

        state = (start, start)
        for i in range(100 if xp is np else 0):
            state = step(i, state)
        return xp.sum((state if xp is np else od.fori_loop(0, 100, step, state))[1] ** 2)

    speed, start, direction = np.full((64, 64), 0.25), *normal(rng, (2, 64, 64))
    gradient = od.jit(od.grad(energy))
    slope = energy(speed + 1e-30j * direction, start, np).imag * 1e30
    np.testing.assert_allclose(np.vdot(gradient(speed, start), direction), slope, 1e-11)
    assert peak_buffer_bytes(gradient, speed, start) < 1.4 * 100 * start.nbytes  # one array a step, of two carries


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex128, np.int32])
@pytest.mark.parametrize("shape", [(37, 700, 531), (301, 530, 270), (5, 3000, 100), (0, 600, 600), (9, 0, 600)])
def test_products_with_a_factor_beyond_the_cache(rng, shape, dtype):
    rows, terms, columns = shape
    a, b = whole_numbers(rng, (rows, terms), dtype), whole_numbers(rng, (terms, columns), dtype)
    for dynamic in (False, True)[: 1 + (dtype is np.float64)]:
        assert_equal(od.jit(lambda a, b: a @ b, dynamic=dynamic)(a, b), a @ b)
    assert_equal(od.jit(lambda a, b: a.T @ b.T + 1)(a.T.copy(), b.T.copy()), a @ b + 1)


def test_the_gradient_of_a_long_chain_computes_each_link_a_few_times():
    def chain(x):
        for step in range(300):
            x = od.sin(x) + x / (step + 2)
        return od.sum(x)

    kernels = od.jit(od.grad(chain)).lower(np.ones(1000)).mlir("kernel").split("kernel.map")
    assert 299 <= sum(kernel.count("prim.sin ") for kernel in kernels) < 2 * 300
    assert max(kernel.count("prim.sin ") for kernel in kernels) < 100


def test_steps_that_differ_only_in_coefficients_share_a_kernel(rng):
    def steps(x, count, xp=od):
        for step in range(count):
            x = (x - xp.max(x)) / (step + 3) + step / 8
        return x

    x = normal(rng, 1000)
    few, many = (kernels_in(loops_of(lambda x, count=count: steps(x, count), x)) for count in (8, 40))
    assert few == many
    assert_equal(od.jit(lambda x: steps(x, 10))(x), steps(x, 10, np))


def test_an_argument_that_is_returned_is_copied_by_the_kernel_that_reads_it(rng):
    x, function = normal(rng, 50_000), lambda x: (x + 1, x)
    assert loops_of(function, x).count("loops.launch") == 1
    assert_equal(copy := od.jit(function)(x)[1], x)
    assert not np.shares_memory(copy, x)
