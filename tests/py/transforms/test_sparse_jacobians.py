"""`sparse.jacobian` and `sparse.hessian`, against dense derivatives and against matrices from algebra."""

import importlib
import pickle

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from support import ROOT

import opsdialect as od
from opsdialect._sparsity import colouring, search

N = 12
HEADS, TAILS = np.random.default_rng(0).integers(0, N, (2, 20))
A = scipy.sparse.random_array((N, N), density=0.15, rng=1, format="csr")
IS_BORDER = np.isin(np.arange(N), [0, N - 1])


def stencil(u):
    return od.where(IS_BORDER, u, od.roll(u, 1) - 2 * u + od.roll(u, -1) + u**3)


def mesh(u, heads=HEADS, tails=TAILS):
    flux = od.tanh(u[heads] - u[tails])
    return (u**3).at[heads].add(flux).at[tails].add(-flux)


def arrow(u):
    return (u * u[0] + od.sin(u[-1])).at[1].set(od.sum((u - od.mean(u)) ** 4))


def squared_matrix(u):
    B = od.asarray(A).with_values(od.sin(u[np.arange(A.nnz) % N]))
    return (B @ B).values


def written_in_a_loop(u):
    return od.fori_loop(1, N, lambda k, c: c.at[k].set(u[k] * u[k - 1]), od.zeros_like(u))


def until_small(u):
    return od.while_loop(lambda c: abs(c).max() > 0.1, lambda c: c * od.sin(u[::-1]) / 2, u)


@od.custom_vjp
def backwards_only(u):
    return u * od.roll(u, 1)


backwards_only.defvjp(lambda u: (backwards_only(u), u), lambda u, g: (g * od.roll(u, 1) + od.roll(g * u, -1),))

EXACT = {
    "moves": [stencil, arrow, lambda u: A @ od.sin(A.T @ u) * ~IS_BORDER],
    "routines": [
        squared_matrix,
        lambda u: od.cumsum(od.sin(u).reshape(4, 3), axis=1),
        lambda u: np.convolve(u * u, np.array([1.0, 2, 3, 4, 5]), "same"),
        lambda u: od.fft.fft(od.sin(u).reshape(4, 3)).real,
        lambda u: od.linalg.inv(u.reshape(3, 2, 2)),
    ],
    "loops": [written_in_a_loop, until_small, lambda u: od.fori_loop(0, 2, lambda _, c: c * od.roll(c, 1), u)],
    "rules": [backwards_only, lambda u: od.vmap(lambda row: row @ od.sin(row))(u.reshape(4, 3))],
}


def joined(functions):
    return lambda u: od.concat([od.reshape(f(u), -1) for f in functions])


@pytest.fixture
def outcomes(monkeypatch):
    found, end = [], search.Search.end
    monkeypatch.setattr(search.Search, "end", lambda *a, **k: found.append(end(*a, **k)) or found[-1])
    return found


@pytest.mark.parametrize("family", EXACT)
def test_the_entries_are_those_of_the_dense_jacobian(family, rng):
    f = joined(EXACT[family])
    sparse, dense = od.jit(lambda u: (od.sparse.jacobian(f)(u), od.jacobian(f)(u)))(rng.normal(size=N))
    assert sparse.format == "csr" and sparse.nnz == np.count_nonzero(dense)
    assert_allclose(sparse.to_dense(), dense, 1e-12, 1e-14, strict=True)


@pytest.mark.parametrize("seed", [1, 6, 16])
def test_random_programs(seed, monkeypatch):
    """`tools/fuzz_programs.py --mode jacobians` runs more."""
    monkeypatch.syspath_prepend(ROOT / "tools")
    assert importlib.import_module("fuzz_programs").with_jacobians(seed, print) in ("jacobian", "hessian")


def test_a_pattern_found_at_zeros_holds_elsewhere():
    jacobian = od.sparse.jacobian(lambda x: od.sign(x) * x * od.roll(x, 1))
    at_zero, elsewhere = jacobian(np.zeros(3)), jacobian(np.array([1.0, -2, 3]))
    assert at_zero.pattern is elsewhere.pattern and not at_zero.values.any()
    assert_array_equal(elsewhere.to_dense(), [[3, 0, 1], [2, -1, 0], [0, 3, -2]])


def test_the_pattern_covers_every_choice_that_values_make(rng):
    def f(u, p):
        branch = od.cond(u[0] > 0, lambda: u * od.roll(u, 1), lambda: od.roll(u, -1) ** 2)
        return od.concat([branch, od.where(p > 0, u, od.roll(u, 2)), od.sort(u)[:1], u[od.argmax(u)][None]])

    both, u = od.jit(lambda *xs: (od.sparse.jacobian(f)(*xs), od.jacobian(f)(*xs))), rng.normal(size=N)
    (first, expected), (second, opposite) = both(u, u), both(-u, -u)
    assert first.pattern is second.pattern and first.nnz == 7 * N
    assert_allclose([first.to_dense(), second.to_dense()], [expected, opposite])


def test_a_search_is_done_once_for_each_mesh_of_any_size(outcomes, rng):
    jacobian = od.jit(od.sparse.jacobian(mesh), dynamic=True)
    for size in (30, 50):
        u, (heads, tails) = rng.normal(size=size), rng.integers(0, size, (2, 2 * size))
        found = jacobian(u, heads, tails)
        assert jacobian(-u, heads.copy(), tails).pattern is found.pattern
        B = np.eye(size)[heads] - np.eye(size)[tails]
        assert_allclose(found.to_dense(), B.T / np.cosh(B @ u) ** 2 @ B + np.diag(3 * u**2), 0, 1e-13)
        assert found.nnz == np.count_nonzero(found.values)
    assert [bool(outcome.factors) for outcome in outcomes] == [True, True]
    with pytest.raises(IndexError, match="out of bounds"):
        jacobian(u, heads + size, tails)


def test_dense_rows_beside_dense_columns_take_few_passes(outcomes):
    u = np.linspace(1, 2, 20_000)
    found = od.sparse.jacobian(lambda x: od.fori_loop(0, 1, lambda _, c: arrow(c), x))(u).to_scipy()
    assert [colours.passes for colours in outcomes[0].colours] == [1, 3]
    slopes = 4 * (u - u.mean()) ** 3
    assert_allclose(found[[1]].toarray()[0], slopes - slopes.mean(), 0, 1e-12)
    assert_allclose(found[2:-1] @ u, 2 * u[2:-1] + 2 * np.cos(2))


@pytest.mark.parametrize("in_a_loop", [False, True])
def test_a_hessian_with_a_dense_row(in_a_loop, outcomes, rng):
    def energy(u):
        v = od.fori_loop(0, 1, lambda _, c: od.sin(c), u) if in_a_loop else u
        return od.sum(od.sqrt(1 + np.diff(v) ** 2)) + od.sum(v**2) * v[3]

    sparse, dense = od.jit(lambda u: (od.sparse.hessian(energy)(u), od.hessian(energy)(u)))(rng.normal(size=40))
    assert sparse.nnz == np.count_nonzero(dense) and outcomes[0].colours[1].passes <= 4
    assert_allclose(sparse.to_dense(), dense, 1e-12, 1e-14)


@pytest.mark.parametrize("density", [0.02, 0.3])
@pytest.mark.parametrize("symmetric", [False, True])
def test_a_colouring_recovers_any_matrix(symmetric, density, rng):
    dense = rng.random((300, 300)) * (rng.random((300, 300)) < density)
    dense[:2] = dense[:, -2:] = 1
    dense += dense.T * symmetric
    matrix = scipy.sparse.csr_array(dense)
    is_dense, _ = colouring.dense_rows(matrix, symmetric, reversible=True)
    rows, columns = (colouring.colour_symmetric if symmetric else colouring.colour)(matrix, is_dense)
    values = ((columns.colours == np.arange(columns.passes)[:, None]) @ dense.T).ravel()[columns.sources]
    values[rows.places] = ((rows.colours == np.arange(rows.passes)[:, None]) @ dense).ravel()[rows.sources]
    assert_array_equal(values, matrix.data)


@pytest.mark.parametrize("in_a_loop", [False, True], ids=["factors", "colours"])
def test_the_result_can_be_differentiated_and_mapped(in_a_loop, rng):
    """The entries are `p * roll(u, 1)` and `p * u`."""

    def loss(u, p):
        def f(x):
            return od.fori_loop(0, 1, lambda _, c: p * c * od.roll(c, 1), x) if in_a_loop else p * x * od.roll(x, 1)

        return od.sum(od.sparse.jacobian(f)(u).values ** 2)

    u, p = rng.normal(size=N), np.array([0.5, 2.0])
    for_u, for_p = od.vmap(od.grad(loss, (0, 1)), (None, 0))(u, p)
    assert_allclose([*for_u.T, for_p], [*np.outer(4 * u, p**2), 4 * p * (u @ u)])


def test_complex_arguments_need_a_holomorphic_function(rng):
    z = (rng.normal(size=N) + 1j * rng.normal(size=N)).astype(np.complex64)
    jacobian = od.jit(od.sparse.jacobian(lambda z, p: (z.real + p * z.imag) * z[0] * 2j + z.at[0].set(z @ z)))
    expected = np.diag(np.full(N, 2j * z[0]) + (np.arange(N) > 0))
    expected[:, 0] += 2j * z
    expected[0] += 2 * z
    assert_allclose(jacobian(z, 1j).to_dense(), expected.astype(z.dtype), 1e-5, strict=True)
    with pytest.raises(ValueError, match=r"test_sparse_jacobians.py:\d+: .*not holomorphic"):
        jacobian(z, -1j)


def test_containers_count_as_one_vector():
    jacobian = od.sparse.jacobian(lambda a, k, b: {"y": a["x"] * b * k, "z": 1j * b}, (0, 2))
    assert_array_equal(jacobian({"x": np.array([1.0, 2])}, 2, 3.0).to_dense(), [[6, 0, 2], [0, 6, 4], [0, 0, 1j]])
    assert pickle.loads(pickle.dumps(od.jit(od.sparse.jacobian(stencil)))).lower(np.ones(N))


def test_too_dense_a_pattern_names_its_op():
    def f(x):
        total = od.sum(x)
        return od.roll(x, 1) + x * total

    line = f.__code__.co_firstlineno + 1
    with pytest.raises(MemoryError, match=rf"too dense.*jacobians.py:{line}: sum\(float64\[200000\]\)"):
        od.sparse.jacobian(f)(np.ones(200_000))


@pytest.mark.parametrize(
    ("transform", "f", "x", "message"),
    [
        (od.sparse.jacobian, abs, np.ones(3, complex), "holomorphic"),
        (od.sparse.jacobian, od.argsort, np.ones(3), "floating or complex arrays"),
        (od.sparse.jacobian, od.sin, np.ones(3, int), "must be floating"),
        (od.sparse.jacobian, lambda x: x[x > 0], np.ones(3), "must not depend on the values"),
        (od.sparse.jacobian, lambda x: od.pure_callback(np.sin, x, x), np.ones(3), "no derivative"),
        (od.sparse.hessian, od.sin, np.ones(3), "one real floating scalar"),
        (od.sparse.hessian, lambda z: abs(z).sum(), np.ones(3, complex), "real arguments"),
    ],
)
def test_refusals(transform, f, x, message):
    with pytest.raises(TypeError, match=rf"test_sparse_jacobians.py:\d+: .*{message}"):
        transform(f)(x)


def test_a_saved_module_runs_on_a_gpu(emulated, tmp_path):
    path = tmp_path / "saved.mlir"
    path.write_text(od.jit(od.sparse.jacobian(lambda u: u * u[::-1])).lower(np.ones(2)).mlir("ops"))
    found = od.jit(lambda u: od.load(path).main(u), device="cuda")(np.array([2.0, 3]))
    assert_array_equal(found.to_dense(), [[3, 2], [3, 2]])
