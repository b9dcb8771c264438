"""`ops-decompose` on every declared op."""

import re
from itertools import groupby

import numpy as np
import pytest
from op_examples import call_of, draw, takes
from support import IS_THOROUGH, assert_close, dense
from xdsl.context import Context

import opsdialect as od
from opsdialect import source
from opsdialect._frontend.tracing.captures import settled
from opsdialect._frontend.tracing.trace import trace_function
from opsdialect.dialects.ops.declare import DECLARATIONS
from opsdialect.transforms.decompose import Decompose


def family_of(name):
    return DECLARATIONS[name].body.__module__.rpartition(".")[2]


WITH_REGIONS = ["checkpoint", "cond", "custom_jvp", "custom_vjp", "fori_loop", "scan", "while_loop"]
WITH_REGIONS += ["adjoint", "root", "solve_function", "solve_ivp"]
FAMILIES = {family: list(names) for family, names in groupby(sorted(DECLARATIONS, key=family_of), family_of)}


def decomposed(text, keep=()):
    module = source.parse(text, "example.mlir")
    Decompose(tuple(keep)).apply(Context(), module)
    source.verify(module)
    return source.show(module)


def ops_in(text):
    return set(re.findall(r"\bops\.(\w+)", text))


def usual_dtype(name):
    dtype = next((dtype for dtype in (np.float64, np.int32) if takes(name, dtype)), None)
    assert dtype, f"{name} needs a row in op_examples.py"
    return dtype


@pytest.mark.parametrize("name", DECLARATIONS)
def test_only_primitives_and_the_op_to_keep_are_left(name, rng):
    dtype = usual_dtype(name)
    call, data = call_of(name, dtype)
    other = od.negative if name != "negative" else od.exp
    arrays = [draw(rng, operand, dtype) for operand in data]
    text = od.jit(lambda x, *arrays: (other(x), *call(*arrays))).lower(np.ones(2), *arrays).mlir()
    assert {name, other.__name__} <= ops_in(text)
    assert ops_in(decomposed(text)) == set()
    if name in WITH_REGIONS:
        with pytest.raises(ValueError, match=f"{name} has a region, so it cannot be kept"):
            decomposed(text, keep=[name])
    else:
        assert ops_in(decomposed(text, keep=[name])) == {name}


def with_derivatives(name, dtype, arrays):
    """The results, then the gradients for which the results are their own cotangents."""
    call, _ = call_of(name, dtype)

    def floating(*arrays):
        return [y for y in call(*arrays) if y.dtype.kind in "fc"]

    results = call(*arrays)
    if not arrays or name == "pure_callback" or arrays[0].dtype.kind not in "fc" or not floating(*arrays):
        return results
    values, pullback = od.vjp(floating, *arrays)
    return *results, *pullback(values)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.sampled(4)
def test_values_and_gradients_are_the_same_either_way(family, rng, tmp_path):
    """Decomposed text must hold all that the ops mean, their own derivative rules included."""
    names = FAMILIES[family]
    cases = [(name, usual_dtype(name)) for name in names]
    cases += [(name, np.complex128) for name in names[:: 1 if IS_THOROUGH else 3] if takes(name, np.complex128)]
    operands = [[draw(rng, data, dtype) for data in call_of(name, dtype)[1]] for name, dtype in cases]
    labels = []

    def everything():
        results = [with_derivatives(*case, arrays) for case, arrays in zip(cases, operands)]
        labels.extend(case for case, own in zip(cases, results) for _ in own)
        return results

    recording = trace_function(everything, [])  # the arrays that it captures become its arguments

    def run(keep):
        path = tmp_path / "decomposed.mlir"
        path.write_text(decomposed(source.show(recording.link()), keep))
        return od.load(path).main(*settled(recording.captured))

    for label, apart, kept in zip(labels, run([]), run(set(names) - set(WITH_REGIONS)), strict=True):
        assert_close(dense(apart), dense(kept), label)
