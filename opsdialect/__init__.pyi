# tools/document_api.py writes this file from the module and the declarations of its ops.
"""A differentiable compiler for dense, sparse and complex tensor programs."""

from typing import Any

from opsdialect import linalg, nn, random, sparse
from opsdialect._arrays.device_array import DeviceArray
from opsdialect._arrays.sparse_array import SparseArray
from opsdialect._frontend.batching import hessian, jacobian, vmap
from opsdialect._frontend.control import checkpoint, cond, custom_vjp, fori_loop, scan, while_loop
from opsdialect._frontend.derivatives import grad, hvp, jvp, stop_gradient, value_and_grad, vjp
from opsdialect._frontend.jit import jit
from opsdialect._frontend.load import load
from opsdialect._functions.arrays import arange, concat, einsum, full, pad, roll, split, stack
from opsdialect._functions.construct import asarray, at
from opsdialect._functions.elementwise import clip
from opsdialect.ir.errors import ConvergenceError
from opsdialect.runtime.native.library import set_num_threads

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
    "custom_vjp",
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
    "ones",
    "ones_like",
    "outer",
    "pad",
    "permute_dims",
    "positive",
    "pow",
    "power",
    "prod",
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

def abs(x: Any, /) -> Any:
    """The modulus. Its slope is `sign(x)`, so 0 at 0."""

def acos(x: Any, /) -> Any:
    """The inverse cosine."""

def acosh(x: Any, /) -> Any:
    """The inverse hyperbolic cosine."""

def add(x: Any, y: Any, /) -> Any:
    """`x + y`."""

def all(x: Any, /, axis: Any = None, *, keepdims: bool = False) -> Any:
    """Whether no element over `axis` is zero."""

def angle(z: Any, /, deg: bool = False) -> Any:
    """The argument of a complex number, in radians or degrees. Its slope at 0 is 0."""

def any(x: Any, /, axis: Any = None, *, keepdims: bool = False) -> Any:
    """Whether some element over `axis` is not zero."""

def argmax(x: Any, /, axis: Any = None, *, keepdims: bool = False) -> Any:
    """The index of the first NaN, or else of the first largest element; by default in the flattened array."""

def argmin(x: Any, /, axis: Any = None, *, keepdims: bool = False) -> Any:
    """The index of the first NaN, or else of the first smallest element; by default in the flattened array."""

def argsort(x: Any, /, axis: Any = -1, kind: Any = None, *, stable: Any = None, descending: bool = False) -> Any:
    """The indices that sort `x` along `axis`. NaN comes last, and equal elements always keep their order."""

def asin(x: Any, /) -> Any:
    """The inverse sine."""

def asinh(x: Any, /) -> Any:
    """The inverse hyperbolic sine."""

def astype(x: Any, /, dtype: Any) -> Any:
    """`x` converted to `dtype`. A float that an integer type cannot hold saturates, and NaN becomes 0."""

def atan(x: Any, /) -> Any:
    """The inverse tangent."""

def atan2(y: Any, x: Any, /) -> Any:
    """The angle of the point `(x, y)`, from -pi to pi. Its slopes at the origin are 0."""

def atanh(x: Any, /) -> Any:
    """The inverse hyperbolic tangent."""

def bitwise_and(x: Any, y: Any, /) -> Any:
    """`x & y`."""

def bitwise_invert(x: Any, /) -> Any:
    """`~x`."""

def bitwise_left_shift(x: Any, y: Any, /) -> Any:
    """`x << y`. A count that is negative, or not below the width, shifts every bit out."""

def bitwise_or(x: Any, y: Any, /) -> Any:
    """`x | y`."""

def bitwise_right_shift(x: Any, y: Any, /) -> Any:
    """`x >> y`, keeping the sign. A count that is negative, or not below the width, shifts every bit out."""

def bitwise_xor(x: Any, y: Any, /) -> Any:
    """`x ^ y`."""

def broadcast_to(x: Any, /, shape: Any) -> Any:
    """`x` repeated along new leading axes, and along those of extent 1."""

def cbrt(x: Any, /) -> Any:
    """The real cube root."""

def ceil(x: Any, /) -> Any:
    """The smallest integer not below `x`."""

def conj(x: Any, /) -> Any:
    """The complex conjugate."""

def copysign(x: Any, y: Any, /) -> Any:
    """The size of `x` with the sign of `y`."""

def cos(x: Any, /) -> Any:
    """The cosine."""

def cosh(x: Any, /) -> Any:
    """The hyperbolic cosine."""

def cumprod(x: Any, /, axis: Any = None, dtype: Any = None) -> Any:
    """The running product along `axis`, by default of the flattened array. A sparse array keeps its entries."""

def cumsum(x: Any, /, axis: Any = None, dtype: Any = None) -> Any:
    """The running sum along `axis`, by default of the flattened array."""

def deg2rad(x: Any, /) -> Any:
    """Degrees as radians."""

def diagonal(x: Any, /, offset: Any = 0, axis1: Any = 0, axis2: Any = 1) -> Any:
    """The elements `x[i, i + offset]` on two axes, as a new last axis.

    That of a sparse matrix is a dense vector, as in SciPy. With more axes it stays sparse.
    """

def divide(x: Any, y: Any, /) -> Any:
    """`x / y`, a true division even by a scalar."""

def divmod(x: Any, y: Any, /) -> Any:
    """`x // y` and `x % y`."""

def equal(x: Any, y: Any, /) -> Any:
    """`x == y`."""

def erf(x: Any, /) -> Any:
    """The error function."""

def erfc(x: Any, /) -> Any:
    """`1 - erf(x)`, accurate where it is small."""

def exp(x: Any, /) -> Any:
    """`e ** x`."""

def exp2(x: Any, /) -> Any:
    """`2 ** x`."""

def expand_dims(x: Any, /, axis: Any = 0) -> Any:
    """`x` with new axes of extent 1, at the given places in the result."""

def expm1(x: Any, /) -> Any:
    """`exp(x) - 1`, accurate near 0."""

def eye(N: Any, M: Any = None, k: Any = 0, dtype: Any = None) -> Any:
    """An `N` by `M` matrix with ones on the diagonal `k`, by default square and float64."""

def flip(x: Any, /, axis: Any = None) -> Any:
    """`x` reversed along the given axes, by default all."""

def floor(x: Any, /) -> Any:
    """The largest integer not above `x`."""

def floor_divide(x: Any, y: Any, /) -> Any:
    """`x // y`. An integer divided by 0 gives 0."""

def fmod(x: Any, y: Any, /) -> Any:
    """The remainder of a truncated division, exactly, with the sign of `x`. An integer modulo 0 is 0."""

def full_like(x: Any, /, fill_value: Any, dtype: Any = None, *, shape: Any = None) -> Any:
    """An array filled with `fill_value`, by default with the shape and dtype of `x`."""

def greater(x: Any, y: Any, /) -> Any:
    """`x > y`."""

def greater_equal(x: Any, y: Any, /) -> Any:
    """`x >= y`."""

def hypot(x: Any, y: Any, /) -> Any:
    """`sqrt(x**2 + y**2)`, without overflow or underflow on the way. Its slopes at the origin are 0."""

def imag(x: Any, /) -> Any:
    """The imaginary part."""

def isfinite(x: Any, /) -> Any:
    """Whether `x` is neither infinite nor NaN."""

def isinf(x: Any, /) -> Any:
    """Whether `x`, or either of its parts, is infinite."""

def isnan(x: Any, /) -> Any:
    """Whether `x`, or either of its parts, is NaN."""

def less(x: Any, y: Any, /) -> Any:
    """`x < y`."""

def less_equal(x: Any, y: Any, /) -> Any:
    """`x <= y`."""

def linspace(start: Any, stop: Any, num: Any = 50, endpoint: bool = True, *, dtype: Any = None, axis: Any = 0) -> Any:
    """`num` evenly spaced numbers from `start` to `stop`. For arrays of those, they run along a new axis."""

def log(x: Any, /) -> Any:
    """The natural logarithm."""

def log10(x: Any, /) -> Any:
    """The logarithm to base 10."""

def log1p(x: Any, /) -> Any:
    """`log(1 + x)`, accurate near 0."""

def log2(x: Any, /) -> Any:
    """The logarithm to base 2."""

def logaddexp(x: Any, y: Any, /) -> Any:
    """`log(exp(x) + exp(y))`, without overflow, and accurate near 0 too."""

def logical_and(x: Any, y: Any, /) -> Any:
    """Whether neither is zero."""

def logical_not(x: Any, /) -> Any:
    """Whether `x` is zero."""

def logical_or(x: Any, y: Any, /) -> Any:
    """Whether either is not zero."""

def logical_xor(x: Any, y: Any, /) -> Any:
    """Whether exactly one is not zero."""

def logsumexp(x: Any, /, axis: Any = None, *, keepdims: bool = False) -> Any:
    """`log(sum(exp(x)))` over `axis`, without overflow, and accurate when one element dominates."""

def matmul(x: Any, y: Any, /) -> Any:
    """`x @ y`, with NumPy's batches and vectors. The result is sparse if both operands are, and otherwise dense."""

def matrix_transpose(x: Any, /) -> Any:
    """Each matrix of a batch transposed."""

def max(x: Any, /, axis: Any = None, *, keepdims: bool = False) -> Any:
    """The largest element over `axis`, or NaN if there is one. Ties share the gradient equally."""

def maximum(x: Any, y: Any, /) -> Any:
    """The larger, or NaN if either is. Ties share the gradient equally."""

def mean(x: Any, /, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    """The mean over `axis`. That of integers is float64."""

def min(x: Any, /, axis: Any = None, *, keepdims: bool = False) -> Any:
    """The smallest element over `axis`, or NaN if there is one. Ties share the gradient equally."""

def minimum(x: Any, y: Any, /) -> Any:
    """The smaller, or NaN if either is. Ties share the gradient equally."""

def multiply(x: Any, y: Any, /) -> Any:
    """`x * y`. A real factor scales each part of a complex one."""

def nan_to_num(x: Any, /, *, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    """`x` with numbers in place of NaN and the infinities; for those, by default, the ends of the dtype's range."""

def negative(x: Any, /) -> Any:
    """`-x`."""

def nextafter(x: Any, y: Any, /) -> Any:
    """The float next to `x` in the direction of `y`. Its slope is 1 for `x` and 0 for `y`."""

def not_equal(x: Any, y: Any, /) -> Any:
    """`x != y`."""

def ones(shape: Any, dtype: Any = None) -> Any:
    """An array of ones, by default float64."""

def ones_like(x: Any, /, dtype: Any = None, *, shape: Any = None) -> Any:
    """Ones, by default with the shape and dtype of `x`."""

def outer(x: Any, y: Any, /) -> Any:
    """The matrix of all products of an element of `x` and one of `y`."""

def permute_dims(x: Any, /, axes: Any = None) -> Any:
    """`x` with its axes in the given order, as `transpose` gives it."""

def positive(x: Any, /) -> Any:
    """`+x`."""

def pow(x: Any, y: Any, /) -> Any:
    """`x ** y`. An integer to a negative integer power raises ValueError."""

def prod(x: Any, /, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    """The product over `axis`. Its derivatives of every order are right at zeros too."""

def rad2deg(x: Any, /) -> Any:
    """Radians as degrees."""

def real(x: Any, /) -> Any:
    """The real part."""

def reciprocal(x: Any, /) -> Any:
    """`1 / x`. That of an integer is truncated, and 0 at 0."""

def remainder(x: Any, y: Any, /) -> Any:
    """`x % y`, exactly, with the sign of `y`. An integer modulo 0 is 0."""

def reshape(x: Any, /, shape: Any) -> Any:
    """The same elements in row-major order, in a new shape. One extent may be -1, for whatever is left."""

def rint(x: Any, /) -> Any:
    """The nearest integer as a float; of two, the even one."""

def round(x: Any, /, decimals: Any = 0) -> Any:
    """`rint(x * 10**decimals) / 10**decimals`, in the dtype of `x`."""

def rsqrt(x: Any, /) -> Any:
    """`1 / sqrt(x)`."""

def sign(x: Any, /) -> Any:
    """`x / abs(x)`, and 0 at 0."""

def signbit(x: Any, /) -> Any:
    """Whether the sign bit is set, as it is in -0.0."""

def sin(x: Any, /) -> Any:
    """The sine."""

def sinh(x: Any, /) -> Any:
    """The hyperbolic sine."""

def sort(x: Any, /, axis: Any = -1, kind: Any = None, *, stable: Any = None, descending: bool = False) -> Any:
    """The elements in order along `axis`. NaN comes last, and the sort is stable whatever `kind` and `stable` say."""

def sqrt(x: Any, /) -> Any:
    """The square root; of a complex number, the one with a non-negative real part."""

def square(x: Any, /) -> Any:
    """`x * x`."""

def squeeze(x: Any, /, axis: Any = None) -> Any:
    """`x` without the given axes of extent 1, by default all of them."""

def std(
    x: Any, /, axis: Any = None, dtype: Any = None, *, ddof: Any = 0, keepdims: bool = False, correction: Any = None
) -> Any:
    """The square root of `var`. Like `abs`, it has slope 0 where it is 0."""

def subtract(x: Any, y: Any, /) -> Any:
    """`x - y`."""

def sum(x: Any, /, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    """The sum over `axis`: one axis, several, or by default all."""

def swapaxes(x: Any, /, axis1: Any, axis2: Any) -> Any:
    """`x` with two axes exchanged."""

def take(x: Any, /, indices: Any, axis: Any = None) -> Any:
    """The slices at `indices` along `axis`, by default of the flattened array. One out of range raises IndexError."""

def take_along_axis(x: Any, /, indices: Any, axis: Any = -1) -> Any:
    """From each line along `axis`, the elements at that line of `indices`. The result is dense."""

def tan(x: Any, /) -> Any:
    """The tangent."""

def tanh(x: Any, /) -> Any:
    """The hyperbolic tangent."""

def tensordot(x: Any, y: Any, /, axes: Any = 2) -> Any:
    """The sum of products over the last `axes` of `x` and the first of `y`, or over two lists of axes."""

def tile(x: Any, /, reps: Any) -> Any:
    """`x` repeated so many times along each axis."""

def trace(x: Any, /, offset: Any = 0, axis1: Any = 0, axis2: Any = 1, dtype: Any = None) -> Any:
    """The sum of a diagonal."""

def transpose(x: Any, /, axes: Any = None) -> Any:
    """`x` with its axes in the given order, by default reversed. A sparse array keeps its format."""

def trunc(x: Any, /) -> Any:
    """`x` without its fraction."""

def var(
    x: Any, /, axis: Any = None, dtype: Any = None, *, ddof: Any = 0, keepdims: bool = False, correction: Any = None
) -> Any:
    """The sum of `abs(x - mean) ** 2` over `axis`, divided by the number of elements less `ddof`."""

def vdot(x: Any, y: Any, /) -> Any:
    """The sum of `conj(x) * y` over all elements."""

def where(condition: Any, x: Any, y: Any, /) -> Any:
    """`x` where the condition holds and `y` elsewhere. What is not chosen adds nothing to any derivative."""

def zeros(shape: Any, dtype: Any = None) -> Any:
    """An array of zeros, by default float64."""

def zeros_like(x: Any, /, dtype: Any = None, *, shape: Any = None) -> Any:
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
