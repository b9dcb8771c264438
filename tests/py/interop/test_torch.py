"""`opsdialect.torch.wrap`, against finite differences and PyTorch's own derivatives."""

import numpy as np
import pytest
import scipy.sparse

import opsdialect as od

torch = pytest.importorskip("torch")

from torch.autograd import gradcheck, gradgradcheck  # noqa: E402

import opsdialect.torch  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:Sparse")
wrap = opsdialect.torch.wrap
DENSE = torch.tensor([[1.0, 0, -2], [0, 0.5, 0.25]], dtype=torch.float64)
LAYOUTS = [torch.sparse_coo, torch.sparse_csr]


def variable(array):
    return torch.tensor(array, requires_grad=True)


@pytest.mark.parametrize("unit", [1, 1 + 0.5j])
def test_dense_derivatives(rng, unit):
    f = wrap(lambda W, x: np.tanh(W @ x) * od.conj(x[0]))
    args = variable(rng.normal(size=(2, 3)) * unit), variable(rng.normal(size=3) * unit)
    torch.testing.assert_close(f(*args), torch.tanh(args[0] @ args[1]) * args[1][0].conj())
    assert gradcheck(f, args) and gradgradcheck(f, args)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_sparse_derivatives(rng, layout):
    f, densify = wrap(lambda A, x: od.tanh(od.sin(A) @ x)), wrap(lambda A: A.to_dense())
    A, x = DENSE.to_sparse(layout=layout).requires_grad_(), variable(rng.normal(size=3))
    assert gradcheck(f, (A, x), masked=True)

    # One dense result, since gradcheck's test of unused results calls `eq`, which PyTorch lacks for sparse tensors.
    def slopes(A, x):
        of_A, of_x = torch.autograd.grad(f(A, x).sum(), (A, x), create_graph=True)
        assert of_A.layout == layout
        return torch.cat([densify(of_A).ravel(), of_x])

    assert gradcheck(slopes, (A, x), masked=True)


@pytest.mark.parametrize("format", ["coo", "csr"])
def test_second_derivatives_through_a_sparse_tensor(rng, format):
    pattern = od.sparse.from_dense(DENSE.numpy(), format)
    build, use = wrap(lambda values: od.sin(pattern.with_values(values))), wrap(lambda A, x: od.tanh(A @ x))
    args = variable(rng.normal(size=4)), variable(rng.normal(size=3))
    assert build(args[0]).layout == getattr(torch, f"sparse_{format}")
    assert gradcheck(lambda values, x: use(build(values), x), args)
    assert gradgradcheck(lambda values, x: use(build(values), x), args)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_dense_cotangent_for_a_sparse_result(layout):
    A, weights = DENSE.to_sparse(layout=layout).requires_grad_(), torch.arange(6.0, dtype=torch.float64).reshape(2, 3)
    (wrap(od.sin)(A).to_dense() * weights).sum().backward()
    torch.testing.assert_close(A.grad.to_dense(), DENSE.cos() * weights * (DENSE != 0))


def test_duplicates_are_summed():
    A = torch.sparse_coo_tensor([[1, 0, 1], [0, 1, 0]], [1.0, 2, 3], (2, 2))
    assert wrap(od.square)(A).to_dense().tolist() == [[0, 4], [16, 0]]


def test_dense_data_is_shared(monkeypatch):
    x, calls, run = torch.ones(5), [], type(od.jit(od.exp)).__call__

    def recording(self, argument):
        calls.append((argument, run(self, argument)))
        return calls[-1][1]

    monkeypatch.setattr(type(od.jit(od.exp)), "__call__", recording)
    y = wrap(od.exp)(x)
    assert [array.ctypes.data for array in calls[0]] == [x.data_ptr(), y.data_ptr()]


def test_nesting_options_and_one_trace_for_each_signature():
    traces = []

    def f(parameters, scale, mode):
        traces.append(mode)
        x = parameters["x"]
        return {"y": od.sum(x * x) * scale, "unused": od.exp(x), "place": od.argmax(x)}

    wrapped = wrap(od.jit(f, static_argnums=2))
    for scale in (2.0, 3.0, 4.0):
        x = variable([1.0, scale])
        result = wrapped({"x": x}, scale, "plain")
        result["y"].backward()
        assert result["place"] == 1 and x.grad.tolist() == [2 * scale, 2 * scale**2]
    assert traces == ["plain"] * 2  # the function and its pullback


@pytest.mark.parametrize("convert", [np.array, scipy.sparse.csr_array])
def test_an_argument_that_is_no_tensor_may_change_before_the_backward_pass(convert):
    x, w = variable([1.0, 2.0]), convert(np.eye(2))
    y = wrap(lambda x, w: w @ x)(x, w)
    w *= 5
    y.sum().backward()
    assert x.grad.tolist() == [1, 1]


@pytest.mark.parametrize("scale", [lambda w: w, lambda w: 2 * w], ids=["live", "computed"])
@pytest.mark.parametrize("rebinds", [False, True])
def test_a_captured_array_may_not_change_before_the_backward_pass(scale, rebinds):
    x, w = variable([1.0, 2.0]), np.ones(2)
    layer = wrap(lambda x: x * scale(w))
    y = layer(x)
    w = w * 5 if rebinds else np.multiply(w, 5, out=w)
    with pytest.raises(RuntimeError, match="changed since the forward pass"):
        y.sum().backward()
    layer(x).sum().backward()
    assert x.grad.tolist() == scale(w).tolist()


def test_bfloat16():
    pytest.importorskip("ml_dtypes")
    x = torch.tensor([1.5, -2], dtype=torch.bfloat16)
    torch.testing.assert_close(wrap(od.square)(x), x * x)


def test_refusals():
    with pytest.raises(TypeError, match="to_sparse_coo"):
        wrap(od.sin)(DENSE.to_sparse_csc())
    with pytest.raises(ValueError, match=r"\.cpu\(\)"):
        wrap(od.sin)(torch.ones(2, device="meta"))


def test_a_captured_tensor_that_requires_grad_is_refused():
    weight, x = torch.ones(2), variable([1.0, 2.0])
    layer = wrap(lambda x: x * weight)
    for _ in range(3):
        assert layer(x).tolist() == [1, 2]
    weight.requires_grad_()
    for function in (layer, wrap(lambda x: x * weight)):
        with pytest.raises(TypeError, match=r"test_torch.py:\d+: .*requires grad.*pass it as an argument"):
            function(x)
