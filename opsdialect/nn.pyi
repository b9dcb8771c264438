# tools/document_api.py writes this file from the module and the declarations of its ops.
"""The functions of neural networks."""

from opsdialect._functions.arrays import layer_norm, rms_norm
from opsdialect._functions.softmax import of_all_elements as softmax
from opsdialect.typing import Array, ArrayLike, Axes, DTypeLike, Integer

__all__ = [
    "cross_entropy",
    "dropout",
    "elu",
    "gelu",
    "layer_norm",
    "leaky_relu",
    "log_softmax",
    "one_hot",
    "relu",
    "relu6",
    "rms_norm",
    "sigmoid",
    "silu",
    "softmax",
    "softplus",
]

def cross_entropy(
    logits: ArrayLike,
    labels: ArrayLike,
    /,
    axis: Integer = -1,
    *,
    reduction: str = "mean",
    ignore_index: Integer | None = None,
) -> Array:
    """Minus the log-probability that the softmax of `logits` along `axis` gives to the labels.

    Integer labels name a class, and one out of range raises IndexError unless it is `ignore_index`. Floating labels
    weigh every class. The reduction is "none", "sum", or "mean" over the labels that are not ignored.
    """

def dropout(x: ArrayLike, /, rate: ArrayLike, key: ArrayLike) -> Array:
    """`x / (1 - rate)`, with each element zero with probability `rate`. A sparse array keeps its pattern.

    What stays is `od.random.bernoulli(key, 1 - rate, shape)`, for the shape of `x` or of its stored values.
    """

def elu(x: ArrayLike, /, alpha: ArrayLike = 1.0) -> Array:
    """`x` where it is positive, and `alpha * expm1(x)` elsewhere."""

def gelu(x: ArrayLike, /, approximate: bool = False) -> Array:
    """`x` times the normal distribution function, or times `(1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x**3))) / 2`."""

def leaky_relu(x: ArrayLike, /, negative_slope: ArrayLike = 0.01) -> Array:
    """`x` where it is not negative, and `negative_slope * x` elsewhere."""

def log_softmax(x: ArrayLike, /, axis: Axes | None = -1) -> Array:
    """The logarithm of the softmax along `axis`, without overflow."""

def one_hot(labels: ArrayLike, /, num_classes: Integer, *, dtype: DTypeLike | None = None, axis: Integer = -1) -> Array:
    """A new axis of zeros with a one at each label, by default float64. A label out of range gives only zeros."""

def relu(x: ArrayLike, /) -> Array:
    """`x` where it is positive, and 0 elsewhere. The slope at 0 is 0."""

def relu6(x: ArrayLike, /) -> Array:
    """`x` held between 0 and 6. The slope at both corners is 0."""

def sigmoid(x: ArrayLike, /) -> Array:
    """`1 / (1 + exp(-x))`."""

def silu(x: ArrayLike, /) -> Array:
    """`x * sigmoid(x)`."""

def softplus(x: ArrayLike, /) -> Array:
    """`log(1 + exp(x))`."""
