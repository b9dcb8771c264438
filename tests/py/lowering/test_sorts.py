"""Sorts and scans along the last axis, against NumPy, at the lengths where their loops change."""

import re
from dataclasses import replace

import numpy as np
import pytest
from array_cases import from_text
from support import INTEGERS, assert_equal, assert_identical, normal

import opsdialect as od
from opsdialect import source
from opsdialect._frontend.calling.executable import Executable
from opsdialect.lowering import machine
from opsdialect.lowering.tuning import Caches, RoutineTuning
from opsdialect.runtime.native.llvm import host_processor

REALS = [*INTEGERS, np.dtype("float32"), np.dtype("float64")]
LENGTHS = sorted({0, 6, 100, 700, 3000, 5000, 20000, *(2**k + d for k in range(1, 15) for d in (-1, 0, 1))})


def awkward(rng, shape, dtype):
    """Half are ties among the extremes, the zeros and the NaNs of several bit patterns. The rest are any bits."""
    dtype = np.dtype(dtype)
    anything = rng.integers(0, 256, (*shape, dtype.itemsize), np.uint8).view(dtype)[..., 0]
    if dtype.kind == "f":
        tiny = np.finfo(dtype).smallest_subnormal
        pool = np.array([np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, tiny, -tiny, 1], dtype)
    else:
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        pool = np.array([low, low + 1, 0, 1, high // 2, high // 2 + 1, high - 1, high], dtype)
    return np.where(rng.random(shape) < 0.5, rng.choice(pool, shape), anything)


def both(x):
    return od.sort(x), od.argsort(x)


def check(results, x):
    values, order = results
    expected = np.argsort(x, stable=True)
    assert_equal(order, expected, x.shape)
    bits = f"u{x.itemsize}"
    assert values.dtype == x.dtype
    assert_equal(values.view(bits), np.take_along_axis(x, expected, -1).view(bits), x.shape)


@pytest.fixture
def narrow_machine(monkeypatch):
    """Makes this CPU stand in for one with other vectors. Its blocks are tiny, so short rows reach every loop."""

    def name_for(vector_bytes, registers):
        name = f"{vector_bytes} bytes in {registers} registers"
        tuning, caches = RoutineTuning(sort_block_bytes=32 * vector_bytes), Caches(second_level=1 << 14)
        changes = {"vector_bytes": vector_bytes, "registers": registers, "has_masks": False}
        made = replace(machine.machine_named("host"), routines=tuning, caches=caches, **changes)
        monkeypatch.setitem(machine._CPUS, name, made)
        return name

    return name_for


def for_any_extents(function, x, arch):
    text = re.sub(r"tensor<\d+x\d+x", "tensor<?x?x", od.jit(function).lower(x).mlir())
    program = Executable(source.parse(text, "sorts.mlir"), "main", arch)
    return lambda x: program([x])


@pytest.mark.parametrize("dtype", REALS, ids=str)
def test_every_length_with_dynamic_extents(rng, dtype):
    function = from_text(both, np.ones((1, 1), dtype))
    for length in LENGTHS:
        for rows in (0, 1, 3, 9, *([1100] if length < 70 else [])):
            x = awkward(rng, (rows, length), dtype)
            check(function(x), x)
    assert [result.shape for result in function(np.ones((0, 2**32 + 1), dtype))] == [(0, 2**32 + 1)] * 2


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "float64"])
@pytest.mark.parametrize(
    "shape", [(5, 0), (0, 5), (7, 1), (2100, 3), (300, 16), (70, 64), (33, 257), (9, 320), (8, 9000), (70001,)], ids=str
)
@pytest.mark.sampled(3)
def test_known_extents(rng, dtype, shape):
    x = awkward(rng, shape, dtype)
    check(od.jit(both)(x), x)


@pytest.mark.parametrize("dtype", ["int8", "float32", "uint64"])
@pytest.mark.parametrize(("vector_bytes", "registers"), [(16, 32), (16, 16), (32, 16)])
def test_other_widths(rng, narrow_machine, dtype, vector_bytes, registers):
    function = for_any_extents(both, np.ones((2, 2), dtype), narrow_machine(vector_bytes, registers))
    for length in LENGTHS:
        for rows in (1, 3, 9):
            x = awkward(rng, (rows, length), dtype)
            check(function(x), x)


@pytest.mark.skipif("+avx2" not in host_processor().features.split(","), reason="this CPU lacks AVX2")
@pytest.mark.parametrize("dtype", ["int16", "float32", "float64"])
def test_avx2_code_sorts(rng, dtype):
    function = for_any_extents(both, np.ones((2, 2), dtype), "avx2")
    for shape in ((500, 3), (40, 100), (2, 20001)):
        x = awkward(rng, shape, dtype)
        check(function(x), x)


@pytest.mark.parametrize("threads", [1, 5])
def test_a_long_row_in_any_order(rng, set_num_threads, threads):
    set_num_threads(threads)
    function, x = od.jit(both), normal(rng, 600_001, np.float32)
    for given in (x, np.sort(x), -np.sort(x), np.ones_like(x), x * (x > 0)):
        check(function(given), given)


def test_one_odd_zero_or_nan_is_found_anywhere(rng):
    function = od.jit(both)
    for odd in (-0.0, -np.nan):
        for place in (0, 4094, 4095, 4096, 3000 * 5 - 1):
            x = normal(rng, (3000, 5), np.float32)
            x.flat[place] = odd
            check(function(x), x)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float16", "float32"])
def test_descending_along_another_axis(rng, dtype):
    x = rng.random((70, 5)) < 0.5 if dtype == "bool" else awkward(rng, (70, 5), dtype)
    values, order = od.jit(lambda x: (od.sort(x, 0, descending=True), od.argsort(x, 0, descending=True)))(x)
    expected = np.argsort(-x if x.dtype.kind == "f" else ~x, 0, stable=True)
    assert_equal(order, expected)
    assert_identical(values, np.take_along_axis(x, expected, 0))


def test_derivatives_follow_the_stable_order(rng):
    x, weights = rng.integers(1, 6, (4, 70)).astype(float), rng.integers(1, 9, 70).astype(float)
    ranked = weights[np.argsort(np.argsort(x, stable=True))]
    slope = od.grad(lambda row: od.sum(weights * od.sort(row) ** 3))
    first, second = od.jit(od.vmap(lambda row: (slope(row), od.grad(lambda row: slope(row).sum())(row))))(x)
    assert_equal(first, 3 * ranked * x**2)
    assert_equal(second, 6 * ranked * x)


def test_only_a_derivative_needs_the_indices():
    x = np.ones((5, 300), np.float32)
    assert re.findall(r"prim\.(sort\w+|remap|put)", od.jit(od.sort).lower(x).mlir("prim")) == ["sorted"]
    linear = od.jit(od.grad(lambda x: od.sort(x)[:, 0].sum())).lower(x).mlir("prim")
    assert re.findall(r"prim\.(sort\w+)", linear) == ["sorting"]


@pytest.mark.parametrize(
    ("arch", "wanted"), [("avx512", r"vpminsd.*zmm"), ("avx2", r"vpminsd.*ymm"), ("neon", r"smin.*\.4s")]
)
def test_a_sort_is_vector_code(arch, wanted):
    assert re.search(wanted, od.jit(od.sort).lower(np.ones((5, 300), np.float32)).asm(arch))


def test_the_code_does_not_grow_with_the_length():
    def size(length):
        return od.jit(od.sort).lower(np.broadcast_to(np.float32(1), length)).mlir("loops").count("\n")

    assert size(10_000_001) <= size(100_001) < 900


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_lines_that_are_scanned_together_keep_their_bits(rng, dtype, dynamic):
    def scans(x):
        return od.cumsum(x, 1), od.cumprod(x, 1), od.vjp(lambda y: od.cumsum(y, 1), x)[1](x)[0]

    function = from_text(scans, np.ones((1, 1), dtype)) if dynamic else od.jit(scans)
    for shape in ((0, 4), (1, 9), (9, 1), (13, 0), (14, 33), (2001, 50)):
        x = normal(rng, shape, dtype)
        sums, products, backwards = function(x)
        assert_identical(sums, np.cumsum(x, 1, np.float64).astype(dtype))
        assert_identical(products, np.cumprod(x, 1))
        assert_identical(backwards, np.cumsum(x[:, ::-1], 1, np.float64)[:, ::-1].astype(dtype))


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize("dtype", ["uint8", "float32", "float64"])
def test_a_gpu_sorts_alike(rng, dtype):
    for shape in ((3, 0), (5, 3), (3, 301)):
        x = awkward(rng, shape, dtype)
        check(list(map(np.asarray, od.jit(both, device="cuda")(x))), x)
