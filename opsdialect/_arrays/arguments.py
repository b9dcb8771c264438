"""What users may pass where an array is expected, and the types that it has in IR."""

import contextvars
from collections.abc import Sequence
from typing import Any

import numpy as np

from opsdialect._arrays.device_array import DeviceArray, has_gpu_array, is_on_gpu, to_device
from opsdialect._arrays.holder import Holder
from opsdialect._arrays.sparse_array import SparseArray, adopt, assembled, is_matrix, is_scipy, scipy_parts
from opsdialect._arrays.storage import storage_in
from opsdialect.ir import dtypes
from opsdialect.ir.dtypes import Number
from opsdialect.ir.graph import Kind, Spec, scalar, tensor
from opsdialect.ir.types import Layout

Argument = np.ndarray[Any, Any] | SparseArray | DeviceArray | Number


def is_number(x: object) -> bool:
    """Whether `x` is a Python scalar. NumPy's float64 and complex128 derive from those, but promote as arrays."""
    return isinstance(x, Number) and not isinstance(x, np.generic)


def has_array_protocol(x: object) -> bool:
    """Whether its class offers one of the ways in which dense arrays are taken."""
    kind = type(x)
    return hasattr(kind, "__array__") or hasattr(kind, "__dlpack__") or hasattr(kind, "__cuda_array_interface__")


def as_argument(x: object) -> Argument:
    """`x` for the length of one call: no copy is made that can be avoided."""
    if type(x) is np.ndarray or isinstance(x, SparseArray | np.matrix) or is_number(x):
        return x  # type: ignore[return-value]
    if isinstance(x, Holder):
        return as_argument(x._held)
    if is_scipy(x):
        assembly, values, format = scipy_parts(x)
        array = adopt(assembly.pattern, assembly.arrange(values), format)
        array._is_matrix, array._storage = is_matrix(x), storage_in(x.format)  # type: ignore[attr-defined]
        return array
    if getattr(x, "requires_grad", False):
        advice = "pass it as an argument of a function from opsdialect.torch.wrap, or .detach() it"
        raise TypeError(f"a tensor that requires grad would get no gradient; {advice}")
    if is_on_gpu(x):
        return to_device(x)
    return _stacked(x) if isinstance(x, list | tuple) and has_gpu_array(x) else as_host_array(x)


def _stacked(items: Sequence[object]) -> Argument:
    """On the device, and at once even while a function is traced. A Python number counts with its full precision."""
    arrays: list[Any] = [np.asarray(item) if is_number(item) else as_argument(item) for item in items]
    return contextvars.Context().run(np.stack, arrays)


def as_host_array(x: Any) -> np.ndarray[Any, Any]:
    """Another library's dense array that is not on a GPU, or a sequence."""
    if isinstance(x, np.ma.MaskedArray):
        raise TypeError("a masked array is not supported, since its mask would be lost; use .filled()")
    if isinstance(x, list | tuple | range) or hasattr(x, "__array__"):
        return np.asarray(x)
    if hasattr(x, "__dlpack__"):
        return np.from_dlpack(x)
    raise TypeError(f"expected an array, a sparse array or a number, got {type(x).__name__}")


def is_on_device(x: Argument) -> bool:
    return isinstance(x._values if isinstance(x, SparseArray) else x, DeviceArray)


def device_for(arguments: list[Argument], asked: str | None = None) -> str:
    """Where a call runs: on the device that was asked for, or else where its arguments are."""
    found = "cuda" if any(map(is_on_device, arguments)) else "cpu"
    if (asked, found) == ("cpu", "cuda"):
        raise ValueError('an argument is on the GPU, but device="cpu"; move it with od.asarray(x, device="cpu")')
    return asked or found


def owned(x: object) -> Argument:
    """`x` in memory that nobody else can change."""
    if is_scipy(x):
        return assembled(*scipy_parts(x))
    argument = as_argument(x)
    return argument.copy() if isinstance(argument, np.ndarray | DeviceArray) else argument


def spec_of_argument(x: Argument) -> Spec:
    if isinstance(x, np.ndarray | DeviceArray):
        return tensor(dtypes.canonical(x.dtype), x.shape)
    if isinstance(x, SparseArray):
        layout = Layout(x.format, len(x.pattern.shape), x.ndim)
        return Spec(Kind.SPARSE, dtypes.canonical(x.dtype), x.shape, layout)
    return scalar(dtypes.of_number(x))


def shared_patterns(arguments: list[Argument]) -> tuple[tuple[int, int], ...]:
    """For each sparse argument with the pattern of an earlier one, its position and that one's."""
    first: dict[Any, int] = {}
    pairs = ((n, first.setdefault(x.pattern, n)) for n, x in enumerate(arguments) if isinstance(x, SparseArray))
    return tuple(pair for pair in pairs if pair[0] != pair[1])
