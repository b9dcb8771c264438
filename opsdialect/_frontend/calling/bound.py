"""A traced function, compiled and ready to run."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from opsdialect._arrays.arguments import Argument, device_for
from opsdialect._arrays.blame import at_users_line
from opsdialect._frontend.calling.donation import safe_to_change
from opsdialect._frontend.calling.executable import Executable, Outputs, compile_main
from opsdialect._frontend.calling.flattening import as_arguments
from opsdialect._frontend.calling.nans import expect_no_nan, is_seeking_nans
from opsdialect._frontend.calling.shortcut import Shortcut, always_miss, shortcut
from opsdialect._frontend.calling.signatures import signature_of
from opsdialect._frontend.staleness.watching import Watch
from opsdialect._frontend.tracing.captures import settled
from opsdialect._frontend.tracing.recording import Recording


class Bound:
    """Machine code, with the arrays that its function captured and the structure of its results."""

    def __init__(self, recording: Recording, arguments: list[Argument], donated: Sequence[int] = ()) -> None:
        self.recording = replace(recording, captured=settled(recording.captured))
        self._captured, self.results = self.recording.captured, recording.results
        captured = as_arguments(self._captured, "a traced function")
        self._captured_types = signature_of(captured)[:-1]
        self._device = device_for(arguments + captured, recording.device)
        self._executable = compile_main(recording.link(donated), self._device)
        self._changed = self._executable.program.donated if isinstance(self._executable, Executable) else ()
        self._shortcuts: dict[tuple[type, ...], Shortcut] = {}

    def shortcut(self, args: tuple[Any, ...], leaves: Sequence[Any], watch: Watch) -> Shortcut:
        """The quick way to make calls like one that has just come the long way."""
        kinds, needs_checks = tuple(map(type, leaves)), self._changed or self.recording.order_assumed_at
        if kinds not in self._shortcuts and isinstance(self._executable, Executable) and not needs_checks:
            self._shortcuts[kinds] = shortcut(self._executable, args, self._captured, self.results, watch)
        return self._shortcuts.get(kinds, always_miss)

    def run(self, arguments: list[Argument], watched: Sequence[Argument] = ()) -> Outputs:
        """The leaves of the results. The `watched` arrays are those that tracing may have read."""
        if position := self.recording.order_assumed_at:
            _expect_contiguous(arguments, position)
        if self._captured:
            captured = as_arguments(self._captured, "a traced function")
            if signature_of(captured)[:-1] != self._captured_types:
                raise at_users_line(ValueError("a captured array has changed its shape, dtype or device"))
            arguments = arguments + captured
        if is_seeking_nans():
            return expect_no_nan(self._run_on_copies(arguments), arguments, self.recording.link, self._device)
        return self._executable(safe_to_change(arguments, self._changed, watched) if self._changed else arguments)

    def _run_on_copies(self, arguments: list[Argument]) -> Outputs:
        return self._executable([np.array(x, order="C") if n in self._changed else x for n, x in enumerate(arguments)])


def _expect_contiguous(arguments: Sequence[Argument], position: str) -> None:
    if any(isinstance(x, np.ndarray) and not x.flags.c_contiguous for x in arguments):
        problem = "what this assignment changes depends on strides, and an argument is not contiguous in C's order"
        raise ValueError(f"{position}: {problem}; pass np.ascontiguousarray of it, or reshape a .copy()")
