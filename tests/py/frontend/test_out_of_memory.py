"""A `MemoryError` names the size that was asked for, and the line of the call."""

import re

import numpy as np
import pytest
import scipy.sparse.linalg

import opsdialect as od


def cube(x):
    return od.broadcast_to(x, x.shape * 3)


def assert_names(size, call):
    """`call` is a lambda of one line."""
    with pytest.raises(MemoryError) as caught:
        call()
    assert re.fullmatch(rf"{re.escape(__file__)}:{call.__code__.co_firstlineno}: [^:]*", str(caught.value))
    assert re.search(size, str(caught.value))


@pytest.mark.parametrize(
    ("length", "size"),
    [(2**17, "2,251,799,813,685,248 bytes"), (2**21, r"about 9.22e\+18 bytes"), (2**22, r"about 7.38e\+19 bytes")],
)
def test_under_jit(length, size):
    f, x = od.jit(cube, dynamic=True), np.ones(length, np.int8)
    assert_names(size, lambda: f(x))


def test_a_call_that_takes_the_shortcut():
    f, x = od.jit(cube, dynamic=True), np.ones(2**17, np.int8)
    for _ in range(3):
        f(x[:2])
    assert_names("2,251,799,813,685,248 bytes", lambda: f(x))


def test_an_op_by_itself():
    x = np.ones(2**23, np.int8)
    assert_names("562,949,953,421,312 bytes", lambda: od.add(x[:, None], x.astype(np.float64)))


def test_a_loaded_file(tmp_path):
    x = np.ones(2**17, np.int8)
    (tmp_path / "cube.mlir").write_text(od.jit(cube).lower(x).mlir("ops"))
    f = od.load(tmp_path / "cube.mlir").main
    assert_names("2,251,799,813,685,248 bytes", lambda: f(x))


def test_a_plan():
    A = od.asarray(scipy.sparse.coo_array(([1.0], ([0], [0])), shape=(1, 2)))
    f = od.jit(lambda A: od.broadcast_to(A, (2**46, 2)))
    assert_names("Unable to allocate 1.00 PiB", lambda: f(A))


def test_a_copy_of_an_argument():
    f, x = od.jit(od.sum), np.broadcast_to(1.0, 2**47)
    assert_names("Unable to allocate 1.00 PiB", lambda: f(x))


def test_on_a_gpu(emulated, monkeypatch):
    f, small, large = od.jit(cube, dynamic=True, device="cuda"), np.ones(1001, np.int8), np.ones(2**22, np.int8)
    assert_names(r"about 7.38e\+19 bytes", lambda: f(large))
    monkeypatch.setattr(emulated, "room", 1 << 20)
    assert_names("the GPU has no room for another 1,003,003,001 bytes", lambda: f(small))


@pytest.mark.parametrize("error", [MemoryError(), RuntimeError("SUPERLU_MALLOC fails for buf in intCalloc()")])
def test_lu_without_memory_is_not_called_singular(monkeypatch, error):
    def fail(matrix):
        raise error

    monkeypatch.setattr(scipy.sparse.linalg, "splu", fail)
    shift = scipy.sparse.csr_array(np.roll(np.eye(100), 1, axis=1))  # its pivots are far away, so it goes to SuperLU
    assert_names("LU factors of a sparse 100 x 100 matrix", lambda: od.linalg.solve(shift, np.ones(100)))
