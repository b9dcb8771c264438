"""Linear algebra."""

from opsdialect._dispatch import export_ops as _export_ops
from opsdialect._solve import solve

__all__ = ["solve"]
__all__ += _export_ops(globals())
