"""Importing this declares the compiled forms of SciPy's functions."""

from opsdialect._forms.scipy import (
    linalg,
    sparse_blocks,
    sparse_construction,
    sparse_direct,
    sparse_graphs,
    special,
    transforms,
)  # noqa: F401
