"""How the search gets its products. It is a generator, which yields a request and is sent the answer."""

from collections.abc import Generator
from typing import TypeVar

import numpy as np
from numpy.linalg import LinAlgError

from opsdialect._eigen.tall import Block
from opsdialect.dialects.prim.eigen_calls import Product

_T = TypeVar("_T")
Asking = Generator[tuple[Product, Block], Block, _T]


def finite(block: Block) -> Block:
    if not np.isfinite(block).all():
        raise LinAlgError("the matrix or the operator has an infinite or NaN element")
    return block


def ask(product: Product, block: Block, like: Block) -> Asking[Block]:
    """The product with any columns. Compiled code takes them in the width and the dtype of `like`."""
    if np.iscomplexobj(block) and not np.iscomplexobj(like):
        return (yield from ask(product, np.ascontiguousarray(block).view(like.dtype), like)).view(block.dtype)
    result, width = np.empty(block.shape, like.dtype), like.shape[1]
    for first in range(0, block.shape[1], width):
        part = block[:, first : first + width]
        whole = part if part.shape[1] == width else np.pad(part, [(0, 0), (0, width - part.shape[1])])
        answer = yield product, np.ascontiguousarray(whole, like.dtype)
        result[:, first : first + width] = answer[:, : part.shape[1]]
    return result
