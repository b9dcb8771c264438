"""Matrices from applications against SciPy. One function with run-time extents serves them all."""

import functools

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from formulas import assert_near
from support import ROOT, normal

import opsdialect as od

PATHS = sorted((ROOT.parent / "shared" / "data").glob("*.mtx.gz"))

SOURCE = """
!S = tensor<?x?x{element}, #sparse_tensor.encoding<{{ map = (d0, d1) -> ({levels}) }}>>
!M = tensor<?x?x{element}>
!V = tensor<?x{element}>
!R = tensor<?x?xf64, #sparse_tensor.encoding<{{ map = (d0, d1) -> ({levels}) }}>>

func.func @main(%a: !S, %b: !S, %x: !M, %y: !M, %v: !V, %rows: tensor<?xi64>)
    -> (!V, !M, !M, !V, !V, tensor<?xf64>, !S, !S, !S, !S, !S, !S, !R) {{
  %at = ops.transpose %a : !S
  %yt = ops.transpose %y : !M
  %spmv = ops.matmul %a, %v : (!S, !V) -> !V
  %spmm = ops.matmul %a, %y : (!S, !M) -> !M
  %back = ops.matmul %at, %x : (!S, !M) -> !M
  %sums = ops.sum %a {{axis = 0}} : (!S) -> !V
  %means = ops.mean %a {{axis = 1}} : (!S) -> !V
  %real = ops.real %a : (!S) -> !R
  %largest = ops.max %real {{axis = 1}} : (!R) -> tensor<?xf64>
  %outer = ops.matmul %x, %yt : !M
  %sddmm = ops.multiply %a, %outer : (!S, !M) -> !S
  %union = ops.subtract %a, %b : !S
  %both = ops.multiply %a, %b : !S
  %chosen = ops.getitem %a, %rows {{key = "?"}} : (!S, tensor<?xi64>) -> !S
  %window = ops.getitem %a {{key = "3:-2, ::-2"}} : !S
  %product = ops.matmul %chosen, %at : !S
  %softmax = ops.softmax %real : !R
  func.return %spmv, %spmm, %back, %sums, %means, %largest, %sddmm, %union, %both, %chosen, %window, %product, %softmax
    : !V, !M, !M, !V, !V, tensor<?xf64>, !S, !S, !S, !S, !S, !S, !R
}}
"""
LEVELS = {"csr": "d0 : dense, d1 : compressed", "coo": "d0 : compressed(nonunique), d1 : singleton"}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    @functools.cache
    def load(format, is_complex):
        path = tmp_path_factory.mktemp("collection") / "algebra.mlir"
        path.write_text(SOURCE.format(levels=LEVELS[format], element="complex<f64>" if is_complex else "f64"))
        return od.load(path).main

    return load


def softmax(A):
    rows, largest = A.tocoo().row, np.full(A.shape[0], -np.inf)
    np.maximum.at(largest, rows, A.data)
    weights = np.exp(A.data - largest[rows])
    return scipy.sparse.csr_array((weights / np.bincount(rows, weights)[rows], A.indices, A.indptr), A.shape)


@pytest.mark.skipif(not PATHS, reason="the collection of matrices is absent")
@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.name.split(".")[0])
def test_against_scipy(rng, program, path):
    A = scipy.sparse.csr_array(scipy.io.mmread(path, spmatrix=False)) * 1.0
    (m, n), (i, j) = A.shape, A.tocoo().coords
    B = A[:, np.roll(np.arange(n), 1)]
    x, y, v = (normal(rng, shape, A.dtype) for shape in ((m, 5), (n, 5), n))
    rows = rng.integers(-m, m, 300)
    sampled = scipy.sparse.csr_array((A.data * np.sum(x[i] * y[j], axis=1), (i, j)), A.shape)
    dense = [A @ v, A @ y, A.T @ x, A.sum(axis=0), A.mean(axis=1), A.real.max(axis=1).toarray()]
    sparse = [sampled, A - B, A * B, A[rows], A[3:-2, ::-2], A[rows] @ A.T, softmax(A.real)]
    for format in LEVELS:
        results = program(format, A.dtype.kind == "c")(A.asformat(format), B.asformat(format), x, y, v, rows)
        for number, (result, expected) in enumerate(zip(results, dense)):
            assert_near(result, expected, f"{format}, dense result {number}")
        for number, (result, expected) in enumerate(zip(results[len(dense) :], sparse, strict=True)):
            assert (result.format, result.dtype, result.shape) == (format, expected.dtype, expected.shape)
            error = np.abs((result.to_scipy() - expected).data).max(initial=0)
            assert error <= 1e-13 * np.abs(expected.data).max(initial=0), (format, number)
