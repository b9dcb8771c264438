"""The IR is verified after every pass in tests, and not otherwise."""

import numpy as np
import pytest
from support import assert_identical, normal, random_sparse
from xdsl.context import Context
from xdsl.dialects import func
from xdsl.passes import PassPipeline
from xdsl.transforms.common_subexpression_elimination import CommonSubexpressionElimination
from xdsl.transforms.dead_code_elimination import DeadCodeElimination

import opsdialect as od
from opsdialect import source
from opsdialect._frontend.calling.executable import Executable
from opsdialect.lowering import pipeline


def break_pass(monkeypatch, module_pass):
    """Have it end by moving a definition below its use."""
    apply = module_pass.apply

    def broken(self, ctx, module):
        apply(self, ctx, module)
        end = next(op for op in module.walk() if isinstance(op, func.ReturnOp))
        first = next(op for op in end.parent.ops if any(result.uses for result in op.results))
        first.detach()
        end.parent.insert_op_before(first, end)

    monkeypatch.setattr(module_pass, "apply", broken)


def lowered():
    return od.jit(lambda x: od.sum(od.sin(x)) * x).lower(np.ones(700))


@pytest.mark.parametrize(
    "module_pass", [pipeline.Autodiff, pipeline.Simplify, pipeline.Fuse, pipeline.KernelToLoops], ids=lambda p: p.name
)
def test_a_broken_pass_is_named(monkeypatch, module_pass):
    break_pass(monkeypatch, module_pass)
    with pytest.raises(AssertionError, match=f"{module_pass.name} left invalid IR: .*used before it is defined"):
        lowered().mlir("prim" if module_pass is pipeline.Simplify else "loops")  # fusion simplifies as it reads


def test_nothing_is_verified_by_default(monkeypatch):
    break_pass(monkeypatch, pipeline.KernelToLoops)
    monkeypatch.delenv("OPSDIALECT_VERIFY")
    assert "loops.launch" in lowered().mlir("loops")


@pytest.mark.parametrize("stage", ["kernel", "loops"])
def test_dce_and_cse_keep_results_and_checks(rng, stage):
    def program(A, x, i):
        return (A @ x)[i], od.fori_loop(0, 3, lambda _, y: A.T @ y, x), x.sum(0), od.sort(x)

    A, x, i = od.asarray(random_sparse(rng, (300, 300))), normal(rng, (300, 70)), np.array([3, 299])
    module = source.parse(od.jit(program).lower(A, x, i).mlir(stage), "program.mlir")
    PassPipeline((DeadCodeElimination(), CommonSubexpressionElimination())).apply(Context(), module)
    source.verify(module)
    cleaned = Executable(module, "main")
    for actual, expected in zip(cleaned([A, x, i]), od.jit(program)(A, x, i), strict=True):
        assert_identical(actual, expected)
    with pytest.raises(IndexError):
        cleaned([A, x, i + 1])
