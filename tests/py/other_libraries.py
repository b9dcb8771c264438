"""Other libraries' arrays in the emulator's memory. They share no code with ours, and have a stream of their own."""

import ctypes
from types import SimpleNamespace

import numpy as np

CPU, CUDA, PINNED, MANAGED = 1, 2, 3, 13
READ_ONLY, COPIED = 1, 2
THEIR_STREAM = 0x7000

name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_address_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_TENSOR = [("data", "u8"), ("kind", "i4"), ("ordinal", "i4"), ("ndim", "i4"), ("code", "u1"), ("bits", "u1")]
_TENSOR += [("lanes", "u2"), ("shape", "u8"), ("strides", "u8"), ("byte_offset", "u8")]
_HEAD = [("major", "u4"), ("minor", "u4"), ("manager", "u8"), ("deleter", "u8"), ("flags", "u8")]


def view(address, shape, dtype):
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    return np.ndarray(shape, dtype, (ctypes.c_char * size).from_address(address))


def fields(capsule):
    """Those of dlpack.h, to read and to change while the capsule lives."""
    layout = {b"dltensor": _TENSOR, b"dltensor_versioned": _HEAD + _TENSOR}[name_of(capsule)]
    return view(_address_in(capsule, name_of(capsule)), (), np.dtype(layout))


def consume(capsule):
    """The elements as NumPy reads them from the capsule, since the emulator's memory is the host's."""
    fields(capsule)["kind"] = CPU
    return np.from_dlpack(SimpleNamespace(__dlpack__=lambda **_: capsule))


class _Array:
    """Its elements have just been written on its stream."""

    def __init__(self, driver, values, offset=0, **place):
        self.driver, self.stream = driver, THEIR_STREAM
        self.address = driver.allocate_as(values.nbytes + offset + 1, **place) + offset
        self.elements = view(self.address, values.shape, values.dtype)
        self.elements[...] = values
        self.work()

    def work(self):
        self.driver.use(self.stream, self.address)

    def __array__(self, dtype=None, copy=None):
        """As JAX's and Numba's do, it copies to the host without a word."""
        return self.elements.copy()


class Tensor(_Array):
    """One class for every device, with DLPack 1.0. `changes` are made to the fields of its capsules."""

    def __init__(self, driver, values, kind=CUDA, offset=0, **changes):
        super().__init__(driver, values, offset)
        self.kind, self.changes, self.requests = kind, changes, []

    def __dlpack_device__(self):
        return self.kind, self.changes.get("ordinal", 0)

    def __dlpack__(self, *, stream=None, max_version=None):
        self.requests.append((stream, max_version))
        event = self.driver.cuEventCreate(0)[1]
        self.driver.cuEventRecord(event, self.stream)
        self.driver.cuStreamWaitEvent(stream or 1, event, 0)
        self.driver.cuEventDestroy(event)
        capsule = self.elements.__dlpack__(max_version=max_version)
        for name, value in {"kind": self.kind, **self.changes}.items():
            fields(capsule)[name] = value
        return capsule


class OldTensor(Tensor):
    def __dlpack__(self, stream=None):
        return super().__dlpack__(stream=stream)


class NumbaArray(_Array):
    """It has `__cuda_array_interface__` and no DLPack. `changes` are made to that."""

    def __init__(self, driver, values, place=(), **changes):
        super().__init__(driver, values, **dict(place))
        self.changes = changes

    @property
    def __cuda_array_interface__(self):
        data = self.address if self.elements.size else 0, False
        described = {"shape": self.elements.shape, "typestr": self.elements.dtype.str, "data": data}
        return {"version": 3, **described, "stream": self.stream, **self.changes}
