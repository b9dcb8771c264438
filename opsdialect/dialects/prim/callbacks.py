"""The host calls that users ask for: their own Python function, and a print.

A sparse array crosses as its pattern and then its values. `formats` has a word for each array: "dense", "csr" or "coo".
"""

import string
from collections.abc import Sequence

from opsdialect.dialects.prim.array import expect_shape
from opsdialect.dialects.prim.patterns import expect_pattern
from opsdialect.ir.dtypes import INT64, DType
from opsdialect.ir.families import HostCall
from opsdialect.ir.graph import Kind, Node, Shape, Spec, Value, expect, tensor
from opsdialect.ir.primitive import Autodiff, Effect, Tangents, zero_derivative


def _expect_arrays(operands: Sequence[Value], formats: Sequence[str]) -> None:
    expect(all(format in ("dense", "csr", "coo") for format in formats), "dense, csr or coo as formats")
    kinds = [kind for format in formats for kind in (Kind.PATTERN, Kind.TENSOR)[format == "dense" :]]
    expect([x.kind for x in operands] == kinds, "a tensor for each format, after a pattern if that is sparse")


class Callback(HostCall):
    """Call the Python function that `handle` stands for. It gives the numbers of that function's results.

    The operands after the arrays are the patterns of the results that `are_sparse`. `shape` has the extents of all the
    numbers, one result after another, and `ranks` says how many each has.
    """

    effect = Effect.MAY_FAIL

    def infer(
        self,
        handle: Value,
        *operands: Value,
        formats: tuple[str, ...],
        are_sparse: tuple[bool, ...],
        dtypes: tuple[DType, ...],
        ranks: tuple[int, ...],
        shape: Shape,
        where: str,
    ) -> list[Spec]:
        split, extents = len(operands) - sum(are_sparse), iter(shape)
        expect(handle.spec == tensor(INT64), "a handle to a function")
        _expect_arrays(operands[:split], formats)
        expect_pattern(*operands[split:])
        expect(len(are_sparse) == len(dtypes) == len(ranks) and sum(ranks) == len(shape), "a type for each result")
        specs = [tensor(dtype, [next(extents) for _ in range(rank)]) for dtype, rank in zip(dtypes, ranks)]
        for spec in specs:
            expect_shape(spec.shape)
        return specs

    def jvp(self, node: Node, tangents: Tangents, autodiff: Autodiff) -> Value:
        if autodiff.is_transposing:
            raise TypeError("reverse mode cannot transpose a pure_callback of a tangent; write a custom_vjp rule")
        raise TypeError("pure_callback has no derivative; give it one with custom_jvp or custom_vjp")


def _fields_of(text: str) -> list[str]:
    parts = [(field, spec) for _, field, spec, _ in string.Formatter().parse(text) if field is not None]
    return [name for field, spec in parts for name in (field, *_fields_of(spec or ""))]


class Print(HostCall):
    """Print `text.format(*arrays)`."""

    effect = Effect.ORDERED
    jvp = zero_derivative

    def infer(self, *operands: Value, formats: tuple[str, ...], text: str) -> list[Spec]:
        _expect_arrays(operands, formats)
        expect(isinstance(text, str), "a string as the text")
        expect(not any("._" in field for field in _fields_of(text)), "no private attribute in the text's fields")
        return []


callback, print_ = Callback(), Print()
