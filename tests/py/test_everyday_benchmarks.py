"""The everyday programs in `benchmarks/` give NumPy's values, and their check notices a wrong one."""

import numpy as np
import pytest
from support import from_benchmarks

adapters, checks, programs = (from_benchmarks(f"everyday.{name}") for name in ("adapters", "checks", "programs"))

TINY = 1e-4


@pytest.mark.parametrize("name", [name for name, program in programs.PROGRAMS.items() if not program.variables])
def test_a_value_row_agrees_with_numpy(name):
    program = programs.PROGRAMS[name]
    results = adapters.load("opsdialect").prepare(program, *program.inputs(TINY))()
    assert checks.problem(program, results, checks.reference(program, TINY)) is None


@pytest.mark.parametrize("name", programs.PROGRAMS)
def test_numpy_updates_no_argument_in_place(name):
    """Otherwise each timed call would do other work than the one that was checked."""
    program = programs.PROGRAMS[name]
    arrays, counts = program.inputs(TINY)
    adapters.load("numpy").prepare(program, arrays, counts)()
    np.testing.assert_equal(arrays, program.inputs(TINY)[0])


def test_the_check_notices_one_wrong_element_and_a_wrong_type():
    program = programs.PROGRAMS["matmul_float32"]
    right = np.random.default_rng(0).normal(size=(1024, 1024))
    expected, result = [checks.digest(right)], right.astype(np.float32)
    assert checks.problem(program, result, expected) is None
    assert "wrong type" in checks.problem(program, right, expected)
    assert "wrong type" in checks.problem(program, result.ravel(), expected)
    result[500, 700] += 1
    assert "off by" in checks.problem(program, result, expected)
