"""Find pulses that entangle a chain of ten qubits, by differentiating its evolution under a sparse Hamiltonian.

H(t) = -sum(Z[i] Z[i+1]) - sum(pulses[t, i] X[i]). Every spin starts along x, and the target is the GHZ state, the
equal superposition of all up and all down. Times are in units of the inverse coupling.
"""

import argparse

import numpy as np
import scipy.optimize
import scipy.sparse
from matplotlib.figure import Figure
from tqdm import tqdm

import opsdialect as od

QUBITS, STEPS, STEP_TIME = 10, 32, 0.2
STRONGEST_PULSE = 2.0
GOAL, MOST_ITERATIONS = 0.999, 200


class Chain:
    """Bit i of a basis state's number is qubit i. Pulses have a row for each time step and a column for each qubit."""

    def __init__(self, qubits):
        states, bits = np.arange(2**qubits), 1 << np.arange(qubits)
        spins = np.where(states[:, None] & bits, -1.0, 1.0)
        self.bonds = spins[:, :-1] * spins[:, 1:]
        self.coupling = od.sparse.diags(-self.bonds.sum(axis=1))

        # X[i] links the states that differ in bit i. No two qubits share an entry, so one pattern holds them all.
        rows, qubit = np.indices(spins.shape).reshape(2, -1)
        flips = scipy.sparse.csr_array((qubit, (rows, rows ^ bits[qubit])))
        self.flips, self.flipped_qubit = od.asarray(flips), flips.data

        self.start = np.full(len(states), len(states) ** -0.5, complex)
        self.target = np.isin(states, states[[0, -1]]) / np.sqrt(2)

    def evolve(self, pulses):
        """The last state, and the state before each step."""

        def step(state, pulse):
            hamiltonian = self.coupling - self.flips.with_values(pulse[self.flipped_qubit])
            return od.linalg.expm_multiply(-1j * STEP_TIME * hamiltonian, state), state

        return od.scan(step, self.start, pulses)

    def fidelity(self, pulses):
        return abs(self.evolve(pulses)[0] @ self.target) ** 2


def optimise(chain, pulses):
    """The best pulses, and the fidelity after each iteration."""
    # The logarithm keeps the gradient large while the fidelity is small.
    loss_and_gradient = od.jit(od.value_and_grad(lambda x: -od.log(chain.fidelity(x.reshape(pulses.shape)))))
    history = [np.exp(-loss_and_gradient(pulses.ravel())[0])]
    with tqdm(total=GOAL, desc="fidelity", bar_format="{l_bar}{bar}| {n:.4f} of {total} [{elapsed}]") as progress:

        def report(intermediate_result):
            history.append(np.exp(-intermediate_result.fun))
            progress.update(min(history[-1], GOAL) - progress.n)
            if history[-1] >= GOAL:
                raise StopIteration

        result = scipy.optimize.minimize(
            loss_and_gradient,
            pulses.ravel(),
            jac=True,
            method="L-BFGS-B",
            bounds=scipy.optimize.Bounds(0, STRONGEST_PULSE),
            callback=report,
            options={"maxiter": MOST_ITERATIONS},
        )
    return result.x.reshape(pulses.shape), history


def draw(chain, initial, pulses, history):
    figure = Figure((12, 7.6), layout="constrained")
    (controls, convergence), (correlations, overlap) = figure.subplots(2, 2, width_ratios=(3, 2))
    times = np.arange(STEPS + 1) * STEP_TIME
    before, after = (np.vstack(chain.evolve(x)[::-1]) for x in (initial, pulses))

    edges = np.arange(QUBITS + 1) + 0.5
    mesh = controls.pcolormesh(times, edges, pulses.T, cmap="viridis", vmin=0, vmax=STRONGEST_PULSE)
    controls.set(title="The optimised pulses", xlabel="time", ylabel="qubit", yticks=range(1, QUBITS + 1))
    figure.colorbar(mesh, label="field along x")

    alignment = abs(after) ** 2 @ chain.bonds
    mesh = correlations.pcolormesh(times, edges[1:-1], alignment.T, cmap="magma", vmin=0, vmax=1)
    correlations.set(title="Alignment of neighbours", xlabel="time", ylabel="qubits", xlim=times[[0, -1]])
    correlations.set_yticks(edges[1:-1], [f"{i}, {i + 1}" for i in range(1, QUBITS)])
    figure.colorbar(mesh, label=r"$\langle Z_i Z_{i+1} \rangle$")

    convergence.semilogy(1 - np.array(history), ".-")
    convergence.set(title=f"Fidelity from {history[0]:.4f} to {history[-1]:.4f}")
    convergence.set(xlabel="iteration", ylabel="1 - fidelity")
    convergence.locator_params("x", integer=True)

    overlap.plot(times, abs(after @ chain.target) ** 2, label="optimised pulses")
    overlap.plot(times, abs(before @ chain.target) ** 2, "--", color="grey", label="initial pulses")
    overlap.set(title="Overlap with the GHZ state", xlabel="time", ylabel="fidelity")
    overlap.legend()
    return figure


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", nargs="?", default="spin_chain.png", help="where to save it (default: %(default)s)")
    picture = parser.parse_args().picture

    chain, initial = Chain(QUBITS), np.full((STEPS, QUBITS), 1.5)
    pulses, history = optimise(chain, initial)
    print(f"fidelity: {history[0]:.4f} before, {history[-1]:.4f} after")
    draw(chain, initial, pulses, history).savefig(picture)
    print(f"saved {picture}")


if __name__ == "__main__":
    main()
