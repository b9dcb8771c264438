"""The exact elementwise primitives: arithmetic, comparisons, bits, conversions and the parts of complex numbers.

Complex numbers are pairs under the real inner product, so the conjugate appears in the transposes of the
products and nowhere else.
"""

import numpy as np

from opsdialect.dialects.prim.boundary import as_root, constant, stop_gradient
from opsdialect.dialects.prim.elementwise import Elementwise, total
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import BOOL, DType
from opsdialect.ir.graph import Node, Tangents, Value

ANY, NUMBERS, REALS, INEXACT = "biufc", "iufc", "iuf", "fc"


def _is(x: Value, number: int) -> bool:
    return x.known is not None and bool(x.known == number)


# Sums

add = Elementwise("add", 2, NUMBERS, fold=np.add)
subtract = Elementwise("subtract", 2, NUMBERS, fold=np.subtract)
negative = Elementwise("negative", 1, NUMBERS, fold=np.negative)

add.differentiates(lambda node, tangents: total(tangents))
add.transposes(lambda node, cotangent, position: cotangent)
subtract.transposes(lambda node, cotangent, position: -cotangent if position else cotangent)
negative.transposes(lambda node, cotangent, position: -cotangent)
negative.simplifies(lambda x: node.operands[0] if (node := x.made_by(negative)) else None)
subtract.simplifies(lambda x, y: x if dtypes.is_integer(x.dtype) and _is(y, 0) else None)


@add.simplifies
def _(x: Value, y: Value) -> Value | None:
    if not dtypes.is_integer(x.dtype):
        return None  # -0.0 + 0.0 is not -0.0
    return x if _is(y, 0) else y if _is(x, 0) else None


@subtract.differentiates
def _(node: Node, tangents: Tangents) -> Value | None:
    left, right = tangents
    return left if right is None else -right if left is None else left - right


# Products

multiply = Elementwise(
    "multiply", 2, NUMBERS, mixed=True, fold=np.multiply, slopes=[lambda _, x, y: y, lambda _, x, y: x]
)

scale = Elementwise("scale", 2, INEXACT, mixed=True, cost=2, slopes=[lambda _, x, y: y, lambda _, x, y: x])
"""Tangent times slope: a product in which an exact zero in either factor gives zero, even against inf or NaN."""

product = Elementwise("product", 2, NUMBERS, mixed=True)
"""A term of a matrix product. Its derivatives are plain IEEE products, and it is never stored."""

square = Elementwise("square", 1, NUMBERS, fold=np.square, slopes=[lambda _, x: 2 * x])

divisor_slope = Elementwise("divisor_slope", 3, INEXACT, mixed=True, cost=4)
"""`-q / y`, given `q = x / y`, `x` and `y`. The dividend serves only to restore the digits of a subnormal `q`."""

divide = Elementwise(
    "divide", 2, INEXACT, mixed=True, cost=4, fold=np.divide, slopes=[lambda q, x, y: 1 / y, divisor_slope]
)


@divisor_slope.simplifies
def _(q: Value, x: Value, y: Value) -> Value | None:
    return -q / y if x.known is not None and abs(x.known) >= 1 else None


@divisor_slope.differentiates
def _(node: Node, tangents: Tangents) -> Value | None:
    y, (dq, _, dy) = node.operands[2], tangents
    return total([None if dq is None else scale(dq, -1 / y), None if dy is None else scale(dy, -node.result / y)])


def _without_unit_factor(x: Value, y: Value) -> Value | None:
    for factor, other in ((x, y), (y, x)):
        if _is(factor, 1) and not dtypes.is_complex(factor.dtype):
            return other
    return None


@product.differentiates
def _(node: Node, tangents: Tangents) -> Value | None:
    (x, y), (dx, dy) = node.operands, tangents
    return total([None if dx is None else product(dx, y), None if dy is None else product(x, dy)])


def _transpose_product(node: Node, cotangent: Value, position: int) -> Value:
    return node.primitive(cotangent, conj(node.operands[1 - position]))


scale.transposes(_transpose_product)
product.transposes(_transpose_product)
scale.simplifies(_without_unit_factor)
multiply.simplifies(lambda x, y: square(x) if x is y else _without_unit_factor(x, y))


@square.simplifies
def _(x: Value) -> Value | None:
    """The square of a modulus is smooth at zero, though the modulus is not."""
    if node := x.made_by(root):
        return node.operands[0]
    if node := x.made_by(as_root):
        return node.operands[1]
    if node := x.made_by(abs_):
        (z,) = node.operands
        return square(real(z)) + square(imag(z)) if dtypes.is_complex(z.dtype) else square(z)
    return None


# Quotients

floor_divide = Elementwise("floor_divide", 2, REALS, cost=20, fold=np.floor_divide)
remainder = Elementwise("remainder", 2, REALS, cost=20, fold=np.remainder)
floor = Elementwise("floor", 1, "f")
rint = Elementwise("rint", 1, "f")


@remainder.differentiates
def _(node: Node, tangents: Tangents) -> Value | None:
    dx, dy = tangents
    return total([dx, None if dy is None else scale(dy, -floor_divide(*node.operands))])


# Moduli

abs_ = Elementwise("abs", 1, NUMBERS, result=dtypes.real_part, cost=3)
sign = Elementwise("sign", 1, NUMBERS, cost=3)
copysign: Elementwise = Elementwise("copysign", 2, "f", slopes=[lambda _, x, y: sign(x) * copysign(1, y)])
nextafter = Elementwise("nextafter", 2, "f", cost=8, slopes=[lambda _, x, y: constant(1, x.dtype, x.kind)])

root = Elementwise("root", 1, "f", cost=4, fold=np.sqrt, slopes=[lambda r, _: where(r == 0, 0, 0.5 / r)])
"""The square root of a sum of squares. Like `abs`, it has slope 0 at 0."""


@abs_.differentiates
def _(node: Node, tangents: Tangents) -> Value:
    return real(scale(tangents[0], conj(sign(node.operands[0]))))


@sign.differentiates
def _(node: Node, tangents: Tangents) -> Value | None:
    (z,), direction = node.operands, node.result
    if not dtypes.is_complex(z.dtype):
        return None
    turn = scale(imag(scale(tangents[0], conj(direction))), where(abs(z) == 0, 0, 1 / abs(z)))
    return scale(turn, complex_(-imag(direction), real(direction)))


# Comparisons and choices

equal = Elementwise("equal", 2, ANY, result=BOOL, fold=np.equal)
not_equal = Elementwise("not_equal", 2, ANY, result=BOOL, fold=np.not_equal)
less = Elementwise("less", 2, "biuf", result=BOOL, fold=np.less)
less_equal = Elementwise("less_equal", 2, "biuf", result=BOOL, fold=np.less_equal)
greater = Elementwise("greater", 2, "biuf", result=BOOL, fold=np.greater)
greater_equal = Elementwise("greater_equal", 2, "biuf", result=BOOL, fold=np.greater_equal)

equal.simplifies(lambda x, y: constant(True, BOOL, x.kind) if x is y and dtypes.is_integer(x.dtype) else None)

where: Elementwise = Elementwise("where", 3, ANY, conditions=1)
where.simplifies(lambda condition, x, y: None if condition.known is None else x if condition.known else y)


@where.differentiates
def _(node: Node, tangents: Tangents) -> Value:
    return where(node.operands[0], *(0 if tangent is None else tangent for tangent in tangents[1:]))


@where.transposes
def _(node: Node, cotangent: Value, position: int) -> Value:
    return where(node.operands[0], *((cotangent, 0) if position == 1 else (0, cotangent)))


pass_nan: Elementwise = Elementwise("pass_nan", 2, INEXACT)
"""`x`, but `y` where that is NaN and `x` is not zero. It is `scale` for a slope that is 1 or NaN, at less cost."""

pass_nan.simplifies(lambda x, y: x if x is y else None)
pass_nan.transposes(lambda node, cotangent, position: pass_nan(cotangent, node.operands[1]))


def showing_nan(x: Value) -> Value:
    """`x`, with the slope NaN where it is NaN. It is for a branch that a NaN takes only by failing a comparison."""
    return pass_nan(x, stop_gradient(x)) if dtypes.is_inexact(x.dtype) else x


def _share(winner: Value, x: Value, other: Value) -> Value:
    """Ties share the gradient equally. A NaN has no winner, and leaves no slope known."""
    lost = where(winner != winner, np.nan, constant(0, x.dtype))
    return where(x == winner, where(x == other, 0.5, constant(1, x.dtype)), lost)


_SHARES = [_share, lambda winner, x, y: _share(winner, y, x)]
maximum = Elementwise("maximum", 2, "biuf", slopes=_SHARES, fold=np.maximum)
minimum = Elementwise("minimum", 2, "biuf", slopes=_SHARES, fold=np.minimum)

bitwise_and = Elementwise("bitwise_and", 2, "biu", fold=np.bitwise_and)
bitwise_or = Elementwise("bitwise_or", 2, "biu", fold=np.bitwise_or)
bitwise_xor = Elementwise("bitwise_xor", 2, "biu", fold=np.bitwise_xor)
bitwise_left_shift = Elementwise("bitwise_left_shift", 2, "iu", fold=np.left_shift)
bitwise_right_shift = Elementwise("bitwise_right_shift", 2, "iu", fold=np.right_shift)
bitwise_invert = Elementwise("bitwise_invert", 1, "biu", fold=np.invert)


# Conversions and parts

convert = Elementwise("convert", 1, ANY, result=lambda _, dtype: dtypes.canonical(dtype))
"""NumPy's `astype`, but a float that an integer type cannot hold saturates, and NaN becomes 0."""

copy = Elementwise("copy", 1, ANY, cost=2, result=lambda dtype, serial: dtype)
"""`x` in memory of its own, for a result that would otherwise share some, or for a better layout."""

real = Elementwise("real", 1, INEXACT, result=dtypes.real_part, cost=0)
imag = Elementwise("imag", 1, "c", result=dtypes.real_part, cost=0)
conj = Elementwise("conj", 1, INEXACT)
complex_ = Elementwise("complex", 2, "f", result=dtypes.complex_of, cost=0)


@convert.simplifies
def _(x: Value, *, dtype: DType) -> Value | None:
    if x.dtype == dtype:
        return x
    if dtypes.is_complex(x.dtype) and dtypes.kind(dtype) not in "bc":
        return convert(real(x), dtype=dtype)
    if x.known is None or (dtypes.is_inexact(x.dtype) and dtypes.is_integer(dtype)):
        return None
    with np.errstate(over="ignore"):
        return constant(x.known.astype(dtype), dtype, x.kind)


@real.simplifies
def _(x: Value) -> Value | None:
    if node := x.made_by(complex_):
        return node.operands[0]
    return None if dtypes.is_complex(x.dtype) else x


@conj.simplifies
def _(x: Value) -> Value | None:
    if node := x.made_by(conj):
        return node.operands[0]
    return None if dtypes.is_complex(x.dtype) else x


imag.simplifies(lambda x: node.operands[1] if (node := x.made_by(complex_)) else None)

# Autodiff converts every cotangent to its operand's dtype, which is all that these two need.
convert.transposes(lambda node, cotangent, position: cotangent)
real.transposes(lambda node, cotangent, position: cotangent)
imag.transposes(lambda node, cotangent, position: complex_(0, cotangent))
conj.transposes(lambda node, cotangent, position: conj(cotangent))
complex_.differentiates(lambda node, tangents: complex_(*(0 if tangent is None else tangent for tangent in tangents)))
complex_.transposes(lambda node, cotangent, position: imag(cotangent) if position else real(cotangent))
