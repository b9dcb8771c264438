"""Compiled functions and sparse arrays survive pickling, and stored pickles keep opening."""

import base64
import functools
import pickle
import pickletools
import pkgutil
import subprocess
import sys

import numpy as np
import pytest
from released import functions

import opsdialect as od
from opsdialect._interop import released_names
from opsdialect.runtime.cuda.driver import DeviceError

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


PUBLIC_MODULES = {module.__name__: module for module in (od, od.linalg, od.nn, od.random, od.sparse)}


def is_lasting(module, name):
    if module in PUBLIC_MODULES:
        return name.partition(".")[0] in PUBLIC_MODULES[module].__all__
    return module == "opsdialect._stored"


def our_names_in(x):
    """Protocol 3 is the last that writes each name whole, with its module."""
    names = (text.split() for op, text, _ in pickletools.genops(pickle.dumps(x, 3)) if op.name == "GLOBAL")
    return {(module, name) for module, name in names if module.startswith("opsdialect")}


def error_of(action):
    with pytest.raises(Exception) as caught:
        action()
    return caught.value


def methods_of(kind):
    members = (getattr(kind, name) for name in dir(kind) if not name.startswith("_"))
    return list(filter(callable, members))


def test_new_pickles_hold_only_names_that_last(emulated, tmp_path):
    A, on_gpu = od.sparse.eye(2), od.asarray(X, device="cuda")
    (tmp_path / "f.mlir").write_text(od.jit(od.sin).lower(X).mlir())
    module, rule = od.load(tmp_path / "f.mlir"), od.custom_vjp(functions.identity)
    rule.defvjp(functions.keep, functions.times_kept)
    transforms = (od.grad, od.value_and_grad, od.vmap, od.jacobian, od.hessian, od.checkpoint, od.custom_vjp, od.jit)
    kinds = {
        "arrays": [A, A.to_coo(), on_gpu, od.asarray(A, device="cuda"), od.at(X)[0]],
        "compiled": [od.jit(transform(power_sum)) for transform in transforms],
        "custom_vjp": [rule, od.jit(od.grad(rule))],
        "loaded": [module, module.main, od.jit(od.vmap(module.main))],
        "public": [x for m in PUBLIC_MODULES.values() for name in m.__all__ if callable(x := getattr(m, name))],
        "classes": [type(x) for x in (od.jit(od.sin), module, module.main)],
        "bound methods": [A.to_dense, A.sqrt, on_gpu.sum, od.jit(power_sum).lower, rule.defvjp, od.at(X).set],
        "errors": [od.ConvergenceError("no luck"), DeviceError("no GPU"), error_of(lambda: on_gpu.to_csr)],
    }
    for kind, objects in kinds.items():
        names = our_names_in(objects)
        assert names and [name for name in names if not is_lasting(*name)] == [], kind
        assert list(map(type, again(objects))) == list(map(type, objects)), kind
    for method in methods_of(od.SparseArray) + methods_of(od.DeviceArray):
        assert again(method) is method and is_lasting(method.__module__, method.__qualname__), method


def test_each_released_name_leads_to_one_that_lasts():
    for module, names in released_names._RELEASED.items():
        for name, target in names.items():
            assert is_lasting(*target.split(":")), target
            assert pickle.loads(f"copsdialect.{module}\n{name}\n.".encode()) is pkgutil.resolve_name(target)


def test_a_pickle_may_be_what_first_imports_the_package():
    script = "import pickle, sys; print(pickle.load(sys.stdin.buffer).nnz)"
    for stored in (base64.b64decode(STORED_V1), pickle.dumps(od.sparse.eye(3))):
        assert subprocess.check_output([sys.executable, "-c", script], input=stored) == b"3\n"
