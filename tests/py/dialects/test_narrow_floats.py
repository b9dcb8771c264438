"""float16 and bfloat16 are stored in 16 bits and computed in float32, by every kind of op."""

import subprocess
import sys

import numpy as np
import pytest
from ml_dtypes import bfloat16, finfo
from op_examples import accepts, call_of, draw
from references import REFERENCES
from support import DTYPES, FORMATS, assert_identical, random_sparse, whole_numbers

import opsdialect as od
from opsdialect._cli import run
from opsdialect.dialects.ops.declare import DECLARATIONS

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
both_dtypes = pytest.mark.parametrize("dtype", [np.float16, bfloat16])


def every_value(dtype):
    return np.arange(2**16, dtype=np.uint16).view(dtype)


def wide(x):
    return np.asarray(x).astype(np.float32)


def assert_rounded(actual, expected, dtype, label=""):
    """`actual` is `expected`, rounded to `dtype`."""
    assert actual.dtype == dtype, label
    assert_identical(wide(actual), wide(np.asarray(expected).astype(dtype)), str(label))


def assert_within_a_step(actual, expected, dtype, label=""):
    assert actual.dtype == dtype, label
    limits = finfo(dtype)
    rounded = np.asarray(expected).astype(dtype)
    np.testing.assert_allclose(
        wide(actual), wide(rounded), float(limits.eps), float(limits.smallest_subnormal), err_msg=str(label)
    )


@both_dtypes
def test_every_value_widens_exactly_and_every_tie_rounds_to_even(dtype):
    x = every_value(dtype)
    bits = np.arange(np.array(np.inf, dtype).view(np.uint16) - 1, dtype=np.uint16)
    below, above = (part.view(dtype).astype(float) for part in (bits, bits + 1))
    tie, even = (below + above) / 2, np.where(bits % 2, above, below)

    def convert(x, *floats):
        return x.astype(np.float32), x.astype(np.float64), *(y.astype(dtype) for y in floats)

    nearly = [np.nextafter(tie, 0), tie, np.nextafter(tie, np.inf)]
    floats = [np.concatenate([*nearly, -tie]), wide(tie), wide(x), wide([np.finfo(np.float32).max])]
    single, double, *narrowed = od.jit(convert)(x, *floats)
    assert_identical(single, wide(x))
    assert_identical(double, x.astype(float))
    for got, true in zip(narrowed, [np.concatenate([below, even, above, -even]), even, x, [np.inf]], strict=True):
        assert_rounded(got, true, dtype)


def test_long_integers_are_rounded_once_to_bfloat16():
    tie = 2**60 + 2**52
    signed, unsigned = np.array([tie - 1, tie, tie + 1, -tie - 1, -tie, 257, -259]), np.uint64([8 * tie + 1, 2**64 - 1])
    got = od.jit(lambda *arrays: [x.astype(bfloat16) for x in arrays])(signed, unsigned)
    up = 2.0**60 + 2.0**53
    assert_rounded(got[0], [2.0**60, 2.0**60, up, -up, -(2.0**60), 256, -260], bfloat16)
    assert_rounded(got[1], [8 * up, 2.0**64], bfloat16)


def test_bfloat16_converts_to_and_from_every_dtype():
    x = np.array([0, 1, 3, 100], bfloat16)
    both_ways = od.jit(lambda x, others: ([x.astype(t) for t in DTYPES], [y.astype("bfloat16") for y in others]))
    others = [wide(x).astype(dtype) for dtype in DTYPES]
    for other, there, back in zip(others, *both_ways(x, others)):
        assert_identical(there, other)
        assert_rounded(back, other.real, bfloat16)


@both_dtypes
def test_functions_and_slopes_of_every_value(dtype):
    names, x = ["sqrt", "exp", "log", "sin", "tanh", "atan", "abs", "floor"], every_value(dtype)
    slopes = {"exp": np.exp, "sin": np.cos, "log": np.reciprocal, "tanh": lambda x: np.cosh(x) ** -2.0}

    def evaluate(x):
        gradients = [od.grad(lambda x, name=name: getattr(od, name)(x).sum())(x) for name in slopes]
        return [getattr(od, name)(x) for name in names], gradients

    values, gradients = od.jit(evaluate)(x)
    for name, value in zip(names, values):
        assert_within_a_step(value, REFERENCES[name].numpy(x.astype(float)), dtype, name)
    for (name, slope), gradient in zip(slopes.items(), gradients):
        assert_within_a_step(gradient, slope(x.astype(float)), dtype, name)


@both_dtypes
def test_arithmetic_rounds_after_each_op(dtype, rng):
    x = np.append(every_value(dtype), dtype(1))
    y = rng.permutation(x)

    def evaluate(x, y, s, module):
        arithmetic = [x + y, x - y, x * y, x / y, x % y, x // y, -x, x * y + x, x * s, 3 % x]
        return *arithmetic, module.where(x < y, x, y), x[::-2]

    results = od.jit(lambda x, y, s: evaluate(x, y, s, od))(x, y, 0.1)
    for position, (got, true) in enumerate(zip(results, evaluate(x, y, dtype(0.1), np))):
        assert_rounded(got, true, dtype, position)


@both_dtypes
def test_gradient_of_remainder(dtype, rng):
    x, y, g = (rng.normal(scale=scale, size=(37, 3)).astype(dtype) for scale in (50, 2, 1))

    def pull(x, y, g):
        return *od.vjp(od.remainder, x, y)[1](g), od.grad(lambda y: (x % y).sum())(y[0])

    for_x, for_y, for_row = od.jit(pull)(x, y, g)
    assert_rounded(for_x, g, dtype)
    assert_rounded(for_y, -wide(g) * (wide(x) // wide(y)), dtype)
    assert_rounded(for_row, -(wide(x) // wide(y[0])).sum(0), dtype)


@both_dtypes
def test_folds_accumulate_in_float32(dtype, rng):
    """In 16 bits, a sum of ones would stop at 256 or 2048."""
    ones, a, b = np.ones(6001, dtype), whole_numbers(rng, (5, 3001), float), whole_numbers(rng, (3001, 19), float)
    a[0], b[:, 0] = 1, 1

    def folds(ones, a, b, module):
        reductions = [ones.sum(), ones.mean(), a.sum(1), b.sum(0), a.max(1), b.min(), module.linalg.norm(ones)]
        return *reductions, ones @ ones, a @ b, a @ b[:, 0]

    results = od.jit(lambda *arrays: folds(*arrays, od))(ones, a.astype(dtype), b.astype(dtype))
    for position, (got, true) in enumerate(zip(results, folds(ones.astype(float), a, b, np))):
        assert_rounded(got, true, dtype, position)


@both_dtypes
def test_gradients_of_products_indexing_and_softmax(dtype, rng):
    a, b, rows = whole_numbers(rng, (4, 7), float), whole_numbers(rng, (7, 3), float), np.arange(6000) % 2

    def evaluate(a, b):
        gathered = od.grad(lambda a: a[rows].sum())(a)
        curvature = od.hvp(lambda a: (a * a * a).sum(), (a,), (a,))[0]
        return *od.grad(lambda a, b: (a @ b).sum(), (0, 1))(a, b), gathered, curvature, od.nn.softmax(a)

    *results, softmax = od.jit(evaluate)(a.astype(dtype), b.astype(dtype))
    ones, counts = np.ones((4, 3)), np.bincount(rows, minlength=4)[:, None] * np.ones(7)
    for position, (got, true) in enumerate(zip(results, [ones @ b.T, a.T @ ones, counts, 6 * a * a])):
        assert_rounded(got, true, dtype, position)
    assert_within_a_step(softmax, np.exp(a) / np.exp(a).sum(1, keepdims=True), dtype)


@both_dtypes
@pytest.mark.parametrize("format", FORMATS)
def test_sparse_arrays(dtype, format, rng):
    a, b = (random_sparse(rng, (9, 9), format=format, draw=whole_numbers) for _ in range(2))
    A, B = (od.asarray(m).with_values(m.data.astype(dtype)) for m in (a, b))
    x = whole_numbers(rng, (9, 5), float)

    def evaluate(A, B, x):
        sparse = [A % 2, A + B, A * B, A @ B, A.T, A * (x @ x.T), od.grad(lambda A: (A @ x).sum())(A)]
        return *(S.to_dense() for S in sparse), A @ x, A @ x[:, 0], A.sum(0), A.max(1), A * 2

    *results, doubled = od.jit(evaluate)(A, B, x.astype(dtype))
    stored = np.zeros(a.shape)
    stored[a.tocoo().coords] = 1
    a, b = a.toarray(), b.toarray()
    expected = [
        a % 2,
        a + b,
        a * b,
        a @ b,
        a.T,
        a * (x @ x.T),
        stored * x.sum(1),
        a @ x,
        a @ x[:, 0],
        a.sum(0),
        a.max(1),
    ]
    for position, (got, true) in enumerate(zip(results, expected, strict=True)):
        assert got.dtype == dtype
        np.testing.assert_array_equal(wide(got), true, str(position))
    assert_rounded(doubled.values, 2 * wide(A.values), dtype)
    np.testing.assert_array_equal(doubled.to_scipy().toarray(), wide(2 * a), strict=True)


@both_dtypes
def test_duplicates_are_summed_in_float32(dtype):
    values, coordinates = np.ones(3000, dtype), np.zeros((2, 3000), int)
    assert_rounded(od.sparse.coo(values, coordinates, (2, 2)).values, [3000], dtype)


@both_dtypes
def test_scalars_and_strided_or_swapped_arrays_cross_the_bridge(dtype):
    x, double = np.arange(8).astype(dtype), od.jit(lambda x: x + x)
    assert type(double(dtype(1.5))) is dtype
    assert double(dtype(1.5)) == 3
    assert_rounded(double(x[::2]), [0, 4, 8, 12], dtype)
    assert_rounded(double(x[:4].astype(x.dtype.newbyteorder())), [0, 2, 4, 6], dtype)


@pytest.mark.parametrize(("dtype", "name"), [(np.float16, "f16"), (bfloat16, "bf16")])
def test_files_and_the_command_line(dtype, name, tmp_path, capsys):
    path, x = tmp_path / "program.mlir", np.array([1, 2, -3, 0.25], dtype)
    tensor = f"tensor<4x{name}>"
    path.write_text(f"""
        func.func @main(%x: {tensor}, %s: {name}) -> {tensor} {{
          %c = ops.constant dense<[0.1, -0.0, 6.0e-8, 0x7F80]> : {tensor}
          %0 = ops.multiply %x, %c : {tensor}
          %1 = ops.multiply %0, %s : ({tensor}, {name}) -> {tensor}
          func.return %1 : {tensor}
        }}""")
    constant = np.append(np.array([0.1, -0.0, 6e-8], dtype), np.uint16([0x7F80]).view(dtype))
    expected = x * constant * dtype(2)
    for stage in ("ops", "prim"):
        path.write_text(od.load(path).main.lower().mlir(stage))
        assert_rounded(od.load(path).main(x, 2), expected, dtype, stage)

    np.save(tmp_path / "x.npy", x)
    run.main([str(path), str(tmp_path / "x.npy"), "2", "-o", str(tmp_path)])
    assert np.dtype(dtype).name in capsys.readouterr().out
    assert_identical(wide(np.load(tmp_path / "result0.npy")), wide(expected))


def result_dtypes(name, dtype, rng):
    call, data = call_of(name, dtype)
    found = []
    accepts(lambda *xs: found.extend(y.dtype.name for y in call(*xs)), *(draw(rng, x, dtype) for x in data))
    return found


@both_dtypes
def test_every_op_that_keeps_float32_keeps_the_narrow_dtype(dtype, rng):
    # Factors keep the precision that they are made in, and a LinearOperator has one of SciPy's dtypes.
    for name in DECLARATIONS.keys() - {"factor", "adjoint"}:
        expected = [np.dtype(dtype).name if x == "float32" else x for x in result_dtypes(name, np.float32, rng)]
        assert result_dtypes(name, dtype, rng) == expected, name


def test_ml_dtypes_is_imported_only_for_bfloat16():
    script = """if True:
        import sys, numpy as np, opsdialect as od, opsdialect._cli.opt, opsdialect._cli.run
        x = od.sum(np.ones(3, np.float16))
        assert "ml_dtypes" not in sys.modules
        assert od.astype(x, "bfloat16") == 3 and "ml_dtypes" in sys.modules
    """
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "ml_dtypes", None)
    with pytest.raises(TypeError, match=r"install opsdialect\[bfloat16\]"):
        od.astype(np.ones(2), "bfloat16")
