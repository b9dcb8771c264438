"""An entry point whose kernels run on a GPU. Its host program is native code, and calls back here for the device."""

import copy
import ctypes
import math
import threading
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np
from llvmlite import ir

from opsdialect.runtime import shortage
from opsdialect.runtime.cuda.driver import Block, Device
from opsdialect.runtime.cuda.memory import DeviceMemory
from opsdialect.runtime.native import frame as frames
from opsdialect.runtime.native import llvm
from opsdialect.runtime.native.assembler import Routine
from opsdialect.runtime.native.caller import ANY_EXTENT, ArrayLayout
from opsdialect.runtime.program import Site

_WORD = ctypes.c_int64
_LARGEST_BYTES = 1 << 56


class Kernels(NamedTuple):
    ptx: str
    names: list[str]
    threads: int


class Crossing(NamedTuple):
    """An argument or a result."""

    layout: ArrayLayout
    on_host: bool
    """Whether the host program reads it, as it does a scalar or a pattern's header, and no kernel."""


class _Call:
    """What one running call holds, and the services that its host program asks for."""

    def __init__(self, program: "DeviceProgram", keep: dict[int, object]) -> None:
        self._program, self._device, self._keep = program, program.device, keep
        self.blocks: dict[int, Block] = {}

    def od_allocate(self, frame: int, size: int) -> int:
        if not 0 <= size <= _LARGEST_BYTES:
            return 0  # the host program knows the true size
        block = self._device.allocate(size)
        self.blocks[block.address] = block
        return block.address

    def od_free(self, address: int) -> int:
        del self.blocks[address]
        return 0

    def od_launch(self, kernel: int, tasks: int, words: int, count: int) -> int:
        self._device.launch(self._program.kernels[kernel], self._program.threads, tasks, words, count)
        return 0

    def od_read(self, host_address: int, address: int, size: int) -> int:
        self._device.read(host_address, address, size)
        return 0

    def od_constant(self, host_address: int, size: int) -> int:
        constants = self._program.constants
        if host_address not in constants:
            block = self._device.allocate(size)
            self._device.write(block.address, host_address, size)
            constants.setdefault(host_address, block)
        return constants[host_address].address

    def od_poll(self, frame: int) -> int:
        return 0  # coming here is enough: Python handles its signals whenever it runs

    def od_serve(self, frame: int, site: int, words: int) -> int:
        pointer = ctypes.cast(words, ctypes.POINTER(_WORD))
        self._program.sites[site].serve(pointer, self._keep, self._device.download, self._device.mirror)
        return 0


class _Calls(threading.local):
    def __init__(self) -> None:
        self.running: list[_Call] = []


_calls = _Calls()


def _on_running_call(method: Callable[..., int]) -> Callable[..., int]:
    return lambda *words: method(_calls.running[-1], *words)


_FAILURES: dict[Callable[..., int], int] = {
    **dict.fromkeys((_Call.od_allocate, _Call.od_constant), 0),
    **dict.fromkeys((_Call.od_free, _Call.od_launch, _Call.od_read, _Call.od_poll, _Call.od_serve), frames.RAISED),
}
"""What each service gives the host program if it raises."""
_SERVICES = {method: _on_running_call(method) for method in _FAILURES}


def _define_service(module: Any, method: Callable[..., int]) -> None:
    """It calls Python directly, so that any exception stays set. A ctypes callback would drop an early Ctrl-C."""
    code = Routine(module, method.__name__, method.__code__.co_argcount - 1)
    count = len(code.arguments)
    arguments, result = code.stack(count), code.variable(0)
    boxed = code.word(1)
    for position, word in enumerate(code.arguments):
        arguments[position] = code.call("PyLong_FromSsize_t", word)
        boxed &= arguments[position].differs(0)
    with code.when(boxed):
        result[0] = code.call("PyObject_Vectorcall", id(_SERVICES[method]), arguments, count, 0)
    for position in range(count):
        code.call("Py_DecRef", arguments[position])
    with code.when(result[0].equals(0)):
        code.finish(_FAILURES[method])
    word = code.call("PyLong_AsSsize_t", result[0])
    code.call("Py_DecRef", result[0])
    code.finish(word)


@cache
def _native_services() -> Any:
    module = ir.Module()
    for method in _SERVICES:
        _define_service(module, method)
    return llvm.link(llvm.host_processor().objects([str(module)]), {}, [method.__name__ for method in _SERVICES])


class DeviceProgram:
    def __init__(
        self,
        device: Device,
        kernels: Kernels,
        object_code: bytes,
        entry: str,
        arguments: Sequence[Crossing],
        results: Sequence[Crossing],
        sites: Sequence[Site],
    ) -> None:
        self.device, self.sites, self.threads = device, sites, kernels.threads
        self.constants: dict[int, Block] = {}
        self._arguments, self._results = arguments, results
        self._services = _native_services()
        self._library = llvm.link([object_code], {m.__name__: self._services[m.__name__] for m in _SERVICES}, [entry])
        self.kernels = device.load(kernels.ptx, kernels.names, self._library) if kernels.names else []
        # This kind of call keeps the GIL, which the services need, and raises the exception that one has left set.
        self._entry = ctypes.PYFUNCTYPE(_WORD, ctypes.c_void_p, ctypes.c_void_p)(self._library[entry])
        self._words = _WORD * sum(1 + len(crossing.layout.shape) for crossing in (*arguments, *results))

    def with_sites(self, sites: Sequence[Site]) -> Self:
        """The same loaded code, served by other functions."""
        other = copy.copy(self)
        other.sites = sites
        return other

    def run(self, arrays: Sequence[Any], keep: dict[int, object]) -> list[Any]:
        """Arrays on the host are uploaded. The results are on the device, but for those marked `on_host`."""
        placed = [self._place(array, crossing) for array, crossing in zip(arrays, self._arguments)]
        with self.device.streams.between(x.stream for x in placed if isinstance(x, DeviceMemory)):
            return self._run(placed, keep)

    def _run(self, placed: Sequence[Any], keep: dict[int, object]) -> list[Any]:
        given = [n for x in placed for n in (x.address if isinstance(x, DeviceMemory) else x.ctypes.data, *x.shape)]
        words, frame, call = self._words(*given), (_WORD * frames.WORDS)(), _Call(self, keep)
        frame[frames.THREADS] = 1
        _calls.running.append(call)
        try:
            status = self._entry(frame, words)
            if status == frames.OUT_OF_MEMORY:
                raise shortage.no_room_for(ctypes.c_double.from_buffer(frame, 8 * frames.WANTED).value)
            if status:
                raise RuntimeError(f"the host program stopped with status {status}")
        except BaseException:
            call.blocks.clear()  # or the traceback would hold them
            raise
        finally:
            _calls.running.pop()
        written = iter(words[len(given) :])
        return [
            self._result(call, crossing, next(written), tuple(next(written) for _ in crossing.layout.shape))
            for crossing in self._results
        ]

    def _place(self, array: Any, crossing: Crossing) -> Any:
        dtype, shape = crossing.layout
        if len(array.shape) != len(shape) or any(a not in (b, ANY_EXTENT) for a, b in zip(shape, array.shape)):
            raise ValueError("the arguments do not have the shapes that the function was compiled for")
        if isinstance(array, DeviceMemory):
            return array
        array = np.asarray(array, dtype)
        return array if crossing.on_host else DeviceMemory.of(self.device, array)

    def _result(self, call: _Call, crossing: Crossing, address: int, shape: tuple[int, ...]) -> Any:
        if crossing.on_host:
            return address
        dtype = crossing.layout.dtype
        block = call.blocks.pop(address, None) or self.device.duplicate(address, math.prod(shape) * dtype.itemsize)
        return DeviceMemory(self.device, block.address, dtype, shape, block)
