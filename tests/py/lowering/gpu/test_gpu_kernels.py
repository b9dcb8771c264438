"""The GPU's kernels give the values of NumPy, SciPy and the CPU, on the emulator and on a device."""

import numpy as np
import pytest
import scipy.sparse
from array_cases import from_text
from support import assert_equal, assert_identical, dense, normal, whole_numbers

import opsdialect as od
from opsdialect._frontend.trees import flatten

pytestmark = pytest.mark.usefixtures("gpu")


def on_gpu(function, *arguments):
    return od.jit(function, device="cuda")(*arguments)


def assert_exact(function, *arguments):
    """`function(xp, ...)` with whole numbers, whose sums do not depend on their order."""
    actual, expected = on_gpu(lambda *xs: function(od, *xs), *arguments), function(np, *arguments)
    for position, pair in enumerate(zip(flatten(actual)[0], flatten(expected)[0], strict=True)):
        assert_equal(*map(dense, pair), position)


def assert_like_cpu(function, *arguments):
    """Only the order of sums may differ."""
    results = (flatten(result)[0] for result in (on_gpu(function, *arguments), od.jit(function)(*arguments)))
    for actual, expected in zip(*results, strict=True):
        if isinstance(expected, od.SparseArray):
            assert actual.pattern is expected.pattern
            actual, expected = actual.values, expected.values
        tolerance = 64 * np.finfo(expected.dtype).eps * np.abs(expected).max()
        np.testing.assert_allclose(actual, expected, 0, tolerance, equal_nan=False, strict=True)


def uneven(rng, dtype, draw=normal, size=2300):
    """Empty rows, short ones, ones around a warp and a block, and two that are split among tiles."""
    lengths = rng.integers(0, 4, size)
    lengths[[3, 50, 51, 400, 900, 901, size - 1]] = 31, 33, 257, 2200, 700, 2049, 0
    columns = np.concatenate([np.sort(rng.choice(size, n, replace=False)) for n in lengths])
    pointers = np.append(0, np.cumsum(lengths))
    return scipy.sparse.csr_array((draw(rng, len(columns), dtype), columns, pointers), shape=(size, size))


def test_elementwise_functions_have_the_bits_of_the_cpu(rng):
    def function(xs):
        return [(od.tanh(x) * od.sin(x) + 1, od.abs(x)) for x in xs]

    shapes = {"float32": 4099, "float64": (37, 5), "complex64": 259, "complex128": 1, "float16": 33}
    xs = [normal(rng, shape, dtype) for dtype, shape in shapes.items()]
    xs[0][:3] = 1e30, np.inf, -0.0
    for actual, expected in zip(flatten(on_gpu(function, xs))[0], flatten(od.jit(function)(xs))[0], strict=True):
        assert_identical(actual, expected)


def test_every_size_of_element_and_every_tail(rng):
    sizes = {"bool": 7, "int8": 1030, "uint16": 5, "int64": 513, "float32": 0, "complex64": 4101}
    xs = [whole_numbers(rng, size, dtype) for dtype, size in sizes.items()]
    assert_exact(lambda xp, xs: [(x * x, x[1:] + x[:-1], x[::-1], xp.sum(x)) for x in xs], xs)


@pytest.mark.parametrize("shape", [(67, 36), (301, 33)])
def test_remainder_and_its_broadcast_gradients(rng, shape):
    x, y = normal(rng, shape, np.float32) * 9, rng.uniform(0.5, 2, shape[1]).astype(np.float32)
    g = whole_numbers(rng, shape, np.float32)

    def function(x, y, g):
        value, pullback = od.vjp(od.remainder, x, y)
        return value, *pullback(g), (x * 1e30) % y

    value, dx, dy, huge = on_gpu(function, x, y, g)
    assert_identical(value, x % y)
    assert_identical(huge, (x * 1e30) % y)
    assert_equal(dx, g)
    assert_equal(dy, (-g * (x // y)).sum(0))


@pytest.mark.parametrize(
    ("shape", "dtype"), [((131, 68), "float32"), ((3, 5001), "int32"), ((1500, 3), "float64"), ((9, 7, 20), "int8")]
)
def test_reductions(rng, shape, dtype):
    def function(xp, x):
        axes = [None, *range(x.ndim)]
        return [xp.sum(x, axis=a) for a in axes], xp.max(x - 9, axis=-1), xp.min(x + 9, axis=0), x.T

    assert_exact(function, whole_numbers(rng, shape, dtype))


def test_a_row_reads_its_own_folds(rng):
    def loss(x, w):
        return od.sum(od.nn.softmax(x, axis=-1) * w)

    assert_like_cpu(od.value_and_grad(loss, argnums=(0, 1)), normal(rng, (45, 301)), normal(rng, 301))


@pytest.mark.parametrize(
    ("left", "right", "dtype"),
    [((70, 37), (37, 131), "float32"), ((2, 17, 5), (2, 5, 65), "complex128"), ((90, 300), (300, 7), "float64")],
)
def test_dense_products(rng, left, right, dtype):
    def function(xp, a, b):
        product = a @ b
        return product * 2, product @ b.mT

    assert_exact(function, whole_numbers(rng, left, dtype), whole_numbers(rng, right, dtype))


def test_an_infinity_does_not_meet_a_products_padding():
    a = np.ones((20, 3), np.float32)
    a[5, 2] = np.inf
    assert_equal(on_gpu(od.matmul, a, np.ones((3, 20), np.float32)), a.sum(1, keepdims=True).repeat(20, 1))


@pytest.mark.parametrize(("width", "dtype"), [((), "complex128"), ((12,), "float32"), ((7,), "float64")])
def test_sparse_products_on_uneven_rows(rng, width, dtype):
    matrix = uneven(rng, dtype, whole_numbers)
    x = whole_numbers(rng, (matrix.shape[1], *width), dtype)
    assert_exact(lambda xp, a, x: (a @ x, a.T @ x, a.sum(axis=1), a.sum()), matrix, x)


def test_sampled_products_and_sparse_algebra(rng):
    a, x = uneven(rng, "float32", whole_numbers), whole_numbers(rng, (2300, 20), "float32")
    b = scipy.sparse.eye_array(2300, k=1, dtype="float32", format="csr")
    assert_exact(lambda xp, a, b, x: (a * (x @ x.T), a + b, a @ b), a, b, x)


@pytest.mark.parametrize("format", ["csr", "coo"])
def test_complex_functions_of_a_sparse_array_and_their_gradients(rng, format):
    def loss(a, x):
        return od.sum(od.abs(od.tanh(od.sin(a) * 0.5) @ x) ** 2)

    a = od.asarray(uneven(rng, "complex64").asformat(format) / 4)
    assert_like_cpu(od.value_and_grad(loss, argnums=(0, 1)), a, normal(rng, 2300, "complex64"))


def test_attention_and_its_gradients(rng):
    def loss(q, k, v, a):
        return od.sum((od.sparse.softmax(od.sparse.sample(a, q @ k.T)) @ v) ** 2)

    features = [normal(rng, (2300, 8), "float32") / 2 for _ in range(3)]
    assert_like_cpu(od.value_and_grad(loss, argnums=(0, 1, 2)), *features, od.asarray(uneven(rng, "float32")))


def test_indices_scalars_and_constants(rng):
    x, rows = whole_numbers(rng, (50, 6), "float64"), rng.integers(0, 50, 333)
    gathered, added, scaled = on_gpu(lambda x, i, s: (x[i], x.at[i].add(1.0), x * s + [1, 2, 3, 4, 5, 6]), x, rows, 2.5)
    assert_equal(gathered, x[rows])
    assert_equal(added, x + np.bincount(rows, minlength=50)[:, None])
    assert_equal(scaled, x * 2.5 + np.arange(1, 7))
    with pytest.raises(IndexError):
        on_gpu(lambda x, i: x[i], x, rows + 1000)


def test_more_buffers_than_a_kernel_has_parameters(rng):
    xs, slopes = ([whole_numbers(rng, 3, "float64") for _ in range(185)] for _ in range(2))
    assert_exact(lambda xp, xs, slopes: [x - slope for x, slope in zip(xs, slopes)], xs, slopes)


def test_scans_and_sorts(rng):
    def function(xp, x):
        return xp.cumsum(x, axis=0), xp.cumsum(x, axis=1), xp.sort(x, axis=1), xp.concat([x, x], axis=1)

    assert_exact(function, whole_numbers(rng, (37, 300), "float32"))


def test_extents_that_are_known_only_at_run_time(rng):
    def function(xp, x):
        return x * 2, xp.sum(x), xp.sum(x, axis=0), xp.sum(x, axis=1), x @ x.T

    compiled = from_text(lambda x: function(od, x), np.ones((2, 2), np.float32))
    for shape in [(1, 1), (0, 5), (5, 0), (3, 1031), (131, 70), (300, 2)]:
        x = whole_numbers(rng, shape, "float32")
        for actual, expected in zip(compiled(od.asarray(x, device="cuda")), function(np, x), strict=True):
            assert_equal(np.asarray(actual), expected, shape)


def test_loops_whose_conditions_are_read_from_the_device():
    def function(x):
        doubled = od.while_loop(lambda x: od.sum(x) < 1000, lambda x: x * 2, x)
        return doubled, od.grad(lambda x: od.sum(od.fori_loop(0, 3, lambda _, y: y * x, x)))(x)

    x = np.arange(7.0)
    doubled, slope = on_gpu(function, x)
    assert_equal(doubled, x * 64)
    assert_equal(slope, 4 * x**3)


@pytest.mark.parametrize("method", ["lu", "cg"])
def test_linear_solves(method):
    matrix = scipy.sparse.diags_array([-1.0, 4.0, -1.0], offsets=[-1, 0, 1], shape=(35, 35), format="csr")
    x = np.arange(1.0, 36)
    np.testing.assert_allclose(
        on_gpu(lambda a, b: od.linalg.solve(a, b, method=method, rtol=1e-12), matrix, matrix @ x), x, 1e-9
    )
