"""`__array_namespace__`, against array-api-strict, and SciPy's own functions on traced values."""

import inspect
import operator
import os
import subprocess
import sys
from pathlib import Path

import array_api_strict as strict
import numpy as np
import pytest
from support import HAS_OLD_SCIPY

import opsdialect as od

LATER_OR_ITS_OWN = {"broadcast_shapes", "isin", "Device", "__version__"}
ARRAYS = {
    "x": np.array([[0.3, 0.9, 0.3], [0.5, 0.1, 0.7]]),
    "v": np.array([0.25, 0.5, 2], np.float32),
    "z": np.array([1 + 2j, -1j, 0.5, 2]),
    "i": np.array([2, 0, 2]),
    "b": np.array([True, False, True]),
    "A": np.array([[4.0, 1], [1, 3]]),
}
ALIKE = {
    "{}(x)": "abs acos asin asinh atan atanh ceil cos cosh exp expm1 floor isfinite isinf sin sinh sqrt square tan",
    "{}(v)": "all any isnan log log10 log1p log2 negative positive reciprocal round sign signbit tanh trunc",
    "{}(z)": "conj imag mean real sign",
    "{}(i)": "bitwise_invert ceil nonzero unique_all unique_counts unique_inverse",
    "{}(x, v)": "add atan2 copysign divide floor_divide hypot logaddexp matmul minimum multiply pow remainder",
    "{}(v, x)": "equal greater greater_equal less less_equal not_equal",
    "bitwise_{}(i, 1)": "and left_shift or right_shift xor",
    "logical_{}(b, ~b)": "and or xor",
    "{}(x, axis=1, keepdims=True)": "argmax argmin count_nonzero max min prod sum",
    "{}(x, descending=False)": "argsort sort",
    "{}(x, descending=True)": "argsort sort",
    "{}(x, axis=0, correction=1)": "std var",
    "cumulative_{}(x, axis=1, include_initial=True)": "prod sum",
    "{}((2, 1), dtype=int8, device=x.device)": "ones zeros",
    "{}(v, dtype=int8, device=x.device)": "ones_like zeros_like",
}
CALLS = [
    "matrix_transpose(x)",
    *(call.format(name) for call, names in ALIKE.items() for name in names.split()),
    *"""
    acosh(x + 1); logical_not(b); maximum(v, 1); subtract(1, v); nextafter(v, 0.0); sort(unique_values(i))
    clip(x, max=0.4); clip(v); where(b, x, 0.0); arange(1, 7, 2, dtype=float32); asarray(x, dtype=float32, copy=True)
    asarray([1.0, 2.0], device=x.device); empty((0, 2)); empty_like(x[:0, :]); eye(2, 3, k=1); from_dlpack(x)
    full((2,), 1.5); full_like(i, 7); linspace(0, 1, 4, endpoint=False); meshgrid(v, v[:2], indexing="ij"); tril(x)
    triu(x, k=1); astype(x, int8, copy=False); can_cast(v, float64); float(finfo(v).eps); iinfo(i).max; iinfo(int8).min
    isdtype(v.dtype, ("integral", "real floating")); result_type(v, float64, 1j) == complex128; broadcast_arrays(x, v)
    broadcast_to(v, (2, 3)); concat([x, x], axis=None); stack([x, x], axis=-1); expand_dims(x, axis=-1); flip(x)
    moveaxis(x, 0, 1); permute_dims(x, (1, 0)); repeat(v, i); repeat(x, 2, axis=0); reshape(x, (-1,), copy=True)
    roll(x, 1, axis=1); squeeze(x[:1, :], 0); take(x, i, axis=1); take_along_axis(v, i); tile(v, (2, 1)); unstack(x)
    diff(x, n=2, prepend=x); diff(i); searchsorted(v, v, side="right"); tensordot(x, x); vecdot(z, z); x.mT; v[b]
    v[b[0]]; v[b[1]]; x.to_device(x.device); count_nonzero(i); sum(ones(3)); linalg.cholesky(A, upper=True)
    linalg.cross(x, x + 1); linalg.vecdot(x, x, axis=-2); linalg.det(A); linalg.eigh(A).eigenvalues; linalg.eigvalsh(A)
    linalg.inv(A); linalg.matrix_transpose(x); linalg.slogdet(A); linalg.svdvals(x); linalg.diagonal(x, offset=1)
    linalg.matmul(A, x); linalg.outer(v, v); linalg.solve(A, x); linalg.matrix_norm(x, ord=1); linalg.matrix_power(A, 2)
    linalg.matrix_rank(x); linalg.pinv(x); linalg.qr(A).R; linalg.svd(x, full_matrices=False).S
    linalg.tensordot(A, x, axes=1); linalg.trace(A); linalg.vector_norm(x, axis=0, ord=1); fft.fft(z, n=3)
    fft.ifft(z, norm="ortho"); fft.rfft(x); fft.irfft(z); fft.hfft(z); fft.ihfft(x); fft.fftn(z); fft.ifftn(z)
    fft.rfftn(x, s=(2,), axes=(1,)); fft.irfftn(z); fft.fftfreq(3, d=0.5, dtype=float32); fft.rfftfreq(4)
    fft.fftshift(x, axes=1); fft.ifftshift(x)
    """.strip()
    .replace("\n", ";")
    .split(";"),
]


@pytest.fixture(autouse=True)
def version_2024():
    with strict.ArrayAPIStrictFlags(api_version="2024.12"):
        yield


@pytest.fixture(scope="module")
def xp():
    found = []
    od.jit(lambda x: found.append(x.__array_namespace__())).lower(1.0)
    return found[0]


def functions_of_the_standard():
    for prefix, module in (("", strict), ("linalg.", strict.linalg), ("fft.", strict.fft)):
        for name in set(module.__all__) - LATER_OR_ITS_OWN:
            if "strict" not in name.lower():
                yield prefix + name, getattr(module, name)


def outline(function):
    """Where a default is of its own making, array-api-strict means None."""
    parameters = inspect.signature(function).parameters.values()
    return [(p.name, p.kind, None if "UNDEF" in repr(p.default) else p.default) for p in parameters]


def test_every_name_has_the_standards_signature_and_is_tried(xp):
    for name, expected in functions_of_the_standard():
        actual = operator.attrgetter(name)(xp)
        if inspect.isfunction(expected) and name != "expand_dims":  # whose axis lost its default after 2024.12
            assert outline(actual) == outline(expected), name
            assert name.startswith("_") or any(f"{name}(" in call for call in CALLS), name
        elif isinstance(expected, float | None):
            np.testing.assert_equal(actual, expected)


def results_of(arrays):
    xp = arrays["x"].__array_namespace__()
    return {call: eval(call, {**vars(xp), "linalg": xp.linalg, "fft": xp.fft, **arrays}) for call in CALLS}


def test_results_equal_those_of_the_strict_library():
    expected = results_of({name: strict.asarray(array) for name, array in ARRAYS.items()})
    for call, result in od.jit(results_of)(ARRAYS).items():
        for ours, theirs in zip(*map(od.tree.leaves, (result, expected[call])), strict=True):
            theirs = np.from_dlpack(theirs) if hasattr(theirs, "device") else np.asarray(theirs)
            tolerance = 20 * np.finfo(theirs.dtype).eps if theirs.dtype.kind in "fc" else 0
            np.testing.assert_allclose(ours, theirs, tolerance, tolerance, err_msg=call, strict=True)


def test_inspection_devices_and_versions(xp):
    info = xp.__array_namespace_info__()
    assert info.capabilities().keys() == strict.__array_namespace_info__().capabilities().keys()
    assert info.dtypes(kind="real floating") == {"float32": xp.float32, "float64": xp.float64}
    assert info.default_dtypes()["indexing"] == xp.int64 and xp.__array_api_version__ == "2024.12"

    def f(x):
        for array in (x, xp.ones(2)):
            assert array.__array_namespace__(api_version="2023.12") is xp and [array.device] == info.devices()
            assert array.to_device(info.default_device()) is array
            with pytest.raises(ValueError, match=r"2024\.12"):
                array.__array_namespace__(api_version="2099.12")
        with pytest.raises(ValueError, match="jit"):
            x.to_device("cuda")

    od.jit(f).lower(np.ones(2))


def test_a_boolean_of_rank_0_takes_an_assignment():
    def f(x, flag):
        x[flag] = 2 * x[flag]
        x[~flag] = 7
        return x

    compiled = od.jit(f)
    assert [compiled(np.ones(2), np.bool_(flag)).tolist() for flag in (True, False)] == [[2, 2], [7, 7]]


@pytest.mark.skipif(HAS_OLD_SCIPY, reason="its statistics branch on values")
def test_scipys_own_functions_trace_under_its_switch():
    script = Path(__file__).with_name("with_scipys_switch.py")
    subprocess.run([sys.executable, script], env=os.environ | {"SCIPY_ARRAY_API": "1"}, check=True)
