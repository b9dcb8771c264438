"""Arrays that stay on the device, the driver's errors, and what crosses between the two memories."""

import itertools
import operator
import pickle
import signal
import sys
import weakref
from types import SimpleNamespace

import emulator
import numpy as np
import pytest
from other_libraries import Tensor
from support import assert_equal, random_sparse, whole_numbers

import opsdialect as od
from opsdialect._cli import run
from opsdialect.lowering.machine import architecture_for
from opsdialect.runtime.cuda import driver as cuda

ADD = """\
func.func @main(%x: tensor<?x?xf64>, %y: f64) -> tensor<?x?xf64> {
  %0 = ops.add %x, %y : (tensor<?x?xf64>, f64) -> tensor<?x?xf64>
  func.return %0 : tensor<?x?xf64>
}
"""


def test_results_are_where_the_arguments_are(gpu):
    x, double = np.arange(6.0).reshape(2, 3).T, od.jit(lambda x: (x * 2, od.sum(x)), device="cuda")
    doubled, total = double(x)
    assert (type(doubled), type(total), total) == (np.ndarray, np.float64, 15)
    assert_equal(doubled, x * 2)

    placed = od.asarray(x, device="cuda")
    results = [double(placed)[0], placed + x, od.grad(lambda x: od.sum(x * x))(placed), od.jit(lambda: placed * 2)()]
    for result in (*results, pickle.loads(pickle.dumps(results[0]))):
        assert (type(result), result.device) == (od.DeviceArray, "cuda")
        assert_equal(od.asarray(result, device="cpu"), x * 2)
    assert float(double(placed)[1]) == 15
    with pytest.raises(ValueError, match="is on the GPU"):
        od.jit(od.sum, device="cpu")(placed)


def test_sparse_arrays_stay_on_the_device(gpu, rng):
    matrix = random_sparse(rng, (9, 40))
    placed = od.asarray(matrix, device="cuda")
    result = placed * 2
    assert (result.device, type(result.values), result.pattern) == ("cuda", od.DeviceArray, placed.pattern)
    assert_equal(result.to_scipy().toarray(), matrix.toarray() * 2)
    assert_equal(od.asarray(result, device="cpu").values, matrix.data * 2)


def test_files_run_on_the_device(gpu, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "add.mlir").write_text(ADD)
    x = np.arange(35.0).reshape(5, 7)
    np.save("x.npy", x)
    run.main(["add.mlir", "x.npy", "0.5", "--device", "cuda", "-o", "out"])
    assert_equal(np.load("out/result0.npy"), x + 0.5)
    add = od.load("add.mlir").main
    assert_equal(np.asarray(add(od.asarray(x, device="cuda"), 2)), x + 2)
    with pytest.raises(TypeError, match="is not converted"):
        add(od.asarray(x, np.float32, device="cuda"), 2)


def test_a_warm_call_neither_copies_nor_allocates(emulated, rng):
    matrix, x = random_sparse(rng, (30, 30), draw=whole_numbers), whole_numbers(rng, 30, float)
    arguments = od.asarray(matrix, device="cuda"), od.asarray(x, device="cuda")
    product = od.jit(lambda a, x: a.T @ (a @ x) * 2)
    product(*arguments)
    emulated.calls.clear()
    result = product(*arguments)
    assert set(emulated.calls) - {"synchronize"} == {"launch"}
    assert_equal(np.asarray(result), matrix.T @ (matrix @ x) * 2)


def test_a_full_device_empties_its_pool_and_then_raises(emulated, monkeypatch):
    cuda.device().trim()
    monkeypatch.setattr(emulated, "room", 3 << 20)
    od.asarray(np.ones(1 << 18), device="cuda")
    assert od.asarray(np.ones(5 << 16), device="cuda").shape == (5 << 16,)
    outer = od.jit(lambda x: x[:, None] * x, device="cuda")
    with pytest.raises(MemoryError, match="the GPU has no room"):
        outer(np.ones(1000))
    assert_equal(outer(np.ones(3)), np.ones((3, 3)))


def test_a_failed_launch_is_raised(emulated, monkeypatch):
    monkeypatch.setattr(emulated, "cuLaunchKernel", lambda *_: (emulated.CUresult.CUDA_ERROR_LAUNCH_FAILED,))
    with pytest.raises(RuntimeError, match="cuLaunchKernel failed with CUDA_ERROR_LAUNCH_FAILED"):
        od.jit(od.sin, device="cuda")(np.ones(3))


def test_ctrl_c_is_raised_on_entry_to_any_function_of_a_call(emulated):
    function = od.jit(lambda x: od.fori_loop(0, 2, lambda _, y: y / od.sum(y), x), device="cuda")
    x = np.array([1.0, 3.0])
    function(x)

    files = "cuda/driver.py", "cuda/program.py", "cuda/streams.py"

    def interrupt(frame, event, argument):
        if frame.f_code.co_filename.endswith(files) and next(entries) == moment:
            raise KeyboardInterrupt

    tracer, moment = sys.gettrace(), 0
    while True:
        entries = itertools.count()
        sys.settrace(interrupt)
        try:
            result = function(x)
            break
        except KeyboardInterrupt:
            moment += 1
        finally:
            sys.settrace(tracer)
    assert 20 < next(entries) <= moment
    assert_equal(result, x / 4)


def test_ctrl_c_is_raised_while_shared_memory_is_released(emulated):
    theirs = Tensor(emulated, np.ones(3))
    alive, shared = weakref.ref(theirs.elements), [od.asarray(theirs)]
    del theirs

    def interrupted(event, stream):
        del emulated.cuEventRecord
        signal.raise_signal(signal.SIGINT)

    emulated.cuEventRecord = interrupted
    with pytest.raises(KeyboardInterrupt):
        shared.clear()
        od.asarray(np.ones(3), device="cuda")
    assert alive() is not None
    od.asarray(np.ones(3), device="cuda")
    assert alive() is None


def test_a_device_array_converts_as_numpys_does(gpu):
    x = np.arange(6).reshape(3, 2)
    placed = od.asarray(x, device="cuda")
    total = placed.sum()
    assert (len(placed), placed.size, total.item(), f"{total:03d}", "abc"[placed[1, 0]]) == (3, 6, 15, "015", "c")
    assert_equal(np.array([np.asarray(row) for row in placed]), x)
    for refused in (lambda: len(total), lambda: iter(total), lambda: operator.index(placed), lambda: f"{placed:d}"):
        with pytest.raises(TypeError):
            refused()


def test_numpys_functions_run_on_the_device(gpu):
    x = np.arange(6.0).reshape(3, 2)
    placed = od.asarray(x, device="cuda")
    for function in (np.sum, np.square, np.copy, lambda y: np.mean(y, axis=1), lambda y: x + y):
        result = function(placed)
        assert type(result) is od.DeviceArray and result is not placed
        assert_equal(np.asarray(result), function(x))
    for function in (np.packbits, np.bitwise_count):
        with pytest.raises(TypeError, match=r"np.asarray\(x\) copies it to the host"):
            function(placed)


def test_the_command_reports_a_missing_or_old_device_plainly(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "add.mlir").write_text(ADD)
    np.save("x.npy", np.ones((2, 2)))
    absent = emulator.Driver({})
    absent.cuInit = lambda flags: (absent.CUresult.CUDA_ERROR_NO_DEVICE,)
    for module, device, message in (
        (None, None, 'device="cuda" needs cuda-bindings'),
        (absent, None, 'device="cuda" needs an NVIDIA GPU'),
        (None, SimpleNamespace(capability=75), "the GPU is an sm_75"),
    ):
        monkeypatch.setitem(sys.modules, "cuda.bindings.driver", module)
        monkeypatch.setattr(cuda, "_device", device)
        with pytest.raises(SystemExit):
            run.main(["add.mlir", "x.npy", "0.5", "--device", "cuda"])
        assert capsys.readouterr().err.startswith(f"error: {message}")


def test_a_missing_package_or_device_is_an_error(monkeypatch):
    driver = emulator.Driver({})
    driver.cuInit = lambda flags: (driver.CUresult.CUDA_ERROR_NO_DEVICE,)
    monkeypatch.setattr(cuda, "_device", None)
    for module, cause in ((None, r"opsdialect\[cuda\]"), (driver, "needs an NVIDIA GPU.*CUDA_ERROR_NO_DEVICE")):
        monkeypatch.setitem(sys.modules, "cuda.bindings.driver", module)
        with pytest.raises(RuntimeError, match=cause):
            od.jit(od.cos, device="cuda")(np.ones(3))
    with pytest.raises(ValueError, match="unknown device 'gpu'"):
        od.jit(od.cos, device="gpu")


def test_a_device_gets_the_newest_architecture_that_it_runs():
    assert [architecture_for(n) for n in (80, 87, 90, 103, 121)] == ["sm_80", "sm_86", "sm_90", "sm_100", "sm_120"]
    with pytest.raises(RuntimeError, match="sm_75"):
        architecture_for(75)
