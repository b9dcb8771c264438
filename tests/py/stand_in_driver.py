"""A `libcuda.so.1` for the real cuda-bindings to load. Each of its functions hands its arguments to the emulator."""

import ctypes
import subprocess
import traceback

from emulated_streams import LEGACY, PER_THREAD

VARIABLE = "OPSDIALECT_TEST_STAND_IN"
"""The library's path, in a process whose emulator is to be reached through it."""
PER_THREAD_VARIABLE = "CUDA_PYTHON_CUDA_PER_THREAD_DEFAULT_STREAM"

# In: i an int, w a word, h the handle of a Python object, s text. Out: I, W and H alike, and A a pointer's attribute.
_SIGNATURES = {
    "cuInit": "i",
    "cuDriverGetVersion": "I",
    "cuDeviceGet": "Ii",
    "cuDeviceGetAttribute": "Iii",
    "cuDevicePrimaryCtxRetain": "Hi",
    "cuCtxPushCurrent": "h",
    "cuCtxPopCurrent": "H",
    "cuCtxSynchronize": "",
    "cuCtxRecordEvent": "hw",
    "cuCtxWaitEvent": "hw",
    "cuEventCreate": "Wi",
    "cuEventDestroy": "w",
    "cuEventQuery": "w",
    "cuMemAlloc": "Ww",
    "cuMemFree": "w",
    "cuPointerGetAttribute": "Aiw",
    "cuModuleLoadData": "Hs",
    "cuModuleGetFunction": "Hhs",
    "cuModuleUnload": "h",
}
_WITH_STREAMS = {
    "cuEventRecord": "ww",
    "cuStreamSynchronize": "w",
    "cuStreamWaitEvent": "wwi",
    "cuMemcpyHtoDAsync": "wwww",
    "cuMemcpyDtoHAsync": "wwww",
    "cuMemcpyDtoDAsync": "wwww",
    "cuLaunchKernel": "hiiiiiiiwww",
}
_ALL = _SIGNATURES | _WITH_STREAMS
_UNKNOWN_ERROR, _DEVICE_POINTER = 999, 3
_Forward = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_char_p, ctypes.c_int, ctypes.POINTER(ctypes.c_uint64))


def _source():
    """The bindings ask `cuGetProcAddress_v2` for each function, with the flag 2 if stream 0 is to be the thread's."""
    lines = ["#include <string.h>", "typedef unsigned long word;", "int (*forward)(const char *, int, word *);"]
    lookups = ['if (!strcmp(name, "cuGetProcAddress")) *found = cuGetProcAddress_v2;']
    for name, signature in _ALL.items():
        parameters = ", ".join(f"{'unsigned' if kind == 'i' else 'word'} a{n}" for n, kind in enumerate(signature))
        words = "".join(f"a{n}, " for n in range(len(signature)))
        for is_per_thread in (0, 1):
            body = f'word all[] = {{{words}0}}; return forward("{name}", {is_per_thread}, all);'
            lines.append(f"static int {name}{is_per_thread}({parameters or 'void'}) {{ {body} }}")
        lookups.append(f'if (!strcmp(name, "{name}")) *found = flags == 2 ? {name}1 : {name}0;')
    lines.append("int cuGetProcAddress_v2(const char *name, void **found, int version, word flags, int *status) {")
    return "\n".join([*lines, "*found = 0;", *lookups, "if (status) *status = !*found;", "return 0; }"])


def build(compiler, folder):
    path = folder / "libcuda.so.1"
    command = [compiler, "-shared", "-fPIC", "-x", "c", "-", "-o", path]
    subprocess.run(command, input=_source(), text=True, check=True)
    return path


class Connection:
    """While this lives, the library's calls go to its `driver`."""

    def __init__(self, path, driver):
        self.driver, self._objects, self._forward = driver, {}, _Forward(self._guarded)
        pointer = ctypes.c_void_p.in_dll(ctypes.CDLL(path), "forward")
        pointer.value = ctypes.cast(self._forward, ctypes.c_void_p).value

    def _guarded(self, name, is_per_thread, words):
        try:
            return self._call(name.decode(), is_per_thread, words)
        except BaseException:  # no exception passes through C
            traceback.print_exc()
            return _UNKNOWN_ERROR

    def _call(self, name, is_per_thread, words):
        if name in _WITH_STREAMS:
            self.driver.default_stream = PER_THREAD if is_per_thread else LEGACY
        read = {"i": int, "w": int, "h": self._objects.__getitem__, "s": ctypes.string_at}
        arguments = [read[kind](words[n]) for n, kind in enumerate(_ALL[name]) if kind.islower()]
        status, *results = getattr(self.driver, name)(*arguments)
        for result in results if not status else ():
            kind = _ALL[name][0]
            if kind == "H":
                self._objects[id(result)], result = result, id(result)
            is_int = kind == "I" or (kind == "A" and arguments[0] != _DEVICE_POINTER)
            (ctypes.c_int if is_int else ctypes.c_uint64).from_address(words[0]).value = result
        return status
