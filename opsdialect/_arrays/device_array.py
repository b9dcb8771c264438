"""`DeviceArray`: a dense array that stays on the GPU."""

from __future__ import annotations

import contextvars
import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from opsdialect._arrays.protocols import NumPyAndSciPyMethods
from opsdialect.ir import dtypes
from opsdialect.runtime.cuda import array_interface, dlpack
from opsdialect.runtime.cuda import driver as cuda
from opsdialect.runtime.cuda.memory import DeviceMemory

DEVICES = ("cpu", "cuda")
_NUMBERS = frozenset((bool, int, float, complex, *np.sctypeDict.values()))  # long lists of these are skipped quickly


class DeviceArray(NumPyAndSciPyMethods):
    """A dense array in a GPU's memory. Functions of it run there, and their results stay there.

    Make one with `asarray(x, device="cuda")`. `numpy.asarray` copies it to the host, and other libraries share it
    through DLPack or `__cuda_array_interface__`.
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

    def _read_only(self) -> DeviceArray:
        """The same memory, which other libraries may not write to."""
        return DeviceArray(replace(self._memory, is_read_only=True))

    def _has_bits_of(self, other: DeviceArray) -> bool:
        """They are compared on the device, and at once even while a function is traced."""
        if (self.dtype, self.shape) != (other.dtype, other.shape):
            return False
        flat: dict[str, Any] = {"dtype": np.dtype(np.uint8), "shape": (self._memory.nbytes,)}
        first, second = (DeviceArray(replace(x._memory, **flat)) for x in (self, other))
        return contextvars.Context().run(lambda: bool((first == second).all()))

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
        return dlpack.place_of(self._memory)

    def __dlpack__(
        self, *, stream: int | None = None, max_version: Any = None, dl_device: Any = None, copy: bool | None = None
    ) -> Any:
        return dlpack.export(self._memory, stream, max_version, dl_device, copy)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return array_interface.export(self._memory)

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


def _has_own_dlpack(x: Any) -> bool:
    """NumPy's does not count: Numba's managed arrays inherit it, and it says that they are on the CPU."""
    return hasattr(x, "__dlpack_device__") and not isinstance(x, np.ndarray)


def is_on_gpu(x: Any) -> bool:
    """Whether `x` is any library's array in a GPU's memory, or in managed memory."""
    if _has_own_dlpack(x):
        return x.__dlpack_device__()[0] in (dlpack.CUDA, dlpack.CUDA_MANAGED)
    return hasattr(x, "__cuda_array_interface__")


def has_gpu_array(x: Any) -> bool:
    """Whether `x` is on a GPU, or is nested lists with such an array. NumPy would copy those to the host."""
    if not isinstance(x, list | tuple):
        return is_on_gpu(x)
    return not _NUMBERS.issuperset(map(type, x)) and any(map(has_gpu_array, x))


def to_device(x: Any) -> DeviceArray:
    """A copy of a NumPy array, or another library's device array as it is. Stored pickles call this."""
    if isinstance(x, DeviceArray):
        return x
    if not is_on_gpu(x):
        return DeviceArray(DeviceMemory.of(cuda.device(), x))
    borrow = dlpack.borrow if _has_own_dlpack(x) else array_interface.borrow
    return DeviceArray(borrow(cuda.device(), x, dtypes.canonical))
