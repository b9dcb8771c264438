"""The exchange of arrays through `__cuda_array_interface__`, version 3, which is Numba's way."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from opsdialect.runtime.cuda.driver import Device
from opsdialect.runtime.cuda.memory import DeviceMemory, Loan, expect_ordinal, expect_row_major
from opsdialect.runtime.cuda.streams import LEGACY

_VERSION = 3


def export(memory: DeviceMemory) -> dict[str, Any]:
    """The consumer keeps the array alive, and never says when it is done, so the loan lasts as long as the array."""
    memory.catch_up()
    memory.device.streams.lend(memory, memory.owner)
    return {
        "version": _VERSION,
        "shape": memory.shape,
        "typestr": memory.dtype.str,
        "data": (memory.address if memory.nbytes else 0, memory.is_read_only),
        "strides": None,
        "stream": LEGACY,
    }


def borrow(device: Device, producer: Any, dtype_named: Callable[[str], np.dtype[Any]]) -> DeviceMemory:
    """The producer's own memory, which lives as long as the producer, and so does its stream."""
    interface = producer.__cuda_array_interface__
    if missing := [key for key in ("version", "shape", "typestr", "data") if key not in interface]:
        raise ValueError(f"the array's __cuda_array_interface__ has no {missing[0]!r}")
    if interface["version"] > _VERSION:
        raise ValueError(f"__cuda_array_interface__ is known up to version {_VERSION}, not {interface['version']}")
    if interface.get("mask") is not None:
        raise TypeError("a masked array is not supported, since its mask would be lost")
    if (stream := interface.get("stream")) is not None and operator.index(stream) < LEGACY:
        raise ValueError(f"the array's __cuda_array_interface__ has the stream {stream}, which is not allowed")
    dtype, shape = dtype_named(interface["typestr"]), tuple(map(operator.index, interface["shape"]))
    if dtype != np.dtype(interface["typestr"]):
        raise TypeError(f"an array on the GPU must have the machine's byte order, not {interface['typestr']!r}")
    expect_row_major(shape, interface.get("strides"), dtype.itemsize)
    address, is_read_only = interface["data"]
    if 0 not in shape:
        address, ordinal = device.locate(address)
        expect_ordinal(device, ordinal)
    memory = DeviceMemory(device, address or 0, dtype, shape, Loan(), int(stream or LEGACY), bool(is_read_only))
    device.streams.release_after(memory.owner, lambda: producer)
    return memory.usable()
