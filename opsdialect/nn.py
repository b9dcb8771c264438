"""The functions of neural networks."""

from opsdialect._functions.arrays import layer_norm, rms_norm
from opsdialect._functions.softmax import of_all_elements as softmax
from opsdialect._interop.naming import publish as _publish

__all__ = ["layer_norm", "rms_norm", "softmax"]
__all__ += _publish(globals())
