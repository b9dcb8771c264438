"""A loaded entry point, and the way back from it into Python."""

import ctypes
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from opsdialect.runtime import caller, llvm
from opsdialect.runtime import frame as frames
from opsdialect.runtime.caller import ArrayLayout
from opsdialect.runtime.native import runtime
from opsdialect.runtime.pattern import Pattern

Slot = ArrayLayout | Literal["integer", "real", "pattern"]
"""How a value crosses in words: an array as its address and extents, the others as one word."""


@dataclass(frozen=True)
class Site:
    """A place where compiled code calls Python: to build a plan, or to raise."""

    function: Callable[..., Any]
    arguments: tuple[Slot, ...]
    results: tuple[Slot, ...]

    def serve(
        self,
        words: Any,
        keep: dict[int, object],
        fetch: Callable[[int, np.dtype[Any], tuple[int, ...]], Any],
        place: Callable[[Any], int],
    ) -> None:
        """`fetch` gives the array at an address of the kernels' memory, and `place` gives an array such an address."""
        cursor, arguments = 0, list[Any]()
        for slot in self.arguments:
            word = words[cursor]
            cursor += 1
            if isinstance(slot, ArrayLayout):
                shape = tuple(words[cursor : cursor + len(slot.shape)])
                cursor += len(shape)
                arguments.append(fetch(word, slot.dtype, shape))
            elif slot == "real":
                arguments.append(np.int64(word).view(np.float64).item())
            else:
                arguments.append(Pattern.at(word) if slot == "pattern" else word)
        results = self.function(*arguments)
        keep[id(self)] = results  # in a loop, what the site made for the step before is done with
        for slot, result in zip(self.results, results if isinstance(results, tuple) else (results,)):
            if isinstance(slot, ArrayLayout):
                written = (place(result), *result.shape)
            else:
                written = (result.address if slot == "pattern" else result,)
            for word in written:
                words[cursor] = word
                cursor += 1


def _borrow(address: int, dtype: np.dtype[Any], shape: tuple[int, ...]) -> np.ndarray[Any, Any]:
    memory = (ctypes.c_char * (int(np.prod(shape)) * dtype.itemsize)).from_address(address)
    return np.ndarray(shape, dtype, memoryview(memory))


class _Call(threading.local):
    """What the sites of the calling thread's current call have made, or raised."""

    keep: dict[int, object]
    error: BaseException


_current = _Call()
_SERVICE = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.POINTER(ctypes.c_int64))


class Program:
    """Machine code for one signature. Arrays go in and come out flat, in the entry point's order."""

    def __init__(
        self,
        object_code: bytes,
        entry: str,
        arguments: Sequence[ArrayLayout],
        results: Sequence[ArrayLayout],
        sites: Sequence[Site],
    ) -> None:
        def serve(site: int, words: Any) -> int:
            try:
                sites[site].serve(words, _current.keep, _borrow, lambda array: array.ctypes.data)
            except BaseException as error:  # it cannot cross native frames, so `run` raises it again
                _current.error = error
                return frames.SERVICE_FAILED
            return 0

        self._dtypes = [np.dtype(layout.dtype.type) for layout in arguments]
        self._library = llvm.link(object_code, runtime().services, [entry])
        self._service = _SERVICE(serve)
        service = ctypes.cast(self._service, ctypes.c_void_p).value or 0
        self._call = runtime().bind(caller.describe(self._library[entry], service, arguments, results))

    def run(self, arrays: Sequence[Any], keep: dict[int, object]) -> tuple[Any, ...]:
        """Call the code. `keep` receives the patterns that it builds, which its results may refer to."""
        _current.keep = keep
        try:
            results = self._call(*arrays)
            if results is None:
                results = self._call(*map(_contiguous, arrays, self._dtypes))
        finally:
            del _current.keep
        if type(results) is tuple:
            return results
        if results == frames.SERVICE_FAILED:
            raise _current.__dict__.pop("error")
        if results == frames.OUT_OF_MEMORY:
            raise MemoryError("a compiled function could not allocate one of its buffers")
        raise ValueError("the arguments do not have the shapes that the function was compiled for")


def _contiguous(array: Any, dtype: np.dtype[Any]) -> np.ndarray[Any, Any]:
    return np.require(array, dtype, ["C", "A", "E"]).view(dtype)
