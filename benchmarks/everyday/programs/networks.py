"""Neural networks and regression, in float32 unless a row says otherwise."""

from benchmarks.everyday.program import Array, Draw, Family, Namespace
from benchmarks.everyday.programs.formulas import logsumexp, softmax

ROWS = Family()
_HEADS = 4


def _cross_entropy(xp: Namespace, logits: Array, labels: Array) -> Array:
    return xp.mean(logsumexp(xp, logits, 1) - logits[xp.arange(labels.shape[0]), labels])


def _sigmoid(xp: Namespace, x: Array) -> Array:
    return 1 / (1 + xp.exp(-x))


def _perceptron(d: Draw, batch: int, inputs: int, width: int) -> tuple[Array, ...]:
    layers = d.weights(inputs, width), d.normal(width), d.weights(width, width), d.normal(width), d.weights(width, 10)
    return *layers, d.normal(batch, inputs), d.integers(batch, below=10)


@ROWS.row((512, 784, 512), _perceptron, "float32", grad=(0, 1, 2, 3, 4))
def perceptron(xp: Namespace, w1: Array, b1: Array, w2: Array, b2: Array, w3: Array, x: Array, labels: Array) -> Array:
    return _cross_entropy(xp, xp.tanh(xp.tanh(x @ w1 + b1) @ w2 + b2) @ w3, labels)


@ROWS.row(
    (100, 32),
    lambda d, steps, batch: (d.weights(32 + 96, 4 * 96), d.normal(4 * 96), d.normal(steps, batch, 32)),
    "float32",
    grad=(0, 1),
)
def lstm(xp: Namespace, weights: Array, bias: Array, sequence: Array) -> Array:
    def step(state: Array, x: Array) -> Array:
        hidden, cell = state
        take, keep, show, news = xp.split(xp.concat((x, hidden), axis=1) @ weights + bias, 4, axis=1)
        cell = _sigmoid(xp, keep) * cell + _sigmoid(xp, take) * xp.tanh(news)
        hidden = _sigmoid(xp, show) * xp.tanh(cell)
        return (hidden, cell), hidden

    rest = xp.zeros((sequence.shape[1], bias.shape[0] // 4), sequence.dtype)
    return xp.mean(xp.scan(step, (rest, rest), sequence)[1] ** 2)


def _normalised(xp: Namespace, x: Array) -> Array:
    return (x - xp.mean(x, axis=-1, keepdims=True)) / xp.sqrt(xp.var(x, axis=-1, keepdims=True) + 1e-5)


def _block(d: Draw, batch: int, length: int) -> tuple[Array, ...]:
    weights = d.weights(128, 3 * 128), d.weights(128, 128), d.weights(128, 512), d.weights(512, 128)
    return *weights, d.normal(batch, length, 128)


@ROWS.row((8, 128), _block, "float32", grad=(0, 1, 2, 3))
def transformer(xp: Namespace, project: Array, merge: Array, up: Array, down: Array, x: Array) -> Array:
    """One block with causal attention."""
    batch, length, width = x.shape
    heads = (_normalised(xp, x) @ project).reshape(batch, length, 3, _HEADS, -1).transpose(2, 0, 3, 1, 4)
    scores = heads[0] @ heads[1].swapaxes(-1, -2) / (width // _HEADS) ** 0.5
    position = xp.arange(length)
    mixed = softmax(xp, xp.where(position[:, None] >= position, scores, -1e9)) @ heads[2]
    x = x + mixed.transpose(0, 2, 1, 3).reshape(batch, length, width) @ merge
    wide = _normalised(xp, x) @ up
    return xp.mean((x + (0.5 * wide * (1 + xp.tanh(0.7978846 * (wide + 0.044715 * wide**3)))) @ down) ** 2)


def _convolved_and_pooled(xp: Namespace, images: Array, filters: Array) -> Array:
    batch, height, width, _ = images.shape
    padded = xp.pad(images, ((0, 0), (1, 1), (1, 1), (0, 0)))
    summed = sum(padded[:, i : i + height, j : j + width] @ filters[i, j] for i in range(3) for j in range(3))
    return xp.mean(xp.maximum(summed, 0).reshape(batch, height // 2, 2, width // 2, 2, -1), axis=(2, 4))


def _convolutional(d: Draw, batch: int) -> tuple[Array, ...]:
    weights = d.weights(3, 3, 3, 16) / 3, d.weights(3, 3, 16, 32) / 3, d.weights(7 * 7 * 32, 10)
    return *weights, d.normal(batch, 28, 28, 3), d.integers(batch, below=10)


@ROWS.row((32,), _convolutional, "float32", grad=(0, 1, 2))
def convolutional(xp: Namespace, first: Array, second: Array, last: Array, images: Array, labels: Array) -> Array:
    features = _convolved_and_pooled(xp, _convolved_and_pooled(xp, images, first), second)
    return _cross_entropy(xp, features.reshape(labels.shape[0], -1) @ last, labels)


@ROWS.row((100_000, 50), lambda d, n, k: (d.normal(k, spread=0.2), d.normal(n, k), d.integers(n, below=2)), grad=(0,))
def logistic_regression(xp: Namespace, weights: Array, x: Array, labels: Array) -> Array:
    scores = x @ weights
    return xp.mean(xp.logaddexp(0, scores) - labels * scores) + 1e-3 * weights @ weights
