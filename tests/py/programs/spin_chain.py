"""A quench of an XXZ chain in a transverse field, and the entanglement it makes."""

from functools import reduce

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import expm_multiply

L = 4
DT = 0.3
SX = sparse.csr_matrix(np.array([[0, 1], [1, 0]], dtype=complex))
SY = sparse.csr_matrix(np.array([[0, -1j], [1j, 0]]))
SZ = sparse.csr_matrix(np.array([[1, 0], [0, -1]], dtype=complex))
START = np.array([1.0, 0.6, 0.3, -0.2, 0.5, 0.1])


def site_operator(op, site):
    factors = [sparse.identity(2, format="csr")] * L
    factors[site] = op
    return reduce(lambda a, b: sparse.kron(a, b, format="csr"), factors)


def hamiltonian(J, delta, fields):
    H = sparse.csr_matrix((2**L, 2**L), dtype=complex)
    for i in range(L - 1):
        for op, coupling in [(SX, J), (SY, J), (SZ, J * delta)]:
            H += coupling * (site_operator(op, i) @ site_operator(op, i + 1))
    for i, h in enumerate(fields):
        H -= h * site_operator(SX, i)
    return H


def renyi_entropy(psi):
    M = psi.reshape(2 ** (L // 2), -1)
    rho = M @ M.conj().T
    return -np.log(np.trace(rho @ rho).real)


def loss(parameters):
    H = hamiltonian(parameters[0], parameters[1], parameters[2:])
    staggered = sum((-1) ** i * site_operator(SZ, i) for i in range(L)) / L
    psi = np.zeros(2**L, dtype=np.complex128)
    psi[int("01" * (L // 2), 2)] = 1.0
    magnetization = []
    for _ in range(3):
        psi = expm_multiply(-1j * DT * H, psi)
        psi /= np.linalg.norm(psi)
        magnetization.append(np.vdot(psi, staggered.dot(psi)).real)
    return np.mean(np.square(magnetization)) + renyi_entropy(psi)
