"""The slope of a quotient for its divisor, `-q / y`. A subnormal `q` has too few digits for a small `y` to magnify."""

from opsdialect.lowering.builder.control import rarely
from opsdialect.lowering.builder.elements import Complex, from_parts, parts_of
from opsdialect.lowering.builder.scalar import Scalar, select
from opsdialect.lowering.math.complex_arithmetic import divide
from opsdialect.lowering.math.floats import format_of
from opsdialect.lowering.math.registry import routine


def _is_coarse(q_size: Scalar, y_size: Scalar) -> Scalar:
    return (q_size < format_of(q_size.dtype).smallest_normal) & (q_size > 0) & (y_size < 1)


@routine("divisor_slope", "f")
def divisor_slope(q: Scalar, x: Scalar, y: Scalar) -> Scalar:
    is_coarse = _is_coarse(abs(q), abs(y))  # then `y` is too large for its square to underflow
    return -select(is_coarse, x, q) / select(is_coarse, y * y, y)


def _size(z: Scalar | Complex) -> Scalar:
    return abs(z) if isinstance(z, Scalar) else abs(z.real) + abs(z.imag)


@routine("divisor_slope", "c")
def complex_divisor_slope(q: Complex, x: Scalar | Complex, y: Scalar | Complex) -> Complex:
    def careful() -> list[Scalar]:
        lift = 2.0 ** format_of(q.real.dtype).fraction_bits
        lifted = from_parts([part * lift for part in parts_of(x)], x.dtype)
        return [part * (1 / lift) for part in divide(divide(lifted, y), y)]

    return Complex(*(-part for part in rarely(_is_coarse(_size(q), _size(y) * 0.5), careful, divide(q, y))))
