"""Arrays in a GPU's memory, which is ours or another library's."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from opsdialect.runtime.cuda.driver import Device
from opsdialect.runtime.cuda.streams import LEGACY, UNKNOWN


@dataclass(frozen=True, eq=False, repr=False)
class DeviceMemory:
    """A row-major array, aligned to the size of its elements. We never write to one that exists."""

    device: Device
    address: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    owner: object
    stream: int = LEGACY
    """The one on which its owner may use it."""
    is_read_only: bool = False
    """Whether other libraries may not write to it either."""

    @staticmethod
    def of(device: Device, array: np.ndarray[Any, Any]) -> DeviceMemory:
        block = device.upload(array)
        return DeviceMemory(device, block.address, array.dtype, array.shape, block)

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def download(self) -> np.ndarray[Any, Any]:
        self.catch_up()
        return self.device.download(self.address, self.dtype, self.shape)

    def copy(self) -> DeviceMemory:
        with self.device.streams.between([self.stream]):
            block = self.device.duplicate(self.address, self.nbytes)
        return DeviceMemory(self.device, block.address, self.dtype, self.shape, block)

    def catch_up(self) -> None:
        """Have our stream follow its owner's, if that is known."""
        if self.stream != UNKNOWN:
            self.device.streams.follow(self.stream)

    def usable(self) -> DeviceMemory:
        """Another library's array, or a copy if it is not aligned. An empty one has no address at all."""
        return self if self.nbytes and not self.address % self.dtype.itemsize else self.copy()


class Loan:
    """Lives for as long as one library uses the memory of another."""

    __array_interface__: dict[str, Any]

    def __init__(self, held: object = None) -> None:
        self._held = held


def expect_ordinal(device: Device, ordinal: int) -> None:
    if ordinal != device.ordinal:
        raise ValueError(f"the array is on GPU {ordinal}, and only GPU {device.ordinal} is used")


def expect_row_major(shape: Sequence[int], strides: Sequence[int] | None, step: int) -> None:
    """`step` is the size of an element, in the unit of the strides."""
    if strides is None or 0 in shape:
        return
    for extent, stride in zip(reversed(shape), reversed(strides), strict=True):
        if extent > 1 and stride != step:
            raise ValueError("an array on the GPU must be contiguous in row-major order; pass a contiguous copy")
        step *= extent
