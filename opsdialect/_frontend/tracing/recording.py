"""`Recording`: a function once it has been traced."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

from xdsl.dialects.builtin import FunctionType, ModuleOp, StringAttr, SymbolRefAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute

from opsdialect import source
from opsdialect._arrays.callbacks import Handle
from opsdialect._frontend import trees
from opsdialect._frontend.tracing.captures import Capture, same_contents
from opsdialect._frontend.tracing.readings import Readings
from opsdialect._frontend.tracing.traced import Traced
from opsdialect.ir.syntax import DONATED, to_attribute


@dataclass(eq=False)
class Recording:
    """A traced function. What it captured, arrays and other functions' values alike, became its last arguments."""

    function: FuncOp
    captured: list[Any]
    """Each is a `Capture`, or a value of an enclosing function."""
    results: trees.Structure
    callees: dict[str, Recording] = field(default_factory=dict)
    """By the symbols that its ops use."""
    device: str | None = None
    """The one that a `jit` in it asked for."""
    has_numpy_scalars: bool = False
    """Whether any constant so far in the whole trace was one of NumPy's scalars, which may come from an array."""
    prints: frozenset[Hashable] = frozenset()
    """The print statements in it and in its callees."""
    readings: Readings = field(default_factory=Readings)
    order_assumed_at: str = ""
    """The line of an assignment through `reshape` that is right only for contiguous arguments, if there is one."""

    def is_like(self, other: Recording) -> bool:
        """Whether the two have the same code, and captured the same values. Callbacks cannot be compared."""

        def same(x: Any, y: Any) -> bool:
            x, y = (z.contents if isinstance(z, Capture) else z for z in (x, y))
            if isinstance(x, Handle) and isinstance(y, Handle):
                return True
            return x is y if isinstance(x, Traced) or isinstance(y, Traced) else same_contents(x, y)

        has_same_code = self.results == other.results and source.show(self.link()) == source.show(other.link())
        return has_same_code and all(map(same, self.captured, other.captured))

    @property
    def result_types(self) -> tuple[Attribute, ...]:
        return self.function.function_type.outputs.data

    @property
    def own_type(self) -> FunctionType:
        """Its type without the arguments that it captured."""
        inputs = self.function.function_type.inputs.data
        return FunctionType.from_lists(inputs[: len(inputs) - len(self.captured)], self.result_types)

    def link(self, donated: Sequence[int] = ()) -> ModuleOp:
        """A new module, with this function as `main` and all that it calls."""
        names: dict[Recording, str] = {self: "main"}
        functions, pending = [], [self]
        while pending:
            recording = pending.pop()
            function = recording.function.clone()
            function.sym_name = StringAttr(names[recording])
            function.sym_visibility = None if recording is self else StringAttr("private")
            if donated and recording is self:
                function.attributes[DONATED] = to_attribute(list(donated))
            for op in function.walk():
                for holder in (op.properties, op.attributes):
                    for key, symbol in holder.items():
                        if isinstance(symbol, SymbolRefAttr):
                            callee = recording.callees[symbol.root_reference.data]
                            if callee not in names:
                                names[callee] = f"{callee.function.sym_name.data}_{len(names)}"
                                pending.append(callee)
                            holder[key] = SymbolRefAttr(names[callee])
            functions.append(function)
        return ModuleOp(functions[::-1])
