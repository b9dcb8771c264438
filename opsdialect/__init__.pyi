# tools/document_api.py writes this file from the module and the declarations of its ops.
"""A differentiable compiler for dense, sparse and complex tensor programs."""

from collections.abc import Sequence

from opsdialect import debug, fft, linalg, nn, numpy, random, scipy, sparse, tree
from opsdialect._arrays.device_array import DeviceArray
from opsdialect._arrays.sparse_array import SparseArray
from opsdialect._frontend.batching import hessian, jacobian, vmap
from opsdialect._frontend.callbacks import pure_callback
from opsdialect._frontend.control import checkpoint, cond, fori_loop, scan, while_loop
from opsdialect._frontend.custom_rules import custom_jvp, custom_vjp
from opsdialect._frontend.derivatives import grad, hvp, jvp, stop_gradient, value_and_grad, vjp
from opsdialect._frontend.jit import jit
from opsdialect._frontend.load import load
from opsdialect._functions.arrays import arange, concat, einsum, full, pad, roll, split, stack
from opsdialect._functions.construct import asarray, at
from opsdialect._functions.elementwise import clip
from opsdialect.ir.errors import ConvergenceError
from opsdialect.runtime.native.library import set_num_threads
from opsdialect.typing import Array, ArrayLike, Axes, DTypeLike, Integer, Shape

__all__ = [
    "ConvergenceError",
    "DeviceArray",
    "SparseArray",
    "abs",
    "absolute",
    "acos",
    "acosh",
    "add",
    "all",
    "angle",
    "any",
    "arange",
    "arccos",
    "arccosh",
    "arcsin",
    "arcsinh",
    "arctan",
    "arctan2",
    "arctanh",
    "argmax",
    "argmin",
    "argsort",
    "around",
    "asarray",
    "asin",
    "asinh",
    "astype",
    "at",
    "atan",
    "atan2",
    "atanh",
    "bitwise_and",
    "bitwise_invert",
    "bitwise_left_shift",
    "bitwise_not",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "broadcast_to",
    "cbrt",
    "ceil",
    "checkpoint",
    "clip",
    "concat",
    "cond",
    "conj",
    "conjugate",
    "copysign",
    "cos",
    "cosh",
    "cumprod",
    "cumsum",
    "custom_jvp",
    "custom_vjp",
    "debug",
    "deg2rad",
    "degrees",
    "diagonal",
    "divide",
    "divmod",
    "einsum",
    "equal",
    "erf",
    "erfc",
    "exp",
    "exp2",
    "expand_dims",
    "expm1",
    "eye",
    "fft",
    "flip",
    "floor",
    "floor_divide",
    "fmod",
    "fori_loop",
    "full",
    "full_like",
    "grad",
    "greater",
    "greater_equal",
    "hessian",
    "hvp",
    "hypot",
    "imag",
    "invert",
    "isfinite",
    "isinf",
    "isnan",
    "jacobian",
    "jit",
    "jvp",
    "left_shift",
    "less",
    "less_equal",
    "linalg",
    "linspace",
    "load",
    "log",
    "log1p",
    "log2",
    "log10",
    "logaddexp",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "logsumexp",
    "matmul",
    "matrix_transpose",
    "max",
    "maximum",
    "mean",
    "min",
    "minimum",
    "mod",
    "multiply",
    "nan_to_num",
    "negative",
    "nextafter",
    "nn",
    "not_equal",
    "numpy",
    "ones",
    "ones_like",
    "outer",
    "pad",
    "permute_dims",
    "positive",
    "pow",
    "power",
    "prod",
    "pure_callback",
    "rad2deg",
    "radians",
    "random",
    "real",
    "reciprocal",
    "remainder",
    "reshape",
    "right_shift",
    "rint",
    "roll",
    "round",
    "rsqrt",
    "scan",
    "scipy",
    "set_num_threads",
    "sign",
    "signbit",
    "sin",
    "sinh",
    "sort",
    "sparse",
    "split",
    "sqrt",
    "square",
    "squeeze",
    "stack",
    "std",
    "stop_gradient",
    "subtract",
    "sum",
    "swapaxes",
    "take",
    "take_along_axis",
    "tan",
    "tanh",
    "tensordot",
    "tile",
    "trace",
    "transpose",
    "tree",
    "true_divide",
    "trunc",
    "value_and_grad",
    "var",
    "vdot",
    "vjp",
    "vmap",
    "where",
    "while_loop",
    "zeros",
    "zeros_like",
]
__version__: str

def abs(x: ArrayLike, /) -> Array:
    """The modulus. Its slope is `sign(x)`, so 0 at 0."""

def acos(x: ArrayLike, /) -> Array:
    """The inverse cosine."""

def acosh(x: ArrayLike, /) -> Array:
    """The inverse hyperbolic cosine."""

def add(x: ArrayLike, y: ArrayLike, /) -> Array:
    """`x + y`."""

def all(x: ArrayLike, /, axis: Axes | None = None, *, keepdims: bool = False) -> Array:
    """Whether no element over `axis` is zero."""

def angle(z: ArrayLike, /, deg: bool = False) -> Array:
    """The argument of a complex number, in radians or degrees. Its slope at 0 is 0."""

def any(x: ArrayLike, /, axis: Axes | None = None, *, keepdims: bool = False) -> Array:
    """Whether some element over `axis` is not zero."""

def argmax(x: ArrayLike, /, axis: Integer | None = None, *, keepdims: bool = False) -> Array:
    """The index of the first NaN, or else of the first largest element; by default in the flattened array."""

def argmin(x: ArrayLike, /, axis: Integer | None = None, *, keepdims: bool = False) -> Array:
    """The index of the first NaN, or else of the first smallest element; by default in the flattened array."""

def argsort(
    x: ArrayLike,
    /,
    axis: Integer | None = -1,
    kind: str | None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> Array:
    """The indices that sort `x` along `axis`. NaN comes last, and equal elements always keep their order."""

def asin(x: ArrayLike, /) -> Array:
    """The inverse sine."""

def asinh(x: ArrayLike, /) -> Array:
    """The inverse hyperbolic sine."""

def astype(x: ArrayLike, /, dtype: DTypeLike) -> Array:
    """`x` converted to `dtype`. A float that an integer type cannot hold saturates, and NaN becomes 0."""

def atan(x: ArrayLike, /) -> Array:
    """The inverse tangent."""

def atan2(y: ArrayLike, x: ArrayLike, /) -> Array:
    """The angle of the point `(x, y)`, from -pi to pi. Its slopes at the origin are 0."""

def atanh(x: ArrayLike, /) -> Array:
    """The inverse hyperbolic tangent."""

def bitwise_and(x: ArrayLike, y: ArrayLike, /) -> Array:
    """`x & y`."""

def bitwise_invert(x: ArrayLike, /) -> Array:
    """`~x`."""

def bitwise_left_shift(x: ArrayLike, y: ArrayLike, /) -> Array:
    """`x << y`. A count that is negative, or not below the width, shifts every bit out."""

def bitwise_or(x: ArrayLike, y: ArrayLike, /) -> Array:
    """`x | y`."""

def bitwise_right_shift(x: ArrayLike, y: ArrayLike, /) -> Array:
    """`x >> y`, keeping the sign. A count that is negative, or not below the width, shifts every bit out."""

def bitwise_xor(x: ArrayLike, y: ArrayLike, /) -> Array:
    """`x ^ y`."""

def broadcast_to(x: ArrayLike, /, shape: Shape) -> Array:
    """`x` repeated along new leading axes, and along those of extent 1."""

def cbrt(x: ArrayLike, /) -> Array:
    """The real cube root."""

def ceil(x: ArrayLike, /) -> Array:
    """The smallest integer not below `x`."""

def conj(x: ArrayLike, /) -> Array:
    """The complex conjugate."""

def copysign(x: ArrayLike, y: ArrayLike, /) -> Array:
    """The size of `x` with the sign of `y`."""

def cos(x: ArrayLike, /) -> Array:
    """The cosine."""

def cosh(x: ArrayLike, /) -> Array:
    """The hyperbolic cosine."""

def cumprod(x: ArrayLike, /, axis: Integer | None = None, dtype: DTypeLike | None = None) -> Array:
    """The running product along `axis`, by default of the flattened array. A sparse array keeps its entries."""

def cumsum(x: ArrayLike, /, axis: Integer | None = None, dtype: DTypeLike | None = None) -> Array:
    """The running sum along `axis`, by default of the flattened array."""

def deg2rad(x: ArrayLike, /) -> Array:
    """Degrees as radians."""

def diagonal(x: ArrayLike, /, offset: Integer = 0, axis1: Integer = 0, axis2: Integer = 1) -> Array:
    """The elements `x[i, i + offset]` on two axes, as a new last axis.

    That of a sparse matrix is a dense vector, as in SciPy. With more axes it stays sparse.
    """

def divide(x: ArrayLike, y: ArrayLike, /) -> Array:
    """`x / y`, a true division even by a scalar."""

def divmod(x: ArrayLike, y: ArrayLike, /) -> tuple[Array, Array]:
    """`x // y` and `x % y`."""

def equal(x: ArrayLike, y: ArrayLike, /) -> Array:
    """`x == y`."""

def erf(x: ArrayLike, /) -> Array:
    """The error function."""

def erfc(x: ArrayLike, /) -> Array:
    """`1 - erf(x)`, accurate where it is small."""

def exp(x: ArrayLike, /) -> Array:
    """`e ** x`."""

def exp2(x: ArrayLike, /) -> Array:
    """`2 ** x`."""

def expand_dims(x: ArrayLike, /, axis: Axes = 0) -> Array:
    """`x` with new axes of extent 1, at the given places in the result."""

def expm1(x: ArrayLike, /) -> Array:
    """`exp(x) - 1`, accurate near 0."""

def eye(N: Integer, M: Integer | None = None, k: Integer = 0, dtype: DTypeLike | None = None) -> Array:
    """An `N` by `M` matrix with ones on the diagonal `k`, by default square and float64."""

def flip(x: ArrayLike, /, axis: Axes | None = None) -> Array:
    """`x` reversed along the given axes, by default all."""

def floor(x: ArrayLike, /) -> Array:
    """The largest integer not above `x`."""

def floor_divide(x: ArrayLike, y: ArrayLike, /) -> Array:
    """`x // y`. An integer divided by 0 gives 0."""

def fmod(x: ArrayLike, y: ArrayLike, /) -> Array:
    """The remainder of a truncated division, exactly, with the sign of `x`. An integer modulo 0 is 0."""

def full_like(
    x: ArrayLike, /, fill_value: ArrayLike, dtype: DTypeLike | None = None, *, shape: Shape | None = None
) -> Array:
    """An array filled with `fill_value`, by default with the shape and dtype of `x`."""

def greater(x: ArrayLike, y: ArrayLike, /) -> Array:
    """`x > y`."""

def greater_equal(x: ArrayLike, y: ArrayLike, /) -> Array:
    """`x >= y`."""

def hypot(x: ArrayLike, y: ArrayLike, /) -> Array:
    """`sqrt(x**2 + y**2)`, without overflow or underflow on the way. Its slopes at the origin are 0."""

def imag(x: ArrayLike, /) -> Array:
    """The imaginary part."""

def isfinite(x: ArrayLike, /) -> Array:
    """Whether `x` is neither infinite nor NaN."""

def isinf(x: ArrayLike, /) -> Array:
    """Whether `x`, or either of its parts, is infinite."""

def isnan(x: ArrayLike, /) -> Array:
    """Whether `x`, or either of its parts, is NaN."""

def less(x: ArrayLike, y: ArrayLike, /) -> Array:
    """`x < y`."""

def less_equal(x: ArrayLike, y: ArrayLike, /) -> Array:
    """`x <= y`."""

def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: Integer = 50,
    endpoint: bool = True,
    *,
    dtype: DTypeLike | None = None,
    axis: Integer = 0,
) -> Array:
    """`num` evenly spaced numbers from `start` to `stop`. For arrays of those, they run along a new axis."""

def log(x: ArrayLike, /) -> Array:
    """The natural logarithm."""

def log10(x: ArrayLike, /) -> Array:
    """The logarithm to base 10."""

def log1p(x: ArrayLike, /) -> Array:
    """`log(1 + x)`, accurate near 0."""

def log2(x: ArrayLike, /) -> Array:
    """The logarithm to base 2."""

def logaddexp(x: ArrayLike, y: ArrayLike, /) -> Array:
    """`log(exp(x) + exp(y))`, without overflow, and accurate near 0 too."""

def logical_and(x: ArrayLike, y: ArrayLike, /) -> Array:
    """Whether neither is zero."""

def logical_not(x: ArrayLike, /) -> Array:
    """Whether `x` is zero."""

def logical_or(x: ArrayLike, y: ArrayLike, /) -> Array:
    """Whether either is not zero."""

def logical_xor(x: ArrayLike, y: ArrayLike, /) -> Array:
    """Whether exactly one is not zero."""

def logsumexp(x: ArrayLike, /, axis: Axes | None = None, *, keepdims: bool = False) -> Array:
    """`log(sum(exp(x)))` over `axis`, without overflow, and accurate when one element dominates."""

def matmul(x: ArrayLike, y: ArrayLike, /) -> Array:
    """`x @ y`, with NumPy's batches and vectors. The result is sparse if both operands are, and otherwise dense."""

def matrix_transpose(x: ArrayLike, /) -> Array:
    """Each matrix of a batch transposed."""

def max(x: ArrayLike, /, axis: Axes | None = None, *, keepdims: bool = False) -> Array:
    """The largest element over `axis`, or NaN if there is one. Ties share the gradient equally."""

def maximum(x: ArrayLike, y: ArrayLike, /) -> Array:
    """The larger, or NaN if either is. Ties share the gradient equally."""

def mean(x: ArrayLike, /, axis: Axes | None = None, dtype: DTypeLike | None = None, *, keepdims: bool = False) -> Array:
    """The mean over `axis`. That of integers is float64."""

def min(x: ArrayLike, /, axis: Axes | None = None, *, keepdims: bool = False) -> Array:
    """The smallest element over `axis`, or NaN if there is one. Ties share the gradient equally."""

def minimum(x: ArrayLike, y: ArrayLike, /) -> Array:
    """The smaller, or NaN if either is. Ties share the gradient equally."""

def multiply(x: ArrayLike, y: ArrayLike, /) -> Array:
    """`x * y`. A real factor scales each part of a complex one."""

def nan_to_num(x: ArrayLike, /, *, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None) -> Array:
    """`x` with numbers in place of NaN and the infinities; for those, by default, the ends of the dtype's range."""

def negative(x: ArrayLike, /) -> Array:
    """`-x`."""

def nextafter(x: ArrayLike, y: ArrayLike, /) -> Array:
    """The float next to `x` in the direction of `y`. Its slope is 1 for `x` and 0 for `y`."""

def not_equal(x: ArrayLike, y: ArrayLike, /) -> Array:
    """`x != y`."""

def ones(shape: Shape, dtype: DTypeLike | None = None) -> Array:
    """An array of ones, by default float64."""

def ones_like(x: ArrayLike, /, dtype: DTypeLike | None = None, *, shape: Shape | None = None) -> Array:
    """Ones, by default with the shape and dtype of `x`."""

def outer(x: ArrayLike, y: ArrayLike, /) -> Array:
    """The matrix of all products of an element of `x` and one of `y`."""

def permute_dims(x: ArrayLike, /, axes: Axes | None = None) -> Array:
    """`x` with its axes in the given order, as `transpose` gives it."""

def positive(x: ArrayLike, /) -> Array:
    """`+x`."""

def pow(x: ArrayLike, y: ArrayLike, /) -> Array:
    """`x ** y`. An integer to a negative integer power raises ValueError."""

def prod(x: ArrayLike, /, axis: Axes | None = None, dtype: DTypeLike | None = None, *, keepdims: bool = False) -> Array:
    """The product over `axis`. Its derivatives of every order are right at zeros too."""

def rad2deg(x: ArrayLike, /) -> Array:
    """Radians as degrees."""

def real(x: ArrayLike, /) -> Array:
    """The real part."""

def reciprocal(x: ArrayLike, /) -> Array:
    """`1 / x`. That of an integer is truncated, and 0 at 0."""

def remainder(x: ArrayLike, y: ArrayLike, /) -> Array:
    """`x % y`, exactly, with the sign of `y`. An integer modulo 0 is 0."""

def reshape(x: ArrayLike, /, shape: Shape) -> Array:
    """The same elements in row-major order, in a new shape. One extent may be -1, for whatever is left."""

def rint(x: ArrayLike, /) -> Array:
    """The nearest integer as a float; of two, the even one."""

def round(x: ArrayLike, /, decimals: Integer = 0) -> Array:
    """`rint(x * 10**decimals) / 10**decimals`, in the dtype of `x`."""

def rsqrt(x: ArrayLike, /) -> Array:
    """`1 / sqrt(x)`."""

def sign(x: ArrayLike, /) -> Array:
    """`x / abs(x)`, and 0 at 0."""

def signbit(x: ArrayLike, /) -> Array:
    """Whether the sign bit is set, as it is in -0.0."""

def sin(x: ArrayLike, /) -> Array:
    """The sine."""

def sinh(x: ArrayLike, /) -> Array:
    """The hyperbolic sine."""

def sort(
    x: ArrayLike,
    /,
    axis: Integer | None = -1,
    kind: str | None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> Array:
    """The elements in order along `axis`. NaN comes last, and the sort is stable whatever `kind` and `stable` say."""

def sqrt(x: ArrayLike, /) -> Array:
    """The square root; of a complex number, the one with a non-negative real part."""

def square(x: ArrayLike, /) -> Array:
    """`x * x`."""

def squeeze(x: ArrayLike, /, axis: Axes | None = None) -> Array:
    """`x` without the given axes of extent 1, by default all of them."""

def std(
    x: ArrayLike,
    /,
    axis: Axes | None = None,
    dtype: DTypeLike | None = None,
    *,
    ddof: float = 0,
    keepdims: bool = False,
    correction: float | None = None,
) -> Array:
    """The square root of `var`. Like `abs`, it has slope 0 where it is 0."""

def subtract(x: ArrayLike, y: ArrayLike, /) -> Array:
    """`x - y`."""

def sum(x: ArrayLike, /, axis: Axes | None = None, dtype: DTypeLike | None = None, *, keepdims: bool = False) -> Array:
    """The sum over `axis`: one axis, several, or by default all."""

def swapaxes(x: ArrayLike, /, axis1: Integer, axis2: Integer) -> Array:
    """`x` with two axes exchanged."""

def take(x: ArrayLike, /, indices: ArrayLike, axis: Integer | None = None) -> Array:
    """The slices at `indices` along `axis`, by default of the flattened array. One out of range raises IndexError."""

def take_along_axis(x: ArrayLike, /, indices: ArrayLike, axis: Integer | None = -1) -> Array:
    """From each line along `axis`, the elements at that line of `indices`. The result is dense."""

def tan(x: ArrayLike, /) -> Array:
    """The tangent."""

def tanh(x: ArrayLike, /) -> Array:
    """The hyperbolic tangent."""

def tensordot(x: ArrayLike, y: ArrayLike, /, axes: Integer | Sequence[Axes] = 2) -> Array:
    """The sum of products over the last `axes` of `x` and the first of `y`, or over two lists of axes."""

def tile(x: ArrayLike, /, reps: Shape) -> Array:
    """`x` repeated so many times along each axis."""

def trace(
    x: ArrayLike, /, offset: Integer = 0, axis1: Integer = 0, axis2: Integer = 1, dtype: DTypeLike | None = None
) -> Array:
    """The sum of a diagonal."""

def transpose(x: ArrayLike, /, axes: Axes | None = None) -> Array:
    """`x` with its axes in the given order, by default reversed. A sparse array keeps its format."""

def trunc(x: ArrayLike, /) -> Array:
    """`x` without its fraction."""

def var(
    x: ArrayLike,
    /,
    axis: Axes | None = None,
    dtype: DTypeLike | None = None,
    *,
    ddof: float = 0,
    keepdims: bool = False,
    correction: float | None = None,
) -> Array:
    """The sum of `abs(x - mean) ** 2` over `axis`, divided by the number of elements less `ddof`."""

def vdot(x: ArrayLike, y: ArrayLike, /) -> Array:
    """The sum of `conj(x) * y` over all elements."""

def where(condition: ArrayLike, x: ArrayLike, y: ArrayLike, /) -> Array:
    """`x` where the condition holds and `y` elsewhere. What is not chosen adds nothing to any derivative."""

def zeros(shape: Shape, dtype: DTypeLike | None = None) -> Array:
    """An array of zeros, by default float64."""

def zeros_like(x: ArrayLike, /, dtype: DTypeLike | None = None, *, shape: Shape | None = None) -> Array:
    """Zeros, by default with the shape and dtype of `x`. Those of a sparse array lie on its pattern."""

absolute = abs
arccos = acos
arccosh = acosh
arcsin = asin
arcsinh = asinh
arctan = atan
arctan2 = atan2
arctanh = atanh
around = round
bitwise_not = bitwise_invert
conjugate = conj
degrees = rad2deg
invert = bitwise_invert
left_shift = bitwise_left_shift
mod = remainder
power = pow
radians = deg2rad
right_shift = bitwise_right_shift
true_divide = divide
