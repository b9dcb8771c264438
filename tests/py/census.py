"""What a program would launch on a GPU. Its host program runs, but no kernel does, so sizes can be a device's."""

import ctypes
import itertools
from functools import cache
from typing import NamedTuple

from opsdialect.dialects import loops
from opsdialect.dialects.schedules import ENTRIES
from opsdialect.lowering import pipeline
from opsdialect.lowering.builder.memory import size_of
from opsdialect.lowering.emit import walk
from opsdialect.lowering.emit.device_host import _DeviceHostWalker
from opsdialect.lowering.emit.nvptx import _ThreadWalker
from opsdialect.lowering.emit.text import I64, POINTER
from opsdialect.lowering.schedule.nest import Nest
from opsdialect.runtime.cuda import driver as cuda


class Launch(NamedTuple):
    blocks: int
    points: int
    """Of all its nests. For a routine, its own estimate of its work."""


def _patch_handler(monkeypatch, walker, name, handler):
    monkeypatch.setattr(walk, "_handler_of", cache(walk._handler_of.__wrapped__))  # which has seen the old one
    monkeypatch.setattr(walker, name, handler)


def count_launches(monkeypatch):
    """Gives a list, to which calls on the emulator add launches. The host reads zeros, and raises nothing."""
    launches, addresses, launch = [], itertools.count(1 << 40, 1 << 36), _DeviceHostWalker.loops_launch

    def record(device, kernel, threads, tasks, words, count):
        launches.extend([Launch(tasks, ctypes.c_int64.from_address(words).value)] * (tasks > 0))

    monkeypatch.setattr(Nest, "work", property(lambda nest: size_of(nest.extents[ENTRIES if nest.pattern else 0 :])))
    _patch_handler(
        monkeypatch, _DeviceHostWalker, "loops_launch", lambda s, op, tasks, work, *_: launch(s, op, tasks, work, work)
    )
    _patch_handler(monkeypatch, _DeviceHostWalker, "loops_fail", lambda *_: [])
    monkeypatch.setattr(pipeline, "ptx", lambda module, arch: pipeline.lower(module, "loops", arch))
    monkeypatch.setattr(cuda.Device, "load", lambda device, ptx, names, owner: names)
    monkeypatch.setattr(cuda.Device, "launch", record)
    monkeypatch.setattr(cuda.Device, "allocate", lambda device, size: cuda.Block(next(addresses)))
    monkeypatch.setattr(cuda.Device, "duplicate", lambda device, address, size: device.allocate(size))
    monkeypatch.setattr(cuda.Device, "write", lambda *_: None)
    monkeypatch.setattr(cuda.Device, "read", lambda device, host, address, size: ctypes.memset(host, 0, size))
    return launches


def count_loads(monkeypatch):
    """Gives a word, in which emulated kernels count their loads from the device's global memory."""
    total, load = ctypes.c_int64(), _ThreadWalker.loops_load

    def counting(walker, op, *operands):
        if not isinstance(op.operands[0].owner, loops.SharedOp):
            builder = walker.builder
            address = builder.add_line(POINTER, f"inttoptr i64 {ctypes.addressof(total)} to ptr")
            builder.store(builder.add(builder.load(address, typ=I64), I64(1)), address)
        return load(walker, op, *operands)

    _patch_handler(monkeypatch, _ThreadWalker, "loops_load", counting)
    return total
