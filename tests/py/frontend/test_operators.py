"""Python's operators, with the scalar on either side, against NumPy's values and dtypes."""

import operator

import numpy as np
import pytest
from support import (
    DTYPES,
    FORMATS,
    INTEGERS,
    assert_close,
    assert_equal,
    assert_identical,
    dense,
    normal,
    random_sparse,
    repeated,
    values_on,
    whole_numbers,
)

import opsdialect as od

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

ARITHMETIC = [operator.add, operator.sub, operator.mul, operator.truediv, operator.floordiv, operator.mod]
ORDERINGS = [operator.lt, operator.le, operator.gt, operator.ge]
EQUALITIES = [operator.eq, operator.ne]
BITWISE = [operator.and_, operator.or_, operator.xor, operator.lshift, operator.rshift]
OPERATORS = [*ARITHMETIC, operator.pow, *ORDERINGS, *EQUALITIES, *BITWISE]


def edge_values(dtype):
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        negatives = [-1, -7, limits.min] if dtype.kind == "i" else []
        return np.array([0, 1, 2, 3, 7, 64, 100, limits.max, *negatives], dtype)
    if dtype.kind == "c":
        return np.array([1, 2j, 0.3 - 0.7j, -1.5 + 0.25j, 3], dtype)
    limits = np.finfo(dtype)
    sizes = np.array([0, limits.smallest_subnormal, 0.1, 1, 3, 6, 1234.5, limits.max, np.inf, np.nan], dtype)
    return np.concatenate([sizes, -sizes])


def check_against_numpy(operators, operands, pairs):
    """Every operator on each pair of positions among the operands, where NumPy has a result."""
    expected = {}
    for function in operators:
        for left, right in pairs:
            try:
                result = function(operands[left], operands[right])
            except (TypeError, ValueError):
                continue
            if function not in ORDERINGS or not any(np.iscomplexobj(operands[n]) for n in (left, right)):
                expected[function, left, right] = result
    results = od.jit(lambda *xs: [function(xs[left], xs[right]) for function, left, right in expected])(*operands)
    for ((function, left, right), wanted), result in zip(expected.items(), results, strict=True):
        label = f"{function.__name__} of operands {left} and {right}"
        if function is operator.pow or wanted.dtype.kind == "c":
            assert_close(result, wanted, label, eps=16)
        else:
            assert_identical(result, wanted, label)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_arrays_meet_each_other_and_python_scalars(dtype):
    values = edge_values(dtype)
    x, y = np.repeat(values, len(values)), np.tile(values, len(values))
    scalar = {"b": True, "i": 3, "u": 3, "f": 0.1, "c": 0.5 - 2j}[dtype.kind]
    operators = [f for f in OPERATORS if f is not operator.pow or dtype.kind != "b"]
    check_against_numpy(operators, (x, y, scalar), [(0, 1), (0, 2), (2, 0)])


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int32", "float32", "complex64"])
def test_python_scalars_promote_weakly_and_numpy_scalars_as_arrays(dtype):
    scalars = (True, 3, 0.1, 1 + 2j, np.int16(3), np.float64(0.1), np.array(2, np.float32))
    pairs = [pair for n in range(1, len(scalars) + 1) for pair in ((0, n), (n, 0))]
    check_against_numpy([operator.mul, operator.sub, operator.eq], (np.array([1, 3, 5], dtype), *scalars), pairs)


@pytest.mark.parametrize("dtype", ["int32", "uint8", "float32", "float64"])
def test_constant_scalars_are_not_simplified_inexactly(dtype):
    x = edge_values(np.dtype(dtype))
    constants = [0, 1, 2, 3] + {"u": [], "i": [-1, -4], "f": [-1, -0.0, 0.5, np.inf]}[x.dtype.kind]

    def all_results(x):
        return [f(*pair) for f in ARITHMETIC for c in constants for pair in ((x, c), (c, x))]

    for n, (result, expected) in enumerate(zip(od.jit(all_results)(x), all_results(x), strict=True)):
        assert_identical(result, expected, f"result {n}")


def test_every_pair_of_dtypes_promotes_as_in_numpy():
    arrays = [np.ones(1, dtype) for dtype in DTYPES]
    pairs = [(left, right) for left in range(len(arrays)) for right in range(len(arrays))]
    traced = []
    od.jit(lambda *xs: traced.extend((xs[a] + xs[b]).dtype for a, b in pairs)).lower(*arrays)
    assert traced == [(arrays[a] + arrays[b]).dtype for a, b in pairs]


def test_signed_and_unsigned_integers_compare_exactly():
    signed, unsigned = np.array([-1, 2**63 - 1, 2**62 + 1]), np.array([2**64 - 1, 2**63, 2**62 + 1], np.uint64)
    operands = (signed, unsigned, np.array([0, 200, 255], np.uint8), -1, 300)
    check_against_numpy(ORDERINGS + EQUALITIES, operands, [(0, 1), (1, 0), (2, 3), (4, 2), (1, 3)])


def test_unary_operators():
    arrays = [edge_values(np.dtype(dtype)) for dtype in ("int8", "uint32", "int64", "float16", "float64")]

    def all_results(*xs):
        return [f(x) for x in xs for f in (operator.neg, operator.pos, abs)] + [~x for x in xs[:3]]

    for result, expected in zip(od.jit(all_results)(*arrays), all_results(*arrays), strict=True):
        assert_identical(result, expected)


def test_a_python_scalar_is_converted_once():
    assert_equal(od.multiply(repeated([1]), 2**53 + 1), repeated([2**53 + 1]))
    assert_equal(od.divide(repeated([5.0]), 3), repeated([1.6666666666666667]))
    assert_equal(od.jit(lambda x: x / 3)(repeated([5.0])), repeated([1.6666666666666667]))
    assert_equal(od.add(np.zeros(1, np.uint64), 2**64 - 1), np.array([2**64 - 1], np.uint64))
    assert_equal(od.add(np.zeros(1), 10**30), np.array([1e30]))


@pytest.mark.parametrize("scalar", [300, -1])
def test_a_python_integer_out_of_range_raises(scalar):
    x = np.ones(3, np.uint8)
    for call in (lambda: od.add(x, scalar), lambda: od.jit(lambda x: x + scalar)(x)):
        with pytest.raises(OverflowError, match="uint8"):
            call()


def test_integer_traps():
    assert_equal(od.remainder(repeated([-(2**63), 5]), repeated([-1, 0])), repeated([0, 0]))
    with pytest.raises(ValueError, match="negative integer powers"):
        od.pow(repeated([2], np.int32), -1)


def test_integer_powers_wrap_around():
    bases = [edge_values(dtype)[:, None] for dtype in INTEGERS[::3]]
    exponents = [np.array([0, 1, 2, 5, 63, 100], x.dtype) for x in bases]
    for result, x, y in zip(od.jit(lambda xs, ys: list(map(od.pow, xs, ys)))(bases, exponents), bases, exponents):
        assert_equal(result, x**y)


def test_broadcasting_and_where(rng):
    shapes = [((3, 1, 5), (19, 1)), ((), (17,)), ((1,), (1, 1)), ((0, 3), (1, 3)), ((33, 1), (1, 65)), ((2, 3), (3,))]
    pairs = [(normal(rng, left), normal(rng, right, np.float32)) for left, right in shapes]
    results = od.jit(lambda pairs: [od.where(x > y, x - y, 0) for x, y in pairs])(pairs)
    for result, (x, y) in zip(results, pairs):
        assert_identical(result, np.where(x > y, x - y, 0))


def test_a_real_factor_scales_each_part():
    assert_identical(od.multiply(repeated([complex(np.inf, 1)]), 2.0), repeated([complex(np.inf, 2)]))


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("dtype", ["int32", "float32"])
def test_sparse_arrays_with_scalars_act_on_the_stored_entries(rng, format, dtype):
    matrix = random_sparse(rng, (13, 17), dtype, format, draw=whole_numbers)

    def all_results(A, s):
        return [A * s, s * A, A / s, A // s, A % s, A**2, -A, abs(A), A * np.inf, A / 0, s < A, s < A, A != 0, s == A]

    results = od.jit(all_results)(od.asarray(matrix), 2)
    for n, (result, expected) in enumerate(zip(results, all_results(matrix.data, 2), strict=True)):
        assert_identical(values_on(result, matrix), expected, f"result {n}")


def test_sparse_operators_work_outside_jit(rng):
    matrix = random_sparse(rng, (5, 4), np.complex64)
    A = od.asarray(matrix)
    assert_identical(values_on(np.float32(2) * A, matrix), matrix.data * 2)
    assert_identical(values_on(A / 4, matrix), matrix.data / 4)


@pytest.mark.parametrize(
    "expression",
    [
        lambda A: A + 1,
        lambda A: 0 + A,
        lambda A: A - 1.0,
        lambda A: 2 / A,
        lambda A: 2 // A,
        lambda A: 2 % A,
        lambda A: 2**A,
        od.cos,
        od.exp,
        od.log,
    ],
)
def test_what_would_fill_a_sparse_array_raises(rng, expression):
    with pytest.raises(TypeError, match=r"A\.map\(f\).*A\.to_dense\(\)"):
        expression(od.asarray(random_sparse(rng, (3, 3))))


@pytest.mark.parametrize(("function", "good", "bad"), [(operator.pow, 3.0, 0.0), (operator.gt, 0.0, -1.0)])
def test_zero_must_map_to_zero_at_each_call(rng, function, good, bad):
    matrix, compiled = random_sparse(rng, (6, 6)), od.jit(function)
    with pytest.raises(ValueError, match="zero does not map to zero"):
        compiled(matrix, bad)
    assert_close(values_on(compiled(matrix, good), matrix), function(matrix.data, good))


def test_sparse_arrays_meet_sparse_and_dense_ones(rng):
    A, B = (random_sparse(rng, (9, 11), format=format) for format in FORMATS)
    x, a, b = normal(rng, (9, 11)), A.toarray(), B.toarray()
    total, difference, product, scaled, mixed = od.jit(lambda A, B, x: (A + B, B - A, A * B, A * x, A + x))(A, B, x)
    for result, expected in ((total, a + b), (difference, b - a), (product, a * b), (scaled, a * x)):
        assert_equal(dense(result), expected)
        assert result.nnz == np.count_nonzero(expected)
    assert (total.format, difference.format) == ("csr", "coo")
    assert_equal(mixed, a + x)


def test_a_sparse_operand_broadcasts():
    column = od.sparse.csr([2, 3], [0, 0], [0, 1, 2], (2, 1))
    assert_equal(dense(column * np.array([[1, 10]])), np.array([[2, 20], [3, 30]]))
