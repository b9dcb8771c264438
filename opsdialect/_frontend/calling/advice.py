"""Warnings about programs that are slow, or may surprise."""

import warnings
from collections import Counter
from collections.abc import Hashable, Sequence

from opsdialect._frontend import trees
from opsdialect.runtime.users_code import users_line

_PATIENCE = 8
FROZEN_DRAW = "a random draw is made once, when the function is traced; pass it as an argument, or use od.random"


def warn(message: str) -> None:
    warnings.warn_explicit(message, RuntimeWarning, *users_line())


class ShapeCount:
    """How many shapes one function has been compiled for."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._shapes: dict[Hashable, set[Hashable]] | None = {}

    def note(self, signature: Hashable, without_extents: Hashable) -> None:
        if self._shapes is None:
            return
        shapes = self._shapes.setdefault(without_extents, set())
        shapes.add(signature)
        if len(shapes) >= _PATIENCE:
            self._shapes = None
            advice = "od.jit(f, dynamic=True) compiles once for all sizes"
            warn(f"{self._name} has been compiled for {_PATIENCE} different shapes; {advice}")


class InstanceCount:
    """How often each attribute of a method's `self` has been the reason for another version."""

    def __init__(self, name: str) -> None:
        self._name, self._reasons = name, Counter[str]()
        self._latest: trees.Structure = None

    def note(self, instance: trees.Structure) -> None:
        changed = self._latest and instance and trees.first_difference(self._latest, instance, "self")
        self._latest = instance
        if changed:
            self._reasons[changed] += 1
            if self._reasons[changed] == _PATIENCE:
                cause = f"{self._name} has been traced again {_PATIENCE} times because `{changed}` changed"
                warn(
                    f"{cause}; keep what often changes in an array of one shape, such as np.float64(x), or out of self"
                )


class RetraceCount:
    """What has come of tracing one function again because arrays around it had changed."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._in_vain, self._needed = Counter[str](), 0
        self._decisive: set[str] = set()

    @property
    def ignored(self) -> set[str]:
        """The arrays that have often changed, and never changed the trace."""
        return {name for name, count in self._in_vain.items() if count >= _PATIENCE} - self._decisive

    def note(self, changed: Sequence[str], was_needed: bool) -> None:
        if not was_needed:
            self._in_vain.update(changed)
            return
        self._decisive.update(name for name in changed if not self._in_vain[name] or len(changed) == 1)
        self._needed += 1
        if self._needed == _PATIENCE:
            cause = f"{self._name} has been traced again {_PATIENCE} times because `{changed[0]}` changed"
            warn(f"{cause}; pass that array as an argument, and it is traced once")
