"""`load`: the functions of a `.mlir` file, called from Python and differentiated there."""

import numpy as np
import pytest
from support import ROOT, assert_close, assert_equal, normal, random_sparse, values_on, whole_numbers

import opsdialect as od

EXAMPLES = ROOT.parent / "shared" / "examples"

SOURCE = """
#CSR = #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>
!Matrix = tensor<?x?xf64, #CSR>

func.func private @squared(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = ops.multiply %x, %x : tensor<?xf32>
  func.return %y : tensor<?xf32>
}

func.func @energy(%x: tensor<?xf32>, %s: f64) -> tensor<f32> {
  %y = func.call @squared(%x) : (tensor<?xf32>) -> tensor<?xf32>
  %z = ops.multiply %y, %s : (tensor<?xf32>, f64) -> tensor<?xf32>
  %total = ops.sum %z : (tensor<?xf32>) -> tensor<f32>
  func.return %total : tensor<f32>
}

func.func @force(%x: tensor<?xf32>, %s: f64) -> tensor<?xf32> {
  %g = ops.grad @energy(%x, %s) wrt [0] : (tensor<?xf32>, f64) -> tensor<?xf32>
  func.return %g : tensor<?xf32>
}

func.func @add(%x: tensor<?xi8>, %y: tensor<?xi8>) -> tensor<?xi8> {
  %z = ops.add %x, %y : tensor<?xi8>
  func.return %z : tensor<?xi8>
}

func.func @dense(%a: !Matrix) -> tensor<?x?xf64> {
  %b = ops.to_dense %a : (!Matrix) -> tensor<?x?xf64>
  func.return %b : tensor<?x?xf64>
}

func.func @squares(%a: !Matrix) -> (!Matrix, tensor<?xf64>) {
  %b = ops.square %a : !Matrix
  %sums = ops.sum %b {axis = [0]} : (!Matrix) -> tensor<?xf64>
  func.return %b, %sums : !Matrix, tensor<?xf64>
}
"""


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    path = tmp_path_factory.mktemp("load") / "program.mlir"
    path.write_text(SOURCE)
    return od.load(path)


@pytest.mark.parametrize("size", [0, 1, 67, 100_003])
def test_one_function_serves_every_size(rng, module, size):
    x = whole_numbers(rng, size, np.float32)
    assert_equal(module.energy(x, 2.0), np.sum(x * x * 2))
    assert_equal(module.force(x, 2.0), 4 * x)


def test_sparse_arguments_are_converted_to_the_format_and_dtype(rng, module):
    matrix = random_sparse(rng, (7, 5), np.int32, "coo", draw=whole_numbers)
    squares, sums = module.squares(matrix)
    assert_equal(values_on(squares, matrix.tocsr()), matrix.data**2.0)
    assert_equal(sums, (matrix.toarray() ** 2.0).sum(0))


def test_loaded_functions_can_be_traced_and_differentiated(rng, module):
    x, matrix = np.array([1, -2], np.float32), random_sparse(rng, (4, 5), format="coo")
    dx, ds = od.grad(module.energy, (0, 1))(x, 3.0)
    assert_equal(dx, 6 * x)
    assert ds == 5
    assert_equal(od.jit(od.grad(lambda x: od.sum(module.force(x, 3.0))))(x), np.full(2, 6, np.float32))
    assert_equal(values_on(od.grad(lambda A: module.squares(A)[1].sum())(matrix), matrix), 2 * matrix.data)


def test_arguments_that_do_not_fit(module):
    x = np.ones(3, np.int8)
    with pytest.raises(TypeError, match="expected the arguments"):
        module.add(x)
    with pytest.raises(TypeError, match=r"argument 1 of add.*without loss"):
        module.add(x, x * 0.5)
    with pytest.raises(OverflowError, match="300"):
        module.add(x, np.full(3, 300))
    with pytest.raises(ValueError, match="argument 0 of add"):
        module.add(x[None], x)
    with pytest.raises(ValueError, match=r"program\.mlir:\d+"):
        module.add(x, x[:2])
    assert_equal(module.add(x, x), x + x)


def test_a_size_that_wraps_around_at_run_time(module):
    assert module.dense(od.sparse.coo([1.0], [[1], [0]], (2, 1))).tolist() == [[0], [1]]
    with pytest.raises(MemoryError):
        module.dense(od.sparse.coo([1.0], [[1], [2**50]], (4, 2**62)))


def test_only_public_functions_are_attributes(module):
    assert dir(module) == ["add", "dense", "energy", "force", "squares"]
    with pytest.raises(AttributeError, match="no public function @squared"):
        module.squared(1)


@pytest.mark.skipif(not EXAMPLES.is_dir(), reason="there is no shared folder beside the checkout")
def test_a_file_agrees_with_the_same_program_in_python(rng):
    matrix = random_sparse(rng, (30, 30), np.complex128, draw=lambda *args: normal(*args) * 60)
    value, slope = od.load(EXAMPLES / "wrapped_phase.mlir").main(matrix)
    traced = od.jit(od.value_and_grad(lambda A: od.sum(abs(od.sin(A / 100)) % 0.75)))(matrix)
    z = matrix.data / 100
    for total, gradient in ((value, slope), traced):
        assert_close(total, np.sum(abs(np.sin(z)) % 0.75), eps=64)
        assert_close(values_on(gradient, matrix), np.sign(np.sin(z)) * np.conj(np.cos(z)) / 100, eps=64)
