"""Threads and buffers."""

import gc
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import assert_equal, assert_identical, normal, random_sparse

import opsdialect as od
from opsdialect.runtime.native.library import runtime

twice = od.jit(lambda x: x * 2)


def test_bits_do_not_depend_on_the_number_of_threads(rng, set_num_threads):
    x, matrix = normal(rng, (1201, 517), np.float32), random_sparse(rng, (300, 5000), np.complex64)
    matrix = matrix + random_sparse(rng, (300, 5000), np.complex64, density=np.arange(300)[:, None] % 50 == 0)
    sums = od.jit(lambda *arrays: [(a * a).sum(axis) for a in arrays for axis in (None, 0, 1)])
    set_num_threads(1)
    expected = sums(x, matrix)
    for count in (2, 3, 7, 1):
        set_num_threads(count)
        for result, wanted in zip(sums(x, matrix), expected):
            assert_identical(result, wanted, f"{count} threads")


@pytest.mark.parametrize(("count", "error"), [(0, ValueError), (-1, ValueError), (10**6, ValueError), (1.5, TypeError)])
def test_a_bad_number_of_threads(set_num_threads, count, error):
    with pytest.raises(error):
        set_num_threads(count)


def test_other_python_threads_run_during_a_call(set_num_threads):
    """With switching turned off, the watcher can only run while the caller has let go of the interpreter."""
    set_num_threads(1)
    f, x = od.jit(lambda x, y: od.sum(abs(x - y))), np.ones(4000)
    arguments, calling, seen = (x.reshape(-1, 1), x), threading.Event(), []
    f(*arguments)
    watcher = threading.Thread(target=lambda: seen.append(calling.wait()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        watcher.start()
        calling.set()
        assert any(f(*arguments) == 0 and seen for _ in range(500))
    finally:
        sys.setswitchinterval(interval)
        watcher.join()


def test_python_threads_compile_and_call_at_once():
    shared = od.jit(lambda x: (x * 2).sum())

    def work(n):
        x, own = np.full(200_000 + n % 2, float(n)), od.jit(od.grad(lambda x: od.sum(x * x) * n))
        return all(shared(x) == 2 * n * len(x) and (own(x) == 2 * n * n).all() for _ in range(20))

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(work, range(8)))


def test_buffers_are_aligned_and_reused_only_when_their_last_view_dies():
    x = np.ones(100_001, np.float32)
    result = twice(x)
    address, view = result.ctypes.data, result[5:]
    del result
    other = twice(-x)
    assert address % 64 == other.ctypes.data % 64 == 0
    assert_equal(view, x[5:] * 2)
    del view
    assert twice(x).ctypes.data == address


def test_a_result_outlives_its_function():
    x = np.arange(1000.0)
    result = od.jit(lambda x: x + 17)(x)
    gc.collect()
    assert_equal(twice(x), x * 2)
    assert_equal(result, x + 17)


def test_calls_leak_nothing_even_when_they_fail():
    f, x = od.jit(lambda x, y: (x * 2, x.sum(0) ** y)), np.ones((300, 300), np.int64)
    f(x, 1)
    gc.collect()
    before = runtime().live_bytes, sys.getrefcount(x)
    f(x, 1)
    with pytest.raises(ValueError, match="negative"):
        f(x, -1)
    gc.collect()
    assert (runtime().live_bytes, sys.getrefcount(x)) == before


def test_a_chain_and_its_gradient_store_only_the_result():
    step, x = od.jit(od.value_and_grad(lambda x: od.sum(abs((x * 2 + 1) / 3 - 0.5) * x))), np.ones(1 << 20, np.float32)
    step(x)
    gc.collect()
    runtime().take_peak_bytes()
    step(x)
    assert x.nbytes <= runtime().take_peak_bytes() - runtime().live_bytes < 1.5 * x.nbytes


FORKING = """
import os, numpy as np, opsdialect as od
od.set_num_threads(3)
f, x = od.jit(lambda x: (x * 2).sum()), np.ones(1_000_000)
f(x)
if os.fork() == 0:
    os._exit(0 if f(x) == 2e6 else 1)
print(os.wait()[1], f(x))
"""


def test_a_forked_child_has_its_own_threads_and_the_process_ends_cleanly():
    done = subprocess.run([sys.executable, "-c", FORKING], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout.split()) == (0, ["0", "2000000.0"]), done.stderr


FORKING_AMID_WORK = """
import os, signal, sys, threading, time, numpy as np, scipy.sparse, opsdialect as od
from llvmlite import binding
from opsdialect.runtime.native import llvm
from opsdialect.runtime.patterns import canonical

def fork_during(work):
    started = threading.Event()
    thread = threading.Thread(target=work, args=(started,))
    thread.start()
    started.wait()
    if os.fork() == 0:
        signal.alarm(60)
        matrix = scipy.sparse.eye_array(5, format="csr")
        os._exit(0 if od.jit(lambda a: a.values.sum() + 1)(matrix) == 6 else 1)
    thread.join()

def compile_first(started):
    threading.Thread(target=od.jit(od.sin), args=(1.0,)).start()
    while "opsdialect.lowering" not in sys.modules:
        time.sleep(0.001)
    started.set()

def holding(lock):
    def hold(started):
        with lock:
            started.set()
            time.sleep(0.1)
    return hold

for work in (compile_first, *map(holding, (llvm.compiling, binding.ffi.lib._lock, canonical._remembering))):
    fork_during(work)
print(*(os.wait()[1] for _ in range(4)), od.cos(0.0))
"""


def test_a_fork_while_another_thread_holds_a_lock():
    done = subprocess.run([sys.executable, "-c", FORKING_AMID_WORK], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout.split()) == (0, ["0", "0", "0", "0", "1.0"]), done.stderr


DISCARDING = """
import gc, resource, sys, numpy as np, opsdialect as od
from opsdialect._frontend.calling import executable
from opsdialect.lowering.binary import compile_binary
from opsdialect.runtime.program import Program

executable._MOST_KEPT = 1
x, kept = np.ones(3), od.jit(lambda x: x + 1)
binary = compile_binary(kept.lower(x)._module, "main", "host")[0]

def growth(work, count):
    marks = []
    for start in (0, count):
        for n in range(start, start + count):
            work(n)
        gc.collect()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (10 if sys.platform == "darwin" else 0)
        marks.append(np.array([len(gc.get_objects()), peak]))
    print(*(marks[1] - marks[0]) / count)

growth(lambda n: kept(x), 100_000)
growth(lambda n: od.jit(lambda x: x * n)(x), 10)
growth(lambda n: Program(binary).run([x]), 400)
assert kept(x).tolist() == [2, 2, 2]
"""


def test_calls_and_discarded_code_leave_memory_flat():
    """Objects and KiB for each repetition. `benchmarks/steady_memory.py` has a thousand whole compilations."""
    done = subprocess.run([sys.executable, "-c", DISCARDING], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    calls, compilations, loads = np.loadtxt(done.stdout.splitlines())
    assert (calls < 0.005).all() and compilations[0] < 20 and (loads < (0.1, 2)).all(), done.stdout
