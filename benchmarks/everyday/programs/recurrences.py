"""Loops whose steps are short: recurrences that write rows or elements, and ODEs with a small state."""

from benchmarks.everyday.program import Array, Draw, Family, Function, Namespace
from benchmarks.everyday.programs.formulas import logsumexp

ROWS = Family()


def _systems(d: Draw, n: int, count: int) -> tuple[Array, ...]:
    return d.uniform(n, count), d.uniform(n, count, low=3, high=4), d.uniform(n, count), d.normal(n, count)


@ROWS.row((250, 2000), _systems)
def tridiagonal(xp: Namespace, lower: Array, diagonal: Array, upper: Array, rhs: Array) -> Array:
    """Thomas's algorithm, with a system in each column."""
    n = rhs.shape[0]

    def eliminate(i: Array, state: Array) -> Array:
        c, x = state
        pivot = diagonal[i] - lower[i] * c[i - 1]
        return xp.set_at(c, i, upper[i] / pivot), xp.set_at(x, i, (rhs[i] - lower[i] * x[i - 1]) / pivot)

    first_c = xp.set_at(xp.zeros_like(rhs), 0, upper[0] / diagonal[0])
    first_x = xp.set_at(xp.zeros_like(rhs), 0, rhs[0] / diagonal[0])
    factors, eliminated = xp.fori_loop(1, n, eliminate, (first_c, first_x))

    def substitute(k: Array, x: Array) -> Array:
        i = n - 2 - k
        return xp.set_at(x, i, x[i] - factors[i] * x[i + 1])

    return xp.fori_loop(0, n - 1, substitute, eliminated)


@ROWS.row((100, 1000), _systems, grad=(1, 3))
def tridiagonal_loss(xp: Namespace, lower: Array, diagonal: Array, upper: Array, rhs: Array) -> Array:
    return xp.sum(tridiagonal(xp, lower, diagonal, upper, rhs) ** 2)


@ROWS.row((2000, 2000), lambda d, n, _: (d.uniform(n, n, low=1 / n, high=2 / n), d.normal(n)))
def gauss_seidel(xp: Namespace, matrix: Array, b: Array) -> Array:
    """One sweep for `(1 + matrix) @ x == b`, which sets an element in each step."""

    def update(i: Array, x: Array) -> Array:
        return xp.add_at(x, i, (b[i] - x[i] - matrix[i] @ x) / (1 + matrix[i, i]))

    return xp.fori_loop(0, b.shape[0], update, xp.zeros_like(b))


@ROWS.row((400, 400, 400), lambda d, n, *_: (d.integers(n, n, below=1000, dtype="int32"),))
def floyd_warshall(xp: Namespace, lengths: Array) -> Array:
    def through(k: Array, paths: Array) -> Array:
        return xp.minimum(paths, paths[:, k][:, None] + paths[k][None, :])

    return xp.fori_loop(0, lengths.shape[0], through, lengths)


def _runge_kutta_step(slope: Function, y: Array, h: float) -> Array:
    k1 = slope(y)
    k2 = slope(y + h / 2 * k1)
    k3 = slope(y + h / 2 * k2)
    k4 = slope(y + h * k3)
    return y + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)


@ROWS.row((40_000,), lambda d, steps: (d.uniform(2), steps))
def runge_kutta(xp: Namespace, start: Array, steps: int) -> Array:
    """Van der Pol's oscillator."""

    def slope(y: Array) -> Array:
        return xp.stack((y[1], 1.5 * (1 - y[0] ** 2) * y[1] - y[0]))

    return xp.fori_loop(0, steps, lambda _, y: _runge_kutta_step(slope, y, 1e-3), start)


@ROWS.row(
    (10_000,), lambda d, steps: (d.uniform(4, low=0.5), d.uniform(2, low=1, high=2), d.uniform(steps, 2)), grad=(0, 1)
)
def predator_prey(xp: Namespace, rates: Array, start: Array, observed: Array) -> Array:
    """The misfit of a whole trajectory."""

    def slope(y: Array) -> Array:
        meetings = y[0] * y[1]
        return xp.stack((rates[0] * y[0] - rates[1] * meetings, rates[2] * meetings - rates[3] * y[1]))

    def step(y: Array, seen: Array) -> Array:
        return _runge_kutta_step(slope, y, 2e-3), y - seen

    return xp.mean(xp.scan(step, start, observed)[1] ** 2)


@ROWS.row((1000, 500), lambda d, n, steps: (d.uniform(n), d.uniform(n, low=1, high=2), d.normal(steps)), grad=(1, 2))
def pendulums(xp: Namespace, angles: Array, lengths: Array, torques: Array) -> Array:
    def step(state: Array, torque: Array) -> Array:
        angle, rate = state
        rate = rate + 0.01 * (torque - 9.81 / lengths * xp.sin(angle) - 0.1 * rate)
        return (angle + 0.01 * rate, rate), xp.mean(angle**2)

    return xp.sum(xp.scan(step, (angles, xp.zeros_like(angles)), torques)[1])


@ROWS.row((2000,), lambda d, steps: (d.normal(32, 32), d.normal(50, 32), d.integers(steps, below=50)), grad=(0, 1))
def hidden_markov(xp: Namespace, transitions: Array, emissions: Array, symbols: Array) -> Array:
    """The log-likelihood by the forward algorithm, from scores that are not yet normalised."""
    moves = transitions - logsumexp(xp, transitions, 1)[:, None]
    emits = emissions - logsumexp(xp, emissions, 0)

    def step(t: Array, belief: Array) -> Array:
        return logsumexp(xp, belief[:, None] + moves, 0) + emits[symbols[t]]

    return logsumexp(xp, xp.fori_loop(1, symbols.shape[0], step, emits[symbols[0]]), 0)
