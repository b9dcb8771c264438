import importlib
import os
from collections import Counter

import emulator
import mpmath as mp
import numpy as np
import pytest
import stand_in_driver

import opsdialect as od
from opsdialect._frontend import dispatch
from opsdialect._frontend.calling import executable
from opsdialect.runtime.cuda import driver as cuda
from opsdialect.runtime.native.library import runtime
from opsdialect.runtime.native.llvm import Processor

os.environ["OPSDIALECT_CACHE_DIR"] = ""  # tests compile, and leave the user's cache alone
os.environ["OPSDIALECT_VERIFY"] = "1"

pytest.register_assert_rewrite("support")


def pytest_collection_modifyitems(items):
    from support import IS_THOROUGH  # only now, so that its assertions are rewritten

    seen = Counter()
    for item in () if IS_THOROUGH else items:
        sampled = item.get_closest_marker("sampled")
        if item.get_closest_marker("thorough") or (sampled and seen[item.function] % sampled.args[0]):
            item.add_marker(pytest.mark.skip(reason="it runs with OPSDIALECT_TEST_ALL=1"))
        seen[item.function] += 1


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def set_num_threads():
    """`od.set_num_threads`, undone after the test."""
    before = runtime().threads
    yield od.set_num_threads
    od.set_num_threads(before)


@pytest.fixture(scope="session")
def _emulation():
    """The emulator's driver and a device on it, with the real cuda-bindings between them if there is a stand-in."""
    driver = emulator.Driver({})
    if path := os.environ.get(stand_in_driver.VARIABLE):
        connection = stand_in_driver.Connection(path, driver)
        yield connection.driver, cuda.Device(importlib.import_module("cuda.bindings.driver"))
    else:
        yield driver, cuda.Device(driver)


@pytest.fixture
def emulated(_emulation, monkeypatch):
    """Have device="cuda" mean the emulator. Gives its driver."""
    (driver, device), assembly = _emulation, Processor.assembly

    def recording(processor, source):
        ptx = assembly(processor, source)
        driver.sources[ptx] = source
        return ptx

    monkeypatch.setattr(Processor, "assembly", recording)
    monkeypatch.setattr(cuda, "_device", device)
    driver.calls.clear()
    yield driver
    # Code that was loaded into the emulator must not serve a test on a device.
    executable._recent.clear()
    dispatch._slot.cache_clear()


@pytest.fixture(params=["emulator", pytest.param("device", marks=pytest.mark.gpu)])
def gpu(request):
    """Run the test on the emulator, and on a device if there is one."""
    if request.param == "emulator":
        request.getfixturevalue("emulated")
    else:
        try:
            cuda.device()
        except RuntimeError as error:
            pytest.skip(str(error))
    yield
    executable._recent.clear()
    dispatch._slot.cache_clear()


@pytest.fixture
def quiet_and_precise():
    with np.errstate(all="ignore"), mp.workprec(160):
        yield
