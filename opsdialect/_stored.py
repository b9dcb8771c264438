"""The only private names that pickles hold. Each stays here for ever, wherever its definition moves.

A pickle finds a function or a class by its module and name. Public ones go by their public names, and the rest by the
names that they have here.
"""

from opsdialect._arrays.device_array import to_device
from opsdialect._arrays.methods import ArrayMethods, At, NotSparseError
from opsdialect._arrays.protocols import NumPyAndSciPyMethods
from opsdialect._arrays.scipy_members import SciPyMembers
from opsdialect._arrays.sparse_array import unpickle_pattern_v2, unpickle_v1, unpickle_v2
from opsdialect._frontend.jit import Compiled
from opsdialect._frontend.load import LoadedFunction, LoadedModule
from opsdialect._interop.naming import claim
from opsdialect.runtime.cuda.driver import DeviceError

__all__ = [
    "ArrayMethods",
    "At",
    "Compiled",
    "DeviceError",
    "LoadedFunction",
    "LoadedModule",
    "NotSparseError",
    "NumPyAndSciPyMethods",
    "SciPyMembers",
    "to_device",
    "unpickle_pattern_v2",
    "unpickle_v1",
    "unpickle_v2",
]
claim(globals())
