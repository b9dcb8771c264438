"""What `jit` takes and returns, and when it compiles."""

import collections
import gc

import numpy as np
import pytest
from support import assert_equal, assert_identical, normal, random_sparse, values_on

import opsdialect as od

Point = collections.namedtuple("Point", "x y")


def counting(function, **options):
    """The function under `jit`, and a list that grows each time it is traced."""
    traces = []

    def traced(*args, **kwargs):
        traces.append(None)
        return function(*args, **kwargs)

    return od.jit(traced, **options), traces


def test_containers_come_back_as_they_went_in():
    def f(tree, *, scale):
        return {"point": Point(tree[0]["a"] * scale, None), "rest": [tree[1].y + 1, ()]}

    result = od.jit(f)([{"a": np.arange(2.0)}, Point(None, 4)], scale=3)
    assert type(result["point"]) is Point
    assert (result["point"].x.tolist(), result["point"].y, result["rest"]) == ([0, 3], None, [5, ()])


def test_dicts_are_matched_by_key():
    subtract = od.jit(lambda d: d["a"] - d["b"])
    assert (subtract({"a": 5.0, "b": 1.0}), subtract({"b": 1.0, "a": 5.0})) == (4, 4)


def test_ordered_and_default_dicts_are_containers():
    gradient = od.grad(lambda d: d["a"] * d["b"])
    ordered = gradient(collections.OrderedDict(a=2.0, b=3.0))
    assert (type(ordered), ordered) == (collections.OrderedDict, {"a": 3, "b": 2})
    assert gradient(collections.defaultdict(float, a=2.0, b=3.0)) == {"a": 3, "b": 2}


def test_results_of_rank_zero_are_numpy_scalars():
    results = od.jit(lambda x, s: (x.sum(), s, 2, x.sum() > 0))(np.ones(3, np.float32), 1j)
    assert [type(result) for result in results] == [np.float32, np.complex128, np.int64, np.bool]
    assert results == (3, 1j, 2, True)


def test_a_function_may_take_or_return_nothing():
    assert od.jit(lambda: 1.5)() == 1.5
    assert od.jit(lambda x: None)(np.ones(2)) is None


def test_only_new_shapes_and_dtypes_trace_again():
    f, traces = counting(lambda x, s: x * s)
    assert [f(np.full(2, x), s).tolist() for x, s in ((1.0, 2.0), (3.0, -0.5))] == [[2, 2], [-1.5, -1.5]]
    assert len(traces) == 1
    for x, s in ((np.ones(3), 2.0), (np.ones(2, np.float32), 2.0), (np.ones(2, np.float32), np.float64(2))):
        assert_equal(f(x, s), x * s)
    assert len(traces) == 4


def test_a_python_scalar_is_not_taken_for_a_numpy_one():
    f, x = od.jit(lambda x, s: x * s), np.ones(2, np.int8)
    for s in (1, True, 1.0, np.int64(1), np.array(1), np.float32(1), 1 + 0j, 1):
        assert_equal(f(x, s), x * s, repr(s))


def test_a_new_pattern_reuses_the_code(rng):
    f, traces = counting(lambda A: (A * 2, A.sum(0)))
    for density in (0.2, 0.9, 0):
        matrix = random_sparse(rng, (8, 9), density=density)
        twice, sums = f(od.asarray(matrix))
        assert_equal(values_on(twice, matrix), matrix.data * 2)
        np.testing.assert_allclose(sums, matrix.sum(0), atol=1e-14)
    assert len(traces) == 1


def test_code_for_a_shared_pattern_is_not_used_for_distinct_ones(rng):
    a, b = random_sparse(rng, (8, 9)), random_sparse(rng, (8, 9))
    A, B, add = od.asarray(a), od.asarray(b), od.jit(lambda A, B: A + B)
    assert add(A, A.with_values(a.data)).pattern is A.pattern
    assert_equal(add(A, B).to_scipy().toarray(), (a + b).toarray())


def test_static_arguments_stay_python_values():
    f, traces = counting(lambda x, axis, mode: x.sum(axis) if mode == "sum" else -x, static_argnums=(1, -1))
    x = np.arange(6).reshape(2, 3)
    assert [f(x, axis, "sum").tolist() for axis in (0, 1, 0)] == [[3, 5, 7], [3, 12], [3, 5, 7]]
    assert_equal(f(x, None, "negate"), -x)
    assert len(traces) == 3


def test_static_arguments_that_only_compare_equal_are_kept_apart():
    f, x = od.jit(lambda x, s: x * s, static_argnums=1), np.ones(1, np.int32)
    for s in (0, 0.0, -0.0, False):
        assert_identical(f(x, s), x * s)


def test_a_static_argument_may_be_passed_by_name():
    f = od.jit(lambda x, axis=None: x.sum(axis), static_argnums=1)
    x = np.arange(6).reshape(2, 3)
    assert [f(x, axis=0).tolist(), f(x, axis=1).tolist(), f(x, 0).tolist(), f(x)] == [[3, 5, 7], [3, 12], [3, 5, 7], 15]


def test_captured_arrays_are_read_at_each_call(rng):
    weights, matrix = np.ones(3), random_sparse(rng, (3, 3), density=1)
    f, traces = counting(lambda x: od.sum(od.multiply(matrix, x)) + od.sum(x * weights))
    matrix.data[:] = 1
    assert f(2.0) == 24
    weights[:], matrix.data[:] = 10, 0
    assert (f(2.0), len(traces)) == (60, 1)
    weights.shape = (3, 1)
    with pytest.raises(ValueError, match="captured array has changed"):
        f(2.0)


def test_functions_with_equal_code_keep_their_own_captures():
    def scaled_by(weights):
        return od.jit(lambda x: x * weights)

    functions = [scaled_by(np.full(2, value)) for value in (2.0, 3.0)]
    gc.collect()
    assert [f(1.0).tolist() for f in functions] == [[2, 2], [3, 3]]


def test_results_share_no_memory(rng):
    x, captured, matrix = np.arange(70.0), np.ones(70), random_sparse(rng, (9, 9))
    before = x.copy(), matrix.data.copy()

    def f(x, A):
        twice = x * 2
        return x, x, x * 1, x.real, twice, twice, captured, A.values, A, A.with_values(A.values)

    compiled = od.jit(f)
    results = [*compiled(x, matrix), *compiled(x, matrix)]
    arrays = [x, captured, matrix.data, *(r.values if isinstance(r, od.SparseArray) else r for r in results)]
    for n, array in enumerate(arrays):
        assert not any(np.shares_memory(array, other) for other in arrays[:n]), n
    for result in results[:8]:
        result[...] = -1
    assert_equal(x, before[0])
    assert_equal(matrix.data, before[1])


def test_arguments_of_any_layout(rng):
    base, f = normal(rng, (12, 14)), od.jit(lambda x: x * 2)
    unaligned = np.ndarray((6, 7), np.float64, bytearray(6 * 7 * 8 + 1), offset=1)
    unaligned[...] = base[:6, :7]
    read_only = np.frombuffer(base[:6, :7].tobytes()).reshape(6, 7)
    views = [base[::2, ::-2], base[:7, :6].T, base[:6, :7], np.broadcast_to(base[0, :7], (6, 7))]
    others = [np.asfortranarray(read_only), read_only.astype(">f8"), read_only.view(np.recarray)]
    for n, x in enumerate([read_only, unaligned, *views, *others]):
        assert_equal(f(x), np.asarray(x) * 2, n)
    assert_equal(f(np.array(1 + 2j, ">c16")), np.complex128(2 + 4j))
    assert_equal(f(np.arange(3, dtype=np.longlong)), np.array([0, 2, 4]))


def _unaligned(x):
    moved = np.ndarray(x.shape, x.dtype, bytearray(x.nbytes + 1), offset=1)
    moved[...] = x
    return moved


LAYOUTS = {
    "strided": lambda x: np.stack([x, x + 1], -1)[..., 0],
    "reversed": lambda x: np.asarray(np.flip(np.flip(x).copy())),
    "broadcast": lambda x: np.broadcast_to(x[:1] if x.ndim else x, x.shape),
    "unaligned": _unaligned,
    "read-only": lambda x: np.frombuffer(x.tobytes(), x.dtype).reshape(x.shape),
    "swapped": lambda x: x.astype(x.dtype.newbyteorder()),
}


@pytest.mark.parametrize("shape", [(), (0, 3), (5, 19)])
def test_every_layout_amid_plain_calls(rng, shape):
    """Repeated calls take a shortcut, which must notice each change of layout."""
    f = od.jit(lambda *xs: [(x * 2, x.sum()) for x in xs])
    plain = [np.asarray(rng.integers(-9, 9, shape), dtype) for dtype in ("int16", "float32", "complex128")]
    for name, layout in LAYOUTS.items():
        for xs in (plain, plain, [layout(x) for x in plain]):
            for x, (twice, total) in zip(xs, f(*xs)):
                assert_equal(twice, x * 2, name)
                assert_equal(total, x.sum(), name)


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_the_parts_of_a_sparse_array_in_every_layout(layout):
    values, rows, columns = (layout(np.array(x)) for x in ([1.0, 2.0, 4.0], [2, 0, 1], [1, 1, 0]))
    expected = np.zeros((3, 2))
    np.add.at(expected, (rows, columns), values)
    assert_equal(od.sparse.coo(values, (rows, columns), (3, 2)).to_dense(), expected)


def test_jit_nests_and_decorates_methods():
    class Model:
        scale = 3.0

        @od.jit
        def square(x):
            return x * x

        def loss(self, x):
            return Model.square(x) * self.scale

        compiled = od.jit(loss, static_argnums=0)

    assert Model().compiled(2.0) == 12
    assert od.jit(od.grad(Model().compiled))(2.0) == 12


def test_a_long_chain_compiles():
    def chain(x):
        for step in range(600):
            x = x * 0.5 + step
        return x

    assert_equal(od.jit(chain)(np.arange(3.0)), chain(np.arange(3.0)))


def test_every_level_can_be_printed():
    lowered = od.jit(lambda x: od.sum(x * x)).lower(np.ones(100, np.float32))
    for stage, marker in (("ops", "ops.sum"), ("prim", "prim.reduce"), ("kernel", "kernel."), ("loops", "scf.")):
        assert marker in lowered.mlir(stage)
    assert "ops.sum" in lowered.mlir()
    assert "define" in lowered.llvm()
    with pytest.raises(ValueError, match="loops"):
        lowered.mlir("linalg")
