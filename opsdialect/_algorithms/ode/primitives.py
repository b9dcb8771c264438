"""The solution of an ODE and its adjoint, as primitives that stay whole through autodiff.

The derivative of the steps would be only as good as steps that were chosen for the state, which at rest are huge. So
the equation is differentiated instead. Forward mode solves for the state and its tangent together, and reverse mode is
the adjoint. The adjoint's own derivatives are adjoints of that larger system, which closes the circle.
"""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

from opsdialect._algorithms.ode import adjoint, forward
from opsdialect._algorithms.ode.packing import Packing
from opsdialect._algorithms.ode.records import repeated, rows
from opsdialect._algorithms.ode.system import METHODS, STIFF_METHOD, Given, System
from opsdialect.dialects.ops.layouts import with_numbers
from opsdialect.dialects.prim.arithmetic import abs_, conj, convert, maximum, real, where
from opsdialect.dialects.prim.array import broadcast, or_zeros, reduce, reshape
from opsdialect.dialects.prim.boundary import as_tensor
from opsdialect.dialects.prim.elementwise import total
from opsdialect.dialects.prim.markers import stop_gradient, with_derivative
from opsdialect.dialects.prim.patterns import expect_pattern
from opsdialect.dialects.prim.region_rules import Regions, expect_like, present, scattered
from opsdialect.dialects.prim.scan import scan
from opsdialect.dialects.prim.windows import concat, slice_
from opsdialect.ir.dtypes import COMPLEX128, FLOAT64, INT64
from opsdialect.ir.graph import Kind, Node, Spec, Value, expect, expect_tensor, may_equal, tensor
from opsdialect.ir.primitive import Autodiff, Body, Effect, Lowering, Tangents, on_everything
from opsdialect.ir.regions import PulledBack, own_operands
from opsdialect.transforms.linearize import Differentiation, fresh_variable

_Y0, _T0, _TIMES, _GIVEN = 0, 1, 2, len(Given._fields)
_COTANGENT, _PARAMETERS = _GIVEN, _GIVEN + 2


class _Integration(PulledBack):
    lowering, effect = Lowering.EXPANDED, Effect.MAY_FAIL
    is_algorithm = True
    dependence = on_everything


def _expect_problem(given: Given, pattern: Sequence[Value], jacobian: Regions, method: str, order: int) -> None:
    expect_tensor(*given)
    expect_pattern(*pattern)
    expect([x.rank for x in given] == [1, 0, 1, 0, 0, 1, 0, 0], "vectors as the state, the times and atol")
    is_double = given.y0.dtype in (FLOAT64, COMPLEX128) and all(x.dtype == FLOAT64 for x in given[1:])
    expect(is_double and may_equal(given.atol.shape, given.y0.shape), "double precision, and an atol for each element")
    expect(method in METHODS and type(order) is int and order >= 0, "a known method and an order")
    expect(len(pattern) <= len(jacobian) == (method == STIFF_METHOD), "a Jacobian for the stiff method alone")
    for region in jacobian:
        expect([(x.dtype, x.rank) for x in region.results] == [(FLOAT64, 2 - len(pattern))], "a real Jacobian")


def _settings(node: Node) -> dict[str, Any]:
    return {name: node.params[name] for name in ("method", "order", "where")}


class Ode(_Integration):
    """The states at some times, or their slopes, and the number of steps. See `Given` and `System`.

    The regions take the time and the state. The first gives the slope, and a stiff method's second the Jacobian.
    """

    def parameters(self, y0: Value, *rest: Value, **params: Any) -> list[Spec]:
        return [tensor(FLOAT64), y0.spec]

    def results(
        self, *operands: Value, regions: Regions, method: str, order: int, where: str, of_slopes: bool = False
    ) -> list[Spec]:
        expect(len(operands) >= _GIVEN and bool(regions), "a problem")
        _expect_problem(given := Given(*operands[:_GIVEN]), operands[_GIVEN:], regions[1:], method, order)
        expect_like(regions[0].results, [given.y0.spec])
        return [tensor(given.y0.dtype, (*given.times.shape, *given.y0.shape)), tensor(INT64)]

    def expand(
        self, *operands: Value, regions: Sequence[Body], of_slopes: bool = False, **settings: Any
    ) -> list[Value]:
        given, (slope, *jacobian) = Given(*operands[:_GIVEN]), regions
        return forward.solution(System(given, slope, jacobian, operands[_GIVEN:], **settings), of_slopes)

    def jvp(self, node: Node, tangents: Tangents, autodiff: Autodiff) -> Tangents:
        if node.params.get("of_slopes"):  # `_slopes` gives them their derivatives
            return [None, None]
        slope, (y0, t0, *_) = node.params["regions"][0], node.operands
        captured = {x: tangents[n] for x, n in _captures(node, tangents).items()}
        d_y0, d_t0, d_times = tangents[: _TIMES + 1]
        initial = total([d_y0, None if d_t0 is None else -d_t0 * slope(t0, y0)[0]])
        carried = None if initial is None and not captured else self._carried(node, initial, captured, autodiff)
        if d_times is not None:
            carried = total([carried, broadcast(d_times, axes=(0,), shape=node.result.shape) * _slopes(node)])
        return [carried, None]

    def _carried(self, node: Node, initial: Value | None, captured: Mapping[Value, Any], autodiff: Autodiff) -> Value:
        """The tangent of the solution, from the system of twice the size."""
        (slope, *jacobian), own = node.params["regions"], own_operands(node)
        given, (size,) = Given(*own[:_GIVEN]), own[_Y0].shape
        (initial,) = or_zeros([initial], [given.y0])

        def both(t: Value, pair: Value) -> list[Value]:
            results, moved = autodiff.forward(slope, [t, rows(pair, 0, size)], {1: rows(pair, size, size)}, captured)
            return [reshape(concat(*results, *moved, axis=0), shape=pair.shape)]

        atol = repeated(given.atol_of_derivatives * _size_up_to_one([initial, *captured.values()]), size)
        doubled = given._replace(y0=concat(given.y0, initial, axis=0), atol=concat(given.atol, atol, axis=0))
        bodies = [both, *(lambda t, pair: jacobian[0](t, rows(pair, 0, size)) for _ in jacobian)]
        settings = _settings(node) | {"order": node.params["order"] + 1}
        pairs = self.build([*doubled, *own[_GIVEN:]], bodies, **settings)[0]
        return slice_(pairs, starts=(0, size), steps=(1, 1), shape=node.result.shape)

    def pull_back(self, node: Node, active: Sequence[bool], cotangents: Tangents, autodiff: Autodiff) -> Tangents:
        (slope, *jacobian), own, (seed, _) = node.params["regions"], own_operands(node), cotangents
        assert seed is not None
        captured = _captures(node, [x if is_so else None for x, is_so in zip(node.operands, active)])

        def replaced(parameters: Sequence[Value]) -> dict[Value, Value]:
            return {x: with_numbers(x, parameter) for x, parameter in zip(captured, parameters)}

        def of_parameters(t: Value, y: Value, *parameters: Value) -> list[Value]:
            return list(slope(t, y, captures=replaced(parameters)))

        def pulled(t: Value, y: Value, weights: Value, *parameters: Value) -> list[Value]:
            return list(map(as_tensor, autodiff.backward(slope, [t, y], [1], replaced(parameters), [weights])))

        operands = [*own[:_GIVEN], seed, node.results[1], *map(as_tensor, captured), *own[_GIVEN:]]
        of_y0, *others = ode_adjoint.build(operands, [of_parameters, pulled, *jacobian], **_settings(node))
        found = {_Y0: of_y0, **{n: with_numbers(x, other) for (x, n), other in zip(captured.items(), others)}}
        if active[_T0]:
            found[_T0] = -_inner_products(of_y0, slope(own[_T0], own[_Y0])[0])
        if active[_TIMES]:
            found[_TIMES] = _inner_products(seed, _slopes(node))
        return scattered(len(node.operands), found, list(found.values()))


def _captures(node: Node, derivatives: Tangents) -> dict[Value, int]:
    """What the right-hand side captures and has a derivative, with its position among the operands."""
    first, used = len(own_operands(node)), set(node.params["regions"][0].captures)
    return {node.operands[n]: n for n in present(derivatives) if n >= first and node.operands[n] in used}


def _inner_products(x: Value, y: Value) -> Value:
    return reduce(real(conj(x) * y), combiner="sum", keep=tuple(range(x.rank - 1)))


def _size_up_to_one(tangents: Sequence[Value]) -> Value:
    """Small tangents need a tolerance to match. Large ones may only come from a large factor, and loosen nothing."""
    sizes = [convert(reduce(abs_(as_tensor(x)), combiner="max", keep=()), dtype=FLOAT64) for x in tangents]
    size = functools.reduce(maximum, sizes)
    return stop_gradient(where((size > 0) & (size < 1), size, 1))


def _slopes(node: Node) -> Value:
    """A stiff right-hand side would magnify the states' errors, so there the slopes are those of the polynomials."""
    regions, own = node.params["regions"], own_operands(node)
    (slopes,) = scan(lambda _, t, y: regions[0](t, y), [], [own[_TIMES], node.result], own[_TIMES].shape[0])
    if node.params["method"] != STIFF_METHOD:
        return slopes
    return with_derivative(ode.build(own, regions, **_settings(node), of_slopes=True)[0], slopes)


def _split(operands: Sequence[Value]) -> tuple[Given, Sequence[Value], Sequence[Value]]:
    """The adjoint's problem, its parameters, and the pattern if there is one."""
    end = len(operands) - (operands[-1].kind is Kind.PATTERN)
    return Given(*operands[:_GIVEN]), operands[_PARAMETERS:end], operands[end:]


class OdeAdjoint(_Integration):
    """The cotangents of the initial state and of some parameters.

    After the problem come the solution's cotangent, its number of steps, and the parameters. The first region gives the
    slope from `(t, y, *parameters)`, and the second its pullback from `(t, y, cotangent, *parameters)`.
    """

    def parameters(self, *operands: Value, regions: Regions, **params: Any) -> list[Spec]:
        expect(len(operands) >= _PARAMETERS, "a problem, a cotangent and a number of steps")
        given, parameters, _ = _split(operands)
        further = [parameters, [given.y0, *parameters], []][min(len(regions), 2)]
        return [tensor(FLOAT64), *(x.spec for x in (given.y0, *further))]

    def results(self, *operands: Value, regions: Regions, method: str, order: int, where: str) -> list[Spec]:
        expect(len(regions) >= 2, "the slope and its pullback")
        given, parameters, pattern = _split(operands)
        _expect_problem(given, pattern, regions[2:], method, order)
        solution = tensor(given.y0.dtype, (*given.times.shape, *given.y0.shape))
        expect_like(operands[_COTANGENT:_PARAMETERS], [solution, tensor(INT64)])
        expect_like(regions[0].results, [given.y0.spec])
        expect_like(regions[1].results, specs := [x.spec for x in (given.y0, *parameters)])
        return specs

    def expand(self, *operands: Value, regions: Sequence[Body], **settings: Any) -> list[Value]:
        (given, parameters, pattern), (slope, pulled, *jacobian) = _split(operands), regions
        system = System(given, lambda t, y: slope(t, y, *parameters), jacobian, pattern, **settings)
        packing = Packing([given.y0, *parameters])

        def packed(t: Value, y: Value, vector: Value) -> Value:
            return packing.packed(pulled(t, y, rows(vector, 0, y.shape[0]), *parameters))

        return packing.unpacked(adjoint.pulled_back(system, packed, packing.shares, *operands[_COTANGENT:_PARAMETERS]))

    def jvp(self, node: Node, tangents: Tangents, autodiff: Autodiff) -> Tangents:
        own, along = own_operands(node), present(tangents)
        terms = [self._second(node, _differentiated(node), along, autodiff)]
        if _COTANGENT in along:
            operands = [along[_COTANGENT] if n == _COTANGENT else x for n, x in enumerate(own)]
            terms.append(self.build(operands, node.params["regions"], **_settings(node)))
        return list(map(total, zip(*terms)))

    def pull_back(self, node: Node, active: Sequence[bool], cotangents: Tangents, autodiff: Autodiff) -> Tangents:
        """Second derivatives are symmetric, so these cotangents serve as a direction."""
        along = {_differentiated(node)[n]: cotangent for n, cotangent in present(cotangents).items()}
        wanted = [n for n, is_so in enumerate(active) if is_so and n != _COTANGENT]
        found = [*self._second(node, wanted, along, autodiff), _tangent(node, {}, along)]
        return scattered(len(node.operands), [*wanted, _COTANGENT], found)

    def _second(self, node: Node, positions: list[int], along: Mapping[int, Value], autodiff: Autodiff) -> Tangents:
        """The pullback, to the operands at `positions`, of the solution's tangent `along` a direction."""

        def moved(*variables: Value) -> list[Any]:
            return [_tangent(node, dict(zip(positions, variables)), along)]

        return autodiff.pull_back_at(moved, [node.operands[n] for n in positions], [node.operands[_COTANGENT]])


def _differentiated(node: Node) -> list[int]:
    """The positions of the operands whose cotangents an adjoint gives."""
    return [_Y0, *range(_PARAMETERS, _PARAMETERS + len(node.results) - 1)]


def _tangent(node: Node, replaced: Mapping[int, Value], along: Mapping[int, Value]) -> Value | None:
    """That of the solution which an adjoint belongs to. Both mappings are by the positions of its operands."""
    operands, count = [replaced.get(n, x) for n, x in enumerate(node.operands)], len(own_operands(node))
    variables = {n: fresh_variable(operands[n]) for n in along}
    operands = [variables.get(n, x) for n, x in enumerate(operands)]
    (given, parameters, pattern), (slope, _, *jacobian) = _split(operands[:count]), node.params["regions"]
    captures = dict(zip(node.operands[count:], operands[count:]))
    bodies = [lambda t, y: slope(t, y, *parameters, captures=captures), *jacobian]
    solution = ode.build([*given, *pattern], bodies, **_settings(node))[0]
    return Differentiation().push_forward(list(variables.values()), list(along.values()), [solution])[0]


ode, ode_adjoint = Ode(), OdeAdjoint()
