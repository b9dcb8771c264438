# tools/document_api.py writes this file from the module and the declarations of its ops.
"""The functions of neural networks."""

from typing import Any

from opsdialect._functions.arrays import layer_norm, rms_norm
from opsdialect._functions.softmax import of_all_elements as softmax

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
    logits: Any, labels: Any, /, axis: Any = -1, *, reduction: str = "mean", ignore_index: Any = None
) -> Any:
    """Minus the log-probability that the softmax of `logits` along `axis` gives to the labels.

    Integer labels name a class, and one out of range raises IndexError unless it is `ignore_index`. Floating labels
    weigh every class. The reduction is "none", "sum", or "mean" over the labels that are not ignored.
    """

def dropout(x: Any, /, rate: Any, key: Any) -> Any:
    """`x / (1 - rate)`, with each element zero with probability `rate`. A sparse array keeps its pattern.

    What stays is `od.random.bernoulli(key, 1 - rate, shape)`, for the shape of `x` or of its stored values.
    """

def elu(x: Any, /, alpha: Any = 1.0) -> Any:
    """`x` where it is positive, and `alpha * expm1(x)` elsewhere."""

def gelu(x: Any, /, approximate: bool = False) -> Any:
    """`x` times the normal distribution function, or times `(1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x**3))) / 2`."""

def leaky_relu(x: Any, /, negative_slope: Any = 0.01) -> Any:
    """`x` where it is not negative, and `negative_slope * x` elsewhere."""

def log_softmax(x: Any, /, axis: Any = -1) -> Any:
    """The logarithm of the softmax along `axis`, without overflow."""

def one_hot(labels: Any, /, num_classes: Any, *, dtype: Any = None, axis: Any = -1) -> Any:
    """A new axis of zeros with a one at each label, by default float64. A label out of range gives only zeros."""

def relu(x: Any, /) -> Any:
    """`x` where it is positive, and 0 elsewhere. The slope at 0 is 0."""

def relu6(x: Any, /) -> Any:
    """`x` held between 0 and 6. The slope at both corners is 0."""

def sigmoid(x: Any, /) -> Any:
    """`1 / (1 + exp(-x))`."""

def silu(x: Any, /) -> Any:
    """`x * sigmoid(x)`."""

def softplus(x: Any, /) -> Any:
    """`log(1 + exp(x))`."""
