"""Sets of points: n-body forces, clustering, mixtures, and long formulas at each point."""

from benchmarks.everyday.program import Array, Draw, Family, Namespace
from benchmarks.everyday.programs.formulas import logsumexp

ROWS = Family()


@ROWS.row((500, 500, 10), lambda d, n, _, steps: (d.normal(n, 3), d.normal(n, 3), d.uniform(n, high=2 / n), steps))
def n_body(xp: Namespace, positions: Array, velocities: Array, masses: Array, steps: int) -> Array:
    def step(_: Array, state: Array) -> Array:
        x, v = state
        apart = x[None, :, :] - x[:, None, :]
        pull = masses * (xp.sum(apart**2, axis=2) + 0.01) ** -1.5
        v = v + 0.01 * xp.sum(apart * pull[:, :, None], axis=1)
        return x + 0.01 * v, v

    return xp.fori_loop(0, steps, step, (positions, velocities))


@ROWS.row((1200, 1200), lambda d, n, _: (d.uniform(n, 3, high=12),), grad=(0,))
def lennard_jones(xp: Namespace, x: Array) -> Array:
    """A soft-cored potential with a cutoff, in a periodic box of side 12."""
    apart = x[:, None, :] - x[None, :, :]
    apart = apart - 12 * xp.round(apart / 12)
    squared = xp.sum(apart**2, axis=2)
    sixth = 1 / (squared**3 + 0.5)
    return 2 * xp.sum(xp.where((squared > 0) & (squared < 9), sixth**2 - sixth, 0))


@ROWS.row((20_000,), lambda d, n: (d.normal(n, 8), d.normal(16, 8)))
def k_means(xp: Namespace, x: Array, start: Array) -> Array:
    """Ten of Lloyd's steps."""

    def step(_: Array, centres: Array) -> Array:
        nearest = xp.argmin(xp.sum((x[:, None, :] - centres) ** 2, axis=2), axis=1)
        members = (nearest[:, None] == xp.arange(centres.shape[0])).astype(x.dtype)
        return members.T @ x / xp.maximum(xp.sum(members, axis=0), 1)[:, None]

    return xp.fori_loop(0, 10, step, start)


@ROWS.row((20_000, 100), lambda d, n, k: (d.normal(k, 32), d.normal(n, 32)), grad=(0,))
def k_means_cost(xp: Namespace, centres: Array, x: Array) -> Array:
    squared = xp.sum(x**2, axis=1)[:, None] - 2 * x @ centres.T + xp.sum(centres**2, axis=1)
    return xp.sum(xp.min(squared, axis=1))


@ROWS.row(
    (5000, 20),
    lambda d, n, k: (d.normal(k), d.normal(k, 16), d.normal(k, 16, spread=0.1), d.weights(k, 16, 16), d.normal(n, 16)),
    grad=(0, 1, 2, 3),
)
def gaussian_mixture(xp: Namespace, shares: Array, means: Array, log_scales: Array, shears: Array, x: Array) -> Array:
    """The log-likelihood. Each precision is given by the diagonal and the lower triangle of its factor."""
    axis = xp.arange(x.shape[1])
    factors = xp.where(axis[:, None] > axis, shears, 0) + xp.exp(log_scales)[:, :, None] * xp.eye(x.shape[1])
    whitened = xp.einsum("kij,nkj->nki", factors, x[:, None, :] - means, optimize=True)
    scores = shares + xp.sum(log_scales, axis=1) - 0.5 * xp.sum(whitened**2, axis=2)
    return xp.mean(logsumexp(xp, scores, 1)) - logsumexp(xp, shares, 0)


def _cross(xp: Namespace, a: Array, b: Array) -> Array:
    x = a[:, 1] * b[:, 2] - a[:, 2] * b[:, 1]
    y = a[:, 2] * b[:, 0] - a[:, 0] * b[:, 2]
    z = a[:, 0] * b[:, 1] - a[:, 1] * b[:, 0]
    return xp.stack((x, y, z), axis=1)


def _scene(d: Draw, n: int) -> tuple[Array, ...]:
    points = n // 5
    seen = d.integers(n, below=50), d.integers(n, below=points), d.normal(n, 2)
    return d.normal(50, 9, spread=0.3), d.normal(points, 3), *seen


@ROWS.row((100_000,), _scene, grad=(0, 1))
def bundle_adjustment(
    xp: Namespace, cameras: Array, points: Array, camera: Array, point: Array, pixels: Array
) -> Array:
    """The error of reprojection. A camera is a rotation vector, a centre, a focal length and two distortions."""
    own = cameras[camera]
    x = points[point] - own[:, 3:6]
    angle = xp.sqrt(xp.sum(own[:, :3] ** 2, axis=1, keepdims=True))
    axis = own[:, :3] / angle
    along = axis * xp.sum(axis * x, axis=1, keepdims=True)
    turned = along + (x - along) * xp.cos(angle) + _cross(xp, axis, x) * xp.sin(angle)
    flat = turned[:, :2] / (turned[:, 2:] + 10)
    radius = xp.sum(flat**2, axis=1, keepdims=True)
    projected = (1 + own[:, 6:7]) * (1 + own[:, 7:8] * radius + own[:, 8:9] * radius**2) * flat
    return xp.sum((projected - pixels) ** 2)


@ROWS.row(
    (1_000_000,),
    lambda d, n: (d.uniform(n, high=30), d.uniform(n, low=30, high=38), d.uniform(n, high=500)),
    grad=(0, 1),
)
def equation_of_state(xp: Namespace, t: Array, s: Array, p: Array) -> Array:
    """A density like sea water's, from temperature, salinity and pressure. The coefficients are rough."""
    root = xp.sqrt(s)
    fresh = 999.8 + t * (6.8e-2 + t * (-9.1e-3 + t * (1e-4 + t * (-1.1e-6 + t * 6.5e-9))))
    salt = 0.82 + t * (-4.1e-3 + t * (7.6e-5 + t * (-8.2e-7 + t * 5.4e-9)))
    surface = fresh + s * (salt + root * (-5.7e-3 + t * (1e-4 - 1.7e-6 * t)) + 4.8e-4 * s)
    stiffness = 19650 + 148 * t - 2.3 * t**2 + 1.4e-2 * t**3 + s * (55 - 0.6 * t + 1.1e-2 * t**2 + 8e-2 * root)
    stiffness = stiffness + p * (3.2 + 1.4e-3 * t + 1.2e-4 * t**2 + 2.3e-3 * s) + p**2 * (8.5e-5 - 6.1e-6 * t)
    return xp.mean(surface / (1 - p / stiffness))
