"""An NVIDIA GPU, through its driver: pooled memory, modules and launches.

All work goes to the default stream, in order, so a freed block can be handed out again at once.
"""

from __future__ import annotations

import _thread
import ctypes
import importlib
import threading
import weakref
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from opsdialect.runtime import shortage

DIRECT_ARGUMENTS = 510
"""A kernel's parameters must fit in 4 KB. Any arguments after these reach it in a table in the device's memory."""

_ORDINAL = 0
_DEFAULT_STREAM = 0
_SMALLEST_BLOCK = 512
_BLOCKS_PER_MULTIPROCESSOR = 32  # several times what fits, which evens out tiles of unequal cost


class DeviceError(RuntimeError):
    """The package, the driver or the device is missing, or has failed."""


class Device:
    ordinal = _ORDINAL

    def __init__(self, driver: Any) -> None:
        """`driver` is the module `cuda.bindings.driver`."""
        self._driver = driver
        self._kept: defaultdict[int, list[_Lease]] = defaultdict(list)
        self._leases: dict[int, _Lease] = {}
        self._uploads: dict[int, tuple[Block, object]] = {}
        try:
            self._checked("cuInit", 0)
            handle = self._checked("cuDeviceGet", _ORDINAL)
        except RuntimeError as error:
            raise DeviceError(f'device="cuda" needs an NVIDIA GPU and its driver: {error}') from None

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
            raise (MemoryError if is_full else DeviceError)(f"{name} failed with {status.name}")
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
            block = Block(kept.pop().address)
        except IndexError:
            block = Block(self._fresh(capacity, size))
        self._leases[block.address] = lease = _Lease(block, kept.append)
        lease.address = block.address
        return block

    def _fresh(self, capacity: int, size: int) -> int:
        try:
            return int(self._call("cuMemAlloc", capacity))
        except MemoryError:
            self.trim()
        try:
            return int(self._call("cuMemAlloc", capacity))
        except MemoryError:
            raise shortage.locate(MemoryError(f"the GPU has no room for another {shortage.bytes_text(size)}")) from None

    def trim(self) -> None:
        """Return the pool's free blocks to the driver."""
        self.synchronize()
        with _lock:
            for kept in list(self._kept.values()):
                while lease := _popped(kept):
                    del self._leases[lease.address]
                    self._call("cuMemFree", lease.address)

    def upload(self, array: np.ndarray[Any, Any]) -> Block:
        block, contiguous = self.allocate(array.nbytes), np.ascontiguousarray(array)
        self.write(block.address, contiguous.ctypes.data, array.nbytes)
        return block

    def mirror(self, array: np.ndarray[Any, Any]) -> int:
        """The address of a copy of an array that never changes. It is made once, and lives as long as the array."""
        with _lock:
            if id(array) not in self._uploads:
                self._uploads[id(array)] = self.upload(array), weakref.ref(array, partial(self._uploads.pop, id(array)))
            return self._uploads[id(array)][0].address

    def download(self, address: int, dtype: np.dtype[Any], shape: tuple[int, ...]) -> np.ndarray[Any, Any]:
        try:
            array = np.empty(shape, dtype)
        except MemoryError as error:
            raise shortage.located(error) from None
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
        self.release_when_idle(owner, partial(self._call, "cuModuleUnload", module))
        return [self._call("cuModuleGetFunction", module, name.encode()) for name in names]

    def release_when_idle(self, owner: object, release: Callable[[], object]) -> None:
        """When `owner` dies, wait for the device, and then call `release`."""

        def finish() -> _Interrupt | None:
            try:
                self.synchronize()
            except KeyboardInterrupt:
                finish()
                return _Interrupt()
            release()
            return None

        weakref.finalize(owner, finish).atexit = False

    def launch(self, kernel: Any, threads: int, tasks: int, words: int, count: int) -> None:
        """The kernel gets `tasks`, and then `count` arguments, each from the low bytes of a word at `words`."""
        if tasks <= 0:
            return
        direct, own = min(count, DIRECT_ARGUMENTS), (ctypes.c_int64 * 2)(tasks)
        addresses = [ctypes.addressof(own), *range(words, words + 8 * direct, 8)]
        if count > direct:
            table = self.allocate(8 * (count - direct))
            self.write(table.address, words + 8 * direct, 8 * (count - direct))
            own[1] = table.address
            addresses.append(ctypes.addressof(own) + 8)
        parameters = (ctypes.c_void_p * len(addresses))(*addresses)
        shape = (min(tasks, self._most_blocks), 1, 1, threads, 1, 1)
        self._call("cuLaunchKernel", kernel, *shape, 0, _DEFAULT_STREAM, ctypes.addressof(parameters), 0)

    def synchronize(self) -> None:
        """Wait for the work of every stream."""
        self._call("cuCtxSynchronize")


def _popped(leases: list[_Lease]) -> _Lease | None:
    try:
        return leases.pop()
    except IndexError:  # asking first would race with the threads that allocate
        return None


class Block:
    """Device memory, which goes back to the pool when this object dies."""

    __slots__ = ("__weakref__", "address")

    def __init__(self, address: int) -> None:
        self.address = address


class _Lease(weakref.ref[Block]):
    """It joins the pool when its block dies. No Python code runs then, since a Ctrl-C in a finaliser is dropped."""

    __slots__ = ("address",)
    address: int


class _Interrupt:
    """A finaliser cannot raise. If it returns this, Ctrl-C strikes again just after it."""

    __del__ = staticmethod(_thread.interrupt_main)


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
                raise DeviceError('device="cuda" needs cuda-bindings: pip install "opsdialect[cuda]"') from None
            _device = Device(driver)
        return _device
