"""An NVIDIA GPU, through its driver: pooled memory, modules and launches.

All work goes to the legacy default stream, in order, so a freed block can be handed out again at once. Every call names
that stream, since the copies that take none go to another if CUDA_PYTHON_CUDA_PER_THREAD_DEFAULT_STREAM is set.
"""

from __future__ import annotations

import ctypes
import importlib
import re
import threading
import weakref
from collections import defaultdict
from functools import partial
from typing import Any

import numpy as np

from opsdialect.runtime import shortage
from opsdialect.runtime.cuda.streams import LEGACY, NotReady, Streams

DIRECT_ARGUMENTS = 510
"""A kernel's parameters must fit in 4 KB. Any arguments after these reach it in a table in the device's memory."""

_ORDINAL = 0
_OLDEST_DRIVER = 12000  # for cuda-bindings
_HOST_MEMORY = 1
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
            self._version = int(self._checked("cuDriverGetVersion"))
        except RuntimeError as error:
            raise DeviceError(f'device="cuda" needs an NVIDIA GPU and its driver: {error}') from None
        self._expect_driver(_OLDEST_DRIVER, 'device="cuda"')

        def attribute(name: str) -> int:
            key = getattr(driver.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
            return int(self._checked("cuDeviceGetAttribute", key, handle))

        self.capability = 10 * attribute("COMPUTE_CAPABILITY_MAJOR") + attribute("COMPUTE_CAPABILITY_MINOR")
        self._most_blocks = _BLOCKS_PER_MULTIPROCESSOR * attribute("MULTIPROCESSOR_COUNT")
        self._context = self._checked("cuDevicePrimaryCtxRetain", handle)  # the one that CuPy and PyTorch use
        self.streams = Streams(self._call, self._context, self._version, _lock)

    def _expect_driver(self, version: int, user: str) -> None:
        if self._version < version:
            wanted, found = (f"CUDA {n // 1000}.{n % 1000 // 10}" for n in (version, self._version))
            raise DeviceError(f"{user} needs NVIDIA's driver for {wanted} or newer, and this one is for {found}")

    def _checked(self, name: str, *arguments: Any) -> Any:
        status, *results = getattr(self._driver, name)(*arguments)
        if status != self._driver.CUresult.CUDA_SUCCESS:
            if status == self._driver.CUresult.CUDA_ERROR_NOT_READY:
                raise NotReady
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
        self.streams.settle()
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
            self._call("cuMemcpyDtoDAsync", block.address, address, size, LEGACY)
        return block

    def write(self, address: int, host_address: int, size: int) -> None:
        if size:
            self._call("cuMemcpyHtoDAsync", address, host_address, size, LEGACY)
            self.streams.wait()  # pinned memory is read only when the copy's turn comes

    def read(self, host_address: int, address: int, size: int) -> None:
        if size:
            self._call("cuMemcpyDtoHAsync", host_address, address, size, LEGACY)
            self.streams.wait()

    def locate(self, address: int) -> tuple[int, int]:
        """Our address for another library's pointer, and the GPU whose memory it is.

        Every GPU reaches managed memory and the host's mapped memory, so those count as ours.
        """

        def attribute(name: str) -> int:
            key = getattr(self._driver.CUpointer_attribute, f"CU_POINTER_ATTRIBUTE_{name}")
            return int(self._call("cuPointerGetAttribute", key, address))

        try:
            is_everywhere = attribute("MEMORY_TYPE") == _HOST_MEMORY or attribute("IS_MANAGED")
            ordinal = self.ordinal if is_everywhere else attribute("DEVICE_ORDINAL")
            return attribute("DEVICE_POINTER") if ordinal == self.ordinal else address, ordinal
        except DeviceError as error:
            raise ValueError(f"the GPU cannot reach the array's address {address:#x}: {error}") from None

    def load(self, ptx: str, names: list[str], owner: object) -> list[Any]:
        """The named kernels, which stay loaded for as long as `owner` lives."""
        self._expect_driver(driver_for(ptx), f"the code for an sm_{self.capability}")
        module = self._call("cuModuleLoadData", ptx.encode() + b"\0")
        self.streams.release_after(owner, partial(self._call, "cuModuleUnload", module))
        return [self._call("cuModuleGetFunction", module, name.encode()) for name in names]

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
        self._call("cuLaunchKernel", kernel, *shape, 0, LEGACY, ctypes.addressof(parameters), 0)

    def synchronize(self) -> None:
        """Wait for the work of every stream."""
        self.streams.wait_for_all()


def driver_for(ptx: str) -> int:
    """The oldest driver that reads this version of PTX, as the driver numbers itself: 12080 is CUDA 12.8."""
    major, minor = map(int, re.findall(r"^\.version (\d+)\.(\d+)", ptx, re.MULTILINE)[0])
    return 1000 * (major + 4) + 10 * (minor + (major == 8 and minor > 5))  # CUDA 12.6 brought no new PTX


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
