"""What the emulator knows of the order of work. It runs all work at once, and notes which a device might overlap.

A moment is a vector clock: for each stream, how many of its steps are surely over by then.
"""

import itertools
from collections import Counter, defaultdict

LEGACY, PER_THREAD = 1, 2
"""These two wait for each other. Any other stream is not blocking, as PyTorch's are."""


class Timeline:
    def __init__(self):
        self.events, self._numbers = {}, itertools.count(1)
        self._streams, self._last_uses = defaultdict(Counter), {}
        self._finished, self._before_all = Counter(), Counter()
        self.is_busy = False
        """If so, work is over only once the host has waited for it."""
        self.waits, self.working = 0, set()
        """How often the host has waited, and the streams that have had kernels or copies."""

    def submit(self, stream, allocations=(), after=None):
        """Add a step to a stream, and give the moment when it is over. It fails if two uses of memory may overlap."""
        now = self._streams[stream] | self._before_all | (after or Counter())
        if stream in (LEGACY, PER_THREAD):
            now |= self._streams[LEGACY + PER_THREAD - stream]
        now[stream] += 1
        self._streams[stream] = now
        for allocation in allocations:
            other, step = self._last_uses.get(allocation, (stream, 0))
            assert now[other] >= step, f"stream {stream} uses memory that stream {other} may still be using"
            self._last_uses[allocation] = stream, now[stream]
            self.working.add(stream)
        return now

    def of_context(self):
        return Counter({stream: moment[stream] for stream, moment in self._streams.items()})

    def new_event(self):
        self.events[event := next(self._numbers)] = Counter()
        return event

    def record(self, event, moment):
        assert event in self.events
        self.events[event] = moment

    def hold_back_all(self, event):
        self._before_all |= self.events[event]

    def finish(self, moment):
        self.waits += 1
        self._note_over(moment)

    def has_happened(self, event):
        if not self.is_busy:
            self._note_over(self.events[event])
        return self.events[event] <= self._finished

    def is_in_use(self, allocation):
        stream, step = self._last_uses.get(allocation, (LEGACY, 0))
        return self._finished[stream] < step

    def _note_over(self, moment):
        self._finished |= moment
        self._before_all |= moment
