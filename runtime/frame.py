"""The record that one call of a compiled function hands to the runtime's routines."""

BLOCKS = 0
"""The head of the list of buffers that the call holds, so that a failure can free them."""
THREADS = 1
"""The most threads that a launch may use; fixed for the call, since scratch space is sized by it."""
SERVICE = 2
"""The function `(site, words) -> status` through which the call reaches Python."""
NEXT_POLL = 3
"""When, in nanoseconds, a loop next lets Python handle its signals; 0 before the first step."""
WORDS = 4

OUT_OF_MEMORY = 1
SERVICE_FAILED = 2
RAISED = 3
"""Python's error indicator is set."""
