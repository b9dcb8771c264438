"""The native bridge from Python to a compiled entry point: NumPy arrays in, NumPy arrays out.

An entry point is `(frame, words) -> status`. Each array takes one word for its address and one for each extent;
the entry point reads its arguments from the front of `words` and writes its results behind them. One
`METH_FASTCALL` function serves every program, guided by a descriptor. It returns None when an argument is not the
expected contiguous array. Otherwise it returns a tuple of the results and, last, what keeps their patterns alive.
"""

import ctypes
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numpy._core import _multiarray_umath  # type: ignore[attr-defined]

from opsdialect.runtime.native import buffers, threads
from opsdialect.runtime.native import frame as frames
from opsdialect.runtime.native.assembler import WORD, Routine, Word

ANY_EXTENT = -1
NO_MEMORY = -1
"""The site that raises when an allocation has failed. Its word is the frame's `WANTED`."""

_ENTRY, _SERVICE, _ARGUMENT_COUNT, _RESULT_COUNT, _WORD_COUNT, _HAS_DONATIONS, _ARRAYS = range(7)

# PyArrayObject's fields, in words from the start of the object, and two of its flags.
_HEAD = object.__basicsize__ // 8
_TYPE = _HEAD - 1
_DATA, _RANK, _EXTENTS, _, _, _DTYPE, _FLAGS = range(_HEAD, _HEAD + 7)
_CONTIGUOUS_AND_ALIGNED, _WRITEABLE = 0x101, 0x400
# A dtype's: its scalar type, and the letters for its kind, type and byte order. An unpickled one is a new object.
_SCALAR_TYPE, _LETTERS = _HEAD, _HEAD + 1

_NANOSECONDS_BETWEEN_POLLS = 50_000_000

_NUMPY_API = {"PyArray_Scalar": 60, "PyArray_NewFromDescr": 94, "PyArray_SetBaseObject": 282}
_OBJECTS = {"od_none": None, "od_ndarray": np.ndarray}


class ArrayLayout(NamedTuple):
    dtype: np.dtype[Any]
    shape: tuple[int, ...]


def describe(
    entry: int,
    service: int,
    arguments: Sequence[ArrayLayout],
    results: Sequence[ArrayLayout],
    has_donations: bool = False,
) -> np.ndarray[Any, Any]:
    """The descriptor of a program. It borrows the dtypes, which NumPy never frees."""
    layouts = [*arguments, *results]
    words = [entry, service, len(arguments), len(results), sum(1 + len(shape) for _, shape in layouts), has_donations]
    for dtype, shape in layouts:
        words += [id(np.dtype(dtype.type)), len(shape), *shape]
    return np.array(words, np.int64)


def imported_symbols() -> dict[str, int]:
    """What the bridge needs from NumPy's C API, which is a table and not a set of exported symbols."""
    unwrap = ctypes.PYFUNCTYPE(ctypes.POINTER(ctypes.c_size_t), ctypes.py_object, ctypes.c_char_p)
    table = unwrap(("PyCapsule_GetPointer", ctypes.pythonapi))(_multiarray_umath._ARRAY_API, None)
    return {name: table[index] for name, index in _NUMPY_API.items()} | {name: id(x) for name, x in _OBJECTS.items()}


def define(module: Any) -> None:
    for name in _OBJECTS:
        ir.GlobalVariable(module, WORD, name)
    _define_release(module)
    _define_serve(module)
    _define_wrap(module)
    _define_poll(module)
    _define_call(module)


def _define_release(module: Any) -> None:
    """The destructor of the capsule that owns a result's block."""
    code = Routine(module, "od_release", 1)
    code.call("od_recycle", code.call("PyCapsule_GetPointer", code.arguments[0], 0))
    code.finish()


def _define_wrap(module: Any) -> None:
    """(dtype, rank, words, donor) -> the array, or for rank 0 the scalar, that `words` describe; 0 on failure.

    If there is a donor, the memory is that argument's, and not the pool's.
    """
    code = Routine(module, "od_wrap", 4)
    dtype, rank, words, donor = code.arguments
    block = words[0]
    with code.when(rank.equals(0)):
        code.finish(code.call("PyArray_Scalar", block, dtype, 0))
    code.call("Py_IncRef", dtype)
    flags = _CONTIGUOUS_AND_ALIGNED | _WRITEABLE
    array = code.call("PyArray_NewFromDescr", code.address("od_ndarray"), dtype, rank, words.at(1), 0, block, flags, 0)
    with code.when(array):
        with code.when(donor):
            code.call("Py_IncRef", donor)
            code.call("PyArray_SetBaseObject", array, donor)
            code.finish(array)
        owner = code.call("PyCapsule_New", block, 0, code.address("od_release"))
        with code.when(owner):
            buffers.unlink(code, block)
            code.call("PyArray_SetBaseObject", array, owner)
            code.finish(array)
        code.call("Py_DecRef", array)
    code.finish(0)


def _define_serve(module: Any) -> None:
    """(frame, site, words) -> a status. It calls Python directly, so that any exception simply stays set."""
    code = Routine(module, "od_serve", 3)
    (frame, site, words), arguments, result = code.arguments, code.stack(3), code.variable(0)
    state = code.call("PyGILState_Ensure")
    with code.when(frame[frames.KEEP].equals(0)):
        frame[frames.KEEP] = code.call("PyDict_New")
    arguments[0], arguments[1] = code.call("PyLong_FromSsize_t", site), code.call("PyLong_FromSsize_t", words)
    arguments[2] = frame[frames.KEEP]
    with code.when(arguments[0].differs(0) & arguments[1].differs(0) & arguments[2].differs(0)):
        result[0] = code.call("PyObject_Vectorcall", frame[frames.SERVICE], arguments, 3, 0)
    for made in (arguments[0], arguments[1], result[0]):
        code.call("Py_DecRef", made)
    code.call("PyGILState_Release", state)
    code.finish(result[0].equals(0) * frames.RAISED)


def _define_poll(module: Any) -> None:
    """(frame) -> a status. It takes the GIL only a few times a second."""
    code = Routine(module, "od_poll", 1)
    (frame,), clock = code.arguments, code.stack(2)
    code.call("clock_gettime", time.CLOCK_MONOTONIC, clock)
    now, due = clock[0] * 10**9 + clock[1], frame[frames.NEXT_POLL]
    with code.when(now >= due):
        frame[frames.NEXT_POLL] = now + _NANOSECONDS_BETWEEN_POLLS
        with code.when(due):
            state = code.call("PyGILState_Ensure")
            failed = code.call("PyErr_CheckSignals") & 1
            code.call("PyGILState_Release", state)
            code.finish(failed * frames.RAISED)
    code.finish()


def _refuse_when(code: Routine, condition: Word) -> None:
    with code.when(condition):
        code.call("Py_IncRef", code.address("od_none"))
        code.finish(code.address("od_none"))


def _define_call(module: Any) -> None:
    code = Routine(module, "od_call", 3)
    descriptor_array, arguments, count = code.arguments
    descriptor = descriptor_array[_DATA]
    words = code.stack(descriptor[_WORD_COUNT])
    frame = code.stack(frames.WORDS)
    layout, cursor = code.variable(descriptor.at(_ARRAYS)), code.variable(words)

    def advance(rank: Word) -> None:
        layout[0], cursor[0] = layout[0].at(rank + 2), cursor[0].at(rank + 1)

    _refuse_when(code, count.differs(descriptor[_ARGUMENT_COUNT]))
    with code.count(count) as position:
        array, dtype, rank = arguments[position], layout[0][0], layout[0][1]
        _refuse_when(code, array[_TYPE].differs(code.address("od_ndarray")))
        flags = array.at(_FLAGS).read_int32() & _CONTIGUOUS_AND_ALIGNED
        given = array[_DTYPE]
        differs = given[_SCALAR_TYPE].differs(dtype[_SCALAR_TYPE]) | array.at(_RANK).read_int32().differs(rank)
        differs |= given.at(_LETTERS).read_int32().differs(dtype.at(_LETTERS).read_int32())
        _refuse_when(code, differs | flags.differs(_CONTIGUOUS_AND_ALIGNED))
        cursor[0][0] = array[_DATA]
        with code.count(rank) as axis:
            expected, extent = layout[0][axis + 2], array[_EXTENTS][axis]
            _refuse_when(code, expected.differs(ANY_EXTENT) & expected.differs(extent))
            cursor[0][axis + 1] = extent
        advance(rank)

    frame[frames.BLOCKS] = frame[frames.KEEP] = frame[frames.NEXT_POLL] = 0
    frame[frames.THREADS] = code.address(threads.STATE)[threads.LIMIT]
    frame[frames.SERVICE] = descriptor[_SERVICE]
    interpreter = code.call("PyEval_SaveThread")
    status = code.call(descriptor[_ENTRY], frame, words)
    code.call("PyEval_RestoreThread", interpreter)

    def leave(result: Word | int) -> None:
        code.call("od_abandon", frame)
        code.call("Py_DecRef", frame[frames.KEEP])
        code.finish(result)

    with code.when(status.equals(frames.OUT_OF_MEMORY)):
        code.call("od_serve", frame, NO_MEMORY, frame.at(frames.WANTED))
    with code.when(status):
        leave(0)
    results = code.call("PyTuple_New", descriptor[_RESULT_COUNT] + 1)
    with code.when(results.equals(0)):
        leave(0)
    with code.count(descriptor[_RESULT_COUNT]) as position:
        donor = code.variable(0)
        with code.count(count * descriptor[_HAS_DONATIONS]) as n, code.when(arguments[n][_DATA].equals(cursor[0][0])):
            donor[0] = arguments[n]
        result = code.call("od_wrap", layout[0][0], layout[0][1], cursor[0], donor[0])
        with code.when(result.equals(0)):
            code.call("Py_DecRef", results)
            leave(0)
        code.call("PyTuple_SetItem", results, position, result)
        advance(layout[0][1])
    kept = code.variable(code.address("od_none"))
    with code.when(frame[frames.KEEP]):
        kept[0] = frame[frames.KEEP]
    code.call("Py_IncRef", kept[0])
    code.call("PyTuple_SetItem", results, descriptor[_RESULT_COUNT], kept[0])
    leave(results)
