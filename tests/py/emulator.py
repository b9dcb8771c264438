"""A stand-in for NVIDIA's driver, which runs the kernels' LLVM IR on the host with one fiber for each thread.

It checks indexing, shuffles, barriers and every copy. It does not check PTX generation, races within a warp, or speed.
Each warp runs alone until it meets a barrier, so one that is missing between warps gives wrong results.
"""

import ctypes
import enum
import re
from functools import cache
from types import SimpleNamespace

import numpy as np
from emulated_streams import LEGACY, Timeline
from llvmlite import ir

from opsdialect.lowering.machine import BLOCK, WARP
from opsdialect.runtime.native import llvm
from opsdialect.runtime.native.assembler import Routine, define_words

_RUNNING, _DONE, _AT_BARRIER, _AT_SHUFFLE = range(4)  # a shuffle's state has its distance added
_THREAD, _BLOCK, _BLOCKS, _KERNEL, _PARAMETERS, _FIBERS, _STATE_WORDS = range(7)
_STATE, _SENT, _RECEIVED, _CONTEXT = 0, 1, 2, 8  # the words of a fiber, whose stack follows its context
_LINK, _STACK, _STACK_SIZE = 1, 2, 4  # the words of Linux's ucontext_t
_CONTEXT_BYTES, _FIBER_BYTES = 8192, 1 << 17

_SHIMS = f"""
declare i64 @emulated_register(i64)
declare i64 @emulated_wait(i64, i64)
define internal i32 @register(i64 %which) {{
  %word = call i64 @emulated_register(i64 %which)
  %value = trunc i64 %word to i32
  ret i32 %value
}}
define internal void @shim.barrier.cta.sync.aligned.all(i32 %number) {{
  call i64 @emulated_wait(i64 {_AT_BARRIER}, i64 0)
  ret void
}}
define internal i32 @shim.shfl.sync.bfly.i32(i32 %members, i32 %value, i32 %distance, i32 %last) {{
  %wide = zext i32 %distance to i64
  %state = add i64 %wide, {_AT_SHUFFLE}
  %sent = zext i32 %value to i64
  %word = call i64 @emulated_wait(i64 %state, i64 %sent)
  %received = trunc i64 %word to i32
  ret i32 %received
}}
""" + "".join(
    f"define internal i32 @shim.read.ptx.sreg.{name}.x() {{\n %n = call i32 @register(i64 {word})\n ret i32 %n\n}}\n"
    for name, word in {"tid": _THREAD, "ctaid": _BLOCK, "nctaid": _BLOCKS}.items()
)


def _context(state, thread):
    return _fiber(state, thread).at(_CONTEXT)


def _fiber(state, thread):
    """The one after the last thread's is the scheduler's."""
    return state[_FIBERS] + thread * _FIBER_BYTES


def _define_threads(module):
    code = Routine(module, "emulated_register", 1)
    code.finish(code.address("state")[code.arguments[0]])

    code = Routine(module, "emulated_wait", 2)
    state = code.address("state")
    fiber = _fiber(state, state[_THREAD])
    fiber[_STATE], fiber[_SENT] = code.arguments
    code.call("swapcontext", fiber.at(_CONTEXT), _context(state, BLOCK))
    code.finish(fiber[_RECEIVED])

    # A fiber serves every block of every launch.
    code = Routine(module, "thread_main", 0)
    state = code.address("state")
    with code.loop(lambda: code.word(1)):
        code.call(state[_KERNEL], state[_PARAMETERS])
        code.call("emulated_wait", _DONE, 0)
    code.finish()

    code = Routine(module, "emulated_reset", 1)
    state = code.address("state")
    state[_FIBERS] = code.arguments[0]
    with code.count(code.word(BLOCK)) as thread:
        context = _context(state, thread)
        code.call("getcontext", context)
        context[_LINK], context[_STACK] = 0, context + _CONTEXT_BYTES
        context[_STACK_SIZE] = _FIBER_BYTES - 2 * _CONTEXT_BYTES
        code.call("makecontext", context, code.address("thread_main"), 0)
    code.finish()


def _define_scheduler(module):
    """`run_warp` gives where a warp stops, and `emulated_launch` gives 1. Both give 0 if threads diverge."""
    code = Routine(module, "run_warp", 1)
    state, (first,) = code.address("state"), code.arguments
    with code.loop(lambda: code.word(1)):
        with code.count(first + WARP, first) as thread:
            state[_THREAD] = thread
            code.call("swapcontext", _context(state, BLOCK), _context(state, thread))
            with code.when(_fiber(state, thread)[_STATE].differs(_fiber(state, first)[_STATE])):
                code.finish(0)
        reached = _fiber(state, first)[_STATE]
        with code.when(reached < _AT_SHUFFLE):
            code.finish(reached)
        distance = reached - _AT_SHUFFLE
        with code.count(first + WARP, first) as thread:
            partner = (thread | distance) - (thread & distance)
            _fiber(state, thread)[_RECEIVED] = _fiber(state, partner)[_SENT]
    code.finish()

    code = Routine(module, "emulated_launch", 3)
    state = code.address("state")
    state[_KERNEL], state[_PARAMETERS], state[_BLOCKS] = code.arguments
    with code.count(state[_BLOCKS]) as block:
        state[_BLOCK] = block
        reached = code.variable(_RUNNING)
        with code.loop(lambda: reached[0].differs(_DONE)):
            reached[0] = code.call("run_warp", 0)
            with code.count(code.word(BLOCK // WARP), 1) as warp:
                own = code.call("run_warp", warp * WARP)
                with code.when(own.equals(0) | own.differs(reached[0])):
                    code.finish(0)
    code.finish(1)


@cache
def _scheduler():
    module = ir.Module()
    define_words(module, "state", _STATE_WORDS)
    _define_threads(module)
    _define_scheduler(module)
    names = [f"emulated_{name}" for name in ("register", "wait", "reset", "launch")]
    library = llvm.link(llvm.host_processor().objects([str(module)]), {}, names)
    fibers = np.zeros((BLOCK + 1) * _FIBER_BYTES, np.uint8)
    reset = ctypes.CFUNCTYPE(None, ctypes.c_int64)(library["emulated_reset"])
    reset(fibers.ctypes.data)
    return SimpleNamespace(
        library=library,
        imports={name: library[name] for name in names[:2]},
        reset=lambda: reset(fibers.ctypes.data),
        launch=ctypes.CFUNCTYPE(*[ctypes.c_int64] * 4)(library["emulated_launch"]),
    )


class _Module:
    """The kernels of NVPTX's LLVM IR as host functions, each of which takes the driver's array of parameters."""

    def __init__(self, source):
        found = re.findall(r'define ptx_kernel void @"(\w+)"\((.*)\)', source)
        self.types = {name: [parameter.split()[0] for parameter in listed.split(", ")] for name, listed in found}
        source = re.sub(r'declare .*@"llvm\.nvvm\..*', "", source).replace("llvm.nvvm.", "shim.")
        source = source.replace("ptx_kernel ", "") + _SHIMS + "".join(map(self._trampoline, self.types))
        code = llvm.host_processor().object_code(source)
        self.library = llvm.link([code], _scheduler().imports, [f"run_{name}" for name in self.types])

    def _trampoline(self, name):
        lines = [f"define i64 @run_{name}(ptr %all) {{"]
        for n, type_ in enumerate(self.types[name]):
            lines += [f"%slot{n} = getelementptr ptr, ptr %all, i64 {n}", f"%at{n} = load ptr, ptr %slot{n}"]
            lines.append(f"%value{n} = load {type_}, ptr %at{n}")
        arguments = ", ".join(f"{type_} %value{n}" for n, type_ in enumerate(self.types[name]))
        return "\n".join([*lines, f"call void @{name}({arguments})", "ret i64 0", "}\n"])


_Result = enum.IntEnum(
    "CUresult",
    {
        "CUDA_SUCCESS": 0,
        "CUDA_ERROR_INVALID_VALUE": 1,
        "CUDA_ERROR_OUT_OF_MEMORY": 2,
        "CUDA_ERROR_NO_DEVICE": 100,
        "CUDA_ERROR_NOT_READY": 600,
        "CUDA_ERROR_LAUNCH_FAILED": 719,
    },
)
_OK = _Result.CUDA_SUCCESS
_MAJOR, _MINOR, _MULTIPROCESSORS = 75, 76, 16
_MEMORY_TYPE, _DEVICE_POINTER, _IS_MANAGED, _DEVICE_ORDINAL = 2, 3, 8, 9
_MOST_PARAMETER_BYTES = 4096
_GUARD, _ALIGNMENT, _POISON = 4096, 256, 0xFF


class Driver:
    """What the runtime uses of `cuda.bindings.driver`. `sources` gives the LLVM IR that each PTX text came from."""

    CUresult = _Result
    CUdevice_attribute = SimpleNamespace(
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR=_MAJOR,
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR=_MINOR,
        CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT=_MULTIPROCESSORS,
    )
    CUpointer_attribute = SimpleNamespace(
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE=_MEMORY_TYPE,
        CU_POINTER_ATTRIBUTE_DEVICE_POINTER=_DEVICE_POINTER,
        CU_POINTER_ATTRIBUTE_IS_MANAGED=_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL=_DEVICE_ORDINAL,
    )

    def __init__(self, sources):
        self.sources, self.allocations, self.calls = sources, {}, []
        self.room, self.version = 1 << 30, 13000
        self.attributes = {_MAJOR: 9, _MINOR: 0, _MULTIPROCESSORS: 1}
        self.timeline, self.default_stream = Timeline(), LEGACY
        self._pointers = {}

    def allocate_as(self, size, ordinal=0, is_managed=False, host_address=None):
        """Another library's memory. With `host_address`, it is the host's, which the device sees at another address."""
        address = self.cuMemAlloc(size)[1]
        self._pointers[host_address or address] = {
            _MEMORY_TYPE: 1 if host_address else 2,
            _DEVICE_POINTER: address,
            _IS_MANAGED: is_managed,
            _DEVICE_ORDINAL: ordinal,
        }
        return address

    def use(self, stream, *addresses):
        """Queue work on the allocations that hold these addresses."""
        self.timeline.submit(stream or self.default_stream, map(self._find, addresses))

    def _find(self, address, size=0):
        """The allocation that holds a range, which the device could not reach otherwise."""
        for start, (capacity, _) in self.allocations.items():
            if start <= address <= address + size <= start + capacity:
                return start
        raise AssertionError(f"{address:#x} is not in the device's memory")

    def cuInit(self, flags):
        return (_OK,)

    def cuDeviceGet(self, ordinal):
        return _OK, ordinal

    def cuDeviceGetAttribute(self, attribute, device):
        return _OK, self.attributes[attribute]

    def cuDriverGetVersion(self):
        return _OK, self.version

    def cuPointerGetAttribute(self, attribute, address):
        if address in self._pointers:
            return _OK, self._pointers[address][attribute]
        if not any(start <= address < start + size for start, (size, _) in self.allocations.items()):
            return _Result.CUDA_ERROR_INVALID_VALUE, None
        return _OK, {_MEMORY_TYPE: 2, _DEVICE_POINTER: address, _IS_MANAGED: False, _DEVICE_ORDINAL: 0}[attribute]

    def cuDevicePrimaryCtxRetain(self, device):
        return _OK, "context"

    def cuCtxPushCurrent(self, context):
        return (_OK,)

    def cuCtxPopCurrent(self):
        return _OK, "context"

    def cuCtxSynchronize(self):
        self.calls.append("synchronize")
        self.timeline.finish(self.timeline.of_context())
        return (_OK,)

    def cuStreamSynchronize(self, stream):
        self.timeline.finish(self.timeline.submit(stream or self.default_stream))
        return (_OK,)

    def cuEventCreate(self, flags):
        return _OK, self.timeline.new_event()

    def cuEventDestroy(self, event):
        del self.timeline.events[event]
        return (_OK,)

    def cuEventRecord(self, event, stream):
        self.timeline.record(event, self.timeline.submit(stream or self.default_stream))
        return (_OK,)

    def cuEventQuery(self, event):
        return (_OK if self.timeline.has_happened(event) else _Result.CUDA_ERROR_NOT_READY,)

    def cuStreamWaitEvent(self, stream, event, flags):
        self.timeline.submit(stream or self.default_stream, after=self.timeline.events[event])
        return (_OK,)

    def cuCtxRecordEvent(self, context, event):
        assert self.version >= 12050
        self.timeline.record(event, self.timeline.of_context())
        return (_OK,)

    def cuCtxWaitEvent(self, context, event):
        assert self.version >= 12050
        self.timeline.hold_back_all(event)
        return (_OK,)

    def cuMemAlloc(self, size):
        if size > self.room:
            return _Result.CUDA_ERROR_OUT_OF_MEMORY, None
        self.calls.append("allocate")
        self.room -= size
        memory = np.full(size + 2 * _GUARD + _ALIGNMENT, _POISON, np.uint8)
        memory = memory[-memory.ctypes.data % _ALIGNMENT :][: size + 2 * _GUARD]
        self.allocations[memory.ctypes.data + _GUARD] = size, memory
        return _OK, memory.ctypes.data + _GUARD

    def cuMemFree(self, address):
        self.room += self.allocations.pop(address)[0]
        self._pointers.pop(address, None)
        return (_OK,)

    def _copy(self, name, stream, size, *on_device):
        self.calls.append(name)
        for address in on_device:
            self._find(address, size)
        self.use(stream, *on_device)

    def cuMemcpyHtoDAsync(self, destination, source, size, stream):
        self._copy("upload", stream, size, destination)
        ctypes.memmove(destination, source, size)
        return (_OK,)

    def cuMemcpyDtoHAsync(self, destination, source, size, stream):
        self._copy("download", stream, size, source)
        ctypes.memmove(destination, source, size)
        return (_OK,)

    def cuMemcpyDtoDAsync(self, destination, source, size, stream):
        self._copy("copy", stream, size, destination, source)
        ctypes.memmove(destination, source, size)
        return (_OK,)

    def cuModuleLoadData(self, image):
        return _OK, _Module(self.sources[image.removesuffix(b"\0").decode()])

    def cuModuleUnload(self, module):
        return (_OK,)

    def cuModuleGetFunction(self, module, name):
        return _OK, (module, name.decode())

    def cuLaunchKernel(self, kernel, blocks, grid_y, grid_z, threads, y, z, shared, stream, parameters, extra):
        assert blocks > 0 and (grid_y, grid_z, threads, y, z) == (1, 1, BLOCK, 1, 1)
        self.calls.append("launch")
        module, name = kernel
        assert 8 * len(module.types[name]) <= _MOST_PARAMETER_BYTES, f"{name} has too many parameters"
        words = ctypes.cast(parameters, ctypes.POINTER(ctypes.POINTER(ctypes.c_int64)))
        buffers = [self._find(words[n][0]) for n, type_ in enumerate(module.types[name]) if type_ == "ptr"]
        self.timeline.submit(stream or self.default_stream, buffers)
        if not _scheduler().launch(module.library[f"run_{name}"], parameters, blocks):
            _scheduler().reset()
            raise AssertionError(f"the threads of {name} do not all reach the same shuffle or barrier")
        for _, memory in map(self.allocations.get, buffers):
            assert (memory[:_GUARD] == _POISON).all() and (memory[-_GUARD:] == _POISON).all(), f"{name} wrote outside"
        return (_OK,)
