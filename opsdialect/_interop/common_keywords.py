"""The keywords that many of NumPy's functions take, and that mean the same for all. No form needs to know of them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from opsdialect._frontend import trees
from opsdialect._frontend.tracing.stand_in import laid_out
from opsdialect._frontend.tracing.traced import Traced, is_sparse
from opsdialect._functions.catalogue import od
from opsdialect._functions.examples import loop_dtypes

_MAKE_ARRAYS = {
    *("array", "asanyarray", "asarray", "copy", "einsum", "empty", "empty_like", "eye", "full", "full_like", "ones"),
    *("ones_like", "zeros", "zeros_like"),
}


def _is_one_of(value: Any, *words: str) -> bool:
    return isinstance(value, str) and value in words


def changes_nothing(keyword: str, value: Any) -> bool:
    """To NumPy every array is on the CPU; `jit` decides where the function runs."""
    return keyword == "device" and _is_one_of(value, "cpu")


def is_layout(original: Any, keyword: str, value: Any) -> bool:
    """Whether it only says how the result lies in memory, which decides what is a view of it."""
    is_numpys = getattr(original, "__name__", None) in _MAKE_ARRAYS and original.__module__ == "numpy"
    return is_numpys and keyword == "order" and _is_one_of(value, "C", "F", "K")


def in_order(result: Any, order: str | None, operands: Sequence[Any]) -> Any:
    if order is None or not isinstance(result, Traced) or is_sparse(result):
        return result
    is_shared = any(getattr(x, "_memory", None) is result._memory for x in trees.flatten(list(operands))[0])
    return laid_out(result, order, is_new=not is_shared)


def is_common_to_ufuncs(keyword: str, value: Any) -> bool:
    words = {"order": ("C", "K"), "casting": ("same_kind", "unsafe")}
    return keyword == "dtype" or _is_one_of(value, *words.get(keyword, ()))


def converted(ufunc: np.ufunc, inputs: Sequence[Any], dtype: Any, casting: str) -> Sequence[Any]:
    """The inputs as NumPy converts them, so that the ufunc computes in `dtype`."""
    return inputs if dtype is None else list(map(od.asarray, inputs, loop_dtypes(ufunc, inputs, dtype, casting)))
