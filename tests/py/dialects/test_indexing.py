"""`x[key]` and `x.at[key]` against NumPy, for dense and sparse arrays."""

import numpy as np
import pytest
from formulas import assert_canonical, check_derivatives, name_of, random_array
from support import assert_equal, assert_identical, dense, normal, whole_numbers

import opsdialect as od

s_, ROWS = np.s_, np.array([3, 0, -1, 3], np.int32)
COMMON_KEYS = [
    s_[-1],
    s_[1, 2, 3],
    s_[1:100, ::-2],
    s_[3:1],
    s_[1 :: 2**70, :: -(2**70)],
    s_[..., None, 2],
    s_[ROWS],
    s_[:, np.uint8([[4, 0], [1, 1]])],
    s_[1, :, ROWS],
    s_[np.array([True, False, True, True])],
    s_[[]],
    s_[ROWS, ROWS[::-1], ROWS],
    np.ix_([2, 0], [1, 1, 4]),
]
KEYS = [*COMMON_KEYS, s_[ROWS, :, ROWS], s_[:, np.eye(5, 6, dtype=bool)]]


def test_dense_keys(rng):
    x = normal(rng, (4, 5, 6))
    for key, result in zip(KEYS, od.jit(lambda x: [x[k] for k in KEYS])(x)):
        assert_equal(result, x[key], key)


def test_sparse_keys(rng):
    A = random_array(rng, (4, 5, 6), format="csr")
    for key, result in zip(COMMON_KEYS, od.jit(lambda A: [A[k] for k in COMMON_KEYS])(A)):
        assert_equal(dense(result), dense(A)[key], key)
        if isinstance(result, od.SparseArray):
            assert_canonical(result)


def test_updates_add_every_duplicate_and_set_the_last(rng):
    x = whole_numbers(rng, (4, 5, 6), float)
    updates = [whole_numbers(rng, x[key].shape, float) for key in KEYS]
    update = od.jit(lambda x, updates: [(x.at[key].add(v), x.at[key].set(v)) for key, v in zip(KEYS, updates)])
    for key, v, (added, replaced) in zip(KEYS, updates, update(x, updates)):
        expected = x.copy()
        np.add.at(expected, key, v)
        assert_equal(added, expected, key)
        expected[key] = v
        assert_equal(replaced, expected, key)


def test_an_update_leaves_the_rest_as_it_is():
    x = np.array([-0.0, np.inf, 0.0, 1])
    assert_identical(od.at(x)[[3, 3]].add(2), [-0.0, np.inf, 0.0, 5])
    assert x[3] == 1


def added(xp, x, rows, v):
    if not isinstance(x, np.ndarray):
        return x.at[rows].add(v)
    result = x.copy()
    xp.add.at(result, rows, v)
    return result


def replaced(x, rows, v):
    if not isinstance(x, np.ndarray):
        return x.at[rows, ::-1].set(v)
    result = x.copy()
    result[rows, ::-1] = v
    return result


DIFFERENTIATED = [
    lambda x, rows: x[rows, 1:],
    lambda x, rows: x[rows, rows],
    lambda xp, x, rows, v: added(xp, x, rows, v),
    lambda x, rows, v: replaced(x, rows, v),
    lambda A, rows: A[rows, rows[::-1]],
]


@pytest.mark.parametrize("formula", DIFFERENTIATED, ids=name_of)
def test_derivatives(rng, formula):
    given = {"x": normal(rng, (4, 5), complex), "v": normal(rng, (4, 5)), "rows": ROWS}
    check_derivatives(rng, formula, {**given, "A": random_array(rng, (4, 5), density=0.8)})


def test_an_unused_element_gets_no_false_nan():
    assert_equal(od.grad(lambda x: od.sqrt(x)[1])(np.array([0.0, 4])), [0, 0.25])


INDEXERS = [
    lambda x, A, i: x[i],
    lambda x, A, i: x[i[1]],
    lambda x, A, i: x.at[i].add(1),
    lambda x, A, i: x.at[:, i].set(1),
    lambda x, A, i: od.grad(lambda x: x[i].sum())(x),
    lambda x, A, i: A[i].to_dense(),
    lambda x, A, i: A[:, i].to_dense(),
    lambda x, A, i: A[i, i],
]


@pytest.mark.parametrize("indexer", INDEXERS, ids=name_of)
def test_an_index_out_of_range_raises_and_harms_nothing(rng, indexer):
    x, A, compiled = normal(rng, (4, 4)), random_array(rng, (4, 4), format="csr"), od.jit(indexer)
    before = compiled(x, A, np.array([0, -4]))
    for index in (4, -5, 2**32, 2**63 - 1, -(2**63)):
        with pytest.raises(IndexError, match=f"(?s)test_indexing.py:.*index {index} is out of bounds"):
            compiled(x, A, np.array([0, index]))
    assert_equal(compiled(x, A, np.array([0, -4])), before)


@pytest.mark.parametrize(
    "key", [4, s_[0, 0, 0], 1.0, "a", np.ones(3, bool), s_[[0, 1], [0, 1, 2]], np.uint64([2**64 - 1]), s_[..., ...]]
)
def test_keys_that_do_not_fit(rng, key):
    A = random_array(rng, (4, 4))
    for x in (A, dense(A)):
        with pytest.raises(IndexError):
            od.jit(lambda x: x[key])(x)


def test_an_empty_axis_cannot_be_indexed():
    with pytest.raises(IndexError):
        od.jit(lambda x, i: x[i])(np.ones((0, 3)), np.array([0]))


@pytest.mark.parametrize("dynamic", [False, True])
def test_the_gradient_of_a_mask_on_the_first_rows(dynamic):
    x = np.arange(24.0).reshape(6, 2, 2) % 5
    gradient = od.jit(od.grad(lambda x: od.sum(x[:3][x[:3] > 1] ** 2)), dynamic=dynamic)(x)
    np.testing.assert_array_equal(gradient, 2 * x * (x > 1) * (np.arange(6) < 3)[:, None, None])
