"""Every op runs with device="cuda", in kernels or in calls that `explain` names."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from op_examples import call_of, draw, takes
from support import dense, normal

import opsdialect as od
from opsdialect.dialects.ops.declare import DECLARATIONS


@pytest.mark.parametrize("name", sorted(DECLARATIONS.keys() - {"factor"}))  # factors are no result of a call
@pytest.mark.sampled(40)
def test_an_op_gives_what_it_does_on_the_cpu(name, gpu, rng):
    """Other tests compare the CPU's results with NumPy's and SciPy's."""
    dtype = next(dtype for dtype in (np.float64, np.int64, np.complex128, bool) if takes(name, dtype))
    call, data = call_of(name, dtype)
    arguments = [draw(rng, x, dtype) for x in data]
    for pair in zip(od.jit(call, device="cuda")(*arguments), od.jit(call)(*arguments), strict=True):
        assert_allclose(*map(dense, pair), rtol=1e-10, atol=1e-12, strict=True)


def test_what_runs_on_the_host_is_named():
    report = od.jit(lambda x: od.fft.fft(np.linalg.eigvalsh(x)) + 1).lower(np.eye(3)).explain("sm_90")
    assert "host call: " in report and "runs on the host" in report and "in registers" not in report


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
def test_a_buffer_that_lapack_gets_twice_is_one_copy(dtype, gpu, rng):
    a = normal(rng, (2, 3, 3), dtype)
    values, vectors = od.jit(np.linalg.eig, device="cuda")(a)
    assert_allclose(a @ vectors, vectors * values[:, None], atol=1e-13)
    assert_allclose(np.linalg.norm(vectors, axis=1), 1)
