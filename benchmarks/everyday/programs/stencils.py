"""Stencils in two and three dimensions, most of them in a time loop."""

from benchmarks.everyday.program import Array, Family, Namespace, s_

ROWS = Family()


@ROWS.row((500, 500, 100), lambda d, m, n, steps: (d.uniform(m, n), steps))
def jacobi_2d(xp: Namespace, start: Array, steps: int) -> Array:
    def sweep(_: Array, u: Array) -> Array:
        mean = 0.2 * (u[1:-1, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] + u[:-2, 1:-1] + u[2:, 1:-1])
        return xp.set_at(u, s_[1:-1, 1:-1], mean)

    return xp.fori_loop(0, steps, sweep, xp.copy(start))


@ROWS.row((70, 70, 70, 40), lambda d, k, m, n, steps: (d.uniform(k, m, n), steps))
def heat_3d(xp: Namespace, start: Array, steps: int) -> Array:
    def step(_: Array, u: Array) -> Array:
        centre = u[1:-1, 1:-1, 1:-1]
        along_x = u[2:, 1:-1, 1:-1] - 2 * centre + u[:-2, 1:-1, 1:-1]
        along_y = u[1:-1, 2:, 1:-1] - 2 * centre + u[1:-1, :-2, 1:-1]
        along_z = u[1:-1, 1:-1, 2:] - 2 * centre + u[1:-1, 1:-1, :-2]
        return xp.set_at(u, s_[1:-1, 1:-1, 1:-1], centre + 0.125 * (along_x + along_y + along_z))

    return xp.fori_loop(0, steps, step, xp.copy(start))


@ROWS.row((160, 200, 150), lambda d, m, n, steps: (d.uniform(m, n, low=1, high=2), steps), grad=(0,))
def fdtd_2d(xp: Namespace, permittivity: Array, steps: int) -> Array:
    """The energy that a point source leaves in a metal box."""
    m, n = permittivity.shape

    def step(t: Array, fields: Array) -> Array:
        ez, hx, hy = fields
        hx = hx - 0.5 * (ez[:, 1:] - ez[:, :-1])
        hy = hy + 0.5 * (ez[1:] - ez[:-1])
        curl = (hy[1:, 1:-1] - hy[:-1, 1:-1]) - (hx[1:-1, 1:] - hx[1:-1, :-1])
        ez = xp.add_at(ez, s_[1:-1, 1:-1], 0.5 * curl / permittivity[1:-1, 1:-1])
        return xp.add_at(ez, s_[m // 2, n // 2], xp.sin(0.3 * t)), hx, hy

    ez, _, _ = xp.fori_loop(0, steps, step, (xp.zeros((m, n)), xp.zeros((m, n - 1)), xp.zeros((m - 1, n))))
    return xp.sum(permittivity * ez**2)


def _curl(xp: Namespace, field: Array, shift: int) -> Array:
    def slope(component: int, axis: int) -> Array:
        return shift * (field[component] - xp.roll(field[component], shift, axis))

    return xp.stack((slope(2, 1) - slope(1, 2), slope(0, 2) - slope(2, 0), slope(1, 0) - slope(0, 1)))


@ROWS.row((48, 48, 48, 20), lambda d, k, m, n, steps: (d.normal(3, k, m, n), d.uniform(k, m, n, low=1, high=2), steps))
def yee_3d(xp: Namespace, start: Array, permittivity: Array, steps: int) -> Array:
    def step(_: Array, fields: Array) -> Array:
        e, h = fields
        h = h - 0.5 * _curl(xp, e, -1)
        return e + 0.5 * _curl(xp, h, 1) / permittivity, h

    return xp.fori_loop(0, steps, step, (start, xp.zeros_like(start)))


@ROWS.row(
    (32, 32, 32, 20),
    lambda d, k, m, n, steps: (d.normal(3, k, m, n), d.uniform(k, m, n, low=1, high=2), steps),
    "float32",
    grad=(1,),
)
def yee_3d_energy(xp: Namespace, start: Array, permittivity: Array, steps: int) -> Array:
    e, _ = yee_3d(xp, start, permittivity, steps)
    return xp.sum(e**2)


@ROWS.row(
    (200, 200, 200), lambda d, m, n, steps: (d.normal(m, n), d.uniform(m, n, low=0.3, high=0.6), steps), grad=(1,)
)
def wave_2d(xp: Namespace, start: Array, speed: Array, steps: int) -> Array:
    def step(_: Array, state: Array) -> Array:
        before, u = state
        p = xp.pad(u, 1)
        laplacian = p[2:, 1:-1] + p[:-2, 1:-1] + p[1:-1, 2:] + p[1:-1, :-2] - 4 * u
        return u, 2 * u - before + speed**2 * laplacian

    return xp.sum(xp.fori_loop(0, steps, step, (start, start))[1] ** 2)


def _periodic_laplacian(xp: Namespace, u: Array) -> Array:
    return xp.roll(u, 1, 0) + xp.roll(u, -1, 0) + xp.roll(u, 1, 1) + xp.roll(u, -1, 1) - 4 * u


@ROWS.row(
    (128, 128, 100),
    lambda d, m, n, steps: (
        d.uniform(m, n, low=0.5),
        d.uniform(m, n, high=0.4),
        d.uniform(2, low=0.04, high=0.06),
        steps,
    ),
    "float32",
    grad=(0, 1, 2),
)
def gray_scott(xp: Namespace, u: Array, v: Array, rates: Array, steps: int) -> Array:
    feed, kill = rates[0], rates[1]

    def step(_: Array, state: Array) -> Array:
        u, v = state
        reaction = u * v * v
        return (
            u + 0.16 * _periodic_laplacian(xp, u) - reaction + feed * (1 - u),
            v + 0.08 * _periodic_laplacian(xp, v) + reaction - (feed + kill) * v,
        )

    return xp.mean(xp.fori_loop(0, steps, step, (u, v))[1] ** 2)


@ROWS.row((48, 48, 48, 20), lambda d, k, m, n, steps: (d.uniform(k, m, n), d.normal(3, k, m, n), steps), grad=(0, 1))
def upwind_3d(xp: Namespace, start: Array, wind: Array, steps: int) -> Array:
    def step(_: Array, c: Array) -> Array:
        p = xp.pad(c, 1, mode="edge")
        along_x = xp.where(wind[0] > 0, c - p[:-2, 1:-1, 1:-1], p[2:, 1:-1, 1:-1] - c)
        along_y = xp.where(wind[1] > 0, c - p[1:-1, :-2, 1:-1], p[1:-1, 2:, 1:-1] - c)
        along_z = xp.where(wind[2] > 0, c - p[1:-1, 1:-1, :-2], p[1:-1, 1:-1, 2:] - c)
        return c - 0.05 * (wind[0] * along_x + wind[1] * along_y + wind[2] * along_z)

    return xp.sum(xp.fori_loop(0, steps, step, start) ** 2)


@ROWS.row((192, 192, 60), lambda d, m, n, k: (d.uniform(m + 4, n + 4, k), d.uniform(m, n, k)))
def horizontal_diffusion(xp: Namespace, u: Array, coefficient: Array) -> Array:
    """Of fourth order, with fluxes that are cut where they would steepen the field."""
    laplacian = 4 * u[1:-1, 1:-1] - (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2])
    flux_x = laplacian[1:, 1:-1] - laplacian[:-1, 1:-1]
    flux_x = xp.where(flux_x * (u[2:-1, 2:-2] - u[1:-2, 2:-2]) > 0, 0, flux_x)
    flux_y = laplacian[1:-1, 1:] - laplacian[1:-1, :-1]
    flux_y = xp.where(flux_y * (u[2:-2, 2:-1] - u[2:-2, 1:-2]) > 0, 0, flux_y)
    return u[2:-2, 2:-2] - coefficient * (flux_x[1:] - flux_x[:-1] + flux_y[:, 1:] - flux_y[:, :-1])


@ROWS.row((100, 100, 50), lambda d, m, n, steps: (d.normal(m, n, spread=0.1), steps))
def driven_cavity(xp: Namespace, start: Array, steps: int) -> Array:
    """Vorticity and stream function under a sliding lid, with an inner loop for Poisson's equation."""

    def step(_: Array, state: Array) -> Array:
        w, psi = state

        def relax(_: Array, p: Array) -> Array:
            around = p[2:, 1:-1] + p[:-2, 1:-1] + p[1:-1, 2:] + p[1:-1, :-2]
            return xp.set_at(p, s_[1:-1, 1:-1], (around + w[1:-1, 1:-1]) / 4)

        psi = xp.fori_loop(0, 30, relax, psi)
        w = xp.set_at(w, s_[0], -2 * psi[1])
        w = xp.set_at(w, s_[-1], -2 * psi[-2] - 2)
        w = xp.set_at(w, s_[:, 0], -2 * psi[:, 1])
        w = xp.set_at(w, s_[:, -1], -2 * psi[:, -2])
        u, v = (psi[2:, 1:-1] - psi[:-2, 1:-1]) / 2, (psi[1:-1, :-2] - psi[1:-1, 2:]) / 2
        carried = u * (w[1:-1, 2:] - w[1:-1, :-2]) / 2 + v * (w[2:, 1:-1] - w[:-2, 1:-1]) / 2
        spread = w[2:, 1:-1] + w[:-2, 1:-1] + w[1:-1, 2:] + w[1:-1, :-2] - 4 * w[1:-1, 1:-1]
        return xp.add_at(w, s_[1:-1, 1:-1], 0.1 * (spread - carried)), psi

    return xp.fori_loop(0, steps, step, (xp.copy(start), xp.zeros_like(start)))
