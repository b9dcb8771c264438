"""The compiled forms of SciPy's searches for a few eigenvalues or singular values."""

from opsdialect._forms.registry import form
from opsdialect._functions import eigen

for _function in eigen.eigsh, eigen.eigs, eigen.svds:
    form(f"scipy.sparse.linalg.{_function.__name__}", always=True)(_function)
