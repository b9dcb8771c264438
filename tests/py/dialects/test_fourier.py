"""`od.fft`, and the roads to it from NumPy and SciPy."""

import itertools
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
import scipy.fft
from derivative_checks import assert_derivatives_match, assert_near
from support import assert_identical, normal, peak_buffer_bytes

import opsdialect as od
from opsdialect.scipy import fft as mirror

NORMS = [None, "ortho", "forward"]
FOURIER = ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]
TRIGONOMETRIC = ["dct", "idct", "dst", "idst"]


def takes_complex(name):
    return not name.startswith(("rfft", "ihfft"))


def assert_all_match(calls, references, *arguments):
    results = od.jit(lambda *given: [call(*given) for call in calls])(*arguments)
    for call, result, reference in zip(calls, results, references, strict=True):
        assert_near(result, reference(*arguments), call)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64, np.complex128, np.int8, bool])
def test_numpys_transforms_and_their_dtypes(dtype, rng):
    names = [name for name in np.fft.__all__ if "freq" not in name]
    calls = [getattr(np.fft, name) for name in names if takes_complex(name) or np.dtype(dtype).kind != "c"]
    assert_all_match(calls, calls, (3 * normal(rng, (2, 5, 4), np.result_type(dtype, float))).astype(dtype))


def test_halves_are_transformed_in_single_precision(rng):
    x = normal(rng, (3, 5), np.float16)
    calls = [np.fft.fft, np.fft.irfft, scipy.fft.irfft2, scipy.fft.dct]
    references = [lambda x, f=f: f(x.astype(np.float32)).astype(f(x).dtype) for f in calls]
    assert_all_match(calls, references, x)


@pytest.mark.parametrize("name", FOURIER)
def test_lengths_axes_and_norms(name, rng):
    along_one = [{"n": n, "axis": axis, "norm": norm} for n, axis, norm in zip((1, 4, 7), (0, -2, 2), NORMS)]
    along_several = [{"s": (3, 7)}, {"s": (6, -1), "axes": (2, 0), "norm": "ortho"}, {"axes": [1], "norm": "forward"}]
    cases = [(name, x) for x in along_one] + [(name + "n", x) for x in along_several] + [(name + "2", {})]
    x = normal(rng, (3, 5, 4), complex if takes_complex(name) else float)
    for module in (scipy.fft, mirror):
        calls = [partial(getattr(module, name), **options, workers=2, overwrite_x=False) for name, options in cases]
        assert_all_match(calls, calls, x)


@pytest.mark.parametrize("length", [4, 5])
@pytest.mark.parametrize("name", FOURIER)
def test_derivatives(name, length, rng):
    def transforms(module, x):
        one, several = getattr(module, name), getattr(module, name + "n")
        return (
            one(x, length, norm="ortho"),
            several(x, (length + 3, 2), (1, 0)),
            several(x, (3, length), norm="forward"),
        )

    dtype = complex if takes_complex(name) and (length == 4 or "fft" not in (name, name[1:])) else float
    assert_derivatives_match(partial(transforms, mirror), normal(rng, (3, length), dtype))


@pytest.mark.parametrize("type_", [1, 2, 3, 4])
@pytest.mark.sampled(3)
def test_cosine_and_sine_transforms(type_, rng):
    options = [{"norm": "ortho", "orthogonalize": False}, {"orthogonalize": True}, *({"norm": norm} for norm in NORMS)]
    cases = [(name + suffix, x) for name in TRIGONOMETRIC for suffix, x in zip(itertools.cycle(("", "n")), options)]
    cases += [("dct", {"n": 6, "axis": 0}), ("idstn", {"s": (2,)})]
    calls, references = ([partial(getattr(m, name), type=type_, **x) for name, x in cases] for m in (od.fft, scipy.fft))
    assert_all_match(calls, references, normal(rng, (3, 4), [np.float32, float, float, np.complex64][type_ - 1]))

    def transforms(x):
        return scipy.fft.dctn(x, type_), scipy.fft.dstn(x, type_), scipy.fft.idct(x, type_, norm="ortho")

    assert_derivatives_match(transforms, normal(rng, (3, 4), complex if type_ % 2 else float))


def test_frequencies():
    for name, n in itertools.product(("fftfreq", "rfftfreq"), (1, 6, 7)):
        assert_identical(getattr(od.fft, name)(n, 0.3), getattr(np.fft, name)(n, 0.3))
    assert od.grad(lambda d: mirror.fftfreq(4, d)[1])(0.5) == -1


def filtered(x):
    wavenumbers = od.fft.rfftfreq(x.shape[-1])
    smooth = np.fft.irfft(np.fft.rfft(x) * np.exp(-wavenumbers), x.shape[-1])
    return np.sum(np.fft.fftshift(scipy.fft.dct(smooth, 1)) * x**2) + np.sum(abs(np.fft.fft(x, 4)) ** 3)


def test_one_compilation_serves_every_length(rng):
    traces = []
    both = od.jit(od.value_and_grad(lambda x: traces.append(x) or filtered(x)), dynamic=True)
    for x in (normal(rng, shape) for shape in ((2, 3), (3, 8))):
        value, gradient = both(x)
        assert_near(value, filtered(x))
        assert_near(gradient, od.grad(filtered)(x))
    assert len(traces) == 1
    with pytest.raises(ValueError, match="needs a length of 1 or more, not 0"):
        od.jit(np.fft.fft, dynamic=True)(np.ones(0))


def test_a_batch_is_one_call(rng):
    x, batched = normal(rng, (6, 3)), od.jit(od.vmap(filtered, in_axes=1))
    assert_near(batched(x), np.array([filtered(column) for column in x.T]))
    explanation = batched.lower(x).explain()
    assert explanation.count("host call") == 4 and "scan" not in explanation


def test_a_loop_carries_and_stacks_spectra(rng):
    def steps(loop, u):
        return loop(lambda u, _: (np.fft.fft(u, norm="ortho"), np.fft.ifft(u * u)), u, np.arange(3))

    def unrolled(step, u, xs):
        outputs = []
        for x in xs:
            u, y = step(u, x)
            outputs.append(y)
        return u, np.stack(outputs)

    u = normal(rng, 40, complex)
    looped, plain = (od.grad(lambda u, f=f: sum(np.sum(y.real**3) for y in steps(f, u))) for f in (od.scan, unrolled))
    assert_near(looped(u), plain(u))


def test_on_a_gpu(gpu, rng):
    x, both = normal(rng, (3, 6)), od.value_and_grad(filtered)
    for found, expected in zip(od.jit(both, device="cuda")(x), both(x)):
        assert_near(found, expected)


def test_large_arrays_are_transformed_in_place_and_arguments_stay(rng):
    z = normal(rng, (256, 256), complex)
    given, chain = z.copy(), od.jit(lambda z: od.fft.dctn(np.fft.ifft2(2j * np.fft.fft2(z))))
    assert_near(chain(given), scipy.fft.dctn(2j * z))
    assert_identical(given, z)
    assert peak_buffer_bytes(chain, z) < 1.5 * z.nbytes


@pytest.fixture
def without_scipys_fourier(monkeypatch):
    for name in ("fft", "fft_from_real", "fft_to_real"):
        monkeypatch.delattr(f"opsdialect.runtime.libraries.fourier.{name}")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("shape", "axes"),
    [((128, 256), (0, 1)), ((35, 27, 30), (1, 0, 2)), ((17, 49, 20), (1, 2)), ((2051, 4), (1,)), ((9, 4096), (1,))],
)
def test_many_lines_are_as_accurate_as_scipys(shape, axes, dtype, rng, without_scipys_fourier):
    cases = list(zip(FOURIER, itertools.cycle(NORMS), strict=False))
    options = {"s": [shape[axis] for axis in axes], "axes": axes}
    xs = [normal(rng, shape, np.result_type(dtype, np.complex64) if takes_complex(name) else dtype) for name in FOURIER]

    def transforms(module, xs):
        return [getattr(module, name + "n")(x, norm=norm, **options) for (name, norm), x in zip(cases, xs)]

    given = [x.copy() for x in xs]
    exact = transforms(scipy.fft, [x.astype(np.result_type(x, np.longdouble)) for x in xs])
    for found, theirs, reference in zip(od.jit(partial(transforms, od.fft))(given), transforms(scipy.fft, xs), exact):
        assert found.dtype == theirs.dtype
        assert np.linalg.norm(found - reference) < 1.3 * np.linalg.norm(theirs - reference)
    assert all(map(np.array_equal, given, xs))


def test_the_ends_of_a_real_spectrum_are_real_and_do_not_overflow(rng, without_scipys_fourier):
    x = normal(rng, (128, 128), np.float32)
    x[5] = 2e38 * (np.arange(128) == 0)
    found = od.jit(np.fft.rfft)(x)
    assert_identical(found[:, [0, -1]].imag, np.zeros((128, 2), np.float32))
    np.testing.assert_allclose(found[5], 2e38, rtol=1e-6)


def test_a_line_does_not_reach_its_neighbours(rng, without_scipys_fourier):
    x = normal(rng, (131, 100))
    spoilt = x * np.where(np.arange(131) % 2, 1, np.nan)[:, None]
    there_and_back = od.jit(lambda x: np.fft.irfft(np.fft.fft(np.fft.rfft(x)[:, :50].T.repeat(2, 0), axis=0).T, 100))
    assert_identical(there_and_back(spoilt)[1::2], there_and_back(x)[1::2])


@pytest.mark.parametrize("shape", [(263, 270), (250, 270)])
def test_threads_change_no_bit(shape, set_num_threads, rng):
    x, results = normal(rng, shape, np.float32), []
    transforms = od.jit(lambda x: [np.fft.ifft2(x * 1j), np.fft.irfft2(np.fft.rfft2(x)), od.fft.dctn(x)])
    for count in (1, 2, 3):
        set_num_threads(count)
        results.append(transforms(x))
    for first, *others in zip(*results):
        for other in others:
            assert_identical(other, first)


def test_the_backend_needs_no_import_of_scipy_beforehand():
    script = """
import sys, opsdialect as od
assert od.grad(lambda x: x * x)(1.0) == 2 and "scipy" not in sys.modules
import scipy
assert od.grad(lambda x: scipy.fft.rfft(x * od.ones(3))[0].real)(1.0) == 3
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_plain_arrays_stay_with_scipy(monkeypatch):
    monkeypatch.setattr("opsdialect._functions.fourier.apply_named", None)
    assert mirror.fft(np.ones(2)).tolist() == scipy.fft.fft([1, 1]).tolist() == [2, 0]
    assert mirror.next_fast_len(13) == 14


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: np.fft.fft(x, 0), ValueError, "a length of 1 or more, not 0"),
        (lambda x: np.fft.irfft(x[:, :1]), ValueError, "a length of 1 or more, not 0"),
        (lambda x: scipy.fft.dct(x[:, :1], 1), ValueError, "a length of 2 or more, not 1"),
        (lambda x: scipy.fft.dst(x, 5), ValueError, "the type is 1, 2, 3 or 4"),
        (lambda x: np.fft.fft(x, norm="unit"), ValueError, "the norm is"),
        (lambda x: np.fft.fft(x, axis=2), ValueError, "axis 2 is out of range"),
        (lambda x: np.fft.fftn(x, (2,), (0, 1)), ValueError, "1 lengths do not go with 2 axes"),
        (lambda x: np.fft.fftn(x, axes=(0, 0)), ValueError, "an axis is repeated"),
        (lambda x: np.fft.rfft(x * 1j), TypeError, "it takes real numbers"),
        (lambda x: np.fft.fft(x, out=np.ones((2, 3), complex)), TypeError, "cannot be written into"),
        (lambda x: mirror.fft(x, plan=1), TypeError, "cannot be compiled with plan="),
        (lambda x: np.fft.fft(od.sparse.from_dense(x)), TypeError, "a sparse array is not supported"),
    ],
)
def test_mistakes_name_the_users_line(call, error, message):
    with pytest.raises(error, match=rf"test_fourier.py:\d+.*{message}"):
        od.jit(call).lower(np.ones((2, 3)))
