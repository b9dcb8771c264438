"""Nothing densifies unasked: the bytes that a call allocates, and the kernels that it runs."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse
from support import normal, peak_buffer_bytes

import opsdialect as od
from opsdialect.runtime.native.library import runtime

SIZE, ENTRIES, COLUMNS = 4000, 200_000, 128


def attention(A, q, k, v):
    return od.sparse.softmax(A * (q @ k.T)) @ v


def additive_scores(A, x):
    return od.sparse.sample(A, od.nn.leaky_relu(x[:, :1] + x[None, :, 1]) * od.tanh(x @ x.T))


FORMULAS = {
    "spmm": (lambda A, x: A @ x, 1),
    "sddmm": (lambda A, x, y: A * (x @ y.T), 2),
    "attention": (attention, 3),
    "chain": (additive_scores, 1),
}


def peak_bytes(function, *arguments):
    """Of the first call on new patterns: the runtime's buffers, and the NumPy arrays of the plans."""
    function(*(first_entry_of(x) if isinstance(x, od.SparseArray) else x for x in arguments))  # compiles
    before = runtime().live_bytes
    runtime().take_peak_bytes()
    tracemalloc.start()
    try:
        function(*arguments)
        return runtime().take_peak_bytes() - before + tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def first_entry_of(A):
    return od.sparse.csr(A.values[:1], [0], np.minimum(np.arange(A.shape[0] + 1), 1), A.shape)


def random_matrix(rng, size, entries):
    return od.asarray(scipy.sparse.random_array((size, size), density=entries / size**2, format="csr", rng=rng))


@pytest.mark.parametrize("order", ["value", "gradient", "hvp"])
@pytest.mark.parametrize("name", FORMULAS)
def test_no_dense_matrix_and_no_entries_by_columns(rng, name, order):
    formula, count = FORMULAS[name]
    operands = [random_matrix(rng, SIZE, ENTRIES), *normal(rng, (count, SIZE, COLUMNS))]

    def loss(*operands):
        return od.sum(formula(*operands) ** 2)

    function = {
        "value": formula,
        "gradient": od.grad(loss, tuple(range(count + 1))),
        "hvp": lambda *operands: od.hvp(loss, operands, [x * x for x in operands]),
    }[order]
    forbidden = 8 * min(SIZE * SIZE, ENTRIES * COLUMNS)
    assert 0 < peak_bytes(od.jit(function), *operands) < forbidden * 3 / 4


def test_sparse_times_sparse_stores_nothing_per_product(rng):
    A, B = random_matrix(rng, 400, 80_000), random_matrix(rng, 400, 80_000)
    products = A.to_scipy().count_nonzero(axis=0) @ B.to_scipy().count_nonzero(axis=1)
    function = od.jit(lambda A, B: od.hvp(lambda A, B: od.sum((A @ B) ** 2), (A, B), (A * 2, B * 3)))
    assert 0 < peak_bytes(function, A, B) < 2 * products  # half of what one 32-bit index for each would take


def test_the_measure_sees_a_dense_matrix(rng):
    A, x = random_matrix(rng, 1000, 10), np.ones(1000)
    assert peak_bytes(od.jit(lambda A, x: A.to_dense() @ x), A, x) >= 8 * 1000**2


@pytest.mark.parametrize("format", ["csr", "coo"])
def test_attention_is_one_pass(rng, capsys, format):
    A = od.asarray(random_matrix(rng, 50, 300).to_scipy().asformat(format))
    report = od.jit(attention).lower(A, *normal(rng, (3, 50, 16))).explain()
    assert capsys.readouterr().out == report + "\n"
    kernels = [line for line in report.splitlines() if line.startswith("kernel")]
    assert kernels == ["kernel 0: one pass over the rows of a pattern"]
    assert "exp" in report
    assert report.endswith("largest temporary: float64[50], 400 bytes")


@pytest.mark.parametrize("key", [np.s_[1:, ::-1], np.s_[np.arange(1999)[::-1]]], ids=["slices", "rows"])
def test_sampling_passes_through_indexing(key, rng):
    matrix = scipy.sparse.random_array((1999, 2000), density=0.001, format="csr", rng=rng)
    x, y = rng.normal(size=(2, 2000, 3))
    runtime().take_peak_bytes()
    before = runtime().live_bytes
    result = od.jit(lambda A, x, y: A * (x @ y.T)[key])(matrix, x, y)
    assert runtime().take_peak_bytes() - before < 2000 * 2000
    np.testing.assert_allclose(result.to_scipy().toarray(), matrix.toarray() * (x @ y.T)[key], atol=1e-14)


def test_a_flattened_matrix_needs_no_memory_for_each_element():
    matrix = od.sparse.coo([2.0], [[5], [7]], (300_000, 300_000))
    joined = od.concat([matrix, matrix], axis=None).to_scipy()
    assert joined.coords[0].tolist() == [1_500_007, 90_001_500_007]


SAMPLED = {
    "product": lambda A, x, y: A * (x @ y.T + y @ x.T),
    "outer sum": lambda A, x, y: A * (x[:, :1].sum(1)[:, None] + y[:, 0]),
    "residual": lambda A, x, y: A * (x @ y.T - A) ** 2,
}


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("formula", SAMPLED.values(), ids=SAMPLED)
def test_sampling_with_any_extents_and_past_a_sparse_term(rng, formula, dynamic):
    A, (x, y) = random_matrix(rng, 1000, 2000), normal(rng, (2, 1000, 3))
    function = od.jit(od.value_and_grad(lambda *operands: formula(*operands).sum(), (0, 1, 2)), dynamic=dynamic)
    assert 0 < peak_bytes(function, A, x, y) < 1000**2
    np.testing.assert_allclose(function(A, x, y)[0], formula(A.to_scipy().toarray(), x, y).sum(), 1e-12)


def test_sampling_past_a_sparse_term_on_another_pattern(rng):
    A, B, x = random_matrix(rng, 1000, 30_000), random_matrix(rng, 1000, 30_000), normal(rng, 1000)
    function = od.jit(lambda A, B, x: A * (B + x))
    assert 0 < peak_bytes(function, A, B, x) < 4 * 1000**2
    expected = A.to_scipy() * (B.to_scipy() + x[None].repeat(1000, 0))
    np.testing.assert_array_equal(function(A, B, x).to_scipy().toarray(), expected.toarray())


def wheel(spokes):
    """A hub that is joined to every vertex of a cycle. Its square is dense."""
    rim = np.arange(1, spokes + 1)
    first, second = np.append(0 * rim, rim), np.append(rim, np.roll(rim, 1))
    return od.sparse.coo(np.ones(4 * spokes), [np.append(first, second), np.append(second, first)], (spokes + 1,) * 2)


@pytest.mark.parametrize("order", ["value", "gradient", "hvp"])
def test_a_masked_product_follows_the_mask(order):
    def triangles(A):
        return od.sum(A * (A @ A))

    spokes, slope = 200_000, od.grad(triangles)
    A = wheel(spokes).to_csr()
    function, expected = {
        "value": (triangles, 6),
        "gradient": (lambda A: slope(A).sum(), 18),
        "hvp": (lambda A: od.hvp(triangles, (A,), (A,))[0].sum(), 36),
    }[order]
    function = od.jit(function)
    assert 0 < peak_bytes(function, A) < 250 * A.nnz
    assert function(A) == expected * spokes


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_reverse_loop_stores_vectors_and_not_what_entries_gather(rng, dynamic):
    def total(A, x):
        return od.sum(od.fori_loop(0, 40, lambda _, x: od.tanh(A @ x), x))

    A, x = random_matrix(rng, SIZE, ENTRIES), normal(rng, SIZE)
    assert 0 < peak_buffer_bytes(od.jit(od.grad(total), dynamic=dynamic), A, x) < 6 * ENTRIES * x.itemsize
