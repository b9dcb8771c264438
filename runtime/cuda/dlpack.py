"""The exchange of arrays through DLPack 1.x, and with libraries that know only its older capsules."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from opsdialect.runtime.cuda.driver import Device
from opsdialect.runtime.cuda.memory import DeviceMemory, Loan, expect_ordinal, expect_row_major
from opsdialect.runtime.cuda.streams import LEGACY, UNKNOWN

CPU, CUDA, CUDA_MANAGED = 1, 2, 13
"""Kinds of device. Pinned memory, 3, is the host's."""

_VERSION = (1, 0)
_READ_ONLY, _COPIED = 1, 2
_UNORDERED = -1  # in place of a stream, from a consumer that sees to the order itself
_BFLOAT = 4
_KINDS = {0: "int", 1: "uint", 2: "float", _BFLOAT: "bfloat", 5: "complex", 6: "bool"}


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_size_t),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class _Unversioned(ctypes.Structure):
    _fields_ = (("tensor", _Tensor), ("manager", ctypes.c_void_p), ("deleter", ctypes.c_void_p))
    major, flags = _VERSION[0], 0


class _Versioned(ctypes.Structure):
    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("manager", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", _Tensor),
    )


_LAYOUTS: dict[bytes, Any] = {b"dltensor": _Unversioned, b"dltensor_versioned": _Versioned}
_USED_NAMES = {layout: b"used_" + name for name, layout in _LAYOUTS.items()}  # a capsule does not copy its name
_Deleter = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)


def _of_capsules(name: str, result: Any, *arguments: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, ctypes.py_object, *arguments)((f"PyCapsule_{name}", ctypes.pythonapi))


_name_of = _of_capsules("GetName", ctypes.c_char_p)
_address_in = _of_capsules("GetPointer", ctypes.c_void_p, ctypes.c_char_p)
_rename = _of_capsules("SetName", ctypes.c_int, ctypes.c_char_p)


def _contents(capsule: Any) -> Any:
    if (name := _name_of(capsule)) not in _LAYOUTS:
        raise BufferError(f"expected an unused DLPack capsule, got one named {name!r}")
    return _LAYOUTS[name].from_address(_address_in(capsule, name))


def place_of(memory: DeviceMemory) -> tuple[int, int]:
    return CUDA, memory.device.ordinal


def export(memory: DeviceMemory, stream: int | None, max_version: Any, place: Any, copy: bool | None) -> Any:
    """What `__dlpack__` gives."""
    if stream is not None and type(stream) is not int:
        raise TypeError(f"a stream is an integer or None, not {type(stream).__name__}")
    is_versioned = max_version is not None and max_version[0] >= _VERSION[0]
    place = place_of(memory) if place is None else tuple(place)
    if place == (CPU, 0):
        if stream not in (None, _UNORDERED):
            raise ValueError(f"the CPU has no streams, so stream must be None, not {stream}")
        if copy is False:
            raise BufferError("an array on the GPU cannot reach the host without a copy")
        array = memory.download()
        return _capsule(Loan(array), array.ctypes.data, memory, place, is_versioned, _COPIED)
    if place != place_of(memory):
        raise BufferError(f"the array can go to its own DLPack device {place_of(memory)} or the CPU, not to {place}")
    if stream is not None and stream < LEGACY and stream != _UNORDERED:
        raise ValueError(f"{stream} is no stream; the legacy default stream is 1, and the per-thread one 2")
    if memory.is_read_only and not is_versioned:  # only a copy keeps this consumer from writing
        if copy is False:
            raise BufferError("the array is read-only, which DLPack can say only from version 1.0, so it needs a copy")
        copy = True
    if copy:
        memory = memory.copy()
    if stream != _UNORDERED:
        memory.catch_up()
        memory.device.streams.precede(stream or LEGACY)
    memory.device.streams.lend(loan := Loan(), memory)
    flags = _COPIED if copy else _READ_ONLY if memory.is_read_only else 0
    return _capsule(loan, memory.address, memory, place, is_versioned, flags)


def _capsule(loan: Loan, address: int, like: DeviceMemory, place: Any, is_versioned: bool, flags: int) -> Any:
    """NumPy makes it, since a deleter must be native code. It takes any address for the host's, but reads none."""
    is_bfloat16 = like.dtype.name == "bfloat16"
    typestr = np.dtype(np.uint16 if is_bfloat16 else like.dtype).str
    loan.__array_interface__ = {"version": 3, "data": (address, False), "shape": like.shape, "typestr": typestr}
    capsule = np.asarray(loan).__dlpack__(max_version=_VERSION if is_versioned else None)
    contents = _contents(capsule)
    contents.flags, contents.tensor.device[:] = flags, place
    if is_bfloat16:
        contents.tensor.code = _BFLOAT
    if not like.nbytes:
        contents.tensor.data = 0
    return capsule


def borrow(device: Device, producer: Any, dtype_named: Callable[[str], np.dtype[Any]]) -> DeviceMemory:
    """The producer's own memory. It orders its pending work before ours."""
    _expect_reachable(device, *producer.__dlpack_device__())
    try:
        capsule = producer.__dlpack__(stream=LEGACY, max_version=_VERSION)
    except TypeError:  # it is older than the keyword
        capsule = producer.__dlpack__(stream=LEGACY)
    contents = _contents(capsule)  # until the capsule is renamed, it calls the deleter itself
    if contents.major != _VERSION[0]:
        raise BufferError(f"the array comes in DLPack {contents.major}, and only version {_VERSION[0]} is known")
    tensor, is_read_only = contents.tensor, bool(contents.flags & _READ_ONLY)
    _expect_reachable(device, *tensor.device)
    dtype, shape = dtype_named(_dtype_name(tensor)), tuple(tensor.shape[: tensor.ndim])
    expect_row_major(shape, tensor.strides[: tensor.ndim] if tensor.strides else None, 1)
    memory = DeviceMemory(device, tensor.data + tensor.byte_offset, dtype, shape, Loan(), UNKNOWN, is_read_only)
    _rename(capsule, _USED_NAMES[type(contents)])
    if contents.deleter:
        device.streams.release_after(memory.owner, partial(_Deleter(contents.deleter), ctypes.addressof(contents)))
    return memory.usable()


def _expect_reachable(device: Device, kind: int, ordinal: int) -> None:
    if kind == CUDA:
        expect_ordinal(device, ordinal)
    elif kind != CUDA_MANAGED:  # which every GPU reaches
        raise BufferError(f"the array claims to be on a GPU, but its capsule is of the DLPack device type {kind}")


def _dtype_name(tensor: _Tensor) -> str:
    if tensor.code not in _KINDS or tensor.lanes != 1:
        raise TypeError(f"DLPack's type {tensor.code}, of {tensor.lanes} x {tensor.bits} bits, is not supported")
    return f"{_KINDS[tensor.code]}{tensor.bits}".replace("bool8", "bool")
