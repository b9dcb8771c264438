"""Linear algebra."""

from opsdialect._frontend.dispatch import export_ops as _export_ops
from opsdialect._functions.solve import solve

__all__ = ["solve"]
__all__ += _export_ops(globals())
