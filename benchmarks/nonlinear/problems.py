"""The functions, each written once for any array namespace."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
import scipy.spatial


def brusselator(u: Any, v: Any, side: int, roll: Any) -> tuple[Any, Any]:
    """The rates of two species that react, and diffuse on a torus."""

    def diffusion(w: Any) -> Any:
        return 0.1 * side**2 * (roll(w, 1, 0) + roll(w, -1, 0) + roll(w, 1, 1) + roll(w, -1, 1) - 4 * w)

    reaction = u * u * v
    return diffusion(u) + 1 + reaction - 4.4 * u, diffusion(v) + 3.4 * u - reaction


def brusselator_on_arrays(xp: Any, side: int) -> Any:
    return lambda y: xp.stack(brusselator(*y.reshape(2, side, side), side, xp.roll)).reshape(-1)


class Mesh(NamedTuple):
    """The edges of the Delaunay triangles of random points, which are in no particular order."""

    heads: Any
    tails: Any
    weights: Any

    @staticmethod
    def of(nodes: int) -> "Mesh":
        random = np.random.default_rng(0)
        pointers, neighbours = scipy.spatial.Delaunay(random.random((nodes, 2))).vertex_neighbor_vertices
        own = np.repeat(np.arange(nodes), np.diff(pointers))
        is_first = own < neighbours
        return Mesh(own[is_first], neighbours[is_first].astype(int), 1 + random.random(is_first.sum()))

    def differences(self) -> Any:
        """The matrix that takes the nodes' values to the differences along the edges."""
        count = len(self.weights)
        places = np.tile(np.arange(count), 2), np.concatenate([self.heads, self.tails])
        return sp.csr_array((np.repeat([1.0, -1.0], count), places))

    def residual(self, xp: Any, u: Any) -> Any:
        """Of a diffusion whose fluxes saturate."""
        flux = self.weights * xp.tanh(u[self.heads] - u[self.tails])
        return (u**3).at[self.heads].add(flux).at[self.tails].add(-flux)

    def energy(self, xp: Any, u: Any) -> Any:
        """Like that of a minimal surface."""
        return xp.sum(self.weights * xp.sqrt(1 + (u[self.heads] - u[self.tails]) ** 2)) + xp.sum(u**4) / 4
