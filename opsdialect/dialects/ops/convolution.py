"""Convolution and correlation of arrays of any rank."""

from opsdialect.dialects.ops.axes import Axes, some_axes
from opsdialect.dialects.ops.declare import op
from opsdialect.dialects.ops.layouts import dense
from opsdialect.dialects.ops.promotion import cast, result_dtype
from opsdialect.dialects.prim.arithmetic import maximum, minimum, where
from opsdialect.dialects.prim.array import broadcast_shapes, broadcast_to, reshape
from opsdialect.dialects.prim.boundary import check, extent_value
from opsdialect.dialects.prim.convolution import METHODS, convolution
from opsdialect.dialects.prim.fourier import cropped, with_extents
from opsdialect.ir import dtypes
from opsdialect.ir.graph import Value, as_extent

_MODES = ("full", "same", "valid", "longer")


def _window(mode: str, n: Value, k: Value, correlates: bool) -> tuple[Value, Value]:
    """Where the result starts in the full one, and its length, for operands of the lengths `n` and `k`."""
    shorter, longer = minimum(n, k), maximum(n, k)
    if mode == "longer":  # NumPy swaps the operands to have the longer first, which reverses a correlation
        return (where(k > n, n, k - 1) if correlates else shorter - 1) // 2, longer
    if mode == "valid":
        return shorter - 1, longer - shorter + 1
    return ((k - 1) // 2, n) if mode == "same" else (extent_value(0), n + k - 1)


def _expect_nested(sizes: list[tuple[Value, Value]]) -> None:
    first_holds = second_holds = extent_value(0) == 0
    for n, k in sizes:
        first_holds, second_holds = first_holds & (n >= k), second_holds & (k >= n)
    check(first_holds | second_holds, ValueError, 'in the mode "valid", one array must be no shorter along every axis')


def _slid(a: Value, v: Value, mode: str, method: str, axes: Axes, correlates: bool) -> Value:
    a, v = dense(a), dense(v)
    if a.rank != v.rank:
        raise ValueError("the arrays must have the same number of axes")
    if mode not in _MODES:
        raise ValueError(f'the mode is "full", "same" or "valid", not {mode!r}')
    if method not in METHODS:
        raise ValueError(f'the method is "auto", "direct" or "fft", not {method!r}')
    dtype, chosen = result_dtype(a, v), tuple(sorted(some_axes(axes, a.rank)))
    if not a.rank:
        first, second = (broadcast_to(x, (1,)) for x in (a, v))
        return reshape(_slid(first, second, mode, method, None, correlates), shape=())
    if not chosen:
        raise ValueError("expected at least one axis")
    sizes = [(extent_value(a.shape[axis]), extent_value(v.shape[axis])) for axis in chosen]
    for n, k in sizes:
        check(minimum(n, k) > 0, ValueError, "the arrays cannot be empty")
    if mode == "valid":
        _expect_nested(sizes)

    stack = broadcast_shapes(*(with_extents(x.shape, chosen, (1,) * len(chosen)) for x in (a, v)))
    wide = dtypes.INT64 if dtype == dtypes.BOOL else dtypes.computed_as(dtype)
    operands = (
        broadcast_to(cast(cast(x, dtype), wide), with_extents(stack, chosen, [x.shape[axis] for axis in chosen]))
        for x in (a, v)
    )
    windows = [_window(mode, n, k, correlates) for n, k in sizes]
    result = convolution(
        *operands,
        axes=chosen,
        starts=tuple(as_extent(start - k + 1 if correlates else start) for (start, _), (_, k) in zip(windows, sizes)),
        lengths=tuple(as_extent(length) for _, length in windows),
        correlates=correlates,
        method=method,
    )
    if mode == "same":  # even where only the second has a stack
        middle = (0 if axis in chosen or a.shape[axis] != 1 else (stack[axis] - 1) // 2 for axis in range(a.rank))
        result = cropped(result, tuple(middle), a.shape)
    return cast(result, dtype)


@op(None)
def convolve(a: Value, v: Value, /, mode: str = "full", method: str = "auto", axes: Axes = None) -> Value:
    """The convolution over `axes`, by default all. The others broadcast.

    The modes are SciPy's, and "longer", which is NumPy's "same". The method is "direct", "fft" or "auto".
    """
    return _slid(a, v, mode, method, axes, correlates=False)


@op(None)
def correlate(a: Value, v: Value, /, mode: str = "full", method: str = "auto", axes: Axes = None) -> Value:
    """`convolve`, with `v` reversed and conjugated."""
    return _slid(a, v, mode, method, axes, correlates=True)
