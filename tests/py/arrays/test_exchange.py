"""Arrays of other libraries: DLPack, the CUDA array interface, and the order of streams.

test_bindings.py runs these again with the real cuda-bindings between the runtime and the emulator.
"""

import gc
import os
import weakref
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.sparse
import stand_in_driver
from other_libraries import (
    COPIED,
    CPU,
    CUDA,
    MANAGED,
    PINNED,
    READ_ONLY,
    THEIR_STREAM,
    NumbaArray,
    OldTensor,
    Tensor,
    consume,
    fields,
    name_of,
    view,
)
from support import DTYPES, assert_equal

import opsdialect as od
import opsdialect.numpy as mirrored
from opsdialect.runtime.cuda import driver as cuda

X = np.arange(6.0).reshape(2, 3)
NEW = {"max_version": (1, 0)}
double = od.jit(lambda x: x * 2)


@pytest.fixture
def busy(emulated, monkeypatch):
    """A device whose work is over only once the host has waited for it."""
    cuda.device().synchronize()
    emulated.calls.clear()
    monkeypatch.setattr(emulated.timeline, "is_busy", True)
    gc.disable()  # or what earlier tests left might join the pool at any moment
    yield emulated
    gc.enable()
    cuda.device().synchronize()


def on_gpu(x):
    return od.asarray(x, device="cuda")


def address_of(x):
    return x.__cuda_array_interface__["data"][0]


def assert_on_gpu(found, expected):
    assert type(found) is od.DeviceArray
    assert_equal(np.asarray(found), expected)


def test_the_emulator_notices_streams_that_are_not_ordered(busy):
    with pytest.raises(AssertionError, match="may still be using"):
        busy.use(1, Tensor(busy, X).address)


def test_a_warm_call_notices_where_an_argument_is(emulated):
    for kind in (CPU, CPU, CPU, CUDA, CPU, CPU, MANAGED, PINNED):
        result = double(Tensor(emulated, X, kind))
        assert type(result) is (od.DeviceArray if kind in (CUDA, MANAGED) else np.ndarray)
        assert_equal(np.asarray(result), X * 2)
    for _ in range(3):
        double(X)
    assert_on_gpu(double(on_gpu(X)), X * 2)


def test_a_warm_call_notices_where_a_sparse_argument_is(emulated):
    values, matrix = od.jit(lambda A: A.values), od.asarray(scipy.sparse.csr_array(X))
    for _ in range(3):
        values(matrix)
    assert_on_gpu(values(on_gpu(matrix)), matrix.values)


def test_a_warm_call_notices_that_a_captured_array_has_moved(emulated):
    weight = Tensor(emulated, X, CPU)
    f = od.jit(lambda x: x * weight)
    for _ in range(3):
        assert_equal(f(X), X * X)
    weight.kind = CUDA
    with pytest.raises(ValueError, match="changed its shape, dtype or device"):
        f(X)


def test_a_captured_array_is_watched_without_leaving_the_device(emulated, monkeypatch):
    weight, x, sizes, read = NumbaArray(emulated, X), on_gpu(X), [], cuda.Device.read

    def changing(x):
        before = x * weight
        weight.elements[1, 2] = 0
        return before

    monkeypatch.setattr(cuda.Device, "read", lambda *arguments: (sizes.append(arguments[-1]), read(*arguments)))
    result = od.jit(changing)(x)
    assert set(sizes) == {1}
    assert_on_gpu(result, X * X)


@pytest.mark.parametrize("kind", [Tensor, NumbaArray])
def test_numpys_functions_follow_a_captured_array(kind, emulated):
    weight = kind(emulated, X)
    f = od.jit(lambda x: x + mirrored.square(weight) + mirrored.array([weight]).sum(axis=0))
    for scale in (1, 1, 1, 3):
        weight.elements[...] = scale * X
        assert_on_gpu(f(X), X + (scale * X) ** 2 + scale * X)


@pytest.mark.parametrize("kind", [Tensor, NumbaArray, lambda _, x: on_gpu(x)], ids=["dlpack", "interface", "ours"])
def test_lists_of_arrays_are_joined_on_the_device(kind, emulated):
    x, single = kind(emulated, X), kind(emulated, np.array(2, np.float32))
    results = od.asarray(([x, X], [X.tolist(), x])), od.sum([x, x], axis=0), od.asarray([single, 0.1])
    assert "download" not in emulated.calls
    for pair in zip(results, (np.array([[X, X], [X, X]]), 2 * X, np.array([2, 0.1])), strict=True):
        assert_on_gpu(*pair)
    assert_on_gpu(od.jit(lambda y: y + [x, x])(X), np.array([2 * X, 2 * X]))  # noqa: RUF005
    assert_on_gpu(od.sparse.coo([single, 0.1], [[1, 0]], (2,)).values, np.array([0.1, 2]))
    with pytest.raises(ValueError, match="must agree in shape"):
        od.asarray([x, 1.0])


def test_an_array_needs_only_one_protocol(emulated):
    source = NumbaArray(emulated, X)

    class Bare:
        __cuda_array_interface__ = source.__cuda_array_interface__

    class Managed(np.ndarray):  # as Numba's is
        __cuda_array_interface__ = source.__cuda_array_interface__

    class Pinned:
        __dlpack__, __dlpack_device__ = X.__dlpack__, staticmethod(lambda: (PINNED, 0))

    class Model:
        weight = None

        @od.jit
        def doubled(self):
            return self.weight * 2

    model = Model()
    model.weight = Bare()
    assert_on_gpu(model.doubled(), X * 2)
    assert_on_gpu(double(source.elements.view(Managed)), X * 2)
    for _ in range(3):
        assert_equal(double(Pinned()), X * 2)


@pytest.mark.parametrize("library", [Tensor, OldTensor, NumbaArray])
def test_a_call_runs_between_the_owners_work_and_never_waits(busy, library):
    double(on_gpu(X))
    theirs, waits = library(busy, X), busy.timeline.waits
    busy.calls.clear()
    for _ in range(3):
        result = double(theirs)
        theirs.work()
    assert busy.timeline.waits == waits and set(busy.calls) - {"allocate"} == {"launch"}
    assert_on_gpu(result, X * 2)


def test_a_shared_array_keeps_to_its_owners_stream(busy):
    shared = od.asarray(theirs := NumbaArray(busy, X))
    for use in (double, od.DeviceArray.copy, np.asarray):
        theirs.work()
        use(shared)
    for export in (address_of, lambda x: consume(x.__dlpack__()).ctypes.data):
        theirs.work()
        busy.use(1, export(shared))
        busy.cuCtxSynchronize()  # a third library's work is not ours to order


@pytest.mark.parametrize("library", [Tensor, OldTensor, NumbaArray])
def test_borrowed_memory_goes_back_once_our_work_is_done(busy, library):
    theirs = library(busy, X)
    alive, events = weakref.ref(theirs.elements), len(busy.timeline.events)
    result = double(theirs)
    del theirs
    double(result)
    assert alive() is not None
    busy.timeline.is_busy = False
    double(result)
    assert alive() is None and len(busy.timeline.events) == events and "synchronize" not in busy.calls


@pytest.mark.parametrize("protocol", ["dlpack", "array interface"])
def test_lent_memory_is_reused_only_after_the_consumers_work(busy, protocol):
    x = on_gpu(X)
    result, waits = double(x), busy.timeline.waits
    if protocol == "dlpack":
        holder = consume(result.__dlpack__(stream=THEIR_STREAM, **NEW))
        address = holder.ctypes.data
    else:
        holder, address = result, address_of(result)
        busy.timeline.submit(THEIR_STREAM, after=busy.timeline.submit(result.__cuda_array_interface__["stream"]))
    del result
    busy.use(THEIR_STREAM, address)
    other = double(x)
    assert address_of(other) != address
    busy.use(THEIR_STREAM, address)
    del holder
    assert address_of(double(x)) == address and busy.timeline.waits == waits


def test_a_driver_without_events_of_a_context_waits_instead(busy, monkeypatch):
    monkeypatch.setattr(busy, "version", 12040)
    monkeypatch.setattr(cuda, "_device", cuda.Device(cuda.device()._driver))
    od.asarray(theirs := Tensor(busy, X)).copy()
    theirs.work()
    assert "synchronize" not in busy.calls
    holder = consume(on_gpu(X).__dlpack__(stream=THEIR_STREAM))
    busy.use(THEIR_STREAM, address := holder.ctypes.data)
    del holder
    assert address_of(on_gpu(X)) == address


def test_all_work_is_on_the_legacy_stream_and_the_host_waits_for_its_copies(busy):
    busy.timeline.working.clear()
    x = on_gpu(X)
    assert not busy.timeline.is_in_use(address_of(x))
    result = double(x.copy())
    assert busy.timeline.is_in_use(address_of(result))
    assert_on_gpu(result, X * 2)
    assert not busy.timeline.is_in_use(address_of(result))
    assert busy.timeline.working == {1}
    if stand_in_driver.VARIABLE in os.environ:  # the bindings did choose the driver's functions by the variable
        assert busy.default_stream == (2 if stand_in_driver.PER_THREAD_VARIABLE in os.environ else 1)


def test_producers_are_asked_for_the_version_that_has_flags(emulated):
    new, old = Tensor(emulated, X), OldTensor(emulated, X)
    assert [address_of(od.asarray(x)) for x in (new, old)] == [new.address, old.address]
    assert (new.requests, old.requests) == ([(1, (1, 0))], [(1, None)])


def test_a_capsule_is_marked_as_used(emulated):
    capsule = Tensor(emulated, X).__dlpack__(**NEW)
    producer = SimpleNamespace(__dlpack__=lambda **_: capsule, __dlpack_device__=lambda: (CUDA, 0))
    assert_on_gpu(od.asarray(producer), X)
    assert name_of(capsule) == b"used_dltensor_versioned"
    with pytest.raises(BufferError, match="unused"):
        od.asarray(producer)


def test_layouts_that_are_accepted(emulated):
    shifted = Tensor(emulated, X, byte_offset=24)
    shifted.elements = shifted.elements[0]
    assert_on_gpu(od.asarray(shifted), X[1])
    assert_on_gpu(od.asarray(Tensor(emulated, X, strides=0)), X)
    assert_on_gpu(od.asarray(NumbaArray(emulated, X[:1], strides=(0, 8), mask=None)), X[:1])
    assert_on_gpu(od.asarray(NumbaArray(emulated, np.array(2.5))), np.array(2.5))
    unaligned = od.asarray(Tensor(emulated, X, offset=4))
    assert address_of(unaligned) % 8 == 0
    assert_on_gpu(unaligned, X)
    for empty in (Tensor(emulated, X[:0], data=0), NumbaArray(emulated, X[:0], strides=(1, 1))):
        assert_on_gpu(shared := od.asarray(empty), X[:0])
        capsule = shared.__dlpack__()
        assert address_of(shared) == fields(capsule)["data"] == 0


def test_memory_that_every_gpu_reaches(emulated):
    managed = NumbaArray(emulated, X, {"ordinal": 1, "is_managed": True})
    assert address_of(od.asarray(managed)) == managed.address
    host = X.copy()
    mapped = NumbaArray(emulated, X, {"ordinal": 1, "host_address": host.ctypes.data}, data=(host.ctypes.data, False))
    assert address_of(od.asarray(mapped)) == mapped.address


def test_arrays_that_are_refused(emulated):
    transposed = Tensor(emulated, X)
    transposed.elements = transposed.elements.T
    misplaced = Tensor(emulated, X, CPU)
    misplaced.__dlpack_device__ = lambda: (CUDA, 0)
    for theirs, error, message in [
        (transposed, ValueError, "contiguous"),
        (misplaced, BufferError, "device type 1"),
        (Tensor(emulated, X, ordinal=1), ValueError, "on GPU 1"),
        (Tensor(emulated, X, major=2), BufferError, "DLPack 2"),
        (Tensor(emulated, X, lanes=2), TypeError, "2 x 64 bits"),
        (Tensor(emulated, X, code=10, bits=8), TypeError, "type 10"),
        (NumbaArray(emulated, X, strides=(8, 16)), ValueError, "contiguous"),
        (NumbaArray(emulated, X, {"ordinal": 1}), ValueError, "on GPU 1"),
        (NumbaArray(emulated, X, data=(X.ctypes.data, False)), ValueError, "cannot reach"),
        (NumbaArray(emulated, X, mask=NumbaArray(emulated, X > 1)), TypeError, "mask"),
        (NumbaArray(emulated, X, stream=0), ValueError, "stream 0"),
        (NumbaArray(emulated, X, version=4), ValueError, "version 3"),
        (NumbaArray(emulated, X, typestr=X.dtype.newbyteorder().str), TypeError, "byte order"),
        (NumbaArray(emulated, X, typestr="|V8"), TypeError, "not supported"),
        (SimpleNamespace(__cuda_array_interface__={"version": 3}), ValueError, "no 'shape'"),
    ]:
        with pytest.raises(error, match=message):
            double(theirs)


def test_every_dtype_crosses(emulated):
    for x in (X.astype(dtype) for dtype in DTYPES):
        assert_equal(consume(od.asarray(Tensor(emulated, x)).__dlpack__(**NEW)), x)
        assert od.asarray(NumbaArray(emulated, x)).__cuda_array_interface__["typestr"] == x.dtype.str
    x = X.astype(pytest.importorskip("ml_dtypes").bfloat16)
    assert_on_gpu(shared := od.asarray(Tensor(emulated, x.view(np.uint16), code=4)), x)
    capsule = shared.__dlpack__()
    assert fields(capsule)[["code", "bits"]].item() == (4, 16)


def test_dlpack_shares_or_copies_as_it_is_asked(emulated):
    x = on_gpu(X)
    for copy in (None, False, True):
        capsule = x.__dlpack__(copy=copy, dl_device=(CUDA, 0), max_version=(1, 3))
        assert fields(capsule)[["major", "flags", "kind", "ordinal"]].item() == (1, COPIED * bool(copy), CUDA, 0)
        assert (fields(capsule)["data"] != address_of(x)) == bool(copy)
        assert_equal(consume(capsule), X)
    assert name_of(x.__dlpack__()) == name_of(x.__dlpack__(max_version=(0, 8))) == b"dltensor"
    with pytest.raises(BufferError, match=r"not to \(2, 1\)"):
        x.__dlpack__(dl_device=(CUDA, 1))


def test_dlpack_copies_to_the_cpu(emulated):
    x = on_gpu(X)
    for copy in (None, True):
        assert_equal(np.from_dlpack(x, device="cpu", copy=copy), X)
        capsule = x.__dlpack__(dl_device=(CPU, 0), copy=copy, **NEW)
        assert fields(capsule)[["flags", "kind"]].item() == (COPIED, CPU)
        assert fields(capsule)["data"] != address_of(x)
    with pytest.raises(BufferError, match="without a copy"):
        np.from_dlpack(x, device="cpu", copy=False)
    with pytest.raises(ValueError, match="no streams"):
        x.__dlpack__(dl_device=(CPU, 0), stream=1)


def test_a_consumers_stream_waits_unless_it_asks_not_to(busy):
    x = on_gpu(X)
    for stream in (None, 1, 2, THEIR_STREAM):
        holder = consume(x.copy().__dlpack__(stream=stream))
        busy.use(stream or 1, holder.ctypes.data)
    holder = consume(x.copy().__dlpack__(stream=-1))
    with pytest.raises(AssertionError, match="may still be using"):
        busy.use(THEIR_STREAM, holder.ctypes.data)
    for stream, error in ((0, ValueError), (-2, ValueError), ("default", TypeError)):
        with pytest.raises(error, match="stream"):
            x.__dlpack__(stream=stream)


def test_the_array_interface_describes_the_array(emulated):
    described = (x := on_gpu(X)).__cuda_array_interface__
    assert_equal(view(address_of(x), X.shape, X.dtype), X)
    data = address_of(x), False
    assert described == {"version": 3, "shape": (2, 3), "typestr": "<f8", "data": data, "strides": None, "stream": 1}


def test_what_is_read_only_stays_so(emulated):
    numbas = NumbaArray(emulated, X)
    numbas.changes["data"] = numbas.address, True
    sources = on_gpu(scipy.sparse.csr_array(X)).values, Tensor(emulated, X, flags=READ_ONLY), numbas
    for x in map(od.asarray, sources):
        assert x.__cuda_array_interface__["data"][1] is True
        assert x.copy().__cuda_array_interface__["data"][1] is False
        shared, copied, unversioned = x.__dlpack__(**NEW), x.__dlpack__(copy=True, **NEW), x.__dlpack__()
        assert fields(shared)[["flags", "data"]].item() == (READ_ONLY, address_of(x))
        assert fields(copied)["flags"] == COPIED and fields(unversioned)["data"] != address_of(x)
        assert_equal(consume(unversioned), np.asarray(x))
        with pytest.raises(BufferError, match="read-only"):
            x.__dlpack__(copy=False)


def test_sparse_values_on_the_host_go_out_read_only():
    matrix = od.asarray(scipy.sparse.csr_array(X))
    for values in (matrix.values, double(matrix).values):
        assert not np.from_dlpack(values).flags.writeable
        with pytest.raises(ValueError):
            values.flags.writeable = True


def test_a_sparse_array_has_values_of_its_own(emulated):
    matrix = od.asarray(scipy.sparse.csr_array(X))
    theirs = NumbaArray(emulated, np.ones(5))
    rows, columns = matrix.pattern.coordinates()
    made = matrix.with_values(theirs), od.sparse.coo(theirs, [NumbaArray(emulated, rows), columns], X.shape)
    theirs.elements[:] = 7
    for array in made:
        assert_on_gpu(array.values, np.ones(5))


def test_donation_leaves_read_only_memory_alone(emulated):
    change = od.jit(lambda x: x.at[0].set(7.0), donate_argnums=0)
    expected, theirs = np.array([[7.0] * 3, X[1]]), Tensor(emulated, X, flags=READ_ONLY)
    assert_on_gpu(change(theirs), expected)
    assert_equal(theirs.elements, X)

    class OnTheHost:
        __dlpack__ = staticmethod(np.broadcast_to(theirs.elements, X.shape).__dlpack__)

    assert_equal(change(OnTheHost()), expected)
    assert_equal(theirs.elements, X)


def test_an_old_driver_is_named(emulated, monkeypatch):
    bindings = cuda.device()._driver
    monkeypatch.setattr(emulated, "version", 11080)
    with pytest.raises(RuntimeError, match=r"driver for CUDA 12\.0 or newer, and this one is for CUDA 11\.8"):
        cuda.Device(bindings)
    monkeypatch.setattr(emulated, "version", 12040)
    monkeypatch.setitem(
        emulated.attributes, emulated.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 12
    )
    monkeypatch.setattr(cuda, "_device", cuda.Device(bindings))
    with pytest.raises(RuntimeError, match=r"sm_120 needs NVIDIA's driver for CUDA 12\.8 or newer"):
        od.jit(od.negative, device="cuda")(X)
