"""Numba's plain `njit`, on the programs that it compiles as they are."""

import inspect
import operator
import sys
from collections.abc import Sequence
from functools import partial
from typing import Any

import numba
import numpy as np
from numba import extending
from numba.core import compiler, compiler_machinery, ir, ir_utils, untyped_passes

from benchmarks.everyday.program import Array, Function, Program, s_

GRADIENTS = False
_DEEPEST_LOOP = 2

_INDEX_EXPRESSION = numba.types.Opaque("s_")
extending.typeof_impl.register(type(s_))(lambda *_: _INDEX_EXPRESSION)


@extending.overload(operator.getitem)
def _key_itself(expression: Any, key: Any) -> Function | None:
    def itself(expression: Any, key: Any) -> Any:
        return key

    return itself if expression == _INDEX_EXPRESSION else None


def __getattr__(name: str) -> Any:
    return getattr(np, name)


@numba.njit(inline="always")
def fori_loop(lower: int, upper: int, body: Function, carry: Any) -> Any:
    for i in range(lower, upper):
        carry = body(i, carry)
    return carry


@numba.njit
def set_at(x: Array, key: Any, values: Array) -> Array:
    x[key] = values
    return x


def add_at(x: Array, key: Any, values: Array) -> Array:
    x[key] += values
    return x


@extending.overload(add_at)
def _compiled_add_at(x: Array, key: Any, values: Array) -> Function:
    def one_by_one(x: Array, key: Any, values: Array) -> Array:
        for index, value in zip(key, np.broadcast_to(values, key.shape)):
            x[index] += value
        return x

    return one_by_one if isinstance(key, numba.types.Array) else add_at  # in an array, an index may repeat


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _InlineLoops(compiler_machinery.FunctionPass):
    """Numba cannot pass a closure, so each `fori_loop` and its body become the plain loop that its user would write."""

    _name = "inline_loops"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for _ in range(_DEEPEST_LOOP):
            for block in state.func_ir.blocks.values():
                for statement in block.find_insts(ir.Assign):
                    if getattr(statement.value, "op", None) == "getattr" and statement.value.attr == "fori_loop":
                        statement.value = ir.Global("fori_loop", fori_loop, statement.loc)
            state.func_ir._definitions = ir_utils.build_definitions(state.func_ir.blocks)
            untyped_passes.InlineInlinables().run_pass(state)
            state.func_ir._definitions = ir_utils.build_definitions(state.func_ir.blocks)
            untyped_passes.InlineClosureLikes().run_pass(state)
        return True


class _Compiler(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_InlineLoops, untyped_passes.WithLifting)
        passes.finalize()
        return [passes]


def prepare(program: Program, arrays: Sequence[Array], counts: Sequence[int]) -> Function:
    for helper in filter(inspect.isfunction, program.function.__globals__.values()):
        extending.register_jitable(helper)
    function, xp = numba.njit(program.function, pipeline_class=_Compiler), sys.modules[__name__]
    return partial(numba.njit(lambda *arguments: function(xp, *arguments)), *arrays, *counts)
