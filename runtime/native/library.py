"""The process's one copy of the native runtime, built on first use."""

import ctypes
import operator
import os
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numpy.typing import NDArray

from opsdialect.runtime.native import buffers, caller, comparer, llvm, records, threads
from opsdialect.runtime.native.cache import cached
from opsdialect.runtime.native.cores import available_cores

_SERVICES = ("od_allocate", "od_free", "od_launch", "od_poll", "od_serve", "od_recall")
_METH_FASTCALL = 0x80


class _MethodDefinition(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("function", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


def _source() -> str:
    module = ir.Module()
    for part in (threads, buffers, records, caller, comparer):
        part.define(module)
    return str(module)


class Runtime:
    def __init__(self) -> None:
        code = cached("the runtime", lambda: llvm.host_processor().object_code(_source()))
        exports = (*_SERVICES, "od_call", "od_give_back", "od_record", comparer.ENTRY, threads.STATE, buffers.STATE)
        library = llvm.link([code], caller.imported_symbols(), exports)
        library.detach()  # never unloaded: workers run in it, and results are freed by it

        self.services = {name: library[name] for name in _SERVICES}
        self._give_back = ctypes.CFUNCTYPE(None)(library["od_give_back"])
        self.add_record = ctypes.PYFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)(library["od_record"])
        """Given the addresses of a pattern's header and of a record, show the record to all threads."""
        self._method = _MethodDefinition(b"compiled", library["od_call"], _METH_FASTCALL, None)
        self._pool = (ctypes.c_int64 * threads.STATE_WORDS).from_address(library[threads.STATE])
        self._buffers = (ctypes.c_int64 * buffers.STATE_WORDS).from_address(library[buffers.STATE])
        self.threads = min(available_cores(), threads.MAX_THREADS)
        layouts = [caller.ArrayLayout(np.dtype(np.uint8), (caller.ANY_EXTENT,))] * 2
        descriptor = caller.describe(library[comparer.ENTRY], 0, layouts, [caller.ArrayLayout(np.dtype(np.int64), ())])
        self._compare = self.bind(descriptor, None)
        os.register_at_fork(after_in_child=self._forget_other_threads)

    @property
    def threads(self) -> int:
        return int(self._pool[threads.LIMIT])

    @threads.setter
    def threads(self, count: int) -> None:
        self._pool[threads.LIMIT] = count

    @property
    def live_bytes(self) -> int:
        """The bytes that running calls and living results hold."""
        return int(self._buffers[buffers.LIVE_BYTES])

    def take_peak_bytes(self) -> int:
        """The highest `live_bytes` since this was last called."""
        peak = int(self._buffers[buffers.PEAK_BYTES])
        self._buffers[buffers.PEAK_BYTES] = self.live_bytes
        return peak

    def give_back_memory(self) -> None:
        """Return to the system the blocks that the pool keeps, and the free pages that the GNU C library keeps."""
        self._give_back()
        if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
            trim(0)

    def equal(self, first: NDArray[Any], second: NDArray[Any]) -> bool:
        """Whether two vectors of one dtype and length hold the same bytes."""
        return not self._compare(first.view(np.uint8), np.ascontiguousarray(second).view(np.uint8))[0]

    def bind(self, descriptor: Any, owned: object) -> Callable[..., Any]:
        """A built-in function that calls the program which `descriptor` describes, and keeps `owned` alive."""
        create = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.py_object)
        function: Callable[..., Any] = create(("PyCFunction_NewEx", ctypes.pythonapi))(
            ctypes.addressof(self._method), descriptor, owned
        )
        return function

    def _forget_other_threads(self) -> None:
        count = self.threads
        ctypes.memset(self._pool, 0, ctypes.sizeof(self._pool))
        self.threads = count
        if self._buffers[buffers.LOCK]:  # its holder did not come along, and may have left the lists half-changed
            ctypes.memset(self._buffers, 0, ctypes.sizeof(self._buffers))


_runtime: Runtime | None = None


def runtime() -> Runtime:
    global _runtime
    if _runtime is None:
        with llvm.compiling:
            _runtime = _runtime or Runtime()
    return _runtime


def set_num_threads(n: int) -> None:
    """Let compiled functions use up to `n` threads. Results do not depend on `n`.

    The default is the number of cores that the process may run on, or its container's CPU quota if that is less.
    """
    if not 1 <= operator.index(n) <= threads.MAX_THREADS:
        raise ValueError(f"set_num_threads: expected 1 to {threads.MAX_THREADS} threads, got {n}")
    runtime().threads = n
