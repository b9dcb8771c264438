"""The pickles and `.mlir` files that version 0.1.0 wrote still open, and mean what they meant."""

import pickle
import pkgutil
import re
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import scipy.sparse
from released import functions, programs
from scipy import linalg, special

import opsdialect as od

STORED = Path(programs.__file__).parent
X, Y, M, N = (programs.ARGUMENTS[name] for name in "xyMN")


def dense(x):
    return np.asarray(x.to_dense() if isinstance(x, od.SparseArray) else x.toarray() if scipy.sparse.issparse(x) else x)


def assert_close(actual, expected, label=""):
    actual, expected = dense(actual), np.asarray(expected)
    # The iterative solves stop at a residual of 1e-10.
    tolerance = max(1e-9, 4 * float(np.finfo(expected.dtype).eps)) if expected.dtype.kind in "fc" else 0
    np.testing.assert_allclose(actual, expected, tolerance, tolerance / 1000, err_msg=str(label), strict=True)


@pytest.mark.parametrize(
    ("level", "name"),
    [*(("ops", name) for name in programs.PROGRAMS), *(("prim", name) for name in programs.AT_PRIM_LEVEL)],
)
def test_programs(level, name):
    program = programs.PROGRAMS[name]
    arguments = programs.arguments_of(program)
    if program.dynamic:  # other extents than those that were traced
        arguments = {name: x[:2] if x.ndim == 1 else x[:2, :2] for name, x in arguments.items()}
    results = od.load(STORED / level / f"{name}.mlir").main(*arguments.values())
    names = {name: x.toarray() if scipy.sparse.issparse(x) else x for name, x in arguments.items()}
    references = programs.evaluate(program, True, {"xp": np, "np": np, "special": special, "linalg": linalg, **names})
    for row, result, reference in zip(program.rows, results, references, strict=True):
        assert_close(result, reference, row)


@pytest.mark.parametrize("name", programs.PROGRAMS)
def test_the_generic_form_is_the_same_program(name):
    usual, generic = (od.load(STORED / form / f"{name}.mlir").main.lower().mlir() for form in ("ops", "generic"))
    assert generic == usual


def test_the_files_use_every_op_of_the_release():
    text = "".join(path.read_text() for path in STORED.glob("generic/*.mlir"))
    assert set(re.findall(r'"(ops\.\w+)"\(', text)) == set((STORED / "ops.txt").read_text().split())


@pytest.fixture(params=[2, 5])
def opened(request):
    return lambda kind: pickle.loads((STORED / "pickles" / f"{kind}.{request.param}.pickle").read_bytes())


def test_sparse_arrays(opened):
    arrays = opened("arrays")
    expected = {
        "csr": ("csr", M),
        "shared": ("csr", 2 * M),
        "coo": ("coo", (1j * M).astype(np.complex64)),
        "batched": ("coo", np.stack([M, M])),
        "batched csr": ("csr", np.stack([M, M])),
        "trailing": ("coo", M[..., None] * [1, 2]),
        "vector": ("coo", np.array([0, 7, 0], np.int8)),
        "empty": ("csr", np.zeros((2, 0), bool)),
        "bfloat16": ("csr", M.astype(ml_dtypes.bfloat16)),
        "first layout": ("csr", M),
    }
    assert arrays.keys() == expected.keys()
    for name, (format, array) in expected.items():
        assert arrays[name].format == format
        np.testing.assert_array_equal(arrays[name].to_dense(), array, name, strict=True)
    assert arrays["shared"].pattern is arrays["csr"].pattern


CALLS = {
    "jit": ([X], np.sum(X**3)),
    "static": ([X, 2], X**2),
    "dynamic": ([X], np.sum(X**3)),
    "cpu": ([X], np.sum(X**3)),
    "decorated": ([X], 2 * X),
    "partial": ([N], N.sum(axis=0)),
    "grad": ([X, Y], [Y * Y, 2 * X * Y]),
    "aux": ([X], [3 * X**2, 2 * X]),
    "vmap": ([N, Y], (Y * Y) @ N),
    "jacobian": ([X], np.diag(np.cos(X))),
    "hessian": ([X], np.diag(6 * X)),
    "checkpoint": ([X], np.sum(X**3)),
    "nested": ([N], 3 * N**2),
    "custom_vjp": ([X], X),
    "rule": ([X], np.diag(X)),
    "decorated rule": ([X], np.diag(X)),
}


def test_compiled_functions(opened):
    compiled = opened("compiled")
    for name, (arguments, expected) in CALLS.items():
        assert_close(compiled[name](*arguments), expected, name)
    assert_close(np.hstack(compiled["value_and_grad"](X)), [np.sum(X**3), *(3 * X**2)])
    assert compiled["decorated"] is functions.decorated
    assert "tensor<?xf64>" in compiled["dynamic"].lower(X).mlir()
    with pytest.raises(TypeError, match="no rule yet"):
        compiled["custom_vjp without a rule"](X)


def test_devices(opened, emulated):
    arrays, compiled = opened("on_device"), opened("compiled")
    assert isinstance(arrays["dense"], od.DeviceArray)
    assert_close(arrays["dense"], M)
    assert_close(arrays["sparse"], M)
    with pytest.raises(ValueError, match='device="cpu"'):
        compiled["cpu"](arrays["dense"])
    emulated.calls.clear()
    assert_close(compiled["cuda"](X), np.sum(X**3))
    assert emulated.calls


def test_loaded_files_errors_and_methods(opened):
    others = opened("others")
    assert others["module"].main is others["function"]
    assert_close(others["function"](X), np.sin(X))
    assert_close(others["gradient"](X), np.diag(np.cos(X)))
    assert_close(others["method"](), M)
    error = others["error"]
    assert (type(error), str(error), error.residual, error.steps) == (od.ConvergenceError, "no luck", 0.5, 7)
    assert isinstance(others["device error"], RuntimeError) and str(others["device error"]) == "no GPU"


def test_public_functions_and_classes(opened):
    public = opened("others")["public"]
    assert {"opsdialect.sin", "opsdialect.grad", "opsdialect.SparseArray", "opsdialect.random.split"} < public.keys()
    for name, function in public.items():
        assert function is pkgutil.resolve_name(name), name


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="cloudpickle stores the bytecode of one Python")
def test_a_lambda_from_cloudpickle():
    gradient = pickle.loads((STORED / "pickles" / "lambda.cloudpickle").read_bytes())
    assert_close(gradient(Y), 3 * np.maximum(Y, 0) ** 2)
