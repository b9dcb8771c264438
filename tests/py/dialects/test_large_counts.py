"""Counts, extents and indices near or beyond 64 bits give the right value or an error. They never wrap."""

import numpy as np
import pytest
import scipy.sparse
from support import assert_close, assert_equal

import opsdialect as od

HUGE = np.uint64(2**64 - 1)


def vast(values, side=2**32):
    """A COO array whose number of elements is 0 in 64 bits."""
    return od.asarray(scipy.sparse.coo_array((values, ([0, 5], [0, 7])), shape=(side, side)))


@pytest.mark.parametrize("dynamic", [False, True])
def test_reductions_see_the_absent_entries_of_a_vast_array(dynamic):
    folds = od.jit(lambda A: (od.min(A), od.max(-A), od.all(A), od.mean(A), od.var(A)), dynamic=dynamic)
    *exact, mean, variance = folds(vast([2.0, 3.0]))
    assert [od.prod(vast([2.0, 3.0])), *exact] == [0, 0, 0, False]
    assert_close(mean, 5 / 2.0**64)
    assert_close(variance, 13 / 2.0**64)


@pytest.mark.parametrize("function", [od.argmax, od.argmin, lambda A: od.reshape(A, (-1,))])
def test_a_flat_index_beyond_64_bits_is_refused(function):
    with pytest.raises(OverflowError):
        function(vast([2.0, 3.0]))


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("function", [lambda A: od.concat([A, A]), lambda A: od.pad(A, ((2**62, 0), (0, 0)))])
def test_extents_that_add_up_beyond_64_bits_are_refused(function, dynamic):
    with pytest.raises(OverflowError):
        od.jit(function, dynamic=dynamic)(vast([2.0, 3.0], 2**62))


def test_an_unsigned_bound_of_a_loop_is_not_taken_as_negative():
    count = od.jit(lambda lower, upper: od.fori_loop(lower, upper, lambda _, steps: steps + 1, 0))
    assert count(np.uint64(2), np.uint64(5)) == 3
    with pytest.raises(OverflowError, match=r"a bound must be below 2\*\*63"):
        count(np.uint64(0), HUGE)


def test_an_unsigned_limit_of_steps_is_no_limit():
    solve = od.jit(lambda A, b, steps: od.linalg.solve(A, b, method="cg", maxiter=steps))
    assert_close(solve(np.diag([2.0, 4.0]), np.ones(2), HUGE), np.array([0.5, 0.25]))


@pytest.mark.parametrize("shift", [2**63 - 1, -(2**63), 2**64 - 1])
def test_a_roll_by_any_integer(shift):
    x = np.arange(7.0)
    assert_equal(od.jit(lambda x: od.roll(x, shift))(x), np.roll(x, shift % 7))
