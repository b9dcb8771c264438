"""The order in which `einsum` multiplies, by the terms that its sums add and the sparse products that it forms."""

import math
import re
import string

import numpy as np
import pytest
from support import assert_equal, dense, random_sparse, whole_numbers

import opsdialect as od


def lowered(subscripts, *operands, **options):
    return od.jit(lambda *operands: od.einsum(subscripts, *operands), **options).lower(*operands).mlir("prim")


def summed_shapes(text):
    return [shape.split("x") for shape in re.findall(r"prim.reduce .*: \(tensor<([\d?x]+)xf64>\)", text)]


def terms_added(text):
    return sum(math.prod(map(int, shape)) for shape in summed_shapes(text))


def chain(extents):
    labels = string.ascii_letters[: len(extents)]
    subscripts = ",".join(labels[n : n + 2] for n in range(len(extents) - 1)) + f"->{labels[0]}{labels[-1]}"
    return subscripts, *(np.ones(extents[n : n + 2]) for n in range(len(extents) - 1))


@pytest.mark.parametrize(
    ("extents", "terms"),
    [
        ((1000, 10, 20, 100), 10 * 20 * 100 + 1000 * 10 * 100),
        ((300, 200, 20, 200, 300), 2 * 300 * 200 * 20 + 300 * 20 * 300),
        ((400, 30, 20, 40, 10), 20 * 40 * 10 + 30 * 20 * 10 + 400 * 30 * 10),
    ],
)
def test_a_short_chain_takes_the_fewest_terms(extents, terms):
    assert terms_added(lowered(*chain(extents))) == terms


def test_a_long_chain_starts_from_its_thin_end():
    assert terms_added(lowered(*chain((50,) * 30 + (2,)))) == 29 * 50 * 50 * 2


def test_a_network_of_many_terms_stays_narrow(rng):
    """The norm of a matrix product state, with its operands shuffled."""
    sites, bond = 12, 6
    upper, lower, legs = (string.ascii_letters[n * 13 :][:13] for n in range(3))
    labels = [row[n] + legs[n] + row[n + 1] for row in (upper, lower) for n in range(sites)]
    subscripts = ",".join(rng.permutation(labels)) + "->"
    operands = list(rng.random((2 * sites, bond, 2, bond)))
    assert terms_added(lowered(subscripts, *operands)) <= 2 * sites * 2 * bond**3
    np.testing.assert_allclose(od.einsum(subscripts, *operands), np.einsum(subscripts, *operands, optimize=True), 1e-12)


def test_run_time_extents_are_taken_to_be_large():
    M, v = np.ones((5, 5)), np.ones(5)
    assert max(map(len, summed_shapes(lowered("ij,jk,kl,l->i", M, M, M, v, dynamic=True)))) == 2


def test_a_chain_of_matmuls_keeps_its_order():
    M, v = np.ones((50, 50)), np.ones(50)
    assert terms_added(od.jit(lambda M, v: M @ M @ v).lower(M, v).mlir("prim")) == 50**3 + 50**2


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize(
    "formula", ["ij,jk,k->i ABv", "ij,jk,kl->il ABx", "i,ij,jk,kl,l vABAv", "ij,jk-> AB", "ij,jk,ki ABA", "ij,ji AB"]
)
def test_no_product_of_sparse_matrices_is_formed_needlessly(rng, formula, dynamic):
    subscripts, names = formula.split()
    A, B = (od.asarray(random_sparse(rng, (300, 300), density=0.02, draw=whole_numbers)) for _ in range(2))
    arrays = {"A": A, "B": B, "x": whole_numbers(rng, (300, 3), float), "v": whole_numbers(rng, 300, float)}
    operands = [arrays[name] for name in names]
    if not (dynamic and "x" in names):  # nothing says then that `x` is thin
        assert "prim.multiplied " not in lowered(subscripts, *operands, dynamic=dynamic)
    assert_equal(od.einsum(subscripts, *operands), np.einsum(subscripts, *map(dense, operands), optimize=True))


def test_sparse_factors_start_from_the_thin_end_and_keep_the_first_format(rng):
    A, B = (random_sparse(rng, (300, 300), float, format, 0.02, whole_numbers) for format in ("coo", "csr"))
    C = random_sparse(rng, (300, 2), draw=whole_numbers)
    assert re.findall(r"multiplied .*<(\d+, \d+)>$", lowered("ij,jk,kl->il", A, B, C), re.MULTILINE) == ["300, 2"] * 2
    result = od.einsum("ij,jk,kl->il", A, B, C)
    assert result.format == "coo"
    assert_equal(dense(result), dense(A @ B @ C))


def test_dense_factors_meet_before_they_are_gathered(rng):
    A, x, W = od.sparse.eye(500), rng.normal(size=(500, 8)), rng.normal(size=(8, 8))
    assert summed_shapes(lowered("ij,ik,kl,jl->ij", A, x, W, x)) == [["500", "8", "8"], ["?", "8"]]
    np.testing.assert_allclose(od.einsum("ij,ik,kl,jl->ij", A, x, W, x).values, ((x @ W) * x).sum(1), 1e-12)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_a_sparse_tensor_meets_its_factors_at_the_entries(rng, emulated, device):
    n, places = 100_000, rng.integers(100_000, size=(3, 50))
    T, U = od.sparse.coo(np.ones(50), places, (n, n, n)), whole_numbers(rng, (n, 2), float)
    expected = np.zeros((n, 2))
    np.add.at(expected, places[2], U[places[0]] * U[places[1]])
    assert_equal(od.jit(lambda T, U: od.einsum("ijk,ir,jr->kr", T, U, U), device=device)(T, U), expected)
