"""What two calls must have in common to share their code."""

from collections.abc import Hashable

import numpy as np

from opsdialect._arrays.arguments import Argument, shared_patterns
from opsdialect._arrays.device_array import DeviceArray
from opsdialect._arrays.sparse_array import SparseArray
from opsdialect._frontend.tracing.stand_in import storage_of
from opsdialect.ir import dtypes


def signature_of(arguments: list[Argument], dynamic: bool = False) -> tuple[Hashable, ...]:
    """All that the code depends on: no value, pattern or entry count, and if it is dynamic, no extent."""

    def type_of(x: Argument) -> Hashable:
        if isinstance(x, np.ndarray):
            return x.dtype, x.ndim if dynamic else x.shape, isinstance(x, np.matrix)
        if isinstance(x, SparseArray):
            stands_for = x._is_matrix, storage_of(x)
            return x.dtype, x.ndim if dynamic else x.shape, x._format, x._values.ndim, stands_for, x.device
        if isinstance(x, DeviceArray):
            return x.dtype, len(x.shape) if dynamic else x.shape, x.device
        return dtypes.of_number(x)

    return *map(type_of, arguments), shared_patterns(arguments)
