"""Code for other CPUs than this one."""

import re

import numpy as np
import pytest
from support import assert_close, assert_identical, normal, random_sparse, whole_numbers

import opsdialect as od
from opsdialect import source
from opsdialect._frontend.calling.executable import Executable
from opsdialect.runtime.native.llvm import host_processor

needs_avx2 = pytest.mark.skipif(
    not {"+avx2", "+fma"} <= set(host_processor().features.split(",")), reason="this CPU lacks AVX2"
)


def program(A, x, y):
    value, pullback = od.vjp(od.sin, A)
    wrapped, dy = od.value_and_grad(lambda y: od.sum(x % y))(y)
    return value, pullback(A)[0], x % y, wrapped, dy, x.sum(1), x.astype(np.float16), x.astype(np.int8) // 2, x > y


@pytest.fixture
def arguments(rng):
    matrix = random_sparse(rng, (50, 70), np.complex64, draw=lambda *args: normal(*args) / 4)
    return od.asarray(matrix), whole_numbers(rng, (131, 67), np.float32), np.full(67, 0.75, np.float32)


def compiled_for_avx2(function, arguments):
    return Executable(source.parse(od.jit(function).lower(*arguments).mlir(), "program.mlir"), "main", "avx2")


@pytest.mark.parametrize(
    ("arch", "wanted", "unwanted"),
    [("avx512", r"vfmadd\w+ps.*zmm", r"\.4s"), ("avx2", r"vfmadd\w+ps.*ymm", "zmm"), ("neon", r"fmla.*\.4s", "ymm")],
)
def test_the_assembly_is_vector_code_that_calls_no_math_library(arguments, arch, wanted, unwanted):
    assembly = od.jit(program).lower(*arguments).asm(arch)
    assert re.search(wanted, assembly)
    assert not re.search(unwanted, assembly)
    assert not re.search(r"\b(sin|cos|sincos|exp|sinh|cosh|fmod|floor|fma)f?\b(@PLT)?$", assembly, re.MULTILINE)


@needs_avx2
def test_avx2_code_runs(arguments):
    A, x, y = arguments
    value, gradient, *exact = compiled_for_avx2(program, arguments)(arguments)
    assert_close(value.values, np.sin(A.values))
    assert_close(gradient.values, A.values * np.conj(np.cos(A.values)), eps=16)
    expected = (x % y, (x % y).sum(), -(x // y).sum(0), x.sum(1), x.astype(np.float16), x.astype(np.int8) // 2, x > y)
    for n, (result, wanted) in enumerate(zip(exact, expected, strict=True)):
        np.testing.assert_array_equal(result, wanted, f"result {n}", strict=True)


@needs_avx2
@pytest.mark.parametrize("dtype", ["int16", "float64"])
def test_avx2_sparse_sums(rng, dtype):
    matrix = random_sparse(rng, (40, 5000), dtype, density=np.linspace(0, 1, 40)[:, None] ** 8, draw=whole_numbers)
    arguments = [od.asarray(matrix)]
    sums = compiled_for_avx2(lambda A: [A.sum(), A.sum(0), A.sum(1)], arguments)(arguments)
    for result, axis in zip(sums, (None, 0, 1), strict=True):
        assert_identical(result, matrix.toarray().sum(axis))
