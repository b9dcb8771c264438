"""A loaded entry point, and the way back from it into Python."""

import copy
import ctypes
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from opsdialect.runtime import shortage
from opsdialect.runtime.libraries import lapack
from opsdialect.runtime.native import caller, llvm
from opsdialect.runtime.native.caller import ArrayLayout
from opsdialect.runtime.native.library import runtime
from opsdialect.runtime.patterns.pattern import Pattern
from opsdialect.runtime.patterns.structure import Provisional

Slot = ArrayLayout | Literal["integer", "real", "pattern", "object"]
"""How a value crosses in words: an array as its address and extents, the others as one word."""


@dataclass(frozen=True)
class Site:
    """A place where compiled code calls Python: for a plan or a host call, or to raise."""

    function: Callable[..., Any]
    arguments: tuple[Slot, ...]
    results: tuple[Slot, ...]
    key: int | None = None
    """If set, the results are recorded under it with the pattern that is the only argument."""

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
            elif slot == "object":  # an earlier site made it, so `keep` holds it
                arguments.append(ctypes.cast(word, ctypes.py_object).value)
            else:
                arguments.append(Pattern.at(word) if slot == "pattern" else word)
        try:
            results = self.function(*arguments)
        except MemoryError as error:
            if not self.results:  # a failed check, which names the line of its op
                raise
            raise shortage.located(error) from None
        keep[id(self)] = results  # in a loop, what the site made for the step before is done with
        for slot, result in zip(self.results, results if isinstance(results, tuple) else (results,)):
            if isinstance(slot, ArrayLayout):
                written = (place(result), *result.shape)
            else:
                written = (result.address if slot == "pattern" else id(result) if slot == "object" else result,)
            for word in written:
                words[cursor] = word
                cursor += 1
        if self.key is not None and not isinstance(results, Provisional):
            arguments[0].record(self.key, words[1:cursor])


def _borrow(address: int, dtype: np.dtype[Any], shape: tuple[int, ...]) -> np.ndarray[Any, Any]:
    memory = (ctypes.c_char * (math.prod(shape) * dtype.itemsize)).from_address(address)
    return np.ndarray(shape, dtype, memoryview(memory))


class Binary(NamedTuple):
    """All that it takes to load one entry point. It can be pickled."""

    objects: Sequence[bytes]
    entry: str
    arguments: Sequence[ArrayLayout]
    results: Sequence[ArrayLayout]
    sites: Sequence[Site]
    routines: Sequence[str]
    """Those of LAPACK that it calls. Their addresses differ from process to process."""
    donated: Sequence[int]
    """The function's arguments whose memory it may change, and give to a result."""


class Program:
    """Machine code for one signature. Arrays go in and come out flat, in the entry point's order."""

    def __init__(self, binary: Binary) -> None:
        self._binary = binary
        self.donated = binary.donated
        self._dtypes = [np.dtype(layout.dtype.type) for layout in binary.arguments]
        symbols = runtime().services | lapack.symbols(binary.routines)
        self._library = llvm.link(binary.objects, symbols, [binary.entry])
        self._bind(binary.sites)

    def _bind(self, sites: Sequence[Site]) -> None:
        def serve(site: int, address: int, keep: dict[int, object]) -> None:
            if site == caller.NO_MEMORY:
                raise shortage.no_room_for(ctypes.c_double.from_address(address).value)
            words = ctypes.cast(address, ctypes.POINTER(ctypes.c_int64))
            sites[site].serve(words, keep, _borrow, lambda array: array.ctypes.data)

        binary, self.sites = self._binary, sites
        entry, has_donations = self._library[binary.entry], bool(binary.donated)
        descriptor = caller.describe(entry, id(serve), binary.arguments, binary.results, has_donations)
        self.call = runtime().bind(descriptor, (self._library, serve))
        """The native bridge, which gives None for arrays that are not just right."""

    def with_sites(self, sites: Sequence[Site]) -> Self:
        """The same loaded code, served by other functions."""
        other = copy.copy(self)
        other._bind(sites)
        return other

    def run(self, arrays: Sequence[Any]) -> tuple[Any, ...]:
        """The results, and after them an object that keeps their patterns alive."""
        results = self.call(*arrays) or self.call(*map(_contiguous, arrays, self._dtypes))
        if results is None:
            raise ValueError("the arguments do not have the shapes that the function was compiled for")
        return results  # type: ignore[no-any-return]


def _contiguous(array: Any, dtype: np.dtype[Any]) -> np.ndarray[Any, Any]:
    try:
        return np.require(array, dtype, ["C", "A", "E"]).view(dtype)
    except MemoryError as error:
        raise shortage.located(error) from None
