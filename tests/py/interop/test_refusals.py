"""A refusal quotes the user's call, and names the import or the spelling that works."""

import math
import re
from types import SimpleNamespace

import numpy
import numpy as np
import pytest
import scipy.linalg
import scipy.ndimage
import scipy.sparse as sp
import scipy.sparse.linalg
import scipy.stats
from scipy import linalg, stats
from scipy.sparse.linalg import spsolve
from scipy.special import logsumexp as lse

import opsdialect as od
import opsdialect.numpy as onp

TABLE, MATRIX = np.eye(3), sp.csr_array(np.eye(3))
MODEL = SimpleNamespace(weights=TABLE)
NUMPY, CALL_BACK = "`import opsdialect.numpy as np`", "od.pure_callback"


def into_zeros(x):
    numpy.zeros(3)[1] = x[0]


def into_a_copy(x):
    TABLE.copy()[1] = x


def adds_to_an_element(x):
    y = np.zeros(3)
    y[1] += x[0]


def over_several_lines(x):
    return 1 + (
        stats.norm
        .logpdf(x)
    )  # fmt: skip


REFUSALS = [
    (lambda x: np.array([x[0], x[1]]), "np.array([x[0], x[1]])", NUMPY),
    (lambda x: numpy.array([x, x]), "numpy.array([x, x])", f"{NUMPY} and `np.array`"),
    (lambda x: np.sum([x, x]), "np.sum([x, x])", NUMPY),
    (lambda x: np.sin(np.full(3, x[0])), "np.full(3, x[0])", NUMPY),
    (into_zeros, "numpy.zeros(3)[1]", f"{NUMPY}, and make it with `np.zeros(n)`"),
    (into_a_copy, "TABLE.copy()[1]", "for a copy, `np.array(old)`"),
    (adds_to_an_element, "y[1]", NUMPY),
    (lambda x: TABLE[x.argmax()], "TABLE[x.argmax()]", f"{NUMPY} and `np.asarray(TABLE)[x.argmax()]`"),
    (lambda x: [1, 2, 3][x.argmax()], "[1, 2, 3][x.argmax()]", "`np.asarray([1, 2, 3])[x.argmax()]`"),
    (lambda x: MODEL.weights.T.dot(x), "MODEL.weights.T.dot(x)", "`np.asarray(MODEL.weights.T).dot(...)`"),
    (lambda x: np.r_[x, 1], "np.r_[x, 1]", NUMPY),
    (lambda x: MATRIX[:3].multiply(x), "MATRIX[:3].multiply(x)", "`od.asarray(MATRIX[:3]).multiply(...)`"),
    (lambda x: float(x[0]), "float(x[0])", "leave it out"),
    (lambda x: range(x.argmax()), "range(x.argmax())", "od.fori_loop"),
    (lambda x: max(x[0], 0), "max(x[0], 0)", "`np.maximum`"),
    (lambda x: math.exp(x[0]), "math.exp(x[0])", f"{NUMPY} and `np.exp`"),
    (lambda x: math.lgamma(x[0]), "math.lgamma(x[0])", "`from opsdialect.scipy import special` and `special.gammaln`"),
    (lambda x: math.remainder(x[0], 2), "math.remainder(x[0], 2)", CALL_BACK),
    (lambda x: linalg.solve(TABLE, x), "linalg.solve(TABLE, x)", "`from opsdialect.scipy import linalg`"),
    (lambda x: scipy.linalg.expm(TABLE * x), "scipy.linalg.expm(TABLE * x)", "import linalg` and `linalg.expm`"),
    (lambda x: lse(x), "lse(x)", "`from opsdialect.scipy.special import logsumexp as lse`"),
    (lambda x: scipy.stats.norm.logpdf(x), "scipy.stats.norm.logpdf(x)", "import stats` and `stats.norm.logpdf`"),
    (over_several_lines, "stats.norm.logpdf(x)", "`from opsdialect.scipy import stats`"),
    (lambda x: stats.norm(0, 2).pdf(x), "stats.norm(0, 2).pdf(x)", "`from opsdialect.scipy import stats`"),
    (lambda x: sp.coo_array((x, ([0, 1, 2],))), "sp.coo_array((x, ([0, 1, 2],)))", "scipy import sparse as sp`"),
    (lambda x: sp.vstack([od.sparse.diags(x)]), "sp.vstack([od.sparse.diags(x)])", "scipy import sparse as sp`"),
    (lambda x: spsolve(MATRIX, x), "spsolve(MATRIX, x)", "`from opsdialect.scipy.sparse.linalg import spsolve`"),
    (lambda x: sp.linalg.norm(od.sparse.diags(x)), "sp.linalg.norm(od.sparse.diags(x))", "import sparse as sp`"),
    (lambda x: linalg.logm(TABLE * x), "linalg.logm(TABLE * x)", CALL_BACK),
    (lambda x: scipy.ndimage.median_filter(x, 2), "scipy.ndimage.median_filter(x, 2)", CALL_BACK),
    (lambda x: stats.vonmises.logpdf(x, 1), "stats.vonmises.logpdf(x, 1)", CALL_BACK),
]


@pytest.mark.parametrize(("function", "call", "advice"), REFUSALS, ids=[call for _, call, _ in REFUSALS])
def test_the_call_is_quoted_with_what_works(function, call, advice):
    expected = rf"^{re.escape(__file__)}:\d+: `{re.escape(call)}` cannot be compiled.*; .*{re.escape(advice)}"
    with pytest.raises(TypeError, match=expected) as raised:
        od.jit(od.grad(function)).lower(np.ones(3))
    assert ("import" in str(raised.value)) <= (advice != CALL_BACK)
    assert str(raised.value).count("cannot be compiled") == 1


def test_the_spellings_that_are_advised_work():
    def advised(x):
        y, copied = onp.zeros(3), onp.array(TABLE)
        y[1], copied[1] = x[0], x
        rows = onp.asarray(TABLE)[x.argmax()], onp.asarray([1, 2, 3])[x.argmax()] + y, onp.asarray(TABLE.T).dot(x)
        return onp.array([*rows, copied[1], od.asarray(MATRIX).multiply(x).diagonal()])

    x = np.array([1.0, 5, 2])
    np.testing.assert_array_equal(od.jit(advised)(x), [TABLE[1], [2, 3, 2], x, x, x])


@pytest.mark.parametrize("function", [lse, eval("lambda x: lse(x)")], ids=["as it is", "without source"])
def test_a_call_that_cannot_be_quoted_is_named(function):
    with pytest.raises(TypeError, match=r":\d+: scipy.special.logsumexp cannot .*opsdialect.scipy import special"):
        od.jit(function).lower(np.ones(3))


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda x: linalg.solve(TABLE, np.ones(4)) + x, ValueError, "^(?!.*compiled)"),
        (lambda x: MATRIX @ x[:2], ValueError, "matmul"),
        (lambda x: TABLE[3] + x, IndexError, "^index 3 is out of bounds"),
    ],
)
def test_other_errors_stay_as_they_are(function, error, message):
    with pytest.raises(error, match=message):
        od.jit(function).lower(np.ones(3))
