"""A mistake raises a built-in error that names its cause and begins with the user's line."""

import numpy as np
import pytest
import scipy.sparse

import opsdialect as od

x, z, n = np.ones((2, 3), np.float32), np.ones(2, np.complex64), np.arange(3)
A, B = od.asarray(scipy.sparse.eye_array(3)), od.asarray(scipy.sparse.eye_array(3, k=1))


def escaped():
    kept = []
    od.jit(kept.append).lower(x)
    return kept[0]


MISTAKES = [
    (lambda: od.add(x, z), ValueError, r"add.*float32.*2.*3.*complex64"),
    (lambda: od.jit(lambda x: x + z)(x), ValueError, r"add.*float32.*2.*3.*complex64"),
    (lambda: od.remainder(z, 2), TypeError, r"remainder.*complex64"),
    (lambda: od.bitwise_and(x, 1), TypeError, r"bitwise_and.*float32"),
    (lambda: od.subtract(n > 0, n > 1), TypeError, r"subtract.*bool"),
    (lambda: od.sum(x, 2), (ValueError, IndexError), r"sum.*axis"),
    (lambda: od.sum(x, (0, -2)), ValueError, r"sum.*ax[ie]s"),
    (lambda: od.sum(x, 1.0), TypeError, "sum"),
    (lambda: od.sum(x, object()), TypeError, "sum"),
    (lambda: od.sum(x, dim=0), TypeError, r"sum.*dim"),
    (lambda: od.sin(), TypeError, r"sin.*missing"),
    (lambda: od.sin("1"), TypeError, r"sin.*str"),
    (lambda: od.sin(None), TypeError, r"sin.*NoneType"),
    (lambda: od.sin([[1], [2, 3]]), ValueError, "sin"),
    (lambda: od.sin(np.array(["a"])), TypeError, r"sin.*U1"),
    (lambda: od.sin(np.ma.masked_array([1.0])), TypeError, "mask"),
    (lambda: od.astype(x, "datetime64[s]"), TypeError, r"astype.*datetime64"),
    (lambda: od.add(n, 2**64), OverflowError, "64 bits"),
    (lambda: od.add(x, 10**400), OverflowError, "add"),
    (lambda: od.jit(lambda n, s: n.astype("uint8") + s)(n, 300), OverflowError, "uint8"),
    (lambda: od.jit(lambda n: n**-n)(n), ValueError, "negative integer powers"),
    (lambda: od.pow(n, -n), ValueError, "negative integer powers"),
    (lambda: A / B, ValueError, "pattern"),
    (lambda: A + 1, TypeError, "add"),
    (lambda: A * x, ValueError, "multiply"),
    (lambda: od.sparse.csr([1], [5], [0, 1], (1, 1)), ValueError, r"sparse\.csr.*indices"),
    (lambda: od.jit(lambda x: x if x.sum() > 0 else -x)(x), TypeError, r"od\.where"),
    (lambda: od.grad(lambda s: s if s > 0 else -s)(1.0), TypeError, r"od\.where"),
    (lambda: od.jit(lambda s: range(s))(3), TypeError, "static_argnums"),
    (lambda: od.jit(lambda s: float(s))(3.0), TypeError, "static_argnums"),
    (lambda: od.jit(lambda x: np.asarray(x))(x), TypeError, "import opsdialect.numpy as np"),
    (lambda: od.jit(od.sum)(x, keepdims=True), TypeError, r"sum.*compile-time"),
    (lambda: od.jit(lambda x: x)(object()), TypeError, r"argument.*object"),
    (lambda: od.jit(lambda x: x)(np.array([None])), TypeError, r"argument.*object"),
    (lambda: od.jit(lambda x: b"done")(x), TypeError, r"result.*bytes"),
    (lambda: od.jit(lambda x, s: x, static_argnums=1)(x, [1]), TypeError, "hashable"),
    (lambda: od.jit(lambda x: x, static_argnums=1)(x), ValueError, "static_argnums"),
    (lambda: escaped() + 1, ValueError, "after its function has ended"),
    (lambda: od.jit(lambda x, old=escaped(): x + old)(x), ValueError, "after its function has ended"),  # noqa: B008
    (lambda: od.grad(od.sum)(n), TypeError, r"grad.*int64"),
    (lambda: od.grad(od.sum)(z), TypeError, r"grad.*real.*complex64"),
    (lambda: od.grad(od.square)(x), TypeError, r"grad.*scalar.*2.*3"),
    (lambda: od.grad(lambda x: (x.sum(), x))(x), TypeError, "has_aux"),
    (lambda: od.grad(od.sum, has_aux=True)(x), TypeError, "pair"),
    (lambda: od.grad(od.sum, 1)(x), ValueError, "argnums"),
    (lambda: od.grad(od.sum, (0, 0))(x), ValueError, "argnums"),
    (lambda: od.grad(od.sum, 0.0)(x), TypeError, "argnums"),
    (lambda: od.grad(x), TypeError, r"grad.*function"),
    (lambda: od.jvp(od.square, x, x), TypeError, "tuples"),
    (lambda: od.jvp(od.square, (x,), (x, x)), TypeError, "tangents"),
    (lambda: od.jvp(od.square, (x,), (None,)), TypeError, "tangent"),
    (lambda: od.jvp(od.square, (x,), (x.T,)), ValueError, r"jvp.*shape"),
    (lambda: od.jvp(od.square, (x,), (x * 1j,)), TypeError, r"jvp.*complex64"),
    (lambda: od.hvp(od.square, 1.0, 1.0), TypeError, "tuples"),
    (lambda: od.vjp(od.square, x)[1](n), ValueError, r"vjp.*shape"),
    (lambda: od.vjp(od.square, x)[1](None), TypeError, "cotangent"),
    (lambda: od.vjp(od.square, "x"), TypeError, "str"),
    (lambda: od.vjp(od.square, n)[1](n), TypeError, r"vjp.*int64"),
]


@pytest.mark.parametrize(("mistake", "error", "message"), MISTAKES)
def test_a_mistake_names_its_cause_and_line(mistake, error, message):
    with pytest.raises(error, match=message) as raised:
        mistake()
    assert str(raised.value).startswith(f"{__file__}:{mistake.__code__.co_firstlineno}:")
    assert str(raised.value).count(__file__) == 1


def test_a_failed_trace_leaves_nothing_behind():
    def f(x, fails):
        if fails:
            raise KeyError("the user's own")
        return x + 1

    compiled = od.jit(f, static_argnums=1)
    with pytest.raises(KeyError, match="the user's own"):
        compiled(n, True)
    assert compiled(n, False).tolist() == od.add(n, 1).tolist() == [1, 2, 3]


@pytest.mark.parametrize("shape", [(2, 2**56), (2, 2**61), (4, 2**62), (5, 2**62)])
def test_a_result_too_large_for_any_memory(shape):
    """In 64 bits, the number of bytes or of elements wraps around for all but the first."""
    with pytest.raises(MemoryError):
        od.sparse.coo([1.0], [[1], [2**50]], shape).to_dense()
