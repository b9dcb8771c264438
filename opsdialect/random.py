"""Random numbers without hidden state. A key is an integer; one key gives the same numbers on every device.

A key that is an argument is read at run time, so a new one never recompiles.
"""

from opsdialect._functions.arrays import split_key as split
from opsdialect._functions.arrays import uniform
from opsdialect._interop.naming import publish as _publish

__all__ = ["split", "uniform"]
__all__ += _publish(globals())
