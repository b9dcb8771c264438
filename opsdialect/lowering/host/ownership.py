"""Bufferization: who owns each buffer of a block, and when it may be freed or handed on.

Values are immutable, but memory that nothing will read again is not. An op that wants to change an operand, and a
terminator that gives results away, take its memory if this is the last use, and else work on a copy.
"""

from collections import Counter
from collections.abc import Iterable, Iterator

from xdsl.ir import Block, Operation, SSAValue

from opsdialect.dialects.kernel import TiledOp
from opsdialect.dialects.prim.text import PrimitiveOp


class Ownership:
    def __init__(self, block: Block, arguments: Iterable[SSAValue]) -> None:
        """`arguments` are those whose memory the block is given. The others' is only lent."""
        self._owners = {argument: argument for argument in arguments}
        self._last: dict[SSAValue, Operation | None] = dict.fromkeys(self._owners)
        self._uses_in_last: dict[SSAValue, int] = {}
        for op in block.ops:
            uses = Counter(self._owners[x] for inner in op.walk() for x in inner.operands if x in self._owners)
            self._uses_in_last.update(uses)
            self._last.update(dict.fromkeys(uses, op))
            primitive = op.PRIMITIVE if isinstance(op, PrimitiveOp) else None
            if isinstance(op, TiledOp) or (primitive and primitive.allocates):
                self._owners.update((result, result) for result in op.results)
                self._last.update(dict.fromkeys(op.results, op))
            elif primitive and primitive.aliases is not None and op.operands[primitive.aliases] in self._owners:
                self._owners[op.results[0]] = self._owners[op.operands[primitive.aliases]]
        self._dying: dict[Operation | None, list[SSAValue]] = {}
        for owner, last in self._last.items():
            self._dying.setdefault(last, []).append(owner)

    def owner_of(self, value: SSAValue) -> SSAValue | None:
        return self._owners.get(value)

    def dies_in(self, op: Operation, value: SSAValue) -> bool:
        return value in self._owners and self._last.get(self._owners[value]) is op

    def take(self, op: Operation, value: SSAValue) -> bool:
        """Whether `op` may change the memory of `value`, which it does not read another way. If so, it owns that."""
        is_free = self.dies_in(op, value) and self._uses_in_last[self._owners[value]] == 1
        if is_free:
            self.give_up(value)
        return is_free

    def give_up(self, value: SSAValue) -> None:
        """The block will neither free its memory nor hand it on."""
        del self._last[self._owners[value]]

    def dead_after(self, op: Operation | None) -> Iterator[SSAValue]:
        """With None, the arguments that nothing uses."""
        return (owner for owner in self._dying.get(op, ()) if owner in self._last)
