"""`a, b, c = x`, where the length of `x` is known only when the function runs. The statement itself says what it is."""

import dis
from types import FrameType


def names_to_fill(caller: FrameType) -> int | None:
    """How many targets the assignment has that asks for an iterator, if one without a star does."""
    now = next(x for x in dis.get_instructions(caller.f_code) if x.offset >= caller.f_lasti)
    return now.arg if now.opname == "UNPACK_SEQUENCE" else None
