"""An entry point whose kernels run on a GPU. Its host program is native code, and calls back here for the device."""

import ctypes
import math
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from opsdialect.runtime import frame as frames
from opsdialect.runtime import llvm
from opsdialect.runtime.caller import ANY_EXTENT, ArrayLayout
from opsdialect.runtime.cuda import Block, Device
from opsdialect.runtime.device_memory import DeviceMemory
from opsdialect.runtime.program import Site

_WORD = ctypes.c_int64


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
        self.error: BaseException | None = None

    def od_allocate(self, frame: int, size: int) -> int:
        if size < 0:
            raise MemoryError("a buffer of a compiled function is too large to address")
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


def _callback(method: Callable[..., int], failure: int) -> Any:
    def call(*words: int) -> int:
        try:
            return method(_calls.running[-1], *words)
        except BaseException as error:  # it cannot cross native frames, so `run` raises it again
            _calls.running[-1].error = error
            return failure

    return ctypes.CFUNCTYPE(_WORD, *[_WORD] * (method.__code__.co_argcount - 1))(call)


_CALLBACKS = {
    **{m.__name__: _callback(m, 0) for m in (_Call.od_allocate, _Call.od_constant)},
    **{
        m.__name__: _callback(m, frames.RAISED)
        for m in (_Call.od_free, _Call.od_launch, _Call.od_read, _Call.od_poll, _Call.od_serve)
    },
}
_SERVICES = {name: ctypes.cast(callback, ctypes.c_void_p).value or 0 for name, callback in _CALLBACKS.items()}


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
        self.kernels = device.load(kernels.ptx, kernels.names, self) if kernels.names else []
        self.constants: dict[int, Block] = {}
        self._arguments, self._results = arguments, results
        self._library = llvm.link(object_code, _SERVICES, [entry])
        self._entry = ctypes.CFUNCTYPE(_WORD, ctypes.c_void_p, ctypes.c_void_p)(self._library[entry])
        self._words = _WORD * sum(1 + len(crossing.layout.shape) for crossing in (*arguments, *results))

    def run(self, arrays: Sequence[Any], keep: dict[int, object]) -> list[Any]:
        """Arrays on the host are uploaded. The results are on the device, but for those marked `on_host`."""
        placed = [self._place(array, crossing) for array, crossing in zip(arrays, self._arguments)]
        given = [n for x in placed for n in (x.address if isinstance(x, DeviceMemory) else x.ctypes.data, *x.shape)]
        words, frame, call = self._words(*given), (_WORD * frames.WORDS)(), _Call(self, keep)
        frame[frames.THREADS] = 1
        _calls.running.append(call)
        try:
            self._entry(frame, words)
        finally:
            _calls.running.pop()
        if call.error is not None:
            call.blocks.clear()
            raise call.error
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
