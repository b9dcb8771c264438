"""Dense products of many shapes and dtypes."""

from benchmarks.everyday.program import Array, Family, Namespace

ROWS = Family()


@ROWS.row((4000, 3000), lambda d, m, n: (d.normal(m), d.normal(m, n)), tag="vector")
@ROWS.row((100_000,), lambda d, n: (d.normal(n, 4, 4), d.normal(n, 4, 4)), tag="batched")
@ROWS.row(
    (300, 300, 300),
    lambda d, m, k, n: (d.integers(m, k, below=100, dtype="int32"), d.integers(k, n, below=100, dtype="int32")),
    tag="int32",
)
@ROWS.row((600, 600, 600), lambda d, m, k, n: (d.complex(m, k), d.complex(k, n)), tag="complex128")
@ROWS.row((1000, 1100, 900), lambda d, m, k, n: (d.normal(m, k), d.normal(k, n)), tag="float64")
@ROWS.row((1024, 1024, 1024), lambda d, m, k, n: (d.normal(m, k), d.normal(k, n)), "float32", tag="float32")
def matmul(xp: Namespace, a: Array, b: Array) -> Array:
    return a @ b


@ROWS.row((200, 200, 200), lambda d, i, j, k: (d.normal(i, j, k), d.normal(j, 24), d.normal(k, 24)))
def einsum_three(xp: Namespace, tensor: Array, b: Array, c: Array) -> Array:
    """The central step of a canonical polyadic decomposition."""
    return xp.einsum("ijk,jr,kr->ir", tensor, b, c, optimize=True)


@ROWS.row((20_000, 100), lambda d, n, k: (d.uniform(n, k),))
def correlation(xp: Namespace, samples: Array) -> Array:
    standard = (samples - xp.mean(samples, axis=0)) / xp.std(samples, axis=0)
    return standard.T @ standard / samples.shape[0]


@ROWS.row((2000, 1500), lambda d, m, n: (d.normal(m, 16), d.normal(n, 16), d.normal(m, n)), "float32", grad=(0, 1))
def low_rank(xp: Namespace, u: Array, v: Array, target: Array) -> Array:
    return xp.mean((u @ v.T - target) ** 2)


@ROWS.row(
    (80, 80, 80),
    lambda d, i, j, k: (d.normal(12, 12, 12), d.weights(i, 12), d.weights(j, 12), d.weights(k, 12), d.normal(i, j, k)),
    grad=(0, 1, 2, 3),
)
def tucker(xp: Namespace, core: Array, a: Array, b: Array, c: Array, target: Array) -> Array:
    return xp.sum((xp.einsum("pqr,ip,jq,kr->ijk", core, a, b, c, optimize=True) - target) ** 2)


@ROWS.row(
    (20, 128, 128, 64),
    lambda d, layers, n, _, k: (d.normal(layers, n), d.complex(n, n, spread=(2 * n) ** -0.5), d.complex(n, k)),
    "float32",
    grad=(0,),
)
def phase_masks(xp: Namespace, phases: Array, mixer: Array, beams: Array) -> Array:
    """Light through layers of phase shifts and one mixer, in complex64."""

    def layer(i: Array, light: Array) -> Array:
        return mixer @ (xp.exp(1j * phases[i])[:, None] * light)

    return xp.sum(xp.abs(xp.fori_loop(0, phases.shape[0], layer, beams)[:4]) ** 2)
