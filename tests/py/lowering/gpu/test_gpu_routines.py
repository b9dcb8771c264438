"""Scans, sorts and products of sparse matrices give NumPy's values on a GPU, and share their work among many blocks."""

import re
import shutil
import subprocess

import numpy as np
import pytest
import scipy.sparse
from census import count_launches
from support import assert_close, assert_equal, assert_identical, dense, random_sparse, whole_numbers

import opsdialect as od
from opsdialect.lowering.machine import GPU_ARCHITECTURES, machine_named
from opsdialect.lowering.tuning import RoutineTuning


@pytest.fixture
def small_gpu(gpu, monkeypatch):
    """Its tiles have 512 elements and six blocks fill it, so that short arrays reach every loop."""
    tuning = RoutineTuning(enough_gpu_blocks=6, longest_gpu_run=2, most_scan_tiles_in_turn=2, fewest_dot_steps=2)
    for name in GPU_ARCHITECTURES:
        monkeypatch.setitem(vars(machine_named(name)), "routines", tuning)


def on_gpu(function, **options):
    return od.jit(function, device="cuda", **options)


# Scans

EMPTY = [(0, 5, 2), (2, 0, 3), (2, 5, 0)]
SHORT_LINES = [(300, 1, 1), (200, 3, 1), (9, 70, 1), (7, 11, 3), (2, 2, 300), (2, 16, 33), (35, 2, 130)]
LONG_LINES = [(1, 512, 1), (1, 513, 1), (1, 1025, 1), (1, 3700, 1), (3, 1100, 1), (1, 700, 3), (1, 70, 40)]


def units(rng, shape, dtype):
    """Their products are exact, and stay in range."""
    return rng.choice(np.array([1, -1, 1j, -1j] if np.dtype(dtype).kind == "c" else [1, -1]), shape).astype(dtype)


def sums_both_ways(x):
    sums, pullback = od.vjp(lambda x: od.cumsum(x, axis=1), x)
    return sums, *pullback(x)


def test_running_sums_of_any_extents(small_gpu, rng):
    function = on_gpu(sums_both_ways, dynamic=True)
    for shape in (*EMPTY, *SHORT_LINES, *LONG_LINES):
        x = whole_numbers(rng, shape, np.float32)
        forwards, backwards = function(x)
        assert_equal(forwards, np.cumsum(x, axis=1), shape)
        assert_equal(backwards, np.cumsum(x[:, ::-1], axis=1)[:, ::-1], shape)


@pytest.mark.parametrize("dtype", ["complex64", "int8", "float64", "uint64", "complex128", "float32"])
@pytest.mark.parametrize("shape", [(2, 1100, 1), (1, 300, 5), (40, 7, 1), (0, 5000, 1), (1, 5, 300)], ids=str)
@pytest.mark.sampled(13)
def test_scans_of_known_extents(small_gpu, rng, shape, dtype):
    def function(xp, x, y):
        return xp.cumsum(x, axis=1, dtype=dtype), xp.cumprod(y, axis=1, dtype=dtype)

    arguments = whole_numbers(rng, shape, dtype), units(rng, shape, dtype)
    for pair in zip(on_gpu(lambda *xs: function(od, *xs))(*arguments), function(np, *arguments)):
        assert_equal(*pair)


def test_a_running_sum_of_float32_is_rounded_once(gpu, rng):
    x = rng.integers(1, 1 << 24, 11_000).astype(np.float32)
    x[:2] = -0.0
    assert_identical(on_gpu(od.cumsum)(x), np.cumsum(x, dtype=np.float64).astype(np.float32))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.sampled(2)
def test_a_stretch_of_a_product_may_be_out_of_range(small_gpu, dtype):
    limits = np.finfo(dtype)
    x = np.ones((5, 1100), dtype)
    x[0] = np.arange(1100)
    x[1, [0, 600, 601]] = limits.smallest_subnormal, 2.0 ** (limits.maxexp - 1), 2.0 ** (limits.maxexp - 1)
    x[2, [0, 600, 601]] = limits.max, limits.smallest_normal, limits.smallest_normal
    x[3, [5, 700, 900]] = -np.inf, -2, 0
    x[4, 1:] = 3
    with np.errstate(all="ignore"):
        expected = np.cumprod(x, axis=1)
    actual = on_gpu(lambda x: od.cumprod(x, axis=1))(x)
    assert_identical(actual[:4], expected[:4])
    assert_close(actual[4], expected[4], eps=64)


@pytest.mark.parametrize("dtype", ["float64", "complex64", "float32", "complex128"])
@pytest.mark.sampled(4)
def test_the_recurrence_that_differentiates_a_product(small_gpu, rng, dtype):
    x, weights = units(rng, (2, 1100), dtype), whole_numbers(rng, (2, 1100), dtype)
    x[1, 700], x[1, 701:] = 0, 4  # what follows the zero overflows, and must not reach the elements before it
    weights[1, 701:] = 0
    (actual,) = on_gpu(lambda x, w: od.vjp(lambda x: od.cumprod(x, axis=1), x)[1](w))(x, weights)
    later = weights.copy()
    for i in reversed(range(1099)):
        later[:, i] += later[:, i + 1] * np.conj(x[:, i + 1])
    earlier = np.cumprod(np.insert(x[:, :-1], 0, 1, axis=1), axis=1)
    assert_equal(actual, later * np.conj(earlier))


def test_products_that_start_anew(small_gpu, rng):
    lengths = np.array([3, 1300, 1, 0, 40, 600])
    x = units(rng, (6, 1300), np.float32) * (np.arange(1300) < lengths[:, None])
    assert_equal(dense(on_gpu(lambda a: od.cumprod(a, axis=1))(scipy.sparse.csr_array(x))), np.cumprod(x, axis=1))


# Sorts


def with_ties(rng, shape, dtype):
    if np.dtype(dtype).kind == "f":
        pool = np.array([np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0], dtype)
    else:
        pool = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max], dtype)
    return np.where(rng.random(shape) < 0.3, rng.choice(pool, shape), rng.integers(-99, 99, shape).astype(dtype))


def sorts(x):
    return od.sort(x), od.argsort(x)


def check_sorts(function, x):
    (values, order), expected, bits = function(x), np.argsort(x, stable=True), f"u{x.itemsize}"
    assert_equal(order, expected, x.shape)
    assert_equal(values.view(bits), np.take_along_axis(x, expected, -1).view(bits), x.shape)


def test_sorts_of_any_extents(small_gpu, rng):
    function = on_gpu(sorts, dynamic=True)
    for shape in ((0, 600), (3, 0), (300, 1), (300, 2), (130, 3), (9, 65), (2, 512), (2, 513), (1, 1024), (7, 2100)):
        check_sorts(function, with_ties(rng, shape, np.float32))
    for step in (1, -1):  # all of a tile comes from one run
        check_sorts(function, np.arange(1600, dtype=np.float32)[None, ::step].copy())


@pytest.mark.parametrize("dtype", ["float64", "uint8", "int16", "uint64", "int32"])
@pytest.mark.parametrize("shape", [(1, 4500), (700, 3), (2, 2048), (3, 2049)], ids=str)
@pytest.mark.sampled(11)
def test_sorts_of_known_extents(gpu, rng, shape, dtype):
    check_sorts(on_gpu(sorts), with_ties(rng, shape, dtype))


# Products of sparse matrices


def star(rng, size, dtype=np.float32):
    """Its first row, its first column and its diagonal are full."""
    spokes, hub = np.arange(1, size), np.zeros(size - 1, int)
    places = np.concatenate([[0], hub, spokes, spokes]), np.concatenate([[0], spokes, hub, spokes])
    return scipy.sparse.csr_array((whole_numbers(rng, 3 * size - 2, dtype), places))


def test_products_and_their_gradients(small_gpu, rng):
    def function(a, b):
        product, pullback = od.vjp(od.matmul, a, b)
        return product, *pullback(product)

    compiled = on_gpu(function, dynamic=True)
    for density in (0, 0.02, 0.5):
        a, b = (random_sparse(rng, shape, density=density, draw=whole_numbers) for shape in ((13, 90), (90, 21)))
        product = dense(a) @ dense(b)
        actual = compiled(a, b)
        assert_equal(dense(actual[0]), product)
        for gradient, x, full in zip(actual[1:], (a, b), (product @ dense(b).T, dense(a).T @ product)):
            assert_equal(gradient.values, full[x.tocoo().coords])


@pytest.mark.parametrize(("left", "right"), [("float32", "complex64"), ("int8", "int8"), ("complex128", "float64")])
@pytest.mark.sampled(3)
def test_a_masked_product_with_long_rows(gpu, rng, left, right):
    """The hub's entry has more threads than a tile of their sums holds."""
    a, b = star(rng, 17_000, left), star(rng, 17_000, right)
    mask = scipy.sparse.csr_array((np.ones(4, left), ([0, 0, 5, 7], [0, 9, 0, 8])), a.shape)
    actual = on_gpu(lambda mask, a, b: mask * (a @ b))(mask, a, b)
    pairs = zip(*mask.tocoo().coords)
    expected = [np.dot(a[[i]].toarray()[0], b[:, [j]].toarray()[:, 0]) for i, j in pairs]
    assert_equal(actual.values, np.array(expected))


def test_small_solves_by_columns(gpu, rng):
    a, x = whole_numbers(rng, (5, 2, 2), float) + 8 * np.eye(2), rng.uniform(1, 2, (5, 2, 70))
    assert_close(on_gpu(od.linalg.solve)(a, a @ x), x)


# Blocks and registers

MILLION = 1_000_000


@pytest.fixture
def launches(emulated, monkeypatch):
    return count_launches(monkeypatch)


@pytest.mark.parametrize("dynamic", [True, pytest.param(False, marks=pytest.mark.thorough)])
@pytest.mark.filterwarnings("ignore:.*different shapes")
def test_scans_fill_the_device(launches, dynamic):
    function = on_gpu(lambda x: od.cumsum(x, axis=1), dynamic=dynamic)
    for before, after in ((1, 1), (3, 1), (125, 1), (1000, 1), (333_333, 1), (1, 3), (1, 1000), (1, 500_000), (50, 40)):
        launches.clear()
        function(np.zeros((before, MILLION // before // after, after), np.float32))
        # The launch between these two only scans one summary for each chunk.
        assert len(launches) <= 3 and min(launches[0].blocks, launches[-1].blocks) >= 100, (before, after)


@pytest.mark.parametrize("dynamic", [True, pytest.param(False, marks=pytest.mark.thorough)])
def test_sorts_fill_the_device(launches, dynamic):
    function = on_gpu(od.argsort, dynamic=dynamic)
    for rows in (1, 3, 1000, 500_000):
        function(np.zeros((rows, MILLION // rows), np.float32))
    assert min(x.blocks for x in launches) >= 100


def test_one_entry_with_a_million_terms_fills_the_device(launches):
    row = scipy.sparse.csr_array(np.ones((1, MILLION), np.float32))
    on_gpu(od.matmul)(row, row.T.tocsr())
    assert launches[0].blocks >= 100


def test_small_solves_fill_the_device(launches):
    on_gpu(lambda a, b: od.scipy.linalg.solve_triangular(a, b))(np.ones((500, 8, 8)), np.ones((500, 8, 250)))
    assert max(x.blocks for x in launches) >= 100


@pytest.mark.skipif(not shutil.which("ptxas"), reason="needs ptxas, NVIDIA's assembler")
@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.sampled(8)
def test_no_kernel_spills(rng, tmp_path, dynamic, dtype):
    def function(x, a):
        products, pullback = od.vjp(lambda x: od.cumprod(x, axis=1), x)
        return od.cumsum(x, axis=1), pullback(products), od.argsort(od.real(x)), a @ a

    ptx = od.jit(function, dynamic=dynamic).lower(np.ones((3, 50_000), dtype), star(rng, 2000, dtype)).ptx("sm_80")
    (tmp_path / "kernels.ptx").write_text(ptx)
    done = subprocess.run(["ptxas", "-v", "-arch=sm_80", "kernels.ptx"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert re.findall(r"(\d+) bytes spill stores", done.stderr) == ["0"] * ptx.count(".entry")
