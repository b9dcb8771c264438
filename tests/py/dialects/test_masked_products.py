"""A product of sparse matrices under a mask is computed only there, and equals the whole product there."""

import numpy as np
import pytest
import scipy.sparse
from support import assert_equal, dense, random_sparse, whole_numbers

import opsdialect as od
from opsdialect.runtime.patterns import products

SIZE = 40

FORMULAS = {
    "mask first": lambda M, A, B, x: M * (A @ B),
    "mask last": lambda M, A, B, x: (A @ B) * M,
    "triangles": lambda M, A, B, x: A * (A @ A),
    "elementwise": lambda M, A, B, x: M * (2 * (A @ B) ** 2 - abs(A @ B)),
    "scaled": lambda M, A, B, x: M * (x[:, None] * (A @ B) * x),
    "transposed": lambda M, A, B, x: M * (3 * (A @ B).T),
    "sum": lambda M, A, B, x: M * (A @ B + (B @ B).T - A),
    "flattened": lambda M, A, B, x: M.reshape(-1) * (A @ B).reshape(-1),
    "two masks": lambda M, A, B, x: B * (M * (A @ B)),
}


def with_hubs(rng, dtype=np.float64, format="csr"):
    """Some rows and columns are full, some are empty, and the others are short."""
    density = np.maximum(*np.meshgrid(*rng.choice([0.04, 1], (2, SIZE), p=[0.95, 0.05])))
    density[rng.integers(SIZE)] = 1
    density[rng.integers(SIZE)] = 0
    return od.asarray(random_sparse(rng, (SIZE, SIZE), dtype, format, density, whole_numbers))


def thin(rng, dtype=np.float64, format="csr"):
    return od.asarray(random_sparse(rng, (SIZE, SIZE), dtype, format, 0.05, whole_numbers))


def forms_a_whole_product(function, *arguments, **options):
    return "prim.multiplied " in od.jit(function, **options).lower(*arguments).mlir("prim")


def check_formulas(rng, **options):
    def everything(*operands):
        return [formula(*operands) for formula in FORMULAS.values()]

    assert not forms_a_whole_product(everything, thin(rng), thin(rng), thin(rng), np.ones(SIZE), **options)
    compiled = od.jit(everything, **options)
    empty = od.asarray(scipy.sparse.csr_array((SIZE, SIZE)))
    for makers in np.ndindex(3, 2, 2):
        matrices = [(thin, with_hubs, lambda rng: empty)[maker](rng) for maker in makers]
        x = whole_numbers(rng, SIZE, float)
        expected = everything(*map(dense, matrices), x)
        for name, result, wanted in zip(FORMULAS, compiled(*matrices, x), expected):
            assert_equal(dense(result), wanted, name)
        M, A, B = (dense(A.with_values(np.ones(A.nnz))) > 0 for A in matrices)
        patterns = {"mask first": M & (A @ B), "triangles": A & (A @ A), "sum": M & (A @ B | (B @ B).T | A)}
        results = dict(zip(FORMULAS, compiled(*matrices, x)))
        for name, wanted in patterns.items():
            np.testing.assert_array_equal(results[name].pattern.coordinates(), np.nonzero(wanted), name)


@pytest.mark.parametrize("dynamic", [False, True])
def test_values_and_patterns(rng, dynamic, monkeypatch):
    if dynamic:
        monkeypatch.setattr(products, "_FEWEST_TERMS_IN_A_BATCH", 1)
    check_formulas(rng, dynamic=dynamic)


def test_values_and_patterns_on_a_gpu(rng, gpu):
    check_formulas(rng, device="cuda")


@pytest.mark.parametrize("dtype", ["bool", "int8", "float32", "complex64"])
def test_other_ways_to_mask(rng, dtype):
    def function(xp, M, A, B):
        return [
            M * (A @ B),
            xp.logical_and(A @ B, M),
            xp.vdot(M, A @ B),
            xp.diagonal(A @ B, 1),
            xp.trace(A @ B, -2, 1, 0),
        ]

    matrices = thin(rng, dtype, "coo"), with_hubs(rng, dtype), with_hubs(rng, dtype, "coo")
    compiled = od.jit(lambda *matrices: function(od, *matrices))
    assert not forms_a_whole_product(compiled, *matrices)
    assert compiled(*matrices)[0].format == "coo"
    for result, expected in zip(compiled(*matrices), function(np, *map(dense, matrices)), strict=True):
        assert_equal(dense(result), expected)


def test_sample_keeps_the_whole_mask(rng):
    def function(M, A, B):
        return [od.sparse.sample(M, x) for x in (A @ B, -(A @ B), A @ B + np.zeros(SIZE), A)]

    M, A, B = with_hubs(rng), thin(rng), with_hubs(rng)
    assert not forms_a_whole_product(function, M, A, B)
    product, entries = dense(A) @ dense(B), tuple(M.pattern.coordinates())
    for result, expected in zip(od.jit(function)(M, A, B), (product, -product, product, dense(A))):
        assert result.pattern is M.pattern
        assert_equal(result.values, expected[entries])


def test_sample_beside_dense_trailing_axes(rng):
    M, x = od.sparse.coo(np.ones((2, 3)), [[0, 2]], (4, 3)), random_sparse(rng, (4, 3), density=0.6)
    assert_equal(od.sparse.sample(M, x).values, dense(x)[[0, 2]])


@pytest.mark.parametrize(
    "shapes", [[(3, 5, 7), (3, 5, 6), (3, 6, 7)], [(5, 7), (3, 5, 6), (6, 7)], [(5,), (5, 6), (6,)]]
)
def test_batches_and_vectors(rng, shapes):
    def function(M, A, B):
        return M * -(A @ B)

    arrays = [od.asarray(random_sparse(rng, shape, float, "coo", 0.4, whole_numbers)) for shape in shapes]
    assert not forms_a_whole_product(function, *arrays)
    assert_equal(dense(od.jit(function)(*arrays)), function(*map(dense, arrays)))


def test_the_bits_are_those_of_the_whole_product(rng):
    M, A, B = (A.with_values(rng.normal(size=A.nnz)) for A in (thin(rng), with_hubs(rng), with_hubs(rng)))
    assert_equal(od.jit(lambda M, A, B: M * (A @ B))(M, A, B).values, (M * (A @ B)).values)


def check_derivatives(rng, dtype, **options):
    def loss(M, A, B):
        return od.real(od.sum(M * (A @ B).T ** 2) + od.sum(od.sparse.sample(M, A @ B) ** 2))

    def both_orders(*matrices):
        return *od.grad(loss, (0, 1, 2))(*matrices), *od.hvp(loss, matrices, matrices)

    matrices = thin(rng, dtype), with_hubs(rng, dtype), with_hubs(rng, dtype)
    assert not forms_a_whole_product(both_orders, *matrices)
    M, A, B = map(dense, matrices)
    P, mask = A @ B, dense(matrices[0].with_values(np.ones(matrices[0].nnz)))
    # The two terms are homogeneous, of degrees 5 and 4, so their gradients change by 4 and 3 times themselves.
    expected = [
        slope.conj()
        for first, second in ((1, 1), (4, 3))
        for weights in [2 * P * (first * M.T + second * mask)]
        for slope in (first * P.T**2, weights @ B.T, A.T @ weights)
    ]
    for result, like, wanted in zip(od.jit(both_orders, **options)(*matrices), matrices * 2, expected, strict=True):
        assert_equal(result.values, wanted[tuple(like.pattern.coordinates())])


@pytest.mark.parametrize("dtype", [float, complex])
def test_derivatives(rng, dtype):
    check_derivatives(rng, dtype)


def test_derivatives_on_a_gpu(rng, gpu):
    check_derivatives(rng, float, device="cuda")


def test_a_derivative_for_the_product_itself(rng):
    M, A = with_hubs(rng), thin(rng)
    slope = od.jit(lambda M, A: od.grad(lambda P: od.sum(M * P))(A @ A))(M, A)
    assert_equal(slope.values, dense(M)[tuple((A @ A).pattern.coordinates())])


def test_plans_are_linear_in_the_terms_of_a_masked_sum(rng):
    def plans(terms):
        function = od.jit(lambda M, A, B: M * sum([B] * terms, A @ B))
        return function.lower(thin(rng), thin(rng), thin(rng)).mlir("prim").count("prim.union")

    assert plans(40) <= 4 * plans(10)
