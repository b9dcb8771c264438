"""Noticing that a trace has gone stale.

Compiled code reads a captured `W` at each call, but NumPy computed `2 * W`, or Python took the branch of `if W.any()`,
once, while the function was traced. The tracer sees none of that. So the arrays that the function can reach are looked
at before each call, and a change has it traced again. Comparing a large array would take as long as the call, so only
some of its elements are compared, and none if the compiled code reads it and Python seems not to.
"""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from opsdialect._arrays.blame import at_users_line
from opsdialect._arrays.sparse_array import is_scipy
from opsdialect._frontend.staleness.reachable import Reference, is_array, reachable_state, state_of_generator
from opsdialect._frontend.tracing.captures import owner_of
from opsdialect._frontend.tracing.recording import Recording

_MOST_BYTES_COMPARED_WHOLE = 4096
_SAMPLES, _CANDIDATES = 16, 4096
_MOST_UNUSED = 32  # a function may reach far more than it reads, and each costs every call
_Exact = tuple[str, np.ndarray[Any, Any], Callable[[], bool]]
"""An array that is compared whole: its name, itself, and whether it is as it was."""
GONE = (LookupError, ValueError, AttributeError)


def _reader_of(x: Any) -> Callable[[], object]:
    """Gives a dense array's bytes, or those of a sample. Half of that is not zero, since scaling keeps zeros.

    Of a list or a dict, it gives the length.
    """
    if isinstance(x, list | dict) and not is_array(x):
        return x.__len__
    if not isinstance(x, np.ndarray) or x.dtype.kind not in "biufcV" or x.dtype.hasobject:
        return bytes
    array = np.asarray(x)
    if array.nbytes <= _MOST_BYTES_COMPARED_WHOLE:
        return array.tobytes
    spread = np.linspace(0, array.size - 1, _CANDIDATES).astype(np.intp)
    nonzero = spread[np.flatnonzero(array.flat[spread].view(np.uint8).reshape(_CANDIDATES, -1).any(axis=1))]
    halves = [part[np.linspace(0, len(part) - 1, _SAMPLES).astype(np.intp)] for part in (spread, nonzero) if len(part)]
    places = np.concatenate(halves)
    return lambda: array.flat[places].tobytes()


class _Sighting:
    """Something in some place, and what it held."""

    def __init__(self, reference: Reference) -> None:
        self.reference, self.name = reference, reference.name
        self.read = _reader_of(reference.target)
        self.contents = self.read()
        self.wholes = [step for step in reference.path() if step is reference or is_scipy(step.target)]
        """The array, and the SciPy matrix that it is part of."""

    def is_among(self, owners: Collection[int]) -> bool:
        return any(id(owner_of(whole.target)) in owners for whole in self.wholes)

    def has_changed(self) -> bool:
        return self.read() != self.contents or any(map(_is_rebound, self.reference.path()))


def _is_rebound(step: Reference) -> bool:
    try:
        return step.read is not None and step.read() is not step.target
    except GONE:
        return False


class Surroundings:
    """The arrays that a function can reach, as they are before it is traced."""

    def __init__(self, function: object) -> None:
        self._function = function
        references, self._operands = reachable_state(function)
        sightings = [_Sighting(reference) for reference in references]
        self._arrays = [x for x in sightings if is_array(x.reference.target)]
        self._generators = {x.reference: state for x in sightings if (state := state_of_generator(x.reference.target))}
        self._others = [
            x for x in sightings if not is_array(x.reference.target) and x.reference not in self._generators
        ]

    def has_drawn(self) -> bool:
        """Whether the function has taken numbers from one of NumPy's random generators."""
        return any(state_of_generator(x.target) != state for x, state in self._generators.items())

    def changed(self, among: Sequence[Any] = ()) -> list[str]:
        """The names of those that hold something else now. The arrays in `among` are known to."""
        owners = {id(owner_of(x)) for x in among}
        now = {(x.name, x.contents) for x in Surroundings(self._function)._arrays} if self._arrays else set()
        return [x.name for x in self._arrays if (x.name, x.contents) not in now or x.is_among(owners)]

    def refuse_changes_to(self, arguments: Sequence[Any], name: str) -> None:
        """Raise if the function has written to an array that shares memory with one of its arguments."""
        arrays = [getattr(x, "data", None) if is_scipy(x) else x for x in arguments]
        for written in [x.reference.target for x in self._arrays if x.read() != x.contents]:
            if any(isinstance(x, np.ndarray) and np.shares_memory(x, written) for x in arrays):
                problem = f"{name} changes an array that it captured, and that array is one of its arguments too"
                raise at_users_line(ValueError(f"{problem}; pass a copy"))

    def watch(self, captured: Sequence[Any], recording: Recording, ignored: Collection[str]) -> "Watch":
        """What to look at before each call of the trace that has just been made."""
        owners = {id(owner_of(x)) for x in captured}
        for x in self._arrays:
            if x.read() != x.contents:  # the function writes to it, which only another trace does again
                x.contents = None
        comparisons = recording.readings.comparisons()
        read = owners | {id(array) for array, _ in comparisons}
        used = [x for x in self._arrays if x.is_among(read)]
        # What else the function changes itself, such as a log or a cache, is its own business.
        unused = [*(x for x in self._arrays if x not in used), *(x for x in self._others if not x.has_changed())]
        watched = [*used, *[x for x in unused if x.name not in ignored][:_MOST_UNUSED]]
        names = {id(owner_of(x.reference.target)): x.name for x in self._arrays}
        holds_computed = recording.has_numpy_scalars or not owners <= names.keys()
        exact = [(names.get(id(array), "an array"), array, is_same) for array, is_same in comparisons]
        always_live = [] if holds_computed else [x for x in used if x.contents is not None and self._is_operand(x)]
        return Watch(watched, [x for x in watched if x.name not in ignored and x not in always_live], exact)

    def _is_operand(self, x: _Sighting) -> bool:
        return any(whole.name.rpartition(".")[2] in self._operands for whole in x.wholes)


class Watch:
    """Some things must still be in their places, and some of those must still hold what they held."""

    def __init__(self, placed: Sequence[_Sighting], compared: Sequence[_Sighting], exact: Sequence[_Exact]) -> None:
        self._placed, self._compared, self._exact = placed, [x for x in compared if x.read is not bytes], exact
        steps = dict.fromkeys(step for x in placed for step in x.reference.path())
        self.places = [(step.read, step.target) for step in steps if step.read]
        """How to read each place, which may raise one of `GONE`, and the object that must be there."""
        self.contents: list[tuple[Callable[[], object], object]] = [(x.read, x.contents) for x in self._compared]
        """How to read each array or container, and what that must give."""
        self.arrays = [x.reference.target for x in placed if isinstance(x.reference.target, np.ndarray)]
        self.contents += [(is_same, True) for _, _, is_same in exact]
        self.arrays += [array for _, array, _ in exact]

    def changes(self) -> list[str]:
        moved = (x for x in self._placed if any(map(_is_rebound, x.reference.path())))
        names = [x.name for x in (*moved, *(x for x in self._compared if x.read() != x.contents))]
        return list(dict.fromkeys([*names, *(name for name, _, is_same in self._exact if not is_same())]))
