"""The record that one call of a compiled function hands to the runtime's routines."""

BLOCKS = 0
"""The head of the list of buffers that the call holds, so that a failure can free them."""
THREADS = 1
"""The most threads that a launch may use; fixed for the call, since scratch space is sized by it."""
SERVICE = 2
"""The Python function `(site, words, keep)` that serves the call's sites."""
KEEP = 3
"""A dict that holds what the sites have made; 0 until the first is served."""
NEXT_POLL = 4
"""When, in nanoseconds, a loop next lets Python handle its signals; 0 before the first step."""
WANTED = 5
"""With the status `OUT_OF_MEMORY`, the bytes that could not be had, as a float64."""
WORDS = 6

OUT_OF_MEMORY = 1
RAISED = 2
"""Python code has raised an exception, which the caller passes on."""
