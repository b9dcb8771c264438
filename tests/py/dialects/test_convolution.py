"""Convolution and correlation, through NumPy's functions and `opsdialect.scipy.signal`."""

import itertools
from functools import partial

import numpy as np
import pytest
import scipy.signal
from derivative_checks import assert_derivatives_match, assert_near
from support import assert_equal, assert_identical, normal, peak_buffer_bytes

import opsdialect as od
from opsdialect.scipy import signal

MODES = ["full", "same", "valid"]


def assert_all_match(calls, *arguments):
    """On plain arrays each call is the library's own."""
    results = od.jit(lambda *given: [call(*given) for call in calls])(*arguments)
    for call, result in zip(calls, results, strict=True):
        assert_near(result, call(*arguments), call)


def host_calls(function, *arguments):
    return od.jit(function).lower(*arguments).explain().count("host call")


@pytest.mark.parametrize("lengths", [(7, 4), (4, 7), (3, 6), (1, 1)])
def test_numpys_functions(lengths, rng):
    calls = [partial(function, mode=mode) for function in (np.convolve, np.correlate) for mode in MODES]
    assert_all_match(calls, normal(rng, lengths[0]), normal(rng, lengths[1], complex))


@pytest.mark.parametrize("method", ["direct", "fft"])
@pytest.mark.parametrize(
    ("shapes", "dtype"), [([(6, 5), (3, 2)], np.float32), ([(2, 3), (4, 5)], complex), ([(3, 4, 2), (2, 1, 2)], float)]
)
def test_modes_and_methods(shapes, dtype, method, rng):
    calls = [partial(f, mode=mode, method=method) for f in (signal.convolve, signal.correlate) for mode in MODES]
    assert_all_match(calls, *(normal(rng, shape, dtype) for shape in shapes))


def test_fftconvolve_broadcasts_the_other_axes(rng):
    calls = [partial(signal.fftconvolve, mode=mode, axes=1) for mode in MODES]
    assert_all_match(calls, rng.integers(-9, 9, (2, 21, 1)), normal(rng, (1, 4, 3)))


@pytest.mark.parametrize(("shapes", "dtype"), [([(5, 6), (2, 3)], complex), ([(2, 3), (4, 7)], float)])
def test_boundaries(shapes, dtype, rng):
    options = [{"mode": "valid"}, {"fillvalue": 2}, {"boundary": "symm"}, {"mode": "same", "boundary": "wrap"}]
    calls = [partial(function, **x) for function in (signal.convolve2d, signal.correlate2d) for x in options]
    assert_all_match(calls, *(normal(rng, shape, dtype) for shape in shapes))


def test_integers_are_exact_however_long(rng):
    a, v = rng.integers(-(2**62), 2**62, (2, 3000))
    assert_equal(od.jit(signal.convolve)(a, v), np.convolve(a, v))
    for dtype in (np.uint8, bool):
        assert_all_match([np.convolve], (a[:9] % 201 * (a[:9] > 0)).astype(dtype), (v[:3] % 201).astype(dtype))
    assert_all_match([partial(signal.convolve, method="fft")], a[:40] % 100 - 50, v[:9] % 100)


@pytest.mark.parametrize("method", ["direct", "fft"])
@pytest.mark.parametrize(
    ("function", "mode", "shapes", "dtype"),
    [
        (signal.convolve, "full", [(5,), (2,)], complex),
        (signal.convolve, "valid", [(2, 3), (4, 4)], float),
        (signal.correlate, "same", [(3,), (8,)], complex),
    ],
)
def test_derivatives(function, mode, shapes, dtype, method, rng):
    assert_derivatives_match(lambda a, v: [function(a, v, mode, method)], *(normal(rng, x, dtype) for x in shapes))


def test_derivatives_through_a_border(rng):
    def bordered(a, v, fill):
        return signal.convolve2d(a, v, "same", "symm"), signal.correlate2d(a, v, fillvalue=fill)

    assert_derivatives_match(bordered, normal(rng, (4, 3)), normal(rng, (2, 3)), normal(rng, ()))


def energy(a, v):
    return np.sum(signal.convolve(a, v, "same") ** 2)


GRADIENTS = od.grad(energy, (0, 1))


def gradients_by_scipy(a, v):
    """For kernels of odd extents."""
    twice = 2 * scipy.signal.convolve(a, v, "same")
    bordered = np.pad(twice, [(k // 2, k // 2) for k in v.shape])
    return scipy.signal.correlate(twice, v, "same"), scipy.signal.correlate(bordered, a, "valid")


def test_long_kernels_share_their_spectra_and_short_ones_need_none(rng):
    a, v = normal(rng, (100, 90)), normal(rng, (41, 39))
    assert host_calls(GRADIENTS, a, v) == 6 * a.ndim  # three spectra and three inverses, axis by axis
    assert host_calls(GRADIENTS, a, v[:5, :5]) == 0
    for found, expected in zip(od.jit(GRADIENTS)(a, v), gradients_by_scipy(a, v)):
        assert_near(found, expected)


def test_a_fold_stores_no_windows_and_its_code_does_not_grow(rng):
    a, slopes = (
        np.ones((200, 200)),
        od.jit(od.grad(lambda a, v: np.sum(signal.convolve(a, v, method="direct") ** 2), 1)),
    )
    lines = [slopes.lower(a, np.ones((k, k))).mlir("kernel").count("\n") for k in (5, 50)]
    assert lines[0] == lines[1]
    assert peak_buffer_bytes(slopes, a, np.ones((9, 9))) < 6 * a.nbytes


@pytest.mark.parametrize("lengths", [(9, 4), (4000, 2500)])
def test_what_is_not_finite_spreads_no_further_than_in_numpy(lengths, rng):
    compiled = od.jit(signal.convolve)
    for position, bad in itertools.product((0, 1), (np.nan, np.inf)):
        operands = [rng.uniform(1, 2, length) for length in lengths]
        operands[position][1] = bad
        np.testing.assert_allclose(compiled(*operands), np.convolve(*operands), 1e-13)


def test_tails_keep_their_digits_where_the_libraries_sum_directly():
    def sums(p):
        return np.convolve(p, p), np.correlate(p, p, "full"), signal.convolve2d(p[None], p[None])

    tail = np.exp(-np.linspace(0, 200, 3000))
    for found, expected in zip(od.jit(sums)(tail), sums(tail)):
        np.testing.assert_allclose(found, expected, 1e-12)


def test_one_compilation_serves_every_length(rng):
    traces = []
    compiled = od.jit(od.value_and_grad(lambda a, v: traces.append(a) or energy(a, v), 1), dynamic=True)
    for lengths in ((20, 5), (4, 31), (5000, 2001)):
        a, v = (normal(rng, length) for length in lengths)
        value, gradient = compiled(a, v)
        assert_near(value, energy(a, v))
        assert_near(gradient, gradients_by_scipy(a, v)[1])
    assert len(traces) == 1


@pytest.mark.parametrize("method", ["direct", "fft"])
def test_batches(method, rng):
    a, v, one = normal(rng, (3, 8)), normal(rng, (2, 3)), partial(signal.correlate, mode="same", method=method)
    pairs = od.jit(od.vmap(od.vmap(one, (None, 0)), (0, None)))
    assert_near(pairs(a, v), np.array([[one(x, w) for w in v] for x in a]))
    assert "scan" not in pairs.lower(a, v).explain()


@pytest.mark.parametrize("shapes", [[(9, 8), (3, 3)], [(3000,), (1501,)]])
def test_on_a_gpu(shapes, gpu, rng):
    a, v = (normal(rng, shape) for shape in shapes)
    for found, expected in zip(od.jit(GRADIENTS, device="cuda")(a, v), gradients_by_scipy(a, v)):
        assert_near(found, expected)


def test_threads_change_no_bit(set_num_threads, rng):
    a, v, compiled, results = normal(rng, (300, 200)), normal(rng, (5, 5)), od.jit(GRADIENTS), []
    for count in (1, 3):
        set_num_threads(count)
        results.append(compiled(a, v))
    for single, shared, expected in zip(*results, gradients_by_scipy(a, v)):
        assert_identical(shared, single)
        assert_near(single, expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: np.convolve(x, x), "expected vectors"),
        (lambda x: np.convolve(x[0], x[0, :0]), "cannot be empty"),
        (lambda x: signal.convolve(x, x[0]), "the same number of axes"),
        (lambda x: signal.convolve(x, x.T, "valid"), "no shorter along every axis"),
        (lambda x: signal.correlate(x, x, "longer"), "the mode is"),
        (lambda x: signal.correlate(x, x, method="quick"), "the method is"),
        (lambda x: signal.convolve2d(x, x, boundary="edge"), "the boundary is"),
        (lambda x: signal.convolve2d(x, x, fillvalue=1j), "cannot be complex"),
        (lambda x: signal.correlate2d(x[0], x[0]), "two axes each"),
        (lambda x: signal.fftconvolve(x, x.T, axes=0), "do not broadcast"),
    ],
)
def test_mistakes_name_the_users_line(call, message):
    with pytest.raises(ValueError, match=rf"test_convolution.py:\d+.*{message}"):
        od.jit(call).lower(np.ones((2, 3)))
