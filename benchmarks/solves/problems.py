"""The matrices, by name."""

from collections.abc import Callable
from functools import partial, reduce
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse as sp
import scipy.spatial


def laplacian(*sides: int) -> Any:
    return reduce(sp.kronsum, [sp.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(n, n)) for n in sides])


def mesh(unknowns: int) -> Any:
    """A truss on the Delaunay triangles of random points, in no particular order, held by weak springs."""
    points = np.random.default_rng(0).random((unknowns // 2, 2))
    triangles = scipy.spatial.Delaunay(points).simplices
    ends = np.stack([triangles.ravel(), np.roll(triangles, 1, axis=1).ravel()], axis=1)
    along = points[ends[:, 0]] - points[ends[:, 1]]
    along /= np.linalg.norm(along, axis=1, keepdims=True)
    columns, rows = (2 * ends[:, :, None] + np.arange(2)).ravel(), np.repeat(np.arange(len(ends)), 4)
    stretch = sp.csr_array((np.stack([along, -along], axis=1).ravel(), (rows, columns)))
    return stretch.T @ stretch + 1e-3 * sp.eye_array(unknowns)


def helmholtz(side: int) -> Any:
    """With 16 points to a wavelength, and a border that absorbs."""
    depth = np.maximum(1 - np.minimum(np.arange(side), np.arange(side)[::-1]) / 16, 0) ** 2
    return laplacian(side, side) - sp.diags_array((2 * np.pi / 16) ** 2 * (1 + 1j * (depth[:, None] + depth)).ravel())


def convection(side: int) -> Any:
    """By central differences, in a flow that goes round."""
    x = np.linspace(-0.8, 0.8, side)
    slope = sp.diags_array([-1.0, 1.0], offsets=[-1, 1], shape=(side, side))
    return laplacian(side, side) + sp.kron(sp.diags_array(x), slope) - sp.kron(slope, sp.diags_array(x))


def poisson(side: int) -> Any:
    return laplacian(side, side, side)


def _read(path: Path) -> Any:
    """A graph stands for its Laplacian plus the identity."""
    matrix = scipy.io.mmread(path, spmatrix=False).tocsr() * 1.0
    return sp.diags_array(matrix.sum(axis=1) + 1) - matrix if (matrix.data == 1).all() else matrix


SIZES = {mesh: (30_000, 200_000), helmholtz: (240, 500), convection: (240, 500), poisson: (28, 50)}


def problems(folder: Path | None, scale: float) -> dict[str, Callable[[], Any]]:
    """The generated ones with `scale` times the unknowns, and then the square ones in the folder."""
    powers = {mesh: 1, poisson: 1 / 3}
    found: dict[str, Callable[[], Any]] = {}
    for build, sizes in SIZES.items():
        for size in (2 * round(size * scale ** powers.get(build, 1 / 2) / 2) for size in sizes):
            found[f"{build.__name__}_{size}"] = partial(build, size)
    for path in sorted(folder.glob("*.mtx*")) if folder else ():
        if len(set(scipy.io.mminfo(path)[:2])) == 1:
            found[path.name.partition(".")[0]] = partial(_read, path)
    return found
