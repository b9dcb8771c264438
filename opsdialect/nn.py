"""The functions of neural networks."""

from opsdialect._frontend.dispatch import export_ops as _export_ops
from opsdialect._functions.arrays import layer_norm, rms_norm
from opsdialect._functions.softmax import of_all_elements as softmax

__all__ = ["layer_norm", "rms_norm", "softmax"]
__all__ += _export_ops(globals())
