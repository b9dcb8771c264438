"""Python's cycle collector, held back while a program is compiled.

The compiler makes objects by the hundred thousand, and few die before it is done. Looking through them again and again
took a quarter of its time.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def paused() -> Iterator[None]:
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()
