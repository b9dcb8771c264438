"""Asking NumPy itself which dtypes it would give, with small plain arrays in place of traced ones."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from opsdialect._arrays.holder import plain
from opsdialect._frontend.tracing.traced import Traced
from opsdialect._functions.construct import asarray
from opsdialect.ir.graph import Kind


def example(x: Any) -> Any:
    """Ones that NumPy promotes as it would `x`. Its own function then checks the options, and tells the dtype."""
    if isinstance(x, int | float | complex):
        return type(x)(1)
    if isinstance(x, Traced) and x._spec.kind is Kind.SCALAR:
        return x.dtype.type(1).item()
    x = plain(x) if hasattr(x, "dtype") else asarray(x)
    return np.ones((1,) * x.ndim, x.dtype)


def common_dtype(*operands: Any) -> Any:
    return np.result_type(*map(example, operands))


def loop_dtypes(ufunc: np.ufunc, inputs: Sequence[Any], dtype: Any = None, casting: Any = "same_kind") -> Any:
    """Those that NumPy converts the inputs of a ufunc to."""
    given = [type(x) if type(x) in (int, float, complex) else np.result_type(x) for x in map(example, inputs)]
    wanted: Any = {} if dtype is None else {"signature": (None,) * ufunc.nin + (np.dtype(dtype),) * ufunc.nout}
    return ufunc.resolve_dtypes((*given, *[None] * ufunc.nout), casting=casting, **wanted)[: ufunc.nin]
