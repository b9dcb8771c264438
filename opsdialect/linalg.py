"""Linear algebra."""

from opsdialect._functions.solve import solve
from opsdialect._interop.naming import publish as _publish

__all__ = ["solve"]
__all__ += _publish(globals())
