"""Every primitive has all that the passes will ask of it."""

from unittest import mock

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import INEXACT

import opsdialect as od
from opsdialect._frontend.dispatch import apply
from opsdialect.dialects.ops.declare import DECLARATIONS, Declaration
from opsdialect.dialects.prim.elementwise import Elementwise
from opsdialect.ir.families import Aligned, Fold, HostCall, Linear, NativeCall, Plan, Routine, View
from opsdialect.ir.graph import PRIMITIVES, Graph, new_input, scalar
from opsdialect.ir.primitive import Indexing, Lowering, Primitive, member_by_member, zero_derivative
from opsdialect.ir.regions import Structured
from opsdialect.lowering import pipeline  # noqa: F401 (it registers the lowerings)
from opsdialect.lowering.math.registry import ROUTINES
from opsdialect.lowering.routines.registry import LOWERINGS
from opsdialect.lowering.sites import HOST_FUNCTIONS, PLANS
from opsdialect.runtime.libraries import lapack

PARAMS = {"convert": {"dtype": np.dtype(complex)}, "copy": {"serial": 0}}
PARAMS |= {name: {"order": 2} for name in ("bessel_i", "bessel_j", "erfcx", "i0e_derivative", "polygamma")}


def leaves_no_trace(primitive, kind):
    """Whether a kernel has nothing to compute for it, as for the real part of a real number."""
    with Graph():
        x = new_input(scalar(np.dtype({"b": bool, "c": complex}.get(kind, f"{kind}8"))))
        result = primitive(*[x] * primitive.arity, **PARAMS.get(primitive.name, {}))
        return result is x or primitive.element(result.node, (), [x]) is x


def can_be_lowered(primitive):
    match primitive.lowering:
        case Lowering.EXPANDED:
            return type(primitive).expand is not Primitive.expand
        case Lowering.FUSED if isinstance(primitive, Elementwise):
            return all(
                (primitive.name, kind) in ROUTINES or leaves_no_trace(primitive, kind) for kind in primitive.kinds
            )
        case Lowering.FUSED:
            return isinstance(primitive, Aligned | View | Fold)
        case Lowering.PLAN:
            return isinstance(primitive, Plan) and primitive.name in PLANS
        case Lowering.HOST_CALL:
            return isinstance(primitive, HostCall) and primitive.name in HOST_FUNCTIONS
        case Lowering.NATIVE_CALL:
            routines = [lapack.routine_for(primitive.name, np.dtype(dtype)) for dtype in INEXACT]
            return isinstance(primitive, NativeCall) and all(map(lapack.address_of, routines))
    return primitive in LOWERINGS


@pytest.mark.parametrize("name", PRIMITIVES)
def test_a_declaration_is_complete(name):
    primitive = PRIMITIVES[name]
    assert isinstance(primitive.indexing, Indexing)
    assert can_be_lowered(primitive)
    assert declares_its_dependence(primitive)
    assert primitive.overwrites is None or primitive.allocates


def declares_its_dependence(primitive):
    """Tangents reach only what is linear, and so has a transpose, and what has regions."""
    kind = type(primitive)
    takes_tangents = kind.transpose is not Primitive.transpose or isinstance(primitive, Structured)
    return not takes_tangents or kind.dependence is not Primitive.dependence


def test_a_missing_dependence_is_found():
    class Silent(Routine, Linear):
        infer, transpose, batch = (lambda self, x: x.spec), (lambda self, *_: None), member_by_member

    with mock.patch.dict(PRIMITIVES):
        assert not declares_its_dependence(Silent())


def test_a_missing_lowering_is_found():
    class Lost(Routine):
        infer, jvp, batch = (lambda self, x: x.spec), zero_derivative, member_by_member

    with mock.patch.dict(PRIMITIVES):
        assert not can_be_lowered(Lost())


@pytest.mark.parametrize("rule", ["infer", "jvp", "batch", "transpose", "locate"])
def test_a_primitive_without_a_rule_cannot_be_made(rule):
    family = View if rule in ("transpose", "locate") else Routine
    rules = {name: lambda *_: None for name in family.__abstractmethods__ if name != rule}
    with pytest.raises(TypeError, match=f"abstract method '?{rule}"):
        type("Forgetful", (family,), rules)()
    assert "forgetful" not in PRIMITIVES


OF_FLOATS = [name for name, x in PRIMITIVES.items() if isinstance(x, Elementwise) and "f" in x.kinds]


@pytest.mark.parametrize("name", OF_FLOATS)
def test_an_elementwise_derivative_is_the_slope_of_its_routine(name):
    """So a derivative that is declared zero is zero."""
    primitive = PRIMITIVES[name]
    flags = [np.array([True, False])] * primitive.conditions
    point = tuple(np.array([0.3 + 0.11 * n, 1.7 + 0.45 * n]) for n in range(primitive.arity - primitive.conditions))
    tangents = tuple(np.full(2, 0.5 + n) for n in range(len(point)))
    with mock.patch.dict(DECLARATIONS):
        declaration = Declaration(lambda *operands: primitive(*operands, **PARAMS.get(name, {})), None)

    def function(*operands):
        return apply(declaration, [*flags, *operands]).astype(complex)

    def both_modes(*operands):
        value, forward = od.jvp(function, operands, tangents)
        back = od.vjp(function, *operands)[1](od.ones_like(value))
        return value, forward, sum(g * t for g, t in zip(back, tangents))

    both_modes, step = od.jit(both_modes), 1e-6
    above, below = (both_modes(*(x + h * t for x, t in zip(point, tangents)))[0] for h in (step, -step))
    slope, (_, forward, reverse) = (above - below) / (2 * step), both_modes(*point)
    inside = np.isfinite(slope)
    assert inside.any()
    assert_allclose(forward[inside], slope[inside], 1e-7, 1e-8)
    assert_allclose(reverse[inside], slope[inside].real, 1e-7, 1e-8)
