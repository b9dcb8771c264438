"""Linear algebra."""

from opsdialect._functions.factors import Factors, SlogdetResult, factor, slogdet
from opsdialect._functions.solve import solve
from opsdialect._interop.naming import publish as _publish

__all__ = ["Factors", "SlogdetResult", "factor", "slogdet", "solve"]
__all__ += _publish(globals())
