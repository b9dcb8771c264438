"""Compiled functions and sparse arrays survive pickling, and stored pickles keep opening."""

import base64
import functools
import pickle

import numpy as np
import pytest

import opsdialect as od

X = np.array([0.5, -1.0, 2.0])
STORED_V1 = """
gASVWAEAAAAAAACMGG9wc2RpYWxlY3QuX3NwYXJzZV9hcnJheZSMDF91bnBpY2tsZV92MZSTlCiMA2NzcpRLAksDhpRdlCiMFm51bXB5Ll9jb3JlLm11
bHRpYXJyYXmUjAxfcmVjb25zdHJ1Y3SUk5SMBW51bXB5lIwHbmRhcnJheZSTlEsAhZRDAWKUh5RSlChLAUsDhZRoCYwFZHR5cGWUk5SMAmk0lImIh5RS
lChLA4wBPJROTk5K/////0r/////SwB0lGKJQwwAAAAAAAAAAAEAAACUdJRiaAhoC0sAhZRoDYeUUpQoSwFLA4WUaBWJQwwAAAAAAgAAAAEAAACUdJRi
ZWgIaAtLAIWUaA2HlFKUKEsBSwOFlGgSjAJmOJSJiIeUUpQoSwNoFk5OTkr/////Sv////9LAHSUYolDGAAAAAAAAPg/AAAAAAAAAMAAAAAAAAAIQJR0
lGJ0lFKULg==
"""
STORED_V2 = """
gASVhQMAAAAAAAAojBhvcHNkaWFsZWN0Ll9zcGFyc2VfYXJyYXmUjAxfdW5waWNrbGVfdjKUk5SMA2NzcpRoAIwUX3VucGlja2xlX3BhdHRlcm5fdjKU
k5RLAksDhpRdlCiMFm51bXB5Ll9jb3JlLm11bHRpYXJyYXmUjAxfcmVjb25zdHJ1Y3SUk5SMBW51bXB5lIwHbmRhcnJheZSTlEsAhZRDAWKUh5RSlChL
AUsDhZRoC4wFZHR5cGWUk5SMAmk0lImIh5RSlChLA4wBPJROTk5K/////0r/////SwB0lGKJQwwAAAAAAAAAAAEAAACUdJRiaApoDUsAhZRoD4eUUpQo
SwFLA4WUaBeJQwwAAAAAAgAAAAEAAACUdJRiZYaUUpRoCmgNSwCFlGgPh5RSlChLAUsDhZRoFIwCZjiUiYiHlFKUKEsDaBhOTk5K/////0r/////SwB0
lGKJQxgAAAAAAAD4PwAAAAAAAADAAAAAAAAACECUdJRih5RSlGgCjANjb2+UaCNoCmgNSwCFlGgPh5RSlChLAUsDhZRoFIwDYzE2lImIh5RSlChLA2gY
Tk5OSv////9K/////0sAdJRiiUMwAAAAAAAAAAAAAAAAAADwPwAAAAAAAABAAAAAAAAAAAAAAAAAAAAIQAAAAAAAAAAAlHSUYoeUUpSMCWZ1bmN0b29s
c5SMB3BhcnRpYWyUk5SMD29wc2RpYWxlY3QuX2ppdJSMA2ppdJSTlIWUUpQoaEIpfZQojA5zdGF0aWNfYXJnbnVtc5QpjAdkeW5hbWljlIiMBmRldmlj
ZZROdU50lGJoP4wXb3BzZGlhbGVjdC5fZGVyaXZhdGl2ZXOUjARncmFklJOUhZRSlChoTCl9lE50lGKMCm9wc2RpYWxlY3SUjANzdW2Uk5SFlFKUhZRS
lIwIYnVpbHRpbnOUjAdnZXRhdHRylJOUjBBvcHNkaWFsZWN0Ll9sb2FklIwMTG9hZGVkTW9kdWxllJOUjHtmdW5jLmZ1bmMgQHdhdmUoJXg6IHRlbnNv
cjw/eGY2ND4pIC0+IHRlbnNvcjw/eGY2ND4gewogICV5ID0gb3BzLnNpbiAleCA6IHRlbnNvcjw/eGY2ND4KICBmdW5jLnJldHVybiAleSA6IHRlbnNv
cjw/eGY2ND4KfQqUjAl3YXZlLm1saXKUhpRSlIwEd2F2ZZSGlFKUdJQu
"""


def again(x):
    return pickle.loads(pickle.dumps(x))


def power_sum(x, n=3):
    return od.sum(x ** int(n))  # only a static n has a value


@od.jit
def decorated(x):
    return 2 * x


class Model:
    @od.jit
    @od.grad
    def slope(x):
        return od.sum(x * x)


def test_options_come_along_and_code_does_not():
    f = od.jit(power_sum, static_argnums=1, dynamic=True, device="cpu")
    fresh = pickle.dumps(f)
    assert f(X, 2) == 5.25
    assert pickle.dumps(f) == fresh
    copy = pickle.loads(fresh)
    assert copy(X, 2) == 5.25
    assert "tensor<?xf64>" in copy.lower(X, 2).mlir()
    assert copy._device == "cpu"


def test_decorated_functions():
    assert again(decorated) is decorated
    assert again(Model.slope) is Model.slope


@pytest.mark.parametrize(
    ("transformed", "expected"),
    [
        (od.vmap(od.grad(od.checkpoint(power_sum))), 3 * X**2),
        (od.hessian(f=power_sum, argnums=0), np.diag(6 * X)),
        (od.jacobian(decorated), 2 * np.eye(3)),
    ],
)
def test_transformed_functions(transformed, expected):
    np.testing.assert_allclose(again(od.jit(transformed))(X), expected, rtol=1e-15)


def test_a_wrapper_is_not_taken_for_the_transform_inside():
    gradient = od.grad(power_sum)
    wrapper = functools.wraps(gradient)(lambda x: -gradient(x))
    with pytest.raises(pickle.PicklingError):
        pickle.dumps(od.jit(wrapper))


def test_a_loaded_function_outlives_its_file(tmp_path):
    path = tmp_path / "f.mlir"
    path.write_text("func.func @f(%x: tensor<3xf64>) -> tensor<3xf64> {\n  func.return %x : tensor<3xf64>\n}\n")
    module = od.load(path)
    stored = pickle.dumps((module, module.f))
    path.unlink()
    module, f = pickle.loads(stored)
    assert module.f is f
    np.testing.assert_array_equal(f(X), X)


def test_shared_patterns_are_shared_again():
    arrays = [od.sparse.coo([1.0], [[n]], (100,)) for n in range(100)]  # more than are remembered by their indices
    firsts, seconds = again((arrays, [A.with_values(np.array([2.0])) for A in arrays]))
    for n, (first, second) in enumerate(zip(firsts, seconds)):
        assert first.pattern is second.pattern
        assert (first.pattern.coordinate(0), first.values, second.values) == ([n], [1], [2])


def test_stored_pickles_open_whole():
    old = pickle.loads(base64.b64decode(STORED_V1))
    A, B, gradient_of_sum, wave = pickle.loads(base64.b64decode(STORED_V2))
    for array in (old, A):
        assert (array.format, array.dtype, array.nnz) == ("csr", np.float64, 3)
        assert array.to_scipy().toarray().tolist() == [[1.5, 0, -2], [0, 3, 0]]
    assert B.format == "coo" and B.pattern is A.pattern and B.values.tolist() == [1j, 2, 3]
    np.testing.assert_array_equal(gradient_of_sum(X), np.ones(3))
    np.testing.assert_allclose(wave(X), np.sin(X), rtol=1e-15)
