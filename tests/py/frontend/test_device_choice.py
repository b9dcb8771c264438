"""What was asked to run on the GPU, or to stay there, does."""

import numpy as np
import pytest

import opsdialect as od

x = np.arange(3.0)
on_gpu = od.jit(lambda x: od.sum(x * x), device="cuda")


@pytest.mark.parametrize(
    ("call", "wanted"),
    [
        (lambda: od.grad(on_gpu)(x), 2 * x),
        (lambda: od.vmap(on_gpu)(np.stack([x, x])), [5, 5]),
        (lambda: od.jit(lambda x: on_gpu(x) + 1)(x), 6),
        (lambda: od.vjp(on_gpu, x)[0], 5),
        (lambda: od.fori_loop(0, 1, lambda i, x: x * on_gpu(x), x), 5 * x),
    ],
)
def test_an_outer_call_inherits_the_device(emulated, call, wanted):
    np.testing.assert_array_equal(call(), wanted)
    assert "launch" in emulated.calls


def test_devices_that_conflict():
    with pytest.raises(ValueError, match=r'test_device_choice.py:\d+: .*device="cuda".*device="cpu"'):
        od.jit(od.grad(on_gpu), device="cpu")(x)


def test_constructors_leave_values_on_the_device(gpu):
    values = od.asarray(x + 1, device="cuda")
    for A in od.sparse.csr(values, [1, 0, 0], [0, 1, 3], (2, 2)), od.sparse.coo(values, [[0, 1, 1], [1, 0, 0]], (2, 2)):
        assert A.device == "cuda"
        assert A.to_scipy().toarray().tolist() == [[0, 1], [5, 0]]
    with pytest.raises(ValueError, match="coo"):
        od.sparse.coo(values, [[0, 1, 2], [1, 0, 0]], (2, 2))
