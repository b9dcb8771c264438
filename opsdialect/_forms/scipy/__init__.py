"""Importing this declares the compiled forms of SciPy's functions."""

from opsdialect._forms.scipy import (  # noqa: F401
    distances,
    eigen,
    iterative,
    linalg,
    multivariate,
    odes,
    operators,
    quadrature,
    roots,
    sparse_blocks,
    sparse_construction,
    sparse_direct,
    sparse_graphs,
    special,
    stats,
    transforms,
)
