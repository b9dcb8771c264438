"""The exact elementwise primitives: arithmetic, comparisons, bits, conversions and the parts of complex numbers.

Complex numbers are pairs under the real inner product, so the conjugate appears in the transposes of the
products and nowhere else.
"""

from collections.abc import Sequence

import numpy as np

from opsdialect.dialects.prim.boundary import constant
from opsdialect.dialects.prim.elementwise import ZERO, Derivative, Elementwise, linear, slopes, total
from opsdialect.dialects.prim.markers import as_root, stop_gradient
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import BOOL, DType
from opsdialect.ir.families import Index
from opsdialect.ir.graph import Kind, Node, Value
from opsdialect.ir.primitive import Growth, Tangents

ANY, NUMBERS, REALS, INEXACT = "biufc", "iufc", "iuf", "fc"


def _is(x: Value, number: int) -> bool:
    return x.known is not None and bool(x.known == number)


def _unchanged(node: Node, cotangent: Value, position: int) -> Value:
    """Autodiff converts every cotangent to its operand's dtype, which is all that some transposes need."""
    return cotangent


# Sums


def _without_zero(x: Value, y: Value) -> Value | None:
    if not dtypes.is_integer(x.dtype):
        return None  # -0.0 + 0.0 is not -0.0
    if _is_offset(y) and (inner := x.made_by(add)) and _is_offset(inner.operands[1]):
        return inner.operands[0] + (inner.operands[1] + y)  # so that views of views share their reads
    return x if _is(y, 0) else y if _is(x, 0) else None


def _is_offset(x: Value) -> bool:
    return x.known is not None and x.kind is Kind.SCALAR and x.dtype == dtypes.INT64


def _as_sum(x: Value, y: Value) -> Value | None:
    return x + -y if _is_offset(y) else x if dtypes.is_integer(x.dtype) and _is(y, 0) else None


def _difference(node: Node, tangents: Tangents) -> Value | None:
    left, right = tangents
    return left if right is None else -right if left is None else left - right


add: Elementwise = Elementwise(
    "add",
    2,
    NUMBERS,
    Derivative(lambda _, tangents: total(tangents), _unchanged),
    fold=np.add,
    identities=_without_zero,
)
subtract = Elementwise(
    "subtract",
    2,
    NUMBERS,
    Derivative(_difference, lambda node, cotangent, position: -cotangent if position else cotangent),
    fold=np.subtract,
    identities=_as_sum,
)
negative: Elementwise = Elementwise(
    "negative",
    1,
    NUMBERS,
    linear(lambda node, cotangent, position: -cotangent),
    fold=np.negative,
    identities=lambda x: node.operands[0] if (node := x.made_by(negative)) else None,
)


# Products


def _without_unit_factor(x: Value, y: Value) -> Value | None:
    for factor, other in ((x, y), (y, x)):
        if _is(factor, 1) and not dtypes.is_complex(factor.dtype):
            return other
    return None


def _transpose_product(node: Node, cotangent: Value, position: int) -> Value:
    return node.primitive(cotangent, conj(node.operands[1 - position]))


def _plain_products(node: Node, tangents: Tangents) -> Value | None:
    (x, y), (dx, dy) = node.operands, tangents
    return total([None if dx is None else product(dx, y), None if dy is None else product(x, dy)])


def _square_of_modulus(x: Value) -> Value | None:
    """It is smooth at zero, though the modulus is not."""
    if node := x.made_by(root):
        return node.operands[0]
    if node := x.made_by(as_root):
        return node.operands[1]
    if node := x.made_by(abs_):
        (z,) = node.operands
        return square(real(z)) + square(imag(z)) if dtypes.is_complex(z.dtype) else square(z)
    return None


multiply = Elementwise(
    "multiply",
    2,
    NUMBERS,
    slopes(lambda _, x, y: y, lambda _, x, y: x),
    mixed=True,
    fold=np.multiply,
    identities=lambda x, y: square(x) if x is y else _without_unit_factor(x, y),
)

scale = Elementwise(
    "scale",
    2,
    INEXACT,
    slopes(lambda _, x, y: y, lambda _, x, y: x, transpose=_transpose_product),
    mixed=True,
    cost=2,
    identities=_without_unit_factor,
)
"""Tangent times slope: a product in which an exact zero in either factor gives zero, even against inf or NaN."""


class _Product(Elementwise):
    """A term of a matrix product. Its derivatives are plain IEEE products, and it is never stored."""

    growth = Growth.GROWS


product: Elementwise = _Product("product", 2, NUMBERS, Derivative(_plain_products, _transpose_product), mixed=True)
square: Elementwise = Elementwise(
    "square", 1, NUMBERS, slopes(lambda _, x: 2 * x), fold=np.square, identities=_square_of_modulus
)


# Quotients


def _divisor_slope_tangent(node: Node, tangents: Tangents) -> Value | None:
    y, (dq, _, dy) = node.operands[2], tangents
    return total([None if dq is None else scale(dq, -1 / y), None if dy is None else scale(dy, -node.result / y)])


def _remainder_tangent(node: Node, tangents: Tangents) -> Value | None:
    dx, dy = tangents
    return total([dx, None if dy is None else scale(dy, -floor_divide(*node.operands))])


divisor_slope = Elementwise(
    "divisor_slope",
    3,
    INEXACT,
    Derivative(_divisor_slope_tangent),
    mixed=True,
    cost=4,
    identities=lambda q, x, y: -q / y if x.known is not None and abs(x.known) >= 1 else None,
)
"""`-q / y`, given `q = x / y`, `x` and `y`. The dividend serves only to restore the digits of a subnormal `q`."""

divide = Elementwise(
    "divide", 2, INEXACT, slopes(lambda q, x, y: 1 / y, divisor_slope), mixed=True, cost=4, fold=np.divide
)
floor_divide = Elementwise("floor_divide", 2, REALS, ZERO, cost=20, fold=np.floor_divide)
remainder = Elementwise("remainder", 2, REALS, Derivative(_remainder_tangent), cost=20, fold=np.remainder)
floor = Elementwise("floor", 1, "f", ZERO)
rint = Elementwise("rint", 1, "f", ZERO)


# Moduli


def _radial_part(node: Node, tangents: Tangents) -> Value:
    return real(scale(tangents[0], conj(sign(node.operands[0]))))


def _turn(node: Node, tangents: Tangents) -> Value | None:
    (z,), direction = node.operands, node.result
    if not dtypes.is_complex(z.dtype):
        return None
    turn = scale(imag(scale(tangents[0], conj(direction))), where(abs(z) == 0, 0, 1 / abs(z)))
    return scale(turn, complex_(-imag(direction), real(direction)))


abs_ = Elementwise("abs", 1, NUMBERS, Derivative(_radial_part), result=dtypes.real_part, cost=3)
sign = Elementwise("sign", 1, NUMBERS, Derivative(_turn), cost=3)
copysign: Elementwise = Elementwise("copysign", 2, "f", slopes(lambda _, x, y: sign(x) * copysign(1, y), None))
nextafter = Elementwise(
    "nextafter", 2, "f", slopes(lambda _, x, y: constant(1, x.dtype, x.kind), None), cost=8, keeps_bits=True
)

root = Elementwise("root", 1, "f", slopes(lambda r, _: where(r == 0, 0, 0.5 / r)), cost=4, fold=np.sqrt)
"""The square root of a sum of squares. Like `abs`, it has slope 0 at 0."""


# Comparisons and choices


def _equals_itself(x: Value, y: Value) -> Value | None:
    return constant(True, BOOL, x.kind) if x is y and dtypes.is_integer(x.dtype) else None


def _zero_for_none(tangents: Tangents) -> list[Value | int]:
    return [0 if tangent is None else tangent for tangent in tangents]


def _to_the_chosen(node: Node, cotangent: Value, position: int) -> Value:
    return where(node.operands[0], *((cotangent, 0) if position == 1 else (0, cotangent)))


equal = Elementwise("equal", 2, ANY, ZERO, result=BOOL, fold=np.equal, identities=_equals_itself)
not_equal = Elementwise("not_equal", 2, ANY, ZERO, result=BOOL, fold=np.not_equal)
less = Elementwise("less", 2, "biuf", ZERO, result=BOOL, fold=np.less)
less_equal = Elementwise("less_equal", 2, "biuf", ZERO, result=BOOL, fold=np.less_equal)
greater = Elementwise("greater", 2, "biuf", ZERO, result=BOOL, fold=np.greater)
greater_equal = Elementwise("greater_equal", 2, "biuf", ZERO, result=BOOL, fold=np.greater_equal)

where: Elementwise = Elementwise(
    "where",
    3,
    ANY,
    Derivative(lambda node, tangents: where(node.operands[0], *_zero_for_none(tangents[1:])), _to_the_chosen),
    conditions=1,
    keeps_bits=True,
    identities=lambda condition, x, y: None if condition.known is None else x if condition.known else y,
)
where.only_moves = True

pass_nan = Elementwise(
    "pass_nan",
    2,
    INEXACT,
    linear(lambda node, cotangent, position: node.reapply(cotangent, node.operands[1])),
    identities=lambda x, y: x if x is y else None,
)
"""`x`, but `y` where that is NaN and `x` is not zero. It is `scale` for a slope that is 1 or NaN, at less cost."""


def showing_nan(x: Value) -> Value:
    """`x`, with the slope NaN where it is NaN. It is for a branch that a NaN takes only by failing a comparison."""
    return pass_nan(x, stop_gradient(x)) if dtypes.is_inexact(x.dtype) else x


def _share(winner: Value, x: Value, other: Value) -> Value:
    """Ties share the gradient equally. A NaN has no winner, and leaves no slope known."""
    lost = where(winner != winner, np.nan, constant(0, x.dtype))
    return where(x == winner, where(x == other, 0.5, constant(1, x.dtype)), lost)


_SHARES = slopes(_share, lambda winner, x, y: _share(winner, y, x))
maximum = Elementwise("maximum", 2, "biuf", _SHARES, fold=np.maximum)
minimum = Elementwise("minimum", 2, "biuf", _SHARES, fold=np.minimum)

bitwise_and = Elementwise("bitwise_and", 2, "biu", ZERO, fold=np.bitwise_and)
bitwise_or = Elementwise("bitwise_or", 2, "biu", ZERO, fold=np.bitwise_or)
bitwise_xor = Elementwise("bitwise_xor", 2, "biu", ZERO, fold=np.bitwise_xor)
bitwise_left_shift = Elementwise("bitwise_left_shift", 2, "iu", ZERO, fold=np.left_shift)
bitwise_right_shift = Elementwise("bitwise_right_shift", 2, "iu", ZERO, fold=np.right_shift)
bitwise_invert = Elementwise("bitwise_invert", 1, "biu", ZERO, fold=np.invert)


# Conversions and parts


def _converted_already(x: Value, *, dtype: DType) -> Value | None:
    if x.dtype == dtype:
        return x
    if dtypes.is_complex(x.dtype) and dtypes.kind(dtype) not in "bc":
        return convert(real(x), dtype=dtype)
    if x.known is None or (dtypes.is_inexact(x.dtype) and dtypes.is_integer(dtype)):
        return None
    with np.errstate(over="ignore"):
        return constant(x.known.astype(dtype), dtype, x.kind)


def _real_already(x: Value, undone: Elementwise) -> Value | None:
    """`x` if it is real, and its first operand if `undone` made it."""
    if node := x.made_by(undone):
        return node.operands[0]
    return None if dtypes.is_complex(x.dtype) else x


convert = Elementwise(
    "convert",
    1,
    ANY,
    linear(_unchanged),
    result=lambda _, dtype: dtypes.canonical(dtype),
    keeps_bits=True,
    identities=_converted_already,
)
"""NumPy's `astype`, but a float that an integer type cannot hold saturates, and NaN becomes 0."""


class _Copy(Elementwise):
    """`x` in memory of its own, for a result that would otherwise share some, or for a better layout."""

    def element(self, node: Node, index: Index, operands: Sequence[Value]) -> Value:
        return operands[0]


copy = _Copy("copy", 1, ANY, linear(_unchanged), cost=2, result=lambda dtype, serial: dtype, keeps_bits=True)

real = Elementwise(
    "real",
    1,
    INEXACT,
    linear(_unchanged),
    result=dtypes.real_part,
    cost=0,
    identities=lambda x: _real_already(x, complex_),
)
imag = Elementwise(
    "imag",
    1,
    "c",
    linear(lambda node, cotangent, position: complex_(0, cotangent)),
    result=dtypes.real_part,
    cost=0,
    identities=lambda x: node.operands[1] if (node := x.made_by(complex_)) else None,
)


class _Conjugate(Elementwise):
    def conjugates(self, node: Node) -> bool:
        return True


conj: Elementwise = _Conjugate(
    "conj",
    1,
    INEXACT,
    linear(lambda node, cotangent, position: conj(cotangent)),
    identities=lambda x: _real_already(x, conj),
)
complex_: Elementwise = Elementwise(
    "complex",
    2,
    "f",
    Derivative(
        lambda node, tangents: complex_(*_zero_for_none(tangents)),
        lambda node, cotangent, position: imag(cotangent) if position else real(cotangent),
    ),
    result=dtypes.complex_of,
    cost=0,
)
