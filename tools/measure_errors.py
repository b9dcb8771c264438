"""Measure the worst errors of the elementwise ops against mpmath, for `document_ops.py`."""

import mpmath as mp
import numpy as np
from complex_points import hard_points, true_value
from op_examples import call_of, takes
from references import REFERENCES, Reference
from special_references import OF_ONE, OF_TWO, errors_of_one, errors_of_two, points_of

import opsdialect as od
from opsdialect.dialects.ops.declare import DECLARATIONS

DTYPES = ("float32", "float64", "complex64", "complex128")
POINTS_OF_EACH_KIND = 50

ROWS = {name: row for name, row in REFERENCES.items() if row.exact}
COMPLEX_ROWS = {
    "abs": Reference(np.abs, abs),
    "divide": Reference(np.divide, mp.fdiv),
    "multiply": Reference(np.multiply, mp.fmul),
    "sign": Reference(np.sign, mp.sign),
    "square": Reference(np.square, lambda z: z * z),
}
"""Ops that round more than once only for complex numbers."""

MEASURED = sorted(ROWS.keys() | COMPLEX_ROWS.keys() | OF_ONE.keys() | OF_TWO.keys())


def real_points(dtype: str) -> np.ndarray:
    """Every exponent, moderate sizes, and the neighbourhoods of 1 and of the multiples of pi / 2."""
    rng, limits, count = np.random.default_rng(0), np.finfo(dtype), 4 * POINTS_OF_EACH_KIND
    steps = rng.choice([-1, 1], count) * 2 ** rng.uniform(-limits.nmant, -1, count)
    sizes = [
        2 ** rng.uniform(limits.minexp - limits.nmant, limits.maxexp - 1e-3, count),
        2 ** rng.uniform(-12, 10, count),
        rng.uniform(0, 2, count),
        1 + steps,
        rng.integers(1, 100, count) * np.pi / 2 + steps,
    ]
    return np.concatenate([*sizes, *(-size for size in sizes)]).astype(dtype)


def worst_error(results: np.ndarray, exact, operands: list[np.ndarray], allowance=None, in_ulps: bool = False) -> float:
    """Over the points where the true result is a normal number.

    In ulps, or in eps relative to the result's modulus plus `allowance`.
    """
    limits, is_real, worst = np.finfo(results.dtype), operands[0].dtype.kind == "f", 0.0
    eps, smallest, largest = map(float, (limits.eps, limits.smallest_normal, limits.max))
    for got, *point in zip(results.tolist(), *(operand.tolist() for operand in operands)):
        function = (lambda *zs: exact(*(z.real for z in zs))) if is_real else exact
        try:
            true = true_value(function, *point)
        except (ZeroDivisionError, OverflowError):  # a pole, or a tail that is too far out for mpmath
            continue
        if (is_real and true.imag) or not smallest <= abs(true) < largest * (1 - 8 * eps):
            continue
        error = abs(got - true) if np.isfinite(got) else mp.inf
        if in_ulps:
            worst = max(worst, error / mp.ldexp(eps, mp.frexp(abs(true))[1] - 1))
        else:
            worst = max(worst, error / (eps * (abs(true) + (allowance(*point) if allowance else 0))))
    return float(mp.ceil(worst * 10) / 10)


def value_and_slopes(call, operands: list[np.ndarray]) -> tuple[np.ndarray, ...]:
    def evaluate(*operands):
        value, pullback = od.vjp(lambda *xs: call(*xs)[0], *operands)
        return value, *pullback(od.ones_like(value))

    return od.jit(evaluate)(*operands)


def measure_in(name: str, dtype: str) -> dict[str, float]:
    row, is_complex = (ROWS | COMPLEX_ROWS)[name], np.dtype(dtype).kind == "c"
    call, data = call_of(name, dtype)
    rng, points = (
        np.random.default_rng(0),
        hard_points(dtype, POINTS_OF_EACH_KIND) if is_complex else real_points(dtype),
    )
    operands = [rng.permutation(points) for _ in data]
    if name == "pow":  # exponents for which the power is in range
        reach = np.log(np.finfo(dtype).max) / (abs(np.log(operands[0].astype(complex))) + 1e-4)
        direction = np.exp(1j * rng.uniform(0, 2 * np.pi, len(points)))
        operands[1] = ((direction if is_complex else direction.real) * reach * rng.random(len(points))).astype(dtype)
    is_conditioned = DECLARATIONS[name].namespace == "nn" or (name == "pow" and is_complex)

    def conditioning(function):
        """|x f'(x)|, in the first operand."""

        def allowance(x, *others):
            def change(x, *others):
                x, *others = (z if is_complex else z.real for z in (x, *others))
                return (function(x * (1 + mp.ldexp(1, -80)), *others) - function(x, *others)) * 2**80

            return abs(true_value(change, x, *others))

        return allowance if is_conditioned else None

    value, *pulled = value_and_slopes(call, operands)
    in_ulps = not (is_complex or is_conditioned)
    errors = {"value": worst_error(value, row.exact, operands, conditioning(row.exact), in_ulps)}
    if row.slopes:
        defined = ~np.isnan(value)  # a slope's formula may hold beyond the function's domain
        inside = [operand[defined] for operand in operands]
        errors["slope"] = max(
            worst_error(got[defined].conj(), slope, inside, conditioning(slope))
            for got, slope in zip(pulled, row.slopes)
        )
    return errors


def measure_special(name: str, dtype: str) -> dict[str, float]:
    row, (call, data) = (OF_ONE | OF_TWO)[name], call_of(name, dtype)
    points = points_of(row, np.dtype(dtype).type, POINTS_OF_EACH_KIND)
    operands = [points, np.random.default_rng(0).permutation(points)][: len(data)]
    results = value_and_slopes(call, operands)
    value, *slopes = (errors_of_one if name in OF_ONE else errors_of_two)(row.derivatives, *operands, results)
    return {"value": float(np.ceil(np.max(value) * 10) / 10), "slope": float(np.ceil(np.max(slopes) * 10) / 10)}


def measure(name: str) -> dict[str, dict[str, float]]:
    """For each dtype, the worst error of the value and of the first derivatives."""
    if name in OF_ONE | OF_TWO:
        return {dtype: measure_special(name, dtype) for dtype in DTYPES[:2]}
    dtypes = [dtype for dtype in DTYPES if takes(name, dtype) and (name in ROWS or dtype.startswith("complex"))]
    with np.errstate(all="ignore"):
        return {dtype: measure_in(name, dtype) for dtype in dtypes}
