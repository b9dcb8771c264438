"""What the tracing of a user's derivative rule must know of the code around it."""

from collections.abc import Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import NamedTuple


class _Around(NamedTuple):
    derivatives: int = 0
    jvp_rules: int = 0
    said: frozenset[Hashable] = frozenset()


_around: ContextVar[_Around] = ContextVar("around", default=_Around())  # noqa: B039  # it is immutable


@contextmanager
def _within(derivatives: int = 0, jvp_rules: int = 0, said: frozenset[Hashable] = frozenset()) -> Iterator[None]:
    outer = _around.get()
    token = _around.set(_Around(outer.derivatives + derivatives, outer.jvp_rules + jvp_rules, outer.said | said))
    try:
        yield
    finally:
        _around.reset(token)


def differentiated() -> AbstractContextManager[None]:
    """For tracing a function whose derivative will be taken."""
    return _within(derivatives=1)


def in_rule(prints: frozenset[Hashable], is_jvp: bool) -> AbstractContextManager[None]:
    """For tracing a rule that may run its function's code again, which has these print statements."""
    return _within(jvp_rules=is_jvp, said=prints)


def needs_jvp_rule() -> bool:
    """Rules may call their own functions without end, but each level serves one more derivative."""
    around = _around.get()
    return around.jvp_rules < max(around.derivatives, 1)


def said_already() -> frozenset[Hashable]:
    return _around.get().said
