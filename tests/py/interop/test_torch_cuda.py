"""`opsdialect.torch.wrap` on CUDA tensors, against PyTorch's own values and derivatives.

Without a GPU, CPU tensors claim to be on one. That checks our side: addresses, capsules and the order of streams.
"""

import ctypes
from types import SimpleNamespace

import pytest
from other_libraries import CPU, CUDA, THEIR_STREAM, fields

import opsdialect as od

torch = pytest.importorskip("torch")

from opsdialect.torch import wrap  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:Sparse")
DENSE = torch.tensor([[1.0, 0, -2], [0, 0.5, 0.25]], dtype=torch.float64)


@pytest.fixture
def pretending(emulated, monkeypatch):
    """Every tensor was just written on the current stream, and is used there again as soon as a result arrives."""
    data_ptr, given = torch.Tensor.data_ptr, []

    def on_the_emulator(x):
        given.append(address := emulated.allocate_as(x.nbytes + 1))
        ctypes.memmove(address, data_ptr(x), min(x.nbytes, x.untyped_storage().nbytes()))
        emulated.use(THEIR_STREAM, address)
        return address

    def from_dlpack(x):
        capsule = x.__dlpack__(stream=THEIR_STREAM, max_version=(1, 0))
        assert fields(capsule)[["kind", "flags"]].item() == (CUDA, 0)
        emulated.use(THEIR_STREAM, int(fields(capsule)["data"]), *given)
        fields(capsule)["kind"] = CPU
        return torch.utils.dlpack.from_dlpack(capsule)

    monkeypatch.setattr(torch.Tensor, "is_cuda", True, raising=False)
    monkeypatch.setattr(torch.Tensor, "get_device", lambda x: 0, raising=False)
    monkeypatch.setattr(torch.Tensor, "data_ptr", on_the_emulator, raising=False)
    monkeypatch.setattr(torch, "from_dlpack", from_dlpack)
    monkeypatch.setattr(torch.cuda, "current_stream", lambda device: SimpleNamespace(cuda_stream=THEIR_STREAM))
    monkeypatch.setattr(emulated.timeline, "is_busy", True)
    return emulated


@pytest.fixture
def side_stream():
    if not torch.cuda.is_available():
        pytest.skip("PyTorch has no GPU")
    pytest.importorskip("cuda.bindings")
    with torch.cuda.stream(torch.cuda.Stream()):
        yield


@pytest.fixture(params=["emulator", pytest.param("device", marks=pytest.mark.gpu)])
def place(request):
    """The device to make tensors on."""
    if request.param == "device":
        request.getfixturevalue("side_stream")
        yield "cuda"
    else:
        driver = request.getfixturevalue("pretending")
        yield "cpu"
        assert "launch" in driver.calls


def assert_like(ours, theirs, *arguments):
    """The values and the gradients of the sum, whose cotangent is not contiguous."""
    found, expected = ours(*arguments), theirs(*arguments)
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(*(torch.autograd.grad(y.sum().real, arguments) for y in (found, expected)))


def test_dense_tensors(place):
    W, x = (DENSE * (1 + 2j)).to(place).requires_grad_(), DENSE[:, 2].to(place).requires_grad_()
    layer = wrap(lambda W, x: (W * x) ** 2)
    assert_like(lambda W, x: layer(W.T.conj(), x), lambda W, x: (W.T.conj() * x) ** 2, W, x)


@pytest.mark.parametrize("layout", [torch.sparse_csr, pytest.param(torch.sparse_coo, marks=pytest.mark.thorough)])
def test_sparse_tensors(place, layout):
    dense, x = DENSE.to(place), torch.arange(1.0, 4, dtype=torch.float64, device=place).requires_grad_()
    A = dense.to_sparse(layout=layout).requires_grad_()
    y = wrap(lambda A, x: A @ x)(A, x)
    y.sum().backward()
    assert A.grad.layout == layout
    torch.testing.assert_close((y, x.grad, A.grad.to_dense()), (dense @ x, dense.sum(0), x * (dense != 0)))


@pytest.mark.thorough
def test_second_derivatives_and_bfloat16(place):
    pytest.importorskip("ml_dtypes")
    x = torch.tensor([1.5, -2], dtype=torch.bfloat16, device=place, requires_grad=True)
    (slope,) = torch.autograd.grad(wrap(lambda x: x * x * x)(x).sum(), x, create_graph=True)
    torch.testing.assert_close((slope, *torch.autograd.grad(slope.sum(), x)), (3 * x * x, 6 * x))


def test_a_step_neither_waits_nor_copies(pretending):
    x, layer = DENSE.clone().requires_grad_(), wrap(lambda x: x * x)
    for _ in range(2):
        pretending.calls.clear()
        waits = pretending.timeline.waits
        layer(x).sum().backward()
    assert pretending.timeline.waits == waits and set(pretending.calls) - {"allocate"} == {"launch"}
    torch.testing.assert_close(x.grad, 4 * DENSE)


def test_refusals(pretending, monkeypatch):
    with pytest.raises(ValueError, match="is on the GPU"):
        wrap(od.jit(od.sin, device="cpu"))(DENSE)
    monkeypatch.setattr(torch.Tensor, "get_device", lambda x: 1)
    with pytest.raises(ValueError, match=r"test_torch_cuda.py:\d+: .*on GPU 1"):
        wrap(od.sin)(DENSE)


@pytest.mark.gpu
def test_the_device_keeps_the_order_of_the_current_stream(side_stream):
    double, x = od.jit(lambda x: x * 2), torch.zeros(1 << 24, device="cuda")
    for _ in range(3):
        double(x.cpu())
    for function in (wrap(double), lambda x: torch.from_dlpack(double(x))):
        x.zero_()
        results = [function(x.add_(1)) for _ in range(8)]
        assert [y.unique().tolist() for y in results] == [[2 * step] for step in range(1, 9)]


@pytest.mark.gpu
def test_a_gradient_goes_to_the_device_of_its_tensor(side_stream):
    on_host, on_device = DENSE.clone().requires_grad_(), DENSE.cuda().requires_grad_()
    assert_like(wrap(od.multiply), lambda x, y: x.cuda() * y, on_host, on_device)
