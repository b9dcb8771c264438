"""Arrays in a GPU's memory, and their exchange with other libraries through DLPack.

NumPy does the protocol's bookkeeping. It is shown the device's address as if that were the host's, in arrays that
never leave this file and whose elements are never touched.
"""

from __future__ import annotations

import ctypes
import math
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from opsdialect.runtime.cuda.driver import Device

DLPACK_CPU, DLPACK_CUDA = 1, 2
_DLPACK_DEFAULT_STREAM = 1
_DEVICE_OFFSETS = {b"dltensor": 8, b"dltensor_versioned": 40}  # of the device's type and number, by kind of capsule

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_capsule_address = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


@dataclass(frozen=True, eq=False, repr=False)
class DeviceMemory:
    """A row-major array, aligned to the size of its elements."""

    device: Device
    address: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    owner: object

    @staticmethod
    def of(device: Device, array: np.ndarray[Any, Any]) -> DeviceMemory:
        block = device.upload(array)
        return DeviceMemory(device, block.address, array.dtype, array.shape, block)

    def download(self) -> np.ndarray[Any, Any]:
        return self.device.download(self.address, self.dtype, self.shape)

    def copy(self) -> DeviceMemory:
        block = self.device.duplicate(self.address, math.prod(self.shape) * self.dtype.itemsize)
        return DeviceMemory(self.device, block.address, self.dtype, self.shape, block)


class _Loan:
    """Keeps memory that two libraries use until the device is idle, since their streams are not ordered."""

    def __init__(self, device: Device, held: object, interface: dict[str, Any] | None = None) -> None:
        self.__array_interface__ = interface
        device.release_when_idle(self, lambda: held)


def _relabelled(capsule: Any, kind: int, ordinal: int) -> Any:
    name = _capsule_name(capsule)
    (ctypes.c_int32 * 2).from_address(_capsule_address(capsule, name) + _DEVICE_OFFSETS[name])[:] = [kind, ordinal]
    return capsule


def to_dlpack(memory: DeviceMemory, stream: int | None, max_version: tuple[int, int] | None) -> Any:
    if stream not in (None, -1, _DLPACK_DEFAULT_STREAM):
        memory.device.synchronize()
    interface = {"version": 3, "data": (memory.address, False), "shape": memory.shape, "typestr": memory.dtype.str}
    capsule = np.asarray(_Loan(memory.device, memory, interface)).__dlpack__(max_version=max_version)
    return _relabelled(capsule, DLPACK_CUDA, memory.device.ordinal)


def from_dlpack(device: Device, producer: Any) -> DeviceMemory:
    """The producer's own memory. It orders its pending work before ours."""
    if (ordinal := producer.__dlpack_device__()[1]) != device.ordinal:
        raise ValueError(f"the array is on GPU {ordinal}, and only GPU {device.ordinal} is used")
    capsule = _relabelled(producer.__dlpack__(stream=_DLPACK_DEFAULT_STREAM), DLPACK_CPU, 0)
    view = np.from_dlpack(SimpleNamespace(__dlpack__=lambda **_: capsule, __dlpack_device__=lambda: (DLPACK_CPU, 0)))
    memory = DeviceMemory(device, view.ctypes.data, view.dtype, view.shape, _Loan(device, view))
    is_contiguous = view.flags.c_contiguous
    del view  # a debugger that printed it would read the device's address
    if not is_contiguous:
        raise ValueError("an array on the GPU must be contiguous in row-major order; pass a contiguous copy")
    return memory.copy() if memory.address % memory.dtype.itemsize else memory
