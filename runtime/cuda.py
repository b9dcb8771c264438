"""An NVIDIA GPU, through its driver: pooled memory, modules and launches.

All work goes to the default stream, in order, so a freed block can be handed out again at once.
"""

from __future__ import annotations

import ctypes
import importlib
import threading
import weakref
from collections import defaultdict
from typing import Any

import numpy as np

_ORDINAL = 0
_DEFAULT_STREAM = 0
_SMALLEST_BLOCK = 512
_BLOCKS_PER_MULTIPROCESSOR = 32  # several times what fits, which evens out tiles of unequal cost


class Device:
    ordinal = _ORDINAL

    def __init__(self, driver: Any) -> None:
        """`driver` is the module `cuda.bindings.driver`."""
        self._driver = driver
        self._kept: defaultdict[int, list[int]] = defaultdict(list)
        self._uploads: dict[int, Block] = {}
        try:
            self._checked("cuInit", 0)
            handle = self._checked("cuDeviceGet", _ORDINAL)
        except RuntimeError as error:
            raise RuntimeError(f'device="cuda" needs an NVIDIA GPU and its driver: {error}') from None

        def attribute(name: str) -> int:
            key = getattr(driver.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
            return int(self._checked("cuDeviceGetAttribute", key, handle))

        self.capability = 10 * attribute("COMPUTE_CAPABILITY_MAJOR") + attribute("COMPUTE_CAPABILITY_MINOR")
        self._most_blocks = _BLOCKS_PER_MULTIPROCESSOR * attribute("MULTIPROCESSOR_COUNT")
        self._context = self._checked("cuDevicePrimaryCtxRetain", handle)  # the one that CuPy and PyTorch use

    def _checked(self, name: str, *arguments: Any) -> Any:
        status, *results = getattr(self._driver, name)(*arguments)
        if status != self._driver.CUresult.CUDA_SUCCESS:
            is_full = status == self._driver.CUresult.CUDA_ERROR_OUT_OF_MEMORY
            raise (MemoryError if is_full else RuntimeError)(f"{name} failed with {status.name}")
        return results[0] if results else None

    def _call(self, name: str, *arguments: Any) -> Any:
        """A call in our context, which leaves the thread with the context that it had."""
        self._checked("cuCtxPushCurrent", self._context)
        try:
            return self._checked(name, *arguments)
        finally:
            self._checked("cuCtxPopCurrent")

    def allocate(self, size: int) -> Block:
        # Four classes for each power of two waste at most a quarter.
        step = max(1 << size.bit_length() >> 3, _SMALLEST_BLOCK)
        capacity = max(-(-size // step), 1) * step
        kept = self._kept[capacity]
        try:
            return Block(kept.pop(), kept)
        except IndexError:
            return Block(self._fresh(capacity), kept)

    def _fresh(self, capacity: int) -> int:
        try:
            return int(self._call("cuMemAlloc", capacity))
        except MemoryError:
            self.trim()
        try:
            return int(self._call("cuMemAlloc", capacity))
        except MemoryError:
            raise MemoryError(f"the GPU has no room for another {capacity} bytes") from None

    def trim(self) -> None:
        """Return the pool's free blocks to the driver."""
        self.synchronize()
        with _lock:
            for kept in list(self._kept.values()):
                for address in iter(lambda kept=kept: _popped(kept), None):  # type: ignore[misc]
                    self._call("cuMemFree", address)

    def upload(self, array: np.ndarray[Any, Any]) -> Block:
        block, contiguous = self.allocate(array.nbytes), np.ascontiguousarray(array)
        self.write(block.address, contiguous.ctypes.data, array.nbytes)
        return block

    def mirror(self, array: np.ndarray[Any, Any]) -> int:
        """The address of a copy of an array that never changes. It is made once, and lives as long as the array."""
        with _lock:
            if id(array) not in self._uploads:
                self._uploads[id(array)] = self.upload(array)
                weakref.finalize(array, self._uploads.pop, id(array))
            return self._uploads[id(array)].address

    def download(self, address: int, dtype: np.dtype[Any], shape: tuple[int, ...]) -> np.ndarray[Any, Any]:
        array = np.empty(shape, dtype)
        self.read(array.ctypes.data, address, array.nbytes)
        return array

    def duplicate(self, address: int, size: int) -> Block:
        block = self.allocate(size)
        if size:
            self._call("cuMemcpyDtoD", block.address, address, size)
        return block

    def write(self, address: int, host_address: int, size: int) -> None:
        if size:
            self._call("cuMemcpyHtoD", address, host_address, size)

    def read(self, host_address: int, address: int, size: int) -> None:
        if size:
            self._call("cuMemcpyDtoH", host_address, address, size)

    def load(self, ptx: str, names: list[str], owner: object) -> list[Any]:
        """The named kernels, which stay loaded for as long as `owner` lives."""
        module = self._call("cuModuleLoadData", ptx.encode() + b"\0")
        weakref.finalize(owner, self._unload, module).atexit = False
        return [self._call("cuModuleGetFunction", module, name.encode()) for name in names]

    def _unload(self, module: Any) -> None:
        self.synchronize()
        self._call("cuModuleUnload", module)

    def launch(self, kernel: Any, threads: int, tasks: int, words: int, count: int) -> None:
        """The kernel gets `tasks`, and then `count` arguments, each from the low bytes of a word at `words`."""
        if tasks > 0:
            first = ctypes.c_int64(tasks)
            parameters = (ctypes.c_void_p * (count + 1))(ctypes.addressof(first), *range(words, words + 8 * count, 8))
            shape = (min(tasks, self._most_blocks), 1, 1, threads, 1, 1)
            self._call("cuLaunchKernel", kernel, *shape, 0, _DEFAULT_STREAM, ctypes.addressof(parameters), 0)

    def synchronize(self) -> None:
        """Wait for the work of every stream."""
        self._call("cuCtxSynchronize")


def _popped(addresses: list[int]) -> int | None:
    try:
        return addresses.pop()
    except IndexError:  # asking first would race with the threads that allocate
        return None


class Block:
    """Device memory, which goes back to the pool when this object dies."""

    __slots__ = ("_pool", "address")

    def __init__(self, address: int, pool: list[int]) -> None:
        self.address, self._pool = address, pool

    def __del__(self) -> None:
        self._pool.append(self.address)


_device: Device | None = None
_lock = threading.RLock()


def device() -> Device:
    """The first GPU that the process can see."""
    global _device
    with _lock:
        if _device is None:
            try:
                driver = importlib.import_module("cuda.bindings.driver")
            except ImportError:
                raise RuntimeError('device="cuda" needs cuda-bindings: pip install "opsdialect[cuda]"') from None
            _device = Device(driver)
        return _device
