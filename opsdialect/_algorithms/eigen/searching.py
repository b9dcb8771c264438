"""The loop that serves the search in `_eigen/` with products."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from opsdialect.dialects.prim.array import full
from opsdialect.dialects.prim.boundary import as_scalar, constant
from opsdialect.dialects.prim.control import cond, loop_while
from opsdialect.dialects.prim.eigen_calls import Product, eigen_results, eigen_step
from opsdialect.ir.dtypes import INT64
from opsdialect.ir.graph import Value

_WIDTH_OF_A_SOLVE, _WIDTH = 8, 4
"""Our factors solve for eight columns at twice the cost of one. Otherwise a narrower block takes less work."""


class Settings(NamedTuple):
    start: Value
    targets: Value
    sigma: Value
    tol: Value
    maxiter: Value


class Found(NamedTuple):
    """See `found_specs`."""

    values: Value
    vectors: Value
    leaders: Value
    is_split: Value
    beyond: Value
    scale: Value


def search(
    products: Mapping[Product, Callable[[Value], Value]],
    settings: Settings,
    to_factorise: Sequence[Value] = (),
    **params: Any,
) -> Found:
    start, k = settings.start, params["k"]
    params["has_mass"] = Product.M in products

    def answer(wanted: Value, choices: Sequence[Product], block: Value) -> list[Value]:
        if not choices:
            return [block]
        branches = [lambda x: [products[choices[0]](x)], lambda x: answer(wanted, choices[1:], x)]
        return list(cond.build([as_scalar(wanted == int(choices[0])), block], branches))

    def step(handle: Value, wanted: Value, block: Value) -> Sequence[Value]:
        return eigen_step.apply([handle, *answer(wanted, list(products), block), *settings, *to_factorise], params)[:3]

    def is_unfinished(handle: Value, wanted: Value, block: Value) -> list[Value]:
        return [(handle == 0) | (wanted != int(Product.NONE))]

    nothing = full((*start.shape, _WIDTH_OF_A_SOLVE if to_factorise else min(k + 2, _WIDTH)), 0, start.dtype)
    handle, *_ = loop_while(is_unfinished, step, [constant(0, INT64), constant(int(Product.NONE), INT64), nothing])
    return Found(*eigen_results.apply([handle, start], {"k": k, "is_hermitian": params["is_hermitian"]}))
