"""The primitives that take an instruction or a few: sums, products, comparisons, choices and parts."""

import operator
from collections.abc import Callable

from opsdialect.lowering.builder import scalar
from opsdialect.lowering.builder.elements import Complex, Element, from_parts, parts_of
from opsdialect.lowering.builder.scalar import Scalar, constant, fma, select
from opsdialect.lowering.math.registry import routine

for _name, _kinds, _function in (
    ("add", "iuf", operator.add),
    ("subtract", "iuf", operator.sub),
    ("multiply", "iuf", operator.mul),
    ("product", "iuf", operator.mul),
    ("divide", "f", operator.truediv),
    ("negative", "iuf", operator.neg),
    ("abs", "if", abs),
    ("equal", "biuf", operator.eq),
    ("not_equal", "biuf", operator.ne),
    ("less", "biuf", operator.lt),
    ("less_equal", "biuf", operator.le),
    ("greater", "biuf", operator.gt),
    ("greater_equal", "biuf", operator.ge),
    ("bitwise_and", "biu", operator.and_),
    ("bitwise_or", "biu", operator.or_),
    ("bitwise_xor", "biu", operator.xor),
    ("bitwise_invert", "biu", operator.invert),
    ("floor", "f", scalar.floor),
    ("rint", "f", scalar.round_even),
    ("copysign", "f", scalar.copysign),
    ("sqrt", "f", scalar.sqrt),
    ("root", "f", scalar.sqrt),
    ("complex", "f", Complex),
):
    routine(_name, _kinds)(_function)

routine("abs", "u")(lambda x: x)
routine("square", "iuf")(lambda x: x * x)
routine("real", "c")(lambda z: z.real)
routine("imag", "c")(lambda z: z.imag)
routine("conj", "c")(lambda z: Complex(z.real, -z.imag))
routine("negative", "c")(lambda z: Complex(-z.real, -z.imag))
routine("add", "c")(lambda z, w: Complex(z.real + w.real, z.imag + w.imag))
routine("subtract", "c")(lambda z, w: Complex(z.real - w.real, z.imag - w.imag))
routine("equal", "c")(lambda z, w: (z.real == w.real) & (z.imag == w.imag))
routine("not_equal", "c")(lambda z, w: (z.real != w.real) | (z.imag != w.imag))


@routine("where", "biufc")
def where(condition: Scalar, x: Element, y: Element) -> Element:
    return from_parts([select(condition, *pair) for pair in zip(parts_of(x), parts_of(y))], x.dtype)


@routine("sign", "iuf")
def sign(x: Scalar) -> Scalar:
    if x.dtype.kind == "f":
        return select(abs(x) > 0, scalar.copysign(1.0, x), abs(x))
    return (x > 0).to(x.dtype) - (x < 0).to(x.dtype)


@routine("maximum", "biuf")
def maximum(x: Scalar, y: Scalar) -> Scalar:
    return select(x != x, x, scalar.larger(x, y)) if x.dtype.kind == "f" else scalar.larger(x, y)


@routine("minimum", "biuf")
def minimum(x: Scalar, y: Scalar) -> Scalar:
    return select(x != x, x, scalar.smaller(x, y)) if x.dtype.kind == "f" else scalar.smaller(x, y)


@routine("bitwise_left_shift", "iu")
def shift_left(x: Scalar, count: Scalar) -> Scalar:
    within = count & (8 * x.dtype.itemsize - 1)
    return select(count == within, x << within, 0)


@routine("bitwise_right_shift", "iu")
def shift_right(x: Scalar, count: Scalar) -> Scalar:
    last = 8 * x.dtype.itemsize - 1
    return select(count == count & last, x >> (count & last), x >> last >> 1)


def _scale_parts(x: Scalar | Complex, y: Scalar | Complex, times: Callable[[Scalar, Scalar], Scalar]) -> Complex:
    z, factor = (x, y) if isinstance(x, Complex) else (y, x)
    assert isinstance(z, Complex) and isinstance(factor, Scalar)
    return Complex(times(z.real, factor), times(z.imag, factor))


@routine("multiply", "c")
@routine("product", "c")
def multiply(x: Scalar | Complex, y: Scalar | Complex) -> Complex:
    if isinstance(x, Scalar) or isinstance(y, Scalar):
        return _scale_parts(x, y, operator.mul)
    return Complex(fma(x.real, y.real, -(x.imag * y.imag)), fma(x.real, y.imag, x.imag * y.real))


@routine("square", "c")
def square(z: Complex) -> Complex:
    x, y = z
    # Doubling first could overflow, and doubling last would double the rounding error of a subnormal product.
    return Complex((x - y) * (x + y), select(abs(x) < 1, (x + x) * y, x * y * 2))


def _is_ordinary(x: Scalar) -> bool:
    return x.known is not None and 0 < abs(x.known) < float("inf")


@routine("scale", "f")
def scale(x: Scalar, y: Scalar) -> Scalar:
    if x.known == 0 or y.known == 0:
        return constant(0, x.dtype)
    return x * y if _is_ordinary(x) or _is_ordinary(y) else select((x != 0) & (y != 0), x * y, 0)


@routine("scale", "c")
def scale_complex(x: Scalar | Complex, y: Scalar | Complex) -> Complex:
    if isinstance(x, Scalar) or isinstance(y, Scalar):
        return _scale_parts(x, y, scale)
    return Complex(scale(x.real, y.real) - scale(x.imag, y.imag), scale(x.real, y.imag) + scale(x.imag, y.real))


@routine("pass_nan", "f")
def pass_nan(x: Scalar, y: Scalar) -> Scalar:
    return select((y != y) & (x != 0), y, x)


@routine("pass_nan", "c")
def pass_nan_complex(z: Complex, w: Complex) -> Element:
    is_nan = ((w.real != w.real) | (w.imag != w.imag)) & ((z.real != 0) | (z.imag != 0))
    return where(is_nan, Complex(w.real + w.imag, w.real + w.imag), z)


def multiply_add(x: Element, y: Element, total: Element) -> Element:
    """`total + x * y`, for the terms of a fold."""
    if isinstance(total, Scalar):
        assert isinstance(x, Scalar) and isinstance(y, Scalar)
        return fma(x, y, total) if total.dtype.kind == "f" else total + x * y
    assert isinstance(total, Complex)
    if isinstance(x, Complex) and isinstance(y, Complex):
        real, imag = fma(x.real, y.real, total.real), fma(x.real, y.imag, total.imag)
        return Complex(fma(-x.imag, y.imag, real), fma(x.imag, y.real, imag))
    z, factor = (x, y) if isinstance(x, Complex) else (y, x)
    assert isinstance(z, Complex) and isinstance(factor, Scalar)
    return Complex(fma(z.real, factor, total.real), fma(z.imag, factor, total.imag))
