"""`DeviceArray`: a dense array that stays on the GPU."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from opsdialect._arrays.protocols import NumPyAndSciPyMethods
from opsdialect.runtime.cuda import driver as cuda
from opsdialect.runtime.cuda import memory as device_memory
from opsdialect.runtime.cuda.memory import DLPACK_CUDA, DeviceMemory

DEVICES = ("cpu", "cuda")


class DeviceArray(NumPyAndSciPyMethods):
    """A dense array in a GPU's memory. Functions of it run there, and their results stay there.

    Make one with `asarray(x, device="cuda")`. `numpy.asarray` copies it to the host, and other libraries share it
    through DLPack.
    """

    __slots__ = ("_memory",)
    _fixes_indices = False
    device = "cuda"

    def __init__(self, memory: DeviceMemory) -> None:
        if not isinstance(memory, DeviceMemory):
            raise TypeError('make a DeviceArray with od.asarray(x, device="cuda")')
        self._memory = memory

    @property
    def shape(self) -> tuple[int, ...]:
        return self._memory.shape

    @property
    def ndim(self) -> int:
        return len(self._memory.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._memory.dtype

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array without axes has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[DeviceArray]:
        return (self[position] for position in range(len(self)))

    def copy(self) -> DeviceArray:
        """The same elements in new memory on the device."""
        return DeviceArray(self._memory.copy())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        if copy is False:
            raise ValueError("an array on the GPU cannot reach the host without a copy")
        return np.asarray(self._memory.download(), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        with _advising_a_copy():
            return super().__array_ufunc__(ufunc, method, *inputs, **keywords)

    def __array_function__(
        self, function: Callable[..., Any], types: Sequence[type], args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> Any:
        with _advising_a_copy():
            result = super().__array_function__(function, types, args, kwargs)
        return result.copy() if function is np.copy else result  # another library may write to shared memory

    def item(self) -> Any:
        """The only element, as a Python number."""
        return self._memory.download().item()

    def __index__(self) -> int:
        if self.shape or self.dtype.kind not in "iu":
            raise TypeError(f"only an integer without axes is an index, and not {self!r}")
        return operator.index(self.item())

    def __format__(self, spec: str) -> str:
        return super().__format__(spec) if self.shape else format(self._memory.download(), spec)

    def __bool__(self) -> bool:
        return bool(self._memory.download())

    def __int__(self) -> int:
        return int(self._memory.download())

    def __float__(self) -> float:
        return float(self._memory.download())

    def __complex__(self) -> complex:
        return complex(self._memory.download())

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CUDA, self._memory.device.ordinal

    def __dlpack__(
        self, *, stream: int | None = None, max_version: Any = None, dl_device: Any = None, copy: bool | None = None
    ) -> Any:
        if dl_device is not None and tuple(dl_device) != self.__dlpack_device__():
            raise BufferError("a DeviceArray is shared only on its own device; numpy.asarray copies it to the host")
        return device_memory.to_dlpack(self._memory.copy() if copy else self._memory, stream, max_version)

    def __reduce__(self) -> tuple[Any, ...]:
        return to_device, (self._memory.download(),)

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype})"


@contextmanager
def _advising_a_copy() -> Iterator[None]:
    try:
        yield
    except TypeError as error:
        error.add_note("NumPy's functions of a DeviceArray run on the GPU; np.asarray(x) copies it to the host")
        raise


def check_device(device: str | None) -> None:
    if device is not None and device not in DEVICES:
        raise ValueError(f'unknown device {device!r}; use "cpu" or "cuda"')


def is_on_gpu(x: Any) -> bool:
    """Whether `x` is any library's array in a GPU's memory."""
    return hasattr(x, "__dlpack_device__") and x.__dlpack_device__()[0] == DLPACK_CUDA


def to_device(x: Any) -> DeviceArray:
    """A copy of a NumPy array, or another library's device array as it is. Stored pickles call this."""
    if isinstance(x, DeviceArray):
        return x
    place = device_memory.from_dlpack if is_on_gpu(x) else DeviceMemory.of
    return DeviceArray(place(cuda.device(), x))
