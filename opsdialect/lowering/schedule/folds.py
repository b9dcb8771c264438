"""One step of a fold, for every machine."""

from typing import Any

import numpy as np

from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import BOOL, DType
from opsdialect.lowering import math
from opsdialect.lowering.builder.elements import Complex, Element, literal
from opsdialect.lowering.math.basic import multiply_add
from opsdialect.lowering.schedule.nest import Product

_PRIMITIVES = {"sum": "add", "merge": "add", "max": "maximum", "min": "minimum"}


def identity(combiner: str, dtype: DType) -> Element:
    if combiner in ("sum", "merge"):
        zero = np.zeros((), dtype)
        return literal(-zero if combiner == "merge" else zero, dtype)
    limits: Any = (False, True) if dtype == BOOL else (-np.inf, np.inf)
    if dtypes.is_integer(dtype):
        limits = np.iinfo(dtype).min, np.iinfo(dtype).max
    return literal(limits[combiner == "min"], dtype)


def combine(combiner: str, total: Element, term: Element) -> Element:
    return math.compute(_PRIMITIVES[combiner], [total, term], total.dtype)


def multiplied(term: Element | Product, dtype: DType) -> Element:
    return math.compute("product", term, dtype) if isinstance(term, Product) else term


def plus_product(total: Element, term: Product) -> Element:
    """A product of two complex numbers is added whole, since one of its pieces alone could overflow the sum."""
    if isinstance(term.left, Complex) and isinstance(term.right, Complex):
        return combine("sum", total, multiplied(term, total.dtype))
    return multiply_add(*term, total)
