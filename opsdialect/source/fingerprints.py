"""What a module computes, told apart from where it was written. It is much quicker to work out than the text."""

import hashlib
import struct
from collections.abc import Mapping
from typing import Any, NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Data, Operation, ParametrizedAttribute

from opsdialect.ir.syntax import position_of


class Fingerprint(NamedTuple):
    digest: str
    """Of all but the positions and the values' names. It does cover which ops share a position."""
    positions: tuple[str, ...]
    """The distinct ones, in the order of their first ops. So those of two modules with one digest correspond."""


def fingerprint(module: ModuleOp) -> Fingerprint:
    walk = _Walk()
    walk.visit(module)
    return Fingerprint(hashlib.sha256("\n".join(walk.lines).encode()).hexdigest(), tuple(walk.positions)[1:])


class _Walk:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.positions = {"": 0}
        self._numbers: dict[object, int] = {}
        self._spelled: dict[int, str] = {}
        """By the attribute's address: hashing one takes as long as spelling it."""

    def visit(self, op: Operation) -> None:
        position = self.positions.setdefault(position_of(op), len(self.positions))
        used = [self._number(x) for x in (*op.operands, *op.successors)]
        results = [(self._number(x), self._attribute(x.type)) for x in op.results]
        named = [self._plain(holder) if holder else "" for holder in (op.attributes, op.properties)]
        self.lines.append(f"{op.name} {position} {used} {results} {named} {[len(r.blocks) for r in op.regions]}")
        for region in op.regions:
            for block in region.blocks:
                arguments = [(self._number(x), self._attribute(x.type)) for x in block.args]
                self.lines.append(f"^{self._number(block)} {arguments}")
                for inner in block.ops:
                    self.visit(inner)
                self.lines.append("")

    def _number(self, value_or_block: object) -> int:
        return self._numbers.setdefault(value_or_block, len(self._numbers))

    def _attribute(self, attribute: Attribute) -> str:
        text = self._spelled.get(id(attribute))
        if text is None:
            assert isinstance(attribute, Data | ParametrizedAttribute)
            parts = attribute.data if isinstance(attribute, Data) else attribute.parameters
            text = self._spelled[id(attribute)] = f"{attribute.name}<{self._plain(parts)}>"
        return text

    def _plain(self, data: Any) -> str:
        match data:
            case int() | str():
                return repr(data)
            case tuple():
                return f"({','.join(map(self._plain, data))})"
            case bytes():
                return hashlib.sha256(data).hexdigest()
            case float():  # NaNs differ in their bits
                return struct.pack("d", data).hex()
            case Attribute():
                return self._attribute(data)
            case Mapping():
                return f"{{{','.join(f'{name!r}={self._plain(item)}' for name, item in data.items())}}}"
        return repr(data)
