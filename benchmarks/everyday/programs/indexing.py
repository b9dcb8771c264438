"""Moving elements about: gathers, histograms, sorts and transposes."""

from benchmarks.everyday.program import Array, Draw, Family, Namespace

ROWS = Family()
_BINS = 1000


def _ratings(d: Draw, n: int) -> tuple[Array, ...]:
    users, items = n // 5, n // 6
    return d.normal(users, 32), d.normal(items, 32), d.integers(n, below=users), d.integers(n, below=items), d.normal(n)


@ROWS.row((100_000,), _ratings, "float32", grad=(0, 1))
def embeddings(xp: Namespace, users: Array, items: Array, user: Array, item: Array, ratings: Array) -> Array:
    return xp.mean((xp.sum(users[user] * items[item], axis=1) - ratings) ** 2)


@ROWS.row((600, 600), lambda d, m, n: (d.uniform(m, n), d.normal(2, m, n, spread=3), d.uniform(m, n)), grad=(0, 1))
def image_warp(xp: Namespace, image: Array, flow: Array, target: Array) -> Array:
    """The misfit after bilinear sampling."""
    m, n = image.shape
    y = xp.clip(xp.arange(m)[:, None] + flow[0], 0, m - 1.001)
    x = xp.clip(xp.arange(n) + flow[1], 0, n - 1.001)
    i, j = xp.floor(y).astype(int), xp.floor(x).astype(int)
    down, right = y - i, x - j
    above = (1 - right) * image[i, j] + right * image[i, j + 1]
    below = (1 - right) * image[i + 1, j] + right * image[i + 1, j + 1]
    return xp.sum(((1 - down) * above + down * below - target) ** 2)


@ROWS.row((2_000_000,), lambda d, n: (d.uniform(n, 2), d.uniform(n)))
def radial_histogram(xp: Namespace, places: Array, brightness: Array) -> Array:
    """The mean brightness in each ring."""
    ring = (xp.sqrt(places[:, 0] ** 2 + places[:, 1] ** 2) * (_BINS / 1.5)).astype(xp.int64)
    totals = xp.add_at(xp.zeros(_BINS), ring, brightness)
    counts = xp.add_at(xp.zeros(_BINS), ring, 1.0)
    return totals / xp.maximum(counts, 1)


@ROWS.row((2000, 256), lambda d, m, n: (d.normal(m, n),))
def sort_rows(xp: Namespace, x: Array) -> Array:
    return xp.cumsum(xp.sort(x, axis=1), axis=1), xp.argsort(x, axis=1)


@ROWS.row((1_000_000,), lambda d, n: (d.normal(n),), "float32")
def percentiles(xp: Namespace, x: Array) -> Array:
    return xp.sort(x)[:: max(1, x.shape[0] // 100)]


@ROWS.row((4000, 50), lambda d, n, k: (d.normal(n, 8), d.uniform(n, 8), d.normal(8, k)), grad=(0,))
def sliced_wasserstein(xp: Namespace, x: Array, y: Array, directions: Array) -> Array:
    return xp.mean((xp.sort(x @ directions, axis=0) - xp.sort(y @ directions, axis=0)) ** 2)


@ROWS.row((2000, 2000), lambda d, n, _: (d.normal(n, n),))
def symmetrise(xp: Namespace, a: Array) -> Array:
    return (a + a.T) / 2


@ROWS.row((32, 112, 112), lambda d, batch, m, n: (d.normal(batch, m, n, 12), d.normal(batch, 12, m, n)), "float32")
def channels_first(xp: Namespace, images: Array, residual: Array) -> Array:
    return xp.maximum(images.transpose(0, 3, 1, 2) + residual, 0)
