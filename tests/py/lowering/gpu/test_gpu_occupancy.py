"""At a device's sizes, every large kernel has many blocks, products share their loads, and loops seldom wait."""

from functools import partial

import numpy as np
import pytest
import scipy.sparse
from census import count_launches, count_loads
from numpy.testing import assert_allclose
from support import assert_equal, from_benchmarks, random_sparse, whole_numbers

import opsdialect as od
from opsdialect._frontend.trees import flatten

workloads, ours, everyday, programs = map(
    from_benchmarks, ("workloads", "contestants.ours", "everyday.adapters.ours", "everyday.programs")
)

GPU_SCALE, MANY_POINTS, FEWEST_BLOCKS = 10, 1_000_000, 100
CASES = {case.name: case for case in workloads.CASES if case.row not in ("gcn_cora", "small_call")}


@pytest.fixture
def launches(emulated, monkeypatch):
    monkeypatch.setattr(od, "jit", partial(od.jit, device="cuda"))
    return count_launches(monkeypatch)


def assert_the_device_is_filled(launches):
    assert launches
    assert {x for x in launches if x.points >= MANY_POINTS and x.blocks < FEWEST_BLOCKS} == set()


@pytest.mark.parametrize("name", [pytest.param(x, marks=() if x == "cg" else pytest.mark.thorough) for x in CASES])
def test_the_kernels_of_the_benchmark(name, launches):
    case = CASES[name]
    for _, call in getattr(ours, case.workload)(*case.inputs(workloads.Settings(GPU_SCALE))):
        call()
    assert_the_device_is_filled(launches)


@pytest.mark.parametrize("name", programs.PROGRAMS)
@pytest.mark.sampled(12)
def test_the_everyday_programs(name, launches):
    program = programs.PROGRAMS[name]
    everyday.prepare(program, *program.inputs(GPU_SCALE))()
    assert_the_device_is_filled(launches)


@pytest.mark.parametrize("name", programs.PROGRAMS)
@pytest.mark.thorough
def test_the_everyday_programs_have_the_values_of_the_cpu(name, gpu, monkeypatch):
    """Which the benchmark compares with NumPy's."""
    program = programs.PROGRAMS[name]
    expected = flatten(everyday.prepare(program, *program.inputs(1e-5))())[0]
    monkeypatch.setattr(od, "jit", partial(od.jit, device="cuda"))
    for found, wanted in zip(flatten(everyday.prepare(program, *program.inputs(1e-5))())[0], expected, strict=True):
        assert_allclose(found, wanted, atol=np.max(abs(wanted)) * np.finfo(program.dtype).eps * 1000)


SHAPES = {
    "softmax of a few rows": (od.nn.softmax, [(16, 65_536)]),
    "softmax down a few columns": (lambda x: od.nn.softmax(x, axis=0), [(65_536, 16)]),
    "channels": (lambda x, w: x * w, [(2, 3, 512, 512), (3, 512, 512)]),
    "column sums": (lambda x: x.sum(axis=0), [(40, 30_000)]),
    "a vector times a matrix": (od.matmul, [(1000,), (1000, 1000)]),
    "a join of two rows": (lambda x, y: od.concat([x, y], axis=1), [(2, 600_000), (2, 600_000)]),
    "setting a few rows": (lambda x, y: od.at(x)[np.array([2, 0])].set(y[0]), [(3, 400_000), (2, 400_000)]),
    "adding to a few rows": (lambda x, y: od.at(x)[np.array([2, 0])].add(y), [(3, 600_000), (2, 600_000)]),
    "a tall product": (lambda x, y: x.T @ y, [(10_000, 32), (10_000, 32)]),
}


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("name", SHAPES)
def test_awkward_shapes(name, dynamic, launches):
    function, shapes = SHAPES[name]
    od.jit(function, dynamic=dynamic)(*(np.zeros(shape, np.float32) for shape in shapes))
    assert max(x.points for x in launches) >= MANY_POINTS
    assert_the_device_is_filled(launches)


@pytest.mark.parametrize("width", [1, 64, 256])
def test_a_sparse_product_of_a_million_points(width, launches, rng):
    rows = MANY_POINTS // width // 9
    od.jit(od.matmul)(scipy.sparse.csr_array(np.ones((rows, 10), np.float32)), np.zeros((10, width), np.float32))
    assert max(x.points for x in launches) >= MANY_POINTS
    assert_the_device_is_filled(launches)


@pytest.mark.parametrize("dynamic", [False, True])
def test_few_sparse_rows_of_many_columns_are_cut_into_strips(dynamic, gpu, rng):
    def products(A, x):
        y = A @ x
        return y, y.sum(axis=1), A.T @ y

    A, x = random_sparse(rng, (3, 40), np.float32, density=0.7, draw=whole_numbers), whole_numbers(rng, (40, 1101), "f")
    for pair in zip(od.jit(products, device="cuda", dynamic=dynamic)(A, x), products(A, x), strict=True):
        assert_equal(*pair)


FUSED_PRODUCTS = {
    "a common factor": lambda a, b, c, d: (a @ b, a @ c),
    "a sum": lambda a, b, c, d: (a @ b + c @ d,),
    "computed factors": lambda a, b, c, d: ((a * 2) @ b.T - abs(c.T @ d),),
    "a chain": lambda a, b, c, d: (a @ b @ c,),
}


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("name", FUSED_PRODUCTS)
@pytest.mark.sampled(3)
def test_fused_products_share_their_loads(name, dynamic, emulated, monkeypatch, rng):
    """Squares of 64 take a load for 32 points, and partial results some more. Without squares a point takes two."""
    loads, side = count_loads(monkeypatch), 256
    arguments = [whole_numbers(rng, (side, side), np.float64) for _ in range(4)]
    results = od.jit(FUSED_PRODUCTS[name], device="cuda", dynamic=dynamic)(*arguments)
    for pair in zip(results, FUSED_PRODUCTS[name](*arguments), strict=True):
        assert_equal(*pair)
    assert 2 * side**3 / 32 <= loads.value < 2 * side**3 / 8


@pytest.mark.parametrize("method", ["cg", "bicgstab", "minres", "gmres"])
@pytest.mark.sampled(3)
def test_a_krylov_loop_seldom_waits_for_the_host(method, emulated):
    """A step reaches one row further, or two in BiCGSTAB, so the last row of the solution takes them all."""
    steps = 29
    size = steps * (2 if method == "bicgstab" else 1)
    A = scipy.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(size, size), format="csr")
    x = od.jit(partial(od.linalg.solve, method=method, rtol=1e-10), device="cuda")(A, np.eye(size)[0])
    assert_allclose(x, np.arange(size, 0, -1) / (size + 1), atol=1e-8)
    assert emulated.calls.count("download") < steps * 2 / 3


@pytest.mark.parametrize("steps", [0, 1, 2, 3, 37])
def test_a_loop_that_runs_ahead_ends_with_the_right_state(steps, emulated):
    def doubled(x, limit):
        """The condition would hold again after one more step."""
        return od.while_loop(lambda s: s[0] != limit, lambda s: (s[0] + 1, s[2] * 2, s[1]), (0, x, -x))

    count, first, second = od.jit(doubled, device="cuda")(np.ones(3), np.int64(steps))
    expected = np.ones(3), -np.ones(3)
    for _ in range(steps):
        expected = expected[1] * 2, expected[0]
    assert_equal(np.array([first, second]), np.array(expected))
    assert count == steps and emulated.calls.count("download") <= 7 + steps / 4


def test_a_loop_that_indexes_by_its_carry_does_not_run_ahead(gpu):
    def total(x):
        return od.while_loop(lambda s: s[0] < 5, lambda s: (s[0] + 1, s[1] + x[s[0]]), (0, 0.0))[1]

    assert od.jit(total, device="cuda")(np.arange(5.0)) == 10


def test_a_loop_that_runs_ahead_raises_only_for_a_step_that_is_due(gpu):
    powers = od.jit(
        lambda steps: od.while_loop(lambda s: s[0] < steps, lambda s: (s[0] + 1, s[1] * 2), (0, 1))[1], device="cuda"
    )
    assert powers(np.int64(62)) == 2**62
    with pytest.raises(OverflowError, match="past 64 bits"):
        powers(np.int64(63))
