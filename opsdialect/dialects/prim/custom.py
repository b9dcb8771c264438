"""The regions that exist for autodiff's sake: a checkpoint, and functions with rules of the user's."""

from collections.abc import Sequence

from opsdialect.dialects.prim.array import or_zeros
from opsdialect.dialects.prim.region_rules import (
    Operands,
    Regions,
    expect_like,
    fixed_specs,
    floating,
    for_floating_results,
    present,
    scattered,
    specs_of,
)
from opsdialect.ir.dtypes import is_inexact
from opsdialect.ir.families import Bookkeeping, Linear
from opsdialect.ir.graph import Node, Spec, Value, expect, expect_tensor
from opsdialect.ir.primitive import (
    Autodiff,
    Body,
    Lowering,
    Shadows,
    Sparsity,
    Tangents,
    all_members_at_once,
    as_first_operand,
)
from opsdialect.ir.regions import PulledBack, own_operands


class _Call(PulledBack):
    """Its value is that of its first region, which takes the operands."""

    lowering = Lowering.EXPANDED
    running_regions = 1

    def expand(self, *operands: Value, regions: Sequence[Body]) -> Sequence[Value]:
        return regions[0](*operands)

    def dependence(self, node: Node, sparsity: Sparsity) -> Shadows:
        return sparsity.through(node.params["regions"][0], list(map(sparsity.shadow, own_operands(node))))

    def _refuse_captures(self, operands: Operands) -> None:
        if operands.captured:
            problem = f"a {self.name} function has no derivative for a value that it captures"
            raise TypeError(f"{problem}; make that an argument, and not one of nondiff_argnums")


class Checkpoint(_Call):
    """Reverse mode runs the region again instead of keeping what it computed."""

    def parameters(self, *operands: Value, regions: Regions) -> list[Spec]:
        return specs_of(operands)

    def results(self, *operands: Value, regions: Regions) -> list[Spec]:
        expect(len(regions) == 1, "one region")
        return fixed_specs(regions[0])

    def jvp(self, node: Node, tangents: Tangents, autodiff: Autodiff) -> Tangents:
        (region,), operands = node.params["regions"], Operands.moved_by(node, tangents)
        moving = present(tangents[: len(operands.own)])
        return autodiff.forward(region, operands.own, moving, operands.captured_tangents(tangents))[1]

    def pull_back(self, node: Node, active: Sequence[bool], cotangents: Tangents, autodiff: Autodiff) -> Tangents:
        (region,), operands = node.params["regions"], Operands(node, active)
        late = [after(x, *present(cotangents).values()) if is_so else x for x, is_so in zip(node.operands, active)]
        captures = {value: late[position] for position, value in operands.captured.items()}
        found = autodiff.backward(region, late[: len(operands.own)], operands.active, captures, cotangents)
        return operands.cotangents(found)


class After(Bookkeeping, Linear):
    """`x`, but only once the others are computed. Nothing that is built on it is shared with what is built on `x`."""

    aliases, only_moves = 0, True
    batch, dependence = all_members_at_once, as_first_operand

    def infer(self, x: Value, *others: Value) -> Spec:
        expect_tensor(x, *others)
        return x.spec

    def transpose(self, node: Node, cotangent: Value, position: int) -> Value:
        return cotangent


class CustomVjp(_Call):
    """Three regions: the function, what stands for it in reverse mode, and (operands, cotangents) -> cotangents."""

    def parameters(self, *operands: Value, regions: Regions) -> list[Spec]:
        return [*specs_of(operands), *(_inexact(fixed_specs(regions[0])) if regions[1:] else ())]

    def results(self, *operands: Value, regions: Regions) -> list[Spec]:
        expect(len(regions) == 3, "three regions")
        specs = fixed_specs(regions[0])
        expect_like(regions[1].results, specs)
        expect_like(regions[2].results, _inexact(specs_of(operands)))
        return specs

    def jvp(self, node: Node, tangents: Tangents, autodiff: Autodiff) -> Tangents:
        raise TypeError("a custom_vjp function has no forward mode; use grad or vjp, or give it a custom_jvp instead")

    def pull_back(self, node: Node, active: Sequence[bool], cotangents: Tangents, autodiff: Autodiff) -> Tangents:
        operands, seeds = Operands(node, active), or_zeros(cotangents, node.results)
        self._refuse_captures(operands)
        found = autodiff.run_rule(node.params["regions"][2], *operands.own, *(seeds[n] for n in floating(seeds)))
        autodiff.replace_afterwards(self, region=1)  # so that a further derivative, as of a Hessian, gets through
        return scattered(len(node.operands), floating(operands.own), found)


class CustomJvp(_Call):
    """Two regions: the function, and (operands, tangents) -> the results' tangents, which is linear in the tangents.

    A rule may call its own function, and so on without end. The innermost call that was traced has no second region.
    """

    def parameters(self, *operands: Value, regions: Regions) -> list[Spec]:
        return [*specs_of(operands), *(_inexact(specs_of(operands)) if regions else ())]

    def results(self, *operands: Value, regions: Regions) -> list[Spec]:
        expect(len(regions) in (1, 2), "one or two regions")
        specs = fixed_specs(regions[0])
        for rule in regions[1:]:
            expect_like(rule.results, _inexact(specs))
        return specs

    def jvp(self, node: Node, tangents: Tangents, autodiff: Autodiff) -> Tangents:
        operands = Operands.moved_by(node, tangents)
        self._refuse_captures(operands)
        if len(node.params["regions"]) < 2:
            problem = "a custom_jvp rule that calls its own function was traced for fewer derivatives than are taken"
            raise TypeError(f"{problem}; take them all of the Python function")
        given = or_zeros(tangents, operands.own)
        found = autodiff.run_rule(node.params["regions"][1], *operands.own, *(given[n] for n in floating(given)))
        return for_floating_results(node, found)

    def pull_back(self, node: Node, active: Sequence[bool], cotangents: Tangents, autodiff: Autodiff) -> Tangents:
        operands = Operands(node, active)
        if autodiff.is_transposing:  # another rule applies the function to a tangent, so it is linear itself
            function = node.params["regions"][0]
            found = autodiff.backward(function, operands.own, operands.active, operands.captures, cotangents)
            return operands.cotangents(found)
        self._refuse_captures(operands)

        def rule(*tangents: Value) -> Tangents:
            return self.jvp(node, scattered(len(node.operands), operands.active, tangents), autodiff)

        return operands.cotangents(autodiff.transposed(rule, [operands.own[n] for n in operands.active], cotangents))


checkpoint, after, custom_vjp, custom_jvp = Checkpoint(), After(), CustomVjp(), CustomJvp()


def _inexact(specs: Sequence[Spec]) -> list[Spec]:
    return [spec for spec in specs if is_inexact(spec.dtype)]
