"""The inputs of each row. They are seeded, so every process builds the same ones."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse
import scipy.spatial

Inputs = tuple[Any, ...]

UNARY_FUNCTIONS = ("sin", "asin", "asinh", "atan", "expm1", "log1p", "square", "tanh")
CG_STEPS = 100


@dataclass(frozen=True)
class Settings:
    scale: float = 1.0
    """Multiplies the work of every row but small_call and gcn_cora."""
    width: int | None = None
    """Replaces the number of dense columns, in the rows that have some."""
    cora: str | None = None
    seconds: float = 0.4
    """How long each variant is timed for."""
    device: str = "cpu"

    def scaled(self, count: int) -> int:
        return max(2, round(count * self.scale))


@dataclass(frozen=True)
class Case:
    row: str
    workload: str
    """The name of the function that each contestant has for it."""
    inputs: Callable[[Settings], Inputs]
    detail: str = ""
    passes: int = 1
    """How often it must read its inputs and write its results."""

    @property
    def name(self) -> str:
        return f"{self.row} {self.detail}".rstrip()


def _normal(seed: int, shape: Any, dtype: Any, deviation: float = 1.0) -> Any:
    random = np.random.default_rng(seed)
    values = random.normal(0, deviation, shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * random.normal(0, deviation, shape)
    return values.astype(dtype)


@lru_cache(maxsize=1)
def _graph_pattern(size: int, entries: int) -> tuple[Any, Any]:
    random = np.random.default_rng(0)
    weights = random.permutation(np.arange(1, size + 1) ** -0.6)
    positions = np.arange(size) * (size + 1)
    while missing := min(entries, size * size) - len(positions):
        rows = random.choice(size, missing, p=weights / weights.sum())
        positions = np.sort(np.concatenate([positions, rows * size + random.integers(size, size=missing)]))
        positions = positions[np.diff(positions, prepend=-1) > 0]
    pointers = np.searchsorted(positions, np.arange(size + 1) * size)
    return (positions % size).astype(np.int32), pointers.astype(np.int32)


def _graph(size: int, dtype: Any) -> Any:
    """20 entries a row on average: the diagonal, rows weighted by rank^-0.6 in shuffled order, and uniform columns."""
    columns, pointers = _graph_pattern(size, 20 * size)
    return scipy.sparse.csr_array((_normal(1, len(columns), dtype, 0.5), columns, pointers), shape=(size, size))


def _remainder_grad(settings: Settings) -> Inputs:
    """Quotients stay clear of whole numbers, where a peer that rounds them would be off by a whole step."""
    random, shape = np.random.default_rng(0), (settings.scaled(4096), settings.width or 1024)
    y = random.uniform(0.5, 2, shape[1])
    x = (random.integers(-8, 8, shape) + random.uniform(0.01, 0.99, shape)) * y
    return x.astype(np.float32), y.astype(np.float32), _normal(1, shape, np.float32)


def _abs_chain(size: int | None, settings: Settings) -> Inputs:
    """No element lies at the kink, where rounding decides the slope."""
    x = _normal(0, size or settings.scaled(4_000_000), np.float32)
    x[abs(x - 0.25) < 1e-4] = 1
    return (x,)


def _complex_unary(function: str, dtype: str, settings: Settings) -> Inputs:
    """The function's name, the matrix, and the cotangent's values."""
    matrix = _graph(settings.scaled(50_000), dtype)
    return function, matrix, _normal(2, matrix.nnz, dtype)


def _graph_and_vector(dtype: Any, settings: Settings) -> Inputs:
    size = settings.scaled(100_000)
    return _graph(size, dtype), _normal(2, size, dtype)


def _laplacian_and_vector(settings: Settings, size: int = 1_000_000) -> Inputs:
    side = max(2, round(settings.scaled(size) ** 0.5))
    line = scipy.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    return scipy.sparse.kronsum(line, line, format="csr"), _normal(2, side * side, np.float64)


def _elasticity_and_vector(settings: Settings) -> Inputs:
    """A solid's stiffness has a 3 x 3 block for each edge of a mesh of tetrahedra, numbered for locality."""
    nodes = settings.scaled(40_000)
    corners = scipy.spatial.Delaunay(np.random.default_rng(0).random((nodes, 3))).simplices
    touches = scipy.sparse.csr_array((np.ones(corners.size), corners.ravel(), np.arange(0, corners.size + 1, 4)))
    edges = (touches.T @ touches).tocsr()
    order = scipy.sparse.csgraph.reverse_cuthill_mckee(edges, symmetric_mode=True)
    matrix = scipy.sparse.kron(edges[order][:, order], np.ones((3, 3)), format="csr").sorted_indices()
    indices = (x.astype(np.int32) for x in (matrix.indices, matrix.indptr))
    return scipy.sparse.csr_array((_normal(1, matrix.nnz, np.float64), *indices)), _normal(2, 3 * nodes, np.float64)


def _graph_and_features(count: int, width: int, settings: Settings) -> Inputs:
    size, width = settings.scaled(50_000), settings.width or width
    features = (_normal(2 + n, (size, width), np.float32, width**-0.25) for n in range(count))
    return _graph(size, np.float32), *features


def _cloud_and_features(settings: Settings) -> Inputs:
    """Each point of a cube has an entry for its 16 nearest. The points are in no order."""
    size, count = max(settings.scaled(400_000), 16), 16
    points = np.random.default_rng(0).random((size, 3))
    columns = np.sort(scipy.spatial.KDTree(points).query(points, count)[1]).ravel().astype(np.int32)
    pointers = np.arange(0, columns.size + 1, count, np.int32)
    matrix = scipy.sparse.csr_array((_normal(1, columns.size, np.float32), columns, pointers), (size, size))
    return matrix, _normal(2, (size, settings.width or 64), np.float32)


def _gcn_cora(settings: Settings) -> Inputs:
    """The normalised adjacency, the features, each training node's share of the loss at its class, and the weights."""
    assert settings.cora is not None
    with np.load(settings.cora) as data:
        labels, training, neighbours = data["labels"], data["train_idx"], data["adj_indices"]
        features = scipy.sparse.csr_array((data["feat_data"], data["feat_indices"], data["feat_indptr"]))
        size = len(labels)
        edges = scipy.sparse.csr_array((np.ones(len(neighbours)), neighbours, data["adj_indptr"]), shape=(size, size))
    edges = edges + scipy.sparse.eye_array(size)
    scaling = scipy.sparse.diags_array(edges.sum(axis=1) ** -0.5)
    adjacency = (scaling @ edges @ scaling).astype(np.float32).sorted_indices()
    targets = np.zeros((size, labels.max() + 1), np.float32)
    targets[training, labels[training]] = 1 / len(training)
    hidden = settings.width or 16
    shapes = ((features.shape[1], hidden), (hidden, targets.shape[1]))
    return adjacency, features, targets, *(_normal(n, shape, np.float32, 0.3) for n, shape in enumerate(shapes))


def _cg(settings: Settings) -> Inputs:
    laplacian, b = _laplacian_and_vector(settings, 90_000)
    return (laplacian + 0.01 * scipy.sparse.eye_array(len(b))).tocsr(), b


def _spin_chain(settings: Settings) -> Inputs:
    """Ten qubits for 32 time steps: the Hamiltonian's diagonal, the first state, the target, and the pulses.

    Step t applies `expm(-1j * (diag(energies) + sum(pulses[t, i] * X[i])))`, and the result is the fidelity. Every
    step has the same norm, so that a peer that fixes the number of Taylor terms ahead takes none too many.
    """
    qubits = max(2, round(10 + math.log2(settings.scale)))
    spins = np.where(flipped_states(qubits) > np.arange(2**qubits), 1.0, -1.0)
    pulses = _normal(0, (32, qubits), np.float64)
    pulses *= 0.2 * qubits / abs(pulses).sum(axis=1, keepdims=True)
    start, target = (x / np.linalg.norm(x) for x in _normal(1, (2, 2**qubits), np.complex128))
    return -0.2 * np.sum(spins[:-1] * spins[1:], axis=0), start, target, pulses


def _matmul(settings: Settings) -> Inputs:
    side = max(2, round(1024 * settings.scale ** (1 / 3)))
    return _normal(0, (side, side), np.float32), _normal(1, (side, side), np.float32)


CASES = (
    Case("remainder_grad", "remainder_grad", _remainder_grad),
    Case("abs_chain", "abs_chain", partial(_abs_chain, None)),
    Case("small_call", "abs_chain", partial(_abs_chain, 64)),
    *(
        Case("complex_unary", "complex_unary", partial(_complex_unary, function, dtype), f"{function} {dtype}")
        for dtype in ("complex64", "complex128")
        for function in UNARY_FUNCTIONS
    ),
    Case("fused_complex", "fused_complex", partial(_graph_and_vector, np.complex64)),
    Case("spmv_f64", "spmv", _laplacian_and_vector),
    Case("spmv_solid", "spmv", _elasticity_and_vector),
    Case("spmv_c128", "spmv", partial(_graph_and_vector, np.complex128)),
    Case("spmm", "spmm", partial(_graph_and_features, 1, 64)),
    Case("spmm_cloud", "spmm", _cloud_and_features),
    Case("sddmm", "sddmm", partial(_graph_and_features, 1, 64)),
    Case("attention", "attention", partial(_graph_and_features, 3, 32)),
    Case("gcn_cora", "gcn", _gcn_cora),
    Case("cg", "cg", _cg, passes=CG_STEPS),
    Case("spin_chain", "spin_chain", _spin_chain),
    Case("matmul", "matmul", _matmul),
)
ROWS = tuple(dict.fromkeys(case.row for case in CASES))


def _stored_matrix(path: Path, columns: tuple[int, ...], settings: Settings) -> Inputs:
    matrix = scipy.sparse.csr_array(scipy.io.mmread(path, spmatrix=False))
    matrix = matrix.astype(np.promote_types(matrix.dtype, np.float64))
    return matrix, _normal(2, (matrix.shape[1], *columns), matrix.dtype)


def matrix_cases(folder: Path) -> list[Case]:
    """Products with a vector, 8 columns and 64 columns, for each Matrix Market file in a folder."""
    return [
        Case(row, row[:4], partial(_stored_matrix, path, columns), path.name.partition(".")[0])
        for row, columns in (("spmv", ()), ("spmm_8", (8,)), ("spmm_64", (64,)))
        for path in sorted(folder.glob("*.mtx*"))
    ]


def entry_rows(matrix: Any) -> Any:
    """The row of each entry of a CSR matrix."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def flipped_states(qubits: int) -> Any:
    """Row i holds the basis state that X[i] turns each one into."""
    return np.arange(2**qubits, dtype=np.int32) ^ (1 << np.arange(qubits, dtype=np.int32)[:, None])


def flip_matrix(qubits: int) -> Any:
    """A CSR matrix with the value i wherever X[i] has an entry."""
    qubit, rows = np.indices((qubits, 2**qubits), np.int32).reshape(2, -1)
    return scipy.sparse.csr_array((qubit, (rows, flipped_states(qubits).ravel())))


def taylor_plan(energies: Any, pulses: Any) -> tuple[int, int]:
    """The number of Taylor series in a time step of the spin chain, and of terms in each, as in `expm_multiply`."""
    norm = abs(energies).max() + abs(pulses).sum(axis=1).max()
    series = int(norm // 3) + 1
    enough = next(m for m in itertools.count(1) if (norm / series) ** m / math.factorial(m) <= 2.0**-53)
    return series, enough + 1
