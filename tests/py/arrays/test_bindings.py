"""NVIDIA's own cuda-bindings, on a stand-in for the driver's library that leads to the emulator."""

import importlib.util
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
import stand_in_driver
from support import IS_THOROUGH, ROOT

import opsdialect as od
from opsdialect.lowering.machine import GPU_ARCHITECTURES
from opsdialect.runtime.cuda.driver import driver_for

FILES = ["arrays/test_exchange.py", *["interop/test_torch_cuda.py"] * IS_THOROUGH]


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    if not importlib.util.find_spec("cuda") or not importlib.util.find_spec("cuda.bindings"):
        pytest.skip("cuda-bindings is not installed")
    if not (compiler := shutil.which("cc")) or sys.platform != "linux":
        pytest.skip("the stand-in needs a C compiler and Linux")
    return stand_in_driver.build(compiler, tmp_path_factory.mktemp("driver"))


@pytest.mark.sampled(2)
@pytest.mark.parametrize("per_thread", [True, False])
def test_the_exchange_of_arrays(library, per_thread):
    environment = {
        **os.environ,
        stand_in_driver.VARIABLE: str(library),
        "LD_LIBRARY_PATH": os.pathsep.join(filter(None, [str(library.parent), os.environ.get("LD_LIBRARY_PATH")])),
        stand_in_driver.PER_THREAD_VARIABLE: "1",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
    if not per_thread:
        del environment[stand_in_driver.PER_THREAD_VARIABLE]  # older bindings take "0" for yes
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-m", "not gpu", *FILES]
    run = subprocess.run(command, cwd=ROOT / "tests/py", env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr


def test_each_version_of_ptx_needs_the_driver_that_nvidia_lists():
    listed = getattr(pytest.importorskip("cuda.bindings.utils"), "get_minimal_required_cuda_ver_from_ptx_ver", None)
    if not listed:
        pytest.skip("this cuda-bindings has no such list")
    for version in (f"{major}.{minor}" for major, count in ((7, 9), (8, 9), (9, 1)) for minor in range(count)):
        assert driver_for(f"// a comment\n.version {version}\n") == listed(version)


def test_the_manual_names_the_driver_for_each_architecture():
    rows = re.findall(r"^\| (sm_.*?) \| (.*?) \| CUDA (\d+)\.(\d+)", (ROOT / "docs/gpu.md").read_text(), re.MULTILINE)
    lowered = od.jit(od.negative).lower(np.ones(1))
    for arch in GPU_ARCHITECTURES:
        ptx = lowered.ptx(arch=arch)
        ((versions, major, minor),) = [row[1:] for row in rows if arch in row[0].split(", ")]
        assert re.search(r"\.version (\S+)", ptx)[1] in versions
        assert max(driver_for(ptx), 12000) == 1000 * int(major) + 10 * int(minor)
