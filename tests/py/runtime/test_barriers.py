"""What one thread hands to another without a lock. x86 orders its writes anyway, so this reads the code for AArch64."""

import ctypes
import re

import numpy as np
import pytest
from support import random_sparse

import opsdialect as od
from opsdialect.lowering.machine import machine_named
from opsdialect.runtime.native import header, library

ACQUIRE, RELEASE = r"\b(ldar|ldaxr)\b", r"\b(stlr|stlxr)\b"


@pytest.fixture(scope="module")
def routines():
    portable = re.sub(r".* asm sideeffect .*", "", library._source())  # the hint in a spin is the host's instruction
    assembly = machine_named("neon").processor.assembly(portable)
    return dict(re.findall(r"^(od_\w+):(.*?)^\.Lfunc_end", assembly, re.MULTILINE | re.DOTALL))


@pytest.mark.parametrize(
    ("name", "acquires", "releases"),
    [
        ("od_record", 2, 1),
        ("od_recall", 1, 0),
        ("od_launch", 5, 4),  # taking and leaving the pool, a ticket, waking a worker, and the count of tasks
        ("od_worker", 4, 2),
        ("od_drain", 4, 2),  # claiming a task, and reporting it done
        ("od_allocate", 1, 2),  # taking and leaving the lock
        ("od_recycle", 1, 2),
        ("od_give_back", 1, 2),
    ],
)
def test_handing_over_has_its_barriers(routines, name, acquires, releases):
    code = routines[name]
    assert len(re.findall(ACQUIRE, code)) >= acquires and len(re.findall(RELEASE, code)) >= releases, code
    assert not re.search(r"\b(ldxr|stxr)\b", code), code


def recalled(pattern, key):
    recall = ctypes.CFUNCTYPE(ctypes.POINTER(ctypes.c_int64), ctypes.c_void_p, ctypes.c_int64)
    words = recall(library.runtime().services["od_recall"])(pattern.address, key)
    return words[0] if words else None


def test_only_native_code_publishes_a_record(rng, monkeypatch):
    matrix, published, add_record = random_sparse(rng, (30, 40)), [], library.runtime().add_record
    A, sums = od.asarray(matrix), od.jit(lambda A: A.sum(1))
    monkeypatch.setattr(library.runtime(), "add_record", lambda *both: (published.append(both[1]), add_record(*both)))
    sums(A)
    assert published and A.pattern.header[header.RECORDS] == published[-1]
    published.clear()
    np.testing.assert_allclose(sums(A), matrix.sum(1))
    assert not published
    with pytest.raises(ValueError, match="read-only"):
        A.pattern.header[header.RECORDS] = 0


def test_a_record_that_is_added_meanwhile_is_not_lost(rng):
    pattern = od.asarray(random_sparse(rng, (5, 7))).pattern

    def interrupted():
        pattern.record(2, [20])
        yield 10

    pattern.record(1, interrupted())
    assert [recalled(pattern, key) for key in (1, 2, 3)] == [10, 20, None]
