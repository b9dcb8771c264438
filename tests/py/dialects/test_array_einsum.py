"""`einsum`, `tensordot` and `outer` on dense and sparse operands, against NumPy."""

import math
import re

import numpy as np
import pytest
from array_cases import check_derivatives, check_values
from support import assert_equal, normal, random_sparse, whole_numbers

import opsdialect as od


def einsums(*formulas):
    """Each formula is the subscripts, and then the operands among a square `A` and `B`, a tall `x` and a vector `v`."""

    def case(subscripts, names):
        return lambda xp, *arrays: xp.einsum(subscripts, *(arrays["ABxv".index(name)] for name in names))

    return {formula: case(*formula.split()) for formula in formulas}


DENSE_RESULT = einsums("ij,jk Ax", "ii A", "ij->j A", "i,ij,j vAv", "ij,ik,jk->i Axx", "ij,jk,kl->li ABx")
DENSE_RESULT |= einsums("...j,j Av", "ij,k->i Av", "ij,ij AB", "ii,ij-> AB", "ij,jk,ki ABA") | {
    "tensordot": lambda xp, A, B, x, v: xp.tensordot(x, A, ([0], [1])),
    "tensordot of all": lambda xp, A, B, x, v: xp.tensordot(A, B),
}
SPARSE_RESULT = einsums("ii->i A", "ji A", "ij,ik,jk->ji Axx", "ij,jk->ikj Ax", "ij,ji->ij AB", "ij,kl->ikjl AB") | {
    "outer": lambda xp, A, B, x, v: xp.outer(A, v),
    "broadcast": lambda xp, A, B, x, v: xp.einsum("...i,...i->...i", A, v[None]),
}
EVERYTHING = DENSE_RESULT | SPARSE_RESULT


@pytest.mark.parametrize(("dtype", "dynamic"), [("bool", False), ("int8", False), ("complex64", True)])
def test_dense_values_and_dtypes(dtype, dynamic, rng):
    arrays = [whole_numbers(rng, shape, dtype) for shape in ((4, 4), (4, 4), (4, 2), (4,))]
    check_values(EVERYTHING, *arrays, dynamic=dynamic)


@pytest.mark.parametrize(("format", "both", "dynamic"), [("csr", False, True), ("coo", True, False)])
def test_sparse_operands(format, both, dynamic, rng):
    A, B = (od.asarray(random_sparse(rng, (4, 4), dtype, format, 0.6)) for dtype in (float, complex))
    arrays = A, B if both else B.to_dense(), normal(rng, (4, 2), np.float32), normal(rng, 4)
    results = check_values(EVERYTHING, *arrays, dynamic=dynamic)
    assert {name for name, result in results.items() if isinstance(result, od.SparseArray)} == set(SPARSE_RESULT)


@pytest.mark.parametrize("extent", [0, 1])
def test_empty_and_unit_extents(extent):
    square = np.full((extent, extent), 2.0)
    check_values(EVERYTHING, square, square, np.ones((extent, 2)), np.ones(extent))


@pytest.mark.parametrize("is_sparse", [False, True])
def test_derivatives(is_sparse, rng):
    A = od.asarray(random_sparse(rng, (3, 3), density=0.8)) if is_sparse else normal(rng, (3, 3), complex)
    others = [normal(rng, shape) for shape in ((3, 3), (3, 2), (3,))]
    check_derivatives(einsums("ij,ik,jk->i Axx", "ii,ij->j AA"), A, rng, *others)


def test_nothing_square_is_formed_beside_a_sparse_operand():
    n = 300_000
    A, x = od.sparse.eye(n, k=1), np.ones((n, 2))
    rows, entries = od.jit(lambda A, x: [od.einsum(f"ik,jk,ij->{kept}", x, x, A) for kept in ("i", "ij")])(A, x)
    assert_equal(rows, np.append(np.full(n - 1, 2.0), 0))
    assert_equal(entries.values, np.full(n - 1, 2.0))


def test_a_chain_is_contracted_from_its_thin_end():
    M, v = np.ones((50, 50)), np.ones(50)
    text = od.jit(lambda M, v: od.einsum("ij,jk,kl,l->i", M, M, M, v)).lower(M, v).mlir("prim")
    assert max(math.prod(map(int, shape.split("x"))) for shape in re.findall(r"tensor<([\dx]+)xf64", text)) == 2500


@pytest.mark.parametrize(
    ("subscripts", "message"),
    [
        ("ij,jk", "names 2 operands"),
        ("i", "do not fit an operand of 2 axes"),
        ("ii", "2 and 3 do not match"),
        ("ij->ii", "must be distinct"),
        ("ij->k", "an operand's too"),
        ("...j->j", "needs '...'"),
        ("i.j", "letters"),
    ],
)
def test_errors(subscripts, message):
    with pytest.raises(ValueError, match=message):
        od.einsum(subscripts, np.ones((2, 3)))
