"""The paths that only repeated calls, or large operands, take."""

import pickle
from collections import namedtuple

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

import opsdialect as od
from opsdialect._frontend.calling.executable import Executable

Pair = namedtuple("Pair", "left right")
MATRIX = np.arange(6.0).reshape(2, 3)


def warm(f, *args):
    for _ in range(3):
        result = f(*args)
    return result


def test_containers_come_back_alike():
    f = od.jit(lambda tree: {"sum": Pair(tree["x"] + tree["more"][0], None), "same": [tree["x"]]})
    result = warm(f, {"x": MATRIX, "more": (2, None)})
    assert type(result["sum"]) is Pair and result["sum"].right is None and type(result["same"]) is list
    assert_array_equal(result["sum"].left, MATRIX + 2)
    assert not np.shares_memory(result["same"][0], MATRIX)


def test_arguments_unlike_the_last_are_noticed():
    f, x = od.jit(lambda x, s: x * s), MATRIX.astype(np.float32)
    unlike = [(np.asfortranarray(x), 2), (x[::-1], 2), (x.astype(">f4"), 2), (x.T.copy(), 2), (x.view(np.int32), 1)]
    for y, s in [*unlike, (x, 0.5), (x, np.int64(2)), (x, 2**63), (x, 3)]:
        warm(f, x, 2)
        assert_array_equal(f(y, s), y * s, strict=True)
    with pytest.raises(TypeError, match="masked"):
        f(np.ma.array(x), 2)


def test_unpickled_arrays_go_straight_to_the_native_bridge():
    module = od.jit(lambda x: x * 2).lower(MATRIX)._module
    result, _ = Executable(module, "main").program.call(pickle.loads(pickle.dumps(MATRIX)))
    assert_array_equal(result, MATRIX * 2)


def test_patterns_that_stop_being_shared_are_noticed():
    f, A = od.jit(lambda A, B: A + B), od.asarray(sp.csr_array(MATRIX))
    warm(f, A, A)
    assert_array_equal(f(A, od.asarray(sp.csr_array(MATRIX[::-1]))).to_scipy().toarray(), MATRIX + MATRIX[::-1])


def test_a_dynamic_function_notices_another_rank():
    f = od.jit(lambda A: A.sum(axis=-1), dynamic=True)
    warm(f, od.asarray(sp.coo_array(MATRIX)))
    for dense in (MATRIX.T, MATRIX.reshape(1, 2, 3)):
        assert_array_equal(f(od.asarray(sp.coo_array(dense))), dense.sum(axis=-1), strict=True)


def test_captured_arrays_are_read_at_each_call():
    captured = np.ones(3)
    f = od.jit(lambda x: x * captured)
    warm(f, MATRIX)
    captured[1] = 5
    assert_array_equal(f(MATRIX), MATRIX * captured)


def test_a_change_anywhere_in_a_large_scipy_matrix_is_noticed():
    rows = 300_001
    A, x = sp.csr_array((np.ones(rows), np.zeros(rows, np.int32), np.arange(rows + 1)), (rows, 2)), np.array([1.0, 2.0])
    f = od.jit(lambda A, x: A @ x)
    for position in (0, rows // 2, -1):
        warm(f, A, x)
        A.indices[position] = 1
        assert_array_equal(f(A, x), A @ x)
    A.indices[-1] = 2
    with pytest.raises(ValueError, match=str(rows - 1)):
        f(A, x)


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_results_that_bypass_the_cache(dtype):
    rows = 26_000_000 // (1001 * np.dtype(dtype).itemsize)  # rows of odd length start at every alignment
    x = np.arange(rows * 1001).astype(dtype).reshape(rows, 1001)
    assert_array_equal(od.jit(lambda x: x - x[0])(x), x - x[0])


@pytest.mark.parametrize(("dtype", "columns"), [(np.float32, 256), (np.complex128, 17)])
def test_packed_products(rng, dtype, columns):
    x, y = (rng.integers(-4, 4, shape).astype(dtype) for shape in ((65, 33), (33, columns)))
    for product in od.jit(lambda x, y, flipped: (x @ y, x @ flipped.T))(x, y, y.T.copy()):
        assert_array_equal(product, x @ y)
