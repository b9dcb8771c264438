"""Outside a trace, `opsdialect.numpy` and `opsdialect.scipy` are NumPy and SciPy."""

import importlib
import inspect
import pickle
import subprocess
import sys

import numpy
import pytest
import scipy.optimize

import opsdialect as od
import opsdialect.numpy as np
from opsdialect.numpy.polynomial.legendre import leggauss
from opsdialect.scipy import constants, optimize


@pytest.mark.parametrize("name", ["numpy", "numpy.linalg", "numpy.lib.stride_tricks", "scipy.sparse", "scipy.special"])
def test_a_module_has_every_public_name(name):
    original, scope = importlib.import_module(name), {}
    exec(f"from opsdialect.{name} import *", scope)
    listed = getattr(original, "__all__", ["as_strided"])
    assert {key for key in listed if key.endswith("__") or not key.startswith("_")} <= scope.keys()


def test_plain_values_get_the_librarys_own_results():
    assert np.ndarray is numpy.ndarray and np.pi == numpy.pi and constants.c == 299_792_458
    assert type(np.zeros(2)) is type(np.r_[1:3]) is type(np.mgrid[:2]) is numpy.ndarray
    assert np.add.reduce([1, 2]) == 3 and leggauss(1)[1] == 2
    assert inspect.signature(np.sum) == inspect.signature(numpy.sum)


def test_arguments_of_a_function_without_a_form_are_passed_as_they_are():
    def loss(x, A, seen):
        seen.append(x)
        return float(od.sum((A @ x - 1) ** 2))

    seen = []
    found = optimize.minimize(loss, numpy.zeros(2), (od.sparse.eye(2), seen))
    assert isinstance(found, scipy.optimize.OptimizeResult) and len(seen) == found.nfev


@pytest.mark.parametrize("function", [np.sin, np.add.reduce, np.linalg.det])
def test_a_pickled_function_still_takes_traced_values(function):
    x, again = numpy.array([[1.0, 2], [3, 5]]), pickle.loads(pickle.dumps(function))
    numpy.testing.assert_allclose(od.jit(lambda x: again([x[0], x[1]]))(x), function(x))


def test_a_module_that_the_library_lacks_is_not_found():
    with pytest.raises(ModuleNotFoundError, match=r"opsdialect\.scipy\.nothing"):
        importlib.import_module("opsdialect.scipy.nothing")


def test_importing_loads_neither_scipy_nor_the_forms():
    script = "import sys, opsdialect; print([m for m in sys.modules if m == 'scipy' or '_forms.numpy' in m])"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"
