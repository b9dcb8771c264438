"""The names that a piece of Python uses only as operands, as it does `W` in `x @ W` and in `od.matmul(x, W)`.

Python takes no number, index or branch straight from an array of such a name, as it may from `W.max()` or `W[0]`.
"""

import dis
import functools
from collections.abc import Iterator, Sequence
from types import CodeType, FunctionType, ModuleType

_LOADS = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF", "LOAD_ATTR")
_SAY_NOTHING_OF_ELEMENTS = ("shape", "dtype", "ndim", "size", "nnz")


def uses_in(function: FunctionType) -> Iterator[tuple[str, bool]]:
    """Each global, closure variable or attribute that is read, with whether that use is only as an operand."""
    for name, use in _uses(function.__code__):
        yield name, _is_ours(function.__globals__.get(use)) if isinstance(use, str) else use


def _is_ours(x: object) -> bool:
    home = x.__name__ if isinstance(x, ModuleType) else x.__module__ if isinstance(x, FunctionType) else ""
    package, _, rest = home.partition(".")
    return package == "opsdialect" and not rest.startswith(("numpy", "scipy"))


@functools.lru_cache(maxsize=1024)
def _uses(code: CodeType) -> frozenset[tuple[str, bool | str]]:
    steps = list(dis.get_instructions(code))
    callees = {step.positions[::2]: step.argval for step in steps if step.opname == "LOAD_GLOBAL" and step.positions}
    uses = {use for constant in code.co_consts if isinstance(constant, CodeType) for use in _uses(constant)}
    for position, load in enumerate(steps):
        if load.opname in _LOADS:
            user = _user_of(steps, position)
            if "CALL" in user.opname and user.positions:  # the name that the call begins with will tell
                uses.add((load.argval, callees.get(user.positions[::2], False)))
            elif user.opname == "LOAD_ATTR":
                uses.add((load.argval, user.argval in _SAY_NOTHING_OF_ELEMENTS))
            else:
                uses.add((load.argval, user.opname == "BINARY_OP" and user.argrepr != "[]"))
    return frozenset(uses)


def _user_of(steps: Sequence[dis.Instruction], load: int) -> dis.Instruction:
    """The instruction that takes a loaded value off the stack."""
    above = 0
    for position in range(load + 1, len(steps)):
        above += dis.stack_effect(steps[position].opcode, steps[position].arg)
        if above <= 0:
            return steps[position]
    return steps[-1]
