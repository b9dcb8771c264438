"""The order between our stream and those of other libraries, and the release of what queued work may still use.

All our work goes to the legacy default stream. The driver orders that with blocking streams, but those of PyTorch and
JAX are not blocking, so events do it here. The device waits for them, and the host does not.
"""

from __future__ import annotations

import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

LEGACY = 1
"""Its own handle. What 0 stands for depends on CUDA_PYTHON_CUDA_PER_THREAD_DEFAULT_STREAM."""
UNKNOWN = -1
"""Any of the context's streams."""

_CONTEXT_EVENTS_SINCE = 12050
_WITHOUT_TIMING = 2


class NotReady(Exception):
    """The driver's answer to the query of an event that is still to come."""


class _Hold(weakref.ref[object]):
    """It joins a list when its user dies. No Python code runs then, since a Ctrl-C in a finaliser is dropped."""

    __slots__ = ("is_lent", "release")
    is_lent: bool
    release: Callable[[], object]


class Streams:
    def __init__(self, call: Callable[..., Any], context: Any, version: int, lock: threading.RLock) -> None:
        """`call` calls the driver by name, and `version` is the driver's."""
        self._call, self._context, self._lock = call, context, lock
        self._has_context_events = version >= _CONTEXT_EVENTS_SINCE
        self._event = call("cuEventCreate", _WITHOUT_TIMING)  # a wait takes it as it is then, so one serves them all
        self._holds: set[_Hold] = set()
        self._ended: list[_Hold] = []
        self._queued: deque[tuple[Any, list[_Hold]]] = deque()

    def follow(self, stream: int) -> None:
        """Have our later work wait for what the stream holds now."""
        if stream == UNKNOWN and not self._has_context_events:
            self._call("cuCtxSynchronize")
        elif stream != LEGACY:
            with self._lock:
                if stream == UNKNOWN:
                    self._call("cuCtxRecordEvent", self._context, self._event)
                else:
                    self._call("cuEventRecord", self._event, stream)
                self._call("cuStreamWaitEvent", LEGACY, self._event, 0)

    def precede(self, stream: int) -> None:
        """Have the stream's later work wait for ours so far."""
        if stream == UNKNOWN and not self._has_context_events:
            self.wait()
        elif stream != LEGACY:
            with self._lock:
                self._call("cuEventRecord", self._event, LEGACY)
                if stream == UNKNOWN:
                    self._call("cuCtxWaitEvent", self._context, self._event)
                else:
                    self._call("cuStreamWaitEvent", stream, self._event, 0)

    @contextmanager
    def between(self, streams: Iterable[int]) -> Iterator[None]:
        """The work that is queued in this block runs as if it were queued on each of the streams.

        A library that keeps its stream to itself has ordered its earlier work before ours when it gave its array.
        """
        distinct = set(streams)
        for stream in distinct - {UNKNOWN}:
            self.follow(stream)
        try:
            yield
        finally:
            for stream in distinct:
                self.precede(stream)

    def release_after(self, user: object, release: Callable[[], object]) -> None:
        """Call `release` once `user` has died, and our work up to then is done."""
        self._hold(user, release, is_lent=False)

    def lend(self, user: object, held: object) -> None:
        """Keep `held` until `user` has died, and our later work follows all that any stream had by then.

        The consumer's own stream would not do: it may have used others, and it may have destroyed that one.
        """
        self._hold(user, lambda: held, is_lent=True)

    def _hold(self, user: object, release: Callable[[], object], is_lent: bool) -> None:
        hold = _Hold(user, self._ended.append)
        hold.release, hold.is_lent = release, is_lent
        self._holds.add(hold)  # those of one user are equal, so an array that is lent again has no second one

    def settle(self) -> None:
        """Release whatever can be released by now."""
        if self._ended or self._queued:
            with self._lock:
                self._queue_ended()
                while self._queued and self._has_happened(self._queued[0][0]):
                    event, holds = self._queued.popleft()
                    self._release(holds)
                    self._call("cuEventDestroy", event)

    def wait(self) -> None:
        """Wait for our own work."""
        self._queue_ended()
        self._call("cuStreamSynchronize", LEGACY)
        self.settle()

    def wait_for_all(self) -> None:
        """Wait for the work of every stream, and release all that has no user."""
        self._call("cuCtxSynchronize")
        while self._ended or self._queued:  # one release may end another hold
            self.wait()

    def _queue_ended(self) -> None:
        with self._lock:
            ended = self._ended[:]
            lent, others = [x for x in ended if x.is_lent], [x for x in ended if not x.is_lent]
            if lent:
                self.follow(UNKNOWN)
            if others:
                event = self._call("cuEventCreate", _WITHOUT_TIMING)
                self._call("cuEventRecord", event, LEGACY)
                self._queued.append((event, others))
            del self._ended[: len(ended)]  # only now, so that Ctrl-C loses none
            self._release(lent)

    def _has_happened(self, event: Any) -> bool:
        try:
            self._call("cuEventQuery", event)
        except NotReady:
            return False
        return True

    def _release(self, holds: list[_Hold]) -> None:
        for hold in holds:
            if hold in self._holds:  # after Ctrl-C it may have been queued twice
                self._holds.remove(hold)
                hold.release()
