"""Each compiled name of `scipy.sparse` and its direct solvers, against SciPy's own, which it is outside a trace."""

import numpy
import pytest
import scipy.sparse
from support import HAS_OLD_SCIPY, IS_THOROUGH, normal

import opsdialect as od
import opsdialect.numpy as np
from opsdialect._forms.registry import forms_of
from opsdialect.scipy import sparse
from opsdialect.scipy.sparse import csgraph, linalg

pytestmark = pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")

FORMATS = ["bsr", "coo", "csc", "csr", "dia", "dok", "lil"]
CLASSES = [f"{format}_{kind}" for format in FORMATS for kind in ("array", "matrix")]
SAMPLED_CLASSES = ["coo_array", "csc_array", "csr_matrix", "dia_array"]
ROWS, COLUMNS = numpy.array([2, 0, 2, 1]), numpy.array([0, 1, 0, 2])
INDICES, INDPTR = numpy.array([1, 0, 2, 3]), numpy.array([0, 2, 2, 4])
DENSE = numpy.array([[4.0, 0, 1, 0], [1, 5, 0, 2], [0, 0, 6, 1], [2, 1, 0, 7]])
PLAIN = scipy.sparse.csr_array(DENSE)


def old(A):
    return sparse.csr_matrix(A)


def lower(A):
    return sparse.tril(A, format="csr")


def by_each_class(name):
    """From a sparse array, a dense one and a shape, and in the ways that are its own."""
    make, format = getattr(sparse, name), name[:3]

    def row(A, v):
        made = [make(A, dtype=complex), make(np.outer(v, [1, 0]))]
        if format in ("coo", "csc", "csr"):
            made += [make((v, (ROWS, COLUMNS))), make((v[:0], ([], [])), shape=(2, 3))]
        if format in ("csc", "csr"):
            made += [
                make((v, INDICES, INDPTR)),
                make((list(v), list(INDICES), INDPTR), (3, 5)[:: 1 - 2 * ("csc" in name)]),
            ]
        if format == "dia":
            made += [make(([v, 2 * v], [1, -2]), shape=(3, 5)), make((v, 0), shape=(3, 3))]
        return made

    return row


def answers(name):
    question = getattr(sparse, name)
    return lambda A, v: [numpy.array([question(x) for x in (A, v, 1.0, *map(old(A).asformat, FORMATS), old(A).T)])]


TABLE = {
    **{name: by_each_class(name) for name in CLASSES},
    **{name: answers(name) for name in ("issparse", "isspmatrix", *(f"isspmatrix_{x}" for x in FORMATS))},
    "sparray": lambda A, v: [numpy.array([isinstance(x, sparse.sparray) for x in (A, old(A), v)])],
    "spmatrix": lambda A, v: [numpy.array([isinstance(x, sparse.spmatrix) for x in (A, old(A).T, old(A).todense())])],
    "diags_array": lambda A, v: [
        sparse.diags_array(v),
        sparse.diags_array([v, v[0], 2.0], offsets=[1, -1, 0], shape=(3, 5), format="csc"),
        sparse.diags_array(v[:3], offsets=[-1, 0, 1], shape=(2, 2)),
        sparse.diags_array([v[0], v[1]], offsets=-1, dtype=complex),
        sparse.diags_array(v[:0]),
    ],
    "diags": lambda A, v: [
        sparse.diags([v, v[1:]], [0, 1]),
        sparse.diags(v.real > 0, 2, None, "csr", bool if HAS_OLD_SCIPY else None),
    ],
    "spdiags": lambda A, v: [sparse.spdiags([v, -v], [-1, 2]), sparse.spdiags(v, 1, 5, 6, "csr")],
    "eye_array": lambda A, v: [sparse.eye_array(A.nnz), sparse.eye_array(2, A.nnz, k=1, dtype=int, format="csr")],
    "eye": lambda A, v: [sparse.eye(A.nnz, 3, -1)],
    "identity": lambda A, v: [sparse.identity(A.nnz, "f", "csc")],
    "kron": lambda A, v: [sparse.kron(A, numpy.eye(3)), sparse.kron([[v[0], 0]], old(A), "csr")],
    "kronsum": lambda A, v: [sparse.kronsum(A, PLAIN[:2, :2]), sparse.kronsum(old(A), np.diag(v), "csc")],
    "block_array": lambda A, v: [
        sparse.block_array([[A, v[:, None]], [DENSE[:2], None]]),
        sparse.block_array([[A, PLAIN]], dtype=complex),
    ],
    "bmat": lambda A, v: [sparse.bmat([[old(A), None], [None, old(PLAIN)]], "csc"), sparse.bmat([[A, A[:, :0]]])],
    "block_diag": lambda A, v: [
        sparse.block_diag([A, [[1, 0]], 2.0, v[None]]),
        sparse.block_diag(v.reshape(2, 1, 2), "csr", complex),
    ],
    "hstack": lambda A, v: [sparse.hstack([A.T, A.tocsc()]), sparse.hstack((old(A), v[:, None]), format="lil")],
    "vstack": lambda A, v: [sparse.vstack([old(A), old(PLAIN)]), sparse.vstack([A, v], dtype=complex)],
    "tril": lambda A, v: [sparse.tril(A), sparse.tril(old(A), -9, "csr")],
    "triu": lambda A, v: [sparse.triu(A, 1, "csc"), sparse.triu(np.outer(v, v))],
    "find": lambda A, v: [*sparse.find(A.T * DENSE), sparse.find(v[None, :0])[2]],
    "csgraph.laplacian": lambda A, v: [
        csgraph.laplacian(old(A)),
        *csgraph.laplacian(abs(A), normed=True, return_diag=True, use_out_degree=True),
        csgraph.laplacian(A.copy(), symmetrized=True, dtype=complex),
        csgraph.laplacian(sparse.diags_array(abs(v[:2]), offsets=2), True),
        csgraph.laplacian(A.toarray(), copy=False),
    ],
    "linalg.spsolve": lambda A, v: [
        linalg.spsolve(A, v),
        linalg.spsolve(old(A).T, v[:, None], permc_spec="NATURAL"),
        linalg.spsolve(A, sparse.csr_array(v[:, None])),
        linalg.spsolve(PLAIN, A.toarray()),
    ],
    "linalg.splu": lambda A, v: [
        linalg.splu(A.tocsc(), diag_pivot_thresh=0.5).solve(v, trans="H"),
        linalg.splu(PLAIN.astype(A.dtype).tocsc()).solve(A.toarray(), "T"),
    ],
    "linalg.factorized": lambda A, v: [linalg.factorized(sparse.csc_array(DENSE, dtype=v.dtype))(v)],
    "linalg.spsolve_triangular": lambda A, v: [
        linalg.spsolve_triangular(lower(A), v),
        linalg.spsolve_triangular(lower(A).T, A.toarray(), lower=False, unit_diagonal=True),
        linalg.spsolve_triangular(lower(PLAIN), v, overwrite_b=False),
    ],
    "linalg.expm_multiply": lambda A, v: [
        linalg.expm_multiply(A / 9, v, traceA=A.trace() / 9),
        linalg.expm_multiply(A, v, start=0.1, stop=0.4, num=3, endpoint=False),
    ],
    "linalg.norm": lambda A, v: [linalg.norm(A), linalg.norm(old(A), 1), linalg.norm(A, 3, 0), linalg.norm(A, axis=1)],
    "linalg.matrix_power": lambda A, v: [linalg.matrix_power(old(A), 3), linalg.matrix_power(A, 0)],
}


def arguments(dtype):
    rng = numpy.random.default_rng(0)
    A = PLAIN.astype(dtype)
    A.data += normal(rng, A.data.shape, dtype) / 4
    return A, normal(rng, (4,), dtype)


def class_of(x):
    return [name for name in CLASSES if isinstance(x, getattr(sparse, name))]


def dense(x):
    return numpy.asarray(x.toarray() if sparse.issparse(x) else x)


def test_every_form_has_a_row():
    def module_of(function):
        return getattr(function, "func", function).__module__

    files = tuple(f"opsdialect._forms.scipy.sparse_{name}" for name in ("blocks", "construction", "direct", "graphs"))
    names = {name for name, found in forms_of("scipy").items() if module_of(found.function) in files}
    assert names == {f"scipy.sparse.{name}" for name in TABLE}


@pytest.mark.parametrize("dtype", [numpy.float64, numpy.complex64])
@pytest.mark.parametrize("name", TABLE)
def test_classes_shapes_and_dtypes(name, dtype):
    if name == "linalg.norm" and HAS_OLD_SCIPY:
        pytest.skip("this SciPy gives some norms as Python's floats")

    def described(A, v):
        return [(class_of(x), x.ndim, x.dtype) for x in TABLE[name](A, v)]

    seen = []
    od.jit(lambda A, v: seen.extend(described(A, v))).lower(*arguments(dtype))
    assert seen == described(*arguments(dtype))


@pytest.mark.parametrize("part", range(4))
def test_values(part):
    """Compiling is slow, so without OPSDIALECT_TEST_ALL=1 this takes only a sample of each row."""
    names = [name for name in TABLE if IS_THOROUGH or name not in CLASSES or name in SAMPLED_CLASSES][part::4]

    def function(A, v):
        rows = {name: TABLE[name](A, v) for name in names}
        return rows if IS_THOROUGH else {name: row[2::2] if name in CLASSES else row[:1] for name, row in rows.items()}

    got = od.jit(function)(*arguments(complex))
    for name, expected in function(*arguments(complex)).items():
        for number, (ours, scipys) in enumerate(zip(got[name], expected, strict=True)):
            numpy.testing.assert_allclose(dense(ours), dense(scipys), 1e-12, 1e-14, err_msg=f"{name} {number}")
            assert dense(ours).shape == dense(scipys).shape, (name, number)
