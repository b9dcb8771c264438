"""Random numbers without hidden state. A key is an integer; one key gives the same numbers on every device.

A key that is an argument is read at run time, so a new one never recompiles.
"""

from opsdialect._frontend.dispatch import export_ops as _export_ops
from opsdialect._functions.arrays import split_key as split
from opsdialect._functions.arrays import uniform

__all__ = ["split", "uniform"]
__all__ += _export_ops(globals())
