"""Any schedule that is accepted gives the right results."""

import random

import numpy as np
import pytest
from support import random_sparse, whole_numbers
from xdsl.context import Context

import opsdialect as od
from opsdialect import source
from opsdialect._frontend.calling.executable import compile_for
from opsdialect.dialects.kernel import MapOp
from opsdialect.dialects.schedules import CpuSchedule, GpuSchedule, ScheduleAttr
from opsdialect.lowering import pipeline
from opsdialect.lowering.scheduling import ScheduleKernels

EDITS, MOST_TRIES = 4, 2000


def matrix(rng, dtype):
    """It has empty rows, equally long ones, and one that is cut into pieces."""
    density = np.array([0, 1, 0.001, 0.01, 0.002, 0.03] + [0] * 20)[:, None]
    return random_sparse(rng, (26, 2100), dtype, density=density, draw=whole_numbers)


def ints(shape, dtype=np.float32):
    return lambda rng: whole_numbers(rng, shape, dtype)


def sparse(dtype=np.float32):
    return lambda rng: od.asarray(matrix(rng, dtype))


# Whole numbers add up to the same in any order.
PROGRAMS = {
    "elementwise": (lambda x, y: (x * y + 1,), ints((5, 3, 37)), ints((3, 37))),
    "folds": (lambda x: (x.sum(0), x.max(1), x.sum(), -x), ints((300, 141))),
    "middle_axis": (lambda x: (x.sum((0, 2)),), ints((150, 7, 19))),
    "product": (lambda a, b: (a @ b,), ints((23, 150)), ints((150, 37))),
    "complex_product": (lambda a, b: (a @ b,), ints((7, 150), np.complex64), ints((150, 19), np.complex64)),
    "spmv": (lambda A, x: (A @ x,), sparse(), ints(2100)),
    "complex_spmv": (lambda A, x: (A @ x,), sparse(np.complex128), ints(2100, np.complex128)),
    "spmm": (lambda A, x: (A @ x,), sparse(), ints((2100, 19))),
    "sddmm": (lambda A, x, y: ((A * (x @ y.T)).values,), sparse(), ints((26, 150)), ints((2100, 150))),
    "fused_rows": (lambda A, x: ((A * A.sum(1, keepdims=True)) @ x * 2,), sparse(np.float64), ints((2100, 5))),
}


def any_cpu_schedule(chance, rank):
    order = [axis for axis in chance.sample(range(rank), rank) if chance.random() < 0.9]
    lanes = chance.choice([None, *order])
    width = 1 if lanes is None else chance.choice([1, 2, 8, 16, 32])
    unroll = tuple(chance.choice([1, 1, 2, 3]) for _ in order)
    return CpuSchedule(tuple(order), unroll, lanes, width, chance.random() < 0.3, chance.random() < 0.3)


def any_gpu_schedule(chance, rank):
    return GpuSchedule(chance.choice([None, *range(rank)]), chance.choice([1, 2, 4]), chance.random() < 0.2)


def maps_of(module):
    return [op for op in module.walk() if isinstance(op, MapOp)]


def is_accepted(module, arch):
    try:
        source.verify(module)
        ScheduleKernels(arch).apply(Context(), module)
    except ValueError as error:
        assert "kernel.map: " in str(error)
        return False
    return True


def check_edits(rng, name, dynamic, device, arch, any_schedule):
    function, *makers = PROGRAMS[name]
    arguments, chance = [make(rng) for make in makers], random.Random(f"{name} {dynamic}")
    traced = source.parse(od.jit(function, dynamic=dynamic).lower(*arguments).mlir(), "program.mlir")
    module, expected = pipeline.lower(traced, "kernel", arch), od.jit(function)(*arguments)
    for _ in range(EDITS):
        for op in maps_of(module):
            for _ in range(MOST_TRIES):
                op.schedule = ScheduleAttr.of(any_schedule(chance, len(op.body.block.args)))
                if is_accepted(module, arch):
                    break
            else:
                pytest.fail("no schedule was accepted")
        edited = source.parse(source.show(module), "edited.mlir")
        label = " ".join(str(op.schedule) for op in maps_of(edited))
        for actual, wanted in zip(compile_for(edited, "main", device)(arguments), expected, strict=True):
            np.testing.assert_array_equal(actual, wanted, label, strict=True)


@pytest.mark.parametrize("dynamic", [False, True], ids=["static", "dynamic"])
@pytest.mark.parametrize("name", PROGRAMS)
@pytest.mark.sampled(2)
def test_edited_cpu_schedules(rng, name, dynamic):
    check_edits(rng, name, dynamic, "cpu", "host", any_cpu_schedule)


@pytest.mark.parametrize("name", ["elementwise", "folds", "product", "spmv", "spmm", "sddmm"])
def test_edited_gpu_schedules(gpu, rng, name):
    check_edits(rng, name, False, "cuda", "sm_80", any_gpu_schedule)


@pytest.mark.parametrize("arch", ["avx2", "sm_90"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_the_written_schedule_is_the_one_that_would_be_chosen(rng, name, arch):
    function, *makers = PROGRAMS[name]
    text = od.jit(function).lower(*(make(rng) for make in makers)).mlir()
    scheduled = source.parse(source.show(pipeline.lower(source.parse(text, "f.mlir"), "kernel", arch)), "f.mlir")
    assert all(op.schedule is not None for op in maps_of(scheduled))
    assert pipeline.llvm_source(scheduled, arch) == pipeline.llvm_source(source.parse(text, "f.mlir"), arch)
