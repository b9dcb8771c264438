"""Dense linear algebra beside NumPy and SciPy."""

import itertools
from functools import partial

import mpmath
import numpy as np
import pytest
import scipy.linalg
from dense_cases import (
    CASES,
    adjoint,
    assert_agree,
    condition,
    definite,
    of_eig,
    of_eigh,
    of_svd,
    operands,
    ours_and_reference,
    regular,
)
from support import normal

import opsdialect as od
import opsdialect.scipy.linalg as compiled

IN_LANES = ["cholesky", "solve", "inv", "det", "slogdet", "solve_triangular", "lu_factor"]


@pytest.mark.parametrize(("size", "dtype", "stack"), [(3, np.complex64, (2, 9)), (11, np.float64, (3,))])
@pytest.mark.parametrize("name", CASES)
@pytest.mark.sampled(3)
def test_stacks(name, size, dtype, stack, rng):
    ours, reference = ours_and_reference(name)
    point = operands(rng, size, dtype, stack)
    assert_agree(od.jit(ours)(*point), reference(*point))


def test_any_size_from_one_compilation(rng):
    def everything(sl, a, b):
        la, positive = np.linalg, a @ adjoint(a) / a.shape[0]
        positive = positive @ positive + np.diag(abs(b[:, 0]) + 1)
        return [
            *(la.cholesky(positive), la.inv(positive), la.solve(positive, b), la.det(positive / 4), *la.slogdet(a)),
            *(*of_eigh(*la.eigh(a)), *of_eig(*la.eig(a)), *of_svd(*la.svd(b)), *la.qr(b), la.pinv(b)),
            *(sl.lu_solve(sl.lu_factor(positive), b), sl.cho_solve(sl.cho_factor(positive), b), sl.expm(a / 4)),
        ]

    function = od.jit(lambda a, b: everything(compiled, a, b), dynamic=True)
    for size in (3, 70):
        point = operands(rng, size, np.complex128)
        assert_agree(function(*point), everything(scipy.linalg, *point), 4000)


@pytest.mark.parametrize("name", IN_LANES)
def test_small_matrices_on_a_gpu(name, gpu, rng):
    ours, reference = ours_and_reference(name)
    point = operands(rng, 4, np.float32, (5,))
    function = od.jit(ours, device="cuda")
    assert_agree(map(np.asarray, function(*point)), reference(*point))


@pytest.mark.parametrize("in_axes", [(0, 0), (0, None), (None, 0)])
@pytest.mark.sampled(2)
def test_vmap(in_axes, rng):
    functions = [ours_and_reference(name) for name in ("solve", "cho_solve", "eigh", "qr", "expm")]
    stacked = operands(rng, 4, np.float64, (3,))
    point = [x if axis == 0 else x[0] for x, axis in zip(stacked, in_axes)]
    members = [[x[n if axis == 0 else 0] for x, axis in zip(stacked, in_axes)] for n in range(3)]
    expected = [[y for _, reference in functions for y in reference(*member)] for member in members]
    mapped = od.vmap(lambda a, b: [y for ours, _ in functions for y in ours(a, b)], in_axes)
    assert_agree(od.jit(mapped)(*point), map(np.stack, zip(*expected)))


def test_every_function_of_numpy_linalg_is_there():
    assert set(np.linalg.__all__) - set(od.linalg.__all__) <= {"LinAlgError"}


def test_the_rest_of_numpy_linalg(rng):
    def rest(a, b, t):
        la, u, v = np.linalg, a[:, :3], a[:, 1:]
        return [
            *la.lstsq(b, a),
            *la.lstsq(b.T, a[0, :2]),
            *(la.matrix_rank(x) for x in (a, b @ b.T, a[0], a * 0)),
            *(la.multi_dot([a[0], a, a, b]), la.tensorsolve(t, b[:2]), la.tensorinv(t), la.tensordot(t, t)),
            *(la.cross(u, v), la.cross(u.T, v.T, axis=0), la.outer(a[0], b[0]), la.vecdot(a, a[0])),
            *(la.trace(t, offset=1), la.diagonal(t), la.matrix_transpose(t), la.matmul(a, b)),
            *(la.vector_norm(t, axis=(0, 2), keepdims=True, ord=3), la.norm(a, 2)),
            *(condition(la, a, 1), la.cond(a, -2)),
            la.pinv(b @ b.T.conj(), 1e-10, hermitian=True),
        ]

    a, b = operands(rng, 4, np.complex128)
    point = a, b, regular(a).reshape(2, 2, 2, 2)
    assert_agree(od.jit(rest)(*point), rest(*point))


def test_the_rest_of_scipy_linalg(rng):
    def rest(la, a, b):
        return [
            la.solve_banded((1, 2), a[:4] + np.array([[0], [0], [6], [0]]), b),
            *(la.inv(regular(a)), la.det(a), la.norm(a, 1), la.cholesky(definite(a), True), la.lu_factor(a)[1]),
            *(la.eigvalsh(a, definite(a), type=kind, subset_by_index=(1, 3)) for kind in (1, 2, 3)),
            *(la.svd(b)[1], *la.qr(b), *la.qr(b, mode="economic"), *la.qr(b, mode="r")),
            *(la.solve(regular(a), b, transposed=True), la.solve(regular(a), b, assume_a="her")),
            *(la.block_diag(a, b[0], b), la.toeplitz(a[0]), la.toeplitz(a[0], b[1])),
        ]

    point = operands(rng, 5, np.float64)
    assert_agree(od.jit(lambda a, b: rest(compiled, a, b))(*point), rest(scipy.linalg, *point))


def test_eigenvalues_come_in_numpys_order_and_fit_their_vectors(rng):
    a = normal(rng, (7, 7))
    values, vectors = od.linalg.eig(a)
    assert_agree([values, a @ vectors], [np.linalg.eig(a)[0], vectors * values])


@pytest.mark.parametrize("shape", [(0, 0), (0, 3, 3), (2, 0, 0), (1, 1)])
def test_empty_and_single(shape):
    def everything(a):
        la = np.linalg
        return [la.cholesky(a), la.inv(a), la.det(a), *la.slogdet(a), *la.eigh(a), *la.svd(a), *la.qr(a), la.pinv(a)]

    assert_agree(od.jit(everything)(np.full(shape, 4.0)), everything(np.full(shape, 4.0)))


@pytest.mark.parametrize("scale", [1e-9, 0.5, 40.0])
def test_expm_of_a_rotation_and_of_a_shear(scale):
    cos, sin = np.cos(scale), np.sin(scale)
    exponential = od.jit(compiled.expm)
    expected = [[[cos, -sin], [sin, cos]], [[np.e, 1e8 * scale * np.sinh(1)], [0, 1 / np.e]]]
    assert_agree(exponential(np.array([[[0, -scale], [scale, 0]], [[1, 1e8 * scale], [0, -1]]])), expected)


def test_expm_keeps_the_slow_rate_of_a_decay_chain():
    def daughter(rate):
        chain = od.numpy.array([[-1e16, 0], [1e16, -rate]])
        return compiled.expm(od.stack([chain, chain.T]))[:, 1, 1].mean() + compiled.expm(chain)[1, 0]

    np.testing.assert_allclose(od.jit(od.value_and_grad(daughter))(1.0), [2 / np.e, -2 / np.e], 1e-13)


def test_a_badly_conditioned_fit_has_a_small_residual():
    t = np.linspace(0, 1, 40)
    basis, y = np.vander(t, 15), np.exp(t)
    for fit in od.jit(lambda t, basis, y: [np.linalg.lstsq(basis, y)[0], np.polyfit(t, y, 14)])(t, basis, y):
        np.testing.assert_allclose(basis @ fit, y, 1e-12)


def test_plain_values_reach_scipy_itself():
    assert np.array_equal(compiled.hilbert(2), scipy.linalg.hilbert(2))
    assert compiled.sqrtm(np.array([[-4.0]])) == [[2j]]


def test_explain_names_a_library_call():
    assert "syevd, a library call" in od.jit(np.linalg.eigvalsh, device="cuda").lower(np.eye(3)).explain()


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_triangular_solves_of_several_blocks(dtype, rng):
    def all_ways(la, a, b):
        return [la.solve_triangular(a, b, *x) for x in itertools.product("NTC", (False, True), (False, True))]

    function = od.jit(partial(all_ways, compiled), dynamic=True)
    for size, columns in ((32, 3), (33, 1), (128, 5), (211, 40)):
        a, b = (
            normal(rng, (size, size), dtype) / size + 2 * np.eye(size, dtype=dtype),
            normal(rng, (size, columns), dtype),
        )
        assert_agree(function(a, b), all_ways(scipy.linalg, a, b))


def test_a_stack_of_any_length_keeps_its_matrices_apart(rng):
    def both(a, b):
        return [np.linalg.solve(a, b), np.linalg.cholesky(a @ a.mT)]

    for count in (2, 8, 4099):
        a, b = normal(rng, (count, 3, 3)) / 4 + 2 * np.eye(3), normal(rng, (count, 3, 3))
        assert_agree(od.jit(both)(a, b), both(a, b))


def test_small_determinants_whose_terms_cancel_or_leave_the_range(rng):
    plain = normal(rng, (40, 3, 3))
    nearly_flat = 1 + np.eye(3) * 2.0**-30  # its terms are 2 ** 60 times the determinant
    graded = [plain[0] * np.array(x)[:, None] for x in ([1e300, 1e-170, 1e-150], [1e-300, 1e170, 1e160])]
    matrices = np.array([nearly_flat, *graded, *plain])
    with mpmath.workprec(4000):
        exact = [float(mpmath.det(mpmath.matrix(a.tolist()))) for a in matrices]
    found = od.linalg.det(matrices)
    np.testing.assert_allclose(found[1:], exact[1:], rtol=1e-13)
    np.testing.assert_allclose(found[0], exact[0], rtol=1e-8)
