"""`scipy.linalg`, with compiled forms of the names in `__all__`. All other names are SciPy's own."""

from opsdialect._functions import scipy_linalg as _compiled
from opsdialect._interop.mirroring import mirrored as _mirrored
from opsdialect._interop.mirroring import rest_of as _rest_of

__all__ = [
    "block_diag",
    "cho_factor",
    "cho_solve",
    "cholesky",
    "det",
    "eigh",
    "eigvalsh",
    "expm",
    "inv",
    "lu_factor",
    "lu_solve",
    "norm",
    "qr",
    "solve",
    "solve_banded",
    "solve_triangular",
    "sqrtm",
    "svd",
    "toeplitz",
]

block_diag = _mirrored("scipy.linalg.block_diag", _compiled.block_diag)
cho_factor = _mirrored("scipy.linalg.cho_factor", _compiled.cho_factor)
cho_solve = _mirrored("scipy.linalg.cho_solve", _compiled.cho_solve)
cholesky = _mirrored("scipy.linalg.cholesky", _compiled.cholesky)
det = _mirrored("scipy.linalg.det", _compiled.det)
eigh = _mirrored("scipy.linalg.eigh", _compiled.eigh)
eigvalsh = _mirrored("scipy.linalg.eigvalsh", _compiled.eigvalsh)
expm = _mirrored("scipy.linalg.expm", _compiled.expm)
inv = _mirrored("scipy.linalg.inv", _compiled.inv)
lu_factor = _mirrored("scipy.linalg.lu_factor", _compiled.lu_factor)
lu_solve = _mirrored("scipy.linalg.lu_solve", _compiled.lu_solve)
norm = _mirrored("scipy.linalg.norm", _compiled.norm)
qr = _mirrored("scipy.linalg.qr", _compiled.qr)
solve = _mirrored("scipy.linalg.solve", _compiled.solve)
solve_banded = _mirrored("scipy.linalg.solve_banded", _compiled.solve_banded)
solve_triangular = _mirrored("scipy.linalg.solve_triangular", _compiled.solve_triangular)
sqrtm = _mirrored("scipy.linalg.sqrtm", _compiled.sqrtm)
svd = _mirrored("scipy.linalg.svd", _compiled.svd)
toeplitz = _mirrored("scipy.linalg.toeplitz", _compiled.toeplitz)
__getattr__ = _rest_of("scipy.linalg")
