"""Formulas that NumPy lacks and several families use."""

from benchmarks.everyday.program import Array, Namespace


def logsumexp(xp: Namespace, x: Array, axis: int) -> Array:
    largest = xp.max(x, axis=axis, keepdims=True)
    return xp.squeeze(largest, axis) + xp.log(xp.sum(xp.exp(x - largest), axis=axis))


def softmax(xp: Namespace, x: Array) -> Array:
    weights = xp.exp(x - xp.max(x, axis=-1, keepdims=True))
    return weights / xp.sum(weights, axis=-1, keepdims=True)
