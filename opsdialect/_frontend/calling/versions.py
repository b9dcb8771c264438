"""The code of one function under `jit`: a version for each signature, which serves until its trace goes stale."""

from collections.abc import Hashable
from typing import NamedTuple

from opsdialect._arrays.arguments import Argument
from opsdialect._arrays.blame import at_users_line
from opsdialect._arrays.callbacks import Handle
from opsdialect._frontend.calling.advice import FROZEN_DRAW, InstanceCount, RetraceCount, ShapeCount, warn
from opsdialect._frontend.calling.bound import Bound
from opsdialect._frontend.calling.flattening import FlatCall
from opsdialect._frontend.calling.signatures import signature_of
from opsdialect._frontend.staleness.watching import Surroundings, Watch
from opsdialect._frontend.tracing.functions import trace_for
from opsdialect.ir.errors import USER_ERRORS


class Version(NamedTuple):
    bound: Bound
    watch: Watch
    """What must hold for it to serve again."""


class Versions:
    def __init__(self, name: str, dynamic: bool, check_captures: bool) -> None:
        self._name, self._dynamic, self._checks_captures = name, dynamic, check_captures
        self._by_signature: dict[Hashable, Version] = {}
        self._shapes, self._retraces, self._instances = ShapeCount(name), RetraceCount(name), InstanceCount(name)

    def _key(self, call: FlatCall, arguments: list[Argument]) -> Hashable:
        return call.rest, signature_of(arguments, self._dynamic)

    def look_up(self, call: FlatCall, arguments: list[Argument]) -> Version | None:
        """The version that serves this call without tracing, if there is one."""
        try:
            version = self._by_signature.get(self._key(call, arguments))
        except USER_ERRORS as error:
            raise at_users_line(error, f"an argument of {self._name}") from None
        return None if version is None or self._checks_captures or version.watch.changes() else version

    def make(self, call: FlatCall, arguments: list[Argument]) -> Version:
        """Trace and compile a version for this call, in place of any that has gone stale."""
        key = self._key(call, arguments)
        old = self._by_signature.get(key)
        changes = old.watch.changes() if old else []

        surroundings = Surroundings(call.function)
        recording = trace_for(call.function, arguments, self._name, dynamic=self._dynamic)
        surroundings.refuse_changes_to(call.leaves, self._name)
        if surroundings.has_drawn():
            warn(FROZEN_DRAW)
        bound = Bound(recording, arguments, call.donated)

        arrays = [x for x in bound.recording.captured if not isinstance(x, Handle)]
        if old is None:
            self._instances.note(call.instance)
            self._shapes.note(key, (call.rest, signature_of(arguments, dynamic=True)))
        elif changes:
            has_callbacks = len(arrays) < len(bound.recording.captured)  # they may hold anything that was computed
            self._retraces.note(changes, was_needed=has_callbacks or not bound.recording.is_like(old.bound.recording))
        elif not bound.recording.is_like(old.bound.recording):
            problem = f"{self._name} was traced with a value that has changed since, unseen"
            raise at_users_line(ValueError(f"{problem}; pass what changes as an argument"), "check_captures")
        watch = surroundings.watch(arrays, recording, self._retraces.ignored)
        version = self._by_signature[key] = Version(bound, watch)
        return version
